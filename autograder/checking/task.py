"""What a graded task consists of. docs/reference/writing-lessons.md explains how to write one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

Inputs = Mapping[str, Any]
Library = Sequence[Callable[..., Any] | str]


def own_id(_rng: Generator, student_id: str) -> Inputs:
    """The draw of a personal task whose only input is who the student is."""
    return {"student_id": student_id}


@dataclass(frozen=True)
class Mistake:
    """A small wrong implementation. `name` heads it in the class report."""

    name: str
    wrong: Callable[..., Any]
    message: str


@dataclass(frozen=True)
class EdgeCase:
    """Inputs at a boundary. `message` says what the boundary is, never the expected value."""

    inputs: Inputs
    message: str


@dataclass(frozen=True)
class Probe:
    """An input that the student's function may call, `max_calls` times at most.

    Its arguments and result are plain data, so the grader can answer from another process.
    """

    function: Callable[..., Any]
    max_calls: int
    # For an answer that reaches the limit. A function is given the arguments of its last call.
    advice: str | Callable[..., str] = ""


@dataclass(frozen=True)
class Finding:
    """A wrong turn that a review has noticed. `name` heads it in the class report."""

    name: str
    message: str


@dataclass(frozen=True)
class Grade:
    """What a review makes of an open answer: its share of the points, and why."""

    share: float
    findings: Sequence[Finding] = ()
    summary: str = ""


@dataclass(frozen=True, eq=False)
class Task:
    """A function for the student to write, and all that is needed to mark it.

    `answer`, `also_right`, each mistake and `verify` take every drawn input by keyword, the
    `hidden` ones too. A result that is a dict earns an equal share of the points for each key.

    `library` lists the functions that would do the task for the student. One that the check has
    no other reason to import may be named instead, as "gpuplan.plan.risk:risk".
    """

    name: str
    points: float
    draw: Callable[..., Inputs]  # (rng), or (rng, student_id) if `personal`
    answer: Callable[..., Any]
    mistakes: Sequence[Mistake]
    hints: tuple[str, str, str]
    library: Library
    unit: str | Mapping[str, str] = ""
    edge_cases: Sequence[EdgeCase] = ()
    also_right: Sequence[Callable[..., Any]] = ()  # other valid readings of the task
    # For a result judged by its properties: (result, **inputs) -> what failed, or None.
    verify: Callable[..., str | None] | None = None
    # For an open answer with degrees of merit: (result, **inputs) -> Grade. It has one case, and
    # `answer` is only an example of full marks, which a check does not work out.
    review: Callable[..., Grade] | None = None
    rel_tol: float | Mapping[str, float] = 1e-3
    abs_tol: float | Mapping[str, float] = 1e-9
    draws: int = 8
    standing: Sequence[Inputs] = ()  # `draws` chosen inputs, in place of drawn standing ones
    hidden: Sequence[str] = field(default=())  # inputs that the student's function is not given
    personal: bool = False
    max_lines: int | None = None  # after which a notebook's check takes an answer to be stuck

    def draw_inputs(self, rng: Generator, student_id: str) -> Inputs:
        return self.draw(rng, student_id) if self.personal else self.draw(rng)
