"""Lesson 11, exercise E: what each lever does to a node, to the fleet and to the budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product, takewhile
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Probe, Task
from autograder.scenario.proposal import Proposal, proposal_for
from autograder.scenario.services import GPUS_PER_NODE
from gpuplan.growth import HOURS_PER_MONTH
from gpuplan.labels import NO_FLEET
from gpuplan.rounding import round_up

Prompt = Sequence[int]
SWITCHES = list(product([False, True], repeat=3))


def _draw_parts(rng: Generator) -> Inputs:
    parts = rng.integers(2, 5)
    return {
        "times_ms": rng.uniform(3, 40, parts).round(1),
        "speedups": np.r_[1.0, rng.uniform(1.3, 4, parts - 1).round(1)],
    }


def _speedup(times_ms: np.ndarray, speedups: np.ndarray) -> float:
    return float(1 / np.average(1 / speedups, weights=times_ms))


OVERALL_SPEEDUP = Task(
    name="overall_speedup",
    points=1,
    unit="times",
    draw=_draw_parts,
    answer=_speedup,
    abs_tol=0.0051,  # the example is rounded to two decimals
    library=[],
    mistakes=[
        Mistake(
            "averaged the speedups",
            lambda times_ms, speedups: speedups.mean(),
            "That is the plain mean of the speedups, as if every part took as long. Work out the "
            "time that each part takes afterwards.",
        ),
        Mistake(
            "weighted the speedups by time",
            lambda times_ms, speedups: np.average(speedups, weights=times_ms),
            "Times add up, and speedups do not, even with weights. Make one part a million times "
            "as fast: would the whole be?",
        ),
        Mistake(
            "multiplied the speedups",
            lambda times_ms, speedups: speedups.prod(),
            "Speedups multiply only when they act on the same work. Here each has its own part.",
        ),
        Mistake(
            "gave the new time",
            lambda times_ms, speedups: (times_ms / speedups).sum(),
            "That is the job's new time, in ms. How many times shorter is it than the old one?",
        ),
        Mistake(
            "divided the wrong way",
            lambda times_ms, speedups: 1 / _speedup(times_ms, speedups),
            "That is the share of the time that is left. A speedup is before over after.",
        ),
    ],
    hints=(
        "A part of 10 ms becomes twice as fast. How long does it take now?",
        "Find the total time before and the total time after.",
        "Divide `times_ms` by `speedups` and sum the result. Divide the old total by that.",
    ),
)


def _draw_prompts(rng: Generator) -> Inputs:
    """Interleaved conversations, on so few token ids that some match by chance."""
    system = rng.integers(9, size=2).tolist()
    histories = [list(system), list(system), []]
    prompts = []
    for who in rng.integers(3, size=9):
        histories[who] = histories[who] + rng.integers(9, size=rng.integers(1, 6)).tolist()
        prompts.append(histories[who])
    return {"prompts": prompts}


def _shared(prompt: Prompt, other: Prompt) -> int:
    return len(list(takewhile(bool, map(int.__eq__, prompt, other))))


def _reused(
    prompts: Sequence[Prompt],
    cache: Callable[[int], slice] = slice,
    match: Callable[[Prompt, Prompt], int] = _shared,
) -> np.ndarray:
    """The tokens of each prompt that match one of `prompts[cache(its position)]`."""
    return np.array(
        [
            max((match(prompt, other) for other in prompts[cache(n)]), default=0)
            for n, prompt in enumerate(prompts)
        ]
    )


def _hit_rate(prompts: Sequence[Prompt], **reading: Any) -> float:
    return float(_reused(prompts, **reading).sum() / sum(map(len, prompts)))


HIT_RATE = Task(
    name="hit_rate",
    points=2,
    draw=_draw_prompts,
    answer=_hit_rate,
    library=[],
    edge_cases=[
        EdgeCase({"prompts": [[4, 5, 6]]}, "The first prompt finds the cache empty."),
        EdgeCase(
            {"prompts": [[1, 2, 3, 4], [1, 2], [1, 2]]},
            "A prompt may repeat an earlier one, or just its start. Then all of it is a hit.",
        ),
    ],
    mistakes=[
        Mistake(
            "counted requests",
            lambda prompts: np.mean(_reused(prompts) > 0),
            "That is the share of requests with any hit, which some dashboards report. Prefill is "
            "paid by the token.",
        ),
        Mistake(
            "averaged each request's rate",
            lambda prompts: np.mean(_reused(prompts) / [len(prompt) for prompt in prompts]),
            "That gives a short prompt as much weight as a long one. Add up tokens first, and "
            "divide once.",
        ),
        Mistake(
            "gave a percentage",
            lambda prompts: 100 * _hit_rate(prompts),
            "That is a percentage. Return a share, from 0 to 1.",
        ),
        Mistake(
            "left out the first prompt",
            lambda prompts: _reused(prompts).sum() / sum(map(len, prompts[1:])),
            "The first prompt reuses nothing, but its tokens still count in the total.",
        ),
        Mistake(
            "remembered one prompt",
            lambda prompts: _hit_rate(prompts, cache=lambda n: slice(max(n - 1, 0), n)),
            "That looks only at the prompt just before. The cache holds every earlier one.",
        ),
        Mistake(
            "matched past a difference",
            lambda prompts: _hit_rate(prompts, match=lambda a, b: sum(map(int.__eq__, a, b))),
            "That counts tokens that agree after the prompts have parted. Stop at the first "
            "difference.",
        ),
        Mistake(
            "matched a prompt with itself",
            lambda prompts: _hit_rate(prompts, cache=lambda n: slice(n + 1)),
            "Every prompt is finding itself in the cache. Count its hits before you store it.",
        ),
    ],
    hints=(
        "In the example, how many tokens does each of the three prompts reuse?",
        "One way is to keep a set of every prefix seen so far, each as a tuple.",
        "For each prompt, list its prefixes: the first token, the first two, and so on. Count "
        "those already in the set, then add them all. Divide the count by the total length.",
    ),
)


def _draw_levers(rng: Generator) -> Inputs:
    gains = rng.uniform([1.3, 1.15, 0.8], [1.7, 1.5, 0.95])
    nodes, gpus_per_node = rng.uniform(20, 60), int(rng.choice([4, 8]))

    def gpus_with(fp8: bool, prefix_caching: bool, chunked_prefill: bool) -> int:
        gain = np.where([fp8, prefix_caching, chunked_prefill], gains, 1).prod()
        return gpus_per_node * round_up(nodes / gain)

    return {
        "gpus_with": Probe(gpus_with, max_calls=64),
        "usd_per_gpu_hour": round(rng.uniform(1.5, 6), 2),
    }


def _saved(gpus_with: Callable, before: Sequence[bool] = SWITCHES[0]) -> np.ndarray:
    return gpus_with(*before) - np.array([gpus_with(*on) for on in SWITCHES])


def _added_up(gpus_with: Callable) -> np.ndarray:
    alone = [gpus_with(*SWITCHES[0]) - gpus_with(*on) for on in np.eye(3, dtype=bool)]
    return np.array(SWITCHES) @ alone


def _pricing(
    saved: Callable[[Callable], np.ndarray] = _saved, hours: float = 12 * HOURS_PER_MONTH
) -> Callable[..., dict[str, np.ndarray]]:
    def savings(gpus_with: Callable, usd_per_gpu_hour: float) -> dict[str, np.ndarray]:
        gpus = saved(gpus_with)
        return {"gpus": gpus, "usd_per_year": gpus * usd_per_gpu_hour * hours}

    return savings


SAVINGS = Task(
    name="savings",
    points=2,
    draw=_draw_levers,
    answer=_pricing(),
    library=["gpuplan.plan.levers:lever_table"],
    mistakes=[
        Mistake(
            "added the single savings",
            _pricing(_added_up),
            "That adds up what the levers save alone. A GPU can be saved only once, so ask for "
            "each combination.",
        ),
        Mistake(
            "gave the fleets",
            _pricing(lambda gpus_with: np.array([gpus_with(*on) for on in SWITCHES])),
            "Those are the GPUs needed. A saving is how many fewer that is than with no levers.",
        ),
        Mistake(
            "hid the losses",
            _pricing(lambda gpus_with: _saved(gpus_with).clip(min=0)),
            "One combination needs more GPUs than no levers do. Report that as a negative saving.",
        ),
        Mistake(
            "subtracted the wrong way",
            _pricing(lambda gpus_with: -_saved(gpus_with)),
            "The signs are reversed. Needing fewer GPUs is a positive saving.",
        ),
        Mistake(
            "compared with chunked prefill on",
            _pricing(lambda gpus_with: _saved(gpus_with, before=(False, False, True))),
            "That compares with chunked prefill on. This task compares with all three levers off.",
        ),
        Mistake(
            "priced an hour",
            _pricing(hours=1),
            "Those are dollars an hour. Multiply by `HOURS_PER_YEAR`.",
        ),
        Mistake(
            "priced a month",
            _pricing(hours=HOURS_PER_MONTH),
            "Those are dollars a month. Finance asked for a year.",
        ),
        Mistake(
            "priced a day as an hour",
            _pricing(hours=12 * HOURS_PER_MONTH / 24),
            "That pays for one hour a day. The GPUs are paid for round the clock.",
        ),
    ],
    hints=(
        "What is the saving of the first combination, in which every lever is off?",
        "`gpus_with(*switches)` passes a combination's three values as three arguments.",
        "Call it once with all three off. Subtract each combination's GPUs from that, then "
        "multiply each saving by the price and by `HOURS_PER_YEAR`.",
    ),
)


def _draw_outcome(rng: Generator, student_id: str) -> Inputs:
    proposal = proposal_for(student_id)
    fewest = proposal.contracted_nodes - 4
    return {
        "nodes_needed": int(rng.integers(fewest, proposal.scenario.sizing.nodes + 4)),
        "fp8": bool(rng.integers(2)),
        "prefix_caching": bool(rng.integers(2)),
        "proposal": proposal,
    }


def _misread(changes: Callable[[Proposal], dict[str, Any]]) -> Callable[..., float]:
    return lambda proposal, **outcome: replace(proposal, **changes(proposal)).first_year_usd(
        **outcome
    )


def _less(usd: Callable[[Proposal, bool], float]) -> Callable[..., float]:
    """The right saving, less a sum that may depend on whether FP8 is on."""
    return lambda proposal, **on: proposal.first_year_usd(**on) - usd(proposal, on["fp8"])


FIRST_YEAR_USD = Task(
    name="first_year_usd",
    points=3,
    unit="dollars",
    personal=True,
    draws=12,
    draw=_draw_outcome,
    hidden=["proposal"],
    answer=lambda proposal, **outcome: proposal.first_year_usd(**outcome),
    also_right=[lambda proposal, **outcome: proposal.first_year_usd(**outcome, days=365)],
    library=[Proposal.first_year_usd, proposal_for],
    rel_tol=0,  # a month of the router is a tiny share of a large saving
    abs_tol=500,
    mistakes=[
        Mistake(
            "saved nodes that are under contract",
            _misread(lambda proposal: {"contracted_nodes": 0}),
            "That saves money on every node that is not needed. Read finance's note again: which "
            "will you pay for anyway?",
        ),
        Mistake(
            "took contracted GPUs for nodes",
            _misread(lambda p: {"contracted_nodes": p.contracted_nodes * GPUS_PER_NODE}),
            "The contract is counted in GPUs, and `nodes_needed` in nodes.",
        ),
        Mistake(
            "priced a day",
            lambda proposal, **outcome: proposal.first_year_usd(**outcome, days=1),
            "That counts the nodes' price for one day. The saving runs for a year.",
        ),
        Mistake(
            "never paid for more nodes",
            lambda proposal, nodes_needed, **on: proposal.first_year_usd(
                min(nodes_needed, proposal.scenario.sizing.nodes), **on
            ),
            "A choice may need more nodes than the plan has, and then you pay for them.",
        ),
        Mistake(
            "hid the loss",
            lambda proposal, **outcome: max(0, proposal.first_year_usd(**outcome)),
            "Some choices cost more than they save. Report that as a negative saving.",
        ),
        Mistake(
            "paid for levers that are off",
            lambda proposal, nodes_needed, **on: proposal.first_year_usd(nodes_needed, True, True),
            "That pays for both levers whatever is chosen. A lever that is off costs nothing.",
        ),
        Mistake(
            "charged the prototype to FP8",
            _less(lambda proposal, fp8: proposal.prototype_usd if fp8 else 0),
            "The prototype is paid for whatever you decide, so it is no cost of this decision.",
        ),
        Mistake(
            "charged the prototype to every choice",
            _less(lambda proposal, fp8: proposal.prototype_usd),
            "The prototype's money is spent under today's plan too. Count only what differs.",
        ),
        Mistake(
            "ran the router for one month",
            _misread(lambda p: {"caching_usd_per_month": p.caching_usd_per_month / 12}),
            "The router's running cost comes every month of the year.",
        ),
        Mistake(
            "left out the running cost",
            _misread(lambda proposal: {"caching_usd_per_month": 0}),
            "Building the router is not its only cost.",
        ),
        Mistake(
            "took the levers to be free",
            _misread(lambda proposal: {"caching_usd_per_month": 0, "usd_per_engineer_week": 0}),
            "That is the saving on nodes alone. Each lever that is turned on has a cost.",
        ),
    ],
    hints=(
        "Suppose that a lever let you serve everyone on one node. How many would you pay for?",
        "Count only money that the choice changes. One sum in the notes is gone either way.",
        "Nodes paid for are the larger of those needed and those under contract. Price the fall "
        "from the plan for a year, then take off the costs of each lever that is on.",
    ),
)

TASKS = [OVERALL_SPEEDUP, HIT_RATE, SAVINGS, FIRST_YEAR_USD]


def marker_notes(student_id: str) -> dict[str, str]:
    """The figures that this student's written answer should rest on."""
    from gpuplan.plan.levers import lever_table  # here, because no check needs it

    proposal = proposal_for(student_id)
    plan = proposal.scenario.plan
    notes = {
        "Plan": f"The {proposal.scenario.service.name}: {plan.nodes} nodes with chunked prefill, "
        f"{proposal.contracted_nodes} under contract. A student who set PLAN_FILE argues from "
        "another plan."
    }
    for name, row in lever_table(plan).iterrows():
        if row["nodes"] == math.inf:
            notes[str(name)] = NO_FLEET
            continue
        net_usd = proposal.first_year_usd(row["nodes"], row["fp8"], row["prefix_caching"])
        notes[str(name)] = (
            f"{row['gpus']:.0f} GPUs. Against no levers it saves {row['gpus_saved']:.0f}, or "
            f"{row['usd_saved_per_year']:,.0f} dollars a year. Net first-year saving against the "
            f"plan: {net_usd:,.0f} dollars."
        )
    return notes
