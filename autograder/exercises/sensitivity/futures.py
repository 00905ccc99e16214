"""All the errors at once: the chance that a fleet is too small, and the fleet for a chance."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.rounding import round_down, round_up

Array = NDArray[np.float64]


def _draw_futures(rng: Generator) -> Inputs:
    nodes, spares = int(rng.integers(10, 30)), int(rng.integers(1, 3))
    capacity_rps, growth = rng.uniform([8, 1.2], [20, 1.5])
    peak_rps = (nodes - spares) * capacity_rps / growth * rng.uniform(0.72, 0.9)
    errors = rng.lognormal(0, [[0.15], [0.08], [0.15]], (3, 2000))
    return {
        "peaks_rps": peak_rps * errors[0],
        "growth_factors": growth * errors[1],
        "capacities_rps": capacity_rps * errors[2],
        "nodes": nodes,
        "spares": spares,
    }


def _too_small(
    peaks_rps: Any, growth_factors: Any, capacities_rps: Any, nodes: int, spares: int
) -> float:
    return float(np.mean(peaks_rps * growth_factors > (nodes - spares) * capacities_rps))


def _too_small_with(name: str, change: Callable[[Any], Any]) -> Callable[..., float]:
    return lambda **given: _too_small(**given | {name: change(given[name])})


CHANCE_TOO_SMALL = Task(
    name="chance_too_small",
    points=2,
    draw=_draw_futures,
    answer=_too_small,
    library=["gpuplan.plan.risk:risk"],
    edge_cases=[
        EdgeCase(
            {
                "peaks_rps": np.array([100.0, 120.0]),
                "growth_factors": np.array([1.5, 1.5]),
                "capacities_rps": np.array([15.0, 15.0]),
                "nodes": 11,
                "spares": 1,
            },
            "A fleet that is exactly full is not too small.",
        ),
        EdgeCase(
            {
                "peaks_rps": np.array([90, 120]),
                "growth_factors": np.array([1.5, 1.5]),
                "capacities_rps": np.array([15, 15]),
                "nodes": 11,
                "spares": 1,
            },
            "These peaks are whole numbers, as in the example. Put the grown peaks in a new "
            "array: `*=` tries to change the caller's own, which the next task needs again.",
        ),
    ],
    mistakes=[
        Mistake(
            "counted the spares",
            _too_small_with("spares", lambda spares: 0),
            "That puts the spares to work. They are there for a failure, so set them aside.",
        ),
        Mistake(
            "forgot growth",
            _too_small_with("growth_factors", lambda factors: 1),
            "That is the chance of being too small today. The fleet must carry the grown peak.",
        ),
        Mistake(
            "held capacity at its mean",
            _too_small_with("capacities_rps", np.mean),
            "That takes capacity as known. Each future has a capacity of its own.",
        ),
        Mistake(
            "applied the target utilization",
            _too_small_with("capacities_rps", lambda rates: 0.7 * rates),
            "That is the chance of running above 70%, which uses up margin but keeps the SLO. "
            "Too small means above capacity itself.",
        ),
        Mistake(
            "gave the chance of being large enough",
            lambda **given: 1 - _too_small(**given),
            "That is the share of futures in which the fleet is large enough.",
        ),
        Mistake(
            "added 1 to the growth factors",
            _too_small_with("growth_factors", lambda factors: 1 + factors),
            "A factor of 1.3 already means 30% more. Multiply by it as it stands.",
        ),
        Mistake(
            "counted the futures",
            lambda **given: len(given["peaks_rps"]) * _too_small(**given),
            "That is a count of futures. Divide it by how many there are.",
        ),
        Mistake(
            "gave a percentage",
            lambda **given: 100 * _too_small(**given),
            "That is a percentage. Return a share, from 0 to 1.",
        ),
        Mistake(
            "added the spares",
            _too_small_with("spares", lambda spares: -spares),
            "That adds the spares. They are among the `nodes` already, so take them away.",
        ),
        Mistake(
            "always one spare",
            _too_small_with("spares", lambda _: 1),
            "That always sets one node aside. Use the argument `spares`.",
        ),
        Mistake(
            "held the peak at its mean",
            _too_small_with("peaks_rps", np.mean),
            "That takes the peak as known. Each future has a peak of its own.",
        ),
        Mistake(
            "held growth at its mean",
            _too_small_with("growth_factors", np.mean),
            "That takes growth as known. Each future has a growth factor of its own.",
        ),
        Mistake(
            "judged the mean future",
            lambda **given: _too_small(**{name: np.mean(each) for name, each in given.items()}),
            "That finds the fleet large enough every time. Compare the grown peak with what the "
            "fleet carries in each future, before you take any mean.",
        ),
        Mistake(
            "divided by the growth",
            _too_small_with("growth_factors", lambda factors: 1 / factors),
            "That makes the peak shrink. Multiply it by its growth factor.",
        ),
        Mistake(
            "one node's capacity",
            lambda **given: _too_small(**given | {"nodes": 1, "spares": 0}),
            "That finds the fleet too small every time. Check what it carries: take the spares "
            "from the nodes first, and multiply what is left by one node's capacity.",
        ),
    ],
    hints=(
        "Take one future. What rate arrives, and what rate can the working nodes carry?",
        "Comparing two arrays gives an array of True and False, and its mean is the share of True.",
        "Multiply peaks by growth factors, and capacities by the nodes that are not spares. Return "
        "the mean of the first being greater than the second.",
    ),
)


def _needs(
    peaks_rps: Array, growth_factors: Array, capacities_rps: Array, **_others: float
) -> Array:
    """The working nodes that each future calls for, before rounding."""
    return peaks_rps * growth_factors / capacities_rps


def _covering(values: Array, chance: float) -> float:
    """The least value that no more than the share `chance` of them exceed."""
    return np.sort(values)[len(values) - 1 - round_down(chance * len(values))]


def _fleet_by(
    working: Callable[[Array, float], float] = _covering,
    whole: Callable[[float], float] = round_up,
) -> Callable[..., float]:
    return lambda spares, allowed_chance, **futures: (
        whole(float(working(_needs(**futures), allowed_chance))) + spares
    )


_fleet = _fleet_by()


def _fleet_with(name: str, change: Callable[[Any], Any]) -> Callable[..., float]:
    return lambda **given: _fleet(**given | {name: change(given[name])})


def _all_bad_at_once(
    peaks_rps: Array, growth_factors: Array, capacities_rps: Array, **limits: Any
) -> int:
    terms = (peaks_rps, growth_factors, 1 / capacities_rps)
    bad = [_covering(term, limits["allowed_chance"]) for term in terms]
    return round_up(math.prod(bad)) + limits["spares"]


def _draw_promise(rng: Generator) -> Inputs:
    """Redrawn until a few futures more or fewer would not change the fleet."""
    while True:
        futures = {key: value for key, value in _draw_futures(rng).items() if key != "nodes"}
        chance = float(rng.choice([0.01, 0.02, 0.05, 0.1]))
        needs = _needs(**futures)
        fewest, most = _covering(needs, chance + 0.001), _covering(needs, chance - 0.001)
        if round_up(fewest - 0.01) == round_up(most + 0.01):
            return futures | {"allowed_chance": chance}


FLEET_FOR_RISK = Task(
    name="fleet_for_risk",
    points=3,
    unit="nodes",
    draw=_draw_promise,
    answer=_fleet,
    library=["gpuplan.plan.risk:risk"],
    max_lines=2_000_000,
    # On both, a percentile of the needs gives the same fleet as a search does.
    edge_cases=[
        EdgeCase(
            {
                "peaks_rps": np.array([90.0, 98.0, 100.0, 110.0]),
                "growth_factors": np.full(4, 1.5),
                "capacities_rps": np.full(4, 16.0),
                "spares": 1,
                "allowed_chance": 0.25,
            },
            "A fleet may be too small in exactly the share `allowed_chance` of the futures. Add a "
            "node only if the chance is above that: `>`, not `>=`.",
        ),
        EdgeCase(
            {
                "peaks_rps": np.array([128.0, 160.0]),
                "growth_factors": np.full(2, 1.5),
                "capacities_rps": np.full(2, 16.0),
                "spares": 1,
                "allowed_chance": 0.1,
            },
            "As in the last task, a fleet that is exactly full is not too small.",
        ),
    ],
    mistakes=[
        Mistake(
            "sized for the mean future",
            _fleet_by(lambda needs, _: needs.mean()),
            "That fleet suits a middling future, so it is too small in a great many of them. Use "
            "`allowed_chance`.",
        ),
        Mistake(
            "sized for the worst future",
            _fleet_by(lambda needs, _: needs.max()),
            "That fleet is large enough in every future. It is allowed to fail in a few.",
        ),
        Mistake(
            "covered only the easy futures",
            _fleet_with("allowed_chance", lambda chance: 1 - chance),
            "That fleet is large enough in only `allowed_chance` of the futures. That is the "
            "share in which it may fail.",
        ),
        Mistake(
            "every input bad at once",
            _all_bad_at_once,
            "That takes a bad peak, bad growth and a bad capacity from different futures. All "
            "three together are much rarer than you allow, so judge each future whole.",
        ),
        Mistake(
            "split the chance between two tails",
            _fleet_with("allowed_chance", lambda chance: chance / 2),
            "That allows only half of the chance. A fleet that is too large is no failure here.",
        ),
        Mistake(
            "left out the spares",
            _fleet_with("spares", lambda _: 0),
            "That is the working nodes alone. The fleet has its spares as well.",
        ),
        Mistake(
            "added the spares twice",
            _fleet_with("spares", lambda spares: 2 * spares),
            "That adds the spares twice. `chance_too_small` takes the whole fleet, with its "
            "spares among the nodes.",
        ),
        Mistake(
            "subtracted the spares",
            _fleet_with("spares", lambda spares: -spares),
            "That takes the spares away from the working nodes. They come on top.",
        ),
        Mistake(
            "forgot growth",
            _fleet_with("growth_factors", lambda _: 1),
            "That fleet is for today's peak. It must carry the grown peak.",
        ),
        Mistake(
            "held capacity at its mean",
            _fleet_with("capacities_rps", np.mean),
            "That takes capacity as known. Each future has a capacity of its own.",
        ),
        Mistake(
            "applied the target utilization",
            _fleet_with("capacities_rps", lambda rates: 0.7 * rates),
            "That keeps the nodes at 70% even in the bad futures. Too small means above full "
            "capacity.",
        ),
        Mistake(
            "a node too few",
            _fleet_by(whole=math.floor),
            "That is the largest fleet that fails too often. Round up, or go on for one more node.",
        ),
        Mistake(
            "a node too many",
            _fleet_by(whole=lambda nodes: round_up(nodes) + 1),
            "A fleet with one node less would do. Stop at the first that is safe enough.",
        ),
        Mistake(
            "rounded to the nearest",
            _fleet_by(whole=round),
            "`round` sometimes goes down, and that fleet fails too often. Use `math.ceil`.",
        ),
        Mistake(
            "not rounded",
            _fleet_by(whole=float),
            "That leaves part of a node. Round it up.",
        ),
        Mistake(
            "stopped at the first fleet",
            _fleet_by(lambda *_: 1),
            "That stops at once, with one working node. Keep adding nodes while the chance of "
            "being too small is above `allowed_chance`.",
        ),
        Mistake(
            "added one node and stopped",
            _fleet_by(lambda *_: 2),
            "That adds one node and stops. An `if` tests once, and a `while` goes on until the "
            "fleet is safe enough.",
        ),
        Mistake(
            "a share given as a percentile",
            _fleet_by(lambda needs, chance: np.percentile(needs, 1 - chance)),
            "`np.percentile` counts from 0 to 100, and that gives it a share. Multiply the share "
            "by 100.",
        ),
        Mistake(
            "the chance given as a percentile",
            _fleet_by(lambda needs, chance: np.percentile(needs, chance)),
            "That covers only the easiest future. `np.percentile` counts from 0 to 100, and you "
            "want the percentage of futures in which the fleet must be large enough.",
        ),
        Mistake(
            "a share taken from 100",
            _fleet_by(lambda needs, chance: np.percentile(needs, 100 - chance)),
            "That takes a share from a percentage. Multiply `allowed_chance` by 100 first.",
        ),
        Mistake(
            "always one spare",
            _fleet_with("spares", lambda _: 1),
            "That always has one spare. Use the argument `spares`.",
        ),
        Mistake(
            "added 1 to the growth factors",
            _fleet_with("growth_factors", lambda factors: 1 + factors),
            "A factor of 1.3 already means 30% more. Multiply by it as it stands.",
        ),
    ],
    hints=(
        "What happens to the chance of being too small as you add nodes, one at a time?",
        "You can try fleets in turn with your `chance_too_small`. Or you can work out how many "
        "nodes each future needs, and find the number that covers enough of them.",
        "Start with one node more than the spares. While the chance of being too small is above "
        "`allowed_chance`, add a node. Return the first fleet that passes.",
    ),
)
