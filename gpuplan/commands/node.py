"""`gpuplan node`: estimate a node from the specifications of a model and a GPU."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuplan.commands._node_options import with_node_options
from gpuplan.commands._outputs import protect_inputs
from gpuplan.errors import InputError, require_positive
from gpuplan.files import write_whole
from gpuplan.readers.node_options import NodeOptions

if TYPE_CHECKING:
    from gpuplan.capacity.calibration import Calibration
    from gpuplan.simulator.node import Node


@with_node_options
def node(
    *,
    node_options: NodeOptions,
    token_budget: Annotated[
        int | None, Option(help="The most tokens in one step, if not the engine's default.")
    ] = None,
    calibrate: Annotated[
        list[Path] | None,
        Option(metavar="LOAD_TEST", help="Fit the estimate to a load test of one such node."),
    ] = None,
    test_lengths: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="PROMPT OUTPUT",
            help="The load test's mean lengths in tokens, if its files give none.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(help="Write the node's TOML file, for --node.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Estimate a node from specifications, and show the arithmetic.

    Unless told otherwise, it takes the checkpoint's own precision, and the fewest GPUs whose KV
    cache holds 32 requests of 2,048 tokens.
    """
    from gpuplan.hardware import estimate_node
    from gpuplan.readers.nodes import node_toml
    from gpuplan.report import estimate as report

    deployment = node_options.deployment()
    if out:
        _check_destination(
            out, [str(node_options.model), str(node_options.gpu), *(calibrate or [])]
        )
    estimate, calibration = estimate_node(deployment), None
    if token_budget is not None:
        estimate = estimate.variant(token_budget=token_budget)
    if calibrate:
        calibration = _calibration(estimate, calibrate, test_lengths, bool(token_budget))
        estimate = calibration.node
    elif test_lengths:
        raise InputError("--test-lengths describes a load test, so it needs --calibrate.")
    if out:
        write_whole(out, node_toml(estimate).encode())

    figures = report.figures(deployment, estimate, calibration)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print(report.describe(deployment, estimate, calibration))
        print(f"\nWrote {out}." if out else "\nAdd --out FILE.toml to keep it for --node.")
    for warning in figures["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)


def _calibration(
    estimate: "Node", paths: list[Path], means: tuple[float, float] | None, budget_known: bool
) -> "Calibration":
    from gpuplan.capacity.calibration import calibrate
    from gpuplan.capacity.results import MeasuredLengths
    from gpuplan.readers.load_tests import read_load_tests

    runs = read_load_tests(paths)
    if means:
        require_positive(prompt_tokens=means[0], output_tokens=means[1])
    elif not any(run.lengths for run in runs):
        raise InputError(f"{paths[0]}: gives no lengths. Add --test-lengths PROMPT OUTPUT.")
    lengths = MeasuredLengths(*means) if means else None
    calibration = calibrate(estimate, runs, lengths, budget_known=budget_known)
    notes = dict.fromkeys(note for run in runs for note in run.notes)
    return replace(calibration, warnings=(*notes, *calibration.warnings))


def _check_destination(out: Path, inputs: list[str | Path]) -> None:
    if out.exists() and not out.is_file():
        raise InputError(f"{out}: --out must name an ordinary file, such as node.toml")
    protect_inputs(out, inputs)
