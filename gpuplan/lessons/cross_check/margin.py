"""What the nodes above the smallest fleet buy."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gpuplan.lessons.the_plan import example
from gpuplan.plan.fleet import Plan
from gpuplan.plan.proof import SURGE, SURGE_S, peak_goodput, prove
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.report.wording import count, share, usd
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import CAPACITY_RPS

OVERSHOOT_STEP = 0.06
SEEDS = 5

Curve = Mapping[float, float]  # goodput, by the share by which the peak exceeds its forecast


def overshoot_curves(fleets: Sequence[int], seed: int) -> dict[int, list[Curve]]:
    """For each fleet, a curve on each of a few seeds."""
    return {nodes: [_curve(nodes, seed + n) for n in range(SEEDS)] for nodes in fleets}


def _curve(nodes: int, seed: int) -> Curve:
    """Goodput as the worked example's peak overshoots, until the fleet is well past failing."""
    curve, overshoot = dict[float, float](), 0.0
    while min(curve.values(), default=1) > 0.95:
        busier = example(peak_rps=example().inputs.peak_rps * (1 + overshoot), seed=seed)
        curve[overshoot] = peak_goodput(busier, nodes)
        far_from_failing = curve[overshoot] > 0.997
        overshoot += OVERSHOOT_STEP * (4 if far_from_failing else 1)
    return curve


def overshoot_held(curves: Sequence[Curve]) -> float:
    """The overshoot at which goodput falls through its target, on the middle seed."""
    return float(np.median([_crossing(curve) for curve in curves]))


def _crossing(curve: Curve) -> float:
    target = example().inputs.serving.slo.goodput
    miss = next(n for n, goodput in enumerate(curve.values()) if goodput < target)
    overshoots, goodputs = zip(*list(curve.items())[max(miss - 1, 0) : miss + 1], strict=True)
    return float(np.interp(target, goodputs[::-1], overshoots[::-1]))


def what_the_margin_buys(curves: Mapping[int, Sequence[Curve]]) -> Plot:
    held = {nodes: overshoot_held(each) for nodes, each in curves.items()}
    small, large = min(held), max(held)
    finding = (
        f"{small} nodes survive a peak {held[small]:.0%} above forecast; "
        f"{large} survive {held[large]:.0%}"
    )
    figure, axes = new_axes(finding, "Peak above the grown forecast", "Goodput", height_in=3.5)
    target = example().inputs.serving.slo.goodput
    draw_level(axes, target, "")
    label_point(axes, (held[small] + held[large]) / 2, target, "SLO", colours.LIMIT, (0, 3))
    for nodes, colour in (small, colours.REFERENCE), (large, colours.FLEET):
        for curve in curves[nodes]:
            axes.plot(list(curve), list(curve.values()), color=colour, linewidth=1.2)
        axes.plot(held[nodes], target, "o", color=colour)
        last = max(map(_crossing, curves[nodes]))
        label_point(axes, last, target + 0.008, f"{nodes} nodes", colour, (2, 2))
    axes.set_ylim(0.95, 1.002)
    axes.margins(x=0.08)
    format_ticks(axes.xaxis, percent=True)
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source="simulated",
        caption=f"Five minutes at each peak, with clumped arrivals, a {SURGE_S}-second surge of "
        f"{SURGE - 1:.0%} and one node failing. The load is scaled so that a simulated node "
        f"has a capacity of exactly {CAPACITY_RPS} requests/s. "
        "Each line is a run on other random arrivals, and the dots mark the middle run.",
        alt=f"Line chart of goodput against forecast error, flat and then falling. {finding}.",
    )


def trial(plan: Plan) -> Table:
    """The planned fleet beside the smallest that passes the same trial."""
    proof = prove(plan)
    fleets, room = [("Planned", proof.nodes, proof.goodput)], ""
    if proof.smallest_nodes and proof.smallest_goodput:
        fleets.append(("Smallest that passes", proof.smallest_nodes, proof.smallest_goodput))
        room = (
            f" By formula, the planned fleet could carry a peak {proof.extra_traffic:.0%} higher "
            "than the smallest fleet could."
        )
    rows = [(name, n, share(good), usd(plan.usd_per_month_for(n))) for name, n, good in fleets]
    return Table(
        pd.DataFrame(rows, columns=["Fleet", "Nodes", "Goodput", "Cost a month"]),
        source="simulated",
        caption=f"The same trial, at this plan's grown peak of {count(plan.grown_peak_rps)} "
        f"requests/s. The SLO asks for {share(plan.inputs.serving.slo.goodput)}.{room}",
    )
