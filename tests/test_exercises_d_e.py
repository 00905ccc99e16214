"""The personal tasks of lessons 10 and 11, for a whole class."""

import re

import pandas as pd
import pytest

from autograder.exercises import efficiency_levers, sensitivity
from autograder.exercises.sensitivity.own_ranges import MY_RANGES
from autograder.scenario.evidence import evidence_for, evidence_notes
from autograder.scenario.proposal import proposal_for, proposal_notes
from gpuplan.errors import InputError
from gpuplan.lessons.sensitivity import at_stake, example_plan, inputs_of
from gpuplan.readers.h100 import h100_steps
from tools.course.faults import task_faults
from tools.course.layout import SOLUTIONS

CLASS = [f"s{number:04}" for number in range(200)]


def numbers_after(phrase, notes, count=1):
    """What a student would read off the page, with percentages as shares."""
    found = re.findall(r"(\d[\d,]*(?:\.\d+)?)(%?)", notes.text.partition(phrase)[2])[:count]
    return [float(digits.replace(",", "")) / (100 if percent else 1) for digits, percent in found]


@pytest.mark.parametrize("task", [MY_RANGES, efficiency_levers.FIRST_YEAR_USD])
def test_every_students_mistakes_are_told_apart(task):
    for seed, student_id in enumerate(CLASS[:60]):
        assert not list(task_faults(task, seed, student_id)), student_id


def test_the_ranges_can_be_read_from_the_notes_and_hold_the_plan():
    for student_id in CLASS:
        notes, evidence = evidence_notes(student_id), evidence_for(student_id)
        quarters = sorted(numbers_after("traffic grew by", notes, 4))
        factor, share, shorter, longer = numbers_after("If it ships", notes, 4)
        read = {
            "Peak": [rate / 60 for rate in numbers_after("lay between", notes, 2)],
            "Capacity": [rate / 60 for rate in numbers_after("met the SLO", notes, 2)],
            "Utilization": numbers_after("target is", notes) * 2,
            "Growth": [(1 + rate) ** (1 / 3) - 1 for rate in quarters[::3]],
            "Lead time": sorted(days / 7 for days in numbers_after("serving after", notes, 2)),
            "Prompt length": [1, 1 - share + share * factor],
            "Output length": [1 - shorter, 1 + longer],
        }
        given = evidence.scenario.inputs
        planned = [given.peak_rps, evidence.scenario.plan.capacity_rps, given.utilization]
        planned += [given.growth_per_month, given.lead_time_weeks, 1, 1]
        for (name, ends), value in zip(evidence.ranges().items(), planned, strict=True):
            assert read[name] == pytest.approx(ends, rel=1e-3), (student_id, name)
            assert ends[0] <= value <= ends[1], (student_id, name)


def test_the_net_saving_can_be_read_from_the_notes():
    for student_id in CLASS:
        notes = proposal_notes(student_id)
        nodes, gpus, usd_per_day, signed, weekly = numbers_after("The plan is for", notes, 5)
        [fp8_weeks] = numbers_after("That would take", notes)
        caching_weeks, monthly = numbers_after("on one node", notes, 2)
        assert 5 <= signed / gpus < nodes
        costs_usd = (fp8_weeks + caching_weeks) * weekly + 12 * monthly
        net_usd = (nodes - signed / gpus) * usd_per_day * 365.25 - costs_usd
        assert proposal_for(student_id).first_year_usd(1, True, True) == pytest.approx(net_usd)


def test_the_marker_sees_the_figures_of_the_model_answers():
    assert sensitivity.marker_notes("")["At stake (nodes, unrounded)"].startswith("Peak 3.9, Lead")
    notes = efficiency_levers.marker_notes("")
    assert len(notes) == 1 + 8
    assert re.match(r"72 GPUs.* 56, .* 882,970 ", notes["FP8 + prefix caching + chunked prefill"])


def test_nodes_at_stake_follow_the_formula_and_a_misspelt_input_is_named():
    plan = example_plan()
    stakes = at_stake(plan, {"Utilization": [0.7, 0.7], "Peak": [120, 140]})
    assert stakes.to_dict() == pytest.approx({"Peak": 20 / 9.8 * plan.headroom, "Utilization": 0})
    assert "Horizon" not in inputs_of(plan)
    with pytest.raises(InputError, match=r"no input 'Peek'\. It has: Peak"):
        at_stake(plan, {"Peek": [120, 140]})


@pytest.mark.parametrize(
    "ends", [130, None, "12", [120], [120, 130, 140], ["120", "140"], [120, float("nan")]]
)
def test_a_malformed_range_is_named(ends):
    with pytest.raises(InputError, match="range of 'Peak' must be two numbers"):
        at_stake(example_plan(), {"Peak": ends})


@pytest.mark.parametrize("ranges", [None, {}, [[120, 140]]])
def test_ranges_must_be_a_dict_with_something_in_it(ranges):
    with pytest.raises(InputError, match="as a dict"):
        at_stake(example_plan(), ranges)


def test_both_formats_were_timed_on_the_same_steps():
    assert (
        h100_steps("bf16").drop(columns="step_ms").equals(h100_steps("fp8").drop(columns="step_ms"))
    )


def test_the_lesson_quotes_mooncakes_hit_rate(shared):
    expected = pd.read_csv(shared / "data/expected.csv", index_col=[0, 1]).iloc[:, 0]
    rate = expected["traces/mooncake_conversation_trace.jsonl.gz", "ideal_prefix_hit_tokens"]
    text = (SOLUTIONS / "11_efficiency_levers.py").read_text(encoding="utf-8").replace("\n#", "")
    assert f"Mooncake project, has an ideal hit rate of {rate:.0%}" in text
