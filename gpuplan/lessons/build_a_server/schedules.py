"""Running a student's scheduler, and turning its steps into a trace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gpuplan.endless import Stuck, stopping_loops
from gpuplan.scheduling import Schedule, Server, Work
from gpuplan.simulator.trace import Step, Trace

Scheduler = Callable[..., Schedule]
MOST_LINES_IN_A_STEP = 2_000_000


class Requests(NamedTuple):
    arrival_ms: Sequence[float]
    prompt_tokens: Sequence[int]
    output_tokens: Sequence[int]


def course_scheduler(static: bool = False) -> Scheduler:
    return lambda *arguments: Server(*arguments, static=static).schedule()  # type: ignore[misc]


def schedule_of(
    scheduler: Scheduler,
    requests: Requests,
    run_step: Callable[[Work], float],
    limits: Iterable[int],
    most_steps: int,
) -> Schedule:
    """A scheduler is stuck if it runs too many steps, or too many lines without running one."""
    calls = iter(range(most_steps))

    def run_a_step(work: Work) -> float:
        if next(calls, None) is None:
            raise RuntimeError(f"it had not finished after {most_steps:,} steps")
        count_afresh()
        return run_step(work)

    own_globals = getattr(scheduler, "__globals__", None)
    with stopping_loops(own_globals, MOST_LINES_IN_A_STEP) as count_afresh:
        return scheduler(*map(list, requests), run_a_step, *limits)


def theirs_or_ours(use: Callable[[Scheduler], Any], theirs: Scheduler, ours: Scheduler) -> Any:
    """What `use` makes of the student's scheduler, or else of ours, and a sentence saying which."""
    try:
        return use(theirs), f"The steps are those that {theirs.__name__} returns."
    except NotImplementedError:
        why = "Until you have answered"
    except Stuck as stopped:
        why = f"One of your loops never ends: {stopped}. Until that is mended".replace("`", "")
    except Exception as error:
        why = f"Yours could not be shown ({error}). Until its check passes"
    return use(ours), f"{why}, the course's own scheduler stands in for it."


def trace_from(
    schedule: Schedule,
    requests: Requests,
    step_ms: Callable[[Work], float],
    limits: Mapping[str, int],
) -> Trace:
    """Under a memory limit a request holds its whole size. Otherwise it holds what it has used."""
    _, prompts, outputs = requests
    sizes = [prompt + output - 1 for prompt, output in zip(prompts, outputs, strict=True)]
    done, steps = [0] * len(sizes), []
    for start_ms, planned in schedule:
        work = {request: int(tokens) for request, tokens in planned.items() if tokens}
        reading = {r: tokens for r, tokens in work.items() if done[r] < prompts[r]}
        for request, tokens in work.items():
            done[request] += tokens
        holding = [r for r, size in enumerate(sizes) if r in work or 0 < done[r] < size]
        held_tokens = sizes if "cache_tokens" in limits else done
        steps.append(
            Step(
                start_ms=start_ms,
                end_ms=start_ms + step_ms(work),
                prefill_tokens=reading,
                decoders=[request for request in work if request not in reading],
                first_tokens=[request for request in reading if done[request] >= prompts[request]],
                held_tokens={request: held_tokens[request] for request in holding},
            )
        )
    if unserved := [r for r, prompt in enumerate(prompts) if done[r] < prompt]:
        raise ValueError(f"request {unserved[0]} never gets a token")
    return Trace(*requests, steps, limits.get("cache_tokens"), limits.get("token_budget"))
