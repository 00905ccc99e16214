"""One peak, served by lone nodes, by a pooled fleet, and by that fleet through a burst."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.random import Generator, default_rng

from gpuplan.lessons._example_fleet import NODE, WARM_UP_S, example_lengths
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.simulator.serving import simulate
from gpuplan.slo import SLO, goodput
from gpuplan.traffic.model import PEAK_WINDOW_S
from gpuplan.worked_example import CAPACITY_RPS, PEAK_RPS

TEMPTING_NODES = (9, "The five-minute rate is the same, but a queue builds up within seconds.")
BURST, BURST_S, BURST_STARTS_S = 2.0, 30, 120
FLEETS = range(8, 18)
RUNS = 3
LONE_S = 2400  # a lone node gets few requests in five minutes, so it is watched for longer


@dataclass(frozen=True)
class Trials:
    """Goodput, with a row for each run and a column for each of FLEETS."""

    goodputs: np.ndarray

    @property
    def typical(self) -> np.ndarray:
        return np.median(self.goodputs, axis=0)

    @property
    def smallest_nodes(self) -> int:
        return FLEETS[int(np.argmax(self.typical >= SLO().goodput))]


def arrivals(burst: float = BURST) -> list[int]:
    """The requests in each second of the busiest five minutes."""
    return default_rng(0).poisson(_rates_rps(burst)).tolist()


def _rates_rps(burst: float) -> np.ndarray:
    """The other seconds are quieter, so that the burst leaves the peak unchanged."""
    calm = (PEAK_WINDOW_S - burst * BURST_S) / (PEAK_WINDOW_S - BURST_S)
    rates_rps = np.full(PEAK_WINDOW_S, calm * PEAK_RPS)
    rates_rps[BURST_STARTS_S : BURST_STARTS_S + BURST_S] = burst * PEAK_RPS
    return rates_rps


def two_peaks() -> Plot:
    title = f"Both of these have a five-minute peak of {PEAK_RPS} requests/s"
    figure, axes = new_axes(title, "Time (s)", "Requests in each second", 3.1)
    axes.plot(arrivals(1), color=colours.REFERENCE, linewidth=1)
    axes.plot(arrivals(), color=colours.DEMAND, linewidth=1)
    label_point(axes, 0, 1.25 * PEAK_RPS, "Steady", colours.REFERENCE)
    label_point(axes, BURST_STARTS_S + BURST_S, BURST * PEAK_RPS, "With a burst", colours.DEMAND)
    axes.set(xlim=(0, PEAK_WINDOW_S), ylim=(0, None))
    return Plot(
        figure,
        source="simulated",
        caption=f"The burst lasts {BURST_S} seconds. The rest of its five minutes is a little "
        "quieter, which keeps the average the same.",
        alt=f"Two jagged lines. One stays near {PEAK_RPS} requests a second. The other is a little "
        f"lower, except for {BURST_S} seconds at {BURST * PEAK_RPS:g}.",
    )


def fleet_trials() -> dict[str, Trials]:
    """Every size of fleet in FLEETS, under each of the three conditions."""
    conditions = {
        "alone": _alone,
        "pooled": partial(_pooled, 1),
        "burst": partial(_pooled, BURST),
    }
    return {
        name: Trials(
            np.array([[tried(default_rng(run), n) for n in FLEETS] for run in range(RUNS)])
        )
        for name, tried in conditions.items()
    }


def _alone(rng: Generator, nodes: int) -> float:
    return _goodput(rng, 1, np.full(LONE_S, _load_scale() * PEAK_RPS / nodes))


def _pooled(burst: float, rng: Generator, nodes: int) -> float:
    return _goodput(rng, nodes, _load_scale() * _rates_rps(burst))


@cache
def _load_scale() -> float:
    """What a lone simulated node carries under these conditions, over the example's capacity."""
    rates_rps = CAPACITY_RPS + np.arange(2, -1, -0.5)
    goodputs = [_goodput(default_rng(0), 1, np.full(RUNS * LONE_S, rate)) for rate in rates_rps]
    return float(np.interp(SLO().goodput, goodputs, rates_rps)) / CAPACITY_RPS


def _goodput(rng: Generator, nodes: int, rates_rps: np.ndarray) -> float:
    """For traffic at these rates, second by second, with more of it before and after."""
    counts = rng.poisson(np.pad(rates_rps, WARM_UP_S, "edge"))
    seconds = np.repeat(np.arange(len(counts)), counts) - WARM_UP_S
    requests = example_lengths(rng, len(seconds))
    requests["arrival_s"] = seconds + rng.random(len(seconds))
    served = simulate(requests, NODE, nodes=nodes)
    return goodput(served[served["arrival_s"].between(0, len(rates_rps))], SLO())


def three_fleets(trials: Mapping[str, Trials]) -> Plot:
    alone, pooled, burst = (trials[name].smallest_nodes for name in ("alone", "pooled", "burst"))
    title = f"The same peak needs {alone} lone nodes, {pooled} pooled, or {burst} with a burst"
    figure, axes = new_axes(title, "Nodes", "Goodput", 3.6)
    styles = {
        "alone": ("Lone nodes", colours.REFERENCE, "s--", 1, (6, -6)),
        "pooled": ("Pooled", colours.FLEET, "o-", 1, (0, 7)),
        "burst": ("Pooled, with a burst", colours.DEMAND, "^-", 3, (6, -6)),
    }
    for name, (label, colour, style, place, offset_pt) in styles.items():
        runs, typical = trials[name].goodputs, trials[name].typical
        axes.fill_between(FLEETS, runs.min(axis=0), runs.max(axis=0), color=colour, alpha=0.15)
        axes.plot(FLEETS, typical, style, color=colour, markersize=5)
        label_point(axes, FLEETS[place], typical[place], label, colour, offset_pt)
    draw_level(axes, SLO().goodput, "")
    label_point(axes, FLEETS[-1], SLO().goodput, "SLO", colours.LIMIT, (0, -4))
    axes.set_ylim(0.6, 1.05)
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source="simulated",
        caption=f"No node fails, and there is no margin. Each line is the middle of {RUNS} runs, "
        "and its band covers the others. The load is scaled so that a lone simulated node has a "
        f"capacity of exactly {CAPACITY_RPS} requests/s.",
        alt=f"Three curves of goodput, which rises with the nodes. {title}.",
    )
