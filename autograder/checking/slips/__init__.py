"""Slips that can happen in any task, each as the small changes to a function that would undo it."""

import ast
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from autograder.checking.slips import flow, inputs, order, words
from autograder.checking.slips.attempts import Attempt
from autograder.checking.variants import Definition, edited

MAX_QUOTED_CHARACTERS = 200
MAX_FUNCTIONS = 20  # past this, even listing the repairs takes too long

Kinds = Sequence[Callable[[ast.FunctionDef], Iterator[Attempt]]]
OF_STRUCTURE: Kinds = (flow.early_returns, inputs.overwritten_inputs, order.swapped_in_calls)
# Slips of the hand. Their results may match a known mistake, though the idea was right.
OF_THE_HAND: Kinds = (
    *OF_STRUCTURE,
    partial(order.groupings, edits=1),
    order.call_brackets,
    flow.wrong_statements,
    flow.misplaced_lines,
    flow.missing_updates,
)
# The likeliest and fewest come first. Of two repairs that both work, the first names the slip.
EVERY_KIND: Kinds = (
    *OF_THE_HAND,
    order.swapped_terms,
    order.swapped_parameters,
    words.stray_ones,
    words.wrong_tests,
    words.carets,
    words.wrong_operators,
    words.wrong_functions,
    words.off_by_one,
    words.wrong_numbers,
    words.wrong_keys,
    words.missing_conversions,
    words.extra_terms,  # after those, since leaving out a term that is too large may be near enough
    order.groupings_with_calls,
    words.wrong_variables,
    partial(order.groupings, edits=2),
)


@dataclass(frozen=True)
class Repair:
    """A `definition` without one possible slip. The message quotes only the student's own line."""

    slip: str
    message: str
    definition: str


def repairs(definitions: Sequence[Definition], kinds: Kinds, budget_s: float) -> Iterator[Repair]:
    """Each distinct repair until time is up, of the answer itself before the functions it calls."""
    deadline_s = time.process_time() + budget_s
    definitions = definitions[:MAX_FUNCTIONS]
    seen = {edited(definition.node, {}) for definition in definitions}
    for definition in definitions:
        for attempts in kinds:
            for slip, message, place, changes in attempts(definition.node):
                if time.process_time() > deadline_s:
                    return
                if (source := edited(definition.node, changes)) not in seen:
                    seen.add(source)
                    line = definition.lines[place.lineno - 1].strip()[:MAX_QUOTED_CHARACTERS]
                    yield Repair(slip, message.format(line=f"`{line}`"), source)
