"""A plan on the calendar: the growing peak, the fleet's limit, and when each order is due."""

import numpy as np
from matplotlib.axes import Axes

from gpuplan.growth import WEEKS_PER_MONTH, months_until
from gpuplan.lessons.the_plan.rounding import example
from gpuplan.plan.fleet import Plan
from gpuplan.plan.triggers import Trigger, reorder_peak_rps, triggers
from gpuplan.plots import colours
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot, label_point, new_axes

TEMPTING_PEAK_RPS = (196, "That is the fleet's limit, and new nodes take months to arrive.")
# Nothing like the example, whose trigger the reader is going to predict.
SMALL_SERVICE = {"peak_rps": 38, "growth_per_month": 0.12, "lead_time_weeks": 14}
SMALL_FLEETS = (8, 14)


def next_order(plan: Plan) -> Trigger:
    """The peak at which the order after this one is due."""
    return triggers(plan)[0]


def two_orders() -> Plot:
    """An invented service, from today until the order after this one."""
    plan = example(**SMALL_SERVICE)
    figure, axes = new_axes(
        "Each order goes in long before the peak reaches the fleet's limit",
        "Months from today",
        "Requests/s",
    )
    months = 10
    before_rps, after_rps = map(plan.limit_rps, SMALL_FLEETS)
    first, second = (_due_months(plan, nodes) for nodes in SMALL_FLEETS)
    arrival = first + plan.inputs.lead_time_weeks / WEEKS_PER_MONTH
    _draw_peak(axes, plan, months)
    axes.step([0, arrival, months], [before_rps, before_rps, after_rps], color=colours.FLEET)
    label_point(axes, 0, before_rps, f"Limit of {SMALL_FLEETS[0]} nodes", colours.FLEET)
    label_point(axes, 6, after_rps, f"Limit of {SMALL_FLEETS[1]} nodes", colours.FLEET)
    label_point(axes, arrival, 105, "The order arrives", colours.FLEET, (-6, 0))
    label_point(axes, 8.3, _peak_rps(plan, 8.3), "The peak", colours.DEMAND, (6, -6))
    for month, text in (first, "Order"), (second, "Order again"):
        axes.plot(month, _peak_rps(plan, month), "o", color=colours.LIMIT, markersize=8)
        label_point(axes, month, _peak_rps(plan, month), text, colours.LIMIT, (4, -7))
    arrow(axes, (first, 14), (arrival, 14), "Waiting for delivery")
    axes.set(xlim=(0, months), ylim=(0, 145))
    return Plot(
        figure,
        source="formula, on assumed inputs",
        caption="An invented service, smaller and faster-growing than the worked example.",
        alt=f"Line chart over {months} months. The peak rises steadily, and the fleet's limit is "
        f"a step above it. An order in month {first:.0f} arrives in month {arrival:.0f}, just "
        f"before the peak reaches the limit. The next order is due in month {second:.0f}.",
    )


def time_to_order(plan: Plan) -> Plot:
    """The planned fleet's limit, and the peak at which the next order is due."""
    limit_rps, trigger_rps = plan.limit_rps(plan.nodes), reorder_peak_rps(plan, plan.nodes)
    due, short = _due_months(plan, plan.nodes), _months_until(plan, limit_rps)
    weeks = plan.inputs.lead_time_weeks + plan.inputs.safety_weeks
    title = f"The peak takes {weeks:g} weeks to grow from {trigger_rps:.0f} to {limit_rps:.0f}"
    figure, axes = new_axes(title, "Months from today", "Peak (requests/s)", 3.3)
    _draw_peak(axes, plan, short + 1)
    axes.axhline(limit_rps, color=colours.FLEET)
    axes.axvspan(due, short, color=colours.REFERENCE, alpha=0.12, linewidth=0)
    axes.plot(due, trigger_rps, "o", color=colours.LIMIT, markersize=8)
    label_point(axes, 0, limit_rps, f"Limit of {plan.nodes} nodes", colours.FLEET)
    label_point(axes, due, trigger_rps, "Order here", colours.LIMIT, (-5, 5))
    middle = ((due + short) / 2, plan.inputs.peak_rps)
    label_point(axes, *middle, "Lead time plus safety", colours.REFERENCE, (0, 1))
    axes.set_xlim(0, short + 1)
    return Plot(
        figure,
        source="formula, on assumed inputs",
        caption="The order is due at the left edge of the grey band. The fleet runs short at its "
        "right edge.",
        alt=f"Line chart of the growing peak. {title} requests/s, which is the fleet's limit.",
    )


def time_to_cover() -> Plot:
    """Why headroom covers three spans of time."""
    figure, axes = new_diagram("The fleet that you plan today must last through all three", 1.9)
    spans = {"Horizon": (2, 40), "Lead time": (42, 40), "Safety": (82, 16)}
    for name, (start, width) in spans.items():
        box(axes, (start, 52), (width, 36), name)
    events = {2: "Today", 42: "The next order\ncan be placed", 82: "Its nodes\nare due"}
    for place, text in events.items():
        axes.plot([place, place], [40, 52], color=colours.INK, linewidth=1)
        axes.text(place, 36, text, ha="center", va="top")
    return Plot(
        figure,
        source="assumed",
        caption="Time runs from left to right, and is not to scale. Traffic grows throughout.",
        alt="Three boxes in a row: the horizon runs from today until the next order can be "
        "placed, the lead time until its nodes are due, and the safety comes after that.",
    )


def _peak_rps(plan: Plan, months: float) -> float:
    return plan.inputs.peak_rps * (1 + plan.inputs.growth_per_month) ** months


def _draw_peak(axes: Axes, plan: Plan, last_month: float) -> None:
    months = np.linspace(0, last_month, 60)
    axes.plot(months, [_peak_rps(plan, month) for month in months], color=colours.DEMAND)


def _months_until(plan: Plan, rate_rps: float) -> float:
    given = plan.inputs
    return months_until(rate_rps, peak_rps=given.peak_rps, growth_per_month=given.growth_per_month)


def _due_months(plan: Plan, nodes: int) -> float:
    return _months_until(plan, reorder_peak_rps(plan, nodes))
