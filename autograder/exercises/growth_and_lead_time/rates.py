"""Compound growth: the headroom that a rate calls for, and the rate that a history shows."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import forecast, growth, worked_example
from gpuplan.growth import DAYS_PER_MONTH, WEEKS_PER_MONTH

Array = NDArray[np.float64]
MONTH_TOLERANCE = 0.006  # lets a month be 52 / 12 or 4.35 weeks, but not 4 weeks


def draw_notice(rng: Generator) -> Inputs:
    return {
        "growth_per_month": int(rng.integers(4, 16)) / 100,
        "lead_time_weeks": int(rng.integers(8, 27)),
        "safety_weeks": int(rng.integers(2, 7)),
    }


def _headroom_by(formula: Callable[[float, float, float], float]) -> Callable[..., float]:
    return lambda growth_per_month, lead_time_weeks, safety_weeks: formula(
        growth_per_month, lead_time_weeks, safety_weeks
    )


HEADROOM = Task(
    name="headroom",
    points=2,
    draw=draw_notice,
    answer=growth.headroom,
    library=[growth.headroom, growth.growth_factor],
    rel_tol=MONTH_TOLERANCE,
    edge_cases=[
        EdgeCase(
            {
                "growth_per_month": -0.05,
                "lead_time_weeks": worked_example.LEAD_TIME_WEEKS,
                "safety_weeks": worked_example.SAFETY_WEEKS,
            },
            "A shrinking service must still carry today's peak.",
        )
    ],
    mistakes=[
        Mistake(
            "growth did not compound",
            _headroom_by(lambda rate, lead, safety: 1 + rate * (lead + safety) / WEEKS_PER_MONTH),
            "That adds the same amount every month. Each month grows from the month before, "
            "so the number of months belongs in a power.",
        ),
        Mistake(
            "weeks taken as months",
            _headroom_by(lambda rate, lead, safety: (1 + rate) ** (lead + safety)),
            "That applies a month's growth every week. Convert the weeks to months first.",
        ),
        Mistake(
            "a month of four weeks",
            _headroom_by(lambda rate, lead, safety: (1 + rate) ** ((lead + safety) / 4)),
            "That takes a month as four weeks, which gives a year 13 months. "
            "Use `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "left out safety",
            _headroom_by(lambda rate, lead, _: growth.headroom(rate, lead)),
            "That covers the lead time alone. Traffic also grows through the weeks of safety.",
        ),
        Mistake(
            "multiplied by the weeks in a month",
            _headroom_by(
                lambda rate, lead, safety: (1 + rate) ** ((lead + safety) * WEEKS_PER_MONTH)
            ),
            "There are fewer months than weeks. Divide by `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "divided after the power",
            _headroom_by(
                lambda rate, lead, safety: max(1, (1 + rate) ** (lead + safety) / WEEKS_PER_MONTH)
            ),
            "Python takes the power before it divides. Work out the months on a line of their own.",
        ),
        Mistake(
            "returned the increase",
            _headroom_by(lambda rate, lead, safety: growth.headroom(rate, lead, safety) - 1),
            "That is the increase. Return the factor that multiplies the fleet.",
        ),
        Mistake(
            "a month of 30 days",
            _headroom_by(lambda rate, lead, safety: (1 + rate) ** ((lead + safety) * 7 / 30)),
            "That takes a month as 30 days, which is a little short. Use `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "left out lead time",
            _headroom_by(lambda rate, _, safety: growth.headroom(rate, safety)),
            "That covers the safety alone. Traffic also grows through the lead time.",
        ),
        Mistake(
            "subtracted safety",
            _headroom_by(lambda rate, lead, safety: growth.headroom(rate, lead - safety)),
            "That takes the safety off the lead time. Safety is extra time, so add it.",
        ),
        Mistake(
            "converted only the safety",
            _headroom_by(
                lambda rate, lead, safety: (1 + rate) ** (lead + safety / WEEKS_PER_MONTH)
            ),
            "That turns only the safety into months. Add the two times first, in brackets.",
        ),
        Mistake(
            "whole months, rounded down",
            _headroom_by(
                lambda rate, lead, safety: (1 + rate) ** ((lead + safety) // WEEKS_PER_MONTH)
            ),
            "That drops the last part of a month. A power need not be a whole number.",
        ),
        Mistake(
            "whole months, rounded up",
            _headroom_by(
                lambda rate, lead, safety: (
                    (1 + rate) ** math.ceil((lead + safety) / WEEKS_PER_MONTH)
                )
            ),
            "That rounds up to whole months. A power need not be a whole number.",
        ),
        Mistake(
            "multiplied by the months",
            _headroom_by(lambda rate, lead, safety: (1 + rate) * (lead + safety) / WEEKS_PER_MONTH),
            "That multiplies by the number of months. It belongs in a power, written `**`.",
        ),
        Mistake(
            "split the rate among the weeks",
            _headroom_by(
                lambda rate, lead, safety: (1 + rate / WEEKS_PER_MONTH) ** (lead + safety)
            ),
            "That divides a month's growth among its weeks, which then compound to more than the "
            "month's. Keep the monthly rate, and count the time in months.",
        ),
        Mistake(
            "growth taken as a percentage",
            _headroom_by(lambda rate, lead, safety: growth.headroom(rate / 100, lead, safety)),
            "Growth is already a share, such as 0.08, so do not divide it by 100.",
        ),
        Mistake(
            "never above 1",
            _headroom_by(lambda *_: 1.0),
            "That is always 1. Check that you raise 1 + growth to the power, and that you take "
            "the larger of the result and 1.",
        ),
    ],
    hints=(
        "At 10% a month, what multiplies today's peak after one month? After two?",
        "The rate is per month and the times are in weeks. A power need not be a whole number.",
        "Add the two times and divide by `WEEKS_PER_MONTH`. Raise 1 plus the growth to that "
        "power, and use `max` to keep the result from falling below 1.",
    ),
)


def _draw_history(rng: Generator) -> Inputs:
    months = np.arange(rng.integers(12, 40)) / WEEKS_PER_MONTH
    trend_rps = rng.uniform(40, 300) * rng.uniform(1.06, 1.2) ** months
    return {"weekly_peaks_rps": np.round(trend_rps * rng.lognormal(0, 0.06, len(months)), 1)}


def _fitted(weekly_peaks_rps: Array) -> float:
    slope, _, _ = forecast.log_trend(weekly_peaks_rps)
    return float(np.expm1(slope))


def _from_two_weeks(weekly_peaks_rps: Array) -> float:
    months = (len(weekly_peaks_rps) - 1) / WEEKS_PER_MONTH
    return (weekly_peaks_rps[-1] / weekly_peaks_rps[0]) ** (1 / months) - 1


def _fitted_then(spoil: Callable[[float], float]) -> Callable[..., float]:
    return lambda weekly_peaks_rps: spoil(_fitted(weekly_peaks_rps))


def _line_through(values: Array) -> Array:
    """The slope and the intercept, against months."""
    return np.polyfit(np.arange(len(values)) / WEEKS_PER_MONTH, values, 1)


FITTED_GROWTH = Task(
    name="fitted_growth",
    points=2,
    unit="a month",
    draw=_draw_history,
    answer=_fitted,
    library=[forecast.fit_growth, forecast.log_trend],
    abs_tol=0.001,  # three decimals pass, as in the example
    rel_tol=MONTH_TOLERANCE,
    mistakes=[
        Mistake(
            "first and last week only",
            _from_two_weeks,
            "That uses the first and last weeks alone, and all their noise. Fit every week.",
        ),
        Mistake(
            "growth per week",
            _fitted_then(lambda rate: (1 + rate) ** (1 / WEEKS_PER_MONTH) - 1),
            "That is the growth in a week. Measure time in months before you fit.",
        ),
        Mistake(
            "a month of four weeks",
            _fitted_then(lambda rate: (1 + rate) ** (4 / WEEKS_PER_MONTH) - 1),
            "That takes a month as four weeks. Use `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "weekly growth added up",
            _fitted_then(lambda rate: WEEKS_PER_MONTH * ((1 + rate) ** (1 / WEEKS_PER_MONTH) - 1)),
            "That adds up the weeks of a month, but they compound. Fit with time in months.",
        ),
        Mistake(
            "time ran backwards",
            _fitted_then(lambda rate: 1 / (1 + rate) - 1),
            "That runs time backwards. The oldest peak is first, so x must rise along the array.",
        ),
        Mistake(
            "a percentage",
            _fitted_then(lambda rate: 100 * rate),
            "That is a percentage. Return a share: 0.08 for 8%.",
        ),
        Mistake(
            "returned the slope",
            _fitted_then(math.log1p),
            "That is the slope of the logarithm, log(1 + growth). Undo the logarithm.",
        ),
        Mistake(
            "returned the factor",
            _fitted_then(lambda rate: 1 + rate),
            "That is the monthly factor, 1 + growth. Return the growth alone.",
        ),
        Mistake(
            "mixed two logarithms",
            _fitted_then(lambda rate: math.expm1(math.log10(1 + rate))),
            "That takes logarithms to base 10 and undoes them with `exp`. Use `np.log`.",
        ),
        Mistake(
            "a month of 30 days",
            _fitted_then(lambda rate: (1 + rate) ** (30 / DAYS_PER_MONTH) - 1),
            "That takes a month as 30 days, which is a little short. Use `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "multiplied by the weeks in a month",
            _fitted_then(lambda rate: (1 + rate) ** WEEKS_PER_MONTH**-2 - 1),
            "There are fewer months than weeks. Divide the week numbers by `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "no logarithm",
            lambda weekly_peaks_rps: _line_through(weekly_peaks_rps)[0],
            "That is the slope of the peaks themselves, in requests/s gained each month. Fit the "
            "line to their logarithms.",
        ),
        Mistake(
            "undid a logarithm that was never taken",
            lambda weekly_peaks_rps: np.expm1(_line_through(weekly_peaks_rps)[0]),
            "That undoes a logarithm that you never took. Fit the line to `np.log` of the peaks.",
        ),
        Mistake(
            "slope over the first peak",
            lambda weekly_peaks_rps: _line_through(weekly_peaks_rps)[0] / weekly_peaks_rps[0],
            "That fits a straight line to the peaks themselves, which curve upwards. Fit it to "
            "their logarithms.",
        ),
        Mistake(
            "took the intercept",
            lambda weekly_peaks_rps: np.expm1(_line_through(np.log(weekly_peaks_rps))[1]),
            "That uses the line's intercept. `np.polyfit` returns the slope first.",
        ),
    ],
    hints=(
        "Compound growth is a straight line once you take logarithms. What is its slope?",
        "`np.polyfit(x, y, 1)` returns the slope and then the intercept. With x in months, the "
        "slope is log(1 + growth).",
        "Number the weeks with `np.arange` and convert them to months. Fit the logarithm of the "
        "peaks against those, take the exponential of the slope, and subtract 1.",
    ),
)
