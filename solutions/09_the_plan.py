# %% [markdown]
# # 09 · What do you hand in?
#
# Your spreadsheet says that the service needs 21 nodes, and you send that number to finance. The
# reply has four questions. Why 21? What will it cost? By when must we sign? And how will we know if
# you were wrong? A bare number answers none of them. A **plan** is a document that answers all
# four, and in this lesson you will write one.
#
# This is **exercise C**, and it needs no earlier answer. The lesson takes about 120 minutes, in
# three sittings. Allow up to 190 if Python or the subject is new to you.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
STUDENT_ID = ""  # in a class, put your id between the quotes: it gives you a service of your own
PLAN_FILE = None  # or the path of a plan file for a service you know, such as "my-plan.toml"

# %%
import math

import numpy as np
import pandas as pd
from IPython.display import display

from autograder import check, with_answers
from autograder.scenario import brief_for
from autograder.scenario.document import write_document
from autograder.scenario.sample import sample_plan
from gpuplan.lessons import the_plan as show
from gpuplan.widgets.predict import reveal

DAYS_PER_MONTH = 365.25 / 12
WEEKS_PER_MONTH = DAYS_PER_MONTH / 7
HOURS_PER_MONTH = DAYS_PER_MONTH * 24  # 730.5

# %% [markdown]
# ## First sitting: the worked example
#
# A **node** is one copy of the model, here running on eight GPUs, and your **fleet** is all of your
# nodes. The **peak** is the rate of requests in the busiest five minutes. Here is what a plan has
# to manage.

# %%
show.two_orders()

# %% [markdown]
# The pink curve is the peak, which rises as the service grows. The blue line is the most that the
# fleet should be asked to carry. It stays flat for months, and then jumps when new nodes arrive.
#
# A plan keeps the blue line above the pink one, and finance's four questions are all in the
# picture. The more nodes you order, the higher the jump and the larger the bill. The first dot is
# the date by which you must sign. The second dot is the warning: when the peak gets that high, it
# is time to plan again.
#
# ### How many nodes?
#
# You promise your users a certain speed. That promise is the service level objective, or **SLO**.
# The size of the fleet that keeps it follows from five inputs. In the course's worked example, all
# five are assumed.
#
# | Input | Meaning | Example | Lesson |
# |:--|:--|:--|:--|
# | **Peak** | The rate in the busiest five minutes | 130 requests/s | 03 |
# | **Capacity** | The highest rate at which one node meets the SLO | 14 requests/s | 04 |
# | **Utilization** | The share of that capacity that you plan to use | 0.7 | 05 |
# | **Spares** | Extra nodes, in case some are down at the peak | 1 | 07 |
# | **Headroom** | The factor of growth before another order can arrive | 1.3 | 08 |
#
# The capacity that you leave unused is there in case the forecast is wrong. The headroom of 1.3
# assumes that you can order again on any day. Apply the inputs in four stages, and round up to a
# whole node after each.
#
# 1. The peak fills 130 / 14 = 9.3 nodes, so it takes 10.
# 2. Those should be only 70% of the fleet, and 10 / 0.7 = 14.3, so we need 15.
# 3. One spare makes 16.
# 4. Growth takes that to 16 × 1.3 = 20.8, and so to 21 nodes, or 168 GPUs.
#
# ### Task 1 · The fleet, stage by stage (warm-up)
#
# Return the whole number of nodes after each of the four stages, in a dict with the keys
# `for_peak`, `at_utilization`, `with_spares` and `nodes`. In the arguments' names, `rps` stands for
# requests per second.


# %%
def fleet_stages(
    peak_rps: float, capacity_rps: float, utilization: float, spares: int, headroom: float
) -> dict[str, int]:
    """For example, fleet_stages(130, 14, 0.7, 1, 1.3) has the values 10, 15, 16 and 21."""
    ### BEGIN SOLUTION
    for_peak = math.ceil(peak_rps / capacity_rps)
    at_utilization = math.ceil(for_peak / utilization)
    with_spares = at_utilization + spares
    nodes = math.ceil(with_spares * headroom)
    return {
        "for_peak": for_peak,
        "at_utilization": at_utilization,
        "with_spares": with_spares,
        "nodes": nodes,
    }
    ### END SOLUTION


# %%
check("the_plan.fleet_stages")

# %% [markdown] tags=["worked"]
# Give each stage a variable, and start each from the one before. Take a peak of 100 requests/s, a
# capacity of 12, a utilization of 0.8, two spares and a headroom of 1.2. The peak fills 8.3 nodes,
# which rounds up to 9. Then 9 / 0.8 is 11.25, which rounds up to 12. The spares make 14, and 14 ×
# 1.2 is 16.8, which rounds up to 17.
#
# The usual trap is to multiply by the utilization. Check the direction: if each node does less
# work, you need more nodes, so you divide. The other trap is to carry the fraction on. Starting the
# second stage from 8.3 would give 11 nodes instead of 12.

# %% [markdown]
# ### The same method in one line
#
# The example comes from PidokuInfra's lesson "Capacity Planning". That lesson also writes the
# method as a single formula, and rounds its result up to a whole node:
#
# > nodes = peak ÷ capacity ÷ utilization × redundancy × headroom
#
# **Redundancy** is the spares, written as a factor. Call the result of the two divisions N. Adding
# the spares to N nodes is the same as multiplying N by 1 + spares / N, and that is the redundancy.
#
# **Predict.** Put the same five inputs into this formula. How many nodes does it give?

# %%
example = show.example()

predicted_nodes = ...
reveal(
    predicted_nodes,
    example.sizing.one_line_nodes,
    "nodes",
    figure=show.both_methods(example),
    tempting=show.TEMPTING_NODES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The formula gives 18.5, and so 19 nodes. The two methods differ only in their rounding. Rounding
# 9.3 nodes up to 10 adds 0.7 of a node. The later stages multiply that extra too, and by the end it
# is 1.3 nodes. The later roundings add the rest of the gap.
#
# Nobody chose to buy those two extra nodes, yet at an assumed \$2.50 for each GPU for an hour, they
# cost \$29,220 a month.
#
# </details>
#
# ### Task 2 · Rounded once (warm-up)
#
# Return the whole number of nodes that the formula gives. Round nothing on the way, not even N.


# %%
def one_line_nodes(
    peak_rps: float, capacity_rps: float, utilization: float, spares: int, headroom: float
) -> int:
    """For example, one_line_nodes(100, 10, 0.8, 1, 1.1) is 15."""
    ### BEGIN SOLUTION
    working_nodes = peak_rps / capacity_rps / utilization  # this is N
    redundancy = 1 + spares / working_nodes
    return math.ceil(working_nodes * redundancy * headroom)
    ### END SOLUTION


# %%
check("the_plan.one_line_nodes")

# %% [markdown] tags=["worked"]
# The formula uses N twice, so work it out first. In the docstring's example, N is 100 / 10 / 0.8,
# or 12.5. One spare gives a redundancy of 1 + 1 / 12.5, which is 1.08. As a check, 12.5 × 1.08 is
# 13.5, exactly one node more than N. The headroom of 1.1 takes that to 14.85, which rounds up to
# 15.
#
# The trap is to round N out of habit, since half a node looks wrong. Here that would give (13 + 1)
# × 1.1 = 15.4, and so 16 nodes.

# %% [markdown]
# Both methods are sound. This course rounds at each stage, because every stage is then a fleet that
# you could really buy. Whichever you use, say so in your plan.
#
# Rounding also makes the answer move in jumps, as the staircase below shows. Where the steps fall
# depends on the **prompts**, the texts that users send, because longer prompts lower a node's
# capacity. Their length is counted in **tokens**, which are pieces of words. The **floor** is the
# length of the shortest prompts. **α** sets how long the few long ones get: the lower it is, the
# longer they are.
#
# The sliders show the result of the prediction above, so make that first. Then lower α to 1.2. The
# same peak then needs 30 nodes. Next, put α back to 1.52 and lower the floor to 128. The fleet is
# now small, and each step is a large share of it.

# %%
show.sliders(alpha, floor)

# %% [markdown]
# ### What will it cost?
#
# Finance wants two figures. One is the monthly bill. The other is the cost of a million tokens.
# Companies that sell the use of a model quote their prices that way, so this figure lets finance
# compare.
#
# GPUs are priced by the hour, and you pay for every hour whether they are busy or idle. The
# example's 2.4 million requests a day come to a **mean rate** of only 27.8 requests/s, far below
# its peak. On average, a request has 890 tokens in its prompt, and 320 in its **output**, which the
# model writes. (The sliders' prompts average less, because they are cut off at a limit.)
#
# ### Task 3 · Two costs
#
# Return a dict with two keys. `usd_per_month` is the monthly bill for the GPUs.
# `usd_per_million_tokens` is what you pay for each million tokens that you serve at today's
# traffic, counting prompt and output tokens together. Decide which of the arguments each figure
# needs. `HOURS_PER_MONTH` is defined above.


# %%
def costs(
    gpus: int,
    usd_per_gpu_hour: float,
    peak_rps: float,
    mean_rps: float,
    prompt_mean_tokens: float,
    output_mean_tokens: float,
) -> dict[str, float]:
    """For example, costs(168, 2.5, 130, 27.8, 890, 320) gives 306,810 and about 3.47."""
    ### BEGIN SOLUTION
    usd_per_month = gpus * usd_per_gpu_hour * HOURS_PER_MONTH
    requests_per_month = mean_rps * 3600 * HOURS_PER_MONTH
    tokens_per_month = requests_per_month * (prompt_mean_tokens + output_mean_tokens)
    millions_per_month = tokens_per_month / 1_000_000
    return {
        "usd_per_month": usd_per_month,
        "usd_per_million_tokens": usd_per_month / millions_per_month,
    }
    ### END SOLUTION


# %%
check("the_plan.costs")

# %% [markdown] tags=["worked"]
# The bill does not depend on the traffic at all. In the example, 168 GPUs cost \$420 an hour, and a
# month of that is \$306,810.
#
# For the cost of a token, count the tokens over the same month. The mean rate brings 73.1 million
# requests, each of 1,210 tokens, which makes 88,461 million tokens. Dividing the bill by that gives
# \$3.47 for each million.
#
# The trap is `peak_rps`, which is not needed. The peak decided how many GPUs you rent, but it lasts
# only minutes. Counting tokens at the peak rate would make each one look almost five times cheaper
# than it is.

# %% [markdown]
# The example pays \$3.47 for a million tokens. Nodes that ran at their capacity all month would
# make the same tokens for 33 cents. The difference is idle time: averaged over the day, this fleet
# uses 9% of its capacity. So be wary of a cost per token that comes from a speed test, where the
# GPUs never rest.
#
# Say which tokens you counted, too. If you count only output tokens, the same fleet costs \$13 a
# million.
#
# ## Second sitting: the warning, and a service of your own
#
# If you have restarted the notebook, run the cells above first.
#
# ### How will we know?
#
# Every forecast turns out a little wrong, so a date that rests on one can be wrong too. A
# **trigger** guards against that. It names something to measure, a threshold for it, and what to do
# when the threshold is passed.
#
# The most important trigger is on the peak. The **fleet's limit**, the blue line in the opening
# picture, is the highest peak that the fleet should carry. To find it, set the spares aside, and
# let each remaining node run at the planned utilization. For the example's 21 nodes, the limit is
# 196 requests/s.
#
# From placing an order to the new nodes serving takes 12 weeks, which is the **lead time**. In case
# they are late, we allow 3 weeks more, which is the **safety**. Traffic grows by 8% a month. Lesson
# 08 turned these figures into a date, and a trigger turns them into a reading of the peak.
#
# **Predict.** Today's peak is 130 requests/s. How high may it get before the next order must go in?

# %%
trigger = show.next_order(example)

predicted_peak_rps = ...
reveal(
    predicted_peak_rps,
    trigger.threshold,
    "requests/s",
    figure=show.time_to_order(example),
    tempting=show.TEMPTING_PEAK_RPS,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# During the lead time and safety, the peak grows by 30%. So the order must go in while the peak is
# still well under the limit. Nothing will look wrong on that day, and nobody will think of ordering
# unless the plan tells them to.
#
# The trigger might read: "When the week's peak passes 150 requests/s, which we expect in about two
# months, plan again and order. On today's inputs the fleet becomes 23 nodes." Lesson 08 chose 28
# nodes at this peak, because there the order after it had to wait three months.
#
# </details>
#
# ### Task 4 · The trigger
#
# Return the peak at which the next order must go in. That is the peak that will grow to the fleet's
# limit in exactly the lead time plus the safety.
#
# `nodes` is the whole fleet, including its `spares`. `growth_per_month` is a share, such as 0.08.
# Growth **compounds**: each month's growth is a share of the month before, including what that
# month added. `WEEKS_PER_MONTH` is defined above.


# %%
def trigger_rps(
    nodes: int,
    spares: int,
    capacity_rps: float,
    utilization: float,
    growth_per_month: float,
    lead_time_weeks: float,
    safety_weeks: float,
) -> float:
    """For example, trigger_rps(11, 1, 10, 0.6, 0.1, 8, 2) is about 48.2."""
    ### BEGIN SOLUTION
    limit_rps = (nodes - spares) * capacity_rps * utilization
    months = (lead_time_weeks + safety_weeks) / WEEKS_PER_MONTH
    growth_while_waiting = (1 + growth_per_month) ** months
    return limit_rps / growth_while_waiting
    ### END SOLUTION


# %%
check("the_plan.trigger_rps")

# %% [markdown] tags=["worked"]
# Start from the day on which the fleet runs short, and work backwards. In the docstring's example,
# setting the spare aside leaves 10 nodes. Each may carry 60% of 10 requests/s, so the limit is 60.
#
# The wait is 10 weeks, but growth is given by the month, so convert it: that is 2.3 months. Each
# month multiplies the peak by 1.1, so the wait multiplies it by 1.1 to the power of 2.3, which is
# 1.245. The trigger times that factor must equal the limit, so the trigger is 60 / 1.245, or 48.2.
#
# The trap is to undo growth by subtracting it. Taking 24.5% off the limit gives 45.3, and that peak
# would grow back to only 56.

# %% [markdown]
# This trigger assumes that you can order on the day that it fires. If orders are approved only on
# fixed dates, the fleet must also last until the next of them, as it will in Task 6.
#
# The peak is not the only thing that can change. If prompts get longer, each node's capacity falls,
# and so does the fleet's limit, while the request rate shows nothing unusual. A plan therefore
# needs a trigger on lengths too. The course's library, `gpuplan`, finds its threshold by
# simulation.
#
# ### Read the brief
#
# At work, nobody will hand you five clean inputs. You will get a **brief** like the one below:
# notes from several teams, each in its author's own units. Every note is true, but some figures are
# not needed, and some are offered for a job that they cannot do. The service is invented, and its
# figures are drawn from your `STUDENT_ID`.
#
# Performance describes a **load test**, which sends requests to one node at a series of rates.
# "Open loop" means that the test kept sending however far the node fell behind, as real users do.
# FP8, prefix caching and chunked prefill are settings of the serving software, which you can ignore
# until lesson 11.

# %%
brief = brief_for(STUDENT_ID)
brief

# %% [markdown]
# ### Task 5 · From the brief to the inputs
#
# Return a dict with the twelve keys below, for the service as it is today. Type in your brief's
# figures and let Python do the arithmetic, so that a reader can trace each result. Do not round.
# Each key earns its own share of the points, so you can check as you go.
#
# | Key | Meaning |
# |:--|:--|
# | `peak_rps` | Requests a second in the busiest five minutes |
# | `mean_rps` | Requests a second, averaged over a whole day |
# | `prompt_mean_tokens` | The mean length of a prompt |
# | `output_mean_tokens` | The mean length of an output, which the brief calls an answer |
# | `itl_ms` | The SLO's limit on **ITL**, the mean gap between an output's tokens, in ms |
# | `capacity_rps` | The highest rate tested at which one node met the SLO |
# | `utilization` | The share of capacity, from 0 to 1, to use if the peak is as forecast |
# | `spares` | The most nodes that can be out at the same moment during the peak |
# | `growth_per_month` | The monthly growth, as a share such as 0.08 |
# | `lead_time_weeks` | The weeks from an order to its nodes serving, without the safety |
# | `current_nodes` | The nodes in service today |
# | `usd_per_gpu_hour` | The price of one GPU for an hour |
#
# Choose the utilization so that a peak as far above its forecast as last year's worst would use
# exactly all of the capacity.


# %%
def brief_inputs() -> dict[str, float]:
    """For example, {"peak_rps": 2_400_000 * 0.14 / 3600 * 1.4, "mean_rps": ...}."""
    ### BEGIN SOLUTION
    # These are the figures of the practice brief, which a blank STUDENT_ID gives.
    requests_per_day = 110_000 * 30 / 7 * 8
    busiest_hour_rps = requests_per_day * 0.075 / 3600
    return {
        "peak_rps": busiest_hour_rps * 1.45,
        "mean_rps": requests_per_day / 86_400,
        "prompt_mean_tokens": 87_200_000 / 40_000,
        "output_mean_tokens": 12_000_000 / 40_000,
        "itl_ms": 1000 / 16,
        "capacity_rps": 480 / 60,
        "utilization": 1 / 1.426,
        "spares": 2,
        "growth_per_month": 1.27 ** (1 / 3) - 1,
        "lead_time_weeks": 90 / 7,
        "current_nodes": 248 / 8,
        "usd_per_gpu_hour": 650 / 24 / 8,
    }
    ### END SOLUTION


# %%
check("the_plan.brief_inputs")

# %% [markdown] tags=["worked"]
# This works the practice brief. Yours has other figures, and the same method.
#
# - **Rates.** Only regular users send requests, and their sessions are counted by the week. That
#   makes 3.77 million requests a day. The busiest hour's share gives 78.6 a second, and the peak is
#   45% above that.
# - **Lengths.** The "typical" lengths are medians. Divide the sample's totals by its requests to
#   get the means.
# - **Capacity.** The promise is 97%. The test kept it at 480 requests a minute and broke it at 550,
#   so the "good news" of 620 is no use.
# - **Utilization.** A peak 1.426 times the forecast must use all of the capacity, so the forecast
#   may use 1 / 1.426 of it.
# - **Spares.** An upgrade and a failure can overlap, which makes two.
# - **Growth.** Three monthly factors multiply to 1.27, so take the cube root. Dividing by three
#   overstates it.

# %% [markdown]
# ## Third sitting: the decision and the document
#
# If you have restarted the notebook, run the cells above first.
#
# The brief gives no headroom, because that is yours to work out. Finance will approve one order
# now, and no other until the budget round. The time until that next order can be placed is called
# the **horizon**.

# %%
show.time_to_cover()

# %% [markdown]
# The fleet that you plan today gets no help until the next order has arrived. It must carry all the
# growth until then, with the safety to spare.
#
# ### Task 6 · The decision
#
# Make the decision for your brief. You may call your earlier functions. To keep the arithmetic
# short, size the fleet as if you ordered today. You will need `math.log`: growing by a factor F
# takes log(F) / log(1 + growth) months. Return a dict with these keys:
#
# - `headroom`: the factor by which the peak grows from today to the end of the picture above;
# - `nodes`: the whole planned fleet, sized from today's peak and rounded up at each stage;
# - `usd_per_month`: the bill for that whole fleet;
# - `order_in_days`: how many days from today you can wait before you place this order, which is
#   until the peak reaches the trigger of the fleet that is in service *today*;
# - `trigger_rps`: the trigger of the *planned* fleet, which will call for the order after this one.


# %%
def decision() -> dict[str, float]:
    """For example, {"headroom": 1.3, "nodes": 21, "usd_per_month": 306_810, ...}."""
    ### BEGIN SOLUTION
    mine = brief_inputs()
    safety_weeks, horizon_months = 4, 3  # from the practice brief
    growth, lead_weeks = mine["growth_per_month"], mine["lead_time_weeks"]
    capacity, utilization, spares = mine["capacity_rps"], mine["utilization"], int(mine["spares"])

    months_to_cover = horizon_months + (lead_weeks + safety_weeks) / WEEKS_PER_MONTH
    headroom = (1 + growth) ** months_to_cover
    nodes = fleet_stages(mine["peak_rps"], capacity, utilization, spares, headroom)["nodes"]

    def trigger_of(fleet: int) -> float:
        return trigger_rps(fleet, spares, capacity, utilization, growth, lead_weeks, safety_weeks)

    growth_until_order = trigger_of(int(mine["current_nodes"])) / mine["peak_rps"]
    months_until_order = math.log(growth_until_order) / math.log(1 + growth)
    return {
        "headroom": headroom,
        "nodes": nodes,
        "usd_per_month": nodes * 8 * mine["usd_per_gpu_hour"] * HOURS_PER_MONTH,
        "order_in_days": months_until_order * DAYS_PER_MONTH,
        "trigger_rps": trigger_of(nodes),
    }
    ### END SOLUTION


# %%
check("the_plan.decision")

# %% [markdown] tags=["worked"]
# In the practice brief, the horizon, lead time and safety come to 6.9 months. At 8.3% a month, that
# is a headroom of 1.73. Task 1 then gives stages of 15, 22, 24 and 42 nodes.
#
# The trap is that there are two fleets, each with its own trigger. Today's 31 nodes have a trigger
# of 119.5 requests/s, and today's peak is 113.9. The peak must grow by a factor of 1.049 to get
# there. To find how many months that takes, divide the logarithm of that factor by the logarithm of
# one month's factor. The result is 0.6 of a month, or 18 days. Dividing 4.9% by 8.3% comes within
# a day of that, but only because the wait is so short. Over several months it is weeks out.
#
# The planned 42 nodes have a trigger of 165 requests/s. That one goes into the plan as its warning.

# %% [markdown]
# ### Judge a plan before you write one
#
# A plan opens with the decision, because many readers will go no further. Eight sections follow,
# and each answers a question that someone will ask. The last column names the topics on which the
# author writes a few sentences.
#
# | Section | The question | The author's topics |
# |:--|:--|:--|
# | 1. Traffic model | Where do these rates come from? | `traffic` |
# | 2. Unit capacity | How do you know what a node carries? | `capacity` |
# | 3. The calculation | Why each factor? | `utilization`, `redundancy`, `headroom` |
# | 4. The answer | What do we order, and by when? | `recommendation`, printed at the top |
# | 5. Cost | What do we pay? | `price` |
# | 6. Sensitivity | What if an input is wrong? | |
# | 7. Triggers | How will we know? | `triggers` |
# | 8. Review date | When do we look again? | |
#
# Here is a finished plan for another invented service. The library made its tables, figures and
# simulations, and the author's own words are set off as quotations. Read its first screen as the
# person who must approve it. Could you sign? Then open sections 3 and 7, and find one sentence of
# the author's in each that you would challenge.

# %%
sample_plan()

# %% [markdown]
# <details><summary>Which sentences? (open this after you have looked)</summary>
#
# "About 70% is standard in the industry" gives you nothing to check. The author could have written:
# "Last year's worst peak was 42% above its forecast, and this target survives a repeat."
#
# "We will keep a close eye on traffic" is no trigger. It does not say who measures what, at which
# value they act, or what they then do. The tables below it supply thresholds, but only the author
# can name a person and an action.
#
# </details>
#
# ### Your recommendation
#
# Now write your own. The library cannot say why you believe an input, and that is what an approver
# most wants to know. Write two or three sentences on each of the eight topics, in this form:
#
# ```python
# reasons["redundancy"] = """One spare, because ..."""
# ```
#
# In the notebook, the cell after yours writes your plan as a page. Run it, read the page, and
# revise. Section 7 of that page gives you a threshold for the length of prompts.
#
# | Points | A good answer |
# |--:|:--|
# | 2 | `traffic`, `capacity`: says what each rests on, and which offered figure you refused |
# | 3 | `utilization`, `redundancy`, `headroom`: gives the fact and the risk behind each |
# | 1 | `price`: says what the quote leaves out or how it could change, and what that would do |
# | 2 | `triggers`: sets one on the peak and one on lengths, each with threshold, action and owner |
# | 2 | `recommendation`: says what to order, by when, at what cost, and the chief doubt |

# %% manual="plan_in_your_words" points=10
# Your answer: the plan, in your words
reasons: dict[str, str] = {}
with with_answers():
    ### BEGIN SOLUTION
    # This answer is for the practice brief, which a blank STUDENT_ID gives.
    reasons["traffic"] = """The peak of 114 requests/s is worked out from Product's regular users,
    since the other accounts send nothing. I have not yet seen it in a log. I took the mean lengths
    from the sample's totals. The typical lengths that Analytics offered are medians, and would
    leave out the work of the long requests."""
    reasons["capacity"] = """8 requests/s is the highest rate tested at which our promise held, in
    an open loop and on our own lengths. Performance leads with 620 requests a minute, but at that
    rate more than a quarter of the answers were too slow."""
    reasons["utilization"] = """A target of 70% leaves room for a peak 43% above forecast, as last
    year's worst was. A larger error than that would break the SLO."""
    reasons["redundancy"] = """One node can fail while another is being upgraded, so we keep two
    spares. Nothing here covers the loss of a whole building."""
    reasons["headroom"] = """No further order can be placed for three months, and that one must
    then be delivered. At 8.3% a month the peak will by then be 1.73 times today's. This is the
    factor most likely to be wrong."""
    reasons["price"] = """The quote is for nodes alone, used or not, and has no expiry date. Staff,
    storage and networking are extra. A new quote would change the bill but not the fleet."""
    reasons["triggers"] = """Operations reads the peak each Monday. If it passes 165 requests/s, I
    plan again and ask for the next order that week. Analytics reports the mean prompt each month.
    If it passes 2,600 tokens, Performance repeats the load test. That is below the table's
    threshold for the new fleet, because growth will be using up the same margin."""
    reasons["recommendation"] = """Order 11 nodes within 18 days, for a fleet of 42 at $831,000 a
    month. The order is mostly a bet that growth continues, so ask for the right to postpone half
    of the delivery."""
    ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** `traffic` and `capacity` each name their evidence and the figure that was
# refused: the medians, and the rate at which answers were too slow. Each of the three factors is
# tied to a fact in the brief, and says what it does not cover. `price` says what the quote leaves
# out. Both triggers have a threshold, an action and an owner. The recommendation can be signed as
# it stands, and names growth as the chief doubt.
#
# **A weak answer.**
#
# > The peak is 114 requests/s and the capacity is 8. We use 70% utilization, two spares and a
# > headroom of 1.73 to be safe. The price is the supplier's. We will monitor traffic and add nodes
# > if it passes 165. I recommend 42 nodes.
#
# **What it misses.** Every number is right, but the page already shows them all. It gives no
# evidence for the traffic or the capacity (0 of 2). "To be safe" names no fact and no risk (0 of
# 3). It says nothing about what the quote leaves out (0 of 1). Its one trigger has a threshold and
# an action but no owner, and there is none on lengths (0.5 of 2). The recommendation lacks the
# order, the date, the cost and the doubt (0 of 2).

# %%
with with_answers():
    display(write_document(STUDENT_ID, brief_inputs(), reasons, PLAN_FILE))

# %% [markdown]
# Your plan is built from your figures in Task 5, and it looks just as sure of itself if they are
# wrong. It may order a few more nodes than your Task 6. That is because it sizes the fleet on the
# day that the order is placed, as lesson 08 did, when the peak will be a little higher than
# today's. Your recommendation may use either count, if it says which.
#
# In the notebook, you can write about a real service instead. Set `PLAN_FILE` at the top of this
# lesson, and name the service in your recommendation. To start such a file, open a terminal, run
# `gpuplan plan --out example`, and edit `example/as-planned.toml`.
#
# ## Summary
#
# - To size a fleet, divide the peak by the capacity and by the utilization, add the spares, and
#   multiply by the headroom. Say where you rounded, because rounding adds nodes.
# - You size the fleet for the peak but pay for it all day, so the cost of a token depends on the
#   mean rate.
# - A trigger has a measurement, a threshold and an action. It must fire early enough for new nodes
#   to arrive.
# - Of every figure that you are given, ask what its unit is, and whether it is the figure that you
#   need.
#
# At work, `gpuplan plan my-plan.toml --out plan` writes this document, and `gpuplan review` tests
# its triggers against a new log.
#
# **Further reading.** PidokuInfra's "Capacity Planning", sections 2, 5 and 8, gives the formula,
# the example and the outline of the document. Beyer and others, *Site Reliability Engineering*
# (2016), chapter 18, explains why capacity plans are brittle, and how to keep the reasons with the
# numbers.
#
# Next, [lesson 10](10_sensitivity.ipynb) asks which of your inputs most deserves measuring.
#
# ## Appendix: the source's figures
#
# The table sets the figures in PidokuInfra's lesson beside ours. Its four stages are right. It
# presents the one-line formula and the stages as one method, although they give different fleets.
# It also says that a peak of 160 requests/s needs 26 nodes, where its own stages give 25.

# %%
show.beside_the_source()

# %% tags=["held"]
from autograder.scenario import next_year_for, scenario_for
from autograder.scenario.sample import REASONS, SAMPLE_ID
from gpuplan.lessons import start_here
from tools.course.witness import says, tries

sizing, filled = example.sizing, 130 / 14
says("= 9.3 nodes, so it takes 10", filled, sizing.for_peak)
says("= 14.3, so we need 15", sizing.for_peak / 0.7, sizing.at_utilization)
says("One spare makes 16", sizing.with_spares)
says(
    "= 20.8, and so to 21 nodes, or 168 GPUs", 1.3 * sizing.with_spares, sizing.nodes, example.gpus
)
assert list(fleet_stages(100, 12, 0.8, 2, 1.2).values()) == [9, 12, 14, 17]
says("would give 11 nodes", math.ceil(100 / 12 / 0.8))
says("gives 18.5, and so 19 nodes", sizing.unrounded_nodes, sizing.one_line_nodes)
added = sizing.for_peak - filled
says("adds 0.7 of a node", added)
says("by the end it is 1.3 nodes", added / 0.7 * 1.3)
says("assumed $2.50 for each GPU", example.inputs.usd_per_gpu_hour)
says("they cost $29,220 a month", example.usd_per_month_for(sizing.nodes - sizing.one_line_nodes))
says("takes that to 14.85, which rounds up to 15", 13.5 * 1.1, one_line_nodes(100, 10, 0.8, 1, 1.1))

tries("lower α to 1.2", alpha=1.2)
tries("put α back to 1.52 and lower the floor to 128", alpha=1.52, floor=128)
heavier, shorter = show.plan_at(1.2, 304), show.plan_at(1.52, 128)
assert heavier and shorter and shorter.nodes < 0.6 * sizing.nodes
assert heavier.sizing == start_here.plan_at(1.2, 304)
says("The same peak then needs 30 nodes", heavier.nodes)

says("mean rate of only 27.8 requests/s", 2.4e6 / 86_400)
bill = costs(168, 2.5, 130, 27.8, 890, 320)
says("cost $420 an hour, and a month of that is $306,810", 168 * 2.5, bill["usd_per_month"])
millions = bill["usd_per_month"] / bill["usd_per_million_tokens"]
says("73.1 million requests, each of 1,210 tokens", millions / 1210, 890 + 320)
says("makes 88,461 million tokens", millions)
used = example.inputs.mean_rps / (21 * 14)
says("pays $3.47 for a million tokens", example.usd_per_million_tokens)
says("the same tokens for 33 cents", 100 * example.usd_per_million_tokens * used)
says("this fleet uses 9% of its capacity", used)
says("the same fleet costs $13 a million", example.usd_per_million_output_tokens)

says("the limit is 196 requests/s", example.limit_rps(21))
says("the peak grows by 30%", 196 / trigger.threshold - 1)
says("peak passes 150 requests/s", trigger.threshold)
assert trigger.nodes and trigger.order_by
assert round((trigger.order_by - example.inputs.today).days / DAYS_PER_MONTH) == 2
says("the fleet becomes 23 nodes", trigger.nodes)
with_horizon = fleet_stages(trigger.threshold, 14, 0.7, 1, 1.08 ** (3 + 15 / WEEKS_PER_MONTH))
says("chose 28 nodes at this peak", with_horizon["nodes"])
small_rps = trigger_rps(11, 1, 10, 0.6, 0.1, 8, 2)
says("that is 2.3 months", 10 / WEEKS_PER_MONTH)
says("is 60 / 1.245, or 48.2", 60, 60 / small_rps, small_rps)
says("gives 45.3, and that peak would grow back to only 56", 60 * 0.755, 45.3 * 1.245)

practice, mine, decided = scenario_for(""), brief_inputs(), decision()
says("makes 3.77 million requests", practice.traffic.requests / 1e6)
says("gives 78.6 a second", practice.peak_rps / practice.burst_factor)
says("come to 6.9 months", practice.inputs.months_covered)
says("At 8.3% a month, that is a headroom of 1.73", practice.growth_per_month, practice.headroom)
says("stages of 15, 22, 24 and 42 nodes", *practice.sizing.stages)
due_rps = practice.limit_rps(31) / practice.inputs.notice_headroom
says("31 nodes have a trigger of 119.5 requests/s", practice.current_nodes, due_rps)
says("today's peak is 113.9", practice.peak_rps)
says("by a factor of 1.049", due_rps / practice.peak_rps)
days = decided["order_in_days"]
says("0.6 of a month, or 18 days", days / DAYS_PER_MONTH, days)
says("have a trigger of 165 requests/s", decided["trigger_rps"])
order = f"Order {decided['nodes'] - mine['current_nodes']:.0f} nodes within {days:.0f} days"
assert order in reasons["recommendation"]
assert f"${round(decided['usd_per_month'], -3):,.0f}" in reasons["recommendation"]

says("worst peak was 42% above", next_year_for(SAMPLE_ID).worst_overshoot)
assert "About 70% is standard in the industry" in REASONS["utilization"]
assert "We will keep a close eye on traffic" in REASONS["triggers"]
says("its own stages give 25", show.example(peak_rps=160).nodes)
