"""Exercise D's notes: what is known of each input of next year's plan, and how it is known."""

from dataclasses import dataclass

from autograder.scenario.brief import SHARED, Prose
from autograder.scenario.drawing import Lot, next_year_for
from autograder.scenario.facts import Scenario
from autograder.student_ids import plain_id
from gpuplan.growth import growth_factor


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The figures in the units that the notes use. Each pair is the lowest and the highest."""

    scenario: Scenario
    peaks_per_minute: tuple[int, int]
    stray_peak_per_minute: int  # a load test, not users
    growth_per_quarter: tuple[float, float]
    lead_time_days: tuple[int, int]
    search_share: float  # of requests, at most
    search_factor: int  # what search results multiply those prompts by
    outputs_shorter: float
    outputs_longer: float

    @property
    def tested_per_minute(self) -> list[int]:
        """The load test's last pass, its first failure and its top rate."""
        return [
            rate for rate in self.scenario.load_test if rate >= self.scenario.capacity_per_minute
        ]

    @property
    def wished_utilizations(self) -> list[float]:
        return [round(self.scenario.utilization + more, 2) for more in (-0.1, 0.15)]

    def ranges(self) -> dict[str, list[float]]:
        """The notes, read rightly: each input's ends, in the plan's units."""
        return {
            "Peak": [rate / 60 for rate in self.peaks_per_minute],
            "Capacity": [rate / 60 for rate in self.tested_per_minute[:2]],
            "Utilization": [self.scenario.utilization] * 2,
            "Growth": [growth_factor(rate, 1 / 3) - 1 for rate in self.growth_per_quarter],
            "Lead time": [days / 7 for days in self.lead_time_days],
            "Prompt length": [1.0, 1 + self.search_share * (self.search_factor - 1)],
            "Output length": [1 - self.outputs_shorter, 1 + self.outputs_longer],
        }


def evidence_for(student_id: object) -> Evidence:
    scenario, pick = next_year_for(student_id), Lot(f"{plain_id(student_id)}/evidence")
    peak, growth = 60 * scenario.peak_rps, scenario.growth_per_quarter

    def share(name: str, *percents: int) -> float:
        return pick(name, percents) / 100

    def peak_times(factor: float) -> int:
        return 10 * round(peak * factor / 10)

    peak_spread = share("peak", 4, 6, 9, 14)
    growth_spread = share("growth", 4, 6, 8, 11)
    return Evidence(
        scenario=scenario,
        peaks_per_minute=(peak_times(1 - peak_spread), peak_times(1 + 1.2 * peak_spread)),
        stray_peak_per_minute=peak_times(1 + share("stray", 50, 60, 70)),
        growth_per_quarter=(growth - growth_spread + 0.01, growth + growth_spread + 0.01),
        lead_time_days=(
            scenario.lead_time_days - pick("early", (3, 5, 8)),
            scenario.lead_time_days + pick("late", (15, 30, 55, 95)),
        ),
        search_share=share("search", 5, 8, 12, 15),
        search_factor=pick("search_factor", (3, 4)),
        outputs_shorter=share("shorter", 10, 15, 20),
        outputs_longer=share("longer", 20, 30, 60, 120),
    )


def quoted(student_id: object, *paragraphs: str) -> Prose:
    notes = "\n>\n".join(f"> {' '.join(text.split())}" for text in paragraphs)
    return Prose(notes if plain_id(student_id) else f"{SHARED}\n\n{notes}")


def evidence_notes(student_id: object) -> Prose:
    known = evidence_for(student_id)
    service, utilization = known.scenario.service, known.scenario.utilization
    passed, failed, top = known.tested_per_minute
    (quiet, busy), (slow, fast) = known.peaks_per_minute, known.growth_per_quarter
    cautious, thrifty = known.wished_utilizations
    middle = known.scenario.growth_per_quarter
    return quoted(
        student_id,
        f"**The {service.name}: how its inputs are known, {known.scenario.today}**",
        f"""**Analytics.** With growth taken out, each week's peak this quarter lay between
        {quiet:,} and {busy:,} requests a minute. The exception was one of
        {known.stray_peak_per_minute:,}, when we pointed a load test at production by mistake. In
        the last four quarters traffic grew by {middle:.0%}, {fast:.0%}, {slow:.0%} and
        {middle - 0.02:.0%}.""",
        f"""**Performance.** A node met the SLO at {passed:,} requests a minute and missed it at
        the next rate that we tried, {failed:,}. Even at {top:,} it returned no errors.""",
        f"""**Operations.** The supplier promises {known.scenario.lead_time_days} days. Our last two
        orders were serving after {known.lead_time_days[1]} and {known.lead_time_days[0]} days.
        The utilization target is {utilization:.1%}, though some of us would like {cautious:.0%}
        and finance would like {thrifty:.0%}.""",
        f"""**Product.** We plan a search feature, but may cancel it. If it ships, it will make the
        prompt {known.search_factor} times as long in up to {known.search_share:.0%} of requests,
        short and long alike. A new model is also due. On its maker's samples, its answers run from
        {known.outputs_shorter:.0%} shorter than ours to {known.outputs_longer:.0%} longer.""",
    )
