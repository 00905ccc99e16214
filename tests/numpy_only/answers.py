"""Answers to type into the book's tasks, and what the notebook's `check` says of each."""

import json
import tomllib
from functools import cache
from pathlib import Path
from unittest.mock import patch

from autograder import check
from autograder.exercises import tasks_of
from autograder.in_page import NOTEBOOK_TASKS
from gpuplan.student.statements import statements_of
from tools.course.generate import solved_notebook
from tools.course.layout import CURRICULUM
from tools.course.steady import solutions_in
from tools.course.worked import worked_solutions

MISTAKES = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text(encoding="utf-8"))
solved = cache(solved_notebook)


def released(stem):
    return (CURRICULUM / f"{stem}.ipynb").read_text(encoding="utf-8")


def tasks_in_page(stem):
    return {id_: task for id_, task in tasks_of(stem).items() if id_ not in NOTEBOOK_TASKS}


def solution(stem, name):
    return dict(worked_solutions(solved(stem)))[name]["code"]


def mistake(stem, name):
    right, wrong = MISTAKES[stem[3:]][name]
    assert solution(stem, name).count(right) == 1, f"mend the line for {name} in mistakes.toml"
    return solution(stem, name).replace(right, wrong)


def notebook_with(stem, answers):
    notebook = json.loads(released(stem))
    for cell in notebook["cells"]:
        name = cell["metadata"].get("nbgrader", {}).get("grade_id", "")
        if name.endswith("-answer"):
            cell["source"] = answers.get(name.removesuffix("-answer"), cell["source"])
    return json.dumps(notebook)


def in_the_notebook(stem, task_id, source):
    """The points and the text of a check, with every other task of the lesson solved."""
    namespace = solutions_in(stem, solved(stem)) | {"check": check}
    for statement in statements_of(source):
        statement.run(namespace)
    with patch("autograder.checking.notebook.show_box") as shown:
        points = eval(f"check({task_id!r})", namespace)
    return points, "\n".join(shown.call_args.args[0])
