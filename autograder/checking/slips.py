"""Slips that can happen in any task, each as the small changes to a function that would undo it."""

import ast
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import cast

from autograder.checking.brackets import OPERATIONS, calls_moved, regrouped
from autograder.checking.variants import (
    Changes,
    Definition,
    body_nodes,
    called_name,
    edited,
    replaced,
)

BRACKETS, SWAPPED = "misplaced brackets", "swapped arguments"
EARLY_RETURN, OVERWRITTEN = "return inside a loop", "overwritten input"
OPERATOR, OFF_BY_ONE = "wrong operator", "off by one"
MAX_QUOTED_CHARACTERS = 200
MAX_FUNCTIONS = MAX_PARAMETERS = 20  # past these, even listing the repairs takes too long
ORDERED = (ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
# Each operator as it is written, with those that it is typed in place of.
MISTYPED: dict[type, tuple[str, list[ast.operator]]] = {
    ast.Add: ("+", [ast.Sub(), ast.Mult()]),
    ast.Sub: ("-", [ast.Add(), ast.Div()]),
    ast.Mult: ("*", [ast.Div(), ast.Add(), ast.Pow(), ast.FloorDiv()]),
    ast.Div: ("/", [ast.Mult(), ast.FloorDiv()]),
    ast.FloorDiv: ("//", [ast.Div()]),
    ast.Mod: ("%", [ast.FloorDiv()]),
}
LOOPS = (ast.For, ast.While)
IN_PLACE = frozenset(
    {"append", "clear", "extend", "fill", "insert", "partition", "pop", "remove", "reverse"}
    | {"sort", "update"}
)


@dataclass(frozen=True)
class Repair:
    """A `definition` without one possible slip. The message quotes only the student's own line."""

    slip: str
    message: str
    definition: str


# The slip's name, a message with {line} in it, the node on that line, and what to change.
Attempt = tuple[str, str, ast.stmt | ast.expr, Changes]


def repairs(definitions: Sequence[Definition], budget_s: float) -> Iterator[Repair]:
    """Each distinct repair, those that are likeliest and fewest first, until time is up."""
    deadline_s = time.process_time() + budget_s
    definitions = definitions[:MAX_FUNCTIONS]
    seen = {edited(definition.node, {}) for definition in definitions}
    for attempts in (
        _early_returns,
        _overwritten_inputs,
        _swapped_in_calls,
        partial(_groupings, edits=1),
        _call_brackets,
        _swapped_terms,
        _swapped_parameters,
        _stray_ones,
        _wrong_operators,
        _groupings_with_calls,
        partial(_groupings, edits=2),
    ):
        for definition in definitions:
            for slip, message, place, changes in attempts(definition.node):
                if time.process_time() > deadline_s:
                    return
                if (source := edited(definition.node, changes)) not in seen:
                    seen.add(source)
                    line = definition.lines[place.lineno - 1].strip()[:MAX_QUOTED_CHARACTERS]
                    yield Repair(slip, message.format(line=f"`{line}`"), source)


def _groupings(function: ast.FunctionDef, edits: int) -> Iterator[Attempt]:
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


def _call_brackets(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        for call, other in calls_moved(node):
            message = (
                f"Brackets are misplaced in {{line}}. Check which part of the expression "
                f"`{called_name(call)}` should apply to."
            )
            yield BRACKETS, message, call, {node: other}


def _groupings_with_calls(function: ast.FunctionDef) -> Iterator[Attempt]:
    """As from `a - b.max() / c` to `(a - b).max() / c`, which takes a step of each kind."""
    for slip, message, whole, changes in _groupings(function, edits=1):
        grouped = cast(ast.expr, changes[whole])
        for node in ast.walk(grouped):
            for _, other in calls_moved(node):
                yield slip, message, whole, {whole: replaced(grouped, {node: other})}


def _swapped_in_calls(function: ast.FunctionDef) -> Iterator[Attempt]:
    for call in (node for node in body_nodes(function) if isinstance(node, ast.Call)):
        message = (
            f"Two arguments of `{called_name(call)}` are swapped in {{line}}. "
            "Compare your call with the order in which it takes them."
        )
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        for first, second in combinations(arguments, 2):
            yield SWAPPED, message, call, {first: second, second: first}


def _swapped_terms(function: ast.FunctionDef) -> Iterator[Attempt]:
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


def _swapped_parameters(function: ast.FunctionDef) -> Iterator[Attempt]:
    message = "Two arguments are swapped, starting at {line}: each is used where the other belongs."
    for first, second in combinations(_parameters(function), 2):
        uses = [_reads(function, first), _reads(function, second)]
        if all(uses):
            changes: Changes = {
                name: ast.Name(other)
                for names, other in zip(uses, (second, first), strict=True)
                for name in names
            }
            yield SWAPPED, message, min(uses[0][0], uses[1][0], key=_position), changes


def _stray_ones(function: ast.FunctionDef) -> Iterator[Attempt]:
    """Tried before the operators, since `n * 1` would mend `n + 1` too, under the wrong name."""
    for node in body_nodes(function):
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub(), right=ast.Constant(value=1)):
                symbol = MISTYPED[type(node.op)][0]
                message = f"A `{symbol} 1` in {{line}} puts you off by one. Try a small case."
                yield OFF_BY_ONE, message, node, {node: node.left}


def _wrong_operators(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        if isinstance(node, ast.BinOp) and type(node.op) in MISTYPED:
            symbol, others = MISTYPED[type(node.op)]
            message = f"A `{symbol}` in {{line}} should be another operator. Check what it does."
            for other in others:
                yield OPERATOR, message, node, {node: ast.BinOp(node.left, other, node.right)}


def _early_returns(function: ast.FunctionDef) -> Iterator[Attempt]:
    message = (
        "{line} is inside a loop, so the function ends there before the loop has finished. "
        "Check how far it is indented."
    )
    for loop in (node for node in body_nodes(function) if isinstance(node, LOOPS)):
        for early in (node for node in ast.walk(loop) if isinstance(node, ast.Return)):
            moved: Changes = {early: ast.Pass(), loop: [loop, ast.Return(early.value)]}
            yield EARLY_RETURN, message, early, moved
            yield EARLY_RETURN, message, early, {early: ast.Pass()}


def _overwritten_inputs(function: ast.FunctionDef) -> Iterator[Attempt]:
    """Each later use of the input in turn gets its original value, then all from there on do."""
    first = function.body[0]
    for name in _parameters(function):
        keep = ast.parse(f"_original = _copy({name})").body[0]
        original = ast.parse("_copy(_original)", mode="eval").body
        for place, message in _overwrites(function, name):
            loops = (n for n in body_nodes(function) if isinstance(n, LOOPS))
            start = min([place, *(n for n in loops if place in ast.walk(n))], key=_position)
            later = [
                use
                for use in _reads(function, name)
                if use.lineno > place.lineno or (start is not place and use.lineno >= start.lineno)
            ]
            for uses in [[use] for use in later] + [later[n:] for n in range(len(later))]:
                changes: Changes = {first: [keep, first], **dict.fromkeys(uses, original)}
                yield OVERWRITTEN, message, place, changes
            own_copy = ast.parse(f"{name} = _copy({name})").body[0]  # its caller may need it
            yield OVERWRITTEN, message, place, {first: [own_copy, first]}
        for alias in _aliases(function, name):
            for place, message in _overwrites(function, name):
                copy = ast.Call(ast.Name("_copy"), [alias.value], [])
                yield OVERWRITTEN, message, place, {alias.value: copy}


def _overwrites(function: ast.FunctionDef, name: str) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    needed = "whose original value is still needed afterwards"
    rebinds = f"{{line}} overwrites the input `{name}`, {needed}. Use another name for the new one."
    changes = f"{{line}} changes the input `{name}` in place, {needed}. Work on a copy."
    names = {name, *(ast.unparse(alias.targets[0]) for alias in _aliases(function, name))}
    for node in sorted(body_nodes(function), key=_position):
        match node:
            case ast.AugAssign(target=ast.Name(id=changed)) if changed in names - {name}:
                yield node, changes
            case ast.Name(ctx=ast.Store()) if node.id == name:
                yield node, rebinds
            case ast.Subscript(ctx=ast.Store() | ast.Del()) if _root(node) in names:
                yield node, changes
            case ast.Call(func=ast.Attribute() as method) if method.attr in IN_PLACE:
                if _root(method) in names:
                    yield node, changes
            case ast.Call(args=[shuffled]) if called_name(node) in ("shuffle", "heapify"):
                if _root(shuffled) in names:
                    yield node, changes


def _aliases(function: ast.FunctionDef, name: str) -> Iterator[ast.Assign]:
    """Assignments that give an input a second name, as `b = a`, `a[1:]` and `asarray(a)` do."""
    for node in body_nodes(function):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            value = node.value
            if isinstance(value, ast.Call) and called_name(value) == "asarray" and value.args:
                value = value.args[0]
            if _root(value) == name:
                yield node


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return getattr(node, "id", "")


def _parameters(function: ast.FunctionDef) -> list[str]:
    parameters = [*function.args.args, *function.args.kwonlyargs]
    return [parameter.arg for parameter in parameters[:MAX_PARAMETERS]]


def _reads(function: ast.FunctionDef, name: str) -> list[ast.Name]:
    names = (node for node in body_nodes(function) if isinstance(node, ast.Name))
    return sorted((n for n in names if n.id == name and isinstance(n.ctx, ast.Load)), key=_position)


def _position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
