"""Slips of order: brackets in the wrong place, and two things in each other's."""

import ast
from collections.abc import Iterator
from itertools import combinations
from typing import cast

from autograder.checking.slips.attempts import Attempt, parameters, position, reads
from autograder.checking.slips.brackets import OPERATIONS, calls_moved, regrouped
from autograder.checking.variants import Changes, body_nodes, called_name, replaced

BRACKETS, SWAPPED = "misplaced brackets", "swapped arguments"
ORDERED = (ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)


def groupings(function: ast.FunctionDef, edits: int) -> Iterator[Attempt]:
    operations = [node for node in body_nodes(function) if isinstance(node, OPERATIONS)]
    inner = {child for node in operations for child in ast.iter_child_nodes(node)}
    for whole in (node for node in operations if node not in inner):
        if any(isinstance(node, ast.BoolOp | ast.BitAnd | ast.BitOr) for node in ast.walk(whole)):
            order = "arithmetic first, then `&` and `|`, then comparisons, then `and`, then `or`"
        else:
            order = "`**` first, then `*` and `/` from left to right, then `+` and `-`"
        message = f"Brackets are missing or misplaced in {{line}}. Python does {order}."
        for other in regrouped(whole, edits):
            yield BRACKETS, message, whole, {whole: other}


def call_brackets(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        for call, other in calls_moved(node):
            message = (
                f"Brackets are misplaced in {{line}}. Check which part of the expression "
                f"`{called_name(call)}` should apply to."
            )
            yield BRACKETS, message, call, {node: other}


def groupings_with_calls(function: ast.FunctionDef) -> Iterator[Attempt]:
    """As from `a - b.max() / c` to `(a - b).max() / c`, which takes a step of each kind."""
    for slip, message, whole, changes in groupings(function, edits=1):
        grouped = cast(ast.expr, changes[whole])
        for node in ast.walk(grouped):
            for _, other in calls_moved(node):
                yield slip, message, whole, {whole: replaced(grouped, {node: other})}


def swapped_in_calls(function: ast.FunctionDef) -> Iterator[Attempt]:
    for call in (node for node in body_nodes(function) if isinstance(node, ast.Call)):
        message = (
            f"Two arguments of `{called_name(call)}` are swapped in {{line}}. "
            "Compare your call with the order in which it takes them."
        )
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        for first, second in combinations(arguments, 2):
            yield SWAPPED, message, call, {first: second, second: first}


def swapped_terms(function: ast.FunctionDef) -> Iterator[Attempt]:
    message = "Two terms are swapped in {line}. Check which of them should come first."
    for node in body_nodes(function):
        match node:
            case ast.BinOp(left=first, right=second) if isinstance(node.op, ORDERED):
                pass
            case ast.Compare(left=first, comparators=[second]) | ast.Tuple(elts=[first, second]):
                pass
            case _:
                continue
        yield SWAPPED, message, first, {first: second, second: first}


def swapped_parameters(function: ast.FunctionDef) -> Iterator[Attempt]:
    message = "Two arguments are swapped, starting at {line}: each is used where the other belongs."
    for first, second in combinations(parameters(function), 2):
        uses = [reads(function, first), reads(function, second)]
        if all(uses):
            changes: Changes = {
                name: ast.Name(other)
                for names, other in zip(uses, (second, first), strict=True)
                for name in names
            }
            yield SWAPPED, message, min(uses[0][0], uses[1][0], key=position), changes
