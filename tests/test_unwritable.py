"""A full disk or a read-only install costs nobody their work, and prints no traceback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpuplan
from gpuplan.resources import curriculum_notebooks

resource = pytest.importorskip("resource", reason="limits the size of files, as only Unix can")


def gpuplan_command(*arguments, room_bytes=resource.RLIM_INFINITY):
    """A limit on each file's size fails a write part of the way through, as a full disk does."""
    return subprocess.run(
        [sys.executable, "-B", "-c", "from gpuplan.commands import main; main()", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)),
        capture_output=True,
        text=True,
        check=False,
    )


def contents(paths):
    return {path.name: path.read_bytes() for path in paths}


def test_init_on_a_full_disk_leaves_whole_notebooks_and_finishes_later(tmp_path):
    first, second, *_ = lessons = curriculum_notebooks()
    full = gpuplan_command("init", tmp_path, room_bytes=first.stat().st_size)
    assert full.returncode == 2
    assert full.stderr == f"Error: {tmp_path / second.name}: File too large\n"
    assert contents(tmp_path.iterdir()) == contents([first])
    assert gpuplan_command("init", tmp_path).returncode == 0
    assert contents(tmp_path.glob("*.ipynb")) == contents(lessons)


def test_init_keeps_a_notebook_that_is_cut_off_and_says_so(tmp_path):
    lesson = curriculum_notebooks()[1]
    (tmp_path / lesson.name).write_bytes(lesson.read_bytes()[:4096])
    assert f"{lesson.name} is damaged" in gpuplan_command("init", tmp_path).stdout
    assert (tmp_path / lesson.name).stat().st_size == 4096


def test_simulate_on_a_full_disk_keeps_the_earlier_file(tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "out" / "served.csv"
    rows = "".join(f"{second},500,50\n" for second in range(2000))
    log.write_text("arrival_s,prompt_tokens,output_tokens\n" + rows)
    simulate = ("simulate", log, "--node", "lesson", "--out", out)
    assert gpuplan_command(*simulate).returncode == 0
    before = contents([out])
    full = gpuplan_command(*simulate, "--nodes", "2", room_bytes=out.stat().st_size // 2)
    assert full.returncode == 2
    (line,) = full.stderr.splitlines()
    assert line.startswith(f"Error: {out}: ") and "File too large" in line
    assert contents(out.parent.iterdir()) == before


def test_the_simulator_loads_with_nowhere_to_keep_its_compiled_code(tmp_path):
    """Root ignores permissions, so a plain file stands wherever a cache folder would be made."""
    ignore = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(gpuplan.__file__).parent, tmp_path / "gpuplan", ignore=ignore)
    (copy / "simulator/__pycache__").touch()
    (tmp_path / "home").touch()
    load = "from gpuplan.simulator import fleet; print(fleet.__file__)"
    env = {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]}
    printed = subprocess.check_output([sys.executable, "-c", load], cwd=tmp_path, env=env)
    assert Path(printed.decode().strip()).is_relative_to(copy)
