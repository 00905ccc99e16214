"""A slip is named with its line in any task; otherwise a small failing call is shown."""

import ast
import linecache
import math
import re
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from autograder.checking import explain, small
from autograder.checking.call import call_answer
from autograder.checking.judge import mark
from autograder.checking.slips.flow import (
    EARLY_RETURN,
    MISPLACED,
    NOT_UPDATED,
    STATEMENT,
    misplaced_lines,
)
from autograder.checking.slips.inputs import OVERWRITTEN
from autograder.checking.slips.order import BRACKETS, SWAPPED
from autograder.checking.slips.words import (
    EXTRA,
    FUNCTION,
    NUMBER,
    OFF_BY_ONE,
    OPERATOR,
    UNITS,
    VARIABLE,
)
from autograder.checking.task import Mistake, Probe, Task
from autograder.checking.variants import variant_of
from autograder.exercises import find_task

CELLS = count()


def task_for(answer, draw):
    return Task("f", 2, draw, answer, mistakes=[], hints=("", "", ""), library=[])


def numbers(rng):
    return {"a": rng.uniform(20, 90), "b": rng.uniform(1.5, 9), "c": rng.uniform(0.1, 0.9)}


def lengths(rng):
    return {"x": rng.uniform(100, 900, 200)}


def defined(source):
    """As a browser defines it: with no IPython, and its source in `linecache`."""
    file, namespace = f"<cell {next(CELLS)}>", {"np": np, "math": math}
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), namespace)
    return namespace["f"]


def verdict_on(function, task):
    plain = mark(task, lambda given: call_answer(function, given, []), np.random.default_rng(0))
    verdict = explain.explained(task, plain, function)
    assert verdict.points == plain.points
    return verdict


@pytest.fixture(autouse=True)
def time_enough(monkeypatch):
    monkeypatch.setattr(explain, "BUDGET_S", 20)
    monkeypatch.setattr(explain, "STUCK_BUDGET_S", 20)
    monkeypatch.setattr(explain, "MAX_WAIT_S", 200)
    monkeypatch.setattr(small, "BUDGET_S", 20)


@pytest.mark.parametrize(
    ("wrong", "right", "slip"),
    [
        ("a - b / c", "(a - b) / c", BRACKETS),
        ("a / b * c", "a / (b * c)", BRACKETS),
        ("a * 1 + c ** b", "a * (1 + c) ** b", BRACKETS),
        ("(1 + c) ** b / 4.3", "(1 + c) ** (b / 4.3)", BRACKETS),
        ("a - b / 1 - c", "(a - b) / (1 - c)", BRACKETS),
        ("a * (b + c)", "a * b + c", BRACKETS),
        ("math.exp(-b + c)", "math.exp(-(b + c))", BRACKETS),
        ("math.ceil(a) / b / c", "math.ceil(a / b / c)", BRACKETS),
        ("math.log(a / b) * c", "math.log(a) / b * c", BRACKETS),
        ("a - np.array([b, c]).max() / 3", "(a - np.array([b, c])).max() / 3", BRACKETS),
        ("math.log(b, a)", "math.log(a, b)", SWAPPED),
        ("np.percentile(a, [b, c, 2])", "np.percentile([b, c, 2], a)", SWAPPED),
        ("c * b / a", "c * a / b", SWAPPED),
        ("a * (c - 1)", "a * (1 - c)", SWAPPED),
        ("a / (1 + c)", "a / (1 - c)", OPERATOR),
        ("a / (b * 2)", "a / b**2", OPERATOR),
        ("a // b", "a / b", OPERATOR),
        ("a / (3 * 10 ^ 2)", "a / 300", OPERATOR),
        ("(a + 1) * b", "a * b", OFF_BY_ONE),
        ("a * (b - 1)", "a * b", OFF_BY_ONE),
        ("a * b * c", "c * a", EXTRA),
        ("min(a / 10, b)", "max(a / 10, b)", FUNCTION),
        ("math.floor(a)", "math.ceil(a)", FUNCTION),
        ("np.median([a, b, c])", "np.mean([a, b, c])", FUNCTION),
        ("b - 5", "abs(b - 5)", FUNCTION),
        ("a / 10e3 + b", "a / 1e3 + b", NUMBER),
        ("a + b", "a + b / 1000", UNITS),
        ("a / b + b", "a / b + c", VARIABLE),
        ("a if a > 50 or b > 5 else 0", "a if a > 50 and b > 5 else 0", OPERATOR),
    ],
)
def test_a_slip_in_a_formula_is_named_and_not_corrected(wrong, right, slip):
    task = task_for(defined(f"def f(a, b, c): return {right}"), numbers)
    verdict = verdict_on(defined(f"def f(a, b, c):\n    y = {wrong}\n    return y"), task)
    assert verdict.mistakes == [slip]
    for lines in (verdict.feedback, verdict.discreet_feedback):
        assert f"`y = {wrong}`" in lines[-1]
        assert right not in " ".join(lines) and "no mistake we know" not in " ".join(lines)


@pytest.mark.parametrize(
    ("answer", "source", "slip", "line"),
    [
        (
            lambda x: x.sum(),
            "def f(x):\n total = 0\n for one in x:\n  total += one\n  return total",
            EARLY_RETURN,
            "return total",
        ),
        (
            lambda x: float(x[x > 800][0]),
            "def f(x):\n for one in x:\n  if one > 800:\n   return one\n  else:\n   return 0",
            EARLY_RETURN,
            "return 0",
        ),
        (
            lambda x: (x > 500).mean(),
            "def f(x):\n x = x[x > 500]\n return len(x) / len(x)",
            OVERWRITTEN,
            "x = x[x > 500]",
        ),
        (
            lambda x: x[0] / x.max(),
            "def f(x):\n y = x\n y.sort()\n return x[0] / y[-1]",
            OVERWRITTEN,
            "y.sort()",
        ),
        (
            lambda x: [x.sum() - one for one in x[:3]],
            "def f(x):\n out = []\n for n in range(3):\n  y = x\n  y[n] = 0\n"
            "  out.append(y.sum())\n return out",
            OVERWRITTEN,
            "y[n] = 0",
        ),
        (
            lambda x: x[0] / x.max(),
            "def top(v):\n v.sort()\n return v[-1]\ndef f(x):\n most = top(x)\n return x[0] / most",
            OVERWRITTEN,
            "v.sort()",
        ),
        (
            lambda x: x.min() / x.max(),
            "def share(a, b):\n return a / b\ndef f(x):\n return share(x.max(), x.min())",
            SWAPPED,
            "return share(x.max(), x.min())",
        ),
        (
            lambda x: ((x > 300) & (x < 600)).sum(),
            "def f(x):\n return (x > 300 & x < 600).sum()",
            BRACKETS,
            "return (x > 300 & x < 600).sum()",
        ),
        (
            lambda x: {"range": np.ptp(x) / 2, "mean": x.mean()},
            "def f(x):\n half = x.max() - x.min() / 2\n return {'range': half, 'mean': 0}",
            BRACKETS,
            "half = x.max() - x.min() / 2",
        ),
    ],
)
def test_a_slip_in_the_steps_is_named_with_its_line(answer, source, slip, line):
    verdict = verdict_on(defined(source), task_for(answer, lengths))
    assert verdict.mistakes == [slip]
    assert f"`{line}`" in verdict.feedback[-1]


def test_the_search_uses_up_no_probe_and_leaves_the_students_data_alone():
    def draw(rng):
        secret = rng.uniform(5, 9)
        return {"ask": Probe(lambda: secret, max_calls=1), "b": rng.uniform(1, 2)}

    task = task_for(lambda ask, b: 7 * (ask() - b) / 2, draw)
    function = defined("seen = []\ndef f(ask, b):\n seen.append(b)\n return 7 * (ask() - b / 2)")
    verdict = verdict_on(function, task)
    assert verdict.mistakes == [BRACKETS]
    assert len(function.__globals__["seen"]) == len(verdict.cases)


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "return spin()",
        "return 10 ** 10 ** 10",
        "return np.arange(0, 1e9, 0.5)",
        "return [0] * 10**10",
        "return sum(1 for _ in iter(int, 1))",
    ],
)
def test_a_variant_that_would_run_away_is_stopped(body):
    function = defined("def spin():\n while True: pass\ndef f():\n return spin")
    assert "TooCostly" in call_answer(variant_of(function, f"def f():\n {body}"), {}, []).value


@pytest.mark.parametrize(
    ("answer", "draw", "body", "most_digits"),
    [
        (lambda x: x.mean(), lengths, "def f(x): return np.quantile(x, 0.3)", 12),
        (lambda a, b, c: a / b + c, numbers, "def f(a, b, c): return a + b + c", 9),
    ],
)
def test_with_no_known_cause_a_small_failing_call_is_shown(answer, draw, body, most_digits):
    function = defined(body)
    verdict = verdict_on(function, task_for(answer, draw))
    call, returned = re.search(r"`(.+)`\nYours returns (.+), which", verdict.feedback[-1]).groups()
    got, expected = (eval(call, {"np": np, "f": f}) for f in (function, answer))
    assert ast.literal_eval(returned) == pytest.approx(got, rel=1e-5) != expected
    assert len(re.findall(r"\d", call)) <= most_digits
    assert f"{expected:.4g}" not in verdict.feedback[-1]
    assert not verdict.mistakes and call not in " ".join(verdict.discreet_feedback)


def test_the_search_prints_nothing_even_below_python(capfd):
    task = task_for(lambda x: x.mean(), lengths)
    verdict_on(defined("def f(x): return np.polyfit(np.log(x / 2 - 1), x, 1)[0]"), task)
    assert capfd.readouterr() == ("", "")


def test_a_hidden_input_is_never_shown_and_a_function_without_source_is_still_marked():
    task = replace(task_for(lambda a, b, c: a / c, numbers), hidden=["c"])
    verdict = verdict_on(eval("lambda a, b: a"), task)
    assert "c=" not in " ".join(verdict.feedback) and "no mistake we know" in verdict.feedback[-1]


BEST = """def f(x):
 best, where = math.inf, 0
 for n in range(len(x)):
  if x[n] < 200:
   continue
  if x[n] < best:
   best = x[n]
   where = n
 return where
"""
ROWS = """def f(x):
 totals = []
 for row in x.reshape(20, 10):
  total = 0
  for one in row:
   total += one
  while total > 1000:
   total /= 2
  totals.append(total)
 return totals
"""


@pytest.mark.parametrize(
    ("right", "old", "new", "slip", "line"),
    [
        (BEST, "continue", "break", STATEMENT, "break"),
        (BEST, "   best = x[n]\n", "", NOT_UPDATED, "if x[n] < best:"),
        (BEST, "   where = n", "  where = n", MISPLACED, "where = n"),
        (BEST, "best, where = math.inf, 0", "best = 0\n where = 0", NUMBER, "best = 0"),
        (ROWS, "while", "if", STATEMENT, "if total > 1000:"),
        (ROWS, "+= one", "= one", STATEMENT, "total = one"),
        (ROWS, "  totals.append", " totals.append", MISPLACED, "totals.append(total)"),
        (ROWS.replace("[]", "[]\n total = 0"), "\n  total = 0", "", MISPLACED, "total = 0"),
    ],
)
def test_a_slip_in_a_loop_is_named_with_its_line(right, old, new, slip, line):
    verdict = verdict_on(defined(right.replace(old, new)), task_for(defined(right), lengths))
    assert verdict.mistakes == [slip]
    assert f"`{line}`" in verdict.feedback[-1]


def test_an_unused_argument_is_named_only_if_the_result_depends_on_it():
    task = task_for(lambda a, b, c: a * math.sin(b), numbers)
    said = " ".join(verdict_on(defined("def f(a, b, c): return a * 0.37"), task).feedback)
    assert "never uses `b`" in said and "never uses `c`" not in said


def test_a_right_answer_that_alters_its_input_keeps_its_marks_and_is_told():
    task = task_for(lambda x: 2 * x.sum(), lengths)
    careless = verdict_on(defined("def f(x):\n x *= 2\n return x.sum()"), task)
    assert careless.points == 2 and "changes its input `x`" in careless.feedback[0]
    assert not verdict_on(defined("def f(x):\n x = x * 2\n return x.sum()"), task).feedback


def test_a_known_mistake_comes_before_a_slip_that_may_be_behind_it():
    known = Mistake("scaled one term", lambda a, b, c: a - b / c, "Scale both terms.")
    task = replace(task_for(lambda a, b, c: (a - b) / c, numbers), mistakes=[known])
    *_, first, second = verdict_on(defined("def f(a, b, c): return a - b / c"), task).feedback
    assert first == known.message
    assert "may be a slip" in second and "Brackets" in second


@pytest.mark.parametrize("back", ["1008", "1008 - 1", "1008 + 2"])
def test_a_policy_that_falls_short_is_not_blamed_on_its_arithmetic(back):
    source = f"""def f(run_step, last_week_rps, steps, capacity_rps, cold_start_steps):
    seen, asked = list(last_week_rps), []
    for step in range(steps):
        i = len(seen) - {back}
        asked.append(math.ceil(1.2 * seen[i] / capacity_rps))
        seen.append(run_step(step, asked[-1]))
    return asked"""
    verdict = verdict_on(defined(source), find_task("rent_or_reserve.scaling_policy"))
    assert verdict.points == 0
    assert "len(seen)" not in " ".join(verdict.feedback)


@pytest.mark.parametrize(("inner", "is_offered"), [("row", True), ("rows", False)])
def test_a_second_loop_is_taken_for_an_inner_one_only_if_it_uses_the_first(inner, is_offered):
    source = f"def f(rows):\n for row in rows:\n  print(row)\n for x in {inner}:\n  print(x)"
    messages = [attempt[1] for attempt in misplaced_lines(ast.parse(source).body[0])]
    assert any("outside the loop" in message for message in messages) == is_offered
