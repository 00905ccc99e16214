"""A prefix cache and a router, small enough to work by hand.

A prompt is a string, and each letter is a piece of the same size. A piece is stored under the name
of the whole prompt up to its end. `reference_cache.py` has the cache that the simulator uses.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Router = Callable[[str, list[list[str]], list[float]], int]


def cached_pieces(prompt: str, names: Collection[str]) -> int:
    """
    >>> cached_pieces("SAB", ["S", "SA", "SC", "SCB"])
    2
    """
    found = 0
    while found < len(prompt) and prompt[: found + 1] in names:
        found += 1
    return found


class LruCache:
    """When it is full, it drops the least recently used piece, and a prompt's end first."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.names: dict[str, None] = {}  # the next to be dropped comes first

    def serve(self, prompt: str) -> int:
        """Store the prompt, and return how many of its pieces were already here."""
        found = cached_pieces(prompt, self.names)
        for length in range(len(prompt), 0, -1):
            self.names.pop(prompt[:length], None)
            self.names[prompt[:length]] = None
        while len(self.names) > self.capacity:
            del self.names[next(iter(self.names))]
        return found


def cache_hits(prompts: Sequence[str], capacity: int) -> list[int]:
    """
    >>> cache_hits(["SAB", "SC", "SAB"], capacity=3)
    [0, 1, 2]
    """
    cache = LruCache(capacity)
    return [cache.serve(prompt) for prompt in prompts]


def soonest_node(prompt: str, caches: Sequence[Collection[str]], queued: Sequence[float]) -> int:
    """The node with the fewest pieces to read before this prompt is done."""
    found = [cached_pieces(prompt, names) for names in caches]
    return int(np.argmin(np.subtract(queued, found)))


@dataclass(frozen=True)
class Routed:
    """One entry for each prompt."""

    node: np.ndarray
    hits: np.ndarray
    ttft_s: np.ndarray


def route(
    arrival_s: ArrayLike,
    prompts: Sequence[str],
    router: Router,
    *,
    nodes: int,
    capacity: int,
    piece_s: float,
) -> Routed:
    """Serve prompts, in order of arrival, on nodes that only prefill, one prompt at a time."""
    caches = [LruCache(capacity) for _ in range(nodes)]
    free_at_s, rows = [0.0] * nodes, []
    for now_s, prompt in zip(np.asarray(arrival_s).tolist(), prompts, strict=True):
        queued = [max(at_s - now_s, 0) / piece_s for at_s in free_at_s]
        node = int(router(prompt, [list(cache.names) for cache in caches], queued))
        hits = caches[node].serve(prompt)
        free_at_s[node] = max(free_at_s[node], now_s) + (len(prompt) - hits) * piece_s
        rows.append((node, hits, free_at_s[node] - now_s))
    return Routed(*map(np.array, zip(*rows, strict=True)))
