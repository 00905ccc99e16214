"""The token check and the GPU-seconds check, as tables and on the sliders."""

import pandas as pd

from gpuplan.lengths import CONTEXT_LIMIT_TOKENS, LESSON_OUTPUTS, Pareto
from gpuplan.lessons._example_fleet import SIZING
from gpuplan.lessons.the_plan import example
from gpuplan.plan.cross_check import cross_check, token_check
from gpuplan.plan.fleet import Plan
from gpuplan.plan.serving import stretched
from gpuplan.plots import colours
from gpuplan.published import Claim
from gpuplan.widgets.marks import Bar, Frame, Level, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table, beside_published
from gpuplan.worked_example import CAPACITY_RPS, OUTPUT_MEAN_TOKENS, PEAK_RPS

UNROUNDED_PEAK_RPS = 2_400_000 * 0.14 / 3600 * 1.4
TEMPTING_FAULT = ("queueing_wall", "That fault also needs users who are waiting.")
TEMPTING_RATIO = (1.13, "That doubles the demand, but the check's supply uses the same length.")


def beside_the_source() -> Table:
    tokens = cross_check(example()).tokens
    factors = tokens.utilization * tokens.redundancy * tokens.headroom
    unrounded = cross_check(example(peak_rps=UNROUNDED_PEAK_RPS)).tokens.ratio
    return beside_published(
        "lesson_cross_check",
        [
            Claim("Supply (output tokens/s)", "94,080", tokens.supply_tokens_per_s),
            Claim("Demand (output tokens/s)", "41,600", tokens.demand_tokens_per_s),
            Claim(f"Ratio, at {PEAK_RPS} requests/s", "2.26", tokens.ratio),
            Claim(
                "Ratio, at the unrounded peak",
                "2.26",
                unrounded,
                corrected="2.25",
                why=f"its inputs give {UNROUNDED_PEAK_RPS:.2f} requests/s",
            ),
            Claim(
                "Product of the factors",
                "1.99",
                factors,
                corrected="1.98",
                why="16 / 15 was rounded to 1.07",
            ),
        ],
        source="formula",
        caption="Published figures are from PidokuInfra's lesson “Capacity Planning”.",
    )


def token_ratio(output_mean_tokens: float) -> float:
    """The worked example's token check, with another mean output."""
    outputs = stretched(LESSON_OUTPUTS, output_mean_tokens / LESSON_OUTPUTS.mean)
    return cross_check(example(outputs=outputs)).tokens.ratio


def errors_caught() -> Table:
    """The worked example with one error at a time, under both checks."""
    plan = example()
    serving = plan.inputs.serving
    headroom_twice = example(headroom=plan.headroom**2).nodes
    cases = {
        "None": plan,
        "Headroom counted twice": plan,
        "Outputs are twice as long": example(outputs=stretched(serving.outputs, 2)),
        "Prompts are twice as long": example(prompts=stretched(serving.prompts, 2)),
        "Capacity of 28: the test reached two nodes": Plan(plan.inputs, 28),
        "Capacity of 18: the node nearly flat out": Plan(plan.inputs, 18),
    }
    rows = []
    for error, case in cases.items():
        nodes = headroom_twice if "counted twice" in error else case.nodes
        tokens = token_check(
            nodes,
            peak_rps=case.inputs.peak_rps,
            capacity_rps=case.capacity_rps,
            output_mean_tokens=case.inputs.serving.outputs.mean,
            utilization=case.inputs.utilization,
            scheme=case.inputs.scheme,
            headroom=case.headroom,
        )
        left_over, busy = tokens.rounding * tokens.unexplained, cross_check(case).work.busy
        rows.append((error, nodes, tokens.ratio, left_over, tokens.unexplained, busy))
    return Table(
        pd.DataFrame(rows, columns=["Error", "Nodes", "Ratio", "Left over", "Unexplained", "Busy"]),
        source="formula, on a fitted node",
        caption="The node's two speeds change with the lengths, and are worked out again for each "
        "row.",
        formats=dict.fromkeys(("Ratio", "Left over", "Unexplained"), "{:.2f}") | {"Busy": "{:.0%}"},
    )


def plan_sheet(plan: Plan) -> Table:
    """All that the two checks need to know of a plan."""
    given, sizing, work = plan.inputs, plan.sizing, cross_check(plan).work
    prompt, output, gpus = (
        given.serving.prompts.mean,
        given.serving.outputs.mean,
        given.gpus_per_node,
    )
    rows = {
        "Today's peak (requests/s)": f"{given.peak_rps:.1f}",
        "Capacity of a node (requests/s)": f"{plan.capacity_rps:.2f}",
        "Target utilization": f"{given.utilization:.3f}",
        "Headroom": f"{plan.headroom:.3f}",
        "Nodes at the target utilization": f"{sizing.at_utilization}",
        "Nodes with spares": f"{sizing.with_spares}",
        "Nodes planned": f"{plan.nodes}",
        "GPUs in a node": f"{gpus}",
        "Mean prompt (tokens)": f"{prompt:,.0f}",
        "Mean output (tokens)": f"{output:,.0f}",
        "A node's prefill (tokens/s)": f"{gpus * prompt / work.prefill_gpu_s:,.0f}",
        "A node's decode (tokens/s)": f"{gpus * output / work.decode_gpu_s:,.0f}",
    }
    return Table(
        pd.DataFrame(rows.items(), columns=["Figure", "Value"]),
        source="assumed and formula",
        caption="The two speeds come from the node's step times. The speed of decode is for as "
        "many requests at once as the SLO allows.",
    )


def sliders(alpha: float, floor: float) -> Sliders:
    return Sliders(
        _time_frame,
        x=Scale.of("Prefill", "Decode", "Both"),
        y=Scale("GPU-seconds for a mean request", 0, 1.5),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice(
                "output_tokens", "Mean output (tokens)", (160, 320, 480, 640), OUTPUT_MEAN_TOKENS
            )
        ],
        source="formula, on a fitted node",
        caption=f"The plan stays at {SIZING.nodes} nodes and {CAPACITY_RPS} requests/s while the "
        "true lengths move. The mean prompt follows α and the floor, under a context limit of "
        f"{CONTEXT_LIMIT_TOKENS:,} tokens.",
    )


def _time_frame(alpha: float, floor: float, output_tokens: float) -> Frame:
    prompts = Pareto(alpha, floor, CONTEXT_LIMIT_TOKENS)
    outputs = stretched(LESSON_OUTPUTS, output_tokens / LESSON_OUTPUTS.mean)
    checked = cross_check(example(prompts=prompts, outputs=outputs))
    work = checked.work
    bars = (
        (work.prefill_gpu_s, colours.PROMPT),
        (work.decode_gpu_s, colours.OUTPUT),
        (work.gpu_s, colours.LIMIT if work.busy > 1 else colours.REFERENCE),
    )
    return Frame(
        title=f"The plan asks for {work.busy:.0%} of a node's time",
        marks=[
            *(Bar(n, gpu_s, f"{gpu_s:.2f}", colour) for n, (gpu_s, colour) in enumerate(bars)),
            Level(work.allowed_gpu_s, "Time available"),
        ],
        note=f"The mean prompt is {prompts.mean:,.0f} tokens. The token check still gives "
        f"{checked.tokens.ratio:.2f}, with nothing unexplained.",
    )
