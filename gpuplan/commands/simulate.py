"""`gpuplan simulate`: replay a log on a simulated fleet."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gpuplan.commands._log_options import with_log_options
from gpuplan.commands._outputs import protect_inputs
from gpuplan.commands._split_options import with_split_options
from gpuplan.errors import InputError
from gpuplan.files import drafts_for
from gpuplan.readers.log_options import LogOptions
from gpuplan.readers.split_options import SplitOptions

if TYPE_CHECKING:
    import pandas as pd

    from gpuplan.simulator.prefixes import Prefixes

COLUMNS = ["arrival_s", "prompt_tokens", "output_tokens", "ttft_ms", "e2e_ms", "max_itl_ms"]


@with_log_options
@with_split_options
def simulate(
    logs: Annotated[list[Path], Argument(help="A request log, as for `gpuplan traffic`.")],
    *,
    node: Annotated[
        str, Option(help="lesson, h100-8b-bf16, h100-8b-fp8, blis-h20, or a node's TOML file.")
    ],
    out: Annotated[
        Path | None, Option(help="Write a .csv or .csv.gz file with a row for each request.")
    ] = None,
    nodes: Annotated[int, Option(help="Nodes in the fleet, up to 10,000.")] = 1,
    token_budget: Annotated[
        int | None, Option(help="The most tokens in one step. Default: the node's.")
    ] = None,
    kv_blocks: Annotated[
        int | None, Option(help="Blocks of KV cache on each node. Default: the node's.")
    ] = None,
    chunked_prefill: Annotated[
        bool | None, Option(help="Split long prompts across steps. Default: as the node does.")
    ] = None,
    hit_rate: Annotated[
        float,
        Option(
            help="Assume that this share of each prompt needs no prefill. It still takes memory."
        ),
    ] = 0,
    prefix_cache: Annotated[
        bool,
        Option("--prefix-cache", help="Simulate each node's prefix cache from the log's hash_ids."),
    ] = False,
    turns: Annotated[
        float | None,
        Option(help="Simulate the cache for sessions of this many turns, with no hash_ids."),
    ] = None,
    turn_gap_s: Annotated[
        float | None, Option(help="The least time between a session's turns. Default: 60.")
    ] = None,
    system_prompt_tokens: Annotated[
        int | None,
        Option(help="Simulate the cache for a system prompt this long, with no hash_ids."),
    ] = None,
    routing: Annotated[
        Literal["least-loaded", "round-robin", "cache-aware"],
        Option(
            help="Send each request to the node with the fewest unfinished requests, to each node "
            "in turn, or to a node that has its prompt cached."
        ),
    ] = "least-loaded",
    speed: Annotated[float, Option(help="Replay the arrivals this many times as fast.")] = 1,
    clients: Annotated[
        int | None,
        Option(help="Ignore the log's times, and always keep this many requests in flight."),
    ] = None,
    fail_at_s: Annotated[
        float | None,
        Option(
            help="One node fails this long after the first arrival. Its requests are prefilled "
            "again on other nodes, and carry on."
        ),
    ] = None,
    details: Annotated[
        bool,
        Option("--details", help="Add each request's ITL, node, preemptions and more to --out."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    split_options: SplitOptions,
    log_options: LogOptions,
) -> None:
    """Replay a log on simulated nodes, and report each request's latency."""
    from rich.console import Console

    from gpuplan.readers.logs import read_log
    from gpuplan.readers.nodes import load_node
    from gpuplan.report import replay, splitting
    from gpuplan.simulator import serving
    from gpuplan.simulator.arrivals import replayed_arrivals
    from gpuplan.simulator.split import serve_split

    if out:
        _check_destination(out, [*logs, Path(node)])
    changes = {
        "token_budget": token_budget,
        "kv_blocks": kv_blocks,
        "chunked_prefill": chunked_prefill,
    }
    server = load_node(node).variant(**{k: v for k, v in changes.items() if v is not None})
    split = split_options.split(nodes)
    link = split and split_options.link(server)
    if split and (clients is not None or fail_at_s is not None):
        raise InputError("--clients and --fail-at-s are not modelled with --prefill-nodes.")
    sessions = {
        "turns": turns,
        "turn_gap_s": turn_gap_s,
        "system_prompt_tokens": system_prompt_tokens,
    }
    sessions = {name: value for name, value in sessions.items() if value is not None}
    caching = bool(prefix_cache or sessions or routing == "cache-aware")
    if caching and hit_rate:
        raise InputError("a simulated prefix cache finds its own hit rate: leave out --hit-rate")
    log = read_log(logs, log_options, hash_ids=caching and not sessions)
    log["arrival_s"] = replayed_arrivals(log.arrival_s, speed)
    prefixes = _prefixes(log, sessions, logs[0]) if caching else None
    with Console(stderr=True).status(f"Serving {len(log):,} requests (the first run compiles)"):
        requests = log.arrival_s, log.prompt_tokens, log.output_tokens
        how: dict[str, Any] = {"routing": routing, "hit_rate": hit_rate, "prefixes": prefixes}
        if split and link:
            run = serve_split(*requests, server, split, link, **how)
        else:
            failure = None if fail_at_s is None else serving.Failure(fail_at_s)
            run = serving.serve(
                *requests, server, nodes=nodes, failure=failure, clients=clients, **how
            )
        served = run.table()
        if served.rejected.all():
            raise InputError(f"{logs[0]}: no request can ever fit. {replay.room(server)}")
        if fail_at_s and fail_at_s > (served.arrival_s + served.e2e_ms / 1000).max():
            raise InputError(f"--fail-at-s {fail_at_s:g} is after the last request has finished")
        if out:
            _write_csv(served if details else served[COLUMNS], out)

    figures = replay.summary(served, server, nodes)
    figures["warnings"] = [*log.attrs["warnings"], *figures["warnings"]]
    if "hash_ids" in log and (clients or speed != 1):
        figures["warnings"].append(replay.RETIMED_TURNS)
    if split and link:
        figures = splitting.with_split(figures, served, server, split, link)
    print(json.dumps(figures, indent=2) if as_json else replay.describe(figures))
    if split and not as_json:
        print(f"\n{splitting.describe_split(figures['split'])}")
    for warning in figures["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)


def _prefixes(log: "pd.DataFrame", sessions: dict[str, Any], path: Path) -> "Prefixes":
    from gpuplan.simulator.prefixes import Prefixes
    from gpuplan.simulator.sessions import Sessions

    if sessions.keys() - {"turn_gap_s"}:
        return Sessions(**sessions).prefixes(log.arrival_s, log.prompt_tokens)
    if sessions:
        raise InputError("--turn-gap-s needs --turns")
    if "hash_ids" not in log:
        raise InputError(
            f"{path} has no hash_ids, so nothing says which prompts begin alike. "
            "State that with --turns, --system-prompt-tokens or both."
        )
    return Prefixes.of(log)


def _check_destination(out: Path, inputs: list[Path]) -> None:
    if out.exists() and not out.is_file():
        raise InputError(f"{out}: --out must name an ordinary file")
    if out.suffix.lower() in (".json", ".jsonl", ".parquet", ".xlsx"):
        raise InputError(f"{out}: --out writes CSV; end its name in .csv or .csv.gz")
    protect_inputs(out, inputs)


def _write_csv(table: "pd.DataFrame", out: Path) -> None:
    """Whole or not at all. DuckDB writes it several times as fast as pandas."""
    import duckdb

    # Times are whole microseconds, and fixed decimals print twice as fast as floats.
    places = {name: 6 if name == "arrival_s" else 3 for name in table.select_dtypes(float)}
    times = ", ".join(f"{name}::DECIMAL(18, {places[name]}) AS {name}" for name in places)
    with drafts_for(out.parent, reported_as=out) as drafts:
        try:
            duckdb.from_df(table).project(f"* REPLACE ({times})").write_csv(str(drafts / out.name))
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from error  # the cause, less the draft
