"""Asking for nodes ahead of a cold start: once on paper, and then through weeks not seen before."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Probe, Task
from gpuplan import renting, scaling
from gpuplan.renting import Floats
from gpuplan.scaling import DAY_STEPS, MOST_COST, MOST_MISSED, WEEK_STEPS, Run, Trial

COLD_START_STEPS = 2
FRESH_LIMITS = 0.1, 1.65  # missed and cost, which chance does not take a passing policy to
CHANGING = 0.05  # of the load, over half an hour: more than this is a rise or a fall


def _asking(
    ahead: Callable[[float, float], float] = lambda cold_start, interval: cold_start + interval,
    load: Callable[[float, float], float] = lambda now, change: max(now, now + change),
    rounding: Callable[[float], float] = math.ceil,
) -> Callable[..., float]:
    def nodes_to_ask(
        load_rps: float,
        rise_rps_per_minute: float,
        cold_start_minutes: float,
        interval_minutes: float,
        capacity_rps: float,
    ) -> float:
        change_rps = rise_rps_per_minute * ahead(cold_start_minutes, interval_minutes)
        return rounding(load(load_rps, change_rps) / capacity_rps)

    return nodes_to_ask


def _draw_ramp(rng: Generator) -> Inputs:
    while True:
        ramp: dict[str, Any] = {
            "load_rps": int(rng.integers(80, 300)),
            "rise_rps_per_minute": int(rng.integers(1, 4)),
            "cold_start_minutes": int(rng.integers(12, 31)),
            "interval_minutes": int(rng.choice([5, 10])),
            "capacity_rps": int(rng.integers(3, 9)),
        }
        if 0.05 < _asking(rounding=float)(**ramp) % 1 < 0.95:
            return ramp


def _ramp(load_rps: float, rise_rps_per_minute: float) -> Inputs:
    return {
        "load_rps": load_rps,
        "rise_rps_per_minute": rise_rps_per_minute,
        "cold_start_minutes": 20,
        "interval_minutes": 10,
        "capacity_rps": 4,
    }


NODES_TO_ASK = Task(
    name="nodes_to_ask",
    points=2,
    draw=_draw_ramp,
    answer=_asking(),
    unit="nodes",
    library=[renting.autoscale],
    edge_cases=[
        EdgeCase(
            _ramp(150, -2),
            "The load may be falling. A node that you give back is gone at once, and the load "
            "that is here now must still be carried.",
        ),
        EdgeCase(_ramp(100, 2), "A load that exactly fills its nodes needs no further node."),
    ],
    mistakes=[
        Mistake(
            "sized for now",
            _asking(lambda _cold_start, _interval: 0),
            "That carries the present load. It will have risen before any new node is ready.",
        ),
        Mistake(
            "looked one cold start ahead",
            _asking(lambda cold_start, _interval: cold_start),
            "That is enough at the moment when these nodes are ready. The load goes on rising: "
            "when is the earliest that any more can join them?",
        ),
        Mistake(
            "left out the cold start",
            _asking(lambda _cold_start, interval: interval),
            "That lasts until you next ask. The nodes that you ask for then must still start.",
        ),
        Mistake(
            "looked one minute ahead",
            _asking(lambda _cold_start, _interval: 1),
            "That adds one minute's rise. The load rises by that much in every minute.",
        ),
        Mistake(
            "took the interval off",
            _asking(lambda cold_start, interval: cold_start - interval),
            "That looks less far ahead when you ask less often. It should look further.",
        ),
        Mistake(
            "two cold starts",
            _asking(lambda cold_start, interval: 2 * cold_start + interval),
            "That waits for two cold starts, one after the other. The next nodes start while "
            "these are still starting.",
        ),
        Mistake(
            "gave only the extra nodes",
            _asking(load=lambda _now, change: change),
            "Those nodes carry only the rise. Give the whole fleet.",
        ),
        Mistake("rounded down", _asking(rounding=int), "That leaves some requests with no node."),
        Mistake(
            "rounded to the nearest",
            _asking(rounding=round),
            "That sometimes rounds down, which leaves some requests with no node.",
        ),
        Mistake("did not round", _asking(rounding=float), "Nodes come whole."),
    ],
    hints=(
        "Draw a timeline. Mark now, the moment when these nodes are ready, your next request, and "
        "the moment when the nodes of that request are ready.",
        "Until that last moment, you have no more nodes than you ask for now. What is the highest "
        "load between now and then?",
        "Work out the load at that moment. Take it or the present load, whichever is higher, "
        "divide by the capacity and round up.",
    ),
)


def _week(load_rps: Floats, capacity_rps: int, limits: tuple[float, float]) -> Inputs:
    trial = Trial(load_rps, capacity_rps, COLD_START_STEPS)
    return {
        "run_step": Probe(trial.run_step, max_calls=WEEK_STEPS),
        "last_week_rps": trial.last_week_rps,
        "steps": WEEK_STEPS,
        "capacity_rps": capacity_rps,
        "cold_start_steps": COLD_START_STEPS,
        "trial": trial,
        "limits": limits,
    }


# A policy can sit as near to a limit as it likes, so only these weeks are held to the stated ones.
STANDING_WEEKS = [
    _week(
        scaling.weeks_of_load(np.random.default_rng(seed), 2, nodes * capacity_rps, opens_hour),
        capacity_rps,
        limits=(MOST_MISSED, MOST_COST),
    )
    for seed, nodes, capacity_rps, opens_hour in ((1, 40, 7, 7), (2, 100, 3, 9.5))
]


def _draw_week(rng: Generator) -> Inputs:
    """A service between the standing two, and so unlike each that its nodes would fail here.

    Its days hardly differ, since one unlucky day can cost a passable policy a tenth of its week.
    """
    nodes, capacity_rps = rng.uniform(54, 62), int(rng.integers(4, 7))
    opens_hour = rng.uniform(7.8, 8.7)
    load_rps = scaling.weeks_of_load(rng, 2, nodes * capacity_rps, opens_hour, day_spread=0.01)
    return _week(load_rps, capacity_rps, FRESH_LIMITS)


def _what_fails(asked: Any, trial: Trial, limits: tuple[float, float], **_shown: Any) -> str | None:
    is_list = isinstance(asked, list) and len(asked) == WEEK_STEPS
    if not (is_list and all(type(n) in (int, float) and 0 <= n < 1e9 for n in asked)):
        return "Return the list of the nodes that you asked for, with one entry for each step."
    run, faults = trial.run_of(asked), []
    most_missed, most_cost = limits
    if run.missed_share > most_missed:
        faults.append(_why_it_misses(run))
    if run.cost_ratio > most_cost:
        faults.append(_why_it_costs(run))
    if faults:
        score = (
            f"In one week, {run.missed_share:.1%} of requests missed (the limit is "
            f"{MOST_MISSED:.0%}), and you paid for {run.cost_ratio:.2f} times the node-hours "
            f"needed (the limit is {MOST_COST})."
        )
        return " ".join([score, *faults])
    if not trial.saw(asked):
        return "Return the same numbers that you gave to `run_step`, before it showed each load."
    return None


def _why_it_misses(run: Run) -> str:
    """Tell the wrong turns apart by the part of the day in which the fleet is too small."""
    usual = run.load_rps.reshape(-1, DAY_STEPS).mean(axis=0)
    change = np.resize(np.roll(usual, -1) / np.roll(usual, 2) - 1, len(run.asked))
    rising, falling = change > CHANGING, change < -CHANGING
    level, short = ~rising & ~falling, run.ready < run.needed
    if run.asked.std() == 0 or np.corrcoef(run.asked, run.needed)[0, 1] < 0.7:
        return (
            "The fleet does not rise and fall with the load, so check which loads you read. "
            "`last_week_rps` never changes, but `seen_rps` grows in every step: `seen_rps[-1]` is "
            "the latest load, and `seen_rps[-144]` is the coming step a day ago."
        )
    if run.cost_ratio < 0.8:
        return (
            "That is far fewer nodes than the load needs. Divide the load by the capacity just "
            "once, and for a margin of 20% multiply by 1.2."
        )
    causes = []
    if short[level].mean() > 0.05:
        causes.append(
            "It has too little margin: the fleet is often too small even while the load is level, "
            "because a step can come in above any forecast."
        )
    if short[rising].mean() > max(0.1, 2 * short[level].mean()):
        causes.append(
            "It does not allow enough for the cold start: the fleet falls behind in the morning "
            "rise. Ask for the load that will have come by the time that new nodes are ready."
        )
    if short[falling].mean() > max(0.1, 2 * short[level].mean()):
        causes.append(
            "It gives nodes back too soon: the fleet is too small while the load falls. A node "
            "goes at once, so keep enough for the coming step as well as for later ones."
        )
    return " ".join(causes) or "It is a little short at many times of day. Add to your margin."


def _why_it_costs(run: Run) -> str:
    quiet = run.load_rps < np.quantile(run.load_rps, 0.25)
    busy = run.load_rps > np.quantile(run.load_rps, 0.75)
    if run.asked[quiet].mean() > 0.7 * run.asked[busy].mean():
        return "It holds the peak: the fleet is nearly as large at night as by day."
    if run.asked[busy].mean() > 2.5 * run.needed[busy].mean():
        return "That is several times the nodes needed. Did you divide the load by the capacity?"
    if run.asked[busy].mean() > 1.35 * run.needed[busy].mean():
        return (
            "Its margin is too large: it pays for many idle nodes even while the load is level. "
            "Only the morning rise needs so many, and you can see that coming."
        )
    return "It keeps too many nodes outside the busy hours. Let the fleet follow the load down."


Forecast = Callable[[list[float], int], float]  # from the loads so far, and the steps to look ahead


def _by_yesterday(seen: list[float], ahead: int) -> float:
    return max(seen[-DAY_STEPS : ahead - DAY_STEPS]) * seen[-1] / seen[-1 - DAY_STEPS]


def _by_trend(seen: list[float], ahead: int) -> float:
    return seen[-1] + ahead * max(seen[-1] - seen[-3], 0) / 2


def _latest(seen: list[float], _ahead: int) -> float:
    return seen[-1]


def policy(forecast: Forecast, margin: float) -> Callable[..., list[int]]:
    """A policy that asks for a forecast of the load, and `margin` more."""

    def scaling_policy(
        run_step: Callable[[int, int], float],
        last_week_rps: Floats,
        steps: int,
        capacity_rps: float,
        cold_start_steps: int,
        **_hidden: Any,
    ) -> list[int]:
        seen, asked = last_week_rps.tolist(), []
        for step in range(steps):
            load_rps = forecast(seen, cold_start_steps + 1) * (1 + margin)
            asked.append(math.ceil(load_rps / capacity_rps))
            seen.append(run_step(step, asked[-1]))
        return asked

    return scaling_policy


def _last_peak(last_week_rps: Floats, **week: Any) -> list[int]:
    peak_rps = float(last_week_rps.max())
    return policy(lambda *_: peak_rps, 0.1)(last_week_rps=last_week_rps, **week)


SCALING_POLICY = Task(
    name="scaling_policy",
    points=4,
    draw=_draw_week,
    draws=2,
    standing=STANDING_WEEKS,
    hidden=["trial", "limits"],
    answer=policy(_by_yesterday, 0.2),
    also_right=[policy(_by_trend, 0.3)],
    verify=_what_fails,
    library=[renting.autoscale, scaling.usual_day, scaling.weeks_of_load],
    mistakes=[
        Mistake(
            "ignored the cold start",
            policy(_latest, 0.2),
            "That sizes for the last step's load. New nodes arrive three steps after that one.",
        ),
        Mistake(
            "no margin, and no look ahead",
            policy(_latest, 0),
            "That asks for just what the last step needed. Look ahead, and add a margin.",
        ),
        Mistake(
            "no margin",
            policy(_by_yesterday, 0),
            "That trusts the forecast exactly, and about half of all steps come in above it.",
        ),
        Mistake(
            "a margin in place of a forecast",
            policy(_latest, 0.8),
            "That pays all day for a margin that only the morning needs.",
        ),
        Mistake(
            "gave nodes back too soon",
            policy(lambda seen, ahead: seen[-1] + ahead * (seen[-1] - seen[-3]) / 2, 0.2),
            "That follows a falling trend down before the load has got there.",
        ),
        Mistake(
            "always held the peak",
            _last_peak,
            "That never gives a node back. Reserving those nodes would be cheaper.",
        ),
    ],
    hints=(
        "The nodes that you ask for now must carry this step and the next `cold_start_steps`, "
        "since no more can be ready before then. What is the highest load in those steps?",
        "You can forecast it in two ways. Extend the recent rise, as in task 3. Or look up what "
        "came next yesterday: `seen_rps[-144]` is the coming step, one day ago.",
        "Take the highest of yesterday's loads over those steps, and scale it by how today "
        "compares with yesterday. Add a margin of about a fifth, and turn that into nodes.",
    ),
)
