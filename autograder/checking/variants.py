"""Runs a student's function with one definition rewritten, and leaves their own as it was.

A rewritten function may loop for ever or ask for a vast array, and a browser has no way to stop it
from outside. So the limits are written into its code.
"""

import ast
import inspect
import linecache
import time
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from numbers import Real
from types import FunctionType
from typing import Any

import numpy as np

MAX_SIZE = 5_000_000
MAX_EXPONENT = 2000
# Calls whose arguments set how much memory or time they take.
SIZED = frozenset(
    {"arange", "empty", "full", "linspace", "ones", "range", "repeat", "tile", "zeros"}
    | {"bincount", "comb", "factorial", "histogram", "perm", "pow"}
)

Definitions = Mapping[str, ast.FunctionDef]


class TooCostly(BaseException):
    """Not an Exception, so that an answer's `except Exception` lets it by."""


def definitions_behind(function: Callable[..., Any]) -> dict[str, ast.FunctionDef]:
    """The source of a function, then of the student's own that it calls, as far as it is known."""
    found = {}
    for own in _own_functions(function).values():
        code = own.__code__
        try:
            tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        except SyntaxError:
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                first_line = min(part.lineno for part in (node, *node.decorator_list))
                if first_line == code.co_firstlineno:
                    found[node.name] = node
    return found


def variant_of(
    function: Callable[..., Any], definition: str, limit_s: float = 0.1
) -> Callable[..., Any]:
    """`function` as it would be after `definition`, of itself or of a function that it calls."""
    functions = _own_functions(function)
    main = next(iter(functions.values()))
    limits = _Limits()
    namespace = main.__globals__ | {"_limits": limits, "_copy": deepcopy}
    for own in functions.values():
        for name, value in _outer_values(own).items():
            is_data = isinstance(value, list | dict | set | np.ndarray)
            namespace[name] = value.copy() if is_data else value
    for name, own in functions.items():
        namespace[name] = FunctionType(
            own.__code__, namespace, name, own.__defaults__, own.__closure__
        )
        namespace[name].__kwdefaults__ = own.__kwdefaults__
    tree = ast.fix_missing_locations(_Limited().visit(ast.parse(definition)))
    exec(compile(tree, "<variant>", "exec"), namespace)
    variant = namespace[main.__name__]

    def limited(*args: Any, **kwargs: Any) -> Any:
        limits.deadline_s = time.perf_counter() + limit_s
        return variant(*args, **kwargs)

    limited.__signature__ = inspect.signature(variant)  # type: ignore[attr-defined]
    return limited


def edited(definition: ast.FunctionDef, changes: Mapping[ast.AST, ast.AST | list[ast.stmt]]) -> str:
    """A definition's source with some of its nodes replaced, and without its decorators."""

    def copy(node: Any) -> Any:
        if isinstance(node, list):
            items = [copy(item) for item in node]
            return [one for item in items for one in (item if isinstance(item, list) else [item])]
        if not isinstance(node, ast.AST):
            return node
        if node in pending:
            return copy(pending.pop(node))  # popped, since its replacement may contain it
        return type(node)(**{name: copy(value) for name, value in ast.iter_fields(node)})

    pending = dict(changes)
    result = copy(definition)
    result.decorator_list = []
    return ast.unparse(ast.fix_missing_locations(result))


def body_nodes(definition: ast.FunctionDef) -> Iterator[ast.AST]:
    """Every node of the body, which leaves out the annotations and the defaults."""
    for statement in definition.body:
        yield from ast.walk(statement)


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _own_functions(function: Callable[..., Any]) -> dict[str, FunctionType]:
    main = inspect.unwrap(function)
    if not isinstance(main, FunctionType):
        return {}
    found, waiting = {main.__name__: main}, [main]
    while waiting:
        for name, value in _outer_values(waiting.pop()).items():
            other = inspect.unwrap(value) if inspect.isroutine(value) else None
            is_own = isinstance(other, FunctionType) and other.__globals__ is main.__globals__
            if is_own and name not in found:
                found[name] = other
                waiting.append(other)
    return found


def _outer_values(function: FunctionType) -> dict[str, Any]:
    """What a function, and those nested in it, may read from outside."""
    values, codes = {}, [function.__code__]
    while codes:
        code = codes.pop()
        values |= {n: function.__globals__[n] for n in code.co_names if n in function.__globals__}
        codes += filter(inspect.iscode, code.co_consts)
    return values | dict(inspect.getclosurevars(function).nonlocals)


class _Limits:
    """What the rewritten code calls, as `_limits`."""

    deadline_s = float("inf")

    def in_time(self) -> bool:
        if time.perf_counter() > self.deadline_s:
            raise TooCostly
        return True

    def at_most(self, value: Any, most: int) -> Any:
        if isinstance(value, int | np.integer) and abs(value) > most:
            raise TooCostly
        return value

    def power(self, base: Any, exponent: Any) -> Any:
        return base ** (self.at_most(exponent, MAX_EXPONENT) if type(base) is int else exponent)

    def sized(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        sizes = [abs(value) for value in (*args, *kwargs.values()) if isinstance(value, Real)]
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
            case ast.Call() if called_name(node) in SIZED:
                call = _limit("sized", ast.Constant(called_name(node)), node.func, *node.args)
                call.keywords = node.keywords
                return call
        return node


def _limit(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name("_limits", ast.Load()), name, ast.Load()), [*arguments], []
    )
