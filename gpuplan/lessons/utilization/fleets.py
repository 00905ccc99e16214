"""Real nodes and fleets: batching, pooling, bursts and forecasts that are wrong."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuplan import queueing
from gpuplan.capacity.rig import Rig, draw_rig, settled
from gpuplan.lessons import _example_fleet as example
from gpuplan.lessons.utilization.one_server import RHOS, wait_curve_ms
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes
from gpuplan.simulator.arrivals import random_arrivals
from gpuplan.simulator.serving import simulate
from gpuplan.slo import SLO, goodput
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import HEADROOM, PEAK_RPS

PEAK_S, BURST_START_S, BURST_S = 300, 120, 30
TEMPTING_NODES = (9, "That sizes the fleet for the mean rate, which has not changed.")
POOLS = (1, 2, 4, 8)
POOL_REQUESTS = 32_000
GROWN_PEAK_RPS = HEADROOM * PEAK_RPS
SURPRISES: dict[str, dict[str, Any]] = {
    "Nothing": {},
    "Arrivals come in tighter clumps": {"gap_cv": 2},
    "30% more requests": {"rate_rps": 1.3 * GROWN_PEAK_RPS},
    "Prompts 50% longer": {"prompt_scale": 1.5},
    "More requests and longer prompts": {"rate_rps": 1.3 * GROWN_PEAK_RPS, "prompt_scale": 1.5},
}


def full_throughput_rps(seed: int) -> float:
    """The most that the example's node can serve, whatever the latency."""
    return float(np.mean([rig.peak_throughput_rps() for rig in _rigs(seed)]))


def pooling_and_batching(seed: int) -> Plot:
    """Time lost to other requests, for one server, a pool, and a node that batches."""
    rigs, full_rps = _rigs(seed), full_throughput_rps(seed)
    rhos = np.r_[0.001, np.linspace(0.1, 0.9, 9), 0.95]
    latency_ms = np.array(
        [[rig.open_loop(rho * full_rps)["e2e_ms"].mean() for rho in rhos] for rig in rigs]
    )
    delays = latency_ms / latency_ms[:, :1] - 1
    delay = delays.mean(axis=0)
    figure, axes = new_axes(
        f"At 90% load, batching cuts the delay from 9 service times to {delay[-2]:.1f}",
        "Load (share of the most that can be served)",
        "Mean delay (service times)",
    )
    axes.plot(RHOS, wait_curve_ms(1, 1), ":", color=colours.REFERENCE)
    axes.plot(RHOS, [queueing.pooled_wait_ms(r, 1, 15) for r in RHOS], "--", color=colours.PURPLE)
    axes.plot(rhos, delay, color=colours.FLEET)
    axes.fill_between(rhos, delays.min(0), delays.max(0), color=colours.FLEET, alpha=0.2, lw=0)
    axes.set(xlim=(0, 1), ylim=(0, 10))
    format_ticks(axes.xaxis, percent=True)
    label_point(axes, 0.85, 5.7, "One server", colours.REFERENCE, (-6, 0))
    label_point(axes, 0.93, delay[-2], "Batching node", colours.FLEET, (-16, 2))
    label_point(axes, 0.97, 7.5, "Pool of 15", colours.PURPLE, (12, 0))
    return Plot(
        figure,
        source="formula and simulated",
        caption="Delay is the time that a request loses to the others, in multiples of the time it "
        "takes alone. The server and the pool are formulas for exponential service. The node is "
        f"simulated, with a band over five runs; it can serve at most {full_rps:.0f} requests/s. "
        f"{example.FITTED}",
        alt="Line chart of delay against load. At 90% one server adds 9 service times, a batching "
        f"node {delay[-2]:.1f} and a pool of 15 {queueing.pooled_wait_ms(0.9, 1, 15):.1f}.",
    )


def pooling_gains(seed: int) -> Table:
    """How much more each node carries in a fleet than it does alone."""
    rates_rps = np.array(
        [[_pooled_rps(rng, nodes) for nodes in POOLS] for rng in _generators(seed, 3)]
    )
    gains = (rates_rps / rates_rps[:, 0].mean() - 1)[:, 1:]
    shares = {"Gain for each node": gains.mean(0), "Lowest": gains.min(0), "Highest": gains.max(0)}
    return Table(
        pd.DataFrame({"Nodes in the fleet": POOLS[1:]} | shares),
        source="simulated",
        caption="How much more traffic each node carries at the SLO than one node alone, with "
        f"steady, random arrivals. The gain is the mean of three runs. {example.FITTED}",
        formats=dict.fromkeys(shares, "{:.0%}"),
    )


def _pooled_rps(rng: np.random.Generator, nodes: int) -> float:
    """The highest rate for each node at which a fleet's goodput holds."""
    requests = example.example_lengths(rng, POOL_REQUESTS)
    unit_arrival_s = random_arrivals(rng, 1, POOL_REQUESTS)

    def fails(rate_rps: float) -> bool:
        requests["arrival_s"] = unit_arrival_s / (nodes * rate_rps)
        return not _holds(settled(simulate(requests, example.NODE, nodes=nodes)))

    rates_rps = np.arange(12.8, 19.1, 0.1).tolist()
    return rates_rps[bisect_left(rates_rps, True, key=fails) - 1]


def burst_rates_rps(factor: float) -> NDArray[np.float64]:
    """The rate in each second of the peak's five minutes. Whatever the burst, their mean holds."""
    rates_rps = np.full(PEAK_S, PEAK_RPS * (PEAK_S - factor * BURST_S) / (PEAK_S - BURST_S))
    rates_rps[BURST_START_S : BURST_START_S + BURST_S] = factor * PEAK_RPS
    return rates_rps


def fleets_for_bursts(factors: Sequence[float], seed: int) -> dict[float, list[int]]:
    """For a burst at each multiple of the peak: the smallest fleets that hold, on three seeds."""
    return {
        factor: sorted(_smallest_fleet(rng, factor) for rng in _generators(seed, 3))
        for factor in factors
    }


def _smallest_fleet(rng: np.random.Generator, factor: float) -> int:
    peak_rps = burst_rates_rps(factor)
    counts = rng.poisson(np.r_[np.full(example.WARM_UP_S, peak_rps[0]), peak_rps])
    second = np.repeat(np.arange(-example.WARM_UP_S, PEAK_S), counts)
    requests = example.example_lengths(rng, len(second))
    requests["arrival_s"] = np.sort(second + rng.random(len(second)))

    def holds(nodes: int) -> bool:
        served = simulate(requests, example.NODE, nodes=nodes)
        return _holds(served[served["arrival_s"] >= 0])

    fleets = range(4, 35)
    return fleets[bisect_left(fleets, True, key=holds)]


def _holds(served: pd.DataFrame) -> bool:
    return goodput(served, SLO()) >= SLO().goodput


def bursts(fleets: Mapping[float, Sequence[int]]) -> Plot:
    """Each burst's rate over the five minutes, with the fleet that it needs."""
    nodes = {factor: round(np.median(runs)) for factor, runs in fleets.items()}
    figure, axes = new_axes(
        f"With the same mean rate, the fleet needs {min(nodes.values())} to "
        f"{max(nodes.values())} nodes",
        "Time (s)",
        "Arrival rate (requests/s)",
    )
    looks = zip(
        (colours.REFERENCE, colours.FLEET, colours.DEMAND, colours.LIMIT),
        ("-", "--", "-.", ":"),
        strict=True,
    )
    for (factor, runs), (colour, dashes) in zip(fleets.items(), looks, strict=True):
        axes.stairs(burst_rates_rps(factor), baseline=None, color=colour, ls=dashes, lw=2)
        name = "steady" if factor == 1 else f"{factor:g} times the mean"
        spread = f" ({min(runs)} to {max(runs)})" if min(runs) < max(runs) else ""
        text = f"{name}: {nodes[factor]} nodes{spread}"
        label_point(axes, BURST_START_S + BURST_S, factor * PEAK_RPS, text, colour, (6, 3))
    axes.set(xlim=(0, PEAK_S), ylim=(0, 1.12 * max(fleets) * PEAK_RPS))
    return Plot(
        figure,
        source="simulated",
        caption=f"Five minutes that average {PEAK_RPS} requests/s, with one burst of {BURST_S} "
        "seconds. Each label gives the smallest fleet that meets the SLO over the five minutes: "
        f"the median of three runs, with their range if they differ. {example.FITTED}",
        alt="Arrival rate over five minutes. Nodes needed for each size of burst: "
        + ", ".join(f"{count} at {factor:g} times the mean" for factor, count in nodes.items()),
    )


def surprises(fleets: Sequence[int], seed: int) -> Table:
    """Goodput at the grown peak with one node down, when the forecast is wrong in each way."""

    def cell(nodes: int, changes: dict[str, Any]) -> str:
        settings: dict[str, Any] = {
            "nodes": nodes - 1,
            "rate_rps": GROWN_PEAK_RPS,
            "duration_s": 300,
            **changes,
        }
        shares = [
            goodput(example.run_fleet(rng, **settings), SLO()) for rng in _generators(seed, 3)
        ]
        misses = sum(share < SLO().goodput for share in shares)
        verdict = "holds" if not misses else "fails" if misses == len(shares) else "borderline"
        return f"{verdict} ({min(shares):.1%})"

    rows = [
        {"What else goes wrong": name} | {f"{n} nodes": cell(n, changes) for n in fleets}
        for name, changes in SURPRISES.items()
    ]
    return Table(
        pd.DataFrame(rows),
        source="simulated",
        caption=f"Five minutes at {GROWN_PEAK_RPS:.0f} requests/s, with one node down in every "
        f"case. The SLO is {SLO()}. In brackets is the lowest goodput of three runs; borderline "
        "means that the runs disagree. In tighter clumps, the gaps between arrivals vary twice as "
        f"much as at random. {example.FITTED}",
    )


def _rigs(seed: int) -> list[Rig]:
    return [
        draw_rig(example.NODE, example.example_lengths(rng, 12_000), rng, 12_000)
        for rng in _generators(seed, 5)
    ]


def _generators(seed: int, count: int) -> list[np.random.Generator]:
    return np.random.default_rng(seed).spawn(count)
