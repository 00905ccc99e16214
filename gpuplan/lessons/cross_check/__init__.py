"""Figures for lesson 12."""

from gpuplan.lessons.cross_check.bursts import replays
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
    "TEMPTING_RATIO",
    "beside_the_source",
    "errors_caught",
    "one_second",
    "overshoot_curves",
    "overshoot_held",
    "plan_sheet",
    "replays",
    "sliders",
    "supply_and_demand",
    "token_ratio",
    "trial",
    "what_the_margin_buys",
    "where_it_comes_from",
]
