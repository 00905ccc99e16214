"""The small scheduler that students build: each policy of lesson 15 is one setting of it.

Requests are numbered from 0, in order of arrival. `gpuplan.simulator.reference` is the full one.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Work = dict[int, int]  # for each request in a step, how many of its tokens go through the model
Schedule = list[tuple[float, Work]]  # each step's start in ms, and its work


def toy_step_ms(work: Mapping[int, int]) -> int:
    """The lesson's made-up GPU: 10 ms for the weights, and 1 ms for each token."""
    return 10 + sum(work.values())


@dataclass
class Server:
    """With `static`, nobody joins a batch once it has started.

    >>> Server([0, 5], [20, 8], [3, 2], toy_step_ms, places=2).schedule()
    [(0, {0: 20}), (30, {0: 1, 1: 8}), (49, {0: 1, 1: 1})]
    """

    arrival_ms: Sequence[float]
    prompt_tokens: Sequence[int]
    output_tokens: Sequence[int]
    run_step: Callable[[Work], float]
    places: float = 1
    token_budget: float = math.inf
    cache_tokens: float = math.inf
    static: bool = False

    def __post_init__(self) -> None:
        self.waiting = deque(range(len(self.arrival_ms)))  # with those that have yet to arrive
        self.running: list[int] = []
        self.done_tokens = [0] * len(self.arrival_ms)
        self.clock_ms: float = 0
        self.steps: Schedule = []

    def schedule(self) -> Schedule:
        """Serve every request. None may be larger than the cache."""
        while self.waiting or self.running:
            self.complete(self.prepare())
        return self.steps

    def prepare(self) -> Work:
        """Move the clock to the start of the next step, admit who may join it, and plan it."""
        if not self.running:
            self.wait_for_work()
        if not (self.static and self.running):
            self.admit()
        return self.plan()

    def complete(self, work: Work) -> None:
        self.run(work)
        self.record(work)
        self.release()

    def size_tokens(self, request: int) -> int:
        """All that it puts through the model. Its last output token is never fed back."""
        return self.prompt_tokens[request] + self.output_tokens[request] - 1

    def wait_for_work(self) -> None:
        self.clock_ms = max(self.clock_ms, self.arrival_ms[self.waiting[0]])

    def admit(self) -> None:
        while self.waiting and self.may_join(self.waiting[0]):
            self.running.append(self.waiting.popleft())

    def may_join(self, request: int) -> bool:
        return self.has_arrived(request) and self.has_a_place() and self.fits(request)

    def has_arrived(self, request: int) -> bool:
        return self.arrival_ms[request] <= self.clock_ms

    def has_a_place(self) -> bool:
        return len(self.running) < self.places

    def fits(self, request: int) -> bool:
        return sum(map(self.size_tokens, [*self.running, request])) <= self.cache_tokens

    def unread_tokens(self, request: int) -> int:
        return max(self.prompt_tokens[request] - self.done_tokens[request], 0)

    def plan(self) -> Work:
        """A token for each request that decodes, and the rest of the budget for prompts."""
        work = {request: 1 for request in self.running if not self.unread_tokens(request)}
        return work | self.chunks(self.token_budget - len(work))

    def chunks(self, budget: float) -> Work:
        work = {}
        for request in self.running:
            if (tokens := int(min(self.unread_tokens(request), budget))) > 0:
                work[request] = tokens
                budget -= tokens
        return work

    def run(self, work: Work) -> None:
        self.steps.append((self.clock_ms, work))
        self.clock_ms += self.run_step(work)

    def record(self, work: Work) -> None:
        for request, tokens in work.items():
            self.done_tokens[request] += tokens

    def is_finished(self, request: int) -> bool:
        return self.done_tokens[request] >= self.size_tokens(request)

    def release(self) -> None:
        self.running = [request for request in self.running if not self.is_finished(request)]


def budget_for_gap(gap_limit_ms: float, fixed_ms: float, tokens_per_ms: float) -> int:
    """The most tokens in a step that takes no longer than the limit."""
    return math.floor((gap_limit_ms - fixed_ms) * tokens_per_ms)


def chunked_ttft_ms(
    prompt_tokens: int, token_budget: int, decoders: int, fixed_ms: float, tokens_per_ms: float
) -> float:
    """A lone prompt's TTFT, when every step also gives `decoders` requests a token.

    >>> chunked_ttft_ms(100, token_budget=40, decoders=4, fixed_ms=10, tokens_per_ms=1)
    142.0
    """
    steps = math.ceil(prompt_tokens / (token_budget - decoders))
    return steps * fixed_ms + (prompt_tokens + steps * decoders) / tokens_per_ms
