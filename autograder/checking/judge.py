"""Step three: from plain results to points and feedback. No student code runs here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.random import Generator

from autograder.checking.call import Outcome, arguments_for
from autograder.checking.cases import cases_for
from autograder.checking.describe import (
    Remark,
    describe_inputs,
    describe_miss,
    describe_shape,
    has_shape_of,
)
from autograder.checking.draw import WHOLE, Case, agree, is_right, part_of, parts_of
from autograder.checking.plain import same
from autograder.checking.task import Finding, Inputs, Mistake, Task

EDGE_CREDIT = 0.75  # for a part that fails only at a boundary
UNIT_FACTORS = (7, 8, 24, 60, 100, 1000, 3600, 10**6, 10**9, 10**12)
NEARLY = 0.02  # an answer this close on every input was probably rounded


@dataclass(frozen=True)
class Verdict:
    """The mark for one task. None of its text gives away an expected value.

    A class's inputs are secret, so it is shown `discreet_feedback` alone. The `feedback`, the
    `example` of the inputs and whatever the answer `printed` belong in a notebook.
    """

    points: float
    feedback: Sequence[str] = ()
    discreet_feedback: Sequence[str] = ()
    mistakes: Sequence[str] = ()
    answered: bool = True
    example: str = ""
    printed: str = ""
    guesses: Sequence[str] = ()  # the lines of feedback that stand in for a known cause
    cases: Sequence[Case] = field(default=(), repr=False, compare=False)
    outcomes: Sequence[Outcome] = field(default=(), repr=False, compare=False)


def mark(
    task: Task, call: Callable[[Inputs], Outcome], rng: Generator, student_id: str = ""
) -> Verdict:
    """All three steps. `call` runs the student's function, in this process or another."""
    cases = cases_for(task, rng, student_id)
    outcomes = []
    for case in cases:
        outcomes.append(call(arguments_for(case.inputs, task.hidden)))
        if outcomes[-1].kind != "returned" and not case.edge_message:
            break
    return replace(judge(task, cases, outcomes), cases=cases, outcomes=outcomes)


def judge(task: Task, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> Verdict:
    """A part earns its share only if it is right on every drawn case, so luck earns nothing."""
    for case, outcome in zip(cases, outcomes, strict=False):
        if outcome.kind == "unanswered" and not case.edge_message:
            return Verdict(0.0, answered=False)
        if outcome.kind == "refused" or (outcome.kind == "failed" and not case.edge_message):
            return _verdict(task, 0, [Remark(outcome.value)], case, outcome)

    if task.review:
        grade = task.review(outcomes[0].value, **cases[0].inputs)
        said = filter(None, [grade.summary, *(finding.message for finding in grade.findings)])
        remarks = list(map(Remark, said))
        return _verdict(task, grade.share, remarks, cases[0], outcomes[0], grade.findings)

    parts = parts_of(task, cases[0].right[0])
    results = [_by_part(outcome.value, parts) for outcome in outcomes]
    if not task.verify and (problem := describe_shape(results[0], cases[0].right[0])):
        return _verdict(task, 0, [problem], cases[0], outcomes[0])

    def first_miss(part: str) -> int | None:
        for n, case in enumerate(cases):
            if outcomes[n].kind != "returned" or not is_right(task, case, results[n], part):
                return n
        return None

    misses = {part: n for part in parts if (n := first_miss(part)) is not None}
    if not misses:
        return Verdict(float(task.points))
    wrong = {part: n for part, n in misses.items() if not cases[n].edge_message}
    share = 1 - (len(wrong) + (1 - EDGE_CREDIT) * (len(misses) - len(wrong))) / len(parts)
    first = min(misses.values())
    if not wrong:
        edge, outcome = cases[first], outcomes[first]
        feedback = [
            Remark(f"Right on ordinary inputs, but not on this edge case. {edge.edge_message}")
        ]
        if outcome.kind == "failed":
            feedback.append(Remark(outcome.value))
        return _verdict(task, share, feedback, edge, outcome)

    drawn = [case for case in cases if not case.edge_message]
    # By the standing cases alone, so that one answer is always told the same cause.
    found = _recognize(task, drawn[: task.draws], results, parts)
    feedback = [
        describe_miss(task, cases[n], results[n], part, other_inputs=n != first)
        for part, n in wrong.items()
    ]
    guesses = [] if found else _diagnose(task, drawn, results, wrong)
    feedback += map(Remark, [*(mistake.message for mistake in found), *guesses])
    verdict = _verdict(task, share, feedback, cases[first], outcomes[first], found)
    return replace(verdict, guesses=guesses)


def _verdict(
    task: Task,
    share: float,
    feedback: list[Remark],
    case: Case,
    outcome: Outcome,
    mistakes: Sequence[Mistake | Finding] = (),
) -> Verdict:
    return Verdict(
        float(round(share * task.points, 2)),
        [remark.detail or remark.discreet for remark in feedback],
        [remark.discreet for remark in feedback],
        [mistake.name for mistake in mistakes],
        example=describe_inputs(case.inputs, task.hidden),
        printed=outcome.printed,
    )


def _by_part(result: Any, parts: list[str]) -> Any:
    """Where a dict was asked for, its values in the stated order will do."""
    if parts != [WHOLE] and isinstance(result, list) and len(result) == len(parts):
        return dict(zip(parts, result, strict=True))
    return result


def _is_constant(results: list[Any]) -> bool:
    return len(results) > 1 and all(result == results[0] for result in results)


def _recognize(
    task: Task, cases: Sequence[Case], results: list[Any], parts: list[str]
) -> list[Mistake]:
    """The mistakes that give the student's results on every part that they spoil."""
    spoils, constant = {}, _is_constant(results[: len(cases)])
    for n in range(len(task.mistakes)):
        moved = [case for case in cases if case.mistaken[n] != case.right[0]]
        spoilt = {p for p in parts if not all(is_right(task, c, c.mistaken[n], p) for c in moved)}
        pairs = list(zip(results, cases, strict=False))
        compared = parts if constant else spoilt  # a constant can agree on one part by chance
        matches = all(
            agree(task, got, c.mistaken[n], p, c.slack) for got, c in pairs for p in compared
        )
        if matches and not all(is_right(task, c, got, p) for got, c in pairs for p in spoilt):
            spoils[n] = spoilt
    return [task.mistakes[n] for n in spoils if not any(spoils[n] < s for s in spoils.values())]


def _diagnose(
    task: Task, cases: Sequence[Case], results: list[Any], wrong: dict[str, int]
) -> list[str]:
    """What can be said of a wrong answer that matches no known mistake."""
    pairs = list(zip(results, cases, strict=False))
    if _is_constant(results[: len(cases)]):
        return ["It gave the same result for every input. Why do the arguments not change it?"]
    values = [(part_of(got, p), part_of(case.right[0], p)) for got, case in pairs for p in wrong]
    if task.verify or not any(has_shape_of(*pair) for pair in values):
        return []
    if all(isinstance(want, float) and same(got, want, NEARLY, 0) for got, want in values):
        return ["It is close on every input. Did you round the result, or a constant on the way?"]
    if factor := _common_factor(values):
        return [f"It is out by a factor of {factor:,} on every input. Check your units."]
    passed = sum(all(is_right(task, case, got, part) for part in wrong) for got, case in pairs)
    if passed:
        return [f"It was right on {passed} of {len(cases)} inputs. What sets this one apart?"]
    return ["That matches no mistake we know. Work a small case by hand, or open a hint."]


def _common_factor(values: list[tuple[Any, Any]]) -> int | None:
    """The conversion of units, if there is one, by which every result is too high or too low."""
    if len(values) < 2 or not all(isinstance(want, float) for _, want in values):
        return None
    for factor in UNIT_FACTORS:
        for scale in (factor, 1 / factor):
            if all(same(got, want * scale, 1e-3, 0) for got, want in values):
                return factor
    return None
