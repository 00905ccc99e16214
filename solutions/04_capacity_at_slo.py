# %% [markdown]
# # 04 · What can one node carry?
#
# Your service must take 130 requests/s at its peak. A colleague has flooded one **node** (one
# serving copy of the model) with requests, and watched it complete more than 18 of them a second.
# At 18 each, eight nodes will do, and the purchase order is ready for your signature.
#
# Nobody has asked how long those requests took. You will run a load test that does ask, find the
# rate that you can promise, and learn to check a test that somebody else has run.
#
# This lesson takes about 120 minutes, in three sittings. Allow up to 190 if Python or the subject
# is new to you. It is **exercise B** of the course, and needs no earlier lesson.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from autograder import check, with_answers
from gpuplan.capacity.measured import capacity_from_table
from gpuplan.capacity.rig import draw_rig
from gpuplan.capacity.search import Effort, find_capacity
from gpuplan.lengths import LESSON_OUTPUTS, LESSON_PROMPTS
from gpuplan.lessons import capacity_at_slo as show
from gpuplan.readers.nodes import load_node
from gpuplan.simulator.knee_table import knee_table
from gpuplan.slo import SLO
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: test a node
#
# Here is a node serving five requests, A to E. Each brings a **prompt** and gets back an
# **output**, both counted in **tokens**, which are pieces of words. Play it once, and then step
# through it while you read on.

# %%
show.node_at_work()

# %% [markdown]
# Follow request A along its row of the timeline. The blue bar is **prefill**: the node reads the
# whole prompt, and produces the first token of the output. The green ticks that follow are
# **decode**: the node produces the rest of the output, one token at a time.
#
# The node works in **steps**, and the requests that share a step are its **batch**. A step gives
# one token to every request that is decoding, and also reads as much new prompt as it has room for.
# (The bar marked **KV cache** is the memory that those requests hold. Lesson 06 is about it.)
#
# Now watch C arrive with a prompt of 3,000 tokens. Reading it takes three long steps. D has to wait
# in the queue, and the tokens of A and B come further apart. A user feels these two delays
# differently, so each has its own measure.
#
# - **TTFT**, the time to first token, runs from a request's arrival to its first tick. It is how
#   long the screen stays blank. A and D have equal prompts, but A's TTFT is 27 ms and D's is 149.
# - **ITL**, the inter-token latency, is the mean gap between a request's ticks. It is how slowly
#   the reply appears. (The picture lists each request's longest gap, where ITL is the mean.)
#
# A request's **latency** is the whole time from its arrival to its last token. Take one whose first
# token comes after 400 ms and whose last, the 101st, comes after 4,400 ms. Its 100 gaps share
# 4,000 ms, so its ITL is 40 ms.
#
# ### Say what fast enough means
#
# We call a request good if it is within a limit on both measures. **Goodput** is the share of
# requests that are good, and the **SLO** (service level objective) is your promise about that
# share. Ours is a TTFT of at most 1,000 ms and an ITL of at most 50 ms, for 97% of requests.
#
# A load test keeps one row for each request. These are the first rows of a real test, measured on
# one H100 GPU at 28 requests/s. The column `e2e_ms` (end to end) is the latency.

# %%
slo = SLO(ttft_ms=1000, itl_ms=50, goodput=0.97)
h100 = show.measured_runs()
h100[28].drop(columns="max_itl_ms").head(3).round(2)

# %% [markdown]
# ### Task 1 · Goodput (warm-up)
#
# The first three arguments are arrays with one entry for each request. Return the share of
# requests, from 0 to 1, whose TTFT and ITL are both at or under their limits. An output of one
# token has no gap, so it is judged on TTFT alone.


# %%
def goodput(
    ttft_ms: np.ndarray,
    e2e_ms: np.ndarray,
    output_tokens: np.ndarray,
    ttft_limit_ms: float,
    itl_limit_ms: float,
) -> float:
    """For example, the 101-token request alone gives 1.0 at limits of 1000 and 50."""
    ### BEGIN SOLUTION
    gaps = np.maximum(output_tokens - 1, 1)  # never 0, so that we can divide by it
    itl_ms = (e2e_ms - ttft_ms) / gaps
    good = (ttft_ms <= ttft_limit_ms) & (itl_ms <= itl_limit_ms)
    return np.mean(good)
    ### END SOLUTION


# %%
check("capacity_at_slo.goodput")

# %% [markdown] tags=["worked"]
# The TTFT is given, so the work is in finding the ITL. Decode takes the latency less the TTFT, and
# that time is shared among the gaps, which are one fewer than the tokens. A request with a TTFT of
# 200 ms, a latency of 320 ms and 3 tokens has 120 ms for 2 gaps. Its ITL is 60 ms, which misses a
# limit of 50. Dividing by 3 would give 40 and wrongly pass it.
#
# An output of one token has no decode time. Dividing its 0 ms by 1 gives an ITL of 0, which always
# passes, so only its TTFT counts. Last, the mean of an array of True and False is the share that
# are True.

# %% [markdown]
# ### Raise the rate until the promise breaks
#
# Users do not wait for one another before they send a request, so a load test must not either. An
# **open-loop** test sends requests at random moments, at a fixed mean rate, however far behind the
# node falls. By chance, several will sometimes arrive close together, in a clump. A **sweep**
# repeats the test at several rates.
#
# We will test a simulated node of eight GPUs, which the course calls the `lesson` node. We fitted
# it to a published load test, which the appendix shows. Its prompts average 890 tokens and its
# outputs 320.
#
# **Predict.** The **p95** TTFT is the time within which 95% of requests get their first token. On
# this node it is about 0.3 s at 4 requests/s and 0.5 s at 12. How many seconds is it at your
# colleague's 18?

# %%
node = load_node("lesson")
rates_rps = [4, 8, 12, 14, 16, 18]
table = knee_table(node, pd.Series(rates_rps), np.random.default_rng(seed), runs=75)

# %%
predicted_ttft_s = ...
reveal(
    predicted_ttft_s,
    table.ttft_p95_ms.iloc[-1] / 1000,
    "s",
    digits=1,
    figure=show.sweep_table(table),
    tempting=show.TEMPTING_TTFT,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# A straight line through the first two figures would give well under a second. But a clump of
# requests forms a queue, and the node can work off that queue only with the time that it has to
# spare. This node can complete just under 19 requests/s. At 12 it has a third of its time to
# spare, and at 18 about 4%. The same clump now takes nearly ten times as long to clear, and the
# next one arrives before it has gone.
#
# </details>
#
# ### Task 2 · Run the sweep (warm-up)
#
# `load_test(rate_rps)` runs one open-loop test. It returns a dict of three lists, in order of
# arrival, under the keys `ttft_ms`, `e2e_ms` and `output_tokens`.
#
# A test begins with an empty node, which a user at the peak never meets. The time that the node
# takes to fill is the **warm-up** of the test, and requests that arrive during it are unusually
# quick.
#
# Run the test once at each rate, and leave out its first `warm_up` requests. Score the rest with
# your `goodput` from task 1, at limits of 1,000 ms and 50 ms. Return the list of scores.


# %%
def sweep(load_test: Callable, rates_rps: list[float], warm_up: int) -> list[float]:
    """For example, sweep(load_test, [4, 16], 500) might be [1.0, 0.92]."""
    ### BEGIN SOLUTION
    scores = []
    for rate_rps in rates_rps:
        run = load_test(rate_rps)
        ttft_ms = np.array(run["ttft_ms"][warm_up:])
        e2e_ms = np.array(run["e2e_ms"][warm_up:])
        output_tokens = np.array(run["output_tokens"][warm_up:])
        scores.append(goodput(ttft_ms, e2e_ms, output_tokens, 1000, 50))
    return scores
    ### END SOLUTION


# %%
check("capacity_at_slo.sweep")

# %% [markdown] tags=["worked"]
# Solve it for one rate, and then put a loop round that. Call `load_test` once and keep the result,
# because on real hardware each call is a new test, with different requests. The slice `[warm_up:]`
# drops the first `warm_up` entries of a list. `np.array` then turns the list into something that
# `goodput` can do arithmetic on.
#
# Trimming matters most near the limit. Suppose that 100 warm-up requests are all good, and that 864
# of the other 900 are. The whole run scores 96.4%, where the node really gives 96.0%. The shorter
# the run, the larger that error becomes.

# %% [markdown]
# The next cell runs your sweep on the simulated node. A `rig` is one set of requests that can be
# sent at any rate.

# %%
rng = np.random.default_rng(seed)
lengths = pd.DataFrame(
    {
        "prompt_tokens": LESSON_PROMPTS.sample(rng, 50_000),
        "output_tokens": LESSON_OUTPUTS.sample(rng, 50_000),
    }
)
rig = draw_rig(node, lengths, rng, requests=50_000)


def load_test(rate_rps: float) -> dict[str, list]:
    return rig.open_loop(rate_rps).to_dict("list")


with with_answers():
    for rate, share in zip(rates_rps, sweep(load_test, rates_rps, 500), strict=True):
        print(f"{rate:2} requests/s: goodput {share:.1%} (simulated, one run)")

# %% [markdown]
# As the rate rises, goodput at first barely moves, and then it falls away. The bend is called the
# **knee**, and the highest rate that still meets the SLO is the node's **capacity**. Of these six
# rates it is 14 requests/s. So a plan for the peak starts from 10 nodes, not 8. Lesson 05 looks at
# how a whole fleet differs from the one node that you tested.
#
# ## Second sitting: can you trust the test?
#
# If you have restarted the notebook, run the cells above first.
#
# We now leave the simulated node for the real H100, which we tested at seven rates, for 40 seconds
# each. You will see this one GPU carry more than the `lesson` node's eight. That is because they
# run different models. The H100 runs a small one, made of 8 billion numbers, or **parameters**,
# each stored in a 16-bit format called **bf16**. The published test names no model, but its times
# are those of a far larger one. With a single request decoding, a step takes 16 ms on the `lesson`
# node and 7 ms on the H100.
#
# **Predict.** At 24 requests/s the H100's goodput was 99.1%. Suppose that the test had gone on for
# half an hour. What would goodput have been after the warm-up, in percent? We simulate the answer,
# on a node fitted to these runs and with their own prompts and outputs.

# %%
h100_lengths = pd.concat(h100.values())
h100_node = load_node("h100-8b-bf16")
h100_rig = draw_rig(h100_node, h100_lengths, np.random.default_rng(seed), requests=24 * 30 * 60)
long_run = h100_rig.point(24, slo)

predicted_goodput_percent = ...
reveal(predicted_goodput_percent, 100 * long_run.goodput, "%", tempting=show.TEMPTING_GOODPUT)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# This node completes about 21 requests/s at most, so at 24 it falls behind by about 3 requests
# every second. At first nobody notices. The node adds the extra requests to its batch, and each
# token comes a little later. But the batch holds 256 requests at most. Once it is full, new
# requests must wait in the queue, and the queue only gets longer. Our test ended a few seconds
# before that would have happened. In the long test, the good requests all fall in the warm-up,
# which is not scored.
#
# </details>
#
# ### Watch the backlog
#
# A short test can still tell you whether its result would last. The **backlog** is the number of
# requests that have arrived and not yet finished, whether they are in the queue or in the batch.
#
# ### Task 3 · Count the backlog
#
# `arrival_s` holds each request's arrival time on the test's clock, and `e2e_ms` holds its latency.
# Return the backlog at the moment `at_s`.


# %%
def backlog(arrival_s: np.ndarray, e2e_ms: np.ndarray, at_s: float) -> int:
    """For example, arrivals at 0, 1 and 3 s that each take 1,500 ms give 1 at 2 s."""
    ### BEGIN SOLUTION
    finish_s = arrival_s + e2e_ms / 1000
    has_arrived = arrival_s <= at_s
    is_unfinished = finish_s > at_s
    return np.sum(has_arrived & is_unfinished)
    ### END SOLUTION


# %%
check("capacity_at_slo.backlog")

# %% [markdown] tags=["worked"]
# The records do not say when a request finished, so work that out first. A latency is a length of
# time, counted from the request's own arrival, and it is in milliseconds where the clock is in
# seconds. In the example, the requests arrive at 0, 1 and 3 s and finish at 1.5, 2.5 and 4.5 s.
#
# At 2 s the first has finished and the third has not arrived, which leaves one. Both conditions are
# needed: a test for "finishes later" alone would count the third request too. Summing an array of
# True and False counts the entries that are True.

# %% [markdown]
# Here is that count through three of the H100's runs.

# %%
show.backlogs(h100)

# %% [markdown]
# Every backlog starts at zero and climbs during the warm-up. The lowest line then wanders round a
# level, and the middle one rises and falls back. Those are nodes that keep up. The top line goes
# from 96 at 10 seconds to 249 at 40, with no sign of stopping.
#
# We say that the **backlog is growing** when it keeps climbing after the warm-up, by more than its
# wandering can explain. Requests are then arriving faster than they leave, and sooner or later they
# will miss any limit. So a rate passes only if goodput holds and the backlog is not growing.
#
# ### Task 4 · Is the backlog growing?
#
# Write a rule that makes this judgement. `counts` holds the backlog in each second of a 120-second
# test, and the warm-up takes the first 40 seconds. These facts hold for every test that you will
# be given:
#
# - After the warm-up, a node that keeps up stays at one level, which may be large or small.
# - On a node that does not keep up, the level at least doubles between the end of the warm-up and
#   the end of the test.
# - On either node, the count wanders up to 10% above and below the level.
#
# Return True if the backlog is growing, and False if it is not. Any rule that is always right will
# do.


# %%
def is_growing(counts: np.ndarray) -> bool:
    """For example, counts of about 80 at 40 s, 150 at 80 s and 220 at the end give True."""
    ### BEGIN SOLUTION
    after_warm_up = counts[40:]
    rise = after_warm_up[-1] / after_warm_up[0]
    return rise > 1.4  # steady gives at most 1.22, and growing at least 1.63
    ### END SOLUTION


# %%
check("capacity_at_slo.is_growing")

# %% [markdown] tags=["worked"]
# Drop the warm-up first, since every backlog climbs during it. Then compare the end with the start.
# Use a ratio, because the wandering is a share of the level: a rise of 50 requests means nothing at
# a level of 500, and a great deal at a level of 40.
#
# To place the threshold, find the worst case of each kind. A steady level of 100 could start at 90
# and end at 110, a ratio of 1.22. A level that doubles from 100 could start at 110 and end at 180,
# a ratio of about 1.64. Any threshold between the two is always right. A threshold of 1 mistakes
# wandering for growth, and one of 2 misses real growth. On real data, compare the means of two
# stretches, which are steadier than single counts.

# %% [markdown]
# Real backlogs wander by more than 10%, so the course's library fits a straight line through the
# counts and compares its rise with the wandering that it sees. Here are its verdicts.

# %%
show.verdicts(h100)

# %% [markdown]
# Goodput alone would award this node 24 requests/s. Once the backlog is taken into account, these
# runs support 16. The long simulated test in the next figure puts the knee near 20, but only a
# longer test on the real GPU could confirm that.
#
# ### A closed loop
#
# Many testing tools ask you for a number of clients, called the **concurrency**, in place of a
# rate. Each client sends its next request only when its last one has finished. This is a **closed
# loop**. When the node slows down, the clients slow down with it, so the backlog can never be
# larger than the number of clients.
#
# The figure compares three kinds of test on the H100. We did not measure a closed loop, so that
# one is simulated.

# %%
show.three_tests(h100_rig, h100)

# %% [markdown]
# Find the last green square, and then look straight down to the blue line. With 256 clients, the
# closed loop reports nearly the most that the node can complete, with goodput above the SLO. Send
# that same rate in an open loop, and most requests miss. The difference is that a closed loop
# sends a request only when another has just made room, so a queue cannot build up. It is a fair
# test for a job with a fixed number of workers, but it says little about a service that is open to
# the public.
#
# ### Task 5 · What is wrong with this test?
#
# A supplier sends you the records of a test, in order of arrival, but does not say how it was run.
# `your_prompt_tokens` is a sample, of any size, of your own service's prompts. Look for three
# flaws, each of which makes a node seem better than it is. Return a dict with True or False for
# each:
#
# - `closed_loop`: the test had up to 20 clients, and each sent its next request at the very moment
#   that its last one finished.
# - `evenly_paced`: a timer sent the requests at regular intervals, so that there were no clumps.
#   The timer is accurate to about 1% of the interval.
# - `easy_prompts`: the test's prompts fall at least 30% short of yours, either in the work that
#   they bring for each request or in the length of the long ones. A fair sample is within 10% of
#   yours on both.
#
# A test has at least 300 requests. It may have no flaw, one or two.


# %%
def find_flaws(
    arrival_s: np.ndarray,
    e2e_ms: np.ndarray,
    prompt_tokens: np.ndarray,
    your_prompt_tokens: np.ndarray,
) -> dict[str, bool]:
    """For example, a request every 0.2 s, with prompts like yours, gives
    {"closed_loop": False, "evenly_paced": True, "easy_prompts": False}.
    """
    ### BEGIN SOLUTION
    finish_s = arrival_s + e2e_ms / 1000
    share_sent_at_a_finish = np.mean(np.isin(arrival_s, finish_s))

    gaps_s = np.diff(arrival_s)
    spread_of_gaps = gaps_s.std() / gaps_s.mean()

    work_ratio = prompt_tokens.mean() / your_prompt_tokens.mean()
    long_ratio = np.quantile(prompt_tokens, 0.95) / np.quantile(your_prompt_tokens, 0.95)

    return {
        "closed_loop": share_sent_at_a_finish > 0.5,
        "evenly_paced": spread_of_gaps < 0.1,
        "easy_prompts": work_ratio < 0.8 or long_ratio < 0.8,
    }
    ### END SOLUTION


# %%
check("capacity_at_slo.find_flaws")

# %% [markdown] tags=["worked"]
# Ask what mark each flaw leaves. In a closed loop, every request but a client's first arrives just
# as another finishes, so most arrival times are also finish times. (A backlog that never changes
# shows it too. In real records, allow a millisecond or so.) Its gaps look random, so they cannot
# reveal it.
#
# A timer leaves gaps that hardly vary. Random gaps have a standard deviation about as large as
# their mean, and a timer's is under a hundredth of it.
#
# The prompts need two statistics. The mean measures the work, and a high percentile measures the
# long ones. A test with every prompt at 890 tokens has this lesson's mean but no long prompts. One
# with every prompt at the median, 480 tokens, looks typical and brings little over half the work.
# The median cannot stand in for the mean: it stays where it is if the prompts on either side of it
# get shorter.

# %% [markdown]
# ## Third sitting: find the knee
#
# If you have restarted the notebook, run the cells above first.
#
# A sound run takes ten minutes or so on real hardware. Trying every rate from 1 to 64 in steps of
# a quarter would take nearly two days. With a better plan, you can do it in under two hours.
#
# ### Task 6 · An unknown node
#
# `trial(rate_rps)` tests a node that you know nothing about, and returns a dict such as
# `{"goodput": 0.984, "backlog_growing": False}`. A rate passes if goodput is at least 0.97 and
# the backlog is not growing. This node passes at 1 request/s and at every rate up to its knee. It
# fails at every rate beyond, and at 64.
#
# Return a rate that passes and is within 0.25 requests/s of the knee, without rounding it. You
# may call `trial` ten times.


# %%
def find_knee(trial: Callable) -> float:
    """For example, if the knee is at 14.6, anything from 14.35 to 14.6 is right."""
    ### BEGIN SOLUTION
    passed_rps, failed_rps = 1.0, 64.0
    while failed_rps - passed_rps > 0.25:
        middle_rps = (passed_rps + failed_rps) / 2
        run = trial(middle_rps)
        if run["goodput"] >= 0.97 and not run["backlog_growing"]:
            passed_rps = middle_rps
        else:
            failed_rps = middle_rps
    return passed_rps
    ### END SOLUTION


# %%
check("capacity_at_slo.find_knee")

# %% [markdown] tags=["worked"]
# You always know one rate that passes and one that fails, and the knee lies between them. A trial
# in the middle rules out half of that interval, whichever way it goes. This is called bisection.
#
# With the knee at 14.6, the first trial, 32.5, fails, and so does 16.75. Then 8.875 passes, which
# leaves the knee between 8.875 and 16.75. The interval starts 63 wide, so eight trials bring it
# just under 0.25.
#
# Return the end that passed. The middle of the last interval has never been tried, and may lie
# beyond the knee. Store each trial's result too, since calling `trial` once for each condition
# would use up your ten calls.

# %% [markdown]
# A real node is less tidy than that one. Test it twice and the knee moves, because the clumps fall
# differently. The library's search therefore runs five times and reports the range. It also does
# what your colleague did, and floods the node. That finds the **peak throughput**: the most
# requests that the node can complete each second when latency does not matter.

# %%
effort = Effort(requests=50_000, seeds=5)
result = find_capacity(node, lengths, slo, np.random.default_rng(seed), effort=effort)
show.knee(rig, result)

# %% [markdown]
# This is the `lesson` node again. To the right of the band, the dashed line says that it is
# completing more requests than ever. The solid line, which counts only those that are in time,
# levels off and then collapses. A dashboard that shows only requests completed would not warn you.
#
# The search puts capacity at 14.6, between two of the sweep's rates. The course plans on 14, the
# highest rate that passed the sweep, so each node has a little in hand.
#
# ### Task 7 · The gap to peak throughput (warm-up)
#
# A sweep gives three arrays, in order of rising rate: the rate sent, the rate completed, and
# whether the run passed. The first run passed and at least one failed. Return a dict with:
#
# - `capacity_rps`: the last rate sent before the first failure. If a higher rate passes after
#   that, the run was lucky and does not count.
# - `peak_throughput_rps`: the highest rate completed in any run.
# - `gap`: how far capacity falls short of peak throughput, as a share of peak throughput.


# %%
def throughput_gap(
    rates_rps: np.ndarray, completed_rps: np.ndarray, passed: np.ndarray
) -> dict[str, float]:
    """For example, a capacity of 15 and a peak throughput of 20 give a gap of 0.25."""
    ### BEGIN SOLUTION
    first_failure = list(passed).index(False)
    capacity_rps = rates_rps[first_failure - 1]
    peak_rps = completed_rps.max()
    return {
        "capacity_rps": capacity_rps,
        "peak_throughput_rps": peak_rps,
        "gap": (peak_rps - capacity_rps) / peak_rps,
    }
    ### END SOLUTION


# %%
check("capacity_at_slo.throughput_gap")

# %% [markdown] tags=["worked"]
# Take rates of 10, 15, 20, 25 and 30, of which 10, 15 and 25 passed. The first failure is at 20, so
# capacity is the rate before it, 15. The pass at 25 does not count, since a node that fails at 20
# cannot be relied on at 25.
#
# Suppose that those runs completed 10, 15, 19, 20 and 18 requests/s. Peak throughput is the
# largest of these, 20. It need not come from the last run, because an overloaded node can waste
# work. Capacity falls 5 short of it, and 5 / 20 is a gap of 0.25. Dividing by 15 would answer a
# different question: how far peak throughput lies above capacity.

# %% [markdown]
# When you quote a gap, say which number you divided by. A capacity of 14 is 22% less than your
# colleague's 18, and 18 is 29% more than 14. So, before rounding, the order that they wrote is 22%
# too small, and it has to grow by 29%.
#
# ### Capacity depends on the lengths and the SLO
#
# The sliders change the prompts. The **floor** is the length of the shortest ones, and **α** sets
# how often very long ones occur: the lower it is, the more there are. No prompt is longer than the
# **context limit**, the most tokens that the service accepts.
#
# These prompts are only a model of the ones that we tested. So the sliders start from the course's
# 14 requests/s, and use the simulator to find how that figure changes, as the later lessons do.
# Peak throughput is scaled along with it, and so starts near 18. Try three things.
#
# 1. Lower α to 1.2. Peak throughput falls, because there is more work. Capacity falls further, to
#    9.1 requests/s, because each long prompt also delays the requests behind it.
# 2. Keep α at 1.2 and raise the TTFT limit to 5,000 ms. Peak throughput stays where it is, and
#    capacity nearly reaches it.
# 3. Set the TTFT limit to 500 ms and α to 0.8. More than 3% of prompts now take too long to read
#    even on an idle node, so buying more nodes cannot help. You would need a faster node, shorter
#    prompts or a different promise.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ## Your recommendation
#
# A supplier writes: "One node sustains 21 requests/s, with a p95 TTFT of 320 ms. We tested with
# 256 concurrent clients for 60 seconds, on prompts of 500 tokens and outputs of 200." Your
# traffic and SLO are those of this lesson. Reply in about 150 words: can you plan on 21, and what
# test do you want instead?
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Says why a closed loop and a short run each overstate capacity |
# | 1 | Notices that the lengths are not yours, and that p95 TTFT does not establish your SLO |
# | 1 | Asks for a test that could be run as written, with its rule for passing |

# %% [markdown] manual="reply_to_supplier" points=3
# **Your answer: a reply to the supplier**
#
# ### BEGIN SOLUTION
# We cannot plan on 21. Your clients waited for each reply, so they slowed down whenever the node
# did, and never sent the clumps that our users will. Sixty seconds can also end before a growing
# backlog starts to delay requests. Our prompts average 890 tokens and our outputs 320, and some are
# far longer, so each of our requests is more work than yours. Finally, we promise a TTFT of 1,000
# ms and an ITL of 50 ms to 97% of requests. A p95 says nothing of the slowest 5%, and you give no
# ITL.
#
# Please replay the sample of our lengths in an open loop, with random arrivals, for ten minutes at
# each rate. Try 5 and 25 requests/s, then halve the interval until the knee is known to within half
# a request a second. Count failed requests as misses. A rate passes if goodput is at least 97%
# and the backlog has levelled off. Repeat the highest pass twice, and send us the record of every
# request.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** For the first row, it gives the cause of each flaw: the clients slow down
# with the node, and a minute can end before the backlog delays anyone. For the second, it sets our
# lengths and our SLO beside the supplier's, with numbers. For the third, it names the arrivals, the
# lengths, the duration, the rates and the rule for passing, so an engineer could run the test
# without writing back.
#
# **A weak answer.**
#
# > Closed-loop tests are unreliable and 60 seconds is too short, so 21 is probably optimistic. A
# > p95 of 320 ms is well inside our limit, which is encouraging. To be safe we will take off 25%
# > and plan on 16. Please send a longer and more realistic test when you can.
#
# **What it misses.** It names two flaws but does not say why either overstates capacity (first row,
# 0 of 1). It overlooks the shorter lengths, and accepts a p95 TTFT as evidence for a promise to 97%
# of requests on two limits (second row, 0 of 1). "More realistic" is not a test that anyone could
# run, and nothing supports the 25% (third row, 0 of 1).

# %% [markdown]
# ## Summary
#
# - A node serves a batch of requests together, one step at a time, so each request's TTFT and ITL
#   depend on the others.
# - Capacity is the highest rate at which goodput holds and the backlog is not growing. Peak
#   throughput is higher, and at that rate most requests are late.
# - Test in an open loop, with random arrivals and your own lengths. Run for minutes, and leave out
#   the warm-up. Halve the interval to find the knee in few runs.
# - A capacity is true only of the node, lengths and SLO that it was measured with. Quote all three.
#
# At work, `gpuplan capacity results/ --ttft-ms 1000 --itl-ms 50` applies these rules to the files
# that load-testing tools such as GuideLLM, inference-perf and vLLM's benchmark write.
#
# **Further reading.** Schroeder, Wierman and Harchol-Balter, "Open Versus Closed: A Cautionary
# Tale" (NSDI 2006), compare the two loops. Zhong and others, "DistServe" (OSDI 2024), size LLM
# serving by the rate that meets limits on both phases. They use "goodput" for that rate, where we
# use it for the share.
#
# [Lesson 05](05_utilization.ipynb) asks why you should plan to use less than the capacity you
# have just found.
#
# ## Appendix: the published load test, beside ours
#
# The `lesson` node is fitted to the table in section 4 of PidokuInfra's lesson "Capacity Planning".
# That table names no model, GPU or latency limits, so the limits of 1,000 ms and 50 ms are our
# assumption.
#
# The same section says that capacity typically lies 25 to 40% from peak throughput. Its own table
# gives 22% or 29%, depending on which figure you divide by. The sliders show how much the gap moves
# with the lengths and the SLO, so measure it for your own service.

# %%
capacity_rps = capacity_from_table(table, slo).capacity_rps
show.knee_beside_published(table, capacity_rps, comparable=seed == 0)

# %% tags=["held"]
from gpuplan import slo as library
from gpuplan.capacity.backlog import backlog as backlog_at
from gpuplan.capacity.backlog import backlog_growing
from gpuplan.capacity.records import settled_completed_rps
from gpuplan.capacity.rig import settled
from gpuplan.lessons import _example_fleet as example
from tools.course.witness import says, tries

five = show.node_at_work().trace
says("a prompt of 3,000 tokens", five.prompt_tokens[2])
assert sum(2 in step.prefill_tokens for step in five.steps) == 3
assert five.prompt_tokens[0] == five.prompt_tokens[3]
says("A's TTFT is 27 ms and D's is 149", five.ttft_ms(0), five.ttft_ms(3))
worked = pd.DataFrame({"ttft_ms": [400], "e2e_ms": 4400, "output_tokens": 101})
says("so its ITL is 40 ms", library.itl_ms(worked)[0])
says("average 890 tokens and its outputs 320", LESSON_PROMPTS.mean, LESSON_OUTPUTS.mean)
says(
    "about 0.3 s at 4 requests/s and 0.5 s at 12",
    table.ttft_p95_ms[0] / 1e3,
    4,
    table.ttft_p95_ms[2] / 1e3,
    12,
)
assert 18.5 < result.peak_throughput_rps < 19
says("at 18 about 4%", 18, 1 - 18 / result.peak_throughput_rps)
says("Of these six rates it is 14 requests/s", capacity_rps)
says("starts from 10 nodes, not 8", math.ceil(130 / capacity_rps), math.ceil(130 / 18))
assert (node.gpus, h100_node.gpus) == (8, 1)
says("a step takes 16 ms on the `lesson` node and 7 ms", *(n.step_ms(1) for n in (node, h100_node)))
says("goodput was 99.1%", library.goodput(h100[24], slo))
says("completes about 21 requests/s at most", h100_rig.peak_throughput_rps())
says("the batch holds 256 requests", h100_node.max_running)
early, late = backlog_at(h100[24], [10, 40])
says("from 96 at 10 seconds to 249 at 40", early, 10, late, 40)
good = [rate for rate, run in h100.items() if library.goodput(run, slo) >= slo.goodput]
says("would award this node 24 requests/s", max(good))
says("these runs support 16", max(rate for rate in good if not backlog_growing(h100[rate])))
says("14 is 22% less than your colleague's 18", 14, 1 - 14 / 18, 18)
says("18 is 29% more than 14", 18, 18 / 14 - 1, 14)

passing = [r for r in np.arange(18, 23, 0.5) if h100_rig.point(r, slo).verdict == "pass"]
says("puts the knee near 20", max(passing))
closed = settled(h100_rig.closed_loop(256))
assert library.goodput(closed, slo) > slo.goodput
assert h100_rig.point(settled_completed_rps(closed), slo).goodput < 0.5
says("The search puts capacity at 14.6", result.capacity_rps)
assert rig.point(result.peak_throughput_rps, slo).goodput < 0.5

usual_rps, usual_peak_rps = show.slider_rates_rps(1.52, 304, 1000)
heavy_rps, heavy_peak_rps = show.slider_rates_rps(1.2, 304, 1000)
loose_rps, loose_peak_rps = show.slider_rates_rps(1.2, 304, 5000)
says("start from the course's 14 requests/s", usual_rps)
says("and so starts near 18", usual_peak_rps)
tries("Lower α to 1.2", alpha=1.2)
says("Capacity falls further, to 9.1 requests/s", heavy_rps)
assert heavy_rps == example.capacity_rps(1.2, 304)
assert heavy_rps / usual_rps < heavy_peak_rps / usual_peak_rps < 1
tries("Keep α at 1.2 and raise the TTFT limit to 5,000 ms", alpha=1.2, ttft_ms=5000)
assert loose_peak_rps == heavy_peak_rps and loose_rps > 0.9 * loose_peak_rps
tries("Set the TTFT limit to 500 ms and α to 0.8", alpha=0.8, ttft_ms=500)
assert show.slider_rates_rps(0.8, 304, 500)[0] == 0
idle = draw_rig(node, example.serving(0.8, 304).lengths(), rng, 4000).open_loop(0.001)
assert (idle.ttft_ms > 500).mean() > 0.03
