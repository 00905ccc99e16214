"""Finds the first step at which a schedule goes wrong, and the rule that it breaks there."""

import math
from typing import Any

from gpuplan.scheduling import Server, Work

FORM = "Each step is a pair of its start and its work, such as `(30, {0: 1, 1: 8})`."


def first_fault(result: Any, server: Server) -> str | None:
    """Walk a plain result beside `server`, which follows the rules and has served nobody yet."""
    if not isinstance(result, list):
        return f"Return the list of steps. {FORM}"
    for index, step in enumerate(result):
        if not _is_a_step(step, len(server.arrival_ms)):
            return (
                f"`steps[{index}]` is not a step. {FORM} The work's keys are the requests' "
                "numbers, which start at 0, and its values are counts of tokens."
            )
    if len(result) > 1 and all(work == result[0][1] for _, work in result):
        return (
            "All your steps show the same work. That happens when they share one dict, which you "
            "go on changing. Make a new dict for each step, inside the loop."
        )
    for index, step in enumerate(result):
        start_ms, work = step[0], {int(key): tokens for key, tokens in step[1].items() if tokens}
        if fault := _fault_in(server, start_ms, work):
            return (
                f"The first step that goes wrong is `steps[{index}]`, which is "
                f"`({start_ms:g}, {work})`. {fault}"
            )
        server.complete(work)
    if server.running:
        request = server.running[0]
        return (
            f"Your {len(result)} steps are right so far, but they stop before request {request} "
            f"has finished. {_tokens_rule(server, request)} Go on while anyone is running."
        )
    if server.waiting:
        return (
            f"Your {len(result)} steps are right so far, but request {server.waiting[0]} is never "
            "served. Go on while anyone is running or has yet to be admitted."
        )
    return None


def why_endless(work: Work, if_no_work: str) -> str:
    """What a loop that is still running steps must have left undone, to judge by its latest."""
    if sum(work.values()) <= 0:
        return f"Your loop never ends, and its steps have no work in them. {if_no_work}"
    if max(work.values()) > 1:
        return (
            "Your loop never ends, because it keeps reading a prompt that it has already read. "
            "Add each step's work to `done`, and do not set `done` back to 0 inside the loop."
        )
    return (
        "Your loop never ends, because it keeps giving single tokens to a request that should "
        "have left. Its `done` must grow with every step. Take it out of `waiting` when it is "
        "admitted, and out of `running` once `done` has reached its size."
    )


def _is_a_step(step: Any, requests: int) -> bool:
    match step:
        case [int() | float(), dict(work)]:
            known = set(map(str, range(requests)))
            return known >= work.keys() and all(isinstance(n, int | float) for n in work.values())
    return False


def _fault_in(server: Server, start_ms: float, work: Work) -> str | None:
    if not work:
        return (
            "It has no work. The clock rule: an idle server runs no steps, and its clock jumps to "
            "the next arrival. That request can be admitted at once, after the jump."
        )
    for request in work:
        if server.is_finished(request):
            return (
                f"Request {request} has already finished, and should have left. "
                f"{_tokens_rule(server, request)}"
            )
    free_ms, batch_was_running = server.clock_ms, bool(server.running)
    due = server.prepare()
    for request in work:
        if server.arrival_ms[request] > start_ms:
            return (
                f"Request {request} does not arrive until {server.arrival_ms[request]:g} ms. The "
                "order rule: a request can be admitted only once it has arrived."
            )
    if start_ms < free_ms - 1e-6:
        return (
            f"The GPU is busy with the step before until {free_ms:g} ms. The clock rule: the clock "
            "moves on by what `run_step` returns, and never goes back."
        )
    if not math.isclose(start_ms, server.clock_ms, abs_tol=1e-6):
        return (
            f"It starts too late: request {server.running[0]} was ready, and the GPU was free. The "
            "clock rule: a step starts when the last one ends, unless there is nobody to serve."
        )
    if work == due:
        return None
    # A request that is given too much, or left out, explains what became of the others.
    for request, tokens in work.items():
        if fault := _more_than_it_needs(server, request, tokens):
            return fault
    if left_out := sorted(due.keys() - work.keys()):
        return _why_needed(server, left_out[0], work)
    if let_in := sorted(work.keys() - set(server.running)):
        return _why_barred(server, let_in[0], batch_was_running)
    request = min(request for request in work if work[request] != due.get(request))
    return _why_not_that_chunk(server, request, work)


def _tokens_rule(server: Server, request: int) -> str:
    return (
        "The tokens rule: the step that ends a prompt makes the first of the "
        f"{server.output_tokens[request]} output tokens, and each later one takes a step."
    )


def _why_needed(server: Server, request: int, work: Work) -> str:
    if not server.unread_tokens(request):
        made = server.done_tokens[request] - server.prompt_tokens[request] + 1
        return (
            f"Request {request} is left out, with {made} of its {server.output_tokens[request]} "
            "output tokens made. The tokens rule: a request that is decoding gets one token in "
            "every step, until its whole size has gone through."
        )
    if server.done_tokens[request]:
        return (
            f"Request {request} is part of the way through its prompt, and is left out. The budget "
            "rule: what the decodes leave goes to unread prompts, the oldest first."
        )
    if later := [other for other in work if other > request]:
        return (
            f"Request {later[0]} is served while request {request} waits. The order rule: nobody "
            "overtakes. If you remove from a list while looping over it, the loop skips items."
        )
    if server.static:
        rules = "The batch rule: a new batch takes all who have arrived, up to the places."
    else:
        rules = "The places rule: before every step, go on admitting until the next cannot join."
    if math.isfinite(server.token_budget):
        rules += " The budget rule: what one prompt leaves of the budget goes to the next."
    if math.isfinite(server.cache_tokens):
        rules += " The memory rule: it fits beside those still running, even if only just."
    return (
        f"Request {request} has arrived, at {server.arrival_ms[request]:g} ms, and has a place, "
        f"but its prompt is not started. {rules}"
    )


def _why_barred(server: Server, request: int, batch_was_running: bool) -> str:
    if server.static and batch_was_running:
        return (
            f"Request {request} joins a batch that is under way. The batch rule: nobody is "
            "admitted until every request in the batch has finished."
        )
    if not server.has_a_place():
        return (
            f"Request {request} is admitted with no place free. The places rule: at most "
            f"{server.places:g} may be running, counting those admitted earlier."
        )
    if request != server.waiting[0]:
        return (
            f"Request {request} is served while request {server.waiting[0]} waits. The order "
            "rule: nobody overtakes, even a request that would fit."
        )
    return (
        f"Request {request} does not fit in the cache. The memory rule: its size, and the sizes "
        "of all who are running, must together be within `cache_tokens`."
    )


def _more_than_it_needs(server: Server, request: int, tokens: int) -> str | None:
    unread_tokens = server.unread_tokens(request)
    if not unread_tokens and tokens != 1:
        return (
            f"Request {request} has had its whole prompt read. The tokens rule: a request that is "
            "decoding puts one token through each step."
        )
    if 0 < unread_tokens < tokens:
        return (
            f"Request {request} has only {unread_tokens} tokens of its prompt left to read. The "
            "tokens rule: decode starts in the step after the prompt ends."
        )
    return None


def _why_not_that_chunk(server: Server, request: int, work: Work) -> str:
    if math.isinf(server.token_budget):
        return (
            f"Request {request} has not had its prompt read. The tokens rule: in this task, its "
            "first step reads the whole prompt."
        )
    if (total := sum(work.values())) > server.token_budget:
        return (
            f"It has {total:g} tokens. The budget rule: a step has at most "
            f"{server.token_budget:g}, counting every decode and every chunk."
        )
    return (
        f"Request {request} could have had more of its prompt read. The budget rule: the oldest "
        "unread prompt takes all that it can of what the decodes leave, and then the next does."
    )
