# %% [markdown]
# # 13 · Can you say it in five minutes?
#
# You are at a whiteboard with no log, no simulator and no calculator. Someone asks how many GPUs
# their service needs. They do not know the answer either. They want to see which facts you ask
# for, whether your numbers hold together, and whether you know what would make you wrong.
#
# This lesson rehearses the seven interview questions of PidokuInfra's lesson "Capacity Planning".
# It takes about 120 minutes, in three sittings, or up to 180 if you stop to look things up. Nothing
# is graded. For each question:
#
# 1. Answer **aloud**, against a clock, before you open anything. Reading a good answer feels much
#    like being able to give one.
# 2. Open the folds in order. Answer each follow-up before you open it.
# 3. Score only what you said, not what you knew.
#
# With a partner, let them hold the page and play the interviewer. The lesson reviews the core path
# and uses its terms. The table at the end says which lesson is behind each question, and the
# [glossary](glossary.md) defines the terms. Lessons 14 to 17 have eight more questions, about the
# machine.

# %% tags=["parameters"]
alpha = 1.52  # where the sliders start
floor = 304
seed = 0

# %%
from gpuplan.lessons import interview as show
from gpuplan.widgets.predict import reveal

# %%
show.shape_of_an_answer()

# %% [markdown]
# A full answer has that shape. Notice how little of it is arithmetic. It is tempting to begin with
# the sums and stop at a number, which leaves out the parts that show judgement.

# %% [markdown]
# ## First sitting: a mock interview
#
# ### Question 1 · From a brief to an order
#
# > "Our online shop has a chat assistant, and five million customers. Today we pay a provider by
# > the token, and we want to run the model ourselves. Take me through it: how many GPUs do we buy?"
#
# That is all you are told, and it is too little on purpose. Take three minutes, and **write down
# every question that you would ask**. Then open the interviewer's cards.
#
# <details><summary><b>The interviewer's cards (write your questions first)</b></summary>
#
# Open a card only if your list has that question, in any words. Where you did not ask, you must
# assume a figure or go without, as you would in the room. All of these figures are made up.
#
# <details style="margin-left:1.2em">
# <summary>How much is it used?</summary>
#
# "About 300,000 customers a day. Each opens it twice, and takes six turns each time."
#
# </details>
# <details style="margin-left:1.2em">
# <summary>How is the traffic spread over the day?</summary>
#
# "Evenings are busiest. The top hour has 10% of the day's requests."
#
# <details style="margin-left:1.2em">
# <summary>And within that hour?</summary>
#
# "When an offer goes out, we see five minutes at 1.5 times the hour's rate."
#
# </details>
# </details>
# <details style="margin-left:1.2em">
# <summary>How long are the prompts and outputs?</summary>
#
# "A typical prompt is 500 tokens, and a typical output 200."
#
# <details style="margin-left:1.2em">
# <summary>Are those means? What is the longest?</summary>
#
# "They are medians. The means are 1,000 and 300, and we cut prompts off at 16,000."
#
# </details>
# </details>
# <details style="margin-left:1.2em">
# <summary>How fast must it answer?</summary>
#
# "A first token within a second, then 20 tokens a second, for 97% of requests."
#
# </details>
# <details style="margin-left:1.2em">
# <summary>What can one node carry?</summary>
#
# "A node has eight GPUs, and we have seen one complete 20 requests a second."
#
# <details style="margin-left:1.2em">
# <summary>How was that measured? Was it within the SLO?</summary>
#
# "We flooded it. We also replayed our own requests, in an open loop, for ten minutes at each rate.
# That met the SLO at 12 a second, and missed it at 13."
#
# </details>
# </details>
# <details style="margin-left:1.2em">
# <summary>How good have your forecasts been?</summary>
#
# "Our worst was last spring, when the peak came in 30% above it."
#
# </details>
# <details style="margin-left:1.2em">
# <summary>Which failures must it survive?</summary>
#
# "Any one node. If we lose the whole site, the shop can do without chat for an evening."
#
# </details>
# <details style="margin-left:1.2em">
# <summary>How fast is it growing?</summary>
#
# "About 5% a month."
#
# </details>
# <details style="margin-left:1.2em">
# <summary>When do you need the nodes, and how long do they take?</summary>
#
# "The provider's contract ends in 13 weeks. Delivery takes 10, and we like 3 in hand."
#
# <details style="margin-left:1.2em">
# <summary>When can you order again?</summary>
#
# "Purchases are approved once a quarter."
#
# </details>
# </details>
# <details style="margin-left:1.2em">
# <summary>What does a GPU cost?</summary>
#
# "Call it \$2.50 an hour, with power and staff."
#
# </details>
# <details style="margin-left:1.2em">
# <summary>Which model, and which GPU?</summary>
#
# "Llama 70B with FP8 weights, on H100s, eight to a node." (With a load test, you need this only to
# check that the test is believable. With none, it is where the whole plan starts. The last
# follow-up below works that through.)
#
# </details>
# </details>

# %% [markdown]
# Now take five minutes, aloud and on paper. End with a number of GPUs, an order date, a monthly
# cost, and the measurement that would change your mind. Then sum it up in one minute, as you
# would for a manager, with the order first.
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "Buy 208 GPUs, for about \$380,000 a month. Order today, because delivery and safety use up all
# your time.
#
# "Your busiest five minutes bring 150 requests a second. A node meets your SLO at 12, so the peak
# fills 13 nodes. Your peak once beat its forecast by 30%, so I load them to three quarters, which
# makes 18. A spare makes 19. Your next order is six months from serving, and traffic grows by a
# third in that time. That makes 26 nodes.
#
# "I trust the 12 least: it holds only for today's prompts, so track their mean weekly. Order
# again at any approval that finds the peak above 168, which I expect next quarter."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Write the skeleton before any number, so that the interviewer can see where you are going:
#
# > peak ÷ capacity ÷ utilization, plus spares, times headroom
#
# | Step | Arithmetic |
# |:--|:--|
# | Requests a day | 300,000 × 2 × 6 = 3,600,000 |
# | The top hour, per second | 360,000 / 3,600 = 100 |
# | The peak | 100 × 1.5 = 150 |
# | Nodes for the peak | 150 / 12 = 12.5, so 13 |
# | Utilization, to survive a 30% error | 1 / 1.3 ≈ 0.77, say 75% |
# | Nodes at that utilization | 13 × 4 / 3 ≈ 17.3, so 18 |
# | One spare | 18 + 1 = 19 |
# | Weeks until the next order arrives | 13 + 10 + 3 = 26, or six months |
# | Headroom | 1.05³ ≈ 1.16, and 1.16² ≈ 1.34 |
# | The order | 19 × 1.34 ≈ 25.5, so 26 nodes |
# | Dollars an hour | 26 × 8 × 2.50 = 520 |
# | Dollars a month | 520 × 730 ≈ 380,000 |
# | The limit, with the spare set aside | 25 × 12 × 0.75 = 225 |
# | The trigger, six months ahead of it | 225 / 1.34 ≈ 168 |
#
# A trigger usually allows only for growth over the lead time and safety, which would give 194. Here
# you can order only once a quarter, so it must allow for that wait as well. Order at any approval
# that finds the peak above 168. Growth will have taken it past that by the next approval.
#
# The lengths never appear in the arithmetic, because they are already in the 12 requests/s. You
# asked for them to make sure that the load test used requests like the real ones.
#
# Here is what each missing question would have done to the order, with all else right.
#
# | If you took | You ordered |
# |:--|--:|
# | Five million customers as daily users | 376 nodes |
# | The day's mean rate as the peak | 10 nodes |
# | The top hour as the peak | 18 nodes |
# | The flood's 20 requests/s as capacity | 17 nodes |
# | No growth | 19 nodes |
# | Growth over lead time and safety only (19 × 1.157) | 22 nodes |
#
# Notice that all but the first order too few nodes. A fact that you fail to ask for usually makes
# the plan cheaper, so nobody in the room objects.
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"Finance will pay for 20 nodes. What do we lose?"</summary>
#
# You lose your room to be wrong. In six months the peak is 150 × 1.34 = 201. With one down, the
# rest carry 19 × 12 = 228, so you survive an error of 13% in the forecast. You have already had an
# error of 30%. Take 20 only with a way to rent nodes quickly, or to turn some requests away.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"Is this cheaper than the provider?"</summary>
#
# Turn your cost into the provider's unit, dollars for a million tokens. A day costs 520 × 24 ≈
# 12,500 dollars, and serves 3.6 million requests of 1,300 tokens, or 4.7 billion. That is about
# \$2.70 for a million tokens at today's traffic, prompts and outputs together. You pay for the peak
# all day, so the provider may well win. Say so.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"We have changed our minds. It must survive a lost zone."</summary>
#
# Ask how much of the traffic must still be served. If all of it must, and there are two zones, each
# has to carry everything. That doubles the 25 working nodes to 50. With three zones it takes 39. If
# half the traffic may be refused for the evening, two zones of 13 will do, and that is the fleet
# you were already buying.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"Suppose that we had no load test."</summary>
#
# Start from the model and the GPU, as [lesson 14](14_spec_sheet.ipynb) does. First, does it fit? In
# FP8, Llama 70B's weights take 71 GB, and eight H100s have about 580 GB to use. That leaves room
# for the caches of over a thousand conversations, so memory is not the limit.
#
# Next, how much work is a request? Each of its 1,300 tokens costs two operations for each of 71
# billion parameters. Eight H100s do about 16,000 trillion a second, so no node can complete more
# than 86 requests/s. Real nodes fall far short of that bound, because decode waits for memory and
# the eight GPUs wait for each other. `gpuplan node` allows for both, and its estimate meets this
# SLO at 11 requests/s, close to the 12 that they measured.
#
# Call your figure an estimate, and test one rented node before anyone signs. A day's rent is under
# \$800. Test smaller nodes too: by the same estimate, two nodes of four GPUs carry 15 requests/s
# between them.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# | A weak answer | A strong one |
# |:--|:--|
# | Starts multiplying the five million | Asks first, and says what each fact is for |
# | Takes "typical" and "we have seen" as given | Asks how each was measured |
# | Adds "a 2× buffer" | Gives each margin its own risk |
# | Works in silence, to four digits | Rounds aloud, and keeps the units |
# | Stops at a number | Ends with a date, a price and a trigger |
#
# If the interviewer will not give you a fact, choose a round figure, say that it is assumed, and
# go on. Another fleet is just as good an answer if each of its factors has a reason.
#
# </details>
# <details><summary><b>Score yourself, out of 10</b></summary>
#
# | You | Points |
# |:--|--:|
# | Asked for daily use, and reached a five-minute peak | 2 |
# | Asked for the SLO, and for capacity within it | 2 |
# | Asked for mean lengths | 1 |
# | Gave separate reasons for utilization and the spare | 1 |
# | Covered growth until the next order can arrive | 1 |
# | Gave GPUs, a date and a cost within five minutes | 2 |
# | Named your weakest input, and how you would watch it | 1 |
#
# </details>

# %% tags=["held"]
# isort: split
from gpuplan import growth, queueing, redundancy, roofline
from gpuplan.hardware import Deployment, estimate_node
from gpuplan.lengths import LESSON_OUTPUTS, LESSON_PROMPTS, Lognormal, Pareto
from gpuplan.lessons._example_fleet import capacity_rps as example_capacity_rps
from gpuplan.lessons.spec_sheet import gpu_sheet, model_sheet
from gpuplan.plan.cross_check import cross_check
from gpuplan.plan.fleet import Plan
from gpuplan.plan.proof import peak_goodput
from gpuplan.plan.serving import Serving, simulated_capacity, stretched
from gpuplan.plan.triggers import reorder_peak_rps, triggers
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.models import load_model
from gpuplan.readers.plans import lesson_inputs
from gpuplan.traffic.model import traffic_from_business
from tools.course.witness import says, tries

day = traffic_from_business(
    daily_users=300_000,
    sessions_per_user=2,
    turns_per_session=6,
    peak_hour_share=0.1,
    burst_factor=1.5,
    prompt_mean_tokens=1000,
    output_mean_tokens=300,
).figures()
facts = lesson_inputs().varied(
    peak_rps=day["peak_5min_rate_rps"],
    mean_rps=day["mean_rate_rps"],
    prompts=stretched(LESSON_PROMPTS, 1000 / LESSON_PROMPTS.mean),
    outputs=stretched(LESSON_OUTPUTS, 300 / LESSON_OUTPUTS.mean),
    utilization=0.75,
    headroom=None,
    growth_per_month=0.05,
    horizon_months=3,
    lead_time_weeks=10,
    safety_weeks=3,
    usd_per_gpu_hour=2.5,
)
shop = Plan(facts, capacity_rps=12)


def shop_nodes(**changes: float) -> int:
    return Plan(facts.varied(**changes), capacity_rps=12).nodes


says("= 3,600,000 |", day["requests"])
says("= 100 |", day["peak_hour_rate_rps"])
says("five minutes bring 150", facts.peak_rps)
says("fills 13 nodes", shop.sizing.for_peak)
says("which makes 18. A spare makes 19", shop.sizing.at_utilization, shop.sizing.with_spares)
says("Buy 208 GPUs, for about $380,000", shop.gpus, shop.usd_per_month)
says("That makes 26 nodes", shop.nodes)
says("which would give 194", reorder_peak_rps(shop, shop.nodes))
says("finds the peak above 168", shop.limit_rps(shop.nodes) / shop.headroom)
assert facts.peak_rps * 1.05**3 > 168
says("≈ 1.34 |", shop.headroom)
says("as daily users | 376 nodes", shop_nodes(peak_rps=150 * 5_000_000 / 300_000))
says("mean rate as the peak | 10 nodes", shop_nodes(peak_rps=facts.mean_rps))
says("top hour as the peak | 18 nodes", shop_nodes(peak_rps=day["peak_hour_rate_rps"]))
says("as capacity | 17 nodes", Plan(facts, capacity_rps=20).nodes)
says("No growth | 19 nodes", shop_nodes(growth_per_month=0))
says("(19 × 1.157) | 22 nodes", 19, 1.05 ** (13 / 4.348), shop_nodes(horizon_months=0))
says("= 201.", shop.grown_peak_rps)
says("an error of 13%", 19 * 12 / shop.grown_peak_rps - 1)
says("about $2.70 for a million", round(shop.usd_per_million_tokens, 1))
working = redundancy.nodes_without_spares(shop.nodes, "N+1")
says("the 25 working nodes to 50", working, 2 * redundancy.nodes_per_zone(working, 2))
says("three zones it takes 39", 3 * redundancy.nodes_per_zone(working, 3))
says("two zones of 13", redundancy.nodes_per_zone(working, 2, served_share=0.5))
assert 8 * 24 * 4 < 800  # a day of eight GPUs, at lesson 17's price to rent

llama, h100_sheet = model_sheet("Llama-3.3-70B", "fp8"), gpu_sheet("H100", "fp8")
says("weights take 71 GB", roofline.weights_gb(llama))
usable_gb = roofline.weights_gb(llama) + roofline.free_gb(llama, h100_sheet, 8)
says("have about 580 GB", round(usable_gb, -1))
assert roofline.users_at_once(llama, h100_sheet, 8, 1300) > 1000
says("more than 86 requests/s", 1000 / roofline.prefill_ms(llama, h100_sheet, 8, 1300))
estimated_rps = {}
for tp in (4, 8):
    deployment = Deployment(load_model("Llama-3.3-70B"), load_gpu("H100"), tp, precision="fp8")
    lengths = Lognormal(500, 1000, 16_000), Lognormal(200, 300, 4000)
    estimated_rps[tp] = simulated_capacity(
        Serving(estimate_node(deployment), *lengths)
    ).capacity_rps
says("this SLO at 11 requests/s", estimated_rps[8])
says("four GPUs carry 15 requests/s", 2 * estimated_rps[4])

# %% [markdown]
# ## Second sitting: defend the inputs
#
# The other six questions are about the course's worked example. Take a minute for each answer and
# two more for its whiteboard, and score the two together. You may keep these assumed figures in
# view.
#
# | The worked example | |
# |:--|:--|
# | Peak | 130 requests/s |
# | Prompts | Median 480 tokens, mean 890, p95 3,200 |
# | Outputs | Median 190 tokens, mean 320 |
# | SLO | TTFT within 1,000 ms and ITL within 50 ms, for 97% of requests |
# | One node | 8 GPUs; capacity 14 requests/s, peak throughput a little over 18 |
# | Its load test, as published | Goodput of 98% at 14 requests/s, 91% at 16, and 71% at 18 |
# | One GPU | Prefills about 4,500 tokens/s, or decodes about 1,450 at a full batch |
# | Growth | 8% a month; lead time 12 weeks, safety 3 |
# | The plan | 10 nodes for the peak, 15 at 70%, 16 with a spare, 21 with headroom of 1.3 |
#
# Where an answer says *simulated*, it means on a node fitted to the example's load test. The fit
# is close but not exact, so lesson 04's simulated goodputs differ from the published ones.
#
# ### Question 2 · Capacity or throughput
#
# > "I have watched a node complete 18 requests a second. Why does your plan say 14?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "Because 18 counts requests that finish, and we promised requests that finish on time. To complete
# that many, a node needs a queue that never empties and a full batch. The queue delays the first
# token, and the batch slows the rest.
#
# "We promise 97% of requests a first token within a second, then 20 tokens a second. In our load
# test, 98% got that at 14, and only 71% at 18. So capacity is 14, and planning on 18 buys 22% too
# few nodes.
#
# "To check me, use an open loop and our own lengths, and run long enough to see that the backlog is
# not growing."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Sketch two curves against the arrival rate. Throughput climbs and goes flat. Goodput stays flat
# and then falls, and it falls first. Mark the knee, then follow the mistake through.
#
# | Step | Arithmetic |
# |:--|:--|
# | Nodes, by throughput | 130 / 18 ≈ 7.2, so 8 |
# | Load on each | 130 / 8 ≈ 16, where 9% of requests miss |
# | Nodes, by capacity | 130 / 14 ≈ 9.3, so 10 |
# | How far 14 is below 18 | 4 / 18 ≈ 22% |
# | How far 18 is above 14 | 4 / 14 ≈ 29% |
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"But you run at 70%. Wouldn't 70% of 18 be safe?"</summary>
#
# On a day that goes to plan, yes: 0.7 × 18 = 12.6, which is under 14. But you would believe that
# traffic could rise by 43% before the SLO broke. It breaks at 14, so the true room is only 11%.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"The supplier got 21, with good latency."</summary>
#
# Ask three things. Was it a closed loop, whose clients slow down when the node does? How long did
# it run? Whose lengths did it use? A short test can mislead: lesson 04's measured H100 showed
# 99% goodput at 24 requests/s for 40 seconds, with its backlog growing all the while.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"Can I just take a quarter off peak throughput?"</summary>
#
# As a first guess, if you label it. The gap widens with a heavier tail and nearly closes under a
# loose SLO, so one service's gap tells you little about another's. For overnight work with no
# latency promise, peak throughput is the right figure.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# A weak answer says "to leave a safety margin". That invites the reply that the plan has three
# margins already. A strong answer says that 14 is no safety margin: it is the highest rate
# tested that kept the promise. Then it says how to measure it.
#
# </details>
# <details><summary><b>Score yourself, out of 5</b></summary>
#
# One point for each:
#
# - You stated an SLO, with both latencies and a share of requests.
# - You explained why latency gives out before throughput does.
# - You gave the gap as a percentage, and said which figure you divided by.
# - You asked for an open loop and a steady backlog.
# - You tied capacity to the lengths that it was measured with.
#
# </details>

# %% [markdown]
# ### Question 3 · The utilization target
#
# > "You want these GPUs 30% idle at the busiest moment of the day. Convince me, with numbers."
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "It is room to be wrong. At 70%, the load can come in 43% over the forecast, and new nodes take
# three months. At 90% we could absorb 11%, and would save three nodes in fifteen. I would take that
# saving if our forecasts had all been within a tenth, or if we could shed load.
#
# "The textbook reason is queueing. At one server with random arrivals, the wait goes as ρ over one
# minus ρ: 2.3 service times at 70%, and 9 at 90%. But our load test already had a queue in it, so I
# must not allow for queueing twice."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# The interviewer expects the textbook's derivation. Suppose that service takes 200 ms and you can
# afford a mean wait of 300 ms.
#
# | Step | Arithmetic |
# |:--|:--|
# | Service times of waiting, at 70% | 0.7 / 0.3 ≈ 2.3 |
# | At 90% | 0.9 / 0.1 = 9 |
# | The target for this budget | 300 / (300 + 200) = 60% |
#
# Say what it assumes: one server, random arrivals and exponential service. A real fleet has many
# nodes, and each of them batches. Then give the derivation that sets the plan's figure.
#
# | Step | Arithmetic |
# |:--|:--|
# | To survive 20% more requests, each 20% more work | 1.2 × 1.2 = 1.44 |
# | The target | 1 / 1.44 ≈ 70% |
# | Nodes at 70% | 10 / 0.7 ≈ 14.3, so 15 |
# | Nodes at 90% | 10 / 0.9 ≈ 11.1, so 12 |
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"What does a heavy tail do to that formula?"</summary>
#
# It multiplies the wait by (1 + c²) / 2, where c² is the variance of service time over its squared
# mean. With c² of 5 the wait triples, and the same budget allows only 33%. With α of 2 or less and
# no context limit, the mean wait is infinite at any load.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"Does a large fleet need as much slack as a small one?"</summary>
#
# It needs less for chance clumps, because a clump at one server can go to another. Fifteen servers
# that share a queue keep that 300 ms budget up to 96% utilization. It needs just as much for a
# wrong forecast, which is wrong for every node at once.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"Why not autoscale, and keep no slack?"</summary>
#
# That works if GPUs can be had when you want them, and for changes slower than a node takes to
# start and load the model. A five-minute burst may be over by then. And nodes that you own must be
# paid for, running or not. [Lesson 17](17_rent_or_reserve.ipynb) puts prices on this.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"My dashboard says the GPUs are 95% utilized already."</summary>
#
# That gauge shows the share of time in which a GPU is running anything, and one request can keep it
# near the top. The plan's utilization is the request rate over capacity at the SLO.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# A weak answer says that 70% is standard practice. A middling one recites ρ / (1 − ρ) and stops,
# although that formula gave 60% and describes another machine. A strong one gives the formula and
# its limits, and then derives the target from an error that the business has really made.
#
# </details>
# <details><summary><b>Score yourself, out of 5</b></summary>
#
# One point for each:
#
# - You gave ρ / (1 − ρ), with two values.
# - You said what it assumes.
# - You noticed that capacity already includes queueing.
# - You turned the target into the forecast error that it covers.
# - You priced the margin in nodes, or said when you would give it up.
#
# </details>

# %% [markdown]
# ### Question 4 · Mean or median
#
# > "Half of our prompts are under 480 tokens, and the long ones are outliers. Why size for 890?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "Because the GPUs must read the outliers too. Work is a total, and a total is the count times the
# mean. The median would not move if the longest prompts grew tenfold. Sizing on it leaves us 46%
# short on prompts, and 41% short on outputs.
#
# "So I use the mean for the amount of work. I still need the tail, for two other things. It sets
# latency, since a long prompt delays those behind it. And it makes the mean hard to measure: a
# small sample usually lacks the longest prompts, and comes out low. I would take a week of log, and
# quote the context limit beside the mean."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Draw ten prompts: nine of 500 tokens and one of 4,500.
#
# | Step | Arithmetic |
# |:--|:--|
# | Tokens to read | 9 × 500 + 4,500 = 9,000 |
# | Ten times the mean | 10 × 900 = 9,000 |
# | Ten times the median | 10 × 500 = 5,000 |
# | Our load, by the mean | 130 × 890 ≈ 116,000 tokens/s |
# | By the median | 130 × 480 ≈ 62,000 tokens/s |
# | The shortfall | 1 − 480 / 890 ≈ 46% |
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"Then why not size for the p95, and be safe?"</summary>
#
# The peak's five minutes hold 130 × 300 = 39,000 requests, and the short ones offset the long.
# Treating each as a p95 prompt of 3,200 tokens buys 3.6 times the prefill that you need, and hides
# a margin where nobody can review it.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"Two services have the same mean. Do they need the same fleet?"</summary>
#
# No. They have about the same work, but the heavier tail misses the SLO sooner. Simulated with the
# mean held at 890 tokens, α of 3 needs 17 nodes and α of 1.2 needs 23.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"I read that 1% of requests use half the compute."</summary>
#
# That is a Pareto with α of 1.2 and no context limit, where they hold 46% of the prompt tokens. In
# the course's four public logs they hold 4% to 23%. Count your own. Whatever the share, the other
# 99% must be served too, so budget for count times mean.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# A weak answer calls the mean "more conservative", as if it were a matter of taste. A strong one
# says that the mean is exact, because it is the total divided by the count. Then it says what the
# mean leaves out.
#
# </details>
# <details><summary><b>Score yourself, out of 5</b></summary>
#
# One point for each:
#
# - You said that total work is count times mean.
# - You gave an example that can be checked by eye.
# - You put a figure on the shortfall.
# - You kept the tail for latency.
# - You said that a sample's mean tends to be low, or asked for the context limit.
#
# </details>

# %% tags=["held"]
import pandas as pd

from gpuplan.capacity.backlog import backlog_growing
from gpuplan.lessons.capacity_at_slo import measured_runs
from gpuplan.readers.public import public_table
from gpuplan.resources import data_path
from gpuplan.slo import SLO, goodput

plan = Plan(lesson_inputs(), capacity_rps=14)
knee = pd.read_csv(data_path("nodes/lesson_knee.csv"), index_col="rate_rps").goodput
h100 = measured_runs()[24]


def varied(**changes: object) -> Plan:
    changed = plan.what_if(**changes)
    assert changed
    return changed


says("| 10 nodes for the peak, 15 at", *plan.sizing.stages[:2])
says("16 with a spare, 21 with", *plan.sizing.stages[2:])
says("Goodput of 98% at 14", knee[14], 14)
says("98% got that at 14, and only 71% at 18", knee[14], 14, knee[18], 18)
says("91% at 16, and 71% at 18", knee[16], 16, knee[18], 18)
says("where 9% of requests miss", 1 - knee[16])
says("could rise by 43%", 1 / 0.7 - 1)
says("the true room is only 11%", 14 / (0.7 * 18) - 1)
says("showed 99% goodput", goodput(h100, SLO()))
assert backlog_growing(h100)
says("2.3 service times at 70%", queueing.mean_wait_ms(0.7, 1), 0.7)
says("and 9 at 90%", queueing.mean_wait_ms(0.9, 1), 0.9)
says("we could absorb 11%", 1 / 0.9 - 1)
says("although that formula gave 60%", queueing.utilization_for_budget(300, 200))
says("allows only 33%", queueing.utilization_for_budget(300, 200, service_cv2=5))
says("budget up to 96%", queueing.pooled_utilization_for_budget(300, 200, 15))
assert plan.sizing.at_utilization - varied(utilization=0.9).sizing.at_utilization == 3
shortfalls = (1 - lengths.median / lengths.mean for lengths in (LESSON_PROMPTS, LESSON_OUTPUTS))
says("46% short on prompts, and 41% short", *shortfalls)
says("buys 3.6 times the prefill", 3200 / LESSON_PROMPTS.mean)
light, heavy = (varied(prompts=Pareto.with_mean(a, 890, 16_384)).nodes for a in (3, 1.2))
says("α of 3 needs 17 nodes and α of 1.2 needs 23", 3, light, 1.2, heavy)
says("they hold 46% of the prompt tokens", Pareto(1.2, 256).top_share())
says("they hold 4% to 23%", *public_table("traces").prompt_top1pct_share.agg(["min", "max"]))

# %% [markdown]
# ## Third sitting: defend the plan
#
# Keep the second sitting's table of figures in view.
#
# ### Question 5 · When the plan goes stale
#
# > "We sign this today. What could make it wrong, and how would you know before our users do?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "Three things. More requests. More work in each, from longer prompts or fewer cache hits. Or a new
# model, server or SLO. The second worries me most, because the request rate hides it.
#
# "Latency warns too late: it hardly rises until we are overloaded, and new nodes take three months.
# So I watch the inputs. Our 21 nodes are good for 196 requests a second, and traffic grows 30%
# while we wait for more. So we order when the peak passes 150, or when the mean prompt nears 1,000
# tokens. Every model change gets a new load test, and one named person checks the figures each
# week."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# Work back from the limit to the trigger.
#
# | Step | Arithmetic |
# |:--|:--|
# | The limit, with the spare set aside | 20 × 14 × 0.7 = 196 |
# | Lead time and safety, in months | (12 + 3) / 4.35 ≈ 3.4 |
# | Growth in that time | 1.08³ ≈ 1.26, and a little more makes 1.3 |
# | The peak's trigger | 196 / 1.3 ≈ 150 |
# | Room before it fires | 150 / 130 ≈ 1.15, or two months' growth |
# | Capacity's trigger, at today's peak | 14 / 1.15 ≈ 12 |
#
# The trigger for the mean prompt needs a load test or a simulation. Ours is simulated: it is the
# length at which capacity falls to 12.
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"We are adding search results, which doubles every prompt."</summary>
#
# Then the 14 no longer holds, and I would test again before the launch. There is more work, and
# more prompts now come close to the TTFT limit by themselves. In lesson 08's simulation, doubling
# every prompt takes capacity to 7 requests/s, and so the plan to 38 nodes.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"No trigger has fired. Are we safe?"</summary>
#
# Not always. Each threshold assumes that the other inputs have not moved. Suppose that the peak
# rises by 10% and capacity falls by 10%. Neither trigger fires. Together they raise the load by a
# factor of 1.1 / 0.9 ≈ 1.22, and you had room for only 1.15. So also track the peak divided by the
# current capacity.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"It fired a month ago and nobody noticed. Now what?"</summary>
#
# Order today, and say how late the nodes will be. Then cover the gap: rent, lower the context
# limit, shed the least valuable traffic, or knowingly run above the target utilization.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# A weak answer lists risks and promises to "monitor latency". A strong one gives a measurement, a
# threshold and an action, and sets the threshold a lead time ahead of the trouble.
#
# </details>
# <details><summary><b>Score yourself, out of 5</b></summary>
#
# One point for each:
#
# - You named a change in demand, and one in the node or the SLO.
# - You named drift in lengths, which the request rate hides.
# - You said why latency is a late warning.
# - You worked out a threshold that allows for lead time.
# - You said what happens when it fires, and who looks.
#
# </details>

# %% [markdown]
# ### Question 6 · Prefix caching
#
# > "Half of our prompt tokens repeat something that we have already read. If we cache them, can
# > we halve the order?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "No. A prefix cache lets a request skip the prefill of an opening that we have read before. Every
# output token must still be decoded. Prefill is about half of our GPU time, so halving it removes a
# quarter of the work. By that count, the plan goes from 21 nodes to 15, or 17 if the rounding goes
# against us.
#
# "That is an estimate, so I would load test with the cache on. A repeat hits only if it starts the
# prompt, reaches the node that holds it, and arrives before it is evicted. I would write down the
# fleet with and without the cache, and put a trigger on the hit rate."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# A lever speeds up only the work that it touches, which is Amdahl's law:
#
# > gain in capacity ≈ 1 / (1 − hit rate × prefill's share of the work)
#
# | Step | Arithmetic |
# |:--|:--|
# | Work saved | 0.5 × 0.5 = 0.25 |
# | Capacity | 14 / 0.75 ≈ 18.7 |
# | Nodes for the peak | 130 / 18.7 ≈ 7 |
# | At 70%, with a spare | 7 / 0.7 + 1 = 11 |
# | With headroom | 11 × 1.3 = 14.3, so 15 |
# | The gain if prefill were 90% of the work | 1 / (1 − 0.45) ≈ 1.8 |
# | If it were 10% | 1 / (1 − 0.05) ≈ 1.05 |
#
# The third row lands just under 7. A slightly smaller gain would round to 8 and end at 17 nodes,
# so promise a saving of four to six. And notice the last two rows: the same hit rate is worth much
# to a service that reads documents, and almost nothing to one that writes essays.
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"We tested it, and gained more than you said. Why?"</summary>
#
# The estimate counts work and ignores latency. Less prefill also shortens the long prompts that set
# the knee, and leaves room in each step for a larger batch. Simulated, our node goes to 26
# requests/s and the plan to 13 nodes. Lesson 11's slider shows the same fleet, as 104 GPUs, when
# you raise its hit rate from 30% to the 50% of this question. The simulation skips the first half
# of every prompt. If your hits are a shared system prompt and your long prompts are all new,
# expect less.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"A release empties every cache at the peak. What happens?"</summary>
#
# Capacity returns to 14 until the caches refill. The grown peak is 169, and 15 nodes then carry
# 15 × 14 = 210. You hold, at 80% in place of 70%. Do that sum before you bank the saving, and
# restart a few nodes at a time.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"FP8 saves nodes too. Can I add the two savings?"</summary>
#
# No. The second lever acts on the fleet that the first has left, and both shorten the same prefill.
# Test them together. And do not take FP8 as a doubling: on our H100 it is worth about 1.4 times.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# A weak answer takes the hit rate off the fleet. A strong one asks how the work divides between
# prefill and decode, and treats the hit rate as an input that can fall. One edit that puts the time
# of day at the top of the system prompt can take it to zero.
#
# </details>
# <details><summary><b>Score yourself, out of 5</b></summary>
#
# One point for each:
#
# - You said that a hit saves prefill and not decode.
# - You weighted the hit rate by prefill's share of the work.
# - You carried the estimate through to nodes.
# - You named something that lowers the real hit rate.
# - You planned for a cold cache, or asked for a new load test.
#
# </details>

# %% [markdown]
# ### Question 7 · Checking the answer
#
# > "Your spreadsheet says 21 nodes. How do you know that it is not out by a factor of two?"
#
# <details><summary><b>A 60-second answer</b></summary>
#
# "I check it twice. First, can I explain the margin? The fleet's capacity is 2.26 times the peak.
# Utilization, the spare and growth come to about two, and rounding up gives the rest. So no factor
# is counted twice. But that reuses my capacity and my peak, and would pass if either were wrong.
#
# "So second, I come from the hardware. A mean request needs about 0.4 GPU-seconds, prefill and
# decode together. Eight GPUs could then finish 19 a second at best, so 14 is believable. That is
# only a ceiling, so I would also check the peak against a log, and replay it, grown, with a node
# down."
#
# </details>
# <details><summary><b>At the whiteboard</b></summary>
#
# | The margin | Arithmetic |
# |:--|:--|
# | Supply over demand | 21 × 14 / 130 ≈ 2.26 |
# | The stated factors | 16 / 15 × 1.3 / 0.7 ≈ 1.98 |
# | Left for rounding | 2.26 / 1.98 ≈ 1.14 |
#
# The second check starts from how fast one GPU prefills and decodes.
#
# | The work | Arithmetic |
# |:--|:--|
# | Prefill, in GPU-seconds | 890 / 4,500 ≈ 0.20 |
# | Decode | 320 / 1,450 ≈ 0.22 |
# | A node's ceiling, in requests/s | 8 / 0.42 ≈ 19 |
# | GPUs kept busy by the peak | 130 × 0.42 ≈ 55, of 168 |
#
# A ceiling can only show that a capacity is too high. It proves that the node cannot carry 28
# requests/s, but the true figure could still be 7. The check is independent only if the two speeds
# were timed apart from the load test. (The example has no such timings, so ours come from its
# fitted node.) Neither check would catch 18 in place of 14, since a node really can finish that
# many. For that, read the load test.
#
# </details>
# <details><summary><b>Follow-ups</b></summary>
# <details style="margin-left:1.2em">
# <summary>"In tokens it is 94,080 a second against 41,600. Is that enough?"</summary>
#
# Those are 21 × 14 × 320 and 130 × 320. The output length cancels, which leaves the first check
# again. It gives 2.26 whether outputs have 320 tokens or 3,200.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"I put your factors into one formula and got 19."</summary>
#
# Both are right. You rounded up once, and I rounded at each stage. The two extra nodes
# are a margin that nobody chose, so the plan should show them. They are the first that I would give
# back.
#
# </details>
# <details style="margin-left:1.2em">
# <summary>"So two thirds of the GPUs do nothing?"</summary>
#
# At today's peak, they do a third of the work that they could do flat out. Some of that keeps the
# SLO, and some is for growth. On paper, 14 nodes carry the grown peak with one down, and in
# simulation they do. The other seven are for rounding and for an error in the forecast. How large
# an error to cover is a fair thing to discuss.
#
# </details>
# </details>
# <details><summary><b>Weak and strong</b></summary>
#
# A weak answer does the same sum again in other units, and is reassured when it agrees. A strong
# one says which errors each check can catch, and finds a route that does not pass through the
# number in doubt.
#
# </details>
# <details><summary><b>Score yourself, out of 5</b></summary>
#
# One point for each:
#
# - You worked out supply over demand.
# - You split that ratio into its factors and the rounding.
# - You said what that check cannot catch.
# - You checked capacity by another route, counting both prefill and decode.
# - You proposed a replay with a node down, or a second source for the peak.
#
# </details>

# %% tags=["held"]
from gpuplan.lessons.efficiency_levers import example_plan, h100_plan, plan_with

thresholds = {trigger.name: trigger.threshold for trigger in triggers(plan)}
says("are good for 196 requests", plan.limit_rps(plan.nodes))
says("traffic grows 30% while we wait", growth.headroom(0.08, 12, 3) - 1)
says("when the peak passes 150", thresholds["Peak"])
says("nears 1,000 tokens", round(thresholds["Mean prompt"], -2))
says("capacity falls to 12", thresholds["Capacity"])
assert round(growth.months_until(thresholds["Peak"], peak_rps=130, growth_per_month=0.08)) == 2
assert thresholds["Peak"] > 1.1 * 130 and thresholds["Capacity"] < 0.9 * 14
doubled = show.answers(alpha=1.52, floor_tokens=2 * 304)
assert doubled
says("capacity to 7 requests/s", example_capacity_rps(1.52, 2 * 304))
says("and so the plan to 38 nodes", doubled["nodes"])

checks = cross_check(plan)
tokens, work = checks.tokens, checks.work
assert round(work.prefill_gpu_s / work.gpu_s, 1) == 0.5
says("from 21 nodes to 15", plan.nodes, varied(capacity_rps=14 / 0.75).nodes)
says("and end at 17 nodes", varied(capacity_rps=18.5).nodes)
cached = varied(levers={"chunked_prefill", "prefix_caching"}, hit_rate=0.5)
says("goes to 26 requests/s and the plan to 13 nodes", cached.capacity_rps, cached.nodes)
on_the_slider = plan_with(example_plan().what_if(hit_rate=0.5), "chunked_prefill", "prefix_caching")
assert on_the_slider.gpus == cached.gpus
says("the same fleet, as 104 GPUs", on_the_slider.gpus)
bf16 = h100_plan()
fp8 = plan_with(bf16, "chunked_prefill", "fp8")
says("it is worth about 1.4 times", fp8.capacity_rps / bf16.capacity_rps)
says("The grown peak is 169", plan.grown_peak_rps)
says("You hold, at 80%", redundancy.survivor_utilization(plan.grown_peak_rps, 14, 15))

says("is 2.26 times the peak", tokens.ratio)
says("about 0.4 GPU-seconds", work.gpu_s)
says("≈ 1.98 |", tokens.utilization * tokens.redundancy * tokens.headroom)
says("≈ 1.14 |", tokens.rounding)
says("94,080 a second against 41,600", tokens.supply_tokens_per_s, tokens.demand_tokens_per_s)
says("Prefills about 4,500", round(890 / work.prefill_gpu_s, -2))
says("decodes about 1,450", 50 * round(320 / work.decode_gpu_s / 50))
says("≈ 0.20 |", work.prefill_gpu_s)
says("≈ 0.22 |", work.decode_gpu_s)
says("could then finish 19 a second", 8 / work.gpu_s)
says("one formula and got 19", plan.sizing.one_line_nodes)
assert abs(130 * work.gpu_s / plan.gpus - 1 / 3) < 0.02
assert 13 * 14 > plan.grown_peak_rps > 12 * 14 and peak_goodput(plan, nodes=14) > SLO().goodput

# %% [markdown]
# ## Which answers change with the tail?
#
# An interviewer who suspects that you have learned the figures by heart will change one. The tail
# is a good one to change, because it reaches almost everything. Recall that the **floor** is the
# shortest prompt, and that a lower **α** makes very long prompts more common.
#
# **Predict.** Users start to paste documents, and α falls from 1.52 to 1.2. The request rate is
# the same, and the median prompt rises only from 480 tokens to 542. How many nodes does the plan of
# 21 become? Earlier lessons showed this, so try to reason your way back to it without looking.

# %%
heavier = show.answers(alpha=1.2, floor_tokens=304)

predicted_nodes = ...
reveal(
    predicted_nodes,
    heavier["nodes"] if heavier else "no fleet",
    "nodes",
    figure=show.answers_table([3, 1.52, 1.2], floor_tokens=304),
    tempting=show.TEMPTING_NODES,
)

# %% [markdown]
# <details><summary>Explain (open this after you have predicted)</summary>
#
# The median rose by 13%, but the mean rose by 40%, and the work follows the mean. More of the
# prompts are also long enough to delay the others. Capacity falls to 9 requests/s, and the plan
# becomes 30 nodes. (In question 4 the same α needed 23, because the mean was held.)
#
# The table gives one figure from each answer, and two from the last. (The context limit trims the
# longest prompts, so its middle column differs a little from the whiteboards.)
#
# Notice that the token check reads 2.26 in every column. It approves the old plan whatever the
# prompts do, while the GPU-seconds below it move. Notice too that at α 1.2 the trigger is under
# today's peak of 130: the order is overdue, with no new requests at all.
#
# The third row is the utilization that the one-server formula would choose. Question 3's 60%
# assumed exponential service times. Here they grow and vary with the prompts, as on lesson 05's
# sliders, so the target at α 1.2 is only 34%. The plan's own target stays at 70%. A heavier tail
# does cause more queueing, but that has already lowered the capacity.
#
# </details>
#
# The sliders show one figure from each answer. Before each move of the sliders, say which way every
# bar will go.
#
# 1. Lower α to 1. Everything moves but the token check.
# 2. Go back to 1.52, and raise the floor to 512. The fleet grows, yet the mean over the median
#    hardly changes. The floor sets the size of the prompts, and α their shape.
# 3. Put the floor back to 304, and set α to 3. The mean nears the median, and capacity nears peak
#    throughput. With a light tail, the mistakes of questions 2 and 4 would have cost little.

# %%
show.sliders(alpha, floor)

# %% tags=["held"]
before, after = (Pareto(a, 304, 16_384) for a in (1.52, 1.2))
says("from 480 tokens to 542", before.median, after.median)
says(
    "The median rose by 13%, but the mean rose by 40%",
    after.median / before.median - 1,
    after.mean / before.mean - 1,
)
usual, heaviest, longer, lightest = (
    show.answers(*at) for at in [(1.52, 304), (1, 304), (1.52, 512), (3, 304)]
)
assert heavier and usual and heaviest and longer and lightest
says("Capacity falls to 9 requests/s", 14 * heavier["trigger"] / usual["trigger"])
says("the plan becomes 30 nodes", heavier["nodes"])
says("the same α needed 23", heavy)
says("the target at α 1.2 is only 34%", 1.2, heavier["target"])
for column in (lightest, usual, heavier):
    says("reads 2.26 in every column", column["tokens"])
tries("Lower α to 1.", alpha=1)
tries("raise the floor to 512", floor=512)
tries("set α to 3", alpha=3)
assert heavier["trigger"] < 130
assert [key for key in usual if 0.9 < heaviest[key] / usual[key] < 1.1] == ["tokens"]
assert longer["nodes"] > 1.3 * usual["nodes"] and abs(longer["skew"] / usual["skew"] - 1) < 0.05
assert lightest["skew"] < 1.2 and lightest["flood"] < 1.1

# %% [markdown]
# ## Mark your answers
#
# The seven questions carry 40 points. Wherever you lost more than a fifth of a question's points,
# go back to its lesson, and try the question again in a few days.
#
# | Question | In one line | Lesson |
# |:--|:--|:--|
# | 1 | Ask first. End with GPUs, a date, a price and a trigger | [09](09_the_plan.ipynb) |
# | 2 | Count only the requests that are on time | [04](04_capacity_at_slo.ipynb) |
# | 3 | Capacity includes the queue. The margin is for being wrong | [05](05_utilization.ipynb) |
# | 4 | The mean sets the work, and the tail the latency | [03](03_traffic_model.ipynb) |
# | 5 | Watch the inputs, a lead time ahead | [08](08_growth_and_lead_time.ipynb) |
# | 6 | A hit saves only prefill | [11](11_efficiency_levers.ipynb) |
# | 7 | A check must not reuse the number in doubt | [12](12_cross_check.ipynb) |
#
# You now know these numbers too well to practise on them. In a terminal, `autograder drill` asks
# ten timed questions with fresh ones, and names the mistake behind a wrong answer.
#
# **Further reading.** Jon Bentley, "The Back of the Envelope", in *Programming Pearls* (2nd
# edition, 2000), covers quick checks, the rule of 72 and Little's law. "Introducing Non-Abstract
# Large System Design", in Google's *The Site Reliability Workbook* (2018), takes a design from a
# brief to a count of machines.
