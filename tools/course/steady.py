"""One answer must get one score. This tries each task's mistakes and near misses on many draws."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import nbformat
import numpy as np
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from autograder.checking.call import Outcome, Refused, arguments_for
from autograder.checking.cases import ROUNDINGS, cases_for, rounded
from autograder.checking.draw import Case
from autograder.checking.judge import judge
from autograder.checking.plain import to_plain
from autograder.checking.slips.words import OTHER_BOUNDARY
from autograder.checking.task import Task
from autograder.checking.variants import (
    TooCostly,
    body_nodes,
    called_name,
    definitions_behind,
    edited,
    variant_of,
)
from autograder.grading.lessons import Lesson
from autograder.grading.program import Program
from autograder.grading.work import Work
from tools.course.cells import for_students

Answer = Callable[[Case], Any]
WHOLE_NUMBERS = ("int({})", "round({})", "np.ceil({})")


def unsteady(task: Task, solution: Callable[..., Any], seeds: int) -> Iterator[str]:
    """Each answer whose score depends on the draw, and each right one that ever loses a mark."""
    if task.review:  # it draws nothing
        return
    draws = [cases_for(task, np.random.default_rng(seed)) for seed in range(seeds)]
    right = {"the lesson's solution": _calling(task, solution)}
    for name, answer in (*right.items(), *_near_misses(task, solution)):
        scores = _scores(task, draws, answer)
        if len(scores) > 1 or (name in right and list(scores) != [task.points]):
            spread = " and ".join(f"{points:g} on {n}" for points, n in scores.most_common())
            yield f"{task.name}: {name} scores {spread} of {seeds} draws"


def solutions_in(stem: str, solved: NotebookNode) -> dict[str, Any]:
    """What a lesson's answers define. As in grading, only what they rest on is run."""
    given = new_notebook(cells=list(filter(for_students, solved.cells)))
    lesson = Lesson(stem, nbformat.writes(given).encode())
    namespace: dict[str, Any] = {}
    for step in Program(Work(lesson, lesson.cells)).needed_for(t.name for t in lesson.tasks):
        step.statement.run(namespace)
    return namespace


def _scores(task: Task, draws: Sequence[Sequence[Case]], answer: Answer) -> Counter[float]:
    outcomes: dict[int, Outcome] = {}  # by the case's id: the standing ones are in every draw

    def points(cases: Sequence[Case]) -> float:
        for case in cases:
            if id(case) not in outcomes:
                outcomes[id(case)] = outcome_of(answer, case)
        return judge(task, cases, [outcomes[id(case)] for case in cases]).points

    if not points(draws[0][:1]) or not points(draws[0][: task.draws]):
        return Counter({0: len(draws)})  # more cases can only take marks away
    return Counter(map(points, draws))


def outcome_of(answer: Answer, case: Case) -> Outcome:
    try:
        with np.errstate(all="ignore"):
            return Outcome("returned", to_plain(answer(case)))
    except (Exception, Refused, TooCostly) as error:  # a mistake may well crash on an edge case
        return Outcome("failed", repr(error))


def _near_misses(task: Task, solution: Callable[..., Any]) -> Iterator[tuple[str, Answer]]:
    for number, mistake in enumerate(task.mistakes):
        yield f"the mistake {mistake.name!r}", _mistaken(task, number)
    for name, rounding in ROUNDINGS.items():
        yield f"the right result x as {name}", _rounding(rounding)
    for definition, _lines in definitions_behind(solution)[:1]:
        for node in body_nodes(definition):
            for old, new in _small_changes(node):
                variant = variant_of(solution, edited(definition, {old: new}), limit_s=2)
                change = f"`{ast.unparse(new)}` for `{ast.unparse(old)}`"
                yield f"the solution with {change}", _calling(task, variant)


def _small_changes(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Rounding on the way, a count that is one out, a rounded constant, and < for <=."""

    def forms(old: ast.expr, inner: ast.expr, *texts: str) -> list[tuple[ast.expr, ast.expr]]:
        code = ast.unparse(inner)
        return [(old, ast.parse(text.format(code), mode="eval").body) for text in texts]

    match node:
        case ast.Assign(targets=[ast.Name()], value=ast.BinOp() | ast.Call() as value):
            yield from forms(value, value, "round({})", "round({}, 2)")
        case ast.Call(args=[inner]) if called_name(node) in ("ceil", "floor", "int", "round"):
            yield from forms(node, inner, *WHOLE_NUMBERS)
        case ast.Call() if called_name(node) == "len":
            yield from forms(node, node, "{} - 1", "{} + 1")
        case ast.Call() if called_name(node) in ("mean", "median"):
            yield from forms(node, node, *WHOLE_NUMBERS)
        case ast.Name(ctx=ast.Load()) if node.id.isupper():
            yield from forms(node, node, "round({})", "round({}, 1)", "round({}, 2)")
        case ast.Constant(value=float(value)) if float(f"{value:.2g}") != value:
            yield node, ast.Constant(float(f"{value:.2g}"))
        case ast.Compare(ops=[op]) if type(op) in OTHER_BOUNDARY:
            yield node, ast.Compare(node.left, [OTHER_BOUNDARY[type(op)]()], node.comparators)


def _calling(task: Task, function: Callable[..., Any]) -> Answer:
    return lambda case: function(**arguments_for(case.inputs, task.hidden))


def _mistaken(task: Task, number: int) -> Answer:
    wrong = task.mistakes[number].wrong
    return lambda c: c.mistaken[number] if c.mistaken else wrong(**arguments_for(c.inputs))


def _rounding(rounding: Callable[[float], float]) -> Answer:
    return lambda case: rounded(case.right[0], rounding)
