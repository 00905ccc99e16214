"""What a prefix cache and a router do for an agent."""

from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gpuplan.lessons._llama_node import ON_ESTIMATES, llama_node
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.simulator.agents import Agent, Turns
from gpuplan.simulator.serving import serve
from gpuplan.simulator.toy_cache import Router, cache_hits, cached_pieces, route
from gpuplan.slo import SLO, meets
from gpuplan.traffic.synthetic import PROMPTS
from gpuplan.widgets.tables import Table

AGENT = Agent(results=PROMPTS)
AGENT_SLO = SLO(ttft_ms=5000)
TURNS_PER_S, DURATION_S = 8, 1500
FLEETS = range(6, 29)
TEMPTING_HIT_RATE = (92, "That would need every turn to find the node that served the last one.")

TOY_DURATION_S, TOY_NODES, TOY_CAPACITY, TOY_PIECE_S = 900, 4, 220, 0.08
FIRST_SESSION_LETTER = 0x4E00  # from here, Unicode has thousands of letters in a row

Setup = Literal["no cache", "least-loaded", "cache-aware"]
LOOKS: dict[Setup, tuple[str, str]] = {
    "cache-aware": (colours.FLEET, "o-"),
    "least-loaded": (colours.ORANGE, "s-"),
    "no cache": (colours.REFERENCE, "^--"),
}


class ToyTurns(NamedTuple):
    arrival_s: np.ndarray
    prompts: list[str]


@cache
def toy_turns(turns_per_s: float) -> ToyTurns:
    """The agent in pieces of 1,000 tokens. Each turn adds its session's own letter once more."""
    arrival_s = AGENT.traffic(np.random.default_rng(0), turns_per_s, TOY_DURATION_S).arrival_s
    order = np.argsort(arrival_s)
    prompts = [
        "SYS".ljust(4 + turn, chr(FIRST_SESSION_LETTER + session))
        for session, turn in zip(*np.divmod(order, AGENT.turns), strict=True)
    ]
    return ToyTurns(arrival_s[order], prompts)


def hit_rates(needed_pieces: float) -> Plot:
    prompts = toy_turns(1).prompts
    sizes = range(10, 351, 20)
    rates = [sum(cache_hits(prompts, size)) / sum(map(len, prompts)) for size in sizes]
    figure, axes = new_axes(
        "The cache pays only if it can keep a session until its next turn",
        "Size of the cache (thousands of tokens)",
        "Hit rate",
    )
    axes.plot(sizes, rates, color=colours.PROMPT)
    axes.axvline(needed_pieces, color=colours.REFERENCE, ls=":")
    label_point(axes, needed_pieces, 0.1, "by Little's law", colours.REFERENCE)
    label_point(axes, sizes[0], rates[0], "system prompt only", colours.PROMPT, (1, -6))
    label_point(axes, sizes[-1], rates[-1], "whole sessions", colours.PROMPT, (-1, -6))
    axes.set(ylim=(0, 1), xlim=(0, None))
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source="simulated",
        caption=f"One node's LRU cache, with one turn a second for {TOY_DURATION_S // 60} minutes.",
        alt=f"Line chart of hit rate against cache size. It starts at {rates[0]:.0%}, climbs "
        f"steeply around {needed_pieces:.0f} thousand tokens, and levels off at {rates[-1]:.0%}.",
    )


def routers(yours: Router) -> Table:
    turn = count()
    choices: Mapping[str, Router] = {
        "Each node in turn": lambda *_: next(turn) % TOY_NODES,
        "The shortest queue": lambda _prompt, _caches, queued: int(np.argmin(queued)),
        "The most cached": lambda prompt, caches, _queued: int(
            np.argmax([cached_pieces(prompt, names) for names in caches])
        ),
        "Yours": yours,
    }
    arrival_s, prompts = toy_turns(TOY_NODES)
    rows = []
    for name, router in choices.items():
        routed = route(
            arrival_s, prompts, router, nodes=TOY_NODES, capacity=TOY_CAPACITY, piece_s=TOY_PIECE_S
        )
        hit_rate = routed.hits.sum() / sum(map(len, prompts))
        busiest = np.bincount(routed.node).max() / len(prompts)
        rows.append((name, hit_rate, busiest, np.quantile(routed.ttft_s, 0.95)))
    columns = ["Router", "Hit rate", "Turns sent to the busiest node", "p95 TTFT (s)"]
    return Table(
        pd.DataFrame(rows, columns=columns),
        source="simulated",
        caption=f"{TOY_NODES} turns a second on {TOY_NODES} nodes that only prefill. Each holds "
        f"{TOY_CAPACITY} pieces, and reads one in {1000 * TOY_PIECE_S:.0f} ms. The p95 is the time "
        "that one turn in twenty exceeds.",
        formats=dict(zip(columns[1:], ("{:.0%}", "{:.0%}", "{:,.1f}"), strict=True)),
    )


class AgentFleet(NamedTuple):
    goodput: float
    hit_rate: float


@cache
def _traffic() -> Turns:
    return AGENT.traffic(np.random.default_rng(0), TURNS_PER_S, DURATION_S)


@cache
def agent_fleet(setup: Setup, nodes: int) -> AgentFleet:
    """Judged from the time that sessions of every age are running, until no more start."""
    turns = _traffic()
    served = serve(
        *(turns.arrival_s, turns.prompt_tokens, turns.output_tokens, llama_node()),
        nodes=nodes,
        prefixes=None if setup == "no cache" else turns.prefixes,
        routing="cache-aware" if setup == "cache-aware" else "least-loaded",
    )
    judged = (turns.arrival_s > 1.5 * AGENT.session_s) & (turns.arrival_s < DURATION_S)
    hits = 0 if served.hit_tokens is None else served.hit_tokens[judged].sum()
    goodput = meets(vars(served), AGENT_SLO)[judged].mean()
    return AgentFleet(float(goodput), float(hits / turns.prompt_tokens[judged].sum()))


def fewest_nodes(setup: Setup) -> int:
    return next(n for n in FLEETS if agent_fleet(setup, n).goodput >= AGENT_SLO.goodput)


def agent_fleets() -> Plot:
    fewest = {setup: fewest_nodes(setup) for setup in LOOKS}
    figure, axes = new_axes(
        f"The router decides whether the agent needs {fewest['cache-aware']} nodes or "
        f"{fewest['least-loaded']}",
        "Nodes",
        "Turns within the SLO",
    )
    for (setup, (colour, style)), height in zip(LOOKS.items(), (0.3, 0.2, 0.1), strict=True):
        goodputs = [agent_fleet(setup, nodes).goodput for nodes in FLEETS]
        axes.plot(FLEETS, goodputs, style, color=colour, markersize=4)
        axes.plot(15.5, height, style, color=colour)  # the curves leave no room for their labels
        label_point(axes, 15.5, height, f"{setup}: {fewest[setup]} nodes", colour, (8, 0))
    draw_level(axes, AGENT_SLO.goodput, "97%")
    axes.set(ylim=(0, 1.08), xticks=FLEETS[::2])
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source=ON_ESTIMATES,
        caption=f"{TURNS_PER_S} turns a second for {DURATION_S // 60} minutes, one seed. Each "
        "label gives the fewest nodes that meet the SLO.",
        alt="Share of turns within the SLO against nodes. The fewest nodes are "
        + "; ".join(f"{setup}, {nodes}" for setup, nodes in fewest.items()),
    )
