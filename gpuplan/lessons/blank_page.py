"""Figures for lesson 18."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import ceil

from gpuplan.growth import HOURS_PER_MONTH
from gpuplan.hardware import Deployment, estimate_node
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Pareto
from gpuplan.lessons._example_fleet import OUTPUTS
from gpuplan.plan.serving import Serving, simulated_capacity
from gpuplan.plots import colours
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.simulator.node import Node
from gpuplan.widgets.marks import Bar, Frame, Scale
from gpuplan.widgets.sliders import Sliders

MODEL = "meta-llama/Llama-3.3-70B-Instruct"
LAYOUTS = {"2 × H100": ("H100", 2), "4 × H100": ("H100", 4), "8 × H100": ("H100", 8)}
RATE_RPS = 100


def commission_flow() -> Plot:
    figure, axes = new_diagram("You choose from five days, and are judged on others", 3.0)
    for row, text in enumerate(("A price list", "A log", "A brief")):
        box(axes, (0, 4 + 33 * row), (19, 26), text, colours.GREY)
        arrow(axes, (19, 17 + 33 * row), (28, 40 + 10 * row))
    box(axes, (28, 25), (22, 50), "Your order:\nGPU, layout\nand fleet", colours.FLEET, solid=True)
    arrow(axes, (50, 50), (56, 50))
    box(axes, (56, 25), (18, 50), "Replay on\nunseen\ndays", colours.DEMAND)
    for y, text in ((56, "Does it\nhold?"), (8, "How near\nthe cheapest?")):
        box(axes, (79, y), (21, 36), text, colours.GREEN)
        arrow(axes, (74, 50), (79, y + 18))
    return Plot(
        figure,
        source="assumed and simulated",
        caption="The brief, log and prices are invented, and the replay is simulated.",
        alt="A brief, a log and a price list lead to your order. It is replayed on unseen days, "
        "which shows whether it holds, and how near it is to the cheapest order that does.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _bills_frame,
        x=Scale.of(*LAYOUTS, label="GPUs in each node"),
        y=Scale("Thousand dollars a month", 0, 600),
        alpha=alpha,
        floor=floor,
        source="estimated and simulated, at assumed prices",
        caption=f"Llama 70B in FP8 serves {RATE_RPS} requests/s with no margin, at a TTFT of 1 s "
        "and an ITL of 50 ms for 97%. The mean prompt moves with α and the floor, under a context "
        f"limit of {CONTEXT_LIMIT_TOKENS:,} tokens.",
    )


def bills_usd(alpha: float, floor: float) -> dict[str, float]:
    """The monthly bill on each layout that can meet the SLO."""
    prompts, bills = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS), {}
    servings = [Serving(_node(gpu, tp), prompts, OUTPUTS) for gpu, tp in LAYOUTS.values()]
    with ThreadPoolExecutor() as pool:  # the simulator releases the GIL
        searches = list(pool.map(simulated_capacity, servings))
    for (name, (gpu, tp)), search in zip(LAYOUTS.items(), searches, strict=True):
        if capacity_rps := search.capacity_rps:
            usd_per_hour = load_gpu(gpu).usd_per_gpu_hour or 0
            bills[name] = ceil(RATE_RPS / capacity_rps) * tp * usd_per_hour * HOURS_PER_MONTH
    return bills


@cache
def _node(gpu: str, tp: int) -> Node:
    return estimate_node(Deployment(load_model(MODEL), load_gpu(gpu), tp, precision="fp8"))


def _bills_frame(alpha: float, floor: float) -> Frame:
    bills = bills_usd(alpha, floor)
    best = min(bills, key=bills.__getitem__, default=None)
    marks = [
        Bar(place, 0, "too slow", colours.LIMIT)
        if name not in bills
        else Bar(
            place,
            bills[name] / 1000,
            f"{bills[name] / 1000:,.0f}",
            colours.FLEET if name == best else colours.REFERENCE,
        )
        for place, name in enumerate(LAYOUTS)
    ]
    title = f"Nodes of {best} cost least" if best else "None of these nodes can meet the SLO"
    mean_tokens = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS).mean
    return Frame(title, marks, f"The mean prompt is {mean_tokens:,.0f} tokens.")
