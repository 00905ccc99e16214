"""Slips in the order of work: a line in the wrong block, or the wrong kind of statement."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from autograder.checking.slips.attempts import LOOPS, Attempt
from autograder.checking.variants import Changes, body_nodes, replaced

EARLY_RETURN, MISPLACED = "return inside a loop", "line in the wrong place"
STATEMENT, NOT_UPDATED = "wrong kind of statement", "variable not updated"
SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr)


def early_returns(function: ast.FunctionDef) -> Iterator[Attempt]:
    message = (
        "{line} is inside a loop, so the function ends there before the loop has finished. "
        "Check how far it is indented."
    )
    for loop in (node for node in body_nodes(function) if isinstance(node, LOOPS)):
        for early in (node for node in ast.walk(loop) if isinstance(node, ast.Return)):
            moved: Changes = {early: ast.Pass(), loop: [loop, ast.Return(early.value)]}
            yield EARLY_RETURN, message, early, moved
            yield EARLY_RETURN, message, early, {early: ast.Pass()}


def wrong_statements(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        match node:
            case ast.Break():
                message = "{line} ends the whole loop. Should it only skip the rest of this turn?"
                yield STATEMENT, message, node, {node: ast.Continue()}
            case ast.Continue():
                message = "{line} goes on to the loop's next turn. Should the loop stop there?"
                yield STATEMENT, message, node, {node: ast.Break()}
            case ast.If(orelse=[]):
                message = "{line} acts only once. Should it repeat for as long as its test is true?"
                yield STATEMENT, message, node, {node: ast.While(node.test, node.body, [])}
            case ast.If(orelse=[ast.If() as second]):
                message = "{line} is skipped when the test before it is true, but both can be."
                yield STATEMENT, message, second, {node: _unchained(node)}
            case ast.Assign(targets=[ast.Name() | ast.Subscript() as target]):
                message = "{line} replaces the earlier value. Should it add to it?"
                yield STATEMENT, message, node, {node: ast.AugAssign(target, ast.Add(), node.value)}
            case ast.AugAssign():
                message = "{line} builds on the earlier value. Should it replace it?"
                yield STATEMENT, message, node, {node: ast.Assign([node.target], node.value)}


def missing_updates(function: ast.FunctionDef) -> Iterator[Attempt]:
    """A search that never records its best so far, or goes on after it has found its answer."""
    for loop in (node for node in body_nodes(function) if isinstance(node, LOOPS)):
        for test in (node for node in ast.walk(loop) if isinstance(node, ast.If)):
            last = test.body[-1]
            for compared in (n for n in ast.walk(test.test) if isinstance(n, ast.Compare)):
                sides = compared.left, compared.comparators[0]
                for kept, new in (sides, sides[::-1]):
                    if isinstance(kept, ast.Name):
                        message = f"{{line}} tests `{kept.id}`, but does not bring it up to date."
                        update = ast.Assign([kept], new)
                        yield NOT_UPDATED, message, test, {last: [last, update]}
            message = "The loop goes on after {line} is true. Should it stop there?"
            yield STATEMENT, message, test, {last: [last, ast.Break()]}
            if not test.orelse:
                message = "The loop goes on after {line} is false. Should it stop there?"
                yield STATEMENT, message, test, {test: ast.If(test.test, test.body, [ast.Break()])}


def misplaced_lines(function: ast.FunctionDef) -> Iterator[Attempt]:
    for block in _blocks(function):
        for place, owner in enumerate(block):
            if isinstance(owner, LOOPS):
                yield from _resets(block[:place], owner)
            if isinstance(owner, (*LOOPS, ast.If)):
                yield from _indents(owner, block[place + 1 : place + 2])
    for block in _blocks(function):
        for first, second in pairwise(block):
            if isinstance(first, (*SIMPLE, ast.If)) and isinstance(second, (*SIMPLE, ast.If)):
                message = "{line} and the statement after it are in the wrong order."
                yield MISPLACED, message, first, {first: _copy(second), second: _copy(first)}


def _resets(before: list[ast.stmt], loop: ast.For | ast.While) -> Iterator[Attempt]:
    first = loop.body[0]
    for start in (line for line in before if isinstance(line, ast.Assign)):
        message = "{line} runs only once, so each turn of the loop starts from what the last left."
        yield MISPLACED, message, start, {first: [_copy(start), first]}
    for start in (line for line in loop.body if isinstance(line, ast.Assign)):
        message = "{line} runs on every turn of the loop, which throws away the earlier turns."
        yield MISPLACED, message, start, {loop: [_copy(start), loop], start: ast.Pass()}


def _indents(owner: ast.For | ast.While | ast.If, after: list[ast.stmt]) -> Iterator[Attempt]:
    kind, last = "`if`" if isinstance(owner, ast.If) else "loop", owner.body[-1]
    for line in after:
        if isinstance(owner, LOOPS) and isinstance(line, LOOPS) and not _feeds(owner, line):
            continue  # two loops in a row are meant so, even if nesting them would work
        message = f"{{line}} is outside the {kind} above it. Check how far it is indented."
        yield MISPLACED, message, line, {last: [last, _copy(line)], line: ast.Pass()}
    message = f"{{line}} is inside the {kind} above it. Check how far it is indented."
    yield MISPLACED, message, last, {owner: [owner, _copy(last)], last: ast.Pass()}


def _feeds(first: ast.stmt, second: ast.stmt) -> bool:
    """Whether the second reads a variable that only the first sets."""

    def names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
        nodes = ast.walk(statement)
        return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, use)}

    return bool((names(first, ast.Store) - names(second, ast.Store)) & names(second, ast.Load))


def _blocks(function: ast.FunctionDef) -> Iterator[list[ast.stmt]]:
    for node in (function, *body_nodes(function)):
        if isinstance(node, (*LOOPS, ast.If, ast.FunctionDef)):
            yield node.body
            yield getattr(node, "orelse", [])


def _unchained(chain: ast.If) -> list[ast.stmt]:
    """Each `elif` as an `if` of its own."""
    match chain.orelse:
        case [ast.If() as following]:
            return [ast.If(chain.test, chain.body, []), *_unchained(following)]
    return [ast.If(chain.test, chain.body, chain.orelse)]


def _copy(statement: ast.stmt) -> ast.stmt:
    return replaced(statement, {})
