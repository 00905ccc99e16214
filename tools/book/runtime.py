"""What a lesson's page fetches once the reader asks: Python, the checks and worked solutions."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Self

from nbformat import NotebookNode

from autograder.checking.worked import as_markdown
from tools.book.markup import markdown_html
from tools.course.generate import curriculum_text
from tools.course.layout import BUILD, ROOT
from tools.course.worked import worked_solutions

NODE_MODULES = Path(__file__).with_name("web") / "node_modules"
BUNDLED = BUILD / "web"  # by `make book`, as is `PACKAGES`
PACKAGES = BUILD / "web-packages"
# No check uses these, and they are most of the weight.
UNUSED_FOLDERS = frozenset({"__pycache__", "bin", "f2py", "include", "tests", "past_lessons"})
UNUSED_SUFFIXES = frozenset({".a", ".pyi", ".pxd"})


@dataclass(frozen=True)
class Runtime:
    files: Mapping[str, bytes]

    @classmethod
    def of(cls, notebooks: Mapping[str, NotebookNode]) -> Self:
        pyodide = NODE_MODULES / "pyodide"
        copied = [BUNDLED / "lesson.js", BUNDLED / "worker.js"]
        copied += [pyodide / "pyodide.asm.wasm", pyodide / "python_stdlib.zip"]
        files = {path.name: path.read_bytes() for path in copied}
        files["packages.zip"] = _zipped(_packages())
        files["licences.txt"] = _licences().encode()
        for stem, solved in notebooks.items():
            worked = {n: markdown_html(as_markdown(one)) for n, one in worked_solutions(solved)}
            files[f"{stem}.ipynb"] = curriculum_text(stem).encode()
            files[f"{stem}.worked.json"] = json.dumps(worked).encode()
        return cls(files)

    @cached_property
    def folder(self) -> str:
        """Named for what is in it, so that a browser's cache cannot mix two editions."""
        return f"runtime/{hashlib.sha256(b''.join(self.files.values())).hexdigest()[:12]}"

    @property
    def script_html(self) -> str:
        return f'<script defer src="{self.folder}/lesson.js"></script>'

    def write(self, book_source: Path) -> None:
        (book_source / self.folder).mkdir(parents=True)
        for name, content in self.files.items():
            (book_source / self.folder / name).write_bytes(content)


def _packages() -> Iterator[tuple[str, Path]]:
    """Each file's name in site-packages. The worked solutions are not among them."""
    folders = {
        "": PACKAGES,
        "autograder": ROOT / "autograder",
        "gpuplan": ROOT / "gpuplan",
        "gpuplan/data": ROOT / "data",
    }
    for package, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            name = package / path.relative_to(folder)
            is_used = UNUSED_FOLDERS.isdisjoint(name.parts) and name.suffix not in UNUSED_SUFFIXES
            if path.is_file() and is_used:
                yield name.as_posix(), path


def _zipped(files: Iterable[tuple[str, Path]]) -> bytes:
    """With no dates in it, so that the same files give the same bytes."""
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, path in files:
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _licences() -> str:
    notices = ["NumPy's licences are beside it in packages.zip."]
    for about in sorted(
        [*NODE_MODULES.glob("*/package.json"), *NODE_MODULES.glob("@*/*/package.json")]
    ):
        package = json.loads(about.read_bytes())
        notices.append(f"{package['name']} {package['version']}: {package['license']}")
        notices += [path.read_text(encoding="utf-8") for path in about.parent.glob("LICENSE*")]
    return "\n\n".join(notices)
