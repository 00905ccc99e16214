"""FP8, as it was measured on one H100."""

import pandas as pd

from gpuplan.plan.fleet import Plan
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.readers.h100 import h100_runs, h100_steps
from gpuplan.readers.nodes import load_node
from gpuplan.readers.plans import lesson_inputs
from gpuplan.slo import SLO, goodput

TEMPTING_SPEEDUP = (1.6, "That assumes that FP8 shortens every part of a step equally.")


def measured_steps() -> pd.DataFrame:
    """The 400 timed steps, with `bf16_ms` and `fp8_ms` for each."""
    steps = h100_steps("bf16").rename(columns={"step_ms": "bf16_ms"})
    return steps.assign(fp8_ms=h100_steps("fp8")["step_ms"])  # the same steps, in the same order


def step_speedups(steps: pd.DataFrame) -> Plot:
    """Each step's speedup, against how much of the KV cache it reads."""
    speedups = steps["bf16_ms"] / steps["fp8_ms"]
    title = f"FP8 makes a step {speedups.min():.1f} to {speedups.max():.1f} times as fast"
    figure, axes = new_axes(title, "KV cache that the step reads (tokens)", "Speedup (×)")
    context, decode_only = steps["decode_context_tokens"], steps["prefill_tokens"] == 0
    axes.plot(
        context[~decode_only], speedups[~decode_only], "x", color=colours.PROMPT, ms=4, mew=0.8
    )
    axes.plot(context[decode_only], speedups[decode_only], "o", color=colours.OUTPUT, ms=5)
    label_point(axes, 260_000, 1.8, "× steps with prefill", colours.PROMPT)
    label_point(axes, 260_000, 1.71, "● decode only", colours.OUTPUT)
    draw_level(axes, 2, "twice as fast", colours.REFERENCE)
    axes.set(ylim=(1, 2.15), xticks=range(0, 400_001, 100_000))
    format_ticks(axes.xaxis)
    return Plot(
        figure,
        "measured",
        f"{len(steps)} steps on one H100, for a model with the shapes of Llama 3.1 8B. The engine "
        "is our own, and keeps its KV cache in 16 bits.",
        f"Scatter chart. {title}. Decode steps gain less the more cache they read.",
    )


def h100_plan() -> Plan:
    """The worked example's traffic on our H100, whose FP8 steps were measured."""
    bf16, fp8 = load_node("h100-8b-bf16"), load_node("h100-8b-fp8")
    inputs = lesson_inputs().varied(baseline=None, node=bf16, fp8_node=fp8, gpus_per_node=1)
    capacity_rps = inputs.search().capacity_rps
    assert capacity_rps
    return Plan(inputs, capacity_rps)


def measured_goodput(precision: str, rate_rps: int) -> float:
    runs = {run.name: run.requests for run in h100_runs(precision)}
    return goodput(runs[f"{precision}_lesson_{rate_rps}_2048"], SLO())
