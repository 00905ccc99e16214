"""Runs notebooks through papermill, once: the checks, the tables and the book share the result."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from tools.course.cells import has_tag
from tools.course.generate import blank_notebook, solved_notebook
from tools.course.layout import BUILD, ROOT
from tools.course.released import released_notebooks

CELL_TIMEOUT_S = 300
MAX_WORKERS = 8  # each kernel takes about half a gigabyte
RUN_ON = ("gpuplan", "autograder", "data", "tools/course")


@dataclass(frozen=True)
class Execution:
    """One execution of a lesson: solved or blank, with its own parameters or a reader's.

    With a `release`, it is that release's solved notebook that runs, on today's code.
    """

    stem: str
    solved: bool = True
    parameters: Mapping[str, float] = field(default_factory=dict)
    release: str = ""

    @property
    def path(self) -> Path:
        kind = "yours" if self.parameters else "solved" if self.solved else "blank"
        return BUILD / "executed" / (self.release or kind) / f"{self.stem}.ipynb"


def executed(runs: Sequence[Execution]) -> list[NotebookNode]:
    """Each run's notebook with its output. A run is repeated only if something has changed."""
    with ProcessPoolExecutor(min(MAX_WORKERS, os.cpu_count() or 1)) as pool:
        list(pool.map(_refresh, runs))
    return [nbformat.read(run.path, as_version=4) for run in runs]


def outputs_of(notebook: NotebookNode, mime: str) -> Iterator[Any]:
    """Everything of one MIME type that a notebook showed."""
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if mime in output.get("data", {}):
                yield output.data[mime]


def _refresh(run: Execution) -> None:
    notebook = _prepared(run)
    state = json.dumps([notebook, run.parameters, library_digest()], sort_keys=True)
    fingerprint = hashlib.sha256(state.encode()).hexdigest()
    stamp = run.path.with_suffix(".sha256")
    if run.path.exists() and stamp.exists() and stamp.read_text() == fingerprint:
        return
    print(f"Running {run.path.parent.name}/{run.stem}", file=sys.stderr, flush=True)
    run.path.parent.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    with TemporaryDirectory() as folder:
        source = Path(folder) / "source.ipynb"
        nbformat.write(notebook, source)
        try:
            papermill.execute_notebook(
                source,
                run.path,
                parameters=dict(run.parameters),
                cwd=folder,
                progress_bar=False,
                request_save_on_cell_execute=False,
                execution_timeout=CELL_TIMEOUT_S,
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError:
            return  # the error is in the saved notebook, where the checks report it
    stamp.write_text(fingerprint)


def _prepared(run: Execution) -> NotebookNode:
    if run.release:
        notebook = deepcopy(released_notebooks()[run.release, run.stem])
    else:
        notebook = solved_notebook(run.stem)
    if not run.solved:
        notebook = blank_notebook(notebook)
    if run.parameters:  # the prose was written for the lesson's own parameters
        notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "held")]

    def witness(name: str, *calls: str) -> NotebookNode:
        # The kernel starts in an empty folder, and tools/ is not installed.
        source = f"import sys\nsys.path.append({str(ROOT)!r})\n"
        source += "from tools.course import witness" + "".join(
            f"\nwitness.{call}" for call in calls
        )
        return new_code_cell(source, id=name, metadata={"tags": ["witness"]})

    if run.solved and not run.parameters and not run.release:  # the run that the book shows
        first = witness("first", "go_offline()", "keep_plots()")
        last = witness("last", f"record(sliders_of={run.stem!r})")
    else:
        first, last = witness("first", "go_offline()"), witness("last", "record()")
    notebook.cells = [first, *notebook.cells, last]
    return notebook


@cache
def library_digest(folders: tuple[str, ...] = RUN_ON) -> str:
    """Changes with any code or data that a kept result may depend on."""
    digest = hashlib.sha256((ROOT / "requirements.lock").read_bytes())
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()
