"""What long outputs do to a node."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS
from gpuplan.lessons._llama_node import (
    ON_ESTIMATES,
    cache_tokens,
    capacity_rps,
    chat,
    llama_node,
    slider_prompts,
)
from gpuplan.plan.cross_check import work_check
from gpuplan.plan.serving import Serving
from gpuplan.plots import colours
from gpuplan.simulator.node import Node
from gpuplan.widgets.marks import Divider, Frame, Line, Mark, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table

TEMPTING_TIMES = (
    3.5,
    "A request does have 3.5 times as many tokens in all, but the node is not limited by tokens.",
)
OUTPUT_TIMES = np.array([0.5, 1, 1.5, 2, 3, 4, 6, 10, 16])
HELD_BACK = 0.95  # of the rate with no limit on memory
CACHE_TIMES = (0.5, 1, 2, 4)


def _with_cache(times: float) -> Node:
    return llama_node().variant(kv_blocks=round(times * llama_node().kv_blocks))


def more_memory() -> Table:
    nodes = {
        "Two H100s": llama_node(),
        "The same, with twice the cache": _with_cache(2),
        "Two H100s, with the cache in FP8": llama_node(kv_precision="fp8"),
        "Two H200s": llama_node("H200"),
        "Four H100s": llama_node(gpus=4),
    }
    rows = []
    for name, node in nodes.items():
        rates_rps = [2 * capacity_rps(chat(times, node=node)) / node.gpus for times in (1, 10)]
        rows.append((name, cache_tokens(node), *rates_rps))
    return Table(
        pd.DataFrame(rows, columns=["Node", "Cache (tokens)", "Chat", "Reasoning"]),
        source=ON_ESTIMATES,
        caption="Capacity in requests/s, for every two GPUs. The second row is no real node: it "
        "changes the cache and nothing else.",
        formats={"Chat": "{:.1f}", "Reasoning": "{:.2f}"},
    )


class Ceilings(NamedTuple):
    real_rps: np.ndarray
    ample_rps: np.ndarray  # with no limit on memory
    from_tokens: float | None  # the mean output at which the two part, if they do


def _rates_rps(alpha: float, floor: float, node: Node) -> np.ndarray:
    """The most requests/s at each length of output, with steps that just keep within the ITL."""

    def ceiling_rps(serving: Serving) -> float:
        return node.gpus / work_check(serving, 1, node.gpus).gpu_s

    prompts = slider_prompts(alpha, floor)
    return np.array([ceiling_rps(chat(each, node=node, prompts=prompts)) for each in OUTPUT_TIMES])


def ceilings(alpha: float, floor: float, cache: float) -> Ceilings:
    real, ample = (_rates_rps(alpha, floor, _with_cache(times)) for times in (cache, 100))
    short = real < HELD_BACK * ample
    if short[0] or not short[-1]:
        return Ceilings(real, ample, 0 if short[0] else None)
    after = int(np.argmax(short))
    pair = [after, after - 1]
    times = np.interp(HELD_BACK, (real / ample)[pair], OUTPUT_TIMES[pair])
    return Ceilings(real, ample, float(times * chat().outputs.mean))


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _frame,
        x=Scale("Mean output (tokens)", 150, 5500, log=True),
        y=Scale("Most requests/s on one node", 0.05, 50, log=True),
        alpha=alpha,
        floor=floor,
        choices=[Choice("cache", "Cache (times our node's)", CACHE_TIMES, 1)],
        source="formula, on estimated step times",
        caption="The dashed line has a cache of any size, but must still read it in every step. "
        "The node runs as many requests as fit and keep ITL within 50 ms. Capacity is "
        "lower, since this leaves out queues. The mean prompt moves with α and the floor, and "
        f"prompts are cut at {CONTEXT_LIMIT_TOKENS:,} tokens.",
    )


def _frame(alpha: float, floor: float, cache: float) -> Frame:
    real, ample, from_tokens = ceilings(alpha, floor, cache)
    outputs = OUTPUT_TIMES * chat().outputs.mean
    marks: list[Mark] = [
        Line(outputs, ample, colour=colours.REFERENCE, dashed=True),
        Line(outputs, real, "this cache", colours.FLEET, label_at=0.15),
    ]
    if from_tokens is None:
        title = "With this cache, the ITL is the limit before memory is"
    elif from_tokens:
        title = f"Memory is the limit once outputs average {round(from_tokens, -1):,.0f} tokens"
        marks.append(Divider(from_tokens))
    else:
        title = "Memory is the limit at every length shown"
    chatting, reasoning = np.interp([1, 10], OUTPUT_TIMES, real)
    return Frame(
        title,
        marks,
        f"The mean prompt is {slider_prompts(alpha, floor).mean:,.0f} tokens. Making chat's "
        f"outputs ten times as long cuts the rate from {chatting:.2g} to {reasoning:.2g} "
        "requests/s.",
    )
