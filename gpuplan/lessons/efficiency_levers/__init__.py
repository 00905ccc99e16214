"""Figures for lesson 11."""

from gpuplan.lessons.efficiency_levers.at_work import cache_hits, long_prompt, three_levers
from gpuplan.lessons.efficiency_levers.on_the_h100 import (
    TEMPTING_SPEEDUP,
    h100_plan,
    measured_goodput,
    measured_steps,
    step_speedups,
)
from gpuplan.lessons.efficiency_levers.savings import (
    TEMPTING_GPUS,
    TEMPTING_SAVING,
    chunking,
    combinations,
    example_plan,
    first_and_last,
    plan_with,
    sliders,
)

__all__ = [
    "TEMPTING_GPUS",
    "TEMPTING_SAVING",
    "TEMPTING_SPEEDUP",
    "cache_hits",
    "chunking",
    "combinations",
    "example_plan",
    "first_and_last",
    "h100_plan",
    "long_prompt",
    "measured_goodput",
    "measured_steps",
    "plan_with",
    "sliders",
    "step_speedups",
    "three_levers",
]
