"""Lesson 05: the wait at one server, and three ways to choose a fleet's target."""

from autograder.exercises.utilization import one_server, targets

TASKS = [
    one_server.MEAN_WAIT,
    one_server.QUEUE_WAITS,
    one_server.UNEVEN_WAIT,
    one_server.TARGET_UTILIZATION,
    targets.FLEET_FOR_BURSTS,
    targets.TARGET_FROM_ERRORS,
    targets.BATCH_TARGET,
]
