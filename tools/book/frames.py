"""The library's frame for every combination of the sliders' stops, as scripts that a page loads.

They are drawn here and not in the lesson's run, so that `make lessons` does not wait for them.
"""

import ast
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from gpuplan.errors import InputError
from gpuplan.widgets.canvas import Canvas
from gpuplan.widgets.sliders import Sliders, setting_text
from tools.book.sliders import FRAMES_FOLDER
from tools.course.execute import MAX_WORKERS, library_digest, outputs_of
from tools.course.experiments import SLIDERS_CALL
from tools.course.faults import frame_faults
from tools.course.layout import BUILD
from tools.course.witness import RECORD_MIME

KEPT = BUILD / FRAMES_FOLDER

Stops = Mapping[str, Sequence[float | str]]


def write_frames(notebooks: Mapping[str, NotebookNode], folder: Path) -> None:
    """A lesson's frames are drawn again only if its sliders or the library have changed."""
    codes = map(sliders_code, notebooks.values())
    with ProcessPoolExecutor(min(MAX_WORKERS, os.cpu_count() or 1)) as pool:
        list(pool.map(_refresh, notebooks, codes, map(_stops_of, notebooks.values())))
    for stem in notebooks:
        shutil.copytree(KEPT / stem, folder / FRAMES_FOLDER / stem)


def sliders_code(notebook: NotebookNode) -> str:
    """The lesson's call that makes its sliders, after only those statements that it needs."""
    statements: list[ast.stmt] = []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            statements += ast.parse(cell.source).body
            if SLIDERS_CALL in cell.source:
                break
    kept = [statements.pop()]
    needed = _names(kept[0], ast.Load)
    for statement in reversed(statements):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            bound = {alias.asname or alias.name for alias in statement.names}
        else:
            bound = _names(statement, ast.Store) if isinstance(statement, ast.Assign) else set()
        if bound & needed:
            kept.append(statement)
            needed = needed - bound | _names(statement, ast.Load)
    return "\n".join(map(ast.unparse, reversed(kept)))


def sliders_from(code: str) -> Sliders:
    exec(code, {})
    return Sliders.made[-1]


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}


def _stops_of(notebook: NotebookNode) -> Stops:
    (sweep,) = next(outputs_of(notebook, RECORD_MIME))["sliders"]
    return {control["name"]: control["stops"] for control in sweep["controls"]}


def _refresh(stem: str, code: str, stops: Stops) -> None:
    state = json.dumps([code, stops, library_digest(("gpuplan", "data"))]).encode()
    fingerprint = hashlib.sha256(state + Path(__file__).read_bytes()).hexdigest()
    folder, stamp = KEPT / stem, KEPT / f"{stem}.sha256"
    if folder.exists() and stamp.exists() and stamp.read_text() == fingerprint:
        return
    print(f"Drawing the sliders of {stem}", file=sys.stderr, flush=True)
    stamp.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sliders = sliders_from(code)
    canvases = sliders.canvas, Canvas(sliders.canvas.x, sliders.canvas.y, narrow=True)
    for alpha in stops["alpha"]:
        drawn = _drawn(stem, sliders, canvases, {**stops, "alpha": [alpha]})
        # A page that is opened from disk can run a script, but cannot fetch data.
        script = f"document.currentScript.drawn={json.dumps(drawn, separators=(',', ':'))}"
        (folder / f"{setting_text(alpha)}.js").write_text(script)
    stamp.write_text(fingerprint)


def _drawn(stem: str, sliders: Sliders, canvases: Sequence[Canvas], stops: Stops) -> dict[str, Any]:
    """Each frame is its title, its note and each canvas's marks, as numbers of shared pieces."""
    pieces: dict[str, int] = {}
    frames = {}
    for values in product(*stops.values()):
        settings = dict(zip(stops, values, strict=True))
        frame = sliders.view(**settings)
        parts = [[frame.title], [frame.note], *(canvas.pieces_svg(frame) for canvas in canvases)]
        unseen = [piece for part in parts for piece in part if piece not in pieces]
        if fault := next(frame_faults(*unseen), None):
            raise InputError(f"lesson {stem}: at {settings}, {fault}")
        frames["|".join(map(setting_text, values))] = [
            [pieces.setdefault(piece, len(pieces)) for piece in part] for part in parts
        ]
    return {"pieces": list(pieces), "frames": frames}
