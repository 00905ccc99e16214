"""An answer that is stuck in a loop is stopped wherever a lesson runs it."""

import ast
import linecache
import sys

from autograder import with_answers
from autograder.checking import notebook
from autograder.exercises import tasks_of
from tools.course.layout import SOLUTIONS

CELL = """
def add(a, b):
    a, b = int(a), int(b)
    return a + b

def count_to(end, step):
    total = 0
    while total < end:
        try:
            total = add(total, step)
        except Exception:
            pass
    return total

with with_answers():
    for step in steps:
        totals.append(count_to(100, step))
"""


def run_cell(monkeypatch, steps, max_lines=1000):
    monkeypatch.setattr(notebook, "MAX_LINES_IN_A_CALL", max_lines)
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, CELL.splitlines(True), "<cell>"))
    namespace = {"with_answers": with_answers, "steps": steps, "totals": []}
    exec(compile(CELL, "<cell>", "exec"), namespace)
    return namespace["totals"]


def test_a_cell_that_uses_a_stuck_answer_ends_and_says_where_it_stopped(monkeypatch, capsys):
    tracer = sys.gettrace()
    for max_lines in range(1000, 1010):  # so that the limit falls on each line, `add`'s included
        assert run_cell(monkeypatch, [1, 0, 1], max_lines) == [100]
        assert "`count_to` was stopped at `" in capsys.readouterr().out
    assert sys.gettrace() is tracer


def test_the_limit_is_on_each_call_and_not_on_the_cell(monkeypatch, capsys):
    assert run_cell(monkeypatch, [1] * 20) == [100] * 20
    assert not capsys.readouterr().out


def test_an_answer_that_has_earned_points_may_be_slow_but_what_follows_it_is_watched(
    monkeypatch, capsys
):
    source = """
def nodes_for_peak(peak_rps, capacity_rps):
    nodes = 0
    while not is_enough(nodes, peak_rps, capacity_rps):
        nodes += 1
    return nodes

def is_enough(nodes, peak_rps, capacity_rps):
    return nodes * capacity_rps >= peak_rps

def plot():
    found.append(nodes_for_peak(5000, 1))
    while found:
        pass
"""
    monkeypatch.setattr(notebook, "MAX_LINES_IN_A_CALL", 1000)
    monkeypatch.setattr(notebook, "LAST_CHECKS", {})
    namespace = {"check": notebook.check, "with_answers": with_answers, "found": []}
    exec(f"{source}\nwith with_answers(): plot()", namespace)
    assert not namespace["found"] and "`nodes_for_peak` was stopped" in capsys.readouterr().out
    exec("check('start_here.nodes_for_peak')\nwith with_answers(): plot()", namespace)
    assert namespace["found"] == [5000] and "`plot` was stopped" in capsys.readouterr().out


def test_every_task_that_is_solved_with_a_while_has_a_limit():
    unlimited = []
    for path in SOLUTIONS.glob("[0-9]*.py"):
        tasks = {task.name: task for task in tasks_of(path.stem).values()}
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            task = tasks.get(getattr(node, "name", ""))
            if task and not task.max_lines and ast.While in map(type, ast.walk(node)):
                unlimited.append(task.name)
    # The capstone's answer may simulate for minutes in a few lines, so lines say nothing of it.
    assert unlimited == ["my_order"]


def test_a_check_ends_if_the_answer_sticks_only_on_the_small_example_that_it_looks_for(capsys):
    source = """
def fewest_nodes(daily_tokens, node_day_tokens, max_waiting_tokens):
    while len(daily_tokens) == 3:
        stuck.add(True)
    return int(daily_tokens.sum() // node_day_tokens)
"""
    namespace = {"check": notebook.check, "stuck": set()}
    exec(source, namespace)
    assert eval("check('unstable_means.fewest_nodes')", namespace) == 0
    assert namespace["stuck"] and "is not right yet" in capsys.readouterr().out
