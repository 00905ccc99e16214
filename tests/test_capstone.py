"""Lesson 18's check. `python -m tools.capstone` runs the first two tests on many more ids."""

import pytest

from autograder.capstone.brief import commission_notes
from autograder.capstone.commission import SERVICES, commission_for
from autograder.capstone.replay import cheapest_for, counted_alone
from autograder.capstone.review import TIGHT, review
from autograder.capstone.traffic import log_for, requests_of, unseen_loads, worst_day
from gpuplan.simulator.serving import simulate
from gpuplan.slo import goodput
from tools.capstone import facts_in, solved, wrong_turns

ID = "s1"


def test_the_worked_solution_earns_full_marks_from_another_brief_and_log():
    assert commission_for(ID).service != commission_for("").service
    grade = review(solved(ID), ID)
    assert grade.share == 1 and not grade.findings


def test_a_slip_in_the_stated_figures_is_named_though_the_order_earns_full_marks():
    commission = commission_for(ID)
    order, bad_day = cheapest_for(commission).as_answer(), 1 + commission.worst_overshoot
    today_rps = 0.6 * commission.rush_rps
    for stated, words in [
        ({"sized_for_rps": today_rps * bad_day}, "leave out growth"),
        ({"sized_for_rps": today_rps * commission.growth}, "above its forecast"),
        ({"sized_for_rps": today_rps / 3}, "fewer requests a second"),
        ({"spares": 0}, "no spare"),
    ]:
        grade = review(order | stated, ID)
        assert grade.share == 1 and words in grade.findings[0].message


def test_with_the_right_rate_and_spare_a_wrong_count_is_put_down_to_capacity():
    commission = commission_for(ID)
    rate_rps = 0.6 * commission.rush_rps * commission.growth * (1 + commission.worst_overshoot)
    order = cheapest_for(commission).as_answer() | {"spares": 1, "sized_for_rps": rate_rps}
    for factor in (0.8, 2.5):
        grade = review(order | {"nodes": round(factor * order["nodes"])}, ID)
        assert grade.findings[0].name == "wrong capacity"


def test_each_wrong_turn_is_named_and_loses_marks():
    turns = list(wrong_turns(ID))
    assert len(turns) >= 10
    for slip, finding, order in turns:
        grade = review(order.as_answer(), ID)
        assert finding in [each.name for each in grade.findings], slip
        assert grade.share < 1, slip


def test_the_cheapest_order_holds_in_a_plain_replay_and_one_node_fewer_does_not():
    commission = commission_for(ID)
    best, slo = cheapest_for(commission), commission.service.slo

    def worst_goodput(nodes):
        days = (requests_of(commission, load) for load in unseen_loads(commission))
        runs = (simulate(requests, best.layout.node, nodes=nodes) for requests in days)
        return min(goodput(run[run.arrival_s > 300], slo) for run in runs)

    assert worst_goodput(best.nodes - 1) >= slo.goodput > worst_goodput(best.nodes - 2)


def test_a_count_from_one_nodes_capacity_is_told_from_padding_and_from_a_tight_order():
    commission = commission_for(ID)
    best = cheapest_for(commission)
    alone = counted_alone(best.layout, worst_day(commission))
    counted = review(alone.as_answer(), ID)
    assert [each.name for each in counted.findings] == ["did not replay the fleet"]
    assert TIGHT not in counted.summary
    tight = review(best.as_answer(), ID)
    assert tight.share == 1 and TIGHT in tight.summary


def test_a_huge_fleet_earns_nothing_and_spelling_costs_nothing():
    order = cheapest_for(commission_for(ID)).as_answer()
    assert review(order | {"nodes": 1000}, ID).share == 0
    untidy = {"gpu": f" {order['gpu'].lower()}", "precision": order["precision"].upper()}
    assert review(order | untidy | {"nodes": float(order["nodes"])}, " S 1").share == 1


@pytest.mark.parametrize(
    "change",
    [{"gpu": "A100"}, {"tp": 3}, {"tp": [1]}, {"precision": 8}, {"nodes": 7.5}, {"nodes": "9"}],
)
def test_an_order_that_cannot_be_placed_names_the_key(change):
    order = {"gpu": "B200", "tp": 2, "precision": "bf16", "nodes": 9}
    grade = review(order | change, ID)
    assert grade.share == 0 and f"`{next(iter(change))}`" in grade.findings[0].message


def test_every_brief_states_its_commission_and_briefs_differ():
    ids = [f"student{number}" for number in range(200)]
    briefs = [commission_notes(one).text for one in ids]
    assert len(set(briefs)) == len(ids)
    assert {commission_for(one).service for one in ids} == set(SERVICES)
    for one, brief in zip(ids, briefs, strict=True):
        commission, facts = commission_for(one), facts_in(brief)
        assert facts["slo"] == commission.service.slo
        assert facts["prices_usd"] == commission.usd_per_gpu_month
        assert tuple(facts["precisions"]) == commission.precisions
        assert facts["growth_per_month"] == pytest.approx(commission.growth_per_month)


def test_a_log_is_the_same_each_time_and_holds_the_sampled_rush():
    log, commission = log_for(ID), commission_for(ID)
    assert log.equals(log_for(ID)) and log.arrival_s.is_monotonic_increasing
    in_rush = (log.arrival_s % 86_400).between(11 * 3600 + 1200, 11 * 3600 + 2400)
    rate_rps = commission.sampled_one_in * in_rush.sum() / (5 * 1200)
    assert rate_rps == pytest.approx(commission.rush_rps, rel=0.03)
