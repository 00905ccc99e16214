"""What each student is asked to plan for. Every figure is invented."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from autograder.scenario.drawing import Lot
from autograder.student_ids import plain_id
from gpuplan.growth import WEEKS_PER_MONTH, growth_factor
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Lognormal
from gpuplan.slo import SLO

SAMPLED_ONE_IN = (20, 25)
# Dollars for a GPU for a month, about. A student's prices lie within a quarter of these.
USUAL_PRICES_USD = {"H100": 1750, "H200": 2100, "B200": 5000}


@dataclass(frozen=True)
class Mix:
    """The mean lengths of one kind of traffic."""

    prompt_tokens: float
    output_tokens: float

    @property
    def prompts(self) -> Lognormal:
        return Lognormal(0.8 * self.prompt_tokens, self.prompt_tokens, CONTEXT_LIMIT_TOKENS)

    @property
    def outputs(self) -> Lognormal:
        return Lognormal(0.75 * self.output_tokens, self.output_tokens, CONTEXT_LIMIT_TOKENS / 4)


@dataclass(frozen=True)
class Service:
    """Each day has a rush of `usual` requests, and a stretch of fewer but `heavy` ones."""

    name: str
    model: str
    slo: SLO
    rush_rps: float
    usual: Mix
    heavy: Mix
    heavy_cause: str  # as the brief lets it slip


SERVICES = (
    Service(
        "insurer's help desk",
        "meta-llama/Llama-3.3-70B-Instruct",
        SLO(ttft_ms=3000, itl_ms=50, goodput=0.97),
        rush_rps=42,
        usual=Mix(700, 200),
        heavy=Mix(3600, 330),
        heavy_cause="Brokers like to go through the day's claims before they leave",
    ),
    Service(
        "maths tutor",
        "Qwen/Qwen3-32B",
        SLO(ttft_ms=2000, itl_ms=25, goodput=0.97),
        rush_rps=85,
        usual=Mix(500, 250),
        heavy=Mix(1100, 950),
        heavy_cause="Evening classes set their hardest problems last",
    ),
    Service(
        "legal research assistant",
        "Qwen/Qwen3-235B-A22B",
        SLO(ttft_ms=4000, itl_ms=40, goodput=0.97),
        rush_rps=34,
        usual=Mix(900, 250),
        heavy=Mix(4800, 760),
        heavy_cause="Firms send in their filings when the courts close",
    ),
)
HEAVY_SHARE = 0.6  # of the rush's request rate


@dataclass(frozen=True, eq=False)
class Commission:
    key: str  # seeds the traffic
    service: Service
    rush_rps: float  # on an ordinary day, today
    sampled_one_in: int
    growth_per_month: float
    lead_time_weeks: int
    months_to_next_order: int
    worst_overshoot: float
    fp8_allowed: bool
    usd_per_gpu_month: Mapping[str, int]

    @property
    def growth(self) -> float:
        """Between today and the arrival of the next order."""
        months = self.months_to_next_order + self.lead_time_weeks / WEEKS_PER_MONTH
        return growth_factor(self.growth_per_month, months)

    @property
    def precisions(self) -> tuple[str, ...]:
        return ("bf16", "fp8") if self.fp8_allowed else ("bf16",)


def commission_for(student_id: object) -> Commission:
    """Everyone whose id is blank shares one."""
    return _commission(plain_id(student_id))


@lru_cache(maxsize=512)
def _commission(student_id: str) -> Commission:
    # A choice's name is part of its hash, so renaming one would change every student's figures.
    pick = Lot(f"{student_id}/capstone")
    service, fp8_allowed = pick("service", SERVICES), pick("fp8", (True, True, False))
    return Commission(
        key=pick.key,
        service=service,
        rush_rps=service.rush_rps * pick("size", range(85, 130)) / 100,
        sampled_one_in=pick("sample", SAMPLED_ONE_IN),
        growth_per_month=pick("growth", (5, 5.5, 6)) / 100,
        lead_time_weeks=pick("lead_time", (8, 10, 12)),
        months_to_next_order=pick("next_order", (4, 5)),
        worst_overshoot=pick("overshoot", (14, 16, 18)) / 100,
        fp8_allowed=fp8_allowed,
        usd_per_gpu_month={
            gpu: 10 * round(usd * pick(gpu, range(75, 126)) / 1000)
            for gpu, usd in USUAL_PRICES_USD.items()
        },
    )
