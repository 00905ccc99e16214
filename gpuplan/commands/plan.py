"""`gpuplan plan`: from traffic and a node to a GPU count, an order date and a price."""

import json
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuplan.commands import _plan_options as shared
from gpuplan.commands._log_options import with_log_options
from gpuplan.commands._node_options import with_node_options
from gpuplan.commands._outputs import protect_inputs
from gpuplan.errors import InputError
from gpuplan.files import drafts_for
from gpuplan.readers.log_options import LogOptions
from gpuplan.readers.node_options import NodeOptions

if TYPE_CHECKING:
    from gpuplan.readers.plans.schema import PlanFile

RECORD = "as-planned.toml"
SNAPSHOT = "prometheus.json"  # beside the record, which names it in place of the server


@with_log_options
@with_node_options
def plan(
    plan_file: shared.PlanPath = None,
    *,
    log: shared.Logs = None,
    load_test: Annotated[
        list[Path] | None,
        Option(
            *("--load-test", "--calibrate"),
            help="A load test of one node. It also corrects --model's estimate. Repeatable.",
        ),
    ] = None,
    node: Annotated[
        str | None,
        Option(help="A built-in node, such as h100-8b-bf16, or a file from `gpuplan node`."),
    ] = None,
    ttft_ms: shared.TtftMs = None,
    itl_ms: shared.ItlMs = None,
    today: shared.Today = None,
    settings: shared.Settings = None,
    out: Annotated[Path | None, Option(help="Write the plan document into this folder.")] = None,
    as_json: shared.AsJson = False,
    node_options: NodeOptions,
    log_options: LogOptions,
) -> None:
    """Work out how many GPUs to order, by when, and at what cost."""
    from gpuplan.plan.decision import decide
    from gpuplan.readers.plans import demand, files, read_case
    from gpuplan.readers.plans.options import as_settings
    from gpuplan.report.figures import figures
    from gpuplan.report.terminal import describe

    if out and out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    options = shared.PlanOptions(plan_file, log, ttft_ms, itl_ms, today, settings, log_options)
    file = options.file({"node.name": node} | as_settings(node_options), load_test)
    if out:
        inputs = (plan_file, file.node.name, *file.log.path, *file.capacity.load_test)
        protect_inputs(out / RECORD, filter(None, inputs))
    with TemporaryDirectory() as scratch:
        snapshot = {}
        if out and file.log.prometheus:
            from gpuplan.readers.aggregates.prometheus import fetch_snapshot

            snapshot[SNAPSHOT] = fetch_snapshot(demand.log_options(file))
            Path(scratch, SNAPSHOT).write_bytes(snapshot[SNAPSHOT])
        read = _from_snapshot(file, Path(scratch, SNAPSHOT)) if snapshot else file
        decision = decide(read_case(read, date.today(), str(plan_file or "")))
    if out:
        from gpuplan.report.document import write_up

        print("Simulating the what-ifs...", file=sys.stderr)
        dated = files.changed(file, {"today": decision.case.inputs.today})
        record = files.as_toml(_from_snapshot(dated, Path(SNAPSHOT)) if snapshot else dated)
        _save(out, write_up(decision, RECORD).files() | snapshot | {RECORD: record.encode()})
        print(f"Wrote {out / 'plan.html'}, with plan.md and {RECORD}.", file=sys.stderr)
    print(json.dumps(figures(decision), indent=2) if as_json else describe(decision))


def _from_snapshot(file: "PlanFile", path: Path) -> "PlanFile":
    from gpuplan.readers.plans.files import changed

    return changed(file, {"log.prometheus": None, "log.path": [*file.log.path, str(path)]})


def _save(folder: Path, contents: dict[str, bytes]) -> None:
    """An earlier plan is replaced, but not somebody's own plan.md or figures."""
    taken = [folder / name for name in contents if (folder / name).exists()]
    if taken and not (folder / RECORD).exists():
        raise InputError(f"--out would overwrite {taken[0]}, which is not from an earlier plan.")
    with drafts_for(folder) as drafts:
        for name, content in contents.items():
            (drafts / name).parent.mkdir(exist_ok=True)
            (drafts / name).write_bytes(content)
