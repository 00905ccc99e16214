"""What the levers do to the fleet."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, PLANNING_PROMPTS, Pareto
from gpuplan.lessons._example_fleet import FITTED, OUTPUTS, SLIDER_CAPTION
from gpuplan.plan.fleet import Plan
from gpuplan.plan.levers import lever_table
from gpuplan.plan.serving import LEVER_NAMES, LEVERS, ROWS, Lever, levers_name
from gpuplan.plots import colours
from gpuplan.plots.plan import NO_FLEET
from gpuplan.plots.style import Plot, new_axes
from gpuplan.readers.plans import lesson_inputs
from gpuplan.simulator.arrivals import random_arrivals
from gpuplan.simulator.serving import simulate
from gpuplan.widgets.marks import Bar, Frame, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table
from gpuplan.worked_example import CAPACITY_RPS

ADDED: dict[str, set[Lever]] = {
    "FP8": {"fp8"},
    "prefix caching": {"prefix_caching"},
    "FP8 and caching": {"fp8", "prefix_caching"},
}
LONG_STALL_MS = 200
TEMPTING_GPUS = (200, "That assumes that chunking makes a node faster, but it removes no work.")
TEMPTING_SAVING = (112, "That adds the two savings, but a GPU can be saved only once.")


def example_plan() -> Plan:
    """The worked example, on the lengths that every lesson's sliders start from."""
    prompts = PLANNING_PROMPTS.capped(CONTEXT_LIMIT_TOKENS)
    inputs = lesson_inputs().varied(prompts=prompts, outputs=OUTPUTS, baseline=None)
    return Plan(inputs, CAPACITY_RPS)


def plan_with(plan: Plan, *levers: Lever) -> Plan:
    """The plan with just these levers on, for a plan that has a fleet either way."""
    varied = plan.what_if(levers=set(levers))
    assert varied
    return varied


def chunking(plan: Plan, rng: Generator) -> Table:
    """One node at the planned capacity, with and without chunking, on the same requests."""
    serving = plan.inputs.serving
    requests = serving.lengths().assign(arrival_s=random_arrivals(rng, plan.capacity_rps, ROWS))
    rows = []
    for chunked in (False, True):
        served = simulate(requests, serving.node.variant(chunked_prefill=chunked))
        rows.append(
            {
                "Chunked prefill": "on" if chunked else "off",
                "p95 TTFT (ms)": served["ttft_ms"].quantile(0.95),
                "p95 ITL (ms)": served["itl_ms"].quantile(0.95),
                "Longest stall (ms)": served["max_itl_ms"].max(),
                f"Stalled over {LONG_STALL_MS} ms": (served["max_itl_ms"] > LONG_STALL_MS).mean(),
            }
        )
    table = pd.DataFrame(rows)
    formats = dict.fromkeys(table.columns, "{:,.0f}") | {table.columns[-1]: "{:.0%}"}
    caption = f"One node at {plan.capacity_rps:g} requests/s, serving {ROWS:,} requests. {FITTED}"
    return Table(table, "simulated", caption, formats)


def combinations(plan: Plan) -> Table:
    """All eight combinations, in GPUs and dollars a year."""
    table = lever_table(plan)
    rows = {
        "Levers": table.index + np.where(table["planned"], " (planned)", ""),
        "Capacity (requests/s)": table["capacity_rps"],
        "GPUs": table["gpus"],
        "GPUs saved, against no levers": table["gpus_saved"],
        "Dollars a year for those": table["usd_saved_per_year"],
        "GPUs saved, against the plan": plan.gpus - table["gpus"].replace(np.inf, np.nan),
    }
    serving = plan.inputs.serving
    fp8 = f"is assumed to make steps {serving.fp8_speedup:g} times as fast"
    return Table(
        pd.DataFrame(rows),
        "simulated",
        f"A negative saving is a loss. A GPU costs ${plan.inputs.usd_per_gpu_hour:,.2f} an hour. "
        f"The hit rate is {serving.hit_rate:.0%}, and FP8 "
        f"{'uses measured step times' if serving.fp8_node else fp8}.",
        dict.fromkeys(rows, "{:,.0f}") | {"Capacity (requests/s)": "{:.1f}"},
    )


def worth(plan: Plan) -> pd.DataFrame:
    """GPUs that each lever saves as the `first` to be turned on, and as the `last`."""
    gpus = lever_table(plan)["gpus"]

    def saved(lever: Lever, others: set[Lever]) -> float:
        return float(gpus[levers_name(others - {lever})] - gpus[levers_name(others | {lever})])

    rows = {
        name: (saved(lever, set()), saved(lever, {*LEVERS})) for lever, name in LEVER_NAMES.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["first", "last"])


def first_and_last(plan: Plan) -> Plot:
    saved = worth(plan)
    title = "FP8 saves {:.0f} GPUs as the first lever and {:.0f} as the last".format(
        *saved.loc["FP8"]
    )
    figure, axes = new_axes(title, "", "GPUs saved", 3.3)
    for column, shift, colour in ("first", -0.19, colours.FLEET), ("last", 0.19, colours.SKY):
        bars = axes.bar(np.arange(len(saved)) + shift, saved[column], 0.36, color=colour)
        axes.bar_label(bars, [f"{column}\n{gpus:.0f}" for gpus in saved[column]], padding=3)
    axes.axhline(0, color=colours.INK, linewidth=1)
    axes.set_xticks(range(len(saved)), saved.index)
    axes.margins(y=0.25)
    axes.grid(axis="x", visible=False)
    pairs = "; ".join(
        f"{name} {row['first']:.0f} and {row['last']:.0f}" for name, row in saved.iterrows()
    )
    caption = "“First” is with the other two levers off, and “last” is with both of them on."
    return Plot(figure, "simulated", caption, f"Bar chart of GPUs saved, first and last: {pairs}.")


def sliders(alpha: float, floor: float) -> Sliders:
    plan = example_plan()

    def view(alpha: float, floor: float, added: str, hit_percent: float) -> Frame:
        prompts = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS)
        levers = plan.inputs.serving.levers | ADDED[added]
        after = plan.what_if(prompts=prompts, levers=levers, hit_rate=hit_percent / 100)
        return _saving_frame(plan.what_if(prompts=prompts), after, added, prompts)

    return Sliders(
        view,
        x=Scale.of("The plan", "With the levers added"),
        y=Scale("GPUs needed", 0, 400),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice("added", "Levers added", list(ADDED), "prefix caching"),
            Choice("hit_percent", "Hit rate (%)", (10, 30, 50, 70, 90), 30),
        ],
        source="simulated",
        caption=f"Both bars have chunked prefill on. {SLIDER_CAPTION} FP8's speedup and the price "
        "are assumed.",
    )


def _saving_frame(before: Plan | None, after: Plan | None, added: str, prompts: Pareto) -> Frame:
    if before and after:
        usd = 12 * (before.usd_per_month - after.usd_per_month)
        change = f"{abs(before.gpus - after.gpus):,} GPUs, or ${abs(usd):,.0f} a year"
        outcome = f"{'saves' if usd > 0 else 'costs'} {change}" if usd else "saves nothing"
    elif after:
        outcome = "meets an SLO that no fleet could meet before"
    else:
        outcome = "leaves no fleet that can meet the SLO"
    bars = [
        Bar(n, plan.gpus if plan else 0, f"{plan.gpus:,}" if plan else NO_FLEET, colour, 0, 0.5)
        for n, (plan, colour) in enumerate([(before, colours.REFERENCE), (after, colours.FLEET)])
    ]
    rates = [plan.capacity_rps if plan else 0 for plan in (before, after)]
    note = "One node's capacity goes from {:.3g} to {:.3g} requests/s.".format(*rates)
    return Frame(
        f"Adding {added} {outcome}", bars, f"The mean prompt is {prompts.mean:,.0f} tokens. {note}"
    )
