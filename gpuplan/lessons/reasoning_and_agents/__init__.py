"""Figures and tables for lesson 16."""

from gpuplan.lessons._llama_node import cache_tokens, capacity_rps, chat, llama_node
from gpuplan.lessons.reasoning_and_agents.agents import (
    AGENT,
    TEMPTING_HIT_RATE,
    agent_fleet,
    agent_fleets,
    fewest_nodes,
    hit_rates,
    routers,
    toy_turns,
)
from gpuplan.lessons.reasoning_and_agents.pictures import (
    memory_over_time,
    plain_and_split,
    three_kinds,
)
from gpuplan.lessons.reasoning_and_agents.reasoning import (
    TEMPTING_TIMES,
    ceilings,
    more_memory,
    sliders,
)
from gpuplan.lessons.reasoning_and_agents.splitting import (
    TEMPTING_SHARE,
    fleet_capacities,
    split_ratios,
    when_it_pays,
)

__all__ = [
    "AGENT",
    "TEMPTING_HIT_RATE",
    "TEMPTING_SHARE",
    "TEMPTING_TIMES",
    "agent_fleet",
    "agent_fleets",
    "cache_tokens",
    "capacity_rps",
    "ceilings",
    "chat",
    "fewest_nodes",
    "fleet_capacities",
    "hit_rates",
    "llama_node",
    "memory_over_time",
    "more_memory",
    "plain_and_split",
    "routers",
    "sliders",
    "split_ratios",
    "three_kinds",
    "toy_turns",
    "when_it_pays",
]
