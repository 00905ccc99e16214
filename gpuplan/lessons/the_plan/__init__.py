"""Figures for lesson 09."""

from gpuplan.lessons.the_plan.orders import (
    TEMPTING_PEAK_RPS,
    next_order,
    time_to_cover,
    time_to_order,
    two_orders,
)
from gpuplan.lessons.the_plan.rounding import (
    TEMPTING_NODES,
    beside_the_source,
    both_methods,
    example,
    plan_at,
    sliders,
    two_roundings,
)

__all__ = [
    "TEMPTING_NODES",
    "TEMPTING_PEAK_RPS",
    "beside_the_source",
    "both_methods",
    "example",
    "next_order",
    "plan_at",
    "sliders",
    "time_to_cover",
    "time_to_order",
    "two_orders",
    "two_roundings",
]
