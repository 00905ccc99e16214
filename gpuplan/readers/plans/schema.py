"""The keys of a plan file. docs/reference/plan-files.md explains each.

A key that sets one of `PlanInputs`, or is also a command's option, is declared there and only
gathered here.
"""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self, get_type_hints

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)

from gpuplan import sections
from gpuplan.plan.case import DEFAULT, Origin
from gpuplan.plan.inputs import INPUTS
from gpuplan.plan.risk import Uncertainty
from gpuplan.plan.serving import Lever, Serving
from gpuplan.readers.log_options import LogOptions
from gpuplan.readers.node_options import NodeOptions
from gpuplan.simulator.sessions import MAX_TURNS, Sessions
from gpuplan.slo import SLO

BUSINESS_KEYS = (
    "daily_users",
    "sessions_per_user",
    "turns_per_session",
    "peak_hour_share",
    "burst_factor",
)


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def _iso_date(value: Any) -> Any:
    quoted = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return date.fromisoformat(value) if quoted else value


Text = Annotated[str, Field(max_length=5000), AfterValidator(_one_line)]
Paths = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2200, 1, 1)), BeforeValidator(_iso_date)]
Positive = Annotated[float, Field(ge=1e-6, le=1e10)]
Rate = Annotated[float, Field(ge=1e-4, le=1e7)]
Tokens = Annotated[float, Field(ge=1, le=1e7)]
Spread = Annotated[float, Field(ge=0, le=3)]
StatedBasis = Literal["measured", "simulated", "assumed"]


class Section(sections.Section):
    model_config = ConfigDict(strict=True)

    def origin(self, key: str) -> Origin:
        """A value that is typed in is assumed, unless its table has a `basis` that says more."""
        if key not in self.model_fields_set:
            return DEFAULT
        return Origin(getattr(self, "basis", "assumed"), "stated")

    def _one_form(self, *forms: tuple[str, ...]) -> None:
        """Each form is a set of keys that go together. A table may use only one."""
        used = [form for form in forms if self.model_fields_set & set(form)]
        if len(used) > 1:
            first, second = (min(self.model_fields_set & set(form)) for form in used[:2])
            raise ValueError(f"{first} and {second} are two ways to give one thing: keep one")
        if used and (missing := [key for key in used[0] if key not in self.model_fields_set]):
            raise ValueError(f"{', '.join(missing)} must be given too")


def _inputs_under(table: str) -> Any:
    """A section with each declared input whose key lies in `table`."""
    keys: dict[str, Any] = {}
    for each in INPUTS:
        name, _, key = each.about.key.partition(".")
        if name == table:
            limits: dict[str, Any] = dict(each.about.limits)
            keys[key] = each.kind, Field(each.default, **limits)
    return create_model(f"{table}_inputs", __base__=Section, **keys)


def _options_of(group: type) -> Any:
    """A section with a key for each of a command's options in `group`."""
    keys: dict[str, Any] = {key: (kind, None) for key, kind in get_type_hints(group).items()}
    return create_model(group.__name__, __base__=Section, **keys)


class LogTable(_options_of(LogOptions)):  # type: ignore[misc]
    path: Paths = Field(default_factory=list)
    scale: Annotated[float, Field(ge=1e-3, le=1e6)] = 1
    daily_peak_factor: Annotated[float, Field(ge=1, le=100)] = 1

    @property
    def named(self) -> bool:
        """Is there traffic to read?"""
        return bool(self.path or self.prometheus)


class TrafficTable(Section):
    peak_rps: Rate | None = None
    mean_rps: Rate | None = None
    daily_users: Positive | None = None
    sessions_per_user: Positive | None = None
    turns_per_session: Positive | None = None
    peak_hour_share: Annotated[float, Field(ge=1 / 24, le=1)] | None = None
    burst_factor: Annotated[float, Field(ge=1, le=12)] | None = None
    context_limit_tokens: Tokens | None = None
    basis: StatedBasis = "assumed"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._one_form(("peak_rps",), BUSINESS_KEYS)
        self._one_form(("mean_rps",), BUSINESS_KEYS)
        if self.mean_rps and self.peak_rps and self.mean_rps > self.peak_rps:
            raise ValueError(f"mean_rps ({self.mean_rps:g}) is above peak_rps ({self.peak_rps:g})")
        return self


class LengthsTable(Section):
    mean_tokens: Tokens | None = None
    median_tokens: Tokens | None = None
    alpha: Annotated[float, Field(ge=0.5, le=100)] | None = None
    floor_tokens: Tokens | None = None
    basis: StatedBasis = "assumed"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._one_form(("mean_tokens",), ("alpha", "floor_tokens"))
        if self.median_tokens and not self.mean_tokens:
            raise ValueError("median_tokens needs mean_tokens: work follows the mean")
        if (self.median_tokens or 0) > (self.mean_tokens or 0):
            raise ValueError("median_tokens is above mean_tokens: the two may be swapped")
        return self


class SessionsTable(Section):
    turns: Annotated[float, Field(ge=1, le=MAX_TURNS)] | None = None
    turn_gap_s: Annotated[float, Field(ge=0, le=1800)] = Sessions.turn_gap_s
    system_prompt_tokens: Annotated[int, Field(ge=0, le=10_000_000)] = 0


class SloTable(Section):
    ttft_ms: Annotated[float, Field(ge=1, le=1e8)] = SLO.ttft_ms
    itl_ms: Annotated[float, Field(ge=0.1, le=1e8)] = SLO.itl_ms
    goodput: Annotated[float, Field(ge=0.5, le=1)] = SLO.goodput


class NodeTable(_options_of(NodeOptions)):  # type: ignore[misc]
    name: str | None = None
    gpus: Annotated[int, Field(ge=1, le=1024)] | None = None
    instance_type: Text = ""

    @property
    def estimated(self) -> bool:
        """Does it describe a node by its model and GPU?"""
        return bool(self.model_fields_set & get_type_hints(NodeOptions).keys())

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name and self.estimated:
            raise ValueError("give a node's name, or a model and a GPU to estimate one: not both")
        return self


class CapacityTable(Section):
    rps: Rate | None = None
    load_test: Paths = Field(default_factory=list)
    basis: StatedBasis = "assumed"
    prompt_mean_tokens: Tokens | None = None
    output_mean_tokens: Tokens | None = None
    slo: SloTable | None = None
    levers: list[Lever] | None = None
    hit_rate: Annotated[float, Field(ge=0, le=1)] | None = None

    @property
    def known(self) -> bool:
        return bool(self.rps or self.load_test)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._one_form(("rps",), ("load_test",))
        self._one_form(("prompt_mean_tokens", "output_mean_tokens"))
        return self


class FleetTable(_inputs_under("fleet")):  # type: ignore[misc]
    queue_budget_ms: Positive | None = None
    service_ms: Positive | None = None

    @field_validator("redundancy", mode="before")
    @classmethod
    def _as_typed(cls, scheme: Any) -> str:
        return str(scheme).upper().replace(" ", "")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._one_form(("utilization",), ("queue_budget_ms", "service_ms"))
        if self.zones_to_survive and self.zones_to_survive >= (self.zones or 0):
            raise ValueError("zones must be given, and be more than zones_to_survive")
        return self


class GrowthTable(_inputs_under("growth")):  # type: ignore[misc]
    pass


class PriceTable(_inputs_under("price")):  # type: ignore[misc]
    as_of: Day | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._one_form(("api_usd_per_million_input_tokens", "api_usd_per_million_output_tokens"))
        return self


class LeversTable(Section):
    fp8: bool | None = None  # None leaves it as the node has it
    prefix_caching: bool | None = None
    chunked_prefill: bool | None = None
    hit_rate: Annotated[float, Field(ge=0, le=1)] | None = None
    routing: Literal["least-loaded", "cache-aware"] = "least-loaded"
    fp8_speedup: Annotated[float, Field(ge=0.1, le=10)] = Serving.fp8_speedup


class UncertaintyTable(Section):
    peak: Spread = Uncertainty.peak
    growth: Spread = Uncertainty.growth
    prompts: Spread = Uncertainty.prompts
    outputs: Spread = Uncertainty.outputs
    capacity: Spread = Uncertainty.capacity


class ReasonsTable(Section):
    recommendation: Text = ""
    traffic: Text = ""
    capacity: Text = ""
    utilization: Text = ""
    redundancy: Text = ""
    headroom: Text = ""
    price: Text = ""
    triggers: Text = ""


class PlanFile(Section):
    format: Literal[1]
    title: Text = "Capacity plan"
    today: Day | None = None
    log: LogTable = LogTable()
    traffic: TrafficTable = TrafficTable()
    prompts: LengthsTable = LengthsTable()
    outputs: LengthsTable = LengthsTable()
    sessions: SessionsTable = SessionsTable()
    slo: SloTable = SloTable()
    node: NodeTable = NodeTable()
    capacity: CapacityTable = CapacityTable()
    fleet: FleetTable = FleetTable()
    growth: GrowthTable = GrowthTable()
    price: PriceTable = PriceTable()
    levers: LeversTable = LeversTable()
    uncertainty: UncertaintyTable = UncertaintyTable()
    reasons: ReasonsTable = ReasonsTable()
