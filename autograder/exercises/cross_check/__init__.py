"""Lesson 12, exercise F: two checks on a plan, an audit, and a sizing rule put to the test."""

from autograder.exercises.cross_check.audit import AUDIT
from autograder.exercises.cross_check.finale import NODES_TO_BUY
from autograder.exercises.cross_check.own_plan import MY_CHECKS, marker_notes
from autograder.exercises.cross_check.two_checks import GPU_TIME, TOKEN_MARGIN

__all__ = ["TASKS", "marker_notes"]

TASKS = [TOKEN_MARGIN, GPU_TIME, MY_CHECKS, AUDIT, NODES_TO_BUY]
