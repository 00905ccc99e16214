"""Measuring a log. Each figure that takes one can take the student's own."""

import numpy as np
import pandas as pd

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, Pareto
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes, new_figure
from gpuplan.published import Claim
from gpuplan.readers.public import public_table
from gpuplan.traffic.arrivals import arrivals_at, busiest_window
from gpuplan.traffic.model import DAY_S, HOUR_S, PEAK_WINDOW_S, TrafficModel
from gpuplan.widgets.marks import Frame, Line, Point, Scale
from gpuplan.widgets.sliders import ALPHA_RANGE, Choice, Sliders
from gpuplan.widgets.tables import Table, beside_published
from gpuplan.worked_example import PEAK_RPS

NO_PEAK = "This log cannot show a 5-minute peak."


def _source(log: pd.DataFrame) -> str:
    return "simulated (a synthetic log)" if log.attrs.get("synthetic") else "measured"


def counting_windows() -> Plot:
    """A tiny log, and the count in each five minutes of it."""
    clump = [11.0, 11.5, 12.1, 12.5, 13.0, 13.4, 13.9, 14.4, 15.0, 15.5]
    minutes = np.array([0.8, 2.4, 4.3, 6.1, 7.6, 9.2, *clump, 17.3, 19.0, 20.4, 22.3, 24.1])
    tokens = Pareto(1.52, 304, 2500).sample(np.random.default_rng(4), len(minutes))

    def count(start: np.ndarray) -> np.ndarray:
        return np.searchsorted(minutes, start + 5) - np.searchsorted(minutes, start)

    starts = np.arange(0, 20, 0.01)
    counts = count(starts)
    busiest = np.median(starts[counts == counts.max()])
    figure = new_figure("Slide a five-minute window along the log, and count what is inside", 4.2)
    log, counted = figure.subplots(2, sharex=True)
    log.vlines(minutes, 0, tokens, color=colours.PROMPT, linewidth=1.5)
    log.plot(minutes, tokens, "o", color=colours.PROMPT, markersize=4)
    counted.plot(starts, counts, color=colours.DEMAND)
    for start, colour in ((2.0, colours.REFERENCE), (busiest, colours.LIMIT)):
        inside = int(count(np.array(start)))
        log.axvspan(start, start + 5, color=colour, alpha=0.15, linewidth=0)
        label_point(log, start + 2.5, 2650, f"{inside} requests", colour, (0, 1))
        counted.plot(start, inside, "o", color=colour)
    label_point(counted, busiest, counts.max(), "The busiest window", colours.LIMIT, (6, 3))
    log.set(ylabel="Prompt\n(tokens)", xlim=(0, 25), ylim=(0, 3200))
    counted.set(xlabel="Minutes", ylabel="Requests in the\nnext five minutes", ylim=(0, 13))
    format_ticks(log.yaxis)
    return Plot(
        figure,
        source="assumed",
        caption="25 made-up minutes of a very small service. Each pin is one request.",
        alt=f"Two charts. Above, {len(minutes)} requests on a timeline, with two windows shaded. "
        f"Below, the count in the window from each moment, which is {counts.max()} at its highest.",
    )


def worked_example(model: TrafficModel) -> Table:
    """The top-down estimate, beside the figures that its source prints."""
    figures = model.figures()
    rounded = f"the source rounds the peak down to {PEAK_RPS}"
    claims = [
        Claim("Requests a day", "2,400,000", model.requests),
        Claim("Busiest hour (requests/s)", "93", figures["peak_hour_rate_rps"]),
        Claim(
            "Peak (requests/s)",
            "130",
            figures["peak_5min_rate_rps"],
            corrected="130.7",
            why=rounded,
        ),
        Claim(
            f"Prefill at {PEAK_RPS} requests/s (tokens/s)", "115,700", PEAK_RPS * model.prompt.mean
        ),
        Claim(
            f"Decode at {PEAK_RPS} requests/s (tokens/s)", "41,600", PEAK_RPS * model.output.mean
        ),
    ]
    caption = f'The worked example in "Capacity Planning". Later lessons also use {PEAK_RPS}.'
    return beside_published("lesson_traffic", claims, "formula, on assumed inputs", caption)


def windows(log: pd.DataFrame, model: TrafficModel) -> Plot | str:
    """The 40 minutes round the peak, through fixed windows and a sliding one."""
    if model.peak_start_s is None or model.peak_5min_rate_rps is None:
        return NO_PEAK
    arrival_s = np.sort(log.arrival_s.to_numpy())
    start_s, peak_rps = arrival_s[0] + model.peak_start_s, model.peak_5min_rate_rps
    edges_s = (start_s // PEAK_WINDOW_S + np.arange(-3, 6)) * PEAK_WINDOW_S
    fixed_rps = np.histogram(arrival_s, edges_s)[0] / PEAK_WINDOW_S
    half_minutes_s = np.arange(edges_s[0], edges_s[-1] + 1, 30)
    rates_rps = np.histogram(arrival_s, half_minutes_s)[0] / 30
    title = f"Fixed windows see {fixed_rps.max():,.3g} requests/s here; the peak is {peak_rps:,.3g}"
    figure, axes = new_axes(title, "Minutes", "Rate in the log (requests/s)")

    def minutes(seconds: np.ndarray) -> np.ndarray:
        return (seconds - edges_s[0]) / 60

    axes.stairs(rates_rps, minutes(half_minutes_s), fill=True, color=colours.DEMAND, alpha=0.25)
    axes.stairs(fixed_rps, minutes(edges_s), baseline=None, color=colours.INK, linewidth=1.5)
    window = minutes(start_s + np.array([0, PEAK_WINDOW_S]))
    axes.plot(window, [peak_rps] * 2, color=colours.LIMIT, linewidth=3, marker="|", markersize=10)
    label_point(axes, window[1], peak_rps, "Busiest sliding window", colours.LIMIT, (8, 0))
    label_point(axes, 0, fixed_rps[:2].max(), "Fixed windows", colours.INK, (4, 12))
    axes.set(xlim=(0, 40), ylim=(0, 1.1 * rates_rps.max()))
    caption = "The 40 minutes round the peak. The shading is the rate in each 30 seconds."
    return Plot(figure, _source(log), caption, alt=f"Step chart of the request rate. {title}.")


def rate_by_window(log: pd.DataFrame, model: TrafficModel, scale: float) -> Table:
    """What the same log calls its busiest rate, over longer and shorter spans."""
    arrivals = arrivals_at(log.arrival_s)
    spans = {"day": DAY_S, "hour": HOUR_S, "5 minutes": PEAK_WINDOW_S, "10 seconds": 10}
    rates = {"The whole log": model.mean_rate_rps or np.nan} | {
        f"The busiest {name}": busiest_window(arrivals, span_s)[0] / span_s
        for name, span_s in spans.items()
        if span_s <= arrivals.duration_s
    }
    in_log = np.array(list(rates.values()))
    rows = {
        "Rate over": list(rates),
        "In the log (requests/s)": in_log,
        f"Times {scale:,g} (requests/s)": in_log * scale,
        "Over the mean": in_log / in_log[0],
    }
    return Table(
        pd.DataFrame(rows),
        _source(log),
        "Each window may start at any moment.",
        {"Over the mean": "{:.1f}"},
    )


def side_by_side(log: pd.DataFrame, measured: TrafficModel, top_down: TrafficModel) -> Table:
    """The log's model beside the top-down one."""
    names = {
        "Mean rate (requests/s)": "mean_rate_rps",
        "Peak-hour share (%)": "peak_hour_share",
        "Busiest hour (requests/s)": "peak_hour_rate_rps",
        "Burst factor": "burst_factor",
        "Peak (requests/s)": "peak_5min_rate_rps",
        "Mean prompt (tokens)": "prompt_mean",
        "Peak prefill (tokens/s)": "peak_prefill_tokens_per_s",
        "Peak decode (tokens/s)": "peak_decode_tokens_per_s",
    }
    columns = {"Top down": top_down.figures(), "From the log": measured.figures()}
    rows = pd.DataFrame(columns).loc[list(names.values())].astype(float)
    rows.loc["peak_hour_share"] *= 100
    rows["Log ÷ top down"] = rows["From the log"] / rows["Top down"]
    rows.insert(0, "Figure", list(names))
    caption = "The log's peak-hour share is that of its median day, and its busiest hour is the "
    caption += (
        "worst of all. Each of its loads is counted in the five minutes with the most tokens."
    )
    return Table(rows, f"assumed, and {_source(log)}", caption, {"Log ÷ top down": "{:.2f}"})


def real_lengths(log: pd.DataFrame, model: TrafficModel) -> Table:
    """The log's lengths beside those of public traces."""
    names = {
        "trace": "Service",
        "prompt_p50": "Median prompt",
        "prompt_mean": "Mean prompt",
        "prompt_p99": "p99 prompt",
        "output_mean": "Mean output",
        "peak_to_mean": "Peak ÷ mean",
    }
    own = pd.DataFrame([model.figures() | {"trace": "This log"}])
    rows = pd.concat([own[list(names)], public_table("traces").reset_index()[list(names)]])
    return Table(
        rows.rename(columns=names),
        f"measured; the first row is {_source(log)}",
        "Lengths in tokens. Logs from Microsoft (Azure), the Mooncake project and Alibaba "
        "(DeepSeek-R1). The three with a ratio each cover under an hour.",
        {"Peak ÷ mean": "{:.1f}", "Mean output": "{:,.0f}"},
    )


def real_days(log: pd.DataFrame, measured: TrafficModel, top_down: TrafficModel) -> Plot:
    """A real service's peak-hour share on each of 14 days, against the assumed one."""
    shares = 100 * public_table("servegen_days").peak_hour_share.to_numpy()
    assumed = 100 * top_down.figures()["peak_hour_share"]
    title = f"A real service's busiest hour held {shares.min():.0f} to {shares.max():.0f}% of a day"
    figure, axes = new_axes(title, "Day", "Peak-hour share (%)", height_in=3.4)
    axes.bar(np.arange(1, 15), shares, color=colours.DEMAND, alpha=0.6)
    levels = {
        "Assumed": (assumed, colours.LIMIT, "--"),
        "A flat day": (100 / 24, colours.GREY, ":"),
    }
    if measured.peak_hour_share:
        levels["This log"] = (100 * measured.peak_hour_share, colours.INK, "-.")
    for name, (share, colour, dashes) in levels.items():
        axes.plot([0.4, 14.6], [share, share], dashes, color=colour, linewidth=1.4)
        label_point(axes, 14.6, share, f"{name}: {share:.1f}%", colour, (4, 0))
    axes.set(xlim=(0.4, 18.2), xticks=range(1, 15))
    axes.margins(y=0.1)
    axes.grid(visible=False)
    return Plot(
        figure,
        source="measured",
        caption=f"The bars are Alibaba's ServeGen record of one model. This log is {_source(log)}.",
        alt=f"Bar chart of 14 days. {title}, where the estimate assumes {assumed:.0f}%.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _prefill_frame,
        x=Scale("α", *ALPHA_RANGE),
        y=Scale("Peak prefill (tokens/s)", 3_000, 3_000_000, log=True),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice(
                "limit",
                "Context limit (tokens)",
                (4_096, CONTEXT_LIMIT_TOKENS, 131_072),
                CONTEXT_LIMIT_TOKENS,
            )
        ],
        source="formula",
        caption=f"The peak stays at {PEAK_RPS} requests/s. The mean prompt moves with every "
        "slider, and prompts stop at the context limit.",
    )


def _prefill_frame(alpha: float, floor: float, limit: int) -> Frame:
    alphas = np.linspace(*ALPHA_RANGE, 45)
    curve = [Pareto(each, floor, limit) for each in alphas]
    prompts = Pareto(alpha, floor, limit)
    load, from_median = PEAK_RPS * prompts.mean, PEAK_RPS * prompts.median
    return Frame(
        title=f"Peak prefill is {load:,.0f} tokens/s, and the median misses "
        f"{1 - from_median / load:.0%} of it",
        marks=[
            Line(alphas, [PEAK_RPS * each.mean for each in curve], "By mean", label_at=0),
            Line(
                alphas,
                [PEAK_RPS * each.median for each in curve],
                "By median",
                colours.REFERENCE,
                dashed=True,
                label_at=0,
            ),
            Point(alpha, load),
            Point(alpha, from_median, colour=colours.REFERENCE),
        ],
        note=f"The mean prompt is {prompts.mean:,.0f} tokens and the median {prompts.median:,.0f}.",
    )
