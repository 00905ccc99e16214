"""A finished plan for students to judge before they write their own."""

from dataclasses import replace

from autograder.scenario.document import case_from
from autograder.scenario.drawing import next_year_for
from gpuplan.plan.decision import decide
from gpuplan.report.document import write_up
from gpuplan.report.folded import FoldedPlan

SAMPLE_ID = "sample"
# Lesson 09 discusses these. The utilization and the triggers are weak on purpose.
REASONS = {
    "recommendation": "Approve the order. My chief doubt is growth, which rests on one quarter's "
    "figures, so ask the supplier for the right to postpone half of the delivery.",
    "traffic": "The peak is worked out from Product's count of regular users, and I have not yet "
    "seen it in a log. The mean lengths come from a sample's totals.",
    "capacity": "This is the highest rate at which the load test kept our promise. The node "
    "completed more than that, but too many of its answers were slow.",
    "utilization": "About 70% is standard in the industry.",
    "redundancy": "We never upgrade during busy hours, so one spare covers one failure. Nothing "
    "here covers the loss of a whole zone.",
    "headroom": "The next order must wait for the budget round, and then be delivered.",
    "price": "The quote is for the nodes alone. A new quote would change the bill, but not the "
    "number of nodes.",
    "triggers": "We will keep a close eye on traffic, and act if it becomes a concern.",
}


def sample_plan() -> FoldedPlan:
    """It is next year's plan, so its figures answer nobody's brief."""
    scenario = next_year_for(SAMPLE_ID)
    case = replace(case_from(scenario, scenario.figures), reasons=REASONS)
    return FoldedPlan(write_up(decide(case)))
