"""Auditing other people's plans, as `autograder.audit` draws them."""

import math
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.audit import FAULTS, Page, draw_page
from autograder.checking.task import Inputs, Mistake, Task
from gpuplan.growth import WEEKS_PER_MONTH
from gpuplan.plan.cross_check import token_check

# A fault that comes in several forms is drawn more often. Each form has a known mistake that only
# it exposes, so plans are drawn again until every form is among them.
KINDS = (*FAULTS, "no_growth", "no_growth", "ignored_levers", None)


def _draw_page(rng: Generator) -> Inputs:
    fault = KINDS[rng.integers(len(KINDS))]
    return draw_page(rng, fault).as_dict() | {"fault": fault}


def _verdicts(fault: str | None, **_page: Any) -> dict[str, bool]:
    return {name: name == fault for name in FAULTS}


def _tested_by(name: str, key: str, test: Callable[[Page], bool], message: str) -> Mistake:
    """An audit that is right but for its test of one fault."""

    def audit(fault: str | None, **page: Any) -> dict[str, bool]:
        return _verdicts(fault) | {key: test(Page(**page))}

    return Mistake(name, audit, f"For `{key}`: {message}")


def _goodput(page: Page) -> float:
    return page.tested_goodputs[page.tested_rps.index(page.capacity_rps)]


def _best_rps(page: Page) -> int:
    tested = zip(page.tested_rps, page.tested_goodputs, strict=True)
    return max(rate for rate, goodput in tested if goodput >= page.goodput_target)


def _months(page: Page) -> float:
    return page.lead_time_weeks / WEEKS_PER_MONTH


def _is_old(page: Page) -> bool:
    return page.log_age_days > 365


WRONG_TESTS: dict[str, list[tuple[str, Callable[[Page], bool], str]]] = {
    "peak_throughput": [
        (
            "only the top rate is suspect",
            lambda page: page.capacity_rps == max(page.tested_rps),
            "that catches only a plan on the highest rate tested. A lower rate can miss the "
            "SLO too.",
        ),
        (
            "any failed rate is a fault",
            lambda page: min(page.tested_goodputs) < page.goodput_target,
            "every load test has rates that fail. Look only at the rate that the plan chose.",
        ),
        (
            "a cautious capacity is a fault",
            lambda page: page.capacity_rps != _best_rps(page),
            "that also accuses a plan that chose a lower rate than it could have. The SLO "
            "held there.",
        ),
        (
            "just meeting the target is a miss",
            lambda page: _goodput(page) <= page.goodput_target,
            "a goodput that equals the target keeps the promise.",
        ),
        (
            "the example's target",
            lambda page: _goodput(page) < 0.97,
            "that holds every plan to 97%. Each page gives its own `goodput_target`.",
        ),
    ],
    "median_lengths": [
        (
            "lengths must be equal",
            lambda page: page.tested_prompt_tokens != page.prompt_mean_tokens,
            "that rejects a load test a few tokens off the mean. Within a tenth is near enough.",
        ),
        (
            "any shortfall in length is a fault",
            lambda page: page.tested_prompt_tokens < page.prompt_mean_tokens,
            "that rejects a load test a few tokens under the mean. Within a tenth is near enough.",
        ),
        (
            "lengths must equal the median",
            lambda page: page.tested_prompt_tokens == page.prompt_median_tokens,
            "that passes a load test a few tokens off the median. Allow a tenth either way.",
        ),
        (
            "no longer than the median",
            lambda page: page.tested_prompt_tokens <= page.prompt_median_tokens,
            "that passes a load test a few tokens over the median. Allow a tenth either way.",
        ),
        (
            "any length under the median is a fault",
            lambda page: page.tested_prompt_tokens <= 1.1 * page.prompt_median_tokens,
            "that also accuses a load test far below the median, which is sound if the log's mean "
            "is down there too. Within a tenth means on either side, so use `abs`.",
        ),
        (
            "a skewed log is a fault",
            lambda page: page.prompt_median_tokens < page.prompt_mean_tokens,
            "that accuses every plan whose log has a mean above its median. Ask how far the load "
            "test's prompts are from the median, on either side.",
        ),
    ],
    "queueing_wall": [
        (
            "busy batch work is a fault",
            lambda page: page.utilization >= 0.9,
            "that accuses batch work too, where nobody is waiting for an answer.",
        ),
        (
            "busy, or users waiting",
            lambda page: page.users_wait or page.utilization >= 0.9,
            "that accuses a plan if either condition holds. The fault needs both, so use `and`.",
        ),
        (
            "exactly 90% is sound",
            lambda page: page.users_wait and page.utilization > 0.9,
            "that passes a plan at exactly 90%. The table says 90% or more.",
        ),
        (
            "utilization in percent",
            lambda page: page.users_wait and page.utilization >= 90,
            "that never finds the fault. `utilization` is a share, so 90% is 0.9.",
        ),
    ],
    "no_growth": [
        (
            "any headroom will do",
            lambda page: page.headroom == 1 and page.growth_per_month > 0,
            "that passes any headroom above 1. Does it last until an order could arrive?",
        ),
        (
            "growth that does not compound",
            lambda page: page.headroom < 1 + page.growth_per_month * _months(page),
            "that adds the same growth each month, and passes a plan that made the same slip. "
            "Each month builds on the last, so raise 1 + growth to a power.",
        ),
        (
            "one month's growth",
            lambda page: page.headroom < 1 + page.growth_per_month,
            "that asks for only one month's growth. The headroom must cover the whole lead time.",
        ),
        (
            "no headroom is always a fault",
            lambda page: page.headroom == 1,
            "a flat service needs no headroom, and a growing one can have some but too little. "
            "Set it beside the growth over the lead time.",
        ),
        (
            "just enough headroom is a fault",
            lambda page: page.headroom <= (1 + page.growth_per_month) ** _months(page),
            "that accuses a service that is not growing, whose headroom of 1 is just enough.",
        ),
        (
            "weeks taken as months",
            lambda page: page.headroom < (1 + page.growth_per_month) ** page.lead_time_weeks,
            "that applies a month's growth in every week. Turn the lead time into months first.",
        ),
        (
            "multiplied by the months",
            lambda page: page.headroom < (1 + page.growth_per_month) * _months(page),
            "that multiplies 1 + growth by the months. To compound it, raise it to that power.",
        ),
        (
            "left the 1 out of the growth",
            lambda page: page.headroom < page.growth_per_month ** _months(page),
            "that never finds the fault. `headroom` is a factor, such as 1.3, so compare it with "
            "the factor by which traffic grows.",
        ),
    ],
    "no_sensitivity": [
        (
            "any what-if will do",
            lambda page: not page.what_if_peaks_rps,
            "that passes a plan whose only what-if is today's peak itself.",
        ),
        (
            "one what-if is too few",
            lambda page: len(page.what_if_peaks_rps) < 2,
            "a single what-if is enough, if it is for another peak. Look at the values in "
            "the list.",
        ),
        (
            "today's peak in the list is a fault",
            lambda page: page.peak_rps in page.what_if_peaks_rps,
            "that accuses any plan that lists today's peak. Ask whether it lists another.",
        ),
        (
            "an empty list is sound",
            lambda page: list(page.what_if_peaks_rps) == [page.peak_rps],
            "that passes a plan with no what-ifs at all.",
        ),
    ],
    "ignored_levers": [
        (
            "any tested lever will do",
            lambda page: bool(page.deployed_levers) and not page.tested_levers,
            "that passes a load test with the wrong lever on, or with one of two. Look for each "
            "deployed lever among those tested.",
        ),
        (
            "counted the levers",
            lambda page: len(page.deployed_levers) > len(page.tested_levers),
            "that compares how many levers there are. The test may have used a different one.",
        ),
        (
            "the lists must be equal",
            lambda page: page.deployed_levers != page.tested_levers,
            "that also accuses a plan whose test had an extra lever on. That is worth a question, "
            "but this fault is a deployed lever that the test left off.",
        ),
        (
            "compared the lists the wrong way",
            lambda page: bool(set(page.tested_levers) - set(page.deployed_levers)),
            "that looks for a tested lever that is not deployed. The fault is the other way round.",
        ),
        (
            "every lever must be untested",
            lambda page: not set(page.deployed_levers) & set(page.tested_levers),
            "that asks whether all the deployed levers were left off. One is enough, and a plan "
            "that deploys none is sound.",
        ),
        (
            "any lever is a fault",
            lambda page: bool(page.deployed_levers),
            "deploying a lever is sound if the load test used it too.",
        ),
    ],
    "planned_once": [
        (
            "an old log, or no review",
            lambda page: _is_old(page) or page.review_in_weeks is None,
            "that accuses a plan if either condition holds. The fault needs both, so use `and`.",
        ),
        (
            "an old log is enough",
            _is_old,
            "that accuses a plan with an old log even when a review is coming. The fault "
            "needs both.",
        ),
        (
            "no review is enough",
            lambda page: page.review_in_weeks is None,
            "that accuses a plan with no review even when its log is recent. The fault needs both.",
        ),
        (
            "no review taken as zero",
            lambda page: _is_old(page) and page.review_in_weeks == 0,
            "that never finds the fault. A plan with no review has `None`, so test with `is None`.",
        ),
    ],
    "double_count": [
        (
            "only staged rounding is sound",
            lambda page: page.nodes != page.sizing.nodes,
            "that accuses a fleet that was rounded once. Only a fleet that is too large counts.",
        ),
        (
            "rounding taken for a double count",
            lambda page: page.nodes > page.sizing.one_line_nodes,
            "that accuses a fleet that was rounded up at each stage. Rounding explains those "
            "nodes.",
        ),
        (
            "no rounding allowed",
            lambda page: page.nodes > page.sizing.unrounded_nodes,
            "that accuses nearly every plan. Use all of the plan's factors, and allow for "
            "rounding up after each stage.",
        ),
        (
            "left out the spares",
            lambda page: page.nodes > math.ceil(page.sizing.at_utilization * page.headroom),
            "that leaves the plan's spares out of the fleet that you expect.",
        ),
        (
            "left out the headroom",
            lambda page: page.nodes > page.sizing.with_spares,
            "that leaves the plan's headroom out of the fleet that you expect.",
        ),
    ],
}


AUDIT = Task(
    name="audit",
    points=4,
    draw=_draw_page,
    draws=80,
    hidden=["fault"],
    answer=_verdicts,
    library=[token_check],
    mistakes=[
        _tested_by(name, key, test, message)
        for key, tests in WRONG_TESTS.items()
        for name, test, message in tests
    ],
    hints=(
        "Take one fault at a time. Find the decision that it spoils, and the evidence that should "
        "have set that decision. Where the table gives two conditions, the fault needs both.",
        "Look up the goodput at the planned capacity. Compound the growth over the lead time, in "
        "months. Work out the fleet again from the plan's own factors.",
        "Return a dict of eight comparisons. For the last, round up at each of the four stages, "
        "which is the most that rounding can explain, and see whether `nodes` is larger still.",
    ),
)
