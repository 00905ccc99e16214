"""A prefix cache that forgets, and a router that knows what each cache holds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Library, Mistake, Task
from gpuplan.simulator import toy_cache
from gpuplan.simulator.toy_cache import cached_pieces

LIBRARY: Library = [
    *(toy_cache.cached_pieces, toy_cache.LruCache.serve),
    *(toy_cache.cache_hits, toy_cache.soonest_node),
]
LETTERS = list("ABCDEF")
MAX_LINES = 1_000_000


def _letters(rng: Generator, count: int) -> str:
    return "".join(rng.choice(LETTERS, count))


def _names(prompt: str) -> list[str]:
    return [prompt[:length] for length in range(1, len(prompt) + 1)]


def _draw_prompts(rng: Generator) -> Inputs:
    """Four sessions take turns at random. Now and then a prompt is sent again unchanged."""
    sessions, prompts = ["S", "S", "S", "T"], []
    for session in rng.integers(len(sessions), size=16):
        if len(sessions[session]) == 1 or rng.random() < 0.85:
            sessions[session] += _letters(rng, int(rng.integers(1, 3)))
        prompts.append(sessions[session])
    return {"prompts": prompts, "capacity": int(rng.integers(7, 14))}


def _lru(
    *,
    names_of: Callable[[str], list[str]] = _names,
    order: Callable[[list[str]], Any] = reversed,
    refreshes: bool = True,
    duplicates: bool = False,
    drops: Callable[[int], int] = lambda excess: excess,
    dropped: int = 0,
    stops: bool = True,
) -> Callable[..., list[int]]:
    def cache_hits(prompts: Sequence[str], capacity: int) -> list[int]:
        cache: list[str] = []
        hits = []
        for prompt in prompts:
            found = [name in cache for name in names_of(prompt)]
            hits.append([*found, False].index(False) if stops else sum(found))
            for name in order(names_of(prompt)):
                if refreshes and not duplicates and name in cache:
                    cache.remove(name)
                if duplicates or name not in cache:
                    cache.append(name)
            for _ in range(drops(len(cache) - capacity)):
                cache.pop(dropped)
        return hits

    return cache_hits


def _whole_prompts(prompts: Sequence[str], capacity: int) -> list[int]:
    return [
        max((len(old) for old in prompts[:n][-capacity:] if prompt.startswith(old)), default=0)
        for n, prompt in enumerate(prompts)
    ]


def _reported(how: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """The right hits, and each prompt's length, made into something else."""
    return lambda prompts, capacity: how(
        np.array(toy_cache.cache_hits(prompts, capacity)), np.array([len(p) for p in prompts])
    )


START_FIRST = (
    "drops a prompt's start before its end, and the rest is useless without the start. Of one "
    "prompt's pieces, the start should count as the most recently used."
)
NEVER_REFRESHED = "drops the piece that was stored first, even if it has just been used."
TWICE = (
    "That stores a piece again when it is in the cache already, and the copies take up room. "
    "Remove its old entry first."
)
BY_LETTER = (
    "That reuses a letter wherever it stands. The B of SAB is no use to SCB, so store each piece "
    "under the whole prompt up to its end."
)

CACHE_HITS = Task(
    name="cache_hits",
    points=3,
    draw=_draw_prompts,
    answer=toy_cache.cache_hits,
    library=LIBRARY,
    max_lines=MAX_LINES,
    edge_cases=[
        EdgeCase(
            {"prompts": ["SABCD", "SABCD", "SABE"], "capacity": 3},
            "A prompt may be longer than the cache. Then only its start is kept.",
        )
    ],
    mistakes=[
        Mistake(
            "never evicted",
            _lru(drops=lambda _: 0),
            "That cache never forgets, so those are the ideal hits. After each prompt, bring it "
            "back within `capacity` pieces.",
        ),
        Mistake("evicted the start first", _lru(order=list), f"That {START_FIRST}"),
        Mistake(
            "evicted the start first, and counted past a gap",
            _lru(order=list, stops=False),
            f"That {START_FIRST} Hits also stop at the first piece that is missing.",
        ),
        Mistake(
            "first in, first out",
            _lru(refreshes=False),
            f"That {NEVER_REFRESHED} A piece that is used again must become the most recent.",
        ),
        Mistake(
            "first in, first out, from the start",
            _lru(refreshes=False, order=list),
            f"That {NEVER_REFRESHED} It also {START_FIRST}",
        ),
        Mistake("stored a piece twice", _lru(duplicates=True), TWICE),
        Mistake(
            "stored a piece twice, from the start",
            _lru(duplicates=True, order=list),
            f"{TWICE} It also {START_FIRST}",
        ),
        Mistake(
            "evicted the newest",
            _lru(dropped=-1),
            "That drops the most recently used piece. Check which end of your cache is the oldest.",
        ),
        Mistake(
            "evicted once for each prompt",
            _lru(drops=lambda excess: min(excess, 1)),
            "That drops one piece at most, but a prompt can add several. Use `while` for `if`.",
        ),
        Mistake(
            "kept one piece too few",
            _lru(drops=lambda excess: excess + 1),
            "That keeps one piece too few. A cache that holds exactly `capacity` pieces is fine.",
        ),
        Mistake(
            "kept one piece too many",
            _lru(drops=lambda excess: excess - 1),
            "That keeps one piece too many. Drop pieces until only `capacity` are left.",
        ),
        Mistake(
            "named an empty piece",
            _lru(names_of=lambda prompt: ["", *_names(prompt)[:-1]]),
            "Each name is a letter short: `prompt[:0]` is empty, and the last name should be the "
            "whole prompt.",
        ),
        Mistake(
            "named an empty piece as well",
            _lru(names_of=lambda prompt: ["", *_names(prompt)]),
            "That counts `prompt[:0]`, which is empty, as a piece. The first is `prompt[:1]`.",
        ),
        Mistake(
            "kept nothing",
            _reported(lambda hits, _lengths: np.zeros_like(hits)),
            "No prompt finds anything. Make the cache once, before the loop, and look for the "
            "same names that you store.",
        ),
        Mistake(
            "never reset the count",
            _reported(lambda hits, _lengths: hits.cumsum()),
            "Each count includes all the earlier ones. Start it from 0 for every prompt.",
        ),
        Mistake("stored letters", _lru(names_of=list), BY_LETTER),
        Mistake(
            "stored letters, from the start",
            _lru(names_of=list, order=list),
            f"{BY_LETTER} It also {START_FIRST}",
        ),
        Mistake(
            "counted letters anywhere",
            _lru(names_of=list, stops=False),
            f"{BY_LETTER} Hits also stop at the first piece that is missing.",
        ),
        Mistake(
            "left out the last piece",
            _lru(names_of=lambda prompt: _names(prompt)[:-1]),
            "That never stores a prompt's last piece. Check the ends of your `range`.",
        ),
        Mistake(
            "stored whole prompts",
            _whole_prompts,
            "That stores whole prompts. Each piece has an entry of its own, and `capacity` counts "
            "pieces.",
        ),
        Mistake(
            "stored before counting",
            _reported(lambda _hits, lengths: lengths),
            "Every prompt finds all of itself. Count its hits before you store it.",
        ),
        Mistake(
            "counted the misses",
            _reported(lambda hits, lengths: lengths - hits),
            "Those are the pieces that had to be read. Count the ones that were found.",
        ),
        Mistake(
            "returned the total",
            _reported(lambda hits, _lengths: hits.sum()),
            "That is the total. Return a list, with one count for each prompt.",
        ),
        Mistake(
            "returned the hit rate",
            _reported(lambda hits, lengths: hits.sum() / lengths.sum()),
            "That is the hit rate. Return a list, with one count for each prompt.",
        ),
    ],
    hints=(
        "Keep the cache as a list of names, with the next one to be dropped at the front. The "
        "names of a prompt's pieces are `prompt[:1]`, `prompt[:2]` and so on.",
        "To mark a piece as just used, take its name out of the list if it is there, and append "
        "it. In what order must you do that, for the prompt's start to be dropped last?",
        "For each prompt: count the names that are in the list, stopping at the first that is "
        "not. Mark all of its names as used, from the longest to the shortest. Then remove names "
        "from the front for as long as the list is too long.",
    ),
)


def _draw_fleet(rng: Generator) -> Inputs:
    """Nodes that hold different amounts of the prompt, and a session of their own besides."""
    nodes = int(rng.integers(3, 6))
    prompt = "S" + _letters(rng, int(rng.integers(9, 14)))
    while True:
        found = rng.choice(np.arange(1, len(prompt)), nodes, replace=False)
        queued = rng.choice(16, nodes, replace=False)
        soonest, next_soonest = np.sort(queued - found)[:2]
        if soonest < next_soonest:
            break
    caches = []
    for pieces in found:
        other = "SX" + prompt[2 : rng.integers(3, len(prompt))]
        caches.append(list(dict.fromkeys(_names(other) + _names(prompt[:pieces])))[::-1])
    return {"prompt": prompt, "caches": caches, "queued": queued.tolist()}


def _router(
    choose: Callable[[Any, Any], Any] = lambda to_read, queued: np.argmin(to_read + queued),
    found: Callable[[str, list[str]], int] = cached_pieces,
) -> Callable[..., int]:
    def choose_node(prompt: str, caches: list[list[str]], queued: list[int]) -> int:
        to_read = np.array([len(prompt) - found(prompt, names) for names in caches])
        return int(choose(to_read, np.array(queued)))

    return choose_node


def _never_reset(prompt: str, caches: list[list[str]], queued: list[int]) -> int:
    found = np.cumsum([cached_pieces(prompt, names) for names in caches])
    return int(np.argmin(np.array(queued) - found))


def _counted_on(prompt: str, caches: list[list[str]], queued: list[int]) -> int:
    """As `_never_reset`, in a loop that goes on from the count that it has reached."""
    found = np.maximum.accumulate([cached_pieces(prompt, names) for names in caches])
    return int(np.argmin(np.array(queued) - found))


NOT_RESET = "That carries one node's hits over to the next. Start the count from 0 for every node."

CHOOSE_NODE = Task(
    name="choose_node",
    points=2,
    draw=_draw_fleet,
    draws=20,
    answer=toy_cache.soonest_node,
    library=LIBRARY,
    max_lines=MAX_LINES,
    edge_cases=[
        EdgeCase(
            {"prompt": "SAB", "caches": [["SA", "S"], ["SAB", "SA", "S"]], "queued": [0, 0.5]},
            "A node may hold the whole prompt, and then it has nothing to read.",
        ),
        EdgeCase(
            {"prompt": "SAB", "caches": [["SA", "S"], [], ["T"]], "queued": [9, 0, 4]},
            "A node's cache may be empty, and that node can still be the best.",
        ),
    ],
    mistakes=[
        Mistake(
            "ignored the queues",
            _router(lambda to_read, _queued: np.argmin(to_read)),
            "That always picks the node with the most of the prompt, however long its queue is.",
        ),
        Mistake(
            "ignored the caches",
            _router(lambda _to_read, queued: np.argmin(queued)),
            "That always picks the shortest queue. A busier node may have far less of this prompt "
            "to read. Look for each start of the prompt, from `prompt[:1]` on, in its cache.",
        ),
        Mistake(
            "added the hits",
            _router(lambda to_read, queued: np.argmin(queued - to_read)),
            "That counts the cached pieces as work. They are the ones that a node can skip.",
        ),
        Mistake(
            "picked the slowest",
            _router(lambda to_read, queued: np.argmax(to_read + queued)),
            "That picks the node that would finish last.",
        ),
        Mistake(
            "took the larger of the two",
            _router(lambda to_read, queued: np.argmin(np.maximum(to_read, queued))),
            "That reads the queue and the prompt at the same time. One comes after the other.",
        ),
        Mistake(
            "counted the whole cache",
            _router(found=lambda _prompt, names: len(names)),
            "That counts everything in a node's cache. Only this prompt's own pieces help it.",
        ),
        Mistake(
            "took the longest name",
            _router(found=lambda _prompt, names: max(map(len, names), default=0)),
            "That takes a node's longest name, which may be part of another prompt.",
        ),
        Mistake("never reset the count", _never_reset, NOT_RESET),
        Mistake("counted on from the last node", _counted_on, NOT_RESET),
        Mistake(
            "always the first node",
            _router(lambda *_: 0),
            "That always picks node 0. If you keep the shortest time so far, start it at "
            "`math.inf`, and return only when you have tried every node.",
        ),
        Mistake(
            "always the last node",
            _router(lambda _to_read, queued: len(queued) - 1),
            "That always picks the last node. Whenever a node beats the best so far, store both "
            "its number and its time, and return that number.",
        ),
        Mistake(
            "returned the wait",
            _router(lambda to_read, queued: np.min(to_read + queued)),
            "That is how many pieces the best node must read. Return that node's number.",
        ),
        Mistake(
            "numbered from 1",
            _router(lambda to_read, queued: np.argmin(to_read + queued) + 1),
            "That numbers the nodes from 1. They are numbered from 0, as the lists are.",
        ),
    ],
    hints=(
        "A node must get through its queue, and then through the part of this prompt that it "
        "does not have. Both are counted in pieces.",
        "For one node, count the prompt's pieces that are in its cache, as you did in the last "
        "task. The other pieces must be read.",
        "Make a list with each node's queued pieces plus the pieces that it would have to read. "
        "`np.argmin` gives the position of the smallest.",
    ),
)
