"""Which chapters the book has, and in what order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bs4 import BeautifulSoup, SoupStrainer
from nbformat import NotebookNode

from tools.book.lesson import lesson_html
from tools.book.markup import markdown_html
from tools.course import tables
from tools.course.furniture import SHEETS

TABLES, README = "regenerated-tables", "about"
LESSONS, OTHER_PAGES = "Part one: plan a fleet", "More"
# A lesson that is not named here goes under LESSONS, and a page of docs/ under OTHER_PAGES.
PARTS = {
    "": ("index", "students"),
    LESSONS: (),
    "Part two: know the machine": (
        "14_spec_sheet",
        "15_build_a_server",
        "16_reasoning_and_agents",
        "17_rent_or_reserve",
        "18_blank_page",
    ),
    "Interview practice": ("candidates", "13_interview", "formulas", "glossary"),
    "Engineers, instructors and maintainers": ("engineers", "instructors", "maintaining"),
    "The sources, checked": (TABLES, "corrections"),
    "Reference: planning": (
        "reference-logs",
        "reference-metrics",
        "reference-load-tests",
        "reference-nodes",
        "reference-node-files",
        "reference-simulator",
        "reference-split",
        "reference-plans",
        "reference-plan-files",
        "reference-plan-method",
        "reference-renting",
        "reference-accuracy",
        "reference-library",
    ),
    "Reference: the course": (
        "reference-notebooks",
        "reference-checks",
        "reference-scenarios",
        "reference-drill",
        "reference-schedules",
        "reference-grading",
        "reference-jupyterhub",
    ),
    "Reference: the project": (
        "reference-code",
        "reference-writing-lessons",
        "book",
        "performance",
    ),
    OTHER_PAGES: (),
}
TABLES_OPENING = f"""# {tables.TITLE}

The lessons compute every table on this page when the book is built, at the sources' own parameters.
`make tables` writes each as a CSV file of plain numbers, with shares as fractions.
`make tables ALPHA=1.5 FLOOR=512` uses your parameters.
"""


@dataclass(frozen=True)
class Chapter:
    name: str  # the stem of its page in the book
    origin: Path  # the file that its links are relative to, and that other chapters link to
    html: str

    @property
    def title(self) -> str:
        heading = BeautifulSoup(self.html, "html.parser", parse_only=SoupStrainer("h1")).h1
        return heading.get_text() if heading else ""

    @property
    def part(self) -> str:
        unnamed = LESSONS if self.origin.suffix == ".ipynb" else OTHER_PAGES
        return next((part for part, names in PARTS.items() if self.name in names), unnamed)


def chapters_of(notebooks: Mapping[str, NotebookNode], root: Path) -> list[Chapter]:
    """The README, each solved notebook, their tables and every page of docs/, in reading order."""
    docs = root / "docs"
    pages = {README: root / "README.md"} | {
        "-".join(path.relative_to(docs).with_suffix("").parts): path
        for path in sorted(docs.rglob("*.md"))
    }
    chapters = [Chapter(name, path, _page_html(name, path)) for name, path in pages.items()]
    chapters += [
        Chapter(stem, root / "curriculum" / f"{stem}.ipynb", lesson_html(stem, notebook))
        for stem, notebook in notebooks.items()
    ]
    regenerated = markdown_html(f"{TABLES_OPENING}\n{tables.tables_markdown(notebooks)}")
    chapters.append(Chapter(TABLES, root / "build" / "tables" / "index.html", regenerated))
    return sorted(chapters, key=_place)


def _page_html(name: str, path: Path) -> str:
    page = BeautifulSoup(markdown_html(path.read_text(encoding="utf-8")), "html.parser")
    if name == README and page.h1:
        page.h1.string = "About the project"  # its own title is the home page's
    if path.name in SHEETS:  # so that search can lead to one term or formula
        for row in page.select("tbody > tr"):
            words = re.findall(r"\w+", row.select("td")[0].get_text().lower())
            row["id"] = "-".join(["entry", *words])
    return page.decode()


def _place(chapter: Chapter) -> tuple[int, int]:
    names = PARTS[chapter.part]
    return list(PARTS).index(chapter.part), names.index(chapter.name) if names else 0
