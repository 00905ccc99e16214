"""How each of the two checks works."""

from itertools import pairwise

import numpy as np

from gpuplan.lessons.the_plan import example
from gpuplan.plan.cross_check import cross_check
from gpuplan.plots import colours
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes


def supply_and_demand() -> Plot:
    """From the tokens that the peak asks for to those that the fleet can write."""
    tokens = cross_check(example()).tokens
    factors = {
        "Utilization": tokens.utilization,
        "The spare": tokens.redundancy,
        "Headroom": tokens.headroom,
        "Left over": tokens.rounding,
    }
    totals = tokens.demand_tokens_per_s * np.cumprod([1, *factors.values()])
    title = f"The fleet can write {tokens.ratio:.2f} times the tokens that the peak asks for"
    figure, axes = new_axes(title, "Output tokens a second", "", 3.3)
    axes.barh("Demand", totals[0], color=colours.DEMAND)
    for (name, factor), (before, after) in zip(factors.items(), pairwise(totals), strict=True):
        bar = axes.barh(name, after - before, left=before, color=colours.REFERENCE)
        axes.bar_label(bar, [f"× {factor:.2f}"], padding=4)
    axes.barh("Supply", totals[-1], color=colours.FLEET)
    for row, total in (0, totals[0]), (len(factors) + 1, totals[-1]):
        label_point(axes, total, row, f"{total:,.0f}", colours.INK, (4, 0))
    axes.invert_yaxis()
    axes.set_xlim(0, 1.15 * totals[-1])
    axes.grid(axis="y", visible=False)
    format_ticks(axes.xaxis)
    steps = ", ".join(f"{name.lower()} {factor:.2f}" for name, factor in factors.items())
    return Plot(
        figure,
        source="formula, on assumed inputs",
        caption="Each grey bar starts where the bar above it ends, and shows what one factor adds.",
        alt=f"Bars that step from a demand of {totals[0]:,.0f} tokens a second to a supply of "
        f"{totals[-1]:,.0f}, by these factors: {steps}.",
    )


def where_it_comes_from() -> Plot:
    plan = example()
    figure, axes = new_diagram("The token check reuses the inputs that it is meant to test", 2.7)
    inputs = f"The inputs\npeak {plan.inputs.peak_rps:g}, capacity {plan.capacity_rps:g}"
    box(axes, (1, 62), (34, 32), inputs, colours.DEMAND)
    box(axes, (65, 62), (34, 32), f"The fleet\n{plan.nodes} nodes")
    ratio = f"{plan.nodes} × {plan.capacity_rps:g} / {plan.inputs.peak_rps:g}"
    box(axes, (33, 2), (34, 32), f"The token check\n{ratio}", colours.REFERENCE)
    arrow(axes, (35, 78), (65, 78), "The plan's factors")
    arrow(axes, (18, 62), (38, 34))
    arrow(axes, (82, 62), (62, 34))
    return Plot(
        figure,
        source="formula",
        caption="No arrow comes in from a measurement, so a wrong input goes round unnoticed.",
        alt="Three boxes. The inputs lead to the fleet, and both lead to the token check.",
    )


def one_second() -> Plot:
    """A second of one node's time, as if it served its requests one after another."""
    plan = example()
    work, gpus = cross_check(plan).work, plan.inputs.gpus_per_node
    prefill_ms, decode_ms = 1000 * work.prefill_gpu_s / gpus, 1000 * work.decode_gpu_s / gpus
    starts_ms = (prefill_ms + decode_ms) * np.arange(plan.capacity_rps)
    title = f"A second's {plan.capacity_rps:g} requests must fit into one second of the node's time"
    figure, axes = new_axes(title, "Time (ms)", "", 2.1)
    axes.barh(0, 1000, color="white", edgecolor=colours.REFERENCE)
    axes.barh(0, prefill_ms, left=starts_ms, color=colours.PROMPT, edgecolor="white")
    axes.barh(0, decode_ms, left=starts_ms + prefill_ms, color=colours.OUTPUT, edgecolor="white")
    label_point(axes, 0, 0.4, "Blue: reading a prompt", colours.PROMPT, (1, 3))
    label_point(axes, 330, 0.4, "Green: writing an output", colours.OUTPUT, (1, 3))
    label_point(axes, 500 * (1 + work.busy), 0, "Time to spare", colours.REFERENCE, (0, 0))
    axes.set(xlim=(0, 1005), ylim=(-0.5, 0.85), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(visible=False)
    return Plot(
        figure,
        source="formula, on a fitted node",
        caption="A real node works on many requests at once. Here each request's share of the "
        "time is drawn in one piece.",
        alt=f"A bar one second long. {plan.capacity_rps:g} pairs of blocks, for prefill and "
        f"decode, fill {work.busy:.0%} of it.",
    )
