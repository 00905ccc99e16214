"""From a student's id to a scenario: the same on every machine and on every day."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from autograder.scenario.facts import Scenario
from autograder.scenario.services import SERVICES, Service
from autograder.student_ids import plain_id
from gpuplan.errors import InputError
from gpuplan.growth import headroom
from gpuplan.redundancy import Scheme, nodes_with_spares
from gpuplan.rounding import round_up

if TYPE_CHECKING:
    from gpuplan.plan.case import Case
    from gpuplan.plan.fleet import Plan

Option = TypeVar("Option")
FIRST_MONDAY = date(2027, 1, 4)
SCHEMES: tuple[Scheme, ...] = ("N+1", "N+2")


def scenario_for(student_id: object) -> Scenario:
    """The scenario of exercise C. Everyone whose id is blank shares one."""
    return _scenario(plain_id(student_id), year=0)


def next_year_for(student_id: object) -> Scenario:
    """The same product in a second region. Its figures are new, so showing them cannot answer C."""
    return _scenario(plain_id(student_id), year=1)


def plan_for(student_id: object, plan_file: str | Path | None = None) -> Plan:
    """The plan that exercises D to F examine: next year's, or one from the student's own file."""
    from gpuplan.plan.decision import decide

    if not plan_file:
        return next_year_for(student_id).plan
    decision = decide(own_case(plan_file))
    if decision.plan is None:
        raise InputError(f"{plan_file}: {decision.why_no_fleet}")
    return decision.plan


def own_case(plan_file: str | Path) -> Case:
    """A service that the student knows, from its plan file."""
    from gpuplan.readers.plans import read_case, read_plan_file

    return read_case(read_plan_file(Path(plan_file).expanduser()), date.today(), str(plan_file))


@dataclass(frozen=True)
class Lot:
    """Choices by hash, because NumPy does not promise the same stream in every release."""

    key: str

    def __call__(self, name: str, options: Sequence[Option]) -> Option:
        digest = hashlib.sha256(f"{self.key}/{name}".encode(errors="replace")).hexdigest()
        return options[int(digest, 16) % len(options)]


@lru_cache(maxsize=512)
def _scenario(student_id: str, year: int) -> Scenario:
    service = Lot(student_id)("service", SERVICES)
    drawn = (_draw(Lot(f"{student_id}/{year}/{n}"), service, year) for n in count())
    return next(scenario for scenario in drawn if _has_one_answer(scenario))


def _draw(pick: Lot, service: Service, year: int) -> Scenario:
    size = pick("size", range(88, 113)) / 100  # longer requests, and so fewer of them a second
    capacity_rps = service.capacity_rps / size
    daily_users = 1000 * round(capacity_rps * pick("users", range(60, 150)) / 10 * (1 + year / 2))
    # A choice's name is part of its hash, so renaming one would change every student's figures.
    excess = pick("service_ms", (160, 180, 200, 220, 240))
    forecast = pick("wait", range(_tens(1.6 * excess), 3 * excess, 10))
    scenario = Scenario(
        service=service,
        today=FIRST_MONDAY + timedelta(weeks=52 * year + pick("week", range(20))),
        accounts=10_000 * round(daily_users * pick("accounts", range(9, 15)) / 10_000),
        daily_users=daily_users,
        sessions_per_week=pick("sessions", (18, 20, 22, 24, 25, 26, 30)),
        turns_per_session=pick("turns", (5, 6, 8)),
        peak_hour_share=pick("peak_hour", range(75, 125, 5)) / 1000,
        burst_factor=pick("burst", range(120, 155, 5)) / 100,
        prompt_mean_tokens=_tens(service.prompt_mean_tokens * size),
        output_median_tokens=_tens(service.output_median_tokens * size),
        output_mean_tokens=_tens(service.output_mean_tokens * size),
        hit_rate=pick("hit_rate", range(20, 55, 5)) / 100,
        capacity_per_minute=_tens(60 * capacity_rps),
        worst_overshoot=excess / forecast,
        scheme=pick("scheme", SCHEMES),
        growth_per_quarter=pick("growth", range(15, 31)) / 100,
        lead_time_days=pick("lead_time", (45, 50, 60, 75, 80, 90)),
        safety_weeks=pick("safety", (2, 3, 4)),
        horizon_months=pick("horizon", (3, 4, 5)),
        current_nodes=0,
        usd_per_node_day=pick("price", range(400, 700, 10)),
    )
    return replace(scenario, current_nodes=_nodes_that_last(scenario, spare_weeks=2))


def _nodes_that_last(s: Scenario, spare_weeks: float) -> int:
    """A fleet that need not be added to for at least `spare_weeks`."""
    growth = headroom(s.growth_per_month, s.lead_time_weeks + spare_weeks, s.safety_weeks)
    working = round_up(s.peak_rps * growth / s.capacity_rps / s.utilization)
    return nodes_with_spares(working, s.scheme)


def _has_one_answer(s: Scenario) -> bool:
    """No stage is so near a whole node that a rounded figure tips it, and the dates make sense."""
    sizing, due = s.sizing, s.timeline.order_date
    before_rounding = (
        s.peak_rps / s.capacity_rps,
        sizing.for_peak / s.utilization,
        sizing.with_spares * s.headroom,
    )
    return (
        all(0.2 < nodes % 1 < 0.8 for nodes in before_rounding)
        and 15 <= sizing.nodes <= 45
        and sizing.one_line_nodes < sizing.nodes
        and due is not None
        and due <= s.today + timedelta(weeks=6)
    )


def _tens(value: float) -> int:
    return 10 * round(value / 10)
