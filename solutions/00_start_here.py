# %% [markdown]
# # 00 · Start here
#
# You run a chat assistant with 50,000 users a day. Finance needs a purchase order by Friday, and
# asks one question: how many GPUs? Order too few and replies crawl every afternoon, with no new
# hardware for three months. Order too many and you pay for machines that do nothing.
#
# In this lesson you will watch a server at work, pass your first check, and see a whole answer on
# one screen. It takes about 30 minutes. Allow up to 50 if Python is new to you. The other lessons
# take that answer apart, one number at a time.
#
# In a notebook, run each cell in turn with **Shift+Enter**. The book has run them for you, and
# leaves you the predictions and the tasks.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders below start
floor = 304
seed = 0

# %%
import math

import numpy as np

from autograder import check
from gpuplan.lessons import start_here as show
from gpuplan.plan.sizing import size_fleet
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## Watch a server work
#
# A user sends a **prompt** and gets an **output**, and the pair is one **request**. Both are
# counted in **tokens**, which are pieces of words. Requests are served by a **node**: one copy of
# the language model, with the GPUs that it runs on. Here is a node serving six requests. Press
# **Play**, and then go through it again with **Step**.

# %%
show.one_node()

# %% [markdown]
# Follow request A along the timeline at the bottom. First the node reads its whole prompt, which is
# the blue block. That is called **prefill**. Then the node writes the output, one token in each
# step, which is the row of green ticks. That is called **decode**.
#
# Now look at the three rows at the top, and notice three things.
#
# 1. **Requests share each step.** The requests that a step works on together are its **batch**.
#    When C's long prompt joins the batch, the steps take longer, and A's ticks spread out. A step
#    here holds at most 512 tokens, so C's prompt takes three steps, and D must wait its turn.
# 2. **Requests take up memory.** For every token that it reads or writes, the node stores some
#    numbers that later steps need. They fill a part of the GPU's memory called the **KV cache**.
#    A request gives its share back only when it finishes.
# 3. **When the node is full, requests queue.** E does not fit in the cache, so it waits until A is
#    done. Its user sees a blank screen all that time.
#
# The more requests you send, the longer the steps and the queue become. So you make a promise about
# how quickly you will answer, called the service level objective, or **SLO**. A node's **capacity**
# is the highest rate of requests at which it still keeps that promise.
#
# ## Your first check
#
# Two numbers start every plan. Ours are assumed: they come from the worked example in PidokuInfra's
# lesson "Capacity Planning", which this course follows and tests.
#
# - The **peak** is the request rate in the busiest five minutes. Ours is 130 requests/s.
# - One node, which has eight GPUs, has a capacity of 14 requests/s.
#
# One node is plainly not enough. All your nodes together are your **fleet**, and the first task is
# to size it. Each task is a short function. A check then tries your function on many different
# inputs, so typing in a number earns nothing.
#
# ### Task 1 · Nodes for the peak (warm-up)
#
# Return the smallest whole number of nodes that can carry `peak_rps` when each carries
# `capacity_rps`. (Names carry their units: `rps` is requests per second.)
#
# Get it wrong first. In place of the last line, write `return peak_rps / capacity_rps`. Check it,
# and read what the check says. Then put it right. You may use `math`, and NumPy as `np`.


# %%
def nodes_for_peak(peak_rps: float, capacity_rps: float) -> int:
    """For example, nodes_for_peak(25, 10) is 3."""
    ### BEGIN SOLUTION
    return math.ceil(peak_rps / capacity_rps)
    ### END SOLUTION


# %%
check("start_here.nodes_for_peak")

# %% [markdown] tags=["worked"]
# Dividing the peak by one node's capacity says how many nodes' worth of work there is. For 25
# requests/s on nodes that carry 10, that is 2.5. Nobody sells half a node. Two nodes would leave 5
# requests every second with nowhere to go, so the answer is 3, and in general we round up.
#
# `math.ceil` does that. `round` sometimes goes down, and `int` always does. Dividing with `//` and
# adding 1 is nearly right, but it buys a node too many when the division comes out exactly.

# %% [markdown]
# Checks and hints cost nothing, so use them as often as you like. After the third hint you can ask
# for a worked solution. In a notebook, run a function's cell again after you change it, and then
# run its check, which shows your points under its feedback.
#
# ## The whole plan
#
# Our peak of 130 requests/s fills a little over nine nodes, so it needs 10. A fleet of exactly 10
# would be in trouble as soon as anything went differently from the plan.
#
# **Predict.** How many nodes would a careful planner order? Predictions are never graded, but you
# remember a result better when you have guessed at it first. In a notebook, replace the `...` with
# your number and run the cell.

# %%
plan = size_fleet(peak_rps=130, capacity_rps=14, utilization=0.7, scheme="N+1", headroom=1.3)

predicted_nodes = ...
reveal(predicted_nodes, plan.nodes, "nodes", figure=show.stages(plan), tempting=show.TEMPTING_NODES)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The peak alone needs 10 nodes. The forecast may be wrong, so we plan to use only 70% of each
# node's capacity, which takes 15 nodes (10 / 0.7, rounded up). That share is the **utilization**.
# One **spare** covers a failure, making 16. Traffic will grow before the next order can arrive, so
# we multiply by a **headroom** of 1.3. The order is 21 nodes, or 168 GPUs.
#
# More than half of the order is therefore **margin**, bought on top of what the peak needs. By
# lesson 12 you will know how much of it you can defend to finance.
#
# </details>

# %% tags=["held"]
from tools.course.witness import says, tries

says("The peak alone needs 10 nodes", plan.for_peak)
says("which takes 15 nodes", plan.at_utilization)
says("covers a failure, making 16", plan.with_spares)
says("The order is 21 nodes, or 168 GPUs", plan.nodes, plan.nodes * 8)
trace = show.one_node().trace
a_done_ms, e_starts = trace.token_times_ms(0)[-1], [4 in s.prefill_tokens for s in trace.steps]
assert trace.steps[e_starts.index(True)].start_ms == a_done_ms
says(
    "at most 512 tokens", max(sum(s.prefill_tokens.values()) + len(s.decoders) for s in trace.steps)
)
assert sum(2 in s.prefill_tokens for s in trace.steps) == 3
before = trace.steps[e_starts.index(True) - 1]
assert sum(before.held_tokens.values()) + trace.prompt_tokens[4] > trace.kv_tokens

# %% [markdown]
# Most tasks in this course are not like the first. They give you a situation, and leave the method
# to you. Here is one.
#
# ### Task 2 · Choose a supplier
#
# Several suppliers each offer you one kind of node. The two lists give each offer's capacity and
# the monthly price of one node, in the same order. You must take all your nodes from one supplier.
# Leave out the margin for now, and return the lowest monthly bill for a fleet that can carry
# `peak_rps`.


# %%
def cheapest_bill_usd(
    peak_rps: float, capacities_rps: list[float], prices_usd: list[float]
) -> float:
    """For example, cheapest_bill_usd(25, [20, 10], [30_000, 17_000]) is 51_000."""
    ### BEGIN SOLUTION
    bills_usd = []
    for capacity_rps, price_usd in zip(capacities_rps, prices_usd, strict=True):
        nodes = nodes_for_peak(peak_rps, capacity_rps)
        bills_usd.append(nodes * price_usd)
    return min(bills_usd)
    ### END SOLUTION


# %%
check("start_here.cheapest_bill_usd")

# %% [markdown] tags=["worked"]
# You pay for whole nodes, so work out each offer's fleet and then its bill. In the example, the
# first offer needs 2 nodes at \$30,000, which is \$60,000. The second needs 3 nodes at \$17,000,
# which is \$51,000.
#
# The first offer looks like better value, at \$1,500 for each request a second against \$1,700. It
# loses because its two nodes could carry 40 requests/s, and you would pay for 15 that you never
# use. No shortcut finds the winner every time, so price every fleet and keep the lowest bill.

# %% [markdown]
# ## Not all requests are alike
#
# You saw C's long prompt slow everyone else down. So a node's capacity depends on how long the
# prompts are, and real prompts are far from equal: most are short, and a few are enormous.

# %%
show.prompt_lengths((1.52, 1.2), floor=304)

# %% [markdown]
# Every lesson describes prompt lengths with the same two numbers.
#
# - The **floor** is the length of the shortest prompts. Raising it stretches every prompt.
# - **α** (alpha) sets how long the few long prompts get. Those few are called the **tail**. The
#   lower α is, the longer they are, and the heavier we say the tail is.
#
# A model accepts only so many tokens. We cut any longer prompt to this **context limit**, which
# is usually 16,384 tokens in this course.
#
# The sliders below size the fleet again for whatever prompts you choose, so make your prediction
# above first. Then drag α down to 1.2 and watch the last bar. Once you have clicked a slider's
# handle, the arrow keys move it too.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# At α 1.2 the plan needs 30 nodes, though not one more request has arrived. A request rate means
# little until you know the lengths behind it.
#
# Notice the first word under each figure. It says whether the numbers were **measured** on real
# hardware or traffic, **simulated**, **estimated** from a maker's specifications or a fit,
# **published** by someone else, worked out by **formula**, or **assumed**. Ask the same of every
# number in a plan.
#
# Ask which model they belong to, as well. Later lessons show a single H100 GPU that carries more
# requests than this lesson's node of eight. That is no mistake. The H100 was running a small model,
# and the worked example, which names no model, behaves like a far larger one.
#
# ## Where to go next
#
# Each of the other lessons takes about two hours, in sittings of about 40 minutes. None needs an
# earlier answer, a network or a GPU. Choose the route that fits you.
#
# - **If you have never seen an LLM server**, meet the machine before you plan for it. Take the
#   first sitting of lesson 14, and the first two of lesson 15. Then follow the core path.
# - **If you have a fleet to plan**, go to lesson 03 and follow the core path, which comes to about
#   18 hours with this lesson.
# - **If you have an interview coming**, take lessons 04, 09, 14 and 16, and then rehearse with 13.
#   It reviews the whole core path, and says which lesson to read for any question that you miss.
#
# **Part one, Plan a fleet**, goes from a log of requests to an order. The letters mark the six
# exercises that PidokuInfra's lesson sets.
#
# | Lesson | The question | Path |
# |:--|:--|:--|
# | [01 Heavy tails](01_heavy_tails.ipynb) | Who uses the tokens? | deeper |
# | [02 Unstable means](02_unstable_means.ipynb) | Can you trust yesterday's mean? | deeper |
# | [03 Traffic model](03_traffic_model.ipynb) | What is the peak? | core, exercise A |
# | [04 Capacity](04_capacity_at_slo.ipynb) | What can one node carry? | core, exercise B |
# | [05 Utilization](05_utilization.ipynb) | Why pay for idle GPUs? | core |
# | [06 KV pressure](06_kv_pressure.ipynb) | Do long prompts exhaust memory? | deeper |
# | [07 Redundancy](07_redundancy.ipynb) | What if a node or a zone fails? | core |
# | [08 Growth](08_growth_and_lead_time.ipynb) | When must you order? | core |
# | [09 The plan](09_the_plan.ipynb) | What do you hand in? | core, exercise C |
# | [10 Sensitivity](10_sensitivity.ipynb) | Which input deserves measuring? | core, exercise D |
# | [11 Levers](11_efficiency_levers.ipynb) | What is a faster node worth? | core, exercise E |
# | [12 Cross-check](12_cross_check.ipynb) | Is the plan right? | core, exercise F |
# | [13 Interview](13_interview.ipynb) | Can you say it in five minutes? | practice |
#
# **Part two, Know the machine**, starts from a model and a GPU, with no load test to lean on. It
# comes to about 10 hours.
#
# | Lesson | The question |
# |:--|:--|
# | [14 Spec sheet](14_spec_sheet.ipynb) | Will it fit, and how fast can it go? |
# | [15 Build a server](15_build_a_server.ipynb) | What happens inside a node? |
# | [16 Reasoning and agents](16_reasoning_and_agents.ipynb) | What if outputs are long? |
# | [17 Rent or reserve](17_rent_or_reserve.ipynb) | What should a token cost? |
# | [18 Blank page](18_blank_page.ipynb) | Can you do it all unprompted? |

# %% tags=["held"]
tries("drag α down to 1.2", alpha=1.2)
says("At α 1.2 the plan needs 30 nodes", 1.2, show.plan_at(1.2, 304).nodes)
says(
    "2 nodes at $30,000, which is $60,000",
    nodes_for_peak(25, 20),
    30_000,
    cheapest_bill_usd(25, [20], [30_000]),
)
says("which is $51,000", cheapest_bill_usd(25, [20, 10], [30_000, 17_000]))
