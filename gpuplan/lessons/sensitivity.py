"""Figures for lesson 10, and the example plan that lesson 11 shares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from numbers import Real

import numpy as np
import pandas as pd

from gpuplan.errors import InputError
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, PLANNING_PROMPTS, Pareto
from gpuplan.lessons._example_fleet import FITTED, SLIDER_CAPTION
from gpuplan.plan.fleet import Plan
from gpuplan.plan.risk import Uncertainty, risk
from gpuplan.plan.sensitivity import Dial, dials, sensitivity
from gpuplan.plots import colours
from gpuplan.plots import plan as plan_plots
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.readers.plans import lesson_inputs
from gpuplan.widgets.marks import Bar, Divider, Frame, Mark, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table

Ranges = Mapping[str, Sequence[float]]
SLIDER_INPUTS = ("α", "Capacity", "Peak", "Growth")
TEMPTING_NODES = (14, "That takes capacity to rise with the limit, but the SLO has two limits.")
TEMPTING_FUTURES = (
    5,
    "That adds the five chances, but errors that are harmless alone can combine.",
)


def example_plan() -> Plan:
    """The worked example, with Pareto prompts, and its headroom worked out as in lesson 08."""
    inputs = lesson_inputs()
    assert inputs.baseline
    prompts = PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS)
    return Plan(
        inputs.varied(prompts=prompts, baseline=None, headroom=None, horizon_months=0),
        inputs.baseline.capacity_rps,
    )


def inputs_of(plan: Plan) -> dict[str, Dial]:
    """The plan's inputs by name. One that is zero has no half."""
    return {dial.name: dial for dial in dials(plan) if dial.planned}


def plan_with(plan: Plan, name: str, value: float) -> Plan | None:
    """The plan with one input changed, or None if no fleet can then meet the SLO."""
    known = inputs_of(plan)
    if name not in known:
        raise InputError(f"this plan has no input {name!r}. It has: {', '.join(known)}")
    return plan.what_if(**known[name].changes(value))


def nodes_with(plan: Plan, name: str, value: float) -> float:
    """The fleet with one input changed: infinite if no fleet will do."""
    varied = plan_with(plan, name, value)
    return varied.nodes if varied else math.inf


def planned_again(plan: Plan) -> Plot:
    """The plan's steps at its own peak, at half of it and at half as much again."""
    steps = ["For the\npeak", "At the target\nutilization", "With the\nspare", "With\nheadroom"]
    figure, axes = new_axes(
        "Change one input, plan again, and see how far the fleet moves", "", "Nodes"
    )
    fleets = []
    for factor, colour, style in (
        (0.5, colours.BLUE, "v--"),
        (1, colours.INK, "o-"),
        (1.5, colours.ORANGE, "^--"),
    ):
        peak_rps = factor * plan.inputs.peak_rps
        stages = Plan(plan.inputs.varied(peak_rps=peak_rps), plan.capacity_rps).sizing.stages
        axes.plot(steps, stages, style, color=colour)
        label_point(axes, 0, stages[0], f"{peak_rps:g} req/s", colour, (-7, 0))
        label_point(axes, 3, stages[-1], str(stages[-1]), colour, (7, 0))
        fleets.append(stages[-1])
    fewest, _, most = fleets
    axes.annotate("", (3.5, fewest), (3.5, most), arrowprops={"arrowstyle": "<->", "lw": 1.5})
    label_point(axes, 3.5, fewest, f"Swing:\n{most - fewest} nodes", colours.INK, (0, -8))
    axes.set(xlim=(-0.7, 3.8), ylim=(0, 1.1 * most))
    axes.grid(axis="x", visible=False)
    return Plot(
        figure,
        "formula",
        "Each line follows one peak through the four stages of the plan. Every other input is the "
        "same in all three.",
        f"Three lines that rise through the plan's four stages, and end at {fewest}, {plan.nodes} "
        f"and {most} nodes.",
    )


def two_routes(plan: Plan) -> Plot:
    """Which inputs go straight into the plan's arithmetic, and which act through capacity."""
    figure, axes = new_diagram("Lengths and latency limits reach the fleet through capacity", 2.8)
    box(axes, (0, 58), (28, 38), "Prompt and output\nlengths, and the\nSLO's limits", colours.GREEN)
    box(axes, (0, 4), (28, 38), "Peak, utilization,\nspares, growth\nand lead time", colours.DEMAND)
    box(axes, (48, 58), (27, 38), f"One node's\ncapacity:\n{plan.capacity_rps:g} requests/s")
    box(axes, (48, 4), (27, 38), "The plan's\nfour stages")
    box(axes, (82, 4), (18, 38), f"{plan.nodes} nodes", solid=True)
    arrow(axes, (28, 77), (48, 77), "simulator")
    arrow(axes, (28, 23), (48, 23))
    arrow(axes, (61.5, 58), (61.5, 42))
    arrow(axes, (75, 23), (82, 23))
    return Plot(
        figure,
        "formula and simulated",
        "The two routes by which an input can change the fleet.",
        "Diagram. Lengths and the SLO's limits go through the simulator to a node's capacity. That "
        "joins the peak, utilization, spares, growth and lead time in the plan's four stages.",
    )


def swings(plan: Plan) -> pd.DataFrame:
    return sensitivity(plan, only=list(inputs_of(plan)))


def tornado(plan: Plan) -> Plot:
    table = swings(plan)
    plot = plan_plots.tornado(table, plan.nodes)
    ends = table["clipped"][table["clipped"] != ""]
    clipped = ", ".join(f"{name} ({end} end)" for name, end in ends.items()) or "nothing"
    return replace(plot, caption=f"{plot.caption} Clipped: {clipped}.")


def swing_table(plan: Plan, names: Sequence[str]) -> Table:
    """The student's own ranking, with the ends in GPUs."""
    table, gpus = swings(plan).loc[list(names)], plan.inputs.gpus_per_node
    rows = {
        "Input": table.index,
        "Planned": table["planned_text"],
        "Lowered": table["low_text"],
        "Raised": table["high_text"],
        "GPUs, lowered": gpus * table["nodes_low"],
        "GPUs, raised": gpus * table["nodes_high"],
        "Swing (nodes)": (table["nodes_high"] - table["nodes_low"]).abs(),
        "Clipped": table["clipped"],
    }
    caption = f"The plan has {plan.gpus:,} GPUs. Rows are in the order that your functions gave."
    formats = dict.fromkeys(["GPUs, lowered", "GPUs, raised", "Swing (nodes)"], "{:,.0f}")
    return Table(pd.DataFrame(rows), "formula and simulated", caption, formats)


def curves(plan: Plan) -> Plot:
    """The fleet against two inputs: a staircase and a cliff."""
    figure = new_figure("The peak adds nodes in steps; a tight ITL limit adds them steeply", 3.2)
    panels = figure.subplots(1, 2, sharey=True)
    shown = (
        ("Peak", "Peak (requests/s)", 131, colours.DEMAND),
        ("ITL limit", "ITL limit (ms)", 11, colours.OUTPUT),
    )
    for axes, (name, label, points, colour) in zip(panels, shown, strict=True):
        planned = inputs_of(plan)[name].planned
        values = planned * np.linspace(0.5, 1.5, points)
        nodes = [nodes_with(plan, name, value) for value in values.tolist()]
        axes.plot(values, nodes, "-" if name == "Peak" else ".-", color=colour)
        axes.plot(planned, plan.nodes, "o", color=colours.INK)
        label_point(axes, planned, plan.nodes, "plan", colours.INK, (4, -5))
        axes.set(xlabel=label, xticks=planned * np.array([0.5, 1, 1.5]))
        format_ticks(axes.xaxis)
    panels[0].set(ylabel="Nodes needed", ylim=(0, None))
    return Plot(
        figure,
        "formula (left) and simulated (right)",
        f"Each input runs from half its planned value to one and a half times it. {FITTED}",
        "Two line charts of nodes needed. They rise in steps with the peak. "
        "They are flat above the planned ITL limit and climb steeply below it.",
    )


def alone_and_together(plan: Plan, seed: int) -> Table:
    """The plan's risk with one of the default errors at a time, and then with all of them."""
    every = Uncertainty()
    names = [field.name for field in fields(every)]
    cases = {
        f"{name.capitalize()} alone (a factor of {1 + getattr(every, name):g})": replace(
            every, **{other: 0 for other in names if other != name}
        )
        for name in names
    } | {"All five together": every}
    risks = [risk(plan, doubt, np.random.default_rng(seed)) for doubt in cases.values()]
    rows = {
        "What may be wrong": list(cases),
        "Short": [each.over_target for each in risks],
        "Too small": [each.too_small for each in risks],
    }
    return Table(
        pd.DataFrame(rows),
        "simulated, on assumed errors",
        "Shares of 20,000 futures, at the grown peak and with the spare set aside. Each error is "
        "within its factor nine times in ten.",
        dict.fromkeys(["Short", "Too small"], "{:.2%}"),
    )


def at_stake(plan: Plan, ranges: Ranges) -> pd.Series:
    """Unrounded nodes between the ends of each input's range, most first."""
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError('give the ranges as a dict, such as {"Peak": [120, 140]}')
    for name, ends in ranges.items():
        pair = np.asarray(ends, dtype=object)
        if pair.shape != (2,) or not all(isinstance(e, Real) and math.isfinite(e) for e in pair):
            raise InputError(
                f"the range of {name!r} must be two numbers, [low, high]: got {ends!r}"
            )

    def width(name: str) -> float:
        plans = [plan_with(plan, name, value) for value in ranges[name]]
        nodes = [each.sizing.unrounded_nodes for each in plans if each]
        return max(nodes) - min(nodes) if len(nodes) == len(plans) else math.inf

    stakes = pd.Series({name: width(name) for name in ranges}, dtype=float)
    return stakes.sort_values(ascending=False, kind="stable")


def stakes(plan: Plan, ranges: Ranges) -> Plot:
    """Each input's swing over its own range, beside its swing at ±50%."""
    nodes = at_stake(plan, ranges)
    names, known = list(nodes.index), inputs_of(plan)
    at_half = swings(plan)["swing_unrounded"][names]
    title = f"{names[0]} has most at stake"
    if at_half.idxmax() != names[0]:
        title += f", though {at_half.idxmax()} moves more at ±50%"
    figure, axes = new_axes(title, "Nodes, before rounding", "", 1.3 + 0.5 * len(names))
    both = np.r_[nodes, at_half]
    edge = 1.1 * both[np.isfinite(both)].max(initial=1)  # where a bar for "no fleet" stops
    for y, name in enumerate(names):
        low, high = (known[name].text(end) for end in ranges[name])
        ends = high if low == high else f"{low.split()[0]} to {high}"
        for lane, value, text, colour, ink in (
            (-0.2, nodes[name], f"at stake ({ends})", colours.FLEET, colours.FLEET),
            (0.2, at_half[name], "at ±50%", "#C9D6DF", colours.GREY),
        ):
            axes.barh(y + lane, min(value, edge), 0.38, color=colour)
            amount = f"{value:,.1f}" if value < math.inf else plan_plots.NO_FLEET
            label_point(axes, min(value, edge), y + lane, f"{amount} {text}", ink, (4, 0))
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(0, max(1.3 * edge, min(nodes.max(), edge) / 0.4)))
    axes.set(ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)
    return Plot(
        figure,
        "formula and simulated, on assumed ranges",
        "Dark bars move each input across its own range, and pale bars by ±50%. Both are counted "
        "before rounding, so the pale bars differ a little from the swings in whole nodes.",
        f"Bar chart of nodes at stake. {title}. From most to least: {', '.join(names)}.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    plan = example_plan()

    def view(alpha: float, floor: float, percent: float) -> Frame:
        prompts = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS)
        return _tornado_frame(plan.what_if(prompts=prompts), percent)

    return Sliders(
        view,
        x=Scale("Change in the fleet (bars are labelled in nodes)", -1, 2.5, percent=True),
        y=Scale.of(*reversed(SLIDER_INPUTS)),
        alpha=alpha,
        floor=floor,
        choices=[Choice("percent", "Change each input by (%)", (5, 10, 25, 50), 50)],
        source="formula and simulated",
        caption=f"Blue lowers an input and orange raises it. {SLIDER_CAPTION}",
    )


def _tornado_frame(plan: Plan | None, percent: float) -> Frame:
    if plan is None:
        note = "Too many of these prompts miss the TTFT limit even on an idle node."
        return Frame("No fleet can meet the SLO, so there is no plan to vary", [], note)
    table = sensitivity(plan, percent / 100, list(SLIDER_INPUTS))
    marks: list[Mark] = [Divider(0, "", colours.INK)]
    for y, name in enumerate(reversed(SLIDER_INPUTS)):
        for end, colour in ("low", colours.BLUE), ("high", colours.ORANGE):
            nodes = table[f"nodes_{end}"][name]
            if nodes != plan.nodes:
                text = f"{nodes:,.0f}" if nodes < math.inf else plan_plots.NO_FLEET
                marks.append(Bar(y, nodes / plan.nodes - 1, text, colour, width=0.6))
    swing = table["swing_nodes"]
    widest = ", ".join(table.index[swing == swing.max()])
    finding = f"the widest swing is {swing.max():,.0f} ({widest})"
    if not 0 < swing.max() < math.inf:
        finding = f"{widest} can leave no fleet" if swing.max() else "rounding hides every swing"
    row = table.loc["α"]
    return Frame(
        f"The plan has {plan.nodes:,} nodes. At ±{percent:g}%, {finding}",
        marks,
        f"The mean prompt is {plan.inputs.serving.prompts.mean:,.0f} tokens. The bar for α runs "
        f"from {row['low_text']}{' (clipped)' if row['clipped'] else ''} to {row['high_text']}.",
    )
