"""Figures for lesson 01."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gpuplan import concentration
from gpuplan.concentration import share_curve
from gpuplan.lengths import Pareto, alpha_from_share
from gpuplan.lessons.article import GAUGES, REPORTED_SHARES
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.readers.public import public_table
from gpuplan.widgets.marks import Frame, Line, Mark, Point, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table, limit_text

LIMITS_TOKENS = (2048, 8192, 32_768, 131_072, 1_048_576)
FRACTIONS = np.geomspace(1e-4, 1, 61)
TRACE_CREDIT = "The logs are from Microsoft, the Mooncake project and Alibaba's ServeGen."
TEN_PROMPTS_TOKENS = np.array([300, 520, 270, 410, 4800, 350, 760, 290, 1400, 900])
TEMPTING_PERCENT = (50, "Half of the requests are shorter than the median, which is not the mean.")
TEMPTING_SERVICES = (4, "That would follow if real prompts went on growing as the model's do.")


def ten_requests() -> Plot:
    """The same ten prompts, counted as requests and then as work."""
    tokens = TEN_PROMPTS_TOKENS
    share = tokens.max() / tokens.sum()
    figure = new_figure(f"Request E is one of ten, and brings {share:.0%} of the work", 4.0)
    bars, strip = figure.subplots(2, height_ratios=(3, 1))
    names = list("ABCDEFGHIJ")
    fills = [colours.PROMPT if one == tokens.max() else colours.SKY for one in tokens]
    bars.bar_label(bars.bar(names, tokens, color=fills), fmt="{:,.0f}", padding=2)
    bars.set(xlabel="Requests, in order of arrival", ylabel="Prompt (tokens)", ylim=(0, 5500))
    starts = np.cumsum(tokens) - tokens
    strip.barh(0, tokens, left=starts, color=fills, edgecolor="white")
    for name, middle, fill in zip(names, starts + tokens / 2, fills, strict=True):
        ink = "white" if fill == colours.PROMPT else colours.INK
        strip.text(middle, 0, name, ha="center", va="center", color=ink)
    strip.set(xlabel="Tokens read so far", ylabel="The GPU's\nwork", yticks=[])
    strip.set_xlim(0, tokens.sum())
    format_ticks(bars.yaxis)
    format_ticks(strip.xaxis)
    for axes in (bars, strip):
        axes.grid(visible=False)
    return Plot(
        figure,
        source="assumed",
        caption="Ten made-up prompts, and below them the same ten laid end to end.",
        alt=f"Bar chart of ten prompts, from {tokens.min()} to {tokens.max():,} tokens. Laid end "
        f"to end, the longest fills {share:.0%} of the strip.",
    )


def ten_lorenz() -> Plot:
    fractions, shares = concentration.lorenz(TEN_PROMPTS_TOKENS)
    title = f"The shortest nine of the ten requests hold {shares[9]:.0%} of the tokens"
    figure, axes = _lorenz_axes(title, fractions, shares)
    axes.plot(fractions, shares, "o", color=colours.PROMPT)
    label_point(axes, 0.95, (1 + shares[9]) / 2, "E", colours.PROMPT, (8, -2))
    return Plot(
        figure,
        source="assumed",
        caption="The Lorenz curve of the ten prompts in the first figure. The Gini is twice the "
        f"shaded area: {concentration.gini(TEN_PROMPTS_TOKENS):.2f}.",
        alt=f"Lorenz curve with a dot for each request. It sags below the diagonal. {title}.",
    )


def doublings(model: Pareto) -> Plot:
    """How many of 10,000 prompts pass each doubling of the floor."""
    lengths = model.floor_tokens * 2 ** np.arange(7)
    counts = [10_000 * model.fraction_above(tokens) for tokens in lengths]
    title = f"Each doubling of the length keeps {counts[1] / counts[0]:.0%} of the prompts"
    figure, axes = new_axes(title, "Length (tokens)", "Prompts at least this long", height_in=3.2)
    bars = axes.bar([f"{tokens:,.0f}" for tokens in lengths], counts, color=colours.PROMPT)
    axes.bar_label(bars, fmt="{:,.0f}", padding=2)
    axes.set_ylim(0, 11_000)
    axes.grid(visible=False)
    format_ticks(axes.yaxis)
    return Plot(
        figure,
        source="formula",
        caption=f"10,000 prompts from the model, with α {model.alpha:g} and no context limit.",
        alt=f"Bar chart that falls from 10,000 prompts at the floor to {counts[-1]:,.0f} at "
        f"{lengths[-1]:,.0f} tokens. {title}.",
    )


def _lorenz_axes(title: str, fractions: ArrayLike, shares: ArrayLike) -> tuple[Figure, Axes]:
    figure, axes = new_axes(title, "Requests, shortest first", "Their share of prompt tokens")
    axes.plot([0, 1], [0, 1], color=colours.REFERENCE, linestyle="--", linewidth=1.2)
    axes.plot(fractions, shares, color=colours.PROMPT)
    axes.fill_between(fractions, shares, fractions, color=colours.PROMPT, alpha=0.12)
    label_point(axes, 0.4, 0.4, "All lengths equal", colours.REFERENCE, (-5, 5))
    format_ticks(axes.xaxis, percent=True)
    format_ticks(axes.yaxis, percent=True)
    return figure, axes


def lorenz(model: Pareto) -> Plot:
    share = model.top_share()
    fractions = 1 - np.r_[np.linspace(1, 0.01, 100), np.geomspace(0.01, 1e-6, 30), 0]
    shares = [model.lorenz(fraction) for fraction in fractions]
    title = f"The longest 1% of requests hold {share:.0%} of the tokens"
    figure, axes = _lorenz_axes(title, fractions, shares)
    axes.plot(0.99, 1 - share, "o", color=colours.PROMPT)
    text = f"The shortest 99%\nhold {1 - share:.0%}"
    label_point(axes, 0.99, 1 - share, text, colours.PROMPT, (-8, 3))
    return Plot(
        figure,
        source="formula",
        caption=f"The Lorenz curve at α {model.alpha:g}, with no context limit. The Gini is twice "
        f"the shaded area: {model.gini:.2f}.",
        alt=f"Lorenz curve. It sags below the diagonal, reaches {1 - share:.0%} of tokens at 99% "
        "of requests, then rises almost vertically.",
    )


def implied_beside_counted() -> Table:
    counted = public_table("nature")
    rows = pd.DataFrame(
        {
            "Events": name,
            "Largest": fraction,
            "Reported share": share,
            "Implied α": alpha_from_share(fraction, share),
            "Implied Gini": Pareto(alpha_from_share(fraction, share), 1).gini,
            "Counted share": np.interp(fraction, curve.index, curve),
            "Counted Gini": counted.gini[name],
        }
        for name, fraction, share, *_ in REPORTED_SHARES
        for curve in [public_table("nature_shares")[name]]
    )
    formats = dict.fromkeys(rows, "{:.2f}") | {"Largest": "{:.1%}"}
    return Table(
        rows,
        "published, formula and measured",
        "Reported shares are the article's, which credits them to Бакуго Кацуки. We counted "
        f"{counted.events['Hurricanes']:,} Atlantic storms (NOAA, 1851–2019) and "
        f"{counted.events['Earthquakes']:,} earthquakes of magnitude 5 and up (USGS, 2013–23).",
        formats | dict.fromkeys(["Reported share", "Counted share"], "{:.1%}"),
    )


def implied_alphas() -> Plot:
    figure, axes = new_axes(
        "Hurricanes imply a different α wherever you measure them",
        "Largest fraction of events",
        "α implied by their share of energy",
    )
    shares = public_table("nature_shares").loc[0.001:0.5]
    implied = shares.apply(lambda column: [alpha_from_share(*point) for point in column.items()])
    for name, colour, style in (
        ("Hurricanes", colours.VERMILION, "-"),
        ("Earthquakes", colours.GREEN, "--"),
    ):
        axes.plot(implied[name], color=colour, linestyle=style)
        label_point(axes, 0.002, implied[name][0.002], name, colour)
    for _, fraction, share, text, _ in REPORTED_SHARES:
        alpha = alpha_from_share(fraction, share)
        axes.plot(fraction, alpha, "o", color=colours.REFERENCE)
        label_point(axes, fraction, alpha, f"Article: {text}", colours.REFERENCE)
    format_ticks(axes.xaxis, log=True, percent=True)
    storms = implied.Hurricanes
    return Plot(
        figure,
        source="measured",
        caption="The same two catalogues. A true Pareto would give a level line.",
        alt=f"Line chart. The α implied by hurricanes falls from {storms.iloc[0]:.1f} at the top "
        f"0.1% to {storms.iloc[-1]:.1f} at the top half. For earthquakes it stays near 1.",
    )


def gauges(rows: pd.DataFrame) -> Table:
    formats = {"α": "{:.2f}"} | dict(zip(GAUGES, ("{:.1%}", "{:.2f}", "{:.2f}"), strict=True))
    return Table(rows, "formula", "Pareto lengths with no context limit.", formats, "tail_gauges")


def trace_shares() -> pd.Series:
    """The top-1% share of each public trace."""
    return public_table("traces").prompt_top1pct_share


def traces(model: Pareto) -> Plot:
    figure, axes = new_axes(
        "Real tails end in a cliff; the model's never ends",
        "Prompt length (tokens)",
        "Requests longer than this",
        height_in=4.2,
    )
    quantiles = public_table("prompt_quantiles").loc[:0.9999]
    for name, colour, style, level, offset_pt in (
        ("Azure chat", colours.VERMILION, "-", 0.998, (-5, 0)),
        ("Azure code", colours.ORANGE, "-.", 0.9998, (5, 0)),
        ("Mooncake", colours.PURPLE, "-", 0.8, (5, 5)),
        ("DeepSeek-R1", colours.GREEN, ":", 0.75, (-5, -5)),
    ):
        axes.plot(quantiles[name], 1 - quantiles.index, color=colour, linestyle=style)
        text = name.replace(" ", "\n")
        label_point(axes, quantiles[name][level], 1 - level, text, colour, offset_pt)
    axes.plot(model.exceeded_by(FRACTIONS), FRACTIONS, color=colours.PROMPT, linestyle="--")
    label_tokens = min(model.quantile(0.9997), 200_000)
    label_point(axes, label_tokens, model.fraction_above(label_tokens), "Model", colours.PROMPT)
    axes.set(xlim=(30, 1e6), ylim=(1e-4, 1.3))
    format_ticks(axes.xaxis, log=True)
    format_ticks(axes.yaxis, log=True, percent=True)
    return Plot(
        figure,
        source="measured and formula",
        caption=f"Four services beside the Pareto with α {model.alpha:g}. {TRACE_CREDIT}",
        alt="Log-log chart of the fraction of requests longer than each length. The model is a "
        "straight line. Each real trace bends and then drops steeply, between 4,000 and 130,000 "
        "tokens.",
    )


def trace_figures(model: Pareto | None = None, lengths: ArrayLike | None = None) -> Table:
    """The four public traces, under a row for a model or for a log's lengths."""
    columns = ["prompt_p50", "prompt_mean", "prompt_max", "prompt_top1pct_share", "prompt_gini"]
    rows = {}
    if model:
        rows["Model"] = [model.median, model.mean, model.cap_tokens, model.top_share(), model.gini]
    if lengths is not None:
        tokens, curve = np.asarray(lengths), share_curve(lengths)
        sizes = [np.median(tokens), tokens.mean(), tokens.max()]
        rows["This log"] = [*sizes, curve.top_share(), curve.gini]
    rows |= {name: list(row) for name, row in public_table("traces")[columns].iterrows()}
    return Table(
        pd.DataFrame(
            [[name, *row] for name, row in rows.items()],
            columns=["Prompts", "Median", "Mean", "Longest", "Top-1% share", "Gini"],
        ),
        "formula and measured" if model else "measured",
        "Lengths are in tokens. "
        + ("" if model else "The first row is simulated unless you gave a log. ")
        + TRACE_CREDIT,
        {"Top-1% share": "{:.1%}", "Gini": "{:.2f}"},
    )


def limits(model: Pareto) -> Table:
    rows = pd.DataFrame(
        {
            "Context limit": limit,
            "Requests cut": model.fraction_above(limit),
            "Mean": cut.mean,
            "Top-1% share": cut.top_share(),
            "α that share implies": alpha_from_share(0.01, max(cut.top_share(), 0.01)),
        }
        for limit in (8192, 32_768, 131_072, math.inf)
        for cut in [model.capped(limit)]
    )
    return Table(
        rows,
        "formula",
        f"The true α is {model.alpha:g} in every row. Lengths are in tokens.",
        {
            "Context limit": limit_text,
            "Requests cut": "{:.2%}",
            "Top-1% share": "{:.1%}",
            "α that share implies": "{:.2f}",
        },
        "context_limits",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _share_frame,
        x=Scale("Longest fraction of requests", FRACTIONS[0], 1, log=True, percent=True),
        y=Scale("Their share of prompt tokens", 0, 1.08, percent=True),
        alpha=alpha,
        floor=floor,
        choices=[Choice("limit_tokens", "Context limit (tokens)", LIMITS_TOKENS, 32_768)],
        source="formula",
        caption="The solid curve has the context limit that you choose, and the dashed one has "
        "none. The dots mark the top 1%. The mean moves with all three sliders.",
    )


def _share_frame(alpha: float, floor: float, limit_tokens: float) -> Frame:
    free = Pareto(alpha, floor)
    cut = free.capped(limit_tokens)
    if math.isinf(free.mean):
        without = "the mean is infinite: the larger the log, the nearer its share comes to 100%"
    else:
        without = f"the mean is {free.mean:,.0f} and the Gini {free.gini:.2f}"
        if math.isinf(free.variance):
            without += ", but the variance (the mean squared distance from the mean) is infinite"
    marks: list[Mark] = []
    for model, label, colour in (
        (cut, "With the limit", colours.PROMPT),
        (free, "No limit", colours.REFERENCE),
    ):
        shares = [model.top_share(fraction) for fraction in FRACTIONS]
        marks += [
            Line(FRACTIONS, shares, label, colour, dashed=model is free, label_at=0),
            Point(0.01, model.top_share(), colour=colour),
        ]
    return Frame(
        title=f"The top 1% hold {cut.top_share():.1%} of the tokens under a limit of "
        f"{limit_tokens:,}, and {free.top_share():.1%} with none",
        marks=marks,
        note=f"With the limit, the median is {cut.median:,.0f} tokens, the mean {cut.mean:,.0f} "
        f"and the Gini {cut.gini:.2f}. With none, {without}.",
    )
