"""The fleet for each model, GPU and load that the home page offers, planned once and kept."""

import hashlib
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from gpuplan.capacity.idle import idle_obstacle
from gpuplan.files import write_whole
from gpuplan.hardware import candidates
from gpuplan.plan.fleet import Plan, make_plan
from gpuplan.plan.inputs import PlanInputs
from gpuplan.plan.replays import saturation
from gpuplan.readers.gpus import gpu_names, load_gpu
from gpuplan.readers.models import load_model
from gpuplan.readers.plans.cases import read_case
from gpuplan.readers.plans.options import with_options
from tools.course.execute import library_digest
from tools.course.layout import BUILD

# Each model takes about four CPU-seconds, so these stand for the catalogue's families and sizes.
MODELS = (
    *("Llama-3.1-8B", "Llama-3.3-70B", "Llama-3.1-405B", "Llama-4-Scout-17B"),
    *("Qwen3-32B", "Qwen3-30B-A3B", "Qwen3-235B-A22B", "gemma-3-27b"),
    *("gpt-oss-20b", "gpt-oss-120b", "DeepSeek-R1", "Kimi-K2.5"),
)
PEAKS_RPS = (10, 30, 130, 500, 2000)
KEPT = BUILD / "executed" / "home"


@dataclass(frozen=True)
class Choice:
    model: str
    gpu: str
    peak_rps: int

    @property
    def traffic(self) -> dict[str, int]:
        """The worked example's mean rate may be above this peak, so it is replaced too."""
        return {"traffic.peak_rps": self.peak_rps, "traffic.mean_rps": self.peak_rps // 2}

    def inputs(self, tp: int) -> PlanInputs:
        """What `gpuplan plan` reads for this choice, on nodes of `tp` GPUs."""
        node = {"node.model": self.model, "node.gpu": self.gpu, "node.tp": tp}
        return read_case(with_options(None, settings=node | self.traffic), date.today()).inputs


@dataclass(frozen=True)
class Fleet:
    """The cheapest layout, or else the largest one, with what stands in its way."""

    choice: Choice
    tp: int
    capacity_rps: float = 0.0  # of each node, in this fleet
    throughput_rps: float = 0.0  # of each node, with no limit on latency
    obstacle: str = ""
    fits: bool = True


def fleets_for(models: Sequence[str]) -> list[Fleet]:
    """Every GPU and load for these models. A model is planned again only if the code changes."""
    with ProcessPoolExecutor() as pool:
        kept = list(pool.map(_kept, models))
    return [Fleet(Choice(**each.pop("choice")), **each) for fleets in kept for each in fleets]


def cheapest_fleet(choice: Choice) -> Fleet:
    """As `gpuplan compare` ranks them, with the weights in the model's own precision."""
    model = load_model(choice.model)
    layouts = candidates(model, load_gpu(choice.gpu), precision=model.precision)
    runnable = [choice.inputs(each.deployment.tp) for each in layouts if not each.obstacle]
    if not runnable:
        largest = layouts[-1]
        return Fleet(choice, largest.deployment.tp, obstacle=largest.obstacle or "", fits=False)
    plans: list[Plan] = []
    for inputs in sorted(runnable, key=_fewest_gpus):
        is_beaten = any(plan.gpus < _fewest_gpus(inputs) for plan in plans)
        if not is_beaten and (plan := make_plan(inputs)):
            plans.append(plan)
    if plans:
        best = min(plans, key=lambda plan: (plan.gpus, -plan.nodes * plan.capacity_rps))
        return Fleet(
            choice, best.inputs.gpus_per_node, best.capacity_rps, _flat_out_rps(best.inputs)
        )
    serving = runnable[-1].serving
    why = idle_obstacle(
        serving.running_node, serving.running_hit_rate, serving.slo, serving.lengths()
    )
    return Fleet(choice, runnable[-1].gpus_per_node, obstacle=why)


def _fewest_gpus(inputs: PlanInputs) -> int:
    """A bound that saves replays: no node carries more at the SLO than it does flat out."""
    return Plan(inputs, _flat_out_rps(inputs)).gpus


def _flat_out_rps(inputs: PlanInputs) -> float:
    return saturation(inputs.serving.as_run).throughput_rps


def _kept(model: str) -> list[dict[str, Any]]:
    fingerprint = hashlib.sha256(library_digest().encode() + Path(__file__).read_bytes())
    path = KEPT / f"{model}.json"
    kept = json.loads(path.read_bytes()) if path.exists() else {}
    if kept.get("fingerprint") != fingerprint.hexdigest():
        print(f"Planning fleets for {model}", file=sys.stderr, flush=True)
        choices = [Choice(model, gpu, peak) for gpu in gpu_names() for peak in PEAKS_RPS]
        fleets = [asdict(cheapest_fleet(choice)) for choice in choices]
        kept = {"fingerprint": fingerprint.hexdigest(), "fleets": fleets}
        write_whole(path, json.dumps(kept).encode())
    return kept["fleets"]
