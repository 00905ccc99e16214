"""What a student's code took from the old notebook and would not find in the new one."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuplan.student.editions import Edition, digests
from gpuplan.student.notebooks import Cell
from gpuplan.student.statements import PARSE_FAULTS, Statement, statements_of


@dataclass(frozen=True)
class _Old:
    statement: Statement
    cell: int
    is_typed: bool


class Needs:
    """Is told of the new notebook's cells from the top down, and so knows what is defined."""

    def __init__(self, old: Sequence[Cell], edition: Edition, new: Sequence[Cell]) -> None:
        self._old = [
            _Old(statement, number, not edition.lines.issuperset(digests(statement.source)))
            for number, cell in enumerate(old)
            for statement in _statements(cell)
        ]
        self._somewhere = {name for cell in new for s in _statements(cell) for name in s.sets}
        self._defined: dict[str, str] = {}
        self._run: set[str] = set()

    def passed(self, cell: Cell) -> None:
        for statement in _statements(cell):
            self._run.add(statement.form)
            self._defined |= dict.fromkeys(statement.sets, statement.form)

    def missing_for(self, cell: Cell, number: int) -> str:
        """The old statements to run before `cell`, which was number `number` of the old ones."""
        wanted = {n for n, old in enumerate(self._old) if self._is_lost_star_import(old, number)}
        first = next((n for n, old in enumerate(self._old) if old.cell >= number), len(self._old))
        asked, own = [], set[str]()
        for statement in _statements(cell):
            asked += [(name, first) for name in statement.reads - own]
            own |= statement.sets
        while asked:
            for n in set(self._makers(*asked.pop(), own_cell=number)) - wanted:
                wanted.add(n)
                asked += [(name, n) for name in self._old[n].statement.reads]
        return "\n".join(self._old[n].statement.source for n in sorted(wanted))

    def _makers(self, name: str, before: int, own_cell: int) -> list[int]:
        """The statement that last set `name`, and those that then changed it in place."""
        setters = [
            n
            for n, old in enumerate(self._old)
            if name in old.statement.sets and old.cell != own_cell
        ]
        earlier = [n for n in setters if n < before]
        if not earlier:  # a function may use what a later cell defines
            return [] if name in self._somewhere or name in self._defined else setters[:1]
        last = self._old[earlier[-1]]
        is_replaced = last.is_typed and self._defined.get(name) != last.statement.form
        if name in self._defined and not is_replaced:
            return []
        if last.statement.is_import:
            return earlier[-1:]
        since = range(earlier[-1] + 1, before)
        return [earlier[-1], *(n for n in since if name in self._old[n].statement.changes)]

    def _is_lost_star_import(self, old: _Old, number: int) -> bool:
        is_star = old.statement.is_import and not old.statement.sets
        return is_star and old.cell < number and old.statement.form not in self._run


def _statements(cell: Cell) -> tuple[Statement, ...]:
    try:
        return statements_of(cell["source"]) if cell["cell_type"] == "code" else ()
    except PARSE_FAULTS:
        return ()
