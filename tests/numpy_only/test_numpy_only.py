"""The book's checks, with NumPy alone. tests/browser runs them in the page itself."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.exercises import find_task, tasks_of
from autograder.in_page import NOTEBOOK_TASKS
from tests.numpy_only.answers import mistake, notebook_with, released, solution, tasks_in_page
from tools.course.layout import lesson_stems

START, FIRST, SECOND = "00_start_here", "nodes_for_peak", "cheapest_bill_usd"
HEAD = "def nodes_for_peak(peak_rps, capacity_rps):\n    "
RIGHT, WRONG, BILL = solution(START, FIRST), mistake(START, FIRST), solution(START, SECOND)
BY_PANDAS = "return math.ceil(pandas.Series([peak_rps / capacity_rps]).max())"
# The task that is checked, the two answers, its points, and a part of what the page shows.
UNTIDY = {
    "untouched": (FIRST, {}, 0, "is not answered yet"),
    "renamed": (FIRST, {FIRST: "def other(): pass"}, 0, "no function named `nodes_for_peak`"),
    "emptied": (FIRST, {FIRST: ""}, 0, "no function named `nodes_for_peak`"),
    "unclosed": (FIRST, {FIRST: f"{HEAD}return (1"}, None, "cannot read line 2, at `return (1`"),
    "a magic": (FIRST, {FIRST: f"%time 1\n{RIGHT}"}, None, "cannot read line 1"),
    "tried out": (FIRST, {FIRST: f"{RIGHT}\nnodes_for_peak(250, 2)"}, 1, "125\n"),
    "an error after": (FIRST, {FIRST: f"{RIGHT}\n1 / 0"}, 1, "raised ZeroDivisionError"),
    "an exit": (FIRST, {FIRST: f"{RIGHT}\nraise SystemExit"}, 1, "raised SystemExit"),
    "pandas": (FIRST, {FIRST: f"import pandas\n{HEAD}{BY_PANDAS}"}, None, "needs pandas"),
    "pandas inside": (FIRST, {FIRST: f"{HEAD}import pandas; {BY_PANDAS}"}, None, "needs pandas"),
    "pandas unused": (FIRST, {FIRST: f"import pandas\n{WRONG}"}, 0, "is not right yet"),
    "pandas elsewhere": (FIRST, {FIRST: WRONG, SECOND: "import pandas"}, 0, "is not right yet"),
    "a star": (FIRST, {FIRST: f"from math import *\n{RIGHT.replace('math.', '')}"}, 1, "is right"),
    "spoilt below": (FIRST, {FIRST: RIGHT, SECOND: WRONG}, 1, "is right"),
    "mended below": (FIRST, {FIRST: WRONG, SECOND: RIGHT}, 1, "is right"),
    "a loop below": (FIRST, {FIRST: RIGHT, SECOND: "while True: pass"}, 1, "is right"),
    "blank above": (SECOND, {SECOND: BILL}, 0, "in any earlier answer that it calls"),
    "wrong above": (SECOND, {FIRST: WRONG, SECOND: BILL}, 0, "`nodes_for_peak`, which is not r"),
    "unreadable above": (SECOND, {FIRST: HEAD, SECOND: BILL}, 0, "`nodes_for_peak`, which Python"),
}


def in_page(asked):
    """`asked` has a lesson, a task and the answers for each key."""
    calls = [
        (f"{stem[3:]}.{name}", stem, released(stem), notebook_with(stem, answers))
        for stem, name, answers in asked.values()
    ]
    command = [sys.executable, Path(__file__).with_name("run_checks.py")]
    run = subprocess.run(command, input=json.dumps(calls), capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    return dict(zip(asked, json.loads(run.stdout), strict=True))


def solutions_of(stem):
    return {task.name: solution(stem, task.name) for task in tasks_of(stem).values()}


@pytest.mark.parametrize("stem", [stem for stem in lesson_stems() if tasks_in_page(stem)])
def test_each_task_passes_its_solution_and_names_a_mistake(stem):
    right, tasks = solutions_of(stem), tasks_in_page(stem).values()
    asked = {(task, True): (stem, task.name, right) for task in tasks}
    for task in tasks:
        asked[task, False] = (stem, task.name, right | {task.name: mistake(stem, task.name)})
    for (task, is_right), said in in_page(asked).items():
        assert (said["points"] == task.points) == is_right, said
        assert is_right or any(known.message in said["text"] for known in task.mistakes), said


def test_a_docstrings_example_can_be_tried_where_it_uses_the_lessons_own_variables():
    examples = {
        ("07_redundancy", "cheapest_fleet"): "offered",
        ("10_sensitivity", "best_measurement"): "possible",
        ("14_spec_sheet", "users_at_once"): "small, llama, h100",
    }
    asked = {
        name: (stem, name, {name: f"{solution(stem, name)}\n{variables}"})
        for (stem, name), variables in examples.items()
    }
    for said in in_page(asked).values():
        assert "{" in said["output"] and "raised" not in said["output"]


@pytest.mark.parametrize("task_id", sorted(NOTEBOOK_TASKS))
def test_a_task_that_is_left_to_the_notebook_does_need_it(task_id):
    stem = next(stem for stem in lesson_stems() if task_id in tasks_of(stem))
    name = find_task(task_id).name
    said = in_page({name: (stem, name, solutions_of(stem))})[name]
    assert said["points"] is None and " needs " in said["text"]


@pytest.fixture(scope="module")
def untidy():
    return in_page({case: (START, *asked[:2]) for case, asked in UNTIDY.items()})


@pytest.mark.parametrize("case", UNTIDY)
def test_an_untidy_answer_gets_the_graders_mark_or_none(untidy, case):
    points, shown = UNTIDY[case][2:]
    assert untidy[case]["points"] == points
    assert shown in untidy[case]["text"] + untidy[case]["output"]
