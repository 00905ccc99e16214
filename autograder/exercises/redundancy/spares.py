"""The four schemes of spares, and the chance that too few nodes are up."""

import math
from collections.abc import Callable

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import redundancy
from gpuplan.growth import HOURS_PER_MONTH

HOURS_PER_YEAR = 12 * HOURS_PER_MONTH


def _draw_needed(rng: Generator) -> Inputs:
    return {"needed_nodes": int(rng.integers(3, 120))}


def _fleets(needed_nodes: int) -> dict[str, float]:
    return {s: redundancy.nodes_with_spares(needed_nodes, s) for s in redundancy.SCHEMES[1:]}


def _fleets_with(scheme: str, size: Callable[[int], float]) -> Callable[..., dict[str, float]]:
    """The right fleets, but for one scheme."""
    return lambda needed_nodes: _fleets(needed_nodes) | {scheme: size(needed_nodes)}


FLEET_SIZES = Task(
    name="fleet_sizes",
    points=1,
    unit="nodes",
    draw=_draw_needed,
    answer=_fleets,
    library=[redundancy.nodes_with_spares, redundancy.redundancy_factor],
    mistakes=[
        Mistake(
            "returned the spares",
            lambda needed_nodes: {s: n - needed_nodes for s, n in _fleets(needed_nodes).items()},
            "Those are the spares alone. Return the whole fleet.",
        ),
        Mistake(
            "rounded to the nearest",
            _fleets_with("N+50%", lambda n: round(1.5 * n)),
            "`round` takes a half to the even number, which may be down. Use `math.ceil`.",
        ),
        Mistake(
            "always added one",
            _fleets_with("N+50%", lambda n: int(1.5 * n) + 1),
            "When N is even there is nothing to round, and that adds a node. Use `math.ceil`.",
        ),
        Mistake(
            "half a node",
            _fleets_with("N+50%", lambda n: 1.5 * n),
            "When N is odd, that leaves half a node. Round it up.",
        ),
        Mistake(
            "rounded down",
            _fleets_with("N+50%", lambda n: int(1.5 * n)),
            "When N is odd, that rounds down and gives less than 50% extra.",
        ),
        Mistake(
            "rounded the half to the nearest",
            _fleets_with("N+50%", lambda n: n + round(n / 2)),
            "`round` takes 2.5 down to 2, so some fleets get less than half as many again. "
            "Use `math.ceil`.",
        ),
        Mistake(
            "only the half",
            _fleets_with("N+50%", lambda n: math.ceil(n / 2)),
            "That is half of N. The fleet is that half and the N nodes together.",
        ),
        Mistake(
            "added fifty",
            _fleets_with("N+50%", lambda n: n + 50),
            "That adds 50 nodes. The scheme adds 50% of N, which is half of it.",
        ),
        Mistake(
            "added a half",
            _fleets_with("N+50%", lambda n: math.ceil(n + 0.5)),
            "That adds half of one node. The scheme adds half of N.",
        ),
        Mistake(
            "added 2N",
            _fleets_with("2N", lambda n: 3 * n),
            "That adds twice N to the N nodes. Under 2N, the whole fleet is twice N.",
        ),
        Mistake(
            "squared N",
            _fleets_with("2N", lambda n: n**2),
            "That is N squared. In Python `**` is a power, and `*` multiplies.",
        ),
        Mistake(
            "doubled a spare too",
            _fleets_with("2N", lambda n: 2 * (n + 1)),
            "That doubles N+1. Each scheme starts from N, with no other spare.",
        ),
    ],
    hints=(
        "Two of the schemes add a fixed number of nodes, and two add a share of N.",
        "Only one of the four can give a fraction. Which way must it be rounded?",
        "Return a dict with the four keys of the example, using `math.ceil` for N+50%.",
    ),
)


def _draw_failures(rng: Generator) -> Inputs:
    needed_nodes = int(rng.integers(4, 60))
    return {
        "fleet_nodes": needed_nodes + int(rng.integers(0, 4)),
        "needed_nodes": needed_nodes,
        "days_between_failures": int(rng.integers(15, 90)),
        "repair_hours": int(rng.integers(8, 49)),
    }


def binomial_short(fleet_nodes: int, needed_nodes: int, down_share: float) -> float:
    """The binomial sum, term by term. The library's suits any fleet, but needs SciPy."""
    return sum(
        math.comb(fleet_nodes, up) * (1 - down_share) ** up * down_share ** (fleet_nodes - up)
        for up in range(min(needed_nodes, fleet_nodes + 1))
    )


def _short_by(chance: Callable[[int, int, float], float]) -> Callable[..., float]:
    """A method in terms of the fleet, the nodes needed and the right share of time down."""
    return lambda fleet_nodes, needed_nodes, **rates: chance(
        fleet_nodes, needed_nodes, redundancy.down_share(**rates)
    )


def _short_when_down(share: Callable[[float, float], float]) -> Callable[..., float]:
    """The right sum, on a share of time down worked out from the days and the hours."""
    return lambda days_between_failures, repair_hours, **nodes: binomial_short(
        **nodes, down_share=share(days_between_failures, repair_hours)
    )


CHANCE_SHORT = Task(
    name="chance_short",
    points=3,
    draw=_draw_failures,
    answer=_short_by(binomial_short),
    library=[redundancy.chance_short, redundancy.down_share],
    abs_tol=1e-12,
    edge_cases=[
        EdgeCase(
            {"fleet_nodes": 8, "needed_nodes": 10, "days_between_failures": 60, "repair_hours": 12},
            "This fleet is too small even with every node up.",
        ),
        EdgeCase(
            {"fleet_nodes": 2, "needed_nodes": 1, "days_between_failures": 9, "repair_hours": 24},
            "This fleet is short only when no node at all is up. Does your sum include that case?",
        ),
    ],
    mistakes=[
        Mistake(
            "chance of enough",
            _short_by(lambda *terms: 1 - binomial_short(*terms)),
            "That is the chance of having enough nodes. Return the chance of too few.",
        ),
        Mistake(
            "exactly enough counted as short",
            _short_by(lambda fleet, needed, down: binomial_short(fleet, needed + 1, down)),
            "That counts exactly `needed_nodes` up as too few. Check where your range ends.",
        ),
        Mistake(
            "one short counted as enough",
            _short_by(lambda fleet, needed, down: binomial_short(fleet, needed - 1, down)),
            "That counts being one node short as enough. Check where your range ends.",
        ),
        Mistake(
            "only one node short",
            _short_by(
                lambda fleet, needed, down: (
                    binomial_short(fleet, needed, down) - binomial_short(fleet, needed - 1, down)
                )
            ),
            "That is the chance of being exactly one node short. Add the worse cases.",
        ),
        Mistake(
            "particular nodes down",
            _short_by(lambda fleet, needed, down: down ** (fleet - needed + 1)),
            "That is the chance that certain named nodes are all down. The fleet is just as short "
            "if the failures fall on other nodes, so count those cases too.",
        ),
        Mistake(
            "left out comb",
            _short_by(
                lambda n, needed, down: sum(
                    (1 - down) ** k * down ** (n - k) for k in range(needed)
                )
            ),
            "That counts only one choice of which nodes are up. Multiply each case by the number "
            "of such choices.",
        ),
        Mistake(
            "any node down",
            _short_by(lambda fleet, _, down: 1 - (1 - down) ** fleet),
            "That is the chance that at least one node is down. A fleet with spares can lose a "
            "node and still have enough.",
        ),
        Mistake(
            "a percentage",
            _short_by(lambda *terms: 100 * binomial_short(*terms)),
            "That is a percentage. Return a share, between 0 and 1.",
        ),
        Mistake(
            "rounded",
            _short_by(lambda *terms: round(binomial_short(*terms), 3)),
            "That is rounded, which turns a small chance into none. Leave it unrounded.",
        ),
        Mistake(
            "up and down swapped",
            _short_when_down(lambda days, hours: 1 - redundancy.down_share(days, hours)),
            "That has each node down nearly all the time. Check that up and down are not swapped, "
            "and that you multiply the days by 24 to get hours.",
        ),
        Mistake(
            "the lesson's share of time down",
            _short_when_down(lambda *_: redundancy.down_share(60, 12)),
            "That uses the lesson's own `down`. Work it out from the arguments.",
        ),
        Mistake(
            "days mixed with hours",
            _short_when_down(lambda days, hours: hours / (days + hours)),
            "That adds days to hours. Put both times in one unit.",
        ),
        Mistake(
            "repair left out of the cycle",
            _short_when_down(lambda days, hours: hours / (24 * days)),
            "Nearly. That divides the time down by the time up; a whole cycle includes both.",
        ),
        Mistake(
            "days mixed with hours, and no repair in the cycle",
            _short_when_down(lambda days, hours: hours / days),
            "That divides hours by days. Put both times in hours, and divide the repair by a "
            "whole cycle of running and being repaired.",
        ),
        Mistake(
            "left out the spares",
            _short_by(lambda _, needed, down: binomial_short(needed, needed, down)),
            "That is the chance for a fleet with no spares. The nodes that may be up or down are "
            "all of `fleet_nodes`.",
        ),
        Mistake(
            "left out the nodes that are up",
            _short_by(
                lambda n, needed, down: sum(
                    math.comb(n, k) * down ** (n - k) for k in range(needed)
                )
            ),
            "Each case needs some nodes to be down and the others to be up. Multiply by the "
            "chance that those others are up.",
        ),
        Mistake(
            "exactly enough",
            _short_by(
                lambda n, needed, down: (
                    binomial_short(n, needed + 1, down) - binomial_short(n, needed, down)
                )
            ),
            "That is the chance that exactly `needed_nodes` are up, which is enough. Add up the "
            "chances of all the smaller numbers.",
        ),
        Mistake(
            "chance of more than enough",
            _short_by(lambda n, needed, down: 1 - binomial_short(n, needed + 1, down)),
            "That is the chance that more than `needed_nodes` are up. Add up the cases in which "
            "fewer are.",
        ),
        Mistake(
            "one node's chance",
            _short_by(lambda _fleet, _needed, down: down),
            "That is the chance that one given node is down. Go on to the whole fleet.",
        ),
        Mistake(
            "added the nodes' chances",
            _short_by(lambda fleet, _, down: fleet * down),
            "That is the mean number of nodes down, which is not a chance. Work out the chance "
            "of each number of nodes up.",
        ),
        Mistake(
            "repair taken as days",
            _short_when_down(lambda days, hours: hours / (24 * (days + hours))),
            "That multiplies the repair by 24 as well, but it is in hours already. Convert only "
            "the days, and then add the two times.",
        ),
        Mistake(
            "one repair a year",
            _short_when_down(lambda _, hours: hours / HOURS_PER_YEAR),
            "That has each node fail once a year. Divide the repair by one cycle of running and "
            "being repaired.",
        ),
        Mistake(
            "failures a day",
            _short_when_down(lambda days, _: 1 / days),
            "That takes the failures a day for the share of time down, which also depends on how "
            "long a repair lasts.",
        ),
        Mistake(
            "hours a year",
            _short_by(lambda *terms: HOURS_PER_YEAR * binomial_short(*terms)),
            "That is the hours short in a year. Return the chance, between 0 and 1.",
        ),
        Mistake(
            "chose among the needed nodes",
            _short_by(
                lambda n, needed, down: sum(
                    math.comb(needed, k) * (1 - down) ** k * down ** (n - k) for k in range(needed)
                )
            ),
            "That counts the ways to choose from `needed_nodes`. The nodes that are up can be any "
            "of the whole fleet.",
        ),
        Mistake(
            "nodes down counted from the need",
            _short_by(
                lambda n, needed, down: sum(
                    math.comb(n, k) * (1 - down) ** k * down ** (needed - k) for k in range(needed)
                )
            ),
            "That counts the nodes down from `needed_nodes`. Every node of the fleet that is not "
            "up is down, the spares too.",
        ),
    ],
    hints=(
        "Start with one node. In a cycle of running and then being repaired, what share is repair?",
        "Each row of the table for three nodes multiplies three things: the number of ways, a "
        "chance for each node that is up, and a chance for each node that is down. Which rows "
        "would count as short?",
        "Find the share of time down, in hours over hours. For each k from 0 to one less than is "
        "needed, multiply `math.comb(n, k)` by (1 − down) to the power k and by down to the "
        "power n − k. Return the sum.",
    ),
)
