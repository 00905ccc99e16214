# %% [markdown]
# # 11 · What are FP8, caching and chunking worth?
#
# Your plan buys 168 GPUs, for \$3.7 million a year. An engineer says that most of them are
# unnecessary: "FP8 halves the fleet, caching takes off another 30%, and chunked prefill is free
# speed." Finance has added up the savings, and would like to cut the order to a fifth.
#
# Each of those three is a **lever**: a change to the serving software that alters how much traffic
# the same GPUs can carry. You will see how each works, price them alone and together, and decide
# which to count on.
#
# This is **exercise E**, and it needs no earlier answer. The lesson takes about 100 minutes, in
# three sittings. Allow up to 160 if Python or the subject is new to you.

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
from itertools import product

import numpy as np
import pandas as pd

from autograder import check, with_answers
from autograder.scenario import plan_for
from autograder.scenario.proposal import proposal_notes
from gpuplan.lessons import efficiency_levers as show
from gpuplan.plan.levers import lever_table
from gpuplan.published import Claim
from gpuplan.widgets.predict import reveal
from gpuplan.widgets.tables import beside_published

HOURS_PER_YEAR = 365.25 * 24
COMBINATIONS = list(product([False, True], repeat=3))  # FP8, prefix caching, chunked prefill

# %% [markdown]
# ## First sitting: two levers that remove work
#
# A **node** is one copy of the model, with the GPUs that it runs on. It works in short **steps**,
# and does two kinds of work. Reading a request's prompt is **prefill**. Writing its output, one
# token in each step, is **decode**. Here are the same two requests, A and B, served in four ways.

# %%
show.three_levers()

# %% [markdown]
# Each block is one step, with prefill in blue and decode in green. In the top row, the node reads
# A's prompt and starts to write. Then B arrives, and one long step reads all of its prompt.
#
# Now compare each other row with that one. With FP8, every block is narrower. With prefix caching,
# only B's long step has shrunk, because the node skips the part that it has already read for A.
# With chunked prefill, the long step is cut into several short ones. We will take the three in
# turn.
#
# ### FP8: smaller numbers
#
# A model is billions of numbers, called its **weights**, and every step fetches them all from the
# GPU's memory. Each weight usually takes 16 bits, in a format called **bf16**. **FP8** is a less
# precise format that takes 8 bits. With it there is half as much to fetch, and the GPU also
# multiplies the numbers faster.
#
# A step fetches something else too. For every token of every running request, the node stores some
# numbers that it will need again. They go in a part of memory called the **KV cache**. To write a
# request's next token, it must read all that it has kept for that request.
#
# We timed 400 different steps on one H100, a GPU made by NVIDIA, first with the weights in bf16 and
# then in FP8.
#
# **Predict.** With one request running, FP8 makes a step 1.6 times as fast. Now fill the node with
# 256 requests, each with 1,500 tokens in the KV cache. How many times as fast does FP8 make that
# step?

# %%
steps = show.measured_steps()
full = steps.query("prefill_tokens == 0 and decode_context_tokens == 256 * 1500").iloc[0]

predicted_speedup = ...
reveal(
    predicted_speedup,
    full.bf16_ms / full.fp8_ms,
    "times",
    digits=2,
    figure=show.step_speedups(steps),
    tempting=show.TEMPTING_SPEEDUP,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# FP8 shrank the weights, but our serving software keeps the KV cache in 16 bits either way. Of this
# step's 25 ms, about 17 go on reading that cache, and FP8 shortens only the rest. In the figure,
# the more cache a step reads, the less FP8 helps it.
#
# A lever speeds up only the part of the work that it touches. This is known as **Amdahl's law**,
# and it gives a first estimate of what any lever is worth.
#
# </details>
#
# ### Task 1 · The speedup of the whole
#
# A job has several parts, which run one after another. The array `times_ms` holds the time that
# each part takes. The array `speedups` holds how many times as fast a lever makes each part, where
# 1 means that it does not touch that part. Return how many times as fast the whole job becomes.


# %%
def overall_speedup(times_ms: np.ndarray, speedups: np.ndarray) -> float:
    """For example, times of [17, 8] with speedups of [1, 1.6] give about 1.14."""
    ### BEGIN SOLUTION
    new_times_ms = times_ms / speedups
    return times_ms.sum() / new_times_ms.sum()
    ### END SOLUTION


# %%
check("efficiency_levers.overall_speedup")

# %% [markdown] tags=["worked"]
# A speedup is the old time divided by the new time, so find both times. In the example, the job
# takes 17 + 8 = 25 ms. Afterwards, the first part still takes 17 ms, and the second takes 8 / 1.6 =
# 5 ms. The job now takes 22 ms, and 25 / 22 is 1.14.
#
# The trap is to average the speedups, with or without weights. Test any such method on an extreme
# case. If the second part became a million times as fast, an average would be enormous. Yet the job
# would still take 17 ms, so it could never be more than 1.47 times as fast.

# %% [markdown]
# A plan needs more than the time of a step. It needs the node's **capacity**: the highest rate of
# requests at which it keeps your promise about speed, the **SLO**. So we gave a simulated node each
# format's measured step times, and searched for that rate.

# %%
h100 = show.h100_plan()
h100_fp8 = show.plan_with(h100, "chunked_prefill", "fp8")
gain = h100_fp8.capacity_rps / h100.capacity_rps
print(f"Simulated capacity in bf16: {h100.capacity_rps:.1f} requests/s")
print(f"Simulated capacity in FP8:  {h100_fp8.capacity_rps:.1f} requests/s")

# %% [markdown]
# FP8 multiplies this node's capacity by 1.4, well short of the 2 that the engineer promised.
# (Lesson 04 simulated a somewhat higher rate for this GPU in bf16, because its requests were
# shorter.)
#
# That is one small model on one GPU. An 8-bit KV cache would gain more, and so might a large model
# that FP8 lets you fit on fewer GPUs. For any other node, 1.4 is an assumption until you have timed
# it. The lower precision also changes the model's answers slightly, and no test of speed will tell
# you whether they are still good.
#
# ### Prefix caching: skip what you have already read
#
# A chat sends its whole history with every turn, and many services put the same instructions before
# every prompt. Much of the prefill has therefore been done before. With **prefix caching**, the
# node keeps a request's KV cache after it finishes, for as long as there is room. If a new prompt
# starts in the same way, prefill begins at the first token that differs.
#
# In this animation, all four prompts contain the same 640 tokens of instructions. A and B come from
# different users. C is the next turn of A's chat. D has the time of day in front of its
# instructions. Press **Play**, and compare the blue blocks. **TTFT**, beside each, is the time from
# that request's arrival to its first token.

# %%
show.cache_hits()

# %% [markdown]
# A finds the cache empty, and is read in full. B skips the instructions, and C skips the whole of
# A's prompt. D gains nothing. What the node keeps for a token depends on every token before it, so
# one difference at the start spoils all that follows.
#
# The **hit rate** is the share of all prompt tokens that are reused in this way. The *ideal* hit
# rate is what a cache would reach if it never forgot anything.
#
# ### Task 2 · The ideal hit rate
#
# `prompts` is a list of prompts in order of arrival. Each is a list of whole numbers, one for each
# token. A prompt reuses the longest start that it shares with any earlier prompt, which may be the
# whole of it. Return the hit rate, from 0 to 1.


# %%
def hit_rate(prompts: list[list[int]]) -> float:
    """For example, [[1, 2, 3], [9, 2, 3], [1, 2, 7, 8]] reuses 2 tokens of 10, and gives 0.2."""
    ### BEGIN SOLUTION
    seen_starts = set()
    reused_tokens, all_tokens = 0, 0
    for prompt in prompts:
        for length in range(1, len(prompt) + 1):
            start = tuple(prompt[:length])  # a set can hold tuples, but not lists
            if start in seen_starts:
                reused_tokens += 1
            seen_starts.add(start)
        all_tokens += len(prompt)
    return reused_tokens / all_tokens
    ### END SOLUTION


# %%
check("efficiency_levers.hit_rate")

# %% [markdown] tags=["worked"]
# A token is reused if the prompt, up to and including that token, has been seen before. So keep a
# set of every start seen so far, and ask about each token in turn.
#
# In the example, the first prompt adds (1), (1, 2) and (1, 2, 3) to the set. The second begins with
# 9, so none of its starts is there, although its last two tokens match. The third finds (1) and (1,
# 2). That makes 2 tokens of 10. Comparing each prompt with every earlier one, and keeping its
# longest match, works just as well.
#
# The trap is to average each prompt's own rate, which counts a short prompt as much as a long one.
# Add up the tokens, and divide once.

# %% [markdown]
# Try your function on a chat of six turns, in which the prompt grows by 200 tokens each turn. Then
# put the time of day at the start of each prompt, as a well-meaning colleague might.

# %%
turns = [list(range(200 * turn)) for turn in range(1, 7)]
stamped = [[-minute, *prompt] for minute, prompt in enumerate(turns, start=1)]
with with_answers():
    print(f"As written: {hit_rate(turns):.0%}. With the time first: {hit_rate(stamped):.0%}.")

# %% [markdown]
# The time stamp takes the hit rate from 71% to nothing. Even without such accidents, a real cache
# falls short of the ideal rate. It forgets when memory runs out. Each node also has its own, so a
# turn gains only if it is sent to the node that served the turn before. The public log of one chat
# service, from the Mooncake project, has an ideal hit rate of 37%, and for the worked example we
# assume that a real cache reaches 30%.
#
# That does not take 30% off the work, because caching does nothing for decode. Working flat out,
# our simulated H100 finishes a request every 51 ms, and about 22 ms of that is prefill. Caching
# removes 30% of that part, and leaves the rest alone. The sum that you did in Task 1, which is
# known as Amdahl's law, gives the gain.

# %%
prefill_ms, other_ms = 22, 29
by_formula = (prefill_ms + other_ms) / (0.7 * prefill_ms + other_ms)
h100_cached = show.plan_with(h100, "chunked_prefill", "prefix_caching")
cached_gain = h100_cached.capacity_rps / h100.capacity_rps
print(f"Caching multiplies the H100's capacity by {by_formula:.2f}, by Amdahl's law.")
print(f"In the simulator, it multiplies it by {cached_gain:.2f}.")

# %% tags=["held"]
from gpuplan.plan.serving import simulated_capacity
from tools.course.witness import says, tries

says("We timed 400 different steps", len(steps))
lone = steps.query("decode_requests == 1 and prefill_tokens == 0").iloc[0]
says("makes a step 1.6 times as fast", lone.bf16_ms / lone.fp8_ms)
assert full.decode_requests == 256
cache_ms = h100.inputs.serving.node.step.context_token_ns * full.decode_context_tokens / 1e6
says("Of this step's 25 ms, about 17", full.bf16_ms, cache_ms)
parts_ms = np.array([17, 8])
says("25 / 22 is 1.14", 25, 17 + 8 / 1.6, overall_speedup(parts_ms, np.array([1, 1.6])))
says("more than 1.47 times", overall_speedup(parts_ms, np.array([1, 1e6])))
says("this node's capacity by 1.4", gain)
hits = [step.hit_tokens for step in show.cache_hits().trace.steps if step.hit_tokens]
assert hits == [{1: 640}, {2: show.cache_hits().trace.prompt_tokens[0]}]
says("the hit rate from 71% to nothing", hit_rate(turns))
assert hit_rate(stamped) == 0
says("a real cache reaches 30%", h100.inputs.serving.hit_rate)
request_ms = 1000 / simulated_capacity(h100.inputs.serving).peak_throughput_rps
chunk = steps.query("decode_requests == 0 and prefill_tokens == 2048").iloc[0]
reading_ms = chunk.bf16_ms / 2048 * h100.inputs.serving.prompts.mean
says("every 51 ms, and about 22 ms", request_ms, reading_ms)
assert (prefill_ms, prefill_ms + other_ms) == (round(reading_ms), round(request_ms))

# %% [markdown]
# ## Second sitting: the third lever, and all three together
#
# If you have restarted the notebook, run the cells above first.
#
# From here on we use the course's worked example. Its peak is 130 requests/s, and each of its nodes
# has eight GPUs and a capacity of 14 requests/s. That is less than our single H100 carried, because
# the example behaves like a far larger model than the one that we timed.
#
# ### Chunked prefill: take turns
#
# No request gets a token until the step that it is in has finished. In this animation, A and B are
# being answered when C arrives with a very long prompt. Watch their green ticks.

# %%
show.long_prompt(chunked=False)

# %% [markdown]
# The step that reads C's prompt is so long that A's and B's users see their answers freeze. A
# request's longest gap between tokens is called its **stall**. **Chunked prefill** limits the
# tokens in a step, so that a long prompt is read a piece at a time. Here are the same requests with
# it turned on.

# %%
show.long_prompt(chunked=True)

# %% [markdown]
# A's and B's stalls fall from 182 ms to 46 ms, because they get a token after every piece.
#
# The example's plan already has chunked prefill on, and the other two levers off. Its SLO sets one
# limit on TTFT, and another on **ITL**, which is a request's *mean* gap between tokens.
#
# **Predict.** The plan needs 168 GPUs. How many would it need with chunked prefill turned off?

# %%
plan = show.example_plan()
chunking = show.chunking(plan, np.random.default_rng(0))

predicted_gpus = ...
reveal(
    predicted_gpus,
    plan.what_if(levers=set()).gpus,
    "GPUs",
    figure=chunking,
    tempting=show.TEMPTING_GPUS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It would need fewer: here the lever costs 16 GPUs. Chunking removes no work. It spreads a long
# prompt over several steps, and each of those must fetch the weights again, so the first token
# comes later. Look back at C's TTFT in the two animations. TTFT is the limit that this node breaks
# first, so its capacity falls.
#
# In the table, **p95** is the value that 95% of requests stay within. Chunking hardly changes ITL,
# because one long gap and several shorter ones can have the same mean.
#
# Look at the last column before you turn the lever off. Without chunking, 54% of answers freeze for
# more than a fifth of a second, and our SLO does not notice. If your users mind, keep the lever and
# add a limit on stalls to the SLO. The price will differ from node to node: on our H100, chunking
# neither saves a GPU nor costs one.
#
# </details>
#
# ### All eight combinations
#
# Three levers can be on or off in eight ways. For each, we simulate the node to see by what factor
# its capacity changes. We multiply the example's 14 requests/s by that factor, and size the fleet
# again. Nobody has timed this node in FP8, so we assume that every step becomes 1.4 times as fast.
# Its capacity then rises by more than that, from 14 to 21.8 requests/s, because faster steps also
# let it run closer to flat out within the SLO.
#
# **Predict.** Start again from the plan's 168 GPUs. Adding FP8 saves 64 of them. Adding caching
# instead, at our hit rate of 30%, saves 48. How many does adding both save?

# %%
table = lever_table(plan)
all_three = table.gpus["FP8 + prefix caching + chunked prefill"]

predicted_saving = ...
reveal(
    predicted_saving,
    plan.gpus - all_three,
    "GPUs",
    figure=[show.combinations(plan), show.first_and_last(plan)],
    tempting=show.TEMPTING_SAVING,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The savings do not add up to 112, because the second lever works on the smaller fleet that the
# first has left. Multiplying comes closer. FP8 leaves 62% of the fleet and caching leaves 71%, and
# both together would leave 74 GPUs. The plan needs 96, mainly because nodes come whole and the
# spare does not shrink. That saves \$1.6 million a year, but finance was hoping to keep only a
# fifth of the order, and 96 GPUs are well over half of it.
#
# So a lever has no single worth. Caching saves 48 GPUs when you add it to the plan. It saves 32
# when chunked prefill is off, and only 8 when you add it to the plan after FP8. The table and the
# figure show all three. Whenever you quote a saving, say what you are comparing with.
#
# </details>
#
# ### Task 3 · Savings in GPUs and dollars (warm-up)
#
# You are given a function, `gpus_with(fp8, prefix_caching, chunked_prefill)`. It takes `True` or
# `False` for each lever, and returns the GPUs that are needed. The list `COMBINATIONS`, defined at
# the top of the lesson, holds the eight settings.
#
# Return a dict of two lists, `"gpus"` and `"usd_per_year"`. Each holds the savings of the eight
# settings, in order, compared with having *all three levers off*. A loss is a negative saving.
# `HOURS_PER_YEAR` is also defined above.


# %%
def savings(gpus_with: Callable, usd_per_gpu_hour: float) -> dict[str, list[float]]:
    """For example, at $2 an hour, {"gpus": [0, -8, ...], "usd_per_year": [0, -140256, ...]}."""
    ### BEGIN SOLUTION
    without_levers = gpus_with(False, False, False)
    gpus_saved, usd_saved = [], []
    for fp8, caching, chunking in COMBINATIONS:
        saved = without_levers - gpus_with(fp8, caching, chunking)
        gpus_saved.append(saved)
        usd_saved.append(saved * usd_per_gpu_hour * HOURS_PER_YEAR)
    return {"gpus": gpus_saved, "usd_per_year": usd_saved}
    ### END SOLUTION


# %%
check("efficiency_levers.savings")

# %% [markdown] tags=["worked"]
# Ask once for the fleet with every lever off, and subtract each combination's fleet from it. In the
# worked example that first fleet is 152 GPUs. With FP8 alone it is 96, which saves 56. At \$2.50 an
# hour a GPU costs \$21,915 a year, so the saving is \$1,227,240. With chunked prefill alone the
# fleet is 168, so that saving is negative, and it should stay negative in your list.
#
# The trap is to ask only about each lever alone, and then add those savings for the combinations. A
# GPU can be saved only once, so ask about all eight.

# %% [markdown]
# ### It depends on the prompts
#
# On the H100, Amdahl's law predicted the gain from caching well. On the example's node it does not.
# Added to the plan, caching multiplies that node's capacity by 1.44, where Amdahl's law predicts
# only 1.16. The law counts work, but this node's capacity is set by the TTFT of its longest
# prompts. Shortening those lets it run closer to flat out. Treat the larger figure as generous,
# though. The simulator takes the same share off every prompt, and in real traffic the longest may
# be the very ones that nobody has sent before.
#
# The sliders would give away the prediction about adding both levers, so make that first. The
# **floor** is the length of the shortest prompts, and a lower **α** makes the few long ones longer.
# The sliders start where the text did, with caching at a hit rate of 30%. Try these in turn.
#
# 1. Raise the hit rate to 50%, as an interviewer does in lesson 13. The fleet falls to 104 GPUs.
# 2. Go back to 30% and lower α to 1.2. There is more prefill, so caching saves more than before.
# 3. Take α to 3, the floor to 32 and the hit rate to 90%. There is so little prefill that caching
#    saves nothing.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
from gpuplan.lengths import Pareto
from gpuplan.plan.cross_check import cross_check

says("buys 168 GPUs, for $3.7 million a year", plan.gpus, 12 * plan.usd_per_month / 1e6)
assert plan.capacity_rps < h100.capacity_rps
whole, pieces = (show.long_prompt(chunked=chunked).trace for chunked in (False, True))
for request in (0, 1):
    says("fall from 182 ms to 46 ms", whole.longest_gap_ms(request), pieces.longest_gap_ms(request))
assert pieces.ttft_ms(2) > whole.ttft_ms(2)
gpus = table.gpus
says("the lever costs 16 GPUs", plan.gpus - gpus["no levers"])
assert show.plan_with(h100).gpus == h100.gpus
off, on = chunking.rows.to_dict("records")
assert on["p95 TTFT (ms)"] > 1.5 * off["p95 TTFT (ms)"]
assert math.isclose(on["p95 ITL (ms)"], off["p95 ITL (ms)"], rel_tol=0.05)
says("Without chunking, 54% of answers", off["Stalled over 200 ms"])
says("step becomes 1.4 times as fast", plan.inputs.serving.fp8_speedup)
says("from 14 to 21.8", plan.capacity_rps, table.capacity_rps["FP8 + chunked prefill"])

with_fp8, with_caching = gpus["FP8 + chunked prefill"], gpus["prefix caching + chunked prefill"]
says("saves 64 of them", plan.gpus - with_fp8)
says("hit rate of 30%, saves 48", plan.inputs.serving.hit_rate, plan.gpus - with_caching)
says("do not add up to 112", 2 * plan.gpus - with_fp8 - with_caching)
assert show.TEMPTING_SAVING[0] == 112
says("62% of the fleet and caching leaves 71%", with_fp8 / plan.gpus, with_caching / plan.gpus)
says("leave 74 GPUs. The plan needs 96", with_fp8 * with_caching / plan.gpus, all_three)
usd_per_gpu = plan.inputs.usd_per_gpu_hour * HOURS_PER_YEAR
says("saves $1.6 million a year", (plan.gpus - all_three) * usd_per_gpu / 1e6)
assert all_three > 0.55 * plan.gpus
says("Caching saves 48 GPUs when", plan.gpus - with_caching)
says("It saves 32 when", table.gpus_saved["prefix caching"])
says("and only 8 when", with_fp8 - all_three)
says("first fleet is 152 GPUs", gpus["no levers"])
says("it is 96, which saves 56", gpus["FP8"], table.gpus_saved["FP8"])
says(
    "$2.50 an hour a GPU costs $21,915 a year, so the saving is $1,227,240",
    *(plan.inputs.usd_per_gpu_hour, usd_per_gpu, table.usd_saved_per_year["FP8"]),
)

work = cross_check(plan).work
says(
    "capacity by 1.44, where Amdahl's law predicts only 1.16",
    table.capacity_rps["prefix caching + chunked prefill"] / plan.capacity_rps,
    overall_speedup(np.array([work.prefill_gpu_s, work.decode_gpu_s]), np.array([1 / 0.7, 1])),
)


def caching_saves(alpha: float, floor: int, hit_rate: float) -> int:
    before = plan.what_if(prompts=Pareto(alpha, floor, 16_384), hit_rate=hit_rate)
    return before.gpus - show.plan_with(before, "chunked_prefill", "prefix_caching").gpus


tries("Raise the hit rate to 50%", hit_percent=50)
says("The fleet falls to 104 GPUs", plan.gpus - caching_saves(1.52, 304, 0.5))
tries("Go back to 30% and lower α to 1.2", alpha=1.2, hit_percent=30)
assert caching_saves(1.2, 304, 0.3) > caching_saves(1.52, 304, 0.3) == 48
tries("Take α to 3, the floor to 32 and the hit rate to 90%", alpha=3, floor=32, hit_percent=90)
assert caching_saves(3, 32, 0.9) == 0

# %% [markdown]
# ## Third sitting: your service
#
# If you have restarted the notebook, run the cells above first.
#
# A year after lesson 09, you are asked to plan the same product for a second region. Its figures
# are new, and are drawn from your `STUDENT_ID`. Here are its eight combinations. If you have set
# `PLAN_FILE` in the notebook, the table is for the service in that file instead.

# %%
my_plan = plan_for(STUDENT_ID, PLAN_FILE)
show.combinations(my_plan)

# %% [markdown]
# The table's dollars assume that levers are free, and that you can stop paying for any GPU that you
# no longer need. Neither may be true. You ask around, and these notes come back. An engineer-week
# is one engineer's work for one week.

# %%
proposal_notes(STUDENT_ID)

# %% [markdown]
# ### Task 4 · What reaches the budget
#
# Suppose that you adopt FP8 if `fp8` is true, and caching if `prefix_caching` is true, and that
# your service then needs `nodes_needed` nodes. That number may be above or below the plan's. Return
# the dollars that this choice saves in the coming year, compared with the plan in the notes, after
# everything that the choice costs. A loss is negative.
#
# Take a year as 365.25 days, with the levers in place from its first day. Type the figures from the
# notes above into your function, even if you have set `PLAN_FILE` in the notebook.


# %%
def first_year_usd(nodes_needed: int, fp8: bool, prefix_caching: bool) -> float:
    """For example, the planned nodes with neither lever give 0."""
    ### BEGIN SOLUTION
    # These are the figures of the practice notes, which a blank STUDENT_ID gives.
    planned_nodes, contracted_nodes = 16, 56 / 8
    nodes_paid_for = max(nodes_needed, contracted_nodes)
    saving_usd = (planned_nodes - nodes_paid_for) * 440 * 365.25
    if fp8:
        saving_usd -= 32 * 4000
    if prefix_caching:
        saving_usd -= 9 * 4000 + 12 * 6500
    return saving_usd
    ### END SOLUTION


# %%
check("efficiency_levers.first_year_usd")

# %% [markdown] tags=["worked"]
# Ask of every sum in the notes: does my choice change it? In the practice notes, the contract
# covers 56 GPUs, which is 7 nodes. You pay for those even if you need fewer, so the saving on nodes
# stops there.
#
# Suppose that both levers bring the need from 16 nodes to 9. The 7 that you give up are worth
# \$1,124,970 a year. The remaining work on FP8 costs \$128,000. The router for caching costs
# \$36,000 to build and \$78,000 to run. That leaves \$882,970.
#
# The trap is the prototype. Its money is gone whether or not you adopt FP8, so it is no part of
# this decision. Such a sum is called a sunk cost.

# %%
with with_answers():
    for name, row in lever_table(plan_for(STUDENT_ID)).iterrows():
        net_usd = first_year_usd(row.nodes, row.fp8, row.prefix_caching)
        print(f"{name:38} {row.nodes:3} nodes, net saving {net_usd:10,.0f} dollars (simulated)")

# %% [markdown]
# ### Your recommendation
#
# Finance asks which levers you will adopt, and how many GPUs it should now budget for. Reply in
# about 150 words, using your own service's figures. With a `PLAN_FILE`, state your own costs and
# commitments. Remember that if you order a smaller fleet because of a lever, and the lever then
# disappoints, the fleet will be too small.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Gives savings in GPUs and dollars a year, says against what, and does not add them |
# | 1 | Chooses a combination by its net saving, allowing for the contract |
# | 1 | Decides on chunked prefill by what it does for users as well as by its GPUs |
# | 1 | Says which gains are assumed, how to test them, and what the fleet must be if they fail |

# %% [markdown] manual="which_levers" points=4
# **Your answer: which levers to adopt**
#
# ### BEGIN SOLUTION
# (For a blank `STUDENT_ID`.) Against our plan of 128 GPUs, FP8 or caching alone saves 32, or
# 643,000 dollars a year. Together they save 56, not 64, which is 1,125,000 dollars. The 72 that
# remain are above the 56 we have signed for, so all of that saving is real. After engineering and
# the router, the first year nets \$883,000. The prototype's cost is spent, and I have left it out.
#
# I recommend both, with caching first because it cannot change the answers as FP8 can. Keep chunked
# prefill. It costs no GPUs here, and without it answers froze.
#
# Both gains are simulated. FP8's speedup comes from another model, and the 35% hit rate is the most
# that a cache could reach. We will load test each on replayed conversations, and check FP8's
# answers. Budget for 128 GPUs until caching passes, then 96, and 72 once FP8 does. If neither has
# passed by the order date, we order the full fleet on terms that let us give nodes back.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It gives each saving in GPUs and in dollars, against the plan, and takes the
# joint saving from the table. It checks the smaller fleet against the contract, and chooses by what
# is left after costs. It keeps chunked prefill because of the frozen answers. It says where both
# gains come from, how each will be tested, and what to budget until they pass.
#
# **A weak answer.**
#
# > FP8 saves 32 GPUs and caching saves another 32, so we should adopt both and budget for 64 GPUs
# > instead of 128. That saves about 1.3 million dollars a year. Chunked prefill saves nothing, so
# > we can turn it off.
#
# **What it misses.** It adds the two savings, and so orders a node too few (0 of 1). It ignores the
# engineering, the router and the contract (0 of 1). It judges chunked prefill by GPUs alone,
# although Support says that answers froze without it (0 of 1). It treats simulated gains as facts,
# with no test and no fleet to fall back on (0 of 1).

# %% tags=["held"]
from autograder.scenario.proposal import proposal_for

practice, offer = lever_table(plan_for("")).query("chunked_prefill"), proposal_for("")
neither, with_fp8, with_caching, both = (row for _, row in practice.iterrows())
assert with_fp8.gpus == with_caching.gpus and neither.gpus_saved == 0
says("our plan of 128 GPUs", neither.gpus)
says("alone saves 32, or 643,000 dollars", with_fp8.gpus_saved, with_fp8.usd_saved_per_year)
says("they save 56, not 64", both.gpus_saved, 2 * with_fp8.gpus_saved)
says("which is 1,125,000 dollars. The 72", both.usd_saved_per_year, both.gpus)
says("nets $883,000", offer.first_year_usd(both.nodes, True, True))
says("then 96, and 72", with_caching.gpus, both.gpus)
says("which is 7 nodes", offer.contracted_nodes)
says("from 16 nodes to 9", neither.nodes, both.nodes)
says("worth $1,124,970 a year", offer.first_year_usd(both.nodes, False, False))
says("FP8 costs $128,000", -offer.first_year_usd(neither.nodes, True, False))
says(
    "$36,000 to build and $78,000 to run",
    offer.caching_weeks * offer.usd_per_engineer_week,
    12 * offer.caching_usd_per_month,
)
says("That leaves $882,970", offer.first_year_usd(both.nodes, True, True))
says("would be about 36 requests/s", 2 * h100.capacity_rps)
says("only 64% of requests met", show.measured_goodput("fp8", 36))

# %% [markdown]
# ## Summary
#
# - A lever speeds up only the work that it touches. FP8 multiplied our H100's capacity by 1.4.
# - Count the hit rate by tokens, and expect a real cache to fall short of a log's ideal rate.
# - Chunked prefill keeps answers from freezing. It removes no work, and it can cost GPUs.
# - Savings do not add. Size the fleet again for each combination, and count only the money that
#   your choice changes.
# - Say which levers a plan assumes, and how many nodes it would need without them.
#
# At work, `gpuplan plan --out DIR` tabulates all eight combinations, and `gpuplan traffic` finds
# the ideal hit rate of a log that records its prefixes.
#
# **Further reading.** Micikevicius and others define the formats in "FP8 Formats for Deep Learning"
# (2022). Zheng and others, "SGLang" (NeurIPS 2024), show how to reuse prefixes, and Qin and others,
# "Mooncake" (FAST 2025), published that log. Agrawal and others, "Taming Throughput-Latency
# Tradeoff in LLM Inference with Sarathi-Serve" (OSDI 2024), limit single gaps between tokens in
# their SLO, and there chunking raises capacity.
#
# Next, [lesson 12](12_cross_check.ipynb) asks whether the plan is right.
#
# ## Appendix: does FP8 double capacity?
#
# PidokuInfra's lesson "Capacity Planning" warns that if you plan in 16 bits and then deploy in FP8,
# you buy twice the fleet that you need. The warning is sound, but on our H100 the factor is
# smaller. Twice its capacity in bf16 would be about 36 requests/s. We ran the real FP8 server at
# that rate, and only 64% of requests met the SLO.

# %%
beside_published(
    "lesson_fp8",
    [Claim("Capacity, FP8 over bf16", "2", gain, corrected="1.4", why="for our model and engine")],
    source="simulated, on measured step times",
    caption=f"Capacity rises from {h100.capacity_rps:.1f} to {h100_fp8.capacity_rps:.1f} "
    "requests/s. The published figure is from PidokuInfra's lesson “Capacity Planning”.",
)
