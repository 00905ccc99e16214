"""Finding the flaws in somebody else's load test, from its records."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task

REQUESTS = 300
LEVELS = (np.arange(REQUESTS) + 0.5) / REQUESTS
# A lognormal like the lesson's prompts. The library's would import SciPy.
TYPICAL_TOKENS = 480 * np.exp([NormalDist(sigma=1.1).inv_cdf(level) for level in LEVELS])
# Each easy kind of prompts is missed by one statistic that a student might trust alone.
HOLLOW = "short but for the median and the tail"
EASY_KINDS = ("all at the median", "all at the mean", "short but for the tail", HOLLOW, "halved")


def _draw_prompts(rng: Generator, ours: np.ndarray, kind: str) -> np.ndarray:
    up_to_median = np.where(LEVELS < 0.49, ours / 20, np.median(ours))
    tokens = {
        "fair": ours,
        "all at the median": np.full(REQUESTS, np.median(ours)),
        "all at the mean": np.full(REQUESTS, ours.mean()),
        "short but for the tail": np.where(LEVELS < 0.85, ours / 10, ours),
        HOLLOW: np.where(LEVELS < 0.895, up_to_median, ours),
        "halved": ours / 2,
    }[kind]
    return np.ceil(rng.permutation(tokens) * rng.uniform(0.97, 1.03)).astype(int)


def _draw_times(rng: Generator, pacing: str) -> tuple[np.ndarray, np.ndarray]:
    """Arrivals and latencies. In an open loop, no arrival is within 0.5 ms of a finish."""
    clients = int(rng.integers(8, 20))
    e2e_ms = np.ceil(rng.lognormal(8, 0.5, (clients, REQUESTS // 4))) + 0.5
    if pacing == "closed":
        first_s = rng.uniform(0, 1, (clients, 1)).round(3)
        arrival_s = np.hstack([first_s, e2e_ms[:, :-1] / 1000]).cumsum(axis=1).ravel()
        earliest = np.argsort(arrival_s)[:REQUESTS]
        return arrival_s[earliest], e2e_ms.ravel()[earliest]
    if pacing == "even":
        gaps = rng.uniform(0.996, 1.004, REQUESTS)
    else:
        gaps = rng.standard_exponential(REQUESTS)
    gaps_s = gaps * e2e_ms.mean() / 1000 / clients
    return gaps_s.cumsum().round(3), e2e_ms.ravel()[:REQUESTS]


def _draw_test(rng: Generator) -> Inputs:
    pacing = str(rng.choice(["random", "even", "closed"]))
    kind = str(rng.choice(["fair", "fair", *EASY_KINDS]))
    ours = np.rint(TYPICAL_TOKENS * rng.uniform(0.6, 1.5)).astype(int)
    arrival_s, e2e_ms = _draw_times(rng, pacing)
    return {
        "arrival_s": arrival_s,
        "e2e_ms": e2e_ms,
        "prompt_tokens": _draw_prompts(rng, ours, kind),
        "your_prompt_tokens": rng.permutation(np.tile(ours, 2)),  # so that totals mislead
        "pacing": pacing,
        "kind": kind,
    }


def _flaws(pacing: str, kind: str, **_: Any) -> dict[str, bool]:
    return {
        "closed_loop": pacing == "closed",
        "evenly_paced": pacing == "even",
        "easy_prompts": kind != "fair",
    }


def _misjudged(name: str, message: str, flaw: str, found: Callable[..., bool]) -> Mistake:
    return Mistake(name, lambda **test: _flaws(**test) | {flaw: found(**test)}, message)


def _missing(name: str, message: str, *missed: str) -> Mistake:
    """A test of the prompts that these easy kinds get past."""
    return _misjudged(
        name, message, "easy_prompts", lambda kind, **_: kind not in ("fair", *missed)
    )


def _largest_backlog(arrival_s: np.ndarray, e2e_ms: np.ndarray) -> int:
    finished = np.searchsorted(np.sort(arrival_s + e2e_ms / 1000), arrival_s, side="right")
    return int(np.max(np.arange(1, len(arrival_s) + 1) - finished))


def _lower_ratio(prompt_tokens: np.ndarray, your_prompt_tokens: np.ndarray, **_: Any) -> float:
    work = prompt_tokens.mean() / your_prompt_tokens.mean()
    return min(work, np.quantile(prompt_tokens, 0.95) / np.quantile(your_prompt_tokens, 0.95))


FIND_FLAWS = Task(
    name="find_flaws",
    points=3,
    draw=_draw_test,
    hidden=["pacing", "kind"],
    answer=_flaws,
    draws=20,
    library=[],
    mistakes=[
        _misjudged(
            "never found a closed loop",
            "That finds no closed loop. Work out finish times in seconds. Then allow for two "
            "things: each client's first request follows no finish, and with many clients a "
            "request seldom follows the one in the row above it.",
            "closed_loop",
            lambda **_: False,
        ),
        _misjudged(
            "called every test a closed loop",
            "That calls every test a closed loop. In an open loop a few arrivals fall near a "
            "finish by chance. In a closed loop most of them fall exactly on one.",
            "closed_loop",
            lambda **_: True,
        ),
        _misjudged(
            "took even gaps for a closed loop",
            "That takes even gaps for a closed loop. Replies take different times, so a closed "
            "loop's gaps look random. Compare its arrivals with its finishes.",
            "closed_loop",
            lambda pacing, **_: pacing == "even",
        ),
        _misjudged(
            "took uneven gaps for a closed loop",
            "That takes all uneven gaps for a closed loop, but random arrivals are uneven too. "
            "Compare the arrivals with the finishes.",
            "closed_loop",
            lambda pacing, **_: pacing != "even",
        ),
        _misjudged(
            "reversed the closed loop",
            "That gives True for the open loops and False for the closed ones. Turn it round.",
            "closed_loop",
            lambda pacing, **_: pacing != "closed",
        ),
        _misjudged(
            "never found even pacing",
            "That finds no evenly paced test. Look at the gaps between arrivals, `np.diff`, and "
            "do not ask them to be exactly equal: a timer is a little early or late each time.",
            "evenly_paced",
            lambda **_: False,
        ),
        _misjudged(
            "called every test evenly paced",
            "That calls every test evenly paced. Gaps are fractions of a second, so compare "
            "their spread with their own mean, and not with a fixed number.",
            "evenly_paced",
            lambda **_: True,
        ),
        _misjudged(
            "reversed even pacing",
            "That gives True when the gaps vary. An evenly paced test is one whose gaps do not.",
            "evenly_paced",
            lambda pacing, **_: pacing != "even",
        ),
        _missing(
            "compared only the means",
            "That passes prompts with the right mean and no long ones. Long prompts are the ones "
            "that miss the TTFT limit, so compare the long end as well.",
            "all at the mean",
        ),
        _missing(
            "compared only the medians",
            "That passes a test whose prompts all have your median length. The median shows "
            "neither the total work nor the long prompts. Which statistics do?",
            "all at the median",
            "all at the mean",
            HOLLOW,
        ),
        _missing(
            "took the median for the work",
            "That passes a test with your median and your long prompts, but a third less work. "
            "Work is the sum of all the tokens, so compare the means, not the medians.",
            HOLLOW,
        ),
        _missing(
            "asked only whether the medians differ",
            "That passes a test whose prompts all have your median length. They bring far less "
            "work than yours, which the mean would show.",
            "all at the median",
            HOLLOW,
        ),
        _missing(
            "compared only the long prompts",
            "That passes a test that has your long prompts but far less work in all. Compare the "
            "means as well.",
            "short but for the tail",
            HOLLOW,
        ),
        _missing(
            "asked for both shortfalls",
            "That objects only when the work and the long prompts both fall short. Either one "
            "makes the test too easy.",
            "all at the mean",
            "short but for the tail",
            HOLLOW,
        ),
        _missing(
            "looked only for equal prompts",
            "That objects only when every prompt has the same length. Prompts can vary and still "
            "be shorter than yours, so compare them with `your_prompt_tokens`.",
            "short but for the tail",
            HOLLOW,
            "halved",
        ),
        _misjudged(
            "allowed nothing for sampling",
            "That objects to any shortfall, however small. A fair sample can be a few percent "
            "short, so set your threshold between 10% and 30%.",
            "easy_prompts",
            lambda kind, prompt_tokens, your_prompt_tokens, **_: (
                kind != "fair" or prompt_tokens.mean() < your_prompt_tokens.mean()
            ),
        ),
        _misjudged(
            "called all prompts easy",
            "That objects to every test's prompts. The two samples differ in size and in order, "
            "so compare means and percentiles, not totals, and allow them to differ by 10%.",
            "easy_prompts",
            lambda **_: True,
        ),
        _misjudged(
            "never found easy prompts",
            "That objects to no test's prompts. Check which way you divide: easy prompts have a "
            "mean, or a long end, that is well below yours.",
            "easy_prompts",
            lambda **_: False,
        ),
        _misjudged(
            "took a small backlog for a closed loop",
            "That takes any backlog of 20 or fewer for a closed loop, but an open loop at a low "
            "rate has one too. Compare the arrivals with the finishes.",
            "closed_loop",
            lambda arrival_s, e2e_ms, **_: _largest_backlog(arrival_s, e2e_ms) <= 20,
        ),
        _misjudged(
            "asked for too large a shortfall",
            "That objects only to prompts under 30% of yours. Prompts that fall 30% short are 70% "
            "of yours.",
            "easy_prompts",
            lambda **test: bool(_lower_ratio(**test) < 0.3),
        ),
    ],
    hints=(
        "Take one flaw at a time. What mark would it leave in the arrays that a sound test lacks?",
        "In a closed loop, most arrival times are also finish times. With even pacing, the gaps "
        "hardly vary. For the prompts, one statistic measures the work and another the long end.",
        "Use `np.isin` for the share of arrivals that are among the finishes. Compare the spread "
        "of `np.diff(arrival_s)` with its mean. Divide the test's mean prompt by yours, do the "
        "same for the p95, and object if either ratio is well below 1.",
    ),
)
