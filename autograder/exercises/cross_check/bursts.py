"""The fleet that a log's bursts call for, found by following its queue second by second."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, count

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task

SECONDS = 90
Arrivals = Sequence[int]


def _draw_log(rng: Generator) -> Inputs:
    """Calm traffic with two bursts, the second before the first has been cleared."""
    while True:
        rates = np.full(SECONDS, rng.uniform(100, 300))
        start = int(rng.integers(15, 35))
        for _ in range(2):
            end = start + int(rng.integers(5, 11))
            rates[start:end] *= rng.uniform(2.5, 4)
            start = end + int(rng.integers(1, 4))
        arrivals, node_rps = rng.poisson(rates).tolist(), int(rng.integers(8, 20))
        most_wait_s = int(rng.integers(2, 5))
        # At a tie, "no more than" and "less than" differ. An edge case asks about that.
        if _needed_rps(arrivals, most_wait_s) % node_rps:
            return {"arrivals": arrivals, "node_rps": node_rps, "most_wait_s": most_wait_s}


def _needed_rps(arrivals: Arrivals, most_wait_s: float) -> float:
    """Every run of seconds must be served within its own length plus the wait."""
    arrived = np.cumsum([0, *arrivals])
    return max(
        (arrived[span:] - arrived[:-span]).max() / (span + most_wait_s)
        for span in range(1, len(arrivals) + 1)
    )


def _nodes(arrivals: Arrivals, node_rps: int, most_wait_s: float) -> int:
    return max(1, math.ceil(_needed_rps(arrivals, most_wait_s) / node_rps))


def _queues(arrivals: Arrivals, fleet_rps: float) -> np.ndarray:
    """The requests left waiting at the end of each second."""
    excess = np.cumsum(np.subtract(arrivals, fleet_rps))
    return excess - np.minimum.accumulate(excess.clip(max=0))


def _searched(
    longest: Callable[[Arrivals, float], float] = lambda arrivals, rps: _queues(
        arrivals, rps
    ).max(),
    allowed: Callable[[int, int, float], float] = lambda nodes, rps, wait_s: nodes * rps * wait_s,
) -> Callable[..., int]:
    """A search in which the longest queue, or the limit on it, is worked out another way."""

    def nodes_for_bursts(arrivals: Arrivals, node_rps: int, most_wait_s: float) -> int:
        return next(
            nodes
            for nodes in count(1)
            if longest(arrivals, nodes * node_rps) <= allowed(nodes, node_rps, most_wait_s)
        )

    return nodes_for_bursts


def _longest_run(excess: np.ndarray) -> float:
    """The most that builds up over seconds that are all too busy."""
    return max(accumulate(excess, lambda queue, more: queue + more if more > 0 else 0, initial=0))


NODES_FOR_BURSTS = Task(
    name="nodes_for_bursts",
    points=2,
    unit="nodes",
    draw=_draw_log,
    draws=6,
    answer=_nodes,
    library=[],
    edge_cases=[
        EdgeCase(
            {"arrivals": [0, 60, 0], "node_rps": 10, "most_wait_s": 2},
            "A queue that takes exactly `most_wait_s` to clear is allowed.",
        ),
        EdgeCase(
            {"arrivals": [3, 5, 2], "node_rps": 10, "most_wait_s": 2},
            "Light traffic needs only one node.",
        ),
    ],
    mistakes=[
        Mistake(
            "sized for the mean",
            lambda arrivals, node_rps, most_wait_s: math.ceil(np.mean(arrivals) / node_rps),
            "That fleet keeps up on average, but falls far behind during a burst. Follow the queue "
            "from each second to the next.",
        ),
        Mistake(
            "sized for the busiest second",
            lambda arrivals, node_rps, most_wait_s: math.ceil(max(arrivals) / node_rps),
            "That fleet never lets any request wait. A short wait is allowed, so a smaller fleet "
            "can catch up after a burst.",
        ),
        Mistake(
            "forgot the queue each second",
            _searched(lambda arrivals, rps: max(arrivals) - rps),
            "That judges each second alone. Requests left waiting at the end of one second are "
            "still there in the next.",
        ),
        Mistake(
            "saved up idle time",
            _searched(lambda arrivals, rps: np.cumsum(np.subtract(arrivals, rps)).max()),
            "That lets the queue go below zero, as if a quiet second could serve requests that "
            "have not yet arrived. Stop it at zero.",
        ),
        Mistake(
            "never worked off the queue",
            _searched(lambda arrivals, rps: np.subtract(arrivals, rps).clip(min=0).sum()),
            "In that count the queue only ever grows. In a quiet second, the fleet uses its spare "
            "time on the requests that are waiting.",
        ),
        Mistake(
            "emptied the queue in any quiet second",
            _searched(lambda arrivals, rps: _longest_run(np.subtract(arrivals, rps))),
            "That empties the whole queue as soon as one second is quiet. The fleet can clear only "
            "as many requests as it has time left for.",
        ),
        Mistake(
            "looked only at the end",
            _searched(lambda arrivals, rps: _queues(arrivals, rps)[-1]),
            "That looks at the queue only after the last second. The limit applies at the end of "
            "every second, so keep track of the longest queue.",
        ),
        Mistake(
            "judged the average queue",
            _searched(lambda arrivals, rps: _queues(arrivals, rps).mean()),
            "That judges the average queue. The limit applies at the end of every second, so "
            "judge the longest.",
        ),
        Mistake(
            "measured the queue before serving",
            _searched(allowed=lambda nodes, rps, wait_s: nodes * rps * (wait_s - 1)),
            "That measures the queue before the fleet has done that second's work. Measure what "
            "is left at the end of the second.",
        ),
        Mistake(
            "one node clears the queue",
            _searched(allowed=lambda _, rps, wait_s: rps * wait_s),
            "That limit on the queue is too tight. The whole fleet works on the queue, so how "
            "many requests can it clear in `most_wait_s` seconds?",
        ),
        Mistake(
            "compared requests with seconds",
            _searched(allowed=lambda _nodes, _rps, wait_s: wait_s),
            "That compares a number of requests with a number of seconds. Work out how long the "
            "fleet would take to clear the queue.",
        ),
        Mistake(
            "the last fleet that fails",
            lambda **log: _nodes(**log) - 1,
            "That is the largest fleet that fails. Return the first that holds.",
        ),
        Mistake(
            "one node too many",
            lambda **log: _nodes(**log) + 1,
            "That fleet holds, and so does one with a node fewer. Does your loop add a node after "
            "it has found the answer?",
        ),
    ],
    hints=(
        "Work the example by hand with one node. How many requests are left waiting at the end of "
        "each second, and how long would that node take to clear them?",
        "Write a helper that returns the longest queue for one size of fleet. Then try 1 node, "
        "2 nodes and so on, until one is good enough.",
        "Each second, add the arrivals to the queue and take off what the fleet can serve, but "
        "never go below zero. A fleet holds if its longest queue, divided by what it serves in a "
        "second, is at most `most_wait_s`.",
    ),
)
