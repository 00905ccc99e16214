"""Made-up models and GPUs, and the mistakes that come from misreading their sheets."""

from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake
from gpuplan.roofline import GpuSheet, ModelSheet

Method = Callable[..., Any]
GIB_IN_GB = 2**30 / 1e9
POWERS_OF_TEN = (
    "Check each power of ten: a billion is `1e9` and a trillion is `1e12`, while `10e9` and "
    "`10e12` are ten times as much."
)


def draw_gpu(rng: Generator) -> GpuSheet:
    return {
        "memory_gb": round(float(rng.uniform(70, 200)), 1),
        "reserve_gb": round(float(rng.uniform(8, 20)), 1),
        "bandwidth_gb_per_s": 50 * int(rng.integers(30, 160)),
        "tflops": 10 * int(rng.integers(30, 450)),
    }


def draw_model(rng: Generator, weights_gb: float) -> ModelSheet:
    bytes_per_parameter = float(rng.choice([0.5, 1, 2]))
    return {
        "billion_parameters": round(weights_gb / bytes_per_parameter, 1),
        "bytes_per_parameter": bytes_per_parameter,
        "kv_bytes_per_token": 4096 * int(rng.integers(24, 100)),
    }


def draw_node(rng: Generator) -> Inputs:
    """The weights fit on one GPU, so that no mistake is hidden by a result cut off at zero."""
    gpu = draw_gpu(rng)
    weights_gb = float(rng.uniform(0.3, 0.7)) * (gpu["memory_gb"] - gpu["reserve_gb"])
    return {"model": draw_model(rng, weights_gb), "gpu": gpu, "gpus": int(rng.choice([2, 4, 8]))}


def with_inputs(method: Method, **changes: Any) -> Method:
    return lambda **inputs: method(**inputs | changes)


def with_sheet(method: Method, sheet: str, key: str, change: Callable[[float], float]) -> Method:
    """`method`, given a sheet on which one figure has been changed."""

    def misread(**inputs: Any) -> Any:
        changed = inputs[sheet] | {key: change(inputs[sheet][key])}
        return method(**inputs | {sheet: changed})

    return misread


def scaled(method: Method, factor: float) -> Method:
    return lambda **inputs: factor * method(**inputs)


def rounded(method: Method, digits: int) -> Method:
    return lambda **inputs: round(method(**inputs), digits)


def misread_format(method: Method) -> list[Mistake]:
    """The mistakes of an answer that does not use `bytes_per_parameter` as it is."""
    return [
        Mistake(
            "took parameters for bytes",
            with_sheet(method, "model", "bytes_per_parameter", lambda _: 1),
            "That gives every parameter one byte. How many bytes it takes depends on the number "
            "format, which the model's sheet gives.",
        ),
        Mistake(
            "assumed two bytes a parameter",
            with_sheet(method, "model", "bytes_per_parameter", lambda _: 2),
            "That is right only in bf16. Take the bytes for a parameter from the model's sheet.",
        ),
    ]


def misread_cache(method: Method) -> list[Mistake]:
    """The mistakes of an answer that gets the size of a token's cache wrong."""
    key = "kv_bytes_per_token"
    return [
        Mistake(
            "doubled the cache",
            with_sheet(method, "model", key, lambda size: 2 * size),
            "That doubles the cache. A token's size already counts both its keys and its values.",
        ),
        Mistake(
            "applied the weights' format to the cache",
            lambda **inputs: with_sheet(
                method, "model", key, lambda size: size * inputs["model"]["bytes_per_parameter"]
            )(**inputs),
            "That multiplies the cache by the bytes for a parameter. The cache's size is in bytes "
            "already, and has nothing to do with the format of the weights.",
        ),
        Mistake(
            "wrote 10e9 for a billion",
            with_sheet(method, "model", key, lambda size: size / 10),
            "That makes the cache ten times too small. A billion is `1e9`, and `10e9` is ten "
            "billion.",
        ),
        Mistake(
            "used powers of two for a GB",
            with_sheet(method, "model", key, lambda size: size / GIB_IN_GB),
            "That divides the cache's bytes by 1024³, which gives GiB. The sheets are in GB, and a "
            "GB is a billion bytes.",
        ),
    ]


def misread_time(method: Method) -> list[Mistake]:
    """The mistakes that any time on a node of several GPUs invites."""
    return [
        Mistake(
            "answered in seconds",
            scaled(method, 1e-3),
            "That is 1,000 times too small, as it would be in seconds. The sheet's rates are for "
            "one second, and the task asks for milliseconds.",
        ),
        Mistake(
            "divided by 1,000 for milliseconds",
            scaled(method, 1e-6),
            "That is a million times too small. A second has 1,000 milliseconds, so did you divide "
            "where you should multiply? Check each power of ten.",
        ),
        Mistake(
            "came out ten times too small",
            scaled(method, 0.1),
            f"That is ten times too small. {POWERS_OF_TEN}",
        ),
        Mistake(
            "came out ten times too large",
            scaled(method, 10),
            f"That is ten times too large. {POWERS_OF_TEN}",
        ),
        Mistake(
            "rounded to whole milliseconds",
            rounded(method, 0),
            "That is rounded to whole milliseconds. Return the time as it is.",
        ),
        Mistake(
            "used one GPU",
            with_inputs(method, gpus=1),
            "That is the time on one GPU. The node's GPUs each do their share at the same time.",
        ),
        Mistake(
            "used one GPU, in seconds",
            scaled(with_inputs(method, gpus=1), 1e-3),
            "That is the time on one GPU, and in seconds. Share the work among the node's GPUs, "
            "and convert to milliseconds.",
        ),
        Mistake(
            "multiplied by the GPUs",
            lambda **inputs: method(**inputs) * inputs["gpus"] ** 2,
            "That makes more GPUs slower. Put brackets round the node's whole rate before you "
            "divide by it.",
        ),
    ]
