"""Questions on how a scheduler fills its steps."""

from numpy.random import Generator

from autograder.drill.numbers import MS, STEPS, TOKENS
from autograder.drill.question import Topic, Wording, pick
from gpuplan.scheduling import toy_step_ms


def _four_requests(rng: Generator) -> tuple[list[int], str, dict[str, object]]:
    outputs = [10 * int(tens) for tens in rng.integers(1, 10, 4)]
    text = (
        "Four requests are queueing at an idle node with two places. In order, their outputs will "
        f"have {outputs[0]}, {outputs[1]}, {outputs[2]} and {outputs[3]} tokens. Each prompt is "
        "read in one step, which also makes its first token."
    )
    requests = {"arrival_ms": [0] * 4, "prompt_tokens": [10] * 4, "output_tokens": outputs}
    return outputs, text, {**requests, "run_step": toy_step_ms, "places": 2}


def _static_steps(rng: Generator) -> Wording:
    outputs, text, inputs = _four_requests(rng)
    return Wording(
        f"{text} With static batches, how many steps does it take to finish all four?",
        inputs,
        {"Each batch's longest output": f"{max(outputs[:2])} + {max(outputs[2:])} ="},
    )


def _continuous_steps(rng: Generator) -> Wording:
    outputs, text, inputs = _four_requests(rng)
    sooner, later = sorted(outputs[:2])
    third_ends = sooner + outputs[2]
    fourth_starts = min(later, third_ends)
    return Wording(
        f"{text} With continuous batching, how many steps does it take to finish all four?",
        inputs,
        {
            "The third takes the first free place": f"{sooner} + {outputs[2]} = {third_ends}",
            "The fourth takes the next": f"{fourth_starts} + {outputs[3]} "
            f"= {fourth_starts + outputs[3]}",
            "The last to finish": f"of {later}, {third_ends} and {fourth_starts + outputs[3]}, is",
        },
    )


def _node(rng: Generator) -> tuple[str, dict[str, int]]:
    fixed_ms, tokens_per_ms = pick(rng, 10, 20, 30), pick(rng, 10, 20, 40)
    gap_limit_ms = fixed_ms + pick(rng, 20, 30, 40)
    budget = (gap_limit_ms - fixed_ms) * tokens_per_ms
    decoders = budget // pick(rng, 4, 5)
    text = (
        f"A step takes {fixed_ms} ms, plus 1 ms for every {tokens_per_ms} tokens in it. On this "
        f"node {decoders} requests are decoding, and no gap between tokens may exceed "
        f"{gap_limit_ms} ms."
    )
    return text, {
        "gap_limit_ms": gap_limit_ms,
        "fixed_ms": fixed_ms,
        "tokens_per_ms": tokens_per_ms,
        "decoders": decoders,
        "prompt_tokens": (budget - decoders) * pick(rng, 10, 20, 40),
    }


def _budget(rng: Generator) -> Wording:
    text, node = _node(rng)
    return Wording(
        f"{text} What is the largest token budget that you can set?",
        node,
        {
            "The time left for tokens": f"({node['gap_limit_ms']} − {node['fixed_ms']}) × "
            f"{node['tokens_per_ms']} ="
        },
    )


def _chunked_ttft(rng: Generator) -> Wording:
    text, node = _node(rng)
    limit_ms, prompt_tokens = node["gap_limit_ms"], node["prompt_tokens"]
    chunk = (limit_ms - node["fixed_ms"]) * node["tokens_per_ms"] - node["decoders"]
    return Wording(
        f"{text} With the largest token budget that allows, what is the TTFT of a prompt of "
        f"{prompt_tokens:,} tokens?",
        node,
        {
            "The budget, less the decodes": f"({limit_ms} − {node['fixed_ms']}) × "
            f"{node['tokens_per_ms']} − {node['decoders']} = {chunk:,} tokens",
            "Steps": f"{prompt_tokens:,} / {chunk:,} = {prompt_tokens // chunk}",
            "Each at the limit": f"{prompt_tokens // chunk} × {limit_ms} =",
        },
    )


IGNORED_PLACES = {"places rule: ignored the places": "That runs all four at once, in two places."}

TOPICS = [
    Topic(
        "15",
        "build_a_server.static_batches",
        _static_steps,
        STEPS,
        ["batch rule: refilled a place", *IGNORED_PLACES],
        measure=len,
        retold=IGNORED_PLACES
        | {"batch rule: refilled a place": "Nobody joins a static batch until all of it is done."},
    ),
    Topic(
        "15",
        "build_a_server.continuous_batching",
        _continuous_steps,
        STEPS,
        ["places rule: waited for the batch to end", *IGNORED_PLACES],
        measure=len,
        retold=IGNORED_PLACES
        | {"places rule: waited for the batch to end": "A place is filled as soon as it is free."},
    ),
    Topic(
        "15",
        "build_a_server.choose_budget",
        _budget,
        TOKENS,
        ["left out the fixed time", "gave the chunk for the budget"],
        "token_budget",
    ),
    Topic(
        "15",
        "build_a_server.choose_budget",
        _chunked_ttft,
        MS,
        ["read the prompt in one step", "gave the prompt the whole budget"],
        "ttft_ms",
    ),
]
