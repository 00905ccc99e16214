"""Lesson 01: who holds a log's tokens, the Pareto model, and the two decisions that follow."""

from autograder.exercises.heavy_tails.counting import CAPPED_MEAN, GINI, TOP_SHARE
from autograder.exercises.heavy_tails.decisions import CHOOSE_LIMIT, POOL_GPUS
from autograder.exercises.heavy_tails.pareto import IMPLIED_ALPHA, PARETO_FIGURES

TASKS = [TOP_SHARE, GINI, POOL_GPUS, PARETO_FIGURES, IMPLIED_ALPHA, CAPPED_MEAN, CHOOSE_LIMIT]
