import subprocess
import sys
from pathlib import Path

import pytest

import gpuplan


@pytest.mark.parametrize("name", gpuplan.__all__)
def test_each_public_name_exists_and_is_listed(name):
    assert getattr(gpuplan, name).__name__ == name
    assert f"`{name}`" in (Path(__file__).parents[1] / "docs/reference/library.md").read_text(
        "utf-8"
    )


def test_help_loads_no_heavy_library():
    heavy = "{'numpy', 'pandas', 'pydantic', 'duckdb', 'numba'} & sys.modules.keys()"
    code = f"import sys, gpuplan, gpuplan.commands; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
