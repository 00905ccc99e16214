"""Figures for lesson 00."""

from typing import Any

import numpy as np

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Pareto
from gpuplan.lessons import _example_fleet as example
from gpuplan.plan.sizing import Sizing, size_fleet
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.simulator.reference import Request
from gpuplan.simulator.trace import trace_of
from gpuplan.widgets.marks import Bar, Frame, Scale
from gpuplan.widgets.node_view import NodeView
from gpuplan.widgets.sliders import Sliders
from gpuplan.worked_example import FACTORS, HEADROOM, PEAK_RPS, UTILIZATION

# Arrival (µs), prompt and output. The replies are short so that every step can be seen.
SIX_REQUESTS = (
    (0, 400, 14),
    (40_000, 250, 18),
    (90_000, 1300, 8),
    (110_000, 300, 12),
    (130_000, 500, 6),
    (300_000, 200, 9),
)
PROMPTS_DRAWN = 20
TEMPTING_NODES = (11, "A spare node or two covers a failure, but not a wrong forecast or growth.")
STAGES = (
    "For the peak",
    f"At {UTILIZATION:.0%} of capacity",
    "One spare",
    f"{HEADROOM - 1:.0%} growth",
)


def one_node() -> NodeView:
    """Six requests on the example's node, shrunk until they can fill it."""
    small = {"token_budget": 512, "kv_blocks": 160, "reserve_prompt": True}
    trace = trace_of(example.NODE.model_copy(update=small), [Request(*r) for r in SIX_REQUESTS])
    return NodeView(
        trace,
        title="One node works on several requests at once, a step at a time",
        source="simulated",
        caption="Six requests, A to F, slowed down about 25 times. This node is shrunk so that "
        "six can fill it. A real one holds hundreds, and real replies run to hundreds of tokens.",
    )


def prompt_lengths(alphas: tuple[float, float], floor: float) -> Plot:
    """The same few users' prompts under two tails."""
    # Evenly spaced chances, so that no lucky draw shapes the picture.
    chances = np.random.default_rng(3).permutation(np.arange(0.5, PROMPTS_DRAWN)) / PROMPTS_DRAWN
    tails = [Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS) for alpha in alphas]
    lengths = [tail.quantiles(chances) for tail in tails]
    figure = new_figure("A lower α hardly changes most prompts, and stretches the longest", 3.3)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, alpha, tokens in zip(panels, alphas, lengths, strict=True):
        axes.bar(range(PROMPTS_DRAWN), tokens, color=colours.PROMPT)
        axes.axhline(floor, color=colours.INK, linestyle="--", linewidth=1)
        axes.set(title=f"α = {alpha:g}", xlabel=f"{PROMPTS_DRAWN} prompts", xticks=[])
        place, longest = int(tokens.argmax()), tokens.max()
        label_point(axes, place, longest, f"{longest:,.0f}", colours.INK, (0, 2))
        axes.margins(y=0.12)
    panels[0].annotate(
        f"Floor: {floor:,.0f}",
        (-0.8, floor),
        (-0.8, 0.55 * lengths[1].max()),
        arrowprops={"arrowstyle": "->", "relpos": (0, 0), "color": colours.INK},
    )
    panels[0].set_ylabel("Prompt length (tokens)")
    format_ticks(panels[0].yaxis)
    return Plot(
        figure,
        source="formula",
        caption="Each bar is one prompt. The dashed line is the floor, and none is shorter.",
        alt=f"Two bar charts of {PROMPTS_DRAWN} prompts, most of them near the floor of {floor:g} "
        f"tokens. The longest is {lengths[0].max():,.0f} tokens at α {alphas[0]:g}, and "
        f"{lengths[1].max():,.0f} at α {alphas[1]:g}.",
    )


def stages(plan: Sizing) -> Plot:
    """Nodes after each stage of the plan, with what each stage adds."""
    figure, axes = new_axes(
        f"The peak needs {plan.for_peak} nodes; the plan buys {plan.nodes}",
        "Stage of the plan",
        "Nodes",
        height_in=3.2,
    )
    before = (0, *plan.stages[:-1])
    axes.bar(STAGES, plan.stages, color=colours.FLEET)
    axes.bar(STAGES, before, color="#C9D6DF")
    for position, (had, has) in enumerate(zip(before, plan.stages, strict=True)):
        text = f"{had} + {has - had} = {has}" if had else f"{has}"
        label_point(axes, position, has, text, colours.INK, (0, 3))
    axes.margins(y=0.15)
    axes.grid(axis="x", visible=False)
    return Plot(
        figure,
        source="formula, on assumed inputs",
        caption="The dark part of each bar is what that stage adds. Each stage rounds up.",
        alt=f"Bar chart of nodes after each stage: {', '.join(map(str, plan.stages))}.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _fleet_frame,
        x=Scale.of(*STAGES),
        y=Scale("Nodes", 0, 60),
        alpha=alpha,
        floor=floor,
        source="formula and simulated",
        caption=example.SLIDER_CAPTION,
    )


def plan_at(alpha: float, floor: float) -> Sizing | None:
    """The example's plan for these prompts, if any fleet can serve them in time."""
    capacity_rps = example.capacity_rps(alpha, floor)
    factors: dict[str, Any] = FACTORS | {"capacity_rps": capacity_rps}
    return size_fleet(**factors) if capacity_rps else None


def _fleet_frame(alpha: float, floor: float) -> Frame:
    plan = plan_at(alpha, floor)
    if plan is None:
        note = "Too many prompts are so long that even an idle node cannot read them in time."
        return Frame("No fleet of these nodes can keep the promise", [], note)
    return Frame(
        title=f"The same {PEAK_RPS} requests/s need {plan.nodes:,} nodes",
        marks=[Bar(n, nodes, f"{nodes:,}", colours.FLEET) for n, nodes in enumerate(plan.stages)],
        note=example.prompts_note(alpha, floor),
    )
