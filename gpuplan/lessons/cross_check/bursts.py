"""What a replay of the whole fleet sees, and the two checks do not."""

import numpy as np
import pandas as pd

from gpuplan.lessons._example_fleet import FITTED
from gpuplan.lessons.the_plan import example
from gpuplan.lessons.utilization.fleets import BURST_S, burst_rates_rps, fleets_for_bursts
from gpuplan.plan.cross_check import cross_check
from gpuplan.widgets.tables import Table

TRAFFIC = {
    1: "Steady",
    2: f"{BURST_S} s at twice the rate",
    3: f"{BURST_S} s at three times the rate",
}


def replays(seed: int) -> Table:
    """Lesson 05's bursts, each planned by hand, checked, and then replayed."""
    fleets, rows = fleets_for_bursts(list(TRAFFIC), seed), []
    for factor, name in TRAFFIC.items():
        plan = example(peak_rps=burst_rates_rps(factor).mean())
        checked = cross_check(plan)
        rows.append(
            {
                "Traffic": name,
                "Peak (requests/s)": plan.inputs.peak_rps,
                "Token ratio": checked.tokens.ratio,
                "Busy": checked.work.busy,
                "Nodes, by hand": plan.sizing.for_peak,
                "Nodes, in a replay": round(np.median(fleets[factor])),
            }
        )
    return Table(
        pd.DataFrame(rows),
        source="formula and simulated",
        caption="Outside a burst the traffic is a little quieter, which keeps the five-minute "
        f"peak the same. Each replay is the middle of three runs. {FITTED}",
        formats={"Peak (requests/s)": "{:.0f}", "Token ratio": "{:.2f}", "Busy": "{:.0%}"},
    )
