"""The trace behind the animated node, and what the view makes of it."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from gpuplan.readers.nodes import load_node
from gpuplan.simulator.reference import Request
from gpuplan.simulator.serving import simulate
from gpuplan.simulator.trace import trace_of
from gpuplan.widgets.node_view import NodeView
from gpuplan.widgets.node_view.narration import narrate, waiting_at

SMALL = load_node("lesson").model_copy(
    update={"token_budget": 200, "kv_blocks": 40, "delivery_ms": 0}
)


def some_requests(seed):
    rng = np.random.default_rng(seed)
    arrivals_us = np.sort(rng.integers(0, 300_000, 8))
    return [Request(int(at), *map(int, rng.integers([50, 1], [400, 40]))) for at in arrivals_us]


@pytest.mark.parametrize("seed", range(10))
def test_a_trace_has_the_latencies_that_the_fast_simulator_finds(seed):
    requests = some_requests(seed)
    trace = trace_of(SMALL, requests)
    table = pd.DataFrame(
        [(r.arrival_us / 1e6, r.prompt_tokens, r.output_tokens) for r in requests],
        columns=["arrival_s", "prompt_tokens", "output_tokens"],
    )
    served = simulate(table, SMALL)
    for n, row in enumerate(served.itertuples()):
        times_ms = trace.token_times_ms(n)
        assert len(times_ms) == row.output_tokens
        assert trace.ttft_ms(n) == pytest.approx(row.ttft_ms, abs=0.01)
        assert times_ms[-1] - trace.arrival_ms[n] == pytest.approx(row.e2e_ms, abs=0.01)
        assert sum(n in step.preempted for step in trace.steps) == row.preemptions
    for index, step in enumerate(trace.steps):
        assert sum(step.held_tokens.values()) <= trace.kv_tokens
        assert sum(step.prefill_tokens.values()) + len(step.decoders) <= trace.token_budget
        assert not set(waiting_at(trace, index)) & set(step.held_tokens)


def test_a_cache_hit_is_told_and_its_blocks_are_shown_as_kept():
    shared = (1, 160)
    requests = [
        Request(0, 192, 1, pieces=(shared, (2, 192))),
        Request(100_000, 100, 1, pieces=((9, 100),)),
        Request(200_000, 200, 1, pieces=(shared, (3, 200))),
    ]
    trace = trace_of(SMALL, requests)
    assert [step.kept_tokens for step in trace.steps[:2]] == [0, 192]
    assert "C finds 160 tokens already in the cache. The node reads 40 tokens" in narrate(trace)[2]


def test_every_step_shows_one_layer_of_each_part_and_a_title_stays_text():
    trace = trace_of(SMALL, some_requests(0))
    view = NodeView(trace, "<i>Mine", "simulated", "", latencies=True)
    html = view._repr_html_()
    layers = [tuple(map(int, pair)) for pair in re.findall(r'first="(\d+)" data-last="(\d+)', html)]
    for index in range(len(trace.steps)):
        assert sum(first <= index <= last for first, last in layers) == 2 * 4  # wide, and narrow
    assert "<i>" not in html
    assert f"{trace.ttft_ms(7):,.0f}" in ElementTree.fromstring(view.still_svg()).itertext()


def test_a_trace_too_large_to_read_is_refused():
    with pytest.raises(ValueError, match="1 to 12 requests"):
        NodeView(trace_of(SMALL, [Request(0, 10, 1) for _ in range(13)]), "", "simulated", "")
