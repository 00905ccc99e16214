"""A plan document inside a lesson: its first screen, with each later section folded away."""

import re
from dataclasses import dataclass

from gpuplan.report.document import Document

HEADING = re.compile(r"<h([1-3])>(.*?)</h\1>")
SECTION = re.compile(r"<h2>(\d\. .*?)</h2>")


@dataclass(frozen=True, repr=False)
class FoldedPlan:
    document: Document

    def _repr_html_(self) -> str:
        body = self.document.body.replace("<img ", '<img style="width:100%" ')
        opening, *rest = SECTION.split(body)
        first_screen, _, terms = opening.partition("<hr />")
        sections = zip(["Terms", *rest[::2]], [HEADING.sub("", terms), *rest[1::2]], strict=True)
        folded = "".join(
            f"<details><summary><b>{name}</b></summary>{text}</details>" for name, text in sections
        )
        # Real headings would join the lesson's table of contents, and prices are not formulas.
        page = HEADING.sub(r"<p><b>\2</b></p>", first_screen + folded)
        return (
            '<div class="folded-plan tex2jax_ignore mathjax_ignore" style="max-width:700px;'
            f'overflow-x:auto;border:1px solid #999;padding:0.5em 1em">{page}</div>'
        )

    def __repr__(self) -> str:
        return self.document.title
