"""Figures for lesson 04."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gpuplan.capacity.backlog import backlog, backlog_growing
from gpuplan.capacity.records import settled_completed_rps
from gpuplan.capacity.results import Capacity
from gpuplan.capacity.rig import Rig, draw_rig, settled
from gpuplan.lessons import _example_fleet as example
from gpuplan.plan.serving import RATIO_EFFORT, Serving, simulated_capacity
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.published import Claim
from gpuplan.readers.h100 import h100_runs
from gpuplan.resources import data_path
from gpuplan.simulator.reference import Request
from gpuplan.simulator.trace import trace_of
from gpuplan.slo import SLO, goodput
from gpuplan.widgets.marks import Divider, Frame, Line, Mark, Point, Scale
from gpuplan.widgets.node_view import NodeView
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table, beside_published

RATE = "Arrival rate (requests/s)"
TEMPTING_TTFT = (0.7, "That continues the first two figures in a straight line.")
TEMPTING_GOODPUT = (99, "That assumes that the node had settled down within 40 seconds.")


def node_at_work() -> NodeView:
    """Five requests, one of which has a prompt that takes several steps to read."""
    requests = [
        Request(arrival_us=0, prompt_tokens=400, output_tokens=11),
        Request(arrival_us=50_000, prompt_tokens=600, output_tokens=12),
        Request(arrival_us=110_000, prompt_tokens=3000, output_tokens=8),
        Request(arrival_us=130_000, prompt_tokens=400, output_tokens=10),
        Request(arrival_us=330_000, prompt_tokens=500, output_tokens=5),
    ]
    return NodeView(
        trace_of(example.NODE.variant(kv_blocks=400), requests),
        title="Requests share each step, so one long prompt slows them all",
        source="simulated",
        caption="Five requests on the node that this lesson tests. To fit the picture, the "
        "outputs are very short and the KV cache is far smaller than the node's own.",
        latencies=True,
    )


def measured_runs() -> dict[int, pd.DataFrame]:
    """Our bf16 H100 sweep, by rate."""
    runs = {
        int(run.name.split("_")[2]): run.requests
        for run in h100_runs("bf16")
        if "lesson" in run.name
    }
    return dict(sorted(runs.items()))


def sweep_table(table: pd.DataFrame) -> Table:
    names = {
        "rate_rps": "Requests/s",
        "ttft_p95_ms": "p95 TTFT (ms)",
        "itl_p95_ms": "p95 ITL (ms)",
        "goodput": "Goodput",
    }
    caption = "Near overload one run can differ widely from the next, so each is a median of many."
    return Table(table.rename(columns=names), "simulated", caption, {"Goodput": "{:.1%}"})


def knee_beside_published(table: pd.DataFrame, capacity_rps: float, *, comparable: bool) -> Table:
    published = pd.read_csv(data_path("nodes/lesson_knee.csv"))
    claims = []
    for column, name, template in (
        ("ttft_p95_ms", "p95 TTFT", "{:,.0f} ms"),
        ("itl_p95_ms", "p95 ITL", "{:.0f} ms"),
        ("goodput", "Goodput", "{:.1%}"),
    ):
        for rate, theirs, ours in zip(
            table.rate_rps, published[column], table[column], strict=True
        ):
            # Past the knee, goodput swings widely from run to run.
            tolerance = 0.02 if column == "goodput" and theirs > 0.9 else 0.2
            quantity, printed = f"{name} at {rate:g} requests/s", template.format(theirs)
            claims.append(
                Claim(quantity, printed, ours, tolerance=tolerance, comparable=comparable)
            )
    claims.append(
        Claim("Capacity at the SLO", "14 requests/s", capacity_rps, comparable=comparable)
    )
    return beside_published(
        "lesson_knee",
        claims,
        "simulated",
        "PidokuInfra's knee table beside the lesson node. The node was fitted to this table, so "
        "agreement shows that one server could produce it, not that any did.",
    )


def knee(rig: Rig, result: Capacity) -> Plot:
    """Requests completed, and completed within the SLO, against the arrival rate."""
    capacity_rps, peak_rps = result.capacity_rps or 0, result.peak_throughput_rps or 0
    rates_rps = np.arange(2, 24.1, 0.5)
    runs = [rig.open_loop(rate) for rate in rates_rps]
    good_rps = rates_rps * [goodput(settled(run), result.slo) for run in runs]
    figure, axes = new_axes(
        f"The node completes {peak_rps:.1f} requests/s, but its capacity is {capacity_rps:.1f}",
        RATE,
        "Requests/s",
    )
    completed_rps = [settled_completed_rps(run) or 0 for run in runs]
    axes.plot(rates_rps, completed_rps, "--", color=colours.REFERENCE)
    axes.plot(rates_rps, good_rps, color=colours.FLEET)
    axes.axvspan(*result.interval_rps or (0, 0), color=colours.LIMIT, alpha=0.25, linewidth=0)
    label_point(axes, 24, peak_rps, "completed", colours.REFERENCE, (-1, 6))
    label_point(axes, 19.3, 6, "completed\nwithin the SLO", colours.FLEET, (5, 0))
    label_point(axes, capacity_rps, 3, "capacity", colours.LIMIT, (-14, 0))
    axes.set(xlim=(0, 24.5), ylim=(0, 22), yticks=range(0, 21, 5))
    format_ticks(axes.yaxis)
    return Plot(
        figure,
        source="simulated",
        caption=f"The lesson node, {len(runs[0]):,} requests at each rate. The band is the range "
        "of capacity over repeated searches.",
        alt=f"Two lines rise together to {capacity_rps:.1f} requests/s. Completed requests go on "
        f"to level off at {peak_rps:.1f}, while those within the SLO fall to almost none.",
    )


def backlogs(runs: Mapping[int, pd.DataFrame]) -> Plot:
    times_s, share = np.linspace(0, 40, 161), goodput(runs[24], SLO())
    shown = {8: colours.REFERENCE, 16: colours.FLEET, 24: colours.LIMIT}
    figure, axes = new_axes(
        f"At 24 requests/s goodput is {share:.0%}, but the backlog keeps climbing",
        "Time since the test began (s)",
        "Backlog (requests)",
    )
    ends = []
    for (rate, colour), dashes in zip(shown.items(), (":", "--", "-"), strict=True):
        counts = backlog(runs[rate], times_s)
        axes.plot(times_s, counts, dashes, color=colour)
        label_point(axes, 40, counts[-1], f"{rate} requests/s", colour, (5, 0))
        ends.append(f"{counts[-1]} at {rate} requests/s")
    axes.set(xlim=(0, 49), ylim=(0, None), xticks=range(0, 41, 10))
    return Plot(
        figure,
        source="measured",
        caption="One H100 serving an 8-billion-parameter model, one run at each rate.",
        alt=f"Backlog over 40 seconds. Only the top line keeps rising. Ends: {', '.join(ends)}.",
    )


def verdicts(runs: Mapping[int, pd.DataFrame]) -> Table:
    rows = [(rate, goodput(run, SLO()), backlog_growing(run)) for rate, run in runs.items()]
    return Table(
        pd.DataFrame(rows, columns=["Requests/s", "Goodput", "Backlog growing"]),
        "measured",
        "The seven H100 runs, 40 seconds each.",
        {"Goodput": "{:.1%}"},
    )


def three_tests(
    rig: Rig, runs: Mapping[int, pd.DataFrame], clients: Sequence[int] = (16, 32, 64, 128, 192, 256)
) -> Plot:
    """What a long open loop, a closed loop and a short test each report of one node."""
    slo = SLO()
    rates_rps = np.arange(4, 28.1, 0.5)
    long = [goodput(settled(rig.open_loop(rate)), slo) for rate in rates_rps]
    closed = [settled(rig.closed_loop(count)) for count in clients]
    closed_rps = [settled_completed_rps(run) or 0 for run in closed]
    short = {rate: goodput(run, slo) for rate, run in runs.items()}
    figure, axes = new_axes(
        "A closed loop and a short test both miss the fall in goodput", RATE, "Goodput"
    )
    axes.plot(rates_rps, long, color=colours.FLEET)
    axes.plot(list(short), list(short.values()), "o:", color=colours.REFERENCE, linewidth=1.2)
    axes.plot(closed_rps, [goodput(run, slo) for run in closed], "s", color=colours.GREEN)
    label_point(axes, 20, 0.35, "long open loop\n(simulated)", colours.FLEET, (-8, 0))
    label_point(axes, 28, short[28], "40-second open loop\n(measured)", colours.REFERENCE, (-1, -8))
    label_point(
        axes,
        closed_rps[-1],
        1,
        f"closed loop, {clients[0]} to {clients[-1]} clients (simulated)",
        colours.GREEN,
        (-1, 8),
    )
    draw_level(axes, slo.goodput, "")
    label_point(axes, 4, slo.goodput, "SLO: 97%", colours.LIMIT, (1, -5))
    axes.set(ylim=(-0.03, 1.13), yticks=np.linspace(0, 1, 5))
    format_ticks(axes.yaxis, percent=True)
    return Plot(
        figure,
        source="measured and simulated",
        caption=f"One H100. Each simulated run serves {len(rig.prompt_tokens):,} requests, with "
        "the lengths of the measured runs, on a node fitted to those runs.",
        alt="Goodput against rate. The long open loop falls to zero near 20 requests/s. The "
        f"closed loop never falls, up to {closed_rps[-1]:.1f}. The short test holds until 24.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _knee_frame,
        x=Scale(RATE, 0.5, 150, log=True),
        y=Scale("Goodput", 0, 1.12, percent=True),
        alpha=alpha,
        floor=floor,
        choices=[Choice("ttft_ms", "TTFT limit (ms)", (500, 750, 1000, 2000, 5000), 1000)],
        source="simulated",
        caption=f"The lesson node, on one seed. {example.SLIDER_CAPTION}",
    )


def slider_rates_rps(alpha: float, floor: float, ttft_ms: float) -> tuple[float, float]:
    """Capacity, which may be 0, and peak throughput, as the sliders show them."""
    result = simulated_capacity(_slider_serving(alpha, floor, ttft_ms))
    return _scale() * (result.capacity_rps or 0), _scale() * (result.peak_throughput_rps or 0)


def _slider_serving(alpha: float, floor: float, ttft_ms: float) -> Serving:
    return replace(example.serving(alpha, floor), slo=SLO(ttft_ms))


def _scale() -> float:
    """What turns a simulated rate into the worked example's, as in every planning lesson."""
    return example.BASELINE.over_simulated or 1.0


def _knee_frame(alpha: float, floor: float, ttft_ms: float) -> Frame:
    serving = _slider_serving(alpha, floor, ttft_ms)
    capacity_rps, peak_rps = slider_rates_rps(alpha, floor, ttft_ms)
    curve = _goodput_curve(serving)
    marks: list[Mark] = [
        Line([0.5, 150], [serving.slo.goodput] * 2, "SLO", colours.LIMIT, dashed=True),
        Divider(peak_rps, "peak throughput"),
        Line(list(curve), list(curve.values()), colour=colours.FLEET),
    ]
    note = f"The mean prompt is {serving.prompts.mean:,.0f} tokens."
    if not capacity_rps:
        note += f" Too many prompts take over {ttft_ms:,.0f} ms even on a lightly used node."
        return Frame("No rate meets this SLO, so no number of nodes can", marks, note)
    marks.append(Point(capacity_rps, curve[capacity_rps], "", colours.LIMIT))
    gap = 1 - capacity_rps / peak_rps
    note += f" Capacity is {f'{gap:.0%}' if gap >= 0.01 else 'under 1%'} below peak throughput."
    return Frame(f"One node carries {capacity_rps:.1f} requests/s at the SLO", marks, note)


def _goodput_curve(serving: Serving) -> dict[float, float]:
    """Goodput by scaled rate: the search's own runs, and a few more to fill the gaps."""
    result, lengths = simulated_capacity(serving), serving.lengths()
    # The search spawns its seed, so this draws the run that it judged.
    rng = np.random.default_rng(serving.seed).spawn(1)[0]
    rig = draw_rig(serving.running_node, lengths, rng, RATIO_EFFORT.requests)
    curve = {point.rate_rps or 0: point.goodput or 0 for point in result.points}
    loads = np.array([0.3, 0.62, 0.75, 0.88, 0.94, 1, 1.1])
    for rate in (0.5, *loads * (result.peak_throughput_rps or 0)):
        if not np.isclose(list(curve), rate, rtol=0.04).any():  # the search has been there
            curve[rate] = goodput(settled(rig.open_loop(rate)), serving.slo)
    return {_scale() * rate: share for rate, share in sorted(curve.items())}
