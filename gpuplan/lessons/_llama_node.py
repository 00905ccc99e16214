"""The node and the chat traffic of lessons 16 and 17: Llama 70B in FP8, on two H100s."""

from functools import cache

from gpuplan.hardware import choose_deployment, estimate_node
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Lognormal, Pareto
from gpuplan.plan.serving import Serving, simulated_capacity
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.simulator.choices import KvPrecision
from gpuplan.simulator.node import Node
from gpuplan.traffic.synthetic import OUTPUTS, PROMPTS

MODEL = "Llama-3.3-70B"
ON_ESTIMATES = "simulated, on estimated step times"


@cache
def llama_node(gpu: str = "H100", gpus: int = 2, kv_precision: KvPrecision = "bf16") -> Node:
    deployment = choose_deployment(
        load_model(MODEL), load_gpu(gpu), tp=gpus, precision="fp8", kv_precision=kv_precision
    )
    return estimate_node(deployment)


def chat(times: float = 1, *, node: Node | None = None, prompts: Pareto = PROMPTS) -> Serving:
    """The course's chat traffic, with every output `times` as long."""
    median, mean, cap = OUTPUTS.median_tokens, OUTPUTS.mean_tokens, OUTPUTS.cap_tokens
    outputs = Lognormal(times * median, times * mean, times * cap)
    return Serving(node or llama_node(), prompts, outputs)


def slider_prompts(alpha: float, floor: float) -> Pareto:
    return Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS)


def capacity_rps(serving: Serving) -> float:
    """It is 0 if no rate meets the SLO."""
    return simulated_capacity(serving).capacity_rps or 0.0


def cache_tokens(node: Node) -> int:
    return node.kv_blocks * node.block_tokens
