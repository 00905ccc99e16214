"""The token budget that keeps a promise about gaps, and what it costs a long prompt."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.scheduling import budget_for_gap, chunked_ttft_ms


@dataclass(frozen=True)
class _Case:
    gap_limit_ms: int
    fixed_ms: int
    tokens_per_ms: int
    decoders: int
    prompt_tokens: int

    @property
    def budget(self) -> int:
        return budget_for_gap(self.gap_limit_ms, self.fixed_ms, self.tokens_per_ms)

    def chunks(self, budget: int) -> float:
        return self.prompt_tokens / (budget - self.decoders)

    def ttft_ms(self, budget: int) -> float:
        return chunked_ttft_ms(
            self.prompt_tokens, budget, self.decoders, self.fixed_ms, self.tokens_per_ms
        )

    def ttft_over_ms(self, steps: float, decoders: int) -> float:
        return steps * self.fixed_ms + (self.prompt_tokens + steps * decoders) / self.tokens_per_ms


def _choosing(
    budget_of: Callable[[_Case], int] = lambda case: case.budget,
    ttft_of: Callable[[_Case, int], float] = _Case.ttft_ms,
) -> Callable[..., dict[str, float]]:
    def choose(**inputs: int) -> dict[str, float]:
        budget = budget_of(case := _Case(**inputs))
        return {"token_budget": budget, "ttft_ms": float(ttft_of(case, budget))}

    return choose


def _budget_alone(budget_of: Callable[[_Case], float]) -> Callable[..., dict[str, float]]:
    """A wrong budget, to be recognized whatever TTFT comes with it."""
    return lambda **inputs: _choosing()(**inputs) | {"token_budget": budget_of(_Case(**inputs))}


def _at_rate(case: _Case, budget: int, ms_per_token: float) -> float:
    steps = math.ceil(case.chunks(budget))
    return steps * case.fixed_ms + (case.prompt_tokens + steps * case.decoders) * ms_per_token


def _draw(rng: Generator) -> Inputs:
    fixed_ms = int(rng.integers(6, 25))
    gap_limit_ms, tokens_per_ms = fixed_ms + int(rng.integers(25, 60)), int(rng.integers(10, 40))
    budget = budget_for_gap(gap_limit_ms, fixed_ms, tokens_per_ms)
    decoders = int(budget * rng.uniform(0.1, 0.3))
    chunks = int(rng.integers(3, 12)) + rng.uniform(0.15, 0.85)
    return {
        "gap_limit_ms": gap_limit_ms,
        "fixed_ms": fixed_ms,
        "tokens_per_ms": tokens_per_ms,
        "decoders": decoders,
        "prompt_tokens": int(chunks * (budget - decoders)),
    }


CHOOSE_BUDGET = Task(
    name="choose_budget",
    points=2,
    unit={"token_budget": "tokens", "ttft_ms": "ms"},
    draw=_draw,
    answer=_choosing(),
    library=[budget_for_gap, chunked_ttft_ms],
    abs_tol={"ttft_ms": 1.001},  # whole milliseconds pass
    edge_cases=[
        EdgeCase(
            {
                "gap_limit_ms": 50,
                "fixed_ms": 10,
                "tokens_per_ms": 10,
                "decoders": 100,
                "prompt_tokens": 900,
            },
            "A prompt that fills its last chunk exactly needs no further step.",
        )
    ],
    mistakes=[
        Mistake(
            "left out the fixed time",
            _choosing(lambda case: case.gap_limit_ms * case.tokens_per_ms),
            "That budget spends the whole limit on tokens. A step takes its fixed time as well.",
        ),
        Mistake(
            "divided the time by the rate",
            _budget_alone(lambda case: (case.gap_limit_ms - case.fixed_ms) / case.tokens_per_ms),
            "That divides the time by `tokens_per_ms`. Each millisecond has room for that many "
            "tokens, so multiply.",
        ),
        Mistake(
            "gave the budget in milliseconds",
            _budget_alone(lambda case: case.gap_limit_ms - case.fixed_ms),
            "That budget is the milliseconds that are left for tokens. Turn them into tokens.",
        ),
        Mistake(
            "multiplied the tokens by the rate",
            _choosing(ttft_of=lambda case, n: _at_rate(case, n, case.tokens_per_ms)),
            "That TTFT multiplies the tokens by `tokens_per_ms`. Divide, to get milliseconds.",
        ),
        Mistake(
            "gave each token a millisecond",
            _choosing(ttft_of=lambda case, n: _at_rate(case, n, 1)),
            "That TTFT gives every token a whole millisecond. Use `tokens_per_ms`.",
        ),
        Mistake(
            "paid the fixed time once",
            _choosing(
                ttft_of=lambda case, n: (
                    case.ttft_ms(n) - (math.ceil(case.chunks(n)) - 1) * case.fixed_ms
                )
            ),
            "That TTFT pays the fixed time once. Every chunk is a step, and pays it again.",
        ),
        Mistake(
            "left the decodes out of the last step",
            _choosing(ttft_of=lambda case, n: case.ttft_ms(n) - case.decoders / case.tokens_per_ms),
            "That TTFT leaves the decodes out of one step. They are in the last one too.",
        ),
        Mistake(
            "gave the chunk for the budget",
            _budget_alone(lambda case: case.budget - case.decoders),
            "That is the room for the prompt. The budget is for the whole step, decodes included.",
        ),
        Mistake(
            "took the decodes off twice",
            _choosing(lambda case: case.budget - case.decoders),
            "That takes the decodes off the budget, and then again off each chunk. The budget is "
            "for the whole step, decodes included.",
        ),
        Mistake(
            "read the prompt in one step",
            _choosing(ttft_of=lambda case, _budget: case.ttft_over_ms(1, case.decoders)),
            "That is the TTFT without chunks. Each chunk is a step, with a fixed time of its own.",
        ),
        Mistake(
            "gave the prompt the whole budget",
            _choosing(
                ttft_of=lambda case, budget: case.ttft_over_ms(
                    math.ceil(case.prompt_tokens / budget), 0
                )
            ),
            "That TTFT has the prompt alone on the node. The decodes take a share of each step.",
        ),
        Mistake(
            "cut chunks as large as the budget",
            _choosing(
                ttft_of=lambda case, budget: case.ttft_over_ms(
                    math.ceil(case.prompt_tokens / budget), case.decoders
                )
            ),
            "That counts too few steps. A chunk is what the decodes leave of the budget.",
        ),
        Mistake(
            "gave the decodes no time",
            _choosing(ttft_of=lambda case, n: case.ttft_over_ms(math.ceil(case.chunks(n)), 0)),
            "That TTFT counts only the prompt's tokens. The decodes take time in each step too.",
        ),
        Mistake(
            "took the last step to be full",
            _choosing(ttft_of=lambda case, n: math.ceil(case.chunks(n)) * case.gap_limit_ms),
            "That TTFT has every step at the limit. The last chunk is shorter, and so is its step.",
        ),
        Mistake(
            "counted part of a step",
            _choosing(ttft_of=lambda case, n: case.chunks(n) * case.gap_limit_ms),
            "That TTFT has a fraction of a step. A short last chunk still pays the whole fixed "
            "time, and has all the decodes beside it.",
        ),
        Mistake(
            "rounded the steps down",
            _choosing(
                ttft_of=lambda case, n: case.ttft_over_ms(math.floor(case.chunks(n)), case.decoders)
            ),
            "That TTFT is one step short. The end of the prompt needs a step too.",
        ),
        Mistake(
            "dropped the last chunk",
            _choosing(ttft_of=lambda case, n: math.floor(case.chunks(n)) * case.gap_limit_ms),
            "That TTFT counts only the full steps. The first token comes with the last chunk.",
        ),
    ],
    hints=(
        "A decoding request gets a token in every step, so its gap is the length of a step.",
        "How much of the limit is left for tokens? Then, how many of a step's tokens can be the "
        "prompt's, and how many steps does that make?",
        "The budget is the limit less the fixed time, turned into tokens. Divide the prompt by the "
        "budget less the decoders, and round up. Each of those steps pays the fixed time and the "
        "decodes' time, and the prompt's own tokens are paid for once.",
    ),
)
