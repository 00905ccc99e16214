"""Each lever at work on a handful of requests."""

from matplotlib.axes import Axes

from gpuplan.lessons._example_fleet import FITTED, NODE
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, label_point, new_axes
from gpuplan.readers.nodes import load_node
from gpuplan.simulator.reference import Request
from gpuplan.simulator.trace import Trace, trace_of
from gpuplan.widgets.node_view import NodeView

SHARED_TOKENS, SECOND_PROMPT_TOKENS, SECOND_ARRIVES_US = 1200, 2000, 50_000
CHUNK_TOKENS = 400
# Each prompt is a row of pieces: an id for the piece's text, and the token at which it ends.
INSTRUCTIONS = (1, 640)
FOUR_PROMPTS = (
    (INSTRUCTIONS, (2, 800)),
    (INSTRUCTIONS, (3, 800)),  # another user
    (INSTRUCTIONS, (2, 800), (4, 960)),  # the first user's next turn
    ((5, 16), (1, 656), (6, 816)),  # a time stamp comes first
)
# Arrival (µs), prompt and output.
THREE_REQUESTS = ((0, 200, 24), (10_000, 150, 22), (110_000, 6000, 4))


def three_levers() -> Plot:
    """The same two requests on our H100, with no levers and with each alone."""
    bf16, fp8 = (
        load_node(f"h100-8b-{precision}").variant(chunked_prefill=False)
        for precision in ("bf16", "fp8")
    )
    chunked = bf16.variant(chunked_prefill=True, token_budget=CHUNK_TOKENS)
    rows = {
        "No levers": trace_of(bf16, _two_requests(cached=False)),
        "FP8": trace_of(fp8, _two_requests(cached=False)),
        "Prefix\ncaching": trace_of(bf16, _two_requests(cached=True)),
        "Chunked\nprefill": trace_of(chunked, _two_requests(cached=False)),
    }
    figure, axes = new_axes(
        "Each lever changes a node's steps in its own way", "Time (ms)", "", 3.7
    )
    for row, trace in enumerate(rows.values()):
        _draw_steps(axes, row, trace)
    first, second = (step for step in rows["No levers"].steps if step.prefill_tokens)
    for step, text in (first, "A's prompt"), (second, "B's prompt"):
        label_point(axes, (step.start_ms + step.end_ms) / 2, -0.3, text, colours.PROMPT, (0, 2))
    last_ms = rows["No levers"].steps[-1].end_ms
    label_point(axes, last_ms, -0.3, "Writing tokens", colours.OUTPUT, (-1, 2))
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.8)
    axes.grid(visible=False)
    ends = ", ".join(f"{trace.steps[-1].end_ms:.0f}" for trace in rows.values())
    return Plot(
        figure,
        source="simulated, on measured step times",
        caption=f"Two requests on one H100. B's prompt has {SECOND_PROMPT_TOKENS:,} tokens, and "
        f"its first {SHARED_TOKENS:,} are the same as A's. A block with both colours is a step "
        "that does both kinds of work.",
        alt="Four rows of steps along a time axis. FP8 shortens every step, caching shortens "
        f"B's prefill, and chunking splits it up. The rows end at {ends} ms.",
    )


def _two_requests(*, cached: bool) -> list[Request]:
    shared, own = (1, SHARED_TOKENS), (2, SECOND_PROMPT_TOKENS)
    return [
        Request(0, SHARED_TOKENS, 12, pieces=(shared,) if cached else ()),
        Request(SECOND_ARRIVES_US, SECOND_PROMPT_TOKENS, 3, pieces=(shared, own) if cached else ()),
    ]


def _draw_steps(axes: Axes, row: int, trace: Trace) -> None:
    for step in trace.steps:
        work = {colours.PROMPT: step.prefill_tokens, colours.OUTPUT: step.decoders}
        shown = [colour for colour, requests in work.items() if requests]
        height = 0.6 / len(shown)
        for place, colour in enumerate(shown):
            axes.broken_barh(
                [(step.start_ms, step.end_ms - step.start_ms)],
                (row - 0.3 + place * height, height),
                facecolor=colour,
                edgecolor="white",
            )


def cache_hits() -> NodeView:
    requests = [
        Request(120_000 * number, pieces[-1][1], 6, pieces=pieces)
        for number, pieces in enumerate(FOUR_PROMPTS)
    ]
    return NodeView(
        trace_of(NODE.variant(kv_blocks=200), requests),
        title="A prompt that starts like an earlier one needs less prefill",
        source="simulated",
        caption="Four requests of similar length, on the example's node with its memory shrunk. "
        "TTFT here leaves out the time to deliver a token to the user.",
        latencies=True,
    )


def long_prompt(*, chunked: bool) -> NodeView:
    """A long prompt arrives while two replies are being written."""
    node = NODE.variant(kv_blocks=450, chunked_prefill=chunked)
    titles = {
        False: "Without chunking, A and B stop while C's prompt is read",
        True: "With chunking, A and B get a token after each piece of C's prompt",
    }
    return NodeView(
        trace_of(node, [Request(*request) for request in THREE_REQUESTS]),
        title=titles[chunked],
        source="simulated",
        caption=f"C's prompt has {THREE_REQUESTS[-1][1]:,} tokens. {FITTED}",
        latencies=True,
    )
