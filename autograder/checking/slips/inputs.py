"""Slips that spoil an input while it is still needed."""

import ast
from collections.abc import Iterator

from autograder.checking.slips.attempts import LOOPS, Attempt, parameters, position, reads
from autograder.checking.variants import Changes, body_nodes, called_name

OVERWRITTEN = "overwritten input"
IN_PLACE = frozenset(
    {"append", "clear", "extend", "fill", "insert", "partition", "pop", "remove", "reverse"}
    | {"sort", "update"}
)


def overwritten_inputs(function: ast.FunctionDef) -> Iterator[Attempt]:
    """Each later use of the input in turn gets its original value, then all from there on do."""
    first = function.body[0]
    for name in parameters(function):
        keep = ast.parse(f"_original = _copy({name})").body[0]
        original = ast.parse("_copy(_original)", mode="eval").body
        for place, message in _overwrites(function, name):
            loops = (n for n in body_nodes(function) if isinstance(n, LOOPS))
            start = min([place, *(n for n in loops if place in ast.walk(n))], key=position)
            later = [
                use
                for use in reads(function, name)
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
    for node in sorted(body_nodes(function), key=position):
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
