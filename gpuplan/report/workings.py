"""The rows that the terminal and the document both show: a plan's inputs, and its steps."""

from typing import NamedTuple, get_args

from gpuplan.labels import count
from gpuplan.plan.decision import Decision
from gpuplan.plan.declared import Topic
from gpuplan.plan.fleet import Plan
from gpuplan.plan.inputs import CAPACITY, INPUTS
from gpuplan.redundancy import redundancy_factor


class InputRow(NamedTuple):
    name: str
    value: str
    basis: str
    source: str
    topic: Topic


class Step(NamedTuple):
    name: str
    arithmetic: str
    nodes: int


def input_rows(decision: Decision) -> dict[str, InputRow]:
    """Every input that is in use, with its origin, by name."""
    case, schedule = decision.case, decision.schedule
    serving = case.inputs.serving
    in_use = {
        "node": serving.running_node,
        "hit_rate": serving.hit_rate if "prefix_caching" in serving.levers else None,
        "headroom": schedule and schedule.today.headroom,
    }
    values = {each.about: in_use.get(each.field, case.inputs.value(each.field)) for each in INPUTS}
    values[CAPACITY] = schedule and schedule.today.alone_rps
    rows = {}
    for about, value in values.items():
        if value is not None and (not about.goes_with or case.inputs.value(about.goes_with)):
            origin = case.origins[about.name]
            rows[about.name] = InputRow(
                about.label, about.text(value), origin.basis, origin.source, about.topic
            )
    return dict(sorted(rows.items(), key=lambda item: get_args(Topic).index(item[1].topic)))


def step_rows(plan: Plan) -> list[Step]:
    """The calculation, with enough digits that a reader can repeat it."""
    inputs = plan.inputs
    steps = _staged(plan) if inputs.rounding == "staged" else _rounded_once(plan)
    if plan.with_losses > plan.by_factors:
        lost = "a lost zone" if inputs.zones else "whole spares"
        left = f"leaves {plan.working(plan.with_losses):,} working"
        steps.append(Step(f"To allow for {lost}", left, plan.with_losses))
    if plan.nodes > plan.with_losses:
        each = f"{count(plan.nodes_per_server, 'node')} in each"
        steps.append(Step("In whole servers", each, plan.nodes))
    return steps


def _ratio(plan: Plan) -> str:
    """The capacity has as many digits as it takes for the division to come out as printed."""
    peak_rps, capacity_rps = round(plan.inputs.peak_rps, 3), plan.capacity_rps
    for digits in range(4, 10):
        shown = f"{capacity_rps:.{digits}g}"
        if f"{peak_rps / float(shown):.2f}" == f"{peak_rps / capacity_rps:.2f}":
            break
    return f"{peak_rps:,.7g} ÷ {capacity_rps:,.{digits}g}"


def _staged(plan: Plan) -> list[Step]:
    inputs = plan.inputs
    for_peak, at_utilization, with_spares, nodes = plan.sizing.stages
    first = f"{_ratio(plan)} = {inputs.peak_rps / plan.capacity_rps:,.2f}"
    if plan.pool:
        first = f"replayed at {inputs.peak_rps:,.4g} req/s"
    at_target = f"{for_peak:,} ÷ {inputs.utilization:.3g} = {for_peak / inputs.utilization:,.2f}"
    spares = f"{at_utilization:,} + {with_spares - at_utilization:,}"
    grown = f"{with_spares:,} × {plan.headroom:.4g} = {with_spares * plan.headroom:,.2f}"
    return [
        Step("For the peak", first, for_peak),
        Step("At target utilization", at_target, at_utilization),
        Step(f"With spares ({inputs.scheme})", spares, with_spares),
        Step("With headroom", grown, nodes),
    ]


def _rounded_once(plan: Plan) -> list[Step]:
    inputs, sizing = plan.inputs, plan.sizing
    spares = redundancy_factor(
        inputs.peak_rps / plan.capacity_rps / inputs.utilization, inputs.scheme
    )
    product = f"{_ratio(plan)} ÷ {inputs.utilization:.3g} × {spares:.3f} × {plan.headroom:.4g}"
    exact = f"{product} = {sizing.unrounded_nodes:,.2f}"
    steps = [Step("Every factor, rounded once", exact, sizing.one_line_nodes)]
    if plan.by_factors > sizing.one_line_nodes:
        steps.append(Step(f"The smallest {inputs.scheme} fleet", "", plan.by_factors))
    return steps
