"""How far a student has got in a lesson, from its saved notebook."""

import ast
import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from gpuplan.errors import InputError
from gpuplan.student.editions import Edition, edition_of
from gpuplan.student.notebooks import (
    Cell,
    is_answer,
    is_check,
    lesson_files,
    marks_of,
    read_notebook,
)

HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)
STUDENT_ID = re.compile(r"^STUDENT_ID *= *(.+)", re.MULTILINE)


@dataclass(frozen=True)
class Item:
    """A checked task, or a plot or written answer for a marker. `points` are its last check's."""

    name: str
    title: str
    worth: float
    is_checked: bool
    is_answered: bool = False
    points: float | None = None
    cell_id: str = ""

    @property
    def is_done(self) -> bool:
        return self.points == self.worth if self.is_checked else self.is_answered

    @property
    def state(self) -> str:
        """Why it is open."""
        if not self.is_answered:
            return "not answered yet" if self.is_checked else "still blank"
        if self.points is None:
            return "its check has not been run on this answer"
        return f"{self.points:g} of {points_text(self.worth)}"


@dataclass(frozen=True)
class Progress:
    path: Path
    title: str
    items: Sequence[Item]
    student_id: str
    edition: Edition
    saved: dt.datetime

    @property
    def is_begun(self) -> bool:
        return any(item.is_answered for item in self.items)


def points_text(points: float) -> str:
    return "1 point" if points == 1 else f"{points:g} points"


def score_text(items: Sequence[Item]) -> str:
    tasks = [item for item in items if item.is_checked]
    worth = sum(item.worth for item in tasks)
    return f"{sum(item.points or 0 for item in tasks):g} of {points_text(worth)}"


def written_text(items: Sequence[Item]) -> str:
    """How many of the written answers and plots are there. Empty if the lesson asks for none."""
    written = [item for item in items if not item.is_checked]
    return f"{sum(item.is_done for item in written)} of {len(written)}" if written else ""


def read_progress(path: Path) -> Progress:
    status = path.stat()
    return _read_progress(path, status.st_mtime_ns, status.st_size)


def course_progress(folder: Path) -> list[Progress]:
    """Each lesson that can be read, in order."""
    found = []
    for path in lesson_files(folder):
        with suppress(InputError, OSError):
            found.append(read_progress(path))
    return found


@lru_cache(maxsize=64)  # the server asks for every lesson whenever one is saved
def _read_progress(path: Path, saved_ns: int, _size_bytes: int) -> Progress:
    notebook = read_notebook(path)
    cells, edition = notebook["cells"], edition_of(notebook, path.stem)
    items: dict[str, Item] = {}
    try:
        for item in _items(cells, edition):
            if item.name not in items or item.is_done:  # a cell may have been pasted twice
                items[item.name] = item
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(f"{path} is damaged: its marks cannot be read") from None
    title = next(_headings(cells), path.stem)
    saved = dt.datetime.fromtimestamp(saved_ns / 1e9)
    return Progress(path, title, list(items.values()), _student_id(cells), edition, saved)


def _items(cells: Sequence[Cell], edition: Edition) -> Iterator[Item]:
    for number, cell in enumerate(cells):
        marks = marks_of(cell)
        if not marks.get("grade"):
            continue
        name, worth = str(marks["grade_id"]), float(marks["points"])
        if is_check(cell):
            answers = [one for one in cells if re.search(rf"\bdef {name}\b", one["source"])]
            points = _points_shown(cell)
            answered = bool(points) or not all(map(edition.is_untouched, answers))
            place = next(filter(is_answer, answers), cell)
            title = _task_title(cells[:number], name)
            yield Item(name, title, worth, True, answered, points, str(place.get("id", "")))
        else:
            # As for the grader, a cell that the student adds next to an answer is part of it.
            beside = cells[max(number - 1, 0) : number + 2]
            added = [one for one in beside if str(one.get("id")) not in edition.cells]
            added = [one for one in added if "worked_solution(" not in one["source"]]
            answered = any(map(edition.has_new_lines, [cell, *added]))
            title = _answer_title(cell, name)
            yield Item(name, title, worth, False, answered, None, str(cell.get("id", "")))


def _points_shown(check: Cell) -> float | None:
    for output in check.get("outputs", ()):
        if output["output_type"] == "execute_result":
            with suppress(ValueError):
                return float("".join(output["data"].get("text/plain", "")))
    return None


def _headings(cells: Sequence[Cell]) -> Iterator[str]:
    for cell in cells:
        if cell["cell_type"] == "markdown":
            yield from HEADING.findall(cell["source"])


def _task_title(above: Sequence[Cell], name: str) -> str:
    since_check = max((n for n, cell in enumerate(above) if is_check(cell)), default=0)
    tasks = [heading for heading in _headings(above[since_check:]) if heading.startswith("Task")]
    return tasks[-1] if tasks else name


def _answer_title(cell: Cell, name: str) -> str:
    if named := re.search(r"\*\*Your answer: (.+?)\*\*", cell["source"]):
        return f"Written answer · {named[1]}"
    is_plot = cell["cell_type"] == "code" and re.search(r"^def ", cell["source"], re.MULTILINE)
    return f"{'Plot' if is_plot else 'Written answer'} · {name.replace('_', ' ')}"


def _student_id(cells: Sequence[Cell]) -> str:
    """The last one that is set, if it is written out and not computed."""
    code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    try:
        return str(ast.literal_eval(STUDENT_ID.findall(code)[-1])).strip()
    except (IndexError, ValueError, SyntaxError, TypeError):
        return ""
