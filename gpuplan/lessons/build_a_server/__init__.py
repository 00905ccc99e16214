"""Figures and tables for lesson 15."""

from gpuplan.lessons.build_a_server.budgets import sliders
from gpuplan.lessons.build_a_server.h100 import Replays, errors, replays, step_costs, ttft_over_time
from gpuplan.lessons.build_a_server.toy import five_servers, the_loop, toy_trace, watch
from gpuplan.scheduling import toy_step_ms

TEMPTING_TTFT_MS = (80, "That expects four places to clear the queue four times as fast.")
TEMPTING_GAP_MS = (14, "That is a step in which four requests decode. Some steps hold more.")

__all__ = [
    "Replays",
    "errors",
    "five_servers",
    "replays",
    "sliders",
    "step_costs",
    "the_loop",
    "toy_step_ms",
    "toy_trace",
    "ttft_over_time",
    "watch",
]
