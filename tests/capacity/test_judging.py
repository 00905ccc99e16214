"""The SLO, the backlog, and the rules that turn runs into a capacity."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuplan.capacity.backlog import backlog, backlog_growing
from gpuplan.capacity.judge import judge, with_requests
from gpuplan.capacity.measured import capacity_from_runs, capacity_from_table
from gpuplan.capacity.records import settled_completed_rps
from gpuplan.capacity.results import LoadPoint, LoadRun, MeasuredLengths
from gpuplan.capacity.setups import capacity_by_setup, capacity_from_load_test
from gpuplan.errors import InputError
from gpuplan.resources import data_path
from gpuplan.slo import SLO, meets

KNEE = pd.read_csv(data_path("nodes/lesson_knee.csv"))


def one_server(utilization, seed, count=4000):
    """An M/D/1 queue, by Lindley's recursion. Its backlog grows if and only if it is overloaded."""
    arrival_s = np.random.default_rng(seed).exponential(1 / utilization, count).cumsum()
    order = np.arange(count)
    finish_s = np.maximum.accumulate(arrival_s - order) + order + 1
    return pd.DataFrame({"arrival_s": arrival_s, "e2e_ms": 1000 * (finish_s - arrival_s)})


def test_an_overloaded_server_completes_its_service_rate():
    assert settled_completed_rps(one_server(1.5, seed=0)) == pytest.approx(1, rel=0.001)


def test_a_request_must_be_within_both_limits():
    served = pd.DataFrame(
        [
            (1000, 1500, 11),  # exactly at both limits
            (1001, 1100, 11),
            (100, 601, 11),
            (900, 900, 1),  # no gap to judge
            (np.nan, np.nan, 11),  # never served
        ],
        columns=["ttft_ms", "e2e_ms", "output_tokens"],
    )
    assert meets(served, SLO(1000, 50)).tolist() == [True, False, False, True, False]


@pytest.mark.parametrize("limits", [(0, 50, 0.97), (1000, np.nan, 0.97), (1000, 50, 97)])
def test_an_impossible_slo_is_refused(limits):
    with pytest.raises(InputError, match="SLO"):
        SLO(*limits)


def test_the_mean_backlog_obeys_littles_law():
    served = one_server(0.7, seed=0)
    mean = backlog(served, np.linspace(0, served.arrival_s.max(), 20_000)).mean()
    assert mean == pytest.approx(0.7 * served.e2e_ms.mean() / 1000, rel=0.03)


@pytest.mark.parametrize(("utilization", "grows"), [(0.1, False), (0.9, False), (1.15, True)])
def test_the_backlog_grows_only_under_overload(utilization, grows):
    assert {backlog_growing(one_server(utilization, seed)) for seed in range(20)} == {grows}


@pytest.mark.parametrize(
    ("slo", "capacity_rps"),
    [
        (SLO(), 14),
        (SLO(goodput=0.99), 12),
        (SLO(ttft_ms=500), 12),  # the p95 contradicts the stated goodput
        (SLO(itl_ms=25), 4),
        (SLO(ttft_ms=100), None),
        (SLO(ttft_ms=9000, itl_ms=90), 14),  # the table cannot show what a looser SLO gives
    ],
)
def test_the_lessons_table(slo, capacity_rps):
    result = capacity_from_table(KNEE, slo)
    assert (result.capacity_rps, result.at_least) == (capacity_rps, False)


@given(st.lists(st.tuples(st.integers(1, 8), st.booleans()), min_size=1, max_size=10))
def test_capacity_is_the_last_rate_with_no_failure_at_or_below_it(rows):
    table = pd.DataFrame(rows, columns=["rate_rps", "goodput"]).astype(float)
    clean = [rate for rate, _ in rows if all(ok for other, ok in rows if other <= rate)]
    result = capacity_from_table(table, SLO())
    assert result.capacity_rps == max(clean, default=None)
    assert result.at_least == all(ok for _, ok in rows)


def test_a_completed_rate_exposes_a_backlog():
    table = pd.DataFrame({"rate_rps": [8, 12], "goodput": 1, "completed_rps": [7.9, 10]})
    assert capacity_from_table(table, SLO()).capacity_rps == 8


@pytest.mark.parametrize(
    ("failed", "target", "percentile", "verdict"),
    [(0, 0.97, 99, "fail"), (0, 0.95, 95, "pass"), (20, 0.95, 99, "fail")],
)
def test_the_percentile_judged_covers_the_target(failed, target, percentile, verdict):
    latencies = {"ttft_ms": {95: 900, 99: 1200}, "itl_ms": {95: 20, 99: 30}}
    point = judge(LoadRun("", 5, requests=1000, failed=failed, **latencies), SLO(goodput=target))
    assert (point.percentile, point.verdict) == (percentile, verdict)


def test_a_percentile_below_the_target_is_owned_up_to():
    warnings = capacity_from_table(KNEE.drop(columns="goodput"), SLO()).warnings
    assert any("p95" in warning and "cannot show that 97%" in warning for warning in warnings)


def test_a_higher_percentile_stands_in_for_a_missing_one():
    point = judge(LoadRun("", 5, ttft_ms={95: 900}, itl_ms={99: 60}), SLO(goodput=0.95))
    assert (point.percentile, point.itl_ms, point.verdict) == (95, 60, "fail")


@pytest.mark.parametrize(("stated", "verdict"), [(0.98, "pass"), (0.995, "fail")])
def test_a_slow_p99_overrules_only_a_goodput_that_it_contradicts(stated, verdict):
    run = LoadRun("", 5, ttft_ms={99: 1500}, itl_ms={99: 40}, goodput=stated)
    assert judge(run, SLO()).verdict == verdict


def test_failed_requests_are_misses():
    run = LoadRun("", 5, ttft_ms={99: 10}, itl_ms={99: 10}, requests=1000, failed=40)
    assert capacity_from_runs([run], SLO()).capacity_rps is None


def test_runs_of_other_lengths_are_another_setup():
    def run(rate_rps, prompt_mean):
        return LoadRun(
            "", rate_rps, goodput=1, requests=1000, lengths=MeasuredLengths(prompt_mean, 200)
        )

    runs = [run(10, 500), run(20, 520), run(2, 4000), run(3, 4100)]
    assert sorted(each.capacity_rps for each in capacity_by_setup(runs, SLO())) == [3, 20]
    result = capacity_from_load_test(runs, SLO())
    assert (result.capacity_rps, result.lengths.prompt_mean) == (3, 4050)
    assert "2 set-ups" in result.warnings[0]


@pytest.mark.parametrize("count", [2, 3, 20, 21, 1000])
def test_a_runs_p95_is_numpys(count):
    ttfts_ms = np.random.default_rng(count).lognormal(5, 1, count)
    served = {"ttft_ms": ttfts_ms, "e2e_ms": 3 * ttfts_ms, "output_tokens": np.full(count, 2)}
    point = with_requests(LoadPoint(1, "pass"), served, SLO())
    assert (point.ttft_ms, point.itl_ms) == pytest.approx(np.percentile(ttfts_ms, 95) * np.r_[1, 2])
