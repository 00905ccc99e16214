# %% [markdown]
# # 07 · What if a node or a zone fails?
#
# Your service needs 15 nodes to carry its busiest minutes comfortably. One colleague says to add a
# spare and be done with it. Another remembers the day a data centre lost power, and wants a second
# copy of everything. The first proposal is 16 nodes and the second is 30. Which do you buy?
#
# You will work out how often nodes go missing, watch a fleet lose some at its busiest moment, and
# find a choice between the two proposals. This lesson takes about 100 minutes, in two sittings.
# Allow up to 160 if Python or the subject is new to you.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
import math

import numpy as np
import pandas as pd

from autograder import check, with_answers
from gpuplan import redundancy
from gpuplan.lessons import redundancy as show
from gpuplan.published import Claim
from gpuplan.widgets.predict import reveal
from gpuplan.widgets.tables import Table, beside_published

HOURS_PER_YEAR = 365.25 * 24

# %% [markdown]
# ## First sitting: when nodes fail
#
# A **node** is one copy of the model with the GPUs that it runs on, and all your nodes together are
# your **fleet**. A node's **capacity** is the highest rate of requests that it can answer on time.
# Here is a small fleet on three different days.

# %%
show.sharing_the_load()

# %% [markdown]
# Users send the same requests in all three rows, so whatever a lost node was carrying moves to the
# others. In the middle row they have room for it. A node's load as a share of its capacity is its
# **utilization**, and that has risen only from 60% to 71%.
#
# In the bottom row, three nodes have failed together. They were in one **zone**: a group of nodes
# that share a building, with its power, cooling and network. The three that are left get more
# requests than they can answer on time. This sitting is about the middle row, and the second
# sitting is about the bottom one.
#
# ### Four schemes
#
# Call the number of nodes that the load needs **N**. Ours comes from the course's example, whose
# figures are assumed. The **peak**, which is the rate in the busiest five minutes, is 130
# requests/s. At a capacity of 14 requests/s each, that takes 10 nodes. We aim to use no more than
# 70% of each node, in case the forecast is wrong, and that makes N = 15.
#
# A **spare** is a node beyond N. It takes traffic like the others, so that you know it works on the
# day you need it. The four usual schemes differ in how many spares they add.
#
# | Scheme | Fleet | Still has N after losing |
# |:--|:--|:--|
# | N+1 | N and one more | Any one node |
# | N+2 | N and two more | Two nodes, or one while another is being upgraded |
# | N+50% | N and half of N more | One of three equal zones |
# | 2N | Twice N | One of two equal zones |
#
# ### Task 1 · Fleet sizes (warm-up)
#
# Return a dict with the whole fleet under each of the four schemes. Round any part of a node up.


# %%
def fleet_sizes(needed_nodes: int) -> dict[str, int]:
    """For example, fleet_sizes(6) is {"N+1": 7, "N+2": 8, "N+50%": 9, "2N": 12}."""
    ### BEGIN SOLUTION
    return {
        "N+1": needed_nodes + 1,
        "N+2": needed_nodes + 2,
        "N+50%": math.ceil(1.5 * needed_nodes),
        "2N": 2 * needed_nodes,
    }
    ### END SOLUTION


# %%
check("redundancy.fleet_sizes")

# %% [markdown] tags=["worked"]
# Two of the schemes add a fixed number of nodes, and two multiply N. Only N+50% can give part of a
# node, which happens whenever N is odd.
#
# Take N = 15. The fleets are 16, 17, 22.5 and 30. A fleet of 22 would have less than half as many
# again, so 22.5 goes up to 23.
#
# The trap is `round`. Python takes a number that ends in .5 to the nearest even number, so
# `round(22.5)` is 22. `math.ceil` always goes up, and leaves a whole number as it is.

# %% [markdown]
# ### How often is a node missing?
#
# Our node has eight GPUs, and it stops when any one of them does. Assume that on average it runs
# for 60 days, fails, and then takes 12 hours to repair. (At work, take these two figures from your
# own records.) One whole cycle of running and repair lasts 1,452 hours, and the node is down for 12
# of them. That is 0.83% of the time, or 72 hours a year.
#
# **Predict.** With 15 nodes and no spare, for how many hours a year is at least one of them down?

# %%
down = redundancy.down_share(days_between_failures=60, repair_hours=12)
no_spare_hours = HOURS_PER_YEAR * redundancy.chance_short(15, 15, down)

predicted_hours = ...
reveal(
    predicted_hours,
    no_spare_hours,
    "hours",
    figure=show.year_of_failures(15, days_between_failures=60, repair_hours=12, seed=seed),
    tempting=show.TEMPTING_HOURS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# Each node is down for 72 hours, and their repairs seldom overlap, so the total is nearly 15 times
# that. To be exact, one node is up with chance 0.9917. All of them are up with that chance raised
# to the power 15, which is 88%. For the rest of the year, 43 days in all, something is broken. What
# is rare for a node is routine for a fleet.
#
# </details>
#
# A fleet is **short** when fewer than N of its nodes are up. With a spare, it takes two failures at
# once to make it short. To see how likely that is, assume that nodes fail **independently**, which
# means that one node's failure makes another's no more or less likely. Then chances multiply.
#
# Try it on three unreliable nodes, each down a tenth of the time. The chance that the first two are
# up and the third is down is 0.9 × 0.9 × 0.1. But the one that is down could be any of the three,
# so there are three ways to have exactly two up.
#
# | Nodes up | Ways | Chance of each way | Chance in all |
# |--:|--:|:--|--:|
# | 3 | 1 | 0.9 × 0.9 × 0.9 | 0.729 |
# | 2 | 3 | 0.9 × 0.9 × 0.1 | 0.243 |
# | 1 | 3 | 0.9 × 0.1 × 0.1 | 0.027 |
# | 0 | 1 | 0.1 × 0.1 × 0.1 | 0.001 |
#
# Python can count the ways for you: `math.comb(n, k)` is the number of ways to choose k nodes out
# of n.
#
# ### Task 2 · The chance of being short
#
# Carry that reasoning over to a fleet of any size. Return the chance that fewer than `needed_nodes`
# of the `fleet_nodes` are up at a given moment. Nodes fail independently. `days_between_failures`
# is the mean time that a node runs, not counting its repair. Do not round, because the chance may
# be tiny.


# %%
def chance_short(
    fleet_nodes: int, needed_nodes: int, days_between_failures: float, repair_hours: float
) -> float:
    """For example, chance_short(3, 2, 9, 24) is 0.028: each node is down a tenth of the time."""
    ### BEGIN SOLUTION
    cycle_hours = 24 * days_between_failures + repair_hours
    chance_down = repair_hours / cycle_hours
    total = 0.0
    for nodes_up in range(fleet_nodes + 1):
        if nodes_up < needed_nodes:
            nodes_down = fleet_nodes - nodes_up
            each_way = (1 - chance_down) ** nodes_up * chance_down**nodes_down
            total += math.comb(fleet_nodes, nodes_up) * each_way
    return total
    ### END SOLUTION


# %%
check("redundancy.chance_short")

# %% [markdown] tags=["worked"]
# Start with one node. If it runs for 9 days and is repaired in 24 hours, its cycle is 240 hours,
# and it is down for a tenth of that. Both times must be in hours, and the cycle includes the
# repair.
#
# Next, read the pattern from the table. A row with k of n nodes up has one factor of 0.9 for each
# node that is up, and one of 0.1 for each that is down. There are `math.comb(n, k)` ways for that
# to happen. This is called the binomial formula.
#
# Last, add up the rows that are short. If two nodes are needed, those are the rows with one and
# none up: 0.027 + 0.001 = 0.028. The trap is the boundary, because exactly two nodes up is enough.

# %%
schemes = pd.DataFrame({"Scheme": redundancy.SCHEMES})
schemes["Nodes"] = [redundancy.nodes_with_spares(15, scheme) for scheme in redundancy.SCHEMES]
chances = pd.Series([redundancy.chance_short(nodes, 15, down) for nodes in schemes["Nodes"]])
schemes["Availability"] = 1 - chances
schemes["Hours short a year"] = HOURS_PER_YEAR * chances
formats = {"Availability": "{:.2%}", "Hours short a year": "{:,.1f}"}
Table(schemes, "formula, on assumed rates", "N is 15, and nodes fail independently.", formats)

# %% [markdown]
# The fleet's **availability** is the share of the time for which it has its N nodes up. The first
# spare cuts the hours short from 1,026 to 66.5, and the second to 3.1.
#
# Do not believe the last two rows. They look perfect only because we assumed that nodes fail
# independently. A power cut or a faulty software release takes out many nodes at once, and the
# calculation knows nothing of either. Once this fleet has two spares, those are the risks that
# remain.
#
# ### Spares or quicker repairs?
#
# Buying spares is one way to be short less often. Another is to repair nodes sooner, so that a
# second failure has less time in which to strike. Repairing in 6 hours instead of 12 would cut the
# hours short under N+1 to about a quarter. Suppliers know this, and charge more for quick repairs.
#
# ### Task 3 · The cheapest way to keep a promise
#
# You have promised that the fleet will be short for no more than `allowed_hours` a year, on
# average. Your supplier offers several `contracts`, in a dict like the one in the next cell. Each
# gives its repair time and the yearly price of one node. You sign one contract for the whole fleet,
# and may take as many nodes as you like.
#
# Find the cheapest way to keep the promise. Return a list of two things: the contract's name, and
# the number of nodes in the whole fleet. You may use your `chance_short`, and `HOURS_PER_YEAR`,
# which is defined at the top of the lesson.

# %%
offered = {  # assumed prices
    "Basic": {"repair_hours": 72, "usd_per_node": 165_000},
    "Standard": {"repair_hours": 12, "usd_per_node": 175_000},
    "Express": {"repair_hours": 4, "usd_per_node": 195_000},
}


# %%
def cheapest_fleet(
    needed_nodes: int, days_between_failures: float, contracts: dict, allowed_hours: float
) -> list:
    """For example, cheapest_fleet(15, 60, offered, 9) is ["Standard", 17]."""
    ### BEGIN SOLUTION
    best_choice, lowest_usd = [], math.inf
    for name, terms in contracts.items():
        nodes = needed_nodes
        while True:
            chance = chance_short(nodes, needed_nodes, days_between_failures, terms["repair_hours"])
            if chance * HOURS_PER_YEAR <= allowed_hours:
                break
            nodes += 1
        fleet_usd = nodes * terms["usd_per_node"]
        if fleet_usd < lowest_usd:
            best_choice, lowest_usd = [name, nodes], fleet_usd
    return best_choice
    ### END SOLUTION


# %%
check("redundancy.cheapest_fleet")

# %% [markdown] tags=["worked"]
# There are two choices to make, so fix one and solve for the other. Under a given contract, every
# extra node costs money, so the best fleet is the smallest that keeps the promise. Find it by
# starting at N and adding one node at a time. Then compare the contracts by the cost of their whole
# fleets.
#
# In the example, Basic needs 20 nodes, Standard 17 and Express 16. Those fleets cost 3.30, 2.975
# and 3.12 million dollars a year, so Standard wins. It has neither the cheapest nodes nor the
# fewest.
#
# One trap is to compare a chance with a number of hours. Another is to price only the spares, when
# a dearer contract is paid for on every node.

# %%
with with_answers():
    for name, terms in offered.items():  # each contract by itself, for 9 hours short a year
        _, nodes = cheapest_fleet(15, 60, {name: terms}, 9)
        print(f"{name}: {nodes} nodes, for ${nodes * terms['usd_per_node']:,} a year")

# %% [markdown]
# ### Large fleets need a smaller share of spares
#
# One spare adds 50% to the cost of a fleet of 2, and only 1% to a fleet of 100. But it does less
# for the larger fleet, which has more nodes to fail: with N+1, it is short 20% of the time. For a
# fair comparison, ask how many spares each fleet needs to reach the same availability.

# %%
show.cost_of_spares(down, chance_enough=0.999)

# %% [markdown]
# A larger fleet needs more spares, but they are a smaller share of it. In a fleet of two, one
# failure takes away half of the nodes. In a fleet of 500, about four nodes are down at any moment,
# and it is very rare for many more to be. This is one reason why ten small fleets, one for each
# team, cost more than one large fleet that they share.

# %% tags=["held"]
from tools.course.witness import says, tries

says("risen only from 60% to 71%", *(redundancy.survivor_utilization(50, 14, n) for n in (6, 5)))
says("that makes N = 15", show.NEEDED_NODES)
says("lasts 1,452 hours", 60 * 24 + 12)
says("That is 0.83% of the time, or 72 hours a year", down, down * HOURS_PER_YEAR)
says("up with chance 0.9917", 1 - down)
says("which is 88%", (1 - down) ** 15)
says("43 days in all", no_spare_hours / 24)
century = show.repairs(15, 60, 12, seed, days=100 * 365.25)
assert math.isclose(show.hours_with_any_down(century) / 100, no_spare_hours, rel_tol=0.05)
says("from 1,026 to 66.5, and the second to 3.1", *schemes["Hours short a year"][:3])
assert round(chances[1] / redundancy.chance_short(16, 15, redundancy.down_share(60, 6))) == 4
fleets = [cheapest_fleet(15, 60, {name: terms}, 9)[1] for name, terms in offered.items()]
says("Basic needs 20 nodes, Standard 17 and Express 16", *fleets)
says(
    "cost 3.30, 2.975 and 3.12 million",
    *(n * terms["usd_per_node"] / 1e6 for n, terms in zip(fleets, offered.values(), strict=True)),
)
assert cheapest_fleet(15, 60, offered, 9) == ["Standard", 17]
says("it is short 20% of the time", redundancy.chance_short(101, 100, down))
assert round(500 * down) == 4

# %% [markdown]
# ## Second sitting: when a zone fails
#
# If you have restarted the notebook, run the cells above first.
#
# A fleet that is short may still serve its users well. The nodes that are left, the **survivors**,
# run above the 70% that we aimed for, but users notice little until utilization passes 100%.
#
# Beyond that, a node can no longer be trusted to keep its promise about speed, which is called the
# service level objective, or **SLO**. Ours is that a reply starts within a second (the time to
# first token, **TTFT**), and that its tokens then come at most 50 ms apart on average (the
# inter-token latency, **ITL**). The share of requests that meet both limits is the **goodput**,
# and the SLO asks for 97% or more.
#
# **Predict.** You bought N+1, so you have 16 nodes, each with a capacity of 14 requests/s. The peak
# of 130 requests/s arrives. How many nodes can you lose before the survivors are over capacity?

# %%
can_lose = show.losses_survived(fleet_nodes=16, peak_rps=130, capacity_rps=14)

predicted_nodes = ...
reveal(predicted_nodes, can_lose, "nodes", tempting=show.TEMPTING_NODES)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The peak needs 10 nodes at full capacity, so 6 can go. One of those is the spare. The other five
# are there because we aimed for 70% utilization, in case the forecast is wrong. They can cover a
# day with too much traffic, or a day with too few nodes, but they cannot cover both on the same
# day.
#
# </details>
#
# ### Losing nodes at the peak
#
# Now watch it happen in the simulator. The fleet of 16 is at its peak when, at one instant, it
# loses either a single node or a zone of 8, 9 or 10. Each request is plotted at the time when it
# arrived. Replies that were under way at the loss arrived a little earlier, so the lines start to
# dip just before zero.

# %%
losses = show.lose_nodes([1, 8, 9, 10], seed)
show.goodput_through(losses)

# %%
after = show.interrupted(losses)
after

# %% [markdown]
# Notice three things.
#
# - **A loss interrupts replies.** The **router**, which picks a node for each request, sends the
#   lost nodes' requests to the survivors. They must read all those prompts again, so the replies
#   **stall**: the user sees a long pause between two tokens. Our simulated router learns of a
#   failure at once. A real one takes seconds, which makes the stall longer.
# - **The fleet does a little better than the arithmetic says.** Eight survivors are at 116% of
#   capacity, and still they recover. One reason is that 14 requests/s is a cautious figure: lesson
#   04's finer search found 14.6. The other is that capacity was found for one node alone, while in
#   a fleet the router steers each request away from the busiest nodes. Do not count on this extra
#   room unless you have measured it.
# - **A little further on, service collapses.** Seven survivors never get back to the SLO. Six have
#   the capacity for 65% of the requests, so you might expect a goodput of 65%. But requests arrive
#   faster than they finish, and the queue grows without end. Every new request waits in that queue,
#   so almost none is on time.
#
# ### Task 4 · The survivors' load (warm-up)
#
# `zone_nodes` lists the number of nodes in each zone, and `capacity_rps` is one node's capacity.
# One zone is lost, and it is the one whose loss hurts most. Return the survivors' utilization at
# the peak, as a share. It may be above 1. If no node survives, return `math.inf`.


# %%
def survivor_utilization(peak_rps: float, capacity_rps: float, zone_nodes: list[int]) -> float:
    """For example, survivor_utilization(90, 10, [4, 8, 6]) is 0.9."""
    ### BEGIN SOLUTION
    survivors = sum(zone_nodes) - max(zone_nodes)
    if survivors == 0:
        return math.inf
    return peak_rps / (survivors * capacity_rps)
    ### END SOLUTION


# %%
check("redundancy.survivor_utilization")

# %% [markdown] tags=["worked"]
# The worst zone to lose is the largest, because it leaves the fewest nodes. With zones of 4, 8 and
# 6, losing the 8 leaves 10 survivors. At 10 requests/s each they can carry 100, and the peak is 90,
# so their utilization is 0.9.
#
# Subtracting the largest entry from the sum removes exactly one zone. Filtering out every zone of
# that size would lose two of them when they tie. With a single zone there are no survivors, so test
# for that before you divide.

# %% [markdown]
# How many nodes you can lose also depends on the prompts, because longer prompts lower a node's
# capacity. In the sliders below, the **floor** is the length of the shortest prompts, and a lower
# **α** makes very long prompts more common. The black dot marks the most nodes that can go.
#
# Lower α to 1.2. The fleet is still called N+1, but it can now lose just one node before it is over
# capacity, and it is above its target with every node up. Then keep α there and choose 2N, to see
# whether it could still lose half of its nodes.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
from gpuplan.lessons._example_fleet import capacity_rps

says("needs 10 nodes at full capacity, so 6 can go", 16 - can_lose, can_lose)
says("Eight survivors are at 116%", redundancy.survivor_utilization(130, 14, 8))
says("have the capacity for 65% of the requests", 6 * 14 / 130)
one, eight, nine, ten = after.rows["Goodput after a minute"]
assert one > 0.99 and 0.95 < eight < one and nine < 0.97 and ten < 0.05
tries("Lower α to 1.2", alpha=1.2)
tries("keep α there and choose 2N", alpha=1.2, scheme="2N")
assert show.losses_survived(16, 130, capacity_rps(1.2, 304)) == 1
assert redundancy.survivor_utilization(130, capacity_rps(1.2, 304), 16) > 0.7

# %% [markdown]
# ### Serving less when a zone is lost
#
# The six survivors failed everyone because they tried to serve everyone. Had they turned away four
# requests in every ten, they could have answered the other six on time. Turning some requests away
# at once is called **load shedding**, and a service that is doing it is running **degraded**. You
# might refuse the users who pay nothing, and keep the paying customers.
#
# That suggests a cheaper plan than 2N. Spread the fleet over equal zones that all take traffic, and
# promise to serve only a share of the load if one zone is lost. The fleet must then meet two
# conditions:
#
# 1. With every zone up, it has at least N+1 nodes.
# 2. With one zone lost, the others together have at least the promised share of N.
#
# ### Task 5 · Nodes in each zone
#
# Return the smallest whole number of nodes in each zone that meets both conditions. There are two
# or more `zones`. `served_share` is the share of the load that you promise to serve with one zone
# lost, where 1 means all of it.


# %%
def nodes_per_zone(needed_nodes: int, zones: int, served_share: float) -> int:
    """For example, nodes_per_zone(20, 3, 1) is 10, and nodes_per_zone(20, 2, 0.5) is 11."""
    ### BEGIN SOLUTION
    on_a_normal_day = (needed_nodes + 1) / zones
    with_a_zone_lost = served_share * needed_nodes / (zones - 1)
    return math.ceil(max(on_a_normal_day, with_a_zone_lost))
    ### END SOLUTION


# %%
check("redundancy.nodes_per_zone")

# %% [markdown] tags=["worked"]
# Each condition sets a smallest size for a zone, so work them out separately. On an ordinary day,
# N+1 nodes are shared among all the zones. After a loss, the promised share of N is shared among
# one zone fewer. A zone must be large enough for both, so take the larger size and round it up.
#
# With N = 20, three zones and a full promise, the two sizes are 21 / 3 = 7 and 20 / 2 = 10, so the
# loss decides. With two zones and half the load promised, they are 21 / 2 = 10.5 and 10 / 1 = 10,
# so the ordinary day decides, and the answer is 11. The trap is to assume that the loss always
# does.

# %%
NODE_USD_PER_YEAR = 8 * 2.50 * HOURS_PER_YEAR  # eight GPUs at an assumed $2.50 an hour

layouts = pd.DataFrame({"Zones": [2, 3, 2, 3], "Share served": [1, 1, 0.6, 0.6]})
each = pd.Series([redundancy.nodes_per_zone(15, *row) for row in layouts.itertuples(index=False)])
layouts["Nodes"] = each * layouts["Zones"]
layouts["Survivors"] = layouts["Nodes"] - each
layouts["Cost a year above N+1"] = (layouts["Nodes"] - 16) * NODE_USD_PER_YEAR
formats = {"Share served": "{:.0%}", "Cost a year above N+1": "${:,.0f}"}
Table(layouts, "formula, on an assumed price", "Ways to survive a lost zone when N is 15.", formats)

# %% [markdown]
# Serving everyone from two zones is 2N, or 30 nodes. From three zones it takes 24, which is N+50%
# rounded up to three equal zones. Promising 60% takes only 18, with either two zones or three.
# Three is the better choice if you can have it, because those 18 then leave 12 survivors. They
# could carry today's whole peak at 77% of capacity.
#
# A degraded plan works only if somebody has decided beforehand which requests to refuse, built the
# switch that refuses them, and tested it. Without that switch, losing one of two zones of nine
# would leave the survivors at 103%. The simulated fleet got away with that much. After four months
# of growth at 8% a month it would be 140%, and in the simulation even 133% broke the SLO.

# %% tags=["held"]
says("or 30 nodes. From three zones it takes 24", *layouts["Nodes"][:2])
says("Promising 60% takes only 18", layouts["Share served"][2], layouts["Nodes"][2])
says("those 18 then leave 12 survivors", layouts["Nodes"][3], layouts["Survivors"][3])
says("whole peak at 77% of capacity", redundancy.survivor_utilization(130, 14, 12))
says("leave the survivors at 103%", redundancy.survivor_utilization(130, 14, 9))
says("even 133% broke the SLO", redundancy.survivor_utilization(130, 14, 7))
says("it would be 140%", redundancy.survivor_utilization(130 * 1.08**4, 14, 9))
assert after.rows["Utilization on paper"][2] < 1.4 and 0.6 * 130 < 6 * 14
assert round(12 * NODE_USD_PER_YEAR, -5) == 2_100_000  # in the model answer
says("For the same 60%, that takes 25 nodes", 0.6, 16 + math.ceil(0.6 * 15))

# %% [markdown]
# ## Your recommendation
#
# Paying customers send 55% of your peak, and the rest comes from free users. Your provider has GPUs
# in only two zones. Assume that one or the other is lost about once a year, for four hours. In no
# more than 150 words, choose a fleet and defend it to both of your colleagues.
#
# | Points | A good answer |
# |--:|:--|
# | 1 | Gives the nodes in each zone, and shows that they meet both conditions |
# | 1 | Says what users see when a node fails, and when a zone does |
# | 1 | Sets the yearly cost of 2N beside the harm that it would prevent |
# | 1 | Names what must be built or tested, or a change that would reopen the choice |

# %% [markdown] manual="redundancy_choice" points=4
# **Your answer: a fleet and its defence**
#
# ### BEGIN SOLUTION
# Buy 18 nodes, nine in each zone. That is three above N on a normal day. With a zone lost, nine
# cover 55% of N, which is 8.25.
#
# When a node fails, a few dozen replies stall briefly and goodput holds. When a zone fails, half
# the replies in flight stall for seconds; then paying customers are served normally and the free
# tier is told to try later. Sixteen nodes in one zone would serve nobody.
#
# 2N needs 12 more nodes than this, about \$2.1 million a year, to spare free users a four-hour
# outage. That is over \$500,000 an hour.
#
# We must build shedding by tier, and rehearse it each quarter by draining a zone. Without it the
# survivors would be over capacity at the peak. I will review this if paid traffic passes 60% or
# prompts get longer.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It gives nine nodes a zone, and tests that against both conditions. It
# describes both kinds of failure as a user would see them. It turns the cost of 2N into dollars for
# each hour of harm prevented, which a colleague can judge. And it names the switch that must be
# built, a way to test it, and the reading at which to think again.
#
# **A weak answer.**
#
# > I would buy 16 nodes, eight in each zone. That is N+1, which gives over 99% availability, and
# > the simulation showed that eight survivors can cope. 2N is far too expensive for something that
# > happens once a year.
#
# **What it misses.** It gives the zones but never tests the second condition, which they fail:
# eight is less than 8.25 (0 of 1). It says nothing of what users see, and relies on running at 116%
# of capacity (0 of 1). It calls 2N too expensive with no figure for the cost or the harm (0 of 1).
# It names nothing to build, test or watch (0 of 1).

# %% [markdown]
# ## Summary
#
# - Choose a scheme by naming the loss that it must survive: one node, two nodes or a zone.
# - The rates of failure and repair give the chance of being short, as long as nodes fail
#   independently. Quicker repairs can take the place of spares.
# - A larger fleet needs more spares, but they are a smaller share of its cost.
# - The survivors of a loss get all the requests. If that is far over their capacity, they are late
#   with nearly every one.
# - Serving part of the load after a lost zone costs far less than 2N, provided that you can turn
#   the rest away.
#
# **Further reading.** The chapters "Handling Overload" and "Addressing Cascading Failures" in
# Google's *Site Reliability Engineering* describe the collapse and how to shed load. "Static
# stability using Availability Zones", in the Amazon Builders' Library, explains why the spares must
# be running before the zone is lost.
#
# Next, [lesson 08](08_growth_and_lead_time.ipynb) asks when the nodes must be ordered.
#
# ## Appendix: the published figures, recomputed
#
# The example comes from PidokuInfra's lesson "Capacity Planning". Its figures for redundancy agree
# with ours. A scheme's factor is the whole fleet divided by N.

# %%
beside_published(
    "lesson_redundancy",
    [
        Claim("15 nodes with N+1", "16", redundancy.nodes_with_spares(15, "N+1")),
        Claim("N+1 as a factor", "1.07", redundancy.redundancy_factor(15, "N+1")),
        Claim("N+50% as a factor", "1.5", redundancy.redundancy_factor(15, "N+50%")),
    ],
    source="formula",
    caption="Published figures are from PidokuInfra's lesson “Capacity Planning”.",
)

# %% [markdown]
# That lesson lays out a degraded fleet differently. It keeps N+1 in one zone, and adds enough nodes
# in a second zone to serve part of the load if the first is lost. For the same 60%, that takes 25
# nodes, where two equal zones take 18. Sharing the everyday load between zones is cheaper, and it
# shows each day that both of them work.
