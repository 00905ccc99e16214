"""Lesson 12: the audit's plans tell each condition apart."""

import linecache

import numpy as np
import pytest

from autograder.audit import FAULTS, draw_page
from autograder.checking.call import arguments_for
from autograder.checking.cases import cases_for
from autograder.checking.judge import judge
from autograder.exercises.cross_check import AUDIT
from tools.course.generate import solved_notebook
from tools.course.steady import outcome_of, solutions_in

SOLUTIONS = solutions_in("12_cross_check", solved_notebook("12_cross_check"))
AUDIT_SOURCE = "".join(linecache.getlines(SOLUTIONS["audit"].__code__.co_filename))


@pytest.fixture(scope="module")
def draws():
    return [cases_for(AUDIT, np.random.default_rng(seed)) for seed in range(2)]


def verdicts(draws, old, new):
    """On the lesson's audit, with one piece of its code changed."""
    assert AUDIT_SOURCE.count(old) == 1
    namespace = dict(SOLUTIONS)
    exec(AUDIT_SOURCE.replace(old, new), namespace)

    def answer(case):
        return namespace["audit"](**arguments_for(case.inputs, AUDIT.hidden))

    return [judge(AUDIT, cases, [outcome_of(answer, case) for case in cases]) for cases in draws]


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        ("> 365 and", "> 365 or", "an old log, or no review"),
        ('page["users_wait"] and', 'page["users_wait"] or', "busy, or users waiting"),
        (") ** lead_months", " * lead_months)", "growth that does not compound"),
        ('page["log_age_days"] > 365 and', "", "no review is enough"),
        ('and page["review_in_weeks"] is None', "", "an old log is enough"),
        ('page["users_wait"] and', "", "busy batch work is a fault"),
        (">= 0.9", "> 0.9", "exactly 90% is sound"),
        ("goodput <", "goodput <=", "just meeting the target is a miss"),
        ("> most_explained", "!= most_explained", "only staged rounding is sound"),
        ("abs(", "(", "any length under the median is a fault"),
        ("> 365", "> 30", None),
        (">= 0.9", ">= 0.8", None),
        (' + page["spares"]', "", None),
    ],
)
def test_an_audit_with_one_wrong_condition_loses_that_key_on_every_draw(draws, old, new, mistake):
    for verdict in verdicts(draws, old, new):
        assert verdict.points == 3.5
        assert mistake is None or verdict.mistakes == [mistake]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("WEEKS_PER_MONTH", "4"),
        ("WEEKS_PER_MONTH", "4.5"),
        ("> 365", ">= 366"),
        (
            "tokens_off_median <= median_tokens / 10",
            'page["tested_prompt_tokens"] < 0.9 * page["prompt_mean_tokens"]',
        ),
        ("> most_explained", "> 1.1 * most_explained"),
    ],
)
def test_a_fair_variation_of_the_audit_passes(draws, old, new):
    assert [verdict.points for verdict in verdicts(draws, old, new)] == [4, 4]


@pytest.mark.parametrize("fault", [*FAULTS, None])
def test_a_drawn_plan_has_the_fault_that_was_asked_for_and_no_other(fault):
    rng = np.random.default_rng(0)
    for _ in range(300):
        found = SOLUTIONS["audit"](**draw_page(rng, fault).as_dict())
        assert [name for name in FAULTS if found[name]] == ([fault] if fault else [])
