"""A student's folder, and the things that students do to the notebooks in it."""

from copy import deepcopy

import nbformat
import pytest
from typer.testing import CliRunner

from gpuplan.commands import app
from tools.course.released import released_notebooks


class Folder:
    def __init__(self, path):
        self.path = path

    def init(self, *options):
        result = CliRunner().invoke(app, ["init", str(self.path), *options], catch_exceptions=False)
        assert result.exit_code == 0
        return result.output

    def read(self, stem):
        return nbformat.read(self.path / f"{stem}.ipynb", as_version=4)

    def save(self, stem, notebook):
        self.path.mkdir(exist_ok=True)
        nbformat.write(notebook, self.path / f"{stem}.ipynb")

    def files(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "my course")


@pytest.fixture
def solved_in_the_first_release():
    return lambda stem: deepcopy(released_notebooks()["0.1.0", stem])
