"""Figures for lesson 08."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuplan import forecast, growth
from gpuplan.growth import WEEKS_PER_MONTH, Timeline
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, PLANNING_PROMPTS
from gpuplan.lessons import _example_fleet as example
from gpuplan.plan.fleet import Plan
from gpuplan.plan.schedule import make_schedule
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes
from gpuplan.readers.plans import lesson_inputs
from gpuplan.widgets.marks import Divider, Frame, Level, Line, Mark, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import (
    CAPACITY_RPS,
    GROWTH_PER_MONTH,
    LEAD_TIME_WEEKS,
    PEAK_RPS,
    SAFETY_WEEKS,
    SCHEME,
    UTILIZATION,
)

TODAY = date(2027, 1, 4)
FLEET_NODES = example.SIZING.nodes
WEEKS = Scale("Weeks from today", -20, 52)
TEMPTING_MONTHS = (3.75, "That is 30% divided by 8%, but each month adds more than the last.")
TEMPTING_DAYS = (48, "That is when the nodes are needed, and they take time to arrive.")


def ordering_ahead() -> Plot:
    """A small service's peak rising to its limit, and the order that lifts the limit in time."""
    peak_rps, rate, limits_rps, lead_weeks, safety_weeks = 50, 0.06, (75, 105), 12, 6
    need_week = WEEKS_PER_MONTH * growth.months_until(
        limits_rps[0], peak_rps=peak_rps, growth_per_month=rate
    )
    arrival_week = need_week - safety_weeks
    order_week, weeks = arrival_week - lead_weeks, np.arange(41)
    peaks_rps = _peaks_rps(peak_rps, rate, weeks)
    figure, axes = new_axes(
        "Nodes must be ordered while the fleet still has room",
        "Weeks from today",
        "Requests/s",
    )
    axes.plot(weeks, peaks_rps, color=colours.DEMAND)
    corners = [0, arrival_week, arrival_week, weeks[-1]]
    axes.plot(corners, np.repeat(limits_rps, 2), color=colours.FLEET)
    axes.hlines(limits_rps[0], arrival_week, need_week, colours.FLEET, ":")
    axes.plot(need_week, limits_rps[0], "o", color=colours.INK)
    label_point(axes, 0, limits_rps[0], "The fleet's limit", colours.FLEET)
    label_point(axes, 0, peak_rps, "The peak", colours.DEMAND, (5, -4))
    label_point(axes, arrival_week, limits_rps[1], "New nodes arrive", colours.FLEET)
    for week, text, side in (order_week, "Order date", -4), (need_week, "Need date", 4):
        axes.vlines(week, 0, limits_rps[0], colours.INK, "--", linewidth=1)
        label_point(axes, week, 12, text, colours.INK, (side, 0))
    for start, end, text, colour in (
        (order_week, arrival_week, "Lead time", colours.SKY),
        (arrival_week, need_week, "Safety", colours.ORANGE),
    ):
        axes.barh(12, end - start, 20, left=start, color=colour, alpha=0.5)
        axes.text((start + end) / 2, 12, text, ha="center", va="center")
    axes.set(xlim=(0, weeks[-1]), ylim=(0, 122))
    axes.grid(visible=False)
    return Plot(
        figure,
        source="formula",
        caption=f"A made-up service, smaller than ours, that grows {rate:.0%} a month.",
        alt=f"The peak rises from {peak_rps} requests/s and reaches the fleet's limit of "
        f"{limits_rps[0]} in week {need_week:.0f}. Nodes ordered in week {order_week:.0f} arrive "
        f"in week {arrival_week:.0f}, and lift the limit to {limits_rps[1]}.",
    )


def launch_history(seed: int) -> NDArray[np.float64]:
    """A synthetic service's weekly peaks. Its growth goes from 3% to 22% a month in week 24."""
    months = (np.arange(37) - 24) / WEEKS_PER_MONTH
    trend_rps = 80 * np.where(months < 0, 1.03, 1.22) ** months
    return trend_rps * np.random.default_rng(seed).lognormal(0, 0.01, len(months))


def one_line_through(weekly_peaks_rps: NDArray[np.float64]) -> Plot:
    """A history, the one trend that fits it best, and each week's gap from that trend."""
    fit, weeks = forecast.fit_growth(weekly_peaks_rps), np.arange(len(weekly_peaks_rps))
    trend_rps = _peaks_rps(fit.peak_rps, fit.growth_per_month, weeks - weeks[-1])
    figure, axes = new_axes(
        f"One line says {fit.growth_per_month:.0%} a month, and is wrong at both ends",
        "Week of the history",
        "Peak (requests/s)",
        height_in=3.4,
    )
    axes.vlines(weeks, trend_rps, weekly_peaks_rps, colours.GREY, linewidth=1)
    axes.plot(weeks, trend_rps, color=colours.INK, linewidth=1.2)
    axes.plot(weeks, weekly_peaks_rps, "o", color=colours.DEMAND)
    label_point(axes, weeks[20], trend_rps[20], "Fitted line", colours.INK, (-4, 4))
    label_point(axes, weeks[-2], weekly_peaks_rps[-2], "Weekly peaks", colours.DEMAND, (-8, 0))
    format_ticks(axes.yaxis, log=True)
    axes.set_yticks(range(60, int(weekly_peaks_rps.max()) + 10, 20))
    return Plot(
        figure,
        source="simulated",
        caption="A synthetic history with little noise. On this scale, steady growth is a "
        "straight line. The grey strokes are the gaps.",
        alt="Weekly peaks that rise slowly and then fast. One straight line passes below the "
        "early peaks, above the middle ones and well below the latest.",
    )


def orders(horizon_months: float) -> Table:
    """The example's orders over twelve months, as `gpuplan plan` schedules them."""
    inputs = lesson_inputs().varied(
        today=TODAY, current_nodes=FLEET_NODES, headroom=None, horizon_months=horizon_months
    )
    rows = [
        {
            "Order on": order.placed,
            "Peak that day (requests/s)": order.plan.inputs.peak_rps,
            "Nodes ordered": order.nodes,
            "They arrive": order.arrives,
            "Fleet then": order.fleet_nodes,
        }
        for order in make_schedule(Plan(inputs, CAPACITY_RPS)).orders
    ]
    return Table(
        pd.DataFrame(rows),
        source="formula, on assumed growth",
        caption=f"Starting from {FLEET_NODES} nodes, with growth of {GROWTH_PER_MONTH:.0%} a month "
        f"and a horizon of {horizon_months:g} months.",
        formats={"Peak that day (requests/s)": "{:.0f}"},
    )


def history(weekly_peaks_rps: NDArray[np.float64], fit: forecast.GrowthFit) -> Plot:
    """Past peaks, their trend, and where the range of growth leads in half a year."""
    rates = (fit.low_per_month, fit.growth_per_month, fit.high_per_month)
    past, future = np.arange(1 - len(weekly_peaks_rps), 1), np.arange(27)
    low, best, high = (_peaks_rps(fit.peak_rps, rate, future) for rate in rates)
    title = f"{len(past)} weeks put growth between {rates[0]:.1%} and {rates[2]:.1%} a month"
    figure, axes = new_axes(title, "Weeks from today", "Peak (requests/s)")
    axes.plot(past, weekly_peaks_rps, "o", color=colours.DEMAND)
    axes.plot(past, _peaks_rps(fit.peak_rps, rates[1], past), color=colours.INK, linewidth=1.2)
    axes.plot(future, best, "--", color=colours.INK, linewidth=1.2)
    axes.fill_between(future, low, high, color=colours.DEMAND, alpha=0.2, linewidth=0)
    for rate, peaks_rps in zip(rates, (low, best, high), strict=True):
        label_point(axes, 26, peaks_rps[-1], f"{rate:.1%}", colours.INK, (5, 0))
    label_point(axes, past[0], weekly_peaks_rps[:8].max(), "Weekly peaks", colours.DEMAND, (1, 8))
    axes.set(xlim=(past[0] - 1, 32), ylim=(0, 1.08 * high[-1]))
    verdict = "holds" if rates[0] <= GROWTH_PER_MONTH <= rates[2] else "happens to miss"
    return Plot(
        figure,
        source="simulated",
        caption="A synthetic history with its fitted trend. The band continues the trend at the "
        f"two ends of the 90% range, which {verdict} the true {GROWTH_PER_MONTH:.0%}.",
        alt=f"Chart of weekly peaks rising to {fit.peak_rps:.0f} requests/s today. After 26 more "
        f"weeks the forecast spans {low[-1]:.0f} to {high[-1]:.0f} requests/s.",
    )


def early_and_late(need_weeks: NDArray[np.float64], **prices: float) -> Plot:
    """The mean cost of each arrival week, split into idle nodes and weeks short."""
    best_week = forecast.best_arrival_week(need_weeks, **prices)
    weeks = np.linspace(best_week - 10, best_week + 8, 145)
    early, late = np.transpose(
        [forecast.mistiming_costs_usd(need_weeks, week, **prices) for week in weeks]
    )
    least = sum(forecast.mistiming_costs_usd(need_weeks, best_week, **prices)) / 1000
    early, late, total = early / 1000, late / 1000, (early + late) / 1000
    figure, axes = new_axes(
        f"The cheapest arrival is week {best_week:.0f}, and the cost climbs faster after it",
        "Week in which the nodes arrive",
        "Mean cost ($ thousand)",
    )
    axes.plot(weeks, early, "--", color=colours.FLEET)
    axes.plot(weeks, late, ":", color=colours.LIMIT)
    axes.plot(weeks, total, color=colours.INK)
    axes.plot(best_week, least, "o", color=colours.INK)
    label_point(axes, weeks[-1], early[-1], "Idle nodes", colours.FLEET, (-1, 12))
    label_point(axes, weeks[125], late[125], "Weeks short", colours.LIMIT, (6, -4))
    label_point(axes, weeks[20], total[20], "Both together", colours.INK)
    label_point(axes, best_week, least, f"${least:,.0f} thousand", colours.INK, (0, 14))
    axes.locator_params(axis="x", integer=True)
    return Plot(
        figure,
        source="formula, on assumed prices",
        caption="Each cost is the mean over all the need dates. The solid line is the sum of the "
        "other two.",
        alt=f"Line chart of mean cost against arrival week. It falls from ${total[0]:,.0f} "
        f"thousand to ${least:,.0f} thousand at week {best_week:.0f}, then climbs to "
        f"${total[-1]:,.0f} thousand eight weeks later.",
    )


def drift(prompt_scales: Sequence[float]) -> Table:
    """The fleet's two dates if every prompt became longer today."""
    rows = []
    for scale in prompt_scales:
        capacity_rps = example.capacity_rps(
            PLANNING_PROMPTS.alpha, scale * PLANNING_PROMPTS.floor_tokens
        )
        dates = _dates(capacity_rps, GROWTH_PER_MONTH, LEAD_TIME_WEEKS)
        rows.append(
            {
                "Prompts": f"{scale - 1:.0%} longer" if scale > 1 else "As today",
                "Capacity (requests/s)": capacity_rps,
                "Limit (requests/s)": _limit_rps(capacity_rps),
                "Need date": "already short" if dates.already_short else dates.need_date,
                "Order date": "passed: order now" if dates.days_late else dates.order_date,
            }
        )
    return Table(
        pd.DataFrame(rows),
        source="simulated",
        caption=f"{FLEET_NODES} nodes and a peak of {PEAK_RPS} requests/s in every row. "
        f"Prompts stop at {CONTEXT_LIMIT_TOKENS:,} tokens. Capacity is the example's "
        f"{CAPACITY_RPS} requests/s, scaled by a simulated ratio. {example.FITTED}",
        formats={"Capacity (requests/s)": "{:.1f}", "Limit (requests/s)": "{:.0f}"},
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _dates_frame,
        x=WEEKS,
        y=Scale("Peak (requests/s)", 0, 500),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice(
                "growth_percent",
                "Growth (% a month)",
                (-4, 0, 5, 8, 11, 20),
                round(100 * GROWTH_PER_MONTH),
            ),
            Choice("lead_time_weeks", "Lead time (weeks)", (0, 4, 8, 12, 24, 36), LEAD_TIME_WEEKS),
        ],
        source="simulated capacity, with dates by formula",
        caption=f"Today is {TODAY}, the fleet is {FLEET_NODES} nodes, and safety is "
        f"{SAFETY_WEEKS} weeks. {example.SLIDER_CAPTION}",
    )


def _dates_frame(alpha: float, floor: float, growth_percent: int, lead_time_weeks: int) -> Frame:
    capacity_rps, rate = example.capacity_rps(alpha, floor), growth_percent / 100
    limit_rps, dates = _limit_rps(capacity_rps), _dates(capacity_rps, rate, lead_time_weeks)
    weeks = np.arange(WEEKS.high + 1)
    marks: list[Mark] = [
        Level(limit_rps, f"Limit: {limit_rps:.0f}"),
        Line(weeks, _peaks_rps(PEAK_RPS, rate, weeks), "Peak", colours.DEMAND),
    ]
    if dates.need_date and dates.order_date and not dates.already_short:
        need_week, order_week = ((d - TODAY).days / 7 for d in (dates.need_date, dates.order_date))
        marks += [Divider(order_week, "Order"), Divider(need_week, "Need", colours.INK)]
    return Frame(_headline(dates), marks, note=f"{example.prompts_note(alpha, floor)} {dates}")


def _headline(dates: Timeline) -> str:
    if dates.order_date is None:
        return "Nothing to order"
    if dates.already_short:
        return "The peak is already over the limit"
    if dates.days_late:
        return "The order date has passed"
    return f"Days left to order: {(dates.order_date - TODAY).days:,}"


def _limit_rps(capacity_rps: float) -> float:
    return growth.fleet_limit_rps(
        FLEET_NODES, capacity_rps=capacity_rps, utilization=UTILIZATION, scheme=SCHEME
    )


def _dates(capacity_rps: float, growth_per_month: float, lead_time_weeks: float) -> Timeline:
    return growth.timeline(
        today=TODAY,
        peak_rps=PEAK_RPS,
        limit_rps=_limit_rps(capacity_rps),
        growth_per_month=growth_per_month,
        lead_time_weeks=lead_time_weeks,
        safety_weeks=SAFETY_WEEKS,
    )


def _peaks_rps(today_rps: float, growth_per_month: float, weeks: NDArray) -> list[float]:
    return [today_rps * growth.growth_factor(growth_per_month, w / WEEKS_PER_MONTH) for w in weeks]
