"""Traffic that is harder than its peak suggests, replayed on the worked example's fleet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, LESSON_OUTPUTS, LESSON_PROMPTS
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_figure
from gpuplan.readers.nodes import load_node
from gpuplan.readers.public import public_table
from gpuplan.simulator.arrivals import request_table
from gpuplan.simulator.serving import simulate
from gpuplan.slo import SLO, meets
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import PEAK_RPS

NODES = 10  # the worked example's fleet for the peak, before any margin
WARM_UP_S = 60  # so that the five minutes do not start on an empty fleet
BURST_S, BURST_RPS = 30, 2 * PEAK_RPS
HEAVY_MINUTES = (18, 23)
FLEET = (
    f"{NODES} of the course's example nodes, with prompts cut to {CONTEXT_LIMIT_TOKENS:,} tokens"
)

Part = tuple[float, float, float]  # seconds, requests/s, and what the prompts are multiplied by


def _traffic(rng: Generator, parts: Sequence[Part]) -> pd.DataFrame:
    seconds, rates_rps, factors = np.transpose(parts)
    counts = np.rint(seconds * rates_rps).astype(int)
    starts_s = np.cumsum(seconds) - seconds
    arrival_s = starts_s.repeat(counts) + seconds.repeat(counts) * rng.random(counts.sum())
    prompts = factors.repeat(counts) * LESSON_PROMPTS.sample(rng, counts.sum())
    outputs = LESSON_OUTPUTS.sample(rng, counts.sum())
    return request_table(np.sort(arrival_s), prompts.clip(max=CONTEXT_LIMIT_TOKENS), outputs)


def two_peaks(rng: Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same requests in the same five minutes: at a steady rate, and with one burst."""
    warm_up = (WARM_UP_S, 93, 1)
    others_rps = (300 * PEAK_RPS - BURST_S * BURST_RPS) / (300 - BURST_S)
    steady = _traffic(rng, [warm_up, (300, PEAK_RPS, 1)])
    parts = [warm_up, (90, others_rps, 1), (BURST_S, BURST_RPS, 1), (180, others_rps, 1)]
    return steady, steady.assign(arrival_s=_traffic(rng, parts).arrival_s)


def half_hour(rng: Generator) -> pd.DataFrame:
    """The peak, and later five quieter minutes whose prompts are four times as long."""
    return _traffic(
        rng, [(300, 80, 1), (300, PEAK_RPS, 1), (480, 80, 1), (300, 60, 4), (420, 80, 1)]
    )


def _served(requests: pd.DataFrame, nodes: int = NODES) -> pd.DataFrame:
    served = simulate(requests, load_node("lesson"), nodes=nodes)
    return served.assign(on_time=meets(served, SLO()))


def on_time(requests: pd.DataFrame, nodes: int = NODES, start_s: float = WARM_UP_S) -> float:
    """The share that meets the SLO, of the requests in the five minutes from `start_s`."""
    served = _served(requests, nodes)
    return served.on_time[served.arrival_s.between(start_s, start_s + 300)].mean()


def burst(steady: pd.DataFrame, bursty: pd.DataFrame) -> Plot:
    title = f"One burst cuts the share on time from {on_time(steady):.1%} to {on_time(bursty):.0%}"
    figure = new_figure(title, 4.6)
    rates, waits = figure.subplots(2, sharex=True)
    for requests, colour, dashes in (
        (steady, colours.REFERENCE, "--"),
        (bursty, colours.DEMAND, "-"),
    ):
        served = _served(requests).query(f"arrival_s >= {WARM_UP_S}")
        by_5_s = served.groupby((served.arrival_s - WARM_UP_S) // 5 * 5 + 2.5)
        rates.plot(by_5_s.size() / 5, dashes, color=colour)
        waits.plot(by_5_s.ttft_ms.mean() / 1000, dashes, color=colour)
    label_point(rates, 250, PEAK_RPS, "Steady", colours.REFERENCE, (0, 8))
    label_point(rates, 120, BURST_RPS, "With a burst", colours.DEMAND, (6, 0))
    waits.axhline(1, color=colours.LIMIT, linestyle=":", linewidth=1.5)
    label_point(waits, 5, 1, "The promise: 1 second", colours.LIMIT, (1, 3))
    rates.set(ylabel="Rate\n(requests/s)", ylim=(0, 300))
    waits.set(xlabel="Seconds", ylabel="Mean wait for the\nfirst token (s)", xlim=(0, 300))
    return Plot(
        figure,
        source="simulated",
        caption=f"Both lines average {PEAK_RPS} requests/s. They are served by {FLEET}.",
        alt="Two line charts. Above, one rate is level, and the other doubles for 30 seconds. "
        f"Below, the wait climbs through that burst and falls again after it. {title}.",
    )


def heavy_stretch(requests: pd.DataFrame) -> Plot:
    served = _served(requests)
    by_minute = served.groupby(served.arrival_s // 60)
    title = "The fleet carries the peak, and fails when fewer requests arrive"
    figure = new_figure(title, 5.2)
    rates, tokens, timely = panels = figure.subplots(3, sharex=True)
    for axes, values, label, colour in (
        (rates, by_minute.size() / 60, "Rate\n(requests/s)", colours.DEMAND),
        (tokens, by_minute.prompt_tokens.sum() / 60, "Prompts\n(tokens/s)", colours.PROMPT),
        (timely, by_minute.on_time.mean(), "Requests\non time", colours.INK),
    ):
        axes.stairs(values, range(31), baseline=None, color=colour, linewidth=2)
        axes.set(ylabel=label, ylim=(0, 1.3 * values.max()), xlim=(0, 30))
        format_ticks(axes.yaxis, percent=axes is timely)
    for axes in panels:
        axes.axvspan(*HEAVY_MINUTES, color=colours.LIMIT, alpha=0.1, linewidth=0)
    label_point(rates, 7.5, PEAK_RPS, "The peak", colours.DEMAND, (0, 3))
    label_point(rates, sum(HEAVY_MINUTES) / 2, 100, "Long\nprompts", colours.LIMIT, (0, 1))
    timely.set(xlabel="Minutes", ylim=(0, 1.1))
    return Plot(
        figure,
        source="simulated",
        caption=f"A made-up half hour, served by {FLEET}.",
        alt="Three step charts. The request rate is highest from minute 5 to 10. Prompt tokens are "
        f"highest from minute 18 to 23, and only then do requests run late. {title}.",
    )


def real_bursts() -> Table:
    names = {
        "trace": "Service",
        "busiest_30s_over_peak": "Busiest 30 seconds ÷ peak",
        "heaviest_5min_over_peak_load": "Heaviest five minutes ÷ (peak × mean prompt)",
    }
    rows = public_table("bursts").reset_index().rename(columns=names)
    caption = "About an hour of each service. The logs are from Microsoft and the Mooncake project."
    return Table(rows, "measured", caption, dict.fromkeys(rows.columns[1:], "{:.2f}"))
