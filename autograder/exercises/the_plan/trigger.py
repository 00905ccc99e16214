"""The peak at which the next order is due."""

import math
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from autograder.scenario.facts import SCHEME_OF_SPARES
from gpuplan import growth
from gpuplan.growth import DAYS_PER_MONTH, WEEKS_PER_MONTH


def _draw_fleet(rng: Generator) -> Inputs:
    return {
        "nodes": int(rng.integers(10, 40)),
        "spares": int(rng.integers(1, 3)),
        "capacity_rps": int(rng.integers(6, 25)),
        "utilization": int(rng.integers(56, 82)) / 100,
        "growth_per_month": int(rng.integers(5, 15)) / 100,
        "lead_time_weeks": int(rng.integers(6, 20)),
        "safety_weeks": int(rng.integers(2, 6)),
    }


def _trigger_rps(
    nodes: int, spares: int, capacity_rps: float, utilization: float, **notice: float
) -> float:
    limit_rps = growth.fleet_limit_rps(
        nodes, capacity_rps=capacity_rps, utilization=utilization, scheme=SCHEME_OF_SPARES[spares]
    )
    return limit_rps / growth.headroom(**notice)


def _trigger_with(**changes: Any) -> Callable[..., float]:
    return lambda **fleet: _trigger_rps(**fleet | changes)


def _gone_back(back: Callable[[float, float, float], float]) -> Callable[..., float]:
    """`back` takes the fleet's limit, the growth in a month, and the weeks of notice."""

    def trigger_rps(**fleet: Any) -> float:
        limit_rps = _trigger_with(growth_per_month=0)(**fleet)
        weeks = fleet["lead_time_weeks"] + fleet["safety_weeks"]
        return back(limit_rps, fleet["growth_per_month"], weeks)

    return trigger_rps


def _after_months(back: Callable[[float, float, float], float]) -> Callable[..., float]:
    return _gone_back(lambda limit, rate, weeks: back(limit, rate, weeks / WEEKS_PER_MONTH))


def _changing(change: Callable[[dict[str, Any]], dict[str, Any]]) -> Callable[..., float]:
    return lambda **fleet: _trigger_rps(**fleet | change(fleet))


TRIGGER_RPS = Task(
    name="trigger_rps",
    points=2,
    unit="requests/s",
    draw=_draw_fleet,
    answer=_trigger_rps,
    library=["gpuplan.plan.triggers:reorder_peak_rps", growth.fleet_limit_rps, growth.headroom],
    rel_tol=0.006,  # lets a month be 52 / 12 or 4.35 weeks
    mistakes=[
        Mistake(
            "the limit itself",
            _trigger_with(growth_per_month=0),
            "That is the fleet's limit. If you order only when the peak gets there, the nodes "
            "arrive a whole lead time too late.",
        ),
        Mistake(
            "left out the safety",
            _trigger_with(safety_weeks=0),
            "If you order at that peak, the nodes arrive on the very day they are needed. Allow "
            "for the weeks of safety too.",
        ),
        Mistake(
            "left out the lead time",
            _trigger_with(lead_time_weeks=0),
            "That allows only for the safety. The peak also grows during the lead time.",
        ),
        Mistake(
            "subtracted the safety",
            _changing(
                lambda f: {
                    "lead_time_weeks": f["lead_time_weeks"] - f["safety_weeks"],
                    "safety_weeks": 0,
                }
            ),
            "That takes the safety off the lead time. Safety means ordering earlier, so add it.",
        ),
        Mistake(
            "counted the spares",
            _trigger_with(spares=0),
            "That counts the spares as working nodes, so none would be left for a failure. Set "
            "them aside first.",
        ),
        Mistake(
            "added the spares",
            _changing(lambda fleet: {"nodes": fleet["nodes"] + 2 * fleet["spares"]}),
            "That adds the spares to `nodes`, which already includes them. Take them off.",
        ),
        Mistake(
            "always one spare",
            _trigger_with(spares=1),
            "That always sets one node aside, as the example does. Use the argument `spares`.",
        ),
        Mistake(
            "left out the utilization",
            _trigger_with(utilization=1),
            "That runs every node at its full capacity. The limit is at the target utilization.",
        ),
        Mistake(
            "every node at full capacity",
            _trigger_with(utilization=1, spares=0),
            "That starts from all the nodes at their full capacity. The fleet's limit sets the "
            "spares aside, and runs the rest at the target utilization.",
        ),
        Mistake(
            "divided by the utilization",
            _changing(lambda fleet: {"utilization": 1 / fleet["utilization"]}),
            "Dividing by the utilization gives each node more than its capacity. You divided in "
            "Task 1 to find nodes, and here you are going the other way.",
        ),
        Mistake(
            "a month of four weeks",
            _gone_back(lambda limit, rate, weeks: limit / (1 + rate) ** (weeks / 4)),
            "That takes a month to be four weeks, and it is longer. Use `WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "weeks taken as days",
            _gone_back(lambda limit, rate, weeks: limit / (1 + rate) ** (weeks / DAYS_PER_MONTH)),
            "That divides the wait by the days in a month, but the wait is in weeks. Use "
            "`WEEKS_PER_MONTH`.",
        ),
        Mistake(
            "growth taken as a percentage",
            _changing(lambda fleet: {"growth_per_month": fleet["growth_per_month"] / 100}),
            "That allows for almost no growth. `growth_per_month` is already a share, such as "
            "0.08, so do not divide it by 100.",
        ),
        Mistake(
            "weeks taken as months",
            _gone_back(lambda limit, rate, weeks: limit / (1 + rate) ** weeks),
            "That applies a month's growth in every week. Turn the weeks into months first.",
        ),
        Mistake(
            "multiplied by the weeks in a month",
            _gone_back(lambda limit, rate, weeks: limit / (1 + rate) ** (weeks * WEEKS_PER_MONTH)),
            "That multiplies the weeks by `WEEKS_PER_MONTH`. There are fewer months than weeks, "
            "so divide.",
        ),
        Mistake(
            "shared a month's growth among its weeks",
            _gone_back(lambda limit, rate, weeks: limit / (1 + rate / WEEKS_PER_MONTH) ** weeks),
            "Dividing a month's growth among its weeks, and then compounding it, gives too much "
            "growth. Keep the monthly rate, and turn the weeks into months.",
        ),
        Mistake(
            "growth that does not compound",
            _after_months(lambda limit, rate, months: limit / (1 + rate * months)),
            "That adds the same growth each month. Each month's growth builds on the last, so "
            "the factor is a power.",
        ),
        Mistake(
            "took off each month's growth",
            _after_months(lambda limit, rate, months: limit * (1 - rate * months)),
            "That subtracts a share of the limit for each month. Find the factor by which the "
            "peak grows, with compounding, and divide the limit by it.",
        ),
        Mistake(
            "took off the whole growth",
            _after_months(lambda limit, rate, months: limit * (2 - (1 + rate) ** months)),
            "Taking 30% off does not undo adding 30%. Divide the limit by the factor of growth.",
        ),
        Mistake(
            "shrank by the growth rate",
            _after_months(lambda limit, rate, months: limit * (1 - rate) ** months),
            "Taking 10% off does not undo adding 10%. To go back a month, divide by 1 + growth.",
        ),
        Mistake(
            "one month's growth",
            _after_months(lambda limit, rate, _: limit / (1 + rate)),
            "That goes back only one month. Go back by the whole lead time plus safety.",
        ),
        Mistake(
            "multiplied by the months",
            _after_months(lambda limit, rate, months: limit / ((1 + rate) * months)),
            "That multiplies 1 + growth by the months. To compound it, raise it to that power "
            "with `**`.",
        ),
        Mistake(
            "left the 1 out of the growth",
            _after_months(lambda limit, rate, months: limit / rate**months),
            "`growth_per_month` is a share, such as 0.08. The factor for one month is 1 plus that.",
        ),
        Mistake(
            "whole months, rounded down",
            _after_months(lambda limit, rate, months: limit / (1 + rate) ** math.floor(months)),
            "That drops the last part of a month, as `//` does. A power can be a fraction.",
        ),
        Mistake(
            "whole months, rounded up",
            _after_months(lambda limit, rate, months: limit / (1 + rate) ** math.ceil(months)),
            "That rounds the wait up to whole months. A power can be a fraction.",
        ),
        Mistake(
            "multiplied by the growth",
            _after_months(lambda limit, rate, months: limit * (1 + rate) ** months),
            "That trigger is above the fleet's limit, so it would fire after the fleet had run "
            "short. Go back in time from the limit.",
        ),
    ],
    hints=(
        "Find the fleet's limit first. Then work backwards in time from the day it is reached.",
        "By what factor does the peak grow while you wait? Growth compounds by the month, and "
        "the wait is given in weeks.",
        "The limit is the working nodes × capacity × utilization. Divide it by (1 + growth) to "
        "the power of the months in the lead time plus safety.",
    ),
)
