"""What every kind of slip has in common."""

import ast

from autograder.checking.variants import Changes, body_nodes

MAX_PARAMETERS = 20  # past this, even listing the repairs takes too long
LOOPS = (ast.For, ast.While)

# The slip's name, a message with {line} in it, the node on that line, and what to change.
Attempt = tuple[str, str, ast.stmt | ast.expr, Changes]


def parameters(function: ast.FunctionDef) -> list[str]:
    named = [*function.args.args, *function.args.kwonlyargs]
    return [parameter.arg for parameter in named[:MAX_PARAMETERS]]


def reads(function: ast.FunctionDef, name: str) -> list[ast.Name]:
    names = (node for node in body_nodes(function) if isinstance(node, ast.Name))
    return sorted((n for n in names if n.id == name and isinstance(n.ctx, ast.Load)), key=position)


def position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
