"""A code cell as top-level statements, each with the global names that it reads and sets."""

import ast
import linecache
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

PARSE_FAULTS = (SyntaxError, ValueError, RecursionError, MemoryError)
MAX_MAGIC_CHARACTERS = 50_000  # IPython's rewriting of magics takes quadratic time
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Statement:
    """`form` is the same for two statements that differ only in layout and comments."""

    source: str
    form: str
    reads: frozenset[str]
    sets: frozenset[str]
    changes: frozenset[str]  # names whose objects it may change in place
    is_import: bool
    is_assignment: bool  # to names alone

    def run(self, namespace: dict[str, Any], mode: str = "exec") -> None:
        """Its source stays on record, as a cell's does, for a check to quote and search."""
        file = f"<statement {hash(self.source)}>"
        linecache.cache[file] = (0, None, self.source.splitlines(keepends=True), file)
        exec(compile(f"{self.source}\n", file, mode), namespace)


@lru_cache(maxsize=1024)
def statements_of(source: str) -> tuple[Statement, ...]:
    """Raises one of `PARSE_FAULTS` for a cell that a notebook could not run either."""
    with warnings.catch_warnings(action="ignore"):
        source = source.replace("\r", "\n")
        try:
            nodes = ast.parse(source).body
        except SyntaxError:
            if len(source) > MAX_MAGIC_CHARACTERS or not find_spec("IPython"):
                raise  # the book's Python has no IPython, and so no magics
            from IPython.core.inputtransformer2 import TransformerManager

            source = TransformerManager().transform_cell(source)
            nodes = ast.parse(source).body
        lines = source.split("\n")
        return tuple(_statement(node, _source_of(node, lines)) for node in nodes)


def _source_of(node: ast.stmt, lines: list[str]) -> str:
    """As it was typed, so that feedback can quote a line, unless it shares a line with another."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    own = lines[first - 1 : node.end_lineno]
    shares = node.col_offset or own[-1].encode()[node.end_col_offset :].lstrip().startswith(b";")
    return ast.unparse(node) if shares else "\n".join(own)


def _statement(node: ast.stmt, source: str) -> Statement:
    symbols = list(_global_symbols(symtable.symtable(source, "cell", "exec"), top=True))
    reads = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    sets = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    changes = frozenset(() if isinstance(node, DEFINITIONS) else _changed_names(node))
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    is_assignment = isinstance(node, ast.Assign) and not changes
    return Statement(
        source, ast.dump(node), frozenset(reads), frozenset(sets), changes, is_import, is_assignment
    )


def _global_symbols(table: symtable.SymbolTable, *, top: bool) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in table.get_symbols() if top or symbol.is_global())
    for inner in table.get_children():
        yield from _global_symbols(inner, top=False)


def _changed_names(statement: ast.stmt) -> Iterator[str]:
    """`table` in `table[key] = value` and in `table.append(value)`."""
    for node in ast.walk(statement):
        target: ast.AST | None = None
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            target = node.value
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = getattr(node.value.func, "value", None)
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id
