"""What each step of a trace did, in words."""

from collections.abc import Sequence

from gpuplan.labels import count, number
from gpuplan.simulator.trace import Trace

NAMES = "ABCDEFGHIJKL"


def waiting_at(trace: Trace, index: int) -> list[int]:
    """The requests that had arrived when this step began, and have no place in the node yet."""
    step = trace.steps[index]
    inside = {*step.held_tokens, *step.prefill_tokens, *step.decoders}
    return [
        request
        for request, arrival_ms in enumerate(trace.arrival_ms)
        if arrival_ms <= step.start_ms
        and request not in inside
        and finish_ms(trace, request) > step.start_ms
    ]


def finish_ms(trace: Trace, request: int) -> float:
    """Infinite if the trace ends before the request has all its tokens."""
    times_ms = trace.token_times_ms(request)
    return times_ms[-1] if len(times_ms) >= trace.output_tokens[request] else float("inf")


def narrate(trace: Trace) -> list[str]:
    """A few sentences for each step."""
    return [" ".join(_sentences(trace, index)) for index in range(len(trace.steps))]


def _sentences(trace: Trace, index: int) -> list[str]:
    step = trace.steps[index]
    duration = number(step.end_ms - step.start_ms)
    said = [f"Step {index + 1} of {len(trace.steps)} takes {duration} ms."]
    if step.preempted:
        said.append(f"Memory ran out, so {_listed(step.preempted)} had to leave and give it up.")
    for request, tokens in step.hit_tokens.items():
        said.append(f"{NAMES[request]} finds {count(tokens, 'token')} already in the cache.")
    for request, tokens in step.prefill_tokens.items():
        outcome = ", which then gets an output token" if request in step.first_tokens else ""
        said.append(f"The node reads {count(tokens, 'token')} for {NAMES[request]}{outcome}.")
    if len(step.decoders) == 1:
        said.append(f"{_listed(step.decoders)} gets one more token.")
    elif step.decoders:
        said.append(f"{_listed(step.decoders)} each get one more token.")
    if done := [r for r in range(len(trace.arrival_ms)) if finish_ms(trace, r) == step.end_ms]:
        said.append(f"That finishes {_listed(done)}.")
    if waiting := waiting_at(trace, index):
        said.append(f"{_listed(waiting)} must wait.")
    return said


def _listed(requests: Sequence[int]) -> str:
    *others, last = (NAMES[request] for request in sorted(requests))
    return f"{', '.join(others)} and {last}" if others else last
