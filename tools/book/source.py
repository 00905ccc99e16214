"""Writes what mdBook reads: each chapter with its links resolved, the images, and the summary."""

import re
import shutil
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, PageElement, Tag

from gpuplan.errors import InputError
from tools.book.contents import Chapter
from tools.book.pictures import take_images
from tools.course.furniture import SHEETS

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
OPTION = re.compile(r"(--[\w-]+)")
PROSE_CHARACTERS = 80


def write_source(
    chapters: Sequence[Chapter],
    root: Path,
    folder: Path,
    *,
    whole: bool,
    twins: Mapping[str, str] | None = None,
) -> None:
    """In the `whole` book a link to nothing is an error. In a part of it, that is expected."""
    names = {chapter.origin: chapter.name for chapter in chapters}
    names |= {root / "curriculum" / sheet: Path(sheet).stem for sheet in SHEETS}
    files: dict[str, bytes] = {}
    titles, broken = {}, []
    for chapter in chapters:
        page = BeautifulSoup(chapter.html, "html.parser")
        place = chapter.origin.relative_to(root)
        if not page.h1:
            raise InputError(f"{place} needs a `# Title`")
        titles[chapter.name] = escape(page.h1.get_text())
        broken += [f"{place} links to {href}" for href in _relink(page, chapter.origin, names)]
        files |= take_images(page, chapter.origin, twins or {})
        _fit_narrow_screens(page)
        files[f"{chapter.name}.md"] = _mdbook_markdown(page).encode()
    if broken and whole:
        raise InputError("\n  ".join(["some links lead nowhere:", *broken]))
    files["SUMMARY.md"] = _summary(chapters, titles).encode()
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "images").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _relink(page: BeautifulSoup, origin: Path, names: Mapping[Path, str]) -> list[str]:
    """Point links at chapters, leave the text of those to other files, and return dead ones."""
    dead = []
    for link in page.select("a[href]"):
        href = str(link["href"])
        url = urlsplit(href)
        if url.scheme or url.netloc:
            continue
        target = (origin.parent / unquote(url.path)).resolve() if url.path else origin
        if target in names:
            # JupyterLab keeps a heading's capitals in its anchor; mdBook does not.
            anchor = f"#{unquote(url.fragment).lower()}" if url.fragment else ""
            link["href"] = f"{names[target]}.html{anchor}"
        else:
            link.unwrap()
            dead += [] if target.exists() else [href]
    return dead


def _fit_narrow_screens(page: BeautifulSoup) -> None:
    """Wide tables scroll, prose in them keeps some width, and `--log` is not split at a hyphen."""
    for code in page.select(":not(pre) > code"):
        parts = OPTION.split(code.get_text())
        code.clear()
        for part in parts:
            option = page.new_tag("span", attrs={"class": "option"}, string=part)
            code.append(option if OPTION.fullmatch(part) else part)
    for cell in page.select("td"):
        if len(cell.get_text()) > PROSE_CHARACTERS:
            cell["class"] = "prose"
    for table in page.select("table"):
        table.wrap(page.new_tag("div", attrs={"class": "table-wrapper"}))


def _mdbook_markdown(page: BeautifulSoup) -> str:
    """Markdown headings, which mdBook needs for anchors and search, between blocks of HTML."""
    return "\n\n".join(_block(node) for node in page.children if str(node).strip()) + "\n"


def _block(node: PageElement) -> str:
    if not isinstance(node, Tag):
        return _inline(escape(node.get_text()))
    if node.name in HEADINGS:
        return f"{'#' * int(node.name[1])} {_inline(node.decode_contents())}"
    return node.decode().replace("\n", "&#10;")  # a blank line would end the block


def _summary(chapters: Sequence[Chapter], titles: Mapping[str, str]) -> str:
    lines = ["# Summary"]
    for part, members in groupby(chapters, key=lambda chapter: chapter.part):
        links = [f"[{_inline(titles[chapter.name])}]({chapter.name}.md)" for chapter in members]
        lines += ["", f"# {part}", *(f"- {link}" for link in links)] if part else ["", *links]
    return "\n".join(lines) + "\n"


def _inline(text: str) -> str:
    """Text that Markdown will leave as it is."""
    return text.translate({ord(mark): f"&#{ord(mark)};" for mark in "\\`*_[]{}~\n"})
