"""When a split fleet carries more than a plain one of the same size."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuplan.hardware.transfer import cache_size
from gpuplan.lessons._llama_node import MODEL, ON_ESTIMATES, chat, llama_node
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, new_axes
from gpuplan.readers.models import load_model
from gpuplan.simulator.arrivals import random_arrivals
from gpuplan.simulator.serving import Served, serve
from gpuplan.simulator.split import Link, Split, serve_split
from gpuplan.slo import SLO, meets
from gpuplan.widgets.tables import Table

TEMPTING_SHARE = (120, "Splitting does smooth the steps, but they are not what limits this node.")
RATES_RPS = np.geomspace(0.1, 100, 1024)  # each is 0.7% above the last


class Capacities(NamedTuple):
    plain_rps: float
    split_rps: list[float]  # with 1, 2, 3... nodes that prefill

    @property
    def gain(self) -> float:
        return max(self.split_rps) / self.plain_rps


def fleet_capacities(nodes: int, output_times: float = 1, itl_ms: float = 50) -> Capacities:
    return _search(nodes, output_times, itl_ms)  # one cache entry, however the arguments came


@cache
def _search(nodes: int, output_times: float, itl_ms: float) -> Capacities:
    prompts, outputs = chat(output_times).lengths().to_numpy().T
    arrival_s = random_arrivals(np.random.default_rng(0), 1, len(prompts))
    slo, link = SLO(itl_ms=itl_ms), Link(cache_size(load_model(MODEL)))

    def highest_rps(fleet: Callable[..., Served]) -> float:
        def fails(rate_rps: float) -> bool:
            within = meets(vars(fleet(arrival_s / rate_rps, prompts, outputs, llama_node())), slo)
            return bool(within[len(within) // 4 :].mean() < slo.goodput)

        passes = bisect_left(RATES_RPS, True, key=fails)
        return float(RATES_RPS[passes - 1]) if passes else 0.0

    splits = [Split(prefill, nodes - prefill) for prefill in range(1, nodes)]
    return Capacities(
        highest_rps(partial(serve, nodes=nodes)),
        [highest_rps(partial(serve_split, split=split, link=link)) for split in splits],
    )


def split_ratios(nodes: int) -> Plot:
    plain_rps, split_rps = fleet_capacities(nodes)
    wins = sum(rate > plain_rps for rate in split_rps)
    figure, axes = new_axes(
        f"Of {nodes - 1} ways to split the fleet, {wins} carries more than not splitting",
        "Nodes that prefill + nodes that decode",
        "Capacity (requests/s)",
        3.4,
    )
    names = [f"{prefill} + {nodes - prefill}" for prefill in range(1, nodes)]
    axes.bar(names, split_rps, color=colours.FLEET)
    for position, rate_rps in enumerate(split_rps):
        axes.text(position, rate_rps - 0.6, f"{rate_rps:.0f}", color="white", ha="center", va="top")
    draw_level(axes, plain_rps, f"plain: {plain_rps:.0f}", colours.REFERENCE)
    axes.grid(axis="x", visible=False)
    return Plot(
        figure,
        source=ON_ESTIMATES,
        caption=f"Chat on {nodes} nodes, at the usual SLO. Runs of 12,000 requests, one seed.",
        alt=f"Bar chart of capacity for each split. The best is {max(split_rps):.0f} requests/s "
        f"and the worst {min(split_rps):.0f}, against {plain_rps:.0f} for the plain fleet.",
    )


def when_it_pays() -> Table:
    cases = {
        "Chat, with ITL up to 25 ms": (8, 1, 25),
        "Chat": (8, 1, 50),
        "Chat, on only 3 nodes": (3, 1, 50),
        "Reasoning": (8, 10, 50),
    }
    rows = []
    for name, (nodes, output_times, itl_ms) in cases.items():
        found = fleet_capacities(nodes, output_times, itl_ms)
        prefill = int(np.argmax(found.split_rps)) + 1
        best = f"{prefill} + {nodes - prefill}"
        rows.append((name, found.plain_rps, max(found.split_rps), best, found.gain))
    columns = ["Traffic", "Plain", "Best split", "Prefill + decode", "Split ÷ plain"]
    return Table(
        pd.DataFrame(rows, columns=columns),
        source=ON_ESTIMATES,
        caption="Capacity in requests/s, on 8 nodes at the usual SLO except as the row says.",
        formats={"Plain": "{:.1f}", "Best split": "{:.1f}", "Split ÷ plain": "{:.0%}"},
    )
