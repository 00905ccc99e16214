"""The few things that an approver must know, in order of the dollars at stake.

A doubt's stake is what the fleet would cost more in a year, were that input as wrong as its
assumed uncertainty allows. A saving's is the saving.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gpuplan.labels import count, number
from gpuplan.plan.decision import Decision
from gpuplan.plan.serving import LEVERS
from gpuplan.plan.study import Study
from gpuplan.report.purchase import purchase_savings
from gpuplan.report.wording import usd
from gpuplan.traffic.arrivals import WHOLE_DAY_S
from gpuplan.traffic.measured import spell_duration

MOST = 5
PRICE_DOUBT = 0.25  # assumed, for a price that nobody quoted


class Thing(NamedTuple):
    usd_per_year: float
    text: str


def things_to_know(decision: Decision, study: Study) -> list[Thing]:
    assert decision.plan and decision.nodes
    node_usd = 12 * decision.plan.usd_per_month_for(1)
    doubts = (*_doubts_of_demand(decision), *_doubts_of_supply(decision, study))
    things = [Thing(share * decision.nodes * node_usd, text) for share, text in doubts]
    things += (Thing(nodes * node_usd, text) for nodes, text in _savings(decision, study, node_usd))
    things += (Thing(*saving) for saving in purchase_savings(decision))
    return sorted((thing for thing in things if thing.usd_per_year), reverse=True)[:MOST]


def _doubts_of_demand(decision: Decision) -> Iterator[tuple[float, str]]:
    """Each with the share of the fleet that is at stake."""
    case = decision.case
    inputs, doubt, peak, log = case.inputs, case.uncertainty, case.origins["peak"], case.traffic
    today = f"Today's peak of {number(inputs.peak_rps)} req/s"
    if peak.basis != "measured":
        how = "worked out by formula" if peak.basis == "formula" else peak.basis
        source = "" if peak.source == "stated" else f" ({peak.source})"
        yield doubt.peak, f"{today} is {how}{source}, and the fleet is in proportion to it."
    elif log and log.duration_s and log.duration_s < WHOLE_DAY_S:
        span = spell_duration(log.duration_s)
        yield doubt.peak, f"{today} comes from a log of {span}. The daily peak may be much higher."
    growth = f"Growth of {100 * inputs.growth_per_month:.3g}% a month"
    grown = decision.peak_to_carry_rps / inputs.peak_rps
    yield grown**doubt.growth - 1, f"{growth} is assumed, and every date follows from it."


def _doubts_of_supply(decision: Decision, study: Study) -> Iterator[tuple[float, str]]:
    case = decision.case
    inputs, origins, doubt = case.inputs, case.origins, case.uncertainty.capacity
    node, confirm = inputs.serving.running_node, "Confirm it with a load test of your own server."
    if origins["node"].by_default:
        yield 1, f"No model or GPU was named, so all of this is for {node.description}."
    if origins["gpus_per_node"].by_default:
        yield 1, f"Nobody said how many GPUs a node has. Every cost assumes {inputs.gpus_per_node}."
    work = study.cross_check.work
    if work.flagged and (inputs.baseline or work.busy > 1) and not case.stand_in:
        yield 1, f"The capacity does not agree with the node's step times (section 3). {confirm}"
    elif inputs.baseline is None and node.step_error:
        error = f"its steps may take up to {node.step_error:.0%} longer"
        yield node.step_error, f"Capacity is estimated from specifications, and {error}. {confirm}"
    elif inputs.baseline is None:
        yield doubt, f"Capacity is simulated, not measured. {confirm}"
    elif origins["baseline"].basis == "assumed":
        yield doubt, f"A node's {number(inputs.baseline.capacity_rps)} req/s is assumed. {confirm}"
    elif case.stand_in:
        yield doubt, "The proof and the what-ifs ran on a stand-in for your node (section 2)."
    if origins["price"].by_default:
        yield (
            PRICE_DOUBT,
            f"{usd(inputs.usd_per_gpu_hour)} a GPU-hour is a placeholder. Get a quote.",
        )


def _savings(decision: Decision, study: Study, node_usd: float) -> Iterator[tuple[float, str]]:
    """Each with the nodes that it would save."""
    assert decision.schedule
    sized, proof = decision.schedule.sized, decision.proof
    if proof and proof.passed and proof.extra_nodes:
        yield (
            proof.extra_nodes,
            f"If every forecast were exact, {count(proof.smallest_nodes or 0, 'node')} would pass "
            f"in simulation. The other {proof.extra_nodes:,} of the {proof.nodes:,} "
            "are the margin for "
            "error (section 4).",
        )
    if (split := study.splitting) and split.fleet and split.promising:
        yield (
            sized.nodes - split.fleet.nodes,
            f"Split into {split.fleet}, {count(split.fleet.nodes, 'node')} might do in place of "
            f"{sized.nodes:,}. Test that before counting on it (section 5).",
        )
    if study.levers is not None:
        options = study.levers
        if not decision.case.caching_saves:
            options = options.query("not prefix_caching")
        planned = study.levers.query("planned")[list(LEVERS)].iloc[0]
        switched = (options[list(LEVERS)] != planned).sum(axis=1)
        best = options.assign(switched=switched).sort_values(["nodes", "switched"]).index[0]
        if (saved := sized.nodes - options["nodes"][best]) > 0:
            yield (
                saved,
                f"With {best}, {count(sized.nodes - saved, 'node')} would do in place of "
                f"{sized.nodes:,}, saving {usd(saved * node_usd)} a year. Test that before "
                "counting on it (section 5).",
            )
