"""Lesson 00: the first step of a plan."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.plan.sizing import size_fleet


def _draw_peak(rng: Generator) -> Inputs:
    # An odd peak is no multiple of an even capacity: that boundary is left to the edge case.
    peak_rps, capacity_rps = 2 * rng.integers([20, 3], [450, 15])
    return {"peak_rps": int(peak_rps) + 1, "capacity_rps": int(capacity_rps)}


def _nodes_for_peak(peak_rps: float, capacity_rps: float) -> int:
    return size_fleet(
        peak_rps=peak_rps, capacity_rps=capacity_rps, utilization=1, scheme="N", headroom=1
    ).for_peak


NODES_FOR_PEAK = Task(
    name="nodes_for_peak",
    points=1,
    unit="nodes",
    draw=_draw_peak,
    answer=_nodes_for_peak,
    library=[size_fleet],
    edge_cases=[
        EdgeCase(
            {"peak_rps": 140, "capacity_rps": 14},
            "When the peak fills a whole number of nodes exactly, it needs no extra one.",
        )
    ],
    mistakes=[
        Mistake(
            "did not round",
            lambda peak_rps, capacity_rps: peak_rps / capacity_rps,
            "The division is right, but nobody sells part of a node. Which way should you round? "
            "(If you did round, check that the whole division is inside the brackets.)",
        ),
        Mistake(
            "rounded down",
            lambda peak_rps, capacity_rps: peak_rps // capacity_rps,
            "That rounds down, as `//` and `int` do, and leaves some requests with no node. "
            "Rounding up afterwards cannot bring back the part that they dropped.",
        ),
        Mistake(
            "rounded to the nearest",
            lambda peak_rps, capacity_rps: round(peak_rps / capacity_rps),
            "That rounds to the nearest node, which is sometimes down. The requests left over "
            "still need a node.",
        ),
        Mistake(
            "divided the wrong way",
            lambda peak_rps, capacity_rps: math.ceil(capacity_rps / peak_rps),
            "The division is upside down. More traffic should need more nodes.",
        ),
        Mistake(
            "divided the wrong way, and did not round",
            lambda peak_rps, capacity_rps: capacity_rps / peak_rps,
            "The division is upside down, since more traffic should need more nodes. The result "
            "must also be a whole number.",
        ),
        Mistake(
            "multiplied",
            lambda peak_rps, capacity_rps: peak_rps * capacity_rps,
            "That multiplies the two rates. How many times does one node's rate go into the peak?",
        ),
        Mistake(
            "took the remainder",
            lambda peak_rps, capacity_rps: peak_rps % capacity_rps,
            "`%` gives what is left over after a division. To divide, use `/`.",
        ),
        Mistake(
            "subtracted",
            lambda peak_rps, capacity_rps: peak_rps - capacity_rps,
            "That is the traffic that one node would leave unserved. How many times does one "
            "node's rate go into the peak?",
        ),
        Mistake(
            "added a spare",
            lambda peak_rps, capacity_rps: math.ceil(peak_rps / capacity_rps) + 1,
            "That is one node more than the peak needs. Spares come later in a plan.",
        ),
        Mistake(
            "rounded to the nearest, and added one",
            lambda peak_rps, capacity_rps: round(peak_rps / capacity_rps) + 1,
            "`round` sometimes goes up already, and then adding 1 buys a node too many.",
        ),
    ],
    hints=(
        "If one node carries 10 requests/s, how many carry 25?",
        "Divide, then round so that no request is left without a node.",
        "Divide the peak by one node's capacity, pass that to `math.ceil`, and return the result.",
    ),
)


def _draw_offers(rng: Generator) -> Inputs:
    # Prices follow capacity closely, so that the part-used last node often decides.
    capacities_rps = 2 * rng.choice(np.arange(3, 25), rng.integers(3, 6), replace=False)
    prices_usd = 100 * np.round(capacities_rps * rng.uniform(14, 17, len(capacities_rps)))
    return {
        "peak_rps": 2 * int(rng.integers(25, 70)) + 1,
        "capacities_rps": capacities_rps.tolist(),
        "prices_usd": prices_usd.astype(int).tolist(),
    }


def _choosing(
    choose: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
    whole: Callable[[np.ndarray], np.ndarray] = np.ceil,
) -> Callable[..., float]:
    """A method that rounds with `whole`, and chooses given the bills, capacities and prices."""

    def method(peak_rps: float, capacities_rps: list[float], prices_usd: list[float]) -> float:
        capacities, prices = np.array(capacities_rps), np.array(prices_usd)
        return float(choose(whole(peak_rps / capacities) * prices, capacities, prices))

    return method


def _lowest(bills: np.ndarray, *_: np.ndarray) -> float:
    return bills.min()


CHEAPEST_BILL = Task(
    name="cheapest_bill_usd",
    points=2,
    unit="dollars a month",
    draw=_draw_offers,
    draws=30,
    answer=_choosing(_lowest),
    library=[],
    edge_cases=[
        EdgeCase(
            {"peak_rps": 120, "capacities_rps": [14, 20, 50], "prices_usd": [22000, 29000, 76000]},
            "When the peak fills a whole number of nodes exactly, it needs no extra one.",
        )
    ],
    mistakes=[
        Mistake(
            "took the cheapest node",
            _choosing(lambda bills, _, prices: bills[prices.argmin()]),
            "That is the bill for the node with the lowest price. A cheap node may carry so "
            "little that you need many of them. Compare the bills for whole fleets.",
        ),
        Mistake(
            "took the largest node",
            _choosing(lambda bills, capacities, _: bills[capacities.argmax()]),
            "That is the bill for the node that carries most. The fewest nodes are not always "
            "the cheapest. Compare the bills for whole fleets.",
        ),
        Mistake(
            "took the best price for each request",
            _choosing(lambda bills, capacities, prices: bills[(prices / capacities).argmin()]),
            "That picks the lowest price for each request a second. But you also pay for the "
            "unused part of the last node, and that can change which offer wins.",
        ),
        Mistake(
            "paid for part of a node",
            _choosing(_lowest, np.asarray),
            "That pays for a fraction of the last node. Round each fleet up, as in task 1, before "
            "you multiply by the price.",
        ),
        Mistake(
            "added a spare",
            _choosing(_lowest, lambda nodes: np.ceil(nodes) + 1),
            "That adds a spare node to each fleet. This task leaves out the margin.",
        ),
        Mistake(
            "rounded down",
            _choosing(_lowest, np.floor),
            "That rounds each fleet down, which leaves some requests with no node.",
        ),
        Mistake(
            "rounded to the nearest",
            _choosing(_lowest, np.round),
            "That rounds each fleet to the nearest node, and some then cannot carry the peak.",
        ),
        Mistake(
            "took the dearest",
            _choosing(lambda bills, *_: bills.max()),
            "That is the highest of the bills. Which way does your comparison point?",
        ),
        Mistake(
            "added the bills",
            _choosing(lambda bills, *_: bills.sum()),
            "That adds up the bills, as if you took every offer. You take only one.",
        ),
        Mistake(
            "priced only the first offer",
            _choosing(lambda bills, *_: bills[0]),
            "That is the bill for the first offer. Is your `return` inside the loop?",
        ),
        Mistake(
            "kept only the last offer",
            _choosing(lambda bills, *_: bills[-1]),
            "That is the bill for the last offer. Each turn of the loop overwrites the bill before "
            "it, so keep the lowest that you have seen.",
        ),
        Mistake(
            "started the lowest bill at zero",
            _choosing(lambda *_: 0),
            "That is 0 whatever the offers. Does your lowest bill so far start at 0, or your list "
            "of bills start with a 0 in it? No real bill can beat that. Start from `math.inf`, or "
            "from an empty list.",
        ),
        Mistake(
            "started the lowest bill at one node's price",
            _choosing(lambda _, __, prices: prices[0]),
            "That is the price of one node from the first offer. If your lowest bill so far starts "
            "there, no whole fleet can beat it. Start from `math.inf`.",
        ),
        Mistake(
            "swapped the two lists",
            _choosing(lambda _, capacities, __: capacities.min()),
            "That is a capacity, where a bill was wanted. Are the names in your loop in the same "
            "order as the lists that you gave to `zip`?",
        ),
        Mistake(
            "returned one node's price",
            _choosing(lambda _, __, prices: prices.min()),
            "That is the lowest price of one node. The bill is for all the nodes that you need. "
            "If you did count them, check that you divided the peak by the capacity, and not the "
            "other way round.",
        ),
        Mistake(
            "returned the winner's price",
            _choosing(lambda bills, _, prices: prices[bills.argmin()]),
            "You chose the right offer, and returned the price of one node. Return the whole bill.",
        ),
        Mistake(
            "returned the offer's place",
            _choosing(lambda bills, *_: bills.argmin()),
            "That is the winning offer's place in the list. Return its bill.",
        ),
        Mistake(
            "returned the number of nodes",
            _choosing(lambda bills, _, prices: (bills / prices)[bills.argmin()]),
            "That is the number of nodes in the cheapest fleet. Return what they cost.",
        ),
        Mistake(
            "mixed two offers",
            _choosing(lambda bills, _, prices: (bills / prices).min() * prices.min()),
            "That takes the number of nodes from one offer and the price from another.",
        ),
    ],
    hints=(
        "Work the example by hand. What would each of the two offers cost you?",
        "Each offer has a bill of its own: the whole nodes that it needs, times its price.",
        "Loop over `zip(capacities_rps, prices_usd)`. Use `nodes_for_peak` to get each offer's "
        "bill, collect the bills in a list, and return the smallest after the loop.",
    ),
)

TASKS = [NODES_FOR_PEAK, CHEAPEST_BILL]
