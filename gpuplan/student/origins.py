"""Which cell of an edition each of a student's cells once was, and where a new edition has it."""

import re
from collections.abc import Mapping, Sequence

from gpuplan.student.editions import Edition, digests
from gpuplan.student.notebooks import Cell, is_answer, marks_of

DEFINITION = re.compile(r"^def\s+(\w+)", re.MULTILINE)
Lines = tuple[str, ...]


def origins(cells: Sequence[Cell], edition: Edition) -> dict[int, Lines]:
    """The lines as handed out, by the number of the cell. The student's own cells have none.

    A cell that was cut and pasted, or saved by another editor, has another id.
    """
    unclaimed, found = dict(edition.cells), {}
    for number, cell in enumerate(cells):
        if str(cell.get("id")) in unclaimed:
            found[number] = unclaimed.pop(cell["id"])
    for least_share in (1, 0.5):
        for number, cell in enumerate(cells):
            lines = digests(cell["source"])
            shares = {name: _share_in_common(lines, ours) for name, ours in unclaimed.items()}
            if number not in found and max(shares.values(), default=0) >= least_share:
                found[number] = unclaimed.pop(max(shares, key=shares.__getitem__))
    return found


def counterpart(lines: Lines, new: Sequence[Lines]) -> int | None:
    """The one new cell that has most of these lines, if any has half of them."""
    shared = [len(set(lines) & set(other)) for other in new]
    most = max(shared)
    is_clear = 2 * most >= len(set(lines)) and shared.count(most) == 1
    return shared.index(most) if is_clear else None


def answer_places(changed: Mapping[int, Cell], new: Sequence[Cell]) -> dict[int, int]:
    """For each of these cells that is an answer, the number of the new cell that asks for it."""
    places: dict[int, int] = {}
    for fits in (_has_same_name, _defines_same_function, _starts_alike):
        for place, stub in enumerate(new):
            if is_answer(stub) and place not in places.values():
                free = (n for n, cell in changed.items() if n not in places and fits(cell, stub))
                if (number := next(free, None)) is not None:
                    places[number] = place
    return places


def functions_in(cell: Cell) -> set[str]:
    return set(DEFINITION.findall(cell["source"]))


def _has_same_name(cell: Cell, stub: Cell) -> bool:
    return is_answer(cell) and marks_of(cell).get("grade_id") == marks_of(stub)["grade_id"]


def _defines_same_function(cell: Cell, stub: Cell) -> bool:
    return cell["cell_type"] == "code" and bool(functions_in(cell) & functions_in(stub))


def _starts_alike(cell: Cell, stub: Cell) -> bool:
    is_another_answer = is_answer(cell)
    return not is_another_answer and digests(cell["source"])[:1] == digests(stub["source"])[:1]


def _share_in_common(first: Lines, second: Lines) -> float:
    return len(set(first) & set(second)) / max(len(set(first)), len(set(second)), 1)
