"""Lesson 16: long outputs, prompts that repeat, and split pools."""

from autograder.exercises.reasoning_and_agents.caching import CACHE_HITS, CHOOSE_NODE
from autograder.exercises.reasoning_and_agents.sizes import (
    CHOOSE_POOLS,
    MEMORY_LIMIT,
    SESSION_PREFILL,
)

TASKS = [MEMORY_LIMIT, SESSION_PREFILL, CACHE_HITS, CHOOSE_NODE, CHOOSE_POOLS]
