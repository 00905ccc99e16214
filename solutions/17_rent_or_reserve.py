# %% [markdown]
# # 17 · What should a token cost?
#
# Your assistant is busy in office hours and quiet at night. Finance has three quotes on the table.
# You can **reserve** GPUs for a year at \$2.50 an hour each, and pay for every hour. You can
# **rent** them when you want them, at \$4. Or you can run none at all, and pay a provider by the
# token for the use of its **API**. Finance asks which is cheapest, and what a million tokens will
# cost.
#
# You will price a token, choose how many GPUs to reserve, and write the program that rents the
# rest. This lesson takes about 115 minutes, in three sittings. Allow up to 185 if Python or the
# subject is new to you. It needs no earlier lesson. Every price in it is assumed, as of January
# 2027, so use your own quotes at work.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math
from collections.abc import Callable

import numpy as np
from IPython.display import display

from autograder import check, with_answers
from gpuplan.lessons import rent_or_reserve as show
from gpuplan.widgets.predict import reveal

# %%
week = show.practice_week()
show.one_day(week.needed)

# %% [markdown]
# A **node** is one serving copy of the model, with its GPUs. The jagged line is the number of nodes
# that the traffic needs. You pay for the whole rectangle under the reservation, and pay a higher
# price for the orange part above it. Notice that raising the reservation shrinks the orange and
# grows the grey. Whatever you choose, the bill is for time, and the tokens have to cover it.
#
# ## First sitting: the price of a token
#
# Our node runs the model Llama 70B on two H100 GPUs, so it costs \$5 an hour reserved and \$8
# rented. The model's 70 billion numbers, its **weights**, are stored in **FP8**, a format of one
# byte each. We have estimated the node's speed from specifications.
#
# A request's **prompt** and **output** are counted in **tokens**, which are pieces of words. Price
# lists call the prompt's tokens the **input**. A node works in steps. It can read a whole prompt in
# one step, which is **prefill**. It writes an output at one token a step, which is **decode**, but
# many requests share each step. Those requests are the **batch**.
#
# **Predict.** The model does the same arithmetic for a token of input as for a token of output.
# The node never pauses, and runs the largest batch that still gives each user a token every 50 ms.
# How many times as much of its time does an output token take?

# %%
chat = show.chat()
request = show.mean_request(chat)
ratio = request.output_token_ms / request.input_token_ms

predicted_times = ...
reveal(
    predicted_times,
    ratio,
    "times",
    digits=1,
    figure=show.batches(chat),
    tempting=show.TEMPTING_RATIO,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It takes 3.8 times as much. Every step must fetch all of the model's weights from memory, and with
# its overheads it takes 18 ms however few tokens it has. A prompt brings hundreds of tokens to
# share that wait. In decode each request brings only one, and the step must also fetch what the
# model has stored about each request's earlier tokens.
#
# A larger batch shares the wait more widely, but it makes every step longer, and users notice slow
# replies. That is why providers charge several times as much for output as for input.
#
# </details>
#
# ### Task 1 · From time to money
#
# A node has `gpus` GPUs, each at `usd_per_gpu_hour`. Reading a prompt of `prompt_tokens` takes
# `prefill_ms` of its time. A decode step for `batch` requests takes `step_ms`. The node does such
# work for a share `used_share` of the time that you pay for, and the rest is wasted.
#
# The tokens must cover the whole bill, each in proportion to the time that it takes. Return a dict
# of the dollars for a million `"input"` tokens and for a million `"output"` tokens.


# %%
def token_prices(
    gpus: int,
    usd_per_gpu_hour: float,
    prompt_tokens: float,
    prefill_ms: float,
    batch: int,
    step_ms: float,
    used_share: float,
) -> dict[str, float]:
    """For example, token_prices(2, 1.8, 1000, 100, 50, 25, 0.5) is {"input": 0.2, "output": 1}."""
    ### BEGIN SOLUTION
    used_ms_per_hour = 3600 * 1000 * used_share
    usd_per_ms = gpus * usd_per_gpu_hour / used_ms_per_hour
    input_token_ms = prefill_ms / prompt_tokens
    output_token_ms = step_ms / batch
    return {
        "input": 1_000_000 * input_token_ms * usd_per_ms,
        "output": 1_000_000 * output_token_ms * usd_per_ms,
    }
    ### END SOLUTION


# %%
check("rent_or_reserve.token_prices")

# %% [markdown] tags=["worked"]
# First price the node's time. In the example it costs \$3.60 an hour, and only 1,800 of the hour's
# seconds are used. Each used second must therefore earn \$0.002.
#
# Then find the time for each kind of token. An input token takes 100 / 1,000 = 0.1 ms, so a million
# take 100 seconds and cost \$0.20. A step of 25 ms writes 50 tokens, so an output token takes 0.5
# ms. A million take 500 seconds and cost \$1.
#
# The trap is to charge an output token for the whole step. Its user does wait 25 ms for it, but 49
# other users get a token in the same time. And wasted time raises the price, so divide by the
# share.

# %% [markdown]
# Our mean prompt has 815 tokens and takes 65 ms to read. Our mean output has 318, and a step for a
# batch of 99 takes 30 ms. A node that never paused would therefore charge \$0.11 for a million
# tokens of input, and \$0.42 for a million of output.
#
# No real fleet gets those prices. To answer promptly, a node must keep some time in hand. Its
# **capacity** is the highest rate at which it keeps the **SLO**, our promise that 97% of requests
# will get a first token within a second and then a token every 50 ms on average. Ours is 4.0
# requests/s. And a fleet that is reserved for the week's peak is mostly idle at night.
#
# In the code, `week` is the traffic that you saw at the start, and `request` is the service's mean
# request. Its `prices` shares an hourly bill among the tokens served, as you did in task 1.

# %%
mean_rps, peak_nodes = week.load_rps.mean(), week.needed.max()
ladder = {
    "Flat out, never idle": request.prices(usd_per_hour=5, rate_rps=request.flat_out_rps),
    "At capacity, all day": request.prices(usd_per_hour=5, rate_rps=4),
    "Reserved for the week's peak": request.prices(5 * peak_nodes, mean_rps),
}
show.price_ladder(ladder)

# %% [markdown]
# The same node gives prices that are over three times apart. Whenever you are quoted a cost for a
# token, ask how busy the nodes were taken to be. The largest loss is to the daily cycle, and
# renting can win some of that back.
#
# **Predict.** Over the week, the traffic needs 55 nodes at its peak, 27 on average and 9 at the
# least. Suppose that you know the need ahead, and rent whatever you have not reserved. How many
# nodes should you reserve?

# %%
best = show.cheapest_bill(week.needed)

predicted_nodes = ...
reveal(
    predicted_nodes,
    best.reserved,
    "nodes",
    figure=show.bills(week.needed),
    tempting=show.TEMPTING_NODES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Reserve 12, which is little more than the night needs. Think about one node at a time. Reserved,
# it costs \$5 in every hour. Rented, it costs \$8, but only in the hours when you need it. So
# reserving is cheaper only for a node that is needed for more than five eighths of the hours. That
# is the **break-even share**. Most of our nodes are needed only for the working day, which falls
# far short.
#
# Notice also that the curve is nearly flat just to the right of its lowest point. Reserving a few
# nodes too many costs very little.
#
# </details>
#
# ### Task 2 · Choose the reservation
#
# The array `needed` gives the nodes needed in each of some hours. One node costs `reserved_usd` an
# hour if it is reserved, and `on_demand_usd` if it is rented. You reserve a fixed number of nodes,
# and in each hour you rent any more that you need. Return a dict of the `"nodes"` to reserve for
# the lowest bill, and that bill's mean `"usd_per_hour"`.


# %%
def reserve(needed: np.ndarray, reserved_usd: float, on_demand_usd: float) -> dict[str, float]:
    """For example, reserve(np.array([2, 4, 4, 9]), 5, 8) is {"nodes": 4, "usd_per_hour": 30}."""
    ### BEGIN SOLUTION
    bills_usd = []
    for nodes in range(max(needed) + 1):
        rented = np.maximum(needed - nodes, 0)
        bills_usd.append(nodes * reserved_usd + np.mean(rented) * on_demand_usd)
    return {"nodes": int(np.argmin(bills_usd)), "usd_per_hour": min(bills_usd)}
    ### END SOLUTION


# %%
check("rent_or_reserve.reserve")

# %% [markdown] tags=["worked"]
# Price every reservation from none to the peak, and keep the cheapest. In the example, 4 reserved
# nodes cost \$20 an hour. The last hour needs 5 more, which is a mean of 1.25 rented nodes, or
# \$10. The bill is \$30.
#
# The break-even share gives the same answer with no search. The fourth node is needed in three
# hours of the four, which is more than five eighths, so reserve it. The fifth is needed in only
# one.
#
# The trap is to subtract the reservation from the mean need. A reserved node that stands idle at
# night cannot be saved up for the afternoon, so count the rented nodes hour by hour.

# %% tags=["held"]
from gpuplan.readers.gpus import load_gpu
from tools.course.witness import says, tries

says("for a year at $2.50 an hour", load_gpu("H100").usd_per_gpu_hour)
says("It takes 3.8 times as much", ratio)
says("it takes 18 ms however few", chat.node.step_ms(1))
step_ms = request.output_token_ms * request.batch
says("has 815 tokens and takes 65 ms", request.prompt_tokens, request.prefill_ms)
says(
    "has 318, and a step for a batch of 99 takes 30 ms",
    request.output_tokens,
    request.batch,
    step_ms,
)
flat_out = token_prices(
    2, 2.5, request.prompt_tokens, request.prefill_ms, request.batch, step_ms, 1
)
says("charge $0.11 for a million tokens of input, and $0.42", *flat_out.values())
lowest, at_capacity, all_reserved = ladder.values()
assert all(math.isclose(flat_out[kind], lowest[kind]) for kind in lowest)
says("Ours is 4.0 requests/s", show.capacity_rps(chat))
assert 3 < all_reserved["input"] / lowest["input"] < 3.5
assert all_reserved["input"] / at_capacity["input"] > at_capacity["input"] / lowest["input"]
says(
    "needs 55 nodes at its peak, 27 on average and 9 at the least",
    *(peak_nodes, week.needed.mean(), week.needed.min()),
)
assert show.TEMPTING_NODES[0] == round(week.needed.mean())
says("Reserve 12, which", reserve(week.needed, 5, 8)["nodes"])
assert math.isclose(reserve(week.needed, 5, 8)["usd_per_hour"], best.usd_per_hour)

# %% [markdown]
# ## Second sitting: nodes take time to start
#
# If you have restarted the notebook, run the cells above first.
#
# The best mix costs \$183 an hour, against \$275 for reserving the peak. But it assumed that you
# know the load ahead, and that a node serves the moment that you rent it.
#
# A new node must be found, fetch 70 GB of weights, and warm up. That delay is its **cold start**.
# We assume 20 minutes, and that you pay from the moment that you ask. The program that does the
# asking is an **autoscaler**. The plain kind looks at the load of the last ten minutes, adds a
# percentage to it as a **margin**, and asks for enough nodes to carry that.
#
# When the load is more than the ready nodes can carry, requests pile up. We count every request as
# missing the SLO until the pile has been cleared, which errs on the high side.
#
# **Predict.** Our load strays from its usual level for the time of day by less than 10%, nine times
# in ten. With a margin of 20%, what percentage of the week's requests does the plain autoscaler
# miss?

# %%
plain = show.autoscaled(margin=0.2)

predicted_percent = ...
reveal(
    predicted_percent,
    100 * plain.missed_share,
    "%",
    figure=[show.morning(plain), show.cold_starts()],
    tempting=show.TEMPTING_MISSED,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# It misses 17%, and it does so every day. The nodes that are ready were asked for on the strength
# of the load half an hour ago, and at its steepest the load grows by two thirds in half an hour.
# The pile of waiting requests then takes a long time to clear.
#
# The table shows what it would take to cure that with margin alone. A margin of 80% misses nothing,
# but it costs \$328 an hour, which is more than reserving the peak. A shorter cold start helps a
# great deal, and so does asking ahead of the load.
#
# </details>
#
# ### Task 3 · How far ahead to look
#
# The load is `load_rps` now, and it changes steadily by `rise_rps_per_minute`, which is negative if
# it is falling. You may set the size of the fleet now, and then not again for `interval_minutes`. A
# node that you add is ready `cold_start_minutes` later. A node that you give back is gone at once.
#
# Each node carries `capacity_rps`. Return the whole number of nodes to ask for now, counting those
# that you have. It must be the fewest that can carry the load at every moment until a later
# decision could bring you more. Use no margin.


# %%
def nodes_to_ask(
    load_rps: float,
    rise_rps_per_minute: float,
    cold_start_minutes: float,
    interval_minutes: float,
    capacity_rps: float,
) -> int:
    """For example, nodes_to_ask(100, 1, 15, 10, 4) is 32."""
    ### BEGIN SOLUTION
    minutes_ahead = interval_minutes + cold_start_minutes
    later_rps = load_rps + rise_rps_per_minute * minutes_ahead
    return math.ceil(max(load_rps, later_rps) / capacity_rps)
    ### END SOLUTION


# %%
check("rent_or_reserve.nodes_to_ask")

# %% [markdown] tags=["worked"]
# Ask how long you must live with this decision. In the example, your next chance to ask comes in 10
# minutes, and those nodes are ready 15 minutes after that. Until then you have no more nodes than
# you ask for now. In 25 minutes the load reaches 125 requests/s, which needs 31.25 nodes, so 32.
#
# The trap is to look only one cold start ahead. That fleet is large enough on arrival, and too
# small a minute later.
#
# A falling load is different, because giving nodes back takes no time. Its highest point is the
# present, so keep enough for that.

# %% [markdown]
# Now write an autoscaler of your own. Its rule for choosing the nodes is called its **policy**.
#
# ### Task 4 · A scaling policy
#
# In this task a step is ten minutes of the clock, so a day has 144. Before each step you choose
# `nodes`, the whole number that you will pay for in it. Only then does `run_step` tell you that
# step's load. Each node carries `capacity_rps`. One that you add is ready `cold_start_steps` steps
# later, which is always 2, and one that you give back is gone at once. The loop is written for you.
# `seen_rps` holds every load so far, starting with the whole of last week.
#
# The check tries your policy on two fixed weeks, from services of different sizes and opening
# hours. A **node-hour** is one node for one hour. In both weeks, the policy must:
#
# - miss at most 4% of the requests, and
# - pay for at most 1.5 times the node-hours that the load needed.
#
# It must then work on two new weeks, where the limits are 10% and 1.65 so that luck does not decide
# your mark. Many policies pass. In the notebook, the cell after the check draws yours on a practice
# week, so use it to see where you go wrong.


# %%
def scaling_policy(
    run_step: Callable,
    last_week_rps: np.ndarray,
    steps: int,
    capacity_rps: float,
    cold_start_steps: int,
) -> list[int]:
    """Set `nodes` in each step. For example, the plain autoscaler with no margin would use
    nodes = math.ceil(seen_rps[-1] / capacity_rps).
    """
    seen_rps = list(last_week_rps)
    asked = []
    for step in range(steps):
        ### BEGIN SOLUTION
        steps_ahead = cold_start_steps + 1
        yesterday_rps = seen_rps[-144 : -144 + steps_ahead]
        today_over_yesterday = seen_rps[-1] / seen_rps[-145]
        forecast_rps = max(yesterday_rps) * today_over_yesterday
        nodes = math.ceil(1.2 * forecast_rps / capacity_rps)
        ### END SOLUTION
        asked.append(nodes)
        seen_rps.append(run_step(step, nodes))
    return asked


# %%
check("rent_or_reserve.scaling_policy")

# %% [markdown] tags=["worked"]
# There are two separate risks. The daily cycle is large but can be foreseen, so meet it with a
# forecast. Chance is small but cannot be foreseen, so meet it with a margin.
#
# As in task 3, the nodes must carry the highest load of the coming three steps. Yesterday shows
# what those steps look like. If they brought 80, 95 and 110 requests/s, and today is running 5%
# above yesterday, the forecast is 115.5. A margin of 20% makes that 138.6, or 35 nodes.
#
# Extending the recent rise also works, with a margin of about 30%, as it is late to see the morning
# begin. The trap is to cover the morning with margin alone, which you then pay for all day.

# %%
with with_answers():
    display(show.week_of_policy(show.practice_trial().run(scaling_policy)))

# %% [markdown]
# A good policy misses next to nothing, and pays for about a quarter more node-hours than were
# needed. Your rule for the reservation still applies, but to the nodes that the policy holds. That
# means reserving 15 nodes, for a bill of \$229 an hour.
#
# So renting saves 17% against reserving the peak, where perfect knowledge promised 33%. The saving
# also depends on finding nodes to rent. With its margin the policy holds about 65 by day, so the
# provider must have some 50 free every morning, when its other customers want them too. And a
# policy that learns from yesterday will not foresee a launch or a news story.

# %% tags=["held"]
from autograder.exercises.rent_or_reserve.scaling import FRESH_LIMITS

says("costs $183 an hour, against $275", best.usd_per_hour, 5 * peak_nodes)
days_rps = week.load_rps.reshape(7, 144)
says("by less than 10%, nine times", np.quantile(abs(days_rps / days_rps.mean(axis=0) - 1), 0.9))
says("It misses 17%", plain.missed_share)
assert (plain.missed.reshape(7, 144)[:, 42:72].sum(axis=1) > 3).all()
usual_rps = days_rps.mean(axis=0)
assert abs(max(usual_rps[3:] / usual_rps[:-3]) - 5 / 3) < 0.03
wide = show.autoscaled(margin=0.8)
assert wide.missed_share == 0
says("it costs $328 an hour", show.cheapest_bill(wide.asked).usd_per_hour)
says("so 32", nodes_to_ask(100, 1, 15, 10, 4))
good = show.practice_trial().run(scaling_policy)
bill = show.cheapest_bill(good.asked)
assert good.missed_share < 0.002 and abs(good.cost_ratio - 1.25) < 0.01
says("reserving 15 nodes, for a bill of $229", *bill)
says(
    "saves 17% against reserving the peak, where perfect knowledge promised 33%",
    *(1 - each.usd_per_hour / (5 * peak_nodes) for each in (bill, best)),
)
assert abs(good.asked.reshape(7, 144).max(axis=1).mean() - 65) <= 3
says("the limits are 10% and 1.65", *FRESH_LIMITS)

# %% [markdown]
# ## Third sitting: or buy the tokens
#
# If you have restarted the notebook, run the cells above first.
#
# We can now answer finance. Share that bill among the week's tokens, and set the result beside the
# provider's quote for the same model.

# %%
own = request.prices(usd_per_hour=229, rate_rps=mean_rps)
api = {"input": 0.60, "output": 1.80}
show.price_ladder(ladder | {"Reserved and rented, with a good policy": own, "The API's quote": api})

# %% [markdown]
# A million tokens cost us \$0.30 as input and \$1.13 as output, which is well under the quote.
# Lesson 09's plan paid several times as much, because it paid all day for a peak far above its mean
# rate, and reserved room for growth and for a wrong forecast too. This fleet rents that room only
# when it needs it.
#
# But running a fleet has a **fixed cost** too, which does not shrink with the traffic. We
# assume \$25,000 a month, for an engineer's time and a spare node. The API has none.
#
# ### Task 5 · When the API stops being cheaper
#
# The mean request has `prompt_tokens` and `output_tokens`. The dicts `own` and `api` give the
# dollars for a million `"input"` and a million `"output"` tokens, on your nodes and at the API.
# Your own nodes also cost `fixed_usd_per_month`, and a month is 730 hours. Return the mean rate, in
# requests a second, at which the two cost the same. If there is no such rate, return `math.inf`.


# %%
def break_even_rps(
    fixed_usd_per_month: float, prompt_tokens: float, output_tokens: float, own: dict, api: dict
) -> float:
    """For example, a fixed 26_280, lengths of 1000 and 500, own prices of 0.5 and 1, and the API's
    of 1 and 2 give 10.
    """
    ### BEGIN SOLUTION
    input_saving_usd = prompt_tokens * (api["input"] - own["input"]) / 1_000_000
    output_saving_usd = output_tokens * (api["output"] - own["output"]) / 1_000_000
    saving_usd = input_saving_usd + output_saving_usd
    if saving_usd <= 0:
        return math.inf
    requests_per_month = fixed_usd_per_month / saving_usd
    return requests_per_month / (730 * 3600)
    ### END SOLUTION


# %%
check("rent_or_reserve.break_even_rps")

# %% [markdown] tags=["worked"]
# Price one request both ways. In the example it costs \$0.002 at the API and \$0.001 on your own
# nodes, so each request that you serve yourself saves \$0.001. It takes 26.28 million of them to
# pay the fixed \$26,280. A month has 2.628 million seconds, so that is 10 requests/s.
#
# The trap is to divide the fixed cost by the API's whole price, as if your own tokens were free.
# And if a request costs less at the API, more traffic only widens your loss. The division would
# give a negative rate there, so test for that case first.

# %%
show.api_or_own(request, fixed_usd=25_000, own=own, api=api)

# %% [markdown]
# Below a mean of 21 requests/s, the API is cheaper. We average 105, so our own fleet costs
# \$192,000 a month against the API's \$293,000. A provider can charge less than a small fleet costs
# because its many customers fill each other's quiet hours, and share one fixed cost. If its prices
# fell by 35%, it would beat us too.
#
# Our prices also belong to our traffic. The sliders price reserved nodes that average half of their
# capacity, much as ours would with no renting. No prompt is shorter than the **floor**, and a lower
# **α** makes very long prompts more common. Lower α to 1.2, and both of our prices pass the API's:
# a node must run much emptier to give those long prompts a first token in time. Then put α back,
# and make the outputs 10 times as long, as a reasoning model would. Long outputs fill the node's
# memory, so the batch shrinks and each output token costs over twice as much.

# %%
show.sliders(alpha, floor, api)

# %% tags=["held"]
says("cost us $0.30 as input and $1.13 as output", *own.values())
lengths = request.prompt_tokens, request.output_tokens
says("Below a mean of 21 requests/s", break_even_rps(25_000, *lengths, own, api))
own_usd, api_usd = 25_000 + 730 * bill.usd_per_hour, request.usd(api) * mean_rps * 730 * 3600
says(
    "We average 105, so our own fleet costs $192,000 a month against the API's $293,000",
    *(mean_rps, own_usd, api_usd),
)
says("If its prices fell by 35%", 1 - own_usd / api_usd)
tries("Lower α to 1.2", alpha=1.2)
tries("make the outputs 10 times as long", times=10)
usual, heavy = show.prices_at(1.52, 304, 1, 0.5), show.prices_at(1.2, 304, 1, 0.5)
assert all(usual[kind] < api[kind] < heavy[kind] for kind in api)
assert show.prices_at(1.52, 304, 10, 0.5)["output"] > 2 * usual["output"]
assert show.mean_request(show.chat(times=10)).batch < request.batch / 2

# %% [markdown]
# ## Your recommendation
#
# Reply to finance in about 150 words. What will a million tokens cost, how many nodes should you
# reserve, and should you use the API instead?
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Prices input and output separately, and says how busy the nodes are taken to be |
# | 1 | Gives a reservation, with the reason for it |
# | 1 | Counts the cold start in the saving from renting, and names a risk of renting |
# | 1 | Compares with the API, fixed cost included, and says what would reverse the choice |

# %% [markdown] manual="reply_to_finance" points=4
# **Your answer: reply to finance**
#
# ### BEGIN SOLUTION
# Over a whole week, idle time included, a million tokens will cost us about \$0.30 as input and
# \$1.13 as output, before our fixed cost. Output is dearer because it takes nearly four times as
# much of a node's time.
#
# We should reserve 15 nodes, and rent the rest each day. At these prices a node is worth reserving
# only if we hold it for five eighths of the hours, and the others are needed only by day.
#
# Nodes take 20 minutes to start, so we must rent ahead of the load, with a margin. That leaves a
# saving of 17% against reserving the peak. If the provider cannot guarantee 50 nodes each morning,
# I would give up that saving and reserve.
#
# With our fixed cost we will pay \$192,000 a month, against \$293,000 at the API. The API wins if
# traffic falls below 21 requests/s, or if its prices fall by 35%. Our node's speed is estimated, so
# we should load test it before we sign.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It gives two prices, and says that they include idle time (first row). Its
# reservation follows from the break-even share (second). It quotes the saving that a real policy
# gets, and says what to do if nodes cannot be had (third). It compares whole monthly bills, and
# gives two thresholds to watch (fourth).
#
# **A weak answer.**
#
# > Tokens cost us about \$0.20 a million, so the API is several times as dear. We need 27 nodes on
# > average, so we should reserve 27 and let an autoscaler add more when the load goes up. That will
# > save a third of the bill.
#
# **What it misses.** It blends input with output, at the price of a node that never pauses (0 of
# 1). It reserves the mean, without using either price (0 of 1). Its saving assumes that nodes start
# at once, and its autoscaler would miss every morning (0 of 1). It leaves out the fixed cost, and
# names nothing that would change the choice (0 of 1).

# %% [markdown]
# ## Two interview questions
#
# Answer each one aloud, with paper and no calculator, before you open its folds.
#
# ### Question 1 · Set a price
#
# > "We are going to sell this model by the token. A node costs \$18 an hour. It reads 25,000 tokens
# > a second, or it runs decode steps of 25 ms for 100 users. What should we charge?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "The node costs half a cent a second. A million input tokens take 40 seconds, which is 20 cents.
# It writes 4,000 tokens a second, so a million output tokens take 250 seconds, which is \$1.25.
#
# "That is for a node that never pauses. Keeping our latency promise might use two thirds of that
# speed, and over a day we might average half of the peak. On those guesses we use a third of what
# we pay for, so our cost is 60 cents for input and \$3.75 for output.
#
# "Staff and profit go on top. I would give a discount for work that can wait for the night, since
# those hours are paid for already."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Find the lowest possible price first, and then divide by the share of the time that is used.
#
# | Step | Arithmetic |
# |:--|:--|
# | Dollars a second | 18 / 3,600 = 0.005 |
# | A million input tokens, in dollars | 1,000,000 / 25,000 × 0.005 = 0.20 |
# | Output tokens a second | 100 / 0.025 = 4,000 |
# | A million output tokens, in dollars | 1,000,000 / 4,000 × 0.005 = 1.25 |
# | The share that is used | 2 / 3 × 0.5 ≈ 0.33 |
# | Our cost for input | 0.20 × 3 = 0.60 |
# | Our cost for output | 1.25 × 3 = 3.75 |
#
# </details>
# <details><summary><b>Follow-up: "What do we charge for faster replies?"</b></summary>
#
# More, and by more than the gain in speed. Shorter steps need a smaller batch, and most of a step
# is the fixed wait for the weights. If a batch of 20 takes 15 ms, the node writes about 1,330
# tokens a second. Replies come 1.7 times as fast, and each token costs three times as much.
#
# </details>
#
# ### Question 2 · Reserve or rent
#
# > "We need 20 nodes for ten hours of the night, 100 for eight hours of the day, and 50 for the
# > other six. Reserved nodes cost \$10 an hour and rented ones \$20. How many do we reserve?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "Reserve 50. Renting costs twice as much, so a node is worth reserving if we need it for more than
# half of the day. The first 50 are needed for 14 hours or more, and the other 50 for only 8.
#
# "That comes to \$20,000 a day, against \$24,000 for reserving all 100. But rented nodes must be
# started early and held with a margin. If that adds a quarter to the rent, half of the saving is
# gone.
#
# "So I would ask how long a cold start takes, how steep the morning is, and whether those 50 nodes
# are guaranteed to be there."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Draw the day as a staircase, and cut it into level layers. Decide on each layer separately.
#
# | Step | Arithmetic |
# |:--|:--|
# | The break-even share | 10 / 20 = 50% |
# | Nodes 21 to 50 are needed for | 14 / 24 ≈ 58% |
# | Nodes 51 to 100 are needed for | 8 / 24 ≈ 33% |
# | A day's reservation, in dollars | 50 × 24 × 10 = 12,000 |
# | A day's rent | 50 × 8 × 20 = 8,000 |
# | Reserving everything | 100 × 24 × 10 = 24,000 |
# | The mix, with a quarter more rent | 12,000 + 8,000 × 1.25 = 22,000 |
#
# </details>
# <details><summary><b>Follow-up: "Could we scale down to nothing at night?"</b></summary>
#
# Only if nobody is waiting for a reply. The first request would wait for a whole cold start, which
# is minutes. For a service that is nearly idle at night, send those few requests to an API.
#
# </details>
#
# ## Summary
#
# - A token costs the node's time that it takes, divided by the share of the paid time that is used.
#   Output costs more than input, because fewer tokens share each step.
# - Reserve a node if you will hold it for more than the break-even share of the hours, which is the
#   reserved price divided by the rented price.
# - An autoscaler must look ahead by its cold start plus the time until it next decides. Use a
#   forecast for the daily cycle, and a margin for chance.
# - An API is cheaper until you have enough requests for their savings to pay your fixed cost.
#
# | Llama 70B on two H100s, at our assumed prices | |
# |:--|--:|
# | A million tokens of input and of output, flat out | \$0.11 and \$0.42 |
# | The same over a whole week | \$0.30 and \$1.13 |
# | Nodes to reserve, when the peak needs 55 | 15 |
#
# At work, give `gpuplan plan` a week of your own traffic and a price for renting, with
# `--set price.on_demand_usd_per_gpu_hour=4`. It finds the mix, and replays an autoscaler on it.
#
# **Further reading.** Pope and others, "Efficiently Scaling Transformer Inference" (MLSys 2023),
# chart the cost of a token against its latency. Fu and others, "ServerlessLLM" (OSDI 2024), shorten
# cold starts. Choosing a reservation is a case of the newsvendor problem, which any textbook of
# operations research explains.

# %% tags=["held"]
says("| $0.11 and $0.42 |", *flat_out.values())
says("| $0.30 and $1.13 |", *own.values())
says("when the peak needs 55 | 15 |", peak_nodes, bill.reserved)
says("our cost is 60 cents", 100 * token_prices(1, 18, 25_000, 1000, 100, 25, 1 / 3)["input"])
quick, slow = (token_prices(1, 18, 1, 1, *step, 1)["output"] for step in ((20, 15), (100, 25)))
assert math.isclose(quick / slow, 3)
staircase = reserve(np.repeat([20, 100, 50], [10, 8, 6]), 10, 20)
says("Reserve 50. Renting", staircase["nodes"])
says("That comes to $20,000 a day", 24 * staircase["usd_per_hour"])
