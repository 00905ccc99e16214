"""Figures for lesson 03."""

from gpuplan.lessons.traffic_model.hard_minutes import (
    burst,
    half_hour,
    heavy_stretch,
    on_time,
    real_bursts,
    two_peaks,
)
from gpuplan.lessons.traffic_model.logs import (
    counting_windows,
    rate_by_window,
    real_days,
    real_lengths,
    side_by_side,
    sliders,
    windows,
    worked_example,
)

__all__ = [
    "burst",
    "counting_windows",
    "half_hour",
    "heavy_stretch",
    "on_time",
    "rate_by_window",
    "real_bursts",
    "real_days",
    "real_lengths",
    "side_by_side",
    "sliders",
    "two_peaks",
    "windows",
    "worked_example",
]

TEMPTING_RATIO = (2, "That allows for day and night, but not for busy days or for bursts.")
TEMPTING_PERCENT = (100, "That would hold if the quiet seconds could make up for the busy ones.")
