"""Vary each input in turn, and rank the inputs by their swings."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Probe, Task
from gpuplan.plan.sizing import size_fleet

Pairs = Mapping[str, Sequence[float]]
# A fleet can be planned at every one of these ends, so an answer that lands on one is recognized.
ALLOWED: Pairs = {
    "Peak": [0.1, 5000],
    "Capacity": [0.1, 100],
    "Utilization": [0.1, 1],
    "Headroom": [1, 5],
}


def _any_plan(rng: Generator) -> Inputs:
    values = rng.uniform([200, 6, 0.7, 1.1], [900, 20, 0.85, 1.5]).round(2).tolist()
    planned = dict(zip(ALLOWED, values, strict=True))

    def nodes_with(name: str, value: float) -> int:
        """It accepts a value out of range, so that an unclipped answer can be recognized."""
        peak_rps, capacity_rps, utilization, headroom = (planned | {name: value}).values()
        return size_fleet(
            peak_rps=peak_rps * headroom,
            capacity_rps=capacity_rps * utilization,
            utilization=1,
            scheme="N+1",
            headroom=1,
        ).nodes

    return {
        "nodes_with": Probe(nodes_with, max_calls=40),
        "planned": planned,
        "allowed": ALLOWED,
        "change": float(rng.choice([0.25, 0.4, 0.5])),
    }


def _draw_plan(rng: Generator) -> Inputs:
    """Redrawn until it does no harm to round a value to two decimals, or the peak to none."""
    while True:
        inputs = _any_plan(rng)
        fleet = inputs["nodes_with"].function
        ends = [
            (name, min(max(end, ALLOWED[name][0]), ALLOWED[name][1]))
            for name, value in inputs["planned"].items()
            for end in _moved(value, inputs["change"])
        ]
        rounded = [(name, end, round(end, 2)) for name, end in ends]
        rounded += [(name, end, round(end)) for name, end in ends if name == "Peak"]
        if all(fleet(name, end) == fleet(name, near) for name, end, near in rounded):
            return inputs


def _moved(value: float, change: float) -> Sequence[float]:
    return value * (1 - change), value * (1 + change)


def _varying(
    ends: Callable[[float, float], Sequence[float]] = _moved,
    clip: Callable[..., float] = np.clip,
    arrange: Callable[[list[int]], Any] = list,
) -> Callable[..., Pairs]:
    def vary(nodes_with: Callable, planned: dict, allowed: Pairs, change: float) -> Pairs:
        return {
            name: arrange(
                [nodes_with(name, float(clip(end, *allowed[name]))) for end in ends(value, change)]
            )
            for name, value in planned.items()
        }

    return vary


def _clipping_nodes(nodes_with: Callable, allowed: Pairs, **given: Any) -> Pairs:
    fleets = _varying(clip=lambda value, *_: value)(nodes_with, allowed=allowed, **given)
    return {
        name: np.clip(nodes, allowed[name][0], allowed[name][1]).tolist()
        for name, nodes in fleets.items()
    }


def _raising_the_clipped(
    nodes_with: Callable, planned: dict, allowed: Pairs, change: float
) -> Pairs:
    fleets = {}
    for name, value in planned.items():
        lowered = max(value * (1 - change), allowed[name][0])
        fleets[name] = [nodes_with(name, lowered), nodes_with(name, lowered * (1 + change))]
    return fleets


def _min_and_max_swapped(
    nodes_with: Callable, planned: dict, allowed: Pairs, change: float
) -> Pairs:
    fleets = {}
    for name, value in planned.items():
        (lowered, raised), (lowest, highest) = _moved(value, change), allowed[name]
        fleets[name] = [
            nodes_with(name, min(lowered, lowest)),
            nodes_with(name, max(raised, highest)),
        ]
    return fleets


VARY = Task(
    name="vary",
    points=2,
    unit="nodes",
    draw=_draw_plan,
    answer=_varying(),
    library=["gpuplan.plan.sensitivity:sensitivity"],
    mistakes=[
        Mistake(
            "did not clip",
            _varying(clip=lambda value, lowest, highest: value),
            "Some values have left their range, such as a utilization above 1. Hold each one "
            "inside `allowed[name]`.",
        ),
        Mistake(
            "clipped only the top",
            _varying(clip=lambda value, lowest, highest: min(value, highest)),
            "The top of each range is held but the bottom is not. A headroom below 1 would not "
            "carry today's peak.",
        ),
        Mistake(
            "divided to lower",
            _varying(lambda value, change: (value / (1 + change), value * (1 + change))),
            "Dividing by 1.5 lowers a value by a third. What factor lowers it by half?",
        ),
        Mistake(
            "ignored the change",
            _varying(lambda value, change: _moved(value, 0.5)),
            "That always moves an input by 50%. Use the argument `change`.",
        ),
        Mistake(
            "added the change",
            _varying(lambda value, change: (value - change, value + change)),
            "`change` is a share of the planned value, and not an amount to add to it.",
        ),
        Mistake(
            "lowered to the change",
            _varying(lambda value, change: (value * change, value * (1 + change))),
            "That lowers a value to a quarter when it should lower it by a quarter. What share of "
            "the value is left?",
        ),
        Mistake(
            "returned the values",
            lambda nodes_with, **given: _varying()(lambda name, value: value, **given),
            "Those are the inputs' own values. Pass each to `nodes_with` to get its fleet.",
        ),
        Mistake(
            "swapped the ends",
            _varying(arrange=lambda nodes: nodes[::-1]),
            "The ends are swapped. Put first the fleet with the input lowered.",
        ),
        Mistake(
            "sorted the ends",
            _varying(arrange=sorted),
            "That puts the smaller fleet first. Put first the fleet with the input lowered: for "
            "some inputs it is the larger.",
        ),
        Mistake(
            "clipped only the bottom",
            _varying(clip=lambda value, lowest, highest: max(value, lowest)),
            "The bottom of each range is held but the top is not. Utilization cannot go above 1.",
        ),
        Mistake(
            "always at the top of the range",
            _varying(clip=lambda value, lowest, highest: highest),
            "Every value ends up at the top of its range. To stay under a highest value, take "
            "the `min` with it.",
        ),
        Mistake(
            "clipped the nodes",
            _clipping_nodes,
            "That clips the fleets. `allowed` gives the range of the input, so clip each value "
            "before you pass it to `nodes_with`.",
        ),
        Mistake(
            "raised the lowered value",
            _varying(lambda value, change: (value * (1 - change), value * (1 - change**2))),
            "That raises the value that you have just lowered. Start both from the planned value.",
        ),
        Mistake(
            "passed the factors",
            _varying(lambda _, change: _moved(1, change)),
            "That passes the factors alone. Multiply the planned value by each of them.",
        ),
        Mistake(
            "change taken as a percentage",
            _varying(lambda value, change: _moved(value, change / 100)),
            "`change` is already a share, such as 0.5, so do not divide it by 100.",
        ),
        Mistake(
            "half the change each way",
            _varying(lambda value, change: _moved(value, change / 2)),
            "That moves each input by half of `change`. Move it by all of it, in each direction.",
        ),
        Mistake(
            "returned the swing",
            _varying(arrange=lambda nodes: abs(nodes[1] - nodes[0])),
            "Those are the swings. For each name, return a list of the two fleets.",
        ),
        Mistake(
            "raised the lowered and clipped value",
            _raising_the_clipped,
            "That raises the value that you have just lowered and clipped. Start both from the "
            "planned value.",
        ),
        Mistake(
            "always at the bottom of the range",
            _varying(clip=lambda value, lowest, highest: lowest),
            "Every value ends up at the bottom of its range. To stay above a lowest value, take "
            "the `max` with it.",
        ),
        Mistake(
            "the ends of the range",
            _varying(lambda *_: (-math.inf, math.inf)),
            "That plans at the two ends of `allowed`, whatever the change. To clip, take the `max` "
            "with the lowest value and the `min` with the highest.",
        ),
        Mistake(
            "raised to the change",
            _varying(lambda value, change: (value * (1 - change), value * change)),
            "That multiplies by `change` to raise a value, which makes it smaller. Add that share "
            "to the whole.",
        ),
        Mistake(
            "min and max swapped",
            _min_and_max_swapped,
            "`min` and `max` are swapped, which pushes each value out to the end of its range. "
            "Take the `max` with the lowest value, and the `min` with the highest.",
        ),
    ],
    hints=(
        "Work one input by hand: a utilization of 0.7, a change of 0.5 and a range of 0 to 1.",
        "The two values are the planned one times 1 − change and times 1 + change. `np.clip`, or "
        "`min` with `max`, holds a value inside a range.",
        "Loop over `planned.items()`. For each name, work out both values, clip them to "
        "`allowed[name]`, call `nodes_with` on each, and store the two results under that name.",
    ),
)


def _draw_fleets(rng: Generator) -> Inputs:
    """Redrawn until no likely key has a tie, since answers break ties in different ways."""
    names = ["Peak", "Growth", "Floor", "Capacity", "α", "ITL limit"]
    while True:
        swings = rng.choice(np.arange(2, 40), len(names), replace=False)
        fleets = {}
        for name, swing, rises in zip(names, swings.tolist(), [1, 1, 1, -1, -1, -1], strict=True):
            fewest = 45 - int(rng.integers(swing))
            fleets[name] = [fewest, fewest + swing][::rises]
        keys = [(low, high, low + high, max(low, high)) for low, high in fleets.values()]
        if all(len(set(key)) == len(names) for key in zip(*keys, strict=True)):
            return {"fleets": fleets}


def _ranking(size: Callable[[float, float], float]) -> Callable[[Pairs], list[str]]:
    return lambda fleets: sorted(fleets, key=lambda name: -size(*fleets[name]))


_widest_first = _ranking(lambda lowered, raised: abs(raised - lowered))

RANKED = Task(
    name="ranked",
    points=1,
    draw=_draw_fleets,
    answer=_widest_first,
    also_right=[
        lambda fleets: _widest_first(dict(reversed(fleets.items())))
    ],  # a tie's other order
    library=["gpuplan.plan.sensitivity:sensitivity"],
    edge_cases=[
        EdgeCase(
            {"fleets": {"Peak": [12, 28], "TTFT limit": [math.inf, 19], "Price": [21, 21]}},
            "Where no fleet will do, the nodes are infinite, and so is the swing. An input that "
            "moves nothing still has a place in the list.",
        ),
        EdgeCase(
            {"fleets": {"Growth": [19, 24], "Peak": [12, 28], "Lead time": [19, 24]}},
            "Two inputs have the same swing, and each belongs in the list once. Looking a name up "
            "by its swing finds only one of them, so sort the names themselves.",
        ),
    ],
    mistakes=[
        Mistake(
            "kept the sign",
            _ranking(lambda lowered, raised: raised - lowered),
            "Inputs that shrink the fleet as they rise, such as capacity, have ended up last. A "
            "swing is a distance, and is never negative.",
        ),
        Mistake(
            "kept the opposite sign",
            _ranking(lambda lowered, raised: lowered - raised),
            "Inputs that grow the fleet as they rise, such as the peak, have ended up last. A "
            "swing is a distance, and is never negative.",
        ),
        Mistake(
            "narrowest first",
            _ranking(lambda lowered, raised: -abs(raised - lowered)),
            "That list is upside down: `sorted` puts the smallest first.",
        ),
        Mistake(
            "ranked by the larger fleet",
            _ranking(max),
            "That ranks by the worse end alone. A swing runs from one end to the other.",
        ),
        Mistake(
            "ranked by the ratio",
            _ranking(lambda lowered, raised: max(lowered, raised) / min(lowered, raised)),
            "That divides one fleet by the other. A swing is their difference, in nodes.",
        ),
        Mistake(
            "ranked by the lowered end",
            _ranking(lambda lowered, _: lowered),
            "That ranks by the first fleet of each pair. Work out each pair's swing, and sort by "
            "that.",
        ),
        Mistake(
            "ranked by the raised end",
            _ranking(lambda _, raised: raised),
            "That ranks by the second fleet of each pair. A swing needs both.",
        ),
        Mistake(
            "added the ends",
            _ranking(lambda lowered, raised: lowered + raised),
            "That adds the two fleets. A swing is the distance between them.",
        ),
        Mistake(
            "ranked by the larger fleet, upside down",
            _ranking(lambda lowered, raised: -max(lowered, raised)),
            "That puts first the input whose larger fleet is smallest. Sort by the distance "
            "between the two fleets, with the widest first.",
        ),
        Mistake(
            "sorted the names",
            lambda fleets: sorted(fleets),
            "That is the names in alphabetical order. Give `sorted` a `key`.",
        ),
        Mistake(
            "sorted the names backwards",
            lambda fleets: sorted(fleets, reverse=True),
            "That is the names in reverse alphabetical order. Give `sorted` a `key`.",
        ),
        Mistake(
            "did not sort",
            lambda fleets: list(fleets),
            "That is the order in which they were given. `sorted` returns a new list, so return "
            "that one.",
        ),
        Mistake(
            "returned the swings",
            lambda fleets: sorted((abs(a - b) for a, b in fleets.values()), reverse=True),
            "Those are the swings, in the right order. Return the names that they belong to.",
        ),
        Mistake(
            "ranked by the lowered end, upside down",
            _ranking(lambda lowered, _: -lowered),
            "That sorts the pairs themselves, which goes by their first fleet. Sort by the "
            "distance between the two, with the widest first.",
        ),
        Mistake(
            "returned names with swings",
            lambda fleets: [
                [name, abs(fleets[name][1] - fleets[name][0])] for name in _widest_first(fleets)
            ],
            "The order is right. Return the names alone, without their swings.",
        ),
        Mistake(
            "only the widest",
            lambda fleets: _widest_first(fleets)[0],
            "That is the widest alone. Return a list of all the names.",
        ),
    ],
    hints=(
        "What is the swing of [38, 15]? And of [12, 28]?",
        "`sorted` takes a `key`, a function that gives each name the number to sort it by.",
        "Sort the names by the absolute difference of their two fleets, with `reverse=True`.",
    ),
)
