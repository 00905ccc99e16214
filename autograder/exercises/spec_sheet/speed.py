"""The shortest decode step, the shortest prefill, and the batch at which their limits cross."""

from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from autograder.exercises.spec_sheet.sheets import (
    draw_node,
    misread_cache,
    misread_format,
    misread_time,
    rounded,
    scaled,
    with_inputs,
    with_sheet,
)
from gpuplan.roofline import (
    GpuSheet,
    ModelSheet,
    crossing_tokens,
    decode_step_ms,
    prefill_ms,
    read_ms,
    weights_gb,
)


def _draw_decode(rng: Generator) -> Inputs:
    load = {"users": int(rng.integers(8, 40)), "tokens_each": int(rng.integers(800, 3000))}
    return {**draw_node(rng), **load}


def _one_gpus_cache(gpus: int, users: int, **others: Any) -> float:
    return decode_step_ms(gpus=gpus, users=users * gpus, **others)


def _all_the_memory(gpu: GpuSheet, **_others: Any) -> float:
    return read_ms(gpu["memory_gb"], gpu, 1)


DECODE_STEP_MS = Task(
    name="decode_step_ms",
    points=2,
    unit="ms",
    draw=_draw_decode,
    answer=decode_step_ms,
    also_right=[rounded(decode_step_ms, 1), rounded(decode_step_ms, 2)],
    library=[decode_step_ms, read_ms],
    mistakes=[
        Mistake(
            "read only the weights",
            with_inputs(decode_step_ms, users=0),
            "That reads the weights, and next to nothing else. Each user's new token also looks "
            "back at every token in their KV cache.",
        ),
        Mistake(
            "read only the cache",
            with_sheet(decode_step_ms, "model", "billion_parameters", lambda _: 0),
            "That reads only the KV cache. A step also passes through every weight.",
        ),
        Mistake(
            "read the weights for each user",
            lambda users, **others: users * decode_step_ms(users=1, **others),
            "That reads the weights again for each user. One reading serves the whole batch.",
        ),
        Mistake(
            "read one user's cache",
            with_inputs(decode_step_ms, users=1),
            "That reads one user's cache. The users share the weights, but each has a cache of "
            "their own.",
        ),
        Mistake(
            "shared the step among the users",
            lambda **inputs: decode_step_ms(**inputs) / inputs["users"],
            "That divides the step among the users. Each of them waits for the whole step.",
        ),
        Mistake(
            "split only the weights",
            _one_gpus_cache,
            "That has every GPU read the whole cache. The cache is split among them too.",
        ),
        Mistake(
            "added bytes to GB",
            with_sheet(decode_step_ms, "model", "kv_bytes_per_token", lambda size: size * 1e9),
            "That adds the cache in bytes to the weights in GB. Convert the cache to GB first.",
        ),
        Mistake(
            "took a GB for a million bytes",
            with_sheet(decode_step_ms, "model", "kv_bytes_per_token", lambda size: size * 1e3),
            "That makes the cache 1,000 times too large. A GB is a billion bytes, or 1e9.",
        ),
        Mistake(
            "divided bytes by GB a second",
            scaled(decode_step_ms, 1e9),
            "That divides bytes by a bandwidth in GB a second. Use one unit for both.",
        ),
        Mistake(
            "read the reserve",
            lambda **inputs: (
                decode_step_ms(**inputs) + read_ms(inputs["gpu"]["reserve_gb"], inputs["gpu"], 1)
            ),
            "That reads the reserve too. It takes up memory, but a step does not go through it.",
        ),
        Mistake(
            "read all the memory",
            _all_the_memory,
            "That reads the GPU's whole memory. A step reads only what the model and users hold.",
        ),
        *misread_format(decode_step_ms),
        *misread_cache(decode_step_ms),
        *misread_time(decode_step_ms),
    ],
    hints=(
        "A time is an amount divided by a rate. What has to come out of memory in one step?",
        "Something is read once, whoever is in the batch. Something else is read for each user. "
        "Put both in GB.",
        "Add the weights to all the users' caches. Divide by the bandwidth of all the GPUs "
        "together, which gives seconds, and convert to milliseconds.",
    ),
)


def _draw_prefill(rng: Generator) -> Inputs:
    return {**draw_node(rng), "prompt_tokens": int(rng.integers(1000, 16_000))}


def _flops_by_bytes(**inputs: Any) -> float:
    return prefill_ms(**inputs) * inputs["model"]["bytes_per_parameter"]


PREFILL_MS = Task(
    name="prefill_ms",
    points=1,
    unit="ms",
    draw=_draw_prefill,
    answer=prefill_ms,
    also_right=[rounded(prefill_ms, 1), rounded(prefill_ms, 2)],
    library=[prefill_ms],
    mistakes=[
        Mistake(
            "counted one FLOP a parameter",
            scaled(prefill_ms, 0.5),
            "That is half the arithmetic. Each parameter is multiplied, and the product is added.",
        ),
        Mistake(
            "counted bytes for parameters",
            _flops_by_bytes,
            "That multiplies by the bytes for a parameter. The arithmetic goes by the number of "
            "parameters, and the sheet's TFLOPS already allow for their format.",
        ),
        Mistake(
            "counted one FLOP a byte",
            scaled(_flops_by_bytes, 0.5),
            "That takes the weights' size for the arithmetic. A parameter costs two FLOPs, "
            "however many bytes it has.",
        ),
        Mistake(
            "timed one token",
            with_inputs(prefill_ms, prompt_tokens=1),
            "That is the arithmetic for one token. Every token of the prompt needs as much.",
        ),
        Mistake(
            "read the weights for each token",
            lambda model, gpu, gpus, prompt_tokens: (
                prompt_tokens * read_ms(weights_gb(model), gpu, gpus)
            ),
            "That reads the weights once for each token, as decode would. A prompt's tokens share "
            "one reading, and the time goes on arithmetic.",
        ),
        Mistake(
            "added the time to read the weights",
            lambda model, gpu, gpus, prompt_tokens: (
                prefill_ms(model, gpu, gpus, prompt_tokens) + read_ms(weights_gb(model), gpu, gpus)
            ),
            "That adds the time to read the weights. The task asks for the arithmetic alone.",
        ),
        Mistake(
            "took a trillion for a billion",
            scaled(prefill_ms, 1e3),
            "That is 1,000 times too long. The parameters are in billions (1e9), and the rate is "
            "in trillions (1e12).",
        ),
        Mistake(
            "left the parameters in billions",
            scaled(prefill_ms, 1e-9),
            "That is a billion times too short. The sheet counts the parameters in billions.",
        ),
        Mistake(
            "left the rate in trillions",
            scaled(prefill_ms, 1e12),
            "That is a trillion times too long. One TFLOPS is 1e12 FLOPs a second.",
        ),
        *misread_time(prefill_ms),
    ],
    hints=(
        "Count the FLOPs first, and then ask how many the node can do in a second.",
        "A billion is 1e9 and a trillion is 1e12. The bytes for a parameter play no part.",
        "Multiply 2, the parameters and the prompt's tokens. Divide by the FLOPs a second of all "
        "the GPUs together, and convert seconds to milliseconds.",
    ),
)


def _with_a_cache(users: int, tokens_each: int) -> Mistake:
    def crossing(model: ModelSheet, gpu: GpuSheet, gpus: int) -> float:
        reading_ms = decode_step_ms(model, gpu, gpus, users, tokens_each)
        return reading_ms / prefill_ms(model, gpu, gpus, 1)

    return Mistake(
        f"read a cache of {users * tokens_each:,} tokens",
        crossing,
        "That reads a KV cache as well as the weights. Leave it out: time a step with no users.",
    )


CROSSING_TOKENS = Task(
    name="crossing_tokens",
    points=2,
    unit="tokens",
    draw=draw_node,
    max_lines=1_000_000,  # an answer may count the tokens up one by one
    answer=crossing_tokens,
    library=[crossing_tokens, prefill_ms, decode_step_ms, read_ms],
    abs_tol=1.001,  # whole tokens pass, rounded either way
    rel_tol=0.003,  # and so does the reading of one token's cache
    mistakes=[
        Mistake(
            "counted one FLOP a parameter",
            scaled(crossing_tokens, 2),
            "That is twice as many as it should be. A token costs two FLOPs for each parameter.",
        ),
        Mistake(
            "gave the GPU's FLOPs for each byte",
            with_sheet(crossing_tokens, "model", "bytes_per_parameter", lambda _: 2),
            "That is the FLOPs that the GPU can do while it reads one byte. It is the answer only "
            "in bf16, where a token does one FLOP for each byte. Allow for the number format.",
        ),
        misread_format(crossing_tokens)[0],
        # The loads of the lesson's examples, which a student may copy.
        _with_a_cache(1, 1024),
        _with_a_cache(1, 4096),
        _with_a_cache(64, 1024),
        Mistake(
            "divided by the bytes for a parameter",
            with_sheet(crossing_tokens, "model", "bytes_per_parameter", lambda size: 1 / size),
            "That has larger weights cross sooner. They take longer to read, which leaves time "
            "for more tokens.",
        ),
        Mistake(
            "lost a factor of 1,000, or turned the ratio over",
            scaled(crossing_tokens, 1e-3),
            "That is hardly a token. Either the ratio is upside down, or a factor of 1,000 is "
            "lost: TFLOPS count trillions and GB count billions, and both times need one unit.",
        ),
        Mistake(
            "gained a factor of 1,000",
            scaled(crossing_tokens, 1e3),
            "That is 1,000 times too many. Check that both times are in the same unit, and that a "
            "GB is 1e9 bytes.",
        ),
        Mistake(
            "gave the GPUs only to the arithmetic",
            lambda **inputs: crossing_tokens(**inputs) * inputs["gpus"],
            "That grows with the GPUs. They share the reading as well as the arithmetic.",
        ),
        Mistake(
            "gave the GPUs only to the reading",
            lambda **inputs: crossing_tokens(**inputs) / inputs["gpus"],
            "That shrinks with the GPUs. They share the arithmetic as well as the reading.",
        ),
    ],
    hints=(
        "One of the two times is the same for any number of tokens. The other grows in proportion.",
        "If the weights took 6 ms to read, and a token's arithmetic 0.02 ms, how many tokens "
        "would take 6 ms?",
        "Your `decode_step_ms` with no users is the time to read the weights. Divide it by your "
        "`prefill_ms` for one token.",
    ),
)
