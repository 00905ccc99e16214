"""The open tasks of lessons 01 to 03 accept every sound method, and name a near miss of one."""

import numpy as np
import pytest

from autograder.checking.call import call_answer
from autograder.checking.judge import mark
from autograder.exercises import find_task
from gpuplan.budgets import unserved_tokens


def verdicts(task_id, answer):
    task = find_task(task_id)
    return task, [
        mark(task, lambda inputs: call_answer(answer, inputs, []), np.random.default_rng(seed))
        for seed in range(4)
    ]


def rose_by(figure, ratio):
    return lambda usual, days: [
        n for n, day in enumerate(days) if figure(day) > ratio * figure(usual)
    ]


def pool_by_trial(lengths, threshold_tokens, fleet_gpus):
    long_tokens = sum(tokens for tokens in lengths if tokens > threshold_tokens)
    return next(n for n in range(fleet_gpus + 1) if long_tokens * fleet_gpus <= n * sum(lengths))


def nodes_from_above(daily_tokens, node_day_tokens, max_waiting_tokens):
    nodes = int(max(daily_tokens) // node_day_tokens) + 1
    while max(unserved_tokens(daily_tokens, (nodes - 1) * node_day_tokens)) <= max_waiting_tokens:
        nodes -= 1
    return nodes


def stretch_by_masks(arrival_s, prompt_tokens):
    tokens = {t: prompt_tokens[(t <= arrival_s) & (arrival_s <= t + 300)].sum() for t in arrival_s}
    start_s = max(tokens, key=tokens.get)
    return {"start_s": start_s, "tokens_per_s": tokens[start_s] / 300}


def demand_by_masks(arrival_s, request_ids, served):
    sent_s = np.array([arrival_s[request_ids == each].min() for each in set(request_ids)])
    return max(((t <= sent_s) & (sent_s < t + 300)).sum() for t in sent_s) / 300


@pytest.mark.parametrize(
    ("task_id", "answer"),
    [
        ("heavy_tails.pool_gpus", pool_by_trial),
        ("unstable_means.changed_days", rose_by(np.median, 1.05)),
        ("unstable_means.changed_days", rose_by(np.median, 1.15)),
        ("unstable_means.changed_days", rose_by(np.min, 1.1)),
        ("unstable_means.changed_days", rose_by(lambda x: np.percentile(x, 90), 1.1)),
        ("unstable_means.changed_days", rose_by(lambda x: np.exp(np.log(x).mean()), 1.1)),
        ("unstable_means.changed_days", rose_by(lambda x: np.sort(x)[:-10].mean(), 1.1)),
        ("unstable_means.changed_days", rose_by(lambda x: x.clip(max=4000).mean(), 1.1)),
        ("unstable_means.fewest_nodes", nodes_from_above),
        ("traffic_model.heaviest_stretch", stretch_by_masks),
        ("traffic_model.demand_peak", demand_by_masks),
    ],
)
def test_another_sound_method_earns_full_marks(task_id, answer):
    task, marked = verdicts(task_id, answer)
    assert {verdict.points for verdict in marked} == {task.points}


@pytest.mark.parametrize(("figure", "ratio"), [(np.mean, 1), (np.mean, 1.2), (np.sum, 1.15)])
def test_any_likely_line_on_the_mean_is_named(figure, ratio):
    _, marked = verdicts("unstable_means.changed_days", rose_by(figure, ratio))
    assert all(verdict.mistakes == ["compared the means"] for verdict in marked)
