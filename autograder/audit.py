"""Exercise F's audit: one-page plans, each sound or hiding one fault.

The plans tell each condition of a fault apart. Where a fault needs two things, sound plans have
each without the other: a busy batch service, an old log that is soon to be reviewed. No plan is so
close to a line that a fair test, such as one with a month of 4.3 weeks, could come down either way.

Students' notebooks import this module. Its task is in `exercises/cross_check/audit.py`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.random import Generator

from gpuplan import growth
from gpuplan.errors import InputError
from gpuplan.plan.sizing import Sizing, size_fleet
from gpuplan.rounding import round_up

if TYPE_CHECKING:
    from gpuplan.widgets.tables import Table

Option = TypeVar("Option")
FAULTS = (
    "peak_throughput",
    "median_lengths",
    "queueing_wall",
    "no_growth",
    "no_sensitivity",
    "ignored_levers",
    "planned_once",
    "double_count",
)
LONG_TAIL, SHORT_TAIL = (1.6, 2.2), (0.65, 0.75)  # ranges of a log's mean prompt over its median
FIRST_FAULT = "median_lengths"
LEVER_SETS: tuple[tuple[str, ...], ...] = ((), ("FP8",), ("caching",), ("FP8", "caching"))


@dataclass(frozen=True, kw_only=True)
class Page:
    users_wait: bool
    peak_rps: int
    prompt_median_tokens: int
    prompt_mean_tokens: int
    log_age_days: int
    growth_per_month: float
    lead_time_weeks: int
    deployed_levers: tuple[str, ...]
    tested_levers: tuple[str, ...]
    tested_prompt_tokens: int
    tested_rps: tuple[int, ...]
    tested_goodputs: tuple[float, ...]
    goodput_target: float
    capacity_rps: int
    utilization: float
    spares: int
    headroom: float
    nodes: int
    what_if_peaks_rps: tuple[int, ...]
    review_in_weeks: int | None

    @property
    def sizing(self) -> Sizing:
        return size_fleet(
            peak_rps=self.peak_rps,
            capacity_rps=self.capacity_rps,
            utilization=self.utilization,
            scheme="N+1" if self.spares == 1 else "N+2",
            headroom=self.headroom,
        )

    def as_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


MEANINGS = {
    "users_wait": "False for batch work, which only has a deadline",
    "peak_rps": "Today's peak, from the log",
    "prompt_median_tokens": "From the log",
    "prompt_mean_tokens": "From the log",
    "log_age_days": "How old that log is",
    "growth_per_month": "The forecast, such as 0.08 for 8%",
    "lead_time_weeks": "From an order to its nodes serving",
    "deployed_levers": "Speed-ups that production will use",
    "tested_levers": "Speed-ups that the load test used",
    "tested_prompt_tokens": "The load test's mean prompt",
    "tested_rps": "The rates that the load test sent",
    "tested_goodputs": "The share that was fast enough at each rate",
    "goodput_target": "The share that the SLO promises",
    "capacity_rps": "The capacity planned on",
    "utilization": "The share of capacity that it will use",
    "spares": "Nodes that may be down",
    "headroom": "The factor for growth",
    "nodes": "The fleet asked for",
    "what_if_peaks_rps": "Peaks for which it gives a fleet",
    "review_in_weeks": "When it is reviewed, or None if never",
}


def page_table(page: Page) -> Table:
    import pandas as pd  # here, because the check needs only NumPy

    from gpuplan.widgets.tables import Table

    rows = [(key, repr(value), MEANINGS[key]) for key, value in page.as_dict().items()]
    return Table(
        pd.DataFrame(rows, columns=["Key", "Value", "Meaning"]),
        source="assumed",
        caption="An invented plan. The rows from capacity_rps down are its decisions.",
    )


def first_page() -> Page:
    """The plan that lesson 12 audits by eye."""
    return Page(
        users_wait=False,
        peak_rps=400,
        prompt_median_tokens=560,
        prompt_mean_tokens=1025,
        log_age_days=2,
        growth_per_month=0.0,
        lead_time_weeks=15,
        deployed_levers=("caching",),
        tested_levers=("caching",),
        tested_prompt_tokens=573,
        tested_rps=(6, 8, 10, 12, 14),
        tested_goodputs=(1.0, 0.995, 0.985, 0.946, 0.65),
        goodput_target=0.98,
        capacity_rps=10,
        utilization=0.91,
        spares=2,
        headroom=1.0,
        nodes=46,
        what_if_peaks_rps=(200, 400, 800),
        review_in_weeks=2,
    )


def draw_page(rng: Generator, fault: str | None) -> Page:
    """A plan with this one fault, or with none. Its arithmetic follows from its own inputs."""
    if fault not in (*FAULTS, None):
        raise InputError(f"There is no fault {fault!r}. Pass None, or one of {', '.join(FAULTS)}.")
    while True:
        page = _sound_page(rng)
        page = replace(page, **_one_of(rng, _ways_to_spoil(page, fault, rng)))
        if _rounds_alike_by_hand(page):
            break
    sizing = page.sizing
    if fault == "double_count":
        twice = max(1 / page.utilization, page.headroom)
        return replace(page, nodes=round_up(sizing.nodes * twice))
    return replace(page, nodes=_one_of(rng, [sizing.nodes, sizing.one_line_nodes]))


def _one_of(rng: Generator, options: Sequence[Option]) -> Option:
    return options[int(rng.integers(len(options)))]


def _whole(rng: Generator, low: int, high: int) -> int:
    return int(rng.integers(low, high + 1))


def _sound_page(rng: Generator) -> Page:
    """Each choice here includes a look-alike, which meets only part of a fault's definition."""
    whole, one_of = partial(_whole, rng), partial(_one_of, rng)
    users_wait, percent = one_of(
        [
            (True, whole(60, 75)),
            (True, whole(76, 86)),
            (False, whole(70, 95)),
            (False, whole(91, 95)),
        ]
    )
    log_age_days, review_in_weeks = one_of(
        [(whole(2, 21), whole(2, 4)), (whole(2, 350), None), (whole(400, 700), whole(2, 4))]
    )
    deployed = one_of(LEVER_SETS)
    growth_per_month, lead_time_weeks = one_of([0, whole(6, 12), whole(6, 12)]) / 100, whole(10, 20)
    median_tokens, target = 10 * whole(30, 120), whole(95, 98) / 100
    # Where most prompts are cut to one length and the rest are short, the mean is the lower.
    mean_tokens = round(median_tokens * rng.uniform(*one_of([LONG_TAIL] * 3 + [SHORT_TAIL])))
    best_rps, passes = whole(10, 22), whole(2, 3)
    passing = (1.0, 0.995, round(target + one_of([0, whole(2, 9)]) / 1000, 3))[-passes:]
    failing = (round(target - whole(5, 60) / 1000, 3), whole(65, 80) / 100, 0.4)[: 5 - passes]
    peak_rps = whole(40 * best_rps, 70 * best_rps)  # a large fleet, which rounding hardly moves
    return Page(
        users_wait=users_wait,
        peak_rps=peak_rps,
        prompt_median_tokens=median_tokens,
        prompt_mean_tokens=mean_tokens,
        log_age_days=log_age_days,
        growth_per_month=growth_per_month,
        lead_time_weeks=lead_time_weeks,
        deployed_levers=deployed,
        tested_levers=one_of([deployed, deployed, deployed, LEVER_SETS[-1]]),
        tested_prompt_tokens=round(mean_tokens * rng.uniform(0.92, 1.08)),
        tested_rps=tuple(best_rps + 2 * (step + 1 - passes) for step in range(5)),
        tested_goodputs=passing + failing,
        goodput_target=target,
        capacity_rps=one_of([best_rps, best_rps, best_rps, best_rps - 2]),
        utilization=percent / 100,
        spares=whole(1, 2),
        headroom=round(growth.headroom(growth_per_month, lead_time_weeks, whole(5, 10)), 2),
        nodes=0,
        what_if_peaks_rps=one_of(
            [(peak_rps // 2, peak_rps, 2 * peak_rps), (peak_rps, 2 * peak_rps), (2 * peak_rps,)]
        ),
        review_in_weeks=review_in_weeks,
    )


def _ways_to_spoil(page: Page, fault: str | None, rng: Generator) -> list[dict[str, Any]]:
    """Changes that would each give a sound page this fault, from the plainest to the subtlest."""
    whole = partial(_whole, rng)
    match fault:
        case "peak_throughput":
            passes = sum(goodput >= page.goodput_target for goodput in page.tested_goodputs)
            return [{"capacity_rps": page.tested_rps[place]} for place in (-1, passes)]
        case "median_lengths":
            tokens = round(page.prompt_median_tokens * rng.uniform(0.93, 1.07))
            mean_tokens = round(page.prompt_median_tokens * rng.uniform(*LONG_TAIL))
            return [{"tested_prompt_tokens": tokens, "prompt_mean_tokens": mean_tokens}]
        case "queueing_wall":
            return [{"users_wait": True, "utilization": u} for u in (whole(91, 95) / 100, 0.9)]
        case "no_growth":
            # Fast growth and a long wait, so that compounding makes a clear difference.
            rate, weeks = whole(13, 18) / 100, whole(26, 36)
            added_up = 1 + rate * weeks / growth.WEEKS_PER_MONTH
            between = (added_up + growth.headroom(rate, weeks)) / 2
            return [
                {"growth_per_month": rate, "lead_time_weeks": weeks, "headroom": round(short, 2)}
                for short in (1.0, 1.03, 1 + 2 * rate, between)
            ]
        case "no_sensitivity":
            return [{"what_if_peaks_rps": peaks} for peaks in ((), (page.peak_rps,))]
        case "ignored_levers":
            one, other = _one_of(rng, [LEVER_SETS[1:3], LEVER_SETS[2:0:-1]])
            pairs = [(one, ()), (LEVER_SETS[-1], one), (one, other)]
            return [{"deployed_levers": used, "tested_levers": tested} for used, tested in pairs]
        case "planned_once":
            return [{"log_age_days": whole(380, 700), "review_in_weeks": None}]
        case "double_count":
            return [{"utilization": whole(60, 75) / 100}]  # a factor large enough to show twice
    return [{}]


def _rounds_alike_by_hand(page: Page) -> bool:
    """False where floating point would lift a whole stage by a node, as it does 21 / 0.7."""
    sizing = page.sizing
    working = page.peak_rps / page.capacity_rps / page.utilization
    before_rounding = (
        sizing.for_peak / page.utilization,
        sizing.with_spares * page.headroom,
        (working + page.spares) * page.headroom,
    )
    return all(math.ceil(nodes) == round_up(nodes) for nodes in before_rounding)
