"""The last step of `make book`: the search index, read from the pages that mdBook wrote."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bs4 import BeautifulSoup, SoupStrainer, Tag

from tools.course.layout import BUILD

INDEX = "search-index.js"
HEADINGS = ("h1", "h2", "h3")
NOT_PROSE = (
    "script, style, template, svg, button, select, textarea, [hidden], "
    ".screen-only, .sliders, .node-view, .sizer"
)
INLINE = {"a", "b", "code", "em", "i", "span", "strong", "sub"}  # any other tag ends a word
FUNCTION = re.compile(r"^def (\w+)\(", re.MULTILINE)
SYMBOL = re.compile(r"written ([α-ω])")
GLOSSARY = "glossary.html"


@dataclass(frozen=True)
class Entry:
    """A section, or a row of the glossary or the formula sheet."""

    url: str
    page: str
    title: str
    text: str  # all that a preview may show
    folded: str  # only the words of its folds, sorted, so that no answer can be read from them
    taught: list[str]  # the terms, symbols and functions that it defines


def write_index(book: Path) -> None:
    """The glossary comes first and the lessons next, as they do among entries that teach a term."""
    paths = sorted(book.glob("*.html"), key=lambda path: (path.name != GLOSSARY, path.name))
    pages = {path.name: _main(path) for path in paths}
    teachers = list(_teachers(pages[GLOSSARY]))
    entries = {name: list(_entries(name, main)) for name, main in pages.items() if main.h1}
    for term, lesson in teachers:
        mention = re.compile(rf"(?<!\w){re.escape(term)}s?(?!\w)", re.IGNORECASE)
        sections = entries.get(lesson, [])
        if not any(mention.fullmatch(each) for entry in sections for each in entry.taught):
            for first in [entry for entry in sections if mention.search(entry.text)][:1]:
                first.taught.append(term)
    rows = [asdict(entry) for page in entries.values() for entry in page]
    listed = json.dumps(rows, ensure_ascii=False, separators=(",", ":"))
    (book / INDEX).write_text(f"window.searchEntries = {listed};\n", encoding="utf-8")


def _main(path: Path) -> Tag:
    html = path.read_text(encoding="utf-8")
    page = BeautifulSoup(html, "html.parser", parse_only=SoupStrainer("main"))
    for element in page.select(NOT_PROSE):
        element.extract()
    return page.main or page


def _teachers(glossary: Tag) -> Iterator[tuple[str, str]]:
    """Each term, and the page of the lesson that the glossary gives for it."""
    for row in glossary.select("tr[id]"):
        term, *_, lesson = row.select("td")
        for link in lesson.select("a"):
            yield from ((name, str(link["href"])) for name in _names(term))
        lesson.extract()  # a bare number would only puzzle in a preview


def _names(term: Tag) -> list[str]:
    """Such as "Percentile", "p50" and "p95", for "Percentile (p50, p95)"."""
    return [name.strip() for name in re.split(r"[,()]", _text([term])) if name.strip()]


def _entries(name: str, main: Tag) -> Iterator[Entry]:
    page = _text(main.select("h1"))

    def entry(anchor: Tag, title: str, body: Sequence[Tag], taught: list[str]) -> Entry:
        folded = _text([fold.extract() for fold in _outer_folds(body)])
        shown = [element for element in body if element.name != "details"]
        words = " ".join(sorted(set(folded.lower().split())))
        url = name if anchor is main.h1 else f"{name}#{anchor['id']}"
        text = _text(shown)
        return Entry(url, page, title, text, words, taught + SYMBOL.findall(text))

    for row in main.select("tr[id]"):
        term, *cells = row.extract().select("td")
        yield entry(row, _text([term]), cells, _names(term))
    for heading, *body in _sections(main):
        yield entry(heading, _text([heading]), body, _taught(body))


def _sections(main: Tag) -> list[list[Tag]]:
    """Each heading, with the elements between it and the next."""
    sections: list[list[Tag]] = []
    for element in main.find_all(recursive=False):
        if element.name in HEADINGS:
            sections.append([])
        if sections:
            sections[-1].append(element)
    return sections


def _outer_folds(body: Sequence[Tag]) -> list[Tag]:
    folds = [fold for element in body for fold in (element, *element.select("details"))]
    return [fold for fold in folds if fold.name == "details" and not fold.find_parent("details")]


def _taught(body: Sequence[Tag]) -> list[str]:
    bold = [_text([each]) for element in body for each in element.select(":not(td) > strong")]
    code = [each.get_text() for element in body for each in element.select("code")]
    # A phrase that ends in a stop opens a paragraph, as "Predict." does, and is not a term.
    return [term for term in bold if term[-1:] not in ".:?"] + FUNCTION.findall("\n".join(code))


def _text(elements: Sequence[Tag]) -> str:
    return " ".join(" ".join(map(_spaced, elements)).split()).removesuffix(" ·")


def _spaced(element: Tag) -> str:
    inside = "".join(
        _spaced(child) if isinstance(child, Tag) else child.get_text() for child in element.children
    )
    if element.name == "sup":
        return f"^({inside})"
    if element.name in ("td", "th") and inside.strip():
        return f" {inside} · "
    return inside if element.name in INLINE else f" {inside} "


if __name__ == "__main__":
    write_index(BUILD / "book")
