"""Step one: draw inputs on which the answer and every known mistake all differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.call import arguments_for
from autograder.checking.plain import same, to_plain
from autograder.checking.task import Inputs, Task, own_id

MAX_ATTEMPTS = 50
WHOLE = ""  # the one part of a result that is not a dict


@dataclass(frozen=True)
class Case:
    """One set of inputs, with what each right and each mistaken method makes of it."""

    inputs: Inputs
    right: Sequence[Any]
    mistaken: Sequence[Any] = ()
    edge_message: str = ""
    slack: float = 1  # times the task's tolerances


def draw_cases(
    task: Task,
    rng: Generator,
    student_id: str = "",
    wanted: Callable[[Case], bool] = lambda _case: True,
) -> list[Case]:
    """Drawn cases, `wanted` ones as far as they can be found, then the task's edge cases."""
    if task.review:
        return [Case(task.draw_inputs(rng, student_id), right=[None])]

    def draw() -> Case:
        for _ in range(MAX_ATTEMPTS):
            if wanted(case := _case(task, task.draw_inputs(rng, student_id))):
                break
        return case

    for _ in range(MAX_ATTEMPTS):
        cases = [draw() for _ in range(task.draws)]
        if not (problem := _ambiguity(task, cases)):
            return cases + [_case(task, edge.inputs, edge.message) for edge in task.edge_cases]
    raise RuntimeError(f"{task.name}: in {MAX_ATTEMPTS} draws, {problem}")


def chosen_cases(task: Task) -> list[Case]:
    """The standing cases that a task gives itself, if it gives any, then its edge cases."""
    if not task.standing:
        return []
    edges = [_case(task, edge.inputs, edge.message) for edge in task.edge_cases]
    return [_case(task, inputs) for inputs in task.standing] + edges


def parts_of(task: Task, answer: Any) -> list[str]:
    """The separately marked parts of a result."""
    return list(answer) if isinstance(answer, dict) and not task.verify else [WHOLE]


def part_of(result: Any, part: str) -> Any:
    return result if part == WHOLE else result.get(part) if isinstance(result, dict) else None


def agree(task: Task, got: Any, want: Any, part: str, slack: float = 1) -> bool:
    """Whether two results agree on one part, within that part's tolerance."""
    got, want = part_of(got, part), part_of(want, part)
    if got is want:  # most comparisons of verdicts and counts end here
        return True
    rel_tol = (
        task.rel_tol if isinstance(task.rel_tol, int | float) else task.rel_tol.get(part, 1e-3)
    )
    abs_tol = (
        task.abs_tol if isinstance(task.abs_tol, int | float) else task.abs_tol.get(part, 1e-9)
    )
    return same(got, want, slack * rel_tol, slack * abs_tol)


def is_right(task: Task, case: Case, got: Any, part: str) -> bool:
    if task.verify:
        return task.verify(got, **case.inputs) is None
    return any(agree(task, got, want, part, case.slack) for want in case.right)


def _case(task: Task, inputs: Inputs, edge_message: str = "") -> Case:
    def result(method: Callable[..., Any]) -> Any:
        with np.errstate(all="ignore"):
            return to_plain(method(**arguments_for(inputs)))

    right = [result(method) for method in (task.answer, *task.also_right)]
    mistaken = [] if edge_message else [result(mistake.wrong) for mistake in task.mistakes]
    return Case(inputs, right, mistaken, edge_message)


def _ambiguity(task: Task, cases: list[Case]) -> str:
    """What these cases would fail to tell apart, if anything."""
    if task.draw is own_id:  # a brief cannot be drawn again, so two slips may agree on it by chance
        return ""
    parts = parts_of(task, cases[0].right[0])
    for n, mistake in enumerate(task.mistakes):
        if all(is_right(task, case, case.mistaken[n], part) for case in cases for part in parts):
            return f"the mistake {mistake.name!r} passes"
    for (a, first), (b, second) in combinations(enumerate(task.mistakes), 2):
        if all(agree(task, c.mistaken[a], c.mistaken[b], part) for c in cases for part in parts):
            return f"the mistakes {first.name!r} and {second.name!r} look alike"
    if not task.personal:
        for part in parts:
            if all(is_right(task, case, cases[0].right[0], part) for case in cases):
                return f"a constant passes for {part or 'the result'}"
    return ""
