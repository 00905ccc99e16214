"""The ranges that a student's own notes support, and the figures that their marker needs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from autograder.checking.task import Mistake, Task
from autograder.exercises.sensitivity.tornado import Pairs
from autograder.scenario.evidence import Evidence, evidence_for
from gpuplan.growth import WEEKS_PER_MONTH


def _misread(name: str, ends: Callable[[Evidence], Sequence[float]]) -> Callable[..., Pairs]:
    return lambda evidence: evidence.ranges() | {name: list(ends(evidence))}


def _rescaled(name: str, change: Callable[[float], float]) -> Callable[..., Pairs]:
    return _misread(name, lambda known: [change(end) for end in known.ranges()[name]])


MY_RANGES = Task(
    name="my_ranges",
    points=3,
    personal=True,
    draws=1,
    draw=lambda rng, student_id: {"evidence": evidence_for(student_id)},
    hidden=["evidence"],
    answer=lambda evidence: evidence.ranges(),
    library=[Evidence.ranges, evidence_for],
    rel_tol=0.01,
    mistakes=[
        Mistake(
            "left the peak in requests a minute",
            _misread("Peak", lambda known: known.peaks_per_minute),
            "The notes give the peak in requests a minute, and the plan counts them a second.",
        ),
        Mistake(
            "took a load test for traffic",
            _misread("Peak", lambda e: [e.peaks_per_minute[0] / 60, e.stray_peak_per_minute / 60]),
            "One of those peaks was not made by users. Is it evidence about next quarter's?",
        ),
        Mistake(
            "left capacity in requests a minute",
            _misread("Capacity", lambda known: known.tested_per_minute[:2]),
            "The load test counts requests a minute, and the plan counts them a second.",
        ),
        Mistake(
            "took capacity as known",
            _misread("Capacity", lambda known: [known.tested_per_minute[0] / 60] * 2),
            "The node passed at that rate, but might pass a little higher too. At which rate do "
            "you know that it fails?",
        ),
        Mistake(
            "took throughput for capacity",
            _misread("Capacity", lambda e: [rate / 60 for rate in e.tested_per_minute[::2]]),
            "A node can return no errors and still miss the SLO. Between which two rates does it "
            "stop meeting the SLO?",
        ),
        Mistake(
            "took opinions for doubt",
            _misread("Utilization", lambda known: known.wished_utilizations),
            "People disagree about the target, but no measurement would reveal its true value. "
            "Is it a fact or a decision?",
        ),
        Mistake(
            "gave utilization as a percentage",
            _rescaled("Utilization", lambda share: 100 * share),
            "Give utilization as a share: 70% is 0.7.",
        ),
        Mistake(
            "gave growth as a percentage",
            _rescaled("Growth", lambda share: 100 * share),
            "Give growth as a share: 5% a month is 0.05.",
        ),
        Mistake(
            "gave growth as a factor",
            _rescaled("Growth", lambda share: 1 + share),
            "Those are growth factors. A factor of 1.05 is a share of 0.05.",
        ),
        Mistake(
            "left growth by the quarter",
            _misread("Growth", lambda known: known.growth_per_quarter),
            "Those are quarterly rates, and the plan's is monthly.",
        ),
        Mistake(
            "divided quarterly growth by three",
            _misread("Growth", lambda known: [rate / 3 for rate in known.growth_per_quarter]),
            "Growth compounds, so a third of the quarterly rate is too much. Which monthly rate, "
            "applied three times, gives it?",
        ),
        Mistake(
            "left the lead time in days",
            _misread("Lead time", lambda known: known.lead_time_days),
            "The notes count days, and the plan counts weeks.",
        ),
        Mistake(
            "took the promise for evidence",
            _misread(
                "Lead time", lambda e: [e.scenario.lead_time_days / 7, e.lead_time_days[1] / 7]
            ),
            "A promise is not a record. How long did the orders really take?",
        ),
        Mistake(
            "put the longer lead time first",
            _misread("Lead time", lambda known: known.ranges()["Lead time"][::-1]),
            "Put the lowest value of each range first.",
        ),
        Mistake(
            "gave the change in output length",
            _rescaled("Output length", lambda multiple: multiple - 1),
            "Give a length as a multiple of today's: 10% shorter is 0.9.",
        ),
        Mistake(
            "lengthened every prompt",
            _misread("Prompt length", lambda known: [1, known.search_factor]),
            "Search reaches only some of the requests. What does it do to the mean prompt?",
        ),
        Mistake(
            "counted the searched prompts twice",
            _misread("Prompt length", lambda e: [1, 1 + e.search_share * e.search_factor]),
            "A prompt that is 3 times as long has grown by 2 times its length, not by 3.",
        ),
        Mistake(
            "took the feature as certain",
            _misread("Prompt length", lambda known: [known.ranges()["Prompt length"][1]] * 2),
            "The search feature may be cancelled. What is the mean prompt then?",
        ),
        Mistake(
            "added only the share of searches",
            _misread("Prompt length", lambda known: [1, 1 + known.search_share]),
            "That is the mean if the searched prompts only double. How much longer are they?",
        ),
        Mistake(
            "gave the sizes of the changes",
            _misread("Output length", lambda known: [known.outputs_shorter, known.outputs_longer]),
            "Those are the two changes. Give the lengths as multiples of today's: 10% shorter is "
            "0.9, and 10% longer is 1.1.",
        ),
        Mistake(
            "put capacity above the first failure",
            _misread("Capacity", lambda e: [rate / 60 for rate in e.tested_per_minute[1:]]),
            "The node missed the SLO at both of those rates, so its capacity is below them.",
        ),
        Mistake(
            "four months to a quarter",
            _rescaled("Growth", lambda share: (1 + share) ** (3 / 4) - 1),
            "A year has four quarters, and a quarter has three months.",
        ),
        Mistake(
            "took the promise as certain",
            _misread("Lead time", lambda known: [known.scenario.lead_time_days / 7] * 2),
            "That is what the supplier promises. How long did the orders really take?",
        ),
        Mistake(
            "took quarterly growth for yearly",
            _rescaled("Growth", lambda share: (1 + share) ** (1 / 4) - 1),
            "Each of those rates is for one quarter, which is three months, and not for a year.",
        ),
        Mistake(
            "gave the lead time in months",
            _rescaled("Lead time", lambda weeks: weeks / WEEKS_PER_MONTH),
            "That is in months, and the plan counts the lead time in weeks.",
        ),
        Mistake(
            "gave the change in prompt length",
            _rescaled("Prompt length", lambda multiple: multiple - 1),
            "Give the mean prompt as a multiple of today's, so that no change is 1.",
        ),
        Mistake(
            "left out the other prompts",
            _misread("Prompt length", lambda e: [1, e.search_share * e.search_factor]),
            "That counts only the searched prompts. The others keep their length, and are part of "
            "the mean.",
        ),
    ],
    hints=(
        "For each input, find the sentences that bear on it. Some figures in the notes are no "
        "evidence at all, and one input is not an unknown.",
        "Match the plan's units. A quarterly factor is a monthly factor cubed. A load test shows "
        "only that capacity is between the last pass and the first failure.",
        "Divide rates a minute by 60, and days by 7. If a share s of prompts become k times as "
        "long, the mean is multiplied by 1 − s + s × k. Give a decision its planned value twice.",
    ),
)


def marker_notes(student_id: str) -> dict[str, str]:
    """The figures that this student's written answer should rest on."""
    from gpuplan.lessons.sensitivity import at_stake, swings  # no check needs matplotlib

    evidence = evidence_for(student_id)
    plan = evidence.scenario.plan
    widest = swings(plan)["swing_nodes"].head(5)
    stakes = at_stake(plan, evidence.ranges())
    return {
        "Plan": f"The {evidence.scenario.service.name}: {plan.nodes} nodes, {plan.gpus} GPUs. "
        "A student who set PLAN_FILE argues from another plan.",
        "Widest swings at ±50% (nodes)": _listed(widest.to_dict(), "{:.0f}"),
        "At stake (nodes, unrounded)": _listed(stakes.to_dict(), "{:.1f}"),
        "A node for a year": f"${12 * plan.usd_per_month_for(1):,.0f}",
    }


def _listed(nodes: Mapping[Any, float], template: str) -> str:
    return ", ".join(
        f"{name} {template.format(count) if count < math.inf else 'no fleet'}"
        for name, count in nodes.items()
    )
