"""Exercise C's scenarios: stable, solvable from their prose alone, and marked without doubt."""

import ast
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.checking.call import Outcome, call_answer
from autograder.checking.draw import draw_cases
from autograder.checking.judge import judge, mark
from autograder.exercises import cross_check, the_plan
from autograder.scenario import brief_for, next_year_for, plan_for, scenario_for
from autograder.scenario.document import TOPICS, case_from, write_document
from autograder.scenario.services import SERVICES
from gpuplan.errors import InputError
from gpuplan.lessons.cross_check import plan_sheet
from gpuplan.plan.cross_check import cross_check as check_plan
from gpuplan.plan.serving import simulated_capacity
from gpuplan.plan.triggers import reorder_peak_rps
from gpuplan.resources import data_path
from tools.course.faults import task_faults
from tools.course.layout import SOLUTIONS

IDS = [f"s{number:07}" for number in range(200)]
PERSONAL = [task for task in (*the_plan.TASKS, *cross_check.TASKS) if task.personal]


def lesson_answers(*stems):
    """The lessons' own constants and functions, without their demonstrations."""
    namespace = {"math": math, "re": re, "np": np, "Any": object}
    for stem in stems:
        tree = ast.parse((SOLUTIONS / f"{stem}.py").read_text(encoding="utf-8"))
        tree.body = [s for s in tree.body if re.match(r"def |[A-Z_]+ = ", ast.unparse(s))]
        exec(compile(tree, stem, "exec"), namespace)
    return namespace


def marked(task, function, student_id):
    def call(arguments):
        return call_answer(function, arguments, task.library)

    return mark(task, call, np.random.default_rng(0), student_id)


def test_the_lessons_answers_pass_for_200_students_from_the_page_alone():
    answers = lesson_answers("09_the_plan", "12_cross_check")
    for student_id in IDS:
        answers["brief"] = brief_for(student_id)
        answers["sheet"] = plan_sheet(plan_for(student_id))
        for task in PERSONAL:
            verdict = marked(task, answers[task.name], student_id)
            assert verdict.points == task.points, (student_id, verdict.feedback)


@pytest.mark.parametrize("task", PERSONAL, ids=lambda task: task.name)
def test_each_known_mistake_is_named_and_is_the_only_one_named_on_most_briefs(task):
    assert [fault for student_id in IDS[:2] for fault in task_faults(task, 0, student_id)] == []
    cases = [draw_cases(task, np.random.default_rng(0), student_id)[0] for student_id in IDS[:20]]
    for n, mistake in enumerate(task.mistakes):
        verdicts = [judge(task, [case], [Outcome("returned", case.mistaken[n])]) for case in cases]
        named = [verdict.mistakes for verdict in verdicts if verdict.points < task.points]
        assert named.count([mistake.name]) > len(named) / 2, mistake.name


def test_the_decision_by_arithmetic_is_the_librarys_plan():
    for student_id in IDS:
        plan = scenario_for(student_id).plan
        assert plan.inputs.gpus_per_node == plan.inputs.serving.node.gpus
        assert the_plan.DECISION.answer(student_id) == pytest.approx(
            {
                "headroom": plan.headroom,
                "nodes": plan.nodes,
                "usd_per_month": plan.usd_per_month,
                "order_in_days": (plan.timeline.order_date - plan.inputs.today).days,
                "trigger_rps": reorder_peak_rps(plan, plan.nodes),
            }
        )


def test_figures_rounded_to_three_digits_reach_the_same_decision():
    answers = lesson_answers("09_the_plan")
    for student_id in IDS:
        typed = {key: float(f"{x:.3g}") for key, x in scenario_for(student_id).figures.items()}
        answers |= {"brief": brief_for(student_id), "brief_inputs": typed.copy}
        for task in the_plan.TASKS[-2:]:
            verdict = marked(task, answers[task.name], student_id)
            assert verdict.points == task.points, (student_id, verdict.feedback)


def test_a_neighbours_figures_and_next_years_do_not_pass():
    task = the_plan.BRIEF_INPUTS
    for mine, theirs in zip(IDS[:50], IDS[50:], strict=False):
        for copied in scenario_for(theirs), next_year_for(mine):
            assert marked(task, copied.figures.copy, mine).points <= 0.6 * task.points


def test_asking_the_scenario_for_the_answer_is_refused():
    verdict = marked(the_plan.BRIEF_INPUTS, lambda: scenario_for("ada").figures, "ada")
    assert verdict.points == 0 and "does the task for you" in verdict.feedback[0]


def test_students_differ_and_have_an_order_to_place_in_time():
    assert len({brief_for(student_id).text for student_id in IDS}) == len(IDS)
    for plan in (scenario_for(student_id).plan for student_id in IDS):
        assert plan.nodes_to_order > 0
        assert plan.inputs.today < plan.timeline.order_date < plan.next_timeline.order_date


def test_a_repeat_of_the_briefs_worst_peak_just_fills_the_nodes():
    assert "42.6% above its forecast" in brief_for("").text
    assert 1.426 * scenario_for("").figures["utilization"] == pytest.approx(1, abs=0.001)


def test_a_brief_never_changes():
    """A class may be halfway through exercise C when it updates the course."""
    scenario = scenario_for("")
    assert (scenario.service.name, str(scenario.today)) == ("research assistant", "2027-03-01")
    assert (scenario.daily_users, scenario.plan.sizing.stages) == (110_000, (15, 22, 24, 42))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text(max_size=30))
def test_any_id_has_a_scenario_that_its_case_and_spaces_do_not_change(student_id):
    retyped = f"  {' '.join(student_id.casefold())}\t"
    assert scenario_for(retyped) == scenario_for(student_id)


def test_a_number_is_its_digits_and_only_a_blank_id_is_warned_of():
    assert scenario_for(1234) == scenario_for("1234")
    assert "is blank" in brief_for(" ").text
    assert "is blank" not in brief_for("ada").text


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service.name)
def test_a_briefs_load_test_agrees_with_the_simulator(service):
    plan = next(s.plan for s in map(scenario_for, IDS) if s.service == service)
    simulated_rps = simulated_capacity(plan.inputs.serving).capacity_rps
    assert plan.capacity_rps == pytest.approx(simulated_rps, rel=0.1)
    assert not check_plan(plan).work.flagged


def test_the_marker_sees_the_students_own_figures():
    assert "15 → 22 → 24 → 42 nodes, 336 GPUs" in the_plan.marker_notes("")["Fleet"]
    assert "ratio 2.77" in cross_check.marker_notes("")["Token check"]
    assert the_plan.marker_notes("ada") != the_plan.marker_notes("")


def test_the_document_has_eight_sections_and_the_students_figures_and_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figures = scenario_for("").figures | {"usd_per_gpu_hour": 1.0}
    reasons = {topic: f"My view of <{topic}>" for topic in TOPICS if topic != "price"}
    shown = write_document("", figures, reasons).text
    page = (tmp_path / "my_plan.html").read_text(encoding="utf-8")
    assert re.findall(r"<h2>(\d)\. ", page) == list("12345678")
    assert all(f"My view of &lt;{topic}&gt;" in page for topic in reasons)
    assert f"{336 * 730.5:,.0f} dollars a month" in shown
    assert shown.endswith("no words of yours yet on: price.")


def test_a_slip_in_the_figures_or_topics_is_named():
    scenario = scenario_for("")
    assert case_from(scenario, scenario.figures).inputs.peak_rps == scenario.inputs.peak_rps
    with pytest.raises(InputError, match="lack mean_rps"):
        case_from(scenario, {"peak_rps": 100})
    with pytest.raises(InputError, match="no topic 'trigger'"):
        write_document("", scenario.figures, {"trigger": "..."})


def test_a_plan_file_stands_in_for_the_scenario():
    assert plan_for("ada", data_path("plans") / "lesson.toml").nodes == 21
    with pytest.raises(InputError, match="no such plan file"):
        plan_for("ada", "missing.toml")


@pytest.mark.parametrize("task", cross_check.TASKS[-2:], ids=lambda task: task.name)
def test_marks_for_the_audit_and_the_finale_do_not_depend_on_the_draw(task):
    answer = lesson_answers("12_cross_check")[task.name]
    for seed in range(5):
        assert list(task_faults(task, seed)) == []
        rng = np.random.default_rng(seed)
        assert mark(task, lambda a: call_answer(answer, a, task.library), rng).points == task.points
