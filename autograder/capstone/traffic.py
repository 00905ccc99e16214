"""A commission's traffic: the sampled log of five days, and stretches of the days to come."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.random import Generator

from autograder.capstone.commission import HEAVY_SHARE, Commission, Mix, commission_for
from gpuplan.simulator.arrivals import request_table
from gpuplan.traffic.synthetic import BY_HOUR

LOGGED_DAYS = 5
HOUR_S, DAY_S = 3600, 86_400
STRETCH_S = 1200  # of the rush and of the heavy stretch, in the log
REPLAYED_S = 600
RUSH_HOUR, HEAVY_HOUR = 11, 18
ORDINARY_SHARE = 0.6  # of the rush's rate, in the busiest of the other hours
HEAVY_HOUR_SHARE = (HEAVY_SHARE + 2 * ORDINARY_SHARE * BY_HOUR[HEAVY_HOUR] / max(BY_HOUR)) / 3
MEAN_SHARE = 0.36  # a day's mean rate over its rush's, about


@dataclass(frozen=True)
class Load:
    """A steady stretch of traffic. `day` tells apart the draws of stretches that look alike."""

    rate_rps: float
    mix: Mix
    day: int = 0


def rush(commission: Commission, scale: float = 1, day: int = 0) -> Load:
    return Load(scale * commission.rush_rps, commission.service.usual, day)


def heavy_stretch(commission: Commission, scale: float = 1, day: int = 0) -> Load:
    return Load(scale * HEAVY_SHARE * commission.rush_rps, commission.service.heavy, day)


def worst_day(commission: Commission) -> Load:
    """What the brief asks a planner to size for."""
    return heavy_stretch(commission, commission.growth * (1 + commission.worst_overshoot))


def unseen_loads(commission: Commission) -> list[Load]:
    """The hard parts of the last three days before the next order arrives, the hardest first.

    The worst of those days beats its forecast by less than the worst that the brief tells of, so
    the chance error in a student's reading of the log does not fail a sound plan.
    """
    overshoots = [share * commission.worst_overshoot for share in (0.65, 0.3, 0)]
    return [
        stretch(commission, commission.growth * (1 + overshoot), day)
        for stretch in (heavy_stretch, rush)
        for day, overshoot in enumerate(overshoots, start=1)
    ]


@lru_cache(maxsize=16)
def requests_of(commission: Commission, load: Load) -> pd.DataFrame:
    return _stretch(_generator(commission, repr(load)), load, 0, REPLAYED_S)


def log_for(student_id: object) -> pd.DataFrame:
    """The rows that the service logged. Time 0 is a midnight."""
    commission = commission_for(student_id)
    rng, kept = _generator(commission, "log"), 1 / commission.sampled_one_in
    special = {RUSH_HOUR: rush(commission, kept), HEAVY_HOUR: heavy_stretch(commission, kept)}
    stretches = []
    for day in range(LOGGED_DAYS):
        for hour, level in enumerate(BY_HOUR):
            ordinary = rush(commission, kept * ORDINARY_SHARE * level / max(BY_HOUR))
            for start_s in range(0, HOUR_S, STRETCH_S):
                load = special.get(hour, ordinary) if start_s == STRETCH_S else ordinary
                stretches.append(
                    _stretch(rng, load, day * DAY_S + hour * HOUR_S + start_s, STRETCH_S)
                )
    return pd.concat(stretches, ignore_index=True).round(3)


def _stretch(rng: Generator, load: Load, start_s: float, duration_s: float) -> pd.DataFrame:
    count = rng.poisson(load.rate_rps * duration_s)
    arrival_s = start_s + np.sort(rng.uniform(0, duration_s, count))
    return request_table(
        arrival_s, load.mix.prompts.sample(rng, count), load.mix.outputs.sample(rng, count)
    )


def _generator(commission: Commission, purpose: str) -> Generator:
    digest = hashlib.sha256(f"{commission.key}/{purpose}".encode(errors="replace")).digest()
    return np.random.default_rng(int.from_bytes(digest))
