"""The arithmetic: what memory allows, what a session reads, and how to divide a fleet."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task

Tokens = NDArray[np.int64]


def _draw_requests(rng: Generator) -> Inputs:
    return {
        "cache_tokens": 1000 * int(rng.integers(100, 900)),
        "prompt_tokens": (rng.uniform(300, 900) * (1 + rng.pareto(2, 40))).astype(int),
        "output_tokens": (1000 + rng.lognormal(rng.uniform(7, 8), 1, 40)).astype(int),
        "itl_ms": int(rng.integers(15, 50)),
    }


def _limit(
    held: Callable[[Any, Any], Any] = lambda prompt, output: prompt + output / 2,
    stay_s: Callable[[Any, Any, float], Any] = lambda _prompt, output, itl: output * itl / 1000,
    mean: Callable[[Any, Any], Any] = lambda held, stay_s: np.mean(held * stay_s),
) -> Callable[..., float]:
    def memory_limit_rps(
        cache_tokens: int, prompt_tokens: Tokens, output_tokens: Tokens, itl_ms: float
    ) -> float:
        lengths = prompt_tokens, output_tokens
        return float(cache_tokens / mean(held(*lengths), stay_s(*lengths, itl_ms)))

    return memory_limit_rps


def _of_means(held: Any, stay_s: Any) -> Any:
    return np.mean(held) * np.mean(stay_s)


MEMORY_LIMIT = Task(
    name="memory_limit_rps",
    points=2,
    draw=_draw_requests,
    answer=_limit(),
    unit="requests/s",
    rel_tol=0.003,  # so that a token more or less in each output passes
    library=["gpuplan.simulator.memory:mean_blocks_in_use"],
    mistakes=[
        Mistake(
            "multiplied the two means",
            _limit(mean=_of_means),
            "That treats every request as the mean one. A long output both holds more and stays "
            "longer, so find each request's token-seconds first, and then their mean.",
        ),
        Mistake(
            "held the whole output throughout",
            _limit(held=np.add),
            "That holds the whole output from the start. The output grows from nothing, so how "
            "much of it is there on average?",
        ),
        Mistake(
            "the whole output, and the two means",
            _limit(held=np.add, mean=_of_means),
            "That holds the whole output from the start, and treats every request as the mean "
            "one. Find the area of each request's own shape, and then take the mean.",
        ),
        Mistake(
            "left out the prompt",
            _limit(held=lambda _prompt, output: output / 2),
            "That counts only the output. The prompt is in the cache for the whole stay too.",
        ),
        Mistake(
            "left out the output's memory",
            _limit(held=lambda prompt, _output: prompt),
            "That counts only the prompt. Each token of output joins it in the cache.",
        ),
        Mistake(
            "halved the prompt too",
            _limit(held=lambda prompt, output: (prompt + output) / 2),
            "That lets the prompt grow from nothing, as the output does. All of the prompt is "
            "there from the start.",
        ),
        Mistake(
            "left the time in milliseconds",
            _limit(stay_s=lambda _prompt, output, itl: output * itl),
            "That is a rate for each millisecond. The ITL is in ms, and the rate is per second.",
        ),
        Mistake(
            "counted requests at once",
            _limit(stay_s=lambda *_: 1),
            "That is how many requests fit at once. A rate also depends on how long each stays.",
        ),
        Mistake(
            "stayed for one step",
            _limit(stay_s=lambda _prompt, _output, itl: itl / 1000),
            "That keeps a request for one ITL. It stays that long for every token of its output.",
        ),
        Mistake(
            "decoded the prompt",
            _limit(stay_s=lambda prompt, output, itl: (prompt + output) * itl / 1000),
            "That spends an ITL on each token of the prompt too. Only the output is written one "
            "token at a time.",
        ),
        Mistake(
            "summed the sample",
            _limit(mean=lambda held, stay_s: np.sum(held * stay_s)),
            "That charges each arrival for the whole sample. Little's law needs the mean.",
        ),
        Mistake(
            "took the median",
            _limit(mean=lambda held, stay_s: np.median(held * stay_s)),
            "That uses the median request. Memory holds a total, and a total follows the mean.",
        ),
        Mistake(
            "averaged the rates",
            _limit(mean=lambda held, stay_s: 1 / np.mean(1 / (held * stay_s))),
            "That finds a rate for each request and averages the rates, which lets the short "
            "requests hide the long ones. Average the token-seconds, and divide once.",
        ),
        Mistake(
            "divided the wrong way",
            lambda **inputs: 1 / _limit()(**inputs),
            "That is seconds for each request. A larger cache should allow a higher rate.",
        ),
    ],
    hints=(
        "Start with one request. How many seconds does it stay, and how many tokens does it hold "
        "at the start and at the end?",
        "Its shape is a rectangle for the prompt with a triangle on top for the output. The area "
        "is its token-seconds. Little's law ties the mean area to the tokens in the cache.",
        "Find each request's stay in seconds, and the tokens that it holds halfway through. "
        "Multiply the two arrays and take the mean. At what rate does that fill the cache?",
    ),
)


def _draw_session(rng: Generator) -> Inputs:
    return {
        "system_tokens": 100 * int(rng.integers(10, 80)),
        "added_tokens": 10 * int(rng.integers(40, 200)),
        "turns": int(rng.integers(4, 25)),
    }


Total = Callable[[int, int, int], float]  # of the system prompt, the added tokens and the turns


def _session(
    no_cache: Total = lambda system, added, turns: turns * (system + added * (turns + 1) / 2),
    with_cache: Total = lambda system, added, turns: system + turns * added,
) -> Callable[..., dict[str, float]]:
    def session_prefill(system_tokens: int, added_tokens: int, turns: int) -> dict[str, float]:
        session = system_tokens, added_tokens, turns
        return {"no_cache": float(no_cache(*session)), "with_cache": float(with_cache(*session))}

    return session_prefill


SESSION_PREFILL = Task(
    name="session_prefill",
    points=2,
    draw=_draw_session,
    answer=_session(),
    unit="tokens",
    library=[],
    mistakes=[
        Mistake(
            "read the last prompt only",
            _session(no_cache=lambda system, added, turns: system + turns * added),
            "With no cache, that is the last prompt alone. Every turn reads its whole prompt, so "
            "add them all up. Keep a running total.",
        ),
        Mistake(
            "prompts that do not grow",
            _session(no_cache=lambda system, added, turns: turns * (system + added)),
            "That makes every prompt as short as the first. Each one holds all the earlier turns.",
        ),
        Mistake(
            "every prompt as long as the last",
            _session(no_cache=lambda system, added, turns: turns * (system + turns * added)),
            "That makes every prompt as long as the last one. The early prompts are shorter.",
        ),
        Mistake(
            "nothing added in the first turn",
            _session(no_cache=lambda system, added, n: n * (system + added * (n - 1) / 2)),
            "With no cache, your first prompt is only the system prompt. It has added tokens too: "
            "count the turns from 1.",
        ),
        Mistake(
            "stopped a turn early",
            _session(no_cache=lambda system, added, n: (n - 1) * (system + added * n / 2)),
            "With no cache, that leaves out the last turn. `range(1, n)` stops before n.",
        ),
        Mistake(
            "read the system prompt as a turn",
            _session(no_cache=lambda system, added, n: (n + 1) * (system + added * n / 2)),
            "With no cache, that has one prompt too many. The system prompt is never sent alone.",
        ),
        Mistake(
            "went on for a turn more",
            _session(no_cache=lambda system, added, n: (n + 1) * (system + added * (n + 2) / 2)),
            "With no cache, that has one turn too many. The first prompt is one of the `turns`.",
        ),
        Mistake(
            "added twice in the first turn",
            _session(no_cache=lambda system, added, n: n * (system + added * (n + 3) / 2)),
            "With no cache, each of your prompts is a turn too long. The first has `added_tokens` "
            "only once.",
        ),
        Mistake(
            "left out the system prompt",
            _session(no_cache=lambda _system, added, n: added * n * (n + 1) / 2),
            "With no cache, that leaves out the system prompt, which opens every prompt.",
        ),
        Mistake(
            "half the last prompt's turns",
            _session(no_cache=lambda system, added, n: n * (system + added * n / 2)),
            "That is close, but the mean of the numbers from 1 to n is a little more than n / 2.",
        ),
        Mistake(
            "read the system prompt once",
            _session(no_cache=lambda system, added, n: system + added * n * (n + 1) / 2),
            "With no cache, the system prompt is read again in every turn.",
        ),
        Mistake(
            "never read the system prompt",
            _session(with_cache=lambda _system, added, turns: turns * added),
            "The cache starts empty, so the first turn must read the system prompt.",
        ),
        Mistake(
            "cached only the earlier turns",
            _session(with_cache=lambda system, added, turns: turns * (system + added)),
            "With the cache, that reads the system prompt in every turn. It is cached too.",
        ),
        Mistake(
            "cached only the system prompt",
            _session(with_cache=lambda system, added, n: system + added * n * (n + 1) / 2),
            "That caches only the system prompt. Each turn also finds the whole of the last one.",
        ),
        Mistake(
            "one turn short with the cache",
            _session(with_cache=lambda system, added, turns: system + (turns - 1) * added),
            "With the cache, that leaves out one turn. Every turn adds tokens, even the first.",
        ),
        Mistake(
            "one turn too many with the cache",
            _session(with_cache=lambda system, added, turns: system + (turns + 1) * added),
            "With the cache, that counts one turn too many. The first prompt is one of the "
            "`turns`, and nothing is added after the last.",
        ),
        Mistake(
            "read only the first prompt",
            _session(with_cache=lambda system, added, _turns: system + added),
            "With the cache, that reads only the first prompt. Each later one has new tokens too.",
        ),
        Mistake(
            "saved nothing with the cache",
            _session(with_cache=lambda system, added, n: n * (system + added * (n + 1) / 2)),
            "With the cache, that still reads every prompt in full. Only its new tokens are read.",
        ),
        Mistake(
            "gave the tokens saved",
            _session(with_cache=lambda system, added, n: (n - 1) * (system + added * n / 2)),
            "That counts the tokens that are found in the cache. Count those that are still read.",
        ),
    ],
    hints=(
        "Write down the length of each prompt for a session of three turns.",
        "With no cache the node reads every prompt in full. With the cache, how many times is any "
        "one token read?",
        "Loop over the turns, adding to the prompt's length and keeping a running total. The "
        "cached session reads only as many tokens as one of those prompts has. Which?",
    ),
)

Rates = Callable[[float, float, float], tuple[float, float]]  # tokens for each pool, a request


def _pools(
    work: Rates = lambda prompt, hit_rate, output: (prompt * (1 - hit_rate), output),
    choose: Callable[[int, float, float], float] | None = None,
    together: Callable[[float, float], float] = min,
) -> Callable[..., dict[str, float]]:
    """`choose` takes the nodes, and the requests/s of one node in each pool."""

    def choose_pools(
        nodes: int,
        prompt_tokens: float,
        hit_rate: float,
        output_tokens: float,
        prefill_tokens_per_s: float,
        decode_tokens_per_s: float,
    ) -> dict[str, float]:
        read, written = work(prompt_tokens, hit_rate, output_tokens)
        prefill_rps, decode_rps = prefill_tokens_per_s / read, decode_tokens_per_s / written

        def rate_rps(prefill_nodes: float) -> float:
            return together(prefill_nodes * prefill_rps, (nodes - prefill_nodes) * decode_rps)

        best: float = max(range(1, nodes), key=rate_rps)
        if choose:
            best = choose(nodes, prefill_rps, decode_rps)
        return {"prefill_nodes": best, "rate_rps": float(rate_rps(best))}

    return choose_pools


def _balanced(rounding: Callable[[float], float]) -> Callable[..., dict[str, float]]:
    return _pools(choose=lambda nodes, fill, decode: rounding(nodes * decode / (fill + decode)))


def _draw_fleet(rng: Generator) -> Inputs:
    while True:
        fleet: dict[str, Any] = {
            "nodes": int(rng.integers(6, 13)),
            "prompt_tokens": 100 * int(rng.integers(5, 60)),
            "hit_rate": int(rng.choice([10, 20, 30, 40, 60, 70, 80])) / 100,
            "output_tokens": 10 * int(rng.integers(8, 70)),
            "prefill_tokens_per_s": 500 * int(rng.integers(16, 40)),
            "decode_tokens_per_s": 100 * int(rng.integers(15, 45)),
        }
        ideal = _balanced(float)(**fleet)["prefill_nodes"]
        fewer, more = (_balanced(way)(**fleet)["rate_rps"] for way in (math.floor, math.ceil))
        near_tie = abs(fewer - more) < fleet["nodes"] / 2  # rounding a node's rate could tip it
        if 2 < ideal < fleet["nodes"] - 2 and not near_tie:  # a pool of one is an edge case
            return fleet


def _by_tokens(nodes: int, prompt_tokens: float, output_tokens: float, **rest: Any) -> Any:
    share = prompt_tokens / (prompt_tokens + output_tokens)
    by_tokens = _pools(choose=lambda *_: round(nodes * share))
    return by_tokens(nodes, prompt_tokens=prompt_tokens, output_tokens=output_tokens, **rest)


def _decode_pool(**fleet: Any) -> dict[str, float]:
    best = _pools()(**fleet)
    return best | {"prefill_nodes": fleet["nodes"] - best["prefill_nodes"]}


_last_division = _pools(choose=lambda nodes, *_: nodes - 1)


def _from_last_division(key: str) -> Callable[..., dict[str, float]]:
    return lambda **fleet: _pools()(**fleet) | {key: _last_division(**fleet)[key]}


def _one_node_each(**fleet: Any) -> dict[str, float]:
    return _pools()(**fleet) | {"rate_rps": _pools()(**fleet | {"nodes": 2})["rate_rps"]}


CHOOSE_POOLS = Task(
    name="choose_pools",
    points=2,
    draw=_draw_fleet,
    draws=20,
    answer=_pools(),
    unit={"prefill_nodes": "nodes", "rate_rps": "requests/s"},
    library=["gpuplan.plan.splitting:smallest_split"],
    edge_cases=[
        EdgeCase(
            {
                "nodes": 4,
                "prompt_tokens": prompt_tokens,
                "hit_rate": 0.0,
                "output_tokens": output_tokens,
                "prefill_tokens_per_s": 12_000,
                "decode_tokens_per_s": 3_000,
            },
            "A pool may have just one node, and needs one however little work it has. Check both "
            "ends of the sizes that you try: `range(a, b)` stops before b.",
        )
        for prompt_tokens, output_tokens in ((500, 4_000), (20_000, 50))
    ],
    mistakes=[
        Mistake(
            "left out the cache",
            _pools(lambda prompt, _hit_rate, output: (prompt, output)),
            "That prefills every token of the prompt. Those found in the cache need no prefill.",
        ),
        Mistake(
            "prefilled the hits",
            _pools(lambda prompt, hit_rate, output: (prompt * hit_rate, output)),
            "That prefills the tokens that were found in the cache. It is the others that need it.",
        ),
        Mistake(
            "took the hit rate for a percentage",
            _pools(lambda prompt, hit_rate, output: (prompt * (1 - hit_rate / 100), output)),
            "That takes the hit rate as a percentage. It is a share already, from 0 to 1.",
        ),
        Mistake(
            "cached the output too",
            _pools(lambda prompt, hit, output: (prompt * (1 - hit), output * (1 - hit))),
            "That takes the hit rate off the output as well. Every output token must be written.",
        ),
        Mistake(
            "decoded the prompt",
            _pools(lambda prompt, hit_rate, output: (prompt * (1 - hit_rate), prompt + output)),
            "That makes the decode pool write the prompt too. It receives the prompt's cache, "
            "and writes only the output.",
        ),
        Mistake(
            "added the two pools",
            _pools(together=lambda prefill, decode: prefill + decode),
            "That adds the two pools' rates. Every request must pass through both, so which pool "
            "sets the rate?",
        ),
        Mistake(
            "took the faster pool",
            _pools(together=max),
            "That takes the rate of the faster pool. Requests would pile up at the slower one.",
        ),
        Mistake(
            "half and half",
            _pools(choose=lambda nodes, *_: nodes // 2),
            "That gives each pool half of the nodes, whatever work it has to do.",
        ),
        Mistake(
            "divided by tokens",
            _by_tokens,
            "That divides the nodes as the tokens divide. A node reads tokens much faster than it "
            "writes them, so compare the time that each pool needs.",
        ),
        Mistake(
            "gave the decode pool",
            _decode_pool,
            "That is the size of the decode pool. Give the size of the prefill pool.",
        ),
        Mistake(
            "kept the last division",
            _last_division,
            "That is the last division tried. Whenever one beats the best so far, store both its "
            "size and its rate, and return those.",
        ),
        Mistake(
            "gave the last rate",
            _from_last_division("rate_rps"),
            "That is the rate of the last division tried. Return the best one's rate.",
        ),
        Mistake(
            "gave the last size",
            _from_last_division("prefill_nodes"),
            "That is the last size tried. Remember the size that gave the best rate.",
        ),
        Mistake(
            "kept the first division",
            _pools(choose=lambda *_: 1),
            "That always has one prefill node. Try every division, and keep the highest rate.",
        ),
        Mistake(
            "gave one node's rate",
            _one_node_each,
            "That is the rate with one node in each pool. A pool's rate grows with its nodes.",
        ),
        Mistake(
            "parts of a node",
            _balanced(float),
            "That balances the pools exactly, with part of a node in each. Nodes come whole.",
        ),
        *(
            Mistake(
                f"rounded the balance {way}",
                _balanced(rounding),
                f"That finds the exact balance and rounds it {way}, which is not always best. "
                "Work out the rate on each side of the balance, and keep the higher.",
            )
            for way, rounding in (("down", math.floor), ("up", math.ceil), ("off", round))
        ),
    ],
    hints=(
        "How many requests a second can one prefill node handle? And one decode node?",
        "Every request passes through both pools, one after the other. If one pool can handle 30 "
        "a second and the other 20, what does the fleet carry?",
        "Try each size of the prefill pool from 1 to `nodes - 1`. Work out both pools' rates, take "
        "the one that limits the fleet, and remember the size for which it is highest.",
    ),
)
