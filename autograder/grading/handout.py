"""What a class is given: the notebooks, and a wheel of the library, the checks and the data."""

import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from autograder.checking.worked import FOLDER_NAME
from autograder.grading.lessons import PAST_LESSONS, Lesson
from autograder.grading.records import save
from gpuplan.resources import curriculum_sheets

PACKAGES = ("autograder", "gpuplan", "gpuplan.curriculum", "gpuplan.data")
WHEEL = "Wheel-Version: 1.0\nGenerator: autograder\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
README = """# How Many GPUs?

You need Python 3.11 or newer. In this folder, run:

```sh
python3 -m venv .venv
.venv/bin/python -m pip install {wheel}
.venv/bin/gpuplan lab .
```

On Windows, write `py` for `python3` and `.venv\\Scripts\\` for `.venv/bin/`.
The last line opens JupyterLab. Next time, it is all that you need.

Hand in each saved notebook (the `.ipynb` file) and nothing else. Its name does not matter.
Your functions will be tried on new inputs, with no network and none of your own files.
"""


def write_handout(out: Path, lessons: Sequence[Lesson], *, with_solutions: bool) -> None:
    """The folder handout/ and the same as handout.zip. They hold these lessons and no others."""
    name = f"gpuplan-{distribution('gpuplan').version}"
    wheel = f"{name}-py3-none-any.whl"
    contents = {lesson.file_name: lesson.content for lesson in lessons}
    contents |= {sheet.name: sheet.read_bytes() for sheet in curriculum_sheets()}
    contents[wheel] = _wheel(f"{name}.dist-info", lessons, with_solutions)
    contents["README.md"] = README.format(wheel=wheel).encode()
    for earlier in (out / "handout").glob("[0-9][0-9]_*.ipynb"):
        released = (out / "source").glob(f"*/{earlier.name}")
        ours = earlier.read_bytes() in map(Path.read_bytes, released)
        if ours and earlier.name not in contents:
            earlier.unlink()
    for file, content in contents.items():
        save(out / "handout" / file, content)
    save(out / "handout.zip", zipped({f"how-many-gpus/{n}": c for n, c in contents.items()}))


def package_files() -> dict[str, Path]:
    """Every file of the installed packages, by its name in a wheel. A checkout gives the same."""
    found = {}
    for package in PACKAGES:
        root = Path(str(files(package)))
        for path in sorted(root.rglob("*")):
            inner = path.relative_to(root)
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in inner.parts):
                found[f"{package.replace('.', '/')}/{inner.as_posix()}"] = path
    return found


@cache
def package_digest() -> str:
    """Changes with any check, lesson or datum."""
    digest = hashlib.sha256()
    for path in package_files().values():
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _wheel(info: str, lessons: Sequence[Lesson], with_solutions: bool) -> bytes:
    chosen = {lesson.stem for lesson in lessons}

    def is_given(path: Path) -> bool:
        if path.parent.name == FOLDER_NAME:
            return with_solutions and path.stem in chosen
        return path.stem in chosen if path.suffix == ".ipynb" else path.parent.name != PAST_LESSONS

    contents = {name: path.read_bytes() for name, path in package_files().items() if is_given(path)}
    installed = distribution("gpuplan")
    metadata = installed.read_text("METADATA") or installed.read_text("PKG-INFO") or ""
    contents[f"{info}/METADATA"] = metadata.encode()
    contents[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    contents[f"{info}/licenses/LICENSE"] = (installed.read_text("licenses/LICENSE") or "").encode()
    contents[f"{info}/WHEEL"] = WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in contents.items()]
    contents[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return zipped(contents)


def _digest(content: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def zipped(contents: Mapping[str, bytes]) -> bytes:
    """With no dates in it, so that the same release is the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
