"""A scenario's figures, in the units that its brief uses, and the inputs that they imply."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import TYPE_CHECKING

from autograder.scenario.services import GPUS_PER_NODE, NODE, Service
from gpuplan import growth
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Lognormal, Pareto
from gpuplan.plan.sizing import Sizing, size_fleet
from gpuplan.redundancy import Scheme, nodes_with_spares
from gpuplan.traffic.model import DAY_S, TrafficModel, traffic_from_business

if TYPE_CHECKING:
    from gpuplan.plan.fleet import Plan
    from gpuplan.plan.inputs import PlanInputs
    from gpuplan.simulator.node import Node

SCHEME_OF_SPARES: dict[float, Scheme] = {0: "N", 1: "N+1", 2: "N+2"}
TESTED_STEPS = (-2, -1, 0, 1, 2)  # the load test's rates, in steps from the capacity
_prompts = cache(Pareto.with_mean)


@cache
def _node() -> Node:
    from gpuplan.readers.nodes import load_node

    return load_node(NODE)


@dataclass(frozen=True, kw_only=True)
class Scenario:
    service: Service
    today: date
    accounts: int  # bears on nothing
    daily_users: int
    sessions_per_week: int
    turns_per_session: int
    peak_hour_share: float
    burst_factor: float
    prompt_mean_tokens: int
    output_median_tokens: int
    output_mean_tokens: int
    hit_rate: float  # prefix caching is off, so it bears only on the levers
    capacity_per_minute: int
    worst_overshoot: float  # the share by which a past peak exceeded its forecast
    scheme: Scheme
    growth_per_quarter: float
    lead_time_days: int
    safety_weeks: int
    horizon_months: int
    current_nodes: int
    usd_per_node_day: int

    @property
    def title(self) -> str:
        return f"Capacity plan for the {self.service.name}"

    @property
    def load_test(self) -> dict[int, float]:
        """Goodput at each rate tested, in requests a minute."""
        target, step = self.service.slo.goodput, 10 * round(self.capacity_per_minute / 70)
        goodputs = (1.0, 0.995, target + 0.006, target - 0.045, 0.71)
        rates = (self.capacity_per_minute + steps * step for steps in TESTED_STEPS)
        return dict(zip(rates, goodputs, strict=True))

    @property
    def traffic(self) -> TrafficModel:
        return traffic_from_business(
            daily_users=self.daily_users,
            sessions_per_user=self.sessions_per_week / 7,
            turns_per_session=self.turns_per_session,
            peak_hour_share=self.peak_hour_share,
            burst_factor=self.burst_factor,
            prompt_mean_tokens=self.prompt_mean_tokens,
            output_mean_tokens=self.output_mean_tokens,
        )

    @property
    def peak_rps(self) -> float:
        peak_rps = self.traffic.peak_5min_rate_rps
        assert peak_rps
        return peak_rps

    @property
    def mean_rps(self) -> float:
        return self.traffic.requests / DAY_S

    @property
    def prompts(self) -> Pareto:
        return _prompts(self.service.alpha, self.prompt_mean_tokens, CONTEXT_LIMIT_TOKENS)

    @property
    def capacity_rps(self) -> float:
        return self.capacity_per_minute / 60

    @property
    def utilization(self) -> float:
        return 1 / (1 + self.worst_overshoot)

    @property
    def spares(self) -> int:
        return nodes_with_spares(0, self.scheme)

    @property
    def growth_per_month(self) -> float:
        return growth.growth_factor(self.growth_per_quarter, 1 / 3) - 1

    @property
    def lead_time_weeks(self) -> float:
        return self.lead_time_days / 7

    @property
    def usd_per_gpu_hour(self) -> float:
        return self.usd_per_node_day / 24 / GPUS_PER_NODE

    @property
    def headroom(self) -> float:
        """Growth over the horizon, and then over the next order's lead time and safety."""
        weeks = self.horizon_months * growth.WEEKS_PER_MONTH + self.lead_time_weeks
        return growth.headroom(self.growth_per_month, weeks, self.safety_weeks)

    @property
    def sizing(self) -> Sizing:
        return size_fleet(
            peak_rps=self.peak_rps,
            capacity_rps=self.capacity_rps,
            utilization=self.utilization,
            scheme=self.scheme,
            headroom=self.headroom,
        )

    def limit_rps(self, nodes: int) -> float:
        return growth.fleet_limit_rps(
            nodes, capacity_rps=self.capacity_rps, utilization=self.utilization, scheme=self.scheme
        )

    @property
    def timeline(self) -> growth.Timeline:
        """When the fleet in service runs out, and so when this order is due."""
        return growth.timeline(
            today=self.today,
            peak_rps=self.peak_rps,
            limit_rps=self.limit_rps(self.current_nodes),
            growth_per_month=self.growth_per_month,
            lead_time_weeks=self.lead_time_weeks,
            safety_weeks=self.safety_weeks,
        )

    @property
    def figures(self) -> dict[str, float]:
        """What exercise C asks the student to find in the brief."""
        return {
            "peak_rps": self.peak_rps,
            "mean_rps": self.mean_rps,
            "prompt_mean_tokens": float(self.prompt_mean_tokens),
            "output_mean_tokens": float(self.output_mean_tokens),
            "itl_ms": float(self.service.slo.itl_ms),
            "capacity_rps": self.capacity_rps,
            "utilization": self.utilization,
            "spares": self.spares,
            "growth_per_month": self.growth_per_month,
            "lead_time_weeks": self.lead_time_weeks,
            "current_nodes": self.current_nodes,
            "usd_per_gpu_hour": self.usd_per_gpu_hour,
        }

    @cached_property
    def inputs(self) -> PlanInputs:
        """The brief, read rightly. Its load test is the baseline for every what-if.

        This and `plan` load pandas and the simulator. Everything above needs only NumPy.
        """
        from gpuplan.plan.inputs import PlanInputs
        from gpuplan.plan.serving import Baseline, Serving

        outputs = Lognormal(self.output_median_tokens, self.output_mean_tokens)
        serving = Serving(_node(), self.prompts, outputs, self.service.slo, hit_rate=self.hit_rate)
        return PlanInputs(
            peak_rps=self.peak_rps,
            mean_rps=self.mean_rps,
            serving=serving,
            baseline=Baseline(self.capacity_rps, serving),
            gpus_per_node=GPUS_PER_NODE,
            utilization=self.utilization,
            scheme=self.scheme,
            growth_per_month=self.growth_per_month,
            lead_time_weeks=self.lead_time_weeks,
            safety_weeks=self.safety_weeks,
            horizon_months=self.horizon_months,
            current_nodes=self.current_nodes,
            usd_per_gpu_hour=self.usd_per_gpu_hour,
            today=self.today,
        )

    @property
    def plan(self) -> Plan:
        """Arithmetic alone: nothing is simulated until a what-if asks."""
        from gpuplan.plan.fleet import Plan

        return Plan(self.inputs, self.capacity_rps)
