"""Each student's own service to plan for, in exercises C to F.

services   the kinds of service, and what one node carries of each
facts      a `Scenario`: the figures as a brief gives them, and the plan's inputs that they imply
brief      the prose
drawing    from a student's id to a scenario
document   exercise C's document, from the student's own figures and words
evidence   how well the plan's inputs are known, for exercise D
proposal   what each lever costs to adopt, for exercise E

A plan needs pandas and the simulator, so it is imported only when one is made. The notes, and the
figures that follow from them by arithmetic, need only NumPy.
"""

from autograder.scenario.brief import brief_for
from autograder.scenario.drawing import next_year_for, plan_for, scenario_for
from autograder.scenario.facts import Scenario

__all__ = ["Scenario", "brief_for", "next_year_for", "plan_for", "scenario_for"]
