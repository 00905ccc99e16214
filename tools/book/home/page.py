"""The home page as a chapter. web/home.js picks among the answers that are written into it."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gpuplan.errors import InputError
from gpuplan.hardware.layouts import REQUEST_TOKENS
from gpuplan.readers.gpus import gpu_names, load_gpu
from tools.book.contents import Chapter
from tools.book.home.answers import STAGES, answer_for
from tools.book.home.fleets import MODELS, PEAKS_RPS, Choice, fleets_for
from tools.book.markup import markdown_html

FIRST = Choice("Llama-3.3-70B", "H100", 130)
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def home_chapter(chapters: Sequence[Chapter], root: Path, *, whole: bool) -> Chapter:
    """Only the `whole` book offers every model, so that a part of it stays quick to build."""
    models = MODELS if whole else (FIRST.model,)
    fleets = fleets_for(models)
    answers = {_key(fleet.choice): answer_for(fleet, fleets) for fleet in fleets}
    (first,) = (fleet for fleet in fleets if fleet.choice == FIRST)
    html = _TEMPLATES.get_template("page.html").render(
        models=models,
        gpus=gpu_names(),
        peaks_rps=PEAKS_RPS,
        stages=STAGES,
        first=FIRST,
        answer=answers[_key(FIRST)],
        answers=answers,
        inputs=FIRST.inputs(first.tp),
        request_tokens=REQUEST_TOKENS,
        price_date=max(load_gpu(name).price_date for name in gpu_names()),
        parts=_lessons_by_part(chapters),
        credit=_credit_html(root / "README.md"),
    )
    return Chapter("index", root / "index.html", html)


def _key(choice: Choice) -> str:
    return f"{choice.model} {choice.gpu} {choice.peak_rps}"


def _lessons_by_part(chapters: Sequence[Chapter]) -> dict[str, list[tuple[str, str, str]]]:
    """Each lesson's name, number and question, from its own title, in the order of numbers."""
    lessons = sorted((c for c in chapters if c.origin.suffix == ".ipynb"), key=lambda c: c.name)
    return {
        part: [(lesson.name, *lesson.title.partition(" · ")[::2]) for lesson in members]
        for part, members in groupby(lessons, key=lambda lesson: lesson.part)
    }


def _credit_html(readme: Path) -> str:
    text = readme.read_text(encoding="utf-8")
    if not (credit := re.search(r"^## Credit\n(.+?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)):
        raise InputError(f"{readme.name} needs a `## Credit` section, which the home page repeats")
    return markdown_html(credit[1])
