"""A fleet's target utilization: from its bursts, its forecast errors, or an outage."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task

Array = NDArray[np.float64]


def _draw_burst(rng: Generator) -> Inputs:
    """Two minutes with one burst, which has been cleared before the end."""
    rates_rps = np.full(120, rng.uniform(60, 300))
    start = int(rng.integers(20, 50))
    rates_rps[start : start + int(rng.integers(6, 20))] *= rng.uniform(2.5, 4)
    arrivals = rng.poisson(rates_rps)
    capacity_rps, wait_limit_s = int(rng.integers(8, 21)), int(rng.integers(2, 6))
    nodes = _needed_rps(arrivals, wait_limit_s) / capacity_rps
    if abs(nodes - round(nodes)) < 0.1:  # a queue just at its limit is left to the edge case
        return _draw_burst(rng)
    return {"arrivals": arrivals, "capacity_rps": capacity_rps, "wait_limit_s": wait_limit_s}


def _fleet(arrivals: Array, capacity_rps: float, needed_rps: float) -> dict[str, float]:
    nodes = math.ceil(needed_rps / capacity_rps)
    return {"nodes": nodes, "target": float(arrivals.mean() / (nodes * capacity_rps))}


def _stretches(arrivals: Array) -> tuple[Array, Array]:
    """The requests in every run of consecutive seconds, and its length."""
    totals = np.r_[0, np.cumsum(arrivals)]
    start, end = np.triu_indices(len(totals), 1)
    return totals[end] - totals[start], 1.0 * (end - start)


def _needed_rps(arrivals: NDArray[Any], wait_limit_s: float) -> float:
    """The queue keeps to its limit if each stretch is served within that long of its end."""
    requests, seconds = _stretches(arrivals)
    return float(np.max(requests / (seconds + wait_limit_s)))


def _for_bursts(arrivals: Array, capacity_rps: float, wait_limit_s: float) -> dict[str, float]:
    return _fleet(arrivals, capacity_rps, _needed_rps(arrivals, wait_limit_s))


def _for_queue_of(arrivals: Array, most_requests: float) -> float:
    requests, seconds = _stretches(arrivals)
    return float(np.max((requests - most_requests) / seconds))


def _with_one_queue(arrivals: Array, capacity_rps: float, wait_limit_s: float) -> float:
    """The fleet's rate if each fleet that is tried inherits the queue that the last one left."""
    fleet_rps, queue = 0.0, 0.0
    while True:
        fleet_rps += capacity_rps
        net = np.cumsum(arrivals - fleet_rps)
        queues = net - np.minimum(np.minimum.accumulate(net), -queue)
        if queues.max() <= fleet_rps * wait_limit_s:
            return fleet_rps
        queue = queues[-1]


def _sized_for(name: str, message: str, needed_rps: Callable[..., float]) -> Mistake:
    """The fleet for `needed_rps(arrivals, capacity_rps, wait_limit_s)`."""

    def wrong(arrivals: Array, capacity_rps: float, wait_limit_s: float) -> dict[str, float]:
        return _fleet(arrivals, capacity_rps, needed_rps(arrivals, capacity_rps, wait_limit_s))

    return Mistake(name, wrong, message)


def _target_of(name: str, message: str, target: Callable[..., float]) -> Mistake:
    """The right fleet, with `target(right_target, arrivals, nodes)` as its target."""

    def wrong(**inputs: Any) -> dict[str, float]:
        right = _for_bursts(**inputs)
        return right | {"target": target(right["target"], inputs["arrivals"], right["nodes"])}

    return Mistake(name, wrong, message)


FLEET_FOR_BURSTS = Task(
    name="fleet_for_bursts",
    points=2,
    unit={"nodes": "nodes"},
    draw=_draw_burst,
    answer=_for_bursts,
    max_lines=2_000_000,
    abs_tol={"target": 0.0051},  # two decimal places pass
    draws=5,
    library=[],
    edge_cases=[
        EdgeCase(
            {"arrivals": np.array([0, 40, 0, 0]), "capacity_rps": 10, "wait_limit_s": 1},
            "A queue that takes exactly `wait_limit_s` to work off is within the limit.",
        )
    ],
    mistakes=[
        _sized_for(
            "sized for the mean rate",
            "That fleet keeps up on average, but its queue is too long during the burst. Test "
            "the queue after every second, and not only after the last.",
            lambda arrivals, _capacity, _limit: arrivals.mean(),
        ),
        _sized_for(
            "sized for the busiest second",
            "That fleet never has a queue. A short queue is allowed, so fewer nodes will do.",
            lambda arrivals, _capacity, _limit: arrivals.max(),
        ),
        _sized_for(
            "carried nothing over",
            "That looks at each second alone. Requests that are left over from one second are "
            "still in the queue in the next.",
            lambda arrivals, _capacity, limit_s: arrivals.max() / (1 + limit_s),
        ),
        _sized_for(
            "let the queue go negative",
            "That saves up the quiet seconds and spends them on the burst. A fleet cannot serve "
            "requests before they arrive, so the queue stops at 0.",
            lambda arrivals, _capacity, limit_s: np.max(
                arrivals.cumsum() / (np.arange(1, len(arrivals) + 1) + limit_s)
            ),
        ),
        _sized_for(
            "tested only the last second",
            "That tests the queue only at the end, when the burst has been cleared. Keep its "
            "longest length.",
            lambda arrivals, _capacity, limit_s: np.max(
                arrivals[::-1].cumsum() / (np.arange(1, len(arrivals) + 1) + limit_s)
            ),
        ),
        _sized_for(
            "compared requests with seconds",
            "That compares the queue, in requests, with a limit in seconds. How many requests "
            "does the fleet complete in that many seconds?",
            lambda arrivals, _capacity, limit_s: _for_queue_of(arrivals, limit_s),
        ),
        _sized_for(
            "cleared the queue with one node",
            "That allows only the queue that one node could clear in time. All the nodes share it.",
            lambda arrivals, capacity, limit_s: _for_queue_of(arrivals, capacity * limit_s),
        ),
        _sized_for(
            "measured the queue before serving",
            "That measures the queue before the second's work is done. Add the arrivals, take "
            "away what the fleet completes, and then measure it.",
            lambda arrivals, _capacity, limit_s: _needed_rps(arrivals, limit_s - 1),
        ),
        _sized_for(
            "returned one node too many",
            "That is one node more than is needed. Stop at the first fleet that passes.",
            lambda arrivals, capacity, limit_s: _needed_rps(arrivals, limit_s) + capacity,
        ),
        _sized_for(
            "returned one node too few",
            "That is the last fleet that failed. Return the first that passes.",
            lambda arrivals, capacity, limit_s: _needed_rps(arrivals, limit_s) - capacity,
        ),
        _target_of(
            "took the target from the busiest second",
            "That target uses the busiest second. Use the mean rate over all the seconds.",
            lambda target, arrivals, _nodes: target * arrivals.max() / arrivals.mean(),
        ),
        _target_of(
            "took the total for the rate",
            "That target uses the total of the arrivals. Use their mean, which is a rate.",
            lambda target, arrivals, _nodes: target * len(arrivals),
        ),
        _target_of(
            "divided by one node's capacity",
            "That target divides by one node's capacity. Divide by the whole fleet's.",
            lambda target, _arrivals, nodes: target * nodes,
        ),
        _target_of(
            "target upside down",
            "That target is capacity over load. Utilization is load over capacity.",
            lambda target, _arrivals, _nodes: 1 / target,
        ),
        _target_of(
            "gave a percentage",
            "That target is a percentage. Return a share between 0 and 1.",
            lambda target, _arrivals, _nodes: 100 * target,
        ),
        _sized_for(
            "kept the last fleet's queue",
            "That starts each fleet with the queue that the last one left. Set the queue back to "
            "0 for every fleet that you try.",
            _with_one_queue,
        ),
        _sized_for(
            "always allowed one second",
            "That allows one second's work in the queue. Use `wait_limit_s`.",
            lambda arrivals, _capacity, _limit: _needed_rps(arrivals, 1),
        ),
        _sized_for(
            "tested only the first second",
            "That fleet passes the first second. Is your `return` inside the loop over the "
            "seconds?",
            lambda arrivals, _capacity, limit_s: arrivals[0] / (1 + limit_s),
        ),
        _target_of(
            "took the target from the median",
            "That target uses the median second, which leaves out the burst. Use the mean.",
            lambda target, arrivals, _nodes: target * np.median(arrivals) / arrivals.mean(),
        ),
        _target_of(
            "divided by the nodes alone",
            "That target is the requests/s on each node. Divide by a node's capacity as well.",
            lambda _target, arrivals, nodes: arrivals.mean() / nodes,
        ),
        _sized_for(
            "never formed a queue",
            "That passes the first fleet, of one node. Does your queue ever grow? `max(queue, 0)` "
            "keeps it from going below 0, and `min` would keep it from going above.",
            lambda _arrivals, capacity, _limit: capacity,
        ),
        _target_of(
            "multiplied by the capacity",
            "That target multiplies by a node's capacity. Put the fleet's capacity in brackets "
            "before you divide by it.",
            lambda target, arrivals, nodes: (arrivals.mean() / nodes) ** 2 / target,
        ),
    ],
    hints=(
        "Start with a smaller question: for a given fleet, how long does the queue get?",
        "Go through the seconds, keeping the queue's length. It can never be below 0. The fleet "
        "passes if its longest queue is no more than it completes in `wait_limit_s` seconds.",
        "Try 1 node, then 2, and so on. For each, loop over `arrivals`: add the count, subtract "
        "the fleet's rate, stop at 0, and remember the largest. Return the first fleet that "
        "passes, with the mean of `arrivals` divided by that fleet's rate.",
    ),
)


def _draw_forecasts(rng: Generator) -> Inputs:
    """Some forecasts were far too high, and the service has grown, so shares and sizes differ."""
    too_low = 1.03 + rng.uniform(0.03, 0.09, 6).cumsum()
    ratios = rng.permutation(np.r_[too_low, rng.uniform(0.55, 0.98, int(rng.integers(3, 7)))])
    forecast_rps = np.rint(rng.uniform(40, 90) * 1.2 ** np.arange(len(ratios)))
    return {
        "forecast_rps": forecast_rps,
        "actual_rps": np.rint(forecast_rps * ratios),
        "misses_allowed": int(rng.integers(1, 4)),
    }


def _from_errors(forecast_rps: Array, actual_rps: Array, misses_allowed: int) -> float:
    return min(1.0, float(np.sort(forecast_rps / actual_rps)[misses_allowed]))


def _from_ratios(name: str, message: str, target: Callable[[Array, int], Any]) -> Mistake:
    """`target(ratios, misses_allowed)`, where the ratios are actual / forecast, highest first."""

    def wrong(forecast_rps: Array, actual_rps: Array, misses_allowed: int) -> float:
        return float(target(np.sort(actual_rps / forecast_rps)[::-1], misses_allowed))

    return Mistake(name, wrong, message)


def _ranked_in_rps(forecast_rps: Array, actual_rps: Array, misses_allowed: int) -> float:
    chosen = np.argsort(forecast_rps - actual_rps)[misses_allowed]
    return float(forecast_rps[chosen] / actual_rps[chosen])


def _history(actual_rps: list[float], misses_allowed: int) -> Inputs:
    return {
        "forecast_rps": np.full(len(actual_rps), 100.0),
        "actual_rps": np.array(actual_rps),
        "misses_allowed": misses_allowed,
    }


TARGET_FROM_ERRORS = Task(
    name="target_from_errors",
    points=3,
    draw=_draw_forecasts,
    answer=_from_errors,
    abs_tol=0.0051,  # two decimal places pass
    library=[],
    edge_cases=[
        EdgeCase(
            _history([80.0, 90.0, 130.0], 1),
            "When the peaks that must be covered all came in below their forecasts, the target "
            "still cannot be above 1.",
        ),
        EdgeCase(_history([110.0, 140.0, 95.0], 0), "With no misses allowed, every peak must fit."),
    ],
    mistakes=[
        _from_ratios(
            "subtracted the error from 1",
            "That subtracts the error from 1. At a target of 0.5, how far above the forecast can "
            "the peak go? It is more than 50%, so divide instead.",
            lambda ratios, misses: 2 - ratios[misses],
        ),
        _from_ratios(
            "covered the worst peak",
            "That covers every past peak. You may leave `misses_allowed` of them uncovered.",
            lambda ratios, _: 1 / ratios[0],
        ),
        _from_ratios(
            "subtracted the worst error from 1",
            "That subtracts the worst error from 1. Leave `misses_allowed` peaks uncovered, and "
            "work out a fleet's capacity by dividing the forecast by the target.",
            lambda ratios, _: 2 - ratios[0],
        ),
        _from_ratios(
            "covered the mean error",
            "That covers the average error, and about half of the peaks were worse than that. "
            "Put the errors in order, and choose one by its place.",
            lambda ratios, _: min(1, 1 / ratios.mean()),
        ),
        _from_ratios(
            "allowed one miss too few",
            "That allows one miss too few. A peak that exactly fills the fleet is not a miss, "
            "and positions count from 0.",
            lambda ratios, misses: 1 / ratios[misses - 1],
        ),
        _from_ratios(
            "allowed one miss too many",
            "That allows one miss too many. With none allowed, which peak should you pick?",
            lambda ratios, misses: 1 / ratios[misses + 1],
        ),
        _from_ratios(
            "counted from the wrong end",
            "That starts from the peaks that came in lowest. The misses are those that came in "
            "furthest above their forecasts, so check the order of your sort and of your ratio.",
            lambda ratios, misses: min(1, 1 / ratios[::-1][misses]),
        ),
        _from_ratios(
            "divided the wrong way round",
            "That is a peak over its forecast, for a peak that came in low. The target that just "
            "covers a peak is its forecast over the peak.",
            lambda ratios, misses: ratios[::-1][misses],
        ),
        _from_ratios(
            "counted high forecasts as misses",
            "That counts a forecast that was too high as an error to cover. It wasted money, but "
            "the fleet was large enough.",
            lambda ratios, misses: 1 / (1 + np.sort(np.abs(ratios - 1))[::-1][misses]),
        ),
        _from_ratios(
            "returned the factor",
            "That is how many times the forecast the fleet must carry. What share of such a "
            "fleet does the forecast use?",
            lambda ratios, misses: ratios[misses],
        ),
        _from_ratios(
            "returned the error",
            "That is the error to be covered. Turn it into the share of the fleet that the "
            "forecast would use.",
            lambda ratios, misses: ratios[misses] - 1,
        ),
        _from_ratios(
            "measured the error against the actual peak",
            "That takes the error as a share of the actual peak. The fleet was sized from the "
            "forecast, so take it as a share of the forecast.",
            lambda ratios, misses: 1 / (2 - 1 / ratios[misses]),
        ),
        _from_ratios(
            "interpolated a quantile",
            "That falls between two past peaks, as `np.quantile` does. The highest target is the "
            "one at which a particular peak just fits, so sort them and pick it.",
            lambda ratios, misses: 1 / np.quantile(ratios, 1 - misses / len(ratios)),
        ),
        _from_ratios(
            "gave a percentage",
            "That is a percentage. Return a share between 0 and 1.",
            lambda ratios, misses: 100 / ratios[misses],
        ),
        Mistake(
            "ranked the errors in requests a second",
            _ranked_in_rps,
            "That ranks the errors in requests/s. The fleet grows with the forecast, so what "
            "matters is each error as a share of its forecast.",
        ),
        Mistake(
            "did not sort",
            lambda forecast_rps, actual_rps, misses_allowed: min(
                1, forecast_rps[misses_allowed] / actual_rps[misses_allowed]
            ),
            "That picks a peak by its date. Sort first, and note that `np.sort` returns a sorted "
            "copy and leaves its argument as it was.",
        ),
        Mistake(
            "sorted the two arrays apart",
            lambda forecast_rps, actual_rps, misses_allowed: _from_errors(
                np.sort(forecast_rps), np.sort(actual_rps), misses_allowed
            ),
            "That sorts the forecasts and the peaks apart, so a peak meets another period's "
            "forecast. Divide first, and then sort.",
        ),
        Mistake(
            "compared the totals",
            lambda forecast_rps, actual_rps, **_: min(1, forecast_rps.sum() / actual_rps.sum()),
            "That compares the totals, so a quiet period hides a busy one. Each period is a miss "
            "or not by itself.",
        ),
        _from_ratios(
            "averaged the covered peaks",
            "That averages the peaks that must be covered. Every one of them must fit, so take "
            "the hardest.",
            lambda ratios, misses: min(1, np.mean(1 / ratios[misses:])),
        ),
        _from_ratios(
            "always returned 1",
            "That is always 1, which covers no peak above its forecast. Pick from the end of the "
            "sorted list where the peaks came in highest, and use `min`, not `max`, to stay at or "
            "under 1.",
            lambda _ratios, _misses: 1,
        ),
    ],
    hints=(
        "Take one past peak. What is the highest target at which the fleet would have carried it?",
        "A forecast of 100 at a target of 0.8 buys a capacity of 125. So each past peak has a "
        "target at which it only just fits, and at any higher target it is a miss.",
        "Divide each forecast by its actual peak, and sort the results from lowest to highest. "
        "Skip the first `misses_allowed` of them, take the next, and keep it at or under 1.",
    ),
)


def _draw_outage(rng: Generator) -> Inputs:
    return {
        "outage_hours": int(rng.integers(2, 7)),
        "share_down": int(rng.integers(3, 10)) / 10,
        "catch_up_hours": int(rng.integers(8, 25)),
    }


def _for_outage(outage_hours: float, share_down: float, catch_up_hours: float) -> float:
    return 1 - share_down * outage_hours / (outage_hours + catch_up_hours)


def _outage_mistake(name: str, message: str, target: Callable[..., float]) -> Mistake:
    def wrong(outage_hours: float, share_down: float, catch_up_hours: float) -> float:
        return target(outage_hours, share_down, catch_up_hours)

    return Mistake(name, wrong, message)


BATCH_TARGET = Task(
    name="batch_target",
    points=2,
    draw=_draw_outage,
    answer=_for_outage,
    abs_tol=0.0051,  # two decimal places pass
    library=[],
    mistakes=[
        _outage_mistake(
            "stopped the whole fleet",
            "That stops the whole fleet during the outage. Only `share_down` of it stops.",
            lambda outage, _down, catch_up: _for_outage(outage, 1, catch_up),
        ),
        _outage_mistake(
            "swapped the shares up and down",
            "That takes `share_down` for the share that keeps working. It is the share that stops.",
            lambda outage, down, catch_up: _for_outage(outage, 1 - down, catch_up),
        ),
        _outage_mistake(
            "counted all the lost capacity as backlog",
            "That spreads the lost work over `catch_up_hours` alone. Those hours start when the "
            "outage ends, and the fleet's idle share helps during the outage too.",
            lambda outage, down, catch_up: 1 - down * outage / catch_up,
        ),
        _outage_mistake(
            "left the working nodes partly idle",
            "That lets the stopped nodes' work pile up while the others stay partly idle. The "
            "nodes that are still up work flat out during the outage.",
            lambda outage, down, catch_up: catch_up / (catch_up + down * outage),
        ),
        _outage_mistake(
            "allowed no backlog",
            "That is just the share of the fleet that stays up. The fleet may fall behind in the "
            "outage, since all of its nodes then return and catch up.",
            lambda _outage, down, _catch_up: 1 - down,
        ),
        _outage_mistake(
            "stopped new work while catching up",
            "That gives the whole fleet to the backlog after the outage. New work keeps arriving, "
            "so only the idle share is free to clear it.",
            lambda outage, down, catch_up: 1 - down + catch_up / outage,
        ),
        _outage_mistake(
            "always returned 1",
            "A fleet at 100% has no idle time, and so never catches up. New work keeps arriving "
            "after the outage, and only the idle share is free to clear the backlog.",
            lambda _outage, _down, _catch_up: 1.0,
        ),
        _outage_mistake(
            "swapped the two times",
            "The two times are swapped. The backlog grows for `outage_hours`, and shrinks for "
            "`catch_up_hours`.",
            lambda outage, down, catch_up: _for_outage(catch_up, down, outage),
        ),
        _outage_mistake(
            "returned the idle share",
            "That is the share that must be left idle. The target is the share that is used.",
            lambda *outage: 1 - _for_outage(*outage),
        ),
        _outage_mistake(
            "gave a percentage",
            "That is a percentage. Return a share between 0 and 1.",
            lambda *outage: 100 * _for_outage(*outage),
        ),
        _outage_mistake(
            "left out the work done while catching up",
            "That counts only the work done during the outage. The whole fleet also works for "
            "`catch_up_hours`.",
            lambda outage, down, catch_up: outage * (1 - down) / (outage + catch_up),
        ),
        _outage_mistake(
            "let no work arrive in the outage",
            "That is above 1, because it has work arriving for `catch_up_hours` alone. Work "
            "arrives during the outage too.",
            lambda outage, down, catch_up: (outage * (1 - down) + catch_up) / catch_up,
        ),
        _outage_mistake(
            "counted one hour of the outage's work",
            "That counts one hour's work from the nodes that stay up. They work for all of "
            "`outage_hours`.",
            lambda outage, down, catch_up: (1 - down + catch_up) / (outage + catch_up),
        ),
        _outage_mistake(
            "spread the loss over a day",
            "That gives the fleet 24 hours. It has the outage and `catch_up_hours`.",
            lambda outage, down, _catch_up: 1 - down * outage / 24,
        ),
    ],
    hints=(
        "Call the work that the whole fleet can do in an hour 1, and the target u. How much work "
        "arrives in each hour of the outage, and how much is done?",
        "In the outage the backlog grows by u − (1 − `share_down`) an hour. Afterwards it shrinks "
        "by 1 − u an hour. At the highest target, it reaches zero just as time runs out.",
        "Over the outage and the catching up together, all the work that arrives must be done. "
        "Add up the work that the fleet can do in the two periods, and divide by their hours.",
    ),
)
