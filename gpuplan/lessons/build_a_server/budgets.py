"""The sliders: what each token budget does to first tokens and to stalls."""

from typing import NamedTuple

import numpy as np

from gpuplan.lengths import LESSON_OUTPUTS, Pareto
from gpuplan.plots import colours
from gpuplan.readers.nodes import load_node
from gpuplan.simulator.arrivals import random_arrivals
from gpuplan.simulator.serving import serve
from gpuplan.widgets.marks import Frame, Level, Line, Point, Scale
from gpuplan.widgets.sliders import Choice, Sliders

BUDGETS = (128, 256, 512, 1024, 2048, 4096, 8192, 16_384)
REQUESTS, RATE_RPS = 2000, 8
CONTEXT_LIMIT_TOKENS, LONGEST_OUTPUT_TOKENS = 16_384, 2047
STALL_LIMIT_MS = 60


class Sweep(NamedTuple):
    """The p95 of each latency, at each of the BUDGETS."""

    ttft_ms: np.ndarray
    stall_ms: np.ndarray

    @property
    def chosen(self) -> int:
        """Which budget has the lowest TTFT, among those that keep the stall within its limit."""
        return int(np.argmin(np.where(self.stall_ms <= STALL_LIMIT_MS, self.ttft_ms, np.inf)))


def sweep(alpha: float, floor: float, cache_tokens: int) -> Sweep:
    rng, node = np.random.default_rng(0), load_node("h100-8b-bf16")
    arrival_s = random_arrivals(rng, RATE_RPS, REQUESTS)
    # Evenly spaced quantiles in random order: the tail is all there, however the sliders are set.
    uniforms = (rng.permutation(REQUESTS) + 0.5) / REQUESTS
    prompts = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS).from_uniforms(uniforms)
    outputs = np.minimum(LESSON_OUTPUTS.sample(rng, REQUESTS), LONGEST_OUTPUT_TOKENS)
    node = node.variant(
        kv_blocks=cache_tokens // node.block_tokens, reserve_output=True, spare_blocks=0
    )
    runs = [serve(arrival_s, prompts, outputs, node.variant(token_budget=n)) for n in BUDGETS]
    return Sweep(
        np.array([np.percentile(run.ttft_ms, 95) for run in runs]),
        np.array([np.percentile(run.max_itl_ms, 95) for run in runs]),
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _frame,
        x=Scale("Token budget", 100, 20_000, log=True),
        y=Scale("p95 latency (ms)", 5, 100_000, log=True),
        alpha=alpha,
        floor=floor,
        choices=[Choice("cache_tokens", "KV cache (tokens)", (32_000, 64_000, 409_600), 409_600)],
        source="simulated",
        caption=f"Our H100 at {RATE_RPS} requests/s, on the course's fast simulator with your "
        f"rules. One seed, {REQUESTS:,} requests. The mean moves with α and the floor, and prompts "
        f"are cut at {CONTEXT_LIMIT_TOKENS:,} tokens.",
    )


def _frame(alpha: float, floor: float, cache_tokens: int) -> Frame:
    found = sweep(alpha, floor, cache_tokens)
    budget, ttft_ms = BUDGETS[found.chosen], found.ttft_ms[found.chosen]
    overloaded = " Requests are queueing for seconds, so this node needs fewer of them."
    return Frame(
        f"With p95 stalls within {STALL_LIMIT_MS} ms, the best p95 TTFT is {ttft_ms:,.0f} ms, at a "
        f"budget of {budget:,}",
        [
            Level(STALL_LIMIT_MS, "Limit on stalls"),
            Line(BUDGETS, found.ttft_ms, "TTFT", colours.PROMPT, label_at=1),
            Line(BUDGETS, found.stall_ms, "Stall", colours.OUTPUT, dashed=True, label_at=0.15),
            Point(budget, ttft_ms, "Best", colours.PROMPT),
        ],
        f"At the largest budget the p95 stall is {found.stall_ms[-1]:,.0f} ms, and the p95 TTFT is "
        f"{found.ttft_ms[-1]:,.0f} ms.{overloaded if ttft_ms > 5000 else ''}",
    )
