"""A check imports only what it uses, so nearly all of them run on NumPy and pydantic alone."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.exercises import tasks_of
from tools.course.layout import SOLUTIONS, lesson_stems

NEED_MORE = {
    "cross_check.my_checks",  # it works out a node's two speeds from the simulator's step times
    "blank_page.my_order",  # it replays the order in the simulator
}
TASKS = {task_id: task for stem in lesson_stems() for task_id, task in tasks_of(stem).items()}


def names_set(statement):
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}
    if isinstance(statement, ast.Assign):
        return {name for target in statement.targets for name in names_in(target)}
    return set()


def names_in(node):
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def solution_of(statements, name):
    """The function, with the imports, constants and earlier answers that its body rests on."""
    wanted, kept = {name}, []
    for statement in reversed(statements):
        if not wanted & names_set(statement):
            continue
        kept.insert(0, statement)
        wanted -= names_set(statement)
        if isinstance(statement, ast.FunctionDef):
            parts = [*statement.body, *statement.args.defaults]
            arguments = {argument.arg for argument in statement.args.args}
            stored = {
                each.id
                for each in ast.walk(statement)
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
            }
            wanted |= set().union(*map(names_in, parts)) - arguments - stored
        elif isinstance(statement, ast.Assign):
            wanted |= names_in(statement.value)
    return "\n".join(["from __future__ import annotations", *map(ast.unparse, kept)])


@pytest.fixture(scope="module")
def results():
    solutions = {}
    for stem in lesson_stems():
        statements = ast.parse((SOLUTIONS / f"{stem}.py").read_text(encoding="utf-8")).body
        for task_id, task in tasks_of(stem).items():
            solutions[task_id] = solution_of(statements, task.name)
    command = [sys.executable, Path(__file__).with_name("run_checks.py")]
    run = subprocess.run(command, input=json.dumps(solutions), capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


def test_only_the_listed_tasks_need_another_package(results):
    needing = {
        task_id: run["said"]
        for task_id, runs in results.items()
        for run in runs.values()
        if "ModuleNotFoundError" in run["said"]
    }
    assert needing.keys() == NEED_MORE, needing


def test_every_other_task_passes_its_solution_and_names_a_mistake(results):
    for task_id in TASKS.keys() - NEED_MORE:
        task, solution, mistake = TASKS[task_id], *results[task_id].values()
        assert solution["points"] == task.points, solution["said"]
        assert mistake["points"] < task.points, mistake["said"]
        assert task.mistakes[0].message in mistake["said"]
