"""Runs a student's function with one definition rewritten, and leaves their own as it was.

A rewritten function may loop for ever or ask for a vast array, and a browser has no way to stop it
from outside. So the limits are written into its code.
"""

import ast
import inspect
import linecache
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from numbers import Real
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

MAX_SIZE = 5_000_000
MAX_EXPONENT = 2000
# Calls whose arguments set how much memory or time they take.
SIZED = frozenset(
    {"arange", "empty", "full", "linspace", "ones", "range", "repeat", "tile", "zeros"}
    | {"bincount", "comb", "factorial", "histogram", "perm", "pow"}
)

Changes = Mapping[Any, ast.AST | list[ast.stmt]]  # what to put in the place of each node


class TooCostly(BaseException):
    """Not an Exception, so that an answer's `except Exception` lets it by."""


class Definition(NamedTuple):
    """A function's syntax tree, and the lines of the text that it was read from."""

    node: ast.FunctionDef
    lines: Sequence[str]


@lru_cache(maxsize=64)
def definitions_in(source: str) -> list[Definition]:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:
        return []
    return [Definition(n, source.split("\n")) for n in nodes if isinstance(n, ast.FunctionDef)]


def definitions_behind(function: Callable[..., Any]) -> list[Definition]:
    """The source of a function, then of the student's own that it calls, as far as it is known."""
    return [
        found
        for code in (own.__code__ for own in _own_functions(function).values())
        for found in definitions_in("".join(linecache.getlines(code.co_filename)))
        if (found.node.name, _first_line(found.node)) == (code.co_name, code.co_firstlineno)
    ]


def variant_of(
    function: Callable[..., Any], definition: str, limit_s: float = 0.04
) -> Callable[..., Any]:
    """`function` as it would be after `definition`, of itself or of a function that it calls."""
    functions = _own_functions(function)
    main = next(iter(functions.values()))
    limits = _Limits()
    namespace: dict[str, Any] = main.__globals__ | {"_limits": limits, "_copy": deepcopy, "_np": np}
    for own in functions.values():
        for name, value in _outer_values(own).items():
            is_data = isinstance(value, list | dict | set | np.ndarray)
            namespace[name] = deepcopy(value) if is_data else value
    for found in (*definitions_behind(function), definitions_in(definition)[0]):
        exec(_compiled(found.node), namespace)
    variant = namespace[main.__name__]

    def limited(*args: Any, **kwargs: Any) -> Any:
        limits.deadline_s = time.process_time() + limit_s
        return variant(*args, **kwargs)

    limited.__signature__ = inspect.signature(variant)  # type: ignore[attr-defined]
    return limited


def edited(definition: ast.FunctionDef, changes: Changes) -> str:
    """A definition's source with some of its nodes replaced, and without its decorators."""
    result = replaced(definition, changes)
    result.decorator_list = []
    return ast.unparse(ast.fix_missing_locations(result))


def replaced(tree: ast.AST, changes: Changes) -> Any:
    """A copy of a tree with some nodes replaced. A replacement may hold the node it replaces."""

    def copy(node: Any) -> Any:
        if isinstance(node, list):
            items = [change(item) for item in node]
            return [one for item in items for one in (item if isinstance(item, list) else [item])]
        return type(node)(**{name: change(value) for name, value in ast.iter_fields(node)})

    def change(node: Any) -> Any:
        if isinstance(node, ast.AST):
            return copy(pending.pop(node, node))
        return copy(node) if isinstance(node, list) else node

    pending = dict(changes)
    return change(tree)


def body_nodes(definition: ast.FunctionDef) -> Iterator[ast.AST]:
    """Every node of the body, which leaves out the annotations and the defaults."""
    for statement in definition.body:
        yield from ast.walk(statement)


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _first_line(definition: ast.FunctionDef) -> int:
    return min([definition.lineno, *(decorator.lineno for decorator in definition.decorator_list)])


@lru_cache(maxsize=64)
def _compiled(definition: ast.FunctionDef) -> CodeType:
    tree = ast.parse(f"from __future__ import annotations\n{edited(definition, {})}")
    return compile(ast.fix_missing_locations(_Limited().visit(tree)), "<variant>", "exec")


def _own_functions(function: Callable[..., Any]) -> dict[str, FunctionType]:
    main = inspect.unwrap(function)
    if not isinstance(main, FunctionType):
        return {}
    found, waiting = {main.__name__: main}, [main]
    while waiting:
        for name, value in _outer_values(waiting.pop()).items():
            other = inspect.unwrap(value) if inspect.isroutine(value) else None
            if name in found or not isinstance(other, FunctionType):
                continue
            if other.__globals__ is main.__globals__:
                found[name] = other
                waiting.append(other)
    return found


def _outer_values(function: FunctionType) -> dict[str, Any]:
    """What a function, and those nested in it, may read from outside."""
    values: dict[str, Any] = {}
    codes = [function.__code__]
    while codes:
        code = codes.pop()
        values |= {n: function.__globals__[n] for n in code.co_names if n in function.__globals__}
        codes += filter(inspect.iscode, code.co_consts)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return values | {name: cell.cell_contents for name, cell in cells}


def _finite(value: Any) -> Any:
    np.asarray_chkfinite(value)
    return value


class _Limits:
    """What the rewritten code calls, as `_limits`."""

    deadline_s = float("inf")

    def in_time(self) -> bool:
        if time.process_time() > self.deadline_s:
            raise TooCostly
        return True

    def at_most(self, value: Any, most: int) -> Any:
        if isinstance(value, int | np.integer) and abs(int(value)) > most:
            raise TooCostly
        return value

    def power(self, base: Any, exponent: Any) -> Any:
        return base ** (self.at_most(exponent, MAX_EXPONENT) if type(base) is int else exponent)

    def fit(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Given a NaN, LAPACK complains below Python, straight into the student's notebook."""

        def checked(*args: Any, **kwargs: Any) -> Any:
            with np.errstate(invalid="raise", over="raise"):
                return function(*map(_finite, args), **kwargs)

        return checked

    def sized(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        sizes = [
            abs(float(value)) for value in (*args, *kwargs.values()) if isinstance(value, Real)
        ]
        if name in ("arange", "range") and len(sizes) == 3:
            sizes = [abs(args[1] - args[0]) / sizes[2]]
        elif name == "bincount":
            sizes.append(np.max(args[0], initial=0))
        most = MAX_EXPONENT if name in ("comb", "factorial", "perm") else MAX_SIZE
        if name == "pow":
            self.at_most(args[1], MAX_EXPONENT)
        elif any(size > most for size in sizes):
            raise TooCostly
        return function(*args, **kwargs)


class _Limited(ast.NodeTransformer):
    """Writes the limits into every loop, and round whatever could take long in a single step."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        match node:
            case ast.For() | ast.While() | ast.FunctionDef():
                node.body.insert(0, ast.Expr(_limit("in_time")))
            case ast.comprehension():
                node.ifs.insert(0, _limit("in_time"))
            case ast.BinOp(op=ast.Pow()):
                return _limit("power", node.left, node.right)
            case ast.BinOp(op=ast.Mult(), left=ast.List()):
                node.right = _limit("at_most", node.right, ast.Constant(MAX_SIZE))
            case ast.Call() if called_name(node) in ("lstsq", "polyfit"):
                node.func = _limit("fit", node.func)
            case ast.Call() if called_name(node) in SIZED:
                call = _limit("sized", ast.Constant(called_name(node)), node.func, *node.args)
                call.keywords = node.keywords
                return call
        return node


def _limit(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name("_limits", ast.Load()), name, ast.Load()), [*arguments], []
    )
