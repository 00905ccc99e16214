"""Figures for lesson 13: the figure behind each interview answer, as the prompts change."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from gpuplan import queueing
from gpuplan.labels import NO_FLEET
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, PLANNING_PROMPTS, Pareto
from gpuplan.lessons._example_fleet import SIZING
from gpuplan.plan.cross_check import cross_check
from gpuplan.plan.fleet import Plan
from gpuplan.plan.triggers import reorder_peak_rps
from gpuplan.plots import colours
from gpuplan.plots.diagram import box, new_diagram
from gpuplan.plots.style import Plot
from gpuplan.readers.plans import lesson_inputs
from gpuplan.widgets.marks import Bar, Divider, Frame, Mark, Scale
from gpuplan.widgets.sliders import Sliders
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import CAPACITY_RPS

TEMPTING_NODES = (24, "That follows the median, and the work follows the mean.")
# Each part of an answer, with its seconds and its colour.
PARTS = (
    ("Ask for the facts, and how each was measured", 90, colours.DEMAND),
    ("Say your method", 30, colours.DEMAND),
    ("Do the sums aloud, in round numbers", 90, colours.FLEET),
    ("Give the order, a date and a price", 45, colours.GREEN),
    ("Say what would make you wrong", 45, colours.GREEN),
)
HIT_RATE = 0.5
MOVED = 1.1  # an answer counts as changed past this factor, either way
METHOD = (
    "The mean prompt moves with α and the floor, under a context limit of "
    f"{CONTEXT_LIMIT_TOKENS:,} tokens. Capacity is the example's {CAPACITY_RPS} requests/s, "
    "scaled by the change that the simulator finds on a fitted node."
)


@dataclass(frozen=True)
class Answer:
    """The figure that settles a question: its short and its full name, and how to print it."""

    label: str
    meaning: str
    template: str


ANSWERS = {
    "nodes": Answer("1 Nodes", "1 · Nodes to order", "{:,.0f}"),
    "flood": Answer("2 Flood / capacity", "2 · Peak throughput over capacity", "{:.2f}"),
    "target": Answer("3 One-server target", "3 · One server's target, for a 300 ms wait", "{:.0%}"),
    "skew": Answer("4 Mean / median", "4 · Mean prompt over median", "{:.2f}"),
    "trigger": Answer(
        "5 Trigger (req/s)", f"5 · Peak at which {SIZING.nodes} nodes must reorder", "{:,.0f}"
    ),
    "saved": Answer("6 Nodes saved", "6 · Nodes that a 50% hit rate saves, unrounded", "{:.1f}"),
    "tokens": Answer("7 Token check", "7 · Token check of the old plan", "{:.2f}"),
    "work": Answer("7 GPU-seconds", "7 · GPU-seconds a request", "{:.2f}"),
}


def shape_of_an_answer() -> Plot:
    figure, axes = new_diagram("Under a third of a five-minute answer is arithmetic", 2.8)
    start = 0.0
    for row, (text, seconds, colour) in enumerate(PARTS):
        width, y = seconds / 3, 82 - 20 * row
        box(axes, (start, y), (width, 16), f"{seconds} s", colour)
        on_the_right = start < 30 or start + width < 45
        x, side = (start + width + 2, "left") if on_the_right else (start - 2, "right")
        axes.text(x, y + 8, text, ha=side, va="center")
        start += width
    return Plot(
        figure,
        source="assumed",
        caption="One way to share out the time, which runs from left to right.",
        alt="Five parts of an answer, in order. "
        + " ".join(f"{text}: {seconds} seconds." for text, seconds, _ in PARTS),
    )


@cache
def _usual_plan() -> Plan:
    prompts = PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS)
    return Plan(lesson_inputs().varied(prompts=prompts), CAPACITY_RPS)


def answers(alpha: float, floor_tokens: float) -> dict[str, float] | None:
    """Each figure of ANSWERS for these prompts, or None if no fleet can meet the SLO."""
    usual, prompts = _usual_plan(), Pareto(alpha, floor_tokens, CONTEXT_LIMIT_TOKENS)
    plan = usual.what_if(prompts=prompts)
    if plan is None:
        return None
    search = plan.inputs.search()
    assert search.capacity_rps and search.peak_throughput_rps
    # The old plan's author does not know that capacity has changed.
    stale = cross_check(Plan(plan.inputs, usual.capacity_rps))
    work = stale.work
    gain = work.gpu_s / (work.gpu_s - HIT_RATE * work.prefill_gpu_s)
    cached = Plan(plan.inputs, gain * plan.capacity_rps)
    service_ms = 200 * prompts.mean / PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS).mean
    return {
        "nodes": plan.nodes,
        "flood": search.peak_throughput_rps / search.capacity_rps,
        "target": queueing.utilization_for_budget(
            300, service_ms, service_cv2=queueing.cv2(prompts)
        ),
        "skew": prompts.mean / prompts.median,
        "trigger": reorder_peak_rps(plan, usual.nodes),
        "saved": plan.sizing.unrounded_nodes - cached.sizing.unrounded_nodes,
        "tokens": stale.tokens.ratio,
        "work": work.gpu_s,
    }


@cache
def _usual_answers() -> dict[str, float]:
    found = answers(PLANNING_PROMPTS.alpha, PLANNING_PROMPTS.floor_tokens)
    assert found
    return found


def answers_table(alphas: list[float], floor_tokens: float) -> Table:
    """A column of answers for each α."""
    columns = {"Question and figure": [answer.meaning for answer in ANSWERS.values()]}
    for alpha in alphas:
        found = answers(alpha, floor_tokens)
        columns[f"α\N{NO-BREAK SPACE}{alpha:g}"] = [
            answer.template.format(found[key]) if found else NO_FLEET
            for key, answer in ANSWERS.items()
        ]
    caption = f"The floor is {floor_tokens:,.0f} tokens. {METHOD}"
    return Table(pd.DataFrame(columns), "simulated and formula", caption)


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _answers_frame,
        x=Scale("Times the worked example's figure", 0.01, 100, log=True),
        y=Scale.of(*(answer.label for answer in reversed(ANSWERS.values()))),
        alpha=alpha,
        floor=floor,
        source="simulated and formula",
        caption=f"The rows are those of the table above; a flood gives peak throughput. {METHOD}",
    )


def _answers_frame(alpha: float, floor: float) -> Frame:
    prompts = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS)
    note = f"The median prompt is {prompts.median:,.0f} tokens and the mean is {prompts.mean:,.0f}."
    usual, found = _usual_answers(), answers(alpha, floor)
    if found is None:
        return Frame("No fleet can meet the SLO on these prompts", [Divider(1)], note)
    marks: list[Mark] = [Divider(1)]
    changed = 0
    for row, (key, answer) in enumerate(reversed(ANSWERS.items())):
        ratio = found[key] / usual[key]
        moved = not 1 / MOVED <= ratio <= MOVED
        changed += moved
        colour = colours.FLEET if moved else colours.REFERENCE
        text = " → ".join(map(answer.template.format, (usual[key], found[key])))
        marks.append(Bar(row, ratio, text, colour, base=1, width=0.55))
    return Frame(
        f"The plan needs {found['nodes']:,.0f} nodes; {changed or 'none'} of the {len(ANSWERS)} "
        f"figures {'has' if changed < 2 else 'have'} moved by over {MOVED - 1:.0%}",
        marks,
        note,
    )
