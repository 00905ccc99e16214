"""The finale: a sizing rule, tried on the days in `autograder.unseen_days`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import Inputs, Mistake, Task
from autograder.unseen_days import DAYS, DAYS_TO_HOLD, MOST_OVERSPEND, SERVICES, Service
from gpuplan.growth import growth_factor


def _draw_service(rng: Generator) -> Inputs:
    number = int(rng.integers(len(SERVICES)))
    return SERVICES[number].evidence(scale=rng.uniform(0.5, 2)) | {"service": number}


def _what_fails(nodes: Any, service: int, **_evidence: Any) -> str | None:
    tried = SERVICES[service]
    if isinstance(nodes, bool) or not isinstance(nodes, int | float) or nodes % 1:
        return "Return one whole number of nodes."
    fleet = f"Your {nodes:g} nodes for the service {tried.name!r}"
    return {
        "too small": f"{fleet} held the SLO on {tried.days_held(nodes)} of {DAYS} days, and "
        f"{DAYS_TO_HOLD} are needed.",
        "overspends": f"{fleet} hold, but are over {MOST_OVERSPEND:.0%} more than it takes.",
    }.get(tried.verdict(nodes))


def _rule(
    margin: Callable[[NDArray[np.float64]], float] = lambda ratios: np.quantile(ratios, 0.95),
    *,
    growth: Callable[[float, int], float] = growth_factor,
    spares: bool = True,
    utilization: float = 1.0,
) -> Callable[..., int]:
    def nodes_to_buy(
        peak_rps: float,
        growth_per_month: float,
        months: int,
        past_ratios: NDArray[np.float64],
        capacity_rps: float,
        nodes_down: int,
        service: int,
    ) -> int:
        forecast_rps = peak_rps * growth(growth_per_month, months)
        working = math.ceil(forecast_rps * margin(past_ratios) / capacity_rps / utilization)
        return working + nodes_down if spares else working

    return nodes_to_buy


NODES_TO_BUY = Task(
    name="nodes_to_buy",
    points=4,
    draw=_draw_service,
    draws=80,  # the chance of missing one of the six services is 3 in a million
    hidden=["service"],
    answer=_rule(),
    also_right=[_rule(utilization=0.9), _rule(lambda ratios: ratios.mean() + 2 * ratios.std())],
    verify=_what_fails,
    library=[
        "gpuplan.plan.proof:peak_goodput",
        Service.days_held,
        Service.smallest_nodes,
        Service.verdict,
    ],
    mistakes=[
        Mistake(
            "trusted the forecast",
            _rule(lambda _: 1.0),
            "That fleet is enough only if the forecast is right. What do the past ratios say?",
        ),
        Mistake(
            "70% for every service",
            _rule(lambda _: 1.0, utilization=0.7),
            "That gives every service the same margin, however good its forecasts have been.",
        ),
        Mistake(
            "sized for the average day",
            _rule(np.mean),
            "That corrects the forecast for an average day, and many days are busier.",
        ),
        Mistake(
            "a share given to np.percentile",
            _rule(lambda ratios: np.percentile(ratios, 0.95)),
            "That sizes for one of the quietest days. `np.percentile` counts to 100, and "
            "`np.quantile` to 1.",
        ),
        Mistake(
            "sized for the worst day",
            _rule(np.max),
            "That pays for the worst day on record. How many days are you allowed to miss?",
        ),
        Mistake(
            "two margins for one risk",
            _rule(utilization=0.7),
            "The past ratios and the 70% both pay for a wrong forecast, so that pays for it twice.",
        ),
        Mistake(
            "left out the growth",
            _rule(growth=lambda _rate, _months: 1),
            "That sizes for today's peak, and the days are some months away.",
        ),
        Mistake(
            "one month's growth",
            _rule(growth=lambda rate, _months: 1 + rate),
            "That allows for one month of growth. The days are `months` away.",
        ),
        Mistake(
            "growth that does not compound",
            _rule(growth=lambda rate, months: 1 + rate * months),
            "That adds the same growth each month. The forecast compounds, so raise 1 + growth to "
            "a power.",
        ),
        Mistake(
            "sized for the median day",
            _rule(np.median),
            "That fleet is enough for the middle day, so it fails on about half of them.",
        ),
        Mistake(
            "the wrong end of the record",
            _rule(lambda ratios: np.quantile(ratios, 0.05)),
            "That ratio is from the quiet end of the record. You need one that few days exceed.",
        ),
        Mistake(
            "took the ratio for an overshoot",
            _rule(lambda ratios: 1 + np.quantile(ratios, 0.95)),
            "A past ratio is already a factor: 1.2 means 20% above forecast. Do not add 1 to it.",
        ),
        Mistake(
            "divided by the ratio",
            _rule(lambda ratios: 1 / np.quantile(ratios, 0.95)),
            "That divides the forecast by the ratio. The ratio is the real peak over the "
            "forecast, so multiply.",
        ),
        Mistake(
            "did not sort the record",
            _rule(lambda ratios: ratios[94]),
            "That takes the 95th day in the order given. Sort the ratios first, or use "
            "`np.quantile`.",
        ),
        Mistake(
            "left out the spares",
            _rule(spares=False),
            "That fleet would do if no node failed, but `nodes_down` of them fail every day.",
        ),
    ],
    hints=(
        "Name each risk once: growth, a wrong forecast, and failed nodes. Which argument "
        "measures each?",
        "You may miss five days in a hundred. How far above forecast was the day that only five "
        "in a hundred exceeded? `np.quantile` will say.",
        "Grow the peak, multiply by that ratio, divide by capacity and round up. Then add the "
        "nodes that will be down.",
    ),
)
