"""Any fleet by hand: rounded up at each stage, and rounded once."""

import math
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from autograder.scenario.facts import SCHEME_OF_SPARES
from gpuplan.plan.sizing import Sizing, size_fleet

STAGES = ("for_peak", "at_utilization", "with_spares", "nodes")
Rounding = Callable[[float], float]


def _sizing(spares: int, **factors: float) -> Sizing:
    return size_fleet(scheme=SCHEME_OF_SPARES[spares], **factors)


def _draw_factors(rng: Generator) -> Inputs:
    while True:
        drawn: dict[str, Any] = {
            "peak_rps": int(rng.integers(60, 600)),
            "capacity_rps": int(rng.integers(6, 25)),
            "utilization": int(rng.integers(56, 82)) / 100,
            "spares": int(rng.integers(1, 3)),
            "headroom": int(rng.integers(115, 170)) / 100,
        }
        sizing = _sizing(**drawn)
        before_rounding = (
            drawn["peak_rps"] / drawn["capacity_rps"],
            sizing.for_peak / drawn["utilization"],
            sizing.with_spares * drawn["headroom"],
            sizing.unrounded_nodes,
        )
        if all(0.02 < nodes % 1 < 0.98 for nodes in before_rounding):
            return drawn


def _staged(
    *,
    up: Rounding = math.ceil,
    last_up: Rounding | None = None,
    filled: Callable[[float, float], float] = lambda peak, capacity: peak / capacity,
    relieved: Callable[[float, float], float] = lambda nodes, utilization: nodes / utilization,
    spared: Callable[[float, int], float] = lambda nodes, spares: nodes + spares,
    grown: Callable[[float, int, float], float] = lambda nodes, spares, by: nodes * by,
) -> Callable[..., dict[str, float]]:
    """The four stages, with any of their steps done another way."""

    def stages(
        peak_rps: float, capacity_rps: float, utilization: float, spares: int, headroom: float
    ) -> dict[str, float]:
        for_peak = up(filled(peak_rps, capacity_rps))
        working = up(relieved(for_peak, utilization))
        with_spares = spared(working, spares)
        nodes = (last_up or up)(grown(with_spares, spares, headroom))
        return dict(zip(STAGES, (for_peak, working, with_spares, nodes), strict=True))

    return stages


def _carried_fractions(**factors: Any) -> dict[str, int]:
    return {stage: math.ceil(nodes) for stage, nodes in _staged(up=float)(**factors).items()}


def _skipped_first_rounding(**factors: Any) -> dict[str, float]:
    filled = factors["peak_rps"] / factors["capacity_rps"]
    return _staged(relieved=lambda _, utilization: filled / utilization)(**factors)


FLEET_STAGES = Task(
    name="fleet_stages",
    points=2,
    unit="nodes",
    draw=_draw_factors,
    answer=lambda **factors: dict(zip(STAGES, _sizing(**factors).stages, strict=True)),
    library=[size_fleet],
    edge_cases=[
        EdgeCase(
            {"peak_rps": 140, "capacity_rps": 14, "utilization": 0.5, "spares": 2, "headroom": 1.5},
            "A stage that comes to a whole number of nodes needs no extra one.",
        )
    ],
    mistakes=[
        Mistake(
            "did not round",
            _staged(up=float),
            "Those counts include parts of a node. Round up after each stage, and start the next "
            "stage from that whole number.",
        ),
        Mistake(
            "rounded only the last stage",
            _staged(up=float, last_up=math.ceil),
            "Only the last count is a whole number. This method rounds up after every stage.",
        ),
        Mistake(
            "did not round the last stage",
            _staged(last_up=float),
            "The last count includes part of a node. Round up after the headroom too.",
        ),
        Mistake(
            "rounded the last stage down",
            _staged(last_up=math.floor),
            "The last stage is rounded down, which is what `int` does. Use `math.ceil` there too.",
        ),
        Mistake(
            "rounded the last stage to the nearest",
            _staged(last_up=round),
            "The last stage is rounded to the nearest node. Use `math.ceil` there too.",
        ),
        Mistake(
            "rounded to the nearest",
            _staged(up=round),
            "Rounding to the nearest node sometimes rounds down, and 9 nodes cannot do the work "
            "of 9.3. Use `math.ceil`, which always rounds up.",
        ),
        Mistake(
            "rounded down",
            _staged(up=math.floor),
            "Those counts are rounded down, as `int` and `//` do, and 9 nodes cannot do the work "
            "of 9.3. Use `math.ceil`, which rounds up.",
        ),
        Mistake(
            "carried the fractions on",
            _carried_fractions,
            "Each count is rounded when you report it, but the next stage starts from the "
            "unrounded one. Start each stage from the whole number before it.",
        ),
        Mistake(
            "skipped the first rounding",
            _skipped_first_rounding,
            "The second stage goes back to the peak and the capacity. Start it from `for_peak`, "
            "which has already been rounded up.",
        ),
        Mistake(
            "divided the capacity by the peak",
            _staged(filled=lambda peak, capacity: capacity / peak),
            "The first stage is upside down. How many times does one node's capacity go into the "
            "peak?",
        ),
        Mistake(
            "multiplied by the utilization",
            _staged(relieved=lambda nodes, utilization: nodes * utilization),
            "Multiplying by the utilization shrinks the fleet. If each node is to do less work, "
            "do you need more nodes or fewer?",
        ),
        Mistake(
            "added the idle share",
            _staged(relieved=lambda nodes, utilization: nodes * (2 - utilization)),
            "Adding 30% more nodes leaves them at 77% of capacity, not 70%. Divide by the target "
            "instead.",
        ),
        Mistake(
            "added the utilization as a share",
            _staged(relieved=lambda nodes, utilization: nodes * (1 + utilization)),
            "That adds 70% more nodes for a target of 0.7. The busy nodes should be 70% of the "
            "fleet, so divide by the target.",
        ),
        Mistake(
            "divided by the idle share",
            _staged(relieved=lambda nodes, utilization: nodes / (1 - utilization)),
            "That divides by the share of capacity that is left idle. `utilization` is already "
            "the share that is used.",
        ),
        Mistake(
            "always one spare",
            _staged(spared=lambda nodes, _: nodes + 1),
            "That always adds one spare, as the example does. Use the argument `spares`.",
        ),
        Mistake(
            "multiplied by 1 + spares",
            _staged(spared=lambda nodes, spares: nodes * (1 + spares)),
            "That gives every node spares of its own. `spares` is a number of nodes to add to the "
            "whole fleet.",
        ),
        Mistake(
            "subtracted the spares",
            _staged(spared=lambda nodes, spares: nodes - spares),
            "That takes the spares away. They are extra nodes, bought so that enough are left "
            "when some are down.",
        ),
        Mistake(
            "grew the fleet before adding spares",
            _staged(grown=lambda nodes, spares, by: (nodes - spares) * by + spares),
            "That adds the spares after the headroom. It is a fair way to plan, but the method "
            "here applies headroom last, to the spares as well.",
        ),
        Mistake(
            "lost the spares in the last stage",
            _staged(grown=lambda nodes, spares, by: (nodes - spares) * by),
            "The last stage starts from `at_utilization`, so the spares are lost. Start it from "
            "`with_spares`.",
        ),
        Mistake(
            "added 1 to the headroom",
            _staged(grown=lambda nodes, _, by: nodes * (1 + by)),
            "`headroom` is already a factor: 1.3 means 30% more. Multiply by it as it is.",
        ),
        Mistake(
            "added the headroom",
            _staged(grown=lambda nodes, _, by: nodes + by),
            "That adds the headroom as if it were a number of nodes. It is a factor, so multiply.",
        ),
        Mistake(
            "divided by the headroom",
            _staged(grown=lambda nodes, _, by: nodes / by),
            "Dividing by the headroom shrinks the fleet, and growing traffic needs a larger one.",
        ),
    ],
    hints=(
        "Each stage starts from the whole number that the stage before it ended on.",
        "In order, the stages divide by the capacity, divide by the utilization, add the spares, "
        "and multiply by the headroom.",
        "Give each stage a variable, and wrap it in `math.ceil` if it may not be a whole number. "
        "Return the four variables in a dict.",
    ),
)


def _once(
    formula: Callable[[float, int, float], float] = lambda n, spares, by: (n + spares) * by,
    *,
    working: Callable[[float, float], float] = lambda filled, utilization: filled / utilization,
    up: Rounding = math.ceil,
) -> Callable[..., float]:
    """`working` gives N from the nodes that the peak fills, and `formula` the fleet from N."""

    def nodes(
        peak_rps: float, capacity_rps: float, utilization: float, spares: int, headroom: float
    ) -> float:
        return up(formula(working(peak_rps / capacity_rps, utilization), spares, headroom))

    return nodes


def _n_before_utilization(**factors: Any) -> float:
    return _once()(**factors | {"spares": factors["spares"] / factors["utilization"]})


ONE_LINE_NODES = Task(
    name="one_line_nodes",
    points=1,
    unit="nodes",
    draw=_draw_factors,
    answer=lambda **factors: _sizing(**factors).one_line_nodes,
    library=[size_fleet],
    draws=16,
    mistakes=[
        Mistake(
            "rounded at each stage",
            lambda **factors: _sizing(**factors).nodes,
            "That is the fleet of Task 1 again. Keep the fractions until the very end.",
        ),
        Mistake(
            "did not round",
            _once(up=float),
            "The arithmetic is right, but the result includes part of a node. Round it up, once.",
        ),
        Mistake(
            "rounded to the nearest",
            _once(up=round),
            "That rounds to the nearest node, which is sometimes down. Use `math.ceil`.",
        ),
        Mistake(
            "rounded down",
            _once(up=math.floor),
            "That rounds down, as `int` does, and leaves the fleet short. Use `math.ceil`.",
        ),
        Mistake(
            "rounded N",
            _once(working=lambda filled, utilization: math.ceil(filled / utilization)),
            "That rounds N up before it adds the spares. Only the final result is rounded.",
        ),
        Mistake(
            "rounded N inside the redundancy",
            _once(lambda n, spares, by: n * (1 + spares / math.ceil(n)) * by),
            "That rounds N up inside the redundancy factor. Use the unrounded N there too.",
        ),
        Mistake(
            "rounded the nodes for the peak",
            _once(working=lambda filled, utilization: math.ceil(filled) / utilization),
            "That rounds peak ÷ capacity up before going on. Only the final result is rounded.",
        ),
        Mistake(
            "took N before the utilization",
            _n_before_utilization,
            "The N in your redundancy factor is only peak ÷ capacity. Divide it by the "
            "utilization too.",
        ),
        Mistake(
            "multiplied by the utilization",
            _once(working=lambda filled, utilization: filled * utilization),
            "That multiplies by the utilization, which shrinks the fleet. Divide by the capacity, "
            "and then divide again by the utilization.",
        ),
        Mistake(
            "left out the utilization",
            _once(working=lambda filled, _: filled),
            "That runs every node at its full capacity. Divide by the utilization as well.",
        ),
        Mistake(
            "multiplied by 1 + spares",
            _once(lambda n, spares, by: n * (1 + spares) * by),
            "That gives every node spares of its own. The factor is 1 + spares / N.",
        ),
        Mistake(
            "multiplied by the spares",
            _once(lambda n, spares, by: n * spares * by),
            "That uses the number of spares as the factor. The factor is 1 + spares / N.",
        ),
        Mistake(
            "left the 1 out of the redundancy",
            _once(lambda _, spares, by: spares * by),
            "Multiplying N by spares / N leaves only the spares. The factor is 1 + spares / N.",
        ),
        Mistake(
            "always one spare",
            _once(lambda n, _, by: (n + 1) * by),
            "That always allows for one spare, as the example does. Use the argument `spares`.",
        ),
        Mistake(
            "left out the spares",
            _once(lambda n, _, by: n * by),
            "That fleet has no spares. Multiply by the redundancy factor as well.",
        ),
        Mistake(
            "grew the fleet before adding spares",
            _once(lambda n, spares, by: n * by + spares),
            "That adds the spares after the headroom. In the formula, the headroom multiplies "
            "the spares too.",
        ),
        Mistake(
            "left out the headroom",
            _once(lambda n, spares, _: n + spares),
            "That fleet has no room for growth. Multiply by the headroom before you round.",
        ),
        Mistake(
            "added 1 to the headroom",
            _once(lambda n, spares, by: (n + spares) * (1 + by)),
            "`headroom` is already a factor: 1.3 means 30% more. Multiply by it as it is.",
        ),
    ],
    hints=(
        "This is Task 1 with every rounding taken out except the last.",
        "Work out N first, and keep it in a variable, because the formula uses it twice.",
        "Divide the peak by the capacity and by the utilization to get N. Multiply N by the "
        "redundancy and by the headroom, and call `math.ceil` on the result.",
    ),
)
