# %% [markdown]
# # 06 · Do long prompts exhaust memory?
#
# Your product is about to accept pasted documents. Most prompts will get shorter, a few will be
# enormous, and the mean length will stay where it is. A colleague has found a published experiment
# on just such a change, and on the strength of it proposes cheaper GPUs with less memory. Do you
# agree?
#
# You will work out what a request needs from memory, repeat the experiment, and then test the
# explanation that its authors gave.
#
# This lesson takes about 115 minutes, in three sittings. Allow up to 185 if Python or the
# subject is new to you. It is off the core path, and needs no earlier answer.

# %% tags=["parameters"]
alpha = 1.2  # where the sliders start; the experiment has distributions of its own
floor = 256
seed = 0

# %%
import math

import numpy as np
import pandas as pd

from autograder import check, with_answers
from gpuplan.lessons import kv_pressure as show
from gpuplan.readers.nodes import load_node
from gpuplan.simulator import h20
from gpuplan.simulator.node import Node
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: the cache and the experiment
#
# Here is a **node**, one serving copy of a model, with very little memory. It serves four requests.
# Play it, and watch the bar marked "KV cache".

# %%
show.cache_filling()

# %% [markdown]
# The node first reads a request's prompt, which is called **prefill**. It then writes the output
# one **token** (a piece of a word) at a time, which is called **decode**. To write each token, the
# model looks back at all the earlier ones. So that it need not compute them again, the node stores
# two lists of numbers for every token, a **key** and a **value**, until the request ends. That
# store is the **KV cache**.
#
# Notice that the prompts of A, B and C all fit. But a request's share of the cache grows as its
# output does, and at step 19 there is no room left. The node takes the memory back from C, the
# request that it admitted last, and returns C to the queue. This is a **preemption**.
#
# C's reply freezes for 362 ms, until A finishes. C must then prefill again whatever part of its
# cache was overwritten. D suffers too: it waits behind C, and is later preempted itself. Its first
# token takes longest to come, as the column headed TTFT (time to first token) shows.
#
# ### Task 1 · Bytes for one token (warm-up)
#
# A model is a stack of `layers`. In each layer, each of `kv_heads` parts stores one key and one
# value for every token. A key or a value is a list of `head_size` numbers, and each number takes
# `bits` bits. The usual format is **bf16**, which has 16 bits for each number. A layer also has
# `query_heads`, which only read what the KV heads have stored.
#
# Return the bytes that one token adds to the cache.


# %%
def bytes_per_token(layers: int, query_heads: int, kv_heads: int, head_size: int, bits: int) -> int:
    """For example, Llama 3.1 8B is bytes_per_token(32, 32, 8, 128, 16), which is 131072."""
    ### BEGIN SOLUTION
    numbers_per_head = 2 * head_size  # a key and a value
    numbers = layers * kv_heads * numbers_per_head
    return numbers * bits // 8
    ### END SOLUTION


# %%
check("kv_pressure.bytes_per_token")

# %% [markdown] tags=["worked"]
# Count the numbers first, and give them their size afterwards. In Llama 3.1 8B, one KV head stores
# a key and a value of 128 numbers each, which makes 256. There are 8 KV heads in each of 32 layers,
# so one token leaves 65,536 numbers behind. In bf16 each takes 2 bytes, which gives 131,072 bytes.
#
# The trap is the query heads. A model's description gives their number prominently, but they store
# nothing. This model has four times as many of them as it has KV heads, so using them would make
# the cache seem four times as large.

# %% [markdown]
# The H100 GPU that we measured for this course runs a model of that shape. Its cache holds 409,600
# tokens, which take 54 GB of the GPU's memory. The model's own numbers, its **weights**, take 16 GB
# more. (Lesson 14 goes on from here to the weights, and to how fast memory can be read.)
#
# A node hands out its cache in **blocks** of a fixed number of tokens, which is why the bar in the
# picture grows in jumps. Here, no two requests share a block.
#
# ### Task 2 · Requests at once
#
# The cache has `kv_blocks` blocks of `block_tokens` tokens. Return how many whole requests of
# `request_tokens` tokens it can hold at once.


# %%
def requests_at_once(kv_blocks: int, block_tokens: int, request_tokens: int) -> int:
    """For example, requests_at_once(100, 16, 40) is 33."""
    ### BEGIN SOLUTION
    blocks_each = math.ceil(request_tokens / block_tokens)
    return kv_blocks // blocks_each
    ### END SOLUTION


# %%
check("kv_pressure.requests_at_once")

# %% [markdown] tags=["worked"]
# Work in blocks, because they are what the node hands out. A request of 40 tokens fills two and a
# half blocks of 16. Nobody else can use the empty half, so the request holds 3. Then 100 blocks are
# enough for 33 such requests, with one block left over.
#
# The two roundings go in opposite directions. The blocks for a request round up, since every token
# needs a place. The number of requests rounds down, since part of a request is no use. The trap is
# to divide the cache's 1,600 tokens by 40, which gives 40 requests and counts on space that is
# wasted.

# %%
h100 = load_node("h100-8b-bf16")
with with_answers():
    for tokens in (1_210, 8_192, 32_768, 131_072):
        fit = requests_at_once(h100.kv_blocks, h100.block_tokens, tokens)
        print(f"Requests of {tokens:>7,} tokens: {fit:>3} at once (formula)")

# %% [markdown]
# The course's mean request has 1,210 tokens of prompt and output, and 336 of those fit. The
# **context limit** is the most tokens that your service accepts. Other lessons apply it to the
# prompt alone, but the cache holds the output too, so here it counts both. If you set it to
# 131,072 tokens, then 3 requests of that length leave no room for a fourth. So the limit that you
# advertise decides how many users you can be sure to serve at once.

# %% tags=["held"]
from gpuplan.simulator import memory
from tools.course.witness import says, tries

four = show.cache_filling().trace
preempting = {n: step.preempted for n, step in enumerate(four.steps, 1) if step.preempted}
assert list(preempting.values()) == [[2], [3]]
says("at step 19 there is no room left", min(preempting))
says("C's reply freezes for 362 ms", four.longest_gap_ms(2))
cached = h100.kv_blocks * h100.block_tokens
gigabytes = cached * memory.kv_bytes_per_token(32, 8, 128, 2) / 1e9
says("Its cache holds 409,600 tokens, which take 54 GB", cached, gigabytes)
says("and 336 of those fit", memory.requests_that_fit(h100.kv_blocks, 64, 890 + 320))
says("then 3 requests of that", memory.requests_that_fit(h100.kv_blocks, 64, 131_072))

# %% [markdown]
# ### The experiment
#
# BLIS is an open-source simulator of model servers. Its authors number the hypotheses that they
# test, and your colleague has found hypothesis 20, or **H20**. (It has nothing to do with NVIDIA's
# GPU of the same name.)
#
# H20 sends two kinds of prompts to four nodes, each with 2,000 blocks of 16 tokens. **Gaussian**
# prompts all lie close to 256 tokens. **Heavy** prompts have the same mean, but a few of them are
# enormous, and those few are called the **tail**. The **median** of the heavy prompts, the length
# that half of them exceed, is far below that mean. Outputs average 128 tokens in both cases.

# %%
node = load_node("blis-h20")  # our simulator, with BLIS's step times and rules
kinds = {"Gaussian": h20.gaussian_prompts, "Heavy": h20.heavy_prompts}

rng = np.random.default_rng(seed)
samples = {name: draw(rng, 200_000) for name, draw in kinds.items()}
show.prompt_tails(samples)

# %% [markdown]
# Each line gives the share of prompts that are longer than a given length. Hardly any Gaussian
# prompt passes 450 tokens, while one heavy prompt in a hundred passes 2,500.
#
# H20's experiment 1 sends 500 requests at 1,000 a second, which is far more than the nodes can
# hold. Its authors ran it three times. Our simulator is quick, so we can run it 200 times.
#
# H20 also has two **controls**, which are runs that change one thing to see whether it matters.
# Experiment 2 lowers the rate to 200 requests a second. Experiment 3 keeps the high rate, and gives
# the nodes ample memory.
#
# Besides counting preemptions, we will look at **TTFT**, the time from a request's arrival to its
# first token. The **p99** TTFT is the time that only one request in a hundred exceeds.


# %%
def repeat(
    experiment: h20.Experiment, prompts: h20.Prompts, runs: int, on: Node = node
) -> pd.DataFrame:
    """One row for each run. Any prompts meet the same arrivals and the same outputs."""
    return h20.run_many(on, experiment, prompts, np.random.default_rng(seed), runs)


def compare(experiment: h20.Experiment, runs: int, on: Node = node) -> dict[str, pd.DataFrame]:
    return {name: repeat(experiment, prompts, runs, on) for name, prompts in kinds.items()}


burst, calm, roomy = (compare(h20.EXPERIMENTS[number], 200) for number in (1, 2, 3))
ratio = burst["Heavy"].preemptions.mean() / burst["Gaussian"].preemptions.mean()

# %% [markdown]
# **Predict.** In experiment 1, for every 100 preemptions with Gaussian prompts, how many will heavy
# prompts cause?

# %%
predicted_preemptions = ...
reveal(
    predicted_preemptions,
    100 * ratio,
    "preemptions",
    figure=show.summary(
        {"1: a burst": burst, "2: a lower rate": calm, "3: ample memory": roomy}, "Experiment"
    ),
    tempting=show.TEMPTING_PREEMPTIONS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Heavy prompts cause fewer preemptions. H20's authors had expected more. They reported the
# surprise, and offered a reason for it: the typical heavy prompt is short, so it must be the
# *median* length that decides how much memory is used. That is the claim that your colleague relies
# on.
#
# The controls show that preemptions nearly vanish at a lower rate, and vanish with ample memory.
# They also show that heavy prompts have the worse p99 TTFT even when memory is ample. But neither
# control tests the claim about the median, because both use the same two kinds of prompts as
# before.
#
# </details>

# %% tags=["held"]
assert ratio < 0.9
assert (samples["Gaussian"] > 450).mean() < 0.001
says("in a hundred passes 2,500", round(np.quantile(samples["Heavy"], 0.99), -2))
assert not any(runs.preemptions.any() for runs in roomy.values())
assert all(t["Heavy"].ttft_p99_ms.mean() > t["Gaussian"].ttft_p99_ms.mean() for t in (calm, roomy))
assert 0.22 < (calm["Heavy"].preemptions > 0).mean() < 0.28

# %% [markdown]
# ## Second sitting: test the explanation
#
# If you have restarted the notebook, run the cells above first.
#
# H20 explains its result by the median. But heavy prompts differ from Gaussian ones in two ways:
# they have a lower median, and they have a tail. To find out which matters, we need a control that
# moves the median and adds no tail.
#
# Two lengths are enough for that. If more than half of the prompts have one length, then that
# length is the median. We can choose the other length to give whatever mean we want.
#
# ### Task 3 · Design the control
#
# A fraction `share` of the prompts have `median_tokens`. Return the length that all the others
# must have for the mean to be `mean_tokens`.


# %%
def other_length(median_tokens: float, mean_tokens: float, share: float) -> float:
    """For example, other_length(96, 256, 0.6) is 496."""
    ### BEGIN SOLUTION
    from_the_median = share * median_tokens
    from_the_others = mean_tokens - from_the_median
    return from_the_others / (1 - share)
    ### END SOLUTION


# %%
check("kv_pressure.other_length")

# %% [markdown] tags=["worked"]
# It helps to picture 100 prompts. For a mean of 256, they must hold 25,600 tokens in all. If 60 of
# them have 96 tokens, those hold 5,760. The other 40 must hold the remaining 19,840, which is 496
# each.
#
# The code does the same with shares in place of counts. The trap is to put the other length as far
# above the mean as the median is below it, which gives 416. That works only when the two groups are
# the same size. The smaller group has to lie further from the mean to balance the larger one.

# %%
with with_answers():
    for median in (32, 400):
        print(f"60% of {median} tokens and 40% of {other_length(median, 256, 0.6):.0f}: mean 256")

# %% [markdown]
# **Predict.** We send each of those two mixes through a long run, at a modest rate and with ample
# memory. One has a median of 32 tokens and the other a median of 400, and both have a mean of 256.
# How many times as much memory does the second use as the first?

# %%
steady = h20.Experiment(rate_rps=200, kv_blocks=100_000, requests=20_000)
designs = [(32, 256), (96, 256), (256, 256), (400, 256), (96, 128), (96, 512)]  # (median, mean)
in_use = {pair: repeat(steady, h20.two_lengths(*pair), 10).blocks_in_use for pair in designs}

predicted_factor = ...
reveal(
    predicted_factor,
    in_use[400, 256].mean() / in_use[32, 256].mean(),
    "times",
    digits=2,
    figure=show.occupancy(in_use),
    tempting=show.TEMPTING_FACTOR,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The median grew more than twelvefold, and the memory in use did not change. The last two bars keep
# the median still and move the mean, and there the memory does move. It more than doubles when the
# mean goes from 256 to 512. Each request is larger, and it also stays longer, because the extra
# prefill slows the node down.
#
# </details>
#
# ### Task 4 · Blocks in use
#
# You can work out the memory in use without a simulator. Start with a simpler count. If 50 requests
# arrive each second and each stays for 1.2 seconds, then 60 are on the node on average.
# This is **Little's law**, and it holds for any system that keeps up with its arrivals.
#
# Extend it from requests to blocks. Requests reach a node at `rate_rps`. For a sample of them, the
# array `residence_s` gives each one's time on the node, and `blocks` gives the blocks that it held,
# averaged over that time. Requests that stay longer tend to hold more. Return the mean number of
# blocks in use on the node.


# %%
def blocks_in_use(rate_rps: float, residence_s: np.ndarray, blocks: np.ndarray) -> float:
    """For example, blocks_in_use(10, np.array([1, 3]), np.array([10, 30])) is 500."""
    ### BEGIN SOLUTION
    block_seconds = residence_s * blocks  # what each request takes from the cache
    return rate_rps * np.mean(block_seconds)
    ### END SOLUTION


# %%
check("kv_pressure.blocks_in_use")

# %% [markdown] tags=["worked"]
# Apply the law to each kind of request separately. In the example, 5 short requests arrive each
# second and stay for 1 s, so 5 are present, holding 50 blocks. The 5 long ones stay for 3 s, so 15
# are present, holding 450. That makes 500 blocks.
#
# In general, multiply each request's stay by its blocks, take the mean of those products, and
# multiply by the rate. The trap is to multiply the mean stay, 2 s, by the mean size, 20 blocks,
# which gives 400. That is too low because the large requests stay longest, so they make up more of
# the requests on the node than of the requests that arrive.

# %% [markdown]
# Try it on a long run with heavy prompts. Averaged over its stay, a request holds its prompt, half
# of its output, and half a block of empty space.

# %%
run = h20.run_once(node, steady, h20.heavy_prompts, np.random.default_rng(seed))
blocks = (run.prompt_tokens + run.output_tokens / 2) / node.block_tokens + 0.5

print(f"Simulated:    {run.kv_block_s / run.duration_s / h20.NODES:,.0f} blocks on each node")
with with_answers():
    print(f"Little's law: {blocks_in_use(200 / h20.NODES, run.e2e_ms / 1000, blocks):,.0f}")

# %% [markdown]
# The law and the simulator agree to within a few percent. The median appears nowhere in the law.
# The cache holds the sum of all the requests on the node, and a sum depends on the mean. The mean
# prompt is enough here because a request's stay depends mostly on its output, and hardly on its
# own prompt.
#
# ### What did cause the surprise?
#
# Take our control back to the burst of experiment 1. Prompts of 96 and 496 tokens have the same
# median and mean as the heavy ones, but no tail. If the median explained H20's result, they would
# cause as few preemptions as heavy prompts do.

# %%
no_tail = repeat(h20.EXPERIMENTS[1], h20.two_lengths(96, 256), 200)
show.summary({"1: a burst": burst | {"Two lengths, no tail": no_tail}}, "Experiment")

# %% [markdown]
# They cause as many as Gaussian prompts, so the surprise comes from the tail itself. The queue is
# first come, first served. When an enormous prompt reaches the front and does not fit, everyone
# waits behind it, as D waited behind C in the opening picture. This is **head-of-line blocking**.
#
# While nobody new is admitted, the running requests have room to grow, and so are not preempted.
# The users are no better off, since they wait in the queue instead. In the table, heavy prompts
# have the fewest preemptions and the worst p99 TTFT.

# %% tags=["held"]
law = memory.mean_blocks_in_use(200 / h20.NODES, run.e2e_ms / 1000, blocks)
assert abs(law / (run.kv_block_s / run.duration_s / h20.NODES) - 1) < 0.04
assert abs(in_use[400, 256].mean() / in_use[32, 256].mean() - 1) < 0.02
assert in_use[96, 512].mean() > 2 * in_use[96, 256].mean()
assert abs(no_tail.preemptions.mean() / burst["Gaussian"].preemptions.mean() - 1) < 0.03
assert all(
    burst["Heavy"].ttft_p99_ms.mean() > t.ttft_p99_ms.mean() for t in (burst["Gaussian"], no_tail)
)
assert np.corrcoef(run.e2e_ms, run.output_tokens)[0, 1] > 0.8
assert np.corrcoef(run.e2e_ms, run.prompt_tokens)[0, 1] < 0.2
says("Prompts of 96 and 496 tokens", np.median(samples["Heavy"]), h20.other_length(96, 256, 0.6))

# %% [markdown]
# ## Third sitting: from a burst to a service
#
# If you have restarted the notebook, run the cells above first.
#
# Experiment 1's arrivals last for half a second, which is less than a typical request takes. It
# shows an empty cache filling once, whereas your service will run for months. We should try longer
# runs.
#
# To compare them, we need to know how much of a result is luck. The **bootstrap** estimates that.
# From your 200 runs, draw 200 at random, allowing the same run to be drawn more than once. This is
# a **resample**. Compute the result for many resamples, and see how far it moves. The range that
# holds the middle 95% of those results is a **95% interval**.
#
# ### Task 5 · An interval for the ratio (warm-up)
#
# The arrays `heavy` and `gaussian` hold each run's preemptions. Each row of `picks` lists the run
# numbers in one resample. For every row, divide the mean of those `heavy` runs by the mean of the
# same `gaussian` runs. Return the two values that cut off the lowest 2.5% and the highest 2.5% of
# these ratios, as `np.quantile` computes them.


# %%
def ratio_interval(heavy: np.ndarray, gaussian: np.ndarray, picks: np.ndarray) -> tuple:
    """For example, heavy [2, 10], gaussian [2, 4] and picks [[0, 0], [0, 1]] have the ratios 1
    and 2, and give (1.025, 1.975).
    """
    ### BEGIN SOLUTION
    ratios = []
    for resample in picks:
        ratios.append(heavy[resample].mean() / gaussian[resample].mean())
    return np.quantile(ratios, 0.025), np.quantile(ratios, 0.975)
    ### END SOLUTION


# %%
check("kv_pressure.ratio_interval")

# %% [markdown] tags=["worked"]
# Indexing an array with a row of run numbers picks out those runs, repeats and all. In the example,
# the row [0, 0] picks the first run twice, which gives 2 / 2 = 1. The row [0, 1] picks both runs,
# whose means are 6 and 3, which gives 2.
#
# Take the means first and divide afterwards, because that is how we computed the ratio that we want
# an interval for. Dividing run by run and then averaging would give 1.75 for the second row. Use
# the same row for both arrays, too. Runs with the same number met the same arrivals, so their luck
# is partly shared, and the interval should allow for that.

# %%
picks = np.random.default_rng(seed).integers(200, size=(2_000, 200))
with with_answers():
    heavy, gaussian = (burst[name].preemptions.to_numpy() for name in ("Heavy", "Gaussian"))
    low, high = ratio_interval(heavy, gaussian, picks)
    print(f"Experiment 1: a ratio of {ratio:.2f}, with a 95% interval of {low:.2f} to {high:.2f}")

# %% [markdown]
# The whole interval lies below 1, so H20's result was not luck. Now we can lengthen the run.
#
# We will also try a second **admission rule**, the test by which a node decides whether to start a
# waiting request. A node reads a long prompt in pieces, and BLIS admits a request as soon as its
# first piece fits. The widely used server vLLM by default admits a request only if its whole prompt
# fits. (Its setting for this is `scheduler_reserve_full_isl`.)

# %%
vllm_rule = node.variant(reserve_prompt=True)


def ratios_by_length(on: Node) -> pd.DataFrame:
    rows = {}
    for requests in (500, 1_000, 2_000, 5_000):
        results = compare(h20.Experiment(1000, kv_blocks=2000, requests=requests), 200, on)
        heavy, gaussian = (results[name].preemptions.to_numpy() for name in ("Heavy", "Gaussian"))
        interval = h20.ratio_interval(heavy, gaussian, picks)
        rows[requests] = (heavy.mean() / gaussian.mean(), *interval)
    return pd.DataFrame(rows, index=["ratio", "low", "high"]).T


blis_ratios, vllm_ratios = ratios_by_length(node), ratios_by_length(vllm_rule)
show.run_lengths(blis_ratios, vllm_ratios)

# %% [markdown]
# Under either rule, heavy prompts preempt less only in the shortest run. In the longest run they
# preempt 13% more under BLIS's rule, but only 3% more under vLLM's. BLIS starts on long prompts
# that it has no room to finish, and has to preempt them partway through. vLLM's rule keeps those
# prompts in the queue. So in a long overload, most of the tail's extra preemptions come from the
# server's rule. A finding from one simulator may not hold for the server that you run.
#
# All of those runs are overloads, though, and you will not plan to run in one. The test that
# matters is a long run at a rate that the nodes can carry: 5,000 requests, at 200 a second.

# %%
sustained = h20.Experiment(rate_rps=200, kv_blocks=2000, requests=5_000)
service = {"BLIS's": compare(sustained, 100), "vLLM's": compare(sustained, 100, vllm_rule)}
show.summary(service, "Admission rule")

# %% [markdown]
# The mean prompt is the same in every row, and so is the memory in use: the cache is about 57% full
# on average. Yet only the heavy prompts cause preemptions, and their p99 TTFT is over ten times as
# long. vLLM's rule does not cure this. It removes about a fifth of the preemptions, and the TTFT is
# no better.
#
# So the mean length decides how much memory is in use on average. The tail decides how far the use
# sometimes rises above that, and therefore how much you must leave free.
#
# ### How full can you run?
#
# The sliders use the course's usual model of prompts. None is shorter than the **floor**, and a
# lower **α** makes very long ones more common. The solid line follows one node as its request rate
# rises, and the dashed line does the same for prompts of equal length. Before you move a slider,
# preemptions reach 1 in 100 requests when the cache is 41% full on average.
#
# 1. Raise α to 3. With so little tail, the two lines close up, and the cache can run 66% full.
# 2. Go back to α 1.2 and lower the context limit to 2,048. The cache can run 60% full.
# 3. Go back to a limit of 8,192 and raise the blocks to 8,000. The cache can run 51% full.
#
# The last two changes work in the same way: each shrinks the share of the cache that one request
# can take.

# %% tags=["held"]
for ratios in (blis_ratios, vllm_ratios):
    assert ratios.high[500] < 1 < ratios.high.loc[1000:].min()
says("they preempt 13% more", blis_ratios.ratio[5000] - 1)
says("only 3% more under", vllm_ratios.ratio[5000] - 1)
for runs in service.values():
    assert not runs["Gaussian"].preemptions.any() and runs["Heavy"].preemptions.mean() > 10
    assert runs["Heavy"].ttft_p99_ms.mean() > 10 * runs["Gaussian"].ttft_p99_ms.mean()
    for name in kinds:
        says("about 57% full on average", runs[name].blocks_in_use.mean() / 2000)
under_blis, under_vllm = (runs["Heavy"].mean() for runs in service.values())
assert 0.15 < 1 - under_vllm.preemptions / under_blis.preemptions < 0.25
assert under_vllm.ttft_p99_ms >= under_blis.ttft_p99_ms

says("the cache is 41% full on average", show.fullest_share(1.2, 256, 8192, 2000))
tries("Raise α to 3", alpha=3)
says("the cache can run 66% full", show.fullest_share(3, 256, 8192, 2000))
tries("Go back to α 1.2 and lower the context limit to 2,048", alpha=1.2, limit=2048)
says("The cache can run 60% full", show.fullest_share(1.2, 256, 2048, 2000))
tries("Go back to a limit of 8,192 and raise the blocks to 8,000", limit=8192, kv_blocks=8000)
says("The cache can run 51% full", show.fullest_share(1.2, 256, 8192, 8000))

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ### Task 6 · How long a document can you accept?
#
# Your product team needs a number for the upload page. A node has `kv_blocks` blocks of
# `block_tokens` tokens. `used_blocks` is an array of the blocks that its ordinary chats were
# holding at many moments during the peak.
#
# At any of those moments, the node should also be able to take `documents` requests with pasted
# documents, and serve them to the end with no preemption. Each of them may write up to
# `output_tokens` tokens, all of which need room in the cache. Return the longest prompt, in tokens,
# that you can allow them. If there is no room, return 0.


# %%
def prompt_limit(
    kv_blocks: int, block_tokens: int, used_blocks: np.ndarray, documents: int, output_tokens: int
) -> int:
    """For example, prompt_limit(100, 16, np.array([40, 65, 45]), 2, 50) is 222."""
    ### BEGIN SOLUTION
    free_blocks = kv_blocks - used_blocks.max()
    blocks_each = free_blocks // documents
    tokens_each = blocks_each * block_tokens
    return max(tokens_each - output_tokens, 0)
    ### END SOLUTION


# %%
check("kv_pressure.prompt_limit")

# %% [markdown] tags=["worked"]
# The documents must fit at every moment, so only the fullest moment matters. In the example the
# chats then hold 65 blocks, which leaves 35. Two documents can have 17 each, since they cannot
# share the odd one. Those 17 blocks hold 272 tokens, and the output needs 50 of them, which leaves
# 222 for the prompt.
#
# There are two traps. The mean use, 50 blocks, tells you what the chats cost on average, but a
# preemption happens at a particular moment. And a limit that leaves out the output lets every
# prompt in and then runs out of room partway through the replies, just as in the opening picture.

# %% [markdown]
# ## Your recommendation
#
# Answer your colleague in about 150 words. Should the fleet have less memory once the median
# prompt falls?
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Says what sets the memory in use, and cites a control that separates mean from median |
# | 1 | Grants H20's result, and says why it does not carry over to a running service |
# | 1 | Recommends a way to size memory or limit the tail, and a measurement that would confirm it |

# %% [markdown] manual="memory_reply" points=3
# **Your answer: less memory or not**
#
# ### BEGIN SOLUTION
# No. Memory in use is the request rate times the mean of each request's blocks multiplied by its
# stay. Our mean prompt will not change, so neither will that. In simulation, moving the median from
# 32 to 400 tokens at a fixed mean left it the same.
#
# H20's result does reproduce, but it describes a half-second burst into an empty cache. Long
# prompts block the queue there, so users wait instead of being preempted. The advantage is gone in
# a run twice as long. At a rate that the nodes can carry, only the heavy prompts cause preemptions,
# under BLIS's admission rule and under vLLM's.
#
# We should size the cache from the mean and leave more of it free than we do today. If that costs
# too much, we can limit the length of documents or send them to nodes of their own. Before we
# order, I would replay an hour of pilot traffic at the peak rate on the cheaper GPU, with our own
# server, and compare its preemptions and p99 TTFT with today's.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It gives the law that sets the memory in use, and the control that moved the
# median alone (first row). It accepts what H20 observed, explains it by the short burst and the
# blocked queue, and gives the result for a sustained load (second row). It ends with something to
# do and a test that could prove it wrong (third row).
#
# **A weak answer.**
#
# > No. H20 used only three runs and its simulator had bugs, so its result is probably noise. Memory
# > depends on the mean and not the median, and heavy tails always cause more preemptions. We should
# > keep the GPUs that we have, to be safe.
#
# **What it misses.** It says that the mean matters but cites no control (first row, 0.5 of 1). It
# dismisses a result that 200 runs confirm, and "always" is false, since the ratio depends on the
# run's length, the load and the admission rule (second row, 0 of 1). It offers no way to size the
# memory and nothing to measure (third row, 0 of 1).

# %% [markdown]
# ## Summary
#
# - Every token of a running request takes room in the KV cache. When the cache runs out, the node
#   preempts a request, and that user's reply freezes.
# - With the outputs unchanged, the memory in use follows the mean prompt, by Little's law. The
#   median plays no part.
# - The tail and the context limit decide how full the cache can run before preemptions start.
# - A count of preemptions depends on the server's admission rule, and a low count can hide a long
#   queue. Look at the TTFT as well.
# - A result can be real while its explanation is wrong. Change one thing at a time, repeat the run
#   many times, and run for longer than a request lasts.
#
# **Further reading.** Hypothesis H20 in [BLIS](https://github.com/inference-sim/inference-sim)
# publishes its settings and seeds, which is what made this lesson possible. Kwon and others,
# "Efficient Memory Management for Large Language Model Serving with PagedAttention" (2023),
# explain blocks and preemption. The law is from Little, "A Proof for the Queuing Formula: L = λW"
# (1961). To read our own scheduler, start at `step` in the module `gpuplan.simulator.reference`.
#
# Back on the core path, [lesson 07](07_redundancy.ipynb) asks what happens when nodes fail.
#
# ## Appendix: H20's figures, recomputed
#
# Here are H20's published figures beside ours.

# %%
show.three_experiments({1: burst, 2: calm, 3: roomy})

# %% [markdown]
# In experiment 1, the published figures are well above ours. That version of BLIS had two faults
# in its preemption: it lost some blocks for good, and it gave blocks to requests that it had just
# preempted. With both repaired, it agrees with us: heavy prompts still preempt less, but they have
# the worse p99 TTFT.
#
# The three published runs of experiment 2 saw no preemption, while a quarter of our heavy runs have
# some. Three short runs can easily miss a rare, enormous prompt.
#
# The next three tables give every published row. **Latency** runs from a request's arrival to its
# last token. The repaired BLIS still has a higher p99 latency than ours. When a preemption makes it
# write some tokens again, it counts their time twice.

# %%
show.beside_blis(1, burst, comparable=seed == 0)

# %%
show.beside_blis(2, calm, comparable=seed == 0)

# %%
show.beside_blis(3, roomy, comparable=seed == 0)

# %% [markdown]
# Three smaller points differ from H20's account.
#
# - It divides the 2,000 blocks among the four nodes, but its settings give that many to each.
# - It takes the median of the heavy prompts to be 79 tokens. They are a mixture of two kinds, and
#   79 is the median of only one kind. The whole mixture has a median of 96.
# - It puts the worse TTFT down to the time that long prompts take over their own prefill. But short
#   prompts wait longer too, even with ample memory, as the next cell shows.

# %%
short_p99_ms = {}
for name, prompts in kinds.items():
    served = h20.run_once(node, steady, prompts, np.random.default_rng(seed))
    short_p99_ms[name] = np.quantile(served.ttft_ms[served.prompt_tokens <= 256], 0.99)
    print(f"{name:<9} prompts up to 256 tokens: p99 TTFT {short_p99_ms[name]:.0f} ms (simulated)")

# %% tags=["held"]
says("The whole mixture has a median of 96", np.median(samples["Heavy"]))
assert short_p99_ms["Heavy"] > 2 * short_p99_ms["Gaussian"]
