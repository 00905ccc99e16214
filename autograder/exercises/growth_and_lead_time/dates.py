"""The need date and the order date."""

import math
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from autograder.exercises.growth_and_lead_time.rates import draw_notice
from gpuplan import growth, worked_example
from gpuplan.growth import DAYS_PER_MONTH, WEEKS_PER_MONTH
from gpuplan.plan.sizing import size_fleet


def _draw_fleet(rng: Generator) -> Inputs:
    nodes, capacity_rps = int(rng.integers(8, 25)), int(rng.integers(8, 21))
    utilization = int(rng.integers(12, 17)) / 20
    return {
        "peak_rps": round((nodes - 1) * capacity_rps * utilization / rng.uniform(1.1, 1.7)),
        "fleet_nodes": nodes,
        "capacity_rps": capacity_rps,
        "utilization": utilization,
    } | dict(draw_notice(rng))


def _days(
    peak_rps: float,
    fleet_nodes: int,
    capacity_rps: float,
    utilization: float,
    growth_per_month: float,
    lead_time_weeks: float,
    safety_weeks: float,
) -> dict[str, float]:
    limit_rps = growth.fleet_limit_rps(
        fleet_nodes, capacity_rps=capacity_rps, utilization=utilization, scheme="N+1"
    )
    months = growth.months_until(limit_rps, peak_rps=peak_rps, growth_per_month=growth_per_month)
    need_days = months * DAYS_PER_MONTH
    return {"need": need_days, "order": need_days - 7 * (lead_time_weeks + safety_weeks)}


def _days_with(**spoil: Callable[[Any], Any]) -> Callable[..., dict[str, float]]:
    """The right method, on inputs that have been misread."""
    return lambda **inputs: _days(**inputs | {key: f(inputs[key]) for key, f in spoil.items()})


def _past_hidden(**inputs: Any) -> dict[str, float]:
    return {key: max(0.0, days) for key, days in _days(**inputs).items()}


def _days_by(months: Callable[[float, float], float]) -> Callable[..., dict[str, float]]:
    """Another way to the need date, from the limit over the peak and the monthly growth."""

    def days(**inputs: Any) -> dict[str, float]:
        right, rate = _days(**inputs), inputs["growth_per_month"]
        room = growth.growth_factor(rate, right["need"] / DAYS_PER_MONTH)
        later_days = months(room, rate) * DAYS_PER_MONTH - right["need"]
        return {key: value + later_days for key, value in right.items()}

    return days


def _days_from_rates(log_room: Callable[[float, float], float]) -> Callable[..., dict[str, float]]:
    """Something else of the limit and the peak, in place of the logarithm of their ratio."""

    def days(peak_rps: float, **rest: Any) -> dict[str, float]:
        method = _days_by(lambda room, rate: log_room(room * peak_rps, peak_rps) / math.log1p(rate))
        return method(peak_rps=peak_rps, **rest)

    return days


_FLEET = {
    "peak_rps": worked_example.PEAK_RPS,
    "fleet_nodes": size_fleet(**worked_example.FACTORS).nodes,
    "capacity_rps": worked_example.CAPACITY_RPS,
    "utilization": worked_example.UTILIZATION,
    "growth_per_month": worked_example.GROWTH_PER_MONTH,
    "lead_time_weeks": worked_example.LEAD_TIME_WEEKS,
    "safety_weeks": worked_example.SAFETY_WEEKS,
}

DAYS_UNTIL = Task(
    name="days_until",
    points=3,
    unit="days",
    draw=_draw_fleet,
    answer=_days,
    library=[growth.timeline, growth.months_until, growth.fleet_limit_rps],
    abs_tol=1.5,  # whole days pass, however they were rounded
    edge_cases=[
        EdgeCase(
            _FLEET | {"fleet_nodes": 10},
            "This fleet is already short, so the need date is today. The order date still "
            "comes lead time and safety before it.",
        ),
        EdgeCase(_FLEET | {"growth_per_month": 0.0}, "With no growth, neither day ever comes."),
        EdgeCase(_FLEET | {"growth_per_month": -0.03}, "A shrinking peak never reaches the limit."),
        EdgeCase(
            _FLEET | {"fleet_nodes": 10, "growth_per_month": 0.0},
            "This fleet is already short, growth or no growth.",
        ),
    ],
    mistakes=[
        Mistake(
            "counted the spare",
            _days_with(fleet_nodes=lambda nodes: nodes + 1),
            "That lets growth use up the spare. Set it aside before you work out the limit.",
        ),
        Mistake(
            "left out utilization",
            _days_with(utilization=lambda _: 1),
            "That waits until every node is at full capacity. The limit comes earlier, at the "
            "target utilization.",
        ),
        Mistake(
            "left out safety",
            _days_with(safety_weeks=lambda _: 0),
            "That order allows for the lead time alone. Allow for safety as well.",
        ),
        Mistake(
            "ordered after the need",
            _days_with(lead_time_weeks=lambda n: -n, safety_weeks=lambda n: -n),
            "That orders after the need date. Subtract lead time and safety.",
        ),
        Mistake(
            "weeks taken as days",
            _days_with(lead_time_weeks=lambda n: n / 7, safety_weeks=lambda n: n / 7),
            "That subtracts weeks from days. Convert them first.",
        ),
        Mistake(
            "need date in months",
            _days_with(growth_per_month=lambda rate: (1 + rate) ** DAYS_PER_MONTH - 1),
            "Your time to the need date is still in months. Convert it to days.",
        ),
        Mistake(
            "a month of 30 days",
            _days_with(growth_per_month=lambda rate: (1 + rate) ** (DAYS_PER_MONTH / 30) - 1),
            "That takes a month as 30 days, which loses five days a year. Use `DAYS_PER_MONTH`.",
        ),
        Mistake(
            "divided by the growth",
            _days_with(growth_per_month=math.expm1),
            "That divides by the growth itself. Divide by the logarithm of 1 + growth.",
        ),
        Mistake(
            "hid a date that has passed",
            _past_hidden,
            "That turns an order date in the past into today, which hides how late you are. "
            "Let it be negative.",
        ),
        Mistake(
            "growth did not compound",
            _days_by(lambda room, rate: (room - 1) / rate),
            "That adds the same amount to the peak every month. Growth compounds, so the months "
            "are in a power, and a logarithm brings them down.",
        ),
        Mistake(
            "divided the factors",
            _days_by(lambda room, rate: room / (1 + rate)),
            "That divides one factor by the other. The months are in a power, so take the "
            "logarithm of both first.",
        ),
        Mistake(
            "logarithm of the growth alone",
            _days_by(lambda room, rate: math.log(room, rate)),
            "That takes the logarithm of the growth. Each month multiplies the peak by 1 + growth.",
        ),
        Mistake(
            "peak over limit",
            _days_by(lambda room, rate: -math.log(room, 1 + rate)),
            "That puts the need date in the past. The peak must grow by a factor of the limit "
            "over the peak, and yours is the other way up.",
        ),
        Mistake(
            "counted whole months",
            _days_by(lambda room, rate: math.ceil(math.log(room, 1 + rate))),
            "That counts whole months, so it can be weeks late. Solve for the exact time, or "
            "step a day at a time.",
        ),
        Mistake(
            "need date in weeks",
            _days_by(lambda room, rate: math.log(room, 1 + rate) / 7),
            "Your time to the need date is in weeks. Multiply the months by `DAYS_PER_MONTH`.",
        ),
        Mistake(
            "a month of four weeks",
            _days_by(lambda room, rate: math.log(room, 1 + rate) * 28 / DAYS_PER_MONTH),
            "That takes a month as four weeks. Use `DAYS_PER_MONTH`.",
        ),
        Mistake(
            "left out lead time",
            _days_with(lead_time_weeks=lambda _: 0),
            "That order allows for safety alone. Allow for the lead time as well.",
        ),
        Mistake(
            "added safety",
            _days_with(safety_weeks=lambda n: -n),
            "That makes the order later by the safety. Safety should make it earlier.",
        ),
        Mistake(
            "divided by utilization",
            _days_with(utilization=lambda share: 1 / share),
            "That divides by the utilization, which puts the limit above the fleet's capacity. "
            "The limit is only a share of it.",
        ),
        Mistake(
            "counted the spare and left out utilization",
            _days_with(fleet_nodes=lambda nodes: nodes + 1, utilization=lambda _: 1),
            "That waits until every node is at full capacity. The limit sets the spare aside, and "
            "runs the others at the target utilization.",
        ),
        Mistake(
            "logarithm of the difference",
            _days_from_rates(lambda limit, peak: math.log(limit - peak)),
            "That takes the peak away from the limit. Growth multiplies the peak, so you need the "
            "limit divided by the peak.",
        ),
        Mistake(
            "left out the peak",
            _days_from_rates(lambda limit, _: math.log(limit)),
            "That is the time to grow from 1 request/s. Divide the limit by today's peak before "
            "you take the logarithm.",
        ),
        Mistake(
            "divided two logarithms",
            _days_from_rates(math.log),
            "That divides the logarithm of the limit by that of the peak. Divide the limit by the "
            "peak first, and take the logarithm of the result.",
        ),
        Mistake(
            "no logarithm of the ratio",
            _days_from_rates(lambda limit, peak: limit / peak),
            "That takes the logarithm of one side only. Take it of the limit over the peak too.",
        ),
        Mistake(
            "mixed two logarithms",
            _days_from_rates(lambda limit, peak: math.log10(limit / peak)),
            "That mixes logarithms to base 10 with natural ones. Use `math.log` for both.",
        ),
        Mistake(
            "dropped part of a month",
            _days_by(lambda room, rate: math.floor(math.log(room, 1 + rate))),
            "That drops the last part of a month. Keep it when you convert to days.",
        ),
        Mistake(
            "weeks taken as months",
            _days_with(
                lead_time_weeks=lambda n: n * WEEKS_PER_MONTH,
                safety_weeks=lambda n: n * WEEKS_PER_MONTH,
            ),
            "That takes lead time and safety as months. They are in weeks, of seven days each.",
        ),
        Mistake(
            "returned the notice",
            lambda **inputs: (
                _days(**inputs)
                | {"order": 7 * (inputs["lead_time_weeks"] + inputs["safety_weeks"])}
            ),
            "Your order is the days of lead time and safety. Count that far back from the need "
            "date.",
        ),
    ],
    hints=(
        "What is the highest peak that this fleet should carry? How many times today's is that?",
        "On the need date, peak × (1 + growth) ** months equals the limit. Take the logarithm of "
        "both sides, which turns the power into a product, and solve for the months.",
        "Work out the limit without the spare. The need is 0 if the peak is above it; otherwise "
        "`math.inf` if growth is not positive; otherwise the months, converted to days. For the "
        "order, subtract lead time and safety, also in days.",
    ),
)
