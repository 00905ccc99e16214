"""Find the week in which a history's growth changed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import Inputs, Mistake, Task
from autograder.exercises.growth_and_lead_time.rates import Array
from gpuplan.growth import WEEKS_PER_MONTH

FEWEST_WEEKS = 8  # on each side of the change


class Lines(NamedTuple):
    """One fitted line for each week at which the history might be cut."""

    slopes: Array
    misfits: Array


def _lines(values: Array, inside: NDArray[np.bool_]) -> Lines:
    """Least squares on the weeks that each row of `inside` picks, all rows at once."""

    def centred(column: NDArray) -> Array:
        means = (inside * column).sum(axis=1) / inside.sum(axis=1)
        return inside * (column - means[:, None])

    x, y = centred(np.arange(len(values))), centred(values)
    slopes = (x * y).sum(axis=1) / (x * x).sum(axis=1)
    return Lines(slopes, ((y - slopes[:, None] * x) ** 2).sum(axis=1))


def _cut_with_least(
    score: Callable[[Lines, Lines], Array], scale: Callable[[Array], Array] = np.log
) -> Callable[..., int]:
    """The week at which the lines before and after it have the lowest `score`."""

    def week(weekly_peaks_rps: Array) -> int:
        values, weeks = scale(weekly_peaks_rps), np.arange(len(weekly_peaks_rps))
        cuts = weeks[FEWEST_WEEKS:-FEWEST_WEEKS, None]
        scores = score(_lines(values, weeks <= cuts), _lines(values, weeks >= cuts))
        return FEWEST_WEEKS + int(scores.argmin())

    return week


def _total_misfit(before: Lines, after: Lines) -> Array:
    return before.misfits + after.misfits


_best_cut = _cut_with_least(_total_misfit)
_most_unlike_slopes = _cut_with_least(lambda before, after: -abs(before.slopes - after.slopes))


def _farthest_from_chord(weekly_peaks_rps: Array) -> int:
    logs = np.log(weekly_peaks_rps)
    return int(abs(logs - np.linspace(logs[0], logs[-1], len(logs))).argmax())


def _draw_bent_history(rng: Generator) -> Inputs:
    """Redrawn until three sound methods agree, so that none of them loses marks by luck."""
    while True:
        weeks_before, weeks_after = rng.integers(FEWEST_WEEKS + 2, 25, 2)
        monthly_factors = rng.permutation(rng.uniform([1.0, 1.18], [1.05, 1.3]))
        months = np.arange(-weeks_before, weeks_after + 1) / WEEKS_PER_MONTH
        trend_rps = rng.uniform(100, 300) * np.where(months < 0, *monthly_factors) ** months
        peaks_rps = np.round(trend_rps * rng.lognormal(0, 0.01, len(months)), 1)
        others = _most_unlike_slopes(peaks_rps), _farthest_from_chord(peaks_rps)
        if _best_cut(peaks_rps) == weeks_before and all(abs(w - weeks_before) <= 1 for w in others):
            return {"weekly_peaks_rps": peaks_rps}


def _largest(sizes: Callable[[Array], Array]) -> Callable[..., int]:
    return lambda weekly_peaks_rps: int(sizes(weekly_peaks_rps).argmax()) + 1


def _reported_as(result: Callable[[int, Array], float]) -> Callable[..., float]:
    return lambda weekly_peaks_rps: result(_best_cut(weekly_peaks_rps), weekly_peaks_rps)


WEEK_OF_CHANGE = Task(
    name="week_of_change",
    points=3,
    draw=_draw_bent_history,
    draws=6,
    answer=_best_cut,
    library=[],
    abs_tol=2,
    mistakes=[
        Mistake(
            "no logarithm",
            _cut_with_least(_total_misfit, scale=np.asarray),
            "That fits straight lines to the peaks themselves, which curve even when growth is "
            "steady. Fit the lines to their logarithms.",
        ),
        Mistake(
            "largest jump",
            _largest(np.diff),
            "That is the week with the largest rise, which comes when the service is large and "
            "growing fast. Look for the week at which the slope of the logarithms changes.",
        ),
        Mistake(
            "fastest week",
            _largest(lambda peaks: np.diff(np.log(peaks))),
            "That is the week with the fastest growth, and noise decides which week that is. "
            "Compare all the weeks before a cut with all the weeks after it.",
        ),
        Mistake(
            "sharpest bend in three weeks",
            _largest(lambda peaks: abs(np.diff(np.log(peaks), 2))),
            "That compares each week's growth with the next, and noise changes it as much as the "
            "real turn does. Use all the weeks on each side of a cut.",
        ),
        Mistake(
            "worst cut",
            _cut_with_least(lambda before, after: -_total_misfit(before, after)),
            "That is the cut at which two lines fit worst. Look for the smallest misfit.",
        ),
        Mistake(
            "judged only the earlier line",
            _cut_with_least(lambda before, _: before.misfits),
            "That is always the first cut that you try. Count the misfit of the later line too, "
            "and check that a better cut replaces the one that you have.",
        ),
        Mistake(
            "judged only the later line",
            _cut_with_least(lambda _, after: after.misfits),
            "That is always the last cut that you try. Count the misfit of the earlier line too, "
            "and remember the lowest misfit along with its week.",
        ),
        Mistake(
            "place among the cuts",
            _reported_as(lambda week, _: week - FEWEST_WEEKS),
            "That is the best cut's place in your list of cuts, which does not start at week 0. "
            "Return its position in the history.",
        ),
        Mistake(
            "weeks ago",
            _reported_as(lambda week, peaks: len(peaks) - 1 - week),
            "That counts back from the latest week. Count from the oldest, which is week 0.",
        ),
        Mistake(
            "in months",
            _reported_as(lambda week, _: week / WEEKS_PER_MONTH),
            "That is the time of the change in months. Return its week.",
        ),
        Mistake(
            "returned the peak",
            _reported_as(lambda week, peaks: peaks[week]),
            "That is the peak in the right week. Return the week's position in the array.",
        ),
        Mistake(
            "middle of the history",
            lambda weekly_peaks_rps: len(weekly_peaks_rps) // 2,
            "That is the middle of the history. The change may be anywhere, so try every week.",
        ),
        Mistake(
            "returned the misfit",
            lambda weekly_peaks_rps: 0,
            "That is close to 0 for every history. Remember the week of the least misfit, and "
            "return that week rather than the misfit.",
        ),
    ],
    hints=(
        "One straight line fits the logarithms badly. How many would fit them well, and how "
        "could you tell a good guess at the week from a bad one?",
        "Suppose that you cut the history at some week, and fit a line to each part. Their "
        "misfits are both small only if the cut is in the right place.",
        "Loop over the weeks that have at least eight on each side. For each, fit one line to the "
        "logarithms up to it and another from it on, and add their misfits. Return the week with "
        "the smallest total.",
    ),
)
