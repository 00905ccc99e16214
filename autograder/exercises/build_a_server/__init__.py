"""Lesson 15: a scheduler in five stages, and the choice of its token budget."""

from autograder.exercises.build_a_server.budget import CHOOSE_BUDGET
from autograder.exercises.build_a_server.stages import STAGES

TASKS = [*STAGES, CHOOSE_BUDGET]
