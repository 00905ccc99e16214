"""Runs a notebook's steps in a kernel, and again in a new one whenever the last has died."""

import builtins
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from types import FunctionType
from typing import Any

from autograder.checking.call import Outcome, Refused
from autograder.checking.task import Inputs
from autograder.grading.notebooks import CouldNotGrade
from autograder.grading.program import Step
from autograder.grading.sandbox.limits import Limits
from autograder.grading.sandbox.session import Session, Stopped

MAX_FATAL_STEPS = 20
MAX_PROBE_CHARACTERS = 50_000
NOTEBOOK_FACTOR = 40  # a whole notebook's time by the clock, in time limits


@dataclass(frozen=True)
class Drawing:
    """The `cells` whose figures are wanted. The nursery may have run the edition's `data` steps."""

    cells: Collection[int] = ()
    edition: str = ""
    data: Sequence[Step] = ()


class Runner:
    """One submission's kernels. A step that ends a kernel is left out of the later ones."""

    def __init__(self, keeper: socket.socket, limits: Limits) -> None:
        self.keeper, self.limits = keeper, limits
        self.deadline_s = time.monotonic() + max(60, NOTEBOOK_FACTOR * limits.cpu_s)
        self.fatal: dict[Step, str] = {}
        self.errors: dict[Step, str] = {}
        self.images: dict[int, list[str]] = defaultdict(list)
        self._session: Session | None = None
        self._steps: Sequence[Step] = ()
        self._drawing = Drawing()

    def session_after(self, steps: Sequence[Step]) -> Session:
        """A kernel that has run `steps`."""
        while not self._session or self._session.status is not None or steps is not self._steps:
            self.close()
            self._session, self._steps = Session(self.keeper, self.limits), steps
            self._replay(self._session)
        self._session.start_clock()
        return self._session

    def draw(self, steps: Sequence[Step], drawing: Drawing) -> None:
        """Run `steps`, and put the figures that they make in `images`."""
        self._drawing = drawing
        self.session_after(steps)
        self._drawing = Drawing()

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _replay(self, session: Session) -> None:
        drawing = self._drawing
        steps = [step for step in self._steps if step not in self.fatal]
        for cell, group in groupby(steps, key=lambda step: step.cell):
            try:
                for step in group:
                    self._require_progress()
                    session.start_clock()
                    if step in drawing.data:
                        recall = ("recall", [drawing.edition, drawing.data.index(step)])
                        if session.ask(recall).get("found"):
                            continue
                    if error := session.ask(("run", [step.statement.source])).get("error"):
                        self.errors[step] = str(error)[:200]
                if drawing.cells:
                    images = session.ask(("new_figures", [cell in drawing.cells])).get("images")
                    self.images[cell] = list(map(str, images)) if isinstance(images, list) else []
            except Stopped as stop:
                self.fatal[step] = str(stop)
                return

    def _require_progress(self) -> None:
        if len(self.fatal) > MAX_FATAL_STEPS:
            raise CouldNotGrade(f"over {MAX_FATAL_STEPS} of its statements crash or never end")
        if time.monotonic() > self.deadline_s:
            raise CouldNotGrade("the notebook takes too long to run; try a higher --time-limit")


def call_in(
    session: Session, task_id: str, arguments: Inputs, rewritten: str = ""
) -> tuple[str, Any] | Outcome:
    """One call of an answer. Its probes are answered, and so counted, on this side.

    `rewritten` is a definition to use in place of the student's own, for this call alone.
    Returns the kernel's own kind and value, or else an `Outcome` in our words.
    """
    probes = {name: value for name, value in arguments.items() if isinstance(value, FunctionType)}
    inputs = {name: None if name in probes else value for name, value in arguments.items()}
    refusal = ""
    reply = session.ask(("call", [task_id, inputs, list(probes), rewritten]))
    while probe := probes.get(str(reply.get("probe"))):
        error, value = _probed(probe, reply)
        refusal = value if error == "Refused" else refusal  # it stands, even if it is caught
        reply = session.ask((error, value))
    return Outcome("refused", refusal) if refusal else (str(reply.get("kind")), reply.get("value"))


def _probed(probe: Callable[..., Any], request: dict[str, Any]) -> tuple[str, Any]:
    """No error and the probe's result, or the name of the error to raise and its message."""
    if len(repr(request)) > MAX_PROBE_CHARACTERS:  # a probe runs outside the kernel's limits
        return "ValueError", "these arguments are far too large"
    try:
        return "", probe(*request["args"], **request["kwargs"])
    except Refused as refusal:
        return "Refused", str(refusal)
    except Exception as error:
        built_in = (kind.__name__ for kind in type(error).__mro__)
        return next(name for name in built_in if hasattr(builtins, name)), str(error)
