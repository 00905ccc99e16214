"""Picks the published runs that lesson 14 predicts: python -m tools.data.served_runs POINTS_CSV

POINTS_CSV is the table of other people's measurements that `tools.estimate` is fitted to.
"""

import sys
from pathlib import Path

import pandas as pd

from gpuplan.resources import data_path

LLAMA, QWEN = "meta-llama/Llama-3.3-70B-Instruct", "Qwen/Qwen3-235B-A22B"
# The model, its GPUs, the nominal prompt and output, and the numbers of users.
PICKED = (
    (LLAMA, 2, 1024, 1024, (4, 16, 64)),
    (LLAMA, 2, 8192, 1024, (4, 16, 32, 64)),
    (LLAMA, 4, 1024, 1024, (4, 64)),
    (LLAMA, 4, 8192, 1024, (4,)),
    (LLAMA, 8, 1024, 1024, (4,)),
    (QWEN, 4, 1024, 512, (4, 64)),
)


def picked_runs(points: pd.DataFrame) -> pd.DataFrame:
    served = points.query("gpu == 'H100' and load_shape == 'closed_loop' and replicas == 1")
    keys = ["model", "gpus", "nominal_input_tokens", "nominal_output_tokens", "load_value"]
    wanted = [(*setup, users) for *setup, loads in PICKED for users in loads]
    runs = served.set_index(keys).loc[wanted].reset_index()
    # Lengths were drawn evenly between this share of the nominal length and all of it.
    mean_share = (1 + runs.length_range_ratio.fillna(1)) / 2
    return pd.DataFrame(
        {
            "model": runs.model,
            "engine": runs.engine,
            "precision": runs.weight_precision,
            "kv_precision": runs.kv_precision,
            "gpus": runs.gpus,
            "users": runs.load_value.astype(int),
            "prompt_tokens": (mean_share * runs.nominal_input_tokens).round().astype(int),
            "output_tokens": (mean_share * runs.nominal_output_tokens).round().astype(int),
            "ttft_ms": runs.mean_ttft_ms.round().astype(int),
            "itl_ms": runs.mean_tpot_ms.round(2),
        }
    )


def write_table(points_csv: Path, out: Path) -> None:
    runs = picked_runs(pd.read_csv(points_csv))
    runs.to_csv(out / "served_runs.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_table(Path(sys.argv[1]), data_path("public"))
