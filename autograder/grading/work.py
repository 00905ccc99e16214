"""A student's cells set against the release: which is which, even with no metadata left."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from autograder.grading.lessons import Item, Lesson
from autograder.grading.notebooks import Cell
from gpuplan.student.statements import statements_of

STUDENT_ID = "STUDENT_ID"
DRAWING = re.compile(r"\bplt\.|\bsubplots\(|\.(plot|hist|scatter|bar|stairs)\b|attachment:")
PROSE = re.compile(r"(?:\b[^\W\d_]{1,30}[,.]? ){7}")


@dataclass(frozen=True)
class Placed:
    """A student's cell, counted from 1. It is the release's cell `home`, or `added` after it."""

    cell: Cell
    number: int
    home: int
    added: bool


@dataclass(frozen=True)
class Work:
    """What a student made of one lesson."""

    lesson: Lesson
    cells: Sequence[Cell]

    @cached_property
    def placed(self) -> list[Placed]:
        found, last = [], -1
        for number, cell in enumerate(self.cells, start=1):
            if cell.text:
                home = self._home(cell, last)
                last = last if home is None else home
                found.append(Placed(self._restored(cell, home), number, last, home is None))
        return found

    @property
    def is_blank(self) -> bool:
        """Whether nothing is answered. A student's id or a prediction alone is no answer."""
        lesson = self.lesson
        if any(self.answer_to(item) or self.misplaced(item) for item in lesson.marked_by_hand):
            return False
        released = {cell.text for cell in lesson.cells}
        changed = [placed for placed in self.placed if placed.cell.text not in released]
        return not any(
            not placed.added or task.name in placed.cell.text
            for placed in changed
            for task in lesson.tasks
        )

    def answer_to(self, item: Item) -> list[Placed]:
        """An answer for the marker: its own cell if changed, and any added on either side."""
        stub = self.lesson.cells[item.cell]
        return [
            placed
            for placed in self.placed
            if placed.cell.text != stub.text
            and (placed.home == item.cell or (placed.added and placed.home == item.cell - 1))
        ]

    def misplaced(self, item: Item) -> list[Placed]:
        """Cells that may hold an answer which is not in its place. A marker must look at them."""
        if self.answer_to(item):
            return []
        later = [other.cell for other in self.lesson.items if other.cell > item.cell]
        below = range(item.cell, min(later, default=len(self.lesson.cells)))
        is_plot = bool(self.lesson.cells[item.cell].functions)
        released = {line.strip() for cell in self.lesson.cells for line in cell.source.split("\n")}
        found = []
        for placed in self.placed:
            lines = [
                line for line in placed.cell.source.split("\n") if line.strip() not in released
            ]
            written = "\n".join(lines)
            if is_plot:
                likely = bool(DRAWING.search(written) or (placed.added and placed.cell.images))
            else:
                is_text = placed.cell.kind != "code" or bool(PROSE.search(written))
                likely = placed.added and (is_text or placed.home in below)
            if written and likely:
                found.append(placed)
        return found

    def names_behind(self, item: Item) -> set[str]:
        """The names whose values make up an answer, or on which its figures depend."""
        stub = self.lesson.cells[item.cell]
        if item.task_id:
            return {item.name}
        if stub.kind != "code":
            return {STUDENT_ID}
        return {name for statement in statements_of(stub.source) for name in statement.sets}

    def notes(self) -> Iterator[str]:
        for task in self.lesson.tasks:
            copies = [p for p in self.placed if task.name in p.cell.functions]
            run = [p for p in copies if p.cell.kind == "code"]
            if len(run) > 1:
                numbers = ", ".join(str(p.number) for p in run)
                yield f"`{task.name}` is in cells {numbers}, and was graded as the notebook runs."
            if any(self.cells[p.number - 1].kind != "code" for p in run):
                yield f"`{task.name}` was in a text cell, and was run as code."
        for item in self.lesson.marked_by_hand:
            if self.misplaced(item):
                yield f"`{item.name}` is not answered in its own cell, but may be in another."

    def _home(self, cell: Cell, last: int) -> int | None:
        released, answers = self.lesson.cells, self.lesson.answer_cells
        same = [n for n, other in enumerate(released) if other.text == cell.text]
        heading = cell.source.strip().partition("\n")[0].strip()
        homes = (
            *(n for n in answers if released[n].functions & cell.functions),
            *(n for n in answers if released[n].grade_id == cell.grade_id),
            *(n for n in same if n > last),
            *same,
            *(n for n in answers if released[n].source.partition("\n")[0] == heading),
        )
        return next(iter(homes), None)

    def _restored(self, cell: Cell, home: int | None) -> Cell:
        """One key turns a cell into text. An answer that stands nowhere else is still code."""
        if cell.kind == "code" or home is None or self.lesson.cells[home].kind != "code":
            return cell
        if cell.functions & self._functions_in_code:
            return cell
        lines = [line for line in cell.source.split("\n") if not line.startswith("```")]
        return replace(cell, kind="code", source="\n".join(lines))

    @cached_property
    def _functions_in_code(self) -> set[str]:
        return {name for cell in self.cells if cell.kind == "code" for name in cell.functions}
