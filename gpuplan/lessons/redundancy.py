"""Figures for lesson 07."""

import math

import numpy as np
import pandas as pd

from gpuplan import redundancy
from gpuplan.growth import DAYS_PER_MONTH
from gpuplan.lessons import _example_fleet as example
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.redundancy import Scheme
from gpuplan.simulator.serving import Failure
from gpuplan.slo import SLO, meets
from gpuplan.widgets.marks import Frame, Level, Line, Mark, Point, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import (
    CAPACITY_RPS,
    PEAK_RPS,
    SCHEME,
    UTILIZATION,
)

NEEDED_NODES = example.SIZING.at_utilization
FLEET_NODES = example.SIZING.with_spares
FAILURE_S, DURATION_S, WINDOW_S = 60, 240, 10
YEAR_DAYS = 12 * DAYS_PER_MONTH
TEMPTING_HOURS = (72, "That is one node's time down, but the nodes fail on different days.")
TEMPTING_NODES = (1, "Losing a second node leaves the fleet short, but still within its capacity.")


def sharing_the_load() -> Plot:
    """Six nodes in two zones: all up, with one node lost, and with one zone lost."""
    places, peak_rps = np.array([0, 1, 2, 3.6, 4.6, 5.6]), 50
    cases = {"All six\nare up": 0, "One node\nis lost": 1, "Zone B\nis lost": 3}
    figure = new_figure("When nodes are lost, the others take their requests", 4.4)
    panels, loads = figure.subplots(len(cases), sharex=True), []
    for axes, (name, lost) in zip(panels, cases.items(), strict=True):
        up = len(places) - lost
        load = redundancy.survivor_utilization(peak_rps, CAPACITY_RPS, up)
        axes.bar(places[:up], load, color=colours.FLEET if load <= 1 else colours.LIMIT)
        axes.bar(places[:up], 1, fill=False, edgecolor=colours.INK)
        axes.bar(places[up:], 1, fill=False, edgecolor=colours.GREY, linestyle=":")
        for node, x in enumerate(places):
            text, ink = (f"{load:.0%}", "white") if node < up else ("lost", colours.GREY)
            axes.text(x, 0.3, text, color=ink, ha="center", va="center", weight="bold")
        axes.set(ylim=(0, 1.25), yticks=[0.5], yticklabels=[name])
        axes.tick_params(length=0, pad=8)
        axes.spines[:].set_visible(False)
        axes.grid(visible=False)
        loads.append(load)
    label_point(panels[0], places[0], 1, "Capacity", colours.INK, (0, 2))
    panels[-1].set_xticks(places[[1, 4]], ["Zone A", "Zone B"])
    return Plot(
        figure,
        source="formula",
        caption=f"Six nodes share {peak_rps} requests/s. Each box is one node's capacity of "
        f"{CAPACITY_RPS} requests/s, and the bar in it is that node's load.",
        alt=f"Three rows of six nodes. With all up, each is {loads[0]:.0%} full. With one lost, "
        f"the rest are {loads[1]:.0%} full. With a zone of three lost, the rest overflow, at "
        f"{loads[2]:.0%}.",
    )


def repairs(
    nodes: int, days_between_failures: float, repair_hours: float, seed: int, days: float
) -> list[list[tuple[float, float]]]:
    """For each node, the days on which its repairs start and end. Failures come at random."""
    rng, repair_days = np.random.default_rng(seed), repair_hours / 24
    most = math.ceil(2 * days / days_between_failures) + 30
    cycles = rng.exponential(days_between_failures, (nodes, most)) + repair_days
    return [[(end - repair_days, end) for end in ends[ends <= days]] for ends in cycles.cumsum(1)]


def hours_with_any_down(spans: list[list[tuple[float, float]]]) -> float:
    """Time in which several nodes are down counts once."""
    days, counted_to = 0.0, 0.0
    for start, end in sorted(span for node in spans for span in node):
        days += max(0, end - max(start, counted_to))
        counted_to = max(counted_to, end)
    return 24 * days


def year_of_failures(
    nodes: int, days_between_failures: float, repair_hours: float, seed: int
) -> Plot:
    """Each node's repairs through one year, and all of them on one line."""
    spans = repairs(nodes, days_between_failures, repair_hours, seed, YEAR_DAYS)
    failures, hours = sum(map(len, spans)), hours_with_any_down(spans)
    title = f"In one simulated year, some node is down for {hours:,.0f} hours"
    figure, axes = new_axes(title, "Day of the year", "", height_in=3.6)
    for row, node_spans in enumerate(spans, start=1):
        bars = [(start, end - start) for start, end in node_spans]
        axes.broken_barh(bars, (row - 0.4, 0.8), color=colours.FLEET, linewidth=0.5)
        axes.broken_barh(bars, (nodes + 1.5, 2), color=colours.LIMIT, linewidth=0.5)
    axes.set_yticks([1, nodes, nodes + 2.5], ["Node 1", f"Node {nodes}", "Any node"])
    axes.set(xlim=(0, YEAR_DAYS), ylim=(nodes + 4, 0))
    axes.grid(visible=False)
    return Plot(
        figure,
        source="simulated, on assumed rates",
        caption=f"Each mark is one repair of {repair_hours:g} hours. The bottom row gathers the "
        "marks of all the nodes. One year differs from the long-run mean by luck.",
        alt=f"Timeline of {nodes} nodes, each with a few short repairs. Together they have "
        f"{failures}, spread through the whole year.",
    )


def cost_of_spares(down_share: float, chance_enough: float) -> Plot:
    """The spares that fleets of each size need, as a share of the nodes that carry the load."""
    sizes = np.array([2, 5, 15, 50, 150, 500])
    spares = np.array([redundancy.spares_for_target(n, down_share, chance_enough) for n in sizes])
    shares = spares / sizes
    figure, axes = new_axes(
        f"The same protection costs {shares[0]:.0%} more at {sizes[0]} nodes "
        f"and {shares[-1]:.0%} more at {sizes[-1]}",
        "Nodes needed",
        "Spares (share of nodes needed)",
        height_in=3.3,
    )
    bars = axes.bar([str(size) for size in sizes], shares, color=colours.FLEET)
    axes.bar_label(bars, [f"{n}\nspare{'' if n == 1 else 's'}" for n in spares], padding=3)
    axes.margins(y=0.22)
    axes.grid(axis="x", visible=False)
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source="formula, on assumed rates",
        caption=f"The fewest spares that leave enough nodes up {chance_enough:.1%} of the time, "
        f"when each is down for {down_share:.2%} of it, independently.",
        alt="Bar chart of spares as a share of nodes needed: "
        + ", ".join(f"{share:.0%} for {size}" for size, share in zip(sizes, shares, strict=True))
        + ".",
    )


def losses_survived(fleet_nodes: int, peak_rps: float, capacity_rps: float) -> int:
    """The most nodes that can go with the rest within capacity; -1 if even all are too few."""
    fleets = range(1, fleet_nodes + 1)
    return sum(redundancy.survivor_utilization(peak_rps, capacity_rps, n) <= 1 for n in fleets) - 1


def lose_nodes(counts: list[int], seed: int) -> dict[int, list[pd.DataFrame]]:
    """Five runs of the fleet at its peak for each number of nodes lost, on shared draws."""
    return {
        lost: [
            example.run_fleet(
                rng,
                nodes=FLEET_NODES,
                rate_rps=PEAK_RPS,
                duration_s=DURATION_S,
                failure=Failure(FAILURE_S, lost),
            )
            for rng in np.random.default_rng(seed).spawn(5)
        ]
        for lost in counts
    }


def goodput_through(losses: dict[int, list[pd.DataFrame]]) -> Plot:
    """Goodput before and after each loss, by when the requests arrived."""
    later = {lost: np.median([_later_goodput(r) for r in runs]) for lost, runs in losses.items()}
    worst = max(losses)
    figure, axes = new_axes(
        f"Losing {min(losses)} of {FLEET_NODES} nodes barely shows; "
        f"losing {worst} leaves goodput at {later[worst]:.0%}",
        "Arrival time (s after the loss)",
        "Goodput",
    )
    times_s = np.arange(0, DURATION_S, WINDOW_S) + WINDOW_S / 2 - FAILURE_S
    looks = [
        (colours.FLEET, "-"),
        (colours.ORANGE, "--"),
        (colours.PURPLE, "-."),
        (colours.INK, ":"),
    ]
    for (lost, runs), (colour, style) in zip(losses.items(), looks, strict=False):
        shares = np.array([_goodput_by_window(run) for run in runs])
        middle = np.median(shares, axis=0)
        axes.plot(times_s, middle, style, color=colour)
        axes.fill_between(times_s, shares.min(0), shares.max(0), color=colour, alpha=0.15, lw=0)
        offset_pt = (4, 1) if lost == min(losses) else (4, -1) if middle[-1] > 0.9 else (4, 0)
        label_point(axes, times_s[-1], middle[-1], f"{lost} lost", colour, offset_pt)
    axes.hlines(SLO().goodput, -FAILURE_S, times_s[-1], color=colours.LIMIT, linewidth=1)
    label_point(
        axes, -FAILURE_S, SLO().goodput, f"SLO: {SLO().goodput:.0%}", colours.LIMIT, (4, -4)
    )
    axes.set(xlim=(-FAILURE_S, times_s[-1] + 28), ylim=(-0.04, 1.08))
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source="simulated",
        caption=f"{FLEET_NODES} nodes at {PEAK_RPS} requests/s, in {WINDOW_S} s windows. "
        f"Lines are the median of five runs, and bands their range. The SLO is {SLO()}. "
        f"{example.FITTED}",
        alt="Line chart of goodput against time. From a minute after the loss it is "
        + ", ".join(f"{share:.0%} with {lost} lost" for lost, share in later.items())
        + ".",
    )


def interrupted(losses: dict[int, list[pd.DataFrame]]) -> Table:
    """Each loss on paper, and what it did to the requests in flight and to those that followed."""
    rows = [
        {
            "Nodes lost": lost,
            "Utilization on paper": redundancy.survivor_utilization(
                PEAK_RPS, CAPACITY_RPS, FLEET_NODES - lost
            ),
            "Requests retried": np.median([run["retried"].sum() for run in runs]),
            "Longest stall (s)": np.median([run["max_itl_ms"].max() for run in runs]) / 1000,
            "Goodput after a minute": np.median([_later_goodput(run) for run in runs]),
        }
        for lost, runs in losses.items()
    ]
    return Table(
        pd.DataFrame(rows),
        source="simulated",
        caption="The same runs as in the figure. Each entry is the median of five runs, except "
        "that utilization is by formula.",
        formats={
            "Utilization on paper": "{:.0%}",
            "Longest stall (s)": "{:.1f}",
            "Goodput after a minute": "{:.1%}",
        },
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _survivors_frame,
        x=Scale("Nodes lost", -0.5, 30),
        y=Scale("Survivors' utilization", 0, 2.5, percent=True),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice("scheme", "Scheme", redundancy.SCHEMES, SCHEME),
            Choice("peak_rps", "Peak (requests/s)", (70, 100, 130, 169, 200, 260), PEAK_RPS),
        ],
        source="formula, on a simulated capacity",
        caption=f"The fleet was bought for N = {NEEDED_NODES}. {example.SLIDER_CAPTION}",
    )


def _survivors_frame(alpha: float, floor: float, scheme: Scheme, peak_rps: float) -> Frame:
    fleet = redundancy.nodes_with_spares(NEEDED_NODES, scheme)
    capacity_rps = example.capacity_rps(alpha, floor)
    loads = [
        redundancy.survivor_utilization(peak_rps, capacity_rps, n) for n in range(fleet, 0, -1)
    ]
    can_lose = losses_survived(fleet, peak_rps, capacity_rps)
    marks: list[Mark] = [
        Level(1, "Capacity"),
        Level(UTILIZATION, "Target", colours.REFERENCE),
        Line(range(fleet), loads, "", colours.DEMAND),
    ]
    if can_lose < 0:
        title = f"All {fleet} nodes together cannot carry the peak"
        marks.append(Point(0, loads[0], "All up", colours.INK))
    else:
        title = (
            f"Of {fleet} nodes, {can_lose or 'none'} can be lost before the rest exceed capacity"
        )
        marks.append(Point(can_lose, loads[can_lose], colour=colours.INK))
    note = example.prompts_note(alpha, floor)
    if capacity_rps:
        note += f" With one node lost, the rest run at {loads[1]:,.0%} of capacity."
    return Frame(title, marks, note)


def _goodput_by_window(run: pd.DataFrame) -> pd.Series:
    return pd.Series(meets(run, SLO())).groupby(run["arrival_s"].to_numpy() // WINDOW_S).mean()


def _later_goodput(run: pd.DataFrame) -> float:
    return float(meets(run, SLO())[run["arrival_s"] >= FAILURE_S + 60].mean())
