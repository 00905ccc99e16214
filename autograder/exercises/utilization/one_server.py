"""The wait at one queue, by formula and by simulation, and a target from a waiting budget."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import queueing
from gpuplan.lengths import Pareto

Array = NDArray[np.float64]


def _draw_utilization(rng: Generator) -> float:
    return int(rng.integers(30, 97)) / 100


def _draw_server(rng: Generator) -> Inputs:
    return {"utilization": _draw_utilization(rng), "service_ms": int(rng.integers(50, 600))}


MEAN_WAIT = Task(
    name="mean_wait_ms",
    points=1,
    unit="ms",
    draw=_draw_server,
    answer=queueing.mean_wait_ms,
    library=[queueing.mean_wait_ms],
    abs_tol=1,  # whole milliseconds pass, as in the example
    edge_cases=[
        EdgeCase(
            {"utilization": 1.0, "service_ms": 200},
            "With no idle time, a queue is never cleared. Test for 1 or more before you divide, "
            "and return the number that the task names, without quotation marks.",
        ),
        EdgeCase(
            {"utilization": 1.2, "service_ms": 200},
            "Here work arrives faster than it can be done. Does your test catch utilizations "
            "above 1, as well as 1 itself?",
        ),
    ],
    mistakes=[
        Mistake(
            "included the service",
            lambda utilization, service_ms: service_ms / (1 - utilization),
            "That is the wait plus the service itself. The wait ends when service starts.",
        ),
        Mistake(
            "in proportion to utilization",
            lambda utilization, service_ms: service_ms * utilization,
            "That grows only in proportion to the load. Divide by (1 − ρ), brackets and all.",
        ),
        Mistake(
            "left out the service time",
            lambda utilization, service_ms: queueing.mean_wait_ms(utilization, 1),
            "That is the wait counted in service times. Convert it to milliseconds.",
        ),
        Mistake(
            "ratio upside down",
            lambda utilization, service_ms: queueing.mean_wait_ms(1 - utilization, service_ms),
            "The ratio is upside down: it gives a busier server a shorter wait.",
        ),
        Mistake(
            "added the service time to the ratio",
            lambda utilization, service_ms: service_ms + queueing.mean_wait_ms(utilization, 1),
            "That adds the service time to ρ / (1 − ρ). The formula multiplies them.",
        ),
        Mistake(
            "subtracted the wrong way round",
            lambda utilization, service_ms: -queueing.mean_wait_ms(utilization, service_ms),
            "That wait is negative. The idle share is 1 − ρ, not ρ − 1.",
        ),
        Mistake(
            "took utilization for a percentage",
            lambda utilization, service_ms: queueing.mean_wait_ms(utilization / 100, service_ms),
            "That treats utilization as a percentage. It is already a share, such as 0.6.",
        ),
        Mistake(
            "multiplied by the idle share",
            lambda utilization, service_ms: service_ms * utilization * (1 - utilization),
            "That multiplies by the idle share. Less idle time means a longer wait, so divide.",
        ),
        Mistake(
            "halved the wait",
            lambda utilization, service_ms: queueing.mean_wait_ms(utilization, service_ms / 2),
            "That is the wait when all service times are equal. Exponential ones need no halving.",
        ),
        Mistake(
            "divided by the service time",
            lambda utilization, service_ms: queueing.mean_wait_ms(utilization, 1 / service_ms),
            "That divides by the service time. Longer service means a longer wait, so multiply.",
        ),
    ],
    hints=(
        "What should happen to the wait as the idle share shrinks towards nothing?",
        "The wait is the service time multiplied by the busy share over the idle share.",
        "Return `math.inf` first if utilization is 1 or more. Otherwise multiply the service "
        "time by utilization and divide by one minus utilization, in brackets.",
    ),
)


def _draw_requests(rng: Generator) -> Inputs:
    count = int(rng.integers(6, 60))
    return {
        "arrival_ms": np.ceil(rng.exponential(250, count)).cumsum(),
        "service_ms": np.ceil(rng.exponential(200, count)),
    }


def _waits_by(
    next_free: Callable[[float, float, float], float], least_ms: float = 0.0
) -> Callable[..., list[float]]:
    """A queue whose server is next free at next_free(free, arrival, service)."""

    def waits(arrival_ms: Array, service_ms: Array) -> list[float]:
        free_ms, waits_ms = 0.0, []
        for arrival, service in zip(arrival_ms, service_ms, strict=True):
            waits_ms.append(max(least_ms, free_ms - arrival))
            free_ms = next_free(free_ms, arrival, service)
        return waits_ms

    return waits


QUEUE_WAITS = Task(
    name="queue_waits_ms",
    points=3,
    unit="ms",
    draw=_draw_requests,
    answer=queueing.queue_waits_ms,
    library=[queueing.queue_waits_ms],
    edge_cases=[
        EdgeCase(
            {"arrival_ms": np.zeros(3), "service_ms": np.array([50.0, 20.0, 10.0])},
            "Requests that arrive together are served in the order given.",
        )
    ],
    mistakes=[
        Mistake(
            "included the service",
            lambda arrival_ms, service_ms: (
                queueing.queue_waits_ms(arrival_ms, service_ms) + service_ms
            ),
            "Each of those runs to the end of the request's service. The wait ends at its start.",
        ),
        Mistake(
            "returned start times",
            lambda arrival_ms, service_ms: (
                queueing.queue_waits_ms(arrival_ms, service_ms) + arrival_ms
            ),
            "Those are the times at which service starts. How long after its arrival is each?",
        ),
        Mistake(
            "forgot the backlog",
            _waits_by(lambda _, arrival, service: arrival + service),
            "That lets each request finish as if it had not waited, so no backlog builds. "
            "The server is next free one service time after the request starts.",
        ),
        Mistake(
            "worked ahead while idle",
            _waits_by(lambda free, _, service: free + service),
            "That lets the server work on a request before it has arrived. An idle server cannot "
            "work ahead, so a request starts no earlier than its own arrival.",
        ),
        Mistake(
            "negative waits",
            _waits_by(lambda free, arrival, service: max(free, arrival) + service, -math.inf),
            "Some of those waits are negative. How long does a request wait at an idle server?",
        ),
        Mistake(
            "returned inside the loop",
            lambda arrival_ms, service_ms: [0.0],
            "That is the first request's wait alone. Is your `return` inside the loop?",
        ),
        Mistake(
            "returned the mean",
            lambda **requests: queueing.queue_waits_ms(**requests).mean(),
            "That is the mean wait. Return one wait for each request.",
        ),
        Mistake(
            "arrivals read as gaps",
            lambda arrival_ms, service_ms: queueing.queue_waits_ms(arrival_ms.cumsum(), service_ms),
            "That reads `arrival_ms` as the gaps between requests. They are times on the clock.",
        ),
        Mistake(
            "returned finish times",
            lambda arrival_ms, service_ms: (
                queueing.queue_waits_ms(arrival_ms, service_ms) + arrival_ms + service_ms
            ),
            "Those are the times at which the requests finish. A wait runs from a request's "
            "arrival to the start of its service.",
        ),
        Mistake(
            "never made the server busy",
            lambda arrival_ms, service_ms: np.zeros(len(arrival_ms)),
            "Nobody waits in that queue. Set the time at which the server is next free once, "
            "before the loop. After each request, move it to that request's start plus its "
            "service time.",
        ),
        Mistake(
            "took the service time for the finish",
            _waits_by(lambda _free, _arrival, service: service),
            "That treats a service time as a time on the clock. Add it to the request's start.",
        ),
        Mistake(
            "left out the first request",
            lambda **requests: queueing.queue_waits_ms(**requests)[1:],
            "The first request is missing. It does not wait, but it needs its 0 in the list.",
        ),
        Mistake(
            "waited for its own service",
            lambda arrival_ms, service_ms: queueing.queue_waits_ms(
                arrival_ms, np.roll(service_ms, -1)
            ),
            "That makes each request wait for its own service time. It waits for the request "
            "before it, so look at your indices.",
        ),
        Mistake(
            "returned the total",
            lambda **requests: queueing.queue_waits_ms(**requests).sum(),
            "That is the sum of the waits. Return one wait for each request.",
        ),
        Mistake(
            "kept only the last wait",
            lambda **requests: queueing.queue_waits_ms(**requests)[-1],
            "That is the last request's wait alone. Make the list before the loop, and indent the "
            "`append` so that it is inside the loop.",
        ),
        Mistake(
            "started before the arrival",
            _waits_by(lambda free, _, service: free + service, -math.inf),
            "That starts each request as soon as the server is free, even before it has arrived. "
            "It starts at the later of those two times.",
        ),
        Mistake(
            "added the start to the free time",
            _waits_by(lambda free, arrival, service: free + max(free, arrival) + service),
            "That adds each finish to the last one. A finish is already a time on the clock, so "
            "use `=`, not `+=`.",
        ),
    ],
    hints=(
        "Work the example by hand. What single number must you carry from one request to the next?",
        "Keep the time at which the server is next free. A request starts at that time or at its "
        "own arrival, whichever is later.",
        "Loop over `zip(arrival_ms, service_ms)`. Find the start, append start minus arrival to a "
        "list, and move the free time to the start plus the service time.",
    ),
)


def _draw_sample(rng: Generator) -> Inputs:
    prompts = Pareto(rng.uniform(1.1, 2.2), int(rng.integers(40, 200)), 8192)
    return {
        "utilization": _draw_utilization(rng),
        "service_ms": prompts.sample(rng, 200).astype(float),
    }


def _sample_wait(cv2: Callable[[Array], float]) -> Callable[..., float]:
    return lambda utilization, service_ms: queueing.mean_wait_ms(
        utilization, service_ms.mean(), service_cv2=cv2(service_ms)
    )


def _cv2(service_ms: Array) -> float:
    return service_ms.var() / service_ms.mean() ** 2


def _scaled_wait(name: str, message: str, factor: Callable[[float, Array], Any]) -> Mistake:
    """A mistake that multiplies the right wait by `factor(utilization, service_ms)`."""

    def wrong(utilization: float, service_ms: Array) -> float:
        return _sample_wait(_cv2)(utilization, service_ms) * factor(utilization, service_ms)

    return Mistake(name, wrong, message)


UNEVEN_WAIT = Task(
    name="uneven_wait_ms",
    points=2,
    unit="ms",
    draw=_draw_sample,
    answer=_sample_wait(_cv2),
    also_right=[_sample_wait(lambda ms: ms.var(ddof=1) / ms.mean() ** 2)],
    library=[queueing.mean_wait_ms],
    abs_tol=1,  # whole milliseconds pass, as in the example
    mistakes=[
        Mistake(
            "ignored the variance",
            _sample_wait(lambda _: 1),
            "That is the wait for exponential service. These service times have their own c².",
        ),
        Mistake(
            "c in place of c²",
            _sample_wait(lambda ms: math.sqrt(_cv2(ms))),
            "That uses the standard deviation over the mean, which is c. The formula needs c².",
        ),
        Mistake(
            "mean not squared",
            _sample_wait(lambda ms: ms.var() / ms.mean()),
            "That divides the variance by the mean. c² divides it by the square of the mean.",
        ),
        Mistake(
            "did not halve",
            _sample_wait(lambda ms: 2 * _cv2(ms) + 1),
            "That is twice the wait. With c² = 1 the extra factor should come to 1.",
        ),
        Mistake(
            "standard deviation for variance",
            _sample_wait(lambda ms: ms.std() / ms.mean() ** 2),
            "That has the standard deviation where c² needs its square, the variance.",
        ),
        Mistake(
            "squared c² again",
            _sample_wait(lambda ms: _cv2(ms) ** 2),
            "The variance over the squared mean is already c². Do not square it again.",
        ),
        Mistake(
            "a wait for each service time",
            lambda utilization, service_ms: (
                _sample_wait(_cv2)(utilization, service_ms) * service_ms / service_ms.mean()
            ),
            "That multiplies by the whole array. The formula starts from the mean service time.",
        ),
        Mistake(
            "mean square for variance",
            _sample_wait(lambda ms: _cv2(ms) + 1),
            "That factor is 1 + c² / 2. Check the brackets in (1 + c²) / 2, and that equal times "
            "give c² = 0.",
        ),
        _scaled_wait(
            "left out the 1",
            "That factor is c² / 2, which gives no wait for equal times. Add 1 before you halve.",
            lambda _, ms: _cv2(ms) / (1 + _cv2(ms)),
        ),
        _scaled_wait(
            "started from the median",
            "That starts from the median service time. The formula needs the mean.",
            lambda _, ms: np.median(ms) / ms.mean(),
        ),
        _scaled_wait(
            "left out the service time",
            "That is the wait counted in service times. Multiply it by the mean service time.",
            lambda _, ms: 1 / ms.mean(),
        ),
        _scaled_wait(
            "started from the total",
            "That starts from the sum of the service times. The formula needs their mean.",
            lambda _, ms: len(ms),
        ),
        _scaled_wait(
            "left out the idle share",
            "That grows only in proportion to the load. Divide by (1 − ρ) as well.",
            lambda utilization, _: 1 - utilization,
        ),
        _scaled_wait(
            "left out the busy share",
            "That has 1 / (1 − ρ) where the formula has ρ / (1 − ρ).",
            lambda utilization, _: 1 / utilization,
        ),
        Mistake(
            "included the service",
            lambda utilization, service_ms: (
                _sample_wait(_cv2)(utilization, service_ms) + service_ms.mean()
            ),
            "That is the wait plus the service itself. The wait ends when service starts.",
        ),
        Mistake(
            "variance for c²",
            _sample_wait(lambda ms: ms.var()),
            "That uses the variance as c². Divide it by the square of the mean first.",
        ),
        Mistake(
            "divided by the mean square",
            _sample_wait(lambda ms: ms.var() / np.mean(ms**2)),
            "That divides by the mean of the squares. Take the mean first, and then square it.",
        ),
        _scaled_wait(
            "c² for the whole factor",
            "That multiplies by c² alone, which gives no wait for equal times. The factor is (1 + "
            "c²) / 2.",
            lambda _, ms: 2 * _cv2(ms) / (1 + _cv2(ms)),
        ),
    ],
    hints=(
        "The formula needs two figures from the sample. Which?",
        "`service_ms.mean()` and `service_ms.var()` give c². Check that equal times give 0.",
        "Divide the variance by the square of the mean. Then multiply the wait of task 1, at the "
        "mean service time, by half of one plus that ratio.",
    ),
)


def _draw_budget(rng: Generator) -> Inputs:
    return {
        "budget_ms": 10 * int(rng.integers(10, 120)),
        "service_ms": 10 * int(rng.integers(5, 40)),
        "cv2": int(rng.integers(0, 60)) / 10,
    }


def _target(budget_ms: float, service_ms: float, cv2: float) -> float:
    return queueing.utilization_for_budget(budget_ms, service_ms, service_cv2=cv2)


TARGET_UTILIZATION = Task(
    name="target_utilization",
    points=2,
    draw=_draw_budget,
    answer=_target,
    library=[queueing.utilization_for_budget, queueing.pooled_utilization_for_budget],
    abs_tol=0.0101,  # a whole percent passes, as in the example
    mistakes=[
        Mistake(
            "ignored c²",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, service_ms, 1),
            "That is the target for exponential service. Uneven service spends the budget sooner.",
        ),
        Mistake(
            "did not halve",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, 2 * service_ms, cv2),
            "That uses 1 + c² where the formula has half of it.",
        ),
        Mistake(
            "squared c² again",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, service_ms, cv2**2),
            "That squares `cv2`, which is already c².",
        ),
        Mistake(
            "took the service out of the budget",
            lambda budget_ms, service_ms, cv2: np.divide(
                budget_ms - service_ms, budget_ms + service_ms * (cv2 - 1) / 2
            ),
            "That subtracts the service time from `budget_ms`, which is already for waiting alone.",
        ),
        Mistake(
            "stopped at the ratio",
            lambda budget_ms, service_ms, cv2: 2 * budget_ms / (service_ms * (1 + cv2)),
            "That is ρ / (1 − ρ). One more step of algebra gives ρ itself.",
        ),
        Mistake(
            "returned the idle share",
            lambda **inputs: 1 - _target(**inputs),
            "That is the idle share. A larger budget should allow a higher utilization.",
        ),
        Mistake(
            "returned a percentage",
            lambda **inputs: 100 * _target(**inputs),
            "That is a percentage. Return a share between 0 and 1.",
        ),
        Mistake(
            "halved only c²",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, service_ms, cv2 + 1),
            "That factor is 1 + c² / 2. Add 1 to c² first, and halve the sum.",
        ),
        Mistake(
            "left out the 1",
            lambda budget_ms, service_ms, cv2: budget_ms / (budget_ms + service_ms * cv2 / 2),
            "That factor is c² / 2. The formula adds 1 to c² before it halves.",
        ),
        Mistake(
            "took the root of c²",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, service_ms, math.sqrt(cv2)),
            "That takes the square root of `cv2`. The formula uses c² just as it is given.",
        ),
        Mistake(
            "multiplied the budget by the factor",
            lambda budget_ms, service_ms, cv2: _target(budget_ms * (1 + cv2) / 2, service_ms, 1),
            "That lets uneven service raise the target. To move (1 + c²) / 2 to the budget's side "
            "of the equation, divide by it.",
        ),
        Mistake(
            "added the service to the budget",
            lambda budget_ms, service_ms, cv2: _target(budget_ms + service_ms, service_ms, cv2),
            "That adds the service time to `budget_ms`. Set the wait alone equal to the budget.",
        ),
        Mistake(
            "lost a sign",
            lambda budget_ms, service_ms, cv2: np.divide(
                budget_ms, service_ms * (1 + cv2) / 2 - budget_ms
            ),
            "A sign was lost. When a term moves across the equals sign, its sign changes.",
        ),
        Mistake(
            "solved for the wrong wait",
            lambda budget_ms, service_ms, cv2: 1 - service_ms * (1 + cv2) / 2 / budget_ms,
            "That solves 1 / (1 − ρ) for ρ. The formula has ρ on top as well: ρ / (1 − ρ).",
        ),
        Mistake(
            "capped the ratio",
            lambda budget_ms, service_ms, cv2: min(1, 2 * budget_ms / (service_ms * (1 + cv2))),
            "That is ρ / (1 − ρ), cut off at 1. One more step of algebra gives ρ itself.",
        ),
        Mistake(
            "stopped at the inverse ratio",
            lambda budget_ms, service_ms, cv2: service_ms * (1 + cv2) / 2 / budget_ms,
            "That is (1 − ρ) / ρ. One more step of algebra gives ρ itself.",
        ),
        Mistake(
            "left out the service time",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, 1, cv2),
            "That leaves out `service_ms`. The wait is in proportion to it.",
        ),
        Mistake(
            "c² for the whole factor",
            lambda budget_ms, service_ms, cv2: budget_ms / (budget_ms + service_ms * cv2),
            "That multiplies the service time by c² alone. The factor is (1 + c²) / 2.",
        ),
        Mistake(
            "scaled the exponential target",
            lambda budget_ms, service_ms, cv2: _target(budget_ms, service_ms, 1) / ((1 + cv2) / 2),
            "That divides the finished target by (1 + c²) / 2. The factor scales the wait, so put "
            "it in before you solve for ρ.",
        ),
    ],
    hints=(
        "Set the wait equal to the budget. What must ρ / (1 − ρ) be?",
        "If ρ / (1 − ρ) is 1.5, then ρ is 1.5 / 2.5. Why?",
        "Multiply the service time by half of one plus c², and divide the budget by that. Call "
        "the result r; the utilization is r over one plus r.",
    ),
)
