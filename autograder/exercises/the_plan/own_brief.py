"""Reading the student's own brief, with the ways to misread each of its figures."""

import math
from collections.abc import Callable, Iterator

from autograder.checking.task import Mistake, Task, own_id
from autograder.scenario import Scenario, scenario_for
from autograder.scenario.brief import SAMPLE_REQUESTS
from autograder.scenario.services import GPUS_PER_NODE
from gpuplan.growth import DAYS_PER_MONTH
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS
from gpuplan.traffic.model import DAY_S, HOUR_S, PEAK_WINDOW_S

Reading = Callable[[Scenario], float]


def _misread(name: str, message: str, **wrong: Reading) -> Mistake:
    """A reading that is right but for the figures in `wrong`."""

    def figures(student_id: str) -> dict[str, float]:
        scenario = scenario_for(student_id)
        return scenario.figures | {key: read(scenario) for key, read in wrong.items()}

    return Mistake(name, figures, message)


def _miscounted(name: str, message: str, factor: Reading) -> Iterator[Mistake]:
    """A day's requests, out by a factor. The mean shows it even if the peak has other slips."""

    def mean_rps(s: Scenario) -> float:
        return s.mean_rps * factor(s)

    yield _misread(name, message, mean_rps=mean_rps, peak_rps=lambda s: s.peak_rps * factor(s))
    yield _misread(f"{name}, in the mean rate", message, mean_rps=mean_rps)


def _misread_length(side: str, median: Reading) -> Iterator[Mistake]:
    key = f"{side}_mean_tokens"
    readings: dict[str, tuple[Reading, str]] = {
        f"median {side}": (
            median,
            f"That is the typical {side}, which is a median: half are shorter and half longer. "
            "Work follows the mean. Which figures of Analytics give a total and a count?",
        ),
        f"{side} tokens in millions": (
            lambda s: s.figures[key] / 1e6,
            f"The sample's {side} tokens are given in millions. Write the total out in full "
            "before you divide it.",
        ),
        f"{side} tokens in thousands": (
            lambda s: s.figures[key] / 1e3,
            f"That mean {side} is a thousand times too short. Count the zeros in the sample's "
            "tokens and in its requests.",
        ),
        f"a zero too many in the {side}": (
            lambda s: s.figures[key] * 10,
            f"That mean {side} is ten times too long. Count the zeros: a million is `1e6`.",
        ),
        f"a zero too few in the {side}": (
            lambda s: s.figures[key] / 10,
            f"That mean {side} is ten times too short. Count the zeros: a million is `1e6`.",
        ),
        f"the sample's total {side} tokens": (
            lambda s: s.figures[key] * SAMPLE_REQUESTS,
            f"That is all the {side} tokens in the sample. Share them among its requests.",
        ),
        f"both lengths as the {side}": (
            lambda s: s.prompt_mean_tokens + s.output_mean_tokens,
            f"That mean {side} is the prompt and the output together. Keep the two apart.",
        ),
    }
    for name, (read, message) in readings.items():
        yield _misread(name, message, **{key: read})


def _tested_rps(place: int) -> Reading:
    return lambda s: list(s.load_test)[place] / 60


def _interpolated_rps(s: Scenario) -> float:
    (passed, above), (failed, below) = list(s.load_test.items())[2:4]
    return (passed + (failed - passed) * (above - s.service.slo.goodput) / (above - below)) / 60


RATES = [
    *_miscounted(
        "a week's sessions in a day",
        "That puts a whole week's sessions into one day. Read Product's units again.",
        lambda _: 7,
    ),
    *_miscounted(
        "a week of five days",
        "That spreads a week's sessions over five days. Product says how many days they cover.",
        lambda _: 7 / 5,
    ),
    *_miscounted(
        "accounts taken as users",
        "That counts every registered account as a user. Which of them send requests?",
        lambda s: s.accounts / s.daily_users,
    ),
    *_miscounted(
        "every account, and a week in a day",
        "That counts every registered account, and puts a week's sessions into one day. Read "
        "Product's note again, figure by figure.",
        lambda s: 7 * s.accounts / s.daily_users,
    ),
    *_miscounted(
        "sessions taken as requests",
        "That counts sessions, and each session holds several requests.",
        lambda s: 1 / s.turns_per_session,
    ),
    *_miscounted(
        "rates per minute",
        "That is in requests a minute. The plan works in requests a second.",
        lambda _: 60,
    ),
    *_miscounted(
        "rates per hour",
        "That is in requests an hour. The plan works in requests a second.",
        lambda _: HOUR_S,
    ),
    _misread(
        "mean of the busiest hour",
        "That mean rate is for the busiest hour. The task asks for the mean over a whole day.",
        mean_rps=lambda s: s.peak_rps / s.burst_factor,
    ),
    _misread(
        "a day's requests in an hour",
        "That mean rate spreads a day's requests over the seconds of one hour.",
        mean_rps=lambda s: 24 * s.mean_rps,
    ),
    _misread(
        "a day's requests as the mean rate",
        "That mean rate is a whole day's requests. Spread them over the seconds in a day.",
        mean_rps=lambda s: DAY_S * s.mean_rps,
    ),
    _misread(
        "left out the burst",
        "That peak is the busiest hour's average. The peak is the rate in the busiest five "
        "minutes, and Analytics says how much higher that is.",
        peak_rps=lambda s: s.peak_rps / s.burst_factor,
    ),
    _misread(
        "the burst alone",
        "That peak is only the excess over the hour's average. A rate that is 20% above another "
        "is 1.2 times it.",
        peak_rps=lambda s: s.peak_rps * (1 - 1 / s.burst_factor),
    ),
    _misread(
        "left out the busiest hour",
        "That peak applies the five-minute burst to the mean of the whole day. The burst comes "
        "on top of the busiest hour.",
        peak_rps=lambda s: s.mean_rps * s.burst_factor,
    ),
    _misread(
        "the hour's share as a whole number",
        "That peak is a hundred times too high. Write a percentage as a share: 0.14 for 14%.",
        peak_rps=lambda s: 100 * s.peak_rps,
    ),
    _misread(
        "the hour's requests in five minutes",
        "That peak puts all of the busiest hour's requests into five minutes. Find the hour's "
        "own rate first.",
        peak_rps=lambda s: s.peak_rps * HOUR_S / PEAK_WINDOW_S,
    ),
    _misread(
        "the hour's requests over a day",
        "That peak spreads the busiest hour's requests over a whole day's seconds. They arrive "
        "within one hour.",
        peak_rps=lambda s: s.peak_rps / 24,
    ),
    _misread(
        "the peak per minute",
        "That peak is in requests a minute. An hour has 3,600 seconds.",
        peak_rps=lambda s: 60 * s.peak_rps,
    ),
    _misread(
        "the peak per hour",
        "That peak is in requests an hour. Divide by the seconds in an hour.",
        peak_rps=lambda s: HOUR_S * s.peak_rps,
    ),
    _misread(
        "the peak with its overshoot",
        "That peak includes last year's overshoot, which the utilization already allows for. "
        "Give today's peak as Product and Analytics describe it.",
        peak_rps=lambda s: s.peak_rps * (1 + s.worst_overshoot),
    ),
]

LENGTHS_AND_SLO = [
    *_misread_length("prompt", lambda s: s.prompts.median),
    *_misread_length("output", lambda s: s.output_median_tokens),
    _misread(
        "swapped the two lengths",
        "The two mean lengths are swapped. The user sends the prompt, and the model writes the "
        "output.",
        prompt_mean_tokens=lambda s: s.output_mean_tokens,
        output_mean_tokens=lambda s: s.prompt_mean_tokens,
    ),
    _misread(
        "the context limit as the prompt",
        "That is the length at which the longest prompts are cut off. The task asks for the mean.",
        prompt_mean_tokens=lambda _: CONTEXT_LIMIT_TOKENS,
    ),
    _misread(
        "a speed taken as a gap",
        "Product gives a speed, in tokens a second. `itl_ms` is the milliseconds from one token "
        "to the next at that speed.",
        itl_ms=lambda s: 1000 / s.service.slo.itl_ms,
    ),
    _misread(
        "the gap in seconds",
        "That gap between tokens is in seconds. `itl_ms` is in milliseconds.",
        itl_ms=lambda s: s.service.slo.itl_ms / 1000,
    ),
    _misread(
        "the limit on the first token",
        "That is the limit on the wait for the first token. The gap between later tokens follows "
        "from the speed at which answers stream.",
        itl_ms=lambda s: s.service.slo.ttft_ms,
    ),
    _misread(
        "the example's gap",
        "That is the worked example's limit on the gap. Yours follows from the speed that "
        "Product promises.",
        itl_ms=lambda _: 50,
    ),
]

CAPACITY = [
    _misread(
        "peak throughput",
        "The node got through that rate, but too many of its answers were slow. Set the share "
        "for each rate beside the share that Product promises.",
        capacity_rps=_tested_rps(-1),
    ),
    _misread(
        "peak throughput, per minute",
        "That is the highest rate tested, at which too many answers were slow, and it is per "
        "minute. Find the highest rate that kept the promise, and give it per second.",
        capacity_rps=lambda s: max(s.load_test),
    ),
    _misread(
        "the first rate that failed",
        "At that rate, fewer answers were fast enough than Product promises. Capacity is the "
        "last rate that passed.",
        capacity_rps=_tested_rps(3),
    ),
    _misread(
        "a stricter promise",
        "The node passes at that rate, and at a higher one too. What share did Product promise?",
        capacity_rps=_tested_rps(1),
    ),
    _misread(
        "asked for every answer to be fast",
        "At that rate every answer was fast enough, but Product promises less than 100%. A higher "
        "rate also keeps the promise.",
        capacity_rps=_tested_rps(0),
    ),
    _misread(
        "a rate between two tests",
        "That capacity lies between two of the rates tested. Give the highest that was tested "
        "and passed.",
        capacity_rps=_interpolated_rps,
    ),
    _misread(
        "counted only the fast answers",
        "That capacity is the right rate multiplied by its share of fast answers. Give the rate "
        "itself.",
        capacity_rps=lambda s: s.capacity_rps * s.load_test[s.capacity_per_minute],
    ),
    _misread(
        "capacity per minute",
        "That is the right rate, but per minute. The plan works in requests a second.",
        capacity_rps=lambda s: s.capacity_per_minute,
    ),
    _misread(
        "capacity of one GPU",
        "That capacity is for one GPU. The plan counts whole nodes, as the load test did.",
        capacity_rps=lambda s: s.capacity_rps / GPUS_PER_NODE,
    ),
]

MARGINS = [
    _misread(
        "took the overshoot from 1",
        "Taking the overshoot from 1 leaves more room than was asked for. At a target of 0.5, is "
        "there room for a peak 50% above forecast, or 100%?",
        utilization=lambda s: 1 - s.worst_overshoot,
    ),
    _misread(
        "the overshoot's factor",
        "That is the factor by which the peak could overshoot. Which share of capacity, "
        "multiplied by that factor, comes to exactly 1?",
        utilization=lambda s: 1 + s.worst_overshoot,
    ),
    _misread(
        "the overshoot itself",
        "That is how far the worst peak overshot. The utilization is the share of capacity that "
        "leaves just enough room for such a peak.",
        utilization=lambda s: s.worst_overshoot,
    ),
    _misread(
        "divided by the overshoot alone",
        "That divides by the overshoot alone. A peak 20% above its forecast is 1.2 times it.",
        utilization=lambda s: 1 / s.worst_overshoot,
    ),
    _misread(
        "the example's utilization",
        "That is the worked example's target. Yours follows from the worst peak in Operations' "
        "note.",
        utilization=lambda _: 0.7,
    ),
    _misread(
        "the promised share as the utilization",
        "That is the share of answers that must be fast. The utilization follows from the worst "
        "peak in Operations' note.",
        utilization=lambda s: s.service.slo.goodput,
    ),
    _misread(
        "utilization in percent",
        "That utilization is a percentage. Give a share, from 0 to 1.",
        utilization=lambda s: 100 * s.utilization,
    ),
    _misread(
        "the wrong spares",
        "Read Operations again, and count both upgrades and failures. How many nodes can be out "
        "at the same moment during the peak?",
        spares=lambda s: 3 - s.spares,
    ),
    _misread(
        "no spares",
        "Operations says that a node can be out during the peak. Each such node needs a spare.",
        spares=lambda _: 0,
    ),
]

GROWTH = [
    _misread(
        "a quarter's growth each month",
        "That growth is for a quarter. Which monthly rate compounds to it in three months?",
        growth_per_month=lambda s: s.growth_per_quarter,
    ),
    _misread(
        "growth divided by three",
        "A third of the quarter's growth, compounded three times, comes to more than the "
        "quarter's growth. Which factor, multiplied by itself three times, gives the quarter's?",
        growth_per_month=lambda s: s.growth_per_quarter / 3,
    ),
    _misread(
        "a quarter of four months",
        "That spreads the growth over four months. A quarter of a year has three.",
        growth_per_month=lambda s: (1 + s.growth_per_quarter) ** (1 / 4) - 1,
    ),
    _misread(
        "growth divided by four",
        "That divides the quarter's growth by four. A quarter has three months, and their growth "
        "compounds.",
        growth_per_month=lambda s: s.growth_per_quarter / 4,
    ),
    _misread(
        "the root of the share",
        "That takes the root of the share, such as 0.2. It is the factor, such as 1.2, that "
        "compounds.",
        growth_per_month=lambda s: s.growth_per_quarter ** (1 / 3),
    ),
    _misread(
        "cubed the quarter's growth",
        "That compounds the quarter's growth three times, which gives nine months of it. One "
        "month needs the opposite, a root.",
        growth_per_month=lambda s: (1 + s.growth_per_quarter) ** 3 - 1,
    ),
    _misread(
        "the quarter's factor divided by three",
        "That divides the quarter's factor by three, and you need its cube root. Python reads "
        "`x ** 1 / 3` as x / 3, so put brackets round the power.",
        growth_per_month=lambda s: (1 + s.growth_per_quarter) / 3 - 1,
    ),
    _misread(
        "growth as a factor",
        "That growth is the factor for a month, such as 1.08. Give the share, such as 0.08.",
        growth_per_month=lambda s: 1 + s.growth_per_month,
    ),
    _misread(
        "growth in percent",
        "That growth is a percentage. Give a share, such as 0.08.",
        growth_per_month=lambda s: 100 * s.growth_per_month,
    ),
]

DELIVERY_AND_PRICE = [
    _misread(
        "lead time in days",
        "That lead time is in days, and the plan takes weeks.",
        lead_time_weeks=lambda s: s.lead_time_days,
    ),
    _misread(
        "lead time in months",
        "That lead time is in months, and the plan takes weeks.",
        lead_time_weeks=lambda s: s.lead_time_days / DAYS_PER_MONTH,
    ),
    _misread(
        "lead time in working weeks",
        "That lead time counts five days to a week. Operations gives calendar days.",
        lead_time_weeks=lambda s: s.lead_time_days / 5,
    ),
    _misread(
        "lead time rounded down",
        "That lead time is rounded down to whole weeks, as `//` does. Keep the fraction.",
        lead_time_weeks=lambda s: math.floor(s.lead_time_weeks),
    ),
    _misread(
        "lead time rounded up",
        "That lead time is rounded up to whole weeks. Keep the fraction.",
        lead_time_weeks=lambda s: math.ceil(s.lead_time_weeks),
    ),
    _misread(
        "safety inside the lead time",
        "That lead time includes the safety, which the plan will add again. Keep them apart.",
        lead_time_weeks=lambda s: s.lead_time_weeks + s.safety_weeks,
    ),
    _misread(
        "safety as the lead time",
        "Those weeks are the safety, which Operations wants in hand. The lead time runs from the "
        "order to the day that its nodes are serving.",
        lead_time_weeks=lambda s: s.safety_weeks,
    ),
    _misread(
        "GPUs taken as nodes",
        "That is the number of GPUs in service. Performance says how many of them make a node.",
        current_nodes=lambda s: s.current_nodes * GPUS_PER_NODE,
    ),
    _misread(
        "today's fleet without its spares",
        "That leaves the spares out of today's fleet. Count every node that is in service.",
        current_nodes=lambda s: s.current_nodes - s.spares,
    ),
    _misread(
        "price of a node-day",
        "That price buys a whole node for a day. The plan takes the price of one GPU for an hour.",
        usd_per_gpu_hour=lambda s: s.usd_per_node_day,
    ),
    _misread(
        "price of a node-hour",
        "That price buys a whole node for an hour. The plan takes the price of one GPU.",
        usd_per_gpu_hour=lambda s: s.usd_per_node_day / 24,
    ),
    _misread(
        "price of a GPU-day",
        "That price buys one GPU for a day. The plan takes the price of an hour.",
        usd_per_gpu_hour=lambda s: 24 * s.usd_per_gpu_hour,
    ),
    _misread(
        "one node's price over the whole fleet",
        "That shares the price of one node among all of today's GPUs. Share it among the GPUs of "
        "that one node.",
        usd_per_gpu_hour=lambda s: s.usd_per_gpu_hour / s.current_nodes,
    ),
]

BRIEF_INPUTS = Task(
    name="brief_inputs",
    points=6,
    personal=True,
    draws=1,
    draw=own_id,
    hidden=["student_id"],
    answer=lambda student_id: scenario_for(student_id).figures,
    library=[scenario_for],
    rel_tol=0.006,  # three significant figures
    mistakes=[*RATES, *LENGTHS_AND_SLO, *CAPACITY, *MARGINS, *GROWTH, *DELIVERY_AND_PRICE],
    hints=(
        "Take one key at a time. Find each figure that it needs in the brief, and note the unit. "
        "Several figures in the brief are not needed at all.",
        "A mean is a total divided by a count. The target utilization, multiplied by the worst "
        "peak over its forecast, must come to 1. Three months' factors of growth multiply to give "
        "the quarter's factor.",
        "Work out a day's requests first. The mean rate spreads them over 86,400 s. The peak "
        "spreads the busiest hour's share of them over 3,600 s, and then adds the percentage by "
        "which the busiest five minutes run above that.",
    ),
)
