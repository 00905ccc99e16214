"""A scenario as it would reach a planner: in prose, in mixed units, with figures to ignore."""

from dataclasses import dataclass

from autograder.scenario.drawing import scenario_for
from autograder.scenario.facts import Scenario
from autograder.scenario.services import GPUS_PER_NODE
from autograder.student_ids import plain_id
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS

SAMPLE_REQUESTS = 40_000
TO_SURVIVE = {
    "N+1": "Any one node may fail at the peak. We never upgrade during busy hours",
    "N+2": "Upgrades take one node out at a time, at any hour, and another may fail meanwhile",
}
SHARED = (
    "*`STUDENT_ID` is blank, so this is the practice brief that everyone shares. "
    "In a class, fill it in at the top of the notebook first: it changes the figures.*"
)


@dataclass(frozen=True)
class Prose:
    """Markdown, shown as such in a notebook."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


def brief_for(student_id: object) -> Prose:
    text = prose(scenario_for(student_id))
    return Prose(text if plain_id(student_id) else f"{SHARED}\n\n{text}")


def prose(scenario: Scenario) -> str:
    today = scenario.today
    heading = f"**The {scenario.service.name}: notes for its capacity plan, {today:%Y-%m-%d}**"
    parts = (_product, _analytics, _performance, _operations, _finance)
    paragraphs = [heading, *(" ".join(part(scenario).split()) for part in parts)]
    return "\n>\n".join(f"> {paragraph}" for paragraph in paragraphs)


def _product(s: Scenario) -> str:
    slo = s.service.slo
    return f"""**Product.** We have passed {s.accounts:,} registered accounts. Of those,
    {s.daily_users:,} are regular users, and the rest send nothing. A regular user averages
    {s.sessions_per_week} sessions a week, spread evenly over its seven days, and a session
    averages {s.turns_per_session} requests. Traffic is growing by {s.growth_per_quarter:.0%} a
    quarter. We promise that {slo.goodput:.0%} of answers start within {slo.ttft_ms / 1000:g} s and
    then stream at {1000 / slo.itl_ms:g} tokens a second or better."""


def _analytics(s: Scenario) -> str:
    prompts_m, outputs_m = (
        mean * SAMPLE_REQUESTS / 1e6 for mean in (s.prompt_mean_tokens, s.output_mean_tokens)
    )
    return f"""**Analytics.** The busiest hour takes {100 * s.peak_hour_share:g}% of a day's
    requests, and its busiest five minutes run {s.burst_factor - 1:.0%} above that hour's average.
    For sizing, the typical request has a {s.prompts.median:,.0f}-token
    prompt and a {s.output_median_tokens}-token answer: half are shorter and half longer. Our sample
    of {SAMPLE_REQUESTS:,} requests held {prompts_m:g} million prompt tokens and {outputs_m:g}
    million output tokens. Prompts have an α of about {s.service.alpha:g} and are cut off at
    {CONTEXT_LIMIT_TOKENS:,} tokens."""


def _performance(s: Scenario) -> str:
    rates = _listed([f"{rate:,}" for rate in s.load_test])
    goodputs = _listed([f"{100 * goodput:.3g}%" for goodput in s.load_test.values()])
    return f"""**Performance.** Good news: one {GPUS_PER_NODE}-GPU node got through
    {max(s.load_test):,} requests a minute without an error. We replayed the sample, open loop, at
    {rates} requests a minute, and the shares that met both latency limits were {goodputs}. The node
    ran as production does, with chunked prefill on, and FP8 and prefix caching off. Some
    {s.hit_rate:.0%} of prompt tokens repeat an earlier prefix, but nobody has been asked to turn
    caching on."""


def _operations(s: Scenario) -> str:
    return f"""**Operations.** We run {s.current_nodes * GPUS_PER_NODE} GPUs today.
    {TO_SURVIVE[s.scheme]}. Last year's worst peak came in {s.worst_overshoot:.1%} above its
    forecast, and the utilization target must leave just enough room for a repeat. New nodes are
    serving {s.lead_time_days} days after we order them, and we want {s.safety_weeks} weeks in hand
    on top of that."""


def _finance(s: Scenario) -> str:
    return f"""**Finance.** The supplier quotes {s.usd_per_node_day} dollars a node a day, used or
    not. We can approve one order now. The next cannot be placed until the budget round,
    {s.horizon_months} months from today."""


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"
