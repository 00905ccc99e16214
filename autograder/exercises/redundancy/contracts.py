"""Spares against quicker repairs: the cheapest fleet that keeps a promise of availability."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from autograder.exercises.redundancy.spares import HOURS_PER_YEAR, binomial_short
from gpuplan import redundancy

_chance_short = lru_cache(maxsize=1024)(binomial_short)  # most mistakes try the same fleets


class Offer(NamedTuple):
    """The smallest fleet that keeps the promise under one contract."""

    name: str
    nodes: int
    spares: int
    repair_hours: float
    usd_per_node: float

    @property
    def usd(self) -> float:
        return self.nodes * self.usd_per_node


def _offers(
    needed_nodes: int,
    days_between_failures: float,
    contracts: Mapping[str, Mapping[str, float]],
    allowed_hours: float,
    down_share: Callable[[float, float], float] = redundancy.down_share,
) -> list[Offer]:
    offers = []
    for name, terms in contracts.items():
        down, nodes = down_share(days_between_failures, terms["repair_hours"]), needed_nodes
        while HOURS_PER_YEAR * _chance_short(nodes, needed_nodes, down) > allowed_hours:
            nodes += 1
        offers.append(Offer(name, nodes, nodes - needed_nodes, **terms))
    return offers


def _choosing(
    by: Callable[[Offer], Any] = lambda offer: offer.usd,
    give: Callable[[Offer], Any] = lambda offer: [offer.name, offer.nodes],
    **method: Any,
) -> Callable[..., Any]:
    return lambda **inputs: give(min(_offers(**inputs, **method), key=by))


_cheapest = _choosing()


def _promising(hours: Callable[[float], float]) -> Callable[..., Any]:
    """The right method, on a promise that has been misread."""
    return lambda allowed_hours, **rest: _cheapest(allowed_hours=hours(allowed_hours), **rest)


def _with_extra_spares(extra: int) -> Callable[..., Any]:
    return _choosing(
        by=lambda offer: (offer.nodes + extra) * offer.usd_per_node,
        give=lambda offer: [offer.name, offer.nodes + extra],
    )


def _never_starting_again(**inputs: Any) -> list:
    """Each contract's search goes on from the fleet at which the last one stopped."""
    nodes, offers = 0, []
    for offer in _offers(**inputs):
        nodes = max(nodes, offer.nodes)
        offers.append(offer._replace(nodes=nodes))
    return list(min(offers, key=lambda offer: offer.usd)[:2])


def _repair_over_running(days_between_failures: float, repair_hours: float) -> float:
    return repair_hours / (24 * days_between_failures)


def _draw_contracts(rng: Generator) -> Inputs:
    """Redrawn until there is no near tie, and no fair approximation would change a fleet."""
    while True:
        repair_hours = rng.integers([60, 18, 3], [120, 36, 8]).tolist()
        prices_usd = (1000 * rng.integers([150, 8, 6], [170, 45, 25]).cumsum()).tolist()
        names = ["Basic", "Standard", "Express"]
        fleet: dict[str, Any] = {
            "needed_nodes": int(rng.integers(8, 31)),
            "days_between_failures": int(rng.integers(20, 70)),
            "contracts": {
                names[n]: {"repair_hours": repair_hours[n], "usd_per_node": prices_usd[n]}
                for n in rng.permutation(3)
            },
        }
        hours = int(rng.choice([1, 2, 4, 9, 20, 44]))
        tighter = _offers(**fleet, allowed_hours=0.98 * hours, down_share=_repair_over_running)
        looser = _offers(**fleet, allowed_hours=1.02 * hours)
        least, next_least, _ = sorted(offer.usd for offer in tighter)
        fleets_differ = len({offer.nodes for offer in tighter}) == len(names)
        if tighter == looser and fleets_differ and next_least > 1.002 * least:
            return fleet | {"allowed_hours": hours}


CHEAPEST_FLEET = Task(
    name="cheapest_fleet",
    points=3,
    draw=_draw_contracts,
    draws=12,
    answer=_cheapest,
    max_lines=2_000_000,
    library=[redundancy.spares_for_target, redundancy.chance_short, redundancy.down_share],
    edge_cases=[
        EdgeCase(
            {
                "needed_nodes": 2,
                "days_between_failures": 90,
                "contracts": {
                    "Basic": {"repair_hours": 72, "usd_per_node": 170_000},
                    "Express": {"repair_hours": 4, "usd_per_node": 200_000},
                },
                "allowed_hours": 44,
            },
            "One of these contracts keeps the promise with no spare at all.",
        )
    ],
    mistakes=[
        Mistake(
            "lowest price for a node",
            _choosing(by=lambda offer: offer.usd_per_node),
            "That takes the contract with the lowest price for one node. Slow repairs need more "
            "spares, so compare what each whole fleet costs.",
        ),
        Mistake(
            "fewest nodes",
            _choosing(by=lambda offer: offer.nodes),
            "That always takes the quickest repairs, which need the fewest spares. Their higher "
            "price is paid on every node, and not just on the spares, so compare what each whole "
            "fleet costs.",
        ),
        Mistake(
            "dearest fleet",
            _choosing(by=lambda offer: -offer.usd),
            "That is the dearest of the fleets. Check which way your comparison points.",
        ),
        Mistake(
            "first contract",
            _choosing(by=lambda _: 0),
            "That stops at the first contract. Every contract can keep the promise with enough "
            "spares, so cost them all before you choose.",
        ),
        Mistake(
            "last contract",
            lambda **inputs: list(_offers(**inputs)[-1][:2]),
            "That is always the last contract. When you find a cheaper fleet, remember its cost, "
            "its contract and its size.",
        ),
        Mistake(
            "returned the spares",
            _choosing(give=lambda offer: [offer.name, offer.spares]),
            "The contract is right, but that number is the spares. Return the whole fleet.",
        ),
        Mistake(
            "returned the cost",
            _choosing(give=lambda offer: [offer.name, offer.usd]),
            "The contract is right, but that number is its cost. Return the nodes in the fleet.",
        ),
        Mistake(
            "returned the name alone",
            _choosing(give=lambda offer: offer.name),
            "The contract is right. Return it in a list, with the nodes in the fleet after it.",
        ),
        Mistake(
            "a spare too many",
            _with_extra_spares(1),
            "That fleet keeps the promise with a node less. Does your loop add one after it has "
            "found a fleet that will do?",
        ),
        Mistake(
            "a spare too few",
            _with_extra_spares(-1),
            "That is the last fleet that breaks the promise. Return the first that keeps it.",
        ),
        Mistake(
            "compared a chance with hours",
            _promising(lambda hours: hours * HOURS_PER_YEAR),
            "That buys no spares, because it compares a chance with a number of hours. Turn the "
            "chance of being short into hours a year first.",
        ),
        Mistake(
            "days short a year",
            _promising(lambda hours: 24 * hours),
            "That multiplies the chance by the days in a year. The promise is in hours.",
        ),
        Mistake(
            "hours short a day",
            _promising(lambda hours: hours * HOURS_PER_YEAR / 24),
            "That multiplies the chance by the hours in a day. The promise is for a year.",
        ),
        Mistake(
            "one repair time for every contract",
            _choosing(down_share=lambda days, _: redundancy.down_share(days, 12)),
            "That uses the lesson's repair time of 12 hours. Each contract has its own.",
        ),
        Mistake(
            "did not start again for each contract",
            _never_starting_again,
            "That carries one contract's fleet over to the next, which may need fewer nodes. Start "
            "again from `needed_nodes` for each contract.",
        ),
        Mistake(
            "one spare at most",
            _choosing(
                by=lambda offer: offer.usd_per_node,
                give=lambda offer: [offer.name, offer.nodes - offer.spares + 1],
            ),
            "That adds one spare and stops. Go on adding nodes, with `while`, until the promise is "
            "kept.",
        ),
        Mistake(
            "the last contract's fleet",
            lambda **inputs: [_cheapest(**inputs)[0], _offers(**inputs)[-1].nodes],
            "The contract is right, but the fleet is that of the last contract that you tried. "
            "Remember the best fleet along with its name.",
        ),
        Mistake(
            "the last contract's name",
            lambda **inputs: [_offers(**inputs)[-1].name, _cheapest(**inputs)[1]],
            "The fleet is right, but the name is that of the last contract that you tried. "
            "Remember the best name along with its fleet.",
        ),
        Mistake(
            "nodes before the name",
            _choosing(give=lambda offer: [offer.nodes, offer.name]),
            "Both are right. Put the contract's name first, and the nodes second.",
        ),
    ],
    hints=(
        "Take one contract by itself. How would you find the smallest fleet that keeps the "
        "promise under it?",
        "Your `chance_short` gives a share of the year, which you can turn into hours. Each "
        "contract needs a different number of spares, and its price applies to every node.",
        "For each contract, start from `needed_nodes` and add a node while the hours short are "
        "above `allowed_hours`. Multiply that fleet by the price, and keep the cheapest so far.",
    ),
)
