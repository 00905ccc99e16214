"""The formula sheet, the glossary and the whiteboards agree with the library and the lessons."""

import re
from pathlib import Path

import numpy as np
import pytest

from gpuplan import forecast, growth, queueing, redundancy, renting, roofline, scheduling
from gpuplan.growth import HOURS_PER_MONTH
from gpuplan.lengths import ARTICLE_PROMPTS
from gpuplan.lessons import interview, start_here, the_plan
from gpuplan.lessons.spec_sheet import gpu_sheet, mixture, model_sheet
from gpuplan.plan.cross_check import cross_check
from gpuplan.plan.fleet import Plan
from gpuplan.plan.triggers import reorder_peak_rps
from gpuplan.published import printed_numbers
from gpuplan.readers.plans import lesson_inputs
from gpuplan.simulator import memory
from gpuplan.traffic.model import DAY_S, traffic_from_business

ROOT = Path(__file__).parents[2]
SHEET = (ROOT / "docs" / "formulas.md").read_text(encoding="utf-8")
GLOSSARY = (ROOT / "docs" / "glossary.md").read_text(encoding="utf-8")


def prose_of(stem):
    lines = (ROOT / "solutions" / f"{stem}.py").read_text(encoding="utf-8").splitlines()
    return "\n".join(line.removeprefix("#").strip() for line in lines if line.startswith("#"))


LESSON = prose_of("13_interview")
PART_TWO = prose_of("16_reasoning_and_agents") + prose_of("17_rent_or_reserve")


def agrees(text, *values):
    numbers = printed_numbers(text)
    return len(numbers) == len(values) and all(
        number.agrees(value) for number, value in zip(numbers, values, strict=True)
    )


def part_one_figures():
    plan = Plan(lesson_inputs(), capacity_rps=14)
    checks, limit_rps = cross_check(plan), plan.limit_rps(plan.nodes)
    day = traffic_from_business(
        daily_users=50_000,
        sessions_per_user=8,
        turns_per_session=6,
        peak_hour_share=0.14,
        burst_factor=1.4,
        prompt_mean_tokens=890,
        output_mean_tokens=320,
    )
    down = redundancy.down_share(days_between_failures=60, repair_hours=12)
    need_weeks = np.linspace(17, 37, 100_001)
    best_week = forecast.best_arrival_week(
        need_weeks, idle_usd_per_week=23_520, short_usd_per_week=150_000
    )
    return {
        "Peak": day.peak_5min_rate_rps,
        "Token load": day.scaled(130 / day.peak_5min_rate_rps).peak_prefill_tokens_per_s,
        "Nodes for the peak": plan.sizing.for_peak,
        "At the target": plan.sizing.at_utilization,
        "Headroom": growth.headroom(0.08, 12, 3),
        "Fleet": plan.nodes,
        "Monthly cost": plan.usd_per_month,
        "Fleet's limit": limit_rps,
        "Months to the need date": growth.months_until(
            limit_rps, peak_rps=130, growth_per_month=0.08
        ),
        "Peak at which to order": reorder_peak_rps(plan, plan.nodes),
        "Token check": checks.tokens.ratio,
        "Mean wait, one server": queueing.mean_wait_ms(0.9, 200),
        "Pareto mean, no limit": ARTICLE_PROMPTS.mean,
        "Top-1% share, no limit": ARTICLE_PROMPTS.top_share(),
        "Little's law": memory.mean_blocks_in_use(50, residence_s=[1.2], blocks=[1]),
        "Chance that some node is down": redundancy.chance_short(15, 15, down),
        "Risk of late nodes worth taking": np.mean(need_weeks < best_week),
        "A node's ceiling": plan.inputs.gpus_per_node / checks.work.gpu_s,
        "Gain from caching, by work alone": checks.work.gpu_s
        / (checks.work.prefill_gpu_s / 2 + checks.work.decode_gpu_s),
    }


def part_two_figures():
    node = model_sheet("Llama-3.3-70B", "fp8"), gpu_sheet("H100", "fp8"), 2
    experts_alone = mixture("Qwen3-235B-A22B", "fp8") | {"shared_gb": 0, "experts_gb": 1}
    held_tokens = 1000 + np.arange(4000)  # in each step of a request's decode
    token_s = memory.mean_blocks_in_use(1, residence_s=4000 * 0.03, blocks=held_tokens)
    # An hour at $18, of which the node reads for 600 s and writes for 600 s.
    input_usd, output_usd = renting.usd_per_million(
        usd=18, prefill_share=0.5, input_tokens=600 * 25_000, output_tokens=600 * 4000
    )
    return {
        "KV cache for a token": node[0]["kv_bytes_per_token"],
        "Room for the cache": roofline.free_gb(*node),
        "Users at once": roofline.users_at_once(*node, tokens_each=2048),
        "Fastest decode step": roofline.decode_step_ms(*node, users=40, tokens_each=2048),
        "Fastest prefill": roofline.prefill_ms(*node, prompt_tokens=8000),
        "The roofline's corner": roofline.crossing_tokens(*node),
        "Share of experts read": roofline.weights_read_gb(**experts_alone, tokens=32),
        "Token budget": scheduling.budget_for_gap(100, fixed_ms=20, tokens_per_ms=10),
        "A request's memory": token_s,
        "Rate that fills the cache": 250_000 / token_s,
        "A million input tokens": input_usd,
        "A million output tokens": output_usd,
        "Break-even share": renting.break_even_share(reserved_usd=2.5, on_demand_usd=4),
    }


def test_every_example_on_the_sheet_is_the_librarys_figure():
    examples = dict(re.findall(r"^\| (.+?) \| .+ \| .+ = (.+) \|$", SHEET, re.MULTILINE))
    figures = part_one_figures() | part_two_figures()
    assert examples.keys() == figures.keys()
    for name, result in examples.items():
        assert printed_numbers(result)[-1].agrees(figures[name]), name


@pytest.mark.parametrize(
    ("phrase", "values"),
    [
        ("43% over the forecast, and 90% covers 11%", (1 / 0.7 - 1, 0.9, 1 / 0.9 - 1)),
        ("that is 9 months", (growth.months_until(2, peak_rps=1, growth_per_month=0.08),)),
        ("12 a second, 13 weeks are 3 months", (1e6 / DAY_S, 3 * growth.WEEKS_PER_MONTH, 3)),
        ("a year is 8,766 hours", (12 * HOURS_PER_MONTH,)),
    ],
)
def test_the_rules_of_thumb_hold(phrase, values):
    assert phrase in SHEET and agrees(phrase, *values)


@pytest.mark.parametrize(
    ("text", "fewest"),
    [(SHEET, 32), (LESSON, 50), (PART_TWO, 26)],
    ids=["sheet", "lesson", "part two"],
)
def test_the_printed_arithmetic_is_right(text, fewest, equations):
    found = equations(text)
    assert len(found) >= fewest
    for words, value, result, sign in found:
        near = sign == "≈" and printed_numbers(result)[0].value == pytest.approx(value, rel=0.01)
        assert near or agrees(result, value), words


def spoken_words(text):
    """Words as they are said: "208" is two hundred eight, and "2.26" is two point two six."""

    def said(number):
        for unit in (1000, 100):
            if number >= unit:
                return said(number // unit) + 1 + (said(number % unit) if number % unit else 0)
        return 1 if number < 20 or number % 10 == 0 else 2

    extra = text.count("%") + text.count("$")
    for whole, decimals in re.findall(r"(\d+(?:,\d{3})*)(\.\d+)?", text):
        extra += said(int(whole.replace(",", ""))) - 1 + len(decimals)
    return len(text.split()) + extra


def test_each_short_answer_can_be_said_in_a_minute():
    answers = re.findall(
        r"A 60-second answer</b></summary>(.+?)</details>", LESSON + PART_TWO, re.DOTALL
    )
    assert len(answers) == 7 + 4
    assert spoken_words("208 GPUs, 2.26 times, 97%") == 12
    assert max(map(spoken_words, answers)) <= 130  # an unhurried minute


def test_the_glossary_is_in_order_and_names_lessons_that_use_each_term():
    entries = re.findall(r"^\| \*\*(.+?)\*\* \| .+ \| \[(\d\d)\] \|$", GLOSSARY, re.MULTILINE)
    assert len(entries) == GLOSSARY.count("\n| **") > 50
    terms = [term.casefold().replace("α", "alpha") for term, _ in entries]
    assert terms == sorted(terms)
    for term, number in entries:
        (source,) = (ROOT / "solutions").glob(f"{number}_*.py")
        prose = " ".join(source.read_text(encoding="utf-8").replace("\n#", " ").split())
        assert re.split(r",| \(", term)[0].casefold() in prose.casefold(), term
        assert f"[{number}]: ../curriculum/{source.stem}.ipynb" in GLOSSARY


def test_every_link_to_a_lesson_in_the_glossary_is_defined():
    used = set(re.findall(r"\[(\d\d)\](?!:)", GLOSSARY))
    assert used == set(re.findall(r"^\[(\d\d)\]:", GLOSSARY, re.MULTILINE))


@pytest.mark.parametrize(("alpha", "floor"), [(1.24, 432), (1.35, 128), (2, 512)])
def test_the_sliders_of_lessons_00_09_and_13_size_the_same_fleet(alpha, floor):
    nodes = start_here.plan_at(alpha, floor).nodes
    assert the_plan.plan_at(alpha, floor).nodes == interview.answers(alpha, floor)["nodes"] == nodes
