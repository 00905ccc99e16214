# %% [markdown]
# # 03 · What is the peak?
#
# Your chat assistant has spent two weeks in a trial, or **pilot**, with 1,000 users a day. At
# launch it will have 50,000. The product team has an estimate of the traffic, and you have the
# pilot's log. One figure for the busiest time goes into the plan, and the number of GPUs that you
# order will be in proportion to it. Which do you use?
#
# You will build a **traffic model**: the few figures that say how fast requests arrive and how long
# they are. This lesson is the course's exercise A, and takes about 135 minutes, in three sittings.
# Allow up to 215 if Python or the subject is new to you.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 3  # picks the synthetic log

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from autograder import check, with_answers
from gpuplan.lessons import traffic_model as show
from gpuplan.readers.logs import read_log
from gpuplan.traffic.measured import traffic_from_requests
from gpuplan.traffic.model import traffic_from_business
from gpuplan.traffic.synthetic import synthetic_log
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: measure the log
#
# In each request a user sends a **prompt** and gets an **output**. Both are counted in **tokens**,
# which are pieces of words. A **request log** has one row for each request, which says when it
# arrived and how many tokens went in and came out. Here is a very small one.

# %%
show.counting_windows()

# %% [markdown]
# Requests do not arrive evenly. The grey window holds few of them, and the orange one holds a
# clump. The lower line shows the count for every place where the window could start. Its highest
# point, divided by the window's 300 seconds, is the **peak**: the request rate in the busiest five
# minutes.
#
# Your GPUs have to keep up during that window, however quiet the rest of the day is. Notice too
# that the pins differ in height. A count treats them all alike, and we will come back to that.
#
# ### The team's estimate
#
# The product team had no log, so it worked **top down**, from users to requests. Each of 50,000
# users opens 8 conversations a day and sends 6 requests in each. That makes 2.4 million requests a
# day, or 28 a second. Two more assumptions lead from there to a peak.
#
# - The **peak-hour share** is the part of a day's requests that falls in its busiest hour. The team
#   assumes 14%, so that hour runs at 93 requests/s.
# - The **burst factor** is the peak divided by the busiest hour's rate. The team assumes 1.4, which
#   gives a peak of about 130 requests/s.
#
# The team also expects prompts of 890 tokens and outputs of 320, on average.

# %%
top_down = traffic_from_business(
    daily_users=50_000,
    sessions_per_user=8,
    turns_per_session=6,
    peak_hour_share=0.14,
    burst_factor=1.4,
    prompt_mean_tokens=890,
    output_mean_tokens=320,
)

# %% [markdown]
# Seven numbers went in, and none was measured. The pilot's log lets you test them.
#
# ### The pilot's log
#
# Our log is synthetic, which means that a program made it up. It starts at midnight on a Monday.
# `scale` is how many times larger the real service will be.
#
# In the notebook, you can work on a log of your own. Replace the first line of the next cell with
# `log, scale = read_log("my_log.csv"), 1`. The command `gpuplan download azure-chat` fetches a real
# one. The tables and figures will follow your log, while the text describes ours.

# %%
log, scale = synthetic_log(np.random.default_rng(seed)), 50

model = traffic_from_requests(log)
print(f"{len(log):,} requests", *log.attrs.get("warnings", ()), *model.warnings, sep="\n")
log.head(3)

# %% [markdown]
# ### Task 1 · The lengths (warm-up)
#
# A **percentile** is the length that a given share of the requests do not exceed. The p95 is the
# length that only 5% go beyond, and the p50 is the **median**, the length of the middle request.
#
# Given an array of lengths in order of arrival, return a dict of their `"mean"`, `"p50"`, `"p95"`
# and `"p99"`. You may use NumPy's own functions. Here and in later tasks, leave your results
# unrounded.


# %%
def length_summary(tokens: np.ndarray) -> dict[str, float]:
    """For example, the lengths 0 to 100 give {"mean": 50, "p50": 50, "p95": 95, "p99": 99}."""
    ### BEGIN SOLUTION
    p50, p95, p99 = np.percentile(tokens, [50, 95, 99])
    return {"mean": np.mean(tokens), "p50": p50, "p95": p95, "p99": p99}
    ### END SOLUTION


# %%
check("traffic_model.length_summary")

# %% [markdown] tags=["worked"]
# `np.percentile` sorts the lengths for you, and reads off the one that lies a given percentage of
# the way along. It can find several at once. `np.mean` adds up the lengths and divides by their
# number.
#
# Try the lengths 1, 1, 1, 1 and 96. The median is 1, because that is the middle request, while the
# mean is 20. Making the last request longer still would raise the mean and leave the median where
# it is.
#
# The usual slip is to ask `np.percentile` for 0.95. It counts from 0 to 100, so that gives one of
# the very shortest requests.

# %%
with with_answers():
    for side in ("prompt_tokens", "output_tokens"):
        summary = length_summary(log[side].to_numpy())
        print(side, {name: round(float(tokens)) for name, tokens in summary.items()})

# %% [markdown]
# The median prompt is 479 tokens and the mean is 813. Most prompts are shorter than the mean,
# because a few very long ones pull it up.
#
# ### When the requests arrive
#
# **Predict.** Over its two weeks, nights and weekends included, our pilot averaged 0.56 requests/s.
# How many times that rate did it reach in its busiest five minutes?

# %%
predicted_ratio = ...
reveal(
    predicted_ratio,
    model.peak_to_mean or "unknown",
    "times the mean",
    digits=1,
    figure=show.rate_by_window(log, model, scale),
    tempting=show.TEMPTING_RATIO,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The table climbs there in three steps. The busiest day runs at 1.4 times the mean, because
# weekends are quiet and days vary. The busiest hour runs at 1.85 times the rate of the busiest day,
# because people sleep. Then the burst factor is 1.5. Multiplied together they make 3.9, so GPUs
# bought for the mean rate would carry about a quarter of the peak.
#
# Do not believe the last row's scaled figure. Even the pilot's busiest ten seconds hold only a few
# dozen requests, so their count is largely luck. With fifty times as many users, most of that luck
# would even out.
#
# </details>
#
# ### Task 2 · The rate in each hour (warm-up)
#
# `arrival_s` is a sorted array of arrival times in seconds. Hour 0 runs from time 0 up to 3,600,
# hour 1 from there up to 7,200, and so on. Return the rate in each hour, in requests per second,
# from hour 0 to the hour of the last arrival. Treat the last hour as a whole one.


# %%
def hourly_rates(arrival_s: np.ndarray) -> np.ndarray:
    """For example, arrivals at 0, 10 and 4,000 give [2 / 3600, 1 / 3600]."""
    ### BEGIN SOLUTION
    hour_of_request = (arrival_s // 3600).astype(int)
    requests_in_hour = np.bincount(hour_of_request)
    return requests_in_hour / 3600
    ### END SOLUTION


# %%
check("traffic_model.hourly_rates")

# %% [markdown] tags=["worked"]
# Dividing a time by 3,600 and rounding down gives its hour, so the example's requests fall in hours
# 0, 0 and 1. `np.bincount` counts how often each whole number occurs, and gives 2 and 1. Dividing
# each count by the 3,600 seconds of an hour turns it into a rate.
#
# The trap is an hour in which nobody came. If you count only the hours that appear in the log, that
# hour vanishes, and every later rate moves one place too early. `np.bincount` gives it a count of
# 0.

# %% [markdown]
# ### The busiest five minutes
#
# To find the peak, it is tempting to cut the log at 10:00, 10:05, 10:10 and so on, as many
# dashboards do. Those are **fixed windows**. The window in the first figure was a **sliding
# window**, which may start at any moment. Here are both, on the pilot's log.

# %%
show.windows(log, model)

# %% [markdown]
# This burst lies across the edge between two fixed windows, so each of them mixes a part of it with
# quieter minutes. The fixed windows come out 16% low. They can never come out high, so their error
# always leads you to buy too little.
#
# ### Task 3 · The peak
#
# Given sorted arrival times, return the peak in requests per second. A window runs from any time t
# up to, but not including, t + 300 seconds. You cannot try every t, so decide which windows are
# worth trying.
#
# Later you will run this on the whole log, where comparing every request with every other would
# take many minutes. `np.searchsorted(arrival_s, t)` quickly gives the number of arrivals before
# time `t`, and `t` may be a whole array of times.


# %%
def peak_rate(arrival_s: np.ndarray) -> float:
    """For example, arrivals at 0, 250, 400, 500 and 900 give 3 / 300: 250, 400 and 500."""
    ### BEGIN SOLUTION
    before_end = np.searchsorted(arrival_s, arrival_s + 300)
    before_start = np.searchsorted(arrival_s, arrival_s)
    requests_in_window = before_end - before_start
    return requests_in_window.max() / 300
    ### END SOLUTION


# %%
check("traffic_model.peak_rate")

# %% [markdown] tags=["worked"]
# Take any window, and slide it later until it starts exactly at an arrival. It loses no request on
# the way, and may gain some. So the only windows worth trying are those that start at an arrival.
#
# The requests in a window are those before its end, less those before its start. In the example,
# the window from 250 ends at 550. Four requests come before 550 and one comes before 250, so it
# holds three. The five windows hold 2, 3, 2, 1 and 1 requests, and the peak is 3 / 300.
#
# Fixed windows would cut this log at 300 seconds, and find no more than two requests together.

# %% [markdown]
# Why five minutes? A shorter window nearly always finds a higher rate, so a peak means nothing
# until you name its window. Five minutes is a convention. It is long enough for every user to
# notice if you fall behind, and too short to be sure of starting more servers. The third sitting
# looks inside it.
#
# ### Task 4 · The peak-to-average ratio (warm-up)
#
# The **mean rate** is the number of requests divided by the time from the first arrival to the
# last. The **peak-to-average ratio** is the peak divided by the mean rate. Return it, given sorted
# arrival times and the peak. A log need not start at time 0.


# %%
def peak_to_average(arrival_s: np.ndarray, peak_rps: float) -> float:
    """For example, 1,200 arrivals from second 1,000 to second 1,600 and a peak of 5 give 2.5."""
    ### BEGIN SOLUTION
    duration_s = arrival_s[-1] - arrival_s[0]
    mean_rps = len(arrival_s) / duration_s
    return peak_rps / mean_rps
    ### END SOLUTION


# %%
check("traffic_model.peak_to_average")

# %% [markdown] tags=["worked"]
# The example's log lasts from second 1,000 to second 1,600, which is 600 seconds. Its 1,200
# requests therefore arrive at a mean rate of 2 a second, and the peak of 5 is 2.5 times that.
#
# The trap is to divide by the time of the last arrival, 1,600. That counts 1,000 seconds in which
# nothing was being recorded, and makes the service look quieter than it was. Many real logs give
# times in seconds since 1970, and then the error is enormous. As a check, the ratio should come out
# at 1 or more.

# %% [markdown]
# This ratio tells you how idle your GPUs will be. If it is 4, then GPUs that just carry the peak do
# a quarter of the work that they could, and you pay for them all day.
#
# ## Second sitting: from requests to work
#
# If you have restarted the notebook, run the cells above first.
#
# ### Plot your model
#
# A figure shows what a summary hides: a hole in the log, a pile of prompts of one length, or a peak
# that comes from one runaway script. Draw three panels, using your functions. No check marks this
# one. You or your instructor judge it by the table below.
#
# | Points | The panel shows |
# |--:|:--|
# | 1 | The distributions of prompt and output length on a log scale, with the means marked |
# | 1 | The rate in each hour, with lines at the mean rate and the peak, and their ratio stated |
# | 1 | The rate minute by minute round the peak, so that a reader can see how long it lasted |
#
# Each point needs axes labelled with units. `log["arrival_s"].to_numpy()` gives a column as an
# array, and `peak_start_s` is the number of seconds from the first arrival to the start of the
# peak. For the first panel, give `hist` bins from `np.geomspace` and call `set_xscale("log")`.
# `axvline` and `axhline` draw straight lines.


# %% manual="traffic_plots" points=3
def plot_traffic(log: pd.DataFrame, peak_start_s: float) -> None:
    """Start from `figure, (lengths, hours, burst) = plt.subplots(3, figsize=(7, 8))`."""
    ### BEGIN SOLUTION
    _, (lengths, hours, burst) = plt.subplots(3, figsize=(7, 8), layout="constrained")

    longest = max(log["prompt_tokens"].max(), log["output_tokens"].max())
    bins = np.unique(np.geomspace(1, longest, 45).round())
    for name, colour in (("prompt", "#0072B2"), ("output", "#009E73")):
        tokens = log[f"{name}_tokens"]
        lengths.hist(tokens, bins, histtype="step", color=colour, label=f"{name}s")
        lengths.axvline(tokens.mean(), color=colour, linestyle="--", label=f"mean {name}")
    lengths.set(xscale="log", xlabel="Length (tokens, log scale)", ylabel="Requests")
    lengths.xaxis.set_major_formatter("{x:,.0f}")
    lengths.legend(loc="upper left")

    arrival_s = log["arrival_s"].to_numpy()
    rates = hourly_rates(arrival_s)
    peak = peak_rate(arrival_s)
    ratio = peak_to_average(arrival_s, peak)
    hours.stairs(rates, np.arange(len(rates) + 1) / 24, color="#CC79A7", linewidth=1.5)
    hours.axhline(peak, color="#D55E00", label="peak")
    hours.axhline(peak / ratio, color="grey", linestyle="--", label="mean")
    hours.set(title=f"The peak is {ratio:.1f} times the mean", ylim=(0, 1.3 * peak))
    hours.set(xlabel="Days", ylabel="Hourly rate (requests/s)")
    hours.legend(ncols=2, loc="upper right")

    minutes_from_peak = (arrival_s - arrival_s[0] - peak_start_s) / 60
    counts, edges = np.histogram(minutes_from_peak, range(-30, 36))
    burst.stairs(counts / 60, edges, color="#CC79A7", linewidth=1.5)
    burst.axvspan(0, 5, color="#D55E00", alpha=0.15, label="busiest five minutes")
    burst.set(xlabel="Minutes from the start of the peak", ylabel="Rate (requests/s)")
    burst.legend(loc="upper right")
    plt.show()
    ### END SOLUTION


# %% [markdown] tags=["worked"]
# Each panel answers one question. The first asks how long requests are. They run from a few tokens
# to thousands, so equal bins would put nearly all of them in the first bar. Bins that grow by a
# fixed factor, on a log scale, show both ends.
#
# The second asks how far the peak lies above ordinary traffic. No hour reaches the peak's line,
# because an hour averages a burst with quieter minutes.
#
# The third asks how long the peak lasted. Measure each arrival in minutes from the start of the
# peak, and count the requests in each minute. Divide those counts by 60, so that both of the lower
# panels are in requests per second.

# %%
with with_answers():
    plot_traffic(log, model.peak_start_s or 0)

# %% [markdown]
# ### The load in tokens
#
# A GPU does two jobs for each request. In **prefill** it reads the prompt, and in **decode** it
# writes the output. The work of both grows with the number of tokens, so a plan needs the **load**
# in tokens: the tokens per second that each job must get through. (Most later lessons count load in
# requests per second.) You now have several rates and several ways to sum up a length, and you must
# choose among them.
#
# ### Task 5 · The peak load
#
# `rates_rps` is a dict of three request rates, under the keys `"whole_log"`, `"busiest_hour"` and
# `"busiest_5min"`. The two arrays hold the lengths of a sample of requests. Assume that requests
# are as long at busy times as at any other.
#
# Return the tokens per second that your GPUs must handle if they are to keep up through any five
# minutes, as a dict with the keys `"prefill"` and `"decode"`.


# %%
def peak_load(
    rates_rps: dict[str, float], prompt_tokens: np.ndarray, output_tokens: np.ndarray
) -> dict[str, float]:
    """For example, 2 requests/s of 100 tokens in and 30 out give {"prefill": 200, "decode": 60}."""
    ### BEGIN SOLUTION
    peak_rps = rates_rps["busiest_5min"]
    return {"prefill": peak_rps * prompt_tokens.mean(), "decode": peak_rps * output_tokens.mean()}
    ### END SOLUTION


# %%
check("traffic_model.peak_load")

# %% [markdown] tags=["worked"]
# Requests per second times tokens per request gives tokens per second. The rate must be that of the
# busiest five minutes, since the other two average it with quieter times.
#
# For the length, try a small case. Five prompts of 100, 100, 100, 100 and 1,600 tokens arrive in
# one second, so the GPUs must read 2,000 tokens. Five times the median is 500, and five times the
# longest is 8,000. Five times the mean of 400 is exactly right, because the mean is the total
# divided by the count.
#
# A high percentile can feel like the careful choice. But thousands of requests arrive in five
# minutes, and they will not all be long.

# %% [markdown]
# The choice of length matters. The team expects a median prompt of 480 tokens and a median output
# of 190, beside its means of 890 and 320. A plan that used the medians would leave prefill 46%
# short and decode 41% short.
#
# That gap comes from the few very long prompts, which are called the **tail**. In the sliders, the
# **floor** is the length of the shortest prompts, and a lower **α** makes very long ones more
# common. A prompt that is longer than the **context limit** is cut to that length. The starting
# values give the team's prompts, except that the cut lowers their mean to 815 tokens and the gap to
# 41%.
#
# 1. Raise the floor to 512. Every prompt grows, so both curves rise together. Then put it back.
# 2. Lower α to 1. The two dots move apart, because the median misses more of the work.
# 3. With α still at 1, raise the context limit to 131,072. The load climbs and the median does not
#    move.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# A release that lets users paste whole documents can make that last change overnight. A dashboard
# of request rates and median lengths would show nothing.
#
# ### The log beside the estimate
#
# Now scale the pilot up to 50,000 users, and set the two models side by side.

# %%
at_launch = model.scaled(scale)
show.side_by_side(log, at_launch, top_down)

# %% [markdown]
# The mean rates agree, so the team judged its users' habits well. The peaks differ: the log gives
# 108 requests/s, which is 17% below the estimate. (The estimate is 130.7, which the table rounds to
# 131 and the team to 130.) Read down the last column to see why. The assumption that fails is the
# peak-hour share, which on the pilot's median day is 7.5%, not 14%.
#
# If the share is half of the estimate, why is the busiest hour's rate not half too? The share
# describes an ordinary day, while the rate is that of the worst hour in two weeks. A longer log
# would probably hold a worse hour still, so traffic can always go above a peak that you have
# measured.
#
# The log's two loads are close to its peak times its mean lengths, as in task 5. They are not
# exactly that, because a log lets us count the tokens that really arrived.
#
# Our log was made up, so it cannot say whether 14% is usual. Here is the real service that we made
# it resemble.

# %%
show.real_days(log, model, top_down)

# %% [markdown]
# None of its days comes near 14%. But it is only one service, with many different customers, and an
# office tool in a single time zone could have a far sharper day. Lengths differ even more from one
# service to another.

# %%
show.real_lengths(log, model)

# %% [markdown]
# Mooncake's mean prompt is 10 times Azure chat's, though both are chat services. The coding service
# reads long prompts and writes almost nothing. So you cannot borrow another service's figures.
#
# The real logs' low peak-to-average ratios are misleading. Each log lasts under an hour, and so
# holds no night and no weekend. Measure for a week at least, and preferably for two.
#
# ## Third sitting: when the peak misleads
#
# If you have restarted the notebook, run the cells above first.
#
# The peak is one number, and three things can hide behind it: a burst inside the five minutes, a
# stretch of long prompts, and a fault in the log itself.
#
# ### A burst inside the five minutes
#
# We will try some traffic on a simulated **fleet** of 10 nodes, where a **node** is one copy of the
# model with its GPUs. That is the fleet which [lesson 00](00_start_here.ipynb) found for 130
# requests/s, before any margin. Call a request **on time** if its reply starts within a second, and
# then comes at 20 tokens a second or faster. We have promised that 97% will be.
#
# When 130 requests/s arrive steadily for five minutes, 99.9% are on time. Now let the same requests
# arrive in the same five minutes, but with one burst: 30 seconds at twice the rate, and a little
# less for the rest. The peak is still 130.
#
# **Predict.** What percentage of the requests are on time now?

# %%
steady, bursty = show.two_peaks(np.random.default_rng(seed))

predicted_percent = ...
reveal(
    predicted_percent,
    100 * show.on_time(bursty),
    "%",
    figure=show.burst(steady, bursty),
    tempting=show.TEMPTING_PERCENT,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Only 79% are on time. The burst lasts for a tenth of the five minutes, but it holds a fifth of the
# requests. They arrive faster than the fleet can serve them, so a queue builds up, and the requests
# that come just after the burst have to wait in it too.
#
# The quiet seconds before the burst are no help, because a GPU cannot save its idle time for later.
# It takes 13 nodes to keep the promise for this traffic, although its peak is the same.
#
# </details>
#
# ### A stretch of long prompts
#
# Task 5 assumed that requests are as long at one time as at another. In this half hour they are
# not. For five minutes, fewer requests arrive, but their prompts are about four times as long. That
# can happen when a customer starts sending documents to be summarized.

# %%
half_hour = show.half_hour(np.random.default_rng(seed))
show.heavy_stretch(half_hour)

# %% [markdown]
# The top panel says that the hardest minutes are 5 to 10, and the fleet gets through those with no
# trouble. The middle panel counts tokens, and finds the minutes in which users really suffer. They
# bring only 60 requests/s, and yet it takes 16 nodes to keep the promise in them.
#
# ### Task 6 · The heaviest five minutes
#
# You are given sorted arrival times and each request's prompt length. Of all the sliding
# five-minute windows, find the one that brings the most prefill work.
#
# Return a dict. Its `"start_s"` is the arrival time of the first request in that window, and its
# `"tokens_per_s"` is the window's prefill load.


# %%
def heaviest_stretch(arrival_s: np.ndarray, prompt_tokens: np.ndarray) -> dict[str, float]:
    """For example, arrivals at 0, 10, 20, 500 and 700, with prompts of 100, 100, 100, 900 and
    600 tokens, give {"start_s": 500, "tokens_per_s": 5}.
    """
    ### BEGIN SOLUTION
    window_ends = np.searchsorted(arrival_s, arrival_s + 300)
    window_tokens = []
    for first, end in enumerate(window_ends):
        window_tokens.append(prompt_tokens[first:end].sum())
    heaviest = np.argmax(window_tokens)
    return {"start_s": arrival_s[heaviest], "tokens_per_s": window_tokens[heaviest] / 300}
    ### END SOLUTION


# %%
check("traffic_model.heaviest_stretch")

# %% [markdown] tags=["worked"]
# As with the peak, only windows that start at an arrival need to be tried. The difference is that
# each request now counts for its tokens. In the example, the five windows hold 300, 200, 100, 1,500
# and 600 tokens. The fourth is the heaviest, and 1,500 tokens in 300 seconds is 5 a second.
#
# The trap is to find the window with the most requests and then add up its tokens. Here that is the
# first window, which has a fifth of the work.
#
# On a long log, adding up every slice is slow. Running totals from `np.cumsum` are quicker:
# subtract the total before a window's start from the total before its end.

# %% [markdown]
# Both things happen in real logs. A ratio of 1 in this table would mean that the peak hides
# nothing.

# %%
show.real_bursts()

# %% [markdown]
# The coding service's busiest 30 seconds run at 4 times its peak. Azure chat is much smoother, but
# its heaviest five minutes bring 23% more prompt tokens than its peak times its mean length. So
# treat the peak as the start of a plan. When the command `gpuplan plan` is given a log, it finds
# the heaviest minutes and the sharpest bursts, and tries each fleet on those.
#
# ### Task 7 · A colleague's peak
#
# A colleague has measured a peak far above yours, and wants to order GPUs for it. You look at their
# log, and find that the service was down for a few minutes.
#
# - The log has a row for every attempt to send a request. `arrival_s` holds the sorted times.
# - When an attempt failed, the user's app waited and sent it again, and after several failures it
#   gave up. Every attempt at one request has the same number in `request_ids`.
# - `served` is True for each attempt that succeeded, and False for each that failed.
#
# Your plan is for a service that is working. Return the peak, in requests per second, that these
# users would have caused if nothing had failed.


# %%
def demand_peak(arrival_s: np.ndarray, request_ids: np.ndarray, served: np.ndarray) -> float:
    """For example, attempts at 0, 100, 350, 360 and 380, with ids 7, 4, 7, 9 and 4, of which
    only the last three were served, give 2 / 300.
    """
    ### BEGIN SOLUTION
    seen_ids = set()
    first_attempts_s = []
    for time_s, request_id in zip(arrival_s, request_ids, strict=True):
        if request_id not in seen_ids:
            seen_ids.add(request_id)
            first_attempts_s.append(time_s)
    return peak_rate(np.array(first_attempts_s))
    ### END SOLUTION


# %%
check("traffic_model.demand_peak")

# %% [markdown] tags=["worked"]
# Imagine the same users on a day when nothing failed. Each request would be in the log once, at the
# time of its first attempt. So keep the first row of each id, and find the peak of those. In the
# example they are at 0, 100 and 360 seconds, and no window holds more than two.
#
# Counting every row gives four in one window, because it counts the retries as new requests.
# Keeping only the served rows gives three, because it moves the delayed requests to the moment when
# the service came back. It also loses the users who gave up. So `served` is not needed at all.

# %% [markdown]
# ## Your recommendation
#
# In about 150 words, tell the product team which peak and which lengths the plan should use. The
# second sitting's table sets the pilot's figures beside theirs.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Gives a peak in requests/s with its window, and the token loads from mean lengths |
# | 1 | Names the assumption that separates the estimate from the log, with figures |
# | 1 | Says why the launch may differ from the pilot, and what measurement would change the plan |

# %% [markdown] manual="choose_a_peak" points=3
# **Your answer: the peak to plan for**
#
# ### BEGIN SOLUTION
# Plan for 130 requests/s over the busiest five minutes, with mean lengths of 890 and 320 tokens.
# That is about 116,000 prefill and 42,000 decode tokens/s.
#
# The pilot, scaled by 50, peaked at 108 requests/s. It confirms your daily volume and, roughly,
# your burst factor. It does not confirm the peak-hour share: we saw 7.5% where you assumed 14%. I
# keep the higher peak, and treat the difference as a margin. Two weeks cannot show a month's worst
# day, the pilot's users chose to join, and a launch announcement will reach everyone at once.
# Nobody should add a second margin for those risks.
#
# We will measure again two weeks after launch, in tokens as well as in requests. If the peak is
# under 110, we can delay the next order. If it passes 130, or the mean prompt passes 1,000 tokens,
# we plan again that week.
#
# (Choosing 108, with a stated allowance for the same risks, earns the same marks.)
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It gives the peak with its window, and both loads from mean lengths. It
# finds the one assumption that the log contradicts, and gives both figures for it. It names three
# ways in which the launch could be busier than the pilot, and says which measurements, on what
# date, would change the plan.
#
# **A weak answer.**
#
# > Use 108 requests/s, because measured data is better than an estimate. The team's figure was too
# > high. A typical prompt is 479 tokens, so we need about 52,000 tokens/s. We can add more GPUs
# > later if we need them.
#
# **What it misses.** It names no window, gives no decode load, and uses the median, which leaves
# out about two fifths of the prefill (0 of 1). It says that the estimate was too high, but not
# which assumption was wrong (0 of 1). It treats two weeks of a pilot as the last word, and names
# nothing to measure (0 of 1).

# %% [markdown]
# ## Summary
#
# - The peak is the rate in the busiest sliding five minutes. Means over a day or an hour, and fixed
#   windows, all come out lower.
# - The load in tokens is the peak times the mean length. The median leaves out the work of the long
#   requests.
# - Build the model twice, top down and from a log. Where the two disagree, find the assumption that
#   differs.
# - Traffic with the same peak can need more nodes, if it has a sharp burst or a stretch of long
#   prompts. Look at the log in tokens, and in shorter windows too.
# - Count each request once, at the time when the user first sent it.
#
# At work, `gpuplan traffic LOG` computes this whole model, even for a log too large for memory.
#
# **Further reading.** PidokuInfra, "Capacity Planning", section 3, gives the top-down example.
# Xiang and others, "ServeGen" (2025), describe the service behind the 14 real days. Patel and
# others, "Splitwise" (ISCA 2024), published the two Azure logs.
#
# [Lesson 04](04_capacity_at_slo.ipynb) finds how much one node can carry. From there on, the
# course's example keeps the team's 130 requests/s, which is the more cautious figure.
#
# ## Appendix: the source's figures, checked
#
# The team's estimate is the worked example in PidokuInfra's lesson "Capacity Planning". Here it is,
# recomputed. Its arithmetic holds, except that it rounds the peak down.

# %%
show.worked_example(top_down)

# %% [markdown]
# The source calls a peak-hour share of 14% typical. In the one real record that we have, the share
# runs from 5% to 9%. Even so, that service's busiest ten minutes ran at 3.0 times its mean rate,
# partly because some whole days were busier than others.
#
# The source also says that sizing by medians falls 40–80% short. On its own lengths, the shortfall
# is at the low end of that range, as the second sitting found.

# %% tags=["held"]
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, PLANNING_PROMPTS, Pareto
from gpuplan.readers.public import public_table
from gpuplan.traffic.arrivals import arrivals_at, busiest_window
from tools.course.witness import says, tries

ours, theirs = at_launch.figures(), top_down.figures()
mean_rps, peak_rps = ours["mean_rate_rps"], ours["peak_5min_rate_rps"]
arrivals = arrivals_at(log.arrival_s)
day_rps = scale * busiest_window(arrivals, 86_400)[0] / 86_400
fixed_rps = scale * np.bincount((log.arrival_s // 300).astype(int)).max() / 300
traces, days, bursts = map(public_table, ("traces", "servegen_days", "bursts"))

says("2.4 million requests a day, or 28 a second", top_down.requests / 1e6, theirs["mean_rate_rps"])
says("that hour runs at 93 requests/s", theirs["peak_hour_rate_rps"])
says("median prompt is 479 tokens and the mean is 813", ours["prompt_p50"], ours["prompt_mean"])
says("our pilot averaged 0.56 requests/s", mean_rps / scale)
says("The busiest day runs at 1.4 times", day_rps / mean_rps)
says("The busiest hour runs at 1.85 times", ours["peak_hour_rate_rps"] / day_rps)
says("Then the burst factor is 1.5", ours["burst_factor"])
says("together they make 3.9", ours["peak_to_mean"])
assert 24 <= busiest_window(arrivals, 10)[0] <= 60  # "a few dozen"
says("The fixed windows come out 16% low", 1 - fixed_rps / peak_rps)
says("leave prefill 46% short and decode 41% short", 1 - 480 / 890, 1 - 190 / 320)
cut = PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS)
says("their mean to 815 tokens and the gap to 41%", cut.mean, 1 - cut.median / cut.mean)
tries("Raise the floor to 512", floor=512)
tries("Lower α to 1", alpha=1.0)
tries("With α still at 1, raise the context limit to 131,072", alpha=1.0, limit=131_072)
heavier, raised = Pareto(1, floor, CONTEXT_LIMIT_TOKENS), Pareto(1, floor, 131_072)
assert heavier.mean / heavier.median > cut.mean / cut.median
assert raised.median == heavier.median and raised.mean > 1.3 * heavier.mean
assert abs(mean_rps / theirs["mean_rate_rps"] - 1) < 0.01
says("108 requests/s, which is 17% below", peak_rps, 1 - peak_rps / theirs["peak_5min_rate_rps"])
says("The estimate is 130.7", theirs["peak_5min_rate_rps"])
for job, side in (("prefill", "prompt"), ("decode", "output")):  # "close to"
    assert abs(ours[f"peak_{job}_tokens_per_s"] / (peak_rps * ours[f"{side}_mean"]) - 1) < 0.06
says("median day is 7.5%, not 14%", ours["peak_hour_share"], theirs["peak_hour_share"])
says("mean prompt is 10 times", traces.prompt_mean["Mooncake"] / traces.prompt_mean["Azure chat"])


def fewest(requests: pd.DataFrame, start_s: float = 60) -> int:
    return next(n for n in range(10, 30) if show.on_time(requests, n, start_s) >= 0.97)


says("five minutes, 99.9% are on time", show.on_time(steady))
assert [round(peak_rate(each.arrival_s.to_numpy())) for each in (steady, bursty)] == [130, 130]
says("Only 79% are on time", show.on_time(bursty))
says("It takes 13 nodes", fewest(bursty))
assert show.on_time(half_hour, start_s=300) > 0.99
heaviest = half_hour[half_hour.arrival_s.between(18 * 60, 23 * 60)]
assert 3.5 < heaviest.prompt_tokens.mean() / 890 < 4.5
says(
    "only 60 requests/s, and yet it takes 16 nodes", len(heaviest) / 300, fewest(half_hour, 18 * 60)
)
says("seconds run at 4 times its peak", bursts.busiest_30s_over_peak["Azure code"])
says("bring 23% more prompt tokens", bursts.heaviest_5min_over_peak_load["Azure chat"] - 1)
tried_s, ids = np.array([0, 100, 350, 360, 380]), np.array([7, 4, 7, 9, 4])
assert demand_peak(tried_s, ids, tried_s > 300) == 2 / 300
assert (peak_rate(tried_s), peak_rate(tried_s[2:])) == (4 / 300, 3 / 300)
says("about 116,000 prefill and 42,000 decode", round(130 * 890, -3), round(130 * 320, -3))
says("runs from 5% to 9%", *days.peak_hour_share.agg(["min", "max"]))
says("ran at 3.0 times its mean rate", days.peak_10min_rate_rps.max() / days.mean_rate_rps.mean())
