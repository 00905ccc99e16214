"""Amdahl's law: what speeding up some parts of a job does to the whole."""

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task


def _draw_parts(rng: Generator) -> Inputs:
    parts = rng.integers(2, 5)
    return {
        "times_ms": rng.uniform(3, 40, parts).round(1),
        "speedups": np.r_[1.0, rng.uniform(1.3, 4, parts - 1).round(1)],
    }


def _speedup(times_ms: np.ndarray, speedups: np.ndarray) -> float:
    return float(1 / np.average(1 / speedups, weights=times_ms))


OVERALL_SPEEDUP = Task(
    name="overall_speedup",
    points=1,
    unit="times",
    draw=_draw_parts,
    answer=_speedup,
    abs_tol=0.0051,  # the example is rounded to two decimals
    library=[],
    mistakes=[
        Mistake(
            "averaged the speedups",
            lambda times_ms, speedups: speedups.mean(),
            "That is the plain mean of the speedups, as if every part took as long. Work out the "
            "time that each part takes afterwards.",
        ),
        Mistake(
            "weighted the speedups by time",
            lambda times_ms, speedups: np.average(speedups, weights=times_ms),
            "That averages the speedups, weighted by time. If one part became a million times as "
            "fast, the other parts would still take their time. Add up the new times instead.",
        ),
        Mistake(
            "multiplied the speedups",
            lambda times_ms, speedups: speedups.prod(),
            "Speedups multiply only when they act on the same work. Here each has its own part.",
        ),
        Mistake(
            "multiplied the times by the speedups",
            lambda times_ms, speedups: times_ms.sum() / (times_ms * speedups).sum(),
            "That makes the faster parts take longer. A part that is twice as fast takes half the "
            "time.",
        ),
        Mistake(
            "took the best speedup",
            lambda times_ms, speedups: speedups.max(),
            "That is the speedup of one part. The parts that gain less still take their time.",
        ),
        Mistake(
            "added the speedups",
            lambda times_ms, speedups: speedups.sum(),
            "That adds the speedups. It is the parts' times that add up.",
        ),
        Mistake(
            "left out the untouched part",
            lambda times_ms, speedups: _speedup(times_ms[speedups > 1], speedups[speedups > 1]),
            "That leaves out the part that the lever does not touch. It is still part of the job.",
        ),
        Mistake(
            "gave the share of time saved",
            lambda times_ms, speedups: 1 - 1 / _speedup(times_ms, speedups),
            "That is the share of the time that is saved. A speedup is the old time over the new.",
        ),
        Mistake(
            "gave the gain",
            lambda times_ms, speedups: _speedup(times_ms, speedups) - 1,
            "That is only the gain, such as 0.14. Give the whole factor, such as 1.14.",
        ),
        Mistake(
            "gave the time saved",
            lambda times_ms, speedups: (times_ms - times_ms / speedups).sum(),
            "That is the time saved, in ms. A speedup is the old time divided by the new.",
        ),
        Mistake(
            "gave the new time",
            lambda times_ms, speedups: (times_ms / speedups).sum(),
            "That is the job's new time, in ms. How many times shorter is it than the old one?",
        ),
        Mistake(
            "divided the wrong way",
            lambda times_ms, speedups: 1 / _speedup(times_ms, speedups),
            "That is the new time over the old. A speedup is the old time over the new.",
        ),
    ],
    hints=(
        "A part of 10 ms becomes twice as fast. How long does it take now?",
        "Find the total time before and the total time after.",
        "Divide `times_ms` by `speedups` and sum the result. Divide the old total by that.",
    ),
)
