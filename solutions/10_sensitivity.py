# %% [markdown]
# # 10 · Which input deserves measuring?
#
# Your plan says 21 nodes, and it goes to finance in a week. It rests on more than a dozen inputs,
# and you are sure of few of them. There is time to measure one properly. Which?
#
# You will find out how far each input can move the fleet, how likely their errors are to make it
# too small, and why the input that moves it most need not be the one to measure. This lesson is
# **exercise D**. It takes about 110 minutes, in three sittings, the last of them on a service of
# your own. Allow up to 175 if Python or the subject is new to you.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
STUDENT_ID = ""  # in a class, put your id between the quotes: it gives you a service of your own
PLAN_FILE = None  # or the path of a plan file for a service you know, such as "my-plan.toml"

# %%
import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from IPython.display import display

from autograder import check, with_answers
from autograder.scenario import plan_for
from autograder.scenario.evidence import evidence_notes
from gpuplan.lessons import sensitivity as show
from gpuplan.plan.risk import Uncertainty, risk
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: one input at a time
#
# A plan turns a few inputs into a **fleet**, which is a number of **nodes**, each one a copy of the
# model with its GPUs. Here is the course's example, planned three times with three different peaks.

# %%
plan = show.example_plan()
show.planned_again(plan)

# %% [markdown]
# Follow the middle line first. The **peak**, which is the rate in the busiest five minutes, is 130
# requests/s. A node's **capacity**, the most that it can answer on time, is 14. The plan uses only
# 70% of that capacity, and this share is its **utilization**. It adds one **spare** node in case
# another fails. Last, it multiplies by a **headroom** that covers 15 weeks of growth at 8% a month.
# All these figures are assumed.
#
# The other two lines lower and raise the peak by half, and change nothing else. How far the fleet
# moves is its **sensitivity** to that input. We measure it by the distance between the two ends,
# which we call the **swing**. The peak's swing is 16 nodes.
#
# Some inputs cannot move by half. A utilization of 70% would become 105%, so we stop it at 100%.
# Stopping a value at the edge of its possible range is called **clipping** it.
#
# ### Task 1 · Vary every input (warm-up)
#
# `planned` is a dict from each input's name to its value. `allowed` is a dict from the same names
# to a list of the lowest and the highest possible value. `nodes_with(name, value)` is a function
# that returns the fleet with that one input changed.
#
# Lower and raise each input by the share `change` (0.5 for ±50%), clipping where you must. Return
# a dict from each name to a list: the nodes with it lowered, then the nodes with it raised.


# %%
def vary(
    nodes_with: Callable, planned: dict[str, float], allowed: dict[str, list], change: float
) -> dict[str, list]:
    """For example, the plan above gives {"Peak": [12, 28], "Capacity": [38, 15], ...}."""
    ### BEGIN SOLUTION
    fleets = {}
    for name, value in planned.items():
        lowest, highest = allowed[name]
        lowered = max(value * (1 - change), lowest)
        raised = min(value * (1 + change), highest)
        fleets[name] = [nodes_with(name, lowered), nodes_with(name, raised)]
    return fleets
    ### END SOLUTION


# %%
check("sensitivity.vary")

# %% [markdown] tags=["worked"]
# Deal with one input at a time. Take a utilization of 0.7, a change of 0.5 and a range of 0 to 1.
# Lowered, it is 0.7 × 0.5 = 0.35. Raised, it would be 0.7 × 1.5 = 1.05, so `min` holds it at 1. In
# the same way, `max` keeps a lowered value from going under its range. Each of the two values then
# goes to `nodes_with`.
#
# The trap is to put the smaller fleet first. The order follows the input, and for capacity and
# utilization, the lower value gives the larger fleet.

# %% [markdown]
# The two sides of a swing need not be equal. The plan divides by capacity, so halving it adds 17
# nodes, while raising it by half saves only 6.
#
# ### Inputs that act through capacity
#
# The plan's four stages never mention how long the prompts are. Nor do they mention the **SLO**,
# the service's promise about speed. Ours says that for 97% of requests, the time to the first token
# (**TTFT**) is at most 1,000 ms, and the mean gap between later tokens (**ITL**) is at most 50 ms.

# %%
show.two_routes(plan)

# %% [markdown]
# These inputs change what one node can carry. So to vary one of them, we find a simulated node's
# capacity before and after the change. If it falls by a tenth in the simulator, we take a tenth off
# our 14 requests/s, and plan again.
#
# **Predict.** Tightening the ITL limit from 50 ms to 25 ms takes the fleet from 21 nodes to 41. How
# many nodes do you need if you loosen it to 75 ms instead?

# %%
predicted_nodes = ...
reveal(
    predicted_nodes,
    show.nodes_with(plan, "ITL limit", 75),
    "nodes",
    figure=show.curves(plan),
    tempting=show.TEMPTING_NODES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Loosening it saves nothing. As the request rate rises, this node breaks the limit on TTFT while
# its ITL is still under 50 ms. Capacity is set by whichever limit breaks first, so loosening the
# other one changes nothing. If you tighten the ITL limit far enough, it becomes the first to break,
# and from there the fleet grows steeply.
#
# </details>
#
# So you cannot work out one end of a swing from the other, and must plan afresh at both. Rounding
# is a second reason. Each stage of the plan rounds up to whole nodes, so a peak of 140 still needs
# 21 nodes, while one of 141 needs 23. Two swings that differ by a node or two may differ only
# through rounding.
#
# ### Task 2 · Rank the inputs (warm-up)
#
# Given a dict like the one that `vary` returns, return a list of its names, widest swing first.
# Ties may come in any order. Where no fleet can meet the SLO, the nodes are `math.inf`.


# %%
def ranked(fleets: dict[str, list]) -> list[str]:
    """For example, {"Peak": [12, 28], "Capacity": [38, 15]} gives ["Capacity", "Peak"]."""

    ### BEGIN SOLUTION
    def swing(name: str) -> float:
        with_lowered, with_raised = fleets[name]
        return abs(with_raised - with_lowered)

    return sorted(fleets, key=swing, reverse=True)
    ### END SOLUTION


# %%
check("sensitivity.ranked")

# %% [markdown] tags=["worked"]
# Sorting a dict gives its keys, and `key=` names a function that gives the number to sort each one
# by. Here that number is the swing. `reverse=True` puts the largest first.
#
# The peak's fleets, 12 and 28, are 16 apart. Capacity's, 38 and 15, are 23 apart, so capacity comes
# first. The trap is to leave out `abs`. Capacity's swing would then be −23, and one of the most
# important inputs would come last. An infinite fleet needs no special care, since its swing is
# infinite and sorts first.

# %% [markdown]
# ### The tornado
#
# Draw the swings as bars in that order, and you have a **tornado chart**, named for its shape. A
# few of its rows need a word.
#
# - The **floor** is the length of the shortest prompts, and a lower **α** makes very long prompts
#   more common. The **context limit** is the longest prompt that the service accepts.
# - "Misses allowed" is the 3% of requests that may break the SLO's limits.
# - **Lead time** is how long an order takes to arrive, and **safety** is the weeks added in case it
#   is late. Together they make the 15 weeks that the headroom covers.

# %%
show.tornado(plan)

# %% [markdown]
# Three things are worth noticing.
#
# - α is at the top, although we clipped it at 1.05. (At 1 or below, the mean prompt would be
#   infinite if there were no context limit.) Its first place is partly unfair. A peak can well be
#   wrong by half, but so large a change in α describes an altogether different service.
# - Prompt length and the floor have the same bar, because raising the floor by half lengthens every
#   prompt by half. They are one risk, listed twice.
# - Price moves no nodes at all, although it moves the bill by half. This chart ranks the inputs by
#   their effect on the fleet, and a chart of cost would rank them differently.
#
# The ranking also depends on the plan that you start from. The sliders below redraw four of the
# bars. Lower α to 1.2, and capacity takes first place. Then go back to 1.52 and set the change to
# 5%. Five percent of this fleet is one node, but rounding makes some bars two nodes long, and
# leaves nothing on one side of others.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
from gpuplan.plan.sensitivity import sensitivity
from tools.course.witness import says, tries

swings = show.swings(plan)
inputs = plan.inputs
says("Your plan says 21 nodes", plan.nodes)
assert len(swings) > 12
says(
    "15 weeks of growth at 8% a month",
    inputs.lead_time_weeks + inputs.safety_weeks,
    inputs.growth_per_month,
)
says("The peak's swing is 16 nodes", swings.swing_nodes["Peak"])
says(
    "adds 17 nodes, while raising it by half saves only 6",
    swings.nodes_low["Capacity"] - plan.nodes,
    plan.nodes - swings.nodes_high["Capacity"],
)
says("fleets, 12 and 28", swings.nodes_low["Peak"], swings.nodes_high["Peak"])
says("Capacity's, 38 and 15", swings.nodes_low["Capacity"], swings.nodes_high["Capacity"])
says("from 21 nodes to 41", plan.nodes, swings.nodes_low["ITL limit"])
assert swings.nodes_high["ITL limit"] == plan.nodes > swings.nodes_high["TTFT limit"]
says("still needs 21 nodes", show.nodes_with(plan, "Peak", 140))
says("one of 141 needs 23", 141, show.nodes_with(plan, "Peak", 141))
assert swings.index[0] == "α" and swings.clipped["α"] == "low" and not swings.swing_nodes["Price"]
says("we clipped it at 1.05", swings.low["α"])
assert swings.swing_unrounded["Floor"] == swings.swing_unrounded["Prompt length"]
tries("Lower α to 1.2", alpha=1.2)
heavier = show.plan_with(plan, "α", 1.2)
assert sensitivity(heavier, only=list(show.SLIDER_INPUTS)).index[0] == "Capacity"
tries("set the change to 5%", percent=5)
slight = sensitivity(plan, 0.05, ["Peak", "Capacity"])
assert {*abs(slight.nodes_low - plan.nodes), *abs(slight.nodes_high - plan.nodes)} == {0, 2}

# %% [markdown]
# ## Second sitting: what the doubts cost
#
# If you have restarted the notebook, run the cells above first.
#
# ### Everything wrong at once
#
# A tornado moves one input at a time, but in life they are all a little wrong together. To see what
# that does, we draw many possible **futures** at random, each with its own error in every input.
# Then we count the futures in which the fleet fails.
#
# A fleet can fail mildly or badly. With the spare set aside, our 20 nodes can carry 280 requests/s
# at most, and we aim to use 70% of that. The plan expects the peak to grow to 170 requests/s. Above
# 196, which is the 70%, the fleet is **short**: it is over its target, but still answers on time.
# Above 280 it is **too small**, and misses the SLO.
#
# How large are the errors? We borrow the assumptions of the command `gpuplan plan`. Nine times in
# ten, the true peak is within a factor of 1.25 of the forecast, either way. So are the lengths of
# the prompts and of the outputs. For the growth rate the factor is 1.5, and for capacity 1.15.
#
# **Predict.** Any one of those five errors, by itself, makes the fleet too small in fewer than 1
# future in 2,000. With all five at once, in how many futures out of 2,000 is it too small?

# %%
joint = risk(plan, Uncertainty(), np.random.default_rng(seed))
together = show.alone_and_together(plan, seed)

predicted_futures = ...
reveal(
    predicted_futures,
    2000 * joint.too_small,
    "futures",
    figure=together,
    tempting=show.TEMPTING_FUTURES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# About 1% of them, which is many times the five chances added up. To make the fleet too small, the
# load must go from 170 to 280, which is a factor of 1.65. One error almost never does that. But
# errors multiply, and three errors of 20% make 1.73. A tornado cannot show this, because it never
# moves two inputs together.
#
# </details>
#
# ### Task 3 · The chance of being too small (warm-up)
#
# The three arrays have one entry for each future: today's true peak, the factor by which it grows,
# and one node's true capacity. Of the `nodes`, `spares` are set aside. Return the share of futures,
# from 0 to 1, in which the grown peak is more than the rest can carry at full capacity.


# %%
def chance_too_small(
    peaks_rps: np.ndarray,
    growth_factors: np.ndarray,
    capacities_rps: np.ndarray,
    nodes: int,
    spares: int,
) -> float:
    """For example, peaks [90, 120], growth [1.5, 1.5], capacities [15, 15], 11 and 1 give 0.5."""
    ### BEGIN SOLUTION
    grown_peaks_rps = peaks_rps * growth_factors
    carried_rps = (nodes - spares) * capacities_rps
    return np.mean(grown_peaks_rps > carried_rps)
    ### END SOLUTION


# %%
check("sensitivity.chance_too_small")

# %% [markdown] tags=["worked"]
# Each future has two rates: the one that arrives, and the one that the fleet can carry. In the
# example, the peaks grow to 135 and 180. Ten working nodes at 15 requests/s each carry 150 in both
# futures. So the fleet is too small in one of the two, and the chance is 0.5.
#
# NumPy does this for all the futures at once. Comparing two arrays gives an array of True and
# False, and its mean is the share that are True.
#
# The trap is to average the inputs first. The average future is usually fine, and the risk lies
# wholly in the unusual ones.

# %% [markdown]
# You can also ask the question the other way round. Finance may say how much risk it will accept,
# and leave you to find the fleet.
#
# ### Task 4 · The fleet for a given risk
#
# The three arrays and `spares` are as in the last task. Return the smallest fleet, counting its
# spares, that is too small in no more than the share `allowed_chance` of the futures. You may use
# your `chance_too_small`.


# %%
def fleet_for_risk(
    peaks_rps: np.ndarray,
    growth_factors: np.ndarray,
    capacities_rps: np.ndarray,
    spares: int,
    allowed_chance: float,
) -> int:
    """For example, the last task's two futures, 1 spare and a chance of 0.1 give 13."""
    ### BEGIN SOLUTION
    nodes = spares + 1
    while True:
        chance = chance_too_small(peaks_rps, growth_factors, capacities_rps, nodes, spares)
        if chance <= allowed_chance:
            return nodes
        nodes += 1
    ### END SOLUTION


# %%
check("sensitivity.fleet_for_risk")

# %% [markdown] tags=["worked"]
# Adding a node can only lower the chance of being too small. So start small, and add nodes until
# the chance is low enough. In the example, the two futures need 135 / 15 = 9 and 180 / 15 = 12
# working nodes. Failing in either would be a chance of 0.5, so both must be covered, and with the
# spare that takes 13.
#
# Another way is to work out every future's need, take the right percentile of those, round it up
# and add the spares.
#
# The trap is to take a bad peak, a bad growth and a bad capacity separately, and size for all
# three. If each happens independently one time in twenty, the three come together only one time in
# 8,000, so you would buy far too much.

# %% [markdown]
# So far each error has been drawn separately, which is optimistic. A launch that brings more users
# often brings longer prompts too. The next cell tries your two functions on errors in the peak and
# in capacity. First the errors are separate. Then they are one and the same, so that capacity falls
# whenever the peak rises.

# %%
# Two sets of errors. Each error is a factor, which is typically about 16% away from 1.
first, second = np.random.default_rng(seed).lognormal(0, 0.16, (2, 20_000))
grown = np.full(20_000, plan.headroom)
with with_answers():
    for kind, error in [("Separate errors", second), ("One shared error", first)]:
        futures = (130 * first, grown, 14 / error)
        chance = chance_too_small(*futures, nodes=21, spares=1)
        nodes = fleet_for_risk(*futures, spares=1, allowed_chance=0.01)
        print(f"{kind}: 21 nodes are too small in {chance:.1%} of simulated futures.")
        print(f"  A risk of 1% takes {nodes} nodes.")

# %% [markdown]
# Sharing the error makes the chance about four times as large. So when you quote such a chance, say
# which errors you assumed, and expect the true chance to be higher.
#
# ### How well do you know each input?
#
# The tornado moved every input by the same 50%, as if you knew them all equally badly. In fact you
# know some far better than others. Suppose that this is what the example's team knows.
#
# | Input | Evidence | Range |
# |:--|:--|:--|
# | α | Fitted to a month of logs | 1.47 to 1.57 |
# | Utilization | A decision | 70% exactly |
# | Capacity | The load test passed at 14 and failed at 16 | 14 to 16 |
# | Peak | A month of logs | 120 to 140 |
# | Growth | Half a year of history | 5% to 11% a month |
# | Output length | A new model is due, and nobody has tried it | 0.8 to 2 times |
#
# Utilization has no range, because you choose it. People may argue about the choice, but no
# measurement can reveal its true value. The same goes for the SLO and the context limit.
#
# Now plan again at both ends of each range. We call the difference between those two fleets the
# **nodes at stake**, and count it before rounding to whole nodes.

# %%
ranges = {
    "α": [1.47, 1.57],
    "Utilization": [0.7, 0.7],
    "Capacity": [14, 16],
    "Peak": [120, 140],
    "Growth": [0.05, 0.11],
    "Output length": [0.8, 2],
}
show.stakes(plan, ranges)

# %% [markdown]
# α and utilization led the tornado, and here they come last, because the logs fix one closely and
# we choose the other. Output length was only ninth in the tornado, but its range is so wide that it
# now comes first. It has 7.5 nodes at stake, which is 1.3 million dollars a year at an assumed
# \$2.50 for each GPU-hour.
#
# ### Is it worth measuring?
#
# Nodes at stake say where your doubt matters. A measurement is worth something only if its result
# can change what you order. It also has a price, and it takes time. The next cell lists three that
# the team could make. For each, `"fleets"` holds the fleet that the plan would call for after each
# of a few equally likely results. The prices and times are assumed.

# %%
possible = {
    "Output length": {"fleets": [19, 23, 25, 27], "usd": 5_000, "days": 2},  # try the new model
    "Capacity": {"fleets": [21, 19, 19, 19], "usd": 2_000, "days": 1},  # a finer load test
    "Growth": {"fleets": [19, 21, 22, 23], "usd": 0, "days": 90},  # wait and see
}

# %% [markdown]
# ### Task 5 · The measurement to buy
#
# Suppose that the team takes no chances. Without a measurement, it orders the largest fleet in that
# measurement's list. With the result in hand, it orders just the fleet that the result calls for.
# Each node ordered costs `node_usd` for the year. The order goes out in `days_left` days, and a
# result that comes on that day is still in time.
#
# You can make at most one of the `measurements`, which is a dict like `possible`. Judge each one by
# itself. Its **gain** is the money by which it leaves you better off, on average, once you have
# paid for it. Return a list of the best one's name and its gain in dollars. If none would leave you
# better off, return `["none", 0]`.


# %%
def best_measurement(measurements: dict, days_left: int, node_usd: float) -> list:
    """For example, best_measurement(possible, 1, 175_000) is ["Capacity", 260500]."""
    ### BEGIN SOLUTION
    best_name, best_gain_usd = "none", 0
    for name, measurement in measurements.items():
        if measurement["days"] > days_left:
            continue
        nodes_saved = max(measurement["fleets"]) - np.mean(measurement["fleets"])
        gain_usd = nodes_saved * node_usd - measurement["usd"]
        if gain_usd > best_gain_usd:
            best_name, best_gain_usd = name, gain_usd
    return [best_name, best_gain_usd]
    ### END SOLUTION


# %%
check("sensitivity.best_measurement")

# %% [markdown] tags=["worked"]
# Compare what you would order with the measurement and without it. Without the load test you order
# 21 nodes. With it you order 21, 19, 19 or 19, which is 19.5 on average. So it saves 1.5 nodes, or
# \$262,500, and after its price of \$2,000 the gain is \$260,500.
#
# Trying the new model would gain more, but with one day left its result comes too late to change
# the order. Starting from "none" with a gain of 0 takes care of the case in which nothing pays.
#
# The trap is to count all the nodes at stake as saved. You save them all only if the result is the
# best possible, and you must decide before you know it.

# %%
with with_answers():
    name, gain_usd = best_measurement(possible, days_left=7, node_usd=175_000)
    print(f"With a week left, measure: {name}. On average it gains ${gain_usd:,.0f} in a year.")

# %% [markdown]
# Two days spent on the new model's outputs are worth more than a hundred times their price. Growth
# has more nodes at stake than capacity, but nothing that you do this week will reveal next spring's
# traffic. For a doubt of that kind, set a **trigger**: a reading at which you will plan again.
#
# Ask, too, which way each doubt points. Capacity can only turn out better than planned, so leaving
# it unmeasured may waste money. Outputs may turn out longer, so leaving them unmeasured, with only
# 21 nodes, may break the SLO.

# %% tags=["held"]
full_rps = plan.limit_rps(plan.nodes) / inputs.utilization
says("20 nodes can carry 280 requests/s", plan.nodes - 1, full_rps)
says("grow to 170 requests/s. Above 196", plan.grown_peak_rps, plan.limit_rps(plan.nodes))
doubt = Uncertainty()
assert doubt.peak == doubt.prompts == doubt.outputs
says("within a factor of 1.25", 1 + doubt.peak)
says("the factor is 1.5, and for capacity 1.15", 1 + doubt.growth, 1 + doubt.capacity)
alone = together.rows["Too small"][:5]
assert alone.max() < 1 / 2000 and joint.too_small > 5 * alone.sum()
says("About 1% of them", joint.too_small)
says("is a factor of 1.65", full_rps / plan.grown_peak_rps)
says("three errors of 20% make 1.73", 0.2, 1.2**3)
assert fleet_for_risk(np.array([90, 120]), np.full(2, 1.5), np.full(2, 15), 1, 0.1) == 13
separate, shared = (np.mean(plan.grown_peak_rps * first * e > full_rps) for e in (second, first))
assert round(shared / separate) == 4
stakes = show.at_stake(plan, ranges)
assert list(swings.index).index("Output length") == 8 and stakes.index[0] == "Output length"
assert list(swings.index[:2]) == list(stakes.index[-2:]) == ["α", "Utilization"]
assert stakes["Growth"] > stakes["Capacity"]
says("It has 7.5 nodes", stakes.iloc[0])
says(
    "1.3 million dollars a year at an assumed $2.50",
    12 * plan.usd_per_month_for(stakes.iloc[0]) / 1e6,
    inputs.usd_per_gpu_hour,
)
results = {
    "Output length": [0.8, 1.2, 1.6, 2],
    "Capacity": [14, 14.5, 15, 15.5],
    "Growth": [0.05, 0.07, 0.09, 0.11],
}
for name, values in results.items():
    replanned = [show.nodes_with(plan, name, value) for value in values]
    assert replanned == possible[name]["fleets"], (name, replanned)
says("the gain is $260,500", best_measurement(possible, 1, 175_000)[1])
assert best_measurement(possible, 7, 175_000)[1] > 100 * possible["Output length"]["usd"]

# %% [markdown]
# ## Third sitting: your service
#
# If you have restarted the notebook, run the cells above first.
#
# A year after the plan that you made in lesson 09, you are asked to plan the same product for a
# second region, which has figures of its own. (If you set `PLAN_FILE` at the top of the notebook,
# that service is used instead.) The next cell runs your `vary` and `ranked` on its inputs. One row
# is new: the **horizon** is the time until the next order can be placed, and this plan's headroom
# covers it.

# %%
my_plan = plan_for(STUDENT_ID, PLAN_FILE)
dials = show.inputs_of(my_plan)
planned = {name: dial.planned for name, dial in dials.items()}
allowed = {name: [dial.lowest, dial.highest] for name, dial in dials.items()}
with with_answers():
    fleets = vary(partial(show.nodes_with, my_plan), planned, allowed, 0.5)
    display(show.swing_table(my_plan, ranked(fleets)))

# %% [markdown]
# No tool can tell you how well each input is known. You ask around, and these notes come back.

# %%
evidence_notes(STUDENT_ID)

# %% [markdown]
# ### Task 6 · How well do you know them?
#
# Return a dict from each name below to a list of the lowest and the highest value that the notes
# support, to three significant figures or better. Where the notes record what really happened, take
# the lowest and highest of those records. If an input is a decision, give its planned value twice.
# This task always uses the notes above, even if you set `PLAN_FILE` in the notebook.
#
# | Name | Unit |
# |:--|:--|
# | `"Peak"` | Requests/s |
# | `"Capacity"` | Requests/s for one node, at the SLO |
# | `"Utilization"` | A share, from 0 to 1 |
# | `"Growth"` | A share per month, compounding |
# | `"Lead time"` | Weeks |
# | `"Prompt length"`, `"Output length"` | The mean, as a multiple of today's |


# %%
def my_ranges() -> dict[str, list[float]]:
    """For example, {"Peak": [120, 140], "Growth": [0.05, 0.11], ...}, with all seven names."""
    ### BEGIN SOLUTION
    return {  # for a blank STUDENT_ID
        "Peak": [2140 / 60, 2900 / 60],
        "Capacity": [430 / 60, 490 / 60],
        "Utilization": [0.636, 0.636],
        "Growth": [1.18 ** (1 / 3) - 1, 1.26 ** (1 / 3) - 1],
        "Lead time": [37 / 7, 140 / 7],
        "Prompt length": [1, 0.88 + 0.12 * 3],
        "Output length": [0.85, 1.2],
    }
    ### END SOLUTION


# %%
check("sensitivity.my_ranges")

# %% [markdown] tags=["worked"]
# These figures are for a blank id, and yours differ. First cross out what is no evidence: the peak
# that a load test caused, the rate with no errors, the supplier's promise, and people's wishes
# about utilization. Capacity lies between the last rate that passed and the first that failed.
#
# Then match the units. Divide requests a minute by 60, and days by 7. A quarter is three months of
# compounding, so 18% a quarter is the cube root of 1.18, less 1, which is 5.7% a month.
#
# If search is cancelled, prompts stay at 1. If it ships, 88% of them stay as they are and 12%
# become 3 times as long, so the mean is 0.88 + 0.36 = 1.24. The trap is to multiply every prompt
# by 3.

# %%
file_ranges = {"Output length": [0.8, 2]}  # with a PLAN_FILE, list that service's ranges here
with with_answers():
    display(show.stakes(my_plan, file_ranges if PLAN_FILE else my_ranges()))
print(f"One of your nodes costs ${12 * my_plan.usd_per_month_for(1):,.0f} a year (assumed).")

# %% [markdown]
# ## Your recommendation
#
# Your manager has seen the swings, and wants you to spend the week on the widest. Reply in about
# 150 words, using your own service's figures. You need not choose the input with most at stake, if
# you say why. With a `PLAN_FILE`, say where your ranges come from.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Names the widest swing, and says why that does not settle what to measure |
# | 1 | Chooses one input by what is at stake, in nodes or dollars, and compares it with another |
# | 1 | Describes a measurement that fits in a week, and how its result would change the fleet |
# | 1 | Names a doubt that the week cannot remove, and sets a trigger for it |

# %% [markdown] manual="what_to_measure" points=4
# **Your answer: what to measure**
#
# ### BEGIN SOLUTION
# (For a blank `STUDENT_ID`.) Capacity and utilization have the widest swings, 17 nodes each. But we
# choose utilization, and the load test already puts capacity between 430 and 490 requests a minute.
# That leaves 1.6 nodes at stake, all in our favour.
#
# The peak has most at stake, 3.9 nodes, but we log it already. It really does vary from week to
# week, and another week's log will not stop that. Lead time has 3.4, and we cannot test a supplier
# in a week.
#
# I would measure prompt length. Search puts 3.1 nodes at stake, about \$500,000 a year, all against
# us. I will run search silently on last week's requests, count the tokens that it adds, and load
# test those prompts. If the mean rises by the full 24%, we order about three more nodes, or limit
# the results.
#
# For lead time, I will ask for a shipping date in writing. If nothing has shipped by day 30, we
# reserve rented nodes.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It names the widest swings, and explains why neither is in much doubt. It
# chooses by nodes at stake, and says why it passes over two inputs that have more. Its measurement
# fits in the week, and leads to a stated change in the order. For lead time, which it cannot
# measure, it gives a day and an action.
#
# **A weak answer.**
#
# > Capacity has the widest swing, 17 nodes, but the tornado assumes that every input is wrong by
# > half, and we know capacity better than that. The peak is more uncertain, so I would study it
# > more carefully. We should also watch growth.
#
# **What it misses.** It does say why the widest swing settles nothing (1 of 1). It chooses the peak
# with no figure for what is at stake (0 of 1). "Study it" is no measurement, and nothing says how
# the order would change (0 of 1). "Watch growth" has no threshold and no action, so it is not a
# trigger (0 of 1).

# %% tags=["held"]
from autograder.scenario.evidence import evidence_for

practice = plan_for("")
practice_ranges = evidence_for("").ranges()
practice_stakes = show.at_stake(practice, practice_ranges)
widest = show.swings(practice).swing_nodes.head(2)
assert set(widest.index) == {"Capacity", "Utilization"} and widest.nunique() == 1
assert practice_stakes.index[0] == "Peak"
says("which is 5.7% a month", practice_ranges["Growth"][0])
says("0.88 + 0.36 = 1.24", 0.88, 0.36, practice_ranges["Prompt length"][1])
says("the widest swings, 17 nodes each", widest.iloc[0])
says("leaves 1.6 nodes at stake", practice_stakes["Capacity"])
says("has most at stake, 3.9 nodes", practice_stakes["Peak"])
says("Lead time has 3.4", practice_stakes["Lead time"])
searched = practice_stakes["Prompt length"]
says("Search puts 3.1 nodes at stake", searched)
assert round(12 * practice.usd_per_month_for(searched), -5) == 500_000

# %% [markdown]
# ## Summary
#
# - Vary one input at a time, and plan afresh at both ends. Say which values you clipped.
# - Lengths and latency limits change the fleet by changing a node's capacity. Their effect in one
#   direction tells you little about the other.
# - Errors multiply. Together they can make a fleet too small when none of them could alone.
# - An input deserves measuring if many nodes are at stake, and a result can come in time to change
#   the order. For what cannot be known yet, set a trigger.
#
# At work, `gpuplan plan --out DIR` draws the tornado and gives the chance of being too small. You
# state how well you know the inputs in the plan file's `[uncertainty]` section.
#
# **Further reading.** Eschenbach, "Spiderplots versus Tornado Diagrams for Sensitivity Analysis"
# (1992), compares two ways to draw these results. Saltelli and Annoni, "How to Avoid a Perfunctory
# Sensitivity Analysis" (2010), show what one input at a time misses. Hubbard's *How to Measure
# Anything* puts a price on a measurement.
#
# Next, [lesson 11](11_efficiency_levers.ipynb) changes the node itself.
