# %% [markdown]
# # 14 · Will it fit, and how fast can it go?
#
# Your team wants to serve Llama 70B, a language model, to 40 people at once. A colleague has done
# the sums: "The model takes 141 GB. Two H100 GPUs have 160. Let us order two." You have no GPU to
# test on, and the quote expires on Friday.
#
# You can check that order with two pages of specifications and some division. You will work out how
# many users fit and how fast their replies can come, and then test your formulas against real
# servers. This lesson takes about 125 minutes, in three sittings. Allow up to 200 if Python or the
# subject is new to you. It needs no earlier lesson.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math

import numpy as np

from autograder import check
from gpuplan import roofline
from gpuplan.lessons import spec_sheet as show
from gpuplan.widgets.predict import reveal

# %% [markdown]
# ## First sitting: memory
#
# A model reads and writes **tokens**, which are pieces of words. It works in **steps**, and in each
# step it gives every user their next token. Here is one GPU, with a smaller model than yours.

# %%
show.inside_a_gpu(show.model_sheet("Llama-3.1-8B", "bf16"), show.gpu_sheet("H100", "bf16"))

# %% [markdown]
# Notice that the model is kept in the memory, at the top, and used in the arithmetic units, below.
# Those units can hold very little, so the whole model must be fetched again in every step. That
# gives a GPU three limits: how much its memory holds, how fast the memory can be read, which is its
# **bandwidth**, and how fast it can do arithmetic. We will take them in that order.
#
# ### Three things share the memory
#
# The **weights** are the model itself: billions of numbers, called **parameters**, that were set in
# training. Llama 3.3 70B has 70.6 billion. Each is usually stored in **bf16**, a number format of
# two bytes, so the weights take 141.2 GB. (A GB is a billion bytes.) The format **FP8** uses one
# byte, at some risk to the quality of the replies.
#
# The **KV cache** is the model's record of each conversation. A model is a stack of **layers**. For
# every token so far, each layer stores short lists of numbers, called keys and values, so that
# later tokens can look back at it. Llama 70B has 80 layers, each of which stores 8 keys and 8
# values. That is 16 lists, of 128 numbers each. At two bytes a number, one token therefore takes
# 80 × 16 × 128 × 2 = 327,680 bytes.
#
# The serving software, or **engine**, keeps some memory on each GPU for its own work and for
# safety. That is the engine's **reserve**. We assume 12.8 GB, which follows the default settings of
# the engine vLLM. An H100 is sold as "80 GB", but memory makers count in a larger GB, and it really
# has 85.5 GB.
#
# A model that is too large for one GPU is split across several, which together make one **node**.
# In **tensor parallelism**, each GPU holds an equal slice of every layer's weights and of the
# cache. All of them work on the same step at once, and they add up their results as they go.
#
# The tasks take these facts as two dicts, the **sheets** of a model and of a GPU. For example,
# `gpu["memory_gb"]` is one GPU's memory. The checks use made-up sheets, some of them with a format
# of half a byte.

# %%
llama = {"billion_parameters": 70.6, "bytes_per_parameter": 2, "kv_bytes_per_token": 327_680}
small = {"billion_parameters": 8.0, "bytes_per_parameter": 2, "kv_bytes_per_token": 131_072}
h100 = {"memory_gb": 85.5, "reserve_gb": 12.8, "bandwidth_gb_per_s": 3350, "tflops": 989}

# %% [markdown]
# ### Task 1 · Users at once
#
# A node of `gpus` GPUs serves `model`. Each user has `tokens_each` tokens in the KV cache, counting
# both what they sent and the reply. Return how many whole users the node can hold at once, or 0 if
# the weights do not fit. You will not need every figure on the sheets. (Lesson 06 gives you the
# size of the cache. Here you work it out.)


# %%
def users_at_once(model: dict, gpu: dict, gpus: int, tokens_each: int) -> int:
    """For example, users_at_once(small, h100, 1, 2048) is 211."""
    ### BEGIN SOLUTION
    usable_gb = gpus * (gpu["memory_gb"] - gpu["reserve_gb"])
    weights_gb = model["billion_parameters"] * model["bytes_per_parameter"]
    user_gb = tokens_each * model["kv_bytes_per_token"] / 1e9
    users = math.floor((usable_gb - weights_gb) / user_gb)
    return max(users, 0)
    ### END SOLUTION


# %%
check("spec_sheet.users_at_once")

# %% [markdown] tags=["worked"]
# The users get whatever memory is left over, so start with the total and take away the rest. Each
# GPU keeps its own reserve, but the node holds only one copy of the weights. A billion parameters
# of one byte are 1 GB, so the weights need no conversion. The cache does: its size is in bytes.
#
# For the small model, one H100 has 85.5 − 12.8 = 72.7 GB to use. The weights take 16, which leaves
# 56.7. A user's 2,048 tokens of 131,072 bytes take 0.268 GB, so 211 users fit.
#
# The trap is to stop at "the weights fit". A model with no room for a cache can serve nobody.

# %% [markdown]
# Now for your colleague's order. Two H100s have 145.4 GB after their reserves. The weights leave
# 4.2 GB, and a user with 2,048 tokens needs 0.67 GB. So the model does fit, with room for 6 users.
#
# **Predict.** You store the weights in FP8, which halves their size, and leave the cache in bf16.
# How many such users fit on the same two GPUs? Guess before you calculate.

# %%
llama_fp8 = show.model_sheet("Llama-3.3-70B", "fp8")
h100_fp8 = show.gpu_sheet("H100", "fp8")

predicted_users = ...
reveal(
    predicted_users,
    roofline.users_at_once(llama_fp8, h100_fp8, 2, 2048),
    "users",
    figure=show.memory_bars({"bf16": llama, "FP8": llama_fp8}, h100, 2, 2048),
    tempting=show.TEMPTING_USERS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Every byte that the weights give up goes to the cache. It grows from 4.2 GB to 74.8 GB, which
# holds 111 users. Storing the cache in FP8 as well would make that 222. When the weights nearly
# fill a node, a small change to them makes a very large change to what is left.
#
# </details>
#
# ### Decode waits for memory
#
# A request has two phases. In **prefill** the node reads the user's **prompt**, and produces the
# first token of the reply. The wait for that token is the **TTFT**, or time to first token. In
# **decode** the node writes the rest, one token in each step. The mean gap between those tokens is
# the **ITL**, or inter-token latency. When all the steps are alike, it is the length of a step.
#
# The users whom a step serves together are its **batch**. We timed decode steps of the small model
# on a real H100, with 1,024 tokens in each user's cache.
#
# **Predict.** With a batch of one user, a step took 6.9 ms. How long did it take with 64 users?

# %%
predicted_step_ms = ...
reveal(
    predicted_step_ms,
    show.measured_decode_ms(users=64, tokens_each=1024),
    "ms",
    digits=1,
    tempting=show.TEMPTING_STEP_MS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The step for one user was spent mostly on fetching 16 GB of weights, while the arithmetic
# units waited. Once a weight has been fetched, it can be used for all 64 users. Only their caches
# add to the reading. So the node makes 44 times as many tokens a second, and each user's reply
# slows by less than half. This is why every server works in batches.
#
# </details>
#
# ### Task 2 · The fastest possible decode
#
# In a decode step, every weight is used on each user's newest token, and that token looks back at
# all `tokens_each` tokens in its user's cache. Nothing is fetched twice in one step. Each GPU reads
# its own slice at its full bandwidth, at the same time as the others.
#
# Return the milliseconds that this reading takes for a batch of `users`. Assume that they fit.


# %%
def decode_step_ms(model: dict, gpu: dict, gpus: int, users: int, tokens_each: int) -> float:
    """For example, decode_step_ms(small, h100, 1, 64, 1024) is about 7.34."""
    ### BEGIN SOLUTION
    weights_gb = model["billion_parameters"] * model["bytes_per_parameter"]
    caches_gb = users * tokens_each * model["kv_bytes_per_token"] / 1e9
    node_gb_per_s = gpus * gpu["bandwidth_gb_per_s"]
    return 1000 * (weights_gb + caches_gb) / node_gb_per_s
    ### END SOLUTION


# %%
check("spec_sheet.decode_step_ms")

# %% [markdown] tags=["worked"]
# A time is an amount divided by a rate, so list what has to be read. The weights are read once,
# because all the users share them. Each user's cache is their own, so every one of those is read.
# The GPUs read their slices side by side, which adds their bandwidths together.
#
# For the small model with 64 users, the weights are 16 GB and the caches come to 8.6 GB. Reading
# 24.6 GB at 3,350 GB a second takes 7.3 ms.
#
# The trap is to multiply the whole step by the users, or to divide it among them. There is one
# step, and everyone in the batch waits for all of it.

# %% [markdown]
# Your result is a **bound**: a real step can take longer, but it cannot be quicker. Two H100s read
# 6,700 GB a second between them. Even for one user with an empty cache, Llama 70B therefore needs
# 21.1 ms for each token in bf16, and 10.5 ms in FP8. That is at most 47 and 95 tokens a second.
# (Some engines get more than one token out of a step, by guessing ahead. That is called
# speculative decoding, and we leave it out.)
#
# ## Second sitting: arithmetic, and real servers
#
# If you have restarted the notebook, run the cells above first.
#
# ### Prefill waits for arithmetic
#
# A prompt's tokens are all known from the start, so thousands of them can go through the model in
# one step. They share one reading of the weights, but each needs its own arithmetic.
#
# A **FLOP** is one multiplication or one addition. For each token, the model multiplies every
# parameter by a number and adds the product to a sum, which makes two FLOPs for each parameter. A
# GPU's rate is given in **TFLOPS**, trillions (1e12) of FLOPs a second. An H100 does 989 in bf16
# and 1,979 in FP8. (Advertisements show twice these figures, "with sparsity", which ordinary models
# cannot use.)
#
# ### Task 3 · The fastest possible prefill (warm-up)
#
# Return the milliseconds of arithmetic for a prompt of `prompt_tokens`, shared equally among the
# GPUs. `gpu["tflops"]` is already the rate for the model's number format.


# %%
def prefill_ms(model: dict, gpu: dict, gpus: int, prompt_tokens: int) -> float:
    """For example, prefill_ms(small, h100, 1, 4096) is about 66.3."""
    ### BEGIN SOLUTION
    flops = 2 * model["billion_parameters"] * 1e9 * prompt_tokens
    node_flops_per_s = gpus * gpu["tflops"] * 1e12
    return 1000 * flops / node_flops_per_s
    ### END SOLUTION


# %%
check("spec_sheet.prefill_ms")

# %% [markdown] tags=["worked"]
# This is again an amount divided by a rate. Write both out in plain FLOPs before you divide, since
# the parameters come in billions and the rate in trillions.
#
# The small model has 8 billion parameters, so one token costs 16 billion FLOPs. A prompt of 4,096
# tokens costs 65.5 trillion. At 989 trillion a second, that takes 66.3 ms.
#
# The trap is that in bf16 there are two different twos: two bytes and two FLOPs for each parameter.
# Only the FLOPs belong here. FP8 speeds up prefill because the GPU's rate is higher in that format.

# %% [markdown]
# An 8,000-token prompt costs Llama 70B 1,130 trillion FLOPs. On two H100s, its TTFT is therefore at
# least 571 ms in bf16, and 285 ms in FP8.
#
# ### Task 4 · Where the two limits cross
#
# A GPU fetches and computes at the same time, so at best a step takes as long as the slower of the
# two. A step with few tokens waits for the weights, and a step with many waits for the arithmetic.
#
# Return the number of tokens in a step at which the two take equally long. Leave the KV cache out
# of it. You may use your earlier functions, and need not round.


# %%
def crossing_tokens(model: dict, gpu: dict, gpus: int) -> float:
    """For example, crossing_tokens(small, h100, 1) is about 295."""
    ### BEGIN SOLUTION
    reading_ms = decode_step_ms(model, gpu, gpus, 0, 0)
    one_token_ms = prefill_ms(model, gpu, gpus, 1)
    return reading_ms / one_token_ms
    ### END SOLUTION


# %%
check("spec_sheet.crossing_tokens")

# %% [markdown] tags=["worked"]
# Reading the weights takes the same time however many tokens the step has. The arithmetic takes a
# fixed time for each token. So the two are equal when the number of tokens is the first time
# divided by the second.
#
# For the small model, the weights take 4.78 ms to read, and one token's arithmetic takes 0.0162 ms.
# They are equal at 295 tokens.
#
# If you write the division out, the parameters cancel, and so do the GPUs. What is left is the
# GPU's FLOPs a second over its bytes a second, times half the bytes for a parameter. The trap is
# to drop that last factor, which happens to be 1 in bf16.

# %%
show.roofline_plot(small, h100)

# %% [markdown]
# The solid line is level and then climbs, and the measured steps follow it. This picture is called
# the **roofline**. (It is usually drawn as speed, which climbs and then levels off like a roof.) A
# step to the left of the corner is **memory-bound**, and a step to the right is **compute-bound**.
#
# The corner does not depend on the model's size. A larger Llama has more to read and more to
# compute, in the same proportion, and FP8 halves both times. So on H100s Llama 70B also crosses at
# 295 tokens.
#
# One prompt is usually enough to pass the corner, so prefill is compute-bound. Decode brings one
# token for each user, so it would need a batch of 295 users, and each of them adds a cache to be
# read. Unless conversations are very short, decode stays memory-bound until the memory is full.
#
# ### Test your formulas
#
# Other people have published measurements of Llama 70B in FP8, on real H100s. With four users on
# two GPUs, your bound on the ITL is 10.7 ms, and they measured 17.4 ms.
#
# **Predict.** They ran the same test on eight GPUs, which have four times the bandwidth. What ITL
# did they measure?

# %%
predicted_itl_ms = ...
reveal(
    predicted_itl_ms,
    show.published_run(gpus=8, users=4).itl_ms,
    "ms",
    digits=1,
    figure=show.more_gpus(),
    tempting=show.TEMPTING_ITL_MS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The bound falls to a quarter, but the rest of the step stays between 6 and 7 ms. A step is
# hundreds of small programs run one after another, and each takes time to start, however little it
# has to do. The GPUs must also stop twice in every layer to add up their results. More GPUs
# shorten neither of these, so four times as many make the reply only 1.9 times as fast.
#
# </details>
#
# This table predicts six of the published runs with your own two functions.

# %%
show.against_published(decode_step_ms, prefill_ms)

# %% [markdown]
# Every real time is longer than its bound. The ITLs are 1.6 to 3.1 times as long, and the TTFTs of
# the runs with four users are 2.8 to 3.7 times as long. There are three reasons.
#
# 1. **Peak rates are not reached.** On our own H100, a 4,096-token prefill ran at 61% of the
#    sheet's TFLOPS.
# 2. **The formulas leave work out.** They count nothing for starting each part of a step, or for
#    the messages between GPUs.
# 3. **Users get in each other's way.** A new prompt lengthens the step for everyone who is
#    decoding, and it may have to queue behind other prompts. With 64 users the TTFT was 13 to 16
#    times its bound.
#
# A bound can therefore prove that a plan will fail, but never that it will work. Use it to rule
# nodes out, and to choose the one that is worth a test.
#
# ### Task 5 · Choose the node
#
# A node may have 1, 2, 4 or 8 GPUs. It must hold `users` users of `tokens_each` tokens at once, and
# give all of them an ITL of at most `itl_limit_ms`. Take a real step to be your bound plus
# `overhead_ms`, on a node of any size. (On two GPUs, the table's first two rows put that at 7 ms
# with few users, and 16 ms with many.) Return the fewest GPUs that will do, or 0 if even 8 will
# not.


# %%
def fewest_gpus(
    model: dict, gpu: dict, users: int, tokens_each: int, overhead_ms: float, itl_limit_ms: float
) -> int:
    """For example, fewest_gpus(llama, h100, 40, 4000, 7, 30) is 4."""
    ### BEGIN SOLUTION
    for gpus in [1, 2, 4, 8]:
        they_fit = users_at_once(model, gpu, gpus, tokens_each) >= users
        itl_ms = decode_step_ms(model, gpu, gpus, users, tokens_each) + overhead_ms
        if they_fit and itl_ms <= itl_limit_ms:
            return gpus
    return 0
    ### END SOLUTION


# %%
check("spec_sheet.fewest_gpus")

# %% [markdown] tags=["worked"]
# A node can be too small or too slow, and you have a function for each. There are only four sizes,
# so try them from the smallest up, and stop at the first that passes both tests.
#
# Take 40 users of 4,000 tokens, with Llama 70B in bf16. One H100 cannot hold the weights. Two hold
# 3 users. Four hold 114, and their step takes 14.4 ms plus 7 of overhead, which is within the 30.
#
# The trap is to test only one of the two. Memory decides this case. With a limit of 20 ms, four
# GPUs would still hold everyone, and you would need eight for their bandwidth.

# %% [markdown]
# ## Third sitting: other models, other GPUs
#
# If you have restarted the notebook, run the cells above first.
#
# ### A mixture of experts
#
# Llama is a **dense** model, which means that every token uses every parameter. In a **mixture of
# experts** (MoE), most of each layer is divided into parts called **experts**, and each token is
# sent to only a few of them. The parameters that one token uses are its **active parameters**.
#
# Qwen3-235B has 128 experts in each layer, and each token chooses 8. Of its 235 billion parameters,
# 22 billion are active. Any expert may be needed next, so all of them must be in memory: in FP8 it
# takes four H100s where Llama 70B takes two. But arithmetic is done only on the active parameters,
# so its prefill needs 31% of Llama's FLOPs. It needs much memory and little arithmetic.
#
# **Predict.** In FP8, a decode step for one user reads 22 GB of Qwen's weights. How many GB of
# weights does a step for 32 users read?

# %%
qwen = show.mixture("Qwen3-235B-A22B", "fp8")

predicted_gb = ...
reveal(
    predicted_gb,
    roofline.weights_read_gb(**qwen, tokens=32),
    "GB",
    figure=show.experts_read(qwen, dense_gb=roofline.weights_gb(llama_fp8)),
    tempting=show.TEMPTING_GB,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Each user's token chooses its own experts, and the step must read any expert that even one of them
# chose. If they choose at random, 32 tokens choose 87% of the experts between them. Real tokens
# favour some experts, which lowers that somewhat, but a busy mixture reads almost as much as a
# dense model of its full size.
#
# The published runs agree. On four H100s with 64 users, Qwen's ITL was 30.3 ms and Llama's was
# 19.5, although on different engines. A mixture pays off in prefill, and in decode with very large
# batches. It has so little arithmetic for each byte that Qwen's corner is near 3,100 tokens.
#
# </details>
#
# ### Task 6 · What a mixture reads
#
# A mixture has `shared_gb` of weights that every token uses, and `experts_gb` in all of its experts
# together. Each layer has `experts` experts of equal size. In each layer, each of the step's
# `tokens` tokens chooses `chosen` different experts, at random and independently of the other
# tokens. Return the GB of weights that the step reads, on average.
#
# You need one fact of probability: the chance that several independent things all happen is the
# product of their chances.


# %%
def weights_read_gb(
    shared_gb: float, experts_gb: float, experts: int, chosen: int, tokens: int
) -> float:
    """For example, weights_read_gb(10, 80, 8, 2, 1) is 30, and with 2 tokens it is 45."""
    ### BEGIN SOLUTION
    missed_by_one = 1 - chosen / experts
    missed_by_all = missed_by_one**tokens
    return shared_gb + experts_gb * (1 - missed_by_all)
    ### END SOLUTION


# %%
check("spec_sheet.weights_read_gb")

# %% [markdown] tags=["worked"]
# Follow a single expert. It is read unless every token passes it over, and "every token" is easier
# to work out than "at least one". The chance that this expert is read is also the share of all the
# experts that are read, on average.
#
# With 2 chosen of 8, one token passes it over with a chance of 0.75. Two tokens both do with a
# chance of 0.5625. So 43.75% of the 80 GB is read, which is 35 GB, and the 10 shared make 45.
#
# The trap is to add up the tokens' choices. That counts an expert twice when two tokens share it,
# and soon reads more experts than there are.

# %% [markdown]
# ### Pick a model and a GPU
#
# The figure draws both limits on a decode step, up to the batch that fills the memory. That batch
# depends on the prompts. The **floor** is the length of the shortest prompt, and **α** sets how
# often very long prompts occur: the lower it is, the more there are. Try four things.
#
# 1. Lower α to 1.2. The prompts get longer, so the users fall from 201 to 156. The step with full
#    memory stays at 21.7 ms, because it reads all of that memory, whatever is in it.
# 2. Put α back, and lower the floor to 32. Conversations are now so short that the arithmetic
#    almost catches up with the reading before the memory is full.
# 3. Put the floor back, and pick 1 × H200. This GPU has an H100's arithmetic and more memory, so
#    one of them holds 163 users. It has less bandwidth than two H100s, so each token takes longer.
# 4. Back on 2 × H100, pick Qwen 32B and then Qwen 30B MoE. They are nearly the same size. For one
#    user the mixture's bound is a tenth of the other's. With full memory the bounds are the same,
#    because so many users choose every expert between them.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ## Your recommendation
#
# Your colleague wants to order two H100s and run Llama 70B in bf16. You must serve 40 users at
# once, with 4,000 tokens each, at an ITL of at most 30 ms. Reply in about 150 words: does the plan
# work, what would you order, and how sure are you?
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Shows with numbers how many users the plan holds, counting the reserve and the cache |
# | 1 | Proposes a node that holds all 40, and gives its decode bound with their caches |
# | 1 | Says that a real step is slower than the bound, and names a test to run before buying |

# %% [markdown] manual="reply_on_two_gpus" points=3
# **Your answer: a reply to your colleague**
#
# ### BEGIN SOLUTION
# The model would load, but it would serve only 3 of our 40 users. After the engine's reserve, two
# H100s have 145 GB, and the weights take 141. Each of our users needs 1.3 GB of KV cache.
#
# With FP8 weights, the same two GPUs hold 57 users. A step for 40 reads 71 GB of weights and 52 GB
# of cache, which takes at least 18.4 ms. Published runs of this model took 7 ms more than the bound
# with few users, and 16 ms more with many, so we could land on either side of 30 ms. Four H100s in
# FP8 halve the bound to 9.2 ms, and are the safer order.
#
# I am sure that bf16 on two GPUs fails, and unsure of the rest. Let us rent both nodes for a day,
# replay our own prompts with 40 users, and check that the replies in FP8 are good enough. If two
# GPUs keep to 30 ms, we buy two.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It turns "fits" into a count of users, with the reserve and the cache in the
# sum. It offers a node that holds all 40, and its bound includes their 52 GB of cache. It then uses
# the published runs to say how far off the bound may be, and ends with a test that decides the
# order.
#
# **A weak answer.**
#
# > Two H100s are a bit tight for 141 GB, so we should use FP8. Then the model is only 71 GB, and a
# > token takes 10.5 ms, which is well under 30. Two GPUs will be fine.
#
# **What it misses.** "A bit tight" never says that only 3 users fit (0 of 1). It does not check
# that 40 users fit in FP8, and its 10.5 ms leaves out their caches (0 of 1). It takes the bound for
# a forecast, and asks for no test (0 of 1).

# %% [markdown]
# ## Two interview questions
#
# Answer each one aloud, with paper and no calculator, before you open its folds.
#
# ### Question 1 · A model that you have not met
#
# > "We want to serve Llama 405B on one server of eight H100s. Its cache takes about half a megabyte
# > for each token, and our conversations run to 4,000 tokens. Will it fit, and how fast will it
# > be?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "It fits in FP8, and not in bf16. Eight H100s have about 580 GB to use, and in bf16 the weights
# alone are over 800. FP8 leaves about 175 GB. A user takes 2 GB, so between 80 and 90 fit.
#
# "Each token means reading the weights, which takes 15 ms, or 22 with the memory full. A
# 4,000-token prompt needs 200 ms of arithmetic.
#
# "Those are bounds. I would expect two or three times as long between tokens, and three or four
# times the wait for the first. I would rent the server and measure both before promising either."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Write the three limits as headings before any number: memory, bandwidth, arithmetic.
#
# | Step | Arithmetic |
# |:--|:--|
# | Memory to use, in GB | 8 × 72.7 ≈ 582 |
# | Weights in bf16, too large | 406 × 2 = 812 |
# | Left over in FP8 | 582 − 406 = 176 |
# | Users, at 2 GB each | 176 / 2 = 88 |
# | Bandwidth, in GB a millisecond | 8 × 3.35 = 26.8 |
# | A step for one user, in ms | 406 / 26.8 ≈ 15.1 |
# | A step with full memory | 582 / 26.8 ≈ 21.7 |
# | The prompt, in trillions of FLOPs | 2 × 0.406 × 4,000 ≈ 3,250 |
# | Its prefill, in seconds | 3,250 / (8 × 1,979) ≈ 0.205 |
#
# </details>
# <details><summary><b>Follow-up: "Would twice the TFLOPS make replies stream faster?"</b></summary>
#
# Hardly. Decode is waiting for memory, so ask about the faster GPU's bandwidth. Twice the TFLOPS
# would halve the bound on prefill, so first tokens would come sooner, and new prompts would hold up
# the other users for less time.
#
# </details>
#
# ### Question 2 · A mixture of experts
#
# > "This model has 235 billion parameters, but only 22 billion are active. So it will run on one
# > GPU, and cost what a 22-billion model costs. Right?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "That is right for the arithmetic, and wrong for the memory. Every expert has to be loaded, so in
# FP8 you need 235 GB, which is four H100s.
#
# "Prefill does go by the active parameters. An 8,000-token prompt needs 44 ms on those GPUs, where
# a dense 70-billion model needs 143.
#
# "Decode depends on the batch. One user reads 22 GB for each token. But users choose different
# experts, and a few dozen of them read nearly all 235. So it is cheap if you have long prompts, or
# enough traffic to share that reading among hundreds of users. For a small service, a dense model
# on fewer GPUs may cost less."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Say which count of parameters each limit uses: all of them for memory, the active ones for
# arithmetic, and something in between for bandwidth.
#
# | Step | Arithmetic |
# |:--|:--|
# | GPUs for the weights, so take four | 235 / 72.7 ≈ 3.23 |
# | The prompt, in trillions of FLOPs | 2 × 0.022 × 8,000 = 352 |
# | Its prefill, in seconds | 352 / (4 × 1,979) ≈ 0.044 |
# | Bandwidth, in GB a millisecond | 4 × 3.35 = 13.4 |
# | Weights for one user, in ms | 22 / 13.4 ≈ 1.6 |
# | Weights for a large batch, in ms | 235 / 13.4 ≈ 17.5 |
#
# </details>
# <details><summary><b>Follow-up: "Then one user gets a token every 1.6 ms?"</b></summary>
#
# No. The smaller a bound is, the more of the real step is overhead. In a published run with four
# users on these GPUs, the bound was 4.5 ms and the ITL was 13.4 ms.
#
# </details>
#
# ## Summary
#
# - **Memory** decides how many users fit. Take the reserves and the weights from the node's memory,
#   and divide by one user's cache.
# - **Bandwidth** limits decode. A step reads the weights once, and every user's cache.
# - **Arithmetic** limits prefill, at two FLOPs for each parameter and token. On an H100 the two
#   limits cross near 300 tokens in a step.
# - A mixture of experts holds all its parameters, computes with the active ones, and reads more of
#   them as the batch grows.
# - These times are bounds. Real servers took roughly two to four times as long, and their TTFTs
#   were longer still when prompts had to queue.
#
# | Llama 70B on two H100s, by formula | bf16 | FP8 weights |
# |:--|--:|--:|
# | Users of 2,048 tokens | 6 | 111 |
# | Fastest decode, in ms a token | 21.1 | 10.5 |
# | Fastest TTFT at 8,000 tokens, in ms | 571 | 285 |
#
# At work, `gpuplan node --model Llama-3.3-70B --gpu H100 --tp 2 --precision fp8` does this
# arithmetic and adds the overheads. The appendix compares its figures with yours.
#
# **Further reading.** Williams, Waterman and Patterson, "Roofline: An Insightful Visual Performance
# Model for Multicore Architectures" (Communications of the ACM, 2009), introduce the picture. Pope
# and others, "Efficiently Scaling Transformer Inference" (MLSys 2023), apply it to language models.
# Austin and others, "How to Scale Your Model" (2025), work many more cases by hand.
#
# In [lesson 15](15_build_a_server.ipynb) you write the program that decides what goes into each
# step.
#
# ## Appendix: where the hand arithmetic is off
#
# ### Beside `gpuplan node`

# %%
show.beside_the_estimate(gpus=2, tokens_each=2048, prompt_tokens=8000)

# %% [markdown]
# The command finds 108 users in FP8 where you found 111. It knows that 2.1 billion of the
# parameters, the tables that turn tokens into numbers and back, stay in bf16. It also
# knows that the first of those tables is looked up and not read whole, which takes 1.5% off the
# reading in bf16.
#
# Its times are longer because they are estimates of real steps, and yours are bounds. It takes 78%
# of the peak bandwidth and 66% of the peak TFLOPS, shares that were fitted to published runs. It
# adds a fixed time for each layer, and the messages between the GPUs. It also counts the arithmetic
# of looking back at earlier tokens, called **attention**. That grows with the square of the prompt:
# it adds 7% to the FLOPs at 8,000 tokens, and 93% at 100,000.
#
# The command prints sizes for each GPU, and in GiB. One GiB is 1.074 GB.
#
# ### The count of users is an upper limit too
#
# The published runs include long conversations, of 8,295 tokens by their end, on two H100s. Their
# source lists an FP8 cache, with which your formula holds 55 users. Yet the TTFT rose from 1.3 s
# with 16 users to 6.5 s with 32, and to 59 s with 64. The ITL was 52.4 ms in both of the last two
# runs, which suggests that the batch had stopped growing and the other users were queueing.
#
# The share of their time that users spent decoding puts that batch at about 29. With a bf16 cache
# the formula gives 27. The runs' settings were inferred from launch scripts, so we cannot tell
# whether the cache was really in bf16 or the engine kept a far larger reserve. vLLM prints the size
# of its cache when it starts, so check that figure against your own.

# %% tags=["held"]
import pandas as pd

from gpuplan.hardware import Deployment, fitted
from gpuplan.hardware.memory import GIB, memory_of
from gpuplan.hardware.work import work_of
from gpuplan.lessons.spec_sheet.picker import picked
from gpuplan.lessons.spec_sheet.published import COMPARED, LONG
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.h100 import h100_steps
from gpuplan.readers.models import load_model
from tools.course.witness import says, tries

fit, step, prefill = roofline.users_at_once, roofline.decode_step_ms, roofline.prefill_ms
shape, all_fp8 = load_model("Llama-3.3-70B"), show.model_sheet("Llama-3.3-70B", "fp8", "fp8")
usable_gb = h100["memory_gb"] - h100["reserve_gb"]

assert llama == show.model_sheet("Llama-3.3-70B", "bf16")
assert (small, h100) == (show.model_sheet("Llama-3.1-8B", "bf16"), show.gpu_sheet("H100", "bf16"))
says("has 70.6 billion", shape.total_params / 1e9)
says("the weights take 141.2 GB", roofline.weights_gb(llama))
(attention,) = shape.attention
says(
    "80 × 16 × 128 × 2 = 327,680 bytes",
    shape.layers,
    2 * attention.kv_heads,
    attention.cached_values / 16,
    2,
    llama["kv_bytes_per_token"],
)
says("We assume 12.8 GB", memory_of(Deployment(shape, load_gpu("H100"), 2)).reserve_bytes / 1e9)
says("really has 85.5 GB", h100["memory_gb"])
assert fit(small, h100, 1, 2048) == 211
says("have 145.4 GB after", 2 * usable_gb)
says(
    "leave 4.2 GB, and a user with 2,048 tokens needs 0.67 GB",
    roofline.free_gb(llama, h100, 2),
    2048,
    roofline.cache_gb(llama, 2048),
)
users = fit(llama, h100, 2, 2048), fit(llama_fp8, h100, 2, 2048)
says("with room for 6 users", users[0])
says("to 74.8 GB, which holds 111 users", roofline.free_gb(llama_fp8, h100, 2), users[1])
says("would make that 222", fit(all_fp8, h100, 2, 2048))
says("tokens | 6 | 111 |", *users)

alone_ms, together_ms = show.measured_decode_ms(1, 1024), show.measured_decode_ms(64, 1024)
says("a step took 6.9 ms", alone_ms)
says("makes 44 times as many", 64 * alone_ms / together_ms)
assert together_ms < 1.5 * alone_ms
assert round(step(small, h100, 1, 64, 1024), 2) == 7.34
fastest_ms = step(llama, h100, 2, 1, 0), step(llama_fp8, h100_fp8, 2, 1, 0)
says("read 6,700 GB a second", 2 * h100["bandwidth_gb_per_s"])
says("21.1 ms for each token in bf16, and 10.5 ms", *fastest_ms)
says("at most 47 and 95 tokens", 1000 / fastest_ms[0], 1000 / fastest_ms[1])
says("a token | 21.1 | 10.5 |", *fastest_ms)

says("does 989 in bf16 and 1,979", h100["tflops"], h100_fp8["tflops"])
assert round(prefill(small, h100, 1, 4096), 1) == 66.3
ttft_ms = prefill(llama, h100, 2, 8000), prefill(llama_fp8, h100_fp8, 2, 8000)
says("1,130 trillion FLOPs", 2 * llama["billion_parameters"] * 8)
says("least 571 ms in bf16, and 285 ms", *ttft_ms)
says("in ms | 571 | 285 |", *ttft_ms)
for model, gpu in ((small, h100), (llama, h100), (llama_fp8, h100_fp8)):
    says("also crosses at 295 tokens", roofline.crossing_tokens(model, gpu, 2))


def bound_ms(run: pd.Series) -> float:
    return step(all_fp8, h100_fp8, run.gpus, run.users, run.tokens_each)


two, four, eight = (show.published_run(gpus, 4) for gpus in (2, 4, 8))
says("is 10.7 ms, and they measured 17.4 ms", bound_ms(two), two.itl_ms)
assert all(6 < run.itl_ms - bound_ms(run) < 7 for run in (two, four, eight))
says("only 1.9 times as fast", two.itl_ms / eight.itl_ms)
compared = show.against_published(step, prefill).rows
assert len(COMPARED) == 6
says("ITLs are 1.6 to 3.1 times", compared["ITL ratio"].min(), compared["ITL ratio"].max())
few = compared[compared.Users == 4]["TTFT ratio"]
says("are 2.8 to 3.7 times", few.min(), few.max())
says("the TTFT was 13 to 16 times", *compared["TTFT ratio"][compared.Users == 64])
timed = h100_steps("bf16").query("decode_requests == 0 and prefill_tokens == 4096")
timed_ms = timed.query("prefill_cached_tokens == 0").step_ms.median()
says("ran at 61% of", prefill(small, h100, 1, 4096) / timed_ms)
assert [roofline.fewest_gpus(llama, h100, 40, 4000, 7, limit) for limit in (30, 20)] == [4, 8]
assert (fit(llama, h100, 4, 4000), round(step(llama, h100, 4, 40, 4000), 1)) == (114, 14.4)

mixture = load_model("Qwen3-235B-A22B")
qwen_sheet = show.model_sheet("Qwen3-235B-A22B", "fp8")
says("128 experts in each layer, and each token chooses 8", qwen["experts"], qwen["chosen"])
says(
    "235 billion parameters, 22 billion are active",
    mixture.total_params / 1e9,
    mixture.active_params / 1e9,
)
assert fit(qwen_sheet, h100, 2, 2048) == 0 < fit(qwen_sheet, h100, 4, 2048)
says("needs 31% of", mixture.active_params / shape.total_params)
says("reads 22 GB of", roofline.weights_read_gb(**qwen, tokens=1))
says("choose 87% of", roofline.weights_read_gb(0, 1, 128, 8, 32))
quiet, busy = (show.published_run(4, n, 1024, "Qwen3-235B-A22B") for n in (4, 64))
says("was 30.3 ms and Llama's was 19.5", busy.itl_ms, show.published_run(4, 64).itl_ms)
corner = roofline.crossing_tokens(qwen_sheet, h100_fp8, 4)
says("near 3,100 tokens", round(corner * mixture.total_params / mixture.active_params, -2))
quiet_gb = roofline.weights_read_gb(**qwen, tokens=4)
quiet_gb += roofline.cache_gb(qwen_sheet, 4 * quiet.tokens_each)
says("was 4.5 ms and the ITL was 13.4 ms", roofline.read_ms(quiet_gb, h100, 4), quiet.itl_ms)
says("dense 70-billion model needs 143", 70, prefill(llama_fp8, h100_fp8, 4, 8000))

start = {"alpha": 1.52, "floor": 304, "model": "Llama 70B, FP8", "node": "2 × H100"}
tries("Lower α to 1.2", alpha=1.2)
usual, heavy = picked(**start), picked(**start | {"alpha": 1.2})
says("fall from 201 to 156", usual.users, heavy.users)
for pick in (usual, heavy):
    says("stays at 21.7 ms", pick.step_ms(pick.users))
tries("lower the floor to 32", floor=32)
short = picked(**start | {"floor": 32})
assert short.arithmetic_ms(short.users) > 0.9 * short.reading_ms(short.users)
tries("pick 1 × H200", node="1 × H200")
h200 = picked(**start | {"node": "1 × H200"})
says("holds 163 users", h200.users)
assert h200.gpu["tflops"] == usual.gpu["tflops"] and h200.step_ms(1) > usual.step_ms(1)
tries("pick Qwen 32B", model="Qwen 32B, bf16")
tries("then Qwen 30B MoE", model="Qwen 30B MoE, bf16")
dense, moe = (picked(**start | {"model": f"Qwen {size}, bf16"}) for size in ("32B", "30B MoE"))
assert round(dense.step_ms(1) / moe.step_ms(1)) == 10
assert abs(dense.step_ms(dense.users) - moe.step_ms(moe.users)) < 0.1

says("serve only 3 of", fit(llama, h100, 2, 4000))
says("needs 1.3 GB", roofline.cache_gb(llama, 4000))
says("GPUs hold 57 users", fit(llama_fp8, h100, 2, 4000))
says("and 52 GB of cache", roofline.cache_gb(llama, 40 * 4000))
says("at least 18.4 ms", step(llama_fp8, h100, 2, 40, 4000))
says("the bound to 9.2 ms", step(llama_fp8, h100, 4, 40, 4000))
crowd = show.published_run(2, 64)
says("took 7 ms more", two.itl_ms - bound_ms(two))
says("and 16 ms more", crowd.itl_ms - bound_ms(crowd))
says("at 7 ms with few users, and 16 ms", *(run.itl_ms - bound_ms(run) for run in (two, crowd)))

giant = show.model_sheet("Llama-3.1-405B", "fp8")
assert 80 < fit(giant, h100, 8, 4000) < 90 and round(giant["kv_bytes_per_token"], -5) == 500_000
says("× 72.7 ≈ 582", usable_gb, 8 * usable_gb)
says("≈ 15.1 |", step(giant, h100, 8, 1, 0))
says("≈ 0.205 |", prefill(giant, h100_fp8, 8, 4000) / 1000)

exact = Deployment(shape, load_gpu("H100"), 2, precision="fp8")
says("finds 108 users", memory_of(exact).requests_that_fit(2048))
says("that 2.1 billion of", shape.embedding_params / 1e9)
says("takes 1.5% off", shape.head_params / shape.total_params)
says(
    "78% of the peak bandwidth and 66%",
    fitted.SHARED["bandwidth_share"],
    fitted.SHARED["dense_flops_share"],
)
share_a_token = 2 * work_of(exact).pair_flops / 2 / (2 * shape.total_params)
says(
    "adds 7% to the FLOPs at 8,000 tokens, and 93% at 100,000",
    8000 * share_a_token,
    8000,
    100_000 * share_a_token,
    100_000,
)
says("One GiB is 1.074 GB", GIB / 1e9)
runs = [show.published_run(2, n, LONG) for n in (16, 32, 64)]
whole_tokens = LONG + runs[0].output_tokens
says("of 8,295 tokens", whole_tokens)
says("formula holds 55 users", fit(all_fp8, h100, 2, whole_tokens))
says("formula gives 27", fit(llama_fp8, h100, 2, whole_tokens))
says(
    "from 1.3 s with 16 users to 6.5 s with 32, and to 59 s with 64",
    *(figure for run in runs for figure in (run.ttft_ms / 1000, run.users)),
)
for run in runs[1:]:
    says("ITL was 52.4 ms", run.itl_ms)
decoding_ms = runs[2].itl_ms * runs[2].output_tokens
says("at about 29", 64 * decoding_ms / (decoding_ms + runs[2].ttft_ms))
