"""Which lines of a notebook the course wrote, and so which the student typed.

A lesson carries a digest of each of its lines in its metadata. The notebooks of 0.1.0 do not,
so theirs are in a file here. Digests, unlike the old lessons themselves, may go in any handout.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from textwrap import wrap
from typing import Self

from gpuplan.resources import curriculum_notebooks
from gpuplan.student.notebooks import Cell, Notebook, read_notebook

METADATA_KEY = "gpuplan_lines"
DIGEST_CHARACTERS = 8
FIRST_RELEASE = Path(__file__).with_name("lines-0.1.0.json")


@dataclass(frozen=True)
class Edition:
    """One lesson as it was handed out: the digests of each cell's lines, by the cell's id."""

    cells: Mapping[str, tuple[str, ...]]

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Self:
        return cls({cell["id"]: digests(cell["source"]) for cell in cells})

    @classmethod
    def from_json(cls, packed: Mapping[str, str]) -> Self:
        return cls({name: tuple(wrap(text, DIGEST_CHARACTERS)) for name, text in packed.items()})

    def to_json(self) -> dict[str, str]:
        return {name: "".join(lines) for name, lines in self.cells.items()}

    @cached_property
    def lines(self) -> frozenset[str]:
        return frozenset(line for lines in self.cells.values() for line in lines)

    def is_untouched(self, cell: Cell) -> bool:
        """Whether this cell is one of the edition's, wherever it stands and whatever its id."""
        return digests(cell["source"]) in self.cells.values()

    def has_new_lines(self, cell: Cell) -> bool:
        return not self.lines.issuperset(digests(cell["source"]))


def digests(source: str) -> tuple[str, ...]:
    """Blank lines and the spaces at a line's end do not count, since editors change them."""
    return tuple(digest(line) for line in source.split("\n") if line.strip())


def digest(line: str) -> str:
    return hashlib.sha256(line.rstrip().encode(errors="replace")).hexdigest()[:DIGEST_CHARACTERS]


def edition_of(notebook: Notebook, stem: str) -> Edition:
    """The edition that a notebook names, or else the known one with most of its lines."""
    named = notebook["metadata"].get(METADATA_KEY)
    if isinstance(named, dict) and all(isinstance(text, str) for text in named.values()):
        return Edition.from_json(named)
    known = [Edition.from_json(_first_release().get(stem, {}))]
    known += [current_edition(path) for path in curriculum_notebooks() if path.stem == stem]
    held = {line for cell in notebook["cells"] for line in digests(cell["source"])}
    return min(known, key=lambda edition: len(edition.lines ^ held))


@cache
def current_edition(lesson: Path) -> Edition:
    return Edition.of(read_notebook(lesson)["cells"])


@cache
def _first_release() -> dict[str, dict[str, str]]:
    return json.loads(FIRST_RELEASE.read_bytes())
