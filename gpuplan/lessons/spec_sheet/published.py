"""The bounds beside other people's measurements, and beside the estimate of `gpuplan node`."""

from collections.abc import Callable

import pandas as pd

from gpuplan import roofline
from gpuplan.hardware import Deployment, estimate_node
from gpuplan.hardware.memory import memory_of
from gpuplan.lessons.spec_sheet.figures import READING
from gpuplan.lessons.spec_sheet.sheets import gpu_sheet, model_sheet
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, label_point, new_axes
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.readers.public import public_table
from gpuplan.simulator.choices import Precision
from gpuplan.widgets.tables import Table

LLAMA = "Llama-3.3-70B"
SHORT, LONG = 922, 7373  # the runs' mean prompts
# The GPUs, users and prompt of each run in the table.
COMPARED = (
    (2, 4, SHORT),
    (2, 64, SHORT),
    (2, 4, LONG),
    (2, 16, LONG),
    (4, 64, SHORT),
    (4, 4, LONG),
)
CREDIT = (
    "Llama 3.3 70B with FP8 weights and cache, served by vLLM on H100s in October 2025. The runs "
    "are published in NVIDIA's aiconfigurator, and appear to come from SemiAnalysis's InferenceX "
    "benchmark."
)


def published_run(
    gpus: int, users: int, prompt_tokens: int = SHORT, name: str = LLAMA
) -> pd.Series:
    """`tokens_each` is what a user holds on average: the prompt, and half of the output."""
    runs = public_table("served_runs").loc[[load_model(name).name]]
    runs = runs.assign(tokens_each=runs.prompt_tokens + runs.output_tokens // 2)
    same = (runs.gpus == gpus) & (runs.users == users) & (runs.prompt_tokens == prompt_tokens)
    return runs[same].iloc[0]


def more_gpus() -> Plot:
    """The measured ITL of four users, as the bound and the rest."""
    model, gpu = model_sheet(LLAMA, "fp8", "fp8"), gpu_sheet("H100", "fp8")
    runs = [published_run(gpus, users=4) for gpus in (2, 4, 8)]
    figure, axes = new_axes(
        "Each doubling of the GPUs halves the bound, and leaves the rest",
        "",
        "Time between tokens (ms)",
        height_in=3.4,
    )
    for place, run in enumerate(runs):
        bound_ms = roofline.decode_step_ms(model, gpu, run.gpus, run.users, run.tokens_each)
        rest_ms = run.itl_ms - bound_ms
        for name, height, bottom, colour in (
            ("Bound", bound_ms, 0, READING),
            ("The rest", rest_ms, bound_ms, colours.REFERENCE),
        ):
            axes.bar(place, height, 0.7, bottom, color=colour, alpha=0.35, edgecolor=colour)
            axes.text(place, bottom + height / 2, f"{name} {height:.1f}", ha="center", va="center")
        label_point(axes, place, run.itl_ms, f"Measured {run.itl_ms:.1f}", colours.INK, (0, 3))
    axes.set_xticks(range(len(runs)), [f"{run.gpus} H100s" for run in runs])
    axes.set_ylim(0, 20)
    axes.set_yticks(range(0, 21, 5))
    axes.grid(visible=False)
    return Plot(
        figure,
        source="published and formula",
        caption=f"Four users, with prompts of {SHORT} tokens. {CREDIT}",
        alt="Stacked bars. The measured time between tokens is "
        + ", ".join(f"{run.itl_ms:.1f} ms on {run.gpus} GPUs" for run in runs)
        + ". The bound halves each time, and the part above it stays nearly the same.",
    )


def against_published(
    decode_step_ms: Callable[..., float], prefill_ms: Callable[..., float]
) -> Table:
    """A student's two bounds beside the measurements. Ours stand in until both are written."""
    try:
        return _against_published(decode_step_ms, prefill_ms, "those of tasks 2 and 3")
    except NotImplementedError:
        whose = "the course's own, until you have answered tasks 2 and 3"
        return _against_published(roofline.decode_step_ms, roofline.prefill_ms, whose)


def _against_published(
    decode_step_ms: Callable[..., float], prefill_ms: Callable[..., float], whose: str
) -> Table:
    model, gpu = model_sheet(LLAMA, "fp8", "fp8"), gpu_sheet("H100", "fp8")
    rows = []
    for gpus, users, prompt_tokens in COMPARED:
        run = published_run(gpus, users, prompt_tokens)
        itl_ms = decode_step_ms(model, gpu, gpus, users, int(run.tokens_each))
        ttft_ms = prefill_ms(model, gpu, gpus, prompt_tokens)
        rows.append(
            {
                "GPUs": gpus,
                "Users": users,
                "Prompt": prompt_tokens,
                "ITL bound": itl_ms,
                "Real ITL": run.itl_ms,
                "ITL ratio": run.itl_ms / itl_ms,
                "TTFT bound": ttft_ms,
                "Real TTFT": run.ttft_ms,
                "TTFT ratio": run.ttft_ms / ttft_ms,
            }
        )
    return Table(
        pd.DataFrame(rows),
        source="published and formula",
        caption=f"The bounds are {whose}. Times are in ms, and each ratio is the real time over "
        f"its bound. {CREDIT} A user sends their next request as soon as the last has finished.",
        formats=dict.fromkeys(["ITL bound", "Real ITL"], "{:.1f}")
        | dict.fromkeys(["TTFT bound", "Real TTFT"], "{:,.0f}")
        | dict.fromkeys(["ITL ratio", "TTFT ratio"], "{:.1f}×"),
    )


def beside_the_estimate(gpus: int, tokens_each: int, prompt_tokens: int) -> Table:
    """The lesson's arithmetic and `gpuplan node`'s, for Llama 70B on H100s."""
    rows = []
    precisions: dict[str, Precision] = {"bf16": "bf16", "FP8": "fp8"}
    for label, precision in precisions.items():
        model, gpu = model_sheet(LLAMA, precision), gpu_sheet("H100", precision)
        deployment = Deployment(load_model(LLAMA), load_gpu("H100"), gpus, precision=precision)
        node = estimate_node(deployment)
        rows += [
            (
                f"Users at once, {label}",
                roofline.users_at_once(model, gpu, gpus, tokens_each),
                memory_of(deployment).requests_that_fit(tokens_each),
            ),
            (
                f"Decode step for one user, {label} (ms)",
                roofline.decode_step_ms(model, gpu, gpus, 1, tokens_each),
                node.step_ms(decode_requests=1, decode_context_tokens=tokens_each),
            ),
            (
                f"Prefill of {prompt_tokens:,} tokens, {label} (ms)",
                roofline.prefill_ms(model, gpu, gpus, prompt_tokens),
                node.step_ms(prefill_tokens=prompt_tokens),
            ),
        ]
    return Table(
        pd.DataFrame(rows, columns=["Quantity", "By hand", "gpuplan node"]),
        source="formula and estimated",
        caption=f"Llama 3.3 70B on {gpus} H100s. Each user holds {tokens_each:,} tokens, in bf16.",
    )
