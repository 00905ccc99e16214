"""Figures for lesson 05."""

from gpuplan.lessons.utilization.fleets import (
    TEMPTING_NODES,
    burst_rates_rps,
    bursts,
    fleets_for_bursts,
    full_throughput_rps,
    pooling_and_batching,
    pooling_gains,
    surprises,
)
from gpuplan.lessons.utilization.one_server import (
    TEMPTING_TAIL_WAIT,
    TEMPTING_WAIT,
    even_and_clumped,
    formula_and_runs,
    longer_runs,
    sliders,
)

__all__ = [
    "TEMPTING_NODES",
    "TEMPTING_TAIL_WAIT",
    "TEMPTING_WAIT",
    "burst_rates_rps",
    "bursts",
    "even_and_clumped",
    "fleets_for_bursts",
    "formula_and_runs",
    "full_throughput_rps",
    "longer_runs",
    "pooling_and_batching",
    "pooling_gains",
    "sliders",
    "surprises",
]
