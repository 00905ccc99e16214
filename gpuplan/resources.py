"""Where the files that ship with the package are."""

from importlib.resources import files
from pathlib import Path


def data_path(name: str) -> Path:
    """A file or folder under data/, in a checkout or an installed wheel alike."""
    return Path(str(files("gpuplan.data"))) / name


def curriculum_notebooks() -> list[Path]:
    """The students' notebooks, in course order."""
    return sorted(Path(str(files("gpuplan.curriculum"))).glob("*.ipynb"))


def curriculum_sheets() -> list[Path]:
    """The glossary and the formula sheet, as they stand beside the notebooks."""
    return sorted(Path(str(files("gpuplan.curriculum"))).glob("*.md"))
