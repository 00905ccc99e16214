# %% [markdown]
# # 12 · Is the plan right?
#
# A plan for 21 nodes is on your desk, and this time you are the one who signs. Its last page is
# headed "Sanity check", and ends with the word "consistent". Does that settle it?
#
# You will find out what that check can catch, and add a second that uses other evidence. You will
# audit other people's plans, and replay traffic on a whole fleet. Last, you will write a sizing
# rule of your own, and have it tried on days that you have not seen.
#
# This is **exercise F**, and it needs no earlier answer. The lesson takes about 110 minutes, in
# three sittings. Allow up to 175 if Python or the subject is new to you.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
STUDENT_ID = ""  # in a class, put your id between the quotes: it gives you a service of your own
PLAN_FILE = None  # or the path of a plan file for a service you know, such as "my-plan.toml"

# %%
import math
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from autograder import check, with_answers
from autograder.audit import FIRST_FAULT, first_page, page_table
from autograder.scenario import plan_for
from autograder.unseen_days import scorecard
from gpuplan.lessons import cross_check as show
from gpuplan.widgets.predict import reveal

WEEKS_PER_MONTH = 365.25 / 12 / 7

# %% [markdown]
# ## First sitting: two checks
#
# The plan is the course's worked example, and its inputs are assumed. Its **peak**, the rate in the
# busiest five minutes, is 130 requests/s. A **node** is one copy of the model, here on eight GPUs.
# Its **capacity** is 14 requests/s: that is the most it can carry while keeping our promise about
# speed, the **SLO**.
#
# The plan's last page compares the output tokens that the fleet could write with those that users
# ask for. We will call this the **token check**.

# %%
show.supply_and_demand()

# %% [markdown]
# The top bar is the demand. An output averages 320 tokens, so the peak asks for 130 × 320 = 41,600
# of them a second. The bottom bar is the supply, which is 21 × 14 × 320 = 94,080. Supply is 2.26
# times demand, and the grey bars ask whether we meant to buy that much.
#
# The plan chose three factors. It uses only 70% of each node's capacity, and that **utilization**
# multiplies the fleet by 1 / 0.7. It adds a spare to 15 nodes, and that **redundancy** multiplies
# it by 16 / 15. It allows a **headroom** of 1.3 for growth. Together the three come to 1.98.
#
# Dividing the ratio by that leaves a factor of 1.14. The plan has four stages: it divides the peak
# by the capacity, divides by the utilization, adds the spare and multiplies by the headroom. It
# rounds up after each, going from 10 nodes to 15, 16 and 21, and that rounding explains all of the
# 1.14. Had the plan asked for more nodes than its own stages give, the excess would be
# **unexplained**.
#
# ### Task 1 · The token check (warm-up)
#
# Return a dict with four keys. `supply` and `demand` are in output tokens a second, and `ratio` is
# the first divided by the second. `left_over` is that ratio divided by the product of the plan's
# three factors.


# %%
def token_margin(
    nodes: int,
    capacity_rps: float,
    peak_rps: float,
    output_mean_tokens: float,
    utilization: float,
    redundancy: float,
    headroom: float,
) -> dict[str, float]:
    """For example, (21, 14, 130, 320, 0.7, 16 / 15, 1.3) gives 94,080, 41,600, 2.26 and 1.14."""
    ### BEGIN SOLUTION
    supply = nodes * capacity_rps * output_mean_tokens
    demand = peak_rps * output_mean_tokens
    ratio = supply / demand
    factors = (1 / utilization) * redundancy * headroom
    return {"supply": supply, "demand": demand, "ratio": ratio, "left_over": ratio / factors}
    ### END SOLUTION


# %%
check("cross_check.token_margin")

# %% [markdown] tags=["worked"]
# Turn each side's requests a second into tokens a second. Take 6 nodes that carry 10 requests/s
# each, a peak of 20, and outputs of 100 tokens. The supply is 6,000 and the demand is 2,000, so the
# ratio is 3.
#
# Suppose that the utilization is 0.5, the redundancy 1.25 and the headroom 1.1. The factors are 2,
# 1.25 and 1.1, whose product is 2.75. What is left over is 3 / 2.75, or 1.09.
#
# The trap is the utilization. Using half of each node doubles the fleet, so its factor is 1 / 0.5
# and not 0.5.

# %% [markdown]
# **Predict.** Suppose that the plan has a serious error. Outputs really average 640 tokens, twice
# as many as when the capacity was measured. A reviewer finds this out, puts 640 into the token
# check, and changes nothing else. What ratio do they get?

# %%
predicted_ratio = ...
reveal(
    predicted_ratio,
    show.token_ratio(output_mean_tokens=640),
    digits=2,
    figure=show.where_it_comes_from(),
    tempting=show.TEMPTING_RATIO,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The length of an output is in both the supply and the demand, so it cancels. What remains is 21 ×
# 14 / 130, and the 21 was worked out from that same 14 and 130.
#
# The check is **circular**: it runs the plan's arithmetic backwards, and finds the plan's own
# factors. That is worth doing, because it catches a factor that was applied twice. But it cannot
# catch a wrong length, capacity or peak.
#
# </details>
#
# ### A check that uses other evidence
#
# For a second opinion, we need something that the plan did not use. One such thing is the speed of
# the GPUs. A request takes some of the node's time for **prefill**, which is reading its prompt. It
# takes more for **decode**, which is writing its output. If a node really carries 14 requests a
# second, all of that work must fit into a second.

# %%
show.one_second()

# %% [markdown]
# Here it fits, with time to spare. We should expect some, because requests arrive unevenly, and a
# node that is always busy keeps them waiting. If the work overflowed the bar, the plan would be
# spending time that does not exist. If it filled less than about 30%, you should ask why the GPUs
# are so idle.
#
# Work is often counted in **GPU-seconds**, so that nodes of different sizes can be compared. One
# GPU-second is one GPU occupied for one second. All of a node's GPUs work together on whatever it
# is doing.
#
# ### Task 2 · GPU-seconds
#
# You are given the mean lengths of a request, and the speeds at which a whole node reads and writes
# tokens. Return a dict with two keys. `gpu_s` is the GPU-seconds that a mean request takes. `busy`
# is the share of the node's time that it would spend working at `capacity_rps`, such as 0.73 for
# 73%.


# %%
def gpu_time(
    capacity_rps: float,
    gpus_per_node: int,
    prompt_mean_tokens: float,
    output_mean_tokens: float,
    prefill_tokens_per_s: float,
    decode_tokens_per_s: float,
) -> dict[str, float]:
    """For example, gpu_time(14, 8, 890, 320, 36_100, 11_700) gives about 0.42 and 0.73."""
    ### BEGIN SOLUTION
    prefill_s = prompt_mean_tokens / prefill_tokens_per_s
    decode_s = output_mean_tokens / decode_tokens_per_s
    node_s = prefill_s + decode_s
    return {"gpu_s": gpus_per_node * node_s, "busy": capacity_rps * node_s}
    ### END SOLUTION


# %%
check("cross_check.gpu_time")

# %% [markdown] tags=["worked"]
# A number of tokens divided by a speed is a time. In the example, the prompt takes 25 ms of the
# node's time and the output takes 27 ms. The same GPUs do both, so the times add, to 52 ms.
#
# All eight GPUs are occupied for that long, which makes 0.42 GPU-seconds. Fourteen such requests
# take 0.73 s, and they arrive in every second, so the node is 73% busy.
#
# The trap is to multiply `gpu_s` by the rate and stop there. That gives 5.8, which is how many of
# the eight GPUs are kept busy. You would still have to divide by eight.

# %% [markdown]
# The example's node reads about 36,100 tokens a second. With as many requests running as the SLO
# allows, it writes about 11,700. Those speeds were fitted to the same measurements that gave its
# capacity, so here the check is only partly independent. At work, measure the speeds separately.
#
# Now we plant one error at a time in the example, and see which check notices. "Unexplained" is the
# nodes that the plan asks for, divided by the nodes that its four stages give. The token check
# notices if that is above 1. The GPU-seconds check notices if "Busy" is above 100%.

# %%
caught = show.errors_caught()
caught

# %% [markdown]
# No error is caught by both checks, so run both. The last error is caught by neither, because a
# node really can complete 18 requests/s. It just answers them too slowly. A wrong peak would pass
# both checks as well. To find such errors you must go back to the plan's evidence, as you will in
# the second sitting.
#
# First try the two checks on other requests. The **floor** is the length of the shortest prompts,
# and a lower **α** makes the few long ones longer. At first the node is a little less than 73%
# busy, because the sliders cut the longest prompts off at a limit.
#
# Lower α to 1.1, and the plan asks for more time than the node has. Then put α back to 1.52 and
# raise the mean output to 640. Each time, read the token check's result in the note below the
# figure.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ### Task 3 · Check a plan of your own (warm-up)
#
# The table below is drawn from your `STUDENT_ID`. It is a plan for the product of lesson 09, a year
# later and in a second region. Type its figures into your two functions. Return a dict with `ratio`
# and `left_over` from the first, and `busy` from the second. The table does not give the
# redundancy, so work that out from its counts of nodes.

# %%
sheet = show.plan_sheet(plan_for(STUDENT_ID))
sheet


# %%
def my_checks() -> dict[str, float]:
    """For example, the worked example would give about 2.26, 1.14 and 0.73."""
    ### BEGIN SOLUTION
    # These are the figures of the practice plan, which a blank STUDENT_ID gives.
    tokens = token_margin(
        nodes=16,
        capacity_rps=7.17,
        peak_rps=41.4,
        output_mean_tokens=330,
        utilization=0.636,
        redundancy=11 / 10,
        headroom=1.409,
    )
    work = gpu_time(7.17, 8, 2420, 330, 36_095, 6521)
    return {"ratio": tokens["ratio"], "left_over": tokens["left_over"], "busy": work["busy"]}
    ### END SOLUTION


# %%
check("cross_check.my_checks")

# %% [markdown] tags=["worked"]
# The table has three counts of nodes, and the trap is to pick the wrong one. The fleet to check is
# the nodes planned, which is 16 in the practice plan. The redundancy is the factor by which the
# spares enlarged the fleet at their own stage. They took it from 10 nodes to 11, so the factor is
# 1.1.
#
# The ratio comes to 2.77, with 1.14 left over. A node at its capacity is 84% busy, which is
# believable. Naming the arguments in the call, as in `nodes=16`, guards against typing them in the
# wrong order.

# %% [markdown]
# ## Second sitting: the evidence
#
# If you have restarted the notebook, run the cells above first.
#
# ### Audit the decisions
#
# Few bad plans have bad arithmetic. More often, one of the decisions does not follow from the
# plan's own evidence. That evidence is usually a log of requests, a forecast, and a **load test**,
# which sends requests to a node at several rates. At each rate the test reports the **goodput**,
# which is the share of requests that were fast enough.
#
# PidokuInfra's lesson "Capacity Planning" lists seven common faults, and the token check adds an
# eighth. In the table, the **lead time** is the wait for new nodes, and a **lever** is a speed-up
# in the serving software.
#
# | Fault | What the plan does | So the fleet is |
# |:--|:--|:--|
# | `peak_throughput` | Its capacity is a rate at which goodput was below target | too small |
# | `median_lengths` | Its load test used prompts of the median length, not the mean | too small |
# | `queueing_wall` | Users are waiting, yet its utilization is 90% or more | too small |
# | `no_growth` | Its headroom does not cover the growth during the lead time | late |
# | `no_sensitivity` | It gives no fleet for any peak other than today's | fragile |
# | `ignored_levers` | It will deploy a lever that its load test left off | too large |
# | `planned_once` | Its log is over a year old, and it has no review | out of date |
# | `double_count` | It asks for more nodes than its factors and rounding explain | too large |
#
# These are the plainest forms of the faults. Lesson 08's headroom covers more than the lead time. A
# record of very good forecasts could justify 90%, but none of these plans has one.
#
# Here is a plan cut down to one page. Take each decision in the lower rows, and look in the upper
# rows for the evidence that should have set it. It is a plan for **batch work**, such as
# summarizing documents overnight, where nobody sits waiting for an answer.

# %%
page_table(first_page())

# %% [markdown]
# **Predict.** Which fault does it have? Give its name, or `none` (in quotes, in the notebook).

# %%
predicted_fault = ...
reveal(predicted_fault, FIRST_FAULT, tempting=show.TEMPTING_FAULT)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The capacity is read correctly from the load test, and the fleet follows from the capacity. The
# high utilization is fine for batch work, and a service that is not growing needs no headroom.
#
# But the test's prompts were about as long as the log's median, and little over half of its mean.
# The test measured an easier service than the one being planned, so every figure that rests on it
# is too hopeful.
#
# </details>
#
# ### Task 4 · The audit
#
# Write a function that looks for all eight faults. Inside it, `page` is a dict with the keys shown
# above, so you can write `page["peak_rps"]`. Return a dict with the eight faults as its keys, and
# `True` or `False` for each. Every plan has one of these faults or none, and each key earns its own
# share of the points.
#
# Follow the table's definitions exactly. Many plans meet part of a definition, or are odd in some
# other way, and you must not accuse those. Four more facts will help.
#
# - The planned capacity is always one of the rates that were tested.
# - A load test used the median length if its mean prompt is within 10% of the log's median.
# - Growth compounds from month to month. `WEEKS_PER_MONTH` is defined above.
# - A sound fleet may have been rounded up at each stage, or only once at the end.


# %%
def audit(**page: Any) -> dict[str, bool]:
    """For example, the plan above gives True for one key and False for the other seven."""
    ### BEGIN SOLUTION
    chosen = page["tested_rps"].index(page["capacity_rps"])
    goodput = page["tested_goodputs"][chosen]

    median_tokens = page["prompt_median_tokens"]
    tokens_off_median = abs(page["tested_prompt_tokens"] - median_tokens)

    lead_months = page["lead_time_weeks"] / WEEKS_PER_MONTH
    growth = (1 + page["growth_per_month"]) ** lead_months

    other_peaks = set(page["what_if_peaks_rps"]) - {page["peak_rps"]}
    untested_levers = set(page["deployed_levers"]) - set(page["tested_levers"])

    for_peak = math.ceil(page["peak_rps"] / page["capacity_rps"])
    with_spares = math.ceil(for_peak / page["utilization"]) + page["spares"]
    most_explained = math.ceil(with_spares * page["headroom"])
    return {
        "peak_throughput": goodput < page["goodput_target"],
        "median_lengths": tokens_off_median <= median_tokens / 10,
        "queueing_wall": page["users_wait"] and page["utilization"] >= 0.9,
        "no_growth": page["headroom"] < growth,
        "no_sensitivity": not other_peaks,
        "ignored_levers": bool(untested_levers),
        "planned_once": page["log_age_days"] > 365 and page["review_in_weeks"] is None,
        "double_count": page["nodes"] > most_explained,
    }
    ### END SOLUTION


# %%
check("cross_check.audit")

# %% [markdown] tags=["worked"]
# For each fault, work out what the evidence calls for, and compare the decision with it.
#
# Two faults have two conditions each, and need `and`. An old log is no fault if a review is coming.
# Two others ask whether one list holds something that the other lacks, which subtracting sets will
# tell you.
#
# The distance from the median needs `abs`. If most prompts are cut to one length and the rest are
# short, the mean lies well below the median, and a load test at that mean is sound.
#
# For growth, take 15% a month and a lead time of six months. Adding it up gives a factor of 1.9,
# but compounding gives 2.31. A headroom of 2.1 looks sound by the first sum, and is really too
# small.
#
# For the last fault, rounding up at every stage gives the largest fleet that the plan's factors can
# explain. Accuse only a fleet above that. A smaller one may simply have been rounded once.

# %% [markdown]
# ### Judge the fleet as a fleet
#
# Every check so far has shared two assumptions with the plan: that ten nodes carry ten times what
# one does, and that only the five-minute rate matters. [Lesson 05](05_utilization.ipynb) showed
# that neither is quite true.
#
# A real fleet has a **router**, which sends each request to the least loaded node. When one node is
# held up by a long prompt, new requests go to the others. This sharing is called **pooling**, and
# it lets each node carry more than it could alone. Working against it are **bursts**, which are
# short spells at a much higher rate. A five-minute average can hide one completely.
#
# So the last check is a **replay**. Send the arrivals, second by second, to a whole simulated
# fleet, and find the smallest fleet that meets the SLO. The table does this for three kinds of
# traffic with the same peak. Its last two columns count only the nodes for that peak, before the
# plan's three factors.

# %%
replays = show.replays(seed)
replays

# %% [markdown]
# The arithmetic and both checks say the same thing in every row, because none of them looks inside
# the five minutes. The replay does look. With steady traffic, pooling lets 8 nodes do what the
# arithmetic gives to 10. A burst at twice the rate takes 13 nodes, and one at three times takes 19.
# That last is nearly the whole fleet of 21, before any failure or growth.
#
# So when you review a plan, ask whether it was replayed on the service's own arrivals. Given a log,
# `gpuplan plan` starts from the smallest fleet that holds in the log's hardest five minutes, and
# applies the three factors to that. The worked example has no log, so its plan starts from the
# count found by hand.
#
# ## Third sitting: what the margin buys
#
# If you have restarted the notebook, run the cells above first.
#
# A plan can pass every check and still cost more than it should. The example's peak is forecast to
# grow to 169 requests/s. By hand, 13 nodes carry that, so 14 carry it with one of them down. The
# plan buys 21.
#
# [Lesson 05](05_utilization.ipynb) argued that the other seven are insurance against a wrong
# forecast. Now we measure how wrong a forecast they cover. Each fleet meets the grown peak while
# one node fails. Requests arrive in clumps, and for 30 seconds they surge by 25%, which is a far
# milder burst than those above. Then we raise the peak until goodput falls below the 97% that the
# SLO promises.

# %%
curves = show.overshoot_curves(fleets=[14, 21], seed=seed)
show.what_the_margin_buys(curves)

# %% [markdown]
# At the left edge the forecast is exact. Both fleets pass there, and a user could hardly tell them
# apart. The smaller fleet fails once the peak is 12% above forecast, and the larger holds until
# 74%. At an assumed \$2.50 for each GPU for an hour, that insurance costs \$102,270 a month. (In
# lesson 05 the smaller fleet survived a larger error, in a gentler trial that had no surge.)
#
# Whether it is worth the money depends on a question that the plan never asked: how wrong are this
# service's forecasts? Here are six services, some forecast well and some badly. The rule below
# gives each of them the worked example's utilization of 70%. Each fleet is then simulated on 100
# days, some months from now.


# %%
def seventy_percent(
    peak_rps: float,
    growth_per_month: float,
    months: int,
    past_ratios: np.ndarray,
    capacity_rps: float,
    nodes_down: int,
) -> int:
    forecast_rps = peak_rps * (1 + growth_per_month) ** months
    return math.ceil(forecast_rps / capacity_rps / 0.7) + nodes_down


scorecard(seventy_percent)

# %% [markdown]
# The same margin is too much for two of the services, and too little for two others. You can do
# better, because that rule ignores one of its arguments.
#
# ### Task 5 · A rule of your own
#
# Lesson 05 turned a record of forecasts into a target utilization. Here you turn one into a whole
# fleet. Write a rule that returns the whole number of nodes that a service should have, `months`
# from now.
#
# - `peak_rps` is today's peak. The forecast compounds it by `growth_per_month`.
# - `past_ratios` is an array for 100 earlier days. Each entry is that day's real peak divided by
#   the peak that had been forecast for it, equally far ahead. So 1.2 means a day 20% above its
#   forecast. Future forecasts will be no better and no worse.
# - `nodes_down` nodes fail at the start of every day's peak.
#
# For each of the six services, your fleet must meet the SLO on at least 95 of 100 unseen days. It
# must not waste money either. Take the smallest fleet that passes, add 20% and round up: yours may
# be no larger than that. The days were simulated in advance and are the same for everyone, so luck
# plays no part.


# %%
def nodes_to_buy(
    peak_rps: float,
    growth_per_month: float,
    months: int,
    past_ratios: np.ndarray,
    capacity_rps: float,
    nodes_down: int,
) -> int:
    """For example, with exact forecasts, (130, 0.08, 3, np.ones(100), 14, 1) could be 13."""
    ### BEGIN SOLUTION
    growth = (1 + growth_per_month) ** months
    bad_day_ratio = np.quantile(past_ratios, 0.95)
    bad_day_rps = peak_rps * growth * bad_day_ratio
    working_nodes = math.ceil(bad_day_rps / capacity_rps)
    return working_nodes + nodes_down
    ### END SOLUTION


# %%
check("cross_check.nodes_to_buy")

# %% [markdown] tags=["worked"]
# There are three risks, and each should be paid for once. The forecast covers growth. Spares cover
# the failed nodes. The past ratios cover a wrong forecast.
#
# You may fail on five days in a hundred, so size for the ratio that only five past days in a
# hundred exceeded. Suppose that it is 1.3, and that the forecast is 200 requests/s. A bad day then
# brings 260. At a capacity of 14, that takes 19 working nodes, and one spare makes 20.
#
# One trap is to divide by 0.7 as well, which pays for a wrong forecast twice. Another is to size
# for the worst day on record, which buys more safety than you were asked for.

# %%
with with_answers():
    display(scorecard(nodes_to_buy))

# %% [markdown]
# You were given two things that are rare at work: a long record of forecasts, and a promise that
# the future would resemble it. A new service has neither, and for it 70% is a fair place to begin.
# Keep every forecast beside what really happened, and in a year you can replace that figure with
# your own.
#
# ### Your recommendation
#
# The table puts your plan from Task 3 through the same trial as the worked example, with an exact
# forecast. It also shows the smallest fleet that passes. If you have set `PLAN_FILE` in the
# notebook, these are the figures for that service instead, so name it in your answer.

# %%
plan = plan_for(STUDENT_ID, PLAN_FILE)
if PLAN_FILE:
    display(show.plan_sheet(plan))
show.trial(plan)

# %% [markdown]
# Finance asks: "Has this been checked, and why should we not buy the smaller fleet?" Reply in about
# 180 words.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Gives the token check's ratio, accounts for all of it, and says what that does not prove |
# | 1 | Gives the GPU-seconds check, and says why it is a second opinion |
# | 1 | Prices the nodes above the smallest fleet, and says what they buy |
# | 1 | Names an input that no check here has tested, and the evidence that would change the order |

# %% [markdown] manual="verdict_for_finance" points=4
# **Your answer: a verdict for finance**
#
# ### BEGIN SOLUTION
# (For the practice plan, which a blank id gives.) Yes, in three ways, and I recommend the 16 nodes.
#
# The fleet supplies 2.77 times the tokens that today's peak demands. Utilization, the spare and
# growth explain 2.44 of that, and the remaining 1.14 is rounding. So nothing is counted twice. That
# check reuses the plan's inputs, so it cannot tell us whether they are right.
#
# The speeds of the GPUs give a second opinion on one input, the capacity. At the rate that we plan
# on, a node is 84% busy, so the work does fit into the time. Those speeds should be confirmed apart
# from the load test.
#
# In simulation, 10 nodes get through the grown peak with one down, if the forecast is exact. The
# other six cost \$80,355 a month. They leave 15 working nodes instead of 9, enough for a peak about
# two thirds higher.
#
# Nothing here tests the peak or its growth, and we have no record of forecasts for this region. I
# will compare each week's peak with the forecast. If it stays within 10% for a quarter, the next
# order can carry much less margin.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It splits the whole ratio into the chosen factors and rounding, and admits
# that this check cannot test an input. It gives the share of time that a node is busy, and says
# that this rests on other evidence. It prices the six extra nodes, and says how large an error they
# cover. It names the peak as untested, and says which measurement would shrink the next order.
#
# **A weak answer.**
#
# > Yes. The fleet supplies 2.77 times the tokens that we need, which proves that the plan is right.
# > The nodes are 84% busy. Ten nodes pass the simulation, but that would be risky, so we should buy
# > 16 to be safe.
#
# **What it misses.** It does not account for the ratio, and it treats a circular check as proof (0
# of 1). It quotes 84% without saying what that tests (0.5 of 1). "Risky" gives finance neither the
# price of the six nodes nor what they cover (0 of 1). It names nothing that is still in doubt (0 of
# 1).

# %% [markdown]
# ## Summary
#
# - The token check is circular. It finds a factor that was applied twice, but never a wrong input.
# - A second opinion needs evidence that the plan did not use, such as the GPU-seconds that a
#   request takes.
# - To audit a plan, set each decision beside the evidence that should have made it.
# - Replay real arrivals on the whole fleet. Pooling can lower the nodes that a peak needs, and
#   bursts can raise them far more.
# - Margin is insurance against a wrong forecast. Measure what it covers, price it, and size it from
#   your own record when you have one.
#
# At work, `gpuplan plan --out DIR` puts both checks and the trial in every document.
#
# **Further reading.** PidokuInfra's "Capacity Planning", sections 5 and 10, gives the token check
# and the common faults. Austin and others, *How to Scale Your Model* (2025), estimate prefill and
# decode speeds from the hardware alone. Flyvbjerg, "From Nobel Prize to Project Management: Getting
# Risks Right" (2006), sets a margin from the record of earlier forecasts.
#
# Next, in [lesson 13](13_interview.ipynb), you say it all in five minutes.
#
# ## Appendix: the source's check
#
# The table sets the figures of PidokuInfra's token check beside ours. Two of them differ in the
# last digit, because the source rounds on the way.
#
# The source also blames `queueing_wall` on the queues that form at high utilization. As lesson 05
# found, a capacity that was measured at the SLO already allows for those queues. The real danger at
# 90% is that a peak 11% above forecast uses up the whole margin.

# %%
show.beside_the_source()

# %% tags=["held"]
from gpuplan.lengths import Pareto
from gpuplan.lessons.the_plan import example
from gpuplan.plan.cross_check import cross_check
from gpuplan.plan.proof import SURGE, prove
from gpuplan.plan.serving import stretched
from tools.course.witness import says, tries

worked = example()
tokens, work = cross_check(worked).tokens, cross_check(worked).work
says("= 41,600 of them", tokens.demand_tokens_per_s)
says("= 94,080. Supply is 2.26 times", tokens.supply_tokens_per_s, tokens.ratio)
says("the three come to 1.98", tokens.ratio / tokens.rounding)
says("leaves a factor of 1.14", tokens.rounding)
says("from 10 nodes to 15, 16 and 21", *worked.sizing.stages)
says("2.75, or 1.09", 2.75, token_margin(6, 10, 20, 100, 0.5, 1.25, 1.1)["left_over"])
says("reads about 36,100 tokens", 8 * 890 / work.prefill_gpu_s)
says("writes about 11,700", 8 * 320 / work.decode_gpu_s)
says("takes 25 ms of the node's time", 125 * work.prefill_gpu_s)
says("the output takes 27 ms", 125 * work.decode_gpu_s)
says("the times add, to 52 ms", 125 * work.gpu_s)
says("makes 0.42 GPU-seconds", work.gpu_s)
says("the node is 73% busy", work.busy)
says("That gives 5.8", 14 * work.gpu_s)
assert list(caught.rows["Unexplained"] > 1.001) == [False, True, False, False, False, False]
assert list(caught.rows["Busy"] > 1) == [False, False, True, True, True, False]


def busy_at(alpha: float, stretch: float = 1) -> float:
    outputs = stretched(worked.inputs.serving.outputs, stretch)
    return cross_check(example(prompts=Pareto(alpha, 304, 16_384), outputs=outputs)).work.busy


tries("Lower α to 1.1", alpha=1.1)
tries("put α back to 1.52 and raise the mean output to 640", alpha=1.52, output_tokens=640)
assert work.busy - 0.07 < busy_at(1.52) < work.busy < 1 < min(busy_at(1.1), busy_at(1.52, 2))

page = first_page()
assert abs(page.tested_prompt_tokens / page.prompt_median_tokens - 1) < 0.05
assert 0.5 < page.tested_prompt_tokens / page.prompt_mean_tokens < 0.6
assert [fault for fault, found in audit(**page.as_dict()).items() if found] == [FIRST_FAULT]
says("a factor of 1.9, but compounding gives 2.31", 1 + 6 * 0.15, 1.15**6)

assert all(replays.as_text().iloc[:, 1:-1].nunique() == 1)
steady, doubled, tripled = replays.rows["Nodes, in a replay"]
says("lets 8 nodes do what the arithmetic gives to 10", steady, worked.sizing.for_peak)
says("takes 13 nodes, and one at three times takes 19", doubled, tripled)

says("grow to 169 requests/s. By hand, 13 nodes", worked.grown_peak_rps, math.ceil(169 / 14))
says("they surge by 25%", SURGE - 1)
assert all(curve[0] > 0.98 for each in curves.values() for curve in each)
says(
    "is 12% above forecast, and the larger holds until 74%",
    *map(show.overshoot_held, curves.values()),
)
says("assumed $2.50 for each GPU", worked.inputs.usd_per_gpu_hour)
says("costs $102,270 a month", worked.usd_per_month_for(21 - 14))
says("a peak 11% above forecast", 1 / 0.9 - 1)
verdicts = list(scorecard(seventy_percent).rows["Verdict"])
assert verdicts.count("overspends") == verdicts.count("too small") == 2
assert nodes_to_buy(130, 0.08, 3, np.ones(100), 14, 1) == 13
says("one spare makes 20", nodes_to_buy(200, 0, 0, np.full(100, 1.3), 14, 1))

practice = plan_for("")
tokens, work, proof = cross_check(practice).tokens, cross_check(practice).work, prove(practice)
says("from 10 nodes to 11", practice.sizing.at_utilization, practice.sizing.with_spares)
says("comes to 2.77, with 1.14 left over", tokens.ratio, tokens.rounding)
says("I recommend the 16 nodes", practice.nodes)
says("supplies 2.77 times", tokens.ratio)
says(
    "explain 2.44 of that, and the remaining 1.14", tokens.ratio / tokens.rounding, tokens.rounding
)
says("a node is 84% busy", work.busy)
says("In simulation, 10 nodes", proof.nodes - proof.extra_nodes)
says("other six cost $80,355", practice.usd_per_month_for(proof.extra_nodes))
assert math.isclose(proof.extra_traffic, 2 / 3)
