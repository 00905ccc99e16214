"""What reaches the student's own budget, and the figures that a marker needs for it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from autograder.scenario.proposal import DAYS_PER_YEAR, Proposal, proposal_for
from autograder.scenario.services import GPUS_PER_NODE
from gpuplan.labels import NO_FLEET

NEAR_USD = 500
ROUTER_COSTS = "That leaves out one of the router's two costs. It must be built, and then run."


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


def _unbuilt_router(proposal: Proposal, **outcome: Any) -> float:
    """In some notes the router costs as much to build as to run, and that slip is named instead."""
    build_usd = proposal.caching_weeks * proposal.usd_per_engineer_week
    if any(abs(build_usd - n * proposal.caching_usd_per_month) <= NEAR_USD for n in (11, 12)):
        return math.inf
    return replace(proposal, caching_weeks=0).first_year_usd(**outcome)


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
    abs_tol=NEAR_USD,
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
            "paid a node's price for each GPU",
            lambda proposal, **outcome: proposal.first_year_usd(
                **outcome, days=GPUS_PER_NODE * DAYS_PER_YEAR
            ),
            "That pays a node's price for each of its GPUs. The quote is for a whole node.",
        ),
        Mistake(
            "took the daily price as hourly",
            lambda proposal, **outcome: proposal.first_year_usd(**outcome, days=24 * DAYS_PER_YEAR),
            "That pays the nodes' price every hour. The quote is for a day.",
        ),
        Mistake(
            "paid only for the contract",
            lambda proposal, nodes_needed, **on: proposal.first_year_usd(0, **on),
            "That pays for the nodes under contract and no more. If the service needs more than "
            "those, you pay for them too.",
        ),
        Mistake(
            "took the smaller of need and contract",
            lambda proposal, nodes_needed, **on: replace(
                proposal, contracted_nodes=0
            ).first_year_usd(min(nodes_needed, proposal.contracted_nodes), **on),
            "That pays for the smaller of the nodes needed and the nodes under contract. You must "
            "pay for whichever is larger.",
        ),
        Mistake(
            "subtracted the wrong way",
            lambda proposal, **outcome: -proposal.first_year_usd(**outcome),
            "The sign is reversed. Spending less than the plan is a positive saving.",
        ),
        Mistake(
            "left out FP8's work",
            _misread(lambda proposal: {"fp8_weeks": 0}),
            "That adopts FP8 for nothing. Read the note from Models: what work is still to do?",
        ),
        Mistake(
            "left out building the router",
            _unbuilt_router,
            ROUTER_COSTS,
        ),
        Mistake(
            "left out the engineers",
            _misread(lambda proposal: {"usd_per_engineer_week": 0}),
            "That leaves out the engineers' time, or adds their weeks as if they were dollars. "
            "Finance gives the price of a week.",
        ),
        Mistake(
            "paid for only one of two levers",
            lambda proposal, nodes_needed, fp8, prefix_caching: proposal.first_year_usd(
                nodes_needed, fp8, prefix_caching and not fp8
            ),
            "With both levers on, that pays only for FP8. Did you write `elif` for the second?",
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
            "The prototype's money has been spent whatever you choose. Count only what the "
            "choice changes.",
        ),
        Mistake(
            "ran the router for one month",
            _misread(lambda p: {"caching_usd_per_month": p.caching_usd_per_month / 12}),
            "That pays too little for the router. It is built, and then run for twelve months.",
        ),
        Mistake(
            "left out the running cost",
            _misread(lambda proposal: {"caching_usd_per_month": 0}),
            ROUTER_COSTS,
        ),
        Mistake(
            "took the levers to be free",
            _misread(lambda proposal: {"caching_usd_per_month": 0, "usd_per_engineer_week": 0}),
            "That is the saving on nodes alone. Each lever that is turned on has a cost.",
        ),
    ],
    hints=(
        "Suppose that a lever let you serve everyone on one node. How many would you pay for?",
        "Count only money that the choice changes. One sum in the notes has already been spent.",
        "You pay for the nodes needed or the nodes under contract, whichever is more. "
        "Subtract that "
        "from the planned nodes, and price the difference for a year. Then take off the costs of "
        "each lever that is on.",
    ),
)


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
