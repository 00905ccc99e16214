"""Refit the estimate's constants in place, redraw the manual's plot, and print its errors.

    python -m tools.estimate

It needs `../shared/serving`, and takes about two minutes.
"""

import json
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gpuplan.capacity.calibration import SEVERAL_RUNS
from gpuplan.hardware import fitted
from tools.estimate import accuracy
from tools.estimate.families import FAMILIES, duration_ratios, fit_families
from tools.estimate.fit import Constants, Problem
from tools.estimate.plot import predicted_against_measured
from tools.estimate.points import FOLDER, read_points

PLOT = Path(__file__).parents[2] / "docs/images/estimate.png"
LEAST_SERVED_RUNS = 50
HEADER = '''"""The estimate's constants. `python -m tools.estimate` writes this file.

They are fitted to other people's measurements, which docs/reference/accuracy.md credits.
They trade off against each other, so no one of them is a measurement of a GPU.
"""
'''


def main() -> None:
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing. docs/reference/accuracy.md names its measurements.")
    problem = Problem(read_points("closed_loop"))
    constants = problem.fit_through_simulator()
    errors = score_served(problem)
    errors["other"], families = score_other_gpus(constants)
    runs = problem.table["gpu"].value_counts()
    write_constants(
        SHARED=constants.shared,
        ENGINES=constants.engines,
        FAMILIES=families,
        STEP_ERROR=errors,
        SERVED_GPUS=sorted(runs.index[runs >= LEAST_SERVED_RUNS]),
    )


def score_served(problem: Problem) -> dict[str, float]:
    points, table = problem.points, problem.table
    by_model = accuracy.held_out_constants(problem, ["model"])
    by_pair = accuracy.held_out_constants(problem, ["model", "gpu"])
    new_model = accuracy.held_out_ratios(points, by_model)
    calibrated = partial(accuracy.calibrated_ratios, problem, by_model)
    on_one = calibrated(accuracy.SERVER, runs=1, draws=4)
    on_several = calibrated(accuracy.SERVER, runs=SEVERAL_RUNS, draws=2)
    ratios = {
        "Each model left out": new_model,
        "Each model and GPU left out": accuracy.held_out_ratios(points, by_pair),
        "Model, likely budgets": accuracy.held_out_ratios(points, by_model, likely_budgets=True),
        "One run, same lengths": calibrated(["sweep"], runs=1, draws=2),
        "One run, any lengths": on_one,
        "Several runs, any lengths": on_several,
    }
    for column in ("dataset", "engine", "gpu", "model"):
        ratios |= {name: new_model[rows] for name, rows in table.groupby(column).indices.items()}
    summaries = pd.DataFrame({name: accuracy.summary(each) for name, each in ratios.items()})
    print(summaries.T.round(1).to_string())

    served_error = accuracy.step_error(new_model[:, 0])
    experts = [bool(point.deployment.model.experts.count) for point in points]
    figure = predicted_against_measured(table.assign(experts=experts), new_model, served_error)
    figure.savefig(PLOT, dpi=150, metadata={"Software": None})
    return {
        "served": served_error,
        "one run": accuracy.step_error(on_one[:, 0]),
        "several runs": accuracy.step_error(on_several[:, 0]),
    }


def score_other_gpus(constants: Constants) -> tuple[float, dict[str, dict[str, float]]]:
    """Their error before anything is fitted to them, and then their constants."""
    batches = read_points("offline_batch")
    table = pd.DataFrame([point.row for point in batches])
    table["ratio"] = duration_ratios(batches, constants)
    by_gpu = (100 * (table["ratio"] - 1)).groupby(table["gpu"])
    print("\nError in the time of a batch, in percent, with no constant fitted to batches")
    print(by_gpu.agg(runs="size", median=lambda e: e.abs().median(), bias="median").round(1))
    others = [point.deployment.gpu.family in FAMILIES for point in batches]
    return accuracy.step_error(table["ratio"][others]), fit_families(batches, constants)


def write_constants(**values: Any) -> None:
    short = json.loads(json.dumps(values), parse_float=lambda text: float(f"{float(text):.3g}"))
    lines = [f"{name} = {json.dumps(value, indent=4)}\n" for name, value in short.items()]
    text = f"{HEADER}\n{''.join(lines)}"
    # A comma after each last entry, as the formatter would put.
    Path(fitted.__file__).write_text(re.sub(r"\n(?= *[]}])", ",\n", text), encoding="utf-8")


if __name__ == "__main__":
    main()
