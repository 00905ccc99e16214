"""Figures and tables for lesson 17."""

from gpuplan.lessons._llama_node import capacity_rps, chat
from gpuplan.lessons.rent_or_reserve.fleets import (
    TEMPTING_MISSED,
    TEMPTING_NODES,
    autoscaled,
    bills,
    cheapest_bill,
    cold_starts,
    morning,
    one_day,
    practice_trial,
    practice_week,
    week_of_policy,
)
from gpuplan.lessons.rent_or_reserve.tokens import (
    TEMPTING_RATIO,
    api_or_own,
    batches,
    mean_request,
    price_ladder,
    prices_at,
    sliders,
)

__all__ = [
    "TEMPTING_MISSED",
    "TEMPTING_NODES",
    "TEMPTING_RATIO",
    "api_or_own",
    "autoscaled",
    "batches",
    "bills",
    "capacity_rps",
    "chat",
    "cheapest_bill",
    "cold_starts",
    "mean_request",
    "morning",
    "one_day",
    "practice_trial",
    "practice_week",
    "price_ladder",
    "prices_at",
    "sliders",
    "week_of_policy",
]
