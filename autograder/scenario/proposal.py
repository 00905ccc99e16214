"""Exercise E's notes: what each lever costs to adopt, and which nodes must be paid for anyway."""

from dataclasses import dataclass

from autograder.scenario.brief import Prose
from autograder.scenario.drawing import Lot, next_year_for
from autograder.scenario.evidence import quoted
from autograder.scenario.facts import Scenario
from autograder.scenario.services import GPUS_PER_NODE
from autograder.student_ids import plain_id
from gpuplan.growth import DAYS_PER_MONTH

DAYS_PER_YEAR = 12 * DAYS_PER_MONTH


@dataclass(frozen=True, kw_only=True)
class Proposal:
    scenario: Scenario
    contracted_nodes: int
    prototype_usd: int  # already spent
    fp8_weeks: int
    caching_weeks: int
    caching_usd_per_month: int
    usd_per_engineer_week: int

    def first_year_usd(
        self, nodes_needed: int, fp8: bool, prefix_caching: bool, days: float = DAYS_PER_YEAR
    ) -> float:
        """The notes, read rightly: the saving against today's plan, less what the levers cost."""
        nodes_saved = self.scenario.sizing.nodes - max(nodes_needed, self.contracted_nodes)
        cost_usd = 0
        if fp8:
            cost_usd += self.fp8_weeks * self.usd_per_engineer_week
        if prefix_caching:
            cost_usd += self.caching_weeks * self.usd_per_engineer_week
            cost_usd += 12 * self.caching_usd_per_month
        return float(nodes_saved * self.scenario.usd_per_node_day * days - cost_usd)


def proposal_for(student_id: object) -> Proposal:
    scenario, pick = next_year_for(student_id), Lot(f"{plain_id(student_id)}/proposal")
    return Proposal(
        scenario=scenario,
        contracted_nodes=round(scenario.current_nodes * pick("contracted", (0.6, 0.75, 0.9, 1))),
        prototype_usd=pick("prototype", range(30_000, 90_000, 5000)),
        fp8_weeks=pick("fp8_weeks", range(12, 40, 2)),
        caching_weeks=pick("caching_weeks", range(5, 15, 2)),
        caching_usd_per_month=pick("caching_usd", range(2000, 7000, 500)),
        usd_per_engineer_week=pick("engineer", (4000, 4500, 5000, 6000)),
    )


def proposal_notes(student_id: object) -> Prose:
    offer = proposal_for(student_id)
    scenario, gpus = offer.scenario, GPUS_PER_NODE
    return quoted(
        student_id,
        f"**The {scenario.service.name}: notes on the levers, {scenario.today}**",
        f"""**Finance.** The plan is for {scenario.sizing.nodes} nodes of {gpus} GPUs, at
        {scenario.usd_per_node_day} dollars a node a day. We have signed for
        {offer.contracted_nodes * gpus} of those GPUs for the coming twelve months, and nobody else
        here can use them. The rest can be given up, or never ordered. An engineer costs
        {offer.usd_per_engineer_week:,} dollars a week.""",
        f"""**Models.** We spent {offer.prototype_usd:,} dollars on an FP8 prototype last quarter.
        Nobody has timed it on our node or checked its answers. That would take {offer.fp8_weeks}
        engineer-weeks.""",
        f"""**Platform.** Last week's log has an ideal hit rate of {scenario.hit_rate:.0%}. Caching
        needs a router that keeps each conversation on one node: {offer.caching_weeks}
        engineer-weeks to build, and {offer.caching_usd_per_month:,} dollars a month to run.""",
        """**Support.** Chunked prefill is on, and costs nothing to switch. Before we had it, our
        commonest complaint was that answers froze halfway.""",
    )
