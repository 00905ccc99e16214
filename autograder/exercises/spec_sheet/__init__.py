"""Lesson 14: what a model's size and a GPU's specification sheet allow."""

from autograder.exercises.spec_sheet.experts import WEIGHTS_READ_GB
from autograder.exercises.spec_sheet.fit import FEWEST_GPUS, USERS_AT_ONCE
from autograder.exercises.spec_sheet.speed import CROSSING_TOKENS, DECODE_STEP_MS, PREFILL_MS

TASKS = [USERS_AT_ONCE, DECODE_STEP_MS, PREFILL_MS, CROSSING_TOKENS, FEWEST_GPUS, WEIGHTS_READ_GB]
