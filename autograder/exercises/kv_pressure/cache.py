"""The KV cache's arithmetic: what it holds, how much is in use, and what it leaves room for."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan.simulator import memory


def _draw_model(rng: Generator) -> Inputs:
    kv_heads = int(rng.choice([4, 8, 16]))
    return {
        "layers": int(rng.integers(20, 127)),
        "query_heads": kv_heads * int(rng.choice([4, 5, 8])),
        "kv_heads": kv_heads,
        "head_size": int(rng.choice([64, 96, 128, 256])),
        "bits": int(rng.choice([8, 16])),
    }


def _bytes(layers: int, query_heads: int, kv_heads: int, head_size: int, bits: int) -> int:
    return memory.kv_bytes_per_token(layers, kv_heads, head_size, bits // 8)


BYTES_PER_TOKEN = Task(
    name="bytes_per_token",
    points=2,
    unit="bytes",
    draw=_draw_model,
    answer=_bytes,
    library=[memory.kv_bytes_per_token],
    mistakes=[
        Mistake(
            "kept only keys",
            lambda **model: _bytes(**model) // 2,
            "That is half of it. Each KV head stores two things for a token, and a byte is 8 "
            "bits. Check both.",
        ),
        Mistake(
            "counted query heads",
            lambda **model: _bytes(**model | {"kv_heads": model["query_heads"]}),
            "That counts the query heads. Several of them share one stored key and value.",
        ),
        Mistake(
            "counted both kinds of head",
            lambda **model: _bytes(**model) * model["query_heads"],
            "That multiplies by the query heads too. They only read, and store nothing.",
        ),
        Mistake(
            "counted one layer",
            lambda **model: _bytes(**model | {"layers": 1}),
            "That is one layer's share. Every layer keeps keys and values of its own.",
        ),
        Mistake(
            "answered in bits",
            lambda **model: 8 * _bytes(**model),
            "That is in bits. Convert each number's size to bytes.",
        ),
        Mistake(
            "kept only keys, in bits",
            lambda **model: 4 * _bytes(**model),
            "That multiplies the arguments as they stand. Each KV head stores a key and a value, "
            "and a byte is 8 bits.",
        ),
        Mistake(
            "assumed 16 bits",
            lambda **model: _bytes(**model | {"bits": 16}),
            "That gives every number 2 bytes. Work its size out from `bits`, which may be 8.",
        ),
        Mistake(
            "counted numbers",
            lambda **model: _bytes(**model | {"bits": 8}),
            "That counts the numbers stored. Multiply by the bytes that each one takes.",
        ),
        Mistake(
            "counted one head",
            lambda **model: _bytes(**model | {"kv_heads": 1}),
            "That is one KV head's share. Each layer has `kv_heads` of them.",
        ),
        Mistake(
            "left out the head size",
            lambda **model: _bytes(**model | {"head_size": 1}),
            "That takes a key to be one number. It is a list of `head_size` numbers.",
        ),
        Mistake(
            "added the two kinds of head",
            lambda **model: _bytes(
                **model | {"kv_heads": model["kv_heads"] + model["query_heads"]}
            ),
            "That adds the query heads to the KV heads. Query heads store nothing.",
        ),
        Mistake(
            "kept only keys, for query heads",
            lambda **model: _bytes(**model | {"kv_heads": model["query_heads"]}) // 2,
            "That counts the query heads, which store nothing. Each KV head stores two lists.",
        ),
        Mistake(
            "multiplied every argument",
            lambda **model: _bytes(**model) * model["query_heads"] // 2,
            "That multiplies by the query heads, which store nothing, and leaves out that each KV "
            "head stores two lists.",
        ),
        Mistake(
            "counted query heads for each KV head",
            lambda **model: _bytes(
                **model | {"kv_heads": model["query_heads"] // model["kv_heads"]}
            ),
            "That counts how many query heads share a KV head. Only the number of KV heads "
            "matters.",
        ),
        Mistake(
            "answered in kibibytes",
            lambda **model: _bytes(**model) / 1024,
            "That divides by 1,024. Return bytes.",
        ),
    ],
    hints=(
        "Count the numbers that one token leaves behind, then give each its size.",
        "One KV head in one layer stores a key and a value, each of `head_size` numbers.",
        "Multiply 2, the layers, the KV heads, the head size and `bits / 8`.",
    ),
)


def _draw_cache(rng: Generator) -> Inputs:
    block_tokens = int(rng.choice([16, 32, 64]))
    left_over = int(rng.integers(1, block_tokens))  # an exact fit is an edge case
    return {
        "kv_blocks": int(rng.integers(2_000, 30_000)),
        "block_tokens": block_tokens,
        "request_tokens": block_tokens * int(rng.integers(6, 90)) + left_over,
    }


REQUESTS_AT_ONCE = Task(
    name="requests_at_once",
    points=2,
    unit="requests",
    draw=_draw_cache,
    answer=memory.requests_that_fit,
    library=[memory.requests_that_fit],
    rel_tol=1e-9,  # to tell an unrounded count from a rounded one
    edge_cases=[
        EdgeCase(
            {"kv_blocks": 2000, "block_tokens": 16, "request_tokens": 320},
            "A request that fills its last block exactly needs no extra one.",
        ),
        EdgeCase(
            {"kv_blocks": 2000, "block_tokens": 16, "request_tokens": 40_000},
            "A request can be larger than the whole cache.",
        ),
    ],
    mistakes=[
        Mistake(
            "shared blocks between requests",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks * block_tokens // request_tokens
            ),
            "That packs tokens with no gaps. A request's last block is its own, even half empty.",
        ),
        Mistake(
            "rounded a request's blocks down",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks // (request_tokens // block_tokens)
            ),
            "That rounds a request's blocks down, which leaves its last tokens with nowhere to go.",
        ),
        Mistake(
            "counted part of a request",
            lambda kv_blocks, block_tokens, request_tokens: math.ceil(
                kv_blocks / math.ceil(request_tokens / block_tokens)
            ),
            "The last of those requests does not quite fit. Which way should that count round?",
        ),
        Mistake(
            "left the count unrounded",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks / math.ceil(request_tokens / block_tokens)
            ),
            "That includes a fraction of a request. Count only those that fit whole.",
        ),
        Mistake(
            "rounded the count to the nearest",
            lambda kv_blocks, block_tokens, request_tokens: round(
                kv_blocks / math.ceil(request_tokens / block_tokens)
            ),
            "`round` sometimes goes up, and counts a request that does not fit.",
        ),
        Mistake(
            "rounded the blocks to the nearest",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks // round(request_tokens / block_tokens)
            ),
            "`round` sometimes goes down, but even one token left over needs a block.",
        ),
        Mistake(
            "rounded nothing",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks * block_tokens / request_tokens
            ),
            "Blocks and requests both come whole. First find the blocks that one request holds.",
        ),
        Mistake(
            "took blocks for tokens",
            lambda kv_blocks, block_tokens, request_tokens: kv_blocks // request_tokens,
            "That divides blocks by tokens. Turn the request's size into blocks first.",
        ),
        Mistake(
            "returned one request's blocks",
            lambda kv_blocks, block_tokens, request_tokens: math.ceil(
                request_tokens / block_tokens
            ),
            "That is the number of blocks that one request holds. How many such requests fit?",
        ),
        Mistake(
            "shared blocks and rounded up",
            lambda kv_blocks, block_tokens, request_tokens: math.ceil(
                kv_blocks * block_tokens / request_tokens
            ),
            "That rounds up the number of requests. Round up the blocks that one request holds, "
            "and then round the number of requests down.",
        ),
        Mistake(
            "divided tokens by blocks",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks * block_tokens // math.ceil(request_tokens / block_tokens)
            ),
            "That divides the cache's tokens by a request's blocks. Count both in blocks.",
        ),
        Mistake(
            "assumed blocks of 16 tokens",
            lambda kv_blocks, block_tokens, request_tokens: (
                kv_blocks // math.ceil(request_tokens / 16)
            ),
            "That always puts 16 tokens in a block. Use `block_tokens`.",
        ),
    ],
    hints=(
        "How many 16-token blocks does a 17-token request hold?",
        "There are two roundings, and they go in opposite directions.",
        "Round `request_tokens / block_tokens` up, divide `kv_blocks` by that, and round down.",
    ),
)


def _draw_stays(rng: Generator) -> Inputs:
    count = int(rng.integers(50, 200))
    output = rng.lognormal(5, 0.7, count)  # a long output both stays longer and holds more
    return {
        "rate_rps": round(float(rng.uniform(5, 80)), 1),
        "residence_s": (0.01 * output).round(2),
        "blocks": ((rng.lognormal(5, 1, count) + output / 2) / 16).round(1),
    }


BLOCKS_IN_USE = Task(
    name="blocks_in_use",
    points=2,
    unit="blocks",
    draw=_draw_stays,
    answer=memory.mean_blocks_in_use,
    library=[memory.mean_blocks_in_use],
    abs_tol=1,  # whole blocks pass
    mistakes=[
        Mistake(
            "multiplied the two means",
            lambda rate_rps, residence_s, blocks: rate_rps * residence_s.mean() * blocks.mean(),
            "That multiplies two averages. Requests that stay longer also hold more, so find each "
            "request's block-seconds before you average.",
        ),
        Mistake(
            "used the median",
            lambda rate_rps, residence_s, blocks: rate_rps * np.median(residence_s * blocks),
            "That is the median request's demand. Memory holds the sum over all requests, the "
            "large ones too. Which statistic gives a sum?",
        ),
        Mistake(
            "left out the time",
            lambda rate_rps, residence_s, blocks: rate_rps * blocks.mean(),
            "That is the blocks taken each second. How long is each one kept?",
        ),
        Mistake(
            "left out the rate",
            lambda rate_rps, residence_s, blocks: (residence_s * blocks).mean(),
            "That is one request's block-seconds. How many requests arrive each second?",
        ),
        Mistake(
            "counted requests",
            lambda rate_rps, residence_s, blocks: rate_rps * residence_s.mean(),
            "That is the number of requests on the node. Weight each by the blocks it holds.",
        ),
        Mistake(
            "summed over the sample",
            lambda rate_rps, residence_s, blocks: rate_rps * (residence_s * blocks).sum(),
            "That grows with the size of the sample. The rate already says how many arrive.",
        ),
        Mistake(
            "multiplied the two medians",
            lambda rate_rps, residence_s, blocks: (
                rate_rps * np.median(residence_s) * np.median(blocks)
            ),
            "That describes a typical request, and the large ones hold much of the memory. "
            "Multiply each request's stay by its blocks, and take the mean.",
        ),
        Mistake(
            "averaged the blocks",
            lambda rate_rps, residence_s, blocks: blocks.mean(),
            "That is what one request holds. Many requests are on the node at once.",
        ),
        Mistake(
            "weighted the blocks by time, and stopped",
            lambda rate_rps, residence_s, blocks: np.average(blocks, weights=residence_s),
            "That is what the average request on the node holds. Multiply by how many are there.",
        ),
        Mistake(
            "divided by the rate",
            lambda rate_rps, residence_s, blocks: (residence_s * blocks).mean() / rate_rps,
            "That divides by the rate. More requests each second should use more memory.",
        ),
        Mistake(
            "divided by the stay",
            lambda rate_rps, residence_s, blocks: rate_rps * (blocks / residence_s).mean(),
            "That divides by the stay. A request that stays longer keeps its blocks for longer.",
        ),
        Mistake(
            "took no mean",
            lambda rate_rps, residence_s, blocks: rate_rps * residence_s * blocks,
            "That is one figure for each request. Take their mean.",
        ),
        Mistake(
            "weighted the blocks by time, and left out the stay",
            lambda rate_rps, residence_s, blocks: (
                rate_rps * np.average(blocks, weights=residence_s)
            ),
            "That multiplies what a request on the node holds by the rate. Multiply it by the "
            "number on the node, which is the rate times the mean stay.",
        ),
        Mistake(
            "summed, and left out the rate",
            lambda rate_rps, residence_s, blocks: (residence_s * blocks).sum(),
            "That is the whole sample's block-seconds. Find one request's mean, and use the rate "
            "to say how many arrive each second.",
        ),
        Mistake(
            "multiplied the two totals",
            lambda rate_rps, residence_s, blocks: rate_rps * residence_s.sum() * blocks.sum(),
            "That multiplies two totals. Multiply each request's stay by its blocks, and take the "
            "mean.",
        ),
        Mistake(
            "took the total of the blocks",
            lambda rate_rps, residence_s, blocks: rate_rps * residence_s.mean() * blocks.sum(),
            "That gives every request the whole sample's blocks. Multiply each request's stay by "
            "its own blocks, and take the mean.",
        ),
        Mistake(
            "took seconds for milliseconds",
            lambda rate_rps, residence_s, blocks: rate_rps * (residence_s * blocks).mean() / 1000,
            "That divides by 1,000, but `residence_s` is already in seconds.",
        ),
    ],
    hints=(
        "A request that holds 20 blocks for 3 seconds uses 60 block-seconds.",
        "Block-seconds used per second are blocks.",
        "Multiply the two arrays element by element, take the mean, and multiply by the rate.",
    ),
)


def _draw_node(rng: Generator) -> Inputs:
    # A small cache, so that one block is a share of the answer that the check can see.
    kv_blocks, block_tokens = int(rng.integers(1_000, 3_000)), int(rng.choice([32, 64]))
    return {
        "kv_blocks": kv_blocks,
        "block_tokens": block_tokens,
        "used_blocks": np.rint(kv_blocks * rng.uniform(0.3, 0.7, 60)).astype(int),
        "documents": int(rng.integers(2, 7)),
        "output_tokens": 100 * int(rng.integers(3, 12)),
    }


def _prompt_limit(
    kv_blocks: int, block_tokens: int, used_blocks: np.ndarray, documents: int, output_tokens: int
) -> int:
    blocks_each = (kv_blocks - int(used_blocks.max())) // documents
    return max(blocks_each * block_tokens - output_tokens, 0)


def _limit_if(name: str, message: str, argument: str, change: Callable[[Any], Any]) -> Mistake:
    """The right method, with one argument misread."""

    def wrong(**node: Any) -> int:
        return _prompt_limit(**node | {argument: change(node[argument])})

    return Mistake(name, wrong, message)


def _limit_from_free(name: str, message: str, limit: Callable[..., float]) -> Mistake:
    """`limit(free_blocks, block_tokens, documents, output_tokens)`, from the right free blocks."""

    def wrong(kv_blocks: int, used_blocks: np.ndarray, **node: int) -> float:
        free_blocks = kv_blocks - int(used_blocks.max())
        return limit(free_blocks, node["block_tokens"], node["documents"], node["output_tokens"])

    return Mistake(name, wrong, message)


PROMPT_LIMIT = Task(
    name="prompt_limit",
    points=3,
    unit="tokens",
    draw=_draw_node,
    answer=_prompt_limit,
    library=[],
    edge_cases=[
        EdgeCase(
            {
                "kv_blocks": 2000,
                "block_tokens": 16,
                "used_blocks": np.array([1500, 1980]),
                "documents": 2,
                "output_tokens": 500,
            },
            "The free blocks may be too few even for the outputs. No limit is negative.",
        )
    ],
    mistakes=[
        Mistake(
            "left room for the mean use",
            lambda used_blocks, **node: _prompt_limit(
                **node, used_blocks=np.ceil(used_blocks.mean(keepdims=True))
            ),
            "That leaves room for the chats' mean use, and half of the time they use more. The "
            "documents must fit at every one of the moments.",
        ),
        _limit_if(
            "left room for the least use",
            "That fits only at the quietest moment. The hardest moment has the most blocks in use.",
            "used_blocks",
            np.min,
        ),
        _limit_if(
            "left no room for the chats",
            "That gives the documents the whole cache. The chats are using part of it.",
            "used_blocks",
            np.zeros_like,
        ),
        _limit_if(
            "added up the moments",
            "That leaves no room at all. Each entry of `used_blocks` is all that the chats held at "
            "one moment, so do not add them up, and do not subtract tokens from blocks.",
            "used_blocks",
            np.sum,
        ),
        _limit_if(
            "left out the output",
            "That prompt fills a document's blocks by itself. Its output needs room in them too.",
            "output_tokens",
            lambda _: 0,
        ),
        _limit_if(
            "added the output",
            "That adds the output to the room. The output takes up room, so less is left.",
            "output_tokens",
            lambda tokens: -tokens,
        ),
        _limit_if(
            "fitted one document",
            "That gives all the free blocks to one document. Share them among `documents`.",
            "documents",
            lambda _: 1,
        ),
        _limit_from_free(
            "shared blocks between documents",
            "That gives each document a fraction of a block, and requests cannot share one. Round "
            "each document's blocks down before you turn them into tokens.",
            lambda free, size, documents, output: free * size / documents - output,
        ),
        _limit_from_free(
            "rounded the blocks up",
            "That rounds each document's blocks up, so together they need more than are free.",
            lambda free, size, documents, output: math.ceil(free / documents) * size - output,
        ),
        _limit_from_free(
            "left room for one output",
            "That leaves room for one output in all. Every document writes its own.",
            lambda free, size, documents, output: (free * size - output) / documents,
        ),
        _limit_from_free(
            "gave the output blocks of its own",
            "That starts the output in a fresh block. It carries on in the prompt's last block, "
            "so subtract it in tokens.",
            lambda free, size, documents, output: (
                (free // documents - math.ceil(output / size)) * size
            ),
        ),
        _limit_from_free(
            "answered in blocks",
            "That is each document's blocks. Turn them into tokens, and leave room for the output.",
            lambda free, _size, documents, _output: free // documents,
        ),
        _limit_from_free(
            "subtracted tokens from blocks",
            "That subtracts the output's tokens from a number of blocks. Turn the blocks into "
            "tokens first.",
            lambda free, _size, documents, output: max(free // documents - output, 0),
        ),
        _limit_from_free(
            "took every output from each document",
            "That takes all the outputs from each document's share. A share holds only its own "
            "output.",
            lambda free, size, documents, output: max(
                free // documents * size - documents * output, 0
            ),
        ),
        _limit_from_free(
            "gave the room for all the prompts",
            "That is the room for all the prompts together. Share the free blocks among "
            "`documents` first.",
            lambda free, size, documents, output: free * size - documents * output,
        ),
        _limit_if(
            "left room for half of the output",
            "That leaves room for half of the output, which is its mean over the stay. By the "
            "end, all of it is in the cache.",
            "output_tokens",
            lambda tokens: tokens / 2,
        ),
        _limit_if(
            "looked at the last moment",
            "That fits only at the last of the moments. Find the one with the most blocks in use.",
            "used_blocks",
            lambda used: used[-1],
        ),
        _limit_if(
            "looked at the first moment",
            "That fits only at the first of the moments. Find the one with the most blocks in use.",
            "used_blocks",
            lambda used: used[0],
        ),
        Mistake(
            "shared out the used blocks",
            lambda used_blocks, **node: _prompt_limit(
                **node, used_blocks=node["kv_blocks"] - used_blocks.max()
            ),
            "That shares out the blocks that the chats hold. The documents get the rest of the "
            "cache.",
        ),
    ],
    hints=(
        "At which of the moments is there least room for the documents?",
        "Work in blocks until each document has its share, because blocks come whole. Then work "
        "in tokens: a document's blocks must hold its prompt and its output.",
        "Subtract the largest of `used_blocks` from `kv_blocks`. Divide by `documents`, rounding "
        "down. Multiply by `block_tokens`, subtract the output, and keep the result at 0 or more.",
    ),
)
