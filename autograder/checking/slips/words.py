"""Slips of one word: the wrong operator, comparison, function, number or variable."""

import ast
import math
from collections.abc import Iterator

from autograder.checking.slips.attempts import Attempt, parameters
from autograder.checking.variants import body_nodes, called_name

OPERATOR, OFF_BY_ONE, FUNCTION = "wrong operator", "off by one", "wrong function"
NUMBER, VARIABLE, EXTRA, UNITS = "wrong number", "wrong variable", "extra term", "units"
# Each operator as it is written, with those that it is typed in place of.
MISTYPED: dict[type, tuple[str, list[ast.operator]]] = {
    ast.Add: ("+", [ast.Sub(), ast.Mult()]),
    ast.Sub: ("-", [ast.Add(), ast.Div()]),
    ast.Mult: ("*", [ast.Div(), ast.Add(), ast.Pow(), ast.FloorDiv()]),
    ast.Div: ("/", [ast.Mult(), ast.FloorDiv()]),
    ast.FloorDiv: ("//", [ast.Div()]),
    ast.Mod: ("%", [ast.FloorDiv()]),
}
OTHER_BOUNDARY = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
OPPOSITE = {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In}
JOINED = {ast.And: ast.Or, ast.Or: ast.And, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd}
# Functions that are taken for one another. Those of one argument are tried as NumPy's.
OF_ONE = (
    ("sum", "mean", "median", "max", "min", "size", "len"),
    ("ceil", "floor", "round", "int"),
    ("argmax", "argmin"),
    ("std", "var"),
    ("any", "all"),
    ("log", "log10"),
)
RENAMED = (("min", "max"), ("minimum", "maximum"), ("percentile", "quantile"))
CONVERSIONS = (1000, 100, 60, 3600, 24, 7, 8)


def stray_ones(function: ast.FunctionDef) -> Iterator[Attempt]:
    """Tried before the operators, since `n * 1` would mend `n + 1` too, under the wrong name."""
    for node in body_nodes(function):
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub(), right=ast.Constant(value=1)):
                symbol = MISTYPED[type(node.op)][0]
                message = f"A `{symbol} 1` in {{line}} puts you off by one. Try a small case."
                yield OFF_BY_ONE, message, node, {node: node.left}


def wrong_operators(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        if isinstance(node, ast.BinOp | ast.AugAssign) and type(node.op) in MISTYPED:
            symbol, others = MISTYPED[type(node.op)]
            message = f"A `{symbol}` in {{line}} should be another operator. Check what it does."
            for other in others:
                yield OPERATOR, message, node, {node: _with(node, op=other)}


def carets(function: ast.FunctionDef) -> Iterator[Attempt]:
    message = "In {line}, `^` is not a power. Python writes that as `**`."
    for node in body_nodes(function):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):
            as_meant = ast.parse(ast.unparse(node).replace("^", "**"), mode="eval").body
            yield OPERATOR, message, node, {node: as_meant}


def wrong_tests(function: ast.FunctionDef) -> Iterator[Attempt]:
    backwards = "A test in {line} is the wrong way round: it is true when it should be false."
    for node in body_nodes(function):
        match node:
            case ast.Compare(ops=[op]) if type(op) in OTHER_BOUNDARY:
                message = "In {line}, think again about the case in which the two sides are equal."
                yield OPERATOR, message, node, {node: _with(node, ops=[OTHER_BOUNDARY[type(op)]()])}
            case ast.Compare(ops=[op]) if type(op) in OPPOSITE:
                yield OPERATOR, backwards, node, {node: _with(node, ops=[OPPOSITE[type(op)]()])}
            case ast.BoolOp() | ast.BinOp() if type(node.op) in JOINED:
                message = "In {line}, must both conditions hold, or is either one enough?"
                yield OPERATOR, message, node, {node: _with(node, op=JOINED[type(node.op)]())}
            case ast.UnaryOp(op=ast.Not() | ast.Invert()):
                yield OPERATOR, backwards, node, {node: node.operand}
            case ast.UnaryOp(op=ast.USub()):
                yield (
                    OPERATOR,
                    "A minus sign in {line} does not belong.",
                    node,
                    {node: node.operand},
                )
        tests = [node.test] if isinstance(node, ast.If | ast.IfExp) else []
        for test in node.values if isinstance(node, ast.BoolOp) else tests:
            yield OPERATOR, backwards, test, {test: ast.UnaryOp(ast.Not(), test)}


def wrong_functions(function: ast.FunctionDef) -> Iterator[Attempt]:
    for call in (node for node in body_nodes(function) if isinstance(node, ast.Call)):
        name = called_name(call)
        message = f"`{name}` is the wrong function for the job in {{line}}. What do you need there?"
        for other in _alike(name, RENAMED):
            field = "attr" if isinstance(call.func, ast.Attribute) else "id"
            yield FUNCTION, message, call, {call.func: _with(call.func, **{field: other})}
        subject = call.args[0] if call.args else getattr(call.func, "value", None)
        for other in _alike(name, OF_ONE):
            if subject and len(call.args) < 2 and other not in ("len", "int"):
                yield FUNCTION, message, call, {call: _numpy(other, subject)}
        if subject and name in ("abs", "ceil", "floor", "int", "round", "set", "sort", "sorted"):
            yield FUNCTION, f"`{name}` does not belong in {{line}}.", call, {call: subject}
        if name == "sorted" and not any(word.arg == "reverse" for word in call.keywords):
            keywords = [*call.keywords, ast.keyword("reverse", ast.Constant(True))]
            message = "{line} sorts from the smallest to the largest. Is that the order you need?"
            yield FUNCTION, message, call, {call: _with(call, keywords=keywords)}
    for node in body_nodes(function):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            message = "A difference in {line} can be negative. What should happen then?"
            yield FUNCTION, message, node, {node: _numpy("abs", node)}
            yield FUNCTION, message, node, {node: _numpy("maximum", node, ast.Constant(0))}


def wrong_numbers(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        match node:
            case ast.Assign(value=ast.Constant(value=0 | 1) as start):
                message = "The starting value in {line} is wrong. Follow the first turn by hand."
                for other in (math.inf, -math.inf, 1 - start.value):  # type: ignore[operator]
                    yield NUMBER, message, node, {start: ast.Constant(other)}
            case ast.Constant(value=int(value) | float(value)) if not isinstance(value, bool):
                message = f"The number {value:,.10g} in {{line}} is not the one that you need."
                others = [value + 1, value - 1, value * 10, value / 10, value * 100, value / 100]
                if value >= 7:
                    others += [value * 1000, value / 1000, *CONVERSIONS]
                for other in others:
                    yield NUMBER, message, node, {node: ast.Constant(other)}


def off_by_one(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        match node:
            case ast.Call() if called_name(node) in ("range", "arange"):
                counts: list[ast.expr | None] = [*node.args[:2]]
            case ast.Call() if called_name(node) in ("len", "argmax", "argmin", "index"):
                counts = [node]
            case ast.Slice():
                counts = [node.lower, node.upper]
            case _:
                continue
        for count in filter(None, counts):
            message = f"`{_quoted(count)}` in {{line}} is off by one. Try a small case."
            for op in (ast.Add(), ast.Sub()):
                yield OFF_BY_ONE, message, count, {count: ast.BinOp(count, op, ast.Constant(1))}


def extra_terms(function: ast.FunctionDef) -> Iterator[Attempt]:
    for node in body_nodes(function):
        match node:
            case ast.BinOp(left=left, right=right) | ast.BoolOp(values=[left, right]):
                for kept, extra in ((left, right), (right, left)):
                    message = f"`{_quoted(extra)}` does not belong in {{line}}. Why is it there?"
                    yield EXTRA, message, node, {node: kept}


def wrong_variables(function: ast.FunctionDef) -> Iterator[Attempt]:
    """Names that are never read are tried first, and then those that are spelt most alike."""
    names = [node for node in body_nodes(function) if isinstance(node, ast.Name)]
    own = {*parameters(function), *(n.id for n in names if isinstance(n.ctx, ast.Store))}
    uses = [name for name in names if isinstance(name.ctx, ast.Load) and name.id in own]
    read = {use.id for use in uses}

    def unlikeliness(pair: tuple[ast.Name, str]) -> tuple[bool, int, str]:
        use, other = pair
        return other in read, -len({*use.id.split("_")} & {*other.split("_")}), other

    pairs = [(use, other) for use in uses for other in own - {use.id}]
    for use, other in sorted(pairs, key=unlikeliness):
        message = f"`{use.id}` is the wrong variable in {{line}}. Which one did you mean?"
        yield VARIABLE, message, use, {use: ast.Name(other)}


def wrong_keys(function: ast.FunctionDef) -> Iterator[Attempt]:
    keys = [
        node.slice
        for node in body_nodes(function)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
    ]
    for key in (key for key in keys if isinstance(key.value, str)):
        message = f"`{_quoted(key)}` is the wrong key in {{line}}. Which one did you mean?"
        for other in keys:
            yield VARIABLE, message, key, {key: ast.Constant(other.value)}


def missing_conversions(function: ast.FunctionDef) -> Iterator[Attempt]:
    """An input in one unit, used as if it were in another."""
    first = function.body[0]
    for factor in CONVERSIONS:
        for name in parameters(function):
            message = f"`{name}` is not in the unit that {{line}} takes it to be in."
            uses = (n for n in body_nodes(function) if isinstance(n, ast.Name) and n.id == name)
            if use := min(uses, key=lambda n: n.lineno, default=None):
                for op in "*/":
                    converted = ast.parse(f"{name} = {name} {op} {factor}").body[0]
                    yield UNITS, message, use, {first: [converted, first]}


def _alike(name: str, groups: tuple[tuple[str, ...], ...]) -> list[str]:
    return [other for group in groups if name in group for other in group if other != name]


def _numpy(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("_np"), name), [*arguments], [])


def _with(node: ast.AST, **fields: object) -> ast.AST:
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def _quoted(expression: ast.expr) -> str:
    """For a message that is still to be formatted."""
    return ast.unparse(expression)[:80].replace("{", "{{").replace("}", "}}")
