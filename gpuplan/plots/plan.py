"""The figures of a plan: its traffic, its timeline, its sensitivity and its levers."""

from datetime import timedelta

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from gpuplan.labels import NO_FLEET, count
from gpuplan.plan.schedule import Schedule
from gpuplan.plan.serving import Serving
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes

MOST_LABELLED_ORDERS = 6


def tornado(table: pd.DataFrame, nodes: int) -> Plot:
    """The rows of `sensitivity(plan)`, around the plan's `nodes`."""
    top = table.iloc[0]
    ends = sorted([top["nodes_low"], top["nodes_high"]])
    fewest, most = (count(end, "node") for end in ends)
    title = f"{top.name} moves the fleet most: from {fewest} to {most}"
    if np.isinf(ends[1]):
        title = f"{top.name} matters most: at one end, no fleet can meet the SLO"
    elif not top["swing_nodes"]:
        title = f"No single input moves the fleet from {count(nodes, 'node')}"
    figure, axes = new_axes(title, "Nodes needed", "", 1.3 + 0.29 * len(table))
    draw_tornado(axes, table, nodes)
    caption = "Each input is lowered (blue) and raised (orange, hatched) with the others held."
    ranking = ", ".join(table.index[:3])
    alt = f"Tornado chart around {nodes} nodes. {title}. The widest bars are {ranking}."
    source = "formula and simulated" if (table["method"] == "simulated").any() else "formula"
    return Plot(figure, source, caption, alt)


def draw_tornado(axes: Axes, table: pd.DataFrame, nodes: int) -> None:
    """Bars from `nodes` to each end's fleet, labelled with the input's value there."""
    fleets = table[["nodes_low", "nodes_high"]].to_numpy(float)
    finite = np.append(fleets[np.isfinite(fleets)], nodes)
    span = max(np.ptp(finite), 2)
    edge = finite.max() + 0.1 * span  # where a bar for "no fleet" stops
    for y, (_, row) in enumerate(table.iterrows()):
        same_side = (row["nodes_low"] - nodes) * (row["nodes_high"] - nodes) > 0
        if not row["swing_nodes"]:
            label_point(axes, nodes, y, "no change", colours.GREY, (4, 0))
        for end, colour, hatch, lane in (
            ("low", colours.BLUE, "", -1),
            ("high", colours.ORANGE, "//", 1),
        ):
            fleet = row[f"nodes_{end}"]
            if fleet == nodes:
                continue
            x = min(fleet, edge)
            at, height = (y + 0.22 * lane, 0.4) if same_side else (y, 0.6)
            axes.barh(at, x - nodes, height, left=nodes, color=colour, hatch=hatch, ec="white")
            text = row[f"{end}_text"] + (f": {NO_FLEET}" if np.isinf(fleet) else "")
            label_point(axes, x, at, text, colours.INK, (4 if x > nodes else -4, 0))
            axes.texts[-1].set_fontsize(7.5 if same_side else 9)
    axes.axvline(nodes, color=colours.INK, linewidth=1)
    axes.set_yticks(range(len(table)), table.index)
    axes.set(xlim=(finite.min() - 0.35 * span, edge + 0.45 * span), ylim=(len(table) - 0.5, -0.5))
    ticks = MaxNLocator(7, integer=True).tick_values(*axes.get_xlim())
    axes.set_xticks([tick for tick in ticks if max(0, axes.get_xlim()[0]) <= tick <= edge])
    format_ticks(axes.xaxis)
    axes.grid(axis="y", visible=False)


def lever_bars(table: pd.DataFrame) -> Plot:
    """The rows of `lever_table(plan)`."""
    planned, fewest = table["gpus"][table["planned"]].iloc[0], table["gpus"].min()
    title = f"The best levers need {count(fewest, 'GPU')}, against {count(planned)} as planned"
    if fewest == planned:
        title = f"No other levers need fewer than the {count(planned, 'GPU')} planned"
    figure, axes = new_axes(title, "GPUs needed", "", 1.1 + 0.29 * len(table))
    draw_levers(axes, table)
    alt = f"Bar chart of the GPUs needed under each combination of levers. {title}."
    return Plot(figure, "simulated", "The dark bar is the combination that is planned.", alt)


def draw_levers(axes: Axes, table: pd.DataFrame) -> None:
    gpus = table["gpus"].replace(np.inf, 0)
    shades = np.where(table["planned"], colours.FLEET, colours.SKY).tolist()
    bars = axes.barh(table.index, gpus, 0.65, color=shades)
    axes.bar_label(bars, list(map(count, table["gpus"])), padding=4)
    axes.set(xlim=(0, 1.15 * max(gpus.max(), 1)), ylim=(len(table) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    format_ticks(axes.xaxis)
    axes.grid(axis="y", visible=False)


def timeline(schedule: Schedule) -> Plot:
    """The growing peak, beneath what the fleet in service carries on each day."""
    plan, start, orders = schedule.today, schedule.start, schedule.orders
    last_arrival = orders[-1].arrives + timedelta(weeks=4) if orders else start
    end = max(schedule.end, last_arrival)
    days = [start + timedelta(days) for days in range((end - start).days + 1)]
    fleets = [schedule.in_service(day) for day in days]
    limits_rps = {nodes: plan.limit_rps(nodes) for nodes in fleets}
    carried_rps = np.array([limits_rps[nodes] for nodes in fleets])
    peaks_rps = np.array([plan.inputs.forecast_rps(day) for day in days])
    short = peaks_rps > carried_rps * (1 + 1e-9)

    title = f"{count(fleets[0], 'node')} can carry the forecast peak for all twelve months"
    if orders:
        growth = f"from {fleets[0]:,} to {count(fleets[-1], 'node')}"
        title = f"{count(len(orders), 'order')} in twelve months: {growth}"
    elif short.any():
        title = f"With nothing ordered, the fleet is too small from {days[short.argmax()]}"
    figure, axes = new_axes(title, "", "Peak (requests/s)", 3.2)
    x, top_rps = date2num(days), 1.2 * max(carried_rps.max(), peaks_rps.max())
    axes.plot(x, peaks_rps, "--", color=colours.DEMAND)
    axes.step(x, carried_rps, where="post", color=colours.FLEET)
    axes.fill_between(x, carried_rps, peaks_rps, where=short, color=colours.LIMIT, alpha=0.15, lw=0)
    at = len(days) * 3 // 4
    label_point(axes, x[at], peaks_rps[at], "forecast peak", colours.DEMAND, (4, -4))

    crowded = len(orders) > MOST_LABELLED_ORDERS
    for place, nodes in enumerate(limits_rps):
        if nodes and (not crowded or place in (0, len(limits_rps) - 1)):
            first, last_few_weeks = fleets.index(nodes), len(days) * 0.87
            offset = (-3, 2) if first > last_few_weeks else (2, 3)
            label_point(
                axes, x[first], limits_rps[nodes], count(nodes, "node"), colours.FLEET, offset
            )
    for place, order in enumerate(orders):
        at_x = date2num(order.placed)
        axes.plot(at_x, 0, "^", color=colours.LIMIT, clip_on=False, markersize=8, zorder=3)
        if not crowded or not place:
            text = f"order {order.nodes:,} more\n{order.placed:%b} {order.placed.day}"
            label_point(axes, at_x, 0, text, colours.LIMIT, (1 if at_x < x[20] else 0, 7))
    axes.set(xlim=(x[0] - 3, x[-1]), ylim=(0, top_rps))
    axes.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=8))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    format_ticks(axes.yaxis)
    caption = (
        "The solid line is what the nodes in service carry at their target utilization, with "
        "spares set aside. It steps up as each order arrives."
    )
    if short.any():
        caption += " Shading marks the days on which the peak is above it."
    source = "formula and simulated" if plan.pool else "formula"
    return Plot(figure, source, caption, f"Line chart of the forecast peak by date. {title}.")


def lengths(serving: Serving, source: str) -> Plot:
    """How prompts and outputs are spread, with the means that size the fleet."""
    table, means = serving.lengths(), (serving.prompts.mean, serving.outputs.mean)
    title = "The mean request has {:,.0f} prompt tokens and {:,.0f} output tokens".format(*means)
    figure, axes = new_axes(title, "Length (tokens)", "Share up to this length", 3.0)
    levels = np.linspace(0.002, 0.998, 300)
    sides = ("prompt", colours.PROMPT, "-"), ("output", colours.OUTPUT, "--")
    for (side, colour, dashes), mean in zip(sides, means, strict=True):
        tokens = table[f"{side}_tokens"]
        axes.plot(tokens.quantile(levels), levels, color=colour, linestyle=dashes)
        share = (tokens <= mean).mean()
        axes.plot(mean, share, "o", color=colour)
        offset = (8, -4) if mean == max(means) else (-8, 4)
        label_point(axes, mean, share, f"{side}s", colour, offset)
    format_ticks(axes.xaxis, log=True)
    format_ticks(axes.yaxis, percent=True)
    return Plot(figure, source, "Dots mark the means.", f"Cumulative curves of length. {title}.")


def daily_profile(rate_by_hour_rps: list[float]) -> Plot:
    """A log's mean rate in each hour of the day."""
    busiest = int(np.argmax(rate_by_hour_rps))
    ratio = rate_by_hour_rps[busiest] / np.mean(rate_by_hour_rps)
    title = f"The log is busiest from {busiest:02}:00, at {ratio:.1f} times its mean rate"
    figure, axes = new_axes(title, "Hour of the day", "Requests/s", 2.5)
    axes.bar(range(24), rate_by_hour_rps, 0.9, align="edge", color=colours.DEMAND)
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3))
    caption = "Means over the log's days, before any scaling."
    return Plot(figure, "measured", caption, f"Bar chart of the rate by hour. {title}.")
