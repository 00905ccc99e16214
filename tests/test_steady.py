"""One answer gets one score, and `steady` says where it does not."""

import math
from dataclasses import replace

import numpy as np
import pytest

from autograder.checking.call import call_answer
from autograder.checking.cases import cases_for
from autograder.checking.draw import draw_cases
from autograder.checking.judge import judge, mark
from autograder.checking.task import Mistake, Task
from tools.course import steady

# A whole number is within half a token of the mean on about half of the draws.
MEAN = Task(
    name="mean",
    points=2,
    draw=lambda rng: {"x": rng.uniform(100, 500, 50)},
    answer=lambda x: {"mean": x.mean(), "longest": x.max()},
    mistakes=[
        Mistake(
            "short of the last",  # it spoils the longest only when that comes last
            lambda x: {"mean": x[:-1].mean() / 2, "longest": x[:-1].max()},
            "",
        )
    ],
    hints=("", "", ""),
    library=[],
    abs_tol=0.5,
    draws=2,
)
NEAR_MISSES = [
    lambda x: {"mean": int(x.mean()), "longest": x.max()},
    lambda x: {"mean": math.ceil(x.mean()), "longest": x.max()},
    lambda x: {"mean": x.mean() * 1.0017, "longest": x.max()},  # as a rounded constant would
    MEAN.mistakes[0].wrong,
]


def solution(x):
    return {"mean": np.mean(x), "longest": max(x)}


def scores(function, task, cases_of):
    draws = (cases_of(task, np.random.default_rng(seed)) for seed in range(100))
    return {
        judge(task, cases, [call_answer(function, c.inputs, []) for c in cases]).points
        for cases in draws
    }


@pytest.mark.parametrize("near_miss", NEAR_MISSES)
def test_a_near_miss_that_fresh_cases_alone_mark_by_chance_gets_one_score(near_miss):
    assert len(scores(near_miss, MEAN, draw_cases)) == 2
    for name in "abc":  # the name decides the standing cases, and so which score it is
        assert len(scores(near_miss, replace(MEAN, name=name), cases_for)) == 1


def test_knowing_the_standing_cases_earns_nothing():
    seen = {
        case.inputs["x"][0]: case.right[0] for case in cases_for(MEAN, np.random.default_rng(0))
    }

    def remembered(x):
        return seen.get(x[0], {"mean": 300, "longest": 400})

    verdict = mark(MEAN, lambda given: call_answer(remembered, given, []), np.random.default_rng(1))
    assert verdict.points == 0


def test_steady_reports_a_score_that_varies_and_a_solution_that_fails(monkeypatch):
    assert not list(steady.unsteady(MEAN, solution, seeds=20))
    assert "solution scores 1" in next(steady.unsteady(MEAN, NEAR_MISSES[3], seeds=20))
    monkeypatch.setattr(steady, "cases_for", draw_cases)
    found = "\n".join(steady.unsteady(MEAN, solution, seeds=20))
    assert "`int(np.mean(x))` for `np.mean(x)` scores" in found
