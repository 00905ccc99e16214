"""Figures that are counted from a log's lengths."""

import math

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import concentration
from gpuplan.concentration import Floats
from gpuplan.lengths import Pareto


def shuffled_lengths(rng: Generator, count: int) -> Floats:
    """Heavy-tailed lengths with no ties, so that every way of picking the longest agrees."""
    model = Pareto(rng.uniform(1.2, 2), int(rng.integers(64, 512)), cap_tokens=131_072)
    return rng.permutation(np.sort(model.sample(rng, count)) + np.arange(count))


def top_count(lengths: Floats) -> int:
    return math.ceil(len(lengths) / 100)


def share_of_longest(lengths: Floats, count: int) -> float:
    return concentration.top_share(lengths, fraction=count / len(lengths))


TOP_SHARE = Task(
    name="top_1pct_share",
    points=2,
    draw=lambda rng: {"lengths": shuffled_lengths(rng, 100 * int(rng.integers(3, 13)))},
    answer=lambda lengths: share_of_longest(lengths, top_count(lengths)),
    library=[concentration.share_curve, concentration.ShareCurve.top_share],
    edge_cases=[
        EdgeCase(
            {"lengths": np.tile([8192, 700, 300, 450, 8192, 260, 900, 1500, 380, 520], 30)},
            "Many prompts tie at the context limit. The top 1% is still 1% of the requests, so "
            "count them off instead of comparing with a threshold.",
        ),
        EdgeCase(
            {"lengths": np.arange(300, 530)},
            "Here 1% of the requests is not a whole number of them. Round the count up.",
        ),
    ],
    mistakes=[
        Mistake(
            "took the shortest",
            lambda lengths: np.sort(lengths)[: top_count(lengths)].sum() / lengths.sum(),
            "That is the share of the shortest 1%. `np.sort` puts the longest last.",
        ),
        Mistake(
            "did not sort",
            lambda lengths: lengths[-top_count(lengths) :].sum() / lengths.sum(),
            "That is the share of the last 1% to arrive. `np.sort` returns a sorted copy, and "
            "leaves its argument as it was.",
        ),
        Mistake(
            "gave a percentage",
            lambda lengths: 100 * concentration.top_share(lengths),
            "That is a percentage. Return a fraction between 0 and 1.",
        ),
        Mistake(
            "took the other 99%",
            lambda lengths: 1 - concentration.top_share(lengths),
            "That is the share of the other 99% of requests.",
        ),
        Mistake(
            "took the top 10%",
            lambda lengths: concentration.top_share(lengths, fraction=0.1),
            "That is the share of the longest tenth. How many of 1,000 requests make 1%?",
        ),
        Mistake(
            "one request too many",
            lambda lengths: share_of_longest(lengths, top_count(lengths) + 1),
            "You took one request too many. When 1% is a whole number, there is nothing to round "
            "up.",
        ),
        Mistake(
            "did not divide",
            lambda lengths: share_of_longest(lengths, top_count(lengths)) * lengths.sum(),
            "That is the number of tokens in the top 1%. What share is it of all the tokens?",
        ),
        Mistake(
            "one request too few",
            lambda lengths: share_of_longest(lengths, top_count(lengths) - 1),
            "You took one request too few. Of 300 requests, your slice should hold three. "
            "Print its length.",
        ),
        Mistake(
            "left out the longest",
            lambda lengths: np.sort(lengths)[-top_count(lengths) : -1].sum() / lengths.sum(),
            "You left out the very longest request. A slice that ends at `-1` stops before it.",
        ),
        Mistake(
            "only the longest",
            lambda lengths: lengths.max() / lengths.sum(),
            "That is the share of the single longest request. How many requests make up 1%?",
        ),
        Mistake(
            "one length for a slice",
            lambda lengths: np.sort(lengths)[-top_count(lengths)] / lengths.sum(),
            "That is the share of one request, the shortest of the top 1%. Add up all the "
            "requests from there to the end.",
        ),
        Mistake(
            "p99 over the total",
            lambda lengths: np.percentile(lengths, 99) / lengths.sum(),
            "The p99 is the length at which the top 1% begin. Add up the lengths beyond it.",
        ),
        Mistake(
            "dropped the shortest 1%",
            lambda lengths: np.sort(lengths)[top_count(lengths) :].sum() / lengths.sum(),
            "That keeps everything except the shortest 1%. A slice counts from the end only if "
            "its start is negative.",
        ),
        Mistake(
            "took the first to arrive",
            lambda lengths: lengths[: top_count(lengths)].sum() / lengths.sum(),
            "That is the share of the first 1% to arrive. Sort the lengths, and take the longest.",
        ),
        Mistake(
            "divided by the rest",
            lambda lengths: 1 / (1 / concentration.top_share(lengths) - 1),
            "You divided by the tokens of the other 99%. A share is a part of all the tokens.",
        ),
        Mistake(
            "divided by the requests",
            lambda lengths: concentration.top_share(lengths) * lengths.mean(),
            "You divided tokens by the number of requests. Divide by the number of tokens.",
        ),
        Mistake(
            "mean of the longest",
            lambda lengths: concentration.top_share(lengths) / top_count(lengths),
            "You averaged the longest requests. Their share comes from their sum.",
        ),
        Mistake(
            "took a hundred requests",
            lambda lengths: share_of_longest(lengths, 100),
            "That is the share of the longest 100 requests. You need one in every 100.",
        ),
    ],
    hints=(
        "Of 300 requests, how many are in the top 1%, and which are they?",
        "Sort the lengths. A slice such as `[-3:]` takes the last three.",
        "Find the count with `math.ceil`, sum that many from the end of the sorted lengths, and "
        "divide by the sum of them all.",
    ),
)


def _gini_of_heights(heights: Floats) -> float:
    return float(1 - 2 * np.trapezoid(np.r_[0, heights], dx=1 / len(heights)))


def _gini_without_origin(lengths: Floats, strips: int) -> float:
    return float(1 - 2 * np.trapezoid(np.cumsum(np.sort(lengths)) / lengths.sum()) / strips)


GINI = Task(
    name="gini",
    points=2,
    draw=lambda rng: {"lengths": shuffled_lengths(rng, int(rng.integers(6, 16)))},
    answer=lambda lengths: concentration.gini(lengths),
    also_right=[lambda lengths: concentration.gini(lengths) * len(lengths) / (len(lengths) - 1)],
    library=[concentration.share_curve, concentration.ShareCurve.gini],
    edge_cases=[
        EdgeCase(
            {"lengths": np.full(10, 512)}, "When all lengths are equal, the curve is the diagonal."
        )
    ],
    mistakes=[
        Mistake(
            "did not sort",
            lambda lengths: _gini_of_heights(np.cumsum(lengths) / lengths.sum()),
            "You added the lengths up in the order they came. A Lorenz curve takes the shortest "
            "first.",
        ),
        Mistake(
            "longest first",
            lambda lengths: -concentration.gini(lengths),
            "The size is right and the sign is wrong. Sort the shortest first, and subtract "
            "twice the area from 1.",
        ),
        Mistake(
            "did not double",
            lambda lengths: concentration.gini(lengths) / 2,
            "That is the area between the curve and the diagonal, which cannot pass one half. "
            "The Gini runs up to 1.",
        ),
        Mistake(
            "area under the curve",
            lambda lengths: (1 - concentration.gini(lengths)) / 2,
            "That is the area under the Lorenz curve. One step remains.",
        ),
        Mistake(
            "steps for slopes",
            lambda lengths: concentration.gini(lengths) - 1 / len(lengths),
            "You treated the curve as a staircase, which overstates the area. Each strip is a "
            "trapezoid, and the first starts at a height of 0.",
        ),
        Mistake(
            "left out the first strip",
            lambda lengths: _gini_without_origin(lengths, strips=len(lengths)),
            "Your curve starts at the first request's share, so a strip is missing. Put a 0 in "
            "front of the heights.",
        ),
        Mistake(
            "stretched n points",
            lambda lengths: _gini_without_origin(lengths, strips=len(lengths) - 1),
            "You spread n heights from 0 to 1. With the origin there are n + 1 points.",
        ),
        Mistake(
            "strips of width 1",
            lambda lengths: 1 - len(lengths) * (1 - concentration.gini(lengths)),
            "`np.trapezoid` takes the points to be 1 apart unless you give it `dx`.",
        ),
        Mistake(
            "n + 1 strips",
            lambda lengths: 1 - (1 - concentration.gini(lengths)) / (1 + 1 / len(lengths)),
            "Your strips are too narrow. There are n + 1 heights, but only n strips between them.",
        ),
        Mistake(
            "heights in tokens",
            lambda lengths: 1 - lengths.sum() * (1 - concentration.gini(lengths)),
            "Your heights are in tokens. Divide them by the total, so that the curve ends at 1.",
        ),
        Mistake(
            "subtracted the area once",
            lambda lengths: (1 + concentration.gini(lengths)) / 2,
            "That is 1 minus the area. Subtract twice the area.",
        ),
        Mistake(
            "staircase under the curve",
            lambda lengths: concentration.gini(lengths) + 1 / len(lengths),
            "You gave each strip the height of its left edge, which understates the area. Each "
            "strip is a trapezoid.",
        ),
        Mistake(
            "twice the area",
            lambda lengths: 1 - concentration.gini(lengths),
            "That is twice the area under the curve. Subtract it from 1.",
        ),
        Mistake(
            "no running total",
            lambda lengths: _gini_of_heights(np.sort(lengths) / lengths.sum()),
            "Your heights are each request's own share. The curve is their running total, which "
            "`np.cumsum` gives.",
        ),
        Mistake(
            "divided by the summed heights",
            lambda lengths: _gini_of_heights(
                np.cumsum(np.sort(lengths)) / np.cumsum(np.sort(lengths)).sum()
            ),
            "You divided the running totals by their own sum. Divide them by the sum of the "
            "lengths, so that the curve ends at 1.",
        ),
        Mistake(
            "gave a percentage",
            lambda lengths: 100 * concentration.gini(lengths),
            "That is a percentage. The Gini lies between 0 and 1.",
        ),
    ],
    hints=(
        "Draw the curve for the example. It passes through (0, 0), (0.5, 0.25) and (1, 1).",
        "`np.cumsum` of the sorted lengths, divided by their total, gives the heights. Put a 0 "
        "in front with `np.append(0, ...)`.",
        "With n requests the points are 1/n apart, so the area is `np.trapezoid(heights, "
        "dx=1 / n)`. Return 1 minus twice that.",
    ),
)


def _draw_limited(rng: Generator) -> Inputs:
    lengths = shuffled_lengths(rng, int(rng.integers(50, 200)))
    return {"lengths": lengths, "limit_tokens": int(np.quantile(lengths, rng.uniform(0.7, 0.95)))}


CAPPED_MEAN = Task(
    name="capped_mean",
    points=1,
    unit="tokens",
    draw=_draw_limited,
    answer=lambda lengths, limit_tokens: np.minimum(lengths, limit_tokens).mean(),
    library=[],
    abs_tol=1,  # a mean given in whole tokens passes on every draw
    edge_cases=[
        EdgeCase(
            {"lengths": np.array([9000, 20_000]), "limit_tokens": 8192},
            "Every prompt is over the limit here, and each is still served.",
        )
    ],
    mistakes=[
        Mistake(
            "dropped the long prompts",
            lambda lengths, limit_tokens: (
                np.mean(lengths, where=lengths <= limit_tokens)
                if (lengths <= limit_tokens).any()
                else 0.0
            ),
            "That leaves the long prompts out. Here they are cut to the limit and still served.",
        ),
        Mistake(
            "capped the mean",
            lambda lengths, limit_tokens: min(lengths.mean(), limit_tokens),
            "The limit applies to each prompt, before you take the mean.",
        ),
        Mistake(
            "raised to the limit",
            lambda lengths, limit_tokens: np.maximum(lengths, limit_tokens).mean(),
            "That lengthens the short prompts. A limit can only shorten one.",
        ),
        Mistake(
            "ignored the limit",
            lambda lengths, limit_tokens: lengths.mean(),
            "That is the mean with no limit. `np.minimum` returns a new array: take the mean of "
            "that.",
        ),
        Mistake(
            "counted the long prompts as empty",
            lambda lengths, limit_tokens: lengths[lengths <= limit_tokens].sum() / len(lengths),
            "You counted no tokens at all for a long prompt. The part up to the limit is still "
            "read.",
        ),
        Mistake(
            "total for mean",
            lambda lengths, limit_tokens: np.minimum(lengths, limit_tokens).sum(),
            "That is the total of the cut lengths. Divide it by the number of prompts.",
        ),
        Mistake(
            "median for mean",
            lambda lengths, limit_tokens: np.median(lengths),
            "That is the median, which a limit on the longest prompts does not move. Take the "
            "mean.",
        ),
        Mistake(
            "mean of what was cut off",
            lambda lengths, limit_tokens: np.maximum(lengths - limit_tokens, 0).mean(),
            "That is the mean of the parts that were cut off. Average the parts that are kept.",
        ),
        Mistake(
            "did not average",
            lambda lengths, limit_tokens: np.minimum(lengths, limit_tokens),
            "Those are the cut lengths themselves. Return their mean.",
        ),
    ],
    hints=(
        "How many tokens does the GPU read when a prompt is over the limit?",
        "`np.minimum` compares each element of an array with a number.",
        "Take the smaller of each length and the limit, then the mean of the result.",
    ),
)
