"""How many users a node holds, and how large a node they need."""

import math
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from autograder.exercises.spec_sheet.sheets import (
    draw_gpu,
    draw_model,
    draw_node,
    misread_cache,
    misread_format,
    with_inputs,
    with_sheet,
)
from gpuplan import roofline
from gpuplan.roofline import NODE_SIZES, GpuSheet, ModelSheet, users_at_once

MODEL = {"billion_parameters": 50, "bytes_per_parameter": 2, "kv_bytes_per_token": 250_000}
GPU = {"memory_gb": 80, "reserve_gb": 10, "bandwidth_gb_per_s": 2000, "tflops": 1000}


def _unrounded(model: ModelSheet, gpu: GpuSheet, gpus: int, tokens_each: int) -> float:
    return roofline.free_gb(model, gpu, gpus) / roofline.cache_gb(model, tokens_each)


def _draw_users(rng: Generator) -> Inputs:
    while True:
        inputs = {**draw_node(rng), "tokens_each": int(rng.integers(500, 9000))}
        if 0.02 < _unrounded(**inputs) % 1 < 0.98:
            return inputs


def _no_reserve(method: Callable[..., Any]) -> Callable[..., Any]:
    return with_sheet(method, "gpu", "reserve_gb", lambda _: 0)


def _weights_on_each_gpu(**inputs: Any) -> int:
    copies = inputs["gpus"]
    return with_sheet(users_at_once, "model", "billion_parameters", lambda n: n * copies)(**inputs)


def _one_reserve(**inputs: Any) -> int:
    return with_sheet(users_at_once, "gpu", "reserve_gb", lambda gb: gb / inputs["gpus"])(**inputs)


USERS_AT_ONCE = Task(
    name="users_at_once",
    points=2,
    unit="users",
    draw=_draw_users,
    answer=users_at_once,
    library=[users_at_once, roofline.free_gb, "gpuplan.hardware.memory:memory_of"],
    rel_tol=1e-9,  # to tell an unrounded count from a rounded one
    edge_cases=[
        EdgeCase(
            {"model": MODEL, "gpu": GPU, "gpus": 1, "tokens_each": 3000},
            "The weights may not fit on the node at all, and a count cannot be negative.",
        ),
        EdgeCase(
            {"model": MODEL, "gpu": GPU, "gpus": 2, "tokens_each": 3000},
            "The weights may be larger than one GPU, and still fit on the node.",
        ),
    ],
    mistakes=[
        Mistake(
            "left out the reserve",
            _no_reserve(users_at_once),
            "That fills the GPUs to the last byte. The engine keeps a reserve on each of them.",
        ),
        Mistake(
            "took one reserve for the whole node",
            _one_reserve,
            "That sets the reserve aside once. Every GPU has a reserve of its own.",
        ),
        Mistake(
            "left out the weights",
            with_sheet(users_at_once, "model", "billion_parameters", lambda _: 0),
            "That leaves no room for the model itself. The cache gets what the weights leave.",
        ),
        Mistake(
            "put all the weights on every GPU",
            _weights_on_each_gpu,
            "That stores all the weights on every GPU. The node's GPUs share one copy.",
        ),
        Mistake(
            "used one GPU",
            with_inputs(users_at_once, gpus=1),
            "That is what one GPU holds. The node has the memory of all its GPUs.",
        ),
        *misread_format(users_at_once),
        *misread_cache(users_at_once),
        Mistake(
            "counted tokens",
            with_inputs(users_at_once, tokens_each=1),
            "That is how many tokens the cache holds. Each user needs room for many of them.",
        ),
        Mistake(
            "divided GB by bytes",
            lambda **inputs: math.floor(_unrounded(**inputs) / 1e9),
            "That finds room for nobody. The memory is in GB and the cache in bytes: convert one "
            "of them before you divide.",
        ),
        Mistake(
            "took a GB for a million bytes",
            lambda **inputs: math.floor(_unrounded(**inputs) / 1e3),
            "That is about 1,000 times too few. A GB is a billion bytes, or 1e9.",
        ),
        Mistake(
            "left the count unrounded",
            _unrounded,
            "That includes a fraction of a user. Count only those who fit whole.",
        ),
        Mistake(
            "rounded up",
            lambda **inputs: math.ceil(_unrounded(**inputs)),
            "The last of those users does not quite fit. Which way should the count round?",
        ),
        Mistake(
            "rounded to the nearest",
            lambda **inputs: round(_unrounded(**inputs)),
            "`round` sometimes goes up, and counts a user who does not fit.",
        ),
    ],
    hints=(
        "Look at the picture of the memory. Which part of it can users have?",
        "Work in GB. A billion parameters of one byte each are 1 GB. The reserve is paid on every "
        "GPU, and the weights once for the node.",
        "Find what the GPUs have after their reserves, and subtract the weights. Divide that by "
        "one user's cache in GB, round down, and do not go below 0.",
    ),
)


def _choosing(
    holds: Callable[..., int] = users_at_once,
    step_ms: Callable[..., float] = roofline.decode_step_ms,
    passes: Callable[[bool, bool], bool] = lambda fits, in_time: fits and in_time,
    overhead_share: Callable[[int], float] = lambda _gpus: 1,
    sizes: tuple[int, ...] = NODE_SIZES,
    otherwise: int | None = 0,
) -> Callable[..., int | None]:
    """The choice of a node, with any one of its parts replaced."""

    def choose(users: int, overhead_ms: float, itl_limit_ms: float, **load: Any) -> int | None:
        for gpus in sizes:
            itl_ms = step_ms(gpus=gpus, users=users, **load) + overhead_ms * overhead_share(gpus)
            if passes(holds(gpus=gpus, **load) >= users, itl_ms <= itl_limit_ms):
                return gpus
        return otherwise

    return choose


def _step_when_full(users: int, **node: Any) -> float:
    return roofline.decode_step_ms(users=users_at_once(**node), **node)


def _step_for_each_user(users: int, **node: Any) -> float:
    return users * roofline.decode_step_ms(users=users, **node)


def _draw_choice(rng: Generator) -> Inputs:
    """No size of node is within a rounding of either limit."""
    while True:
        inputs = _draw_load(rng)
        if not any(_is_borderline(gpus, **inputs) for gpus in NODE_SIZES):
            return inputs


def _is_borderline(
    gpus: int, users: int, overhead_ms: float, itl_limit_ms: float, **load: Any
) -> bool:
    itl_ms = roofline.decode_step_ms(gpus=gpus, users=users, **load) + overhead_ms
    return abs(itl_ms - itl_limit_ms) < 0.6 or abs(_unrounded(gpus=gpus, **load) - users) < 1.1


def _draw_load(rng: Generator) -> Inputs:
    """Memory and speed each ask for a size of their own, drawn from under 1 GPU to over 8."""
    gpu, tokens_each = draw_gpu(rng), int(rng.integers(1000, 6000))
    for_memory, for_speed = map(float, 2 ** rng.uniform(-1, 3.3, size=2))
    needed_gb = for_memory * (gpu["memory_gb"] - gpu["reserve_gb"])
    model = draw_model(rng, needed_gb * float(rng.uniform(0.2, 0.7)))
    cache_gb = needed_gb - roofline.weights_gb(model)
    overhead_ms = round(float(rng.uniform(5, 12)), 1)
    read_ms = roofline.read_ms(needed_gb, gpu, 1) / for_speed
    return {
        "model": model,
        "gpu": gpu,
        "users": math.ceil(cache_gb / roofline.cache_gb(model, tokens_each)),
        "tokens_each": tokens_each,
        "overhead_ms": overhead_ms,
        "itl_limit_ms": round(read_ms + overhead_ms, 1),
    }


FEWEST_GPUS = Task(
    name="fewest_gpus",
    points=3,
    unit="GPUs",
    draw=_draw_choice,
    draws=32,  # there are only five possible results
    max_lines=100_000,
    answer=roofline.fewest_gpus,
    library=[roofline.fewest_gpus, users_at_once, roofline.decode_step_ms],
    edge_cases=[
        EdgeCase(
            {
                "model": MODEL,
                "gpu": GPU,
                "users": 53,
                "tokens_each": 3000,
                "overhead_ms": 5,
                "itl_limit_ms": 100,
            },
            "A node that holds exactly that many users is large enough.",
        ),
    ],
    mistakes=[
        Mistake(
            "checked only the memory",
            _choosing(passes=lambda fits, _in_time: fits),
            "That is the smallest node that holds the users. It must also be fast enough.",
        ),
        Mistake(
            "checked only the speed",
            _choosing(passes=lambda _fits, in_time: in_time),
            "That is the smallest node that would be fast enough. The users must also fit in it.",
        ),
        Mistake(
            "accepted either condition",
            _choosing(passes=lambda fits, in_time: fits or in_time),
            "That accepts a node that is large enough or fast enough. It has to be both.",
        ),
        Mistake(
            "checked only that the weights fit",
            _choosing(holds=lambda **node: 10**9 if users_at_once(**node) else 0),
            "That asks only whether the model fits. Compare the users that it holds with `users`.",
        ),
        Mistake(
            "left out the overhead",
            _choosing(overhead_share=lambda _gpus: 0),
            "That compares the bound itself with the limit. A real step takes the overhead too.",
        ),
        Mistake(
            "shared the overhead among the GPUs",
            _choosing(overhead_share=lambda gpus: 1 / gpus),
            "That divides the overhead among the GPUs. It is the same on a node of any size.",
        ),
        Mistake(
            "paid the overhead on each GPU",
            _choosing(overhead_share=lambda gpus: gpus),
            "That adds the overhead once for each GPU. They work at the same time, so a step pays "
            "it once.",
        ),
        Mistake(
            "timed a step for one user",
            _choosing(step_ms=with_inputs(roofline.decode_step_ms, users=1)),
            "That times a step with one user. The limit must hold with all of them on the node.",
        ),
        Mistake(
            "timed a step with the memory full",
            _choosing(step_ms=_step_when_full),
            "That times a step for as many users as the node could hold. Only `users` are on it.",
        ),
        Mistake(
            "gave each user a step",
            _choosing(step_ms=_step_for_each_user),
            "That multiplies the step by the users. One step gives all of them a token.",
        ),
        Mistake(
            "took the overhead off the step",
            _choosing(overhead_share=lambda _gpus: -1),
            "That takes the overhead off the step, or adds it to the limit. It makes the step "
            "longer.",
        ),
        Mistake(
            "never tried 8 GPUs",
            _choosing(sizes=NODE_SIZES[:-1]),
            "That never tries 8 GPUs. Check where your loop stops.",
        ),
        Mistake(
            "allowed any number of GPUs",
            _choosing(sizes=tuple(range(1, 9))),
            "That tries sizes such as 3 and 5. A node has 1, 2, 4 or 8 GPUs.",
        ),
        Mistake(
            "took the largest node that passes",
            _choosing(sizes=NODE_SIZES[::-1]),
            "That is the largest node that passes. Stop at the first, counting up from 1.",
        ),
        Mistake(
            "gave up after one GPU",
            _choosing(sizes=(1,)),
            "That gives up as soon as one GPU fails. Return 0 only after the loop has tried every "
            "size.",
        ),
        Mistake(
            "gave 8 when no node passes",
            _choosing(otherwise=8),
            "That gives 8 even when 8 GPUs are too few. The task asks for 0 then.",
        ),
        Mistake(
            "gave nothing when no node passes",
            _choosing(otherwise=None),
            "When no size passes, your function ends without a result. The task asks for 0 then.",
        ),
    ],
    hints=(
        "A node can fail in two ways, and you have written a function for each.",
        "Try the four sizes from the smallest up. For each, ask how many users it holds, and how "
        "long a step for `users` users takes once the overhead is added.",
        "Loop over 1, 2, 4 and 8, and return the first size that passes both tests. After the "
        "loop, return 0.",
    ),
)
