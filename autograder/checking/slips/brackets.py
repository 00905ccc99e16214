"""Other ways to bracket an expression."""

import ast
import re
from collections.abc import Iterator
from itertools import combinations

from autograder.checking.variants import replaced

OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare)
MAX_TERMS = 12
_TOKEN = re.compile(r"_\d+|[()]|[^\s()_]+")


def regrouped(expression: ast.expr, edits: int) -> Iterator[ast.expr]:
    """The expression with `edits` pairs of brackets put in or taken out, and no fewer.

    >>> [ast.unparse(e) for e in regrouped(ast.parse("a - f(b) / c").body[0].value, 1)]
    ['(a - f(b)) / c']
    """
    terms = list(_terms(expression))
    if len(terms) > MAX_TERMS:
        return
    outline = replaced(expression, {term: ast.Name(f"_{n}") for n, term in enumerate(terms)})
    seen = {ast.unparse(outline)}
    latest = list(seen)
    for edit in range(1, edits + 1):
        earlier, latest = latest, []
        for text in (text for before in earlier for text in _one_pair_away(before)):
            try:
                tree = ast.parse(text, mode="eval").body
            except SyntaxError:
                continue
            if (form := ast.unparse(tree)) not in seen:
                seen.add(form)
                latest.append(form)
                if edit == edits:
                    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
                    yield replaced(tree, {name: terms[int(name.id[1:])] for name in names})


def calls_moved(node: ast.AST) -> Iterator[tuple[ast.Call, ast.expr]]:
    """A call in `node`, and the node with that call's brackets round more of a sum, or less.

    >>> [ast.unparse(e) for _, e in calls_moved(ast.parse("ceil(a) / b").body[0].value)]
    ['ceil(a / b)']
    """
    if isinstance(node, ast.BinOp):
        for call in (term for term in _terms(node) if isinstance(term, ast.Call)):
            if subject := _subject(call):
                yield call, replaced(call, {subject: replaced(node, {call: subject})})
    elif isinstance(node, ast.Call) and isinstance(subject := _subject(node), ast.BinOp):
        for part in list(_parts(subject))[1:]:
            yield node, replaced(subject, {part: replaced(node, {subject: part})})


def _subject(call: ast.Call) -> ast.expr | None:
    """The x of `ceil(x)` or of `x.sum()`."""
    return call.args[0] if call.args else getattr(call.func, "value", None)


def _parts(expression: ast.expr) -> Iterator[ast.expr]:
    yield expression
    if isinstance(expression, OPERATIONS):
        for child in ast.iter_child_nodes(expression):
            if isinstance(child, ast.expr):
                yield from _parts(child)


def _terms(expression: ast.expr) -> Iterator[ast.expr]:
    return (part for part in _parts(expression) if not isinstance(part, OPERATIONS))


def _one_pair_away(outline: str) -> Iterator[str]:
    tokens = _TOKEN.findall(outline)
    for first, last in combinations(range(len(tokens)), 2):
        before, inside, after = tokens[:first], tokens[first : last + 1], tokens[last + 1 :]
        if inside[-1][0] not in "_)" or (before and before[-1][0] in "_)"):
            continue
        if inside[0] == "(" and inside[-1] == ")" and _is_balanced(inside[1:-1]):
            yield " ".join([*before, *inside[1:-1], *after])
        elif _is_balanced(inside):
            yield " ".join([*before, "(", *inside, ")", *after])


def _is_balanced(tokens: list[str]) -> bool:
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth < 0:
            return False
    return depth == 0
