"""How long one prompt holds up the other requests."""

import math
from collections.abc import Callable

from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import prefill


def _draw_prompt(rng: Generator) -> Inputs:
    chunk_tokens = int(rng.choice([256, 512, 1024, 2048]))
    return {
        "prompt_tokens": chunk_tokens * int(rng.integers(2, 30))
        + int(rng.integers(1, chunk_tokens)),
        "chunk_tokens": chunk_tokens,
        "tokens_per_s": int(rng.integers(3000, 40_000)),
    }


def _chunked(prompt_tokens: int, chunk_tokens: int, tokens_per_s: float) -> dict[str, float]:
    return {
        "chunks": prefill.chunk_count(prompt_tokens, chunk_tokens),
        "stall_s": prefill.stall_s(prompt_tokens, chunk_tokens, tokens_per_s),
    }


def _chunked_but(key: str, wrong: Callable[..., float]) -> Callable[..., dict[str, float]]:
    def result(prompt_tokens: int, chunk_tokens: int, tokens_per_s: float) -> dict[str, float]:
        inputs = prompt_tokens, chunk_tokens, tokens_per_s
        return _chunked(*inputs) | {key: wrong(*inputs)}

    return result


CHUNKED = Task(
    name="chunked_prefill",
    points=2,
    unit={"chunks": "chunks", "stall_s": "s"},
    draw=_draw_prompt,
    answer=_chunked,
    library=[prefill.chunk_count, prefill.stall_s, prefill.prefill_s],
    edge_cases=[
        EdgeCase(
            {"prompt_tokens": 300, "chunk_tokens": 512, "tokens_per_s": 5000},
            "A prompt shorter than a chunk stalls the others only for its own length.",
        ),
        EdgeCase(
            {"prompt_tokens": 1024, "chunk_tokens": 512, "tokens_per_s": 5000},
            "A prompt that fills its last chunk exactly needs no extra one.",
        ),
    ],
    mistakes=[
        Mistake(
            "dropped the last chunk",
            _chunked_but("chunks", lambda prompt, chunk, _: prompt // chunk),
            "That leaves the end of the prompt unread. A partial chunk takes a step too.",
        ),
        Mistake(
            "rounded to the nearest chunk",
            _chunked_but("chunks", lambda prompt, chunk, _: round(prompt / chunk)),
            "Rounding to the nearest sometimes leaves the end of the prompt unread.",
        ),
        Mistake(
            "did not round",
            _chunked_but("chunks", lambda prompt, chunk, _: prompt / chunk),
            "Chunks come in whole numbers. A partial one takes a step too.",
        ),
        Mistake(
            "stalled for the whole prompt",
            _chunked_but("stall_s", lambda prompt, _, rate: prompt / rate),
            "That is the stall without chunking. The others get a token after every chunk.",
        ),
        Mistake(
            "gave milliseconds",
            _chunked_but("stall_s", lambda _, chunk, rate: 1000 * chunk / rate),
            "That stall is in milliseconds. Return seconds.",
        ),
        Mistake(
            "divided the wrong way",
            _chunked_but("stall_s", lambda _, chunk, rate: rate / chunk),
            "That is chunks a second. A faster node should give a shorter stall.",
        ),
        Mistake(
            "the last chunk's stall",
            _chunked_but("stall_s", lambda prompt, chunk, rate: prompt % chunk / rate),
            "That is the time of the last, partial chunk. The longest wait comes from the largest.",
        ),
        Mistake(
            "the mean chunk's stall",
            _chunked_but(
                "stall_s", lambda prompt, chunk, rate: prompt / math.ceil(prompt / chunk) / rate
            ),
            "You shared the prompt equally among its chunks. Every chunk but the last is full.",
        ),
        Mistake(
            "added up the stalls",
            _chunked_but(
                "stall_s", lambda prompt, chunk, rate: math.ceil(prompt / chunk) * chunk / rate
            ),
            "That adds up the time of every chunk. A stall is one gap, between two tokens.",
        ),
        Mistake(
            "multiplied by the rate",
            _chunked_but("stall_s", lambda _, chunk, rate: float(chunk * rate)),
            "You multiplied tokens by tokens a second. Which operation leaves seconds?",
        ),
        Mistake(
            "chunks for tokens",
            _chunked_but("stall_s", lambda prompt, chunk, rate: math.ceil(prompt / chunk) / rate),
            "You divided the number of chunks by the rate. The rate is in tokens a second, so "
            "divide a number of tokens.",
        ),
    ],
    hints=(
        "The other requests wait only while one chunk is read. How big is the biggest chunk?",
        "`math.ceil` rounds up, and tokens divided by tokens a second gives seconds.",
        "Round prompt / chunk up for the count. Divide the smaller of the prompt and the chunk "
        "by the rate for the stall.",
    ),
)
