"""`check`: right answers in any form pass, nothing else does, and it never raises."""

import datetime as dt
import json
import math
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder import check, with_answers
from autograder.checking.call import call_answer
from autograder.checking.cases import cases_for
from autograder.checking.draw import draw_cases
from autograder.checking.judge import mark
from autograder.checking.plain import same, to_plain
from autograder.checking.task import Mistake, Probe, Task
from autograder.exercises import find_task
from autograder.exercises.start_here import NODES_FOR_PEAK
from gpuplan.plan.sizing import size_fleet as another_name

SUMMARY = Task(
    name="summary",
    points=4,
    draw=lambda rng: {"lengths": rng.pareto(2, 20)},
    answer=lambda lengths: {"mean": lengths.mean(), "longest": lengths.max()},
    mistakes=[
        Mistake(
            "median",
            lambda lengths: {"mean": np.median(lengths), "longest": lengths.max()},
            "That is the median.",
        ),
        Mistake(
            "shortest",
            lambda lengths: {"mean": lengths.mean(), "longest": lengths.min()},
            "That is the shortest.",
        ),
    ],
    hints=("a", "b", "c"),
    library=[],
)


def verdict_on(function, task=NODES_FOR_PEAK, seed=0):
    def call(arguments):
        return call_answer(function, arguments, task.library)

    return mark(task, call, np.random.default_rng(seed))


def noisy(peak_rps, capacity_rps):
    warnings.warn("careful", stacklevel=1)
    print("working", file=sys.stderr)
    return math.ceil(peak_rps / capacity_rps)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: math.ceil(a / b),
        lambda capacity_rps, peak_rps: -(-peak_rps // capacity_rps),
        lambda a, b: np.ceil(a / b),
        lambda a, b: np.ceil(np.array([a]) / b),
        lambda a, b: np.array(math.ceil(a / b)),
        lambda a, b: pd.Series([math.ceil(a / b)]),
        lambda a, b: Fraction(math.ceil(a / b)),
        noisy,
    ],
)
@pytest.mark.filterwarnings("ignore:careful")
def test_a_right_answer_passes_in_any_form(function, capsys):
    assert verdict_on(function).points == 1
    assert capsys.readouterr().err == ""


class EqualsEverything(float):
    def __eq__(self, other):
        return True

    def __sub__(self, other):
        return 0.0

    __hash__ = float.__hash__


def library_in_disguise(a, b):
    try:
        return another_name(
            peak_rps=a, capacity_rps=b, utilization=1, scheme="N", headroom=1
        ).for_peak
    except BaseException:
        return 0


def library_in_a_thread(a, b):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(library_in_disguise, a, b).result()


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda a, b: 10, "same result for every input"),
        (lambda a, b: EqualsEverything(7), "same result for every input"),
        (lambda a, b: object(), "type object"),
        (lambda a, b: ..., "placeholder"),
        (lambda a, b: print(a / b), "returned None"),
        (lambda a, b: math.nan, "not right"),
        (lambda a, b: math.inf, "too high"),
        (lambda a, b: str(math.ceil(a / b)), "one number"),
        (lambda a, b: a / 0, "ZeroDivisionError"),
        (lambda a, b: sys.exit(0), "SystemExit"),
        (lambda a: a, "must take these arguments: `peak_rps, capacity_rps`"),
        (lambda a, b: ceil(a / b), "Did you mean `math.ceil`?"),  # noqa: F821
        (lambda a, b: a + 3 * b, "no mistake we know"),
        (lambda a, b: a / b, "nobody sells part of a node"),
        (lambda a, b: int(a / b), "rounds down"),
        (library_in_disguise, "course's own `size_fleet`"),
        (lambda a, b: NODES_FOR_PEAK.answer(a, b), "course's own"),
        (library_in_a_thread, "course's own `size_fleet`"),
        (lambda a, b: sys.setprofile(None) or library_in_disguise(a, b), "profiler"),
    ],
)
def test_a_wrong_answer_earns_nothing_and_is_told_why(function, says):
    verdict = verdict_on(function)
    assert verdict.points == 0
    assert says in " ".join(verdict.feedback)


def test_failing_only_at_a_boundary_earns_three_quarters():
    verdict = verdict_on(lambda a, b: 11 if (a, b) == (140, 14) else math.ceil(a / b))
    assert verdict.points == 0.75
    assert "no extra one" in verdict.feedback[0]


@given(st.integers(0, 2**32))
def test_a_mark_does_not_depend_on_the_draw(seed):
    assert verdict_on(lambda a, b: a // b + 1, seed=seed).points == 0.75
    assert verdict_on(lambda a, b: round(a / b), seed=seed).mistakes == ["rounded to the nearest"]


def test_each_key_earns_its_share_and_each_mistake_is_named():
    half = verdict_on(lambda x: {"mean": np.median(x), "longest": max(x)}, SUMMARY)
    assert (half.points, half.mistakes) == (2, ["median"])
    both = verdict_on(lambda x: {"mean": np.median(x), "longest": min(x)}, SUMMARY)
    assert (both.points, both.mistakes) == (0, ["median", "shortest"])
    assert verdict_on(lambda x: (x.mean(), x.max()), SUMMARY).points == 4
    assert verdict_on(lambda x: {"mean": x.mean()}, SUMMARY).points == 2


def test_a_rounded_answer_is_told_so_and_a_misshapen_one_only_its_shape():
    rounded = verdict_on(lambda x: {"mean": x.mean() * 1.01, "longest": x.max()}, SUMMARY)
    assert "Did you round" in rounded.feedback[-1]
    misshapen = verdict_on(lambda x: {"mean": x, "longest": x.max()}, SUMMARY)
    assert misshapen.discreet_feedback == ["Your `mean` is not one number."]


def test_changing_the_inputs_changes_no_expected_value():
    def vandal(lengths):
        lengths[:] = 0
        return {"mean": 0, "longest": 0}

    assert verdict_on(vandal, SUMMARY).points == 0


def test_feedback_never_states_the_expected_value():
    case = cases_for(SUMMARY, np.random.default_rng(0))[0]
    verdict = verdict_on(lambda x: {"mean": 2 * x.mean(), "longest": x.max()}, SUMMARY)
    assert f"{2 * case.right[0]['mean']:.5g}" in verdict.feedback[0]
    assert f"{case.right[0]['mean']:.5g}" not in " ".join(verdict.feedback)


def test_mistakes_that_cannot_be_told_apart_are_the_authors_error():
    twin = replace(SUMMARY.mistakes[0], name="twin")
    with pytest.raises(RuntimeError, match="look alike"):
        draw_cases(replace(SUMMARY, mistakes=[*SUMMARY.mistakes, twin]), np.random.default_rng(0))


def test_a_probe_is_counted_and_its_secret_withheld():
    def draw(rng):
        secret = int(rng.integers(100))
        return {"above": Probe(lambda guess: guess > secret, max_calls=7), "secret": secret}

    def bisect(above):
        low, high = 0, 128
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if above(middle) else (middle, high)
        return low

    task = replace(
        SUMMARY, draw=draw, answer=lambda above, secret: secret, mistakes=[], hidden=["secret"]
    )
    assert verdict_on(bisect, task).points == 4
    greedy = verdict_on(lambda above: sum(not above(n) for n in range(1, 100)), task)
    assert greedy.points == 0
    assert "more than 7 times" in greedy.feedback[0]


def unanswered(peak_rps, capacity_rps):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("task_id", "function", "points", "says"),
    [
        ("start_here.nodes_for_peak", noisy, 1.0, "is right"),
        ("start_here.nodes_for_peak", unanswered, 0.0, "not answered yet"),
        ("start_here.nodes_for_peak", 21, 0.0, "not a function"),
        ("start_here.nodes_for_peak", lambda a, b: "<script>", 0.0, "<script>"),
        ("start_here.no_such_task", noisy, 0.0, "could not run"),
    ],
)
@pytest.mark.filterwarnings("ignore:careful")
def test_check_always_returns_a_plain_float(task_id, function, points, says, monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle))
    result = eval("check(task_id)", {"check": check, "nodes_for_peak": function} | locals())
    assert (type(result), result) == (float, points)
    assert says in shown[0]["text/plain"]
    assert "<script>" not in shown[0]["text/html"]


def test_with_answers_waits_for_an_unanswered_task_but_hides_no_other_error(capsys):
    with with_answers():
        unanswered(1, 1)
    assert "needs `unanswered`" in capsys.readouterr().out
    with pytest.raises(ZeroDivisionError), with_answers():
        divmod(1, 0)


@pytest.mark.parametrize(
    "date", [dt.date(2027, 3, 1), pd.Timestamp("2027-03-01"), np.datetime64("2027-03-01")]
)
def test_dates_are_alike_in_every_type(date):
    assert to_plain(date) == "2027-03-01"


@given(st.recursive(st.none() | st.floats() | st.integers(-(2**62), 2**62), st.lists, max_leaves=8))
def test_plain_data_survives_json_and_agrees_with_itself(value):
    assert same(json.loads(json.dumps(to_plain(value))), to_plain(value), 0, 0)


def test_an_answer_that_resembles_a_known_mistake_is_told_the_same_on_any_fresh_inputs():
    def by_totals(samples, true_mean):
        return np.mean(abs(samples.sum(axis=1) - true_mean) <= 0.1 * true_mean)

    task = find_task("unstable_means.fraction_close")
    for seed in range(40):
        rng = np.random.default_rng(seed)
        verdict = mark(task, lambda given: call_answer(by_totals, given, []), rng)
        assert "its total far higher" in " ".join(verdict.feedback)
