"""A new edition of a lesson, with everything that the student typed into the old one."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy

from gpuplan.errors import InputError
from gpuplan.student.editions import Edition, digest, digests
from gpuplan.student.needs import Needs
from gpuplan.student.notebooks import Cell, Notebook, is_answer, is_check, marks_of
from gpuplan.student.origins import answer_places, counterpart, functions_in, origins
from gpuplan.student.statements import PARSE_FAULTS

ASSIGNMENT = re.compile(r"\s*(\w+) *=[^=]")
CHECK = re.compile(r'^check\("(\w+)\.')
SETTING = re.compile(r"predicted\w*|STUDENT_ID|PLAN_FILE")
KEPT = "Kept from your earlier copy"
KEPT_OPENING = f"""## {KEPT}

You typed these into cells that this edition of the lesson has changed or dropped."""
NEEDED = "# Your code below needs these lines from your earlier copy of this lesson."
STUDENTS_PARTS = ("source", "attachments", "outputs", "execution_count")


def merged(mine: Notebook, edition: Edition, new: Notebook) -> tuple[Notebook, str]:
    """`edition` is what `mine` was made from. Also returns a remark on what was carried over."""
    checked = _lessons_checked(mine)
    is_another = bool(checked) and checked.isdisjoint(_lessons_checked(new))
    if is_another or not any(map(edition.is_untouched, mine["cells"])):
        raise InputError("it does not hold this lesson")
    merge = _Merge(mine["cells"], edition, deepcopy(new["cells"]))
    merge.carry_over()
    cells = list(merge.cells())
    for number, cell in enumerate(cells):
        cell.setdefault("id", f"yours-{number}")
    metadata = mine["metadata"] | new["metadata"]
    if "kernelspec" in mine["metadata"]:
        metadata["kernelspec"] = mine["metadata"]["kernelspec"]
    return new | {"cells": cells, "metadata": metadata}, merge.remark()


class _Merge:
    """Old cells are known by their number, and new ones by their place."""

    def __init__(self, old: Sequence[Cell], edition: Edition, new: list[Cell]) -> None:
        self.old, self.edition, self.new = old, edition, new
        self.new_lines = [digests(cell["source"]) for cell in new]
        self.origins = origins(old, edition)
        self.changed = {n: cell for n, cell in enumerate(old) if self._is_changed(n)}
        self.answers = answer_places(self.changed, new)
        self.tasks = {name for cell in new if is_answer(cell) for name in functions_in(cell)}
        self.taken_from: dict[int, int] = {}  # by place
        self.own_before: dict[int, list[int]] = defaultdict(list)  # by place
        self.settled: set[tuple[int, int]] = set()  # the place and line of each carried setting
        self.quoted: list[Cell] = []

    def carry_over(self) -> None:
        place, waiting, follows_answer = 0, list[int](), False
        for number, cell in enumerate(self.old):
            if number in self.changed and number not in self.answers and self._is_own(number):
                waiting.append(number)
                continue
            home = self._home(number)
            if home is not None and is_answer(self.new[home]) and not follows_answer:
                place = home  # what stood just above an answer stays there: it may be part of it
            self.own_before[place] += waiting
            waiting = []
            if number in self.answers:
                self._take(number, self.answers[number])
            elif number in self.changed:
                self._carry_edit(number, home)
            elif home is not None and is_check(cell) and is_check(self.new[home]):
                self._take(number, home)  # its output is the student's score so far
            if home is not None:
                place = home + 1
            follows_answer = home is not None and is_answer(self.new[home])
        self.own_before[len(self.new) if not follows_answer else place] += waiting

    def cells(self) -> Iterator[Cell]:
        placed: list[tuple[Cell, int | None]] = []
        for place in range(len(self.new) + 1):
            placed += [(_as_own(self.old[number]), number) for number in self.own_before[place]]
            placed += [(cell, self.taken_from.get(place)) for cell in self.new[place : place + 1]]
        needs = Needs(self.old, self.edition, [cell for cell, _ in placed])
        for cell, number in placed:
            if number in self.changed and (missing := needs.missing_for(cell, number)):
                needs.passed(restored := _new_cell("code", f"{NEEDED}\n{missing}"))
                yield restored
            needs.passed(cell)
            yield cell
        if self.quoted:
            yield _new_cell("markdown", KEPT_OPENING)
            yield from self.quoted

    def remark(self) -> str:
        counts = {
            "answers": len(self.answers),
            "predictions and settings": len(self.settled),
            "cells of your own": sum(map(len, self.own_before.values())),
            "other edits": len(self.changed.keys() & self.taken_from.values()) - len(self.answers),
            f'edits set aside at the end, under "{KEPT}"': len(self.quoted),
        }
        found = [f"{what}: {count}" for what, count in counts.items() if count]
        return f"Carried over {'; '.join(found)}." if found else ""

    def _is_changed(self, number: int) -> bool:
        cell = self.old[number]
        if not cell["source"].strip():
            return False
        if not self.edition.is_untouched(cell):
            return True
        # A second copy of a line of our code may be the student's own work. One of a stub is not.
        return number not in self.origins and cell["cell_type"] == "code" and not is_answer(cell)

    def _is_own(self, number: int) -> bool:
        """So is an answer that stands in another of our cells, or whose question has gone."""
        cell = self.old[number]
        return (
            number not in self.origins or is_answer(cell) or bool(self.tasks & functions_in(cell))
        )

    def _home(self, number: int) -> int | None:
        if number in self.answers:
            return self.answers[number]
        if name := marks_of(self.old[number]).get("grade_id"):
            same = (n for n, cell in enumerate(self.new) if marks_of(cell).get("grade_id") == name)
            return next(same, None)
        return counterpart(self.origins[number], self.new_lines) if number in self.origins else None

    def _take(self, number: int, place: int) -> None:
        """The new cell keeps its id, its type and nbgrader's marks."""
        mine, cell = self.old[number], self.new[place]
        parts = STUDENTS_PARTS if mine["cell_type"] == cell["cell_type"] else ("source",)
        cell |= {part: mine[part] for part in parts if part in mine}
        self.taken_from[place] = number

    def _carry_edit(self, number: int, home: int | None) -> None:
        mine, ours = self.old[number], self.origins[number]
        if home is not None and self._is_as_it_was(home, ours):
            self._take(number, home)
            return
        typed = [line for line in mine["source"].split("\n") if line.strip()]
        typed = [line for line in typed if digest(line) not in ours]
        if mine["cell_type"] == "code":
            # From the bottom up, since the last of two values is the one that counts.
            left = [line for line in reversed(typed) if not self._set(line, mine)]
            if left:
                fence = "`" * max(3, 1 + max(map(len, re.findall("`*", mine["source"]))))
                self.quoted.append(
                    _new_cell("markdown", f"{fence}python\n{mine['source']}\n{fence}")
                )
        elif typed:
            lines = mine["source"].split("\n")
            note = "\n".join(line for line in lines if line in typed or not line.strip())
            self.quoted.append(
                _as_own(mine) | {"source": re.sub(r"\n{3,}", "\n\n", note).strip("\n")}
            )

    def _is_as_it_was(self, place: int, ours: tuple[str, ...]) -> bool:
        """Whether a new cell is still the one that was handed out, and may be edited."""
        cell = self.new[place]
        return digests(cell["source"]) == ours and not marks_of(cell)

    def _set(self, line: str, mine: Cell) -> bool:
        """Put a prediction, id or parameter on the new edition's line for it, if there is one."""
        name = _name_set_by(line)
        for place, cell in enumerate(self.new):
            is_parameter = _is_parameters(mine) and _is_parameters(cell)
            is_free = cell["cell_type"] == "code" and not marks_of(cell)
            if not name or not is_free or not (is_parameter or SETTING.fullmatch(name)):
                continue
            lines = cell["source"].split("\n")
            for row, ours in enumerate(lines):
                is_set = place in self.taken_from or (place, row) in self.settled
                if _name_set_by(ours) == name and not is_set:
                    lines[row] = ours.removesuffix(ours.lstrip()) + line.lstrip()
                    cell["source"] = "\n".join(lines)
                    self.settled.add((place, row))
                    return True
        return False


def _lessons_checked(notebook: Notebook) -> set[str]:
    return {name for cell in notebook["cells"] for name in CHECK.findall(cell["source"])}


def _name_set_by(line: str) -> str:
    """If the line is a whole assignment."""
    if not (match := ASSIGNMENT.match(line)):
        return ""
    try:
        ast.parse(line.strip())
    except PARSE_FAULTS:
        return ""
    is_argument = line.partition("#")[0].rstrip().endswith(",")
    return "" if is_argument else match[1]


def _is_parameters(cell: Cell) -> bool:
    return "parameters" in cell["metadata"].get("tags", ())


def _as_own(cell: Cell) -> Cell:
    """nbgrader refuses a notebook in which two cells have one name, or one id."""
    metadata = {key: value for key, value in cell["metadata"].items() if key != "nbgrader"}
    metadata.pop("editable", None)
    metadata.pop("deletable", None)
    parts = {part: cell[part] for part in STUDENTS_PARTS if part in cell}
    return _new_cell(cell["cell_type"], "") | parts | {"metadata": metadata}


def _new_cell(kind: str, source: str) -> Cell:
    cell: Cell = {"cell_type": kind, "metadata": {}, "source": source}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell
