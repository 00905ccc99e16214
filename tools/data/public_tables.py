"""Compute data/public from the public sets: `python -m tools.data.public_tables FOLDER`.

FOLDER holds traces/ and nature/, with the files that data/public/README.md lists.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from gpuplan.concentration import share_curve
from gpuplan.readers.logs import read_log
from gpuplan.resources import data_path
from gpuplan.traffic.arrivals import arrivals_at, busiest_window
from gpuplan.traffic.measured import traffic_from_requests

TRACES = {
    "Azure chat": "AzureLLMInferenceTrace_conv.csv",
    "Azure code": "AzureLLMInferenceTrace_code.csv",
    "Mooncake": "mooncake_conversation_trace.jsonl.gz",
}
HISTOGRAM = "DeepSeek-R1"
RATE_FIGURES = ("output_mean", "duration_s", "mean_rate_rps", "peak_5min_rate_rps", "peak_to_mean")
LEVELS = np.r_[np.arange(100) / 100, 0.995, 0.998, 0.999, 0.9995, 0.9998, 0.9999, 1]
FRACTIONS = np.r_[0, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, np.arange(1, 101) / 100]


def prompt_figures(quantiles: pd.Series, tokens: pd.Series, weights: pd.Series) -> dict[str, float]:
    curve = share_curve(tokens, weights)
    return {
        "requests": round(weights.sum()),
        "prompt_mean": np.average(tokens, weights=weights),
        **{f"prompt_p{percent}": quantiles[percent / 100] for percent in (50, 95, 99)},
        "prompt_max": tokens.max(),
        "prompt_top1pct_share": curve.top_share(),
        "prompt_gini": curve.gini,
    }


def rate_figures(trace: pd.DataFrame) -> dict[str, float]:
    figures = traffic_from_requests(trace).figures()
    return {name: figures[name] for name in RATE_FIGURES}


def burst_figures(trace: pd.DataFrame) -> dict[str, float]:
    """What the peak hides: a sharper 30 seconds, and five minutes of longer prompts."""
    figures = traffic_from_requests(trace).figures()
    peak_rps = figures["peak_5min_rate_rps"]
    most, _ = busiest_window(arrivals_at(trace.arrival_s), 30)
    at_mean_length = peak_rps * figures["prompt_mean"]
    return {
        "busiest_30s_over_peak": most / 30 / peak_rps,
        "heaviest_5min_over_peak_load": figures["peak_prefill_tokens_per_s"] / at_mean_length,
    }


def trace_tables(folder: Path) -> dict[str, pd.DataFrame]:
    traces = {name: read_log(folder / file) for name, file in TRACES.items()}
    prompts = pd.DataFrame({n: t.prompt_tokens.quantile(LEVELS) for n, t in traces.items()})
    outputs = pd.DataFrame({n: t.output_tokens.quantile(LEVELS) for n, t in traces.items()})
    lengths = {n: (t.prompt_tokens, pd.Series(1, t.index)) for n, t in traces.items()}
    counted = pd.read_csv(folder / "servegen_deepseek-r1_prompt_hist.csv")
    lengths[HISTOGRAM] = counted.prompt_tokens, counted.requests
    prompts[HISTOGRAM] = np.quantile(
        counted.prompt_tokens, LEVELS, weights=counted.requests, method="inverted_cdf"
    )
    figures = {name: prompt_figures(prompts[name], *pair) for name, pair in lengths.items()}
    for name, trace in traces.items():
        figures[name] |= rate_figures(trace)
    bursts = {name: burst_figures(trace) for name, trace in traces.items()}
    return {
        "traces": pd.DataFrame(figures).T.rename_axis("trace"),
        "bursts": pd.DataFrame(bursts).T.rename_axis("trace"),
        "prompt_quantiles": prompts.rename_axis("level"),
        "output_quantiles": outputs.rename_axis("level"),
        "prompt_shares": share_table(lengths),
    }


def share_table(sets: dict[str, tuple[pd.Series, pd.Series | None]]) -> pd.DataFrame:
    curves = {name: share_curve(*pair) for name, pair in sets.items()}
    shares = {name: [curve.top_share(f) for f in FRACTIONS] for name, curve in curves.items()}
    return pd.DataFrame(shares, pd.Index(FRACTIONS, name="fraction"))


def servegen_tables(folder: Path) -> dict[str, pd.DataFrame]:
    windows = pd.read_csv(folder / "servegen_m-large_rate_10min.csv")
    rps = windows.requests_per_s.to_numpy().reshape(-1, 24, 6)  # day, hour, ten minutes
    hourly_rps = rps.mean(axis=2)
    shares = pd.DataFrame(hourly_rps / hourly_rps.sum(axis=1, keepdims=True))
    hours = shares.agg(["mean", "min", "max"]).T.add_prefix("share_")
    days = pd.DataFrame(
        {
            "mean_rate_rps": rps.mean(axis=(1, 2)),
            "peak_10min_rate_rps": rps.max(axis=(1, 2)),
            "peak_hour": shares.idxmax(axis=1),
            "peak_hour_share": shares.max(axis=1),
        }
    )
    return {"servegen_hours": hours.rename_axis("hour"), "servegen_days": days.rename_axis("day")}


def nature_tables(folder: Path) -> dict[str, pd.DataFrame]:
    ace = pd.read_csv(folder / "hurdat2_atlantic_ace.csv").ace
    magnitude = pd.read_csv(folder / "usgs_m5_2013-2023.csv").magnitude
    sets = {
        "Hurricanes": ace,
        "Hurricanes, ACE above 0": ace[ace > 0],
        "Earthquakes": 10 ** (1.5 * magnitude),
        "Earthquakes, log energy": 1.5 * magnitude + 4.8,  # log10 of joules
    }
    figures = {}
    for name, sizes in sets.items():
        curve = share_curve(sizes)
        figures[name] = {
            "events": len(sizes),
            "top1pct_share": curve.top_share(),
            "gini": curve.gini,
            "fraction_holding_half": curve.fraction_holding(),
        }
    return {
        "nature": pd.DataFrame(figures).T.rename_axis("catalogue"),
        "nature_shares": share_table({n: (sets[n], None) for n in ("Hurricanes", "Earthquakes")}),
    }


def write_tables(source: Path, out: Path) -> None:
    traces, nature = source / "traces", source / "nature"
    for name, table in (
        trace_tables(traces) | servegen_tables(traces) | nature_tables(nature)
    ).items():
        table.to_csv(out / f"{name}.csv", float_format="%.7g", lineterminator="\n")


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]), data_path("public"))
