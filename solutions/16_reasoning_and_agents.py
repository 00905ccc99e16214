# %% [markdown]
# # 16 · What changes when outputs are long and prompts repeat?
#
# Your chat service runs well, and two launches are coming. One is a **reasoning model**, which
# writes out its thinking before it answers, so that its outputs are ten times as long. The other is
# an **agent**: a program that calls the model again and again, runs a tool after each call, and
# sends the whole story so far every time. A colleague plans to size both by counting tokens.
# Another has read that the best fleets split their nodes into two pools, and wants to do that
# first.
#
# You will size both launches, and decide about the split. This lesson takes about 125 minutes, in
# three sittings. Allow up to 200 if Python or the subject is new to you. It needs no earlier
# lesson.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math

import numpy as np
from IPython.display import display

from autograder import check, with_answers
from gpuplan.lessons import reasoning_and_agents as show
from gpuplan.widgets.predict import reveal

# %%
show.three_kinds()

# %% [markdown]
# Each bar is one request, measured in **tokens**, which are pieces of words. A server first reads
# the **prompt**, which is called **prefill**. It then writes the **output** one token at a time,
# which is called **decode**. An agent works on one job in a **session**, and each of its calls to
# the model is a **turn**. Notice that reasoning stretches the output, while the agent stretches the
# prompt, with text that has been sent before.
#
# ## First sitting: long outputs
#
# Our **node**, one serving copy of the model, runs the model Llama 70B on two H100 GPUs. The
# model's 70 billion numbers, its **weights**, are stored in **FP8**, a format of one byte each. We
# have estimated the node's speed from specifications, so a real one could take a third more or less
# time. We will rely on the ratios more than on the rates.
#
# A node works in steps, and each step gives one token to every running request. To write that
# token, the model looks back at what it has stored about all of the request's earlier tokens. That
# store is the **KV cache**, and our node has room in it for 221,552 tokens. (That is the figure
# from `gpuplan node`, which is 3% below the hand arithmetic of [lesson 14](14_spec_sheet.ipynb).)

# %%
show.memory_over_time()

# %% [markdown]
# A request holds its prompt from the start, adds to it in every step, and gives it all back at the
# end. The area of its shape is in **token-seconds**: holding 1,000 tokens for 30 seconds uses
# 30,000 of them. Compare the two green triangles.
#
# We promise that 97% of requests will get their first token within a second, and then a token every
# 50 ms on average. Those two times are the **TTFT** and the **ITL**, and the promise is the
# **SLO**. A node's **capacity** is the highest rate at which it keeps the SLO. In our chat traffic
# the mean prompt is 815 tokens and the mean output is 318, and the capacity is 4.0 requests/s.
# (Other lessons give that output as about 320.)
#
# **Predict.** Every output becomes ten times as long, and the prompts stay the same. How many times
# as many nodes will the same requests need?

# %%
chat, reasoning = show.chat(), show.chat(times=10)
times_as_many = show.capacity_rps(chat) / show.capacity_rps(reasoning)

predicted_times = ...
reveal(predicted_times, times_as_many, "times", tempting=show.TEMPTING_TIMES)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Capacity falls to 0.28 requests/s, so you need 14 times the nodes for 3.5 times the tokens.
#
# An output ten times as long makes the green triangle ten times as wide and ten times as tall, so
# its area grows a hundredfold. The cache fills up. After that a new request must wait for memory,
# even though the GPUs have arithmetic to spare.
#
# </details>
#
# We can find that limit without a simulator. If 5 customers enter a shop each minute and each stays
# 10 minutes, there are 50 inside on average. This is **Little's law**, and as lesson 06 showed, it
# holds for a cache too. If 2 requests arrive each second and each uses 30,000 token-seconds, then
# the cache holds 60,000 tokens on average.
#
# ### Task 1 · The rate that fills the cache
#
# The arrays `prompt_tokens` and `output_tokens` give the lengths of a sample of requests. Each
# request holds memory as in the picture above: it gets a token of output every `itl_ms`, and its
# prefill takes no time. Return the rate, in requests a second, at which such requests would hold
# `cache_tokens` on average.


# %%
def memory_limit_rps(
    cache_tokens: int, prompt_tokens: np.ndarray, output_tokens: np.ndarray, itl_ms: float
) -> float:
    """For example, a cache of 170_000 tokens, prompts of [500, 500], outputs of [1000, 3000] and
    an ITL of 20 ms give about 2.43.
    """
    ### BEGIN SOLUTION
    stay_s = output_tokens * itl_ms / 1000
    held_tokens = prompt_tokens + output_tokens / 2
    token_seconds = held_tokens * stay_s
    return cache_tokens / np.mean(token_seconds)
    ### END SOLUTION


# %%
check("reasoning_and_agents.memory_limit_rps")

# %% [markdown] tags=["worked"]
# Find the area of each request's shape. Its width is the stay, which is one ITL for each token of
# output. Its mean height is the prompt plus half of the output.
#
# In the example, the first request holds 1,000 tokens on average for 20 s, which is 20,000
# token-seconds. The second holds 2,000 for 60 s, which is 120,000. The mean is 70,000. By Little's
# law the cache holds the rate times that mean, so it is full at 170,000 / 70,000 ≈ 2.43 requests/s.
#
# The trap is to work with the mean request. An output of 2,000 tokens uses only 60,000
# token-seconds. Area grows with the square of the output, so the long outputs count for more.

# %% [markdown]
# With its cache full, our node takes about 35 ms for a step. Here is your formula on both kinds of
# traffic.

# %%
cache_tokens = show.cache_tokens(show.llama_node())
with with_answers():
    for name, traffic in {"Chat": chat, "Reasoning": reasoning}.items():
        prompts, outputs = traffic.lengths().to_numpy().T
        limit_rps = memory_limit_rps(cache_tokens, prompts, outputs, itl_ms=35)
        print(f"{name}: the cache would be full at {limit_rps:.2f} requests/s (formula)")

# %% [markdown]
# Chat would fill the cache at four times the node's capacity, so something else stops it first: the
# time that prompts spend waiting to be read. Reasoning fills it at 0.40 requests/s. Its capacity is
# lower still, because a few very long outputs sometimes run together, and room must be left for
# them.
#
# If memory is the limit, then more memory should help reasoning and do nothing for chat. Let us
# test that, along with three ways in which you could really get more.

# %%
show.more_memory()

# %% [markdown]
# Doubling the cache leaves chat where it was, and raises reasoning's capacity by 55%. The gain
# stops short of double because every step must read the whole cache, so a fuller cache makes the
# steps longer until they break the ITL. The cache's numbers usually take two bytes, so FP8 halves
# both its size and that reading, though you must check that the answers are still good. The H200 is
# a GPU with more memory, which it also reads faster. A node of four GPUs helps because it holds the
# weights once, where two smaller nodes hold them twice.
#
# The sliders show where memory takes over. No prompt is shorter than the **floor**, and a lower
# **α** makes very long prompts more common. Raise the floor to 1,024, and both lines drop at the
# left, where the prompts are most of the work. At the right they move much less. Then put the floor
# back and halve the cache: memory is then the limit for outputs only a little longer than chat's.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
from tools.course.witness import says, tries

node = show.llama_node()
says("room in it for 221,552 tokens", cache_tokens)
says("which is 3% below the hand", 1 - cache_tokens / (74.8e9 / (2 * 80 * 8 * 128 * 2)))
assert 0.3 < node.step_error < 0.37
chat_rps, reasoning_rps = show.capacity_rps(chat), show.capacity_rps(reasoning)
says(
    "the mean prompt is 815 tokens and the mean output is 318, and the capacity is 4.0",
    *(chat.prompts.mean, chat.outputs.mean, chat_rps),
)
token_times = (chat.prompts.mean + reasoning.outputs.mean) / (chat.prompts.mean + chat.outputs.mean)
says(
    "falls to 0.28 requests/s, so you need 14 times the nodes for 3.5 times",
    *(reasoning_rps, times_as_many, token_times),
)
assert show.TEMPTING_TIMES[0] == round(token_times, 1)
assert abs(node.step_ms(50, cache_tokens) - 35) < 1
chat_limit, reasoning_limit = (
    memory_limit_rps(cache_tokens, *each.lengths().to_numpy().T, 35) for each in (chat, reasoning)
)
assert round(chat_limit / chat_rps) == 4
says("Reasoning fills it at 0.40", reasoning_limit)
says("≈ 2.43 requests/s", memory_limit_rps(170_000, np.full(2, 500), np.array([1000, 3000]), 20))
plain, doubled, in_fp8, _, _ = show.more_memory().rows.itertuples()
assert abs(doubled.Chat / plain.Chat - 1) < 0.01
says("raises reasoning's capacity by 55%", doubled.Reasoning / plain.Reasoning - 1)
tries("Raise the floor to 1,024", floor=1024)
tries("halve the cache", cache=0.5)
(usual, *_), (longer, *_) = show.ceilings(1.52, 304, 1), show.ceilings(1.52, 1024, 1)
assert longer[0] / usual[0] < 0.4 and longer[-1] / usual[-1] > 0.75
assert 1 < show.ceilings(1.52, 304, 0.5).from_tokens / chat.outputs.mean < 1.2

# %% [markdown]
# ## Second sitting: prompts that repeat
#
# If you have restarted the notebook, run the cells above first.
#
# Every one of the agent's prompts opens with the same **system prompt**, which describes the tools.
# Within a session, each turn's prompt is the whole of the last one, with the model's output and the
# tool's result added to the end.
#
# A node need not read all that again. When a request finishes, its prompt can stay in the KV cache
# for as long as the memory is not needed. If a new prompt starts in the same way, prefill begins at
# the first token that differs. This is a **prefix cache**, and its **hit rate** is the share of all
# prompt tokens that it finds. Lesson 11 tried one on a single node. Here we look at how it forgets,
# and at a fleet of them.
#
# ### Task 2 · What a session reads
#
# A session has `turns` turns. Its first prompt is `system_tokens` plus `added_tokens` long, and
# each later prompt is the one before with `added_tokens` more. Return the tokens that are prefilled
# in the whole session, as a dict. `"no_cache"` is for a node with no prefix cache. `"with_cache"`
# is for one whose cache starts empty, and then keeps every prompt.


# %%
def session_prefill(system_tokens: int, added_tokens: int, turns: int) -> dict[str, int]:
    """For example, session_prefill(100, 10, 3) is {"no_cache": 360, "with_cache": 130}."""
    ### BEGIN SOLUTION
    prompt_tokens = system_tokens
    total_tokens = 0
    for _ in range(turns):
        prompt_tokens += added_tokens
        total_tokens += prompt_tokens
    return {"no_cache": total_tokens, "with_cache": prompt_tokens}
    ### END SOLUTION


# %%
check("reasoning_and_agents.session_prefill")

# %% [markdown] tags=["worked"]
# List the prompts. In the example they have 110, 120 and 130 tokens, and a node with no cache reads
# all 360. With the cache, the first turn reads 110 and each later turn reads only its 10 new
# tokens. Every token is then read exactly once, so the total is the length of the last prompt.
#
# For n turns, the first total is n × system + added × n(n + 1) / 2, and the second is system +
# added × n. One grows with the square of the turns, and the other in proportion to them. The trap
# is to multiply one prompt's length by the turns, when no two prompts have the same length.

# %% [markdown]
# We assume that our agent has a system prompt of 3,000 tokens and takes 20 turns, each of which
# adds about 1,000. With no cache, a session costs 270,000 tokens of prefill. With a perfect one it
# costs 23,000, which is a hit rate of 91%.
#
# A real cache has to forget. The usual rule is to drop whatever has gone unused for longest, which
# is called least recently used, or **LRU**. You will write one in miniature, in which a prompt is a
# string and each letter is a **piece** of 1,000 tokens, like a very large block in lesson 06.
#
# What is stored for a piece depends on everything before it, so the B of `"SAB"` is no use to
# `"SCB"`. We therefore give each piece a **name**, which is the whole prompt up to its end. The
# pieces of `"SAB"` are named `"S"`, `"SA"` and `"SAB"`.
#
# ### Task 3 · A cache that forgets
#
# The cache starts empty, and `prompts` arrive in order. A prompt's hits are its pieces that are in
# the cache, counted from the start up to the first that is missing. All its pieces are then stored,
# and count as just used. If the cache now has more than `capacity` pieces, it drops the least
# recently used until it has that many. Among pieces that were last used by the same prompt, the one
# nearest to that prompt's end goes first. Return a list of each prompt's hits.


# %%
def cache_hits(prompts: list[str], capacity: int) -> list[int]:
    """For example, cache_hits(["SAB", "SC", "SAB"], 3) is [0, 1, 2], because the second prompt
    pushes out the piece named "SAB".
    """
    ### BEGIN SOLUTION
    cache = []  # names, with the next to be dropped first
    hits = []
    for prompt in prompts:
        names = [prompt[: end + 1] for end in range(len(prompt))]
        found = 0
        for name in names:
            if name not in cache:
                break
            found += 1
        hits.append(found)

        for name in reversed(names):
            if name in cache:
                cache.remove(name)
            cache.append(name)
        while len(cache) > capacity:
            cache.pop(0)
    return hits
    ### END SOLUTION


# %%
check("reasoning_and_agents.cache_hits")

# %% [markdown] tags=["worked"]
# A list can remember the order of use. Move a name to the back whenever it is used, and drop names
# from the front. Count a prompt's hits before you store it.
#
# In the example, the list after the first prompt is SAB, SA, S. The second prompt finds S, and
# makes the list SAB, SA, SC, S. That is one too many, so SAB goes. The third prompt then finds S
# and SA.
#
# The trap is to store a prompt's pieces from its start. The start would then be dropped first, and
# the pieces after it would take up room although no prompt could reach them. Real servers free a
# request's memory from its end for the same reason.

# %% [markdown]
# How large must the cache be? Little's law answers again. Our agent's tools take about 15 seconds,
# so a node that serves one turn a second has 15 sessions waiting on tools. Besides the shared
# system prompt, a session has from 1 to 20 pieces of its own. Each has 10.5 pieces on average, so
# together they need about 158 pieces, or 158,000 tokens.

# %%
show.hit_rates(needed_pieces=15 * 10.5)

# %% [markdown]
# With half of that, most sessions are dropped before they come back, and most of the hits are on
# the system prompt. With a third more than 158, even the turns whose tools were slow find their
# sessions. The hit rate then passes our 91%, because the sessions share one system prompt. Twice
# the traffic needs twice the cache, so a hit rate that is good today can collapse as you grow.
#
# Now take a fleet. Every node has a cache of its own, and a **router** picks the node for each
# request. The usual router is **least-loaded**: it picks the node with the fewest unfinished
# requests.
#
# **Predict.** We send the agent's 8 turns a second to 10 of our nodes, with that router. Between
# them the caches have room for one copy of every session. What is the hit rate, in percent?

# %%
hit_rate = show.agent_fleet("least-loaded", nodes=10).hit_rate

predicted_percent = ...
reveal(predicted_percent, 100 * hit_rate, "%", tempting=show.TEMPTING_HIT_RATE)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It is 32%, and the system prompt alone accounts for 23 of those points. A turn has only one chance
# in ten of reaching the node that served the last one. On any other node it reads most of its
# session again and stores another copy, which pushes out somebody else's.
#
# </details>
#
# A **cache-aware** router looks at what each node holds. It cannot simply pick the node that has
# the most of the prompt, because that node may be far behind with its work.
#
# ### Task 4 · A router
#
# A node reads one piece at a time, all at the same speed, and takes prompts in the order that they
# came. Node `n` still has `queued[n]` pieces to read for earlier prompts, and `caches[n]` lists the
# names in its cache, which you may take as fixed. Return the number, from 0, of the node that would
# finish reading `prompt` soonest. In a tie, any of the best will do.


# %%
def choose_node(prompt: str, caches: list[list[str]], queued: list[float]) -> int:
    """For example, choose_node("SAB", [["S"], ["SA", "S"]], [0, 4]) is 0."""
    ### BEGIN SOLUTION
    pieces_until_done = []
    for cache, pieces_ahead in zip(caches, queued, strict=True):
        found = 0
        while found < len(prompt) and prompt[: found + 1] in cache:
            found += 1
        pieces_until_done.append(pieces_ahead + len(prompt) - found)
    return int(np.argmin(pieces_until_done))
    ### END SOLUTION


# %%
check("reasoning_and_agents.choose_node")

# %% [markdown] tags=["worked"]
# Put the queue and the cache into one unit, the pieces that a node must read before this prompt is
# done. That is its queue, plus the part of the prompt that it does not have.
#
# In the example, node 0 has no queue and lacks two pieces, which makes 2. Node 1 lacks only one,
# but has four queued, which makes 5. So node 0 wins, though it holds less of the prompt.
#
# The trap is to look at only one of the two. The queue alone scatters each session over the fleet.
# The cache alone sends everything to the first node that stored the system prompt.

# %%
with with_answers():
    display(show.routers(choose_node))

# %% [markdown]
# Once your router works, the table sets it beside three simpler ones. The two that ignore the
# caches get about half of its hits. The one that ignores the queues is far worse: the first node to
# store the system prompt wins every turn from then on.
#
# Here is the same idea in the full simulator, where the nodes also decode and running requests need
# the same memory. Nobody reads an agent's turns as they appear, so we allow a TTFT of 5 seconds.

# %%
show.agent_fleets()

# %% [markdown]
# With no cache the agent needs 25 nodes. Switching the cache on brings that only to 20, and the
# cache-aware router brings it to 10. For comparison, 2 nodes would carry as many chat requests.
#
# Those 10 nodes reach a hit rate of 76%, which is well short of the ideal. Running requests take
# room from the waiting sessions, and the router moves some turns to avoid a queue. So take an
# agent's hit rate from a replay of your own fleet. Keep spare nodes too: when a node fails, its
# sessions must all be read again.

# %% tags=["held"]
agent, ideal = show.AGENT, session_prefill(3000, 1000, 20)
says("a system prompt of 3,000 tokens and takes 20 turns", agent.system_tokens, agent.turns)
assert round(agent.results.mean + agent.output_tokens, -2) == 1000
says("a session costs 270,000 tokens", ideal["no_cache"])
says(
    "it costs 23,000, which is a hit rate of 91%",
    *(ideal["with_cache"], 1 - ideal["with_cache"] / ideal["no_cache"]),
)
toy_prompts = show.toy_turns(1).prompts
own_pieces = np.mean([len(prompt) - 3 for prompt in toy_prompts])
says("tools take about 15 seconds", agent.gap_s)
says("Each has 10.5 pieces", own_pieces)
says("they need about 158 pieces", agent.gap_s * own_pieces)
half, ample = (sum(cache_hits(toy_prompts, n)) / sum(map(len, toy_prompts)) for n in (79, 211))
assert half < 2 * 3 / (3 + own_pieces) and ample > 0.915
mean_prompt = agent.system_tokens + own_pieces * (agent.results.mean + agent.output_tokens)
assert 8 * agent.gap_s * mean_prompt < 10 * cache_tokens
says(
    "It is 32%, and the system prompt alone accounts for 23",
    *(hit_rate, 100 * agent.system_tokens / mean_prompt),
)
in_turn, shortest, most_cached, ours = show.routers(choose_node).rows.to_numpy()[:, 1:]
assert all(0.45 < other[0] / ours[0] < 0.55 for other in (in_turn, shortest))
assert most_cached[1] == 1 and ours[2] < shortest[2]
fewest = [show.fewest_nodes(setup) for setup in ("no cache", "least-loaded", "cache-aware")]
says("needs 25 nodes. Switching the cache on brings that only to 20", *fewest[:2])
says("router brings it to 10. For comparison, 2 nodes", fewest[2], math.ceil(8 / chat_rps))
says("reach a hit rate of 76%", show.agent_fleet("cache-aware", 10).hit_rate)

# %% [markdown]
# ## Third sitting: two pools
#
# If you have restarted the notebook, run the cells above first.
#
# So far every node has done both jobs, and we will call that a plain fleet. In a **split** fleet,
# also called disaggregated, one **pool** of nodes only prefills. It sends each prompt's KV cache
# over the network to a second pool, which only decodes.

# %%
show.plain_and_split()

# %% [markdown]
# On the plain node, everyone who is decoding waits while the new prompt is read. The decode node
# never reads a prompt, so its steps stay short and even. Sending the cache takes about 7 ms here,
# on an assumed 400 Gbit/s link for each GPU.
#
# The split removes no work, and it has a price: an idle node in one pool cannot help the other,
# which gives up some of lesson 05's gain from sharing work. So you must choose each pool's size.
#
# ### Task 5 · Divide the fleet
#
# You have `nodes` nodes, and each pool needs at least one. A prefill node reads
# `prefill_tokens_per_s`, and a decode node writes `decode_tokens_per_s`. The mean request has
# `prompt_tokens` and `output_tokens`, and a share `hit_rate` of the prompt tokens is found in the
# prefix cache. Divide the nodes so that the fleet can keep up with the highest rate of requests.
# Return a dict of the `"prefill_nodes"` and that `"rate_rps"`.


# %%
def choose_pools(
    nodes: int,
    prompt_tokens: float,
    hit_rate: float,
    output_tokens: float,
    prefill_tokens_per_s: float,
    decode_tokens_per_s: float,
) -> dict[str, float]:
    """For example, choose_pools(5, 2000, 0.25, 400, 12_000, 2_800) is
    {"prefill_nodes": 2, "rate_rps": 16}.
    """
    ### BEGIN SOLUTION
    prefill_node_rps = prefill_tokens_per_s / (prompt_tokens * (1 - hit_rate))
    decode_node_rps = decode_tokens_per_s / output_tokens
    best = {"prefill_nodes": 0, "rate_rps": 0}
    for prefill_nodes in range(1, nodes):
        decode_nodes = nodes - prefill_nodes
        rate_rps = min(prefill_nodes * prefill_node_rps, decode_nodes * decode_node_rps)
        if rate_rps > best["rate_rps"]:
            best = {"prefill_nodes": prefill_nodes, "rate_rps": rate_rps}
    return best
    ### END SOLUTION


# %%
check("reasoning_and_agents.choose_pools")

# %% [markdown] tags=["worked"]
# Turn each node's speed into requests a second. In the example a request has 1,500 tokens to read,
# so a prefill node handles 8 requests/s. A decode node handles 2,800 / 400 = 7.
#
# Every request passes through both pools, so the slower pool sets the rate. Two prefill nodes and
# three decode nodes handle 16 and 21, which gives 16. Three and two handle 24 and 14, which gives
# 14. There are few divisions, so try them all.
#
# The trap is to divide the nodes as the tokens divide. Prompts are five sixths of the tokens here,
# yet they need under half of the nodes, because reading is much quicker than writing.

# %% [markdown]
# On chat, one of our nodes can read about 12,500 tokens a second, or write about 4,000 if it does
# nothing else. Set your answer for 8 nodes beside a simulation of every division.

# %%
with with_answers():
    pools = choose_pools(8, 815, 0, 318, 12_500, 4_000)
    print(f"{pools['prefill_nodes']} prefill nodes, {pools['rate_rps']:.0f} requests/s (formula)")
show.split_ratios(nodes=8)

# %% [markdown]
# The best split carries 11% more than the plain fleet, and every other split carries less. Your
# formula picks the same division, but it leaves out queues, so its rates are too high. For the
# split of 3 + 5 it allows 46 requests/s and the simulator only 31, because prompts must not wait
# long if they are to meet the TTFT. (The plain fleet carries about 30% more than eight times one
# node's capacity, since the router can steer requests round a node that is busy. Lesson 05's fleet
# gained only a tenth, so measure this for your own node.)
#
# **Predict.** Now give the 8 nodes the reasoning traffic, and choose the best split for it. What
# percentage of the plain fleet's capacity does it have?

# %%
gain = show.fleet_capacities(8, output_times=10).gain

predicted_share = ...
reveal(predicted_share, 100 * gain, "%", figure=show.when_it_pays(), tempting=show.TEMPTING_SHARE)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It has 86%. Reasoning is limited by memory, and prefill is a tiny part of its work. Even one
# prefill node stands mostly idle, and it takes an eighth of the fleet's cache away from the
# outputs.
#
# The table shows the case that splitting was made for. If the SLO allows an ITL of only 25 ms, a
# plain node must keep its load low so that prompts seldom interrupt. There the split fleet carries
# 2.6 times as much. A small fleet loses, because whole nodes cannot match the ratio of the work.
#
# </details>
#
# Before you split a fleet, then, ask three questions. Are prompts what breaks your ITL? Is the
# fleet large enough to divide well, with a spare for each pool? Will the mix of prompts and outputs
# hold still? Our simulator leaves out some of the costs of moving caches, so treat a small gain as
# none, and load test a large one.

# %% tags=["held"]
from gpuplan.plan.cross_check import work_check
from gpuplan.simulator.split import CacheSize, Link

link = Link(CacheSize(token_bytes=2 * 80 * 8 * 128 * 2))
says("about 7 ms here, on an assumed 400 Gbit/s", 1000 * link.transfer_s(2000, 2), link.gbit_per_s)
eight = show.fleet_capacities(8)
prefill_s = work_check(chat, chat_rps, 2).prefill_gpu_s / 2
says("read about 12,500 tokens a second", chat.prompts.mean / prefill_s)
assert abs(eight.split_rps[-1] * chat.outputs.mean / 4000 - 1) < 0.03
assert pools["prefill_nodes"] == np.argmax(eight.split_rps) + 1
assert pools["rate_rps"] > max(eight.split_rps)
says("The best split carries 11% more", eight.gain - 1)
assert sorted(eight.split_rps)[-2] < eight.plain_rps > 8 * chat_rps
says("allows 46 requests/s and the simulator only 31", 3 * 12_500 / 815, eight.split_rps[2])
assert abs(eight.plain_rps / (8 * chat_rps) - 1.3) < 0.03
says("It has 86%", gain)
assert max(show.fleet_capacities(8, output_times=10).split_rps) * prefill_s < 0.2
says("carries 2.6 times as much", show.fleet_capacities(8, itl_ms=25).gain)
assert show.fleet_capacities(3).gain < 0.9

# %% [markdown]
# ## Your recommendation
#
# Chat peaks at 40 requests/s, with the usual SLO. After the launches, a twentieth of those requests
# will go to the reasoning model, and the agent will add 8 turns a second. In about 150 words, tell
# your colleagues how many nodes each kind of traffic needs before any margin, and what to build
# first.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Sizes reasoning from its capacity, says why counting tokens fails, and names a remedy |
# | 1 | Sizes the agent, and says what that figure depends on |
# | 1 | Decides about the split, and says what would change the decision |
# | 1 | Says which figures are estimated or assumed, and how to test them |

# %% [markdown] manual="two_launches" points=4
# **Your answer: the two launches**
#
# ### BEGIN SOLUTION
# The 38 requests/s that remain in chat need at most 10 nodes, at 4.0 each. The 2 that move to
# reasoning need 8 more, at 0.28 each. Counting tokens would give them 2, but a long output holds
# more memory for longer, so the cache fills first. An FP8 cache would bring those 8 down to 4, if
# the answers stay good.
#
# The agent needs 10 nodes with a cache-aware router, and 20 with the one that we have. Build that
# router first.
#
# I would not split. It gains 11% on chat, which a second spare would use up, and it loses on
# reasoning. I would look again if we promised an ITL near 25 ms.
#
# The step times are estimated, and the agent's sessions are assumed. Before ordering, we should
# load test one node on real reasoning outputs, and replay real sessions to measure the hit rate.
# Slower tools would need more cache.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It divides each rate by that traffic's own capacity, explains the gap from
# the token count, and prices a remedy (first row). It gives the agent's fleet with and without the
# router (second). It weighs the split's gain against its cost, and names the SLO that would reverse
# the decision (third). It ends with a test for each doubtful input (fourth).
#
# **A weak answer.**
#
# > Reasoning requests have 3.5 times the tokens, so they need 2 nodes. The agent's prompts are 91%
# > cached, so it is about as cheap as chat and needs 2 or 3. We should split the fleet, since that
# > is 11% faster and is what the large providers do.
#
# **What it misses.** It sizes reasoning by tokens and never mentions memory (0 of 1). It takes the
# ideal hit rate for granted, with no router and no limit on the cache (0 of 1). It applies chat's
# gain to all the traffic, and gives no condition (0 of 1). It proposes no test (0 of 1).

# %% tags=["held"]
says("in chat need at most 10 nodes", math.ceil(38 / chat_rps))
says("need 8 more, at 0.28 each", math.ceil(2 / reasoning_rps), reasoning_rps)
says("Counting tokens would give them 2", math.ceil(2 * token_times / chat_rps))
says("down to 4, if", math.ceil(2 / in_fp8.Reasoning))

# %% [markdown]
# ## Two interview questions
#
# Answer each one aloud, with paper and no calculator, before you open its folds.
#
# ### Question 1 · A model that thinks
#
# > "We serve 10 requests a second, with prompts of 1,000 tokens and outputs of 400. We are moving
# > to a reasoning model of the same size, whose outputs are 4,000. A node has cache for 250,000
# > tokens, and gives each user a token every 30 ms. What happens to the fleet?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "Memory becomes the limit. A request will stay for two minutes, so by Little's law 1,200 are
# running at once. Each holds 3,000 tokens on average, which makes 3.6 million, or 15 nodes with
# every cache full. Today the same sum comes to less than one node.
#
# "Fifteen is the least that it can be. Outputs vary, the long ones count for far more, and a cache
# cannot run full. I would ask for the spread of the outputs, and expect two or three times as many.
#
# "Then I would buy memory before arithmetic: an 8-bit cache, GPUs with more memory, or more GPUs in
# each node. I would also ask whether we can put a limit on the thinking."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Draw the rectangle with the triangle on top, and say that the cache pays for its area.
#
# | Step | Arithmetic |
# |:--|:--|
# | A request's stay, in seconds | 4,000 × 0.03 = 120 |
# | Requests running at once | 10 × 120 = 1,200 |
# | Tokens that each holds, on average | 1,000 + 4,000 / 2 = 3,000 |
# | Nodes, with every cache full | 1,200 × 3,000 / 250,000 = 14.4, so 15 |
# | The same for today's outputs | 10 × 12 × 1,200 / 250,000 ≈ 0.58 |
#
# </details>
# <details><summary><b>Follow-up: "Why does the spread of the outputs matter?"</b></summary>
#
# The triangle's area goes with the square of the output. Suppose that nine outputs in ten have
# 1,000 tokens and the tenth has 31,000. The mean is still 4,000, but the mean request now uses
# 1,575,000 token-seconds where it used 360,000. That is over four times the memory.
#
# </details>
#
# ### Question 2 · An agent, and a split
#
# > "Our coding agent sends 20 turns a second. Prompts average 20,000 tokens, of which 1,000 are
# > new, and tools take 30 seconds. A node reads 12,500 tokens a second and caches 250,000. The work
# > is nearly all prefill, so should we give prefill a pool of its own?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "I would fix the caching first. Reading every prompt in full keeps 32 nodes busy, and reading only
# the new tokens takes under 2.
#
# "To get that, each turn must be routed to the node that has its session, and the session must
# still be there. With 600 sessions waiting on tools, that is 12 million tokens, or 48 nodes' worth
# of cache. GPUs are too dear to buy as storage, so I would move waiting sessions to the server's
# ordinary memory, and copy them back when they return.
#
# "After that, I would split only if the prompts that are left still break the ITL, and only after a
# load test."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Work out both ends of the range, and then what it takes to reach the good end.
#
# | Step | Arithmetic |
# |:--|:--|
# | Nodes to read everything | 20 × 20,000 / 12,500 = 32 |
# | Nodes to read what is new | 20 × 1,000 / 12,500 = 1.6 |
# | Sessions waiting on a tool | 20 × 30 = 600 |
# | Nodes' worth of cache to keep them | 600 × 20,000 / 250,000 = 48 |
# | One session's cache in GB, for Llama 70B | 20,000 × 0.00033 = 6.6 |
# | Seconds to copy it back, at an assumed 50 GB/s | 6.6 / 50 ≈ 0.13 |
# | Seconds to read it again | 20,000 / 12,500 = 1.6 |
#
# A shared system prompt is stored once on each node, so ask how much of the 20,000 it is.
#
# </details>
# <details><summary><b>Follow-up: "Hits fell from 95% to 90%. Do we care?"</b></summary>
#
# Yes. The work is in the misses, and they have gone from 5% to 10%, so prefill has doubled. Look
# for a change near the start of the prompt, such as a time stamp, or for tools that have become
# slower.
#
# </details>
#
# ## Summary
#
# - A request's use of memory is an area, and the output's part of it grows with the square of the
#   output. Little's law turns the mean area into the highest rate that a cache allows.
# - An agent's prompts are mostly repeats. To skip them, the cache must keep each session until its
#   next turn, and the router must send the turn to that cache.
# - Splitting pays when prompts break a tight ITL, in a fleet that is large enough to divide well.
#   Size each pool by the time that its work takes.
#
# | Llama 70B on two H100s, simulated | Limited by | Nodes for 8 requests/s | Try first |
# |:--|:--|--:|:--|
# | Chat | Time in steps and queues | 2 | A split, if the ITL is tight |
# | Reasoning | Memory for the outputs | 29 | More cache |
# | Agent | Prefill, and memory to avoid it | 10 to 25 | A cache-aware router |
#
# The first two counts divide by one node's capacity. That is cautious, since a fleet with a good
# router carries somewhat more.
#
# At work, `gpuplan simulate` replays your own log with `--prefix-cache --routing cache-aware`, or
# with `--prefill-nodes`, and `gpuplan compare` says whether a split would pay.
#
# **Further reading.** Zheng and others, "SGLang" (NeurIPS 2024), keep prefixes in a tree with LRU
# eviction. Qin and others, "Mooncake" (FAST 2025), route by cache and queue, and keep caches
# outside the GPUs. Zhong and others, "DistServe" (OSDI 2024), and Patel and others, "Splitwise"
# (ISCA 2024), make the case for two pools.
#
# Next, [lesson 17](17_rent_or_reserve.ipynb) puts a price on a token.

# %% tags=["held"]
says("| Memory for the outputs | 29 |", math.ceil(8 / reasoning_rps))
says("| 10 to 25 |", fewest[2], fewest[0])
uneven, even = np.array([1000] * 9 + [31_000]), np.array([4000])
says(
    "now uses 1,575,000 token-seconds where it used 360,000",
    *(1 / memory_limit_rps(1, 1000, outputs, 30) for outputs in (uneven, even)),
)
