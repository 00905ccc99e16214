"""From an order to its mark. Every remark is a fact that a replay showed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from autograder.capstone.commission import Commission, commission_for
from autograder.capstone.replay import (
    GPUS_IN_A_NODE,
    MOST_NODES,
    SPARES,
    Layout,
    Order,
    cheapest,
    cheapest_for,
    counted_alone,
    holds,
    layouts_of,
    replay,
)
from autograder.capstone.traffic import (
    MEAN_SHARE,
    heavy_stretch,
    requests_of,
    rush,
    unseen_loads,
    worst_day,
)
from autograder.capstone.workings import sized_for_enough, slips_in
from autograder.checking.task import Finding, Grade
from gpuplan.capacity.idle import idle_obstacle
from gpuplan.hardware.layouts import obstacle

KEYS = ("gpu", "tp", "precision", "nodes")
# The share of the points for an order that holds, by its bill over the cheapest that does.
SHARE_BY_COST = {1.25: 1.0, 1.5: 0.8, 2.0: 0.6, 3.0: 0.3}
SHARE_WITH_NO_SPARE = SHARE_WITH_NO_BAD_DAY = 0.4  # of what it would have earned by its cost
WORTH_A_REMARK = 1.1  # a bill this many times what it could be


class Unreadable(Exception):
    """The order cannot be sent to the supplier. The argument is a `Finding`."""


def review(result: Any, student_id: str) -> Grade:
    commission = commission_for(student_id)
    try:
        order = _order(result, commission)
    except Unreadable as problem:
        return Grade(0, problem.args)
    ratio = order.usd_per_month / cheapest_for(commission).usd_per_month
    share = next((share for most, share in SHARE_BY_COST.items() if ratio <= most), 0)
    if not holds(order.layout, order.nodes - SPARES, unseen_loads(commission)):
        kept, findings = _why_it_fails(order)
        return Grade(kept * share, _with_workings(findings, result, commission), _outcome(order))
    over = f"{ratio - 1:.0%} more than the cheapest order that holds"
    cost = over if ratio > 1.005 else "as cheap as can be"
    summary = f"The order holds. {_outcome(order)} That is {cost}."
    if not holds(order.layout, order.nodes - SPARES, [worst_day(commission)]):
        summary += f" {TIGHT}"
    findings = _why_it_is_dear(order) if share < 1 else []
    return Grade(share, _with_workings(findings, result, commission), summary)


def _with_workings(found: list[Finding], result: Any, commission: Commission) -> list[Finding]:
    """The student's own figures say more surely than a replay whether the margins were right."""
    of_margins = {NO_SPARE, NO_BAD_DAY, NO_GROWTH, UNDER_THE_RUSH, FAR_TOO_SMALL, PADDED}
    if slips := list(slips_in(result, commission)):
        guessed = of_margins | {BY_THROUGHPUT, GPUS_AS_NODES}
        return slips + [finding for finding in found if finding not in guessed]
    if sized_for_enough(result, commission) and of_margins.intersection(found):
        return [WRONG_CAPACITY, *(finding for finding in found if finding not in of_margins)]
    return found


def _order(result: Any, commission: Commission) -> Order:
    def refuse(name: str, message: str) -> Unreadable:
        return Unreadable(Finding(name, message))

    if not (isinstance(result, dict) and result.keys() >= set(KEYS)):
        raise refuse("no order", f"Return a dict with the keys {', '.join(KEYS)}.")
    gpu, precision = str(result["gpu"]).strip().upper(), str(result["precision"]).strip().lower()
    tp, nodes = result["tp"], result["nodes"]
    if gpu not in commission.usd_per_gpu_month:
        offered = ", ".join(commission.usd_per_gpu_month)
        raise refuse("GPU not on offer", f"`gpu` must be one on your price list: {offered}.")
    if tp not in GPUS_IN_A_NODE:
        raise refuse("no such node", "`tp` is the number of GPUs in one node: 1, 2, 4 or 8.")
    if precision in ("fp8", "fp4", "mxfp4", "int4") and precision not in commission.precisions:
        message = "Your brief rules out that precision. Read what the quality team found."
        raise refuse("precision ruled out", message)
    if precision not in commission.precisions:
        raise refuse("no such precision", '`precision` is that of the weights: "bf16" or "fp8".')
    if nodes not in range(1, MOST_NODES + 1):
        message = f"`nodes` must be a whole number from 1 to {MOST_NODES:,}, with no quotes."
        raise refuse("not a count of nodes", message)
    layout = Layout(commission, gpu, int(tp), precision)
    if why := obstacle(layout.deployment):
        raise refuse("does not fit", f"The model cannot run on that node: {why}.")
    return Order(layout, int(nodes))


def _outcome(order: Order) -> str:
    layout = order.layout
    runs = [replay(layout, order.nodes - SPARES, load) for load in unseen_loads(layout.commission)]
    worst = min(run.goodput for run in runs)
    backlog = "" if all(run.keeps_up for run in runs) else ", and the backlog kept growing"
    return (
        f"Simulated with one node down, goodput in the worst five minutes was {worst:.1%}"
        f"{backlog}. The order costs {order.usd_per_month:,} dollars a month."
    )


def _why_it_fails(order: Order) -> tuple[float, list[Finding]]:
    """The share of its marks that it keeps, and the lightest traffic that is too much for it."""
    layout, commission = order.layout, order.layout.commission
    unseen, working = unseen_loads(commission), order.nodes - SPARES
    if not holds(layout, MOST_NODES, unseen[:1]):
        lengths = requests_of(commission, unseen[0])
        why = idle_obstacle(layout.node, 0, commission.service.slo, lengths)
        return 0, [Finding("too slow at any size", TOO_SLOW.format(why))]
    forecast = heavy_stretch(commission, commission.growth)
    if holds(layout, order.nodes, unseen):
        # Leaving out the bad day can cost just one node too.
        as_forecast = holds(layout, working, [forecast])
        return SHARE_WITH_NO_SPARE, [NO_SPARE, NO_BAD_DAY] if as_forecast else [NO_SPARE]
    if holds(layout, working, [forecast]):
        return SHARE_WITH_NO_BAD_DAY, [NO_BAD_DAY]
    if not holds(layout, working, [rush(commission)]):
        sampled = heavy_stretch(commission, commission.growth / commission.sampled_one_in)
        if holds(layout, working - 1, [sampled]):
            return 0, [UNDER_THE_RUSH]
        # In a fleet this small, the two slips can give the same order.
        carries_the_mean = holds(layout, working, [rush(commission, MEAN_SHARE)])
        return 0, [FAR_TOO_SMALL, UNDER_THE_RUSH] if carries_the_mean else [FAR_TOO_SMALL]
    found = [NO_GROWTH if holds(layout, working, [heavy_stretch(commission)]) else NO_HEAVY_STRETCH]
    if replay(layout, working, unseen[0]).keeps_up:
        found.append(BY_THROUGHPUT)
    return 0, found


def _why_it_is_dear(order: Order) -> list[Finding]:
    """What is wrong with the number of nodes and with their kind, the costlier fault first."""
    lean = cheapest([order.layout]) or order
    of_number, of_kind = list(_too_many(order, lean)), list(_wrong_kind(lean))
    best = cheapest_for(order.layout.commission)
    if order.nodes / lean.nodes > lean.usd_per_month / best.usd_per_month:
        return of_number + of_kind
    return of_kind + of_number


def _too_many(order: Order, lean: Order) -> Iterator[Finding]:
    layout = order.layout
    if order.nodes <= WORTH_A_REMARK * lean.nodes:
        return
    alone = counted_alone(layout, worst_day(layout.commission)) or lean
    if layout.tp > 1 and 0.95 <= order.nodes / (layout.tp * lean.nodes) <= 1.25:
        yield GPUS_AS_NODES
    elif order.nodes > alone.nodes + 1:
        yield PADDED
    if order.nodes <= WORTH_A_REMARK * alone.nodes:
        yield COUNTED_ALONE


def _wrong_kind(lean: Order) -> Iterator[Finding]:
    layout, commission = lean.layout, lean.layout.commission
    near_best_usd = WORTH_A_REMARK * cheapest_for(commission).usd_per_month
    if lean.usd_per_month <= near_best_usd:
        return
    # The smallest change of layout that comes near the cheapest.
    offered = layouts_of(commission)
    same_gpu = [other for other in offered if other.gpu == layout.gpu]
    resized = (
        cheapest(other for other in same_gpu if replace(other, tp=layout.tp) == layout) or lean
    )
    if resized.usd_per_month <= near_best_usd:
        yield OTHER_SIZE
        return
    if (best := cheapest(same_gpu)) and best.usd_per_month <= near_best_usd:
        yield OTHER_PRECISION
        return
    yield OTHER_GPU
    if WORTH_A_REMARK * resized.usd_per_month < lean.usd_per_month:
        yield OTHER_SIZE
    if layout.precision != cheapest_for(commission).layout.precision:
        yield OTHER_PRECISION


TIGHT = (
    "It has little room, though. The unseen days are a little easier than the worst that your "
    "brief tells of, and on that day it would miss the promise. Chance in the log can explain a "
    "node or two. Before you write your defence, check that you allowed for all the growth until "
    "the next order arrives, a bad day and a spare."
)
TOO_SLOW = "No number of these nodes can keep the promise: {}. Try another kind of node."
NO_SPARE = Finding(
    "no spare",
    "It holds with every node working, so it is one node short. Did you round up, and add a spare?",
)
NO_BAD_DAY = Finding(
    "no room for a bad day",
    "It carries a day that comes in exactly as forecast, and fails on one that comes in above. "
    "What does your brief say about forecasts?",
)
NO_GROWTH = Finding(
    "too little growth",
    "It carries all of today's traffic, but not what that will have grown to. This fleet must "
    "last until the next order can arrive. How many months away is that, with delivery?",
)
NO_HEAVY_STRETCH = Finding(
    "missed the heaviest stretch",
    "It carries the five minutes with today's most requests, but another stretch has more "
    "work. Plot tokens a second over the day, and test your node "
    "on the lengths of the hardest stretch, rather than on those of the whole log.",
)
BY_THROUGHPUT = Finding(
    "sized by throughput",
    "If you did allow for that, look at your figure for one node. The fleet keeps up but answers "
    "late, as it would if you had used peak throughput in place of capacity at the SLO.",
)
UNDER_THE_RUSH = Finding(
    "sized for a mean rate",
    "It fails even in today's busiest five minutes. Did you size it for a mean over hours or days? "
    "The promise is for any five minutes.",
)
FAR_TOO_SMALL = Finding(
    "far too small",
    "It could carry only a small part of today's traffic. Does the log hold every request?",
)
WRONG_CAPACITY = Finding(
    "wrong capacity",
    "Your rate and your spare are right, so the fault is in how many nodes you took that rate to "
    "need. Check the SLO that you tested: `itl_ms` is 1,000 divided by the tokens a second, and "
    "`ttft_ms` is in milliseconds. Use the lengths of the hardest stretch, and capacity at the SLO "
    "rather than peak throughput. Then round up, and count the spare in `nodes`.",
)
PADDED = Finding(
    "padded",
    "Fewer of these same nodes would hold. Does each of your margins have a reason in this brief? "
    "(70% was another service's target.) Did you pair the highest request rate with lengths from "
    "another time of day? When you have checked both, `simulate` the whole fleet.",
)
COUNTED_ALONE = Finding(
    "did not replay the fleet",
    "Dividing by one node's capacity is a sound start, but it buys more of these nodes than you "
    "need. Nodes behind one router share out chance clumps of requests, so each carries more than "
    "it would alone. Use `simulate` to find the fewest that hold.",
)
GPUS_AS_NODES = Finding(
    "counted GPUs as nodes",
    "That is about the number of GPUs that you need. `nodes` counts copies of the model, each of "
    "which has `tp` GPUs.",
)
OTHER_SIZE = Finding(
    "wrong size of node",
    "Another number of these GPUs in each node would cost less. Too few leave little room for "
    "the KV cache, and too many spend their time talking to each other.",
)
OTHER_PRECISION = Finding(
    "wrong precision",
    "Another precision, which your brief allows, would cost less.",
)
OTHER_GPU = Finding(
    "wrong GPU",
    "Another GPU on your list would cost less. Compare the bills for whole fleets at your own "
    "prices: the cheapest GPU and the fastest are both only guesses.",
)
