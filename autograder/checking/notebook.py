"""`check`, as a student meets it in a notebook."""

import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any

from gpuplan.endless import Stuck, stopping_loops
from gpuplan.plots.colours import GREEN, VERMILION

MAX_LINES_IN_A_CALL = 5_000_000  # more than in a check, since a lesson's own inputs are larger
STYLE = "border-left:4px solid {};padding:2px 10px;max-width:700px"
PASSED, FAILED, WAITING = GREEN, VERMILION, "#999999"
ADVICE = {
    "undefined": "`{}` is not a function yet. Run the cell that defines it.",
    "unanswered": "`{}` is not answered yet. Replace its `raise NotImplementedError` line, then "
    "run its cell and this one.",
}


@dataclass(frozen=True)
class LastCheck:
    function: object
    points: float
    answered: bool


LAST_CHECKS: dict[str, LastCheck] = {}  # by task id, for the lesson's score


def check(task_id: str) -> float:
    """Try the student's function on fresh inputs, show feedback, and return the points.

    nbgrader gives no marks after an error or anything on stderr, and full marks for a last
    value that is not a number. So this never raises, and always returns a float.
    """
    try:
        points, lines, colour = _check(task_id, notebook_namespace())
    except (Exception, KeyboardInterrupt) as error:
        points, colour = 0.0, WAITING
        lines = [f"The check {task_id!r} could not run ({error!r}). Run this cell again."]
    show_box(lines, colour)
    return points


@contextmanager
def with_answers() -> Iterator[None]:
    """Run a block that uses the student's functions, or say in one line that it must wait."""
    cell = sys._getframe(2)  # past contextlib's own frame
    # An answer that earned points came to an end on every case. Here it may only be slow.
    ended = [last.function for last in LAST_CHECKS.values() if last.points]
    try:
        with stopping_loops(cell.f_globals, MAX_LINES_IN_A_CALL, trusted=ended):
            yield
    except Stuck as stopped:
        show_box([f"One of your loops seems never to end: {stopped}. Does its check pass?"], FAILED)
    except NotImplementedError as error:
        show_box([_what_is_unwritten(error)], WAITING)
    except Exception as error:
        error.add_note("This cell uses your answers above. Do their checks pass?")
        raise


def notebook_namespace() -> dict[str, Any]:
    """The variables of the cell that called the function which calls this one."""
    frame = inspect.currentframe()
    assert frame and frame.f_back and frame.f_back.f_back
    return frame.f_back.f_back.f_globals


def _what_is_unwritten(error: NotImplementedError) -> str:
    """A plot or a written answer has no check, so every check may pass while a cell still waits."""
    name = traceback.extract_tb(error.__traceback__)[-1].name
    if name == "<module>":
        return "Write your answer in this cell, in place of `raise NotImplementedError`."
    advice = "Write it and run its cell, then run this one again."
    return f"This cell needs `{name}`, which is not written yet. {advice}"


def _check(task_id: str, namespace: Mapping[str, Any]) -> tuple[float, list[str], str]:
    # Imported here so that `autograder --help` does not wait for NumPy.
    from autograder.checking.feedback import feedback_on
    from autograder.exercises import find_task, tasks_of

    task = find_task(task_id)
    *_, feedback = feedback_on(task, tasks_of(task_id.partition(".")[0]).values(), namespace)
    if feedback.state != "undefined":
        answered = feedback.state != "unanswered"
        LAST_CHECKS[task_id] = LastCheck(namespace[task.name], feedback.points, answered)
    lines = list(feedback.lines) or [ADVICE[feedback.state].format(task.name)]
    return feedback.points, lines, {"right": PASSED, "wrong": FAILED}.get(feedback.state, WAITING)


def show_box(lines: list[str], colour: str) -> None:
    text = "\n".join(lines)
    if "IPython" not in sys.modules:  # a script or a browser, which has no notebook to draw in
        print(text)
        return
    from IPython.display import display

    html = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)).replace("\n", "<br>")
    box = f'<div class="tex2jax_ignore" style="{STYLE.format(colour)}">{html}</div>'
    display({"text/plain": text, "text/html": box}, raw=True)
