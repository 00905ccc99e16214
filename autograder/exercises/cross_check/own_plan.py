"""Both checks on the student's own plan, and the figures that a marker needs for it."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from autograder.checking.task import Mistake, Task, own_id
from autograder.exercises.cross_check.two_checks import Figures, left_over
from autograder.scenario import next_year_for, plan_for
from gpuplan.plan.cross_check import cross_check, token_check, work_check
from gpuplan.plan.sizing import size_fleet

if TYPE_CHECKING:
    from gpuplan.plan.fleet import Plan

REL_TOL = 0.015  # the table rounds its figures


def _checks(plan: Plan) -> Figures:
    checked = cross_check(plan)
    tokens = checked.tokens
    return {"ratio": tokens.ratio, "left_over": left_over(tokens), "busy": checked.work.busy}


def _own_checks(**wrong: Callable[[Plan, Figures], float]) -> Callable[[str], Figures]:
    def checks(student_id: str) -> Figures:
        plan = next_year_for(student_id).plan
        right = _own(student_id)
        return right | {key: value(plan, right) for key, value in wrong.items()}

    return checks


def _redundancy(plan: Plan) -> float:
    return plan.sizing.with_spares / plan.sizing.at_utilization


def _with_redundancy(plan: Plan, right: Figures, redundancy: float) -> float:
    """What would be left over if the redundancy were taken to be this."""
    return right["left_over"] * _redundancy(plan) / redundancy


def _spares(plan: Plan) -> int:
    return plan.sizing.with_spares - plan.sizing.at_utilization


def _redundancy_as(wrong: Callable[[Plan], float]) -> Callable[[str], Figures]:
    return _own_checks(left_over=lambda plan, right: _with_redundancy(plan, right, wrong(plan)))


def _fleet_as(nodes: Callable[[Plan], float]) -> Callable[[str], Figures]:
    return _own_checks(
        ratio=lambda plan, right: right["ratio"] * nodes(plan) / plan.nodes,
        left_over=lambda plan, right: right["left_over"] * nodes(plan) / plan.nodes,
    )


def _nodes_for_the_grown_peak(plan: Plan) -> float:
    """Where this looks like checking the nodes with spares, that mistake speaks for both."""
    nodes = plan.nodes / plan.headroom
    looks_alike = math.isclose(nodes, plan.sizing.with_spares, rel_tol=REL_TOL)
    return plan.nodes if looks_alike else nodes


@lru_cache(maxsize=512)
def _own(student_id: str) -> Figures:
    return _checks(next_year_for(student_id).plan)


MY_CHECKS = Task(
    name="my_checks",
    points=1.5,
    personal=True,
    draws=1,
    draw=own_id,
    hidden=["student_id"],
    answer=_own_checks(),
    library=[cross_check, token_check, work_check, size_fleet, next_year_for, plan_for],
    rel_tol=REL_TOL,
    mistakes=[
        Mistake(
            "left out the spares",
            _own_checks(left_over=lambda plan, right: _with_redundancy(plan, right, 1)),
            "A redundancy of 1 leaves the spares unexplained. It is not their number: it is the "
            "nodes after that stage over the nodes before it.",
        ),
        Mistake(
            "headroom inside the redundancy",
            _own_checks(
                left_over=lambda plan, right: (
                    right["left_over"] * plan.sizing.with_spares / plan.nodes
                )
            ),
            "The planned fleet includes the headroom, so that counts it twice. Redundancy is the "
            "nodes with spares over the nodes at the target utilization.",
        ),
        Mistake(
            "the example's redundancy",
            _own_checks(left_over=lambda plan, right: _with_redundancy(plan, right, 16 / 15)),
            "You would get that from the worked example's redundancy, 16 / 15. Work out your own "
            "from the nodes before and after the spares.",
        ),
        Mistake(
            "redundancy upside down",
            _own_checks(
                left_over=lambda plan, right: _with_redundancy(plan, right, 1 / _redundancy(plan))
            ),
            "That redundancy is below 1. Divide the nodes with spares by the nodes before them.",
        ),
        Mistake(
            "the nodes with spares as the redundancy",
            _own_checks(
                left_over=lambda plan, right: _with_redundancy(plan, right, plan.sizing.with_spares)
            ),
            "That uses a number of nodes as the redundancy. It is a factor a little above 1.",
        ),
        Mistake(
            "the spares as the redundancy",
            # With one spare, this is the same as leaving the spares out.
            _redundancy_as(lambda plan: _spares(plan) if _spares(plan) > 1 else _redundancy(plan)),
            "That uses the number of spares as the redundancy. It is the factor by which they "
            "enlarge the fleet, which is a little above 1.",
        ),
        Mistake(
            "1 plus the spares as the redundancy",
            _redundancy_as(lambda plan: 1 + _spares(plan)),
            "You would get that from a redundancy of 1 + spares. Share the spares among the nodes "
            "at the target utilization before you add 1.",
        ),
        Mistake(
            "redundancy as a share",
            _redundancy_as(lambda plan: _redundancy(plan) - 1),
            "That redundancy is only the share that the spares add. Give the whole factor: 1.1 for "
            "10% more.",
        ),
        Mistake(
            "the last stage as the redundancy",
            _redundancy_as(lambda plan: plan.nodes / plan.sizing.with_spares),
            "You would get that by dividing the nodes planned by the nodes with spares, which is "
            "the headroom's stage. The spares are added one stage earlier.",
        ),
        Mistake(
            "checked the fleet before its headroom",
            _fleet_as(lambda plan: plan.sizing.with_spares),
            "That leaves the headroom out of the ratio. Check the nodes planned, not the nodes "
            "with spares, and against today's peak, before any growth.",
        ),
        Mistake(
            "checked the fleet before its spares",
            _fleet_as(lambda plan: plan.sizing.at_utilization),
            "You would get that from the nodes at the target utilization. The fleet to check is "
            "the nodes planned.",
        ),
        Mistake(
            "checked the GPUs as nodes",
            _fleet_as(lambda plan: plan.gpus),
            "That counts each GPU as a node. The table's capacity is for a whole node.",
        ),
        Mistake(
            "utilization in percent",
            _own_checks(left_over=lambda _, right: 100 * right["left_over"]),
            "That takes the utilization as a percentage. Give it as the table does, as a share.",
        ),
        Mistake(
            "GPU-seconds as the share busy",
            _own_checks(busy=lambda plan, _: cross_check(plan).work.gpu_s),
            "You would get that from the `gpu_s` of `gpu_time`. Return its `busy`.",
        ),
        Mistake(
            "speeds in thousands",
            _own_checks(busy=lambda _, right: 1000 * right["busy"]),
            "Those speeds are a thousand times too slow. The table's commas separate thousands.",
        ),
        Mistake(
            "busy at the whole peak",
            _own_checks(
                busy=lambda plan, right: right["busy"] * plan.inputs.peak_rps / plan.capacity_rps
            ),
            "That sends the whole peak to one node. Give `gpu_time` the capacity of a node.",
        ),
        Mistake(
            "busy in percent",
            _own_checks(busy=lambda _, right: 100 * right["busy"]),
            "That is a percentage. Give `busy` as a share, such as 0.73.",
        ),
        Mistake(
            "checked the grown peak",
            _fleet_as(_nodes_for_the_grown_peak),
            "That ratio is too low by about the headroom. Set the nodes planned against today's "
            "peak, before any growth.",
        ),
        Mistake(
            "busy at the target utilization",
            _own_checks(busy=lambda plan, right: right["busy"] * plan.inputs.utilization),
            "That is how busy a node is at its target. The claim under test is its full capacity.",
        ),
    ],
    hints=(
        "Call your two functions with the figures in the table.",
        "Redundancy is not in the table, but the nodes before and after the spares are.",
        "Take `ratio` and `left_over` from `token_margin`, and `busy` from `gpu_time`.",
    ),
)


def marker_notes(student_id: str) -> dict[str, str]:
    """This student's right figures, shown beside their written answer."""
    scenario, checks = next_year_for(student_id), _own(student_id)
    plan = scenario.plan
    on_paper = plan.what_if(utilization=1, headroom=1, peak_rps=plan.grown_peak_rps)
    assert on_paper
    extra = plan.nodes - on_paper.nodes
    return {
        "Service": f"{scenario.service.name}, unless the answer names one of the student's own",
        "Fleet": f"{' → '.join(map(str, plan.sizing.stages))} nodes",
        "Token check": f"ratio {checks['ratio']:.2f}, of which {checks['left_over']:.2f} is left "
        "over, all of it rounding",
        "GPU time": f"{checks['busy']:.0%} busy at the planned capacity, which is plausible",
        "Margin": f"{on_paper.nodes} nodes carry the grown peak on paper, spares included. The "
        f"other {extra} cost ${plan.usd_per_month_for(extra):,.0f} a month. The notebook's trial "
        "loses one node only, and may pass with a few fewer",
    }
