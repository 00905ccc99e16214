"""Six requests on a made-up GPU, under each of the lesson's five schedulers."""

from typing import NamedTuple

import pandas as pd

from gpuplan.lessons.build_a_server.schedules import (
    Requests,
    Scheduler,
    course_scheduler,
    schedule_of,
    theirs_or_ours,
    trace_from,
)
from gpuplan.plots import colours
from gpuplan.plots.diagram import arrow, box, new_diagram
from gpuplan.plots.style import Plot
from gpuplan.scheduling import toy_step_ms
from gpuplan.simulator.trace import Trace
from gpuplan.widgets.node_view import MAX_STEPS, NodeView
from gpuplan.widgets.node_view.narration import NAMES
from gpuplan.widgets.tables import Table

SIX = Requests(
    arrival_ms=(0, 0, 40, 110, 160, 330),
    prompt_tokens=(12, 8, 10, 6, 150, 30),
    output_tokens=(24, 4, 14, 5, 4, 6),
)


class Stage(NamedTuple):
    label: str
    limits: dict[str, int]
    static: bool = False


STAGES = {
    "one_at_a_time": Stage("One at a time", {}),
    "static_batches": Stage("Static batches", {"places": 4}, static=True),
    "continuous_batching": Stage("Continuous batching", {"places": 4}),
    "chunked_prefill": Stage("Chunked prefill", {"places": 4, "token_budget": 32}),
    "with_memory": Stage("A memory limit", {"places": 4, "token_budget": 32, "cache_tokens": 200}),
}
LIMIT_WORDS = {
    "places": "{} places",
    "token_budget": "a budget of {} tokens",
    "cache_tokens": "a cache of {} tokens",
}


def the_loop() -> Plot:
    work = {0: 1, 1: 1, 2: 30}
    figure, axes = new_diagram("Before every step, the scheduler decides what goes into it", 3.6)
    box(axes, (0, 68), (26, 26), "Waiting\n3, 4", colours.GREY)
    arrow(axes, (26, 81), (45, 81), "1. Admit")
    box(axes, (45, 68), (28, 26), f"Running\n{', '.join(map(str, work))}", colours.ORANGE)
    arrow(axes, (73, 81), (100, 81), "5. Release")
    arrow(axes, (50, 68), (24, 42))
    axes.text(34, 57, "2. Plan", color=colours.GREY, ha="right")
    axes.text(0, 2, f"The work: {work}")
    box(axes, (0, 12), (15, 30), "Request 0\n1 token", colours.OUTPUT)
    box(axes, (15, 12), (15, 30), "Request 1\n1 token", colours.OUTPUT)
    box(axes, (30, 12), (26, 30), f"Request 2\n{work[2]} prompt tokens", colours.PROMPT)
    arrow(axes, (56, 27), (74, 27), "3. Run")
    box(axes, (74, 12), (26, 30), f"The GPU\n{toy_step_ms(work)} ms", colours.PURPLE)
    arrow(axes, (87, 42), (68, 68))
    axes.text(81, 55, "4. Count", color=colours.GREY)
    return Plot(
        figure,
        source="assumed",
        caption="One turn of the loop, on the lesson's made-up GPU. Requests are numbered from 0.",
        alt="Diagram of a loop. Requests are admitted from a waiting list to a running list. The "
        "scheduler plans one token each for two of them and a 30-token prompt for a third. The "
        "GPU runs that step, the tokens are counted, and finished requests are released.",
    )


def toy_trace(stage: str, scheduler: Scheduler | None = None) -> Trace:
    _, limits, static = STAGES[stage]
    scheduler = scheduler or course_scheduler(static)
    schedule = schedule_of(scheduler, SIX, toy_step_ms, limits.values(), MAX_STEPS)
    return trace_from(schedule, SIX, toy_step_ms, limits)


def watch(scheduler: Scheduler) -> NodeView:
    """A student's scheduler at work. Its name says which stage it is."""
    name = scheduler.__name__
    stage = STAGES[name]
    trace, whose = theirs_or_ours(
        lambda each: toy_trace(name, each), scheduler, course_scheduler(stage.static)
    )
    ttft_ms, gap_ms = _worst_ms(trace)
    limits = " and ".join(LIMIT_WORDS[key].format(value) for key, value in stage.limits.items())
    return NodeView(
        trace,
        title=f"{stage.label}: the worst TTFT is {ttft_ms:,.0f} ms, and the longest gap "
        f"{gap_ms:,.0f} ms",
        source="simulated",
        caption=f"The made-up GPU, with {limits or 'one place'}. Requests 0 to 5 are shown as A to "
        f"F. {whose}",
        latencies=True,
    )


def _worst_ms(trace: Trace) -> tuple[float, float]:
    requests = range(len(trace.arrival_ms))
    return max(map(trace.ttft_ms, requests)), max(map(trace.longest_gap_ms, requests))


def five_servers() -> Table:
    rows, short, long = [], NAMES.index("C"), NAMES.index("E")
    for name, stage in STAGES.items():
        trace = toy_trace(name)
        rows.append(
            {
                "Scheduler": stage.label,
                "TTFT of C (short prompt)": trace.ttft_ms(short),
                "TTFT of E (long prompt)": trace.ttft_ms(long),
                "Longest gap": _worst_ms(trace)[1],
                "All done at": trace.steps[-1].end_ms,
            }
        )
    return Table(
        pd.DataFrame(rows),
        source="simulated",
        caption="The same six requests under each of the course's schedulers. Times are in ms.",
    )
