"""Tools for testing a claim: a control, and an interval for a ratio."""

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.simulator import h20


def _draw_control(rng: Generator) -> Inputs:
    median_tokens = int(rng.integers(30, 400))
    return {
        "median_tokens": median_tokens,
        "mean_tokens": median_tokens + int(rng.integers(40, 600)),
        "share": round(float(rng.uniform(0.55, 0.9)), 2),
    }


OTHER_LENGTH = Task(
    name="other_length",
    points=2,
    unit="tokens",
    draw=_draw_control,
    answer=h20.other_length,
    library=[h20.other_length, h20.two_lengths],
    abs_tol=1.001,  # whole tokens pass, rounded either way
    edge_cases=[
        EdgeCase(
            {"median_tokens": 400, "mean_tokens": 256, "share": 0.6},
            "The median may lie above the mean, and the other prompts are then the short ones.",
        )
    ],
    mistakes=[
        Mistake(
            "assumed equal groups",
            lambda median_tokens, mean_tokens, share: 2 * mean_tokens - median_tokens,
            "That would be right if the two groups were equally large. Use `share`.",
        ),
        Mistake(
            "swapped the shares",
            lambda median_tokens, mean_tokens, share: h20.other_length(
                median_tokens, mean_tokens, 1 - share
            ),
            "The shares are swapped: `share` belongs to the prompts at the median.",
        ),
        Mistake(
            "divided by the wrong share",
            lambda median_tokens, mean_tokens, share: (mean_tokens - share * median_tokens) / share,
            "That divides by the share at the median. What share do the other prompts have?",
        ),
        Mistake(
            "left out the brackets",
            lambda median_tokens, mean_tokens, share: (
                mean_tokens - share * median_tokens / (1 - share)
            ),
            "Python divides before it subtracts. Put the subtraction in brackets.",
        ),
        Mistake(
            "stopped at the missing tokens",
            lambda median_tokens, mean_tokens, share: mean_tokens - share * median_tokens,
            "That is what the other prompts must add to the mean. They are only some of the "
            "prompts, so each must be longer than that.",
        ),
        Mistake(
            "did not weight the median",
            lambda median_tokens, mean_tokens, share: (mean_tokens - median_tokens) / (1 - share),
            "That subtracts the whole median. Only `share` of the prompts have that length, so "
            "they add only that share of it to the mean.",
        ),
        Mistake(
            "multiplied by the other share",
            lambda median_tokens, mean_tokens, share: (
                (mean_tokens - share * median_tokens) * (1 - share)
            ),
            "That multiplies by the other prompts' share. To undo a multiplication, divide.",
        ),
        Mistake(
            "added the median's part",
            lambda median_tokens, mean_tokens, share: (
                (mean_tokens + share * median_tokens) / (1 - share)
            ),
            "That adds what the median prompts bring to the mean. Subtract it, to find what the "
            "others must bring.",
        ),
        Mistake(
            "left out the median prompts",
            lambda median_tokens, mean_tokens, share: mean_tokens / (1 - share),
            "That makes the other prompts supply the whole mean. Those at the median supply part.",
        ),
        Mistake(
            "weighted the median by the other share",
            lambda median_tokens, mean_tokens, share: mean_tokens / (1 - share) - median_tokens,
            "That weights the median by 1 − `share`. The prompts at the median are `share` of "
            "them.",
        ),
    ],
    hints=(
        "Write the mean of two lengths, each weighted by its share.",
        "The mean is share × median + (1 − share) × the other length.",
        "Subtract `share * median_tokens` from the mean, then divide by `1 - share`.",
    ),
)


def _draw_runs(rng: Generator) -> Inputs:
    runs = int(rng.integers(12, 30))
    return {
        "heavy": rng.lognormal(4.6, 0.4, runs).round(),
        "gaussian": rng.lognormal(4.8, 0.3, runs).round(),
        "picks": rng.integers(runs, size=(400, runs)),
    }


def _ends(ratios: np.ndarray, outside: float = 0.05) -> tuple[float, float]:
    low, high = np.quantile(ratios, [outside / 2, 1 - outside / 2])
    return float(low), float(high)


def _ratios(heavy: np.ndarray, gaussian: np.ndarray, picks: np.ndarray) -> np.ndarray:
    return heavy[picks].mean(axis=1) / gaussian[picks].mean(axis=1)


def _resampling_resamples(heavy: np.ndarray, gaussian: np.ndarray, picks: np.ndarray) -> tuple:
    ratios = []
    for row in picks:
        heavy, gaussian = heavy[row], gaussian[row]
        ratios.append(heavy.mean() / gaussian.mean())
    return _ends(np.array(ratios))


RATIO_INTERVAL = Task(
    name="ratio_interval",
    points=2,
    draw=_draw_runs,
    answer=lambda heavy, gaussian, picks: h20.ratio_interval(heavy, gaussian, picks),
    library=[h20.ratio_interval],
    abs_tol=0.0051,  # two decimal places pass
    mistakes=[
        Mistake(
            "gave the spread of single runs",
            lambda heavy, gaussian, picks: _ends(heavy / gaussian),
            "That is how far single runs scatter. The interval is for the ratio of means, which "
            "is steadier. Compute that ratio once for each row of `picks`.",
        ),
        Mistake(
            "averaged the ratios",
            lambda heavy, gaussian, picks: _ends((heavy / gaussian)[picks].mean(axis=1)),
            "That averages each run's ratio, which a small divisor inflates. Average, then divide.",
        ),
        Mistake(
            "gave a 90% interval",
            lambda heavy, gaussian, picks: _ends(_ratios(heavy, gaussian, picks), 0.1),
            "That leaves out 5% at each end. A 95% interval leaves out 5% in all.",
        ),
        Mistake(
            "gave shares to np.percentile",
            lambda heavy, gaussian, picks: np.percentile(
                _ratios(heavy, gaussian, picks), [0.025, 0.975]
            ),
            "`np.percentile` counts from 0 to 100, and `np.quantile` from 0 to 1.",
        ),
        Mistake(
            "ratio upside down",
            lambda heavy, gaussian, picks: h20.ratio_interval(gaussian, heavy, picks),
            "That divides Gaussian by heavy. Turn the ratio over.",
        ),
        Mistake(
            "averaged the whole table",
            lambda heavy, gaussian, picks: _ends(heavy[picks].mean() / gaussian[picks].mean()),
            "That averages all the resamples into one ratio. Use `axis=1` to get one for each row.",
        ),
        Mistake(
            "averaged down the columns",
            lambda heavy, gaussian, picks: _ends(heavy[picks].mean(0) / gaussian[picks].mean(0)),
            "That averages down the columns of `picks`. Each row is one resample.",
        ),
        Mistake(
            "resampled only the heavy runs",
            lambda heavy, gaussian, picks: _ends(heavy[picks].mean(1) / gaussian.mean()),
            "That resamples only the heavy runs. Use the same row of `picks` for both arrays.",
        ),
        Mistake(
            "gave the extremes",
            lambda heavy, gaussian, picks: _ends(_ratios(heavy, gaussian, picks), 0),
            "Those are the lowest and highest ratios. Leave out 2.5% of them at each end.",
        ),
        Mistake(
            "gave the middle half",
            lambda heavy, gaussian, picks: _ends(_ratios(heavy, gaussian, picks), 0.5),
            "That leaves out 25% at each end. As a share, 2.5% is 0.025.",
        ),
        Mistake(
            "put the ends in the wrong order",
            lambda heavy, gaussian, picks: h20.ratio_interval(heavy, gaussian, picks)[::-1],
            "The two ends are swapped. Give the lower one first.",
        ),
        Mistake(
            "divided the percentiles",
            lambda heavy, gaussian, picks: np.divide(
                _ends(heavy[picks].mean(1)), _ends(gaussian[picks].mean(1))
            ),
            "That takes percentiles first and divides afterwards. Find each row's ratio first.",
        ),
        Mistake(
            "overwrote the runs",
            _resampling_resamples,
            "That overwrites `heavy` and `gaussian` in the loop, so each resample is drawn from "
            "the last. Give the resample a name of its own.",
        ),
        Mistake(
            "cut 5% from the top",
            lambda **runs: np.quantile(_ratios(**runs), [0.025, 0.95]),
            "That leaves out 5% at the top. Leave out 2.5% at each end.",
        ),
        Mistake(
            "divided medians",
            lambda heavy, gaussian, picks: _ends(
                np.median(heavy[picks], axis=1) / np.median(gaussian[picks], axis=1)
            ),
            "That divides each resample's medians. Divide its means.",
        ),
        Mistake(
            "did not resample",
            lambda heavy, gaussian, picks: _ends(heavy.mean() / gaussian.mean()),
            "That is one ratio, from all the runs. Use each row of `picks` to choose the runs, as "
            "in `heavy[row]`.",
        ),
        Mistake(
            "kept only the last ratio",
            lambda **runs: _ends(_ratios(**runs)[-1]),
            "That is the last row's ratio alone. Make the list before the loop, and append to it.",
        ),
    ],
    hints=(
        "`heavy[picks]` is a table with one resample of the runs in each row.",
        "Take each row's mean for both distributions and divide: one ratio for each row.",
        "Divide `heavy[picks].mean(axis=1)` by the same for `gaussian`, then use `np.quantile`.",
    ),
)
