"""A student's saved notebooks, as plain JSON: `check` must not need nbformat."""

import json
import re
from pathlib import Path
from typing import Any

from gpuplan.errors import InputError

Notebook = dict[str, Any]
Cell = dict[str, Any]
LESSON_NAME = re.compile(r"\d\d_[a-z0-9_]+\.ipynb")


def read_notebook(path: Path) -> Notebook:
    """Every cell comes back with a type, its metadata, and its source as one string."""
    try:
        notebook = json.loads(path.read_bytes())
        notebook["metadata"] = dict(notebook.get("metadata", {}))
        notebook["cells"] = [_whole(cell) for cell in notebook["cells"]]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{path} is damaged, perhaps cut off") from None
    return notebook


def marks_of(cell: Cell) -> dict[str, Any]:
    """What nbgrader knows of a cell: whether it is an answer or a check, its name and points."""
    return cell["metadata"].get("nbgrader", {})


def is_check(cell: Cell) -> bool:
    return bool(marks_of(cell).get("grade")) and not is_answer(cell)


def is_answer(cell: Cell) -> bool:
    return bool(marks_of(cell).get("solution"))


def is_assignment(folder: Path) -> bool:
    """nbgrader's Assignment List gives each lesson a folder of its own name, side by side."""
    return (folder / f"{folder.name}.ipynb").exists()


def lesson_files(folder: Path) -> list[Path]:
    """The lessons of the course that `folder` belongs to, in order."""
    if is_assignment(folder):
        paths = [path for path in folder.parent.glob("*/*.ipynb") if path.stem == path.parent.name]
    else:
        paths = list(folder.glob("*.ipynb"))
    return sorted(path for path in paths if LESSON_NAME.fullmatch(path.name))


def _whole(cell: Cell) -> Cell:
    if cell["cell_type"] not in ("code", "markdown", "raw"):
        raise ValueError("an unknown type of cell")
    metadata = dict(cell.get("metadata", {}))
    if "nbgrader" in metadata:
        metadata["nbgrader"] = dict(metadata["nbgrader"])
    source = "".join(cell["source"]).replace("\r\n", "\n")
    return cell | {"source": source, "metadata": metadata}
