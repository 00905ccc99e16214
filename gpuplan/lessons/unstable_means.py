"""Figures and experiments for lesson 02."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from gpuplan.budgets import backtest, fixed_headroom, rolling_p99, unserved_tokens, yesterday
from gpuplan.concentration import Floats, share_curve
from gpuplan.convergence import quick_sample_means
from gpuplan.lengths import ARTICLE_PROMPTS, Pareto
from gpuplan.lessons._textbook_interval import normal_interval
from gpuplan.lessons.article import SAMPLE_SIZES, month_figures
from gpuplan.means import mean_interval
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.prefill import node_days, prefill_s
from gpuplan.resources import data_path
from gpuplan.widgets.marks import Frame, Line, Point, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table, limit_text

DAYS = np.arange(1, 31)
DAILY_REQUESTS = 100_000
LIMIT_TOKENS = 131_072
SEED_OF_PICTURE = 415  # its longest prompt comes after the mean seems to have settled
RULES = {"Yesterday": yesterday, "Fixed, 20% headroom": fixed_headroom, "Rolling p99": rolling_p99}
TEMPTING_CLOSE = (100, "A sample that large would be enough if no prompt could be enormous.")
TEMPTING_DAYS = (0, "That takes the rule to cover all the work. Which requests does it pay for?")
TEMPTING_SHORT = (1, "That is what the name p99 promises, but seven days cannot keep the promise.")


def running_mean() -> Plot:
    """A few hundred prompts as they arrive, over the mean of those so far."""
    tokens = ARTICLE_PROMPTS.sample(np.random.default_rng(SEED_OF_PICTURE), 300)
    requests = np.arange(1, len(tokens) + 1)
    means = np.cumsum(tokens) / requests
    longest = tokens.argmax()
    before, after = means[longest - 1], means[longest]
    title = f"One prompt lifts the mean from {before:,.0f} to {after:,.0f} tokens"
    figure = new_figure(title, 4.2)
    prompts, so_far = figure.subplots(2, sharex=True)
    prompts.vlines(requests, 0, tokens, color=colours.PROMPT, linewidth=1.2)
    text = f"{tokens.max():,} tokens"
    label_point(prompts, requests[longest], tokens.max(), text, colours.PROMPT, (-6, -2))
    prompts.set(ylabel="Prompt\n(tokens)", ylim=(0, None))
    so_far.plot(requests, means, color=colours.PROMPT)
    so_far.set(xlabel="Requests, in order of arrival", ylabel="Mean so far\n(tokens)")
    so_far.set(xlim=(0, len(tokens)), ylim=(0, 1.1 * means.max()))
    format_ticks(prompts.yaxis)
    format_ticks(so_far.yaxis)
    return Plot(
        figure,
        source="simulated",
        caption="The first 300 requests of a day, with α 1.2 and no context limit.",
        alt=f"Two charts. Above, 300 prompts, nearly all short, and one of {text}. Below, their "
        f"running mean, which looks settled until that one arrives. {title}.",
    )


def months_of(model: Pareto, rng: Generator, months: int = 1000) -> Floats:
    """A row of 30 daily mean lengths for each month, at 100,000 requests a day."""
    return quick_sample_means(model, DAILY_REQUESTS, months * len(DAYS), rng).reshape(months, -1)


def convergence(close: Mapping[float, Sequence[float]]) -> Table:
    sizes = [f"{requests:,} requests" for requests in SAMPLE_SIZES]
    return Table(
        pd.DataFrame([[alpha, *row] for alpha, row in close.items()], columns=["α", *sizes]),
        "simulated",
        "The share of 400 samples whose mean is within 10% of the true mean. There is no "
        "context limit.",
        dict.fromkeys(sizes, "{:.1%}"),
        "convergence",
    )


def thirty_days(model: Pareto, months: Floats) -> Plot:
    low, middle, high = np.quantile(months, [0.05, 0.5, 0.95])
    first = months[0]
    figure, axes = new_axes(
        f"{np.mean(months < model.mean):.0%} of days come in below the true mean",
        "Day",
        "Mean prompt length (tokens)",
    )
    axes.axhspan(low, high, color=colours.PROMPT, alpha=0.12, linewidth=0)
    axes.plot(DAYS, first, "o-", color=colours.PROMPT, linewidth=1, markersize=4)
    if math.isfinite(model.mean):
        axes.axhline(model.mean, color=colours.LIMIT, linestyle="--", linewidth=1.2)
        label_point(axes, 30.5, model.mean, f"True mean\n{model.mean:,.0f}", colours.LIMIT, (3, 3))
    axes.axhline(middle, color=colours.PROMPT, linestyle=":", linewidth=1.2)
    label_point(axes, 30.5, middle, f"Median day\n{middle:,.0f}", colours.PROMPT, (3, -3))
    axes.set(xlim=(0, 36), xticks=[1, 5, 10, 15, 20, 25, 30])
    format_ticks(axes.yaxis)
    return Plot(
        figure,
        source="simulated",
        caption=f"One month at α {model.alpha:g}, {DAILY_REQUESTS:,} requests a day and no "
        f"context limit. The title and the band, which holds the middle 90% of days, come from "
        f"{len(months):,} such months.",
        alt=f"Line chart of 30 daily means, from {first.min():,.0f} to {first.max():,.0f} tokens. "
        f"The median day is {middle:,.0f}, and the highs stray further from it than the lows.",
    )


def median_months(months: Mapping[float, Floats]) -> Table:
    rows = pd.DataFrame({"α": a, **month_figures(days).median()} for a, days in months.items())
    return Table(
        rows,
        "simulated",
        "Each figure is the median of 1,000 months. The highest and lowest days are compared "
        "with the average of their own month.",
        dict.fromkeys(["Highest day", "Lowest day"], "{:+.0%}"),
        "median_months",
    )


def sliders(alpha: float, floor: float, seed: int) -> Sliders:
    def frame(alpha: float, floor: float, limit_tokens: float, requests: int) -> Frame:
        return _month_frame(Pareto(alpha, floor), limit_tokens, requests, seed)

    return Sliders(
        frame,
        x=Scale("Day", 1, 38),
        y=Scale("Day's mean, relative to the median day", 0.6, 1.8, percent=True),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice(
                "limit_tokens", "Context limit (tokens)", (8192, 32_768, 131_072, 2**20), 131_072
            ),
            Choice("requests", "Requests a day", (1000, 10_000, 100_000, 10**6), DAILY_REQUESTS),
        ],
        source="simulated",
        caption="The two lines show the same requests, with and without the limit. The ranges "
        "come from 600 days. The true mean moves with α, the floor and the limit.",
    )


def _month_frame(free: Pareto, limit_tokens: float, requests: int, seed: int) -> Frame:
    def relative_days(model: Pareto) -> Floats:
        means = quick_sample_means(model, requests, 600, np.random.default_rng(seed))
        return means / np.median(means)

    def spread(days: Floats) -> str:
        low, high = np.quantile(days - 1, [0.05, 0.95])
        return f"between {-low:,.1%} below and {high:,.1%} above"

    cut = free.capped(limit_tokens)
    free_days, cut_days = relative_days(free), relative_days(cut)
    if math.isinf(free.mean):
        truth = "there is no finite mean for them to settle on"
    else:
        truth = f"the true mean is {free.mean:,.0f}"
        truth += ", with infinite variance" if math.isinf(free.variance) else ""
    return Frame(
        title=f"With the limit, nine days in ten lie {spread(cut_days)} the median day",
        marks=[
            Line(DAYS, free_days[:30], colour=colours.REFERENCE, dashed=True),
            Line(DAYS, cut_days[:30], colour=colours.PROMPT),
            Point(30, cut_days[29], "With the limit", colours.PROMPT),
            Point(30, free_days[29], "No limit", colours.REFERENCE),
        ],
        note=f"The true mean is then {cut.mean:,.0f} tokens. With no limit, nine in ten lie "
        f"{spread(free_days)} their median, and {truth}.",
    )


def coverage(model: Pareto, rng: Generator, samples: int = 200) -> Table:
    """How often each 95% interval holds the true mean, with and without a context limit."""
    rows = []
    for limit, requests in ((math.inf, 10_000), (LIMIT_TOKENS, 1000), (LIMIT_TOKENS, 10_000)):
        cut = model.capped(limit)
        drawn = [cut.sample(rng, requests) for _ in range(samples)]
        ours = [mean_interval(lengths, rng=rng, cap_tokens=limit) for lengths in drawn]
        ends = np.median([(one.low / one.mean, one.high / one.mean) for one in ours], axis=0) - 1
        rows.append(
            {
                "Context limit": limit,
                "Requests": requests,
                "Textbook covers": np.mean([normal_interval(x).covers(cut.mean) for x in drawn]),
                "Tail-aware covers": np.mean([one.covers(cut.mean) for one in ours]),
                "Its lower end": ends[0],
                "Its upper end": ends[1],
            }
        )
    return Table(
        pd.DataFrame(rows),
        "simulated",
        f"Two 95% intervals at α {model.alpha:g}. Each row uses {samples} samples, so its coverage "
        "is uncertain by a few points. The last two columns say how far a typical tail-aware "
        "interval reaches below and above the sample's mean.",
        {"Context limit": limit_text}
        | dict.fromkeys(["Textbook covers", "Tail-aware covers"], "{:.0%}")
        | dict.fromkeys(["Its lower end", "Its upper end"], "{:+.0%}"),
        "interval_coverage",
    )


def prefill_times(work: Mapping[str, float]) -> Table:
    """Each named number of tokens as time on the article's node."""
    rows = pd.DataFrame(
        {
            "Work": name,
            "Tokens": tokens,
            "Seconds": prefill_s(tokens),
            "Node-days": node_days(tokens) if node_days(tokens) >= 0.01 else "",
        }
        for name, tokens in work.items()
    )
    return Table(rows, "formula", "Prefill at the article's rate, with no context limit.")


def batched_logs(model: Pareto, rng: Generator) -> Table:
    """What is left of the tail in a log that keeps only totals."""
    lengths = model.capped(LIMIT_TOKENS).sample(rng, 1_000_000)
    rows = pd.DataFrame(
        {"Requests in a log row": size, "Top-1% share": curve.top_share(), "Gini": curve.gini}
        for size in (1, 10, 100, 1000)
        for curve in [share_curve(lengths.reshape(-1, size).sum(axis=1))]
    )
    caption = f"The same million requests, under a limit of {LIMIT_TOKENS:,} tokens."
    return Table(rows, "simulated", caption, {"Top-1% share": "{:.1%}", "Gini": "{:.2f}"})


def unserved(waiting_tokens: Mapping[str, Sequence[float]], typical_day_tokens: float) -> Plot:
    """Work left at the end of each day under each named budget."""
    days = {name: np.divide(tokens, typical_day_tokens) for name, tokens in waiting_tokens.items()}
    worst = max(days, key=lambda name: days[name][-1])
    figure, axes = new_axes(
        f"Budgeting by {worst} leaves {days[worst][-1]:,.0f} days of work undone",
        "Day",
        "Work still waiting (average days)",
        height_in=3.2,
    )
    styles = (colours.LIMIT, "-"), (colours.PROMPT, "--")
    for (name, waiting), (colour, style) in zip(days.items(), styles, strict=True):
        axes.plot(DAYS, waiting, color=colour, linestyle=style)
        label_point(axes, 24, waiting[23], name.capitalize(), colour, (-5, 6))
    return Plot(
        figure,
        source="simulated",
        caption="One month under two daily budgets, both worked out from that month's own log.",
        alt="Line chart of waiting work over 30 days. "
        + " ".join(f"By {name} it ends at {left[-1]:.1f} days." for name, left in days.items()),
    )


def two_budgets(daily_tokens: Floats, by_share_tokens: float) -> Plot:
    """A month's waiting work under the article's budget, and under that of its mean day."""
    budgets = {"total × share": by_share_tokens, "count × mean": daily_tokens.mean()}
    waiting = {name: unserved_tokens(daily_tokens, each).tolist() for name, each in budgets.items()}
    return unserved(waiting, daily_tokens.mean())


def backtests(model: Pareto, rng: Generator) -> Table:
    """Each rule's misses and cost, over many months."""
    rows = []
    for limit in (math.inf, LIMIT_TOKENS):
        months = months_of(model.capped(limit), rng)
        for name, rule in RULES.items():
            result = backtest(months, rule)
            rows.append(
                {
                    "Context limit": limit,
                    "Rule": name,
                    "Days short": result.short_fraction,
                    "Budget / median day": result.median_budget / np.median(months),
                }
            )
    return Table(
        pd.DataFrame(rows),
        "simulated",
        f"1,000 months at α {model.alpha:g} and {DAILY_REQUESTS:,} requests a day. The last "
        "column is the rule's median budget, which is what it costs.",
        {"Context limit": limit_text, "Days short": "{:.1%}", "Budget / median day": "{:.2f}"},
        "budget_backtests",
    )


def measured_chunking() -> Table:
    """One set of requests, served twice on an H100."""
    runs = {
        name: pd.read_csv(data_path(f"h100/runs/bf16_pareto_8_{budget}.csv"))
        for name, budget in (("Whole prompts", 16_640), ("Chunks of 512", 512))
    }
    rows = pd.DataFrame(
        {
            "Prefill": name,
            "Longest stall (ms)": run.max_itl_ms.max(),
            "p95 TTFT (ms)": run.ttft_ms.quantile(0.95),
        }
        for name, run in runs.items()
    )
    return Table(
        rows,
        "measured",
        f"The same {len(runs['Whole prompts'])} requests at 8 requests/s, one run each, with α 1.2 "
        "and a limit of 16,384 tokens. Our own engine ran an 8-billion-parameter model on one "
        "H100 GPU, which is much faster than the node of 5,000 tokens a second above.",
        dict.fromkeys(rows.columns[1:], "{:.0f}"),
    )
