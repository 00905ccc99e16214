"""The plan document. The template gives the Markdown, and the HTML is that Markdown, rendered."""

import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from gpuplan.plan import proof
from gpuplan.plan.decision import Decision
from gpuplan.plan.fleet import Plan
from gpuplan.plan.study import Study, study
from gpuplan.report.decision import as_options, decision_lines, hardware
from gpuplan.report.purchase import purchase_section
from gpuplan.report.splitting import SPLIT_FILTERS
from gpuplan.report.stakes import things_to_know
from gpuplan.report.wording import TEMPLATE_FILTERS
from gpuplan.report.workings import input_rows, step_rows
from gpuplan.traffic.measured import spell_duration

if TYPE_CHECKING:
    from gpuplan.plots.style import Plot

# An underscore inside a word is plain text already.
MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARK = re.compile(r"^(\d+(?=[.)] )|(?=[-+][ -]))")


@dataclass(frozen=True, repr=False)
class Document:
    title: str
    markdown: str
    figures: dict[str, bytes]  # PNGs, by the path that the Markdown gives

    @property
    def body(self) -> str:
        """HTML with its figures inside it."""
        parser = MarkdownIt("commonmark", {"html": False}).enable("table")
        body = parser.render(self.markdown)
        for path, png in self.figures.items():
            inline = f"data:image/png;base64,{b64encode(png).decode()}"
            body = body.replace(f'<img src="{path}"', f'<img src="{inline}"')
        return body

    @property
    def html(self) -> str:
        """One page that needs no other file."""
        page = _templates(autoescape=True).get_template("page.html")
        return page.render(title=self.title, body=self.body)

    def files(self) -> dict[str, bytes]:
        return {"plan.md": self.markdown.encode(), "plan.html": self.html.encode(), **self.figures}


def as_text(value: object) -> str:
    """One line of Markdown that shows `value` as it is.

    >>> print(as_text("1. a|b <i> *c* snake_case"))
    1\\. a\\|b \\<i\\> \\*c\\* snake_case
    """
    text = MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", str(value)))
    return LIST_MARK.sub(r"\1\\", text)


def write_up(decision: Decision, record: str = "") -> Document:
    """Study a decision and report it. `record` names the plan file saved beside the document."""
    case, schedule = decision.case, decision.schedule
    with ThreadPoolExecutor(1) as pool:  # simulate while the first figures are drawn
        pending = pool.submit(study, decision) if schedule else None
        plots = _first_plots(decision)
        figures = {name: plot.png() for name, plot in plots.items()}
    found = pending and pending.result()
    if schedule and found:
        later = _study_plots(schedule.sized, found)
        plots, figures = plots | later, figures | {name: plot.png() for name, plot in later.items()}
    templates = _templates(finalize=as_text)
    templates.filters |= {f.__name__: f for f in (*TEMPLATE_FILTERS, spell_duration, as_options)}
    templates.filters |= {"fmt": format} | {f.__name__: f for f in SPLIT_FILTERS}
    markdown = templates.get_template("plan.md").render(
        decision=decision,
        case=case,
        record=record,
        schedule=schedule,
        study=found,
        plots=plots,
        lines=decision_lines(decision),
        hardware=hardware(decision),
        things=things_to_know(decision, found) if found else [],
        rows=input_rows(decision),
        steps=step_rows(schedule.sized) if schedule else [],
        paying=purchase_section(decision),
        trial=proof,
    )
    markdown = re.sub(r"\n{3,}", "\n\n", markdown).strip() + "\n"
    return Document(case.title, markdown, {f"figures/{n}.png": png for n, png in figures.items()})


def _first_plots(decision: Decision) -> dict[str, "Plot"]:
    from gpuplan.plots import plan as draw  # imported while the simulator runs
    from gpuplan.plots.purchase import reserved_and_rented

    case = decision.case
    plots = {"lengths": draw.lengths(case.inputs.serving, case.origins["prompts"].basis)}
    if decision.schedule:
        plots["timeline"] = draw.timeline(decision.schedule)
    if decision.purchase and decision.purchase.renting:
        plots["purchase"] = reserved_and_rented(
            decision.purchase.renting, decision.purchase.planned_nodes
        )
    hours = [
        rate for rate in (case.traffic and case.traffic.rate_by_hour_rps) or () if rate is not None
    ]
    return plots | ({"hours": draw.daily_profile(hours)} if len(hours) == 24 else {})


def _study_plots(plan: Plan, found: Study) -> dict[str, "Plot"]:
    from gpuplan.plots import plan as draw

    plots = {"tornado": draw.tornado(found.sensitivity, plan.nodes)}
    return plots | ({} if found.levers is None else {"levers": draw.lever_bars(found.levers)})


def _templates(**options: Any) -> Environment:
    return Environment(
        loader=PackageLoader("gpuplan.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
