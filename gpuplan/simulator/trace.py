"""What a node did in each step for a handful of requests, kept so that it can be shown."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import pairwise

from gpuplan.simulator.node import Node
from gpuplan.simulator.reference import Chunk, PlainNode, Request
from gpuplan.simulator.reference_cache import CachingNode


@dataclass(frozen=True)
class Step:
    """One forward pass. A request is known by its place in the trace, counting from 0."""

    start_ms: float
    end_ms: float
    prefill_tokens: Mapping[int, int]  # for each request, the tokens that this step reads
    decoders: Sequence[int]
    first_tokens: Sequence[int]  # the requests whose prefill ends here, and gives them a token
    held_tokens: Mapping[int, int]  # the KV cache that each holds during the step
    preempted: Sequence[int] = ()  # those that lost their memory just before it
    hit_tokens: Mapping[int, int] = field(default_factory=dict)  # found in the cache, not read
    kept_tokens: int = 0  # free memory whose contents a prefix cache could still use


@dataclass(frozen=True)
class Trace:
    """Some requests, and the steps that served them. A limit that is None is not enforced."""

    arrival_ms: Sequence[float]
    prompt_tokens: Sequence[int]
    output_tokens: Sequence[int]
    steps: Sequence[Step]
    kv_tokens: int | None = None
    token_budget: int | None = None

    def token_times_ms(self, request: int) -> list[float]:
        return [s.end_ms for s in self.steps if request in (*s.decoders, *s.first_tokens)]

    def ttft_ms(self, request: int) -> float:
        return self.token_times_ms(request)[0] - self.arrival_ms[request]

    def longest_gap_ms(self, request: int) -> float:
        """The longest wait between two of its tokens."""
        return max((b - a for a, b in pairwise(self.token_times_ms(request))), default=0.0)


def trace_of(node: Node, requests: Sequence[Request]) -> Trace:
    """Serve requests, given in order of arrival. If they have `pieces`, a prefix cache is on.

    Times are the scheduler's own, without the node's delays of entry and delivery.
    """
    requests = deepcopy(list(requests))
    server = (_RecordingCache if any(r.pieces for r in requests) else _Recording)(node)
    server.numbers = {request: number for number, request in enumerate(requests)}
    server.serve(requests)
    return Trace(
        arrival_ms=[request.arrival_us / 1000 for request in requests],
        prompt_tokens=[request.prompt_tokens for request in requests],
        output_tokens=[request.output_tokens for request in requests],
        steps=server.steps,
        kv_tokens=node.kv_blocks * node.block_tokens,
        token_budget=node.token_budget if node.chunked_prefill else None,
    )


class _Recording(PlainNode):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.numbers: dict[Request, int] = {}
        self.steps: list[Step] = []
        self.preempted: list[int] = []
        self.hit_tokens: dict[int, int] = {}

    def preempt_newest(self) -> None:
        self.preempted.append(self.numbers[self.running[-1]])
        super().preempt_newest()

    def admit(self, budget: int) -> Chunk | None:
        request = self.waiting[0]
        chunk = super().admit(budget)
        if chunk and chunk.cached_tokens:
            self.hit_tokens[self.numbers[request]] = chunk.cached_tokens
        return chunk

    def run_batch(self, decoders: list[Request], chunks: list[Chunk]) -> None:
        start_us, number = self.clock_us, self.numbers
        reading = dict(zip([r for r in self.running if not r.decoding], chunks, strict=False))
        finishing = [r for r in reading if r.cached_tokens == r.known_tokens]
        held_tokens, kept_tokens = self.held_tokens(), self.kept_tokens()
        super().run_batch(decoders, chunks)
        self.steps.append(
            Step(
                start_ms=start_us / 1000,
                end_ms=self.clock_us / 1000,
                prefill_tokens={number[r]: chunk.tokens for r, chunk in reading.items()},
                decoders=[number[r] for r in decoders],
                first_tokens=[number[r] for r in finishing],
                held_tokens=held_tokens,
                preempted=self.preempted,
                hit_tokens=self.hit_tokens,
                kept_tokens=kept_tokens,
            )
        )
        self.preempted, self.hit_tokens = [], {}

    def held_tokens(self) -> dict[int, int]:
        """A block that several requests share is counted for the first of them."""
        held, counted = {}, set[int]()
        for request in self.running:
            own = set(request.blocks) - counted
            held[self.numbers[request]] = len(own) * self.node.block_tokens
            counted |= own
        return held

    def kept_tokens(self) -> int:
        return 0


class _RecordingCache(_Recording, CachingNode):
    def kept_tokens(self) -> int:
        return len(self.piece_in.keys() & set(self.free_blocks)) * self.node.block_tokens
