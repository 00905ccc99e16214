"""One server that takes a request at a time."""

import math

import numpy as np
from numpy.typing import NDArray

from gpuplan import queueing
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, PLANNING_PROMPTS, Pareto
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.widgets.marks import Frame, Level, Line, Mark, Point, Scale
from gpuplan.widgets.sliders import Choice, Sliders

SERVICE_MS = 200
BUDGET_MS = 300
USUAL_PROMPTS = PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS)
RHOS = np.linspace(0, 0.995, 200)
TEMPTING_WAIT = (450, "That lets the wait grow in proportion to the load.")
TEMPTING_TAIL_WAIT = (300, "That assumes that only the mean service time matters.")


def even_and_clumped() -> Plot:
    """The same six requests on a timeline, evenly spaced and then in two clumps."""
    period_ms = 2000
    arrivals_ms = {
        "Evenly spaced": np.arange(6) * period_ms / 6,
        "In clumps": np.array([0, 60, 130, 1000, 1040, 1700]),
    }
    figure = new_figure("The same work makes requests wait only when they come in clumps", 4.4)
    panels, mean_waits_ms = figure.subplots(2, sharex=True), []
    for axes, (name, arrival_ms) in zip(panels, arrivals_ms.items(), strict=True):
        wait_ms = queueing.queue_waits_ms(arrival_ms, np.full(6, SERVICE_MS))
        axes.barh(list("ABCDEF"), wait_ms, left=arrival_ms, height=0.35, color=colours.LIMIT)
        axes.barh(list("ABCDEF"), SERVICE_MS, left=arrival_ms + wait_ms, color=colours.PROMPT)
        axes.set(title=f"{name}: a mean wait of {wait_ms.mean():.0f} ms", ylabel="Request")
        axes.invert_yaxis()
        axes.grid(axis="y", visible=False)
        mean_waits_ms.append(wait_ms.mean())
    label_point(panels[0], SERVICE_MS, 0, "being served", colours.PROMPT, (5, 0))
    label_point(panels[1], 130, 2.4, "waiting", colours.LIMIT, (1, -2))
    panels[1].set(xlim=(0, period_ms), xlabel="Time (ms)")
    format_ticks(panels[1].xaxis)
    return Plot(
        figure,
        source="simulated",
        caption=f"One server and six requests of {SERVICE_MS} ms each, at assumed arrival times.",
        alt="Two timelines of six requests. Evenly spaced, none waits. In clumps, three wait, and "
        f"the mean wait is {mean_waits_ms[1]:.0f} ms.",
    )


def formula_and_runs(runs_ms: dict[float, list[float]]) -> Plot:
    """The mean waits of simulated runs, by utilization, on the formula's curve."""
    lowest = min(runs_ms)
    formula_ms = queueing.mean_wait_ms(lowest, SERVICE_MS)
    figure, axes = new_axes(
        "The runs follow the formula, and scatter more as the server fills"
        if math.isclose(np.mean(runs_ms[lowest]), formula_ms, rel_tol=0.15)
        else "These runs miss the formula: does your task 2 pass its check?",
        "Utilization",
        "Mean wait (ms)",
    )
    axes.plot(RHOS, wait_curve_ms(SERVICE_MS, 1), color=colours.REFERENCE)
    for rho, waits_ms in runs_ms.items():
        axes.plot([rho] * len(waits_ms), waits_ms, "o", color=colours.PROMPT, alpha=0.6)
    highest = max(runs_ms)
    axes.set(xlim=(0, 1), ylim=(0, 1.15 * max(4000, *runs_ms[highest])))
    format_ticks(axes.xaxis, percent=True)
    format_ticks(axes.yaxis)
    label_point(axes, 0.45, 200, "Formula", colours.REFERENCE, (-1, 5))
    label_point(axes, highest, max(runs_ms[highest]), "Your runs", colours.PROMPT, (-10, 0))
    return Plot(
        figure,
        source="simulated and formula",
        caption=f"One server, random arrivals, exponential service with a mean of {SERVICE_MS} ms. "
        "Each dot is one run.",
        alt="Chart of mean wait against utilization. The dots lie on a curve that turns sharply "
        f"up. At {highest:.0%} they range from {min(runs_ms[highest]):,.0f} to "
        f"{max(runs_ms[highest]):,.0f} ms.",
    )


def longer_runs(seed: int) -> Plot:
    """The mean wait so far as a run goes on, with and without a context limit."""
    counts = np.geomspace(1000, 500_000, 25).astype(int)
    figure, axes = new_axes(
        "The mean wait settles only when there is a context limit",
        "Requests simulated",
        "Mean wait so far (ms)",
    )
    ends_ms = []
    for prompts, label, colour, style in [
        (USUAL_PROMPTS, f"Limit of {USUAL_PROMPTS.cap_tokens:,} tokens", colours.PROMPT, "-"),
        (PLANNING_PROMPTS, "No limit", colours.LIMIT, "--"),
    ]:
        runs_ms = [
            _wait_so_far_ms(rng, prompts, counts) for rng in np.random.default_rng(seed).spawn(15)
        ]
        low, middle, high = np.quantile(runs_ms, [0.25, 0.5, 0.75], axis=0)
        axes.plot(counts, middle, style, color=colour)
        axes.fill_between(counts, low, high, color=colour, alpha=0.2, linewidth=0)
        label_point(axes, counts[-1], middle[-1], label, colour, (-1, 8))
        ends_ms.append(middle[-1])
    format_ticks(axes.xaxis, log=True)
    format_ticks(axes.yaxis, log=True)
    return Plot(
        figure,
        source="simulated",
        caption=f"One server at 60%, with α {PLANNING_PROMPTS.alpha} and a mean service of "
        f"{SERVICE_MS} ms. Lines are the median of 15 runs, and bands hold the middle half.",
        alt=f"Line chart of mean wait against run length. With a limit it is flat near "
        f"{ends_ms[0]:,.0f} ms. Without one it climbs to {ends_ms[1]:,.0f} ms.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    limits = (2048, 8192, CONTEXT_LIMIT_TOKENS, 32_768, 131_072, "none")
    return Sliders(
        _target_frame,
        x=Scale("Utilization", 0, 1, percent=True),
        y=Scale("Mean wait (ms)", 0, 2000),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice("limit", "Context limit (tokens)", limits, CONTEXT_LIMIT_TOKENS),
            Choice("budget_ms", "Waiting budget (ms)", (100, 200, 300, 500, 1000, 1500), BUDGET_MS),
        ],
        source="formula",
        caption="One server with random arrivals. The mean moves with the sliders: service time "
        f"is in proportion to the prompt, at {SERVICE_MS} ms for {USUAL_PROMPTS.mean:,.0f} tokens. "
        "The dashed grey curve is exponential service with the same mean.",
    )


def _target_frame(alpha: float, floor: float, limit: float | str, budget_ms: float) -> Frame:
    prompts = Pareto(alpha, floor, math.inf if isinstance(limit, str) else max(limit, floor))
    service_ms, cv2 = SERVICE_MS * prompts.mean / USUAL_PROMPTS.mean, queueing.cv2(prompts)
    marks: list[Mark] = [Level(budget_ms, "Budget")]
    if math.isinf(service_ms):
        title = "No utilization meets the budget: the mean service time is infinite"
        return Frame(title, marks, "With α ≤ 1 and no limit, any steady traffic overloads it.")
    marks.append(Line(RHOS, wait_curve_ms(service_ms, 1), colour=colours.REFERENCE, dashed=True))
    if math.isinf(cv2):
        title = "No utilization meets the budget: the mean wait is infinite"
        note = "With α ≤ 2 and no limit, service times have a mean, but their c² is infinite."
        return Frame(title, marks, note)
    target = queueing.utilization_for_budget(budget_ms, service_ms, service_cv2=cv2)
    shown = "under 1%" if target < 0.01 else "over 99%" if target > 0.99 else f"{target:.0%}"
    marks += [
        Line(RHOS, wait_curve_ms(service_ms, cv2), "These prompts", colours.PROMPT),
        Point(target, budget_ms, colour=colours.INK),
    ]
    return Frame(
        f"A budget of {budget_ms:,} ms allows a utilization of {shown}",
        marks,
        f"Service takes {service_ms:,.0f} ms on average, and c² is {cv2:,.2f}.",
    )


def wait_curve_ms(service_ms: float, cv2: float) -> list[float]:
    return [queueing.mean_wait_ms(rho, service_ms, service_cv2=cv2) for rho in RHOS]


def _wait_so_far_ms(rng: np.random.Generator, prompts: Pareto, counts: NDArray) -> NDArray:
    arrival_ms = rng.exponential(SERVICE_MS / 0.6, counts[-1]).cumsum()
    service_ms = SERVICE_MS / prompts.mean * prompts.quantiles(rng.random(counts[-1]))
    return queueing.queue_waits_ms(arrival_ms, service_ms).cumsum()[counts - 1] / counts
