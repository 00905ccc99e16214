"""Solves the capstone for many ids, and takes each wrong turn: `python -m tools.capstone 200`.

The solver is lesson 18's own worked solution. It is given only what a student is: the facts are
read from the words of the brief, and the traffic from the log.
"""

import ast
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from autograder.capstone.brief import commission_notes
from autograder.capstone.commission import commission_for
from autograder.capstone.replay import Layout, Order, cheapest, cheapest_for, layouts_of
from autograder.capstone.review import SHARE_BY_COST, review
from autograder.capstone.traffic import MEAN_SHARE, Load, heavy_stretch, rush, unseen_loads
from gpuplan.hardware.layouts import obstacle
from gpuplan.slo import SLO
from tools.course.layout import SOLUTIONS


def facts_in(brief: str) -> dict[str, Any]:
    """The values of the worked solution's first lines."""

    def number(pattern: str) -> float:
        return float(re.findall(pattern.replace("#", r"([\d.]+)"), brief)[0])

    prices = re.findall(r"^\| (\w+) \| [\d.]+ GB \| ([\d,]+) \|$", brief, re.MULTILINE)
    return {
        "model": re.findall(r"`(.+?)`", brief)[0],
        "prices_usd": {gpu: int(usd.replace(",", "")) for gpu, usd in prices},
        "precisions": ["bf16", "fp8"] if "could not tell FP8" in brief else ["bf16"],
        "slo": SLO(
            ttft_ms=1000 * number("within # seconds"),
            itl_ms=1000 / number("at # tokens a second"),
            goodput=number("#% of answers") / 100,
        ),
        "one_in": number("one request in #"),
        "growth_per_month": number("growing by #%") / 100,
        "bad_day": number("came in #% above") / 100,
        "lead_time_weeks": number("serving # weeks"),
        "months_to_next_order": number("# months from today"),
    }


def solved(student_id: str) -> dict[str, Any]:
    facts = facts_in(commission_notes(student_id).text)
    namespace = {"STUDENT_ID": student_id, **facts}
    exec(_solver(tuple(facts)), namespace)
    return namespace["my_order"]()


@cache
def _solver(facts: tuple[str, ...]) -> str:
    """The lesson's imports and its answer, without the lines that state the blank id's facts."""
    lesson = ast.parse((SOLUTIONS / "18_blank_page.py").read_text(encoding="utf-8"))
    (answer,) = (s for s in lesson.body if isinstance(s, ast.FunctionDef))
    answer.body = [
        line
        for line in answer.body
        if not (
            isinstance(line, ast.Assign)
            and ast.unparse(line.targets[0]).strip("(").startswith(facts)
        )
    ]
    imports = [s for s in lesson.body if isinstance(s, ast.Import | ast.ImportFrom)]
    return "\n".join(map(ast.unparse, [*imports, answer]))


def wrong_turns(student_id: str) -> Iterator[tuple[str, str, Order]]:
    """Each slip alone in an otherwise perfect plan, with the finding that should name it."""
    commission = commission_for(student_id)
    best, hardest = cheapest_for(commission), unseen_loads(commission)[0]
    layout, growth, bad_day = best.layout, commission.growth, 1 + commission.worst_overshoot
    lead_time_only = replace(commission, months_to_next_order=0).growth
    loads = {
        "sample not scaled up": (
            "far too small",
            heavy_stretch(commission, growth * bad_day / commission.sampled_one_in),
        ),
        "the day's mean rate": ("sized for a mean rate", rush(commission, MEAN_SHARE * growth)),
        "the busiest stretch": ("missed the heaviest stretch", rush(commission, growth * bad_day)),
        "no growth": ("too little growth", heavy_stretch(commission, bad_day)),
        "growth over the lead time": (
            "too little growth",
            heavy_stretch(commission, lead_time_only),
        ),
        "no bad day": ("no room for a bad day", heavy_stretch(commission, growth)),
        "70% on top": ("padded", heavy_stretch(commission, growth * bad_day / 0.7)),
        "rush rate, heavy lengths": (
            "padded",
            Load(commission.rush_rps * growth * bad_day, hardest.mix),
        ),
    }
    for slip, (finding, load) in loads.items():
        yield slip, finding, cheapest([layout], [load]) or best
    yield "no spare", "no spare", replace(best, nodes=best.nodes - 1)
    if layout.tp > 1:
        yield "GPUs for nodes", "counted GPUs as nodes", replace(best, nodes=best.nodes * layout.tp)
    if not commission.fp8_allowed:
        yield "FP8", "precision ruled out", replace(best, layout=replace(layout, precision="fp8"))
    smallest = replace(layout, gpu="H100", tp=1)
    if obstacle(smallest.deployment):
        yield "one H100", "does not fit", replace(best, layout=smallest)
    limits: dict[tuple[str, str], Callable[[Layout], bool]] = {
        ("eight to a node", "wrong size of node"): lambda o: o == replace(layout, tp=8),
        ("bf16", "wrong precision"): lambda o: (o.gpu, o.precision) == (layout.gpu, "bf16"),
        ("the newest GPU", "wrong GPU"): lambda o: o.gpu == "B200",
        ("the cheapest GPU", "wrong GPU"): lambda o: o.gpu == "H100",
    }
    for (slip, finding), allowed in limits.items():
        order = cheapest(filter(allowed, layouts_of(commission)))
        if order and order.usd_per_month > min(SHARE_BY_COST) * best.usd_per_month:
            yield slip, finding, order


def main(ids: int) -> None:
    shares: Counter[float] = Counter()
    named: dict[str, Counter[str]] = {}
    for student_id in (f"student{number}" for number in range(ids)):
        shares[review(solved(student_id), student_id).share] += 1
        for slip, finding, order in wrong_turns(student_id):
            grade = review(order.as_answer(), student_id)
            found = [each.name for each in grade.findings] or ["nothing"]
            named.setdefault(slip, Counter())["named" if finding in found else found[0]] += 1
    print(f"The worked solution's share of the points, over {ids} ids: {dict(shares)}")
    for slip, outcomes in named.items():
        print(f"{slip}: {dict(outcomes)}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
