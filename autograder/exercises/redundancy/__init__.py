"""Lesson 07: spares, the chance of too few nodes, and the loss of a zone."""

from autograder.exercises.redundancy.contracts import CHEAPEST_FLEET
from autograder.exercises.redundancy.spares import CHANCE_SHORT, FLEET_SIZES
from autograder.exercises.redundancy.zones import NODES_PER_ZONE, SURVIVOR_UTILIZATION

TASKS = [FLEET_SIZES, CHANCE_SHORT, CHEAPEST_FLEET, SURVIVOR_UTILIZATION, NODES_PER_ZONE]
