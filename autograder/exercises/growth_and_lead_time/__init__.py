"""Lesson 08: growth and its changes, the two dates, an order's size, and the cost of mistiming."""

from autograder.exercises.growth_and_lead_time.change import WEEK_OF_CHANGE
from autograder.exercises.growth_and_lead_time.dates import DAYS_UNTIL
from autograder.exercises.growth_and_lead_time.order import NODES_TO_ORDER
from autograder.exercises.growth_and_lead_time.rates import FITTED_GROWTH, HEADROOM
from autograder.exercises.growth_and_lead_time.timing import MEAN_COST

TASKS = [HEADROOM, FITTED_GROWTH, WEEK_OF_CHANGE, DAYS_UNTIL, NODES_TO_ORDER, MEAN_COST]
