"""Questions on what a model's size and a GPU's specifications allow."""

from numpy.random import Generator

from autograder.drill.numbers import GB, MS, TOKENS, USERS
from autograder.drill.question import Topic, Wording, pick

FORMATS = {2: "bf16", 1: "FP8"}


def _users_at_once(rng: Generator) -> Wording:
    billions, size, gpus = pick(rng, 30, 40, 50, 70), pick(rng, 1, 2), pick(rng, 2, 4)
    memory_gb, reserve_gb = pick(rng, 80, 90, 140), pick(rng, 10, 15)
    token_kb, tokens_each = pick(rng, 100, 200, 250), pick(rng, 1000, 2000, 4000)
    free_gb = gpus * (memory_gb - reserve_gb) - billions * size
    user_gb = token_kb * tokens_each / 1e6
    if free_gb < 20 * user_gb:  # the last whole user would count for too much of an estimate
        return _users_at_once(rng)
    return Wording(
        f"A model of {billions} billion parameters runs in {FORMATS[size]} on {gpus} GPUs. Each "
        f"has {memory_gb} GB, of which the engine keeps {reserve_gb}. A token's KV cache takes "
        f"{token_kb} kB. How many users of {tokens_each:,} tokens fit at once?",
        {
            "model": {
                "billion_parameters": billions,
                "bytes_per_parameter": size,
                "kv_bytes_per_token": 1000 * token_kb,
            },
            "gpu": {"memory_gb": memory_gb, "reserve_gb": reserve_gb},
            "gpus": gpus,
            "tokens_each": tokens_each,
        },
        {
            "Left for the cache": f"{gpus} × ({memory_gb} − {reserve_gb}) − {billions} × {size} "
            f"= {free_gb} GB",
            "One user": f"{tokens_each:,} × {token_kb} / 1,000,000 = {user_gb:g} GB",
            "Users": f"{free_gb} / {user_gb:g} ≈",
        },
    )


def _decode_step(rng: Generator) -> Wording:
    billions, gpus = pick(rng, 20, 30, 50, 70), pick(rng, 2, 4)
    bandwidth, users = pick(rng, 2000, 2500, 4000, 5000), pick(rng, 20, 40, 50, 100)
    token_kb, tokens_each = pick(rng, 100, 200, 250), pick(rng, 2000, 4000)
    caches_gb = users * tokens_each * token_kb // 1_000_000
    return Wording(
        f"A dense model of {billions} billion parameters runs in bf16 on {gpus} GPUs, each of "
        f"which reads {bandwidth:,} GB a second. It decodes for {users} users, who each hold "
        f"{tokens_each:,} tokens at {token_kb} kB a token. What is the shortest possible step?",
        {
            "model": {
                "billion_parameters": billions,
                "bytes_per_parameter": 2,
                "kv_bytes_per_token": 1000 * token_kb,
            },
            "gpu": {"bandwidth_gb_per_s": bandwidth},
            "gpus": gpus,
            "users": users,
            "tokens_each": tokens_each,
        },
        {
            "The caches": f"{users} × {tokens_each:,} × {token_kb} / 1,000,000 = {caches_gb} GB",
            "With the weights": f"{billions} × 2 + {caches_gb} = {2 * billions + caches_gb} GB",
            "Over GB a millisecond": f"{2 * billions + caches_gb} / ({gpus} × "
            f"{bandwidth / 1000:g}) =",
        },
    )


def _prefill(rng: Generator) -> Wording:
    billions, gpus = pick(rng, 10, 30, 70, 400), pick(rng, 4, 8)
    tflops, prompt_tokens = pick(rng, 500, 1000, 2000), pick(rng, 2000, 4000, 8000, 10_000)
    trillions = 2 * billions * prompt_tokens // 1000
    return Wording(
        f"A dense model of {billions} billion parameters runs on {gpus} GPUs of {tflops:,} TFLOPS "
        f"each. Leaving attention out, what is the least TTFT for {prompt_tokens:,} prompt tokens?",
        {
            "model": {"billion_parameters": billions},
            "gpu": {"tflops": tflops},
            "gpus": gpus,
            "prompt_tokens": prompt_tokens,
        },
        {
            "Trillions of FLOPs": f"2 × {billions} × {prompt_tokens:,} / 1,000 = {trillions:,}",
            "Over the node's rate": f"1,000 × {trillions:,} / ({gpus} × {tflops:,}) =",
        },
    )


def _crossing(rng: Generator) -> Wording:
    tflops, bandwidth = pick(rng, 600, 1200, 2000, 2400), pick(rng, 2000, 3000, 4000, 5000)
    return Wording(
        f"A GPU does {tflops:,} TFLOPS in FP8, and reads {bandwidth:,} GB a second. It serves a "
        "dense model in FP8. At how many tokens in a step does the arithmetic take as long as "
        "reading the weights?",
        {
            "model": {"billion_parameters": 1, "bytes_per_parameter": 1},  # the size cancels
            "gpu": {"tflops": tflops, "bandwidth_gb_per_s": bandwidth},
            "gpus": 1,
        },
        {
            "FLOPs while it reads a byte": f"1,000 × {tflops:,} / {bandwidth:,} "
            f"= {1000 * tflops / bandwidth:,.0f}",
            "At two for each token": f"{1000 * tflops / bandwidth:,.0f} / 2 ≈",
        },
    )


def _weights_read(rng: Generator) -> Wording:
    shared_gb, experts_gb = pick(rng, 20, 30, 40), pick(rng, 128, 256, 320)
    experts, tokens = pick(rng, 8, 16, 32), pick(rng, 3, 4)
    missed = 0.75**tokens
    return Wording(
        f"A mixture has {shared_gb} GB of shared weights and {experts_gb} GB of experts. In each "
        f"layer, a token chooses {experts // 4} of {experts} experts at random. How many GB of "
        f"weights does a decode step for {tokens} users read, on average?",
        {
            "shared_gb": shared_gb,
            "experts_gb": experts_gb,
            "experts": experts,
            "chosen": experts // 4,
            "tokens": tokens,
        },
        {
            "An expert that none chooses": f"{' × '.join(['0.75'] * tokens)} ≈ {missed:.2f}",
            "The shared, and the others": f"{shared_gb} + {experts_gb} × {1 - missed:.2f} ≈",
        },
    )


TOPICS = [
    Topic(
        "14",
        "spec_sheet.users_at_once",
        _users_at_once,
        USERS,
        ["left out the reserve", "left out the weights"],
    ),
    Topic(
        "14",
        "spec_sheet.decode_step_ms",
        _decode_step,
        MS,
        [
            "read only the weights",
            "read the weights for each user",
            "took parameters for bytes",
            "used one GPU",
        ],
        retold={"took parameters for bytes": "In bf16, each parameter takes two bytes."},
    ),
    Topic(
        "14",
        "spec_sheet.prefill_ms",
        _prefill,
        MS,
        ["counted one FLOP a parameter", "used one GPU", "took a trillion for a billion"],
    ),
    Topic(
        "14",
        "spec_sheet.crossing_tokens",
        _crossing,
        TOKENS,
        ["gave the GPU's FLOPs for each byte"],
    ),
    Topic(
        "14",
        "spec_sheet.weights_read_gb",
        _weights_read,
        GB,
        ["read one token's experts", "read every expert", "left out the shared weights"],
    ),
]
