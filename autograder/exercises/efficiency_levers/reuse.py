"""The share of prompt tokens that a prefix cache could reuse."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, takewhile
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task

Prompt = Sequence[int]


def _draw_prompts(rng: Generator) -> Inputs:
    """Interleaved conversations, on so few token ids that some match by chance."""
    system = rng.integers(9, size=2).tolist()
    histories = [list(system), list(system), []]
    prompts = []
    for who in rng.integers(3, size=9):
        histories[who] = histories[who] + rng.integers(9, size=rng.integers(1, 6)).tolist()
        prompts.append(histories[who])
    return {"prompts": prompts}


def _shared(prompt: Prompt, other: Prompt) -> int:
    return len(list(takewhile(bool, map(int.__eq__, prompt, other))))


def _reused(
    prompts: Sequence[Prompt],
    cache: Callable[[int], slice] = slice,
    match: Callable[[Prompt, Prompt], int] = _shared,
) -> np.ndarray:
    """The tokens of each prompt that match one of `prompts[cache(its position)]`."""
    return np.array(
        [
            max((match(prompt, other) for other in prompts[cache(n)]), default=0)
            for n, prompt in enumerate(prompts)
        ]
    )


def _hit_rate(prompts: Sequence[Prompt], **reading: Any) -> float:
    return _share(prompts, _reused(prompts, **reading))


def _share(prompts: Sequence[Prompt], hits: ArrayLike) -> float:
    return float(np.sum(hits) / sum(map(len, prompts)))


def _best_of_others(prompts: Sequence[Prompt]) -> np.ndarray:
    return np.maximum(_reused(prompts), _reused(prompts, cache=lambda n: slice(n + 1, None)))


def _seen_anywhere(prompts: Sequence[Prompt]) -> list[int]:
    return [np.isin(prompt, list(chain(*prompts[:n]))).sum() for n, prompt in enumerate(prompts)]


HIT_RATE = Task(
    name="hit_rate",
    points=2,
    draw=_draw_prompts,
    answer=_hit_rate,
    library=[],
    edge_cases=[
        EdgeCase({"prompts": [[4, 5, 6]]}, "The first prompt finds the cache empty."),
        EdgeCase(
            {"prompts": [[1, 2, 3, 4], [1, 2], [1, 2]]},
            "A prompt may repeat an earlier one, or just its start. Then all of it is a hit.",
        ),
    ],
    mistakes=[
        Mistake(
            "counted requests",
            lambda prompts: np.mean(_reused(prompts) > 0),
            "That is the share of requests with any hit, which some dashboards report. The work "
            "saved depends on how many tokens are reused, so count those.",
        ),
        Mistake(
            "averaged each request's rate",
            lambda prompts: np.mean(_reused(prompts) / [len(prompt) for prompt in prompts]),
            "That gives a short prompt as much weight as a long one. Add up tokens first, and "
            "divide once.",
        ),
        Mistake(
            "gave a percentage",
            lambda prompts: 100 * _hit_rate(prompts),
            "That is a percentage. Return a share, from 0 to 1.",
        ),
        Mistake(
            "left out the first prompt",
            lambda prompts: _reused(prompts).sum() / sum(map(len, prompts[1:])),
            "The first prompt reuses nothing, but its tokens still count in the total.",
        ),
        Mistake(
            "remembered one prompt",
            lambda prompts: _hit_rate(prompts, cache=lambda n: slice(max(n - 1, 0), n)),
            "That looks only at the prompt just before. The cache holds every earlier one.",
        ),
        Mistake(
            "matched past a difference",
            lambda prompts: _hit_rate(prompts, match=lambda a, b: sum(map(int.__eq__, a, b))),
            "That counts tokens that agree after the prompts have parted. Stop at the first "
            "difference.",
        ),
        Mistake(
            "remembered only the first prompt",
            lambda prompts: _hit_rate(prompts, cache=lambda n: slice(min(n, 1))),
            "That compares each prompt only with the first. The cache holds every earlier one.",
        ),
        Mistake(
            "matched later prompts too",
            lambda prompts: _share(prompts, _best_of_others(prompts)),
            "That also matches prompts that arrive later. Only earlier ones are in the cache.",
        ),
        Mistake(
            "added every match",
            lambda prompts: _share(
                prompts, [_shared(later, earlier) for earlier, later in combinations(prompts, 2)]
            ),
            "That adds up the matches with every earlier prompt, so it counts a token several "
            "times. Take only each prompt's longest match.",
        ),
        Mistake(
            "reused any token seen before",
            lambda prompts: _share(prompts, _seen_anywhere(prompts)),
            "That reuses a token wherever it has appeared before. A token is reused only if all "
            "the tokens before it match too.",
        ),
        Mistake(
            "only whole prompts are reused",
            lambda prompts: _hit_rate(
                prompts, match=lambda a, b: len(b) if _shared(a, b) == len(b) else 0
            ),
            "That reuses an earlier prompt only if all of it matches. A match of just its first "
            "few tokens counts too.",
        ),
        Mistake(
            "stopped a token short",
            lambda prompts: _hit_rate(
                prompts, match=lambda a, b: min(_shared(a, b), len(a) - 1, len(b) - 1)
            ),
            "When the whole of a prompt matches, that misses its last token. Check where your "
            "loop or your slice ends.",
        ),
        Mistake(
            "kept an earlier prompt's match",
            lambda prompts: _share(prompts, np.maximum.accumulate(_reused(prompts))),
            "That carries one prompt's longest match on to the next. Start again from 0 for each "
            "prompt.",
        ),
        Mistake(
            "counted the token that differs",
            lambda prompts: _hit_rate(
                prompts, match=lambda a, b: min(_shared(a, b) + 1, len(a), len(b))
            ),
            "That also counts the first token that differs. Count a token only once it has "
            "matched.",
        ),
        Mistake(
            "forgot the prompt just before",
            lambda prompts: _hit_rate(prompts, cache=lambda n: slice(max(n - 1, 0))),
            "That leaves the prompt just before out of the cache. A slice or a `range` already "
            "stops one short of its end.",
        ),
        Mistake(
            "gave the tokens reused",
            lambda prompts: _reused(prompts).sum(),
            "That is the number of tokens reused. Divide it by all the prompts' tokens.",
        ),
        Mistake(
            "divided by the prompts",
            lambda prompts: _reused(prompts).mean(),
            "That divides by the number of prompts. Divide by the number of tokens in them.",
        ),
        Mistake(
            "gave the share that missed",
            lambda prompts: 1 - _hit_rate(prompts),
            "That is the share of tokens that must still be read. Give the share that is reused.",
        ),
        Mistake(
            "matched a prompt with itself",
            lambda prompts: _hit_rate(prompts, cache=lambda n: slice(n + 1)),
            "Every prompt is finding itself in the cache. Count its hits before you store it.",
        ),
    ],
    hints=(
        "In the example, how many tokens does each of the three prompts reuse?",
        "One way is to keep a set of every prefix seen so far, each as a tuple.",
        "For each prompt, list its prefixes: the first token, the first two, and so on. Count "
        "those already in the set, then add them all. Divide the count by the total length.",
    ),
)
