"""How long requests are, and the load in tokens that follows."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from autograder.exercises.traffic_model.rates import WHOLE_MODEL
from gpuplan.concentration import Floats
from gpuplan.lengths import Lognormal
from gpuplan.traffic.measured import summarize_lengths
from gpuplan.traffic.model import PEAK_WINDOW_S


def drawn_lengths(rng: Generator, count: int) -> np.ndarray:
    median = rng.uniform(150, 900)
    sigma = Lognormal(median, median * rng.uniform(1.4, 2.2)).sigma
    # The model's own `sample` is faster, but needs SciPy.
    scores = np.array([NormalDist().inv_cdf(level) for level in rng.random(count)])
    return np.rint(median * np.exp(sigma * scores)).clip(1).astype(np.int64)


def _draw_tokens(rng: Generator) -> Inputs:
    # Seven of each puts every percentile inside a tie, where all the usual definitions agree.
    return {"tokens": rng.permutation(drawn_lengths(rng, 143).repeat(7))}


def _length_summary(tokens: Floats) -> dict[str, float]:
    return _summary_with(tokens.mean(), np.percentile(tokens, LEVELS))


def _summary_with(mean: float, percentiles: Floats) -> dict[str, float]:
    return dict(zip(("mean", "p50", "p95", "p99"), map(float, (mean, *percentiles)), strict=True))


LEVELS = np.array([50, 95, 99])

LENGTH_SUMMARY = Task(
    name="length_summary",
    points=2,
    unit="tokens",
    draw=_draw_tokens,
    draws=4,
    answer=_length_summary,
    abs_tol=0.5,  # whole tokens will do
    library=[*WHOLE_MODEL, summarize_lengths],
    mistakes=[
        Mistake(
            "median for mean",
            lambda tokens: _summary_with(np.median(tokens), np.percentile(tokens, LEVELS)),
            "Your mean is the median, the length of the middle request. The mean shares out all "
            "the tokens, so the long requests count for their size.",
        ),
        Mistake(
            "fractions for percentages",
            lambda tokens: _summary_with(tokens.mean(), np.percentile(tokens, LEVELS / 100)),
            "All your percentiles are among the very shortest requests. `np.percentile` counts "
            "from 0 to 100; it is `np.quantile` that counts from 0 to 1.",
        ),
        Mistake(
            "did not sort",
            lambda tokens: _summary_with(tokens.mean(), tokens[LEVELS * len(tokens) // 100]),
            "Those are the lengths that far along the log, which is in order of arrival. "
            "A percentile counts along the lengths in order of size.",
        ),
        Mistake(
            "counted from the longest",
            lambda tokens: _summary_with(tokens.mean(), np.percentile(tokens, 100 - LEVELS)),
            "Your p95 is a length that 95% of requests exceed. It should be one that only 5% do.",
        ),
        Mistake(
            "mean for median",
            lambda tokens: _length_summary(tokens) | {"p50": tokens.mean()},
            "Your p50 is the mean. The p50 is the median: the length of the middle request.",
        ),
        Mistake(
            "total for mean",
            lambda tokens: _length_summary(tokens) | {"mean": tokens.sum()},
            "Your mean is the total of all the lengths. Divide it by the number of requests.",
        ),
        Mistake(
            "p90 for p95",
            lambda tokens: _summary_with(tokens.mean(), np.percentile(tokens, [50, 90, 99])),
            "Your p95 is the length that 10% of requests exceed. Only 5% should.",
        ),
        Mistake(
            "longest for p99",
            lambda tokens: _length_summary(tokens) | {"p99": tokens.max()},
            "Your p99 is the longest request. One request in a hundred is longer than the p99.",
        ),
        Mistake(
            "p95 twice",
            lambda tokens: _summary_with(tokens.mean(), np.percentile(tokens, [50, 95, 95])),
            "Your p99 is the same as your p95. Did you copy a line and leave its 95 unchanged?",
        ),
        Mistake(
            "p99 twice",
            lambda tokens: _summary_with(tokens.mean(), np.percentile(tokens, [50, 99, 99])),
            "Your p95 is the same as your p99. Did you copy a line and leave its 99 unchanged?",
        ),
        Mistake(
            "middle of the log for median",
            lambda tokens: _length_summary(tokens) | {"p50": tokens[len(tokens) // 2]},
            "Your p50 is the request halfway through the log. Sort the lengths first.",
        ),
        Mistake(
            "middle of the range for median",
            lambda tokens: _length_summary(tokens) | {"p50": (tokens.min() + tokens.max()) / 2},
            "Your p50 lies halfway between the shortest and the longest length. It should have "
            "half of the requests on each side.",
        ),
        Mistake(
            "swapped p95 and p99",
            lambda tokens: _summary_with(tokens.mean(), np.percentile(tokens, [50, 99, 95])),
            "Your p95 and p99 have changed places. The p99 is the longer of the two.",
        ),
        Mistake(
            "shares of the longest",
            lambda tokens: _summary_with(tokens.mean(), LEVELS / 100 * tokens.max()),
            "Your p95 is 95% of the longest length. It should be the length that 95% of the "
            "requests do not exceed.",
        ),
        Mistake(
            "positions for lengths",
            lambda tokens: _summary_with(tokens.mean(), np.sort(tokens)[LEVELS]),
            "You took the requests at positions 50, 95 and 99. The p95 lies 95% of the way along "
            "the sorted lengths, however many there are.",
        ),
    ],
    hints=(
        "For lengths 1, 1, 1, 1 and 96, what are the mean and the median?",
        "NumPy has a function for the mean and one for percentiles. Neither needs sorted input.",
        "Call `np.mean(tokens)` and `np.percentile(tokens, [50, 95, 99])`, then put the four "
        "numbers in a dict under their names.",
    ),
)


def _draw_load(rng: Generator) -> Inputs:
    mean, hour, peak = np.cumprod(rng.uniform([10, 1.5, 1.2], [60, 3, 1.8])).round(1).tolist()
    return {
        "rates_rps": {"whole_log": mean, "busiest_hour": hour, "busiest_5min": peak},
        "prompt_tokens": drawn_lengths(rng, 200),
        "output_tokens": drawn_lengths(rng, 200),
    }


def _peak_load(
    rates_rps: dict[str, float], prompt_tokens: Floats, output_tokens: Floats
) -> dict[str, float | None]:
    peak_rps = rates_rps["busiest_5min"]
    return {"prefill": peak_rps * prompt_tokens.mean(), "decode": peak_rps * output_tokens.mean()}


def _load_from(
    rate: str = "busiest_5min", length: Callable[[Floats], float] = np.mean
) -> Callable[..., dict[str, float]]:
    return lambda rates_rps, prompt_tokens, output_tokens: {
        "prefill": rates_rps[rate] * length(prompt_tokens),
        "decode": rates_rps[rate] * length(output_tokens),
    }


PEAK_LOAD = Task(
    name="peak_load",
    points=2,
    unit="tokens/s",
    draw=_draw_load,
    answer=_peak_load,
    library=WHOLE_MODEL,
    mistakes=[
        Mistake(
            "median for mean",
            _load_from(length=np.median),
            "That uses the median length. A few long requests carry much of the work, and the "
            "median ignores their size. Which length, times the requests, gives all the tokens?",
        ),
        Mistake(
            "p95 for mean",
            _load_from(length=lambda tokens: float(np.percentile(tokens, 95))),
            "That treats every request as a p95 request. Over five minutes the short ones offset "
            "the long. Which length, times the requests, gives all the tokens?",
        ),
        Mistake(
            "total for mean",
            _load_from(length=np.sum),
            "That multiplies the rate by all the tokens in the log. You need one request's share.",
        ),
        Mistake(
            "average for peak",
            _load_from("whole_log"),
            "That is the load at the mean rate. A fleet of that size falls behind every afternoon.",
        ),
        Mistake(
            "busiest hour for peak",
            _load_from("busiest_hour"),
            "That is the load in the busiest hour, which averages away the bursts inside it.",
        ),
        Mistake(
            "swapped prefill and decode",
            lambda rates_rps, prompt_tokens, output_tokens: _load_from()(
                rates_rps, output_tokens, prompt_tokens
            ),
            "The two are swapped. Prefill reads the prompt, and decode writes the output.",
        ),
        Mistake(
            "p99 for mean",
            _load_from(length=lambda tokens: float(np.percentile(tokens, 99))),
            "That treats every request as a p99 request, though only one in a hundred is so "
            "long. Which length, times the requests, gives all the tokens?",
        ),
        Mistake(
            "longest for mean",
            _load_from(length=np.max),
            "That treats every request as the longest in the log. Which length, times the "
            "requests, gives all the tokens?",
        ),
        Mistake(
            "average rate and median length",
            _load_from("whole_log", np.median),
            "That is a typical request at a typical moment. The fleet must carry the busiest "
            "minutes, and the median leaves out the work of the long requests.",
        ),
        Mistake(
            "busiest hour and median length",
            _load_from("busiest_hour", np.median),
            "The busiest hour averages away the bursts inside it, and the median leaves out the "
            "work of the long requests. Choose both again.",
        ),
        Mistake(
            "tokens in five minutes",
            _load_from(length=lambda tokens: PEAK_WINDOW_S * tokens.mean()),
            "Those are the tokens of the whole five minutes. Return tokens per second.",
        ),
        Mistake(
            "divided by five minutes",
            _load_from(length=lambda tokens: tokens.mean() / PEAK_WINDOW_S),
            "You divided by 300, but the rates are already in requests per second.",
        ),
        Mistake(
            "left out the rate",
            lambda rates_rps, **lengths: _peak_load({"busiest_5min": 1}, **lengths),
            "Those are the tokens of one request. How many requests arrive each second?",
        ),
        Mistake(
            "averaged the three rates",
            lambda rates_rps, **lengths: _peak_load(
                {"busiest_5min": sum(rates_rps.values()) / 3}, **lengths
            ),
            "You averaged the three rates. Choose the one that the fleet must keep up with.",
        ),
        Mistake(
            "decode counts the prompt",
            lambda rates_rps, prompt_tokens, output_tokens: _peak_load(
                rates_rps, prompt_tokens, prompt_tokens + output_tokens
            ),
            "Your decode load includes the prompts. Decode writes only the output.",
        ),
        Mistake(
            "prompts for both",
            lambda rates_rps, prompt_tokens, output_tokens: _peak_load(
                rates_rps, prompt_tokens, prompt_tokens
            ),
            "Your decode load uses the prompts' lengths. Decode writes the output.",
        ),
    ],
    hints=(
        "Requests per second times tokens per request is tokens per second. Which rate, and which "
        "length?",
        "The rate is the one the fleet must survive. The length is the one that accounts for "
        "every token.",
        "Multiply the rate of the busiest five minutes by the mean of `prompt_tokens` for "
        "prefill, and by the mean of `output_tokens` for decode.",
    ),
)
