# %% [markdown]
# # 05 · Why pay for idle GPUs?
#
# Your peak of 130 requests/s fills 10 nodes, where a **node** is one serving copy of the model.
# Your plan asks for 15, so that none runs above 70% of what it can carry. Finance has noticed. At
# 90% you would need only 12, and they would like to know what the other three are for.
#
# The usual reply is a formula from queueing theory. You will test that formula, find out how far it
# applies to a real fleet, and then choose a target that you can defend with evidence.
#
# This lesson takes about 130 minutes, in three sittings. Allow up to 210 if Python or the
# subject is new to you. It needs no earlier answer.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math

import numpy as np
import pandas as pd
from IPython.display import display

from autograder import check, with_answers
from gpuplan import queueing
from gpuplan.lengths import Pareto
from gpuplan.lessons import utilization as show
from gpuplan.published import Claim
from gpuplan.widgets.predict import reveal
from gpuplan.widgets.tables import Table, beside_published

# %% [markdown]
# ## First sitting: why requests wait
#
# Begin with something simpler than a GPU: a server that takes one request at a time, in order of
# arrival. Here it serves the same six requests twice.

# %%
show.even_and_clumped()

# %% [markdown]
# Each blue bar is a request's **service time**, the time that the server spends on it. A thin
# orange bar is its **wait**, from its arrival until its service starts. The server does the same
# work in both panels, and is idle for much of both. Yet in the lower one, three requests wait. The
# idle time is no help to them, because it comes at other moments and cannot be saved up.
#
# The share of time that a server is busy is its **utilization**, written ρ (rho). It is the arrival
# rate times the mean service time. Here 3 requests a second, at 200 ms each, make it 60%.
#
# Real users arrive at random, so clumps happen by chance. Suppose also that service times are
# **exponential**, a standard pattern with many short times and a few long ones, and that they still
# average 200 ms. Then at 60% the mean wait is 300 ms.
#
# **Predict.** What is the mean wait at 90%, in milliseconds?

# %%
predicted_wait_ms = ...
reveal(
    predicted_wait_ms, queueing.mean_wait_ms(0.9, service_ms=200), "ms", tempting=show.TEMPTING_WAIT
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# A clump forms a queue, and the server can work off that queue only in the time that it would
# otherwise have been idle. Going from 60% to 90% brings 1.5 times the work. It also cuts the idle
# time from 40% to 10%, which is a quarter of what it was. The two effects multiply, so the wait
# grows 6 times, to 1,800 ms.
#
# </details>
#
# ### Task 1 · The mean wait (warm-up)
#
# For this server, over a long run,
#
# > mean wait = mean service time × ρ / (1 − ρ)
#
# Return that wait. Utilization is a share, such as 0.6. At 1 or more, the server never catches up
# and its queue grows without end, so return `math.inf`.


# %%
def mean_wait_ms(utilization: float, service_ms: float) -> float:
    """For example, mean_wait_ms(0.75, 100) is 300."""
    ### BEGIN SOLUTION
    if utilization >= 1:
        return math.inf
    idle_share = 1 - utilization
    return service_ms * utilization / idle_share
    ### END SOLUTION


# %%
check("utilization.mean_wait_ms")

# %% [markdown] tags=["worked"]
# The formula multiplies the service time by the busy share over the idle share. At 75% the server
# is busy three times as long as it is idle, so the mean wait is three service times. With 100 ms of
# service, that is 300 ms.
#
# Deal with a utilization of 1 or more before you divide. At exactly 1 the formula divides by zero.
# Above 1 it gives a negative wait, which would make an overloaded server look better than an idle
# one. The formula describes a queue that settles down, and an overloaded queue never does.

# %% [markdown]
# You need not take the formula on trust, because the queue takes only a few lines to simulate.
#
# ### Task 2 · Simulate the queue
#
# `arrival_ms` holds each request's arrival time on the clock, in order, and `service_ms` holds its
# service time. The server is free at time 0, and works as the one in the picture does. Return a
# list or array with each request's wait.


# %%
def queue_waits_ms(arrival_ms: np.ndarray, service_ms: np.ndarray) -> list[float]:
    """For example, arrivals 0, 100, 150, 900 and services 300, 200, 100, 50 wait 0, 200, 350, 0."""
    ### BEGIN SOLUTION
    free_ms = 0.0  # when the server will next be free
    waits_ms = []
    for arrival, service in zip(arrival_ms, service_ms, strict=True):
        start_ms = max(arrival, free_ms)
        waits_ms.append(start_ms - arrival)
        free_ms = start_ms + service
    return waits_ms
    ### END SOLUTION


# %%
check("utilization.queue_waits_ms")

# %% [markdown] tags=["worked"]
# All that one request needs to know about the earlier ones is when the server will be free. It
# starts then, or when it arrives, whichever is later.
#
# In the example, the first request runs from 0 to 300. The second arrives at 100 and starts at 300,
# so it waits 200 and finishes at 500. The third arrives at 150 and starts at 500, so it waits 350.
# The fourth arrives at 900 to find the server idle.
#
# The trap is to add the service time to the arrival time. That would finish the second request at
# 300, as if it had never waited, and no queue could ever build up.

# %% [markdown]
# Now run your queue on 20,000 requests, five times at each of five utilizations. The gaps between
# random arrivals are exponential too, so both they and the service times come from
# `rng.exponential`.

# %%
rng = np.random.default_rng(seed)


def one_run_ms(rho: float) -> float:
    arrival_ms = rng.exponential(200 / rho, 20_000).cumsum()
    return float(np.mean(queue_waits_ms(arrival_ms, rng.exponential(200, 20_000))))


with with_answers():
    runs_ms = {rho: [one_run_ms(rho) for _ in range(5)] for rho in (0.6, 0.7, 0.8, 0.9, 0.95)}
    display(show.formula_and_runs(runs_ms))

# %% [markdown]
# Going from 90% to 95% adds more waiting than going from an idle server to 90%. The runs at 95%
# also lie far apart, although each covers more than an hour of traffic. A nearly full server is
# both slow and hard to predict.
#
# ### Real prompts
#
# The lengths of real prompts are not exponential. We model them with a shortest length, the
# **floor**, and a number **α** that is lower when very long prompts are more common. Such lengths
# are said to have a **heavy tail**. The service cuts off any prompt at its **context limit**.
#
# **Predict.** Take α 1.52, a floor of 304 tokens and a limit of 131,072. Let each service time be
# in proportion to the prompt, with the mean still 200 ms. The server is at 60%, where exponential
# service waited 300 ms. What is the mean wait now?

# %%
long_cv2 = queueing.cv2(Pareto(1.52, 304, cap_tokens=131_072))
long_wait_ms = queueing.mean_wait_ms(0.6, 200, service_cv2=long_cv2)

predicted_tail_wait_ms = ...
reveal(predicted_tail_wait_ms, long_wait_ms, "ms", tempting=show.TEMPTING_TAIL_WAIT)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It is 1.4 seconds, at the same load and with the same mean. A long request does harm in two ways.
# If it is ten times as long, then ten times as many requests arrive while it is being served, and
# each of them waits ten times as long for it. So it causes a hundred times the waiting. Waiting
# depends on the *square* of the service time, and a few long requests can cause most of it.
#
# </details>
#
# ### Task 3 · The wait for uneven service (warm-up)
#
# The **variance** of some times is their mean squared distance from their mean (`np.var`). Divide
# it by the square of the mean, and you have **c²**, a measure of how uneven the times are. It is 0
# for equal times and 1 for exponential ones. So long as arrivals are random, the
# Pollaczek–Khinchine formula gives the wait for any service times:
#
# > mean wait = mean service time × ρ / (1 − ρ) × (1 + c²) / 2
#
# `service_ms` is an array of measured service times, and `utilization` is below 1. Return the mean
# wait. For the variance you may divide by n or by n − 1.


# %%
def uneven_wait_ms(utilization: float, service_ms: np.ndarray) -> float:
    """For example, times of 100, 100, 100 and 500 ms at a utilization of 0.5 give 175."""
    ### BEGIN SOLUTION
    mean_ms = service_ms.mean()
    cv2 = service_ms.var() / mean_ms**2
    return mean_wait_ms(utilization, mean_ms) * (1 + cv2) / 2
    ### END SOLUTION


# %%
check("utilization.uneven_wait_ms")

# %% [markdown] tags=["worked"]
# The formula is task 1's wait, multiplied by one more factor. It needs two figures from the sample:
# the mean and the variance.
#
# In the example the mean is 200 ms. The distances from it are 100, 100, 100 and 300, and the mean
# of their squares is 30,000. Dividing by 200² gives a c² of 0.75. At 50% the exponential wait is
# 200 ms, and the factor is 1.75 / 2, so the wait is 175 ms.
#
# The trap is to use the standard deviation, or to forget to square the mean. You can test for both:
# c² must stay the same if you give the times in seconds.

# %% [markdown]
# The table applies the formula to the same prompts under different context limits.

# %%
cases = {"All equal": 0.0, "Exponential": 1.0}
for limit in (2048, 16_384, 131_072):
    cases[f"α 1.52, limit {limit:,}"] = queueing.cv2(Pareto(1.52, 304, limit))
cases["α 1.52, no limit"] = queueing.cv2(Pareto(1.52, 304))

waits = pd.DataFrame({"Service times": cases.keys(), "c²": cases.values()})
waits["Mean wait (ms)"] = [queueing.mean_wait_ms(0.6, 200, service_cv2=c) for c in waits["c²"]]
Table(waits, "formula", "One server at 60%. The mean service time is held at 200 ms in every row.")

# %% [markdown]
# Under a tight limit, these prompts wait less than exponential ones. Under a loose limit they wait
# far more. With no limit, and α of 2 or less, the variance is infinite and so is the mean wait. A
# simulation cannot show an infinite wait. It shows a mean that keeps rising, because the longer you
# run, the longer the longest prompt that you meet.

# %%
show.longer_runs(seed)

# %% [markdown]
# Every real service has a limit, so its wait is finite. But if someone raises that limit to please
# one customer, every user waits longer.
#
# ## Second sitting: from one server to a fleet
#
# If you have restarted the notebook, run the cells above first.
#
# So far you have started from a utilization and found the wait. A planner works the other way. If
# users will accept 500 ms on average and service takes 200 ms, then 300 ms is left for waiting.
# That is the **waiting budget**. The **target utilization** is the highest at which you plan to
# run.
#
# ### Task 4 · A target from a budget
#
# Return the utilization, as a share, at which one server's mean wait equals `budget_ms`, the
# waiting budget. `service_ms` is the mean service time, and `cv2` is c².


# %%
def target_utilization(budget_ms: float, service_ms: float, cv2: float) -> float:
    """For example, target_utilization(300, 200, 0) is 0.75."""
    ### BEGIN SOLUTION
    uneven_factor = (1 + cv2) / 2
    busy_over_idle = budget_ms / (service_ms * uneven_factor)
    return busy_over_idle / (1 + busy_over_idle)
    ### END SOLUTION


# %%
check("utilization.target_utilization")

# %% [markdown] tags=["worked"]
# Set the wait in task 3's formula equal to the budget, and solve in two stages. First divide the
# budget by everything that does not contain ρ. That leaves ρ / (1 − ρ) equal to a number, which we
# can call r. Then ρ = r − r × ρ, so ρ × (1 + r) = r, and ρ = r / (1 + r).
#
# In the example, equal service times give a factor of one half, so r is 300 / 100 = 3. The server
# may be busy three times as long as it is idle, which is 75% of the time. The trap is to stop at r.
# Check your result by putting it back into the formula.

# %% [markdown]
# For exponential service, a budget of 300 ms gives a target of 60%. The sliders make the same
# calculation for any prompts. They start at a target of 46%.
#
# 1. Lower α to 1.2, and the target falls to 34%.
# 2. Keep α at 1.2 and lower the context limit to 2,048. The target rises to 68%.
# 3. Set the limit to "none", and no target exists. Then raise α to 2.5, and one comes back.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
from tools.course.witness import says, tries

usual_ms, busy_ms = (queueing.mean_wait_ms(rho, 200) for rho in (0.6, 0.9))
says("At 90% you would need only 12", 0.9, math.ceil(10 / 0.9))
says("3 requests a second, at 200 ms each, make it 60%", 3, 200, 3 * 0.2)
says("at 60% the mean wait is 300 ms", 0.6, usual_ms)
says("the wait grows 6 times, to 1,800 ms", busy_ms / usual_ms, busy_ms)
says("It is 1.4 seconds", long_wait_ms / 1000)
says("a budget of 300 ms gives a target of 60%", 300, queueing.utilization_for_budget(300, 200))
assert queueing.mean_wait_ms(0.95, 200) - busy_ms > busy_ms
assert cases["α 1.52, limit 2,048"] < 1 < cases["α 1.52, limit 131,072"]
assert 20_000 * 200 / 0.95 > 3_600_000


def slider_target(alpha: float, limit: float) -> float:
    prompts = Pareto(alpha, 304, limit)
    service_ms = 200 * prompts.mean / Pareto(1.52, 304, 16_384).mean
    return queueing.utilization_for_budget(300, service_ms, service_cv2=queueing.cv2(prompts))


says("They start at a target of 46%", slider_target(1.52, 16_384))
tries("Lower α to 1.2", alpha=1.2)
says("the target falls to 34%", slider_target(1.2, 16_384))
tries("Keep α at 1.2 and lower the context limit to 2,048", alpha=1.2, limit=2048)
says("The target rises to 68%", slider_target(1.2, 2048))
tries('Set the limit to "none"', alpha=1.2, limit="none")
tries("Then raise α to 2.5", alpha=2.5, limit="none")
assert slider_target(1.52, math.inf) == 0 < slider_target(2.5, math.inf)

# %% [markdown]
# ### A real node is not one server
#
# If those targets applied to GPUs, you would need far more than 15 nodes. They do not, for two
# reasons.
#
# The first is **batching**. A real node works on many requests at once, and gives each of them one
# more token of its reply in every step. A new request seldom has to wait for another to finish.
# It joins the others, and each step takes a little longer for everyone.
#
# The second is **pooling**, which means that several servers share one queue. A request then waits
# only when all of them are busy, and a long request blocks one server while the rest carry on.
# With exponential service, 15 pooled servers at 90% have a mean wait of 80 ms, against 1,800 ms
# for one server.
#
# To compare the three fairly, the figure counts all the time that a request loses to the others,
# whether by waiting or by running more slowly.

# %%
show.pooling_and_batching(seed)

# %% [markdown]
# The pool adds almost no delay until it is nearly full. The batching node slows down from the
# start, but far more gently than one server. So ρ / (1 − ρ) explains why a server needs idle time,
# but it cannot tell you how much a node needs. For that you run a load test, as in lesson 04.
#
# A load test checks a promise, the **SLO**. Ours is that 97% of requests get their first token
# within a second, and later tokens at most 50 ms apart on average. **Goodput** is the share of
# requests that do. Our node's **capacity** of 14 requests/s is the highest rate in its test that
# kept the promise. The requests in that test came in clumps, queued and met long prompts, so
# capacity already allows for all the waiting that the formula describes.
#
# From here on, as in any plan, **utilization** means the load as a share of capacity. At 100% a
# node just meets the SLO. It still has time to spare, since this node can serve about 19 requests/s
# flat out.
#
# ### A fleet is not one node
#
# A fleet gains from pooling too. Its **router** sends each request to the node with the fewest
# unfinished requests, so a clump is spread over several nodes.

# %%
pooling = show.pooling_gains(seed)
pooling

# %% [markdown]
# In a fleet of eight, each node carries about a tenth more than it does alone. Our 14 requests/s
# was also rounded down, from nearly 15. Together these bring each node to about 16 requests/s, so
# a simulated fleet of 8 nodes meets the SLO at a steady 130, with no margin at all.
#
# But the peak of 130 is a mean over the busiest five minutes, and the rate need not be steady
# within them. A **burst** is a stretch in which the rate itself is higher, as when a notification
# reaches many users at once.
#
# **Predict.** Keep the mean at 130 requests/s. For 30 seconds of the five minutes the rate is three
# times that, and for the rest it is lower to make up. How many nodes does the SLO need now?

# %%
fleets = show.fleets_for_bursts([1, 2, 3, 4], seed)

predicted_nodes = ...
reveal(
    predicted_nodes,
    np.median(fleets[3]),
    "nodes",
    figure=show.bursts(fleets),
    tempting=show.TEMPTING_NODES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It needs 19 nodes, more than twice as many. A chance clump lasts a fraction of a second, but this
# burst lasts 30 seconds, and the SLO lets a request wait only one second. As in the opening
# picture, the quiet time before the burst cannot be saved up. The fleet has to keep up with most
# of the burst while it is happening. The plan's 15 nodes would cover a burst of twice the mean,
# but not this one.
#
# </details>
#
# Such bursts are real. In Microsoft's published Azure trace of a coding service, the busiest 30
# seconds run at 4 times the rate of the busiest five minutes. So pooling can make a fleet smaller
# than one node's test suggests, and bursts can make it much larger. When you give `gpuplan plan` a
# log, it allows for both by replaying the log's hardest stretches on a whole simulated fleet.
#
# ## Third sitting: choose a target
#
# If you have restarted the notebook, run the cells above first.
#
# Idle capacity is worth buying when you can name what it is for. This sitting takes three such
# reasons in turn: bursts, wrong forecasts and outages.
#
# ### Task 5 · A target for bursts
#
# You can estimate what a burst needs without a simulator. `arrivals` holds the number of requests
# that arrived in each second. Suppose that each node completes up to `capacity_rps` requests in a
# second, including those that arrived in that same second. Any that are left over stay in one
# shared queue, which starts empty.
#
# A fleet is large enough if, at the end of every second, it could work off its queue within
# `wait_limit_s` seconds, not counting new arrivals. Return a dict with:
#
# - `nodes`: the smallest fleet that is large enough.
# - `target`: that fleet's utilization at the mean rate of `arrivals`, as a share.


# %%
def fleet_for_bursts(
    arrivals: np.ndarray, capacity_rps: float, wait_limit_s: float
) -> dict[str, float]:
    """For example, arrivals of 5, 45, 40, 0 and 0, with a capacity of 10 and a limit of 1 s,
    give {"nodes": 3, "target": 0.6}.
    """
    ### BEGIN SOLUTION
    nodes = 1
    while True:
        fleet_rps = nodes * capacity_rps
        queue = 0
        longest_queue = 0
        for count in arrivals:
            queue = max(queue + count - fleet_rps, 0)
            longest_queue = max(longest_queue, queue)
        if longest_queue / fleet_rps <= wait_limit_s:
            return {"nodes": nodes, "target": np.mean(arrivals) / fleet_rps}
        nodes += 1
    ### END SOLUTION


# %%
check("utilization.fleet_for_bursts")

# %% [markdown] tags=["worked"]
# It is easier to test a fleet than to calculate one, so try each size in turn. For a given fleet,
# follow the queue: add each second's arrivals, and take away what the fleet completes.
#
# In the example, two nodes complete 20 requests a second. Their queue is 0, then 25, then 45, which
# would take over two seconds to work off. Three nodes complete 30, and their queue is 0, 15 and 25,
# which takes under a second. The mean rate is 18, so the target is 18 / 30 = 0.6.
#
# The trap is to let the queue go below zero. That would carry the first second's unused capacity
# forward, as if the fleet could serve requests before they had arrived.

# %%
with with_answers():
    for name, factor in {"Steady": 1, "A burst at twice the mean": 2, "At three times": 3}.items():
        estimate = fleet_for_bursts(show.burst_rates_rps(factor), 14, 1)
        print(f"{name}: {estimate['nodes']} nodes, a target of {estimate['target']:.0%} (formula)")

# %% [markdown]
# This estimate asks for more nodes than the simulation did, so it errs on the safe side. It leaves
# out the gain from pooling. It also leaves out that a real node can work above its capacity for a
# few seconds, by taking more requests into its batch.
#
# ### When the forecast is wrong
#
# Nodes are ordered months ahead, for a peak that has only been forecast. Yours is expected to grow
# from 130 to 169 requests/s. With one spare node, and then 30% more for that growth, the plan's 15
# nodes become 21. Yet 13 nodes would carry that peak at capacity, and 14 would do so with one node
# down. What do the other seven buy?
#
# The table simulates fleets from 14 to 21 nodes on days that do not go to plan. None of these days
# has a burst. A fleet holds if its goodput stays at 97% or more.

# %%
surprises = show.surprises(fleets=[14, 16, 19, 21], seed=seed)
surprises

# %% [markdown]
# If the forecast is right, 14 nodes are enough, even when the chance clumps are tighter than
# usual. They can take somewhat more than 14 requests/s each, because of pooling and because that
# capacity was rounded down. Two of the other seven come from rounding up, but all seven are there
# for being wrong. One large error takes 14 nodes to the edge or over it, and with two errors at
# once, only the largest of these fleets holds.
#
# Notice too how suddenly a fleet fails. Once it cannot keep up, its queue grows and nearly every
# request is late.
#
# ### Task 6 · A target from past forecasts
#
# Your own record shows how wrong you tend to be. `forecast_rps` holds the peaks that you forecast
# for past periods, and `actual_rps` holds the peaks that came.
#
# Imagine that in each period you had bought just enough capacity for the forecast to use a share
# `target` of it. (Ignore rounding to whole nodes.) A period is a miss if its actual peak was above
# that capacity. Return the highest target that would have given no more than `misses_allowed`
# misses. A target cannot be above 1.


# %%
def target_from_errors(
    forecast_rps: np.ndarray, actual_rps: np.ndarray, misses_allowed: int
) -> float:
    """For example, forecasts of 100, 200 and 300 against peaks of 160, 250 and 270 give 0.8 when
    one miss is allowed.
    """
    ### BEGIN SOLUTION
    just_fits = forecast_rps / actual_rps  # for each period, the highest target that covers it
    lowest_first = np.sort(just_fits)
    return min(lowest_first[misses_allowed], 1.0)
    ### END SOLUTION


# %%
check("utilization.target_from_errors")

# %% [markdown] tags=["worked"]
# Start with one period. The capacity bought is the forecast divided by the target. It covers the
# actual peak so long as the target is at most the forecast divided by that peak.
#
# In the example, those ratios are 0.625, 0.8 and 1.11. With no misses allowed, you must take the
# lowest. With one allowed, you give up the lowest and take the next, 0.8. The third forecast was
# too high, which cost money but caused no miss.
#
# The trap is to subtract the error from 1. The second peak was 25% above its forecast, and covering
# it needs a target of 1 / 1.25 = 0.8. A target of 0.75 would cover a peak 33% above the forecast,
# and buy more than you set out to.

# %% [markdown]
# You can read any target in this way. A target of 70% covers a load 43% above the forecast, and a
# target of 90% covers 11%. If your traffic also has bursts, size the fleet for the bursts first,
# and then divide that fleet by this target.
#
# ### When nobody is waiting
#
# **Batch work**, such as scoring documents overnight, has a deadline and nobody watching. (The name
# has nothing to do with batching inside a node.) Our one server at 95% has a mean wait of 3.8
# seconds. That would ruin a chat, but it means nothing to a job that is due in the morning. Running
# at 95% in place of 70% saves 26% of the nodes.
#
# Even this fleet needs some idle time, so that it can catch up after an outage.
#
# ### Task 7 · A target for batch work
#
# Work arrives at a steady rate, day and night, and uses a share `target` of the fleet. In an
# outage, a share `share_down` of the nodes stops for `outage_hours`. The other nodes work flat out,
# and whatever they cannot do piles up. Then the stopped nodes return, and the whole fleet works
# flat out until the pile has gone.
#
# It must be gone within `catch_up_hours` of the end of the outage. Return the highest target that
# allows this.


# %%
def batch_target(outage_hours: float, share_down: float, catch_up_hours: float) -> float:
    """For example, batch_target(2, 0.5, 8) is 0.9."""
    ### BEGIN SOLUTION
    # Work is counted in hours of the whole fleet.
    done_in_outage = (1 - share_down) * outage_hours
    done_afterwards = catch_up_hours
    all_hours = outage_hours + catch_up_hours
    return (done_in_outage + done_afterwards) / all_hours
    ### END SOLUTION


# %%
check("utilization.batch_target")

# %% [markdown] tags=["worked"]
# Look at the outage and the catching up as one period. By its end, all the work that arrived during
# it must have been done. Count work in hours of the whole fleet.
#
# In the example the period lasts 10 hours. Half of the fleet works for 2 of them and all of it for
# 8, which gets 9 hours of work done. So work may arrive at 9 / 10 of the fleet's full speed.
#
# Check it the long way. In the outage, 0.9 arrives and 0.5 is done each hour, so 0.8 piles up in
# two hours. Afterwards 0.1 is spare each hour, which clears the pile in 8. The trap is to forget
# that new work keeps arriving while the fleet catches up.

# %% [markdown]
# After the whole fleet has been down for an hour, one that runs at 95% takes 19 hours to catch up.
# That figure is ρ / (1 − ρ) again, and for the same reason: only idle time can clear a queue.

# %% tags=["held"]
says(
    "15 pooled servers at 90% have a mean wait of 80 ms",
    15,
    0.9,
    queueing.pooled_wait_ms(0.9, 200, 15),
)
says("can serve about 19 requests/s flat out", show.full_throughput_rps(seed=0))
assert 0.07 < pooling.rows["Gain for each node"].iloc[-1] < 0.14
says("bring each node to about 16 requests/s", 130 / np.median(fleets[1]))
says("against 1,800 ms for one server", queueing.mean_wait_ms(0.9, 200))
says("a simulated fleet of 8 nodes meets the SLO", np.median(fleets[1]))
says("It needs 19 nodes", np.median(fleets[3]))
assert max(fleets[2]) <= 15 < min(fleets[3]) and min(fleets[3]) > 2 * max(fleets[1])
for factor in (1, 2, 3):
    assert math.isclose(show.burst_rates_rps(factor).mean(), 130)
    assert fleet_for_bursts(show.burst_rates_rps(factor), 14, 1)["nodes"] > max(fleets[factor])
says("from 130 to 169 requests/s", 130, 130 * 1.3)
needed = math.ceil(169 / 14)
says("13 nodes would carry that peak at capacity, and 14 would do so", needed, needed + 1)
says("15 nodes become 21", math.ceil(10 / 0.7), math.ceil((15 + 1) * 1.3))
says("a load 43% above the forecast", 1 / 0.7 - 1)
says("a target of 90% covers 11%", 0.9, 1 / 0.9 - 1)
says("a mean wait of 3.8 seconds", queueing.mean_wait_ms(0.95, 200) / 1000)
says("saves 26% of the nodes", 1 - 0.7 / 0.95)
says("runs at 95% takes 19 hours to catch up", batch_target(1, 1, 19), 0.95 / (1 - 0.95))
verdicts = {fleet: [text.split()[0] for text in cells] for fleet, cells in surprises.rows.items()}
assert verdicts["14 nodes"][:2] == ["holds", "holds"] and verdicts["14 nodes"][-1] == "fails"
if seed == 0:  # the last row is close, and another seed may tip it
    assert [verdicts[f"{n} nodes"][-1] for n in (19, 21)] == ["fails", "holds"]

# %% [markdown]
# ## Your recommendation
#
# Finance asks again for 90%. Your chat service's log shows no bursts. Its last four peaks came in
# 5%, 12%, 8% and 25% above your forecasts, and new nodes take three months to arrive. You also run
# a fleet for batch work. In about 150 words, give a target for each fleet and defend it.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Says that capacity already includes queueing, so ρ / (1 − ρ) cannot set the target |
# | 1 | Works out a target for the chat fleet from the forecast errors, with the arithmetic |
# | 1 | Says what users would see if the margin ran out, citing a simulated result |
# | 1 | Gives the batch fleet a higher target, with a reason why it is below 100% |

# %% [markdown] manual="utilization_target" points=4
# **Your answer: two targets**
#
# ### BEGIN SOLUTION
# I recommend 75% for chat and 95% for batch work.
#
# Our load test already allows for queueing, so the margin is there for forecast error. A target of
# 90% covers a peak 11% above forecast, and two of our last four errors were larger. Covering the
# worst, 25%, needs 1 / 1.25 = 80%. I go five points lower because four forecasts are few and
# prompts may lengthen. That is 14 nodes for today's peak: one fewer than planned, and two more than
# you asked for.
#
# A fleet that runs out fails suddenly. In simulation, 14 nodes met the SLO at next period's
# forecast, but with 30% more requests and longer prompts almost every reply was late. That could
# last for the three months that new nodes take.
#
# Batch jobs do not mind waiting for seconds. Their idle 5% lets them catch up within a day after an
# hour's outage.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It says that the load test already covers queueing, and so names what the
# margin is really for (first row). It turns the worst past error into a target, and gives a reason
# for going lower (second row). It tells finance what users would see, and for how long (third row).
# It ties the batch fleet's idle 5% to the time needed to catch up (fourth row). Another target,
# such as 80%, would earn the same marks if it were argued as well.
#
# **A weak answer.**
#
# > Queueing theory shows that at 90% requests wait nine service times, against 2.3 at 70%, so we
# > must stay at 70%. Our forecasts are out by 12.5% on average, which 70% covers easily. Any higher
# > and latency will suffer. The batch fleet has no users, so it can run at 100%.
#
# **What it misses.** It applies the one-server formula to a capacity that already includes queueing
# (first row, 0 of 1). It works out no target from the errors, and their average hides the 25% that
# matters (second row, 0 of 1). "Latency will suffer" gives no result (third row, 0 of 1). A fleet
# at 100% never catches up after an outage (fourth row, 0 of 1).

# %% [markdown]
# ## Summary
#
# - With random arrivals and exponential service, one server's mean wait is its service time
#   × ρ / (1 − ρ). Uneven service multiplies that by (1 + c²) / 2, and under a heavy tail the
#   context limit decides c².
# - A real node batches, so the formula cannot size it. Its measured capacity already includes
#   queueing.
# - Pooling lets a fleet carry somewhat more than its nodes would alone. A burst can make it need
#   far more nodes than the five-minute peak suggests.
# - Choose a target by naming what the idle capacity is for: the bursts in your log, the errors in
#   your past forecasts, or the outage that you must catch up from.
#
# **Further reading.** Mor Harchol-Balter, *Performance Modeling and Design of Computer Systems*
# (2013), derives the queueing formulas here and treats heavy tails at length. Dean and Barroso,
# "The Tail at Scale" (2013), explain why the slowest requests matter more than the mean wait does.
#
# Next on the core path, [lesson 07](07_redundancy.ipynb) asks what happens when nodes fail.
# [Lesson 06](06_kv_pressure.ipynb) is a detour into what long prompts do to memory.
#
# ## Appendix: the published queueing figures
#
# The target of 70% comes from PidokuInfra's lesson "Capacity Planning", which justifies it with
# ρ / (1 − ρ). Its arithmetic is right, as the table shows. But it applies the target to a capacity
# measured at the SLO, which counts the queue a second time. A target of 70% can still be a sound
# choice, for the reasons in the third sitting.

# %%
printed = {0.6: "1.5", 0.7: "2.3", 0.8: "4", 0.9: "9", 0.95: "19"}
claims = [
    Claim(f"Wait at {rho:.0%}, in service times", text, queueing.mean_wait_ms(rho, service_ms=1))
    for rho, text in printed.items()
]
target = queueing.utilization_for_budget(budget_ms=300, service_ms=200)
claims.append(Claim("ρ for a 300 ms wait on 200 ms of service", "0.60", target))
beside_published(
    "lesson_queueing",
    claims,
    source="formula",
    caption="Published figures are from PidokuInfra's lesson “Capacity Planning”.",
)
