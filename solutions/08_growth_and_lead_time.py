# %% [markdown]
# # 08 · When must you order?
#
# It is 4 January 2027. Your 21 nodes carry a peak of 130 requests/s with room to spare, and every
# dashboard is green. Traffic grows 8% a month, and an order takes 12 weeks to go into service.
# Finance would like to leave the next order until the summer. Can it wait?
#
# You will read a growth rate from a history, turn it into an order with a date and a size, and put
# a price on being early and on being late. This lesson takes about 115 minutes, in three sittings.
# Allow up to 185 if Python or the subject is new to you.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd

from autograder import check, with_answers
from gpuplan import forecast, growth
from gpuplan.lessons import growth_and_lead_time as show
from gpuplan.plan.sizing import size_fleet
from gpuplan.published import Claim
from gpuplan.widgets.predict import reveal
from gpuplan.widgets.tables import beside_published

DAYS_PER_MONTH = 365.25 / 12
WEEKS_PER_MONTH = DAYS_PER_MONTH / 7  # about 4.35

# %% [markdown]
# ## First sitting: how fast is it growing?
#
# A service's **peak** is its request rate in the busiest five minutes. Its **fleet** is all of its
# **nodes**, each of which is one copy of the model with the GPUs that it runs on. The peak grows a
# little every week, but the fleet grows only when an order arrives.

# %%
show.ordering_ahead()

# %% [markdown]
# The blue line is the **fleet's limit**: the highest peak that it should carry. The day on which
# the peak would cross it is the **need date**. Read the picture backwards from there.
#
# New nodes take time. The **lead time** runs from placing an order to the nodes serving traffic,
# so it includes approval, delivery and testing. **Safety** is extra time, kept in case the nodes
# come late or the traffic comes early. Going back by both brings you to the **order date**. Notice
# how far below the limit the peak still is on that day.
#
# ### Growth compounds
#
# Our own figures are those of the course's example, and all of them are assumed. Each month's peak
# is 1.08 times the one before, so after m months the peak is today's times 1.08<sup>m</sup>. A plan
# allows for growth with **headroom**, a factor by which it multiplies the fleet. The example needs
# 16 nodes today, counting one spare, and a headroom of 1.3 made that 21.
#
# **Predict.** At 8% a month, after how many months has the peak grown by that factor of 1.3?

# %%
lasts_months = growth.months_until(1.3, peak_rps=1, growth_per_month=0.08)

predicted_months = ...
reveal(predicted_months, lasts_months, "months", digits=1, tempting=show.TEMPTING_MONTHS)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Dividing 30% by 8% gives 3.75 months. But each month's 8% is taken of a larger peak than the last,
# so the headroom lasts 3.4 months. The difference widens with time. Adding up twelve months of 8%
# suggests that the peak will not quite double in a year. In fact, a year multiplies the peak by
# 2.5.
#
# </details>
#
# How much headroom is enough? Nothing that you order today can help until the lead time is up. So
# the fleet that you have must cover at least the growth over the lead time plus safety. The
# example's lead time is 12 weeks, and its safety is 3 weeks.
#
# ### Task 1 · Headroom (warm-up)
#
# Return the factor by which the peak grows over the lead time plus safety. Growth is a share per
# month (0.08 for 8%), and `WEEKS_PER_MONTH` is defined at the top of the lesson. Never return less
# than 1, because a shrinking service must still carry today's peak.


# %%
def headroom(growth_per_month: float, lead_time_weeks: float, safety_weeks: float) -> float:
    """For example, headroom(0.10, 20, 4) is about 1.69."""
    ### BEGIN SOLUTION
    months = (lead_time_weeks + safety_weeks) / WEEKS_PER_MONTH
    return max(1.0, (1 + growth_per_month) ** months)
    ### END SOLUTION


# %%
check("growth_and_lead_time.headroom")

# %% [markdown] tags=["worked"]
# The rate is for a month and the times are in weeks, so begin by turning the weeks into months.
# Twenty weeks of lead time and four of safety make 24 weeks, which is 5.52 months. Each month
# multiplies the peak by 1.10, so the factor is 1.10 to the power 5.52, which is 1.69. The power
# need not be a whole number.
#
# The trap is to add the growth up, which gives only 1.55. If growth is negative the factor falls
# below 1, and `max` keeps the fleet large enough for today.

# %% tags=["held"]
from tools.course.witness import says, tries

says("gives 3.75 months", 30 / 8)
says("the headroom lasts 3.4 months", lasts_months)
says("multiplies the peak by 2.5", growth.growth_factor(0.08, 12))
says("which is 5.52 months", 24 / WEEKS_PER_MONTH)
says("which is 1.69", growth.headroom(0.10, 20, 4))
says("which gives only 1.55", 1 + 0.10 * 24 / WEEKS_PER_MONTH)

# %% [markdown]
# ### Where the growth rate comes from
#
# At work, nobody hands you the 8%. What you have is a history, and it is noisy. The next cell makes
# up half a year of peaks for a service whose true growth is 8%. It keeps one peak for each week, so
# that quiet weekends cannot be mistaken for a trend.

# %%
rng = np.random.default_rng(seed)
months_ago = np.arange(25, -1, -1) / WEEKS_PER_MONTH
weekly_peaks_rps = 130 / 1.08**months_ago * rng.lognormal(0, 0.07, 26)  # 7% noise
weekly_peaks_rps.round()

# %% [markdown]
# You could compare the last week with the first, but your answer would then rest on two noisy
# readings. It is better to draw a line through all of them. Compound growth is a curve, but taking
# logarithms straightens it, because a logarithm turns a power into a product:
#
# > log(peak) = log(first peak) + months × log(1 + growth)
#
# Plotted against months, log(peak) is a straight line whose slope is log(1 + growth). Here log is
# the natural logarithm, `np.log`, and `np.exp` undoes it.
#
# ### Task 2 · A fitted growth rate (warm-up)
#
# `weekly_peaks_rps` is an array with one peak a week, oldest first. Fit a straight line to the
# logarithm of the peaks, and return the growth per month as a share. `np.polyfit(x, y, 1)` finds
# the line that passes closest to the points, and returns its slope and then its intercept.


# %%
def fitted_growth(weekly_peaks_rps: np.ndarray) -> float:
    """For example, peaks of 100, 102, 104 and 106 give about 0.088."""
    ### BEGIN SOLUTION
    months = np.arange(len(weekly_peaks_rps)) / WEEKS_PER_MONTH
    slope, _ = np.polyfit(months, np.log(weekly_peaks_rps), 1)
    return math.exp(slope) - 1
    ### END SOLUTION


# %%
check("growth_and_lead_time.fitted_growth")

# %% [markdown] tags=["worked"]
# The x values are the times of the peaks. Number the weeks 0, 1, 2 and so on, and divide by
# `WEEKS_PER_MONTH`, so that the slope comes out for a month. The y values are the logarithms of the
# peaks.
#
# For peaks of 100, 102, 104 and 106, the slope is 0.0845. That is log(1 + growth), so `exp` turns
# it into the monthly factor, 1.088, and subtracting 1 leaves growth of 8.8%.
#
# The trap is to return the slope itself. It is close to the growth when both are small, so the
# error is hard to see, and it is always too low.

# %% [markdown]
# Another 26 weeks, with different noise, would give a different slope. The more widely the points
# scatter about the line, the more different it could be. The library uses that scatter to give a
# **90% range** for the rate: a range that holds the true rate for nine histories in ten.

# %%
fit = forecast.fit_growth(weekly_peaks_rps)
show.history(weekly_peaks_rps, fit)

# %% [markdown]
# Notice how the band widens. A small doubt about the rate becomes a large doubt about the peak,
# because the error compounds just as the growth does.
#
# This range covers only noise that is gone by the next week. Many real jumps last: a large customer
# who signs up in March is still there in April. The next cell makes 1,000 histories of each kind,
# from the same random jumps, and counts how often the range holds the true 8%.

# %%
jumps = rng.normal(0, 0.07, (1000, 26))
held_share = {}
# A jump that lasts is in every later week too, so that noise is the running total of the jumps.
for kind, noise in [("fade", jumps), ("last", jumps.cumsum(axis=1))]:
    fits = [forecast.fit_growth(peaks) for peaks in 130 / 1.08**months_ago * np.exp(noise)]
    held_share[kind] = np.mean([f.low_per_month <= 0.08 <= f.high_per_month for f in fits])
    print(f"When jumps {kind}, the range is right in {held_share[kind]:.0%} of simulated histories")

# %% [markdown]
# When jumps last, the range is wrong more often than it is right. So use a wider one than the fit
# gives, and fit again every month. For our service we will take 8%, and allow for anything from 5%
# to 11%.
#
# ### When growth changes
#
# The rate itself can change, after a launch or when a rival appears. Here is another service's
# history, with one line fitted to all of it.

# %%
launch_peaks_rps = show.launch_history(seed)
show.one_line_through(launch_peaks_rps)

# %% [markdown]
# Look at the gaps between the peaks and the line. Noise alone would put the peaks above and below
# it at random. Here they run above it, then below, then above again, which is the sign that no one
# rate describes this history. A forecast should use only the weeks since the change.
#
# To say how badly a line fits, square each gap and add up the squares. We call that total the
# line's **misfit**, and `np.polyfit` chooses the line that makes it least. With its slope and
# intercept, the gaps are `y - (slope * x + intercept)`.
#
# ### Task 3 · The week in which growth changed
#
# `weekly_peaks_rps` is an array with one peak a week, oldest first. The service grew at one steady
# rate up to some week, and at another from that week on. The second rate may be higher or lower,
# and there are at least eight weeks on each side of the change. Every peak has about 1% of noise.
#
# Return the position of that week in the array. The method is yours to choose, and an answer within
# two weeks of the truth is right.


# %%
def week_of_change(weekly_peaks_rps: np.ndarray) -> int:
    """For example, if the peak is 100 in weeks 0 to 9 and then grows 5% a week, it is 9."""

    ### BEGIN SOLUTION
    def misfit(log_peaks: np.ndarray) -> float:
        weeks = np.arange(len(log_peaks))
        slope, intercept = np.polyfit(weeks, log_peaks, 1)
        gaps = log_peaks - (slope * weeks + intercept)
        return np.sum(gaps**2)

    logs = np.log(weekly_peaks_rps)
    best_week, least_misfit = 0, math.inf
    for week in range(8, len(logs) - 8):
        total = misfit(logs[: week + 1]) + misfit(logs[week:])
        if total < least_misfit:
            best_week, least_misfit = week, total
    return best_week
    ### END SOLUTION


# %%
check("growth_and_lead_time.week_of_change")

# %% [markdown] tags=["worked"]
# Two steady rates make two straight lines on the logarithms, which meet in the week of the change.
# If you cut the history there, a line fits each part well. If you cut it anywhere else, one part
# contains the bend, and its misfit is large. So try every week, add the two misfits, and keep the
# week with the smallest total.
#
# Suppose that the peak is flat until week 9 and then grows steadily. A cut at week 9 gives two
# perfect lines, and a total of 0. A cut at week 12 leaves three rising weeks in the flat part.
#
# The trap is to compare one week's growth with the next week's. Noise changes that as much as the
# real turn does, while a line through many weeks averages the noise away.

# %%
with with_answers():
    week = week_of_change(launch_peaks_rps)
    print(f"Over the whole history, growth is {fitted_growth(launch_peaks_rps):.0%} a month.")
    print(f"Since week {week}, it is {fitted_growth(launch_peaks_rps[week:]):.0%} a month.")

# %% tags=["held"]
assert held_share["last"] < 0.5 < 0.85 < held_share["fade"]
says("the slope is 0.0845", forecast.log_trend([100, 102, 104, 106])[0])
assert week_of_change(100 * 1.05 ** np.maximum(np.arange(22) - 9, 0)) == 9
assert abs(week_of_change(launch_peaks_rps) - 24) <= 2

# %% [markdown]
# ## Second sitting: when to order, and how many
#
# If you have restarted the notebook, run the cells above first.
#
# ### Two dates
#
# To find the need date, you first need the fleet's limit. One of our 21 nodes is a **spare**, kept
# in case another fails, so the limit does not count it. Each of the other 20 has a **capacity** of
# 14 requests/s, which is the most that it can answer on time. We plan to use only 70% of that, and
# call this share the target **utilization**.
#
# Together those 20 nodes should carry no more than 196 requests/s. Above that limit we say that the
# fleet is **short**: as in lesson 07, it has fewer working nodes than the load needs at the target,
# though it may still answer on time. The limit is 1.5 times today's peak, which is more than the
# headroom of 1.3, mostly because the plan rounded up to whole nodes at each stage. The library
# works out the dates.


# %%
def dates_for(fleet_nodes: int, growth_per_month: float) -> growth.Timeline:
    return growth.timeline(
        today=date(2027, 1, 4),
        peak_rps=130,
        limit_rps=growth.fleet_limit_rps(
            fleet_nodes, capacity_rps=14, utilization=0.7, scheme="N+1"
        ),
        growth_per_month=growth_per_month,
        lead_time_weeks=12,
        safety_weeks=3,
    )


for rate in (0.05, 0.08, 0.11):
    print(f"At {rate:.0%} a month: {dates_for(21, rate)}")

# %% [markdown]
# At 8% the nodes are needed in June, which is why the summer sounded right to finance. But they
# must be ordered by 2 March, and if growth is 11% they must be ordered in January.
#
# **Predict.** Suppose that you owned 16 nodes instead. Their limit is 147 requests/s, comfortably
# above today's peak. At 8% a month, how many days from today is the order date?

# %%
smaller = dates_for(16, 0.08)

predicted_days = ...
reveal(predicted_days, -smaller.days_late, "days", tempting=show.TEMPTING_DAYS)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The result is negative. The need date is 48 days away, and lead time plus safety is 105 days, so
# the order date passed 57 days ago. Nodes ordered today arrive 36 days too late, although nothing
# looks wrong yet.
#
# When an order date has passed, say so. If the plan just printed today's date, its reader would not
# know that a shortage is coming. Order at once, and then decide how to get through those 36 days.
# You could rent nodes, turn away the least valuable traffic, or run above the target utilization.
#
# </details>
#
# ### Task 4 · Days until the two dates
#
# Work out the dates yourself. Return a dict of the days from today to the need date (`"need"`) and
# to the order date (`"order"`). One of the `fleet_nodes` is a spare, and `capacity_rps` is for one
# node. `DAYS_PER_MONTH` is defined at the top of the lesson, and you need not round.
#
# - If the peak is already above the limit, the need is in 0 days.
# - Otherwise, if growth is zero or negative, both are `math.inf`.
# - The order date is always lead time plus safety before the need date, even if that is in the
#   past.


# %%
def days_until(
    peak_rps: float,
    fleet_nodes: int,
    capacity_rps: float,
    utilization: float,
    growth_per_month: float,
    lead_time_weeks: float,
    safety_weeks: float,
) -> dict[str, float]:
    """For example, (130, 21, 14, 0.7, 0.08, 12, 3) gives about {"need": 162, "order": 57}."""
    ### BEGIN SOLUTION
    limit_rps = (fleet_nodes - 1) * capacity_rps * utilization
    if peak_rps > limit_rps:
        need_days = 0.0
    elif growth_per_month <= 0:
        need_days = math.inf
    else:
        months = math.log(limit_rps / peak_rps) / math.log(1 + growth_per_month)
        need_days = months * DAYS_PER_MONTH
    return {"need": need_days, "order": need_days - 7 * (lead_time_weeks + safety_weeks)}
    ### END SOLUTION


# %%
check("growth_and_lead_time.days_until")

# %% [markdown] tags=["worked"]
# First find the limit: 20 working nodes × 14 × 0.7 = 196. On the need date the grown peak equals
# it, so 130 × 1.08<sup>months</sup> = 196. The unknown is in a power, and a logarithm brings it
# down:
#
# > months = log(limit / peak) / log(1 + growth)
#
# That is 5.33 months, or 162 days. Lead time and safety are 15 weeks, or 105 days, which leaves 57.
#
# Test the special cases before you take any logarithm, and in the order given: a fleet that is
# already short needs nodes even if it has stopped growing. The other trap is the units, since
# growth is in months, the lead time in weeks and the result in days.

# %% tags=["held"]
says("no more than 196 requests/s", 20 * 14 * 0.7)
says("The limit is 1.5 times today's peak", 196 / 130)
says("Their limit is 147 requests/s", 15 * 14 * 0.7)
assert "2027-06-15. Order by 2027-03-02" in str(dates_for(21, 0.08))
assert "Order by 2027-01" in str(dates_for(21, 0.11))
assert smaller.need_date
says("The need date is 48 days away", (smaller.need_date - smaller.today).days)
says("is 105 days, so the order date passed 57 days ago", 7 * (12 + 3), smaller.days_late)
says("arrive 36 days too late", (smaller.earliest_arrival - smaller.need_date).days)
need_months = growth.months_until(196, peak_rps=130, growth_per_month=0.08)
says("That is 5.33 months, or 162 days", need_months, need_months * DAYS_PER_MONTH)

# %% [markdown]
# ### How many to order
#
# On 2 March you will have to write a number on the order. The next cell holds the course's way of
# sizing a fleet, which [lesson 09](09_the_plan.ipynb) takes apart. Given a peak, it finds the nodes
# needed at the target utilization, adds the spare, and multiplies by a headroom.


# %%
def fleet_for(peak_rps: float, headroom: float) -> int:
    return size_fleet(
        peak_rps=peak_rps, capacity_rps=14, utilization=0.7, scheme="N+1", headroom=headroom
    ).nodes


fleet_for(130, 1.3)

# %% [markdown]
# With today's peak and the example's headroom, it gives the 21 nodes that you already own, and so
# an order for none. Both of those inputs are wrong for this order.
#
# The peak is wrong because the order is not being placed today. The headroom is wrong because it
# covers only one lead time plus safety, which is enough only if you can order again whenever you
# like. Most teams cannot. The time from one order until the next can be placed is the **horizon**,
# and ours is three months. Whatever you leave out of this order has to wait for the next one to be
# placed, and then for it to arrive.
#
# ### Task 5 · The size of the order
#
# The order date is `order_days` from today, and you will order on that day. If it has passed, you
# will order today. The next order can be placed `horizon_months` after this one. The fleet must
# last until that next order's nodes arrive, with the usual safety on top.
#
# `fleet_for(peak_rps, headroom)` sizes a whole fleet, as above. Give it the peak on the day that
# you order, and the headroom that is needed from that day on. The task's own `peak_rps` is today's
# peak, and growth is positive. Some nodes are in service, and others were ordered earlier and are
# still on their way. Return the number of nodes to order, which may be 0.


# %%
def nodes_to_order(
    fleet_for: Callable,
    peak_rps: float,
    growth_per_month: float,
    order_days: float,
    horizon_months: float,
    lead_time_weeks: float,
    safety_weeks: float,
    nodes_in_service: int,
    nodes_on_order: int,
) -> int:
    """For example, (fleet_for, 130, 0.08, 57, 3, 12, 3, 21, 0) gives 7."""
    ### BEGIN SOLUTION
    months_to_order = max(0, order_days) / DAYS_PER_MONTH
    peak_then_rps = peak_rps * (1 + growth_per_month) ** months_to_order
    months_to_last = horizon_months + (lead_time_weeks + safety_weeks) / WEEKS_PER_MONTH
    fleet_nodes = fleet_for(peak_then_rps, (1 + growth_per_month) ** months_to_last)
    return max(0, fleet_nodes - nodes_in_service - nodes_on_order)
    ### END SOLUTION


# %%
check("growth_and_lead_time.nodes_to_order")

# %% [markdown] tags=["worked"]
# Split the future at the day of the order. Growth before that day goes into the peak, and growth
# after it goes into the headroom.
#
# In the example, 57 days take the peak from 130 to 150. From then on, the fleet must last through
# the horizon of 3 months and the next order's 15 weeks of lead time and safety. That is 6.45
# months, or a headroom of 1.64. `fleet_for` turns those into 28 nodes, and you have 21, so you
# order 7.
#
# There are three traps. An order date in the past must not shrink the peak. This order's own lead
# time is not added, because the horizon starts when the order is placed. And nodes that are on
# their way must not be bought twice.

# %% [markdown]
# The command `gpuplan plan` does this for each order of the coming year. It finds the order date
# of the fleet, sizes an order for that day, and repeats with the larger fleet.

# %%
year = show.orders(horizon_months=3)
year

# %% [markdown]
# The first order is for 7 nodes. The orders fall due about four months apart, a little more than
# the horizon, because rounding up leaves each fleet some extra room. Each is larger than the last,
# since 8% of a larger service is more nodes.

# %% tags=["held"]
first, second, third = year.rows["Order on"]
assert first == dates_for(21, 0.08).order_date and fleet_for(130, 1.3) == 21
assert round((second - first).days / DAYS_PER_MONTH) == 4
assert round((third - second).days / DAYS_PER_MONTH) == 4
assert year.rows["Nodes ordered"].is_monotonic_increasing
says("The first order is for 7 nodes", year.rows["Nodes ordered"][0])
assert nodes_to_order(fleet_for, 130, 0.08, 57, 3, 12, 3, 21, 0) == year.rows["Nodes ordered"][0]
says("the peak from 130 to 150", 130, year.rows["Peak that day (requests/s)"][0])
covered_months = 3 + 15 / WEEKS_PER_MONTH
says("That is 6.45 months, or a headroom of 1.64", covered_months, 1.08**covered_months)
says("turns those into 28 nodes", year.rows["Fleet then"][0])

# %% [markdown]
# ## Third sitting: when the forecast is wrong
#
# If you have restarted the notebook, run the cells above first.
#
# ### Early against late
#
# You do not know the growth rate exactly, so the nodes will arrive either before you need them or
# after. You can still choose which of those is more likely.
#
# Nodes that come early stand idle. Seven nodes of eight GPUs, at an assumed \$2.50 for each
# GPU-hour, cost \$23,520 a week. Nodes that come late leave you short, so you must delay launches,
# rent costly GPUs or risk slow replies. That cost is harder to know, and someone in the business
# must state it. We assume \$150,000 a week.
#
# The next cell takes many growth rates between 5% and 11%, which we treat as equally likely, and
# works out the need date for each.

# %%
prices = {"idle_usd_per_week": 7 * 8 * 2.50 * 24 * 7, "short_usd_per_week": 150_000}
rates = np.linspace(0.05, 0.11, 601)
need_weeks = WEEKS_PER_MONTH * math.log(196 / 130) / np.log(1 + rates)
print(f"The need comes between week {need_weeks.min():.0f} and week {need_weeks.max():.0f}.")
print(f"The middle case, 8% a month, is week {np.median(need_weeks):.0f}.")

# %% [markdown]
# ### Task 6 · The cost of an arrival date
#
# `need_weeks` is an array of equally likely need dates, in weeks from today. The nodes arrive at
# `arrival_week`. Each week by which they are early costs `idle_usd_per_week`, and each week by
# which they are late costs `short_usd_per_week`. Part of a week costs that part of the price.
# Return the mean cost over the need dates.


# %%
def mean_cost_usd(
    need_weeks: np.ndarray, arrival_week: float, idle_usd_per_week: float, short_usd_per_week: float
) -> float:
    """For example, needs in weeks 10 and 14, arrival in 13, idle $100 and short $900 give 1,400."""
    ### BEGIN SOLUTION
    weeks_early = np.maximum(need_weeks - arrival_week, 0)
    weeks_late = np.maximum(arrival_week - need_weeks, 0)
    return float(np.mean(weeks_early * idle_usd_per_week + weeks_late * short_usd_per_week))
    ### END SOLUTION


# %%
check("growth_and_lead_time.mean_cost_usd")

# %% [markdown] tags=["worked"]
# Price each need date by itself, and then take the mean. Say that the nodes arrive in week 13. If
# the need comes in week 10, they are 3 weeks late, which costs \$2,700. If it comes in week 14,
# they are 1 week early, which costs \$100. The mean is \$1,400. `np.maximum(..., 0)` keeps a case
# from counting as both early and late.
#
# The trap is to average the dates first. Their mean is week 12, which would make the cost only
# \$900. An early week and a late week do not cancel, because you pay for either.

# %%
with with_answers():
    for week in (13, 18, 23):
        print(f"Arriving in week {week}: ${mean_cost_usd(need_weeks, week, **prices):,.0f}")

# %%
show.early_and_late(need_weeks, **prices)

# %% [markdown]
# Aiming the nodes at the middle case, week 23, costs about twice as much as aiming at the best
# week. To see why the best week comes so early, think of delaying the nodes by one week. If they
# would have been early, that saves a week of idling. If they would have been late, it adds a week
# of being short, which costs about six times as much.
#
# So a delay pays only while you are at least six times as likely to be early as late. At the best
# week, the two effects balance:
#
# > chance of being late = idle cost / (idle cost + short cost)
#
# Here that is 14%, which means arriving 5 weeks before the middle case. Those weeks are the safety
# that these prices call for, so the example's three weeks is too little. If you could rent GPUs at
# short notice, being late would be cheap, and you would need less. If your supplier often delivered
# late, you would need more.

# %% tags=["held"]
best_week = forecast.best_arrival_week(need_weeks, **prices)
middle_week = float(np.median(need_weeks))
least_usd, middle_usd = (
    sum(forecast.mistiming_costs_usd(need_weeks, week, **prices))
    for week in (best_week, middle_week)
)
assert round(middle_usd / least_usd) == 2
assert round(prices["short_usd_per_week"] / prices["idle_usd_per_week"]) == 6
says("the middle case, week 23", middle_week)
says("cost $23,520 a week", prices["idle_usd_per_week"])
says("Here that is 14%", prices["idle_usd_per_week"] / sum(prices.values()))
says("arriving 5 weeks before the middle case", middle_week - best_week)

# %% [markdown]
# ### Growth with no new requests
#
# A fleet can also run out while the request rate stands still. Suppose that someone starts adding
# instructions or search results to every prompt. Each request now takes more work, so a node's
# capacity falls, and the fleet's limit falls with it. A change in lengths is called **drift**.

# %%
drift = show.drift(prompt_scales=[1, 1.1, 1.25, 1.5, 2])
drift

# %% [markdown]
# Prompts a quarter longer put the order date in the past, and prompts twice as long leave the fleet
# short today. A chart of requests per second would show no warning of either, so keep a chart of
# the mean prompt length beside it.
#
# Slow drift adds to growth. Suppose that requests grow 8% a month while capacity falls 3% a month.
# Each month then multiplies the nodes that you need by 1.08 / 0.97, which is growth of 11%.
#
# The sliders below give two kinds of drift. The **floor** is the length of the shortest prompts,
# and raising it lengthens every prompt. Lowering **α** makes very long prompts more common. Set
# growth to zero, so that there is nothing to order. Then lower α to 1.2, and watch the fleet's
# limit fall below today's peak.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
from gpuplan.lessons._example_fleet import capacity_rps

assert drift.rows["Order date"][2] == "passed: order now"
assert drift.rows["Need date"][4] == "already short"
assert (drift.rows["Order date"][0] - drift.rows["Order date"][1]).days > 31  # in the model answer
tries("Set growth to zero", growth_percent=0)
tries("Then lower α to 1.2", growth_percent=0, alpha=1.2)
assert 20 * 0.7 * capacity_rps(1.2, 304) < 130
says("which is growth of 11%", 1.08 / 0.97 - 1)

# %% [markdown]
# ## Your recommendation
#
# Finance writes: "The fleet has room until June, so we will review the order in May." You also
# learn that a feature due in February will make prompts about 10% longer. Reply in no more than 150
# words, using figures from this lesson.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Separates the need date from the order date, and says what ordering in May would lead to |
# | 1 | Recommends a date that allows for both the doubt about growth and the longer prompts |
# | 1 | Weighs early against late in dollars, and says which price is assumed |
# | 1 | Names a measurement that would change the date, and when you will look at it |

# %% [markdown] manual="reply_to_finance" points=4
# **Your answer: a reply to finance**
#
# ### BEGIN SOLUTION
# June is when we need the nodes running. They take 12 weeks, so an order on 1 May arrives in late
# July, over five weeks after we pass our limit of 196 requests/s.
#
# I recommend ordering this month. At 8% growth the last day is 2 March, but growth could be 11%,
# which moves it to January. February's longer prompts alone take over a month off the date.
#
# If seven nodes come early, they cost \$23,520 for each idle week. I have assumed that a week short
# costs us \$150,000; please correct that if it is wrong. At those prices we should accept only a
# one-in-seven chance of being late.
#
# I will refit growth every month and measure capacity again on the new prompts. If growth falls to
# 5%, we can ask the supplier to delay delivery.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It agrees with what finance got right, June, and then shows what an order in
# May would lead to. Its date allows for both faster growth and longer prompts. It gives the two
# weekly prices, and says which one finance should check. It names two measurements, when they will
# be taken, and what would follow.
#
# **A weak answer.**
#
# > May is too late. The nodes are needed on 15 June and take 12 weeks, so they would arrive in late
# > July. With three weeks of safety we must order by 2 March. Running out would be very costly, and
# > we will keep an eye on traffic.
#
# **What it misses.** It does separate the two dates, and shows where May leads (1 of 1). But 2
# March holds only at exactly 8% with today's prompts, and we know that the prompts will grow (0 of
# 1). "Very costly" is not a figure, and idle nodes are not priced at all (0 of 1). "Keep an eye on"
# names no measurement and no day (0 of 1).

# %% [markdown]
# ## Summary
#
# - Growth compounds, so fit its rate to the logarithms of the peaks. If the rate has changed, fit
#   only the weeks since.
# - A fitted range covers only the noise in the weekly peaks. The true rate can lie well outside it.
# - The order date is the need date minus lead time and safety. If it has passed, say so.
# - Size an order for the peak on the day that you place it, with headroom to last until the next
#   order can arrive.
# - Choose the safety by comparing the cost of a week early with the cost of a week late.
# - Longer prompts use up a fleet just as more requests do.
#
# **Further reading.** Hyndman and Athanasopoulos, *Forecasting: Principles and Practice*, covers
# trends, seasons and the ranges of forecasts. The balance of early against late is known as the
# newsvendor problem, and any text on inventory derives it. The introduction to Google's *Site
# Reliability Engineering* separates steady growth from the kind that launches cause.
#
# Next, [lesson 09](09_the_plan.ipynb) puts every factor into one plan.
#
# ## Appendix: where the headroom of 1.3 comes from
#
# The example is taken from PidokuInfra's lesson "Capacity Planning". Here are its figures for
# growth, beside ours.

# %%
lead_months = 12 / WEEKS_PER_MONTH
half_year = growth.growth_factor(0.08, 6)
beside_published(
    "lesson_growth",
    [
        Claim("12 weeks, in months", "2.8", lead_months),
        Claim("Growth over 12 weeks at 8% a month", "1.24", growth.headroom(0.08, 12)),
        Claim("With safety, taken as 3 weeks", "1.3", growth.headroom(0.08, 12, 3)),
        Claim("Six months", "1.3", half_year, corrected="1.59", why="if growth is 8% a month"),
    ],
    source="formula",
    caption="Published figures are from PidokuInfra's lesson “Capacity Planning”. It does not "
    "say how long its safety is; three weeks gives its figure.",
)

# %% [markdown]
# That lesson explains its 1.3 in two ways. In one place it covers 12 weeks plus safety, at 8% a
# month. In another it covers the next six months. Either could be right, but not both for the same
# service. Six months at 8% comes to 1.59, and a factor of 1.3 in six months is growth of only 4.5%
# a month. So whenever you state a headroom, write its growth rate and its period beside it.
#
# The course keeps 1.3 for the example's 21 nodes, and reads it as 15 weeks at 8% with no horizon.

# %% tags=["held"]
says("comes to 1.59", half_year)
says("growth of only 4.5% a month", 1.3 ** (1 / 6) - 1)
