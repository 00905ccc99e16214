"""Lesson 06: the KV cache's arithmetic, and the tools for testing a claim about it."""

from autograder.exercises.kv_pressure import cache, experiments

TASKS = [
    cache.BYTES_PER_TOKEN,
    cache.REQUESTS_AT_ONCE,
    experiments.OTHER_LENGTH,
    cache.BLOCKS_IN_USE,
    experiments.RATIO_INTERVAL,
    cache.PROMPT_LIMIT,
]
