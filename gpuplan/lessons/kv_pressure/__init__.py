"""Figures and tables for lesson 06."""

from gpuplan.lessons.kv_pressure.cache import cache_filling, fullest_share, sliders
from gpuplan.lessons.kv_pressure.experiments import (
    TEMPTING_FACTOR,
    TEMPTING_PREEMPTIONS,
    occupancy,
    prompt_tails,
    run_lengths,
    summary,
)
from gpuplan.lessons.kv_pressure.published import beside_blis, three_experiments

__all__ = [
    "TEMPTING_FACTOR",
    "TEMPTING_PREEMPTIONS",
    "beside_blis",
    "cache_filling",
    "fullest_share",
    "occupancy",
    "prompt_tails",
    "run_lengths",
    "sliders",
    "summary",
    "three_experiments",
]
