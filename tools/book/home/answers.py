"""Each fleet in words, under the names of the places in page.html that the words go."""

import shlex
from collections.abc import Sequence
from itertools import pairwise

from gpuplan.growth import HOURS_PER_MONTH
from gpuplan.hardware import choose_deployment
from gpuplan.hardware.estimate import unmeasured
from gpuplan.hardware.layouts import REQUEST_TOKENS
from gpuplan.hardware.memory import GIB, memory_of
from gpuplan.labels import count
from gpuplan.plan.fleet import Plan
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.report.wording import usd
from gpuplan.report.workings import step_rows
from tools.book.home.fleets import Choice, Fleet

STAGES = ("peak", "utilization", "spare", "headroom")
MOSTLY_IDLE = 0.25  # of a node's throughput: below this, a large count needs explaining

Answer = dict[str, str]


def answer_for(fleet: Fleet, fleets: Sequence[Fleet]) -> Answer:
    """A step that is never reached has no entry. `fleets` are searched for GPUs that would do."""
    return _refusal(fleet, fleets) if fleet.obstacle else _fit(fleet) | _sizing(fleet)


def _fit(fleet: Fleet) -> Answer:
    model, gpu = load_model(fleet.choice.model), load_gpu(fleet.choice.gpu)
    deployment = choose_deployment(model, gpu, tp=fleet.tp)
    memory = memory_of(deployment)
    weights = f"{fleet.tp * memory.weight_bytes / GIB:,.0f} GiB of {model.precision} weights"
    requests = count(memory.requests_that_fit(REQUEST_TOKENS), "request")
    held = f"{fleet.tp} × {gpu.memory_gib:.0f} GiB"
    caveat = {"unmeasured": what} if (what := unmeasured(deployment)) else {}
    return caveat | {
        "fit": f"{count(fleet.tp, 'GPU')} a node",
        "fit_working": f"{held} holds {weights}, with room for {requests}",
    }


def _sizing(fleet: Fleet) -> Answer:
    plan = Plan(fleet.choice.inputs(fleet.tp), fleet.capacity_rps)
    inputs, slo = plan.inputs, plan.inputs.serving.slo
    error = inputs.serving.node.step_error or 0.0
    answer = {
        "verdict": count(plan.gpus, "GPU"),
        "summary": f"{count(plan.nodes, 'node')} of {fleet.tp} × {fleet.choice.gpu}",
        "error": f"±{error:.0%}",
        "error_factor": f"{1 + error:.2f}",
        "carry": f"{plan.capacity_rps:,.4g} requests/s",
        "carry_working": f"A first token in {slo.ttft_ms / 1000:g} s, then {slo.itl_ms:g} ms each",
        "cost": f"{usd(plan.usd_per_month)} a month",
        "cost_working": (
            f"{count(plan.gpus, 'GPU')} × {usd(inputs.usd_per_gpu_hour)} × {HOURS_PER_MONTH} hours"
        ),
        "command": _command("plan", fleet.choice, "--tp", str(fleet.tp)),
    }
    if (used := fleet.capacity_rps / fleet.throughput_rps) < MOSTLY_IDLE:
        answer["carry_working"] += (
            f". This node is so near those limits that it must run at {used:.0%} of its top rate."
        )
    totals = pairwise((0, *plan.sizing.stages))
    for stage, step, (before, after) in zip(STAGES, step_rows(plan), totals, strict=True):
        answer[stage] = count(step.nodes, "node")
        answer[f"{stage}_working"] = step.arithmetic + ("" if stage == "spare" else ", rounded up")
        answer[f"{stage}_adds"] = str(after - before)
    return answer


def _refusal(fleet: Fleet, fleets: Sequence[Fleet]) -> Answer:
    choice = fleet.choice
    gpus = [
        other.choice.gpu
        for other in fleets
        if (other.choice.model, other.choice.peak_rps) == (choice.model, choice.peak_rps)
        and not other.obstacle
    ]
    answer = {
        "summary": f"This model runs on {', '.join(gpus)}" if gpus else "Try a smaller model",
        "command": _command("compare", choice),
    }
    if fleet.fits:
        why = f"No number of nodes is enough: {fleet.obstacle}."
        slow = {"verdict": "Too slow", "carry": "Nothing in time", "carry_working": why}
        return answer | _fit(fleet) | slow
    precision = load_model(choice.model).precision
    if load_gpu(choice.gpu).tflops(precision):
        verdict = "It does not fit"
        why = f"Shared among all {fleet.tp} GPUs of a server, {fleet.obstacle}."
    else:
        verdict, why = "It cannot run", f"The weights come in {precision}, and {fleet.obstacle}."
    return answer | {"verdict": verdict, "fit": "No", "fit_working": why}


def _command(name: str, choice: Choice, *options: str) -> str:
    settings = [word for key, rps in choice.traffic.items() for word in ("--set", f"{key}={rps}")]
    node = ["--model", choice.model, "--gpu", choice.gpu, *options]
    return shlex.join(["gpuplan", name, *node, *settings])
