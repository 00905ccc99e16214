"""The worked example's fleet on the simulator, as the planning lessons use it."""

import pandas as pd
from numpy.random import Generator

from gpuplan.lengths import (
    CONTEXT_LIMIT_TOKENS,
    LESSON_OUTPUTS,
    LESSON_PROMPTS,
    PLANNING_PROMPTS,
    Lognormal,
    Pareto,
)
from gpuplan.plan.serving import Baseline, Serving
from gpuplan.plan.sizing import size_fleet
from gpuplan.readers.nodes import load_node
from gpuplan.simulator.arrivals import bursty_arrivals, request_table
from gpuplan.simulator.serving import Failure, simulate
from gpuplan.worked_example import CAPACITY_RPS, FACTORS

SIZING = size_fleet(**FACTORS)
WARM_UP_S = 60

NODE = load_node("lesson")
OUTPUTS = LESSON_OUTPUTS.capped(NODE.longest_measured_tokens["output"])

FITTED = "The node is fitted to a published load test, not measured."
SLIDER_CAPTION = (
    f"The mean prompt moves with α and the floor; prompts stop at a context limit of "
    f"{CONTEXT_LIMIT_TOKENS:,} tokens, which takes the example's mean of "
    f"{LESSON_PROMPTS.mean:,.0f} down to {PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS).mean:.0f}. "
    f"Capacity is the example's {CAPACITY_RPS} requests/s, "
    "scaled by the change that the simulator finds for these prompts."
)


def serving(alpha: float, floor_tokens: float) -> Serving:
    return Serving(NODE, Pareto(alpha, floor_tokens, CONTEXT_LIMIT_TOKENS), LESSON_OUTPUTS)


BASELINE = Baseline(CAPACITY_RPS, serving(PLANNING_PROMPTS.alpha, PLANNING_PROMPTS.floor_tokens))


def capacity_rps(alpha: float, floor_tokens: float) -> float:
    """The example's capacity, scaled by the simulated effect of these prompts. It may be 0."""
    return BASELINE.scaled_to(serving(alpha, floor_tokens)) or 0.0


def prompts_note(alpha: float, floor_tokens: float) -> str:
    mean_tokens = Pareto(alpha, floor_tokens, CONTEXT_LIMIT_TOKENS).mean
    return (
        f"The mean prompt is {mean_tokens:,.0f} tokens, and a node carries "
        f"{capacity_rps(alpha, floor_tokens):.1f} requests/s."
    )


def example_lengths(rng: Generator, count: int, prompt_scale: float = 1) -> pd.DataFrame:
    """The source lesson's lognormal lengths, with every prompt `prompt_scale` times as long."""
    prompts = Lognormal(
        prompt_scale * LESSON_PROMPTS.median,
        prompt_scale * LESSON_PROMPTS.mean,
        CONTEXT_LIMIT_TOKENS,
    )
    return request_table(0.0, prompts.sample(rng, count), OUTPUTS.sample(rng, count))


def run_fleet(
    rng: Generator,
    *,
    nodes: int,
    rate_rps: float,
    duration_s: float,
    prompt_scale: float = 1,
    gap_cv: float = 1,
    failure: Failure | None = None,
) -> pd.DataFrame:
    """The served requests that arrive in `duration_s`, which begins at 0 s with the fleet warm."""
    count = round(rate_rps * (duration_s + 2 * WARM_UP_S))  # traffic goes on past the end, too
    requests = example_lengths(rng, count, prompt_scale)
    requests["arrival_s"] = bursty_arrivals(rng, rate_rps, count, gap_cv) - WARM_UP_S
    served = simulate(requests, NODE, nodes=nodes, failure=failure)
    return served[served["arrival_s"].between(0, duration_s, inclusive="left")]
