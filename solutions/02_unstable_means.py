# %% [markdown]
# # 02 · Can you trust yesterday's mean?
#
# Yesterday your service took 100,000 requests, and the dashboard shows that their mean prompt was
# 30% longer than the day before. Today you must set next month's **prefill budget**: how many
# prompt tokens a day your GPUs will be able to read. Has something changed, or was it chance? And
# which figure do you budget for?
#
# This lesson takes about 115 minutes, in three sittings. Allow up to 185 if Python or the subject
# is new to you.

# %% tags=["parameters"]
alpha = 1.2  # the text describes these values
floor = 256
seed = 7

# %%
import math

import numpy as np

from autograder import check, with_answers
from gpuplan.concentration import top_share
from gpuplan.convergence import (
    fraction_within,
    quick_sample_means,
    sample_means,
    sample_top_shares,
)
from gpuplan.lengths import Pareto
from gpuplan.lessons import article
from gpuplan.lessons import unstable_means as show
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: how far off is a mean?
#
# Prompts are measured in **tokens**, which are pieces of words. Most prompts are short and a few
# are enormous. Watch what that does to the mean as a day's requests come in.

# %%
show.running_mean()

# %% [markdown]
# After a hundred requests the mean seems to have settled. Then one huge prompt arrives, the mean
# jumps, and it starts to sink slowly again. Notice that anyone who looked just before the jump
# would have had no warning.
#
# These lengths come from the **Pareto** model of [lesson 01](01_heavy_tails.ipynb). No prompt is
# shorter than the **floor** of 256 tokens, and a fraction (floor / x)<sup>α</sup> of prompts are
# longer than x. The lower **α** is, the longer the few longest prompts are. Those few are called
# the **tail**.
#
# With a model we know the **true mean**, which is what endless requests would average. At α = 1.2
# the true mean is 1,536 tokens. So we can draw a **sample** of requests, such as one day's, and see
# how near its mean comes. For now, a prompt may be any length at all.
#
# ### Task 1 · How often is a sample close? (warm-up)
#
# Each row of the two-dimensional array `samples` is one sample of prompt lengths. Call a sample
# close if its mean differs from `true_mean` by at most 10% of `true_mean`. Return the fraction of
# the samples that are close, unrounded.


# %%
def fraction_close(samples: np.ndarray, true_mean: float) -> float:
    """For example, rows [90, 120] and [50, 70] with a true mean of 100 give 0.5."""
    ### BEGIN SOLUTION
    means = samples.mean(axis=1)
    is_close = np.abs(means - true_mean) <= 0.10 * true_mean
    return is_close.sum() / len(means)
    ### END SOLUTION


# %%
check("unstable_means.fraction_close")

# %% [markdown] tags=["worked"]
# First reduce each sample to its mean. `axis=1` averages along each row, which in the example gives
# 105 and 60. A tenth of the true mean is 10, so a close mean lies between 90 and 110. One of the
# two does, and the fraction is 0.5.
#
# The absolute value matters. Without it, the second sample's error is −40, which is less than 10,
# and it would count as close. With prompts like ours most errors are on the low side, so that slip
# would hide most of the misses.

# %% [markdown]
# The next cell draws 400 samples of each size, for three values of α, and counts the close ones.
#
# **Predict.** At α = 1.2, what percentage of the samples of 100,000 requests are close?

# %%
model = Pareto(alpha, floor)
rng = np.random.default_rng(seed)
sizes = (1000, 10_000, 100_000)

close = {}
for a in dict.fromkeys([1.2, 1.5, 2.27, alpha]):  # these three, and yours if it differs
    prompts = Pareto(a, floor)
    close[a] = [fraction_within(sample_means(prompts, n, 400, rng), prompts.mean) for n in sizes]

# %%
predicted_percent = ...
reveal(
    predicted_percent,
    100 * close[1.2][-1],
    "%",
    digits=1,
    figure=show.convergence(close),
    tempting=show.TEMPTING_CLOSE,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Only about four in ten are close. In this model, prompts of more than 25 million tokens hold 10%
# of all the tokens, yet they turn up in only 10% of such samples. A sample that has none usually
# comes in low, and a sample that has one comes in high.
#
# More data helps very little. For most things that you might measure, four times the data halves
# the error. That rule needs α to be above 2, as it is in the table's last row. At α = 1.2 it takes
# 64 times the data, because a larger sample keeps meeting larger prompts.
#
# </details>
#
# ### Thirty days
#
# Now treat each sample as one day. Nothing about the users changes from one day to the next, so
# every rise and fall below is chance. The **median** day is the one in the middle, with half of all
# days on each side.

# %%
months = {a: show.months_of(Pareto(a, floor), rng) for a in dict.fromkeys([1.2, 2.27, alpha])}
show.thirty_days(model, months[alpha])

# %% [markdown]
# The errors are lopsided. The median day is a tenth below the true mean, and a few very high days
# make up the difference. In a typical month, the highest day is 60% above that month's average, so
# a jump of 30% needs no cause at all. Averaging the whole month helps little, since about four
# months in five come in low too.
#
# Those high days need prompts of millions of tokens, which a real service would not accept. It has
# a **context limit**, and cuts any longer prompt to that length. The sliders show one month with
# and without a limit. Try these, going back to the starting values after each.
#
# 1. Raise α to 2. Huge prompts become so rare that the two lines almost merge.
# 2. Lower the requests to 1,000 a day. Now even the line with a limit swings widely.
# 3. Lower the context limit to 8,192. The line with a limit becomes almost flat.

# %%
show.sliders(alpha, floor, seed)

# %% [markdown]
# Under a limit of 131,072 tokens, with 100,000 requests a day, nine days in ten lie within about 2%
# of the true mean. For that service, a jump of 30% would be real. So distrust a mean most when the
# limit is high and the sample is small, as it is in a trial with a few users or in five minutes of
# a log.
#
# ### Has anything changed?
#
# The usual way to allow for chance is to put a range round the mean. A 95% **confidence interval**
# is a range, worked out from one sample, that is meant to hold the true mean for 95% of samples.
# The share of samples for which it really does is its **coverage**.
#
# ### Task 2 · The textbook interval (warm-up)
#
# The **standard deviation** measures how far single lengths lie from their mean, and `np.std`
# computes it. (Its square, the mean squared distance, is the **variance**.) The mean of n lengths
# varies less than one length does. Its **standard error** is the standard deviation divided by √n.
#
# Return the pair (low, high) that lies 1.96 standard errors on either side of the mean.


# %%
def textbook_interval(lengths: np.ndarray) -> tuple[float, float]:
    """For example, 400 lengths with mean 900 and standard deviation 1,000 give (802, 998)."""
    ### BEGIN SOLUTION
    standard_error = np.std(lengths) / math.sqrt(len(lengths))
    margin = 1.96 * standard_error
    return lengths.mean() - margin, lengths.mean() + margin
    ### END SOLUTION


# %%
check("unstable_means.textbook_interval")

# %% [markdown] tags=["worked"]
# In the example, the square root of 400 is 20, so the standard error is 1,000 / 20 = 50 tokens. The
# margin is 1.96 × 50 = 98 tokens. Taking that from the mean of 900, and adding it, gives 802 and
# 998.
#
# The trap is to leave out the square root of n. The standard deviation describes single prompts,
# and does not shrink however many you collect. The standard error describes their mean, which does
# become more certain. Some books divide by n − 1 inside the standard deviation. With hundreds of
# lengths the difference is tiny, and the check accepts both.

# %%
with with_answers():
    draws = np.random.default_rng(seed)
    low, high = np.transpose([textbook_interval(model.sample(draws, 10_000)) for _ in range(1000)])
    print(f"Simulated: {np.mean(high < model.mean):.0%} of intervals lie below the true mean,")
    print(f"and {np.mean(low > model.mean):.0%} lie above it.")

# %% [markdown]
# On samples of 10,000 requests with no limit, about half of these intervals miss, and they miss on
# the low side. Think of the first figure, just before the jump. With no huge prompt in it, a sample
# has a low mean. It also has a low standard deviation, so its interval is narrow just when its mean
# is wrong.
#
# The remedy is to allow for a prompt that you have not seen yet. Our **tail-aware interval**,
# `gpuplan.means.mean_interval`, finds its upper end by asking how high the mean could be if one
# more prompt arrived at the context limit. With no limit, it assumes that the tail goes on beyond
# the longest prompt seen.

# %%
coverage = show.coverage(model, rng)
coverage

# %% [markdown]
# The tail-aware interval holds the true mean as often as it claims, because it is wide when the
# sample says little. That makes it a safe base for a budget. But an interval so wide cannot tell
# you whether yesterday was different, and for that you need another idea.
#
# ### Task 3 · Which days really changed?
#
# A faulty release was switched on for some whole days, and on those it made every prompt 20%
# longer. On the other days nothing changed. Different people wrote on each day, so no figure
# repeats exactly, and any day may have had a huge prompt.
#
# `usual` holds the 1,000 prompt lengths of one day before the fault. Each row of `days` holds the
# 1,000 lengths of a later day. Return a list of the rows on which the fault was switched on, in
# rising order, counting from 0. The method is yours to choose.


# %%
def changed_days(usual: np.ndarray, days: np.ndarray) -> list[int]:
    """For example, if only the second and fifth rows have the fault, return [1, 4]."""
    ### BEGIN SOLUTION
    dividing_line = 1.1 * np.median(usual)
    changed = []
    for row, lengths in enumerate(days):
        if np.median(lengths) > dividing_line:
            changed.append(row)
    return changed
    ### END SOLUTION


# %%
check("unstable_means.changed_days")

# %% [markdown] tags=["worked"]
# Look for a figure that moves when every prompt grows, and stays still when one prompt is huge.
# Take lengths of 300, 400 and 500. The fault raises both the mean and the median to 480. If instead
# the last prompt is 50,000, the mean leaps to 16,900 and the median stays at 400.
#
# So compare medians. Chance moves a median by a few percent and the fault moves it by 20%, so draw
# the line halfway, at 10%. The mean of all but the few longest prompts works too.
#
# The plain mean fails in both directions. It accuses an ordinary day that had a huge prompt, and it
# misses a faulty day if the usual day had one.

# %% [markdown]
# Your test shows whether the typical prompt has changed. To know how much work there is, you still
# need the mean. A change in the tail alone, such as a few users who start to paste whole books,
# shows up in the number of prompts that reach the limit.
#
# For tests like these you need the length of every request. Many dashboards keep only a total for
# each minute. This table shows what that loses, by following the **top-1% share**: the share of all
# tokens in the longest 1% of the log's rows. (The **Gini** is another measure of how unequal the
# rows are, and is 0 when they are all alike.)

# %%
batched = show.batched_logs(model, rng)
batched

# %% [markdown]
# Once a thousand requests are added into each row, the rows look almost equal, and the tail cannot
# be seen. So log each request.
#
# ## Second sitting: set the budget
#
# If you have restarted the notebook, run the cells above first.
#
# Reading prompts is called **prefill**, and the budget is the number of tokens that your GPUs can
# prefill in a day. Suppose that whatever does not fit today can wait for tomorrow, as it can when
# customers upload documents to be summarized.
#
# ### Task 4 · Work left waiting
#
# `daily_tokens` holds the tokens that arrive on each day, and your GPUs can read `budget_tokens` a
# day. Nothing is waiting at the start, and budget that goes unused on one day is lost. Return a
# list of the tokens that are still waiting at the end of each day.


# %%
def unserved_tokens(daily_tokens: np.ndarray, budget_tokens: float) -> list[float]:
    """For example, days of 80, 130 and 90 tokens on a budget of 100 give [0, 30, 20]."""
    ### BEGIN SOLUTION
    waiting = 0
    each_day = []
    for tokens in daily_tokens:
        waiting = max(0, waiting + tokens - budget_tokens)
        each_day.append(waiting)
    return each_day
    ### END SOLUTION


# %%
check("unstable_means.unserved_tokens")

# %% [markdown] tags=["worked"]
# Keep one running number, the tokens that are waiting. Each day adds its own tokens and takes away
# the budget. In the example, the first day has 20 to spare, and nothing waits. The second
# leaves 30. The third has those 30 and 90 of its own, and reads 100, which leaves 20.
#
# The trap is the first day's spare 20. If the running number is allowed to go down to −20, that
# idle time pays for part of the second day. A GPU cannot save an idle hour for later, so stop at
# zero on each day before you go on to the next.

# %% [markdown]
# The article "Half Your Prefill Compute Can Go to 1% of Requests" warns against budgeting for the
# number of requests times their mean. It recommends the day's total tokens times their top-1% share
# instead.
#
# **Predict.** We draw 30 days of 100,000 requests, and set the article's daily budget from that
# same month. How many days' worth of work is waiting at the end?

# %%
month = model.sample(rng, 30 * 100_000).reshape(30, 100_000)
totals = month.sum(axis=1, dtype=float)
by_share = totals.mean() * top_share(month)

predicted_days = ...
reveal(
    predicted_days,
    (totals.sum() - 30 * by_share) / totals.mean(),
    "days",
    figure=show.two_budgets(totals, by_share),
    tempting=show.TEMPTING_DAYS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# More than half of the month's work is still waiting. The total times the top-1% share is the
# tokens of the longest 1% of requests. The rule pays for those, and leaves nothing for the other
# 99%.
#
# The number of requests times their mean is all the tokens, so every budget has to start there.
# That budget keeps up over the month. But it has nothing to spare, so after a high day it is slow
# to catch up.
#
# </details>
#
# ### Task 5 · The fewest nodes
#
# GPUs are bought by the **node**, which is one copy of the model with the GPUs that it runs on. All
# your nodes together are your **fleet**. One node can read `node_day_tokens` in a day.
#
# You have promised that no more than `max_waiting_tokens` will be waiting at the end of any day.
# Work waits as it did in task 4. Return the fewest nodes that would have kept the promise
# throughout `daily_tokens`.


# %%
def fewest_nodes(
    daily_tokens: np.ndarray, node_day_tokens: float, max_waiting_tokens: float
) -> int:
    """For example, days of 200, 540, 540 and 100 tokens, nodes that read 100 a day, and at most
    150 waiting, give 5.
    """
    ### BEGIN SOLUTION
    nodes = 1
    while max(unserved_tokens(daily_tokens, nodes * node_day_tokens)) > max_waiting_tokens:
        nodes += 1
    return nodes
    ### END SOLUTION


# %%
check("unstable_means.fewest_nodes")

# %% [markdown] tags=["worked"]
# You already have a way to test any fleet, so try one node, then two, and stop at the first fleet
# that passes. In the example, 4 nodes read 400 tokens a day and leave 0, 140, 280 and 0 waiting.
# The third day breaks the promise. Five nodes leave 0, 40, 80 and 0, so the answer is 5.
#
# No single day gives the answer. The mean day suggests 4 nodes. So does the highest day less the
# 150 that may wait, because that forgets that two high days came in a row. Sizing for the whole of
# the highest day gives 6, which is one more than you need.

# %% [markdown]
# ## Third sitting: days that you have not seen
#
# If you have restarted the notebook, run the cells above first.
#
# The number of nodes in task 5 was chosen with hindsight. A real budget is set before the day
# begins, and people in a chat will not wait until tomorrow. So we want a rule that is seldom too
# low. One rule multiplies a past mean by a **headroom**, such as 1.2 for a margin of 20%. Another
# uses the **p99** of recent days, which is the level that only one day in a hundred should exceed.
#
# (Headroom is the article's word. In the course's plans it covers growth instead. A chat service
# must also keep up with the busiest minutes of each day, which lesson 03 finds.)
#
# A **back-test** replays history. It sets each day's budget from earlier days only, and counts the
# days on which the budget was too low.
#
# ### Task 6 · Back-test three rules (warm-up)
#
# The first seven days are history. For each later day, the three budgets are:
#
# - `"yesterday"`: the tokens of the day before;
# - `"fixed"`: the mean of the first seven days, times `headroom`;
# - `"rolling"`: the p99 of the seven days just before it, from `np.percentile`.
#
# Return a dict that gives, for each rule, the number of days whose tokens were above its budget.


# %%
def days_short(daily_tokens: np.ndarray, headroom: float) -> dict[str, int]:
    """For example, seven days of 100 and one of 110, with a headroom of 1.2, give
    {"yesterday": 1, "fixed": 0, "rolling": 1}.
    """
    ### BEGIN SOLUTION
    short = {"yesterday": 0, "fixed": 0, "rolling": 0}
    for day in range(7, len(daily_tokens)):
        budgets = {
            "yesterday": daily_tokens[day - 1],
            "fixed": headroom * daily_tokens[:7].mean(),
            "rolling": np.percentile(daily_tokens[day - 7 : day], 99),
        }
        for rule, budget in budgets.items():
            if daily_tokens[day] > budget:
                short[rule] += 1
    return short
    ### END SOLUTION


# %%
check("unstable_means.days_short")

# %% [markdown] tags=["worked"]
# Python counts from 0, so the history is days 0 to 6, and the first day to budget is day 7. In the
# example, its three budgets are 100, 120 and 100. It brings 110 tokens, so the first and the last
# rule fall short.
#
# The trap in any back-test is to use something that you could not have known at the time. The slice
# `[day - 7 : day]` stops just before the day that is being budgeted. If the window included that
# day, a high day would raise its own budget. For the same reason, the fixed rule averages the first
# week and not the whole array.

# %% [markdown]
# **Predict.** One month proves little, so we back-test a thousand. On what percentage of days is
# the rolling p99 too low?

# %%
backtests = show.backtests(model, rng)

predicted_short = ...
reveal(
    predicted_short,
    100 * backtests.rows["Days short"][2],
    "%",
    figure=backtests,
    tempting=show.TEMPTING_SHORT,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It is short on 13% of days. Seven days cannot show an event that happens once in a hundred, so
# their p99 is little more than a name for the highest of them. Of any eight days, the last is the
# highest one time in eight.
#
# Yesterday's figure is short on half of all days, whatever the tail. A fixed 20% headroom is short
# on 8% of days with no limit, and on none under the limit. Read each rule's misses beside its cost,
# which is in the last column.
#
# </details>
#
# Our simulated days differ by chance alone, and real days also differ in how many people turn up.
# In two weeks of one real service, recorded in Alibaba's ServeGen, the daily rate ran from 105 to
# 279 requests/s. So back-test a rule on your own log before you rely on it.
#
# ### One long prompt, and everybody else
#
# A budget covers the day's total, but a long prompt also does harm in the moment. While a node
# reads it, the replies that the node is writing for other users stop. The longest pause in a reply
# is called a **stall**. On a node that reads 5,000 tokens a second, a prompt of 12,000 tokens
# stalls everyone for 2.4 seconds.
#
# With **chunked prefill**, the node reads a fixed number of tokens, called a chunk. Then it gives
# every other reply its next token, and goes on to the next chunk. The last chunk holds whatever is
# left.
#
# ### Task 7 · Chunks and stalls
#
# A node reads `tokens_per_s` tokens a second, in chunks of at most `chunk_tokens`. Return a dict
# with the number of `"chunks"` that the prompt takes, and the stall that it causes, in seconds and
# unrounded, as `"stall_s"`. Count only the time spent reading.


# %%
def chunked_prefill(prompt_tokens: int, chunk_tokens: int, tokens_per_s: float) -> dict[str, float]:
    """For example, chunked_prefill(1200, 500, 5000) is {"chunks": 3, "stall_s": 0.1}."""
    ### BEGIN SOLUTION
    chunks = math.ceil(prompt_tokens / chunk_tokens)
    largest_chunk_tokens = min(prompt_tokens, chunk_tokens)
    return {"chunks": chunks, "stall_s": largest_chunk_tokens / tokens_per_s}
    ### END SOLUTION


# %%
check("unstable_means.chunked_prefill")

# %% [markdown] tags=["worked"]
# The example's 1,200 tokens are read as 500, 500 and 200. The partial chunk still has to be read,
# so the count rounds up to 3. The other replies get a token after every chunk, so their longest
# pause is the time of the largest one: 500 tokens at 5,000 a second, or 0.1 seconds.
#
# The stall no longer depends on how long the prompt is, with one exception. A prompt of 300 tokens
# does not fill a chunk, so it stalls the others for only 0.06 seconds. Taking the smaller of the
# prompt and the chunk covers both cases.

# %% [markdown]
# That makes chunking look free, so we measured it on a real GPU. **TTFT** is the time from a
# request's arrival to the first token of its reply. Its **p95** is the time that 95% of requests do
# not exceed.

# %%
chunking = show.measured_chunking()
chunking

# %% [markdown]
# The longest stall falls from 493 ms to 29 ms. In return, p95 TTFT rises from 120 ms to 198 ms,
# because the node keeps breaking off from a long prompt to serve the others. Chunking changes who
# waits, and every token still has to be read.
#
# ## Your recommendation
#
# Your service has α near 1.2, a context limit of 131,072 tokens and 100,000 requests a day. In
# about 100 words, tell finance how you will set the prefill budget. Use the table that your last
# prediction revealed.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Starts from request count × mean, and says why not total × top-1% share |
# | 1 | Chooses a rule, with its back-tested miss rate and its cost |
# | 1 | Names something that the back-test leaves out, and when to look again |

# %% [markdown] manual="budget_rule" points=3
# **Your answer: a budgeting rule**
#
# ### BEGIN SOLUTION
# I will budget the request count times the mean prompt length, averaged over a week, plus a fixed
# 20% headroom. Every token has to be read, and total × top-1% share would pay for only the longest
# prompts. In a thousand simulated months under our limit, this rule was never short. A rolling p99
# costs only 2% more than a median day, but was short one day in eight. Chance alone would justify a
# smaller headroom. I keep 20% because the simulation has no growth, weekly cycle or change in the
# product. I will repeat the back-test on our own log monthly, and before we raise the limit.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It starts from all the tokens, and says in one sentence what the other rule
# leaves unpaid. It gives the miss rate and the cost of its own rule and of a rival, from the rows
# that match this service's limit. It admits that the simulated days differ only by chance, and says
# when the test will be run again.
#
# **A weak answer.**
#
# > We will take requests times the mean, since the top-1% rule leaves out the other requests. Then
# > we will budget the p99 of the last seven days, so we will be short on only one day in a hundred.
# > That should cover anything that happens.
#
# **What it misses.** Its starting point and reason are right (1 of 1). It takes its miss rate from
# the rule's name, where the back-test found about one day in eight, and it gives no cost (0 of 1).
# It names nothing that could go wrong, and no time to look again (0 of 1).

# %% [markdown]
# ## Summary
#
# - When a few prompts can be enormous, a sample's mean settles very slowly and is usually too low.
#   The textbook interval hides this.
# - A context limit makes the mean steady, once the sample is large enough for many prompts to have
#   reached the limit.
# - To see whether the typical prompt has changed, compare medians. To find the work, use the mean.
# - Budget for the request count times the mean, add a stated headroom, and back-test the rule.
# - Chunked prefill shortens the stalls that long prompts cause, and makes those prompts wait
#   longer.
#
# **Further reading.** Nair, Wierman and Zwart, *The Fundamentals of Heavy Tails* (2022), explain
# why such means settle slowly. Phan, Thomas and Learned-Miller, "Towards practical mean bounds for
# small samples" (2021), develop intervals that, like ours, rely on a known upper limit. Agrawal and
# others, "Taming throughput-latency tradeoff in LLM inference with Sarathi-Serve" (2024), develop
# chunked prefill.
#
# Next, [lesson 03](03_traffic_model.ipynb) starts the plan by finding the peak.
#
# ## Appendix: the article, checked
#
# This part is optional. It recomputes the figures of "Half Your Prefill Compute Can Go to 1% of
# Requests", and tests its advice.
#
# ### Its samples
#
# The first sitting ran the article's own experiment, with the same random numbers, and gets its
# table exactly.

# %%
article.convergence(close, seed)

# %% [markdown]
# But 400 samples are themselves a small sample. With many more, the figures for α = 1.2 settle at
# 14%, 22% and 39%, which leaves the article's conclusion standing. Its top-1% share of 46.4% is
# also that of endless requests. A log of a million usually lacks the very longest prompts: the
# median log shows 42%, and nine in ten show 39% to 53%.

# %%
long_run = [fraction_within(quick_sample_means(model, n, 50_000, rng), model.mean) for n in sizes]
shares = sample_top_shares(model, 1_000_000, 20_000, rng)
article.sampling_error(model, long_run, shares)

# %% [markdown]
# ### Its thirty days
#
# The article reports one simulated month. Here is our typical month, and then the article's beside
# the range of ours.

# %%
show.median_months(months)

# %%
article.thirty_days(months, floor)

# %% [markdown]
# ### Its day of work
#
# The article's node prefills 5,211 tokens a second, and a **node-day** is what it gets through in
# 24 hours. The article takes a million requests a day.

# %%
daily_tokens = 1_000_000 * model.mean
work = {
    "All prompts": daily_tokens,
    "The longest 1%": daily_tokens * model.top_share(),
    "One mean prompt": model.mean,
    "One p99 prompt": model.quantile(0.99),
}
show.prefill_times(work)

# %%
article.one_day(model)

# %% [markdown]
# ### Its five pieces of advice
#
# 1. **Log the tokens of every request.** Keep this. Totals hide the tail.
# 2. **Compute the top-1% share and the Gini.** Keep this, but with no limit even a large log
#    usually understates the share.
# 3. **Budget for total tokens × top-1% share.** Drop this. It leaves out the other 54% of the work,
#    and buys 1.58 node-days where 3.41 are needed.
# 4. **Above a share of 30%, distrust one day's mean, and use a headroom or a rolling p99.** Keep
#    the two rules, and quote the miss rate that you measured. The 30% is only a rough alarm. With
#    no limit it means an α of 1.35 (the article says about 1.4). Our model has nearly the same
#    share under a limit of 131,072 tokens, and the cell below shows that its days are far steadier.
# 5. **Chunk the prefill.** Keep this, and allow for the longer TTFT. The article says that chunks
#    of 119 tokens break even, but does not give what is needed to derive that. Measure your own
#    node.

# %%
day_errors = []
for name, prompts in {"No limit": Pareto(1.35, floor), "Limit": model.capped(131_072)}.items():
    days = quick_sample_means(prompts, 100_000, 10_000, np.random.default_rng(seed))
    error = np.quantile(np.abs(days / prompts.mean - 1), 0.95)
    day_errors.append(error)
    print(f"{name}: the share is {prompts.top_share():.0%}.", end=" ")
    print(f"In simulation, 19 days in 20 are within {error:.0%} of the true mean.")

# %% tags=["held"]
from gpuplan.lengths import alpha_from_share
from gpuplan.prefill import ARTICLE_TOKENS_PER_S, node_days
from gpuplan.readers.public import public_table
from tools.course.witness import says, tries


def swing(prompts: Pareto, requests: int = 100_000) -> float:
    """The error that nine days in ten stay within."""
    means = quick_sample_means(prompts, requests, 3000, np.random.default_rng(seed))
    return np.quantile(np.abs(means / prompts.mean - 1), 0.9)


says("At α = 1.2 the true mean is 1,536 tokens", alpha, model.mean)
assert 0.35 < close[1.2][-1] < 0.45
rare = model.fraction_above(25e6)
says("only 10% of such samples", 1 - (1 - rare) ** 100_000)
says("tokens hold 10% of all", model.top_share(rare))
says("it takes 64 times the data", 2 ** (1 / (1 - 1 / alpha)))
heavy = months[1.2]
assert round(np.median(heavy) / model.mean, 1) == 0.9
assert 0.75 < np.mean(heavy.mean(axis=1) < model.mean) < 0.87
says("day is 60% above", np.median(heavy.max(axis=1) / heavy.mean(axis=1)) - 1)
limited = model.capped(131_072)
says("within about 2% of the true mean", swing(limited))
tries("Raise α to 2", alpha=2.0)
assert swing(Pareto(2, floor)) - swing(Pareto(2, floor, 131_072)) < 0.003
tries("Lower the requests to 1,000 a day", requests=1000)
assert swing(limited, 1000) > 0.15
tries("Lower the context limit to 8,192", limit_tokens=8192)
assert swing(model.capped(8192)) < 0.01
assert 0.4 < np.mean(high < model.mean) < 0.6 and np.mean(low > model.mean) < 0.01
assert (coverage.rows["Tail-aware covers"] >= 0.93).all()
says("the mean leaps to 16,900", np.mean([300, 400, 50_000]))
assert batched.rows["Top-1% share"].iloc[-1] < 0.02
assert top_share(month) < 0.5
example = np.array([200, 540, 540, 100])
says("leave 0, 140, 280 and 0 waiting", *unserved_tokens(example, 400))
says("leave 0, 40, 80 and 0, so", *unserved_tokens(example, 500))
says("so the answer is 5", fewest_nodes(example, 100, 150))
short, cost = backtests.rows["Days short"], backtests.rows["Budget / median day"]
assert np.allclose(short[[0, 3]], 0.5, atol=0.01) and short[4] == 0
says("is short on 13% of days", short[2])
says("is short on 8% of days with no limit", short[1])
says("costs only 2% more", cost[5] - 1)
says("from 105 to 279 requests/s", *public_table("servegen_days").mean_rate_rps.agg(["min", "max"]))
says("everyone for 2.4 seconds", chunked_prefill(12_000, 12_000, 5000)["stall_s"])
says("for only 0.06 seconds", chunked_prefill(300, 500, 5000)["stall_s"])
says("falls from 493 ms to 29 ms", *chunking.rows["Longest stall (ms)"])
says("rises from 120 ms to 198 ms", *chunking.rows["p95 TTFT (ms)"])
says("settle at 14%, 22% and 39%", *long_run)
says("share of 46.4% is also", model.top_share())
says("shows 42%, and nine in ten show 39% to 53%", *np.quantile(shares, [0.5, 0.05, 0.95]))
says("prefills 5,211 tokens", ARTICLE_TOKENS_PER_S)
says(
    "other 54% of the work, and buys 1.58 node-days where 3.41 are needed",
    1 - model.top_share(),
    node_days(daily_tokens * model.top_share()),
    node_days(daily_tokens),
)
says("an α of 1.35", alpha_from_share(0.01, 0.3))
assert day_errors[0] > 2 * day_errors[1]
