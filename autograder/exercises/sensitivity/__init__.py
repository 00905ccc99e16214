"""Lesson 10, exercise D: vary, rank, combine, choose a measurement, and read your own notes."""

from autograder.exercises.sensitivity.futures import CHANCE_TOO_SMALL, FLEET_FOR_RISK
from autograder.exercises.sensitivity.measuring import BEST_MEASUREMENT
from autograder.exercises.sensitivity.own_ranges import MY_RANGES, marker_notes
from autograder.exercises.sensitivity.tornado import RANKED, VARY

__all__ = ["TASKS", "marker_notes"]

TASKS = [VARY, RANKED, CHANCE_TOO_SMALL, FLEET_FOR_RISK, BEST_MEASUREMENT, MY_RANGES]
