"""Lesson 11, exercise E: what each lever does to a node, to the fleet and to the budget."""

from autograder.exercises.efficiency_levers.combinations import SAVINGS
from autograder.exercises.efficiency_levers.own_budget import FIRST_YEAR_USD, marker_notes
from autograder.exercises.efficiency_levers.reuse import HIT_RATE
from autograder.exercises.efficiency_levers.speedup import OVERALL_SPEEDUP

__all__ = ["TASKS", "marker_notes"]

TASKS = [OVERALL_SPEEDUP, HIT_RATE, SAVINGS, FIRST_YEAR_USD]
