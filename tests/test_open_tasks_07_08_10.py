"""The open tasks of lessons 07, 08 and 10 accept methods unlike the lessons' own."""

from datetime import date
from operator import ge, gt

import numpy as np
import pytest

from autograder.checking.call import Outcome, call_answer
from autograder.checking.judge import mark
from autograder.checking.plain import to_plain
from autograder.exercises import find_task
from autograder.exercises.growth_and_lead_time.order import FLEET_FOR
from gpuplan import redundancy
from gpuplan.plan.fleet import Plan
from gpuplan.plan.schedule import make_schedule
from gpuplan.readers.plans import lesson_inputs


def cheapest_by_the_library(needed_nodes, days_between_failures, contracts, allowed_hours):
    offers = []
    for name, terms in contracts.items():
        down = redundancy.down_share(days_between_failures, terms["repair_hours"])
        spares = redundancy.spares_for_target(needed_nodes, down, 1 - allowed_hours / 8760)
        offers.append(((needed_nodes + spares) * terms["usd_per_node"], name, spares))
    _, name, spares = min(offers)
    return name, needed_nodes + spares


def week_by_a_hinge(weekly_peaks_rps):
    weeks, logs = np.arange(len(weekly_peaks_rps)), np.log(weekly_peaks_rps)

    def misfit(week):
        terms = np.c_[np.ones(len(weeks)), weeks, np.maximum(weeks - week, 0)]
        return np.linalg.lstsq(terms, logs, rcond=None)[1][0]

    return min(weeks[2:-2], key=misfit)


def week_where_the_end_lines_cross(weekly_peaks_rps):
    weeks, logs = np.arange(len(weekly_peaks_rps)), np.log(weekly_peaks_rps)
    slope, level = np.polyfit(weeks[:8], logs[:8], 1) - np.polyfit(weeks[-8:], logs[-8:], 1)
    return round(-level / slope)


def week_farthest_from_one_line(weekly_peaks_rps):
    weeks, logs = np.arange(len(weekly_peaks_rps)), np.log(weekly_peaks_rps)
    gaps = logs - np.polyval(np.polyfit(weeks, logs, 1), weeks)
    bend = np.sign(gaps[0] + gaps[-1])
    return int(np.argmin(bend * gaps))


def order_with_30_day_months(fleet_for, peak_rps, growth_per_month, order_days, **given):
    daily = (1 + growth_per_month) ** (1 / 30)
    days = 30 * given["horizon_months"] + 7 * (given["lead_time_weeks"] + given["safety_weeks"])
    fleet = fleet_for(peak_rps * daily ** max(order_days, 0), daily**days)
    return max(fleet - given["nodes_in_service"] - given["nodes_on_order"], 0)


def fleet_by_a_quantile(peaks_rps, growth_factors, capacities_rps, spares, allowed_chance):
    needs = peaks_rps * growth_factors / capacities_rps
    return np.ceil(np.quantile(needs, 1 - allowed_chance)) + spares


def measurement_result_by_result(measurements, days_left, node_usd):
    gains_usd = {"None": 0}
    for name, each in measurements.items():
        unmeasured = max(each["fleets"])
        orders = each["fleets"] if each["days"] <= days_left else [unmeasured]
        gains_usd[name] = np.mean([(unmeasured - n) * node_usd - each["usd"] for n in orders])
    best = max(gains_usd, key=gains_usd.get)
    return best, round(gains_usd[best])


@pytest.mark.parametrize(
    ("task_id", "method"),
    [
        ("redundancy.cheapest_fleet", cheapest_by_the_library),
        ("growth_and_lead_time.week_of_change", week_by_a_hinge),
        ("growth_and_lead_time.week_of_change", week_where_the_end_lines_cross),
        ("growth_and_lead_time.week_of_change", week_farthest_from_one_line),
        ("growth_and_lead_time.nodes_to_order", order_with_30_day_months),
        ("sensitivity.fleet_for_risk", fleet_by_a_quantile),
        ("sensitivity.best_measurement", measurement_result_by_result),
    ],
)
def test_another_sound_method_earns_full_marks(task_id, method):
    task = find_task(task_id)
    for seed in range(5):
        verdict = mark(
            task,
            lambda arguments: Outcome("returned", to_plain(method(**arguments))),
            np.random.default_rng(seed),
        )
        assert verdict.points == task.points, (seed, verdict.feedback)


@pytest.mark.parametrize("current_nodes", [16, 18, 21, 26])
@pytest.mark.parametrize("horizon_months", [1, 3, 6])
def test_the_order_is_the_one_that_the_plan_places(current_nodes, horizon_months):
    inputs = lesson_inputs().varied(
        today=date(2027, 1, 4),
        current_nodes=current_nodes,
        headroom=None,
        horizon_months=horizon_months,
    )
    plan = Plan(inputs, 14)
    nodes = find_task("growth_and_lead_time.nodes_to_order").answer(
        fleet_for=FLEET_FOR.function,
        peak_rps=130,
        growth_per_month=0.08,
        order_days=(plan.timeline.order_date - inputs.today).days,
        horizon_months=horizon_months,
        lead_time_weeks=12,
        safety_weeks=3,
        nodes_in_service=current_nodes,
        nodes_on_order=0,
    )
    assert nodes == make_schedule(plan).first_order.nodes


def ranked_by_looking_up_swings(fleets):
    names = {abs(raised - lowered): name for name, (lowered, raised) in fleets.items()}
    return [names[swing] for swing in sorted(names, reverse=True)]


def ranked_backwards_then_reversed(fleets):
    return sorted(fleets, key=lambda name: abs(fleets[name][1] - fleets[name][0]))[::-1]


def chance_with_the_peaks_overwritten(peaks_rps, growth_factors, capacities_rps, nodes, spares):
    peaks_rps *= growth_factors
    return np.mean(peaks_rps > (nodes - spares) * capacities_rps)


@pytest.mark.parametrize(
    ("task_id", "method", "points"),
    [
        ("sensitivity.ranked", ranked_backwards_then_reversed, 1),
        ("sensitivity.ranked", ranked_by_looking_up_swings, 0.75),
        ("sensitivity.chance_too_small", chance_with_the_peaks_overwritten, 1.5),
    ],
)
def test_a_tie_may_come_in_either_order_but_no_input_may_be_lost(task_id, method, points):
    task = find_task(task_id)
    verdict = mark(task, lambda given: call_answer(method, given, []), np.random.default_rng(0))
    assert verdict.points == points


@pytest.mark.parametrize(
    ("too_small", "too_often", "points", "said"),
    [(gt, gt, 3, ""), (gt, ge, 2.25, "`>`, not `>=`"), (ge, gt, 2.25, "exactly full")],
)
def test_a_fleet_may_be_exactly_full_and_exactly_as_risky_as_allowed(
    too_small, too_often, points, said
):
    def fleet_for_risk(peaks_rps, growth_factors, capacities_rps, spares, allowed_chance):
        working, grown_rps = 1, peaks_rps * growth_factors
        while too_often(too_small(grown_rps, working * capacities_rps).mean(), allowed_chance):
            working += 1
        return working + spares

    task = find_task("sensitivity.fleet_for_risk")
    for seed in range(3):
        rng = np.random.default_rng(seed)
        verdict = mark(task, lambda given: call_answer(fleet_for_risk, given, []), rng)
        assert verdict.points == points and said in " ".join(verdict.feedback)
