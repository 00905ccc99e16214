"""Replays of an order on a commission's traffic, and the search for the cheapest that holds."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import ceil

import numpy as np

from autograder.capstone.commission import Commission
from autograder.capstone.traffic import REPLAYED_S, Load, requests_of, unseen_loads
from gpuplan.capacity.backlog import backlog_growing
from gpuplan.capacity.search import QUICK, find_capacity
from gpuplan.hardware import Deployment, estimate_node
from gpuplan.hardware.layouts import obstacle
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.simulator.node import Node
from gpuplan.simulator.serving import simulate
from gpuplan.slo import goodput

GPUS_IN_A_NODE = (1, 2, 4, 8)
USUAL_NODES, MOST_NODES = 32, 1000
JUDGED_S = 300  # the end of each stretch, by when a backlog has had time to build
SPARES = 1


@dataclass(frozen=True)
class Layout:
    """One kind of node for one commission."""

    commission: Commission
    gpu: str
    tp: int
    precision: str

    @cached_property
    def deployment(self) -> Deployment:
        model = load_model(self.commission.service.model)
        return Deployment(model, load_gpu(self.gpu), self.tp, precision=self.precision)  # type: ignore[arg-type]

    @cached_property
    def node(self) -> Node:
        return estimate_node(self.deployment)

    @property
    def usd_per_node_month(self) -> int:
        return self.tp * self.commission.usd_per_gpu_month[self.gpu]


@dataclass(frozen=True)
class Order:
    layout: Layout
    nodes: int  # with the spare

    @property
    def usd_per_month(self) -> int:
        return self.nodes * self.layout.usd_per_node_month

    def as_answer(self) -> dict[str, str | int]:
        kind = self.layout
        return {"gpu": kind.gpu, "tp": kind.tp, "precision": kind.precision, "nodes": self.nodes}


@dataclass(frozen=True)
class Replay:
    goodput: float
    keeps_up: bool
    holds: bool


@lru_cache(maxsize=4096)
def replay(layout: Layout, working_nodes: int, load: Load) -> Replay:
    if working_nodes < 1:
        return Replay(0, keeps_up=False, holds=False)
    slo = layout.commission.service.slo
    served = simulate(requests_of(layout.commission, load), layout.node, nodes=working_nodes)
    share = goodput(served[served["arrival_s"] >= REPLAYED_S - JUDGED_S], slo)
    keeps_up = not backlog_growing(served[~np.isnan(served["e2e_ms"])])
    return Replay(share, keeps_up, holds=keeps_up and share >= slo.goodput)


def holds(layout: Layout, working_nodes: int, loads: Iterable[Load]) -> bool:
    return all(replay(layout, working_nodes, load).holds for load in loads)


def fewest_working(layout: Layout, loads: Sequence[Load], most: int = MOST_NODES) -> int | None:
    """The fewest nodes, up to `most`, that hold on every load. The first should be the hardest."""
    above = min(USUAL_NODES, most)  # large fleets are slow to replay, so go up to them by doubling
    while not holds(layout, above, loads[:1]):
        if above >= most:
            return None
        above = min(2 * above, most)
    enough = bisect_left(range(above), True, key=lambda n: holds(layout, n, loads[:1]))
    return next((n for n in range(enough, most + 1) if holds(layout, n, loads)), None)


def counted_alone(layout: Layout, load: Load) -> Order | None:
    """The order that dividing the load by one node's capacity gives, with no replay of a fleet."""
    lengths, slo = requests_of(layout.commission, load), layout.commission.service.slo
    found = find_capacity(layout.node, lengths, slo, np.random.default_rng(0), effort=QUICK)
    if not found.capacity_rps:
        return None
    return Order(layout, ceil(load.rate_rps / found.capacity_rps) + SPARES)


def layouts_of(commission: Commission) -> list[Layout]:
    """Those on offer in which the model can run. The likelier to win come first."""
    choices = product(commission.precisions[::-1], GPUS_IN_A_NODE, commission.usd_per_gpu_month)
    layouts = [Layout(commission, gpu, tp, precision) for precision, tp, gpu in choices]
    return [layout for layout in layouts if not obstacle(layout.deployment)]


def cheapest(layouts: Iterable[Layout], loads: Sequence[Load] = ()) -> Order | None:
    """The cheapest order that holds with a node down: on `loads`, or else on the unseen days."""
    best = None
    for layout in layouts:
        most = ceil(best.usd_per_month / layout.usd_per_node_month) - 1 if best else MOST_NODES
        working = fewest_working(layout, loads or unseen_loads(layout.commission), most - SPARES)
        if working:
            best = Order(layout, working + SPARES)
    return best


@lru_cache(maxsize=512)
def cheapest_for(commission: Commission) -> Order:
    best = cheapest(layouts_of(commission))
    assert best, "every service can be served on some layout"
    return best
