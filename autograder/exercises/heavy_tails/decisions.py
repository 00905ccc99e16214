"""Two decisions from a log: the size of a pool for long prompts, and the context limit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from autograder.exercises.heavy_tails.counting import share_of_longest, shuffled_lengths, top_count
from gpuplan.concentration import Floats
from gpuplan.lengths import Pareto


def _draw_pool(rng: Generator) -> Inputs:
    lengths = shuffled_lengths(rng, int(rng.integers(300, 600)))
    threshold_tokens = int(np.quantile(lengths, rng.uniform(0.85, 0.97)))
    while threshold_tokens in lengths:  # a prompt of just this length is left to an edge case
        threshold_tokens += 1
    return {
        "lengths": lengths,
        "threshold_tokens": threshold_tokens,
        "fleet_gpus": 8 * int(rng.integers(5, 40)),
    }


def _token_share(lengths: Floats, threshold_tokens: int) -> float:
    return lengths[lengths > threshold_tokens].sum() / lengths.sum()


def _pool(
    share: Callable[[Floats, int], float] = _token_share,
    rounded: Callable[[float], float] = math.ceil,
) -> Callable[..., float]:
    return lambda lengths, threshold_tokens, fleet_gpus: rounded(
        fleet_gpus * share(lengths, threshold_tokens)
    )


def _request_share(lengths: Floats, threshold_tokens: int) -> float:
    return float(np.mean(lengths > threshold_tokens))


POOL_GPUS = Task(
    name="pool_gpus",
    points=2,
    unit="GPUs",
    draw=_draw_pool,
    answer=_pool(),
    max_lines=2_000_000,
    library=[],
    edge_cases=[
        EdgeCase(
            {
                "lengths": np.array([100, 1000, 900, 6000]),
                "threshold_tokens": 1000,
                "fleet_gpus": 9,
            },
            "A prompt of exactly the threshold's length is not sent to the pool. Did you write "
            "`>=`?",
        ),
        EdgeCase(
            {"lengths": np.array([512, 512, 3072]), "threshold_tokens": 1000, "fleet_gpus": 8},
            "Here the pool's work fills a whole number of GPUs exactly, so it needs no extra one.",
        ),
        EdgeCase(
            {"lengths": np.array([300, 500, 400]), "threshold_tokens": 1000, "fleet_gpus": 8},
            "No prompt is over the threshold here, so the pool has no work.",
        ),
    ],
    mistakes=[
        Mistake(
            "share of the requests",
            _pool(_request_share),
            "You gave the pool its share of the requests. A long request is far more work than a "
            "short one. What does a GPU's work depend on?",
        ),
        Mistake(
            "share of the requests, rounded",
            _pool(_request_share, round),
            "You gave the pool its share of the requests, but a GPU's work is counted in tokens. "
            "Think too about which way to round.",
        ),
        Mistake(
            "rounded down",
            _pool(rounded=math.floor),
            "You rounded down, which leaves each GPU in the pool with more to read than today.",
        ),
        Mistake(
            "rounded to the nearest",
            _pool(rounded=round),
            "Rounding to the nearest sometimes rounds down, and then each GPU in the pool has "
            "more to read than today.",
        ),
        Mistake(
            "did not round",
            _pool(rounded=float),
            "GPUs come in whole numbers. Which way must you round, so that none is overworked?",
        ),
        Mistake(
            "the other pool",
            _pool(lambda lengths, threshold: 1 - _token_share(lengths, threshold)),
            "Those are the GPUs that the short prompts need. The pool takes the prompts that are "
            "longer than the threshold.",
        ),
        Mistake(
            "only the tokens beyond the threshold",
            _pool(lambda lengths, threshold: (lengths - threshold).clip(0).sum() / lengths.sum()),
            "You counted only the part of each prompt beyond the threshold. The pool reads the "
            "whole of a long prompt.",
        ),
        Mistake(
            "the top 1%",
            _pool(lambda lengths, _: share_of_longest(lengths, top_count(lengths))),
            "That is the pool for the longest 1%. Here `threshold_tokens` says which prompts go.",
        ),
        Mistake(
            "divided by the short prompts",
            _pool(lambda lengths, threshold: 1 / (1 / _token_share(lengths, threshold) - 1)),
            "You compared the long prompts' tokens with the short prompts'. Today the fleet reads "
            "both kinds, so compare them with all the tokens.",
        ),
        Mistake(
            "tokens for GPUs",
            lambda lengths, threshold_tokens, fleet_gpus: math.ceil(
                lengths[lengths > threshold_tokens].sum() / fleet_gpus
            ),
            "You divided the pool's tokens by the number of GPUs. Divide them by the tokens that "
            "one GPU reads today.",
        ),
        Mistake(
            "stopped at the share",
            lambda lengths, threshold_tokens, fleet_gpus: _token_share(lengths, threshold_tokens),
            "That is the pool's share of the work. How many of the fleet's GPUs is that?",
        ),
        Mistake(
            "half the fleet",
            _pool(lambda lengths, threshold: 0.5),
            "That is half of the fleet, whatever the log says. Count the work that the pool gets.",
        ),
    ],
    hints=(
        "How many tokens does each GPU read today, before there is a pool?",
        "`lengths[lengths > threshold_tokens]` picks out the prompts that go to the pool. How "
        "many tokens do they hold?",
        "Divide the long prompts' tokens by all the tokens, multiply that share by the fleet, and "
        "round up.",
    ),
)


def _draw_limits(rng: Generator) -> Inputs:
    """The fleet's speed lies between the loads of two limits, or is enough for any limit."""
    model = Pareto(rng.uniform(0.9, 1.1), int(rng.integers(200, 400)), cap_tokens=500_000)
    lengths: np.ndarray = rng.permutation(np.r_[model.sample(rng, 999), 200_000])
    limits = np.sort(rng.choice(2 ** np.arange(9, 18), 7, replace=False))
    means = np.array([_cut_mean(lengths, limit) for limit in limits])
    affordable_means = np.r_[(means[1:-1] + means[2:]) / 2, 1.1 * lengths.mean()]
    requests_per_s = int(rng.integers(10, 200))
    return {
        "lengths": lengths,
        "limits": rng.permutation(limits).tolist(),
        "requests_per_s": requests_per_s,
        "fleet_tokens_per_s": round(requests_per_s * rng.choice(affordable_means)),
    }


def _cut_mean(lengths: Floats, limit: int) -> float:
    return np.minimum(lengths, limit).mean()


def _limit(
    length: Callable[[Floats, int], float] = _cut_mean,
    pick: Callable[[list[int], list[int]], float] = lambda fit, _: max(fit, default=0),
) -> Callable[..., float]:
    """`length` is a request's length under a limit. `pick` sees those that fit, and the rest."""

    def choose(
        lengths: Floats, limits: list[int], requests_per_s: float, fleet_tokens_per_s: float
    ) -> float:
        fit = [one for one in limits if requests_per_s * length(lengths, one) <= fleet_tokens_per_s]
        return pick(fit, [one for one in limits if one not in fit])

    return choose


def _never_uncut(limits: list[int], **others: Any) -> float:
    """Each limit meets prompts that were already cut to the smallest limit before it."""

    def length(lengths: Floats, limit: int) -> float:
        return _cut_mean(lengths, min(limits[: limits.index(limit) + 1]))

    return _limit(length)(limits=limits, **others)


def _two_prompts(fleet_tokens_per_s: int) -> Inputs:
    return {
        "lengths": np.array([1024, 9000]),
        "limits": [2048, 4096, 8192],
        "requests_per_s": 2,
        "fleet_tokens_per_s": fleet_tokens_per_s,
    }


CHOOSE_LIMIT = Task(
    name="choose_limit",
    points=3,
    unit="tokens",
    draw=_draw_limits,
    draws=12,
    answer=_limit(),
    library=[],
    edge_cases=[
        EdgeCase(
            _two_prompts(5120), "A fleet that reads exactly as fast as tokens arrive keeps up."
        ),
        EdgeCase(_two_prompts(1000), "Here the fleet cannot keep up under any of the limits."),
    ],
    mistakes=[
        Mistake(
            "every limit fits",
            _limit(lambda lengths, _: float(np.median(lengths))),
            "You always choose the largest limit, so your load is too low. That happens if you "
            "use the median length, which hides the long prompts, or leave out the request rate.",
        ),
        Mistake(
            "no limit fits",
            _limit(lambda lengths, limit: np.minimum(lengths, limit).sum()),
            "You find that no limit ever fits, so your load is too high. Did you use the tokens "
            "of the whole log? You need the tokens that arrive in one second.",
        ),
        Mistake(
            "did not cut the prompts",
            _limit(lambda lengths, _: lengths.mean()),
            "Your load is the same under every limit. Cut the prompts to each limit before you "
            "work out its load.",
        ),
        Mistake(
            "kept the earlier cuts",
            _never_uncut,
            "Prompts that you cut for one limit stay cut for the next, so a large limit looks too "
            "cheap. Start each limit from the original lengths: `np.minimum` makes a new array.",
        ),
        Mistake(
            "capped the mean",
            _limit(lambda lengths, limit: min(lengths.mean(), limit)),
            "You applied the limit to the mean. It applies to each prompt, before you average.",
        ),
        Mistake(
            "every prompt at the limit",
            _limit(lambda _, limit: limit),
            "You planned for every prompt to be as long as the limit. Most are far shorter. Which "
            "length, times the requests, gives all the tokens?",
        ),
        Mistake(
            "dropped the long prompts",
            _limit(lambda lengths, limit: lengths[lengths <= limit].mean()),
            "You left out the prompts that are over the limit. They are cut and still read.",
        ),
        Mistake(
            "counted the long prompts as empty",
            _limit(lambda lengths, limit: lengths[lengths <= limit].sum() / len(lengths)),
            "You counted no tokens for a prompt that is over the limit. It is cut and still read.",
        ),
        Mistake(
            "smallest that fits",
            _limit(pick=lambda fit, _: min(fit)),
            "That is the smallest limit that fits, which cuts the most prompts. Users want as few "
            "cut as the fleet allows.",
        ),
        Mistake(
            "first that fits",
            _limit(pick=lambda fit, _: fit[0]),
            "You stopped at the first limit that fits. The list is in no order, so a larger one "
            "may come later.",
        ),
        Mistake(
            "last that fits",
            _limit(pick=lambda fit, _: fit[-1]),
            "You kept the last limit that fits. The list is in no order, so compare their sizes.",
        ),
        Mistake(
            "smallest that does not fit",
            _limit(pick=lambda _, rest: min(rest, default=0)),
            "That is the first limit at which the fleet falls behind. Choose one at which it "
            "keeps up.",
        ),
        Mistake(
            "largest that does not fit",
            _limit(pick=lambda _, rest: max(rest, default=0)),
            "You kept the limits at which the fleet falls behind. Turn your comparison round.",
        ),
    ],
    hints=(
        "Take one limit. How many prompt tokens would arrive in each second under it?",
        "Requests a second, times the mean length under that limit, gives tokens a second. Your "
        "`capped_mean` finds that length.",
        "Start with a best limit of 0. For each limit, work out the tokens a second. If the fleet "
        "can read that many and the limit is above your best, it becomes your best.",
    ),
)
