"""Agent sessions and the toy cache, against closed forms and the simulator's own cache."""

import numpy as np
import pytest
from numpy.random import default_rng

from autograder.exercises import find_task
from gpuplan.lengths import Pareto
from gpuplan.readers.nodes import load_node
from gpuplan.simulator.agents import Agent
from gpuplan.simulator.serving import serve
from gpuplan.simulator.toy_cache import cache_hits, route, soonest_node

EVEN = Agent(Pareto(1, 490, 490), system_tokens=1280, output_tokens=150, turns=6)


def test_a_cache_that_never_forgets_reads_each_token_of_a_session_once():
    turns = EVEN.traffic(default_rng(0), turns_per_s=0.2, duration_s=300)
    served = serve(
        *(turns.arrival_s, turns.prompt_tokens, turns.output_tokens, load_node("h100-8b-bf16")),
        prefixes=turns.prefixes,
    )
    session = find_task("reasoning_and_agents.session_prefill").answer(1280, 640, 6)
    assert turns.prompt_tokens.sum() == 10 * session["no_cache"]
    read = (turns.prompt_tokens - served.hit_tokens).sum()
    assert read == 10 * session["with_cache"] - 9 * 1280  # the sessions share the system prompt


def by_time_stamps(prompts, capacity):
    used, hits = {}, []
    for now, prompt in enumerate(prompts):
        names = [prompt[:end] for end in range(1, len(prompt) + 1)]
        hits.append(sum(name in used for name in names))
        used |= dict.fromkeys(names, now)
        used = dict(sorted(used.items(), key=lambda item: (-item[1], len(item[0])))[:capacity])
    return hits


@pytest.mark.parametrize("capacity", [1, 4, 9, 100])
def test_the_toy_cache_keeps_the_most_recent_pieces_and_the_starts(capacity):
    rng = default_rng(capacity)
    prompts = ["".join(rng.choice(list("AB"), rng.integers(1, 7))) for _ in range(200)]
    assert cache_hits(prompts, capacity) == by_time_stamps(prompts, capacity)


def test_the_router_leaves_a_warm_node_only_for_a_shorter_wait():
    routed = route(
        [0, 0, 10, 10], ["SAB", "SCD", "SCDE", "SCDF"], soonest_node, nodes=2, capacity=9, piece_s=1
    )
    assert routed.node.tolist() == [0, 1, 1, 1]
    assert routed.ttft_s.tolist() == [3, 3, 1, 2]


def test_the_memory_limit_is_the_rate_at_which_a_simulated_cache_holds_that_much():
    rng, node = default_rng(0), load_node("h100-8b-bf16")
    prompts, outputs = rng.integers(200, 900, 2000), rng.integers(100, 3000, 2000)
    served = serve(np.arange(2000) / 2, prompts, outputs, node)
    held_tokens = served.kv_block_s * node.block_tokens / 1000
    itl_ms = np.average(served.itl_ms, weights=outputs)
    limit = find_task("reasoning_and_agents.memory_limit_rps").answer
    assert limit(held_tokens, prompts, outputs, itl_ms) == pytest.approx(2, rel=0.04)
