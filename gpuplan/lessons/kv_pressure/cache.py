"""One node's KV cache: filling up, and how full it can run."""

import numpy as np

from gpuplan.lengths import Pareto
from gpuplan.plots import colours
from gpuplan.readers.nodes import load_node
from gpuplan.simulator import h20
from gpuplan.simulator.arrivals import random_arrivals
from gpuplan.simulator.node import Node
from gpuplan.simulator.reference import Request
from gpuplan.simulator.serving import serve
from gpuplan.simulator.trace import trace_of
from gpuplan.widgets.marks import Frame, Level, Line, Scale
from gpuplan.widgets.node_view import NodeView
from gpuplan.widgets.sliders import Choice, Sliders

SLIDER_REQUESTS = 6_000
SLIDER_LOADS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.68, 0.76, 0.82, 0.88, 0.94, 1, 1.1])
TOO_MANY = 1  # preemptions in 100 requests


def cache_filling() -> NodeView:
    """Four requests whose prompts all fit, and whose outputs then do not."""
    requests = [
        Request(arrival_us=0, prompt_tokens=50, output_tokens=40),
        Request(arrival_us=40_000, prompt_tokens=40, output_tokens=48),
        Request(arrival_us=100_000, prompt_tokens=70, output_tokens=30),
        Request(arrival_us=400_000, prompt_tokens=30, output_tokens=20),
    ]
    trace = trace_of(load_node("lesson").variant(kv_blocks=14), requests)
    return NodeView(
        trace,
        title="The KV cache fills as the outputs grow, and one request must give way",
        source="simulated",
        caption=f"Four short requests on a node whose KV cache has been cut to {trace.kv_tokens} "
        "tokens, so that it fills within the picture.",
        latencies=True,
        still=[bool(step.preempted) for step in trace.steps].index(True),
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _pressure_frame,
        x=Scale("KV cache in use, on average", 0, 1, percent=True),
        y=Scale("Preemptions in 100 requests", 0, 20),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice("limit", "Context limit (tokens)", (2048, 4096, 8192, 16384), 8192),
            Choice("kv_blocks", "KV blocks", (2000, 4000, 8000), 2000),
        ],
        source="simulated",
        caption=f"One BLIS node at rising rates, one seed, {SLIDER_REQUESTS:,} requests a point. "
        "The mean moves with α, the floor and the context limit, at which prompts are cut. "
        "On the dashed line, every prompt has that mean length.",
    )


def fullest_share(alpha: float, floor: float, limit: int, kv_blocks: int) -> float | None:
    """The mean share of the cache in use at which the sliders' preemptions become too many."""
    onset = _onset(_sweep(*_slider_run(alpha, floor, limit, kv_blocks)))
    return onset[0] if onset else None


def _slider_run(
    alpha: float, floor: float, limit: int, kv_blocks: int
) -> tuple[Node, np.ndarray, np.ndarray, np.ndarray]:
    """The node, with arrivals at 1 request a second, their prompts and their outputs."""
    rng, node = np.random.default_rng(0), load_node("blis-h20").variant(kv_blocks=kv_blocks)
    arrival_s, output = random_arrivals(rng, 1, SLIDER_REQUESTS), h20.outputs(rng, SLIDER_REQUESTS)
    # Evenly spaced quantiles in random order: the tail is all there, however the sliders are set.
    uniforms = (rng.permutation(SLIDER_REQUESTS) + 0.5) / SLIDER_REQUESTS
    tailed = np.minimum(Pareto(alpha, floor, limit).from_uniforms(uniforms), limit - output)
    return node, arrival_s, tailed, output


def _pressure_frame(alpha: float, floor: float, limit: int, kv_blocks: int) -> Frame:
    node, arrival_s, tailed, output = _slider_run(alpha, floor, limit, kv_blocks)
    equal = np.full(SLIDER_REQUESTS, tailed.mean())
    tailed_curve, equal_curve = (_sweep(node, arrival_s, p, output) for p in (tailed, equal))
    tailed_at, equal_at = _onset(tailed_curve), _onset(equal_curve)
    if tailed_at is None:
        title = "The node reaches its top speed before it runs out of memory"
        note = "Preemptions stay rare even in an overload."
    else:
        title = f"Preemptions reach 1 in 100 with the cache {tailed_at[0]:.0%} full"
        note = f"The node gets there at {tailed_at[1]:.3g} requests/s. Equal prompts " + (
            f"do at {equal_at[1]:.3g}, with the cache {equal_at[0]:.0%} full."
            if equal_at
            else "never do."
        )
    return Frame(
        title,
        [
            Level(TOO_MANY, "1 in 100"),
            Line(equal_curve[0], equal_curve[1], "Equal prompts", colours.REFERENCE, dashed=True),
            Line(tailed_curve[0], tailed_curve[1], "These prompts", colours.PROMPT),
        ],
        f"{note} The mean prompt is {tailed.mean():,.0f} tokens.",
    )


def _sweep(node: Node, arrival_s: np.ndarray, prompt: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Rows of cache in use, preemptions in 100 and rate, from a light load to an overload."""
    flat_out_rps = len(prompt) / serve(0 * arrival_s, prompt, output, node).e2e_ms.max() * 1e3
    points = []
    for rate_rps in SLIDER_LOADS * flat_out_rps:
        run = serve(arrival_s / rate_rps, prompt, output, node)
        in_use = run.kv_block_s / run.duration_s / node.kv_blocks
        points.append((in_use, 100 * run.preemptions.mean(), rate_rps))
    return np.transpose(points)


def _onset(curve: np.ndarray) -> tuple[float, float] | None:
    """The cache in use and the rate at which preemptions first reach TOO_MANY."""
    in_use, preemptions, rate_rps = np.column_stack([np.zeros(3), curve])
    if not (after := np.argmax(preemptions >= TOO_MANY)):
        return None
    span = slice(after - 1, after + 1)
    share, rate = (np.interp(TOO_MANY, preemptions[span], row[span]) for row in (in_use, rate_rps))
    return float(share), float(rate)
