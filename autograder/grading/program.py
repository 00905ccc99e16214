"""Which of a notebook's statements to run: the student's own, and those their answers need.

The lesson's demonstrations take nearly all of a notebook's time, and few answers use them.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from autograder.grading.lessons import Lesson
from autograder.grading.work import Work
from gpuplan.student.statements import PARSE_FAULTS, Statement, statements_of

# An answer that reads one of these could be using anything in the notebook.
REFLECTION = frozenset({"globals", "vars", "eval", "exec", "get_ipython", "__import__", "__main__"})
RESTORED = 0  # the cell number of a released statement that the student's copy lacks


@dataclass(frozen=True, eq=False)
class Step:
    """A statement in the student's cell number `cell`. It is their `own` if not in the release."""

    statement: Statement
    cell: int
    own: bool


class Program:
    """A student's notebook as steps, after the release's imports and whatever was deleted."""

    def __init__(self, work: Work) -> None:
        self.lesson, released = work.lesson, _released(work.lesson)
        forms = {statement.form for statement, _ in released}
        steps: list[Step] = []
        self.unparsed: dict[int, str] = {}
        for placed in (placed for placed in work.placed if placed.cell.kind == "code"):
            try:
                statements = statements_of(placed.cell.source)
                steps += [Step(s, placed.number, s.form not in forms) for s in statements]
            except PARSE_FAULTS as error:
                self.unparsed[placed.number] = f"{type(error).__name__}: {error}"
        named = {name for step in steps for name in step.statement.sets}
        missing = [s for s, given in released if given and s.sets and s.sets.isdisjoint(named)]
        restored = [*imports_of(work.lesson), *(s for s in missing if not s.is_import)]
        self.steps = [Step(statement, RESTORED, own=False) for statement in restored] + steps
        self._modules = {n for s in self.steps if s.statement.is_import for n in s.statement.sets}

    def needed_for(self, names: Iterable[str], also: Collection[Step] = ()) -> list[Step]:
        """The imports, the steps in `also`, and every step that they or these names rest on."""
        reached = {*names, *(name for step in also for name in step.statement.reads)}
        needed = {*also, *(step for step in self.steps if step.statement.is_import)}
        while more := [s for s in self.steps if s not in needed and self._affects(s, reached)]:
            needed.update(more)
            reached.update(*(step.statement.reads for step in more))
        return [step for step in self.steps if step in needed or reached & REFLECTION]

    def for_answers(self, names: Iterable[str]) -> list[Step]:
        needed = set(self.needed_for(names))
        return [step for step in self.steps if step.own or step in needed]

    def up_to_check(self, steps: Sequence[Step], name: str, cell: int) -> list[Step] | None:
        """The steps before a task's check, if a later one changes what the task rests on."""
        later = [s for s in self.needed_for([name]) if s.cell > cell and not s.statement.is_import]
        return [step for step in steps if step.cell < cell] if later else None

    def unchanged_data(self, steps: Sequence[Step]) -> list[Step]:
        """The steps that are `data_for_plots`, as far as the student cannot have altered them."""
        data = data_for_plots(self.lesson)
        found: list[Step] = []
        made = {name for statement in data for name in statement.sets}
        used = made.union(*(statement.reads for statement in data))
        for step in steps:
            statement = step.statement
            if len(found) < len(data) and statement.form == data[len(found)].form:
                found.append(step)
            elif made & statement.reads or (
                step.own and used & (statement.sets | statement.changes)
            ):
                break
        return found

    def _affects(self, step: Step, names: set[str]) -> bool:
        changed = step.statement.changes - self._modules
        return not names.isdisjoint(step.statement.sets | changed)


@cache
def data_for_plots(lesson: Lesson) -> list[Statement]:
    """The lesson's own assignments that make what its plotting answers draw, in order.

    They give every student the same data, so they can be run once for a class.
    """
    program = Program(Work(lesson, lesson.cells))
    functions = {
        name for item in lesson.marked_by_hand for name in lesson.cells[item.cell].functions
    }
    calls = [step for step in program.steps if functions & step.statement.reads]
    data: list[Statement] = []
    unknown: set[str] = set()  # names that may depend on the student
    for step in program.needed_for((), calls):
        statement, is_given = step.statement, step.cell - 1 not in lesson.answer_cells
        if is_given and statement.is_assignment and not unknown & statement.reads:
            data.append(statement)
        elif not statement.is_import:
            unknown |= statement.sets | statement.changes
    return data


def imports_of(lesson: Lesson) -> list[Statement]:
    return [statement for statement, _ in _released(lesson) if statement.is_import]


@cache
def _released(lesson: Lesson) -> list[tuple[Statement, bool]]:
    """Each statement of the release, and whether it is given, as against left to the student."""
    return [
        (statement, number not in lesson.answer_cells)
        for number, cell in enumerate(lesson.cells)
        if cell.kind == "code"
        for statement in statements_of(cell.source)
    ]
