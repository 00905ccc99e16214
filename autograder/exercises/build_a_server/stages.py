"""The five schedulers. Each is `Server` with one more of its settings in the student's hands."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Library, Mistake, Probe, Task
from autograder.exercises.build_a_server import slips
from autograder.exercises.build_a_server.rules import first_fault, why_endless
from gpuplan.scheduling import Schedule, Server, Work, toy_step_ms

REQUESTS = 6  # as many as the feedback prints
MAX_STEPS = 400
MAX_LINES = 500 * MAX_STEPS
LIBRARY: Library = [
    Server.prepare,
    Server.plan,
    "gpuplan.simulator.reference:PlainNode.step",
    "gpuplan.simulator.serving:serve",
]

# A mistake's name, its server, its message, and any settings that it gets wrong.
Slip = tuple[str, type[Server], str, Inputs]


def slip(name: str, server: type[Server], message: str, **settings: Any) -> Slip:
    return name, server, message, settings


def _slow_step_ms(work: Work) -> int:
    return 2 * toy_step_ms(work)


def _draw(rng: Generator, run_step: Probe, limits: Sequence[str], fixed: Inputs) -> Inputs:
    """A crowd, one of whom arrives just as a step starts, and then a straggler at an idle node."""
    prompts = (rng.integers(3, 10, REQUESTS) + rng.choice([0, 20], REQUESTS)).tolist()
    outputs = rng.choice([2, 3, 3, 6], REQUESTS).tolist()  # often equal, to finish together
    sizes = [prompt + output - 1 for prompt, output in zip(prompts, outputs, strict=True)]
    drawn = {"places": int(rng.choice([2, 2, 3])), "token_budget": int(rng.integers(8, 20))}
    drawn["cache_tokens"] = sum(sizes)
    if "cache_tokens" in limits and rng.random() < 0.75:  # memory runs out before the places
        snug_tokens = sum(sizes[: rng.integers(2, 4)]) + int(rng.integers(2))
        drawn |= {"places": 4, "cache_tokens": max(snug_tokens, max(sizes) + 2)}
    settings: Inputs = {name: drawn[name] for name in limits}

    def starts_ms(arrivals: list[int]) -> list[int]:
        server = Server(arrivals, prompts, outputs, toy_step_ms, **fixed, **settings)
        return [int(start_ms) for start_ms, _ in server.schedule()]

    arrivals = [int(rng.integers(20))] * int(rng.integers(1, 3))
    arrivals.append(starts_ms(arrivals)[1])
    while len(arrivals) < REQUESTS - 1:
        arrivals.append(arrivals[-1] + int(rng.integers(20)))
    arrivals.append(starts_ms(arrivals)[-1] + int(rng.integers(30, 60)))
    return _inputs(arrivals, prompts, outputs, run_step, settings)


def _inputs(
    arrivals: list[int], prompts: list[int], outputs: list[int], run_step: Probe, limits: Inputs
) -> Inputs:
    requests = {"arrival_ms": arrivals, "prompt_tokens": prompts, "output_tokens": outputs}
    return {**requests, "run_step": run_step, **limits}


def _stage(
    name: str,
    points: int,
    limits: Sequence[str],
    known: Sequence[Slip],
    hints: tuple[str, str, str],
    if_no_work: str = "Admit the first who waits, once the clock has reached their arrival.",
    **fixed: Any,
) -> Task:
    def serving(server: type[Server], settings: Inputs) -> Callable[..., Schedule]:
        return lambda **inputs: server(**{**inputs, **fixed, **settings}).schedule()

    def verify(result: Any, run_step: Probe, **inputs: Any) -> str | None:
        return first_fault(result, Server(run_step=run_step.function, **inputs, **fixed))

    toy = Probe(toy_step_ms, MAX_STEPS, partial(why_endless, if_no_work=if_no_work))
    slow = replace(toy, function=_slow_step_ms)
    roomy = {key: {"places": 2, "token_budget": 10, "cache_tokens": 50}[key] for key in limits}
    return Task(
        name=name,
        points=points,
        draw=lambda rng: _draw(rng, toy, limits, fixed),
        draws=8,
        max_lines=MAX_LINES,
        answer=serving(Server, {}),
        verify=verify,
        library=LIBRARY,
        rel_tol=1e-9,
        edge_cases=[
            EdgeCase(
                _inputs([0, 0, 5], [12, 6, 9], [1, 3, 1], toy, roomy),
                "An output of one token needs no decode: the step that ends its prompt makes it.",
            ),
            EdgeCase(
                _inputs([0, 0, 5], [12, 6, 9], [2, 3, 2], slow, roomy),
                "This GPU is slower than the lesson's. Take each step's time from `run_step`.",
            ),
        ],
        mistakes=[
            Mistake(slip_name, serving(server, settings), message)
            for slip_name, server, message, settings in known
        ],
        hints=hints,
    )


MISCOUNTS = [
    slip(
        "tokens rule: one decode too many",
        slips.OneStepTooMany,
        "Every request gets one step too many. Its prefill has already made one output token.",
    ),
    slip(
        "tokens rule: one decode too few",
        slips.OneStepTooFew,
        "Every request leaves one step early. Count a request's steps in the lesson's example.",
    ),
]
IN_ANY_LOOP = [
    *MISCOUNTS,
    slip(
        "clock rule: turned the clock back",
        slips.TurnsTheClockBack,
        "You set the clock to the next arrival even when that is in the past. Jump only forwards.",
    ),
    slip(
        "clock rule: ran empty steps",
        slips.RunsEmptySteps,
        "You pass the idle time by running empty steps. Move the clock to the next arrival.",
    ),
    slip(
        "clock rule: noted when a step ends",
        slips.NotesTheEnd,
        "Each of your steps carries the time at which it ends. Note the step before you move the "
        "clock on.",
    ),
]
JUMPS_WHILE_BUSY = slip(
    "clock rule: jumped while requests were running",
    slips.JumpsWhileBusy,
    "Your clock jumps to the next arrival while others are being served. Jump only when nobody is "
    "running.",
)
IGNORES_PLACES = slip(
    "places rule: ignored the places",
    Server,
    "You admit everyone who has arrived. Stop when `places` are running.",
    places=math.inf,
)
IN_ANY_BATCH = [
    JUMPS_WHILE_BUSY,
    slip(
        "clock rule: ran each request on its own",
        slips.RunsEachRequestAlone,
        "You call `run_step` for each request, so each pays the fixed cost. Call it once, with "
        "the work of the whole batch.",
    ),
    slip(
        "order rule: missed a request that arrives as the step starts",
        slips.MissesThoseJustInTime,
        "You leave out a request that arrives just as the step starts. Compare with `<=`.",
    ),
    slip(
        "tokens rule: removed from a list while looping over it",
        slips.RemovesWhileLooping,
        "When two requests finish together, one stays. Removing from a list while you loop over "
        "it skips the next item. Build a new list, or loop over a copy.",
    ),
    slip(
        "order rule: admitted before arrival",
        slips.AdmitsBeforeArrival,
        "You fill the places with requests that have not arrived. Compare each with the clock.",
    ),
    slip(
        "places rule: one place too many",
        slips.HasOnePlaceMore,
        "You admit one request too many. When `places` are running, there is no place free.",
    ),
    IGNORES_PLACES,
    slip(
        "places rule: admitted one at a time",
        slips.AdmitsOneAStep,
        "You admit at most one request before a step. Use a loop, since several may join.",
    ),
]
PAUSES_DECODES = slip(
    "tokens rule: paused the decodes for a prompt",
    slips.PausesDecodes,
    "You give prompts steps of their own, while the decodes wait. One step can hold both.",
)
STAYS_STATIC = slip(
    "places rule: waited for the batch to end",
    Server,
    "You still admit only when nobody is running. Offer the free places before every step.",
    static=True,
)

ONE_AT_A_TIME = _stage(
    "one_at_a_time",
    points=2,
    limits=[],
    known=[
        *IN_ANY_LOOP,
        slip(
            "clock rule: ignored the arrivals",
            slips.NeverWaits,
            "You serve the requests back to back, whether or not they have arrived.",
        ),
        slip(
            "clock rule: steps took no time",
            slips.StopsTheClock,
            "Your clock moves only when a request arrives. Add what `run_step` returns to it.",
        ),
        slip(
            "clock rule: set the clock to a step's length",
            slips.SetsTheClock,
            "You set the clock to what `run_step` returns. That is how long the step took, so add "
            "it to the clock.",
        ),
        JUMPS_WHILE_BUSY,
        slip(
            "tokens rule: counted steps for tokens",
            slips.CountsSteps,
            "You add 1 to `done` for every step. The first step processes the whole prompt, so add "
            "the tokens in the work.",
        ),
        slip(
            "tokens rule: left the prompt out of the size",
            slips.EndsAtTheOutputsLength,
            "You compare `done` with the output alone. It counts the prompt too, so compare it "
            "with the request's size.",
        ),
        slip(
            "tokens rule: decoded in one step",
            slips.DecodesAtOnce,
            "You decode a whole output in one step. Each token depends on the one before, so each "
            "needs a step of its own.",
        ),
        slip(
            "tokens rule: read the context again",
            slips.RereadsTheContext,
            "Your decodes put all the earlier tokens through again. Those are in the KV cache, so "
            "only the newest goes through.",
        ),
        slip(
            "tokens rule: counted the prompt as one token",
            slips.SkipsThePrompt,
            "Your first step for a request has one token. The work counts the tokens that go in, "
            "and that step takes in the whole prompt.",
        ),
        slip(
            "places rule: ran several at once",
            Server,
            "You run every request that has arrived. In this task the next waits until the last "
            "has finished.",
            places=math.inf,
        ),
    ],
    hints=(
        "Follow the example by hand first. Write down `waiting`, `running`, `done` and the clock "
        "after each step.",
        "A request whose `done` is 0 needs its prompt read, and any other needs one token. It has "
        "finished when `done` reaches its size.",
        "Loop while either list has anyone in it. If nobody is running, take the first who waits, "
        "and move the clock up to their arrival if it is behind. Build the work, note the step, "
        "add the step's time to the clock, update `done`, and drop the request if it has finished.",
    ),
)

STATIC_BATCHES = _stage(
    "static_batches",
    points=2,
    limits=["places"],
    static=True,
    known=[
        slip(
            "batch rule: refilled a place",
            Server,
            "You fill a place as soon as it is free. That is the next task. Here, nobody joins "
            "until the whole batch has finished.",
            static=False,
        ),
        slip(
            "batch rule: waited for a full batch",
            slips.WaitsForAFullBatch,
            "You hold the batch until enough requests have arrived to fill it. Start with those "
            "who are there.",
        ),
        slip(
            "tokens rule: kept finished requests in the work",
            slips.KeepsTheFinished,
            "Finished requests go on getting tokens until the batch ends. Their places stay empty.",
        ),
        slip(
            "batch rule: ended the batch with its shortest request",
            slips.DropsTheUnfinished,
            "You end the batch when its first request finishes, and the others lose their replies.",
        ),
        *IN_ANY_LOOP,
        *IN_ANY_BATCH,
    ],
    hints=(
        "Copy your `one_at_a_time`. Which of its five moves decides how many requests run?",
        "If your work is built by a loop over `running`, only the admission has to change.",
        "When nobody is running, first move the clock. Then go on admitting the first in the queue "
        "for as long as there is one, it has arrived, and a place is free.",
    ),
)

CONTINUOUS_BATCHING = _stage(
    "continuous_batching",
    points=2,
    limits=["places"],
    known=[
        STAYS_STATIC,
        PAUSES_DECODES,
        slip(
            "places rule: counted only the newcomers",
            slips.CountsOnlyNewcomers,
            "You admit up to `places` new requests before each step. Those who are already "
            "running have places too.",
        ),
        slip(
            "order rule: admitted the newest first",
            slips.AdmitsTheNewest,
            "You give a free place to the latest arrival. Take from the front of the queue.",
        ),
        *IN_ANY_LOOP,
        *IN_ANY_BATCH,
    ],
    hints=(
        "Copy your `static_batches`. Which condition keeps a request out of a running batch?",
        "Two things happen when nobody is running: the clock jumps, and requests are admitted. "
        "Only one of them should still depend on that.",
        "Leave the clock's jump where it is. Move the loop that admits out of the `if`, so that it "
        "runs before every step.",
    ),
)

CHUNKED_PREFILL = _stage(
    "chunked_prefill",
    points=3,
    limits=["places", "token_budget"],
    if_no_work="That happens when the budget is used up and never renewed. Every step starts with "
    "the whole `token_budget`, so count down in a variable of your own, which you set each time.",
    known=[
        slip(
            "budget rule: read prompts whole",
            Server,
            "You still read each prompt whole. Read only as much as the budget has room for.",
            token_budget=math.inf,
        ),
        slip(
            "budget rule: left the decodes out of it",
            slips.DecodesAreFree,
            "You give the prompts the whole budget. Each decode uses one token of it first.",
        ),
        slip(
            "budget rule: did not subtract a chunk",
            slips.BudgetForEachPrompt,
            "Every prompt is offered the same room. Subtract each chunk before you plan the next.",
        ),
        slip(
            "budget rule: gave each prompt a budget",
            slips.WholeBudgetForEachPrompt,
            "You use the budget as the size of a chunk. It is a limit on the whole step.",
        ),
        slip(
            "budget rule: took a token for everyone running",
            slips.ChargesEveryoneRunning,
            "You take a token off the budget for everyone who is running. Take one only for those "
            "who are decoding.",
        ),
        slip(
            "budget rule: one prompt in a step",
            slips.OnePromptAStep,
            "You read only one prompt in a step. When it ends, the next gets what is left.",
        ),
        slip(
            "budget rule: served prompts before decodes",
            slips.PromptsComeFirst,
            "Your prompts take the budget first, so replies still freeze. Decodes come first.",
        ),
        slip(
            "tokens rule: decoded after the first chunk",
            slips.DecodesAfterOneChunk,
            "After one chunk, you treat a request as decoding. Compare its `done` with the length "
            "of its prompt, and not with 0.",
        ),
        slip(
            "tokens rule: read past the end of a prompt",
            slips.ChunksTheWholePrompt,
            "A prompt's last chunk is too long. It can be no more than the part that is unread.",
        ),
        PAUSES_DECODES,
        STAYS_STATIC,
        *MISCOUNTS,
    ],
    hints=(
        "Copy your `continuous_batching`. Only the planning of the work changes. How can you tell "
        "from `done` whether a request is still in prefill?",
        "Go through `running` twice: once for those who decode, and once for those who do not. "
        "Keep count of the budget that is left.",
        "Give each decoding request 1, and take that from the budget. Then give each of the others "
        "the smaller of its unread prompt and the budget that is left, and take that away too.",
    ),
)

WITH_MEMORY = _stage(
    "with_memory",
    points=3,
    limits=["places", "token_budget", "cache_tokens"],
    if_no_work="That happens when the cache seems full although nobody is running. Count a "
    "request's size once, when it is admitted, and give all of it back when it leaves.",
    known=[
        slip(
            "memory rule: ignored the cache",
            Server,
            "Your cache never fills. Add up the sizes of all who are running before you admit.",
            cache_tokens=math.inf,
        ),
        slip(
            "memory rule: counted only prompts",
            slips.CountsOnlyPrompts,
            "You set memory aside only for prompts. A request's cache grows as it decodes.",
        ),
        slip(
            "memory rule: asked only whether the prompt fits",
            slips.CountsOnlyTheNewcomersPrompt,
            "You ask whether the new request's prompt fits. Its whole size has to.",
        ),
        slip(
            "memory rule: counted the last token",
            slips.CountsTheLastToken,
            "You set aside one token too many for each request. Its last output token never goes "
            "through the model.",
        ),
        slip(
            "memory rule: refused an exact fit",
            slips.NeverFillsTheCache,
            "You turn away a request that would fill the cache exactly. It fits.",
        ),
        slip(
            "memory rule: counted the tokens so far",
            slips.CountsTokensSoFar,
            "You count what the running requests have used so far. They are still growing, so "
            "count the whole size that was set aside for each.",
        ),
        slip(
            "memory rule: left out the newcomer",
            slips.LeavesOutTheNewcomer,
            "You ask whether the cache has any room. Ask whether it has room for this request.",
        ),
        slip(
            "memory rule: gave the same room to several",
            slips.CountsOncePerStep,
            "Requests that are admitted together are all offered the same free memory. Count each "
            "one as soon as it is admitted.",
        ),
        slip(
            "order rule: let a smaller request overtake",
            slips.LetsOthersOvertake,
            "When the first in the queue does not fit, you try those behind it. Stop there.",
        ),
        IGNORES_PLACES,
        *MISCOUNTS,
    ],
    hints=(
        "Copy your `chunked_prefill`. The loop that admits needs one more reason to stop.",
        "Keep count of the free memory. It changes at two moments in a request's life.",
        "Start with all of the cache free. Stop admitting when the first in the queue is larger "
        "than what is free. Subtract its size when it joins, and add that back when it leaves.",
    ),
)

STAGES = [ONE_AT_A_TIME, STATIC_BATCHES, CONTINUOUS_BATCHING, CHUNKED_PREFILL, WITH_MEMORY]
