"""Lesson 17: the price of a token, the reservation, an autoscaler, and an API."""

from autograder.exercises.rent_or_reserve.prices import BREAK_EVEN, RESERVE, TOKEN_PRICES
from autograder.exercises.rent_or_reserve.scaling import NODES_TO_ASK, SCALING_POLICY

TASKS = [TOKEN_PRICES, RESERVE, NODES_TO_ASK, SCALING_POLICY, BREAK_EVEN]
