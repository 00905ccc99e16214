"""The cases that an answer is marked on, chosen so that one answer gets one score.

An answer that is nearly right passes on some inputs and fails on others. So how near is near enough
is settled on standing cases, which are the same in every check. Fresh cases then show that the
answer computes its results. They allow more error, and catch no known mistake or rounding that the
standing cases let by.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from autograder.checking.draw import Case, chosen_cases, draw_cases, is_right, parts_of
from autograder.checking.task import Task

FRESH_SLACK = 4
ROUNDINGS: dict[str, Callable[[float], float]] = {
    "int(x)": int,
    "math.ceil(x)": math.ceil,
    **{f"round(x, {digits})": partial(round, ndigits=digits) for digits in range(5)},
}

NearMiss = Callable[[Case], Any]  # its result on a case


class _Standing(NamedTuple):
    cases: list[Case]
    let_by: list[tuple[NearMiss, str]]  # each with a part that it gets right on all of the cases
    is_random: bool


def cases_for(task: Task, rng: Generator, student_id: str = "") -> list[Case]:
    """The standing cases, as many fresh ones, and the task's edge cases."""
    if task.review:
        return draw_cases(task, rng, student_id)
    standing = _standing(task, student_id if task.personal else "")
    if not standing.is_random:
        return standing.cases

    def catches_no_more(case: Case) -> bool:
        case = replace(case, slack=FRESH_SLACK)
        return all(is_right(task, case, miss(case), part) for miss, part in standing.let_by)

    fresh = draw_cases(replace(task, edge_cases=()), rng, student_id, catches_no_more)
    fresh = [replace(case, slack=FRESH_SLACK) for case in fresh]
    return [*standing.cases[: task.draws], *fresh, *standing.cases[task.draws :]]


def rounded(result: Any, rounding: Callable[[float], float]) -> Any:
    """A plain result with each of its floats rounded.

    >>> rounded({"rates": [1.7, 2.2], "nodes": 3}, int)
    {'rates': [1, 2], 'nodes': 3}
    """
    if isinstance(result, dict):
        return {key: rounded(item, rounding) for key, item in result.items()}
    if isinstance(result, list):
        return [rounded(item, rounding) for item in result]
    return rounding(result) if isinstance(result, float) and math.isfinite(result) else result


@lru_cache(maxsize=256)
def _standing(task: Task, student_id: str) -> _Standing:
    rng = np.random.default_rng(list(task.name.encode()))
    unused = rng.bit_generator.state
    cases = chosen_cases(task) or draw_cases(task, rng, student_id)
    let_by = [
        (miss, part)
        for miss in _near_misses(task)
        for part in parts_of(task, cases[0].right[0])
        if all(is_right(task, case, miss(case), part) for case in cases[: task.draws])
    ]
    is_random = bool(task.standing) or rng.bit_generator.state != unused
    return _Standing(cases, let_by, is_random)


def _near_misses(task: Task) -> Iterator[NearMiss]:
    for number in range(len(task.mistakes)):
        yield partial(_mistaken, number)
    for rounding in ROUNDINGS.values():
        yield partial(_rounded_answer, rounding)


def _mistaken(number: int, case: Case) -> Any:
    return case.mistaken[number]


def _rounded_answer(rounding: Callable[[float], float], case: Case) -> Any:
    return rounded(case.right[0], rounding)
