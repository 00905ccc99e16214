"""Figures for lesson 12."""

from gpuplan.lessons.cross_check.bursts import (
    TEMPTING_NODES,
    arrivals,
    fleet_trials,
    three_fleets,
    two_peaks,
)
from gpuplan.lessons.cross_check.margin import (
    overshoot_curves,
    overshoot_held,
    trial,
    what_the_margin_buys,
)
from gpuplan.lessons.cross_check.pictures import one_second, supply_and_demand, where_it_comes_from
from gpuplan.lessons.cross_check.two_checks import (
    TEMPTING_FAULT,
    TEMPTING_RATIO,
    beside_the_source,
    errors_caught,
    plan_sheet,
    sliders,
    token_ratio,
)

__all__ = [
    "TEMPTING_FAULT",
    "TEMPTING_NODES",
    "TEMPTING_RATIO",
    "arrivals",
    "beside_the_source",
    "errors_caught",
    "fleet_trials",
    "one_second",
    "overshoot_curves",
    "overshoot_held",
    "plan_sheet",
    "sliders",
    "supply_and_demand",
    "three_fleets",
    "token_ratio",
    "trial",
    "two_peaks",
    "what_the_margin_buys",
    "where_it_comes_from",
]
