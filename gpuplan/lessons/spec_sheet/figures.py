"""The GPU's parts, its memory, its roofline, and what a mixture of experts reads."""

from collections.abc import Mapping

import numpy as np

from gpuplan import roofline
from gpuplan.lessons.spec_sheet.sheets import Mixture
from gpuplan.plots import colours
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.readers.h100 import h100_steps
from gpuplan.roofline import GpuSheet, ModelSheet

WEIGHTS, CACHE, RESERVE = colours.PURPLE, colours.ORANGE, colours.GREY
READING, ARITHMETIC = colours.OUTPUT, colours.PROMPT  # the phase that each one limits


def _memory_gb(model: ModelSheet, gpu: GpuSheet, gpus: int) -> list[tuple[str, float, str]]:
    return [
        ("Weights", roofline.weights_gb(model), WEIGHTS),
        ("KV cache", roofline.free_gb(model, gpu, gpus), CACHE),
        ("Reserve", gpus * gpu["reserve_gb"], RESERVE),
    ]


def inside_a_gpu(model: ModelSheet, gpu: GpuSheet) -> Plot:
    figure, axes = new_diagram(
        "In every step, the model travels from memory to the arithmetic units"
    )
    axes.text(0, 94, f"Memory: {gpu['memory_gb']} GB", weight="bold")
    left = 0.0
    for name, size_gb, colour in _memory_gb(model, gpu, 1):
        width = 100 * size_gb / gpu["memory_gb"]
        box(axes, (left, 66), (width, 24), f"{name}\n{size_gb:.1f} GB", colour)
        left += width
    arrow(axes, (9, 66), (42, 30), colour=READING)
    arrow(axes, (50, 66), (50, 30), colour=READING)
    bandwidth = f"Bandwidth: {gpu['bandwidth_gb_per_s']:,} GB a second"
    axes.text(53, 48, bandwidth, color=READING, weight="bold", va="center")
    units = f"Arithmetic units\n{gpu['tflops']:,} trillion operations a second"
    box(axes, (27, 2), (46, 28), units, ARITHMETIC)
    arrow(axes, (1, 12), (27, 12), "The step's\ntokens")
    arrow(axes, (73, 12), (99, 12), "Each user's\nnext token")
    return Plot(
        figure,
        source="published and formula",
        caption="One H100 that serves Llama 3.1 8B, with its memory to scale. The rates are "
        "NVIDIA's peak figures, and the reserve is assumed.",
        alt="Diagram of a GPU. Its memory holds weights, KV cache and a reserve. Arrows carry the "
        "weights and the cache to the arithmetic units, which turn the step's tokens into each "
        "user's next token.",
    )


def memory_bars(
    models: Mapping[str, ModelSheet], gpu: GpuSheet, gpus: int, tokens_each: int
) -> Plot:
    """The node's memory with the model in each of two formats."""
    users = [roofline.users_at_once(model, gpu, gpus, tokens_each) for model in models.values()]
    figure, axes = new_axes(
        f"Halving the weights makes room for {users[1] / users[0]:.1f} times as many users",
        "The node's memory (GB)",
        "",
        height_in=2.7,
    )
    for row, model in enumerate(models.values()):
        left = 0.0
        for name, size_gb, colour in _memory_gb(model, gpu, gpus):
            axes.barh(-row, size_gb, 0.55, left, color=colour, alpha=0.35, edgecolor=colour)
            middle = left + size_gb / 2
            if name == "KV cache":
                text = f"KV cache: {size_gb:.1f} GB, {users[row]} users"
                label_point(axes, middle, 0.28 - row, text, colours.INK, (0, 2))
            else:
                axes.text(middle, -row, f"{name}\n{size_gb:.1f}", ha="center", va="center")
            left += size_gb
    axes.set_yticks([0, -1], list(models))
    axes.set(xlim=(0, left + 8), ylim=(-1.4, 0.65))
    axes.grid(visible=False)
    return Plot(
        figure,
        source="formula",
        caption=f"Llama 3.3 70B on {gpus} H100s. Each user holds {tokens_each:,} tokens, in bf16.",
        alt="Two bars of memory. In bf16 the weights leave a sliver for the cache, which holds "
        f"{users[0]} users. In FP8 the cache is nearly half of the memory, and holds {users[1]}.",
    )


def roofline_plot(model: ModelSheet, gpu: GpuSheet) -> Plot:
    """The two bounds on a step of Llama 3.1 8B, under the prefill steps that we timed."""
    steps = h100_steps("bf16").query("decode_requests == 0 and prefill_cached_tokens == 0")
    steps = steps[steps.prefill_tokens <= 8192]
    crossing = roofline.crossing_tokens(model, gpu, 1)
    read_ms = roofline.read_ms(roofline.weights_gb(model), gpu, 1)
    figure, axes = new_axes(
        f"Up to about {round(crossing, -2):.0f} tokens, a step takes hardly longer than for one",
        "Tokens in the step",
        "Time for the step (ms)",
    )
    tokens = np.array([10, crossing, 10_000])
    arithmetic_ms = [roofline.prefill_ms(model, gpu, 1, each) for each in tokens]
    for part, reading, arithmetic in ((slice(0, 2), "-", ":"), (slice(1, 3), ":", "-")):
        axes.plot(tokens[part], [read_ms] * 2, reading, color=READING)
        axes.plot(tokens[part], arithmetic_ms[part], arithmetic, color=ARITHMETIC)
    axes.plot(steps.prefill_tokens, steps.step_ms, "o", color=colours.INK, markersize=5)
    label_point(axes, 12, read_ms, "Reading the weights", READING, (1, -5))
    label_point(
        axes, 1500, roofline.prefill_ms(model, gpu, 1, 1500), "Arithmetic", ARITHMETIC, (8, -4)
    )
    label_point(axes, crossing, read_ms, f"They cross at {crossing:.0f}", colours.INK, (4, -6))
    label_point(axes, 64, 7.5, "Measured", colours.INK, (0, 6))
    axes.set(xlim=(10, 10_000), ylim=(1.5, 300))
    format_ticks(axes.xaxis, log=True)
    format_ticks(axes.yaxis, log=True)
    return Plot(
        figure,
        source="measured and formula",
        caption="Llama 3.1 8B in bf16 on one H100. Each dot is a step that we timed, which "
        "prefilled one prompt. The solid line is the larger of the two bounds.",
        alt=f"Step time against tokens, on log axes. The bound is level at {read_ms:.1f} ms up to "
        f"{crossing:.0f} tokens, and then rises in proportion. The measured steps have the same "
        "shape, a little above it.",
    )


def experts_read(model: Mixture, dense_gb: float) -> Plot:
    """The weights that a step reads, against those of a dense model."""
    tokens = np.geomspace(1, 256, 97)
    read_gb = np.array([roofline.weights_read_gb(**model, tokens=each) for each in tokens])
    whole_gb = model["shared_gb"] + model["experts_gb"]
    passes_at = next(
        n for n in range(1, 257) if roofline.weights_read_gb(**model, tokens=n) > dense_gb
    )
    figure, axes = new_axes(
        f"From {passes_at} users on, the mixture reads more than Llama 70B does",
        "Users in the batch",
        "Weights read in a step (GB)",
    )
    axes.plot(tokens, read_gb, color=WEIGHTS)
    draw_level(axes, whole_gb, f"All of Qwen3-235B: {whole_gb:.0f} GB", colours.REFERENCE)
    axes.axhline(dense_gb, color=colours.REFERENCE, linestyle=":")
    label_point(axes, 256, dense_gb, f"Llama 70B: {dense_gb:.0f} GB", colours.REFERENCE, (-1, 4))
    for users, name in ((1, "One user"), (32, "32 users")):
        size_gb = roofline.weights_read_gb(**model, tokens=users)
        axes.plot(users, size_gb, "o", color=WEIGHTS)
        label_point(axes, users, size_gb, f"{name}: {size_gb:.0f} GB", WEIGHTS, (8, -4))
    axes.set_ylim(0, 1.12 * whole_gb)
    format_ticks(axes.xaxis, log=True)
    return Plot(
        figure,
        source="formula",
        caption="Both models in FP8. Each token is assumed to choose its experts at random.",
        alt=f"Weights read against users. The curve starts at {read_gb[0]:.0f} GB, passes Llama "
        f"70B's {dense_gb:.0f} GB at {passes_at} users, and levels off at {whole_gb:.0f} GB.",
    )
