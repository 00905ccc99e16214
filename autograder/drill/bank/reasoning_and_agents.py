"""Questions on long outputs, an agent's sessions and split pools."""

import numpy as np
from numpy.random import Generator

from autograder.drill.numbers import NODES, REQUESTS_PER_S, TOKENS
from autograder.drill.question import Topic, Wording, pick


def _memory_limit(rng: Generator) -> Wording:
    prompt, output = pick(rng, 500, 1000, 2000, 3000), pick(rng, 2000, 4000, 5000, 8000)
    cache, itl_ms = 100_000 * int(rng.integers(2, 10)), pick(rng, 20, 25, 40, 50)
    stay_s, held = output * itl_ms // 1000, prompt + output // 2
    return Wording(
        f"A reasoning model's requests each have a prompt of {prompt:,} tokens and an output of "
        f"{output:,}, at one token every {itl_ms} ms. How many requests a second would fill a KV "
        f"cache of {cache:,} tokens?",
        {
            "cache_tokens": cache,
            "prompt_tokens": np.array([prompt]),
            "output_tokens": np.array([output]),
            "itl_ms": itl_ms,
        },
        {
            "The stay": f"{output:,} × {itl_ms} / 1,000 = {stay_s} s",
            "Held, on average": f"{prompt:,} + {output:,} / 2 = {held:,} tokens",
            "Little's law": f"{cache:,} / ({held:,} × {stay_s}) =",
        },
    )


def _session(rng: Generator) -> Wording:
    system, added = 1000 * int(rng.integers(2, 9)), pick(rng, 1000, 2000)
    turns = pick(rng, 10, 15, 20, 30)
    first, last = system + added, system + turns * added
    return Wording(
        f"An agent has a system prompt of {system:,} tokens. Each of its {turns} turns, the first "
        f"included, adds {added:,} tokens and sends everything so far. With no prefix cache, how "
        "many tokens are prefilled in the whole session?",
        {"system_tokens": system, "added_tokens": added, "turns": turns},
        {
            "The last prompt": f"{system:,} + {turns} × {added:,} = {last:,} tokens",
            "Turns × mean prompt": f"{turns} × ({first:,} + {last:,}) / 2 =",
        },
    )


def _pools(rng: Generator) -> Wording:
    prefill_rps, decode_rps = (int(rate) for rate in rng.choice([2, 3, 4, 6, 8], 2, replace=False))
    prompt, output = pick(rng, 4000, 5000, 10_000), pick(rng, 200, 400, 500)
    hit_percent, nodes = pick(rng, 20, 60, 75, 80), pick(rng, 1, 2, 3) * (prefill_rps + decode_rps)
    read = prompt * (100 - hit_percent) // 100
    reads, writes = read * prefill_rps, output * decode_rps
    return Wording(
        f"You split {nodes} nodes into two pools. A node can read {reads:,} tokens/s or write "
        f"{writes:,}. Prompts average {prompt:,} tokens, with a hit rate of {hit_percent}%, and "
        f"outputs {output}. How many nodes should prefill?",
        {
            "nodes": nodes,
            "prompt_tokens": prompt,
            "hit_rate": hit_percent / 100,
            "output_tokens": output,
            "prefill_tokens_per_s": reads,
            "decode_tokens_per_s": writes,
        },
        {
            "Tokens to read": f"{prompt:,} × {100 - hit_percent}% = {read:,}",
            "A prefill node": f"{reads:,} / {read:,} = {prefill_rps} requests/s",
            "A decode node": f"{writes:,} / {output} = {decode_rps} requests/s",
            "Balance the pools": f"{nodes} × {decode_rps} / ({prefill_rps} + {decode_rps}) =",
        },
    )


TOPICS = [
    Topic(
        "16",
        "reasoning_and_agents.memory_limit_rps",
        _memory_limit,
        REQUESTS_PER_S,
        [
            "held the whole output throughout",
            "left out the prompt",
            "left out the output's memory",
            "counted requests at once",
        ],
    ),
    Topic(
        "16",
        "reasoning_and_agents.session_prefill",
        _session,
        TOKENS,
        [
            "read the last prompt only",
            "prompts that do not grow",
            "every prompt as long as the last",
            "read the system prompt once",
        ],
        "no_cache",
    ),
    Topic(
        "16",
        "reasoning_and_agents.choose_pools",
        _pools,
        NODES,
        ["left out the cache", "gave the decode pool", "divided by tokens"],
        "prefill_nodes",
        rel_tol=0,
        abs_tol=0.1,
    ),
]
