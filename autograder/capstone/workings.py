"""What the rate and the spares that a student sized for show of their method. It costs no marks.

Two slips can cancel, so an order that holds may still rest on one, and no replay could tell.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from autograder.capstone.commission import HEAVY_SHARE, Commission
from autograder.capstone.traffic import HEAVY_HOUR_SHARE, MEAN_SHARE, worst_day
from autograder.checking.task import Finding

NEAR = 0.06  # chance in a sampled log moves a rate by up to about this much
NO_SPARE = Finding("no spare", "You allowed no spare, though your brief says that nodes fail.")
MANY_SPARES = Finding("padded", "Your brief needs only one spare. What are the others for?")
UNEXPLAINED = Finding(
    "sized for too little",
    "You sized for fewer requests a second than the hardest stretch will bring. Did you average "
    "it with quieter minutes? Then check the sampling, the growth and the bad day.",
)


def slips_in(result: Mapping[str, Any], commission: Commission) -> Iterator[Finding]:
    rate_rps, spares = result.get("sized_for_rps"), result.get("spares")
    if isinstance(rate_rps, int | float):
        yield from _rate_slips(rate_rps / worst_day(commission).rate_rps, commission)
    if isinstance(spares, int | float) and spares != 1:
        yield NO_SPARE if spares < 1 else MANY_SPARES


def sized_for_enough(result: Mapping[str, Any], commission: Commission) -> bool:
    """Whether the stated rate and spares are both right."""
    rate_rps, right_rps = result.get("sized_for_rps"), worst_day(commission).rate_rps
    is_near = isinstance(rate_rps, int | float) and abs(rate_rps / right_rps - 1) <= NEAR
    return is_near and result.get("spares") == 1


def _rate_slips(share: float, commission: Commission) -> Iterator[Finding]:
    if abs(share - 1) <= NEAR:
        return
    slips = [slip for of_right, slip in _slips(commission) if abs(share / of_right - 1) <= NEAR]
    if slips:
        message = f"The rate that you sized for is about what you get if you {', or '.join(slips)}."
        yield Finding("sized for the wrong rate", message)
    elif share < 1:
        yield UNEXPLAINED


def _slips(c: Commission) -> list[tuple[float, str]]:
    """Each wrong turn, after the share of the right rate that it gives."""
    bad_day = 1 + c.worst_overshoot
    return [
        (1 / c.sampled_one_in, "forget that the log holds only a sample of the requests"),
        (MEAN_SHARE / HEAVY_SHARE, "start from the mean rate, and not the hardest five minutes"),
        (HEAVY_HOUR_SHARE / HEAVY_SHARE, "average the hardest stretch over its whole hour"),
        (1 / HEAVY_SHARE, "start from the five minutes with the most requests, not the most work"),
        (1 / (c.growth * bad_day), "size for today, with no growth and no bad day"),
        (1 / c.growth, "leave out growth"),
        (
            replace(c, months_to_next_order=0).growth / c.growth,
            "count growth only until this order arrives, and not until the next one does",
        ),
        (
            replace(c, lead_time_weeks=0).growth / c.growth,
            "count growth until the next order is placed, and leave out its delivery",
        ),
        (1 / bad_day, "leave no room for a day that comes in above its forecast"),
        (1 / 0.7, "divide by a utilization of 70% on top of the brief's own margins"),
        (1 / (0.7 * bad_day), "use a utilization of 70% in place of the brief's own worst day"),
    ]
