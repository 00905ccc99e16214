"""A week's load, and the nodes that are reserved, rented and started to carry it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpuplan import renting
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.renting import Ints
from gpuplan.scaling import DAY_STEPS, HOUR_STEPS, STEP_MINUTES, Run, Trial, weeks_of_load
from gpuplan.widgets.tables import Table

GPUS, CAPACITY_RPS, BUSY_RPS, COLD_START_STEPS = 2, 4, 200, 2
RESERVED_USD, ON_DEMAND_USD = GPUS * 2.5, GPUS * 4.0  # a node's hour, assumed
TEMPTING_NODES = (27, "That is the mean need, but the mean takes no account of the two prices.")
TEMPTING_MISSED = (0, "A margin of 20% does cover the chance swings, but not the morning.")
TUESDAY = slice(DAY_STEPS, 2 * DAY_STEPS)
HOURS = np.arange(DAY_STEPS) / HOUR_STEPS


def practice_trial(cold_start_steps: int = COLD_START_STEPS) -> Trial:
    load_rps = weeks_of_load(np.random.default_rng(0), 2, BUSY_RPS)
    return Trial(load_rps, CAPACITY_RPS, cold_start_steps)


def autoscaled(margin: float, cold_start_steps: int = COLD_START_STEPS) -> Run:
    """The plain autoscaler, which asks for what the last step needed and `margin` more."""
    trial = practice_trial(cold_start_steps)
    wanted = np.ceil((1 + margin) * trial.load_rps / CAPACITY_RPS)
    return trial.run_of(renting.autoscale(wanted, cold_start_steps=0, scale_down_steps=0).paid)


def practice_week() -> Run:
    """For its load and the nodes that it needs, which are the same under any policy."""
    return autoscaled(margin=0)


class Bill(NamedTuple):
    reserved: int
    usd_per_hour: float


def _usd_per_hour(nodes: Ints, reserved: int) -> float:
    return reserved * RESERVED_USD + renting.mean_rented(nodes, reserved) * ON_DEMAND_USD


def cheapest_bill(nodes: Ints) -> Bill:
    share = renting.break_even_share(reserved_usd=RESERVED_USD, on_demand_usd=ON_DEMAND_USD)
    reserved = renting.best_reservation(nodes, share)
    return Bill(reserved, _usd_per_hour(nodes, reserved))


def one_day(needed: Ints, reserved: int = 36) -> Plot:
    day = needed[TUESDAY]
    figure, axes = new_axes(
        "A reserved node costs money all day, and a rented one only when held",
        "Hour of the day",
        "Nodes",
    )
    working = np.minimum(day, reserved)
    axes.fill_between(HOURS, 0, working, color=colours.FLEET, alpha=0.35, lw=0)
    axes.fill_between(HOURS, working, reserved, color="#DDDDDD", lw=0)
    axes.fill_between(HOURS, reserved, np.maximum(day, reserved), color=colours.ORANGE, lw=0)
    axes.plot(HOURS, day, color=colours.DEMAND)
    draw_level(axes, reserved, "the reservation", colours.FLEET)
    axes.text(13, reserved / 2, "reserved, and working", ha="center")
    axes.text(3.8, 0.65 * reserved, "reserved, and idle", ha="center")
    axes.text(13, 1.13 * reserved, "rented", ha="center")
    label_point(axes, 16.7, day[round(16.7 * HOUR_STEPS)], "nodes needed", colours.DEMAND, (8, 2))
    axes.set(xlim=(0, 24), ylim=(0, None), xticks=range(0, 25, 3))
    return Plot(
        figure,
        source="assumed",
        caption="One day of a synthetic week. The reservation is just an example.",
        alt="The nodes needed are low at night, rise steeply in the morning, and fall in the "
        "evening. A level line is the reservation: nodes are idle below it and rented above it.",
    )


def bills(needed: Ints) -> Plot:
    reservations, best = np.arange(needed.max() + 1), cheapest_bill(needed)
    usd = [_usd_per_hour(needed, reserved) for reserved in reservations]
    figure, axes = new_axes(
        f"The bill is lowest with {best.reserved} of the peak's {needed.max()} nodes reserved",
        "Nodes reserved",
        "Mean bill (dollars an hour)",
        3.4,
    )
    axes.plot(reservations, usd, color=colours.FLEET)
    for reserved, name, offset in (
        (0, "rent all", (1, 8)),
        (best.reserved, "the cheapest", (1, -8)),
        (needed.max(), "reserve all", (-8, 3)),
    ):
        axes.plot(reserved, usd[reserved], "o", color=colours.FLEET)
        text = f"{name}: ${usd[reserved]:.0f}"
        label_point(axes, reserved, usd[reserved], text, colours.FLEET, offset)
    axes.set_ylim(0, 1.15 * max(usd))
    return Plot(
        figure,
        source="formula",
        caption="One synthetic week, with the need known ahead and nodes that start at once.",
        alt=f"The bill falls from ${usd[0]:.0f} an hour with nothing reserved to "
        f"${best.usd_per_hour:.0f} at {best.reserved} nodes, and rises to ${usd[-1]:.0f}.",
    )


def _draw_day(axes: Axes, run: Run) -> None:
    needed, asked, ready = (nodes[TUESDAY] for nodes in (run.needed, run.asked, run.ready))
    axes.plot(HOURS, needed, color=colours.DEMAND, label="needed", drawstyle="steps-post")
    axes.plot(
        HOURS, asked, ":", color=colours.REFERENCE, lw=1.5, label="paid for", drawstyle="steps-post"
    )
    axes.plot(HOURS, ready, color=colours.FLEET, label="ready", drawstyle="steps-post")
    short = np.maximum(needed, ready)
    axes.fill_between(
        HOURS, ready, short, step="post", color=colours.LIMIT, alpha=0.5, lw=0, label="too few"
    )
    axes.legend(loc="upper left")  # the lines cross too often to carry their own labels
    axes.set_ylim(0, None)


def morning(run: Run) -> Plot:
    figure, axes = new_axes(
        "In the morning, the nodes that are ready fall behind the load", "Hour of the day", "Nodes"
    )
    _draw_day(axes, run)
    axes.set_xlim(6, 12)
    return Plot(
        figure,
        source="formula",
        caption=f"One synthetic morning, with a cold start of "
        f"{STEP_MINUTES * run.cold_start_steps} minutes.",
        alt="Between 7 and 10 the nodes needed rise fivefold. The nodes paid for follow them "
        "closely, but those that are ready lag, and are too few for most of the rise.",
    )


def week_of_policy(run: Run) -> Plot:
    title = (
        f"This policy missed {run.missed_share:.1%} of requests, and paid for "
        f"{run.cost_ratio:.2f} times the node-hours needed"
    )
    figure, axes = new_axes(title, "Hour of the day", "Nodes")
    _draw_day(axes, run)
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3))
    format_ticks(axes.yaxis)
    return Plot(
        figure,
        source="formula",
        caption="The title is for the whole practice week, and the lines are for its Tuesday.",
        alt=f"Nodes needed, paid for and ready through one day. {title}.",
    )


def cold_starts() -> Table:
    rows = []
    columns = {f"Missed, {STEP_MINUTES * steps} min": steps for steps in (0, 1, 2, 3)}
    for margin in (0.2, 0.5, 0.8):
        missed = [autoscaled(margin, steps).missed_share for steps in columns.values()]
        rows.append((margin, cheapest_bill(autoscaled(margin).asked).usd_per_hour, *missed))
    return Table(
        pd.DataFrame(rows, columns=["Margin", "Dollars an hour", *columns]),
        source="formula",
        caption="The plain autoscaler's week. The last four columns are the requests missed with "
        "cold starts of 0 to 30 minutes. Each bill is on the reservation that makes it lowest.",
        formats={"Margin": "{:.0%}"} | dict.fromkeys(columns, "{:.1%}"),
    )
