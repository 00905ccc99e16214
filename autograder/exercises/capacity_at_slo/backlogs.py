"""Counting a backlog, and judging whether it is growing."""

from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from gpuplan.capacity import backlog

RUN_S, WARM_UP_S = 120, 40
# What is said of a run that was misjudged. The drift and the creep are the nearest that a steady
# and a growing backlog come to each other, so a rule's mark does not depend on the draw.
SHAPES = {
    "steady": "It calls a steady backlog growing. This one climbs during the warm-up, as every "
    "backlog does, and then only wanders round a level. Leave out the warm-up, and allow for "
    "the wandering.",
    "drift": "It calls a steady backlog growing. This one is large, and happens to wander from a "
    "little below its level to a little above. Leave out the warm-up, and allow for that much "
    "rise, as a share of the level.",
    "creep": "It misses a growing backlog. This one is small, and its trend only just doubles, "
    "which the wandering partly hides. Ask for a smaller rise, as a share of where it started.",
    "climb": "It misses a growing backlog. This one dips now and then, but is far higher at the "
    "end of the run than at the end of the warm-up. Compare those two parts of the run, and "
    "ask for well under a doubling, since the wandering and any averaging both hide some of it.",
}


def _draw_backlog(rng: Generator) -> Inputs:
    return {
        "arrival_s": np.sort(rng.uniform(0, 40, 300)),
        "e2e_ms": rng.lognormal(np.log(4000), 0.8, 300),
        "at_s": int(rng.integers(10, 35)),
    }


def _backlog(arrival_s: np.ndarray, e2e_ms: np.ndarray, at_s: float) -> int:
    return int(backlog.backlog({"arrival_s": arrival_s, "e2e_ms": e2e_ms}, at_s))


BACKLOG = Task(
    name="backlog",
    points=2,
    unit="requests",
    draw=_draw_backlog,
    answer=_backlog,
    library=[backlog.backlog, backlog.finish_s],
    mistakes=[
        Mistake(
            "added milliseconds to seconds",
            lambda arrival_s, e2e_ms, at_s: _backlog(arrival_s, 1000 * e2e_ms, at_s),
            "That is every request that has arrived, as if none had finished. If you did subtract "
            "them, look at the units: arrivals are in seconds and latencies in milliseconds.",
        ),
        Mistake(
            "counted requests yet to arrive",
            lambda arrival_s, e2e_ms, at_s: (arrival_s + e2e_ms / 1000 > at_s).sum(),
            "That counts everything unfinished, including requests that have not arrived yet.",
        ),
        Mistake(
            "took latency for finish time",
            lambda arrival_s, e2e_ms, at_s: ((arrival_s <= at_s) & (e2e_ms / 1000 > at_s)).sum(),
            "That finish time takes almost no account of the arrival. `e2e_ms` counts from the "
            "arrival, so turn it alone into seconds, and then add `arrival_s`.",
        ),
        Mistake(
            "counted finished requests",
            lambda arrival_s, e2e_ms, at_s: (arrival_s + e2e_ms / 1000 <= at_s).sum(),
            "That counts the requests that have finished. The backlog is those that have arrived "
            "and will finish later.",
        ),
        Mistake(
            "accepted either condition",
            lambda arrival_s, **_: len(arrival_s),
            "That counts every request in the test. `len` counts the False entries too, where "
            "`sum` counts only the True ones. Check also that you join the two conditions with "
            "`&`.",
        ),
        Mistake(
            "compared times in different units",
            lambda **_: 0,
            "That finds no request at all. Put arrivals, finishes and `at_s` in one unit, and "
            "check the direction of each comparison.",
        ),
        Mistake(
            "divided milliseconds by 100",
            lambda arrival_s, e2e_ms, at_s: _backlog(arrival_s, 10 * e2e_ms, at_s),
            "That makes each request last ten times too long. A second is 1,000 ms.",
        ),
        Mistake(
            "gave a share",
            lambda **run: _backlog(**run) / len(run["arrival_s"]),
            "That is the share of all requests that are in the backlog. Return their number.",
        ),
        Mistake(
            "divided milliseconds by 60",
            lambda arrival_s, e2e_ms, at_s: _backlog(arrival_s, 1000 * e2e_ms / 60, at_s),
            "That divides the latencies by 60. They are in milliseconds, and a second has 1,000.",
        ),
        Mistake(
            "returned the comparisons",
            lambda arrival_s, e2e_ms, at_s: (
                (arrival_s <= at_s) & (arrival_s + e2e_ms / 1000 > at_s)
            ),
            "That is a True or False for each request. Count the True ones, with `sum`.",
        ),
    ],
    hints=(
        "When does a request finish, in seconds on the same clock as `at_s`?",
        "A request is in the backlog if it arrived before `at_s` and finishes after it.",
        "Add latency / 1000 to each arrival. Join two comparisons with `&` and sum the result.",
    ),
)


def _draw_counts(rng: Generator) -> Inputs:
    shape = str(rng.choice(list(SHAPES)))
    seconds = np.arange(RUN_S)
    progress = np.maximum(seconds - WARM_UP_S, 0) / (RUN_S - 1 - WARM_UP_S)
    wander = 1 + 0.05 * np.sin(seconds / rng.uniform(1, 2) + rng.uniform(0, 2 * np.pi))
    if shape == "steady":
        counts = rng.uniform(40, 400) * wander
    elif shape == "drift":
        counts = rng.uniform(500, 600) * (0.902 + 0.196 * progress)
    elif shape == "creep":
        counts = rng.uniform(38, 42) * (1 + progress) * (1 + 0.08 * np.cos(13 * np.pi * progress))
    else:
        counts = rng.uniform(40, 200) * (1 + rng.uniform(1.5, 4) * progress) * wander
    warmth = np.minimum(seconds / WARM_UP_S, 1)
    return {"counts": np.rint(counts * warmth).astype(int), "shape": shape}


def _grows(shape: str, **_: Any) -> bool:
    return shape in ("creep", "climb")


def _judged_rightly(result: Any, shape: str, **_: Any) -> str | None:
    if result not in (True, False):
        return "Return one True or False for the whole run."
    return None if result == _grows(shape) else SHAPES[shape]


def _rise(counts: np.ndarray) -> float:
    """The last third's mean over the middle third's."""
    _, middle, last = np.split(counts, 3)
    return float(last.mean() / middle.mean())


IS_GROWING = Task(
    name="is_growing",
    points=2,
    draw=_draw_counts,
    hidden=["shape"],
    answer=_grows,
    verify=_judged_rightly,
    draws=24,
    library=[backlog.backlog_growing, backlog.backlog_trend],
    mistakes=[
        Mistake(
            "counted the warm-up as growth",
            lambda counts, **_: counts[-1] > counts[0],
            "That calls every backlog growing. All of them start from zero and climb at first, so "
            "judge only what happens after the warm-up.",
        ),
        Mistake(
            "took any rise for growth",
            lambda counts, **_: counts[-1] > counts[WARM_UP_S],
            "That counts any rise at all, and a steady backlog ends a little higher half of the "
            "time. How large a rise can wandering alone produce?",
        ),
        Mistake(
            "allowed too little for wandering",
            lambda counts, **_: _rise(counts) > 1.05,
            "That allows too little for wandering. A steady backlog can go from 10% below its "
            "level to 10% above it, and for a large backlog that is many requests.",
        ),
        Mistake(
            "asked for too large a rise",
            lambda counts, **_: _rise(counts) > 1.5,
            "That asks for too large a rise. Try your rule on a trend that just doubles, starting "
            "10% high and ending 10% low.",
        ),
        Mistake(
            "asked for a rise every second",
            lambda **_: False,
            "That calls no backlog growing. A growing backlog need not rise every second, or by "
            "much in one second. Compare the end of the warm-up with the end of the test.",
        ),
        Mistake(
            "judged by size",
            lambda counts, **_: counts[-1] > 256,
            "That judges the backlog by its size. A large one can be steady, and a small one can "
            "be growing. Look at how it changes.",
        ),
        Mistake(
            "answered the opposite question",
            lambda shape, **_: not _grows(shape),
            "Every verdict is reversed. Return True when the backlog is growing.",
        ),
    ],
    hints=(
        "Sketch a steady backlog and a growing one. In which part of the run do they differ?",
        "Leave out the warm-up, and compare an early count with a late one as a ratio. What is "
        "the largest ratio that a steady backlog can give, and the smallest for a growing one?",
        "Divide the last count by the count at the end of the warm-up. Steady gives at most "
        "1.1 / 0.9, and growing at least 2 × 0.9 / 1.1. Put your threshold between the two.",
    ),
)
