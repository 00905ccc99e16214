"""Lesson 09, exercise C: the fleet by hand, its price and trigger, and the student's own brief."""

from autograder.exercises.the_plan.own_brief import BRIEF_INPUTS
from autograder.exercises.the_plan.own_decision import DECISION, marker_notes
from autograder.exercises.the_plan.price import COSTS
from autograder.exercises.the_plan.stages import FLEET_STAGES, ONE_LINE_NODES
from autograder.exercises.the_plan.trigger import TRIGGER_RPS

__all__ = ["TASKS", "marker_notes"]

TASKS = [FLEET_STAGES, ONE_LINE_NODES, COSTS, TRIGGER_RPS, BRIEF_INPUTS, DECISION]
