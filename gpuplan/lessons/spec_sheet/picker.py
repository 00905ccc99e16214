"""The sliders, on which the reader picks a model and a node."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gpuplan import roofline
from gpuplan.labels import count, number
from gpuplan.lengths import LESSON_OUTPUTS, Pareto
from gpuplan.lessons.spec_sheet.figures import ARITHMETIC, READING
from gpuplan.lessons.spec_sheet.sheets import Mixture, gpu_sheet, mixture, model_sheet
from gpuplan.plots import colours
from gpuplan.roofline import GpuSheet, ModelSheet
from gpuplan.simulator.choices import Precision
from gpuplan.widgets.marks import Divider, Frame, Line, Scale
from gpuplan.widgets.sliders import Choice, Sliders

CONTEXT_LIMIT_TOKENS = 16_384
MODELS: dict[str, tuple[str, Precision]] = {
    "Llama 8B, bf16": ("Llama-3.1-8B", "bf16"),
    "Qwen 30B MoE, bf16": ("Qwen3-30B-A3B", "bf16"),
    "Qwen 32B, bf16": ("Qwen3-32B", "bf16"),
    "Llama 70B, bf16": ("Llama-3.3-70B", "bf16"),
    "Llama 70B, FP8": ("Llama-3.3-70B", "fp8"),
    "Qwen 235B MoE, FP8": ("Qwen3-235B-A22B", "fp8"),
}
# None has more GPUs than a model has KV heads, so each cache divides evenly.
NODES = {
    "1 × L40S": (1, "L40S"),
    "1 × H100": (1, "H100"),
    "2 × H100": (2, "H100"),
    "4 × H100": (4, "H100"),
    "1 × H200": (1, "H200"),
    "1 × B200": (1, "B200"),
}


class Pick(NamedTuple):
    """A model on a node, with users of the mean length."""

    model: ModelSheet
    parts: Mixture
    gpu: GpuSheet
    gpus: int
    prompts: Pareto

    @property
    def tokens_each(self) -> float:
        return self.prompts.mean + LESSON_OUTPUTS.mean

    @property
    def users(self) -> int:
        return roofline.users_at_once(self.model, self.gpu, self.gpus, self.tokens_each)

    def reading_ms(self, users: float) -> float:
        weights_gb = roofline.weights_read_gb(**self.parts, tokens=users)
        cache_gb = roofline.cache_gb(self.model, users * self.tokens_each)
        return roofline.read_ms(weights_gb + cache_gb, self.gpu, self.gpus)

    def arithmetic_ms(self, tokens: float) -> float:
        active_gb = roofline.weights_read_gb(**self.parts, tokens=1)
        active_share = active_gb / roofline.weights_gb(self.model)
        return active_share * roofline.prefill_ms(self.model, self.gpu, self.gpus, tokens)

    def step_ms(self, users: float) -> float:
        return max(self.reading_ms(users), self.arithmetic_ms(users))


@cache
def _sheets(model: str, node: str) -> tuple[ModelSheet, Mixture, GpuSheet, int]:
    (name, precision), (gpus, gpu) = MODELS[model], NODES[node]
    return model_sheet(name, precision), mixture(name, precision), gpu_sheet(gpu, precision), gpus


def picked(alpha: float, floor: float, model: str, node: str) -> Pick:
    return Pick(*_sheets(model, node), Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS))


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _frame,
        x=Scale("Users in the batch", 1, 10_000, log=True),
        y=Scale("Shortest decode step (ms)", 0, 50),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice("model", "Model", tuple(MODELS), "Llama 70B, FP8"),
            Choice("node", "GPUs", tuple(NODES), "2 × H100"),
        ],
        source="formula",
        caption="Bounds, which no real server reaches. Each user holds the mean prompt and "
        f"{LESSON_OUTPUTS.mean:.0f} tokens of output, in a bf16 cache. The mean moves with "
        f"α and the floor, and prompts are cut at {CONTEXT_LIMIT_TOKENS:,} tokens.",
    )


def _frame(alpha: float, floor: float, model: str, node: str) -> Frame:
    pick = picked(alpha, floor, model, node)
    if not pick.users:
        weights_gb = roofline.weights_gb(pick.model)
        usable_gb = weights_gb + roofline.free_gb(pick.model, pick.gpu, pick.gpus)
        return Frame(
            f"{model} has no room for a user on {node}",
            [],
            f"The weights take {weights_gb:,.1f} GB, and the node has {usable_gb:,.1f} GB after "
            "its reserve. Pick more GPUs, larger ones, or a smaller model.",
        )
    users = np.geomspace(1, pick.users, 24)
    longest = pick.prompts.quantile(0.99)
    prefill_ms = pick.arithmetic_ms(longest)
    return Frame(
        f"{model} on {node} holds {count(pick.users, 'user')}, at "
        f"{pick.step_ms(pick.users):.1f} ms a token at best",
        [
            Divider(pick.users, "Memory is full", colours.LIMIT),
            Line(users, [pick.reading_ms(n) for n in users], "Reading", READING, label_at=0),
            Line(users, [pick.arithmetic_ms(n) for n in users], "Arithmetic", ARITHMETIC, True),
        ],
        f"One user alone would wait {pick.step_ms(1):.1f} ms for each token. The mean prompt is "
        f"{pick.prompts.mean:,.0f} tokens. One in 100 has {longest:,.0f} or more, and its "
        f"arithmetic takes at least {number(prefill_ms)} ms.",
    )
