"""Refuses an answer that is stuck in a loop, so that a check in a notebook comes to an end."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from autograder.checking.call import Outcome, Refused, call_answer
from autograder.checking.task import Inputs, Task
from gpuplan.endless import stopping_loops

STUCK = (
    "One of its loops never ends: {}. Find a way through that loop which changes nothing that its "
    "`while` tests. The loop must stop there, or make the change."
)


def line_limit(function: Callable[..., Any], max_lines: int | None) -> AbstractContextManager[Any]:
    """Refuse an answer once a call of it has run `max_lines` lines of the student's own code."""
    if max_lines is None:
        return nullcontext()
    own_globals = getattr(function, "__globals__", None)
    return stopping_loops(own_globals, max_lines, lambda stopped: Refused(STUCK.format(stopped)))


def call_with_limit(task: Task, function: Callable[..., Any], arguments: Inputs) -> Outcome:
    with line_limit(function, task.max_lines):
        return call_answer(function, arguments, task.library)
