"""Experiment H20's published figures, beside ours."""

from collections.abc import Mapping

import pandas as pd

from gpuplan.published import DRIFTED, Claim
from gpuplan.simulator import h20
from gpuplan.widgets.tables import Table

FIGURES = {
    "ttft_mean_ms": "Mean TTFT (ms)",
    "ttft_p99_ms": "p99 TTFT (ms)",
    "e2e_mean_ms": "Mean latency (ms)",
    "e2e_p99_ms": "p99 latency (ms)",
    "preemptions": "Preemptions",
}
SETTINGS = {1: "a burst", 2: "a lower rate", 3: "ample memory"}
# BLIS's hypothesis H20: for each experiment and distribution, the FIGURES at each of its seeds.
PUBLISHED_SEEDS = (42, 123, 456)
PUBLISHED = {
    (1, "Gaussian"): (
        "742.03 2508.25 2394.29 3964.49 326",
        "866.74 3722.91 2556.82 5350.89 392",
        "602.25 2423.93 2228.06 4069.55 290",
    ),
    (1, "Heavy"): (
        "656.36 2075.47 2288.87 3790.53 294",
        "569.14 2065.00 2204.91 3725.82 230",
        "521.64 2616.59 2049.69 3943.82 190",
    ),
    (2, "Gaussian"): (
        "21.24 33.10 1333.98 2028.94 0",
        "21.10 32.28 1366.22 2167.40 0",
        "21.87 35.77 1363.33 2082.05 0",
    ),
    (2, "Heavy"): (
        "24.20 93.01 1366.75 2116.96 0",
        "24.18 125.15 1323.06 2001.92 0",
        "22.47 76.26 1327.88 2052.26 0",
    ),
    (3, "Gaussian"): (
        "122.69 193.34 1543.65 2197.26 0",
        "138.59 230.76 1565.39 2264.53 0",
        "130.87 257.35 1546.88 2210.78 0",
    ),
    (3, "Heavy"): (
        "153.83 290.32 1571.51 2224.24 0",
        "146.50 325.22 1518.50 2166.15 0",
        "131.52 350.98 1517.25 2295.30 0",
    ),
}
# Experiment 1 in the same BLIS commit with its two faults repaired: means over 100 seeds.
REPAIRED = {
    "Gaussian": "308.53 1115.55 1843.30 2951.34 120.75",
    "Heavy": "298.97 1330.65 1792.37 3027.45 94.12",
}
REPAIRED_TOLERANCE = 0.15  # BLIS's latency also counts discarded decodes, which moves its p99


def three_experiments(experiments: Mapping[int, Mapping[str, pd.DataFrame]]) -> Table:
    """The two figures that the lesson discusses, as published and as we find them."""
    rows = []
    for number, runs in experiments.items():
        for name, ours in runs.items():
            lines = [line.split() for line in PUBLISHED[number, name]]
            theirs = pd.DataFrame(lines, columns=list(FIGURES)).astype(float)
            rows.append(
                {
                    "Experiment": f"{number}: {SETTINGS[number]}",
                    "Prompts": name,
                    "Preemptions, published": f"{theirs.preemptions.mean():.1f}",
                    "Preemptions, ours": f"{ours.preemptions.mean():.1f}",
                    "p99 TTFT, published (ms)": f"{theirs.ttft_p99_ms.mean():,.0f}",
                    "p99 TTFT, ours (ms)": f"{ours.ttft_p99_ms.mean():,.0f}",
                }
            )
    return Table(
        pd.DataFrame(rows),
        source="published and simulated",
        caption=f"Means over H20's {len(PUBLISHED_SEEDS)} runs and over our {len(ours)}.",
    )


def beside_blis(number: int, runs: Mapping[str, pd.DataFrame], comparable: bool) -> Table:
    """One experiment's published rows, each with a verdict, and then ours."""
    rows, numbers = [], []
    for name, ours in runs.items():
        published = []
        for seed, line in zip(PUBLISHED_SEEDS, PUBLISHED[number, name], strict=True):
            verdict = (
                "corrected: two faults" if number == 1 else _verdict(line, ours, None, comparable)
            )
            published.append((name, f"Published, seed {seed}", *line.split(), verdict))
        if number == 1:
            verdict = _verdict(REPAIRED[name], ours, REPAIRED_TOLERANCE, comparable)
            published.append((name, "BLIS repaired, mean", *REPAIRED[name].split(), verdict))
        ours = ours[list(FIGURES)]
        rows += published
        numbers += published
        for run, figure in {"mean": "mean", "lowest": "min", "highest": "max"}.items():
            numbers.append((name, f"Ours, {run}", *ours.agg(figure).round(2), ""))
        rows.append((name, "Ours, mean", *(f"{mean:.1f}" for mean in ours.mean()), ""))
        ranges = (f"{ours[key].min():.0f}–{ours[key].max():.0f}" for key in FIGURES)
        rows.append((name, "Ours, range", *ranges, ""))
    experiment = h20.EXPERIMENTS[number]
    columns = ["Prompts", "Run", *FIGURES.values(), "Verdict"]
    return Table(
        pd.DataFrame(rows, columns=columns),
        source="published and simulated",
        caption=f"Experiment {number}: {experiment.requests} requests at {experiment.rate_rps:,} a "
        f"second, {experiment.kv_blocks:,} blocks a node. Ours are {len(ours)} runs with our own "
        "random numbers. Times are counted as BLIS counts them.",
        name=f"h20_experiment_{number}",
        numbers=pd.DataFrame(numbers, columns=columns),
    )


def _verdict(line: str, ours: pd.DataFrame, tolerance: float | None, comparable: bool) -> str:
    """A mean must lie within `tolerance` of ours, and a single run within our range."""
    verdicts = [
        Claim(
            key,
            published,
            ours[key].mean(),
            spread=None if tolerance else (ours[key].min(), ours[key].max()),
            tolerance=tolerance,
            comparable=comparable,
        ).verdict()
        for key, published in zip(FIGURES, line.split(), strict=True)
    ]
    return DRIFTED if DRIFTED in verdicts else verdicts[0]
