"""Print the error of split fleets against measured ones. Nothing is fitted to these runs.

    python -m tools.estimate.split

It needs `../shared/serving`, and takes a few seconds.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from gpuplan.hardware import Deployment, estimate_node
from gpuplan.hardware.layouts import obstacle
from gpuplan.hardware.transfer import cache_size
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.simulator.serving import Served
from gpuplan.simulator.split import Link, Split, serve_split
from tools.estimate.accuracy import summary
from tools.estimate.points import FOLDER, rerun_of

CATALOGUE_NAMES = {"nvidia/Qwen3-32B-NVFP4": "Qwen3-32B"}
ROUND_ROBIN = ("dstack",)  # the sources that are known to route in turn
TIE = 0.05  # two measurements this close are not counted as ranked


def main() -> None:
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing. docs/reference/accuracy.md names its measurements.")
    table = pd.read_csv(FOLDER / "split.csv")
    table["left_out"] = [why_left_out(row) for row in table.itertuples()]
    print(table.query("left_out != ''").groupby("left_out").size().to_string(), end="\n\n")
    runs = table.query("left_out == ''")
    runs = runs.join(pd.DataFrame(map(simulated, runs.itertuples()), index=runs.index))
    print(errors(runs).round(0).to_string(), end="\n\n")
    print(rankings(runs.query("dataset == 'dstack'")).to_string())


def why_left_out(row: Any) -> str:
    if np.isnan(row.load_value):
        return "The load is not stated"
    if row.decode_attention_dp > 1:
        return "The decode nodes use data-parallel attention"
    if any(obstacle(_deployment(row, pool)) for pool in ("prefill", "decode")):
        return "A node does not fit in one server"
    return ""


def simulated(row: Any) -> dict[str, float]:
    """The run's mean times and its throughput, in the simulator."""
    prefill, decode = _deployment(row, "prefill"), _deployment(row, "decode")
    rerun = rerun_of(row)
    fleet = partial(
        serve_split,
        prompt_tokens=rerun.prompt_tokens,
        output_tokens=rerun.output_tokens,
        node=estimate_node(prefill),
        decode_node=estimate_node(decode),
        split=Split(row.prefill_workers, row.decode_workers),
        link=Link(cache_size(prefill.model, prefill.kv_precision)),
        routing="round-robin" if row.dataset in ROUND_ROBIN else "least-loaded",
    )
    count = len(rerun.prompt_tokens)
    if row.load_shape == "closed_loop":
        served = closed_loop(fleet, count, int(row.load_value))
    else:
        served = fleet(np.arange(count) / row.load_value)
    return {
        "ttft_ms": served.ttft_ms.mean(),
        "itl_ms": served.itl_ms.mean(),
        "rps": count / served.duration_s,
    }


def closed_loop(fleet: Callable[[np.ndarray], Served], count: int, clients: int) -> Served:
    """Each finish sends the next request.

    The stages run apart, so this is found by repeating: a round sends its requests at the times at
    which the round before finished them. Each round settles at least one more request for good.
    """
    arrival_s = np.zeros(count)
    for _ in range(count):
        served = fleet(arrival_s)
        finish_s = np.sort(served.arrival_s + served.e2e_ms / 1e3)
        sent_s, arrival_s = arrival_s, np.r_[np.zeros(clients), finish_s][:count]
        if np.abs(arrival_s - sent_s).max() < 1e-6:
            break
    return served


def errors(runs: pd.DataFrame) -> pd.DataFrame:
    ratios = pd.DataFrame(
        {"itl": runs.itl_ms / runs.mean_tpot_ms, "ttft": runs.ttft_ms / runs.mean_ttft_ms}
    )
    stood_in = runs.prefill_attention_dp > 1
    groups = {"All": ratios, "Layouts as measured": ratios[~stood_in]}
    groups["Data-parallel prefill, run as tensor-parallel"] = ratios[stood_in]
    for key, alike in ratios.groupby([runs.dataset, runs.engine, runs.gpu]):
        groups[", ".join(key)] = alike
    found = pd.DataFrame({name: summary(each.to_numpy()) for name, each in groups.items()}).T
    rps_error = 100 * (runs.rps / runs.achieved_rps - 1).where(runs.load_shape == "closed_loop")
    found.loc["All", ["rps median", "rps bias"]] = rps_error.abs().median(), rps_error.median()
    return found


def rankings(runs: pd.DataFrame) -> pd.DataFrame:
    """For each load, whether the ratios of workers come in the order that was measured."""
    loads = runs.groupby(["nominal_input_tokens", "nominal_output_tokens", "load_value"])
    figures = {  # measured, simulated, and the sign that makes more better
        "Throughput": ("achieved_rps", "rps", 1),
        "ITL": ("mean_tpot_ms", "itl_ms", -1),
        "TTFT": ("mean_ttft_ms", "ttft_ms", -1),
    }
    rows = []
    for name, (measured, ours, sign) in figures.items():
        for _, load in loads:
            real, found = sign * np.log(load[[measured, ours]].to_numpy().T)
            pairs = [
                (real[a] > real[b]) == (found[a] > found[b])
                for a, b in combinations(range(len(load)), 2)
                if abs(real[a] - real[b]) > np.log1p(TIE)
            ]
            rows.append(
                {
                    "figure": name,
                    "loads": 1,
                    "best is right": real.argmax() == found.argmax(),
                    "whole order is right": (real.argsort() == found.argsort()).all(),
                    "pairs over 5% apart": len(pairs),
                    "of which right": sum(pairs),
                }
            )
    return pd.DataFrame(rows).groupby("figure", sort=False).sum()


def _deployment(row: Any, pool: str) -> Deployment:
    """A worker's GPUs are its tensor-parallel groups times their size. An empty figure is 1."""
    tp, ep, groups = (
        int(np.fmax(getattr(row, f"{pool}_{name}"), 1)) for name in ("tp", "ep", "attention_dp")
    )
    return Deployment(
        load_model(CATALOGUE_NAMES.get(row.model, row.model)),
        load_gpu(row.gpu.removesuffix("-80GB")),
        tp=tp * groups,
        ep=ep,
        precision=row.weight_precision,
        engine=row.engine,
    )


if __name__ == "__main__":
    main()
