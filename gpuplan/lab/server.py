"""The course's extension of the Jupyter server."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from jupyter_server.serverapp import ServerApp
from nbgrader.server_extensions.validate_assignment import handlers

from gpuplan.lab.validation import PlainValidator
from gpuplan.student.folder import write_pages
from gpuplan.student.notebooks import LESSON_NAME, lesson_files

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
STILL = "<p><i>This is a saved picture. Run the cell to get its sliders back.</i></p>"


def keep_stills(model: dict[str, Any], **_where: object) -> None:
    """A widget dies with its kernel, and would reopen as an error. So save its still twin alone."""
    if model.get("type") != "notebook" or not model.get("content"):
        return
    for cell in model["content"].get("cells", ()):
        for output in cell.get("outputs", ()):
            shown = output.get("data", {})
            if shown.pop(WIDGET_MIME, None) and "text/html" in shown:
                shown["text/html"] = STILL + "".join(shown["text/html"])


def refresh_pages(os_path: str, **_saved: object) -> None:
    saved = Path(os_path)
    if LESSON_NAME.fullmatch(saved.name):
        for folder in {lesson.parent for lesson in lesson_files(saved.parent)}:
            try:
                write_pages(folder)
            except OSError as error:  # the server would say that the lesson itself was not saved
                print(f"The progress page could not be written: {error}", file=sys.stderr)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _link_jupyter_server_extension(server: ServerApp) -> None:
    """So that a terminal finds `gpuplan`. A login shell would set the path afresh."""
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if os.name != "nt":
        server.terminado_settings.setdefault("shell_command", [os.environ.get("SHELL") or "sh"])


def _load_jupyter_server_extension(_server: ServerApp) -> None:
    handlers.Validator = PlainValidator  # nbgrader has no setting for this
    # In a process of its own, so that the server does not keep the compiler in its memory.
    subprocess.run([sys.executable, "-P", "-m", "gpuplan.lab.warm_up"], check=False)


async def _start_jupyter_server_extension(server: ServerApp) -> None:
    """Not before, since an extension such as jupytext replaces the contents manager as it loads."""
    server.contents_manager.register_pre_save_hook(keep_stills)
    server.contents_manager.register_post_save_hook(refresh_pages)
