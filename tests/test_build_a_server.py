"""Lesson 15's scheduler against the reference one, and what its checks say of wrong schedules."""

import ast
import re

import numpy as np
import pytest

from autograder import check
from autograder.checking.call import arguments_for, call_answer
from autograder.checking.judge import mark
from autograder.checking.plain import to_plain
from autograder.exercises import tasks_of
from gpuplan.lessons import build_a_server as show
from gpuplan.lessons.build_a_server import schedules
from gpuplan.lessons.build_a_server.schedules import Requests, trace_from
from gpuplan.scheduling import Server, budget_for_gap, chunked_ttft_ms, toy_step_ms
from gpuplan.simulator.node import Node, StepTime
from gpuplan.simulator.reference import PlainNode, Request
from tools.course.layout import SOLUTIONS

LESSON = ast.parse((SOLUTIONS / "15_build_a_server.py").read_text(encoding="utf-8"))
SOURCES = {node.name: ast.unparse(node) for node in LESSON.body if type(node) is ast.FunctionDef}
TASKS = {task.name: task for task in tasks_of("build_a_server").values()}
AMPLE = 10_000


def solution(name, old="", new=""):
    assert old in SOURCES[name]
    namespace = {}
    exec(f"from __future__ import annotations\n{SOURCES[name].replace(old, new, 1)}", namespace)
    return namespace[name]


@pytest.mark.parametrize(
    ("name", "limits"),
    [("one_at_a_time", 0), ("continuous_batching", 1), ("chunked_prefill", 2), ("with_memory", 3)],
)
@pytest.mark.parametrize("seed", range(10))
def test_the_lessons_scheduler_gives_the_references_token_times(name, limits, seed):
    rng = np.random.default_rng(seed)
    gaps_ms, prompts, outputs = (rng.integers(1, most, 30) for most in (120, 60, 12))
    requests = Requests(gaps_ms.cumsum().tolist(), prompts.tolist(), outputs.tolist())
    drawn = rng.integers((2, 8, 70), (7, 40, 200)).tolist()[:limits]
    places, budget, cache_tokens = drawn + [1, AMPLE, AMPLE][limits:]
    node = Node(
        name="toy",
        gpus=1,
        origin="assumed",
        context_limit_tokens=AMPLE,
        max_running=places,
        token_budget=budget,
        kv_blocks=cache_tokens,
        block_tokens=1,
        reserve_output=True,
        step=StepTime(tokens=(0,), ms=(10,), prefill_token_us=1000, decode_token_us=1000),
    )
    served = [Request(1000 * ms, *lengths) for ms, *lengths in zip(*requests, strict=True)]
    PlainNode(node).serve(served)

    schedule = solution(name)(*requests, toy_step_ms, *drawn)
    trace = trace_from(schedule, requests, toy_step_ms, {})
    for number, request in enumerate(served):
        assert [1000 * ms for ms in trace.token_times_ms(number)] == request.token_times_us


def test_static_batches_last_as_long_as_their_longest_outputs():
    outputs = np.random.default_rng(0).integers(1, 50, (5, 4))
    steps = solution("static_batches")([0] * 20, [9] * 20, outputs.ravel(), toy_step_ms, 4)
    assert len(steps) == outputs.max(axis=1).sum()


def test_the_formula_for_a_chunked_prompt_is_what_the_scheduler_does():
    budget = budget_for_gap(gap_limit_ms=42, fixed_ms=10, tokens_per_ms=1)
    requests = Requests([0, 0, 0, 13], [1, 1, 1, 100], [20, 20, 20, 1])
    schedule = Server(*requests, toy_step_ms, places=4, token_budget=budget).schedule()
    trace = trace_from(schedule, requests, toy_step_ms, {})
    assert trace.longest_gap_ms(0) == 42
    assert trace.ttft_ms(3) == chunked_ttft_ms(100, budget, 3, fixed_ms=10, tokens_per_ms=1)


@pytest.mark.parametrize(
    "task", [task for task in TASKS.values() if task.verify], ids=lambda task: task.name
)
def test_a_wrong_schedule_is_faulted_at_its_first_wrong_step(task):
    rng = np.random.default_rng(0)
    for inputs in (task.draw(rng) for _ in range(8)):
        right = task.answer(**arguments_for(inputs))
        for mistake in task.mistakes:
            wrong = mistake.wrong(**arguments_for(inputs))
            fault = task.verify(to_plain(wrong), **inputs)
            differing = [n for n, (a, b) in enumerate(zip(right, wrong, strict=False)) if a != b]
            if wrong == right:
                assert fault is None
            elif differing:
                assert f"`steps[{differing[0]}]`" in fault and re.search(r"The \w+ rule", fault)
            else:
                assert re.search("right so far|already finished", fault)


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("one_at_a_time", "waiting or running", "waiting", "stop before request 5"),
        ("one_at_a_time", "(clock_ms, work)", "work", "is not a step"),
        ("one_at_a_time", "waiting.pop(0)", "waiting[0]", "already finished|never ends"),
        ("one_at_a_time", "done[r] += work[r]", "pass", "keeps reading a prompt"),
        ("one_at_a_time", "done[r] < size[r]", "True", "should have left"),
        ("one_at_a_time", "run_step(work)", "10 + sum(work.values())", "slower than the lesson's"),
        ("static_batches", "(clock_ms, work)", "(clock_ms, {0: 1})", "share one dict"),
        ("chunked_prefill", "budget_left -= chunk", "token_budget -= chunk", "never renewed"),
        ("with_memory", "for r in running)", "for r in range(waiting[0]))", "give all of it back"),
        ("one_at_a_time", "done[r] += work[r]", "done[r] += 1", "already finished"),
        ("static_batches", "<= clock_ms", "< clock_ms", "Compare with `<=`"),
        ("continuous_batching", "if not running", "if waiting", "Jump only when nobody"),
        ("continuous_batching", "waiting.pop(0)", "waiting.pop()", "order rule"),
        ("chunked_prefill", "budget_left -= chunk", "budget_left = 0", "budget rule"),
        (
            "chunked_prefill",
            "token_budget - len(work)",
            "token_budget - len(running)",
            "budget rule",
        ),
        ("with_memory", "> cache_tokens", ">= cache_tokens", "fill the cache exactly"),
        ("with_memory", "size[r] for r in running", "size[r] for r in running[1:]", "memory rule"),
    ],
)
def test_a_slip_in_the_lessons_code_is_explained(name, old, new, said):
    function, task = solution(name, old, new), TASKS[name]
    verdict = mark(
        task, lambda inputs: call_answer(function, inputs, task.library), np.random.default_rng(0)
    )
    assert verdict.points < task.points and re.search(said, " ".join(verdict.feedback))


def test_a_loop_that_runs_no_steps_is_stopped(capsys):
    stuck = solution("continuous_batching", "running.append(waiting.pop(0))", "pass")
    notebook = {"check": check, "continuous_batching": stuck}
    assert eval("check('build_a_server.continuous_batching')", notebook) == 0
    assert "never ends" in capsys.readouterr().out


@pytest.mark.parametrize(
    "sentence_of",
    [lambda stuck: show.watch(stuck).caption, lambda stuck: show.replays(stuck).whose],
    ids=["watch", "replays"],
)
def test_the_view_and_the_replays_stop_that_loop_too(sentence_of):
    said = sentence_of(solution("with_memory", "running.append(waiting.pop(0))", "pass"))
    assert "never ends: with_memory was stopped" in said and "stands in" in said


def test_a_long_run_is_not_taken_for_a_stuck_one(monkeypatch):
    monkeypatch.setattr(schedules, "MOST_LINES_IN_A_STEP", 200)  # the whole run takes thousands
    assert "stands in" not in show.watch(solution("with_memory")).caption


def test_the_view_shows_the_students_own_steps_and_says_when_it_cannot():
    def static_batches(*_arguments):
        raise NotImplementedError

    ours = show.toy_trace("static_batches")
    blank = show.watch(static_batches)
    assert blank.trace == ours and "Until you have answered" in blank.caption
    stuck = show.watch(solution("static_batches", "done[r] += work[r]", "pass"))
    assert stuck.trace == ours and "had not finished" in stuck.caption
    wrong = show.watch(solution("static_batches", "< places", "< 1"))
    assert wrong.trace.steps == show.toy_trace("one_at_a_time").steps
    assert "stands in" not in wrong.caption
