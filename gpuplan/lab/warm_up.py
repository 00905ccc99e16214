"""Compiles the simulator, with and without its prefix cache. Numba keeps both for later runs."""

import pandas as pd

from gpuplan.readers.nodes import load_node
from gpuplan.simulator.arrivals import request_table
from gpuplan.simulator.prefixes import Prefixes
from gpuplan.simulator.serving import simulate


def warm_up() -> None:
    node, requests = load_node("lesson"), request_table([0.0, 1.0], 512, 8)
    simulate(requests, node)
    simulate(requests, node, prefixes=Prefixes.of(requests.assign(hash_ids=pd.Series([[1], [1]]))))


if __name__ == "__main__":
    print(
        "Getting the simulator ready. The first time, this takes about half a minute.", flush=True
    )
    warm_up()
