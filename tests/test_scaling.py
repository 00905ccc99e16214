"""Lesson 17's trial of a scaling policy: sound ones pass, and each wrong turn is told apart."""

import numpy as np
import pytest
from numpy.random import default_rng

from autograder.checking.call import arguments_for, call_answer
from autograder.checking.judge import mark
from autograder.exercises.rent_or_reserve.scaling import SCALING_POLICY, STANDING_WEEKS, policy
from gpuplan import renting
from gpuplan.errors import InputError
from gpuplan.scaling import DAY_STEPS, WEEK_STEPS, Trial

FRESH_WEEKS = [SCALING_POLICY.draw(default_rng(seed)) for seed in range(25)]
WEEKS = STANDING_WEEKS + FRESH_WEEKS


def faults(method, weeks=WEEKS):
    return [SCALING_POLICY.verify(method(**arguments_for(week)), **week) for week in weeks]


def earlier(lag_steps):
    return lambda seen, ahead: max(seen[-lag_steps : ahead - lag_steps])


def latest(seen, _ahead):
    return seen[-1]


def trend(seen, ahead):
    return seen[-1] + ahead * (seen[-1] - seen[-3]) / 2


SOUND = {
    "yesterday": (earlier(DAY_STEPS), 0.25),
    "last week": (earlier(WEEK_STEPS), 0.2),
    "now or yesterday": (lambda seen, ahead: max(seen[-1], seen[ahead - 1 - DAY_STEPS]), 0.15),
    "the rise": (lambda seen, ahead: max(seen[-1], trend(seen, ahead)), 0.25),
    "the last step's rise": (lambda s, ahead: s[-1] + ahead * max(s[-1] - s[-2], 0), 0.25),
    "the growth": (lambda s, ahead: s[-1] * max(s[-1] / s[-3], 1) ** (ahead / 2), 0.2),
}
SIGNS = ["too little margin", "cold start", "too soon", "holds the peak", "too large", "divide"]
SIGNS += ["which loads"]
WRONG = {
    "reacts": (latest, 0.25, ["cold start"]),
    "reacts, and waits to shrink": (lambda seen, _: max(seen[-6:]), 0.2, ["cold start"]),
    "reacts with a wide margin": (latest, 0.4, ["cold start"]),
    "reacts with a huge margin": (latest, 1, ["too large"]),
    "no margin": (lambda s, n: earlier(DAY_STEPS)(s, n) * s[-1] / s[-145], 0, ["too little"]),
    "follows the fall": (trend, 0.2, ["too soon"]),
    "holds the peak": (lambda seen, _: max(seen[:DAY_STEPS]), 0.25, ["holds the peak"]),
    "reads a load that never changes": (lambda seen, _: seen[WEEK_STEPS - 1], 0.2, ["which loads"]),
    "takes a day for 24 steps": (earlier(24), 0.2, ["which loads"]),
    "asks for requests": (lambda seen, _: 5 * seen[-1], 0, ["divide"]),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_policy_passes_every_week(name):
    assert faults(policy(*SOUND[name])) == [None] * len(WEEKS)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_turn_is_named_by_what_it_does(name):
    forecast, margin, (sign,) = WRONG[name]
    for fault in faults(policy(forecast, margin), STANDING_WEEKS):
        assert sign in fault
        if name != "follows the fall":  # which is also late, by a little, in the morning
            assert sum(each in fault for each in SIGNS) == 1, fault


@pytest.mark.parametrize("name", SOUND)
def test_a_policy_right_at_a_limit_passes_every_fresh_week(name):
    forecast, sound = SOUND[name]
    for failing in (0, 1):
        passing = sound
        for _ in range(10):
            middle = (passing + failing) / 2
            if any(faults(policy(forecast, middle), STANDING_WEEKS)):
                failing = middle
            else:
                passing = middle
        assert any(faults(policy(forecast, failing), STANDING_WEEKS))
        assert not any(faults(policy(forecast, passing)))


def replaying(nodes):
    def replay(run_step, **_):
        for step, count in enumerate(nodes):
            run_step(step, count)
        return nodes

    return replay


def test_nodes_that_were_memorized_fail_every_fresh_week():
    for week in STANDING_WEEKS:
        needed = week["trial"].run_of([0] * WEEK_STEPS).needed
        coming = np.max([np.roll(needed, -ahead) for ahead in range(3)], axis=0)
        for margin in (1, 1.1, 1.2, 1.3):
            replay = replaying(np.ceil(margin * coming).tolist())
            assert faults(replay, [week]) == [None]
            assert all(faults(replay, FRESH_WEEKS))


def test_memorizing_the_standing_weeks_earns_nothing():
    known = {w["last_week_rps"][0]: SCALING_POLICY.answer(**arguments_for(w)) for w in WEEKS[:2]}

    def remembered(run_step, last_week_rps, **week):
        if last_week_rps[0] in known:
            return replaying(known[last_week_rps[0]])(run_step)
        return replaying(next(iter(known.values())))(run_step)

    assert not any(faults(remembered, STANDING_WEEKS))
    verdict = mark(SCALING_POLICY, lambda given: call_answer(remembered, given, []), default_rng(0))
    assert verdict.points == 0 and "of requests missed" in verdict.feedback[0]
    assert len(verdict.cases) == 4  # each costs the grader a thousand calls between processes


def test_a_policy_that_looks_at_the_loads_first_earns_nothing():
    def peeking(run_step, steps, capacity_rps, **_):
        loads = np.array([run_step(step, 0) for step in range(steps)])
        coming = np.max([np.roll(loads, -ahead) for ahead in range(3)], axis=0)
        return np.ceil(1.1 * coming / capacity_rps).tolist()

    assert all("before it showed each load" in fault for fault in faults(peeking))


def test_steps_come_in_order_and_nodes_come_whole():
    trial = Trial(np.ones(WEEK_STEPS + 4), capacity_rps=1, cold_start_steps=1)
    with pytest.raises(InputError, match="in order"):
        trial.run_step(2, 1)
    for nodes in (1.5, -1, np.nan):
        with pytest.raises(InputError, match="whole number"):
            trial.run_step(0, nodes)


def test_a_run_worked_by_hand():
    trial = Trial(np.r_[np.zeros(WEEK_STEPS), 4, 4, 10, 4, 4], capacity_rps=4, cold_start_steps=1)
    run = trial.run_of([1, 1, 3, 3, 1])
    assert run.ready.tolist() == [1, 1, 1, 3, 1]
    assert run.missed_share == pytest.approx((10 + 4 * 6 / 8) / 26)  # 6 pile up, and 8 are spare
    assert run.cost_ratio == 9 / 7


def test_reacting_step_by_step_is_the_plan_s_autoscaler():
    week = WEEKS[0]
    run = week["trial"].run_of(policy(latest, 0)(**arguments_for(week)))
    paid, ready = renting.autoscale(run.needed, cold_start_steps=2, scale_down_steps=0)
    assert (run.asked[1:] == paid[1:]).all() and (run.ready[3:] == ready[3:]).all()
