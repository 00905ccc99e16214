"""Limits that a model's size and a GPU's specification sheet set, simple enough to work by hand.

Every time here is a lower bound: it assumes peak rates, and nothing else to do. `gpuplan.hardware`
adds what real servers lose. A GB is 1e9 bytes.
"""

import math
from typing import TypedDict

NODE_SIZES = (1, 2, 4, 8)


class ModelSheet(TypedDict):
    billion_parameters: float
    bytes_per_parameter: float
    kv_bytes_per_token: int


class GpuSheet(TypedDict):
    """One GPU. `tflops` is its dense peak in the model's number format."""

    memory_gb: float
    reserve_gb: float
    bandwidth_gb_per_s: float
    tflops: float


def weights_gb(model: ModelSheet) -> float:
    return model["billion_parameters"] * model["bytes_per_parameter"]


def cache_gb(model: ModelSheet, tokens: float) -> float:
    return model["kv_bytes_per_token"] * tokens / 1e9


def free_gb(model: ModelSheet, gpu: GpuSheet, gpus: int) -> float:
    """What a node has left for its KV cache. It is negative if the weights do not fit."""
    return gpus * (gpu["memory_gb"] - gpu["reserve_gb"]) - weights_gb(model)


def users_at_once(model: ModelSheet, gpu: GpuSheet, gpus: int, tokens_each: float) -> int:
    return max(math.floor(free_gb(model, gpu, gpus) / cache_gb(model, tokens_each)), 0)


def read_ms(size_gb: float, gpu: GpuSheet, gpus: int) -> float:
    return 1000 * size_gb / (gpus * gpu["bandwidth_gb_per_s"])


def decode_step_ms(
    model: ModelSheet, gpu: GpuSheet, gpus: int, users: float, tokens_each: float
) -> float:
    """The time to read a dense model's weights once, and every user's cache."""
    return read_ms(weights_gb(model) + cache_gb(model, users * tokens_each), gpu, gpus)


def prefill_ms(model: ModelSheet, gpu: GpuSheet, gpus: int, prompt_tokens: float) -> float:
    """The time for two FLOPs a parameter for each token. Attention's own FLOPs are left out."""
    flops = 2 * model["billion_parameters"] * 1e9 * prompt_tokens
    return 1000 * flops / (gpus * gpu["tflops"] * 1e12)


def crossing_tokens(model: ModelSheet, gpu: GpuSheet, gpus: int) -> float:
    """The tokens in a step whose arithmetic takes as long as reading a dense model's weights."""
    return read_ms(weights_gb(model), gpu, gpus) / prefill_ms(model, gpu, gpus, 1)


def weights_read_gb(
    shared_gb: float, experts_gb: float, experts: int, chosen: int, tokens: float
) -> float:
    """What a mixture of experts reads in a step, on average, if tokens choose at random.

    >>> weights_read_gb(shared_gb=10, experts_gb=80, experts=8, chosen=2, tokens=2)
    45.0
    """
    return shared_gb + experts_gb * (1 - (1 - chosen / experts) ** tokens)


def fewest_gpus(
    model: ModelSheet,
    gpu: GpuSheet,
    users: int,
    tokens_each: float,
    overhead_ms: float,
    itl_limit_ms: float,
) -> int:
    """The smallest node that holds the users and decodes in time, or 0 if none does."""
    for gpus in NODE_SIZES:
        step_ms = decode_step_ms(model, gpu, gpus, users, tokens_each) + overhead_ms
        if users_at_once(model, gpu, gpus, tokens_each) >= users and step_ms <= itl_limit_ms:
            return gpus
    return 0
