"""What a lesson's checks do, so that a change after its release is noticed.

Source text would not serve: it changes whenever code is moved, and it misses the library and the
data on which an answer rests. So each task is tried on fixed draws, and the results are recorded.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograder.checking.call import Outcome, place_of
from autograder.checking.draw import Case, chosen_cases, draw_cases
from autograder.checking.judge import judge
from autograder.checking.plain import to_plain
from autograder.checking.task import Probe, Task
from autograder.exercises import find_task
from autograder.grading.briefs import briefs_in
from autograder.grading.handout import package_digest
from autograder.grading.history import Checks
from autograder.grading.lessons import Lesson

STUDENT_IDS = ("", *(f"student{number}" for number in range(47)))
SEEDS = range(3)
ERRORS = (0, 0.0003, 0.003, 0.01, 0.03, 0.1)  # relative, in the results that are judged
FINE_ERRORS = np.linspace(-0.5, 1, 151)  # for a result that is judged by its properties
SAME_SUM = 1e-4  # far above the differences between one machine's arithmetic and another's


def checks_of(editions: Sequence[Lesson]) -> Checks:
    """One lesson's, over the tasks of all its editions."""
    task_ids = dict.fromkeys(task.task_id for lesson in editions for task in lesson.tasks)
    found = {
        f"the {aspect} of {task_id}": _summary(value)
        for task_id in task_ids
        for aspect, value in _aspects(task_id)
    }
    for lesson in editions:
        for name, brief in briefs_in(lesson).items():
            texts = [brief(student_id).text for student_id in STUDENT_IDS]
            found[f"the text of {name}"] = _summary(texts)
    return Checks(package=package_digest(), behaviour=found)


def differences(before: Checks, after: Checks) -> list[str]:
    def is_same(name: str) -> bool:
        words, total = before.behaviour[name]
        words_after, total_after = after.behaviour.get(name, (None, 0))
        return words == words_after and abs(total - total_after) < SAME_SUM

    return [name for name in before.behaviour if not is_same(name)]


def _aspects(task_id: str) -> Iterator[tuple[str, Any]]:
    try:
        task = replace(find_task(task_id), mistakes=())  # these name an error, and cost no points
    except (KeyError, ModuleNotFoundError):
        return
    tried = enumerate(STUDENT_IDS) if task.personal else ((seed, "") for seed in SEEDS)
    draws = [draw_cases(task, np.random.default_rng(seed), one) for seed, one in tried]
    draws[0] = chosen_cases(task) + draws[0]
    cases = [case for drawn in draws for case in drawn]
    yield "points", task.points
    yield "tolerances", repr([to_plain(task.rel_tol), to_plain(task.abs_tol)])
    yield "refused functions", sorted(place_of(function)[1] for function in task.library)
    yield "inputs", [_given(task, case) for case in cases]
    yield "right answers", [case.right for case in cases]
    yield "verdicts", list(_verdicts(task, draws[0]))


def _given(task: Task, case: Case) -> dict[str, Any]:
    return {
        name: value.max_calls if isinstance(value, Probe) else to_plain(value)
        for name, value in case.inputs.items()
        if name not in task.hidden
    }


def _verdicts(task: Task, cases: Sequence[Case]) -> Iterator[Any]:
    """On results that are a little off, on one with a part missing, and on a failed last case."""
    right = [task.answer(**case.inputs) if task.review else case.right[0] for case in cases]
    tried = [[_off(result, error) for result in right] for error in ERRORS]
    tried.append([dict(list(r.items())[1:]) if isinstance(r, dict) else r for r in right])
    for results in tried:
        yield judge(task, cases, [Outcome("returned", result) for result in results]).points
    outcomes = [Outcome("returned", result) for result in right[:-1]]
    yield judge(task, cases, [*outcomes, Outcome("failed", "")]).points
    for case in cases if task.verify else ():
        results = [_off(case.right[0], float(error)) for error in FINE_ERRORS]
        yield [task.verify(result, **case.inputs) is None for result in results]  # type: ignore[misc]


def _off(value: Any, error: float) -> Any:
    if isinstance(value, dict):
        return {key: _off(item, error) for key, item in value.items()}
    if isinstance(value, list):
        return [_off(item, error) for item in value]
    if type(value) is int:
        return round(value * (1 + error))
    return value * (1 + error) if isinstance(value, float) else value


def _summary(value: Any) -> tuple[int, float]:
    """A checksum of the words in some plain data, and a sum that moves with any of its numbers.

    >>> _summary({"a": 1, "b": [2.0]}) == _summary({"b": [2], "a": 1.0}) != _summary([1, 2])
    True
    """
    words, numbers = [], []
    for leaf in _leaves(value):
        if isinstance(leaf, int | float) and math.isfinite(leaf):
            numbers.append(leaf)
        else:
            words.append(str(leaf))
    weights = 1 + np.arange(len(numbers)) * math.pi % 1  # so that their order counts
    total = float(np.arcsinh(1e6 * np.array(numbers, dtype=float)) @ weights)
    return zlib.crc32(repr([len(numbers), words]).encode()), total


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = [part for key in sorted(value) for part in (key, value[key])]
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield from _leaves(item)
            else:
                yield item
    else:
        yield value
