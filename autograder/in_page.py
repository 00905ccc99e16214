"""A task's check as the book runs it, in a browser that has only NumPy.

The page sends the notebook that it would offer for download. As in grading, only the statements
that the answer rests on are run, so the page and the grader give the same marks.
"""

import ast
import json
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from autograder.checking.call import Printed
from autograder.checking.cases import cases_for
from autograder.checking.feedback import feedback_on
from autograder.exercises import find_task, tasks_of
from autograder.grading.lessons import Lesson
from autograder.grading.notebooks import Cell, read_cells
from autograder.grading.program import REFLECTION, Program, Step
from autograder.grading.work import Work
from gpuplan.student.statements import PARSE_FAULTS, Statement

# Each needs the simulator, which needs Numba.
NOTEBOOK_TASKS = frozenset({"cross_check.my_checks", "blank_page.my_order"})
NOTEBOOK_PACKAGES = frozenset(
    {"IPython", "duckdb", "ipywidgets", "matplotlib", "numba", "pandas", "pydantic", "scipy"}
)
NEEDS_PACKAGE = (
    "Your answer needs {}, which only the notebook has. This page has NumPy and Python's own "
    "modules, and they are enough for this task. Use those, or download the notebook."
)
ADVICE = {
    "undefined": "There is no function named `{}`. Keep its `def` line, at the left edge.",
    "unanswered": "`{}` is not answered yet. Replace the line `raise NotImplementedError`, here "
    "and in any earlier answer that it calls.",
}


@dataclass
class _Run:
    """Some of a notebook's steps, once run. Only the answer's own cell is heard."""

    namespace: dict[str, Any] = field(default_factory=lambda: {"__name__": "__main__"})
    output: Printed = field(default_factory=Printed)


@cache
def prepare(task_id: str) -> None:
    """The slow part of a task's first check. It is done ahead, and is not the answer's time."""
    cases_for(find_task(task_id), np.random.default_rng())


def check_in_page(task_id: str, stem: str, released: str, notebook: str) -> Iterator[str]:
    """What the page is to show, as JSON. A later one takes the place of an earlier one.

    `points` is null if the answer could not be marked here. `cells` counts from 0, and lists the
    cells whose change would put the mark out of date.
    """
    lesson, task = _lesson(stem, released), find_task(task_id)
    cells = read_cells(notebook.encode())
    program = Program(Work(lesson, cells))
    own = next(n for n, c in enumerate(cells, start=1) if c.grade_id == f"{task.name}-answer")

    def message(state: str, points: float | None, lines: Sequence[str], output: str = "") -> str:
        said = {"state": state, "points": points, "text": "\n".join(lines), "output": output}
        return json.dumps(said | {"cells": sorted(n - 1 for n in rests_on if n)})

    steps = _steps(program, task.name, own)
    rests_on = {own, *(step.cell for step in steps)}
    if own in program.unparsed:
        yield message("unmarked", None, [_unreadable(cells[own - 1].source, program.unparsed[own])])
        return
    # If a later cell changes what the answer rests on, the grader takes the better reading.
    earlier = program.up_to_check(steps, task.name, own + 1)
    readings = [steps, earlier] if earlier else [steps]
    with _missing_packages() as missing:
        runs = [_run(reading, own) for reading in readings]
        stages = [feedback_on(task, tasks_of(stem).values(), run.namespace) for run in runs]
        firsts = [next(stage) for stage in stages]
    best = max(range(len(runs)), key=lambda n: (firsts[n].points, bool(firsts[n].lines)))
    output = runs[best].output.getvalue()
    if missing and firsts[best].state != "right":
        yield message("unmarked", None, [NEEDS_PACKAGE.format(min(missing))], output)
        return
    notes = [] if firsts[best].state == "right" else _unreadable_above(program, cells, own)
    for feedback in chain([firsts[best]], stages[best]):
        lines = feedback.lines or [ADVICE[feedback.state].format(task.name)]
        yield message(feedback.state, feedback.points, [*lines, *notes], output)


@cache
def _lesson(stem: str, released: str) -> Lesson:
    return Lesson(stem, released.encode())


def _steps(program: Program, name: str, own: int) -> list[Step]:
    """Less the unused imports, since most of a lesson's need packages that are not here."""
    steps = program.needed_for([name], [step for step in program.steps if step.cell == own])
    read = {name for step in steps for name in step.statement.reads}

    def is_unused(statement: Statement) -> bool:
        names = statement.sets  # none, after `import *`
        return statement.is_import and bool(names) and read.isdisjoint(names | REFLECTION)

    return [step for step in steps if not is_unused(step.statement)]


def _run(steps: Sequence[Step], own: int) -> _Run:
    """As in grading, an error in one statement does not stop the next."""
    run = _Run()
    for step in steps:
        output = run.output if step.cell == own else Printed()
        with redirect_stdout(output), redirect_stderr(output):
            try:
                # A bare call on a line of its own shows its value, as it would in a notebook.
                step.statement.run(run.namespace, "single" if step.cell == own else "exec")
            except BaseException as error:
                line = step.statement.source.partition("\n")[0]
                print(f"{line}\n  raised {traceback.format_exception_only(error)[-1].strip()}")
    return run


@contextmanager
def _missing_packages() -> Iterator[set[str]]:
    """Those of the notebook's packages that the block tries to import."""
    missing: set[str] = set()
    finder: Any = SimpleNamespace(
        find_spec=lambda name, *_: missing.update(NOTEBOOK_PACKAGES & {name})
    )
    sys.meta_path.insert(0, finder)
    try:
        yield missing
    finally:
        sys.meta_path.remove(finder)


def _unreadable(source: str, fault: str) -> str:
    try:
        ast.parse(source)
    except SyntaxError as error:
        line = f", at `{error.text.strip()}`" if error.text and error.text.strip() else ""
        return f"Python cannot read line {error.lineno}{line}: {error.msg}."
    except PARSE_FAULTS:
        pass
    return f"Python cannot read this answer ({fault})."


def _unreadable_above(program: Program, cells: Sequence[Cell], own: int) -> list[str]:
    """An earlier answer that cannot be read shows here only as a name that is not defined."""
    read = {name for step in program.steps if step.cell == own for name in step.statement.reads}
    return [
        f"It uses `{name}`, which Python cannot read. Check that task to see where."
        for number in program.unparsed
        for name in sorted(cells[number - 1].functions & read)
    ]
