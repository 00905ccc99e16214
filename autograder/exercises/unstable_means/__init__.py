"""Lesson 02: how far a mean can be trusted, and what to budget when it cannot."""

from autograder.exercises.unstable_means.budgeting import DAYS_SHORT, UNSERVED
from autograder.exercises.unstable_means.chunks import CHUNKED
from autograder.exercises.unstable_means.decisions import CHANGED_DAYS, FEWEST_NODES
from autograder.exercises.unstable_means.samples import FRACTION_CLOSE, TEXTBOOK_INTERVAL

TASKS = [
    FRACTION_CLOSE,
    TEXTBOOK_INTERVAL,
    CHANGED_DAYS,
    UNSERVED,
    FEWEST_NODES,
    DAYS_SHORT,
    CHUNKED,
]
