# %% [markdown]
# # 01 · Who uses the tokens?
#
# A colleague forwards an article called "Half Your Prefill Compute Can Go to 1% of Requests", and
# proposes moving half of your GPUs into a separate **pool** that serves only long prompts. Should
# you?
#
# You will answer by counting your own service's prompts. Then you will see where the article's
# figure comes from, and choose a setting that changes it: the longest prompt that you accept.
#
# This lesson takes about 110 minutes, in three sittings. Allow up to 175 if Python or the subject
# is new to you.

# %% tags=["parameters"]
alpha = 1.2  # the text describes these values, which are the article's
floor = 256
seed = 7

# %%
import math

import numpy as np
import pandas as pd

from autograder import check, with_answers
from gpuplan.lengths import Pareto
from gpuplan.lessons import article
from gpuplan.lessons import heavy_tails as show
from gpuplan.readers.logs import read_log
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: count your own prompts
#
# A **prompt** is the text that a user sends, and its length is counted in **tokens**, which are
# pieces of words. Before the service can reply, a GPU must read the whole prompt. That work is
# called **prefill**. Here are ten requests.

# %%
show.ten_requests()

# %% [markdown]
# A counter of requests treats all ten alike. The GPU does not, because it has to read every token.
# Notice in the lower strip that request E takes nearly as much of its time as the other nine
# together. (Very long prompts also cost somewhat more for each token. In this lesson we just count
# tokens.)
#
# The few longest requests are called the **tail**. A tail is **heavy** when those few make up much
# of the total.
#
# ### A day's log
#
# A **log** is a service's record of its requests. Ours is synthetic: 50,000 prompts drawn at random
# by a rule that you will meet in the second sitting. Our service accepts at most 32,768 tokens
# in a prompt. That is its **context limit**, and a longer prompt is cut to the limit and then
# served, as when a chat app drops the oldest messages.
#
# In the notebook, you can use a log of your own: set `LOG` to its path. It may be CSV, JSON Lines
# or Parquet, with the columns `arrival_s`, `prompt_tokens` and `output_tokens`. The text will still
# describe ours.

# %%
LOG = None  # for example, "logs/requests.csv"

model = Pareto(alpha, floor)
if LOG:
    requests = read_log(LOG)
    print(*requests.attrs["warnings"], sep="\n")
    lengths = requests["prompt_tokens"].to_numpy()
else:
    lengths = model.capped(32_768).sample(np.random.default_rng(seed), 50_000)

print(f"{len(lengths):,} {'logged' if LOG else 'synthetic'} prompts, starting with {lengths[:6]}")

# %% [markdown]
# **Predict.** The **mean** length is all the tokens divided by the number of requests. In our log
# it is about 1,050 tokens. What percentage of the requests are shorter than that?

# %%
predicted_percent = ...
reveal(
    predicted_percent, 100 * np.mean(lengths < lengths.mean()), "%", tempting=show.TEMPTING_PERCENT
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# About 81% are shorter. A few enormous prompts pull the mean far above what most people send. The
# prompt in the middle, with half of the others on each side, has only 457 tokens.
#
# Both figures have a use. The middle one describes a typical user. The mean, times the number of
# requests, gives all the tokens, and so it tells you how much work arrives.
#
# </details>
#
# The article measures a tail by its **top-1% share**: the share of all tokens that is held by the
# longest 1% of requests. If every prompt had the same length, that share would be 1%.
#
# ### Task 1 · The top-1% share (warm-up)
#
# `lengths` is a NumPy array of prompt lengths, in order of arrival. Return the share as a fraction
# between 0 and 1. If 1% of the requests is not a whole number of them, round that number up. Here
# and in later tasks, leave a fraction or a length unrounded.


# %%
def top_1pct_share(lengths: np.ndarray) -> float:
    """For example, one prompt of 101 tokens among 99 of 1 token gives 0.505."""
    ### BEGIN SOLUTION
    count = math.ceil(len(lengths) / 100)
    longest = np.sort(lengths)[-count:]
    return longest.sum() / lengths.sum()
    ### END SOLUTION


# %%
check("heavy_tails.top_1pct_share")

# %% [markdown] tags=["worked"]
# First find how many requests make up 1%. Of 230 requests that is 2.3, which rounds up to 3.
# Sorting puts the longest last, so the slice `[-3:]` picks them out. If they hold 30,000 tokens and
# the whole log holds 200,000, the share is 0.15.
#
# It is tempting to find the length at which the top 1% begins, and keep every prompt above it. That
# goes wrong in real logs, where many prompts have been cut to exactly the context limit. The
# comparison then keeps either all of those or none. Counting off a fixed number of requests avoids
# the tie.

# %% [markdown]
# ### The whole curve
#
# The top-1% share looks only at the very end of the tail. To see the rest, line the requests up
# from shortest to longest. Walk along the line, and plot the share of all tokens that you have
# passed. That is the **Lorenz curve**.

# %%
show.ten_lorenz()

# %% [markdown]
# If all ten prompts were equal, each would add a tenth, and the curve would follow the dashed
# diagonal. The more unequal they are, the further it sags. The **Gini** measures the sag. It is 0
# when all lengths are equal, and near 1 when one request holds nearly every token.
#
# ### Task 2 · The Gini (warm-up)
#
# The Lorenz curve of n requests starts at (0, 0) and has one more point for each request, 1/n
# further to the right. Join the points with straight lines. The Gini is 1 minus twice the area
# under them. Return it.
#
# `np.cumsum` gives running totals, and `np.trapezoid(heights, dx=width)` gives the area under
# points that are `width` apart.


# %%
def gini(lengths: np.ndarray) -> float:
    """For example, lengths of 300 and 100 give 0.25."""
    ### BEGIN SOLUTION
    running_tokens = np.cumsum(np.sort(lengths))
    heights = np.append(0, running_tokens) / lengths.sum()
    area = np.trapezoid(heights, dx=1 / len(lengths))
    return 1 - 2 * area
    ### END SOLUTION


# %%
check("heavy_tails.gini")

# %% [markdown] tags=["worked"]
# Sort the example to 100 and 300. The running totals are 100 and 400, and dividing by 400 gives
# heights of 0.25 and 1. With the starting point, the heights are 0, 0.25 and 1, and they are half a
# unit apart.
#
# Each strip's area is its width times the average of its two heights. The first is 0.5 × 0.125 and
# the second is 0.5 × 0.625, which add up to 0.375. So the Gini is 1 − 2 × 0.375 = 0.25.
#
# The usual slip is to leave out the starting 0. Two requests have three heights, with two strips
# between them.

# %%
with with_answers():
    print(f"This log: top-1% share {top_1pct_share(lengths):.0%}, Gini {gini(lengths):.2f}")

# %% [markdown]
# ### Task 3 · Size the pool
#
# Now you can test the proposal. Today `fleet_gpus` GPUs share all the prefill in the log equally.
# Your colleague would send every prompt that is longer than `threshold_tokens` to a pool of its
# own.
#
# On average, a GPU in that pool must have no more tokens to read than a GPU has today. Return the
# smallest whole number of GPUs that the pool needs.


# %%
def pool_gpus(lengths: np.ndarray, threshold_tokens: int, fleet_gpus: int) -> int:
    """For example, lengths of 200, 300, 500 and 2,000, a threshold of 1,000 and 10 GPUs give 7."""
    ### BEGIN SOLUTION
    long_tokens = lengths[lengths > threshold_tokens].sum()
    share_of_work = long_tokens / lengths.sum()
    return math.ceil(share_of_work * fleet_gpus)
    ### END SOLUTION


# %%
check("heavy_tails.pool_gpus")

# %% [markdown] tags=["worked"]
# Start from what one GPU does today. In the example, 10 GPUs share 3,000 tokens, so each reads 300.
# The pool would receive one prompt of 2,000 tokens, which is work for 6.7 GPUs. Six would each have
# more to read than today, so the pool needs 7.
#
# In general, the pool needs the same share of the fleet as it has of the tokens, rounded up.
#
# The trap is to count requests. The long prompt is only a quarter of the requests, which suggests 3
# GPUs, and each of those would have more than twice today's work.

# %%
with with_answers():
    threshold = np.percentile(lengths, 99)
    gpus = pool_gpus(lengths, threshold, 100)
    print(f"Of 100 GPUs, the prompts over {threshold:,.0f} tokens would need {gpus}.")

# %% [markdown]
# In our log the longest 1% of requests hold about a fifth of the tokens, so they need about a fifth
# of the GPUs. Why does the article say half?
#
# ## Second sitting: the article's model
#
# If you have restarted the notebook, run the cells above first.
#
# The article has no log. It uses a **model** of prompt lengths, which is a formula that says how
# common each length is. In this one, called the **Pareto** distribution, no prompt is shorter than
# a **floor**. Above the floor, prompts become rarer at a steady pace.

# %%
show.doublings(model)

# %% [markdown]
# Notice that every bar is 44% of the one before. However long a prompt already is, it has the same
# chance of being twice as long again. The model has no context limit, so the bars go on for ever.
# As a rule,
#
# > fraction of prompts longer than x = (floor / x)<sup>α</sup>.
#
# The **tail index** α (alpha) sets the pace. A lower α lets more prompts through each doubling, and
# so makes the tail heavier. The article takes α = 1.2 and a floor of 256 tokens.
#
# Adding up all those lengths takes calculus, so here is the result:
#
# > mean = floor × α / (α − 1), if α is above 1.
#
# At α = 1, each doubling keeps half of the prompts and makes them twice as long. Every doubling
# then adds as many tokens as the last, and the total never stops growing. So the mean is infinite
# when α is 1 or less.
#
# ### Task 4 · Median, mean and p99
#
# The **median** is the length that half of the prompts exceed. The **p99** is the length that only
# one prompt in a hundred exceeds. Work out from the rule above how to find each.
#
# Return the median, the mean and the p99, in tokens, as a dict. Give an infinite mean as
# `math.inf`.


# %%
def pareto_figures(alpha: float, floor_tokens: float) -> dict[str, float]:
    """For example, pareto_figures(2, 100) is {"median": 141.42, "mean": 200, "p99": 1000}."""
    ### BEGIN SOLUTION
    median = floor_tokens / 0.5 ** (1 / alpha)
    p99 = floor_tokens / 0.01 ** (1 / alpha)
    mean = floor_tokens * alpha / (alpha - 1) if alpha > 1 else math.inf
    return {"median": median, "mean": mean, "p99": p99}
    ### END SOLUTION


# %%
check("heavy_tails.pareto_figures")

# %% [markdown] tags=["worked"]
# The rule turns a length into a fraction, and we need to go the other way. Write p for the
# fraction, so that p = (floor / x)<sup>α</sup>. Raising both sides to the power 1/α gives
# p<sup>1/α</sup> = floor / x. So x = floor / p<sup>1/α</sup>.
#
# For the p99 of the example, p is 0.01 and α is 2. The square root of 0.01 is 0.1, and 100 / 0.1 is
# 1,000 tokens. For the median, p is 0.5.
#
# The trap is to use 0.99 for the p99. The rule counts the prompts that are longer, and only 0.01 of
# them are. A good test is that no result may be below the floor.

# %% [markdown]
# The article's model has a median of 456 tokens, a mean of 1,536 and a p99 of 11,882. Its median is
# almost the same as our log's, but its mean is far higher. Here is its Lorenz curve. Notice how
# much of the climb is left for the very last requests.

# %%
show.lorenz(model)

# %% [markdown]
# For a Pareto with α above 1, the longest requests hold a share that depends only on α:
#
# > share of the tokens = (fraction of the requests)<sup>1 − 1/α</sup>.
#
# For the longest 1%, that gives 46.4%, which is the "half" in the article's title.
#
# ### Task 5 · The α that a share implies
#
# Reports seldom give α. They say things like "the longest 5% of our prompts hold 40% of the
# tokens". Suppose that the lengths are Pareto, and that the longest `fraction` of requests hold
# `share` of the tokens. Both lie between 0 and 1. Return α.


# %%
def implied_alpha(fraction: float, share: float) -> float:
    """For example, implied_alpha(0.01, 0.10) is 2."""
    ### BEGIN SOLUTION
    exponent = math.log(share) / math.log(fraction)
    return 1 / (1 - exponent)
    ### END SOLUTION


# %%
check("heavy_tails.implied_alpha")

# %% [markdown] tags=["worked"]
# The unknown sits in an exponent, so take the logarithm of both sides: log(share) = (1 − 1/α) ×
# log(fraction). Dividing one logarithm by the other leaves the exponent, 1 − 1/α.
#
# In the example, log(0.10) / log(0.01) is 0.5. Then 1 − 1/α = 0.5, so 1/α = 0.5 and α = 2. Any base
# of logarithm will do, provided that you use the same one twice.
#
# It is common to stop a step early, at the exponent or at 1/α. Put your result back into the
# formula, and see whether it gives the share that you started from.

# %% [markdown]
# ### Is real traffic like the model?
#
# Four services have published their prompt lengths: a chat service and a coding service on
# Microsoft's Azure, a chat service that runs on a system called Mooncake, and a service that runs
# the language model DeepSeek-R1.
#
# **Predict.** The model's longest 1% hold 46% of the tokens. In how many of the four services do
# they hold at least 30%?

# %%
predicted_services = ...
reveal(
    predicted_services,
    int((show.trace_shares() >= 0.30).sum()),
    "services",
    figure=[show.trace_figures(model), show.traces(model)],
    tempting=show.TEMPTING_SERVICES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# None does. DeepSeek-R1's longest 1% hold 23% of the tokens, and no other service passes 9%.
# DeepSeek-R1 does have a higher Gini than the model, but that is because so many of its prompts are
# tiny.
#
# In the figure, each step along an axis multiplies by ten, which makes the model a straight line.
# Every real curve bends away from it and then drops steeply. Past a certain length, a real service
# has no prompts at all.
#
# </details>
#
# ## Third sitting: choose the context limit
#
# If you have restarted the notebook, run the cells above first.
#
# Our own log came from the article's model, with the same α and the same floor. The only difference
# is that we cut each prompt to a context limit. How much can that matter?
#
# ### Task 6 · The mean under a limit (warm-up)
#
# Return the mean length after every prompt over `limit_tokens` has been cut to that length. Leave
# the array itself as it is, since task 7 tries several limits on the same one.


# %%
def capped_mean(lengths: np.ndarray, limit_tokens: int) -> float:
    """For example, lengths of 100, 200 and 9,000 under a limit of 600 give 300."""
    ### BEGIN SOLUTION
    cut_lengths = np.minimum(lengths, limit_tokens)
    return cut_lengths.mean()
    ### END SOLUTION


# %%
check("heavy_tails.capped_mean")

# %% [markdown] tags=["worked"]
# Cut first, and average afterwards. `np.minimum` compares each length with the limit and keeps the
# smaller. In the example, the lengths become 100, 200 and 600, which add up to 900. Their mean is
# 300.
#
# There are two traps. Leaving out the long prompt gives 150, but that user is still served, and the
# GPU still reads 600 of their tokens. Applying the limit to the mean gives 600, because the long
# prompt has already pulled the mean up to 3,100 by then.

# %% [markdown]
# Here is the same cut applied to the model. Compare the share of requests that a limit touches with
# the fall in the mean.

# %%
show.limits(model)

# %% [markdown]
# Even a limit of 131,072 tokens matters. It cuts only 0.06% of the requests, and yet it removes 24%
# of the tokens. So the article's 46% rests on a few prompts of hundreds of thousands or millions of
# tokens. Our limit brings the share down to 22%, and our log of 50,000 happens to show 21%.
#
# The last column applies your `implied_alpha` to each share. Under a limit of 8,192 the share
# implies α = 2.08, although the users have not changed and α is still 1.2. An α that is worked out
# from cut lengths says as much about the limit as about the users. So report the share that you
# counted, with the limit beside it.
#
# The sliders show the share held by any fraction of the longest requests. Try three things, and go
# back to the starting values after each.
#
# 1. Raise the context limit to 1,048,576. The solid curve climbs towards the dashed one, which has
#    no limit.
# 2. Raise the floor to 1,024. Every prompt becomes four times as long. With no limit the shares
#    stay the same, but with one, more prompts are cut and the solid curve falls.
# 3. Lower α to 0.8. With no limit, the longest prompts now hold everything. With the limit, the
#    top-1% share falls: 2% of the prompts are cut to the same length, so the longest 1% no longer
#    stand out.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ### Task 7 · Choose a limit
#
# A higher limit pleases users, because fewer of their prompts are cut, but it gives your GPUs more
# to read. The product team wants as few prompts cut as your present fleet allows.
#
# - `lengths` is a sample of the prompts that users send, before any cut.
# - `limits` is a list of the context limits that you could offer, in no particular order.
# - At the busiest time, `requests_per_s` requests arrive each second.
# - Your GPUs together can read `fleet_tokens_per_s` prompt tokens each second. They keep up if, on
#   average, tokens arrive no faster than that.
#
# Return the limit to offer, or 0 if the fleet cannot keep up under any of them.


# %%
def choose_limit(
    lengths: np.ndarray, limits: list[int], requests_per_s: float, fleet_tokens_per_s: float
) -> int:
    """For example, lengths of 100, 200 and 9,000, limits of [600, 6000, 3000], 10 requests/s
    and a fleet that reads 12,000 tokens/s give 3000.
    """
    ### BEGIN SOLUTION
    best_limit = 0
    for limit in limits:
        arriving_tokens_per_s = requests_per_s * capped_mean(lengths, limit)
        if arriving_tokens_per_s <= fleet_tokens_per_s and limit > best_limit:
            best_limit = limit
    return best_limit
    ### END SOLUTION


# %%
check("heavy_tails.choose_limit")

# %% [markdown] tags=["worked"]
# Each limit gives its own mean length, and requests a second times that mean is the tokens that
# arrive each second. In the example, limits of 600, 3,000 and 6,000 give means of 300, 1,100 and
# 2,100 tokens. At 10 requests/s, those are 3,000, 11,000 and 21,000 tokens/s. The fleet can read
# the first two, and the larger of those limits cuts less.
#
# Only the mean will do here. The median is 200 under all three limits, so it would approve them
# all. Planning for every prompt to fill the limit would allow only 600, and cut prompts that the
# fleet had time to read.

# %% [markdown]
# ## Your recommendation
#
# Reply to your colleague in about 100 words. Should half of the GPUs go to a pool for the longest
# 1% of prompts? The table gives your log's figures beside those of the real services.

# %%
show.trace_figures(lengths=lengths)

# %% [markdown]
# | Points | A good answer |
# |--:|:--|
# | 1 | Gives the log's top-1% share and Gini, and a decision that follows from them |
# | 1 | Explains why the article's figure may not carry over |
# | 1 | Names a change that would reopen the question |

# %% [markdown] manual="long_prompt_pool" points=3
# **Your answer: a pool for long prompts**
#
# ### BEGIN SOLUTION
# Not half. In our log the longest 1% of requests hold about 21% of the prompt tokens, and the Gini
# is about 0.6. A pool for them would take roughly a fifth of the prefill work, or somewhat more,
# since long prompts cost more for each token. With half of the GPUs that pool would often be idle,
# and everyone else would have too few. The article's 46% comes from a model with no context limit.
# Ours is 32,768 tokens, and none of four public services reaches 30%. I would count again if we
# raise the limit, or launch a feature that uploads documents.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It gives both of the log's figures, and turns the share into a size for the
# pool. It traces the article's figure to its cause, a model with no context limit, and adds
# evidence from real services. It names two changes that would lengthen the tail, so the colleague
# knows when to ask again.
#
# **A weak answer.**
#
# > No. The long prompts are only 1% of our requests, so 1% of the GPUs is plenty. The article is
# > just theory, and real traffic is different. We should keep an eye on it.
#
# **What it misses.** It counts requests where the work is in tokens, and gives neither figure, so
# its pool would be about twenty times too small (0 of 1). "Just theory" does not say what the model
# leaves out (0 of 1). "Keep an eye on it" names no change to watch for (0 of 1).

# %% [markdown]
# ## Summary
#
# - When the tail is heavy, most requests are shorter than the mean. The mean still sets the work,
#   because requests times the mean gives all the tokens.
# - Describe a log by counting its top-1% share and its Gini. A pool needs the same share of the
#   GPUs as it has of the tokens.
# - A Pareto describes lengths with a floor and an α. A lower α makes a heavier tail.
# - The context limit decides how much work the tail can bring. Raising it adds work, even if no
#   more requests arrive.
#
# **Further reading.** M. E. J. Newman, "Power laws, Pareto distributions and Zipf's law" (2005),
# derives the share formula. Clauset, Shalizi and Newman, "Power-law distributions in empirical
# data" (2009), show how to test whether a tail is Pareto. Xiang and others, "ServeGen" (2025),
# describe the traffic of real language-model services.
#
# [Lesson 02](02_unstable_means.ipynb) asks how well one day of such traffic tells you its true
# mean.
#
# ## Appendix: the article, checked
#
# This part is optional. It recomputes the article's figures, and sets each beside the published
# one. Its headline figures are all right for its model.

# %%
article.headline(model)

# %% [markdown]
# They do not carry over to a service with a context limit, or to the four real ones.

# %%
article.limits_and_traces(model)

# %% [markdown]
# ### Hurricanes and earthquakes
#
# The article also works out α for the energy of hurricanes and of earthquakes, as you did in
# task 5. From α it finds a Gini, which for a Pareto is 1 / (2α − 1). The records are public, so we
# can count as well. Compare the two Gini columns.

# %%
show.implied_beside_counted()

# %%
show.implied_alphas()

# %% [markdown]
# Earthquake energy is close to Pareto, and the implied Gini of 0.96 is close to the counted 0.97.
# (The article says "log energy", but its figure fits energy itself. Of the logarithms, the top 1%
# hold just 1.2%.)
#
# Hurricanes are not Pareto. A storm can only blow so hard and last so long, so the very largest are
# much alike, as prompts are under a context limit. They have no floor either, since many storms
# have almost no energy. The counted Gini is 0.62, which is above both implied values. An implied α
# fits one point of the Lorenz curve, and may say little about the rest.

# %%
article.concentration()

# %% [markdown]
# ### The ratio of p99 to mean
#
# Dashboards show the p99 and the mean, so it is tempting to judge a tail by their ratio. The
# article warns against that, and it is right. Read this table from the bottom up, as the tail grows
# heavier.

# %%
rows = []
for a in sorted({1.1, 1.2, 1.5, 2.0, 2.27, alpha}):
    prompts = Pareto(a, floor)
    rows.append(
        {
            "α": a,
            "Top-1% share": prompts.top_share(),
            "p99 / mean": prompts.quantile(0.99) / prompts.mean,
            "Mean / median": prompts.mean / prompts.median,
        }
    )
gauges = pd.DataFrame(rows)
show.gauges(gauges)

# %% [markdown]
# The top-1% share rises all the way, but the ratio rises and then falls. Below α = 1.28, most of
# the added tokens are in prompts beyond the p99. They raise the mean faster than the p99, so the
# ratio goes down. A ratio of 5 therefore fits two very different tails: α = 2, where the top 1%
# hold 10% of the tokens, and α = 1.07, where they hold 73%.

# %%
grid = [Pareto(a, floor) for a in np.arange(1.01, 3, 0.001)]
ratios = [prompts.quantile(0.99) / prompts.mean for prompts in grid]
peak_alpha = grid[np.argmax(ratios)].alpha
article.alphas(gauges, peak_alpha)

# %% tags=["held"]
from gpuplan.readers.public import public_table
from tools.course.witness import says, tries

nature, traces = public_table("nature"), public_table("traces")
ten = show.TEN_PROMPTS_TOKENS
assert 0.9 < ten[4] / (ten.sum() - ten[4]) < 1
says("it is about 1,050 tokens", round(lengths.mean() / 50) * 50)
says("About 81% are shorter", np.mean(lengths < lengths.mean()))
says("has only 457 tokens", np.median(lengths))
says("1 − 2 × 0.375 = 0.25", 1, 2, (1 - gini(np.array([1, 3]))) / 2, gini(np.array([1, 3])))
says("so the pool needs 7", pool_gpus(np.array([200, 300, 500, 2000]), 1000, 10))
assert 19 <= gpus <= 23
says("The article takes α = 1.2 and a floor of 256 tokens", alpha, floor)
says("every bar is 44% of", model.fraction_above(2 * floor))
says(
    "median of 456 tokens, a mean of 1,536 and a p99 of 11,882",
    model.median,
    model.mean,
    model.quantile(0.99),
)
says("that gives 46.4%", model.top_share())
says("hold 46% of the tokens", model.top_share())
says("hold 23% of the tokens, and no other service passes 9%", *show.trace_shares().nlargest(2))
assert traces.prompt_gini["DeepSeek-R1"] > model.gini
says(
    "cuts only 0.06% of the requests, and yet it removes 24% of the tokens",
    model.fraction_above(131_072),
    1 - model.capped(131_072).mean / model.mean,
)
ours = model.capped(32_768).top_share()
says("down to 22%, and our log of 50,000 happens to show 21%", ours, 50e3, top_1pct_share(lengths))
says("the share implies α = 2.08", implied_alpha(0.01, model.capped(8192).top_share()))
tries("Raise the context limit to 1,048,576", limit_tokens=1_048_576)
assert ours < model.capped(1_048_576).top_share() < model.top_share()
tries("Raise the floor to 1,024", floor=1024)
assert Pareto(alpha, 1024, 32_768).top_share() < ours
assert math.isclose(Pareto(alpha, 1024).top_share(), model.top_share())
tries("Lower α to 0.8", alpha=0.8)
assert Pareto(0.8, floor, 32_768).top_share() < ours
says("falls: 2% of the prompts", Pareto(0.8, floor).fraction_above(32_768))
example = np.array([100, 200, 9000])
says("means of 300, 1,100 and 2,100", *(capped_mean(example, n) for n in (600, 3000, 6000)))
assert choose_limit(example, [600, 6000, 3000], 10, 12_000) == 3000
says("about 21% of the prompt tokens", top_1pct_share(lengths))
says("is about 0.6", gini(lengths))
says(
    "the implied Gini of 0.96 is close to the counted 0.97",
    Pareto(implied_alpha(0.01, 0.9), 1).gini,
    nature.gini["Earthquakes"],
)
says("hold just 1.2%", nature.top1pct_share["Earthquakes, log energy"])
says("The counted Gini is 0.62", nature.gini["Hurricanes"])
says("Below α = 1.28", peak_alpha)
light = Pareto(2, floor)
ratio = light.quantile(0.99) / light.mean
twin = next(m for m in grid if m.quantile(0.99) / m.mean > ratio - 0.02)
says("A ratio of 5 therefore", ratio)
says("hold 10% of the tokens, and α = 1.07", light.top_share(), twin.alpha)
says("where they hold 73%", twin.top_share())
