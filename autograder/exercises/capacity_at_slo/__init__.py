"""Lesson 04, exercise B: scoring a load test, judging it, and finding the knee."""

from autograder.exercises.capacity_at_slo.backlogs import BACKLOG, IS_GROWING
from autograder.exercises.capacity_at_slo.flawed_tests import FIND_FLAWS
from autograder.exercises.capacity_at_slo.knee import FIND_KNEE, THROUGHPUT_GAP
from autograder.exercises.capacity_at_slo.scoring import GOODPUT, SWEEP

TASKS = [GOODPUT, SWEEP, BACKLOG, IS_GROWING, FIND_FLAWS, FIND_KNEE, THROUGHPUT_GAP]
