"""What it costs to be early or late, when the need date is in doubt."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from autograder.exercises.growth_and_lead_time.rates import Array
from gpuplan import forecast


def _draw_costs(rng: Generator) -> Inputs:
    need_weeks = np.round(rng.lognormal(math.log(22), 0.25, 200), 1)
    return {
        "need_weeks": need_weeks,
        "arrival_week": int(rng.integers(16, 27)),
        "idle_usd_per_week": 1000 * int(rng.integers(5, 30)),
        "short_usd_per_week": 1000 * int(rng.integers(60, 300)),
    }


def _cost(need_weeks: Array, arrival_week: float, **prices: float) -> float:
    return sum(forecast.mistiming_costs_usd(need_weeks, arrival_week, **prices))


def _cost_by(formula: Callable[[Array, float, float], float]) -> Callable[..., float]:
    """A method in terms of the weeks early (negative when late) and the two prices."""
    return lambda need_weeks, arrival_week, idle_usd_per_week, short_usd_per_week: formula(
        need_weeks - arrival_week, idle_usd_per_week, short_usd_per_week
    )


MEAN_COST = Task(
    name="mean_cost_usd",
    points=2,
    unit="dollars",
    draw=_draw_costs,
    answer=_cost,
    library=[forecast.mistiming_costs_usd],
    mistakes=[
        Mistake(
            "cost of the mean date",
            lambda need_weeks, **rest: _cost(need_weeks.mean(keepdims=True), **rest),
            "That is the cost if the mean need date comes true. Cost each date, then average.",
        ),
        Mistake(
            "early and late swapped",
            _cost_by(lambda early, idle, short: np.maximum(short * early, -idle * early).mean()),
            "Early and late are swapped. Nodes stand idle when they arrive before the need.",
        ),
        Mistake(
            "negative costs",
            _cost_by(lambda early, idle, short: (idle * early - short * early).mean()),
            "That counts a negative number of weeks as a saving. Each case is early or late, "
            "and the other cost is zero.",
        ),
        Mistake(
            "lateness as a saving",
            _cost_by(lambda early, idle, short: (np.where(early > 0, idle, short) * early).mean()),
            "Your weeks late are negative, so being late saves money. Make them positive.",
        ),
        Mistake(
            "median cost",
            _cost_by(
                lambda early, idle, short: np.median(np.maximum(idle * early, -short * early))
            ),
            "That is the median, which ignores the few very costly cases. Take the mean.",
        ),
        Mistake(
            "only the cost of being late",
            _cost_by(lambda early, _, short: short * np.maximum(-early, 0).mean()),
            "That makes early nodes free. They are paid for while they wait.",
        ),
        Mistake(
            "summed the cases",
            lambda need_weeks, **rest: len(need_weeks) * _cost(need_weeks, **rest),
            "That adds up all the cases, but only one will happen. Take their mean.",
        ),
        Mistake(
            "only the cost of being early",
            _cost_by(lambda early, idle, _: idle * np.maximum(early, 0).mean()),
            "That makes late nodes free. Add the cost of the weeks for which you are short.",
        ),
        Mistake(
            "every week priced as idle",
            _cost_by(lambda early, idle, _: idle * np.abs(early).mean()),
            "That prices late weeks as idle ones. The two have different prices.",
        ),
        Mistake(
            "every week priced as short",
            _cost_by(lambda early, _, short: short * np.abs(early).mean()),
            "That prices early weeks as short ones. The two have different prices.",
        ),
        Mistake(
            "both prices for every week",
            _cost_by(lambda early, idle, short: (idle + short) * np.abs(early).mean()),
            "That charges both prices in every case. The nodes are either early or late.",
        ),
        Mistake(
            "one week in every case",
            _cost_by(lambda early, idle, short: (idle * (early > 0) + short * (early < 0)).mean()),
            "That charges for one week, however early or late the nodes are. Multiply each price "
            "by the number of weeks.",
        ),
        Mistake(
            "added two means",
            _cost_by(
                lambda early, idle, short: (
                    idle * early.clip(0).sum() / max(1, (early > 0).sum())
                    - short * early.clip(None, 0).sum() / max(1, (early < 0).sum())
                )
            ),
            "That adds the mean of the early cases to the mean of the late ones, as if both were "
            "certain. Take one mean over all the need dates.",
        ),
        Mistake(
            "whole weeks",
            _cost_by(
                lambda early, idle, short: (
                    np.where(early > 0, idle, short) * np.ceil(np.abs(early))
                ).mean()
            ),
            "That rounds up to whole weeks. Part of a week costs that part of the price.",
        ),
        Mistake(
            "worst case",
            _cost_by(lambda early, idle, short: np.maximum(idle * early, -short * early).max()),
            "That is the cost of the worst case. Take the mean of all the cases.",
        ),
        Mistake(
            "one week for being late",
            _cost_by(lambda early, idle, short: np.where(early >= 0, idle * early, short).mean()),
            "That charges for one week short, however late the nodes are. Multiply the price by "
            "the weeks late.",
        ),
        Mistake(
            "one week for being late or on time",
            _cost_by(lambda early, idle, short: np.where(early > 0, idle * early, short).mean()),
            "That charges for one week short whenever the nodes are not early. Multiply the price "
            "by the weeks late.",
        ),
        Mistake(
            "dropped part of a week",
            _cost_by(
                lambda early, idle, short: (
                    np.where(early > 0, idle, short) * np.floor(np.abs(early))
                ).mean()
            ),
            "That drops each part of a week, which costs that part of the price.",
        ),
        Mistake(
            "halved the two costs",
            lambda **inputs: _cost(**inputs) / 2,
            "That averages the idle cost with the short cost. Add the two, and average over the "
            "need dates.",
        ),
        Mistake(
            "only the last date",
            lambda need_weeks, **rest: _cost(need_weeks[-1:], **rest) / len(need_weeks),
            "That keeps only the last date's cost. Add each cost to your total, with `+=`.",
        ),
    ],
    hints=(
        "Take one need date. How many weeks do the nodes stand idle, and how many are you short?",
        "`np.maximum(x, 0)` keeps the positive entries of an array and sets the rest to zero.",
        "Subtract the arrival from each need date. Price the positive differences as idle weeks "
        "and the negative ones as short weeks, add the two, and take the mean.",
    ),
)
