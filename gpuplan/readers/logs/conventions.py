"""How each provider counts tokens, and so which of a log's columns make up a request's lengths.

A prompt is every token that the model read, cached or not. An output is every token that it
wrote, reasoning included. Providers differ on whether their main counts already hold those.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from gpuplan.readers.logs.formats import Column, LogFile, squashed

Side = Literal["prompt", "output"]
Parts = Sequence[Sequence[Column]]  # to be added; the columns of one part are its spellings


@dataclass(frozen=True)
class Convention:
    """Each side gives its main count, then whatever the provider leaves out of that count.

    `|` separates spellings of one field, and `*` stands for any number of fields.
    """

    prompt: tuple[str, ...]
    output: tuple[str, ...]
    total: str = "total_tokens"
    under: str = ""  # what all those names start with


CACHE_APART = (
    "cache_read_input_tokens|cache_read_input_token_count",
    "cache_creation_input_tokens|cache_write_input_tokens|cache_write_input_token_count",
)
# In order of preference. docs/reference/logs.md gives the source for each.
CONVENTIONS = {
    "Langfuse": Convention(("input", "*input*"), ("output", "*output*"), "total", "usage_details"),
    "OpenTelemetry": Convention(("input_tokens",), ("output_tokens",), under="gen_ai.usage"),
    "OpenTelemetry, old": Convention(
        ("prompt_tokens",), ("completion_tokens",), under="gen_ai.usage"
    ),
    "Cohere": Convention(("input_tokens",), ("output_tokens",), under="usage.tokens"),
    "OpenAI's Chat Completions, LiteLLM": Convention(("prompt_tokens",), ("completion_tokens",)),
    # The Responses API has none of the fields that the other two count apart.
    "Anthropic, Bedrock's Converse, OpenAI's Responses": Convention(
        ("input_tokens", *CACHE_APART), ("output_tokens",)
    ),
    "Anthropic's usage report": Convention(
        ("uncached_input_tokens", "cache_read_input_tokens", "cache_creation*"), ("output_tokens",)
    ),
    "Bedrock's invocation log": Convention(
        ("input_token_count", *CACHE_APART), ("output_token_count",)
    ),
    "Gemini": Convention(
        ("prompt_token_count", "tool_use_prompt_token_count"),
        ("candidates_token_count", "thoughts_token_count"),
        "total_token_count",
    ),
    "Langfuse's summary": Convention(("input",), ("output",), "total|total_tokens", "usage"),
    "Azure's traces": Convention(("ContextTokens",), ("GeneratedTokens",)),
    "Mooncake": Convention(("input_length",), ("output_length",)),
    "Vidur": Convention(("num_prefill_tokens",), ("num_decode_tokens",)),
    "BurstGPT": Convention(("Request tokens",), ("Response tokens",)),
}

# Unless a convention says otherwise, these lie inside the main count. A row can show that they
# do not: by its total, or by their being larger than that count.
CACHE_READ = (
    "cache_read_input_tokens|cache_read_input_token_count|cache_read_tokens|cache_read"
    "|cached_tokens|cached_input_tokens|input_cached_tokens|cached_content_token_count"
    "|prompt_tokens_details.cached_tokens|input_tokens_details.cached_tokens"
)
INSIDE: dict[Side, tuple[str, ...]] = {
    "prompt": (
        CACHE_READ,
        f"{CACHE_APART[1]}|cache_creation_tokens|cache_write_tokens|cache_write",
    ),
    "output": (
        "reasoning_tokens|reasoning_output_tokens|thinking_tokens|thoughts_tokens"
        "|completion_tokens_details.reasoning_tokens|output_tokens_details.reasoning_tokens",
    ),
}
MAIN_COUNTS: dict[Side, list[str]] = {
    side: [f"{each.under}.{getattr(each, side)[0]}".lstrip(".") for each in CONVENTIONS.values()]
    for side in INSIDE
}


@dataclass(frozen=True)
class Count:
    """A main count's column, and the columns beside it."""

    column: Column
    apart: Parts
    inside: Parts
    total: Sequence[Column]

    @property
    def parts(self) -> list[Column]:
        return [column for part in (*self.apart, *self.inside) for column in part]


def counts(file: LogFile, side: Side, columns: Sequence[Column]) -> list[Count]:
    """The counts that these columns head, less any that is only a part of another."""
    found = [_count(file, side, column) for column in columns]
    parts = {part for count in found for part in count.parts}
    return [count for count in found if count.column not in parts]


def _count(file: LogFile, side: Side, column: Column) -> Count:
    """The longest name that fits decides: `gen_ai.usage.input_tokens` is not Anthropic's."""
    name = squashed(column.name)
    known = {
        squashed(main): convention
        for main, convention in reversed(
            [*zip(MAIN_COUNTS[side], CONVENTIONS.values(), strict=True)]
        )
        if name.endswith(squashed(main))
    }
    if known:
        convention = known[max(known, key=len)]
        main, *apart = getattr(convention, side)
        parent, total = name.removesuffix(squashed(main)), convention.total
    else:
        parent, apart, total = squashed(column.name.rpartition(".")[0]), [], "total_tokens"
    beside: dict[str, list[Column]] = defaultdict(list)
    for other in file.leaves:
        if squashed(other.name).startswith(parent) and other != column:
            beside[squashed(other.name).removeprefix(parent)].append(other)

    def parts(fields: Sequence[str]) -> Parts:
        found: list[list[Column]] = []
        for field in fields:
            if "*" in field:
                pattern = "*".join(map(squashed, field.split("*")))
                found += [beside[key] for key in beside if fnmatchcase(key, pattern)]
            else:
                found += [[one for key in field.split("|") for one in beside[squashed(key)]]]
        return [part for part in found if part]

    return Count(column, parts(apart), parts(INSIDE[side]), next(iter(parts([total])), []))
