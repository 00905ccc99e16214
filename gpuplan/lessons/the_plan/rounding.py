"""The worked example, rounded at each stage and rounded once."""

import numpy as np

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Pareto
from gpuplan.lessons import _example_fleet
from gpuplan.lessons.start_here import STAGES
from gpuplan.plan.fleet import Plan
from gpuplan.plan.sizing import Sizing
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, label_point, new_axes
from gpuplan.published import Claim
from gpuplan.readers.plans import lesson_inputs
from gpuplan.widgets.marks import Divider, Frame, Line, Point, Scale
from gpuplan.widgets.sliders import Sliders
from gpuplan.widgets.tables import Table, beside_published
from gpuplan.worked_example import CAPACITY_RPS

MOST_PEAK_RPS = 180
MOST_NODES = 45
TEMPTING_NODES = (21, "The inputs are the same, but this formula rounds up only once.")


def example(**changes: object) -> Plan:
    """The worked example, with any of its inputs changed."""
    return Plan(lesson_inputs().varied(**changes), CAPACITY_RPS)


def both_methods(plan: Plan) -> Plot:
    filled = plan.inputs.peak_rps / plan.capacity_rps
    working, last = filled / plan.inputs.utilization, plan.sizing.unrounded_nodes
    return two_roundings(plan.sizing, [filled, working, last / plan.headroom, last])


def two_roundings(staged: Sizing, unrounded: list[float]) -> Plot:
    """Nodes after each stage, rounded up each time and not at all."""
    figure, axes = new_axes(
        f"Rounding at each stage adds {staged.nodes - unrounded[-1]:.1f} nodes in all",
        "Stage of the plan",
        "Nodes",
        height_in=3.4,
    )
    places = np.arange(len(STAGES))
    series = (
        (unrounded, -0.2, colours.REFERENCE, "{:.1f}", "Not rounded"),
        (staged.stages, 0.2, colours.FLEET, "{}", "Rounded up at each stage"),
    )
    for counts, shift, colour, template, name in series:
        axes.bar(places + shift, counts, 0.38, color=colour, label=name)
        for place, nodes in zip(places + shift, counts, strict=True):
            label_point(axes, place, nodes, template.format(nodes), colour, (0, 3))
    axes.set_xticks(places, STAGES)
    axes.set_yticks(range(0, 25, 5))
    axes.legend(loc="upper left")
    axes.margins(y=0.12)
    axes.grid(axis="x", visible=False)
    return Plot(
        figure,
        source="formula, on assumed inputs",
        caption="Whatever one stage adds by rounding up, the later stages multiply.",
        alt=f"Paired bars for four stages. Rounded each time: {staged.stages}. "
        f"Not rounded: {', '.join(f'{nodes:.1f}' for nodes in unrounded)}.",
    )


def beside_the_source() -> Table:
    plan = example()
    names = ("Nodes for the peak", "At 70% utilization", "With one spare", "With headroom of 1.3")
    published = ("10", "15", "16", "21")
    claims = [Claim(*row) for row in zip(names, published, plan.sizing.stages, strict=True)]
    claims += [
        Claim("GPUs", "168", plan.gpus),
        Claim(
            "Nodes by its one-line formula",
            "21",
            plan.sizing.one_line_nodes,
            corrected="19",
            why="the formula rounds only once",
        ),
        Claim(
            "Nodes for 160 requests/s",
            "26",
            example(peak_rps=160).nodes,
            corrected="25",
            why="the stages are 12, 18, 19 and 25",
        ),
    ]
    return beside_published(
        "lesson_plan",
        claims,
        source="formula",
        caption="Published figures are from PidokuInfra's lesson “Capacity Planning”.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        staircase,
        x=Scale("Peak (requests/s)", 0, MOST_PEAK_RPS),
        y=Scale("Nodes", 0, MOST_NODES),
        alpha=alpha,
        floor=floor,
        source="formula and simulated",
        caption=_example_fleet.SLIDER_CAPTION,
    )


def plan_at(alpha: float, floor: float) -> Plan | None:
    """The example's plan for these prompts, if any fleet can serve them in time."""
    capacity_rps = _example_fleet.capacity_rps(alpha, floor)
    inputs = lesson_inputs().varied(prompts=Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS))
    return Plan(inputs, capacity_rps) if capacity_rps else None


def staircase(alpha: float, floor: float) -> Frame:
    plan = plan_at(alpha, floor)
    lengths = f"The mean prompt is {Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS).mean:,.0f} tokens."
    if plan is None:
        note = f"{lengths} Too many are so long that even an idle node cannot read them in time."
        return Frame("No fleet of these nodes can meet the SLO", [], note)
    peaks_rps = np.arange(1, MOST_PEAK_RPS + 1)
    sizings = [Plan(plan.inputs.varied(peak_rps=p), plan.capacity_rps).sizing for p in peaks_rps]
    peak_rps, once = plan.inputs.peak_rps, plan.sizing.one_line_nodes
    return Frame(
        title=f"{peak_rps:g} requests/s need {plan.nodes:,} nodes in stages, {once:,} rounded once",
        marks=[
            Divider(peak_rps, "Today's peak"),
            Line(peaks_rps, [s.one_line_nodes for s in sizings], "", colours.REFERENCE),
            Line(peaks_rps, [s.nodes for s in sizings], "", colours.FLEET),
            *([Point(peak_rps, plan.nodes)] if plan.nodes < MOST_NODES else []),
        ],
        note=f"{lengths} One node carries {plan.capacity_rps:.1f} requests/s. The upper, blue "
        "line rounds up at each stage, and the lower, grey line rounds up once.",
    )
