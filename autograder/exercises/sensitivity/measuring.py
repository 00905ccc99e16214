"""Which measurement is worth its price?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise, takewhile
from statistics import fmean, median
from typing import Any

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task

Measurement = Mapping[str, Any]
Saving = Callable[[Sequence[int]], float]
NAMES = ("Peak", "Capacity", "Growth", "Prompt length", "Output length")


def _nodes_saved(fleets: Sequence[int]) -> float:
    return max(fleets) - fmean(fleets)


def _choosing(
    saved: Saving = _nodes_saved,
    by: Callable[[float, Measurement], float] = lambda gain_usd, _: gain_usd,
    may_decline: bool = True,
) -> Callable[..., list]:
    """`saved` gives the nodes that a measurement saves, and the highest `by` is chosen."""

    def best(measurements: Mapping[str, Measurement], days_left: int, node_usd: float) -> list:
        gains_usd = {
            name: saved(each["fleets"]) * node_usd - each["usd"]
            for name, each in measurements.items()
            if each["days"] <= days_left
        }
        if may_decline:
            gains_usd = {name: usd for name, usd in gains_usd.items() if usd > 0}
        if not gains_usd:
            return ["none", 0.0]
        chosen = max(gains_usd, key=lambda name: by(gains_usd[name], measurements[name]))
        return [chosen, float(gains_usd[chosen])]

    return best


_best = _choosing()


def _misreading(name: str, value: float) -> Callable[..., list]:
    return lambda **given: _best(**given | {name: value})


def _priced_at(times: float) -> Callable[..., list]:
    return lambda measurements, **rest: _best(
        {name: each | {"usd": times * each["usd"]} for name, each in measurements.items()}, **rest
    )


def _among(kept: Callable[[list, int], Iterable]) -> Callable[..., list]:
    """The best of those that `kept` picks from the named measurements, given the days left."""
    return lambda measurements, days_left, node_usd: _best(
        dict(kept(list(measurements.items()), days_left)), 10_000, node_usd
    )


def _last_that_pays(measurements: Mapping[str, Measurement], **rest: Any) -> list:
    return _choosing(by=lambda *_: 0)(dict(reversed(list(measurements.items()))), **rest)


def _before_price(measurements: Mapping[str, Measurement], **rest: Any) -> list:
    name, gain_usd = _best(measurements, **rest)
    return [name, gain_usd + (measurements[name]["usd"] if name in measurements else 0)]


def _draw_measurements(rng: Generator) -> Inputs:
    """Redrawn until no two gains are close, and none is close to zero."""
    while True:
        planned, node_usd = int(rng.integers(12, 40)), 1000 * int(rng.integers(40, 200))
        dearest_usd = int(rng.choice([2, 2, 8])) * node_usd
        measurements: dict[str, Measurement] = {
            NAMES[n]: {
                "fleets": (planned + rng.integers(-2, rng.integers(2, 9), 5)).tolist(),
                "usd": int(round(rng.uniform(0.2, 1) * dearest_usd, -3)),
                "days": int(rng.choice([1, 2, 3, 5, 12, 30, 90])),
            }
            for n in rng.permutation(len(NAMES))[:4]
        }
        gains = [_nodes_saved(m["fleets"]) - m["usd"] / node_usd for m in measurements.values()]
        ordered = sorted([0, *gains])
        if all(higher - lower > 0.05 for lower, higher in pairwise(ordered)):
            days_left = int(rng.choice([7, 10, 14]))
            return {"measurements": measurements, "days_left": days_left, "node_usd": node_usd}


BEST_MEASUREMENT = Task(
    name="best_measurement",
    points=3,
    draw=_draw_measurements,
    draws=12,
    answer=_best,
    library=[],
    abs_tol=1,  # whole dollars pass
    edge_cases=[
        EdgeCase(
            {
                "measurements": {
                    "Peak": {"fleets": [20, 22], "usd": 1000, "days": 1},
                    "Capacity": {"fleets": [18, 24], "usd": 1000, "days": 7},
                },
                "days_left": 7,
                "node_usd": 100_000,
            },
            "A result that comes on the last day is in time.",
        ),
    ],
    mistakes=[
        Mistake(
            "saved the whole range",
            _choosing(lambda fleets: max(fleets) - min(fleets)),
            "That is the saving if the result is the best possible. You do not know the result "
            "yet, so average the saving over all of them.",
        ),
        Mistake(
            "saved half the range",
            _choosing(lambda fleets: (max(fleets) - min(fleets)) / 2),
            "That uses only the two extremes. Every fleet in the list is equally likely.",
        ),
        Mistake(
            "took the median",
            _choosing(lambda fleets: max(fleets) - median(fleets)),
            "That is the saving for the middle result. The task asks for the mean saving.",
        ),
        Mistake(
            "measured from the smallest fleet",
            _choosing(lambda fleets: fmean(fleets) - min(fleets)),
            "That compares with the smallest fleet. Which do you order if you do not measure?",
        ),
        Mistake(
            "saving upside down",
            _choosing(lambda fleets: -_nodes_saved(fleets)),
            "That never finds a gain above 0. The nodes saved are what you order without the "
            "result, less what you order with it. Turn them into dollars, and then take off the "
            "price.",
        ),
        Mistake(
            "counted the fleet as saved",
            _choosing(fmean),
            "That counts the whole mean fleet as saved. You save only the nodes that you no "
            "longer order.",
        ),
        Mistake(
            "added up the savings",
            _choosing(lambda fleets: len(fleets) * _nodes_saved(fleets)),
            "That adds up the savings of all the results, but you get only one. Take the mean.",
        ),
        Mistake(
            "whole nodes saved",
            _choosing(lambda fleets: round(_nodes_saved(fleets))),
            "That rounds the mean saving to whole nodes. A mean need not be whole.",
        ),
        Mistake(
            "left out the price",
            _priced_at(0),
            "That treats the measurements as free. Take each one's price off its saving.",
        ),
        Mistake(
            "added the price",
            _priced_at(-1),
            "That adds a measurement's price to its saving. The price is a cost.",
        ),
        Mistake(
            "ignored the deadline",
            _misreading("days_left", 10_000),
            "That sometimes chooses a result that comes after the order has gone, when it can no "
            "longer save anything.",
        ),
        Mistake(
            "always measured something",
            _choosing(may_decline=False),
            "That sometimes chooses a measurement that costs more than it saves. You may also "
            "measure nothing.",
        ),
        Mistake(
            "chose before subtracting the price",
            _choosing(by=lambda gain_usd, each: gain_usd + each["usd"]),
            "That chooses the largest saving, whatever it costs. Compare what is left of each "
            "saving after its price.",
        ),
        Mistake(
            "best return on each dollar",
            _choosing(by=lambda gain_usd, each: gain_usd / each["usd"]),
            "That chooses the best return on each dollar spent. You can make only one "
            "measurement, so choose the one that gains most dollars in all.",
        ),
        Mistake(
            "widest range",
            _choosing(by=lambda _, each: max(each["fleets"]) - min(each["fleets"])),
            "That chooses the input with the most nodes at stake. Choose by the gain.",
        ),
        Mistake(
            "smallest gain",
            _choosing(by=lambda gain_usd, _: -gain_usd),
            "That is the smallest of the gains. Check which way your comparison points.",
        ),
        Mistake(
            "first that pays",
            _choosing(by=lambda *_: 0),
            "That stops at the first measurement that pays for itself. A later one may gain more.",
        ),
        Mistake(
            "returned the name alone",
            lambda **given: _best(**given)[0],
            "The choice is right. Return it in a list, with its gain after it.",
        ),
        Mistake(
            "stopped at a slow measurement",
            _among(lambda named, left: takewhile(lambda pair: pair[1]["days"] <= left, named)),
            "That gives up at the first measurement that takes too long. Skip it and go on to the "
            "next: `break` ends a loop, and `continue` does not.",
        ),
        Mistake(
            "kept only the slow measurements",
            _among(lambda named, left: (pair for pair in named if pair[1]["days"] > left)),
            "That considers only the results that come too late. Check which way your comparison "
            "of days points.",
        ),
        Mistake(
            "last that pays",
            _last_that_pays,
            "That takes the last measurement that pays for itself. Compare each gain with the best "
            "so far, and remember the new best.",
        ),
        Mistake(
            "returned the saving",
            _before_price,
            "The choice is right, but that number is its saving. The gain is what is left after "
            "its price.",
        ),
        Mistake(
            "measured from the first fleet",
            _choosing(lambda fleets: fleets[0] - fmean(fleets)),
            "That compares with the first fleet in the list. Without a result, you order the "
            "largest.",
        ),
        Mistake(
            "measured from the last fleet",
            _choosing(lambda fleets: fleets[-1] - fmean(fleets)),
            "That takes the last fleet in the list for the largest. The list is in no order.",
        ),
        Mistake(
            "rounded the mean fleet down",
            _choosing(lambda fleets: max(fleets) - int(fmean(fleets))),
            "That rounds the mean fleet down. A mean need not be whole.",
        ),
        Mistake(
            "the example's price of a node",
            _misreading("node_usd", 175_000),
            "That uses the example's price of a node. Use the argument `node_usd`.",
        ),
        Mistake(
            "gain before the name",
            lambda **given: _best(**given)[::-1],
            "Both are right. Put the name first, and the gain second.",
        ),
    ],
    hints=(
        "Take one measurement whose fleets are 20, 20 and 26. How many nodes do you order without "
        "it? How many do you order after each of its three possible results?",
        "A measurement saves the difference between the largest fleet and the one that turns out "
        "to be needed. Average that, turn it into dollars, and remember the price and the days.",
        'Start with ["none", 0] as the best choice. Skip any measurement that takes too long. For '
        "the others, the gain is (largest fleet − mean fleet) × `node_usd` − price. Keep the best.",
    ),
)
