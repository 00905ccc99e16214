"""A node as data: its limits, its scheduling rules and the time that one step takes."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from gpuplan.errors import InputError
from gpuplan.sections import Section
from gpuplan.simulator.choices import KvPrecision, Precision

MAX_TOKENS = 100_000_000
MAX_BLOCK_TOKENS = 256
BOOST_TOKENS = 2048


def _not_a_decimal(value: object) -> object:
    if isinstance(value, float | bool | str):  # 2.000 may be someone's two thousand
        raise ValueError(f"write a plain integer, with no point or quotes; got {value!r}")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_decimal)]
Count = Annotated[Whole, Field(ge=1, le=MAX_TOKENS)]
CountOrZero = Annotated[Whole, Field(ge=0, le=MAX_TOKENS)]
Cost = Annotated[float, Field(ge=0, le=1e7)]


AnySection = TypeVar("AnySection", bound=Section)


class StepTime(Section):
    """A step's duration: a curve over all its tokens, plus costs for what those tokens are.

    The curve joins the points (`tokens`, `ms`), is flat before the first and goes straight on
    after the last. If `padded`, a step between two points takes as long as the larger.
    """

    tokens: tuple[Annotated[Whole, Field(ge=0, le=1_000_000)], ...] = Field(min_length=1)
    ms: tuple[Annotated[float, Field(ge=0.001, le=1e7)], ...]
    padded: bool = False
    prefill_token_us: Cost = 0
    decode_token_us: Cost = 0
    context_token_ns: Cost = 0  # for each cached token that the step's decodes read
    attention_pair_ns: Cost = 0  # for each pair of a prefill token and a token before it
    attention_wave_tokens: Count = 1  # a chunk reads the cache in groups of this many tokens
    window_token_ns: Cost = 0  # as context_token_ns, for the tokens inside a sliding window
    window_pair_ns: Cost = 0  # as attention_pair_ns, for the pairs inside it
    prefill_floor_ms: Cost = 0  # a step with any prefill takes at least this long
    # A GPU runs faster until its power limit bites: this much comes off a prefill token, for
    # the first BOOST_TOKENS of a step that follows a step with no prefill.
    boost_token_us: Cost = 0

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.ms) != len(self.tokens):
            raise ValueError(f"tokens has {len(self.tokens)} entries but ms has {len(self.ms)}")
        if any(a >= b for a, b in pairwise(self.tokens)):
            raise ValueError("tokens must increase")
        if self.last_slope_ms < 0:
            raise ValueError("the last two entries of ms must not fall: the curve goes on that way")
        return self

    @property
    def last_slope_ms(self) -> float:
        """What each token past the curve's last point adds."""
        if len(self.tokens) == 1:
            return 0.0
        return (self.ms[-1] - self.ms[-2]) / (self.tokens[-1] - self.tokens[-2])

    def curve_ms(self, tokens: Any) -> np.ndarray:
        beyond_ms = self.last_slope_ms * np.maximum(tokens - self.tokens[-1], 0)
        if self.padded:
            return np.take(self.ms, np.searchsorted(self.tokens, tokens), mode="clip") + beyond_ms
        return np.interp(tokens, self.tokens, self.ms) + beyond_ms


def attention_pairs(chunk_tokens: Any, cached_tokens: Any, wave_tokens: int) -> Any:
    """A chunk's attention work. A part-filled wave leaves the GPU idle but takes as long."""
    waves = (chunk_tokens + wave_tokens - 1) // wave_tokens
    return 1.0 * waves * wave_tokens * cached_tokens + chunk_tokens / 2 * chunk_tokens


def window_pairs(chunk_tokens: Any, cached_tokens: Any, window_tokens: int) -> Any:
    """A chunk's attention work where each token looks back no further than the window."""
    filling = np.minimum(chunk_tokens, np.maximum(window_tokens - cached_tokens, 0))
    return filling * (cached_tokens + filling / 2) + (chunk_tokens - filling) * 1.0 * window_tokens


class MeasuredOn(Section):
    """The lengths behind a node's step times. Beyond the longest, it is extrapolating."""

    prompt_mean_tokens: Count
    prompt_max_tokens: Count
    output_mean_tokens: Count
    output_max_tokens: Count


class Node(Section):
    """One serving replica. docs/reference/node-files.md explains each field."""

    format: Literal[1] = 1
    name: str
    description: str = ""
    gpus: Count
    model: str | None = None
    gpu: str | None = None
    precision: Precision | None = None
    kv_precision: KvPrecision | None = None
    origin: Literal["measured", "fitted", "estimated", "assumed"]
    calibrated_on: str | None = None  # the load test that an estimate was fitted to
    # An estimate's error: 9 times in 10, real steps take between 1 / (1 + this) and 1 + this
    # times as long.
    step_error: Annotated[float, Field(ge=0, le=10)] | None = None
    context_limit_tokens: Count

    token_budget: Count
    max_running: Count
    max_prefills: Count = MAX_TOKENS
    chunked_prefill: bool = True
    prefill_first: bool = False

    kv_blocks: Count
    block_tokens: Annotated[Whole, Field(ge=1, le=MAX_BLOCK_TOKENS)] = 16
    reserve_prompt: bool = False
    reserve_output: bool = False
    spare_blocks: CountOrZero = 0
    victim_keeps_output: bool = True
    state_blocks: CountOrZero = 0  # held by each request, for layers of linear attention
    window_tokens: CountOrZero = 0  # how far back the layers with a sliding window look
    window_blocks: CountOrZero = 0  # held by a request that fills the window, for those layers

    entry_ms: Cost = 0
    entry_token_us: Cost = 0
    delivery_ms: Cost = 0
    router_sees_ahead: bool = False
    speedup: Annotated[float, Field(ge=0.001, le=1000)] = 1

    step: StepTime
    measured_on: MeasuredOn | None = None

    @model_validator(mode="after")
    def _holds_a_request(self) -> Self:
        if self.state_blocks + self.window_blocks >= self.kv_blocks:
            raise ValueError("kv_blocks must be more than state_blocks and window_blocks together")
        window_costs = self.window_blocks, self.step.window_token_ns, self.step.window_pair_ns
        if any(window_costs) and not self.window_tokens:
            raise ValueError("a sliding window's blocks and costs need window_tokens")
        return self

    @property
    def longest_request_tokens(self) -> int:
        """The most prompt plus output that can be served. The last token is never cached."""
        blocks = self.kv_blocks - self.state_blocks - self.window_blocks
        return min(self.context_limit_tokens, blocks * self.block_tokens + 1)

    @property
    def longest_measured_tokens(self) -> dict[str, int]:
        """The longest "prompt" and "output" behind the step times; empty if the node names none."""
        if self.measured_on is None:
            return {}
        return {
            "prompt": self.measured_on.prompt_max_tokens,
            "output": self.measured_on.output_max_tokens,
        }

    def step_ms(
        self,
        decode_requests: Any = 0,
        decode_context_tokens: Any = 0,
        prefill_tokens: Any = 0,
        prefill_cached_tokens: Any = 0,
    ) -> Any:
        """One step's time, for numbers or arrays. The context is summed over the decodes, and
        the prefill is one chunk of a prompt that already has `prefill_cached_tokens`."""
        step = self.step
        pairs = attention_pairs(prefill_tokens, prefill_cached_tokens, step.attention_wave_tokens)
        us = step.prefill_token_us * prefill_tokens + step.decode_token_us * decode_requests
        ns = step.context_token_ns * decode_context_tokens + step.attention_pair_ns * pairs
        if window := self.window_tokens:
            in_windows = np.minimum(decode_context_tokens, decode_requests * window)
            pairs = window_pairs(prefill_tokens, prefill_cached_tokens, window)
            ns = ns + step.window_token_ns * in_windows + step.window_pair_ns * pairs
        ms = step.curve_ms(decode_requests + prefill_tokens) + us / 1e3 + ns / 1e6
        return np.maximum(ms, step.prefill_floor_ms * np.sign(prefill_tokens)) / self.speedup

    def variant(self, **changes: Any) -> "Node":
        """This node with some fields changed: `variant(token_budget=512, speedup=1.4)`."""
        return checked(Node, dict(self) | changes, f"node {self.name}")


def checked(kind: type[AnySection], fields: dict[str, Any], where: str) -> AnySection:
    """A `kind` from its fields, or an error that names `where` and each field at fault."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            faults.append(f"{key}: {fault['msg']}" if key else fault["msg"])
        raise InputError(f"{where}: {'; '.join(faults)}") from None
