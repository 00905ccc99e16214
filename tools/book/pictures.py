"""Takes a page's images out into files, and gives each figure its narrow twin for a phone."""

import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup
from nbformat import NotebookNode

from gpuplan.plots.narrow import NARROW_PT, TEXT_PT
from gpuplan.plots.style import WIDTH_IN
from tools.course.execute import outputs_of
from tools.course.witness import RECORD_MIME, picture_name

EMBEDDED = re.compile(r"data:image/(png|svg)(?:\+xml)?;base64,(.*)")
PHONE = "screen and (max-width: 640px)"  # as in web/figures.css
LEAST_TEXT_PX = 11


def narrow_twins(notebooks: Iterable[NotebookNode]) -> dict[str, str]:
    """The SVG that the lessons' runs made of each figure, by the name of its PNG."""
    records = (record for notebook in notebooks for record in outputs_of(notebook, RECORD_MIME))
    return {name: svg for record in records for name, svg in record["narrow"].items()}


def take_images(page: BeautifulSoup, origin: Path, twins: Mapping[str, str]) -> dict[str, bytes]:
    """Give each image a file in the book, and a link to it at its full size."""
    files = {}
    for image in page.select("img"):
        source = str(image["src"])
        if embedded := EMBEDDED.fullmatch(source):
            content, suffix = b64decode(embedded[2]), f".{embedded[1]}"
        else:
            path = origin.parent / unquote(source)
            content, suffix = path.read_bytes(), path.suffix
        name = picture_name(content)
        image["src"] = file = f"images/{name}{suffix}"
        files[file] = content
        link = image.find_parent("a") or image.wrap(page.new_tag("a", href=file))
        width_pt = 72 * WIDTH_IN
        if svg := twins.get(name):
            files[twin := f"images/{picture_name(svg.encode())}.svg"] = svg.encode()
            width_pt = float(svg.partition(' width="')[2].partition("pt")[0])
            image.wrap(page.new_tag("picture"))
            image.insert_before(page.new_tag("source", media=PHONE, srcset=twin))
        box = {
            "class": "figure-box scrolls" if width_pt > NARROW_PT else "figure-box",
            "style": f"--least-width:{width_pt * LEAST_TEXT_PX / TEXT_PT:.1f}px",
        }
        link.wrap(page.new_tag("span", attrs=box))
    return files
