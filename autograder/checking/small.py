"""A failing input, made small and round enough to work by hand, as a call that can be pasted."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from autograder.checking.call import Outcome, arguments_for
from autograder.checking.cases import FRESH_SLACK
from autograder.checking.draw import Case, agree, parts_of
from autograder.checking.judge import judge
from autograder.checking.plain import same, to_plain
from autograder.checking.task import Inputs, Probe, Task

BUDGET_S = 0.2
SIZES = (3, 4, 5, 6, 8, 12, 20)
PICKS = 4  # tries at each size
MAX_CHARACTERS = 600
POWERS_OF_TWO = [2**n for n in range(1, 21)]  # sizes in a computer, which are round already
MAX_CHANGE = 0.15  # that rounding may make, so that an input stays in the range of the task


def failing_call(
    task: Task, case: Case, outcome: Outcome, call: Callable[[Inputs], Outcome]
) -> tuple[str, str] | None:
    """A call that the student's function gets wrong, and what it returns, if both are short."""
    inputs = dict(case.inputs)
    if not inputs or task.hidden or any(isinstance(value, Probe) for value in inputs.values()):
        return None
    task = replace(task, mistakes=())
    deadline_s = time.process_time() + BUDGET_S

    def keep_first_to_fail(candidates: Iterator[Inputs]) -> None:
        nonlocal inputs, outcome
        for candidate in candidates:
            if time.process_time() > deadline_s:
                return
            if small := _plain_case(task, candidate, like=case):
                tried = call(arguments_for(candidate))
                if tried.kind == "returned" and judge(task, [small], [tried]).points < task.points:
                    inputs, outcome = dict(candidate), tried
                    return

    keep_first_to_fail(_shorter(inputs))
    for name in case.inputs:
        keep_first_to_fail(_rounder(inputs, name))
    arguments = ", ".join(f"{name}={_literal(value)}" for name, value in inputs.items())
    texts = f"{task.name}({arguments})", _literal(outcome.value, digits=6)
    return (
        texts if all(len(text) <= MAX_CHARACTERS and "\0" not in text for text in texts) else None
    )


def _plain_case(task: Task, inputs: Inputs, like: Case) -> Case | None:
    """The case for these inputs, unless it has no clear answer of the usual kind."""
    try:
        with warnings.catch_warnings(action="error"):
            methods = (task.answer, *task.also_right)
            right = [to_plain(method(**arguments_for(inputs))) for method in methods]
            if task.verify and task.verify(right[0], **inputs):
                return None
    except Exception:
        return None
    parts = parts_of(task, right[0])
    is_clear = all(agree(task, other, right[0], part) for other in right for part in parts)
    is_usual = type(right[0]) is type(like.right[0]) and _is_finite(right[0])
    if not (is_clear and is_usual):
        return None
    return Case(inputs, right, slack=FRESH_SLACK)


def _is_finite(result: Any) -> bool:
    if isinstance(result, dict | list):
        items = result.values() if isinstance(result, dict) else result
        return bool(result) and all(map(_is_finite, items))
    return not isinstance(result, float) or math.isfinite(result)


def _shorter(inputs: Inputs) -> Iterator[Inputs]:
    for size, pick in product(SIZES, range(PICKS)):
        shorter = {name: _cut(value, size, pick) for name, value in inputs.items()}
        if same(to_plain(shorter), to_plain(inputs), 0, 0):
            return
        yield shorter


def _cut(value: Any, size: int, pick: int) -> Any:
    """Sequences of one length keep the same places, in order: they may be a table's columns."""

    def places(length: int) -> Sequence[int]:
        if length <= size or pick == 0:
            return range(min(length, size))
        return sorted(np.random.default_rng(pick).choice(length, size, replace=False).tolist())

    if isinstance(value, np.ndarray) and value.ndim:
        return value[np.ix_(*map(places, value.shape))]
    if isinstance(value, list):
        return [value[n] for n in places(len(value))]
    if isinstance(value, dict):
        return {key: _cut(item, size, pick) for key, item in value.items()}
    return value


def _rounder(inputs: Inputs, name: str) -> Iterator[Inputs]:
    """One input rounded, coarsely first. It keeps its order among the other numbers, and to 1."""
    value = inputs[name]
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size:
        finest = np.diff(np.unique(np.append(value, 0))).min(initial=math.inf)
        for digits in range(5):
            if np.abs(value.round(digits) - value).max() <= MAX_CHANGE * finest:
                yield {**inputs, name: value.round(digits)}
    elif _is_number(value) and value not in POWERS_OF_TWO:
        others = np.array([1, *(v for n, v in inputs.items() if n != name and _is_number(v))])
        for digits in (1, 2, 3):
            near = type(value)(float(f"{value:.{digits}g}"))
            is_near = abs(near - value) <= MAX_CHANGE * abs(value)
            if is_near and np.array_equal(np.sign(others - near), np.sign(others - value)):
                yield {**inputs, name: near}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def _literal(value: Any, digits: int = 17) -> str:
    """Python that makes the value. A NUL stands for anything that has no such text."""
    match value:
        case np.ndarray() if value.size <= MAX_CHARACTERS:
            return f"np.array({_literal(value.tolist())})"
        case np.bool_() | np.number() | np.str_():
            return _literal(value.item(), digits)
        case float() if math.isfinite(value):
            return repr(float(f"{value:.{digits}g}"))
        case float():
            return f"float('{value}')"
        case None | int() | str():
            return repr(value)
        case dict():
            return "{" + ", ".join(f"{k!r}: {_literal(v, digits)}" for k, v in value.items()) + "}"
        case list() if len(value) <= MAX_CHARACTERS:
            return "[" + ", ".join(_literal(item, digits) for item in value) + "]"
        case tuple() if type(value) is tuple:
            return "(" + "".join(f"{_literal(item, digits)}, " for item in value).rstrip() + ")"
    return "\0"
