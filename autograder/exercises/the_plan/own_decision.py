"""The student's decision on their own brief, and the figures that a marker needs for it."""

import math
from collections.abc import Callable
from dataclasses import replace

from autograder.checking.task import Mistake, Task, own_id
from autograder.scenario import Scenario, scenario_for
from autograder.scenario.services import GPUS_PER_NODE
from gpuplan import growth
from gpuplan.growth import DAYS_PER_MONTH, WEEKS_PER_MONTH
from gpuplan.plan.sizing import size_fleet

Figures = dict[str, float]


def _trigger_rps(s: Scenario, nodes: int) -> float:
    return s.limit_rps(nodes) / growth.headroom(s.growth_per_month, _notice_weeks(s))


def _notice_weeks(s: Scenario) -> float:
    return s.lead_time_weeks + s.safety_weeks


def _bill_usd(s: Scenario, nodes: float) -> float:
    return nodes * s.usd_per_node_day * DAYS_PER_MONTH


def _order_in_days(s: Scenario) -> float:
    due = s.timeline.order_date
    assert due
    return float((due - s.today).days)


def _of_fleet(s: Scenario, nodes: int) -> Figures:
    """The figures that follow from the size of the planned fleet."""
    return {
        "nodes": nodes,
        "usd_per_month": _bill_usd(s, nodes),
        "trigger_rps": _trigger_rps(s, nodes),
    }


def _of_headroom(s: Scenario, headroom: float) -> Figures:
    return {"headroom": headroom} | _of_fleet(s, math.ceil(s.sizing.with_spares * headroom))


def _sized_for(s: Scenario, peak_rps: float) -> Figures:
    working = math.ceil(math.ceil(peak_rps / s.capacity_rps) / s.utilization)
    return _of_fleet(s, math.ceil((working + s.spares) * s.headroom))


def _decision(s: Scenario) -> Figures:
    fleet = _of_fleet(s, s.sizing.nodes)
    return {
        "headroom": s.headroom,
        "nodes": fleet["nodes"],
        "usd_per_month": fleet["usd_per_month"],
        "order_in_days": _order_in_days(s),
        "trigger_rps": fleet["trigger_rps"],
    }


def _misjudged(name: str, wrong: Callable[[Scenario], Figures], message: str) -> Mistake:
    def decision(student_id: str) -> Figures:
        scenario = scenario_for(student_id)
        return _decision(scenario) | wrong(scenario)

    return Mistake(name, decision, message)


def _grown_for(name: str, weeks: Callable[[Scenario, float], float], message: str) -> Mistake:
    """A headroom that covers the wrong time. `weeks` is also given the horizon, in weeks."""

    def wrong(s: Scenario) -> Figures:
        months = weeks(s, s.horizon_months * WEEKS_PER_MONTH) / WEEKS_PER_MONTH
        return _of_headroom(s, growth.growth_factor(s.growth_per_month, months))

    return _misjudged(name, wrong, message)


def _one_wrong(name: str, key: str, value: Callable[[Scenario], float], message: str) -> Mistake:
    return _misjudged(name, lambda s: {key: value(s)}, message)


# Two of these can give the same figures on one brief, so each message says what would give them.
HEADROOM_MISTAKES = [
    _grown_for(
        "left out the horizon",
        lambda s, _: _notice_weeks(s),
        "You would get that headroom by leaving out the horizon. Read Finance again: how long is "
        "it until the next order can even be placed?",
    ),
    _grown_for(
        "headroom for the horizon alone",
        lambda _, horizon: horizon,
        "You would get that headroom from the horizon alone. The fleet must also last while the "
        "next order is on its way.",
    ),
    _grown_for(
        "headroom without the safety",
        lambda s, horizon: horizon + s.lead_time_weeks,
        "You would get that headroom by leaving out the safety, which is the weeks that Operations "
        "wants in hand.",
    ),
    _grown_for(
        "headroom without the lead time",
        lambda s, horizon: horizon + s.safety_weeks,
        "You would get that headroom by leaving out the lead time, which the next order takes to "
        "arrive.",
    ),
    _grown_for(
        "weeks taken as months",
        lambda s, horizon: horizon + _notice_weeks(s) * WEEKS_PER_MONTH,
        "That headroom counts each week of lead time and safety as a month. Turn them into months "
        "before you add the horizon.",
    ),
    _grown_for(
        "the horizon taken as weeks",
        lambda s, _: s.horizon_months + _notice_weeks(s),
        "You would get that headroom by adding the horizon, which is in months, to times that are "
        "in weeks. Put all three in months first.",
    ),
    _grown_for(
        "a month of four weeks",
        lambda s, horizon: horizon + _notice_weeks(s) * WEEKS_PER_MONTH / 4,
        "That headroom takes a month to be four weeks, and it is longer. Use `WEEKS_PER_MONTH`.",
    ),
    _misjudged(
        "growth that does not compound",
        lambda s: _of_headroom(
            s, 1 + s.growth_per_month * (s.horizon_months + _notice_weeks(s) / WEEKS_PER_MONTH)
        ),
        "You would get that headroom by adding the same growth each month. Each month builds on "
        "the last, so raise 1 + growth to a power.",
    ),
    _misjudged(
        "the example's headroom",
        lambda s: _of_headroom(s, 1.3),
        "That is close to the example's headroom of 1.3. Yours follows from your own brief.",
    ),
    _one_wrong(
        "headroom as a share",
        "headroom",
        lambda s: s.headroom - 1,
        "That headroom is only the share that is added. Give the whole factor: 1.3 for 30% more.",
    ),
]

FLEET_MISTAKES = [
    _misjudged(
        "rounded once",
        lambda s: _of_fleet(s, s.sizing.one_line_nodes),
        "That fleet is rounded once, as in Task 2. This plan rounds up at each stage.",
    ),
    _misjudged(
        "stopped before the headroom",
        lambda s: _of_fleet(s, s.sizing.with_spares),
        "That fleet has its spares but no headroom. Take the last of the four stages.",
    ),
    _misjudged(
        "sized for the mean rate",
        lambda s: _sized_for(s, s.mean_rps),
        "You would get that fleet from the mean rate. The fleet must carry the peak.",
    ),
    _misjudged(
        "grew the peak and the fleet",
        lambda s: _sized_for(s, s.peak_rps * s.headroom),
        "That grows the peak and then multiplies by the headroom too, which counts the growth "
        "twice. Start from today's peak.",
    ),
    _one_wrong(
        "gave only the order",
        "nodes",
        lambda s: s.sizing.nodes - s.current_nodes,
        "That is the number of nodes to order. `nodes` is the whole fleet, today's included.",
    ),
    _misjudged(
        "added today's fleet",
        lambda s: _of_fleet(s, s.sizing.nodes + s.current_nodes),
        "That adds today's nodes to the planned fleet, which already includes them.",
    ),
    _one_wrong(
        "priced only the order",
        "usd_per_month",
        lambda s: _bill_usd(s, s.sizing.nodes - s.current_nodes),
        "That is the cost of the new nodes alone. Give the cost of the whole fleet.",
    ),
    _one_wrong(
        "priced today's fleet",
        "usd_per_month",
        lambda s: _bill_usd(s, s.current_nodes),
        "That is the bill for the fleet in service today. Give the bill for the one that you plan.",
    ),
    _one_wrong(
        "priced nodes as GPUs",
        "usd_per_month",
        lambda s: _bill_usd(s, s.sizing.nodes / GPUS_PER_NODE),
        "That bill pays for one GPU in each node. The price is for a GPU, so count the GPUs.",
    ),
    _one_wrong(
        "a day's bill",
        "usd_per_month",
        lambda s: s.sizing.nodes * s.usd_per_node_day,
        "That bill is for one day, and the task asks for a month.",
    ),
    _one_wrong(
        "a month of 30 days",
        "usd_per_month",
        lambda s: s.sizing.nodes * s.usd_per_node_day * 30,
        "That bill is for 30 days, and an average month is longer. Use `HOURS_PER_MONTH`.",
    ),
]

DATE_MISTAKES = [
    _one_wrong(
        "order date without safety",
        "order_in_days",
        lambda s: _order_in_days(s) + 7 * s.safety_weeks,
        "An order placed that day arrives with no time in hand. The trigger allows for the safety "
        "as well as the lead time. If yours does, check that your growth compounds: adding the "
        "same amount each month is late by about as much.",
    ),
    _one_wrong(
        "the day the fleet runs short",
        "order_in_days",
        lambda s: _order_in_days(s) + 7 * _notice_weeks(s),
        "That is about when the peak reaches the limit of today's fleet. The order is due earlier, "
        "when the peak reaches that fleet's trigger.",
    ),
    _one_wrong(
        "took off the wait twice",
        "order_in_days",
        lambda s: _order_in_days(s) - 7 * _notice_weeks(s),
        "The trigger already allows for the lead time and safety, and that takes them off again.",
    ),
    _one_wrong(
        "order date of the new fleet",
        "order_in_days",
        lambda s: _order_in_days(replace(s, current_nodes=s.sizing.nodes)),
        "That is about when the next order is due. This one is due when the peak reaches the "
        "trigger of today's fleet.",
    ),
    _one_wrong(
        "order date in months",
        "order_in_days",
        lambda s: _order_in_days(s) / DAYS_PER_MONTH,
        "That order date is very close to today. If it is still in months or weeks, convert it to "
        "days. If not, check that you divided by the logarithm of 1 + growth.",
    ),
    _one_wrong(
        "order date from the mean rate",
        "order_in_days",
        lambda s: (
            _order_in_days(s)
            + math.log(s.peak_rps / s.mean_rps, 1 + s.growth_per_month) * DAYS_PER_MONTH
        ),
        "That is when the mean rate would reach the trigger. The trigger is on the peak.",
    ),
    _one_wrong(
        "counted back from the trigger",
        "order_in_days",
        lambda s: -_order_in_days(s),
        "That order date is in the past, yet the peak is still below the trigger. The peak must "
        "grow by the trigger over the peak, so check which you divided by.",
    ),
]

TRIGGER_MISTAKES = [
    _one_wrong(
        "trigger of today's fleet",
        "trigger_rps",
        lambda s: _trigger_rps(s, s.current_nodes),
        "That trigger belongs to today's fleet. Give the one for the fleet that you plan.",
    ),
    _one_wrong(
        "the limit itself",
        "trigger_rps",
        lambda s: s.limit_rps(s.sizing.nodes),
        "That is the planned fleet's limit. Its trigger is lower, as in Task 4.",
    ),
    _one_wrong(
        "the horizon inside the trigger",
        "trigger_rps",
        lambda s: s.limit_rps(s.sizing.nodes) / s.headroom,
        "That trigger allows for the horizon too. An order takes only its lead time and safety.",
    ),
    _misjudged(
        "left out the safety throughout",
        lambda s: _decision(replace(s, safety_weeks=0)),
        "Those figures leave out the safety. It is not among Task 5's keys, so take it from "
        "Operations' note.",
    ),
]

DECISION = Task(
    name="decision",
    points=2.5,
    personal=True,
    draws=1,
    draw=own_id,
    hidden=["student_id"],
    answer=lambda student_id: _decision(scenario_for(student_id)),
    library=[scenario_for, size_fleet, "gpuplan.plan.triggers:reorder_peak_rps"],
    unit={
        "nodes": "nodes",
        "usd_per_month": "dollars",
        "order_in_days": "days",
        "trigger_rps": "requests/s",
    },
    rel_tol=0.012,  # inputs rounded to three figures may each be out by 0.5%
    # The order is due within six weeks. Over so short a time, growth that does not compound is
    # under a day out, which is less than rounded inputs can be, so it passes.
    abs_tol={"order_in_days": 6},
    mistakes=[*HEADROOM_MISTAKES, *FLEET_MISTAKES, *DATE_MISTAKES, *TRIGGER_MISTAKES],
    hints=(
        "Get Task 5 right first, and then call it, along with your Tasks 1, 3 and 4. The safety "
        "and the horizon are not among its keys, so take them from the brief.",
        "You need Task 4 twice, for two different fleets. This order is due when today's peak has "
        "grown to the trigger of today's fleet.",
        "Headroom is (1 + growth) to the power of the horizon, lead time and safety, in months. "
        "The months until the order are log(trigger / peak) / log(1 + growth).",
    ),
)


def marker_notes(student_id: str) -> dict[str, str]:
    """This student's right figures, shown beside their written answer."""
    scenario = scenario_for(student_id)
    plan, given = scenario.plan, scenario.inputs
    return {
        "Service": f"{scenario.service.name}, unless the answer names one of the student's own",
        "Rates": f"peak {given.peak_rps:.1f} requests/s, mean {given.mean_rps:.1f}",
        "Mean lengths": f"prompt {scenario.prompt_mean_tokens:,} tokens, output "
        f"{scenario.output_mean_tokens} (the brief's typical lengths are medians)",
        "Capacity": f"{plan.capacity_rps:.1f} requests/s ({scenario.capacity_per_minute:,} a "
        f"minute, not {max(scenario.load_test):,})",
        "Factors": f"utilization {given.utilization:.1%} (for a peak "
        f"{scenario.worst_overshoot:.1%} above forecast), {given.scheme}, headroom "
        f"{plan.headroom:.2f} ({given.growth_per_month:.1%} a month for "
        f"{given.months_covered:.1f} months)",
        "Fleet": f"{' → '.join(map(str, plan.sizing.stages))} nodes, {plan.gpus} GPUs "
        f"({plan.sizing.one_line_nodes} nodes if rounded once)",
        "Order": f"{plan.nodes_to_order} more nodes by {plan.timeline.order_date}",
        "Cost": f"${plan.usd_per_month:,.0f} a month, ${plan.usd_per_million_tokens:.2f} a "
        "million tokens",
        "Trigger": f"a peak of {_trigger_rps(scenario, plan.nodes):.0f} requests/s, expected on "
        f"{plan.next_timeline.order_date}",
    }
