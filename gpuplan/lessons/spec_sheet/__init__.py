"""Figures and tables for lesson 14."""

from gpuplan.lessons.spec_sheet.figures import (
    experts_read,
    inside_a_gpu,
    memory_bars,
    roofline_plot,
)
from gpuplan.lessons.spec_sheet.picker import sliders
from gpuplan.lessons.spec_sheet.published import (
    against_published,
    beside_the_estimate,
    more_gpus,
    published_run,
)
from gpuplan.lessons.spec_sheet.sheets import gpu_sheet, measured_decode_ms, mixture, model_sheet

TEMPTING_USERS = (12, "That doubles the users, but they get only the memory that is left over.")
TEMPTING_STEP_MS = (440, "That serves the users one after another, with a step for each.")
TEMPTING_ITL_MS = (4.35, "That divides the whole step among the GPUs, but only part of it divides.")
TEMPTING_GB = (22, "That would hold for a dense model, whose users all need the same weights.")

__all__ = [
    "against_published",
    "beside_the_estimate",
    "experts_read",
    "gpu_sheet",
    "inside_a_gpu",
    "measured_decode_ms",
    "memory_bars",
    "mixture",
    "model_sheet",
    "more_gpus",
    "published_run",
    "roofline_plot",
    "sliders",
]
