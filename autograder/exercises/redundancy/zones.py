"""The loss of a zone: the survivors' load, and the zones that keep a promise."""

import math
from collections.abc import Callable

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import redundancy
from gpuplan.rounding import round_up
from gpuplan.worked_example import CAPACITY_RPS, PEAK_RPS, UTILIZATION


def _draw_zones(rng: Generator) -> Inputs:
    zone_nodes = rng.choice(range(4, 16), rng.integers(2, 5), replace=False).tolist()
    capacity_rps = int(rng.integers(8, 21))
    return {
        "peak_rps": round(sum(zone_nodes) * capacity_rps * rng.uniform(0.45, 0.7)),
        "capacity_rps": capacity_rps,
        "zone_nodes": zone_nodes,
    }


def _load_on(survivors: Callable[[list[int]], float]) -> Callable[..., float]:
    return lambda peak_rps, capacity_rps, zone_nodes: redundancy.survivor_utilization(
        peak_rps, capacity_rps, survivors(zone_nodes)
    )


_after_worst_loss = _load_on(lambda zones: sum(zones) - max(zones))

SURVIVOR_UTILIZATION = Task(
    name="survivor_utilization",
    points=2,
    draw=_draw_zones,
    answer=_after_worst_loss,
    library=[redundancy.survivor_utilization],
    abs_tol=0.0051,  # a whole percentage passes
    edge_cases=[
        EdgeCase(
            {"peak_rps": PEAK_RPS, "capacity_rps": CAPACITY_RPS, "zone_nodes": [16]},
            "With one zone, nothing survives. Test for that before you divide.",
        ),
        EdgeCase(
            {"peak_rps": PEAK_RPS, "capacity_rps": CAPACITY_RPS, "zone_nodes": [8, 8, 5]},
            "When two zones tie for largest, only one of them is lost.",
        ),
    ],
    mistakes=[
        Mistake(
            "nothing lost",
            _load_on(sum),
            "That is the load with every zone up. Take the lost zone's nodes away first.",
        ),
        Mistake(
            "lost one node",
            _load_on(lambda zones: sum(zones) - 1),
            "That loses one node. A zone takes all of its nodes with it.",
        ),
        Mistake(
            "lost an average zone",
            _load_on(lambda zones: sum(zones) * (1 - 1 / len(zones))),
            "That loses a zone of average size. The zones differ: which loss is the worst?",
        ),
        Mistake(
            "lost the smallest zone",
            _load_on(lambda zones: sum(zones) - min(zones)),
            "That loses the smallest zone, which is the best case. Which loss leaves fewest nodes?",
        ),
        Mistake(
            "stopped at 100%",
            lambda **inputs: min(1.0, _after_worst_loss(**inputs)),
            "That stops at 1. The load does not, and a plan needs to know by how much it is over.",
        ),
        Mistake(
            "a percentage",
            lambda **inputs: 100 * _after_worst_loss(**inputs),
            "That is a percentage. Return a share, where 1 means full capacity.",
        ),
        Mistake(
            "multiplied by capacity",
            lambda **inputs: inputs["capacity_rps"] ** 2 * _after_worst_loss(**inputs),
            "That multiplies by the capacity. Put brackets round all that you divide by.",
        ),
        Mistake(
            "returned a rate",
            lambda **inputs: inputs["capacity_rps"] * _after_worst_loss(**inputs),
            "That is each survivor's load in requests/s. Compare it with a node's capacity.",
        ),
        Mistake(
            "kept the lost zone",
            _load_on(max),
            "That gives the load to the largest zone, which is the one that was lost. The "
            "survivors are all the others.",
        ),
        Mistake(
            "only the smallest zone survives",
            _load_on(min),
            "That leaves only the smallest zone. One zone is lost, and all the others survive.",
        ),
        Mistake(
            "lost the first zone",
            _load_on(lambda zones: sum(zones[1:])),
            "That always loses the first zone. The list is in no order, so look for the worst.",
        ),
        Mistake(
            "lost the last zone",
            _load_on(lambda zones: sum(zones[:-1])),
            "That always loses the last zone. The list is in no order, so look for the worst.",
        ),
        Mistake(
            "counted zones",
            _load_on(lambda zones: len(zones) - 1),
            "That counts the surviving zones. The capacity is for one node, so count nodes.",
        ),
        Mistake(
            "upside down",
            lambda **inputs: 1 / _after_worst_loss(**inputs),
            "That is the capacity over the load. Utilization is the load over the capacity.",
        ),
        Mistake(
            "applied the target",
            lambda **inputs: _after_worst_loss(**inputs) / UTILIZATION,
            "That measures the load against 70% of capacity. The target plays no part here: "
            "compare the load with all of the capacity.",
        ),
        Mistake(
            "subtracted a position",
            _load_on(lambda zones: sum(zones) - zones.index(max(zones))),
            "That subtracts the largest zone's position in the list. Subtract its nodes.",
        ),
        Mistake(
            "the room left",
            lambda **inputs: 1 - _after_worst_loss(**inputs),
            "That is the share of capacity left unused. Return the share that is used.",
        ),
    ],
    hints=(
        "The requests keep coming. How many nodes are left to take them, at worst?",
        "Utilization is the peak over the survivors' total capacity.",
        "Take the largest entry from the sum of the list. Return `math.inf` if that leaves none, "
        "and otherwise divide the peak by the survivors times the capacity.",
    ),
)


def _draw_degraded(rng: Generator) -> Inputs:
    return {
        "needed_nodes": int(rng.integers(8, 80)),
        "zones": int(rng.integers(2, 5)),
        "served_share": int(rng.integers(3, 9)) / 8,  # eighths are exact in floating point
    }


def _smallest_zone(needed_nodes: int, zones: int, served_share: float) -> float:
    return max((needed_nodes + 1) / zones, served_share * needed_nodes / (zones - 1))


def _zone_by(size: Callable[[int, int, float], float]) -> Callable[..., int]:
    return lambda needed_nodes, zones, served_share: round_up(
        size(needed_nodes, zones, served_share)
    )


NODES_PER_ZONE = Task(
    name="nodes_per_zone",
    points=2,
    unit="nodes",
    draw=_draw_degraded,
    draws=24,  # several mistakes are out by part of a node, which rounding often hides
    answer=redundancy.nodes_per_zone,
    library=[redundancy.nodes_per_zone],
    mistakes=[
        Mistake(
            "only with a zone lost",
            _zone_by(lambda needed, zones, share: share * needed / (zones - 1)),
            "That carries the degraded load, but may be too small for an ordinary day. "
            "Both conditions must hold.",
        ),
        Mistake(
            "only with every zone up",
            _zone_by(lambda needed, zones, _: (needed + 1) / zones),
            "That is enough with every zone up. What do the others carry once one is lost?",
        ),
        Mistake(
            "left out the spare",
            _zone_by(lambda n, zones, share: max(n / zones, share * n / (zones - 1))),
            "With every zone up, that holds N nodes and no spare.",
        ),
        Mistake(
            "a share of N+1",
            _zone_by(lambda n, zones, share: (n + 1) * max(1 / zones, share / (zones - 1))),
            "With a zone lost, the promise is a share of N. The spare is not part of it.",
        ),
        Mistake(
            "one surviving zone",
            _zone_by(lambda n, zones, share: max((n + 1) / zones, share * n)),
            "That makes one zone carry the promised share. All the surviving zones divide it.",
        ),
        Mistake(
            "took the smaller",
            _zone_by(lambda n, zones, share: min((n + 1) / zones, share * n / (zones - 1))),
            "That meets the easier condition. To meet both, take the larger size.",
        ),
        Mistake(
            "not rounded",
            _smallest_zone,
            "That leaves part of a node. Round it up.",
        ),
        Mistake(
            "rounded to the nearest",
            lambda **inputs: round(_smallest_zone(**inputs)),
            "`round` sometimes goes down, which breaks a condition. Use `math.ceil`.",
        ),
        Mistake(
            "never degraded",
            _zone_by(lambda needed, zones, _: redundancy.nodes_per_zone(needed, zones)),
            "That carries all of the load with a zone lost. Only `served_share` of it is promised.",
        ),
        Mistake(
            "returned the whole fleet",
            lambda **inputs: inputs["zones"] * redundancy.nodes_per_zone(**inputs),
            "That is the whole fleet. Return the nodes in one zone.",
        ),
        Mistake(
            "rounded down",
            lambda **inputs: math.floor(_smallest_zone(**inputs)),
            "That rounds down, which breaks one of the conditions.",
        ),
        Mistake(
            "always added one",
            lambda **inputs: math.floor(_smallest_zone(**inputs)) + 1,
            "When the division comes out whole, that adds a node too many. Use `math.ceil`.",
        ),
        Mistake(
            "a spare in every zone",
            _zone_by(lambda n, zones, share: max(n / zones + 1, share * n / (zones - 1))),
            "That puts a spare in every zone. N+1 is one spare for the whole fleet.",
        ),
        Mistake(
            "a spare after the loss",
            _zone_by(lambda n, zones, share: max((n + 1) / zones, (share * n + 1) / (zones - 1))),
            "That keeps a spare after the zone is lost. The second condition asks for none.",
        ),
        Mistake(
            "took the share as refused",
            _zone_by(lambda n, zones, share: _smallest_zone(n, zones, 1 - share)),
            "`served_share` is the part of the load that you go on serving. That treats it as "
            "the part that you refuse.",
        ),
        Mistake(
            "the lost zone still serves",
            _zone_by(lambda n, zones, share: share * n / zones),
            "That spreads the promised share over every zone, the lost one too. It also leaves "
            "out the condition for an ordinary day.",
        ),
        Mistake(
            "added the conditions",
            _zone_by(lambda n, zones, share: (n + 1) / zones + share * n / (zones - 1)),
            "That adds the two sizes. The same nodes meet both conditions, on different days.",
        ),
        Mistake(
            "divided by the share",
            _zone_by(lambda n, zones, share: _smallest_zone(n, zones, 1 / share)),
            "That divides N by the share, so a smaller promise takes more nodes. Multiply.",
        ),
    ],
    hints=(
        "Each condition gives a smallest zone. Work them out separately.",
        "With every zone up, N+1 nodes are shared among `zones`. With one lost, a share of N is "
        "shared among one fewer.",
        "Compute the two quotients, take the larger, and round it up.",
    ),
)
