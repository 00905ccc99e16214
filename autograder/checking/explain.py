"""Step four, for a wrong answer: name a slip in its source, or else show a small failing input.

A slip is named only if undoing it earns more points on the same cases. No mark changes here.
"""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from autograder.checking.call import Outcome, arguments_for, call_answer
from autograder.checking.draw import Case
from autograder.checking.judge import Verdict, judge
from autograder.checking.slips import Repair, repairs
from autograder.checking.small import failing_call
from autograder.checking.task import Inputs, Task
from autograder.checking.variants import Definition, definitions_behind, variant_of

BUDGET_S = 0.4  # of CPU time, so that a busy machine finds the same slips
MAX_WAIT_S = 5  # by the clock, since the variants may be running in another process
CallVariant = Callable[[str, Inputs], Outcome]  # with a rewritten definition, on these arguments


def explained(task: Task, verdict: Verdict, function: Callable[..., Any]) -> Verdict:
    """The verdict on a function in this process, with whatever more can be said of it."""

    def call_variant(definition: str, arguments: Inputs) -> Outcome:
        return call_answer(variant_of(function, definition), arguments, task.library)

    # Nothing that goes wrong here may cost the student points, as a word on stderr would.
    with suppress(Exception, KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
        verdict = with_slips(task, verdict, definitions_behind(function), call_variant)
        if verdict.guesses or (task.verify and not verdict.mistakes):
            call = partial(call_answer, function, library=task.library)
            verdict = _with_failing_call(task, verdict, call)
    return verdict


def with_slips(
    task: Task, verdict: Verdict, definitions: Sequence[Definition], call: CallVariant
) -> Verdict:
    """The verdict with the slip that costs the most points, if one is found in time."""
    if task.review or not verdict.answered or verdict.points == task.points:
        return verdict
    deadline_s = time.monotonic() + MAX_WAIT_S
    best: Repair | None = None
    # With only one case, or after an error, a change could earn some of the points by luck.
    needs_all = task.draws == 1 or len(verdict.outcomes) < len(verdict.cases)
    to_beat = task.points - 0.01 if needs_all else verdict.points
    missed = {id(case) for case, _ in _misses(task, verdict)}
    cases = sorted(verdict.cases, key=lambda c: (bool(c.edge_message), id(c) not in missed))
    for repair in repairs(definitions, BUDGET_S):
        if to_beat == task.points or time.monotonic() > deadline_s:
            break
        points = _points_over(to_beat, task, cases, partial(call, repair.definition))
        if points is not None:
            best, to_beat = repair, points
    if not best:
        return verdict

    def with_message(lines: Sequence[str]) -> list[str]:
        return [*(line for line in lines if line not in verdict.guesses), best.message]

    return replace(
        verdict,
        feedback=with_message(verdict.feedback),
        discreet_feedback=with_message(verdict.discreet_feedback),
        mistakes=verdict.mistakes or [best.slip],
        guesses=(),
    )


def _points_over(
    to_beat: float, task: Task, cases: Sequence[Case], call: Callable[[Inputs], Outcome]
) -> float | None:
    """A variant's points if they are more than `to_beat`. Most variants fail their first case."""
    outcomes = []
    for case in cases:
        outcomes.append(call(arguments_for(case.inputs, task.hidden)))
        if len(outcomes) in (1, 2, 4, 16, len(cases)):
            points = judge(task, cases[: len(outcomes)], outcomes).points
            if points <= to_beat:
                return None
    return points


def _with_failing_call(task: Task, verdict: Verdict, call: Callable[[Inputs], Outcome]) -> Verdict:
    miss = next(_misses(task, verdict), None)
    if miss and miss[1].kind == "returned" and (found := failing_call(task, *miss, call)):
        line = "Here is a call to work by hand:\n`{}`\nYours returns {}, which is not right."
        return replace(verdict, feedback=[*verdict.feedback, line.format(*found)])
    return verdict


def _misses(task: Task, verdict: Verdict) -> Iterator[tuple[Case, Outcome]]:
    for case, outcome in zip(verdict.cases, verdict.outcomes, strict=False):
        if not case.edge_message and judge(task, [case], [outcome]).points < task.points:
            yield case, outcome
