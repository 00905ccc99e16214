"""What a check says about a student's function, whether a notebook or the book's page asks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from autograder.checking.endless import call_with_limit
from autograder.checking.explain import explained
from autograder.checking.judge import Verdict, mark
from autograder.checking.task import Task
from autograder.checking.variants import definitions_behind

RESTS_ON = "It calls `{}`, which is not right yet either. Mend that one first."


@dataclass(frozen=True)
class Feedback:
    """With no answer there are no `lines`: what to do next depends on where the student is."""

    state: Literal["right", "wrong", "unanswered", "undefined"]
    points: float = 0.0
    lines: tuple[str, ...] = ()


def feedback_on(
    task: Task, lesson: Iterable[Task], namespace: Mapping[str, Any]
) -> Iterator[Feedback]:
    """The last is the whole feedback. A wrong answer's mark comes before the search for a cause."""
    function = namespace.get(task.name)
    if not callable(function):
        yield Feedback("undefined")
        return
    verdict = _marked(task, namespace)
    if not verdict.answered:
        yield Feedback("unanswered")
        return
    if verdict.points < task.points:
        certain = [line for line in verdict.feedback if line not in verdict.guesses]
        yield _in_words(task, replace(verdict, feedback=certain))
        called = {found.node.name for found in definitions_behind(function)[1:]} & namespace.keys()
        wrong = [t for t in lesson if t.name in called and _marked(t, namespace).points < t.points]
        if wrong:  # a search would find whatever change here makes up for the fault there
            notes = [RESTS_ON.format(other.name) for other in wrong]
            yield _in_words(task, replace(verdict, feedback=[*certain, *notes]))
            return
    yield _in_words(task, explained(task, verdict, function))


def _marked(task: Task, namespace: Mapping[str, Any]) -> Verdict:
    call = partial(call_with_limit, task, namespace[task.name])
    return mark(task, call, np.random.default_rng(), str(namespace.get("STUDENT_ID", "")))


def _in_words(task: Task, verdict: Verdict) -> Feedback:
    score = f"{verdict.points:g} of {task.points:g} point{'' if task.points == 1 else 's'}"
    if verdict.points == task.points:
        heading = f"`{task.name}` is right: {score}."
        return Feedback("right", verdict.points, (heading, *verdict.feedback))
    lines = [f"`{task.name}` is not right yet: {score}."]
    if verdict.example:
        lines.append(f"Tried with {verdict.example}.")
    lines += verdict.feedback
    if verdict.printed:
        lines.append(f"It printed:\n{verdict.printed}")
    return Feedback("wrong", verdict.points, tuple(lines))
