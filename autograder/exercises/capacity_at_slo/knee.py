"""Finding the knee, and its distance from peak throughput."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Probe, Task

LoadTest = Callable[[float], dict[str, Any]]
CLOSE_RPS = 0.25
FEWER_TRIALS = (
    "Print the rates that you try. If one is tried twice running, keep the first result. If they "
    "do not close in, check that each lies halfway between a pass and a failure, with no `//`."
)
ROUNDING = 0.0051  # an answer given to two decimals will do


def _draw_node(rng: Generator) -> Inputs:
    """Goodput gives out first on some nodes, and the backlog on others."""
    knee_rps = float(rng.uniform(3, 50))
    slo_rps, stable_rps = rng.permutation([knee_rps, knee_rps * rng.uniform(1.15, 1.25)]).tolist()

    def trial(rate_rps: float) -> dict[str, Any]:
        goodput = 1 / (1 + 0.03 / 0.97 * min(abs(rate_rps) / slo_rps, 100) ** 9)
        return {"goodput": goodput, "backlog_growing": bool(rate_rps > stable_rps)}

    return {"trial": Probe(trial, max_calls=10, advice=FEWER_TRIALS), "knee_rps": knee_rps}


def _bracket(
    trial: LoadTest,
    passes: Callable[[bool, bool], bool] = lambda good, level: good and level,
    close_rps: float = CLOSE_RPS,
) -> list[float]:
    """The ends of a bisection. `passes` hears whether goodput held, and the backlog was level."""
    low_rps, high_rps = 1.0, 64.0
    while high_rps - low_rps > close_rps:
        rate_rps = (low_rps + high_rps) / 2
        run = trial(rate_rps)
        if passes(run["goodput"] >= 0.97, not run["backlog_growing"]):
            low_rps = rate_rps
        else:
            high_rps = rate_rps
    return [low_rps, high_rps]


def _near_the_knee(result: Any, knee_rps: float, **_: Any) -> str | None:
    if not isinstance(result, int | float) or np.isnan(result):
        return "Return one rate, as a number."
    if result > knee_rps + ROUNDING:
        advice = "Return a rate that did pass, without rounding it."
        return f"The node does not pass at {result:.2f} requests/s. {advice}"
    if result < knee_rps - CLOSE_RPS - ROUNDING:
        short = f"The node passes at rates more than {CLOSE_RPS} requests/s above {result:.2f}."
        if result < knee_rps - 2 * CLOSE_RPS:
            return short
        return f"{short} Search until a pass and a failure are that close, and do not round."
    return None


FIND_KNEE = Task(
    name="find_knee",
    points=3,
    unit="requests/s",
    draw=_draw_node,
    hidden=["knee_rps"],
    answer=lambda trial, **_: _bracket(trial)[0],
    verify=_near_the_knee,
    max_lines=2_000_000,
    abs_tol=CLOSE_RPS,
    draws=16,
    library=[],  # the library's search takes a node, and this one is unknown
    mistakes=[
        Mistake(
            "ignored the backlog",
            lambda trial, **_: _bracket(trial, lambda good, _level: good)[0],
            "That trusts goodput alone. A rate at which the backlog grows cannot last.",
        ),
        Mistake(
            "ignored goodput",
            lambda trial, **_: _bracket(trial, lambda _good, level: level)[0],
            "That finds where the backlog starts to grow. Goodput can give out before then.",
        ),
        Mistake(
            "returned a rate that had not passed",
            lambda trial, **_: _bracket(trial)[1],
            "The search closes in on the knee, then returns a rate that it never saw pass. "
            "Return the end of the interval that did.",
        ),
        Mistake(
            "passed no trial",
            lambda **_: 1.0,
            "Your search never leaves its lowest rate. Look at your test for a pass: goodput is "
            "a share, at most 1, and the backlog must not be growing.",
        ),
        Mistake(
            "accepted either condition",
            lambda trial, **_: _bracket(trial, lambda good, level: good or level)[0],
            "That passes a rate when only one of the two conditions holds. It must meet both.",
        ),
        Mistake(
            "moved the wrong end",
            lambda trial, **_: _bracket(trial, lambda good, level: not (good and level))[0],
            "The search moves away from the knee. After a pass, the knee lies above the rate that "
            "you tried, so it is the lower end that should move.",
        ),
        Mistake(
            "passed a growing backlog",
            lambda trial, **_: _bracket(trial, lambda good, level: good and not level)[0],
            "That passes a rate only when its backlog is growing. Is a `not` missing?",
        ),
        Mistake(
            "stopped within one request a second",
            lambda trial, **_: _bracket(trial, close_rps=1)[0],
            "The search stops when its ends are about 1 apart. Go on until they are within 0.25.",
        ),
        Mistake(
            "rounded down to a whole rate",
            lambda trial, **_: math.floor(_bracket(trial)[0]),
            "That is a whole number, and the knee need not be. Divide with `/`, not `//`, and do "
            "not round the result.",
        ),
        Mistake(
            "rounded to the nearest whole rate",
            lambda trial, **_: round(_bracket(trial)[0]),
            "Rounding can move the rate past the knee. Return it just as it was tried.",
        ),
    ],
    hints=(
        "You know a rate that passes and one that fails. Which single trial tells you most?",
        "Try the middle. Whatever happens, half of the interval is ruled out.",
        "Keep `low` (passed) and `high` (failed). While they are over 0.25 apart, try the middle "
        "once, store the result, and move one of them there. Return `low`.",
    ),
)


def _draw_table(rng: Generator) -> Inputs:
    rates_rps = int(rng.integers(2, 9)) * np.arange(1, 10)
    passing = int(rng.integers(3, 6))
    most_rps = rates_rps[passing + 1] * rng.uniform(0.96, 0.99)
    passed = np.arange(9) < passing
    passed[passing + 1] = rng.random() < 0.5  # a lucky run above a failure
    # Past saturation a node wastes work, and completes less.
    completed_rps = np.minimum(rates_rps, most_rps - 0.1 * np.maximum(rates_rps - most_rps, 0))
    completed_rps *= rng.uniform(0.98, 0.995)  # a run ends with some requests unfinished
    return {"rates_rps": rates_rps, "completed_rps": completed_rps.round(2), "passed": passed}


def _gap(rates_rps: np.ndarray, completed_rps: np.ndarray, passed: np.ndarray) -> dict[str, float]:
    first_failure_rps = min(rates_rps[~passed], default=np.inf)
    return _summary(max(rates_rps[rates_rps < first_failure_rps], default=0), completed_rps.max())


def _summary(capacity_rps: float, peak_rps: float) -> dict[str, float]:
    return {
        "capacity_rps": float(capacity_rps),
        "peak_throughput_rps": float(peak_rps),
        "gap": float(1 - capacity_rps / peak_rps),
    }


def _gap_with(name: str, message: str, figure: str, wrong: Callable[..., float]) -> Mistake:
    """The right method, with one of its figures found in a wrong way."""

    def mistaken(**table: Any) -> dict[str, float]:
        right = _gap(**table)
        got = right | {figure: float(wrong(**table, **right))}
        return got if figure == "gap" else _summary(got["capacity_rps"], got["peak_throughput_rps"])

    return Mistake(name, mistaken, message)


THROUGHPUT_GAP = Task(
    name="throughput_gap",
    points=3,
    unit={"capacity_rps": "requests/s", "peak_throughput_rps": "requests/s", "gap": ""},
    draw=_draw_table,
    answer=_gap,
    abs_tol={"gap": ROUNDING},
    draws=5,
    library=[
        "gpuplan.capacity.measured:capacity_from_table",
        "gpuplan.capacity.measured:capacity_from_runs",
    ],
    mistakes=[
        _gap_with(
            "counted a pass above a failure",
            "That capacity is the highest pass anywhere. A run that passes at a higher rate than "
            "one that failed was lucky, so stop at the first failure.",
            "capacity_rps",
            lambda rates_rps, passed, **_: rates_rps[passed].max(),
        ),
        _gap_with(
            "took the first failing rate",
            "That capacity is the first rate that failed. Step back one.",
            "capacity_rps",
            lambda rates_rps, passed, **_: rates_rps[~passed].min(),
        ),
        _gap_with(
            "never stopped at a failure",
            "That capacity is the last rate of all. If you test `is False`, use `not` instead: "
            "NumPy's False is not Python's.",
            "capacity_rps",
            lambda rates_rps, **_: rates_rps[-1],
        ),
        _gap_with(
            "took the completed rate for capacity",
            "That is the right run, but its completed rate. Capacity is the rate that was sent.",
            "capacity_rps",
            lambda completed_rps, passed, **_: completed_rps[np.argmin(passed) - 1],
        ),
        _gap_with(
            "took the offered rate for throughput",
            "That peak is the most that was sent. How much did the node complete?",
            "peak_throughput_rps",
            lambda rates_rps, **_: rates_rps.max(),
        ),
        _gap_with(
            "took the last run for the peak",
            "That peak is the last run's. An overloaded node can complete less than it did before.",
            "peak_throughput_rps",
            lambda completed_rps, **_: completed_rps[-1],
        ),
        _gap_with(
            "divided by capacity",
            "That gap is a share of capacity. The task asks for a share of peak throughput.",
            "gap",
            lambda capacity_rps, peak_throughput_rps, **_: peak_throughput_rps / capacity_rps - 1,
        ),
        _gap_with(
            "gave a percentage",
            "That gap is a percentage. Return a share between 0 and 1.",
            "gap",
            lambda gap, **_: 100 * gap,
        ),
        _gap_with(
            "gave the share reached",
            "That is the share of peak throughput that capacity reaches. The gap is the rest.",
            "gap",
            lambda gap, **_: 1 - gap,
        ),
        _gap_with(
            "gave the gap in requests a second",
            "That gap is in requests/s. Divide it by peak throughput to make it a share.",
            "gap",
            lambda capacity_rps, peak_throughput_rps, **_: peak_throughput_rps - capacity_rps,
        ),
        _gap_with(
            "subtracted the wrong way round",
            "That gap is negative. Subtract the smaller figure, capacity, from the larger.",
            "gap",
            lambda gap, **_: -gap,
        ),
        _gap_with(
            "took the peak from passing runs",
            "That peak comes only from runs that passed. Peak throughput ignores the SLO.",
            "peak_throughput_rps",
            lambda completed_rps, passed, **_: completed_rps[passed].max(),
        ),
        _gap_with(
            "gave a position for capacity",
            "That capacity is the run's position in the array. Look up the rate at that position.",
            "capacity_rps",
            lambda passed, **_: int(np.argmin(passed)) - 1,
        ),
        _gap_with(
            "counted the passes",
            "That finds capacity by counting the passes, so a lucky one above a failure counts "
            "too. Stop at the first failure.",
            "capacity_rps",
            lambda rates_rps, passed, **_: rates_rps[passed.sum() - 1],
        ),
        _gap_with(
            "stopped at the first pass",
            "That capacity is the first rate that passed. Go on until a run fails.",
            "capacity_rps",
            lambda rates_rps, **_: rates_rps[0],
        ),
        _gap_with(
            "stepped back twice",
            "That capacity is two runs before the first failure. Step back only one.",
            "capacity_rps",
            lambda rates_rps, passed, **_: rates_rps[np.argmin(passed) - 2],
        ),
        _gap_with(
            "subtracted 1 from the rate",
            "That takes 1 from the first failing rate. Take 1 from its position instead.",
            "capacity_rps",
            lambda rates_rps, passed, **_: rates_rps[~passed].min() - 1,
        ),
        _gap_with(
            "stopped at the last failure",
            "That capacity comes just before the last failure. Stop at the first, with `break`.",
            "capacity_rps",
            lambda rates_rps, passed, **_: rates_rps[np.flatnonzero(~passed)[-1] - 1],
        ),
        _gap_with(
            "stopped seeking the peak at a failure",
            "That peak ignores the runs from the first failure on. Look at every run.",
            "peak_throughput_rps",
            lambda completed_rps, passed, **_: completed_rps[: np.argmin(passed)].max(),
        ),
        _gap_with(
            "took the rate sent in the best run",
            "That is the right run for the peak, but the rate that was sent. Give the rate "
            "completed.",
            "peak_throughput_rps",
            lambda rates_rps, completed_rps, **_: rates_rps[completed_rps.argmax()],
        ),
    ],
    hints=(
        "Read the table from the top. Where must you stop?",
        "Capacity comes from the rates sent, and peak throughput from the rates completed.",
        "Loop over the rates and `break` at the first failure, keeping the last rate that passed. "
        "Take `max` of the completed rates. Subtract, and divide by that maximum.",
    ),
)
