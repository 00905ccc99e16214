"""A notebook's cells, read leniently, since any editor may have saved it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

MAX_SOURCE_CHARACTERS = 2_000_000
MAX_CELLS = 5_000
DEFINITION = re.compile(r"^def\s+(\w+)\s*\(", re.MULTILINE)
_ASKS = re.compile(
    r"from autograder import worked_solution;?|worked_solution\([\w.'\" ]{0,200}\);?"
)


class CouldNotGrade(Exception):
    """Why a submission has no score. It never becomes a zero."""


@dataclass(frozen=True)
class Cell:
    """`images` are the saved plots and pasted pictures, in base64, unchecked."""

    kind: str
    source: str
    grade_id: str = ""
    images: tuple[str, ...] = ()

    @cached_property
    def text(self) -> str:
        """The source without the spacing that editors change."""
        return " ".join(self.source.split())

    @cached_property
    def functions(self) -> frozenset[str]:
        return frozenset(DEFINITION.findall(self.source))


def read_cells(content: bytes) -> list[Cell]:
    if not content.strip():
        raise CouldNotGrade("the file is empty")
    try:
        notebook = json.loads(content)
    except (ValueError, RecursionError) as error:
        if content.lstrip().startswith(b"{"):
            raise CouldNotGrade(f"the notebook is cut off or damaged ({error})") from None
        raise CouldNotGrade("the file is not a notebook") from None
    cells = _part(notebook, "cells", list)
    if not cells or len(cells) > MAX_CELLS:
        raise CouldNotGrade(f"the file is not a notebook of 1 to {MAX_CELLS:,} cells")
    found = [_cell(cell) for cell in cells]
    if sum(len(cell.source) for cell in found if cell.kind == "code") > MAX_SOURCE_CHARACTERS:
        raise CouldNotGrade(f"the notebook has over {MAX_SOURCE_CHARACTERS:,} characters of code")
    return found


def _cell(cell: Any) -> Cell:
    bundles = [_part(output, "data", dict) for output in _part(cell, "outputs", list)]
    bundles += _part(cell, "attachments", dict).values()
    images = [_text(bundle, kind) for bundle in bundles for kind in ("image/png", "image/jpeg")]
    marks = _part(_part(cell, "metadata", dict), "nbgrader", dict)
    source = _text(cell, "source").replace("\r\n", "\n")
    only_asks = not _ASKS.sub("", source).strip()  # for a worked solution: that is no answer
    return Cell(
        _text(cell, "cell_type"),
        "" if only_asks else source,
        _text(marks, "grade_id"),
        tuple(filter(None, images)),
    )


def _part(parent: Any, key: str, kind: type) -> Any:
    """One part of some JSON, or an empty one if it is missing or of another kind."""
    part = parent.get(key) if isinstance(parent, dict) else None
    return part if isinstance(part, kind) else kind()


def _text(parent: Any, key: str) -> str:
    text = _part(parent, key, str) or "".join(map(str, _part(parent, key, list)))
    return text.encode(errors="replace").decode()  # JSON can spell half of a character
