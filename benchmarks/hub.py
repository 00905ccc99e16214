"""One student's memory after each lesson, on the hub of docs/reference/jupyterhub.md.

A second student has a notebook open, so that the libraries are shared as they would be in a class.
"Own" is memory that no other process shares, which is what one more student adds. "Peak" is the
most that the kernel ever held, shared libraries included.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tools.course.cells import has_tag
from tools.course.generate import solved_notebook
from tools.course.layout import lesson_stems
from tools.hub import User, running_hub

MB = 2**20


def own_mb(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().uss for process in processes) / MB


def peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def run_lesson(user: User, stem: str) -> str:
    notebook = solved_notebook(stem)
    notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "held")]
    return user.run_all(notebook)[0]


def main(folder: Path) -> None:
    with running_hub(folder) as hub:
        student, neighbour = User(hub, "ada"), User(hub, "bo")
        for user in (student, neighbour):
            user.open_lab()
        run_lesson(neighbour, "04_capacity_at_slo")
        lines = [f"{'':<28}{'own MB':>8}{'peak MB':>9}"]
        for stem in lesson_stems():
            kernel_id = run_lesson(student, stem)
            server, kernel, *_ = student.processes()
            lines.append(f"{stem:<28}{own_mb([kernel]):>8.0f}{peak_mb(kernel):>9.0f}")
            student.call("DELETE", f"api/kernels/{kernel_id}")
        lines.append(f"{'A JupyterLab server':<28}{own_mb([server]):>8.0f}{peak_mb(server):>9.0f}")
        users = {*student.processes(), *neighbour.processes()}
        shared = [hub.process, *(one for one in hub.process.children() if one not in users)]
        lines.append(f"{'The hub and its proxy':<28}{own_mb(shared):>8.0f}")
    print("\n".join(lines))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
