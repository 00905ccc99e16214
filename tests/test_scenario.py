"""Exercise C's scenarios: stable, solvable from their prose alone, and marked without doubt."""

import ast
import math
import re
from functools import partial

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
from autograder.scenario.sample import REASONS, sample_plan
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
# The lessons' own constants and functions, without their demonstrations.
DEFINITIONS = [
    statement
    for stem in ("09_the_plan", "12_cross_check")
    for statement in ast.parse((SOLUTIONS / f"{stem}.py").read_text(encoding="utf-8")).body
    if re.match(r"def |[A-Z_]+ = ", ast.unparse(statement))
]
DECISION_SOURCE = next(s for s in DEFINITIONS if getattr(s, "name", "") == "decision")
ANSWERS = {"math": math, "np": np, "Any": object}
exec(compile(ast.Module(DEFINITIONS, []), "lessons", "exec"), ANSWERS)


def marked(task, function, student_id):
    def call(arguments):
        return call_answer(function, arguments, task.library)

    return mark(task, call, np.random.default_rng(0), student_id)


def figure_before(words, student_id):
    found = re.findall(rf"(\d[\d,.]*){words}", brief_for(student_id).text)
    return float(found[0].replace(",", ""))


def read_from_the_brief(student_id):
    """What a student would type into lesson 09's `brief_inputs`."""
    text, before = brief_for(student_id).text, partial(figure_before, student_id=student_id)

    def listed(pattern):
        items = re.split(", | and ", re.findall(pattern, text)[0])
        return [float(item.strip("%").replace(",", "")) for item in items]

    sessions_a_day = before(" are regular users") * before(" sessions a week") / 7
    requests_a_day = sessions_a_day * before(r" requests\. Traffic")
    busiest_hour_rps = requests_a_day * before("% of a day") / 100 / 3600
    tested = zip(listed("loop, at (.*?) requests"), listed(r"limits were (.*?)\. "), strict=True)
    return {
        "peak_rps": busiest_hour_rps * (1 + before("% above that") / 100),
        "mean_rps": requests_a_day / 86_400,
        "prompt_mean_tokens": 1e6 * before(" million prompt") / before(" requests held"),
        "output_mean_tokens": 1e6 * before(" million output") / before(" requests held"),
        "itl_ms": 1000 / before(" tokens a second"),
        "capacity_rps": max(rate for rate, good in tested if good >= before("% of answers")) / 60,
        "utilization": 1 / (1 + before("% above its") / 100),
        "spares": 2 if "another may fail" in text else 1,
        "growth_per_month": (1 + before("% a quarter") / 100) ** (1 / 3) - 1,
        "lead_time_weeks": before(" days after") / 7,
        "current_nodes": before(" GPUs today") / before("-GPU node"),
        "usd_per_gpu_hour": before(" dollars") / 24 / before("-GPU node"),
    }


def decision_on(figures, student_id, months_until_order=""):
    """Lesson 09's own `decision`, with this student's figures in place of the practice brief's."""
    source = ast.unparse(DECISION_SOURCE)
    typed = tuple(figure_before(words, student_id) for words in (" weeks in", " months from"))
    assert "= (4, 3)" in source
    if months_until_order:
        source = re.sub("(?<=months_until_order = ).*", months_until_order, source)
    answers = ANSWERS | {"brief_inputs": figures.copy}
    exec(source.replace("= (4, 3)", f"= {typed}"), answers)
    return answers["decision"]


def checks_from_the_sheet(student_id):
    texts = plan_sheet(plan_for(student_id)).rows["Value"]
    values = [float(text.replace(",", "")) for text in texts]
    peak, capacity, utilization, headroom, working, with_spares, nodes, gpus = values[:8]
    prompt, output, prefill, decode = values[8:]
    factors = utilization, with_spares / working, headroom
    tokens = ANSWERS["token_margin"](nodes, capacity, peak, output, *factors)
    return tokens | ANSWERS["gpu_time"](capacity, gpus, prompt, output, prefill, decode)


def test_200_students_can_answer_from_the_page_alone_even_to_three_digits():
    for student_id in IDS:
        exact = read_from_the_brief(student_id)
        tried = [(cross_check.MY_CHECKS, checks_from_the_sheet(student_id).copy)]
        for figures in exact, {key: float(f"{x:.3g}") for key, x in exact.items()}:
            tried.append((the_plan.BRIEF_INPUTS, figures.copy))
            tried.append((the_plan.DECISION, decision_on(figures, student_id)))
        for task, answer in tried:
            verdict = marked(task, answer, student_id)
            assert verdict.points == task.points, (student_id, verdict.feedback)


@pytest.mark.parametrize("task", PERSONAL, ids=lambda task: task.name)
def test_each_known_mistake_is_named_and_is_the_only_one_named_on_most_briefs(task):
    assert [fault for student_id in IDS[:2] for fault in task_faults(task, 0, student_id)] == []
    cases = [draw_cases(task, np.random.default_rng(0), student_id)[0] for student_id in IDS[:20]]
    for n, mistake in enumerate(task.mistakes):
        verdicts = [judge(task, [case], [Outcome("returned", case.mistaken[n])]) for case in cases]
        named = [verdict.mistakes for verdict in verdicts if verdict.points < task.points]
        assert named.count([mistake.name]) > len(named) / 2, mistake.name


def test_growth_that_does_not_compound_loses_marks_only_where_it_moves_the_order_date():
    to_trigger = "(growth_until_order - 1) / growth"
    to_limit = (
        "((mine['current_nodes'] - spares) * capacity * utilization / mine['peak_rps'] - 1)"
        " / growth - (lead_weeks + safety_weeks) / WEEKS_PER_MONTH"
    )
    points = []
    for student_id in IDS[:50]:
        on_brief = partial(decision_on, read_from_the_brief(student_id), student_id)
        assert 0 < abs(on_brief(to_trigger)()["order_in_days"] - on_brief()()["order_in_days"]) < 1
        points.append(marked(the_plan.DECISION, on_brief(to_limit), student_id).points)
    assert points.count(2) > 40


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


def test_the_sample_plan_shows_its_decision_and_folds_its_eight_sections():
    html = sample_plan()._repr_html_()
    first_screen = html.partition("<details>")[0]
    assert "Order 6 more nodes" in first_screen and REASONS["recommendation"][:18] in first_screen
    assert re.findall(r"<summary><b>(\d)\. ", html) == list("12345678")
    assert not re.search(r"<h\d", html)
