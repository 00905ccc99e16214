# %% [markdown]
# # 15 · What happens inside a node?
#
# Your users complain that replies sometimes freeze for half a second in the middle of a sentence.
# One colleague wants to buy more GPUs. Another says that it is only a setting. To tell who is
# right, you need to know how a server decides what to work on next.
#
# That decision is made by its **scheduler**, and you are going to write one. It starts by serving
# one request at a time, and four changes later it follows the same main rules as a modern server,
# in about forty lines. You will then use it to predict a real GPU. This lesson takes about 130
# minutes, in three sittings. Allow up to 210 if Python or the subject is new to you. It needs no
# earlier lesson.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math
from collections.abc import Callable

import numpy as np

from autograder import check
from gpuplan.lessons import build_a_server as show
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: the loop
#
# A **node** is one copy of a language model, with the GPUs that it runs on. A **request** sends it
# a **prompt** and gets back an **output**, and both are counted in **tokens**, or pieces of words.
# The node works in **steps**. In each one, some tokens go through the model together.

# %%
show.the_loop()

# %% [markdown]
# Notice that the GPU decides nothing. It is handed the **work** for one step: a dict from each
# request's number to how many of its tokens to process. Everything else in the picture is the
# scheduler. It **admits** a request by moving it from waiting to running, and releases it when it
# has finished. A real one goes round this loop about a hundred times a second.
#
# ### What a request needs
#
# First the node reads the prompt, which is called **prefill**. The step that ends the prompt also
# makes the first token of the output. After that comes **decode**: each step takes in the latest
# output token, and makes the next. The last token is sent to the user, and never goes back in.
#
# We will start on a made-up GPU, whose steps take 10 ms plus 1 ms for each token. Real steps also
# have a fixed cost, because each one must read the whole model from memory. Here is request 0, with
# a prompt of 20 tokens and an output of 3.
#
# | The step starts at | Its work | It takes | It makes |
# |--:|:--|--:|:--|
# | 0 ms | `{0: 20}` | 30 ms | the first output token |
# | 30 ms | `{0: 1}` | 11 ms | the second |
# | 41 ms | `{0: 1}` | 11 ms | the third and last |
#
# In all, 22 tokens went through the model. We call that the request's **size**: its prompt plus its
# output, less one.
#
# A user notices two delays. The **TTFT**, or time to first token, runs from their arrival, and is
# 30 ms here. A **gap** is the time between two of their tokens. A request's mean gap is its **ITL**
# (inter-token latency), and its longest gap is its **stall**.
#
# ### Task 1 · One request at a time
#
# The first three arguments are lists with an entry for each request, in order of arrival. A request
# is known by its position in them. `run_step(work)` runs one step and returns the milliseconds that
# it took, so call it once for each step. Return the list of steps, each a pair `(start_ms, work)`.
#
# Serve one request at a time, reading its whole prompt in one step. Three rules hold in this task
# and in all the later ones.
#
# - **The tokens rule.** A request that is decoding gets one token in every step. It leaves as soon
#   as its whole size has gone through.
# - **The clock rule.** The clock starts at 0, and each step starts when the last one ends. If there
#   is nobody to serve, the clock jumps to the next arrival.
# - **The order rule.** Requests are admitted in order. One can be admitted if it arrives at or
#   before the moment when the step starts.
#
# You will copy this function and change it four times, so give it the shape of the picture. Keep a
# list `waiting` of those not yet admitted, a list `running`, and a list `done`, where `done[r]`
# counts the tokens of request `r` that have gone through the model. Then admit, plan, run, count
# and release, until nobody is left.
#
# To try the example yourself in the notebook, pass `show.toy_step_ms` as `run_step`. If that cell
# never finishes, your loop is stuck. Stop it, and look for a list that never shrinks.


# %%
def one_at_a_time(
    arrival_ms: list, prompt_tokens: list, output_tokens: list, run_step: Callable
) -> list:
    """For example, arrivals [0, 5], prompts [20, 8] and outputs [3, 2] give

    [(0, {0: 20}), (30, {0: 1}), (41, {0: 1}), (52, {1: 8}), (70, {1: 1})]
    """
    ### BEGIN SOLUTION
    waiting = list(range(len(arrival_ms)))
    running = []
    done = [0] * len(arrival_ms)
    size = [prompt_tokens[r] + output_tokens[r] - 1 for r in waiting]
    clock_ms = 0
    steps = []
    while waiting or running:
        # 1. Admit
        if not running:
            clock_ms = max(clock_ms, arrival_ms[waiting[0]])
            running.append(waiting.pop(0))
        # 2. Plan
        work = {}
        for r in running:
            work[r] = prompt_tokens[r] if done[r] == 0 else 1
        # 3. Run
        steps.append((clock_ms, work))
        clock_ms += run_step(work)
        # 4. Count
        for r in work:
            done[r] += work[r]
        # 5. Release
        running = [r for r in running if done[r] < size[r]]
    return steps
    ### END SOLUTION


# %%
check("build_a_server.one_at_a_time")

# %% [markdown] tags=["worked"]
# One number says where a request has got to: `done`. While it is 0, the prompt is still to be read.
# After that the request needs one token a step, until `done` reaches its size.
#
# In the example, request 0 has a size of 22, and its `done` goes 20, 21, 22. The clock then reads
# 52. Request 1 arrived at 5, so it starts at 52, the later of the two. That is what `max` is for.
#
# There are two traps. An output of 3 tokens needs only 2 decode steps, since the prefill made the
# first. And setting the clock to the next arrival, without the `max`, sends it back in time.

# %% [markdown]
# Here is your scheduler serving six requests, which the picture calls A to F. Press **Play**, or go
# through it with **Step**. We will give the same six to every scheduler that you write. (The row
# called KV cache is the memory that they use. It can wait until task 5.)

# %%
show.watch(one_at_a_time)

# %% [markdown]
# Each reply flows smoothly once it has begun, with gaps of 11 ms. But look at the grey bars. C has
# a prompt of only 10 tokens, and waits 306 ms for its first token. Meanwhile each decode step
# spends 10 of its 11 ms on the fixed cost, which several requests could have shared.
#
# ### Task 2 · Static batches
#
# The requests that share a step are a **batch**. The oldest way to use one is to start a group
# together, and let it run to its end. The node has a fixed number of **places**, like seats, and
# each running request takes one. Copy your function, and add two rules.
#
# - **The places rule.** At most `places` requests may be running.
# - **The batch rule.** Admit requests only when nobody is running. Then take as many as have
#   arrived, up to the places, without waiting for more.
#
# A batch's first step reads all of its prompts. A request that finishes early leaves the work, and
# its place stays empty.


# %%
def static_batches(
    arrival_ms: list, prompt_tokens: list, output_tokens: list, run_step: Callable, places: int
) -> list:
    """For example, arrivals [0, 0, 5], prompts [20, 8, 4], outputs [3, 2, 1] and 2 places give

    [(0, {0: 20, 1: 8}), (38, {0: 1, 1: 1}), (50, {0: 1}), (61, {2: 4})]
    """
    ### BEGIN SOLUTION
    waiting = list(range(len(arrival_ms)))
    running = []
    done = [0] * len(arrival_ms)
    size = [prompt_tokens[r] + output_tokens[r] - 1 for r in waiting]
    clock_ms = 0
    steps = []
    while waiting or running:
        # 1. Admit (changed: a whole batch)
        if not running:
            clock_ms = max(clock_ms, arrival_ms[waiting[0]])
            while waiting and arrival_ms[waiting[0]] <= clock_ms and len(running) < places:
                running.append(waiting.pop(0))
        # 2. Plan
        work = {}
        for r in running:
            work[r] = prompt_tokens[r] if done[r] == 0 else 1
        # 3. Run
        steps.append((clock_ms, work))
        clock_ms += run_step(work)
        # 4. Count
        for r in work:
            done[r] += work[r]
        # 5. Release
        running = [r for r in running if done[r] < size[r]]
    return steps
    ### END SOLUTION


# %%
check("build_a_server.static_batches")

# %% [markdown] tags=["worked"]
# Planning, counting and releasing already loop over `running`, so they work for any number of
# requests. Only the admission changes. It becomes a loop with three reasons to stop: the queue is
# empty, its first request has not arrived, or the places are full.
#
# In the example, requests 0 and 1 start together, in a step of 28 tokens that takes 38 ms. Request
# 1 finishes at 50 ms, but request 2 must wait until 61, when the whole batch is done.
#
# The trap is in the release. If you remove finished requests from `running` while looping over it,
# Python skips the next one. Build a new list.

# %% [markdown]
# **Predict.** Served one at a time, C had a TTFT of 306 ms. It arrives 40 ms after A and B. What is
# its TTFT with static batches and four places?

# %%
predicted_ttft_ms = ...
reveal(
    predicted_ttft_ms,
    show.toy_trace("static_batches").ttft_ms(2),
    "ms",
    figure=show.watch(static_batches),
    tempting=show.TEMPTING_TTFT_MS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It gets worse. C just misses the first batch, and that batch lasts as long as its longest reply.
# B is done after 66 ms, and A then runs alone, beside three empty places, until 286 ms. When C does
# start, it shares its first step with E's long prompt.
#
# Batching has helped the node, which finishes all six in 707 ms instead of 837. But replies differ
# so much in length that a static batch is mostly empty for most of its life.
#
# </details>
#
# ## Second sitting: a modern server
#
# If you have restarted the notebook, run the cells above first.
#
# ### Task 3 · Continuous batching
#
# Nothing forces the requests in a step to have started together. In **continuous batching**, a
# request joins as soon as there is a place for it, and its whole prompt is read in the same step in
# which the others decode.
#
# Copy your function, and drop the batch rule. Before every step, admit as many requests as the
# other rules allow. The change is very small.


# %%
def continuous_batching(
    arrival_ms: list, prompt_tokens: list, output_tokens: list, run_step: Callable, places: int
) -> list:
    """For example, arrivals [0, 0, 5], prompts [20, 8, 4], outputs [3, 2, 1] and 2 places give

    [(0, {0: 20, 1: 8}), (38, {0: 1, 1: 1}), (50, {0: 1, 2: 4})]
    """
    ### BEGIN SOLUTION
    waiting = list(range(len(arrival_ms)))
    running = []
    done = [0] * len(arrival_ms)
    size = [prompt_tokens[r] + output_tokens[r] - 1 for r in waiting]
    clock_ms = 0
    steps = []
    while waiting or running:
        # 1. Admit (changed: before every step)
        if not running:
            clock_ms = max(clock_ms, arrival_ms[waiting[0]])
        while waiting and arrival_ms[waiting[0]] <= clock_ms and len(running) < places:
            running.append(waiting.pop(0))
        # 2. Plan
        work = {}
        for r in running:
            work[r] = prompt_tokens[r] if done[r] == 0 else 1
        # 3. Run
        steps.append((clock_ms, work))
        clock_ms += run_step(work)
        # 4. Count
        for r in work:
            done[r] += work[r]
        # 5. Release
        running = [r for r in running if done[r] < size[r]]
    return steps
    ### END SOLUTION


# %%
check("build_a_server.continuous_batching")

# %% [markdown] tags=["worked"]
# In the last task, two things happened only when nobody was running: the clock jumped, and requests
# were admitted. The jump must still wait for an empty node, or it would skip time in which the
# running requests should have been served. The admission need not wait, so it moves out of the
# `if`.
#
# In the example, request 1 finishes at 50 ms, and request 2 takes its place at once. The next step
# holds one decode token and a prompt of 4, so there are three steps in place of four.
#
# The trap is to give new prompts a step of their own. The decodes carry on in the same step.

# %% [markdown]
# **Predict.** With static batches, A's longest gap was 12 ms. The six prompts have 12, 8, 10, 6,
# 150 and 30 tokens, and A is still decoding when the last arrives. With the same four places, what
# is A's longest gap now?

# %%
predicted_gap_ms = ...
reveal(
    predicted_gap_ms,
    show.toy_trace("continuous_batching").longest_gap_ms(0),
    "ms",
    figure=show.watch(continuous_batching),
    tempting=show.TEMPTING_GAP_MS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The queue has almost gone, and C's TTFT falls from 422 ms to 24. But a step gives out its tokens
# only when all of its work is done. E's 150 tokens join three decodes in one step of 163 ms, and A,
# C and D all stand still for that long. This is the freeze that your users reported: it happens
# when somebody else sends a long prompt.
#
# </details>
#
# ### Task 4 · Chunked prefill
#
# A prompt does not have to be read in one step. In **chunked prefill** it is read a piece at a
# time, and the other requests get a token with every piece. The most tokens that a step may hold is
# its **token budget**. Lessons 02 and 11 use this idea, and here you build it. Copy your function,
# and add one rule.
#
# - **The budget rule.** Each request that is decoding takes one token of the budget. What is left
#   goes to the running requests whose prompts are not yet fully read. The oldest takes as much as
#   it can use, then the next oldest, and so on.
#
# A request that gets no tokens keeps its place, and can be left out of that step's work. A prompt's
# last chunk makes its first output token, and it starts to decode in the step after. The budget is
# always large enough for the decodes.


# %%
def chunked_prefill(
    arrival_ms: list,
    prompt_tokens: list,
    output_tokens: list,
    run_step: Callable,
    places: int,
    token_budget: int,
) -> list:
    """For example, arrivals [0, 0], prompts [4, 20], outputs [3, 1], 2 places and 10 tokens give

    [(0, {0: 4, 1: 6}), (20, {0: 1, 1: 9}), (40, {0: 1, 1: 5})]
    """
    ### BEGIN SOLUTION
    waiting = list(range(len(arrival_ms)))
    running = []
    done = [0] * len(arrival_ms)
    size = [prompt_tokens[r] + output_tokens[r] - 1 for r in waiting]
    clock_ms = 0
    steps = []
    while waiting or running:
        # 1. Admit
        if not running:
            clock_ms = max(clock_ms, arrival_ms[waiting[0]])
        while waiting and arrival_ms[waiting[0]] <= clock_ms and len(running) < places:
            running.append(waiting.pop(0))
        # 2. Plan (changed: decodes first, then chunks)
        work = {}
        for r in running:
            if done[r] >= prompt_tokens[r]:
                work[r] = 1
        budget_left = token_budget - len(work)
        for r in running:
            chunk = min(prompt_tokens[r] - done[r], budget_left)
            if chunk > 0:
                work[r] = chunk
                budget_left -= chunk
        # 3. Run
        steps.append((clock_ms, work))
        clock_ms += run_step(work)
        # 4. Count
        for r in work:
            done[r] += work[r]
        # 5. Release
        running = [r for r in running if done[r] < size[r]]
    return steps
    ### END SOLUTION


# %%
check("build_a_server.chunked_prefill")

# %% [markdown] tags=["worked"]
# Only the plan changes. A request can now be part of the way through its prompt, so "has it
# started?" is no longer the test. It is decoding once `done` has reached the length of its prompt.
# Serve those first, and then share out what is left, keeping count as you go.
#
# In the example's second step, request 0 decodes and takes 1 of the 10 tokens. Request 1 has 14
# tokens unread, and gets the other 9. In the third step it has only 5 left, so the step is smaller
# than the budget.
#
# The trap is to treat the budget as the size of each chunk. It limits the whole step.

# %%
show.watch(chunked_prefill)

# %% [markdown]
# E's prompt is now a row of blue blocks, and the other replies keep moving between them. No step
# can take more than 42 ms, so no gap can either. E pays for this. Each of its chunks has the fixed
# cost of a step, and its TTFT rises from 173 ms to 262.
#
# ### Task 5 · A memory limit
#
# The node keeps a record of every token that has gone through the model, until its request leaves.
# That record is the **KV cache**, and it lives in the GPU's memory. In the run above it grew to 217
# tokens. If there had been room for only 200, the node would have run out in the middle of a reply.
#
# The safe cure is to set a request's memory aside before it starts. Copy your function, and add the
# last rule.
#
# - **The memory rule.** A request holds its whole size from when it is admitted until it leaves.
#   All the running requests together may hold at most `cache_tokens`.
#
# The order rule still applies, so nobody may overtake a request that does not fit. No request is
# larger than the whole cache.


# %%
def with_memory(
    arrival_ms: list,
    prompt_tokens: list,
    output_tokens: list,
    run_step: Callable,
    places: int,
    token_budget: int,
    cache_tokens: int,
) -> list:
    """For example, the last task's example, with a cache of 25 tokens as well, gives

    [(0, {0: 4}), (14, {0: 1}), (25, {0: 1}), (36, {1: 10}), (56, {1: 10})]
    """
    ### BEGIN SOLUTION
    waiting = list(range(len(arrival_ms)))
    running = []
    done = [0] * len(arrival_ms)
    size = [prompt_tokens[r] + output_tokens[r] - 1 for r in waiting]
    clock_ms = 0
    steps = []
    while waiting or running:
        # 1. Admit (changed: only if it fits)
        if not running:
            clock_ms = max(clock_ms, arrival_ms[waiting[0]])
        while waiting and arrival_ms[waiting[0]] <= clock_ms and len(running) < places:
            held_tokens = sum(size[r] for r in running)
            if held_tokens + size[waiting[0]] > cache_tokens:
                break
            running.append(waiting.pop(0))
        # 2. Plan
        work = {}
        for r in running:
            if done[r] >= prompt_tokens[r]:
                work[r] = 1
        budget_left = token_budget - len(work)
        for r in running:
            chunk = min(prompt_tokens[r] - done[r], budget_left)
            if chunk > 0:
                work[r] = chunk
                budget_left -= chunk
        # 3. Run
        steps.append((clock_ms, work))
        clock_ms += run_step(work)
        # 4. Count
        for r in work:
            done[r] += work[r]
        # 5. Release
        running = [r for r in running if done[r] < size[r]]
    return steps
    ### END SOLUTION


# %%
check("build_a_server.with_memory")

# %% [markdown] tags=["worked"]
# Memory is a fourth reason to stop admitting. The memory in use is the sum of the running requests'
# sizes. If you add that up afresh each time, a request that leaves gives its share back with no
# further code.
#
# In the example the sizes are 6 and 20. Together they would need 26 tokens of a cache of 25, so
# request 1 waits until request 0 has left, although a place is free.
#
# The trap is to count what the requests have used so far. They would all fit at first, and then
# grow past the limit. Use `break` when one does not fit, so that nobody behind it is admitted.

# %%
show.watch(with_memory)

# %% [markdown]
# The cache now stays within its limit, and the queue is back. E waits for memory with places free.
# F then waits for E to leave, and its TTFT doubles from 92 ms to 182.
#
# Our rule has one advantage that a real server lacks: it knows how long each output will be. A real
# one can set aside the longest output allowed, which wastes memory. Or it can admit hopefully, and
# throw a request out when the memory runs short. That is **preemption**, the subject of
# [lesson 06](06_kv_pressure.ipynb).
#
# Here are your five schedulers side by side. Read down each column to see which change mended which
# delay.

# %%
show.five_servers()

# %% [markdown]
# ## Third sitting: a real GPU
#
# If you have restarted the notebook, run the cells above first.
#
# Your scheduler knows nothing about the GPU except what `run_step` tells it. So give it a better
# `run_step`, and it becomes a simulator of a real one. We timed single steps on a GPU called the
# H100, and fitted five costs to them. A step's time is the sum of these parts.

# %%
show.step_costs()

# %% [markdown]
# As on the made-up GPU, there is a fixed time and a time for each token. A step's first tokens cost
# less, because some of their arithmetic is done while the model is being read
# ([lesson 14](14_spec_sheet.ipynb) has more on this). The last two rows are there because every
# token looks back at all the earlier tokens of its request.
#
# Separately, we ran a small real server of our own on that GPU nine times, with 40 seconds of
# random arrivals each time. It had 256 places and a cache of 409,600 tokens. We now give those
# 5,120 requests to `with_memory`, which takes a few seconds in the notebook. None of the nine runs
# was used to fit the costs.
#
# **Predict.** A run's **p95** ITL is the value that 95% of its requests beat. In the typical run,
# by what percentage will your prediction of it be wrong?

# %%
replayed = show.replays(with_memory)

predicted_error_percent = ...
reveal(
    predicted_error_percent,
    replayed.median_error_percent,
    "%",
    digits=1,
    figure=[show.errors(replayed), show.ttft_over_time(replayed)],
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Forty lines and five numbers get every run's p95 ITL to within 8%, and its p95 TTFT to within 26%.
# They also find the rate at which the places fill up within a run. From 24 requests/s to 28, the
# real p95 TTFT leaps from 283 ms to 2,392, and your prediction leaps with it, although you wrote no
# rule about overload. (These runs are short. [Lesson 04](04_capacity_at_slo.ipynb) shows that the
# node is already falling behind at 24.)
#
# Nearly every predicted time is too long. Chance would err both ways, so the five costs must be a
# little high. We timed each step by repeating it, and a GPU that repeats a large step probably runs
# hotter and slower than one whose steps vary. The course's own simulator corrects for that by
# fitting to whole runs as well. Our server was also a bare one, and a production server adds time
# for the network and for turning text into tokens.
#
# </details>
#
# ### Task 6 · Choose the budget
#
# A step takes `fixed_ms`, plus one millisecond for every `tokens_per_ms` tokens in it. You have
# promised that no gap will exceed `gap_limit_ms`. A number of requests, `decoders`, are decoding
# throughout. A prompt of `prompt_tokens` arrives just as a step starts, and is admitted at once. No
# other prompt is being read. Return a dict with:
#
# - `token_budget`: the largest budget that keeps your promise.
# - `ttft_ms`: that prompt's TTFT under that budget.


# %%
def choose_budget(
    gap_limit_ms: int, fixed_ms: int, tokens_per_ms: int, decoders: int, prompt_tokens: int
) -> dict:
    """For example, choose_budget(30, 10, 2, 4, 100) gives a budget of 40 and a TTFT of 86."""
    ### BEGIN SOLUTION
    token_budget = (gap_limit_ms - fixed_ms) * tokens_per_ms
    chunk_tokens = token_budget - decoders
    steps = math.ceil(prompt_tokens / chunk_tokens)
    all_tokens = prompt_tokens + steps * decoders
    ttft_ms = steps * fixed_ms + all_tokens / tokens_per_ms
    return {"token_budget": token_budget, "ttft_ms": ttft_ms}
    ### END SOLUTION


# %%
check("build_a_server.choose_budget")

# %% [markdown] tags=["worked"]
# A decoding request gets a token in every step, so its gap is the length of a step. The budget is
# therefore the number of tokens that fit into the limit once the fixed time is paid. The decodes
# take their share of each step, and the prompt gets the rest.
#
# In the example, 30 − 10 leaves 20 ms, which is time for 40 tokens. Four are decodes, so a chunk
# has 36, and a prompt of 100 needs three steps. They cost 30 ms of fixed time, and their 100 + 12
# tokens take 56 ms, which makes 86.
#
# The trap is the last step. It has only 28 tokens of the prompt, so it is shorter than the others.

# %% [markdown]
# ### No budget is best for both
#
# The figure tries eight budgets on the H100. Both of its lines are p95s, so one request in twenty
# does worse. Going left shortens the stalls and lengthens the TTFT, gently at first and then
# steeply, as more and more of the GPU's time goes on fixed costs.
#
# How hard the choice is depends on the prompts. The **floor** is the length of the shortest prompt,
# and **α** sets how often very long prompts occur: the lower it is, the more there are. Try three
# things.
#
# 1. Lower α to 1.2. The stalls at each budget hardly move, because the budget caps them. The extra
#    work shows in the TTFT, whose best value goes from 150 ms to 457.
# 2. Raise α to 3. There are now so few long prompts that even the largest budget keeps to the
#    limit.
# 3. Put α back, and shrink the cache to 32,000 tokens. The TTFT is over 10 seconds at every budget.
#    Requests are waiting for memory, and no budget can give them that.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ## Your recommendation
#
# Your service runs on this H100, at 8 requests/s, with a token budget of 16,640. Replies freeze for
# up to half a second, although first tokens come quickly. One colleague wants to double the nodes.
# Another wants to cut the budget to 128. You have promised a TTFT of a second, and you want no gap
# over 60 ms. Reply in about 150 words, with evidence from the measured runs or the sliders.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Explains the freeze by what is in a step, and says why more nodes would not end it |
# | 1 | Chooses a budget, with a figure for the stall that it gives |
# | 1 | Says what a smaller budget costs, and why 128 goes too far |

# %% [markdown] manual="reply_on_freezes" points=3
# **Your answer: a reply to both colleagues**
#
# ### BEGIN SOLUTION
# The freezes come from long prompts. Our budget lets a prompt of 16,000 tokens be read in a single
# step, which takes about half a second, and everyone who is decoding on that node waits for it.
# With twice the nodes each user would meet such a prompt half as often, but the freeze would last
# just as long, and we would pay double.
#
# Let us set the budget to 512. On the same requests, that cut the longest measured stall from 493
# ms to 29. The price is that a long prompt takes more steps: p95 TTFT rose from 120 ms to 198,
# which is still far inside our promise.
#
# A budget of 128 goes too far. Every step pays about 7 ms however little it holds, so small steps
# waste the GPU and prompts pile up. In simulation, p95 TTFT was 1.9 s. After the change we should
# watch both the longest gap and the TTFT.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It traces the freeze to one long prompt in one step, and sees that more
# nodes make that rarer and no shorter. It picks a budget, and quotes the measured stall. It gives
# the price in TTFT, and explains through the fixed cost of a step why 128 would break the promise.
#
# **A weak answer.**
#
# > The GPU is overloaded, which is why it freezes. Chunked prefill fixes this, so we should make
# > the budget as small as possible. If that is not enough, we can add nodes.
#
# **What it misses.** The node is not overloaded, as its quick first tokens show, and the answer
# never mentions long prompts (0 of 1). It gives no budget and no stall (0 of 1). It treats a small
# budget as free (0 of 1).

# %% [markdown]
# ## Two interview questions
#
# Answer each one aloud, with paper and no calculator, before you open its folds.
#
# ### Question 1 · Continuous batching
#
# > "What is continuous batching, and what does it gain? Suppose that you have four places, and that
# > of every four replies three have 100 tokens and one has 900."
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "A step has a large fixed cost, because it reads the whole model, so you want it to serve many
# requests. A static batch starts together and runs until its longest reply ends. Here that is 900
# steps for 1,200 tokens, so two thirds of the places are empty, while new requests wait outside.
#
# "Continuous batching chooses the batch again before every step. When a request finishes, the next
# takes its place. With a queue to draw on, the same tokens take 300 steps, so throughput is up to
# three times as high, and first tokens come much sooner.
#
# "The catch is that new prompts now share steps with running replies, and a long one stalls them."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Draw four rows, one for each place, with three short bars and one long one. Shade the empty part.
#
# | Step | Arithmetic |
# |:--|:--|
# | Tokens in four replies | 3 × 100 + 900 = 1,200 |
# | Tokens that a static batch had room for | 4 × 900 = 3,600 |
# | The share that it used | 1,200 / 3,600 ≈ 0.33 |
# | Steps, with every place kept full | 1,200 / 4 = 300 |
# | The gain, if a full step takes no longer | 900 / 300 = 3 |
#
# </details>
# <details><summary><b>Follow-up: "Then why not have ten thousand places?"</b></summary>
#
# Every running request holds KV cache, so the memory fills long before that. Each one also adds its
# cache to what a step must read, so everyone's gaps grow with the batch. The useful number of
# places is set by whichever comes first: the memory, or your promise about the ITL.
#
# </details>
#
# ### Question 2 · The pasted document
#
# > "When anyone pastes in a 30,000-token document, the other 50 replies on that node freeze. A step
# > takes 20 ms, plus 1 ms for every 10 tokens. Keep every gap within 100 ms. What does it cost?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "The document is being read in one step of about three seconds, and the other replies get no token
# until it ends. I would read it in chunks, with a budget on each step.
#
# "Your 100 ms leaves 80 for tokens, so the budget is 800. The 50 decodes go first, and the document
# gets 750 a step. That is 40 steps, so its first token comes after four seconds instead of three.
#
# "Everyone else gets a token every 100 ms in that time, where they used to get one every 25.
# Prompts that arrive behind the document also wait for it. If that matters, I would send long
# documents to nodes of their own."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Start from the promise, since a gap is the length of a step.
#
# | Step | Arithmetic |
# |:--|:--|
# | An ordinary step, in ms | 20 + 50 / 10 = 25 |
# | The freeze today | 20 + 30,050 / 10 = 3,025 |
# | The budget | (100 − 20) × 10 = 800 |
# | Steps for the document | 30,000 / (800 − 50) = 40 |
# | Its TTFT, in ms | 40 × 100 = 4,000 |
#
# </details>
# <details><summary><b>Follow-up: "Why not let short prompts go first?"</b></summary>
#
# That would lower most TTFTs, and some servers offer it. But on a busy node there is always another
# short prompt, so the document might never finish, while it goes on holding memory. You would need
# a further rule, such as a share of each step that the oldest prompt always gets.
#
# </details>
#
# ## Summary
#
# - A server is a loop: admit, plan a step, run it, count, and release. A gap between tokens is the
#   length of a step.
# - Batching shares each step's fixed cost. Continuous batching refills places at once, which mends
#   the TTFT, and lets long prompts stall other replies.
# - A token budget caps those stalls. Long prompts pay for it in TTFT, and a very small budget
#   wastes the GPU.
# - When memory is short, requests queue even though places are free.
# - These rules and a few timed costs predict a real server's latencies, overload included.
#
# The scheduler behind this course's simulations is `gpuplan/simulator/reference.py`. It is yours,
# with preemption and a few options added. In the server vLLM, the places are called `max_num_seqs`
# and the budget `max_num_batched_tokens`.
#
# **Further reading.** Yu and others, "Orca" (OSDI 2022), introduced continuous batching. Agrawal
# and others, "Taming Throughput-Latency Tradeoff in LLM Inference with Sarathi-Serve" (OSDI 2024),
# study chunked prefill. Kwon and others, "Efficient Memory Management for Large Language Model
# Serving with PagedAttention" (SOSP 2023), describe how vLLM avoids setting memory aside.

# %% tags=["held"]
from ast import literal_eval

from gpuplan.lessons.build_a_server.budgets import STALL_LIMIT_MS, sweep
from gpuplan.lessons.build_a_server.h100 import fitted_costs
from gpuplan.lessons.build_a_server.toy import SIX
from gpuplan.readers.nodes import load_node
from tools.course.witness import says, tries

for scheduler, requests, limits in (
    (one_at_a_time, ([0, 5], [20, 8], [3, 2]), ()),
    (static_batches, ([0, 0, 5], [20, 8, 4], [3, 2, 1]), (2,)),
    (continuous_batching, ([0, 0, 5], [20, 8, 4], [3, 2, 1]), (2,)),
    (chunked_prefill, ([0, 0], [4, 20], [3, 1]), (2, 10)),
    (with_memory, ([0, 0], [4, 20], [3, 1]), (2, 10, 25)),
):
    example = literal_eval(scheduler.__doc__.strip().splitlines()[-1].strip())
    assert scheduler(*requests, show.toy_step_ms, *limits) == example
    assert show.watch(scheduler).trace == show.toy_trace(scheduler.__name__)
assert choose_budget(30, 10, 2, 4, 100) == {"token_budget": 40, "ttft_ms": 86}

alone, static, continuous, chunked, limited = (
    show.toy_trace(scheduler.__name__)
    for scheduler in (
        one_at_a_time,
        static_batches,
        continuous_batching,
        chunked_prefill,
        with_memory,
    )
)
A, B, C, D, E, F = range(6)
says("with gaps of 11 ms", max(map(alone.longest_gap_ms, range(6))))
says("only 10 tokens, and waits 306 ms", SIX.prompt_tokens[C], alone.ttft_ms(C))
says("TTFT of 306 ms. It arrives 40 ms", alone.ttft_ms(C), SIX.arrival_ms[C])
says("B is done after 66 ms", static.token_times_ms(B)[-1])
says("until 286 ms", static.token_times_ms(A)[-1])
assert static.token_times_ms(C)[0] == static.token_times_ms(E)[0]
says("in 707 ms instead of 837", static.steps[-1].end_ms, alone.steps[-1].end_ms)
says("longest gap was 12 ms", static.longest_gap_ms(A))
says("have 12, 8, 10, 6, 150 and 30 tokens", *SIX.prompt_tokens)
assert continuous.token_times_ms(A)[-1] > SIX.arrival_ms[F]
says("falls from 422 ms to 24", static.ttft_ms(C), continuous.ttft_ms(C))
for request in (A, C, D):
    says("one step of 163 ms", continuous.longest_gap_ms(request))
says("more than 42 ms", show.toy_step_ms({0: chunked.token_budget}))
says("rises from 173 ms to 262", continuous.ttft_ms(E), chunked.ttft_ms(E))
says("grew to 217 tokens", max(sum(step.held_tokens.values()) for step in chunked.steps))
says("room for only 200", limited.kv_tokens)
says("from 92 ms to 182", chunked.ttft_ms(F), limited.ttft_ms(F))

h100, figures = load_node("h100-8b-bf16"), replayed.figures()
cache_tokens = h100.kv_blocks * h100.block_tokens
says("256 places and a cache of 409,600 tokens", h100.max_running, cache_tokens)
says("those 5,120 requests", sum(len(run.requests) for run in replayed.runs.values()))
assert len(figures) == 9 and figures.filter(like="error").min().min() > -0.01
says("to within 8%", figures.itl_ms_error.max())
says("to within 26%", figures.ttft_ms_error.max())
steady, overloaded = figures.loc["bf16_lesson_24_2048"], figures.loc["bf16_lesson_28_2048"]
says("leaps from 283 ms to 2,392", steady.ttft_ms, overloaded.ttft_ms)
whole, chunks = figures.loc["bf16_pareto_8_16640"], figures.loc["bf16_pareto_8_512"]
asked = [replayed.runs[run.name].requests.iloc[:, :3] for run in (whole, chunks)]
assert asked[0].equals(asked[1])
says("stall from 493 ms to 29", whole.stall_ms, chunks.stall_ms)
says("rose from 120 ms to 198", whole.ttft_ms, chunks.ttft_ms)
says("pays about 7 ms", fitted_costs().fixed)

tries("Lower α to 1.2", alpha=1.2)
usual, heavy = sweep(1.52, 304, cache_tokens), sweep(1.2, 304, cache_tokens)
assert np.allclose(usual.stall_ms, heavy.stall_ms, rtol=0.2)
says("from 150 ms to 457", usual.ttft_ms[usual.chosen], heavy.ttft_ms[heavy.chosen])
says("p95 TTFT was 1.9 s", usual.ttft_ms[0] / 1000)
tries("Raise α to 3", alpha=3.0)
assert sweep(3, 304, cache_tokens).stall_ms.max() <= STALL_LIMIT_MS
tries("shrink the cache to 32,000 tokens", cache_tokens=32_000)
assert sweep(1.52, 304, 32_000).ttft_ms.min() > 10_000

says("= 800 |", choose_budget(100, 20, 10, 50, 30_000)["token_budget"])
says("= 4,000 |", choose_budget(100, 20, 10, 50, 30_000)["ttft_ms"])
