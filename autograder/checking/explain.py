"""Step four: name a slip in an answer's source, or else show a small failing input.

A slip is named only if undoing it earns more points on the same cases. No mark changes here.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autograder.checking.call import Outcome, arguments_for, call_answer
from autograder.checking.draw import Case
from autograder.checking.endless import call_with_limit
from autograder.checking.judge import Verdict, judge
from autograder.checking.plain import same, to_plain
from autograder.checking.slips import EVERY_KIND, OF_STRUCTURE, OF_THE_HAND, Repair, repairs
from autograder.checking.slips.attempts import parameters, reads
from autograder.checking.small import failing_call
from autograder.checking.task import Inputs, Task
from autograder.checking.variants import Definition, definitions_behind, edited, variant_of

# Of CPU time, so that a busy machine finds the same slips. A student who is stuck can wait longer.
# Python is slower in a browser, where it needs longer to find the same ones.
SLOWER = 2.5 if sys.platform == "emscripten" else 1
BUDGET_S, STUCK_BUDGET_S = 0.4 * SLOWER, 2.0 * SLOWER
MAX_WAIT_S = 10  # by the clock, since the variants may be running in another process
LONGEST_CALL_S = 0.3
CallVariant = Callable[[str, Inputs], Outcome]  # with a rewritten definition, on these arguments
ALSO_A_SLIP = "If that is not what you meant, the cause may be a slip. {}"
UNUSED = "It never uses `{}`, and the right result depends on that."
IN_PLACE = (
    "It also changes its input `{}`, so whoever called it finds their data altered. That could "
    "spoil a later task. Work on a copy, or make a new value, as `y = x * 2` does."
)


def explained(task: Task, verdict: Verdict, function: Callable[..., Any]) -> Verdict:
    """The verdict on a function in this process, with whatever more can be said of it."""
    # Nothing that goes wrong here may cost the student points, as a word on stderr would.
    with suppress(Exception, KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
        if verdict.points == task.points:
            return _with(verdict, map(IN_PLACE.format, _inputs_changed(task, verdict, function)))
        definitions = definitions_behind(function)
        if definitions:
            call_variant = _variant_caller(task, verdict, function, definitions[0])
            verdict = with_slips(task, verdict, definitions, call_variant, STUCK_BUDGET_S)
        if verdict.guesses or (task.verify and not verdict.mistakes):
            verdict = _with(verdict, map(UNUSED.format, _unused(task, verdict, definitions)))
            verdict = _with_failing_call(task, verdict, partial(call_with_limit, task, function))
    return verdict


def with_slips(
    task: Task,
    verdict: Verdict,
    definitions: Sequence[Definition],
    call: CallVariant,
    budget_s: float | None = None,
) -> Verdict:
    """The verdict with the slip that costs the most points, if one is found in time."""
    if task.review or not verdict.answered or verdict.points == task.points:
        return verdict
    if verdict.mistakes and task.draws == 1:  # on one case, a change could cancel it by luck
        return verdict
    miss = next(_misses(task, verdict), None)
    if task.standing and miss and miss[1].kind == "returned":
        # Such a task has limits to meet, and any change to the arithmetic may happen to meet them.
        found = repairs(definitions[:1], OF_STRUCTURE, BUDGET_S)
    elif verdict.mistakes or not miss:
        # A known mistake or an edge case has its message, which other changes would only blur.
        found = repairs(definitions[:1], OF_THE_HAND, BUDGET_S)
    else:
        found = repairs(definitions, EVERY_KIND, budget_s or BUDGET_S)
    best = _best_repair(task, verdict, found, call)
    if not best:
        return verdict
    # A known mistake is certain to describe the results. A repair may mend them by another route.
    message = ALSO_A_SLIP.format(best.message) if verdict.mistakes else best.message

    def with_message(lines: Sequence[str]) -> list[str]:
        return [*(line for line in lines if line not in verdict.guesses), message]

    return replace(
        verdict,
        feedback=with_message(verdict.feedback),
        discreet_feedback=with_message(verdict.discreet_feedback),
        mistakes=verdict.mistakes or [best.slip],
        guesses=(),
    )


def _best_repair(
    task: Task, verdict: Verdict, found: Iterable[Repair], call: CallVariant
) -> Repair | None:
    deadline_s = time.monotonic() + MAX_WAIT_S
    # With only one case, or after an error, a change could earn some of the points by luck.
    needs_all = verdict.mistakes or task.draws == 1 or len(verdict.outcomes) < len(verdict.cases)
    best, to_beat = None, task.points - 0.01 if needs_all else verdict.points
    points_only = replace(task, mistakes=())  # recognizing them would take most of the time
    missed = {id(case) for case, _ in _misses(points_only, verdict)}
    cases = sorted(verdict.cases, key=lambda c: (bool(c.edge_message), id(c) not in missed))
    for repair in found:
        points = _points_over(to_beat, points_only, cases, partial(call, repair.definition))
        if points is not None:
            best, to_beat = repair, points
        if to_beat == task.points or time.monotonic() > deadline_s:
            break
    return best


def _variant_caller(
    task: Task, verdict: Verdict, function: Callable[..., Any], own: Definition
) -> CallVariant:
    """Many variants loop for ever, so each gets only a few times what the answer itself takes."""

    def call(limit_s: float, definition: str, arguments: Inputs) -> Outcome:
        return call_answer(variant_of(function, definition, limit_s), arguments, task.library)

    start_s = time.process_time()
    arguments = arguments_for(verdict.cases[0].inputs, task.hidden)
    ended = call(LONGEST_CALL_S, edited(own.node, {}), arguments).kind == "returned"
    taken_s = time.process_time() - start_s if ended else 0.005
    return partial(call, 0.005 + 4 * taken_s)


def _inputs_changed(task: Task, verdict: Verdict, function: Callable[..., Any]) -> list[str]:
    inputs = verdict.cases[0].inputs
    arguments = arguments_for(inputs, task.hidden)
    mutable = [name for name in arguments if isinstance(inputs[name], list | dict | np.ndarray)]
    if mutable:
        call_answer(function, arguments, task.library)
    return [n for n in mutable if not same(to_plain(arguments[n]), to_plain(inputs[n]), 0, 0)]


def _unused(task: Task, verdict: Verdict, definitions: Sequence[Definition]) -> Iterator[str]:
    """Each argument that the answer never reads, though another value of it changes the result."""
    first, *others = verdict.cases[: task.draws]
    for own in definitions[:1]:
        for name in parameters(own.node):
            if name in first.inputs and not reads(own.node, name):
                with suppress(Exception):  # two cases' inputs need not go together
                    mixed = ({**first.inputs, name: other.inputs[name]} for other in others)
                    results = (to_plain(task.answer(**arguments_for(each))) for each in mixed)
                    if not all(same(result, first.right[0], 1e-3, 0) for result in results):
                        yield name


def _with(verdict: Verdict, lines: Iterable[str]) -> Verdict:
    return replace(verdict, feedback=[*verdict.feedback, *lines])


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
        return _with(verdict, [line.format(*found)])
    return verdict


def _misses(task: Task, verdict: Verdict) -> Iterator[tuple[Case, Outcome]]:
    for case, outcome in zip(verdict.cases, verdict.outcomes, strict=False):
        if not case.edge_message and judge(task, [case], [outcome]).points < task.points:
            yield case, outcome
