"""The size of an order, for the day on which it is placed."""

from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Probe, Task
from autograder.exercises.growth_and_lead_time.rates import draw_notice
from gpuplan import growth
from gpuplan.growth import DAYS_PER_MONTH, WEEKS_PER_MONTH
from gpuplan.plan.sizing import size_fleet
from gpuplan.worked_example import CAPACITY_RPS, SCHEME, UTILIZATION


def _fleet_for(peak_rps: float, headroom: float) -> int:
    return size_fleet(
        peak_rps=peak_rps,
        capacity_rps=CAPACITY_RPS,
        utilization=UTILIZATION,
        scheme=SCHEME,
        headroom=headroom,
    ).nodes


FLEET_FOR = Probe(_fleet_for, max_calls=10)


def _sizing(
    factor: Callable[[float, float], float] = growth.growth_factor,
    wait_months: Callable[[float], float] = lambda days: max(0, days) / DAYS_PER_MONTH,
    arguments: Callable[..., tuple[float, float]] = lambda grown, headroom: (grown, headroom),
) -> Callable[..., int]:
    """`arguments` turns the growth before and after the order into those of `fleet_for`."""

    def nodes_to_order(
        fleet_for: Callable[[float, float], int],
        peak_rps: float,
        growth_per_month: float,
        order_days: float,
        horizon_months: float,
        lead_time_weeks: float,
        safety_weeks: float,
        nodes_in_service: int,
        nodes_on_order: int,
    ) -> int:
        covered_months = horizon_months + (lead_time_weeks + safety_weeks) / WEEKS_PER_MONTH
        grown, headroom = arguments(
            factor(growth_per_month, wait_months(order_days)),
            factor(growth_per_month, covered_months),
        )
        return max(0, fleet_for(peak_rps * grown, headroom) - nodes_in_service - nodes_on_order)

    return nodes_to_order


_nodes_to_order = _sizing()


def _misreading(**changes: Callable[[Inputs], float]) -> Callable[..., int]:
    """The right method, with some inputs replaced."""
    return lambda **given: _nodes_to_order(**given | {k: new(given) for k, new in changes.items()})


def _leaving_out(*names: str) -> Callable[..., int]:
    return _misreading(**dict.fromkeys(names, lambda _: 0))


def _when_rounded(sign: int, inputs: Inputs) -> int:
    """The order if the month, the peak and the headroom were all rounded one way."""

    def fleet_for(peak_rps: float, headroom: float) -> int:
        return _fleet_for(peak_rps + sign * 0.5, headroom + sign * 0.005)

    sizing = _sizing(lambda rate, months: growth.growth_factor(rate, months * (1 + sign * 0.02)))
    return sizing(**{**inputs, "fleet_for": fleet_for})


def _draw_order(rng: Generator) -> Inputs:
    """Redrawn until a month of 30 days, or rounding on the way, would give the same order."""
    while True:
        notice = draw_notice(rng)
        in_service, on_order = int(rng.integers(12, 36)), int(rng.integers(0, 6))
        order_days = int(rng.integers(-50, 120))
        need_days = order_days + 7 * (notice["lead_time_weeks"] + notice["safety_weeks"])
        limit_rps = growth.fleet_limit_rps(
            in_service + on_order, capacity_rps=CAPACITY_RPS, utilization=UTILIZATION, scheme=SCHEME
        )
        room = growth.growth_factor(notice["growth_per_month"], need_days / DAYS_PER_MONTH)
        inputs: dict[str, Any] = {
            "fleet_for": FLEET_FOR,
            "peak_rps": round(limit_rps / room),
            "growth_per_month": notice["growth_per_month"],
            "order_days": order_days,
            "horizon_months": int(rng.integers(2, 7)),
            "lead_time_weeks": notice["lead_time_weeks"],
            "safety_weeks": notice["safety_weeks"],
            "nodes_in_service": in_service,
            "nodes_on_order": on_order,
        }
        if _when_rounded(-1, inputs) == _when_rounded(1, inputs):
            return inputs


NODES_TO_ORDER = Task(
    name="nodes_to_order",
    points=3,
    unit="nodes",
    draw=_draw_order,
    draws=12,
    answer=_nodes_to_order,
    library=[growth.headroom, growth.growth_factor, "gpuplan.plan.schedule:make_schedule"],
    edge_cases=[
        EdgeCase(
            {
                "fleet_for": FLEET_FOR,
                "peak_rps": 130,
                "growth_per_month": 0.08,
                "order_days": 57,
                "horizon_months": 3,
                "lead_time_weeks": 12,
                "safety_weeks": 3,
                "nodes_in_service": 21,
                "nodes_on_order": 15,
            },
            "More nodes are already on order than this fleet needs, and an order cannot be "
            "negative.",
        )
    ],
    mistakes=[
        Mistake(
            "sized for today",
            _leaving_out("order_days"),
            "That sizes the order for today's peak. The peak goes on growing until the day on "
            "which the order is placed.",
        ),
        Mistake(
            "ordered in the past",
            _sizing(wait_months=lambda days: days / DAYS_PER_MONTH),
            "When the order date has passed, that sizes the order for the smaller peak of that "
            "day. The earliest that you can order is today.",
        ),
        Mistake(
            "left out the horizon",
            _leaving_out("horizon_months"),
            "That fleet lasts only until this order arrives. It must last until the next one does.",
        ),
        Mistake(
            "left out the horizon, and sized for today",
            _leaving_out("horizon_months", "order_days"),
            "That is the plan for today's peak, with headroom for one lead time. Grow the peak to "
            "the order date, and make the fleet last until the next order arrives.",
        ),
        Mistake(
            "covered only the horizon",
            _leaving_out("lead_time_weeks", "safety_weeks"),
            "That fleet lasts until the next order is placed. It must go on until those nodes "
            "arrive, with safety on top.",
        ),
        Mistake(
            "left out safety",
            _leaving_out("safety_weeks"),
            "That fleet runs out on the very day that the next order is due. Allow for safety.",
        ),
        Mistake(
            "left out lead time",
            _leaving_out("lead_time_weeks"),
            "The next order will take a lead time to arrive, and this fleet must last through it.",
        ),
        Mistake(
            "counted the lead time twice",
            _misreading(order_days=lambda g: max(0, g["order_days"]) + 7 * g["lead_time_weeks"]),
            "That grows the peak to the day on which the nodes arrive. The headroom covers the "
            "lead time already, so stop at the day on which the order is placed.",
        ),
        Mistake(
            "horizon taken as weeks",
            _misreading(horizon_months=lambda given: given["horizon_months"] / WEEKS_PER_MONTH),
            "That takes the horizon as weeks, but it is in months. Put all the times in one unit.",
        ),
        Mistake(
            "weeks taken as months",
            _misreading(
                lead_time_weeks=lambda given: given["lead_time_weeks"] * WEEKS_PER_MONTH,
                safety_weeks=lambda given: given["safety_weeks"] * WEEKS_PER_MONTH,
            ),
            "That adds weeks to months. Put all the times in one unit.",
        ),
        Mistake(
            "days taken as weeks",
            _misreading(order_days=lambda given: 7 * given["order_days"]),
            "That takes `order_days` as weeks. Divide it by `DAYS_PER_MONTH` to get months.",
        ),
        Mistake(
            "growth did not compound",
            _sizing(factor=lambda rate, months: 1 + rate * months),
            "That adds the same amount to the peak every month. Growth compounds.",
        ),
        Mistake(
            "put the wait in the headroom",
            _sizing(arguments=lambda grown, headroom: (1, grown * headroom)),
            "Nearly: you have all the growth, but it is rounded at other steps. Give `fleet_for` "
            "the peak on the day of the order, and a headroom for the time after that day.",
        ),
        Mistake(
            "put the headroom in the peak",
            _sizing(arguments=lambda grown, headroom: (grown * headroom, 1)),
            "Nearly: you have all the growth, but it is rounded at other steps. Grow the peak "
            "only to the day of the order, and give `fleet_for` the rest as its headroom.",
        ),
        Mistake(
            "counted the wait twice",
            _sizing(arguments=lambda grown, headroom: (grown, grown * headroom)),
            "That counts the growth before the order twice. The peak has it, so the headroom "
            "starts on the day of the order.",
        ),
        Mistake(
            "returned the whole fleet",
            _leaving_out("nodes_in_service", "nodes_on_order"),
            "That is the whole fleet. You need to order only the nodes that you lack.",
        ),
        Mistake(
            "forgot the nodes on order",
            _leaving_out("nodes_on_order"),
            "That orders again the nodes that are already on their way.",
        ),
        Mistake(
            "added the nodes on order",
            _misreading(nodes_on_order=lambda given: -given["nodes_on_order"]),
            "That adds the nodes on order. They will be yours, so they make this order smaller.",
        ),
        Mistake(
            "waited whole months",
            _sizing(wait_months=lambda days: round(max(0, days) / DAYS_PER_MONTH)),
            "That rounds the time until the order to whole months. Keep the part of a month.",
        ),
        Mistake(
            "two lead times in the headroom",
            _misreading(lead_time_weeks=lambda given: 2 * given["lead_time_weeks"]),
            "That covers two lead times. The horizon starts when this order is placed, and not "
            "when it arrives, so only the next order's lead time comes on top.",
        ),
        Mistake(
            "the example's headroom",
            _sizing(arguments=lambda grown, _: (grown, 1.3)),
            "That keeps the example's headroom of 1.3. Work out the growth from this order until "
            "the next one arrives.",
        ),
        Mistake(
            "weeks taken as days",
            _misreading(
                lead_time_weeks=lambda given: given["lead_time_weeks"] / 7,
                safety_weeks=lambda given: given["safety_weeks"] / 7,
            ),
            "That takes lead time and safety as days. Divide weeks by `WEEKS_PER_MONTH` to get "
            "months.",
        ),
        Mistake(
            "a passed date taken as ahead",
            _sizing(wait_months=lambda days: abs(days) / DAYS_PER_MONTH),
            "When the order date has passed, that waits as many days again. You order today, so "
            "the wait is 0.",
        ),
        Mistake(
            "forgot the nodes in service",
            _leaving_out("nodes_in_service"),
            "That buys again the nodes that are in service. Subtract them too.",
        ),
        Mistake(
            "a month of four weeks",
            _misreading(
                lead_time_weeks=lambda given: given["lead_time_weeks"] * WEEKS_PER_MONTH / 4,
                safety_weeks=lambda given: given["safety_weeks"] * WEEKS_PER_MONTH / 4,
            ),
            "That takes a month as four weeks. Use `WEEKS_PER_MONTH`.",
        ),
    ],
    hints=(
        "Draw a line of time. Mark today, this order, the next order and the day on which the "
        "next order's nodes arrive. Which stretch belongs in the peak, and which in the headroom?",
        "The peak grows from today to the day of the order, which cannot be in the past. The "
        "headroom covers the horizon, then a lead time, then safety. The three units differ.",
        "Turn `max(0, order_days)` into months and grow the peak by it. Work out the headroom "
        "for the horizon plus lead time plus safety. Call `fleet_for`, subtract the nodes in "
        "service and on order, and do not go below 0.",
    ),
)
