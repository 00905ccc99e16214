"""The experiment's prompts, and what our controls find."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.widgets.tables import Table

TEMPTING_PREEMPTIONS = (150, "That expects the enormous prompts to push the others out.")
TEMPTING_FACTOR = (12.5, "That is the ratio of the two medians, as H20's explanation predicts.")


def prompt_tails(prompts: Mapping[str, np.ndarray]) -> Plot:
    """The share of prompts longer than each length."""
    gaussian, heavy = prompts["Gaussian"], prompts["Heavy"]
    figure, axes = new_axes(
        "Most heavy prompts are shorter, and a few are far longer",
        "Prompt length (tokens)",
        "Share that are longer",
    )
    tokens = np.geomspace(30, 20_000, 300)
    for name, sample, colour, style, at in (
        ("Gaussian", gaussian, colours.REFERENCE, "--", 300),
        ("Heavy", heavy, colours.PROMPT, "-", 2000),
    ):
        share = 1 - np.searchsorted(np.sort(sample), tokens, "right") / len(sample)
        axes.plot(tokens[share > 0], share[share > 0], style, color=colour)
        text = f"{name}: median {np.median(sample):.0f}"
        label_point(axes, at, np.interp(at, tokens, share), text, colour)
    axes.set_ylim(1e-4, 1.5)
    format_ticks(axes.xaxis, log=True)
    format_ticks(axes.yaxis, log=True, percent=True)
    return Plot(
        figure,
        source="simulated",
        caption=f"{len(heavy):,} draws from each of the experiment's distributions.",
        alt="Share of prompts longer than each length, on log axes. Gaussian prompts end near 450 "
        f"tokens. One heavy-tailed prompt in 100 exceeds {np.quantile(heavy, 0.99):,.0f} tokens.",
    )


def summary(cases: Mapping[str, Mapping[str, pd.DataFrame]], case: str) -> Table:
    """Mean preemptions and p99 TTFT, for each kind of prompts in each of the `cases`."""
    rows = []
    for name, kinds in cases.items():
        for prompts, runs in kinds.items():
            rows.append((name, prompts, runs.preemptions.mean(), runs.ttft_p99_ms.mean()))
    return Table(
        pd.DataFrame(rows, columns=[case, "Prompts", "Preemptions in a run", "p99 TTFT (ms)"]),
        source="simulated",
        caption=f"Four nodes. Each figure is a mean over {len(runs)} runs.",
        formats={"Preemptions in a run": "{:,.1f}", "p99 TTFT (ms)": "{:,.0f}"},
    )


def occupancy(blocks: Mapping[tuple[int, int], pd.Series]) -> Plot:
    """Blocks in use over several runs, for each (median, mean) of the prompts."""
    figure, axes = new_axes(
        "Memory in use follows the mean prompt and ignores the median",
        "Prompt length (tokens)",
        "Blocks in use on a node",
    )
    names = [f"median {median}\nmean {mean}" for median, mean in blocks]
    means = np.array([runs.mean() for runs in blocks.values()])
    low, high = np.array([(runs.min(), runs.max()) for runs in blocks.values()]).T
    shades = [colours.PROMPT if mean == 256 else colours.ORANGE for _, mean in blocks]
    axes.bar(names, means, color=shades, yerr=[means - low, high - means], ecolor=colours.INK)
    for position, (mean, top) in enumerate(zip(means, high, strict=True)):
        label_point(axes, position, top, f"{mean:,.0f}", colours.INK, (0, 3))
    axes.margins(y=0.12)
    axes.grid(axis="x", visible=False)
    format_ticks(axes.yaxis)
    return Plot(
        figure,
        source="simulated",
        caption="200 requests/s on four nodes with ample memory. Whiskers span the runs.",
        alt="Bar chart of blocks in use. "
        + "; ".join(
            f"{' and '.join(n.splitlines())}: {m:,.0f}" for n, m in zip(names, means, strict=True)
        ),
    )


def run_lengths(ratios: pd.DataFrame, whole_prompt: pd.DataFrame | None = None) -> Plot:
    """Heavy over Gaussian preemptions, with `low` and `high`, indexed by requests in a run.

    `whole_prompt` is the same on nodes that admit a request only if its whole prompt fits.
    """
    first, last = ratios.ratio.iloc[[0, -1]]
    title = f"The ratio is {first:.2f} in a short burst and {last:.2f} in a long run"
    lines = [(ratios, "BLIS's rule", colours.PROMPT, "o-")]
    if whole_prompt is not None:
        title = (
            f"Under vLLM's rule, a long run's ratio falls from {last:.2f} to "
            f"{whole_prompt.ratio.iloc[-1]:.2f}"
        )
        lines.append((whole_prompt, "vLLM's rule", colours.GREEN, "s--"))
    figure, axes = new_axes(title, "Requests in a run", "Preemptions, heavy ÷ Gaussian")
    for line, name, colour, style in lines:
        axes.fill_between(line.index, line.low, line.high, color=colour, alpha=0.2, lw=0)
        axes.plot(line.index, line.ratio, style, color=colour)
        if len(lines) > 1:
            label_point(axes, line.index[-1], line.high.iloc[-1], name, colour, (-1, 6))
    draw_level(axes, 1, "no difference", colours.REFERENCE)
    label_point(axes, ratios.index[0], first, "the experiment's length", colours.INK, (34, -4))
    axes.margins(y=0.12)
    format_ticks(axes.xaxis, log=True)
    ends = " and ".join(f"{line.ratio.iloc[-1]:.2f} under {name}" for line, name, *_ in lines)
    return Plot(
        figure,
        source="simulated",
        caption="Experiment 1 at other lengths. A band is a 95% bootstrap interval over runs.",
        alt=f"Line chart of the preemption ratio. It is {first:.2f} at {ratios.index[0]:,} "
        f"requests. At {ratios.index[-1]:,} it is {ends}.",
    )
