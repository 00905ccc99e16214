"""The catalogue's models and GPUs as short sheets, rounded as the lesson prints them."""

from typing import TypedDict

from gpuplan.hardware.engines import engine_defaults
from gpuplan.hardware.memory import BYTES, GIB
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.h100 import h100_steps
from gpuplan.readers.models import load_model
from gpuplan.roofline import GpuSheet, ModelSheet
from gpuplan.simulator.choices import KvPrecision, Precision


class Mixture(TypedDict):
    shared_gb: float
    experts_gb: float
    experts: int
    chosen: int


def model_sheet(name: str, precision: Precision, kv_precision: KvPrecision = "bf16") -> ModelSheet:
    """For a model whose layers all cache every token, as Llama's and Qwen3's do."""
    model = load_model(name)
    (attention,) = model.attention
    return {
        "billion_parameters": round(model.total_params / 1e9, 1),
        "bytes_per_parameter": BYTES[precision],
        "kv_bytes_per_token": int(attention.layers * attention.cached_values * BYTES[kv_precision]),
    }


def gpu_sheet(name: str, precision: Precision) -> GpuSheet:
    """The reserve is what vLLM keeps by default."""
    gpu = load_gpu(name)
    engine = engine_defaults("vllm", gpu)
    reserve_gib = (1 - engine.memory_share) * gpu.memory_gib + engine.working_gib
    return {
        "memory_gb": round(gpu.memory_gib * GIB / 1e9, 1),
        "reserve_gb": round(reserve_gib * GIB / 1e9, 1),
        "bandwidth_gb_per_s": round(gpu.bandwidth_gb_per_s),
        "tflops": round(gpu.tflops(precision) or gpu.bf16_tflops),
    }


def mixture(name: str, precision: Precision) -> Mixture:
    """How a model's weights divide. A dense model has one expert, of no size."""
    model, gb_each = load_model(name), BYTES[precision] / 1e9
    return {
        "shared_gb": round((model.total_params - model.expert_params) * gb_each, 1),
        "experts_gb": round(model.expert_params * gb_each, 1),
        "experts": model.experts.count or 1,
        "chosen": model.experts.active or 1,
    }


def measured_decode_ms(users: int, tokens_each: int) -> float:
    """One of the decode steps that we timed, for Llama 3.1 8B in bf16 on one H100."""
    shapes = ["prefill_tokens", "decode_requests", "decode_context_tokens"]
    step_ms = h100_steps("bf16").groupby(shapes).step_ms.median()
    return float(step_ms[0, users, users * tokens_each])
