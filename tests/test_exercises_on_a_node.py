"""Lessons 04 to 06: open tasks accept any sound method, and answers hold by a second route."""

import numpy as np
import pandas as pd
import pytest

from autograder.checking.call import call_answer
from autograder.checking.judge import mark
from autograder.exercises import find_task
from gpuplan.readers.nodes import load_node
from gpuplan.simulator.serving import serve


def shares_earned(task_id, answer):
    task = find_task(task_id)

    def call(arguments):
        return call_answer(answer, arguments, task.library)

    return {mark(task, call, np.random.default_rng(n)).points / task.points for n in range(5)}


def drawn(task_id, count=10):
    task, rng = find_task(task_id), np.random.default_rng(0)
    for _ in range(count):
        inputs = task.draw(rng)
        yield inputs, task.answer(**inputs)


def fitted_rise(counts):
    slope, start = np.polyfit(np.arange(80), counts[40:], 1)
    return 80 * slope / start


@pytest.mark.parametrize(
    ("rule", "share"),
    [
        (lambda counts: counts[-1] > 1.25 * counts[40], 1),
        (lambda counts: counts[-1] > 1.6 * counts[39], 1),
        (lambda counts: counts[-10:].mean() > 1.5 * counts[40:50].mean(), 1),
        (lambda counts: counts[80:].mean() > 1.25 * counts[40:80].mean(), 1),
        (lambda counts: counts[40:].max() > 1.5 * counts[40:].min(), 1),
        (lambda counts: fitted_rise(counts) > 0.5, 1),
        (lambda counts: fitted_rise(counts) > 0, 0),
        (lambda counts: counts[-1] > 1.1 * counts[40], 0),
        (lambda counts: counts[-1] >= 2 * counts[40], 0),
        (lambda counts: counts[-1] > counts[40] + 30, 0),
    ],
)
def test_a_rule_for_a_growing_backlog_passes_if_it_allows_for_the_stated_facts(rule, share):
    assert shares_earned("capacity_at_slo.is_growing", rule) == {share}


def test_flaws_may_be_found_by_other_marks_than_the_solution_uses():
    def find_flaws(arrival_s, e2e_ms, prompt_tokens, your_prompt_tokens):
        moments_s = np.linspace(2, arrival_s[-1] - 1, 50)[:, None]
        in_flight = (arrival_s <= moments_s) & (arrival_s + e2e_ms / 1000 > moments_s)
        gaps_s = np.diff(arrival_s)
        less_work = prompt_tokens.mean() < 0.89 * your_prompt_tokens.mean()
        return {
            "closed_loop": np.ptp(in_flight.sum(axis=1)) == 0,
            "evenly_paced": np.abs(gaps_s / gaps_s.mean() - 1).max() <= 0.01,
            "easy_prompts": less_work or prompt_tokens.max() <= 0.7 * your_prompt_tokens.max(),
        }

    assert shares_earned("capacity_at_slo.find_flaws", find_flaws) == {1}


@pytest.mark.parametrize("long_end", [0.9, 0.95, 0.99, 1])
@pytest.mark.parametrize(
    ("work", "points", "mistakes"),
    [(np.mean, 3, []), (np.median, 2, ["took the median for the work"])],
)
def test_the_median_is_no_measure_of_a_tests_work(work, points, mistakes, long_end):
    def find_flaws(arrival_s, e2e_ms, prompt_tokens, your_prompt_tokens):
        measures = work, lambda tokens: np.quantile(tokens, long_end)
        return {
            "closed_loop": np.isin(arrival_s, arrival_s + e2e_ms / 1000).mean() > 0.5,
            "evenly_paced": np.diff(arrival_s).std() < 0.1 * np.diff(arrival_s).mean(),
            "easy_prompts": any(
                of(prompt_tokens) <= 0.7 * of(your_prompt_tokens) for of in measures
            ),
        }

    task = find_task("capacity_at_slo.find_flaws")
    for seed in range(3):
        rng = np.random.default_rng(seed)
        verdict = mark(task, lambda given: call_answer(find_flaws, given, []), rng)
        assert (verdict.points, list(verdict.mistakes)) == (points, mistakes)


def test_any_higher_target_would_have_missed_too_often():
    for history, target in drawn("utilization.target_from_errors"):
        below, above = (
            np.sum(history["actual_rps"] > history["forecast_rps"] / (target + nudge))
            for nudge in (-1e-6, 1e-6)
        )
        assert below <= history["misses_allowed"] < above


def test_a_batch_fleet_at_its_target_catches_up_just_in_time():
    for outage, target in drawn("utilization.batch_target"):
        pile = (target - (1 - outage["share_down"])) * outage["outage_hours"]
        assert pile / (1 - target) == pytest.approx(outage["catch_up_hours"])


def test_documents_at_the_limit_fit_in_the_simulator_and_a_block_longer_do_not():
    for cache, limit_tokens in drawn("kv_pressure.prompt_limit", 4):
        node = load_node("lesson").variant(
            kv_blocks=cache["kv_blocks"] - int(cache["used_blocks"].max()),
            block_tokens=cache["block_tokens"],
            token_budget=1_000_000,  # so that they all reach their ends together
        )
        each = np.ones(cache["documents"])
        fitting, longer = (
            serve(0 * each, tokens * each, cache["output_tokens"] * each, node).preemptions.sum()
            for tokens in (limit_tokens, limit_tokens + cache["block_tokens"])
        )
        assert fitting == 0 < longer


def test_the_azure_burst_that_lesson_05_quotes(shared):
    log = pd.read_csv(shared / "data/traces/AzureLLMInferenceTrace_code.csv")
    requests = pd.Series(1, pd.to_datetime(log["TIMESTAMP"])).sort_index()
    burst_rps, peak_rps = (requests.rolling(f"{s}s").sum().max() / s for s in (30, 300))
    assert round(burst_rps / peak_rps) == 4
