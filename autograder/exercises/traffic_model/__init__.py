"""Lesson 03, exercise A: from a request log to its lengths, its peak and its hardest minutes."""

from autograder.exercises.traffic_model.diagnoses import DEMAND_PEAK, HEAVIEST_STRETCH
from autograder.exercises.traffic_model.lengths import LENGTH_SUMMARY, PEAK_LOAD
from autograder.exercises.traffic_model.rates import HOURLY_RATES, PEAK_RATE, PEAK_TO_AVERAGE

TASKS = [
    LENGTH_SUMMARY,
    HOURLY_RATES,
    PEAK_RATE,
    PEAK_TO_AVERAGE,
    PEAK_LOAD,
    HEAVIEST_STRETCH,
    DEMAND_PEAK,
]
