"""Weeks of an office service's load, and what a scaling policy makes of them.

A policy asks for a number of nodes before each step of ten minutes, and then learns that step's
load. The weeks are synthetic, and their shape is assumed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gpuplan import renting
from gpuplan.errors import InputError
from gpuplan.renting import Floats, Ints

STEP_MINUTES = 10
HOUR_STEPS = 60 // STEP_MINUTES
DAY_STEPS = 24 * HOUR_STEPS
WEEK_STEPS = 7 * DAY_STEPS

# What lesson 17 asks of a policy: the share of requests missed, and the cost over the least.
MOST_MISSED, MOST_COST = 0.04, 1.5

NIGHT, EVENING = 0.2, 0.42  # as shares of the working day's load
RAMP_HOURS = 0.36  # a rise or a fall takes about five times this
BY_WEEKDAY = (0.97, 1, 1, 1, 0.97, 0.92, 0.92)
DAY_SPREAD, STEP_SPREAD = 0.05, 0.07  # the most by which a day, and a step, stray by chance


def usual_day(opens_hour: float = 8.5) -> Floats:
    """Each step's load as a share of the working day's: a quick rise, a plateau, and two falls."""
    hours = np.arange(DAY_STEPS) / HOUR_STEPS

    def after(hour: float) -> Floats:
        return 1 / (1 + np.exp((hour - hours) / RAMP_HOURS))

    return (
        NIGHT
        + (1 - NIGHT) * after(opens_hour)
        - (1 - EVENING) * after(opens_hour + 9)
        - (EVENING - NIGHT) * after(opens_hour + 13)
    )


def weeks_of_load(
    rng: Generator,
    weeks: int,
    busy_rps: float,
    opens_hour: float = 8.5,
    day_spread: float = DAY_SPREAD,
) -> Floats:
    """Requests/s in each step, from the midnight that starts a Monday."""
    luck = rng.permutation(np.linspace(1 - day_spread, 1 + day_spread, 7 * weeks))
    days = np.outer(np.tile(BY_WEEKDAY, weeks) * luck, usual_day(opens_hour)).ravel()
    return busy_rps * days * rng.triangular(1 - STEP_SPREAD, 1, 1 + STEP_SPREAD, len(days))


@dataclass(frozen=True, eq=False)
class Run:
    """The nodes that a policy asked for in each step, against the load that came."""

    asked: Ints
    load_rps: Floats
    capacity_rps: float
    cold_start_steps: int

    @property
    def needed(self) -> Ints:
        return np.ceil(self.load_rps / self.capacity_rps).astype(np.int64)

    @property
    def ready(self) -> Ints:
        return renting.ready_nodes(self.asked, self.cold_start_steps)

    @property
    def missed(self) -> Floats:
        """The share of each step's requests that miss the SLO."""
        return renting.missed_shares(self.load_rps, self.ready * self.capacity_rps)

    @property
    def missed_share(self) -> float:
        return float(np.average(self.missed, weights=self.load_rps))

    @property
    def cost_ratio(self) -> float:
        """The node-hours paid for, over those that were needed."""
        return float(self.asked.sum() / self.needed.sum())


class Trial:
    """Shows a policy the load one step at a time, each only after its nodes have been asked for."""

    def __init__(self, load_rps: Floats, capacity_rps: float, cold_start_steps: int) -> None:
        """The first week of `load_rps` is history, and the policy is tried on the rest."""
        self.last_week_rps, self.load_rps = load_rps[:WEEK_STEPS], load_rps[WEEK_STEPS:]
        self.capacity_rps, self.cold_start_steps = capacity_rps, cold_start_steps
        self.asked: list[float] = []
        self._finished: set[int] = set()  # a hash of each run that reached the end

    def run_step(self, step: int, nodes: float) -> float:
        if step == 0:
            self.asked = []
        if step != len(self.asked) or step >= len(self.load_rps):
            raise InputError("call run_step once for each step, in order from 0")
        if not (0 <= nodes < 1e9 and nodes % 1 == 0):
            raise InputError(f"ask for a whole number of nodes, 0 or more; got {nodes}")
        self.asked.append(nodes)
        if len(self.asked) == len(self.load_rps):
            self._finished.add(hash(tuple(self.asked)))
        return float(self.load_rps[step])

    def saw(self, asked: Sequence[float]) -> bool:
        """Whether a policy committed to just these nodes, each before it knew its step's load."""
        return hash(tuple(asked)) in self._finished

    def run_of(self, asked: Sequence[float] | Ints) -> Run:
        nodes = np.asarray(asked, np.int64)
        return Run(nodes, self.load_rps, self.capacity_rps, self.cold_start_steps)

    def run(self, policy: Callable[..., object]) -> Run:
        """Try a function that has the arguments of lesson 17's `scaling_policy`."""
        facts = len(self.load_rps), self.capacity_rps, self.cold_start_steps
        policy(self.run_step, self.last_week_rps.copy(), *facts)
        if len(self.asked) < len(self.load_rps):
            raise InputError("the policy stopped before the last step")
        return self.run_of(self.asked)
