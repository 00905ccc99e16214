"""Figures computed from public traces and catalogues. data/public/README.md credits them."""

from typing import Literal

import pandas as pd

from gpuplan.resources import data_path

PublicTable = Literal[
    "traces",
    "bursts",
    "prompt_quantiles",
    "output_quantiles",
    "prompt_shares",
    "servegen_hours",
    "servegen_days",
    "nature",
    "nature_shares",
    "served_runs",
]


def public_table(name: PublicTable) -> pd.DataFrame:
    """One of the shipped tables, indexed by its first column.

    >>> int(public_table("traces").loc["Azure chat", "requests"])
    19366
    """
    return pd.read_csv(data_path(f"public/{name}.csv"), index_col=0)
