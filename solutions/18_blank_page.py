# %% [markdown]
# # 18 · Can you do it all unprompted?
#
# Every lesson so far has told you which number to work out next. At work, nobody will. You will get
# a message from someone who is busy, a log, and a supplier's price list, and you will be asked what
# to order.
#
# That is this capstone. There is one task and one written defence, and no list of inputs. It draws
# on the core path of part one and on lesson 14. It takes about 120 minutes, in three sittings: one
# for the traffic, one for the machine, and one for the defence. Allow up to 190 if you need to look
# back at earlier lessons, as most people will.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
STUDENT_ID = ""  # in a class, put your id between the quotes: it gives you a service of your own

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from autograder import check
from autograder.capstone.brief import commission_notes
from autograder.capstone.traffic import log_for
from gpuplan import (
    SLO,
    InputError,
    choose_deployment,
    estimate_node,
    load_gpu,
    load_model,
    simulate,
)
from gpuplan.capacity.search import QUICK, find_capacity
from gpuplan.lessons import blank_page as show
from gpuplan.simulator.arrivals import random_arrivals
from gpuplan.slo import goodput

# %%
show.commission_flow()

# %% [markdown]
# You choose three things. The first is the GPU. The second is the **layout** of a node: how many of
# those GPUs share one copy of the model, and in what precision its weights are stored. The third is
# the number of nodes in the fleet.
#
# The check then does what the future would do. It runs your fleet in the simulator, on days that
# are not in your log, and asks two questions. Was the promise in your brief kept? And how much more
# did you spend than you needed to? A fleet that is far too large keeps any promise, so you must do
# well on both.
#
# ## First sitting: the brief and the log
#
# The service, its traffic and the prices are invented, and are drawn from your `STUDENT_ID`. Read
# the brief twice. Some of what it says does not matter, and not everything that matters is a
# number.

# %%
commission_notes(STUDENT_ID)

# %% [markdown]
# Here is the log that came with it. `arrival_s` counts the seconds since the midnight at which it
# begins.

# %%
log = log_for(STUDENT_ID)
print(f"{len(log):,} rows (synthetic)")
log.head(3)

# %% [markdown]
# Look at the traffic before you look at any GPU. In the notebook, add as many cells as you like.
# Finish this sitting by writing one sentence on the traffic that your fleet must be able to carry.

# %%
# Your working on the traffic.

# %% [markdown]
# ## Second sitting: the machine
#
# Nobody has run a load test, because you own no GPU yet. So you must **estimate** each node from
# the model's shape and the GPU's specifications, and test it in the simulator. Lesson 14 gave
# bounds on a node's speed, and `estimate_node` adds the overheads of a real server to them. You
# may use any part of the library. These are the calls that you are most likely to want, shown on a
# small model and a cheap GPU that have nothing to do with your brief.
#
# `choose_deployment` describes one node. Its `tp` is the number of GPUs that share the model, by
# tensor parallelism. It raises an `InputError` if the model does not fit in them. `find_capacity`
# searches for the highest request rate at which one such node meets an SLO, on requests drawn from
# the rows that you give it. Its `capacity_rps` is `None` if no rate does. Pass `effort=QUICK` for
# a faster, rougher search.

# %%
deployment = choose_deployment(
    load_model("Qwen/Qwen3-8B"), load_gpu("L40S"), tp=1, precision="bf16"
)
demo_node = estimate_node(deployment)
demo_lengths = pd.DataFrame({"prompt_tokens": [200, 400, 900], "output_tokens": [100, 250, 150]})
demo_slo = SLO(ttft_ms=1000, itl_ms=50, goodput=0.97)

found = find_capacity(demo_node, demo_lengths, demo_slo, np.random.default_rng(seed))
print(f"One node carries {found.capacity_rps:.1f} requests/s (estimated and simulated).")

# %% [markdown]
# `simulate` runs a whole fleet on a table of requests, and `goodput` gives the share of them that
# met the SLO. Use them to check your order by a second route. The two routes need not agree,
# because nodes behind one router share out chance clumps of requests, and so each can carry more
# than it would alone. Here five nodes take 30 requests/s for five minutes.

# %%
demo_requests = demo_lengths.sample(30 * 300, replace=True, random_state=seed)
demo_requests["arrival_s"] = random_arrivals(np.random.default_rng(seed), 30, len(demo_requests))
served = simulate(demo_requests, demo_node, nodes=5)
print(f"Goodput is {goodput(served, demo_slo):.1%} (estimated and simulated).")

# %%
# Your working on the machine.

# %% [markdown]
# ### Task 1 · The order
#
# Return a dict with six keys. The first four are your order. The last two earn no points, and let
# the check tell you where your reasoning went astray.
#
# | Key | Value |
# |:--|:--|
# | `gpu` | A name from your price list |
# | `tp` | The GPUs in each node: 1, 2, 4 or 8 |
# | `precision` | That of the weights: `"bf16"` or `"fp8"` |
# | `nodes` | How many nodes to order, with any spares |
# | `spares` | How many of those nodes are spares |
# | `sized_for_rps` | The requests a second that you sized the rest for, with all your margins |
#
# Do your working in cells of your own, and type the results in here. The order **holds** if it
# keeps the brief's promise, with no backlog growing, on every unseen day that it has to serve. The
# check uses the nodes that `estimate_node` gives, and a router that sends each request to the least
# loaded of them.
#
# An order that holds earns all 10 points if its bill is within 25% of the cheapest order that
# holds. It earns 8 within 50%, 6 within double, and 3 within triple. An order that fails only for
# want of one more node, or only on a day above its forecast, earns at most 4. Any other earns none.
#
# You could find a passing order by trying one after another. It would leave you with nothing to say
# in your defence, which is worth as much.


# %%
def my_order() -> dict:
    """For example, {"gpu": "H100", "tp": 4, "precision": "bf16", "nodes": 12, "spares": 2,
    "sized_for_rps": 75}.
    """
    ### BEGIN SOLUTION
    # What the brief says, for a blank STUDENT_ID.
    model = "Qwen/Qwen3-235B-A22B"
    prices_usd = {"H100": 2030, "H200": 2560, "B200": 5550}
    precisions = ["bf16", "fp8"]
    slo = SLO(ttft_ms=4000, itl_ms=1000 / 25, goodput=0.97)
    one_in, growth_per_month, bad_day = 20, 0.05, 0.18
    lead_time_weeks, months_to_next_order = 10, 5

    # The five minutes with the most tokens, and the same time on each day for a steadier figure.
    rows = log_for(STUDENT_ID)
    time_of_day = rows.arrival_s % 86_400 // 300
    tokens = (rows.prompt_tokens + rows.output_tokens).groupby(time_of_day).sum()
    hardest = rows[time_of_day == tokens.idxmax()]
    today_rps = one_in * len(hardest) / (5 * 300)

    months = months_to_next_order + lead_time_weeks / 4.35
    design_rps = today_rps * (1 + growth_per_month) ** months * (1 + bad_day)

    # Rank every node that can run by what the fleet would cost, if each node worked alone.
    rng, options = np.random.default_rng(0), []
    for gpu, price_usd in prices_usd.items():
        for precision in precisions:
            for tp in (1, 2, 4, 8):
                try:
                    chosen = choose_deployment(
                        load_model(model), load_gpu(gpu), tp=tp, precision=precision
                    )
                except InputError:
                    continue  # the model does not fit
                node = estimate_node(chosen)
                node_rps = find_capacity(node, hardest, slo, rng, effort=QUICK).capacity_rps
                if node_rps:
                    working = math.ceil(design_rps / node_rps)
                    bill_usd = (working + 1) * tp * price_usd
                    options.append((bill_usd, gpu, tp, precision, working, node))
    _, gpu, tp, precision, working, node = min(options)

    # Replay ten minutes on the winning fleet, and take away the nodes that it can do without.
    requests = hardest.sample(round(design_rps * 600), replace=True, random_state=0)
    requests["arrival_s"] = random_arrivals(rng, design_rps, len(requests))
    while True:
        served = simulate(requests, node, nodes=working - 1)
        if goodput(served[served.arrival_s > 300], slo) < slo.goodput:
            break
        working -= 1
    order = {"gpu": gpu, "tp": tp, "precision": precision, "nodes": working + 1}
    return order | {"spares": 1, "sized_for_rps": design_rps}
    ### END SOLUTION


# %%
check("blank_page.my_order")

# %% [markdown] tags=["worked"]
# The figures here are for a blank `STUDENT_ID`, and the method is the same for every brief. To run
# the code for your own id, first put your brief's facts in its opening lines.
#
# **The traffic.** The most requests arrive in the late morning, at 40 a second once the sample is
# scaled up. The most work comes at about 18:25, when only 24 arrive each second but their prompts
# average 4,900 tokens. The next order arrives in 7.3 months, by when traffic is 1.43 times as
# large. A bad day adds 18% to that, so we size for 40 of those heavy requests a second.
#
# **The node.** Test every layout on the evening's lengths, and compare the bills for whole fleets.
# Two B200s in FP8 win. One such node carries 1.4 requests/s alone, which suggests 29 of them.
#
# **The fleet.** Nodes behind one router share out chance clumps, so replay the fleet and take nodes
# away until it fails. It holds on 26 working nodes, and a spare makes 27.
#
# That earns full marks, though the check knows of an order that costs 8% less, on nodes of two
# H200s. Those look dearer when each works alone, and gain more from sharing a router. To come
# closer, replay the runners-up as well as the winner.
#
# The code does all of this inside the function so that you can read it in one place.

# %% [markdown]
# ### Would your choice survive other prompts?
#
# The best layout belongs to the lengths that it was chosen for. These sliders price three layouts
# of the same GPU for another service. As elsewhere in the course, the **floor** is the length of
# the shortest prompts, and a lower **α** makes the longest ones longer.
#
# 1. Raise α to 3. With no long prompts, the smallest node is cheapest, because its GPUs spend the
#    least time talking to each other.
# 2. Lower α to 1.2. A small node now takes too long over the longest prompts, so it must be kept
#    nearly idle to keep the promise. A larger node reads them sooner, and costs less overall.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ## Third sitting: the defence
#
# Write one page, of about 400 words, to the head of engineering. They will read it once, and then
# repeat it to the board. Lead with the order and its monthly cost. Say of each number whether it
# is measured, simulated, estimated or assumed.
#
# | Points | A good defence |
# |--:|:--|
# | 2 | Gives the order and its cost first, and says until when it lasts |
# | 2 | States the traffic that it was sized for, and how that follows from the log and the brief |
# | 2 | Sets the choice beside at least two that it rejected, with their bills and why they lose |
# | 2 | Gives each margin one reason, and reports a check by a second route |
# | 2 | Says that capacity is an estimate, what to measure before signing, and what to watch after |

# %% [markdown] manual="defence" points=10
# **Your answer: a defence of the order**
#
# ### BEGIN SOLUTION
# (For a blank `STUDENT_ID`.) Order 27 nodes of two B200s each, serving the model in FP8. That is 54
# GPUs, and \$299,700 a month at the quoted price. They will last for about seven months, until the
# board's next order can arrive.
#
# I sized for the early evening. Your dashboard's peak is in the morning, but those requests are
# short. Scaled up from your log (measured, one request in 20), the evening brings 24 requests a
# second, with prompts of 4,900 tokens and outputs of 780. That is far more work than the morning's.
# I assume that your growth of 5% a month continues, which multiplies it by 1.43. I then allow for a
# day 18% above its forecast, because you have had one. The fleet must carry 40 such requests a
# second.
#
# I simulated every node that the model fits in, and priced a fleet of each with the nodes working
# alone. On that footing ours costs \$333,000 a month. Nodes of four H200s come close, at
# \$358,000, so they are a fair substitute if B200s are late. Nodes of four H100s cost \$406,000:
# each GPU is cheap, but we would need many more. The salesman's nodes of eight B200s cost
# \$533,000, because their GPUs spend so long talking to each other. FP8 is within your quality
# team's findings, and the best fleet without it also costs \$533,000.
#
# There are three margins, each for one risk: growth, a bad day, and one spare for a breakdown. As a
# second check I replayed ten minutes of the grown evening on the whole fleet. Nodes that share a
# router even out each other's load, so it kept the promise on 26 working nodes, three fewer than
# the first count. That is why the order costs less than the figure above.
#
# Nobody has yet measured this model on these GPUs. Their speed is estimated from specifications,
# and a step could be a third slower or faster than I think. Before we sign, let us rent one node
# for a day and replay the evening's requests on it. If it carries less than 1.4 a second, the order
# must grow in proportion. After delivery, I will check the evening's tokens a second against the
# forecast every week, since longer filings would use up the margin with no rise in requests.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** The first paragraph alone would let the board decide. The second shows where
# the design traffic comes from, and which parts of it are measured or assumed. The third gives the
# losers' bills and the reason that each loses. The fourth gives one risk for each margin, and a
# check that could have failed. The last admits the weakest number, and says how to test it.
#
# **A weak answer.**
#
# > We should order 40 B200 nodes with two GPUs each. The B200 is the newest and fastest GPU, so it
# > is the most future-proof. I simulated it and goodput was 100%, which proves that it will work. I
# > added 50% to be safe, since traffic is growing and things can go wrong.
#
# **What it misses.** It names an order, with no cost and no date (1 of 2). It never says what
# traffic was simulated (0 of 2), and compares no other node (0 of 2). One margin stands for every
# risk, and a goodput of 100% shows only that the fleet is large enough, not that it is needed (0 of
# 2). It takes a simulation of an estimated node for proof (0 of 2).

# %% tags=["held"]
from autograder.capstone.commission import commission_for
from autograder.capstone.replay import cheapest_for, layouts_of
from tools.course.witness import says, tries

commission, order = commission_for(""), my_order()
slot = log.arrival_s % 86_400 // 300
evening = log[slot == (log.prompt_tokens + log.output_tokens).groupby(slot).sum().idxmax()]
evening_rps, morning_rps = (20 * n / 1500 for n in (len(evening), slot.value_counts().max()))
design_rps = evening_rps * commission.growth * (1 + commission.worst_overshoot)
rng, alone = np.random.default_rng(0), {}
for layout in layouts_of(commission):
    node_rps = find_capacity(layout.node, evening, commission.service.slo, rng, effort=QUICK)
    nodes = math.ceil(design_rps / node_rps.capacity_rps) + 1
    bill_usd = round(nodes * layout.usd_per_node_month, -3)
    alone[layout.gpu, layout.tp, layout.precision] = (bill_usd, nodes, node_rps.capacity_rps)
    assert round(layout.node.step_error, 1) == 0.3
first = min(alone, key=alone.get)
assert first == (order["gpu"], order["tp"], order["precision"]) == ("B200", 2, "fp8")
assert alone[first][1] - order["nodes"] == 3
assert round(evening.arrival_s.iloc[0] / 60) == 18 * 60 + 25 and commission.sampled_one_in == 20
says("late morning, at 40 a second", morning_rps)
says("only 24 arrive each second", evening_rps)
says("prompts of 4,900 tokens", round(evening.prompt_tokens.mean(), -2))
says("outputs of 780", round(evening.output_tokens.mean(), -1))
says("traffic is 1.43 times", commission.growth)
says("A bad day adds 18% to that, so we size for 40", commission.worst_overshoot, design_rps)
says("carries 1.4 requests/s alone, which suggests 29", alone[first][2], alone[first][1] - 1)
says("holds on 26 working nodes, and a spare makes 27", order["nodes"] - 1, order["nodes"])
ours_usd = 2 * order["nodes"] * commission.usd_per_gpu_month["B200"]
says("and $299,700 a month", ours_usd)
best = cheapest_for(commission)
assert (best.layout.gpu, best.layout.tp) == ("H200", 2)
says("an order that costs 8% less", 1 - best.usd_per_month / ours_usd)
says("ours costs $333,000", alone[first][0])
says("close, at $358,000", alone["H200", 4, "fp8"][0])
says("s cost $406,000", alone["H100", 4, "fp8"][0])
says("s cost $533,000", alone["B200", 8, "fp8"][0])
says("also costs $533,000", min(bill for key, (bill, *_) in alone.items() if "bf16" in key))

tries("Raise α to 3", alpha=3)
tries("Lower α to 1.2", alpha=1.2)
light, heavy = show.bills_usd(3, 304), show.bills_usd(1.2, 304)
assert min(light, key=light.get) == "2 × H100" != min(heavy, key=heavy.get)

# %% [markdown]
# ## Summary
#
# - Read a brief for the promise, the dates and the things that have been ruled out. Then find the
#   traffic in the log yourself, since a dashboard counts requests and a GPU does work.
# - Compare whole fleets at your own prices. Neither the cheapest GPU nor the fastest is always the
#   cheapest way to keep a promise.
# - Give each margin one reason. Check the order by a second route, and say which of your numbers
#   nobody has measured yet.
#
# At work, `gpuplan compare --model M --log requests.csv` makes the comparison of the second
# sitting, and `gpuplan plan` writes the document. Neither can read a brief for you, and you now
# know enough to check what they say.
#
# **Further reading.** "Introducing Non-Abstract Large System Design", in Google's *The Site
# Reliability Workbook* (2018), takes a different kind of service from a brief to a count of
# machines. Austin and others, *How to Scale Your Model* (2025), work the same arithmetic for
# serving Llama 3 70B.
