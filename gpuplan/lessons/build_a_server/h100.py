"""A student's scheduler replays the runs that we measured on an H100."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuplan.lessons.build_a_server.schedules import (
    Requests,
    Scheduler,
    course_scheduler,
    schedule_of,
    theirs_or_ours,
)
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, format_ticks, label_point, new_axes
from gpuplan.readers.h100 import MeasuredRun, h100_runs, h100_steps
from gpuplan.readers.nodes import load_node
from gpuplan.scheduling import Schedule, Work
from gpuplan.slo import itl_ms
from gpuplan.widgets.tables import Table

CORNER_TOKENS = 256  # where the timed steps turn upwards
MOST_STEPS = 20_000  # no run needs a third of this
OVERLOAD = "bf16_lesson_28_2048"


class Costs(NamedTuple):
    """The parts of a step's time, in ms."""

    fixed: float
    early_token: float
    late_token: float
    cached_token: float
    pair: float


@cache
def fitted_costs() -> Costs:
    """Least squares on the relative error of our timed steps. It sees none of the runs."""
    steps = h100_steps("bf16")
    tokens = steps.decode_requests + steps.prefill_tokens
    early = np.minimum(tokens, CORNER_TOKENS)
    pairs = steps.prefill_tokens * (steps.prefill_cached_tokens + steps.prefill_tokens / 2)
    ones = np.ones(len(steps))
    amounts = np.column_stack([ones, early, tokens - early, steps.decode_context_tokens, pairs])
    costs = np.linalg.lstsq(amounts / steps[["step_ms"]].to_numpy(), ones, rcond=None)[0]
    return Costs(*costs.tolist())


def step_costs() -> Table:
    costs = fitted_costs()
    rows = [
        ("Every step, mostly to read the weights", costs.fixed),
        (f"Each of a step's first {CORNER_TOKENS} tokens", costs.early_token),
        ("Each further token", costs.late_token),
        ("Decodes looking back at 1,000 earlier tokens", 1e3 * costs.cached_token),
        ("1,000 prompt tokens, each looking back at 1,000", 1e6 * costs.pair),
    ]
    return Table(
        pd.DataFrame(rows, columns=["What takes time", "ms"]),
        source="estimated",
        caption=f"Fitted to {len(h100_steps('bf16'))} single steps that we timed on one H100, with "
        "a model of Llama 3.1 8B's shape and 16-bit weights.",
    )


class H100:
    """Times each step that it is given. Like a real GPU, it remembers what it has cached."""

    def __init__(self, requests: Requests) -> None:
        self.prompt_tokens = requests.prompt_tokens
        self.done_tokens = [0] * len(requests.prompt_tokens)
        self.costs = fitted_costs()

    def run_step(self, work: Work) -> float:
        cached_tokens = pairs = 0.0
        for request, tokens in work.items():
            done = self.done_tokens[request]
            if done < self.prompt_tokens[request]:
                pairs += tokens * (done + tokens / 2)
            else:
                cached_tokens += tokens * done
            self.done_tokens[request] = done + tokens
        total, costs = sum(work.values()), self.costs
        early = min(total, CORNER_TOKENS)
        tokens_ms = costs.early_token * early + costs.late_token * (total - early)
        return costs.fixed + tokens_ms + costs.cached_token * cached_tokens + costs.pair * pairs


def latencies(schedule: Schedule, requests: Requests) -> pd.DataFrame:
    """What each request would have seen, under the names that the measured runs use."""
    gpu = H100(requests)
    times_ms: list[list[float]] = [[] for _ in requests.arrival_ms]
    for start_ms, work in schedule:
        end_ms = start_ms + gpu.run_step(work)
        for request, tokens in work.items():
            if tokens and gpu.done_tokens[request] >= requests.prompt_tokens[request]:
                times_ms[request].append(end_ms)
    arrival_ms = np.array(requests.arrival_ms)
    return pd.DataFrame(
        {
            "output_tokens": requests.output_tokens,
            "ttft_ms": [times[0] for times in times_ms] - arrival_ms,
            "e2e_ms": [times[-1] for times in times_ms] - arrival_ms,
            "max_itl_ms": [np.diff(times).max(initial=0) for times in times_ms],
        }
    )


def predicted(scheduler: Scheduler, run: MeasuredRun) -> pd.DataFrame:
    node, table = load_node("h100-8b-bf16"), run.requests
    requests = Requests(
        (1000 * table.arrival_s).tolist(),
        table.prompt_tokens.tolist(),
        table.output_tokens.tolist(),
    )
    limits = node.max_running, run.token_budget, node.kv_blocks * node.block_tokens
    schedule = schedule_of(scheduler, requests, H100(requests).run_step, limits, MOST_STEPS)
    return latencies(schedule, requests)


@dataclass(frozen=True)
class Replays:
    """Each measured run, and its prediction under the same name."""

    runs: dict[str, MeasuredRun]
    predictions: dict[str, pd.DataFrame]
    whose: str

    def figures(self) -> pd.DataFrame:
        """A row for each run: its figures as measured, and the error of each prediction."""
        rows = {}
        for name, run in self.runs.items():
            real, ours = _figures(run.requests), _figures(self.predictions[name])
            rows[name] = real | {f"{key}_error": ours[key] / real[key] - 1 for key in real}
        return pd.DataFrame.from_dict(rows, orient="index")

    @property
    def median_error_percent(self) -> float:
        return 100 * float(self.figures().itl_ms_error.abs().median())


def _figures(served: pd.DataFrame) -> dict[str, float]:
    return {
        "ttft_ms": float(np.percentile(served.ttft_ms, 95)),
        "itl_ms": float(np.percentile(itl_ms(served), 95)),
        "stall_ms": float(served.max_itl_ms.max()),
    }


def replays(scheduler: Scheduler) -> Replays:
    ordered = sorted(h100_runs("bf16"), key=lambda run: ("pareto" in run.name, _rate_rps(run)))
    runs = {run.name: run for run in ordered}
    predictions, whose = theirs_or_ours(
        lambda each: {name: predicted(each, run) for name, run in runs.items()},
        scheduler,
        course_scheduler(),
    )
    return Replays(runs, predictions, whose)


def _rate_rps(run: MeasuredRun) -> int:
    return int(run.name.split("_")[2])


def errors(replayed: Replays) -> Table:
    figures, runs = replayed.figures(), replayed.runs.values()
    rows = pd.DataFrame(
        {
            "Requests/s": [_rate_rps(run) for run in runs],
            "Budget": [run.token_budget for run in runs],
        }
    )
    headings = {"ttft_ms": "p95 TTFT", "itl_ms": "p95 ITL", "stall_ms": "Longest stall"}
    for key, heading in headings.items():
        pairs = zip(figures[key], figures[f"{key}_error"], strict=True)
        rows[heading] = [f"{real:,.0f} ({error:+z.0%})" for real, error in pairs]
    return Table(
        rows,
        source="measured and simulated",
        caption="Measured times in ms, with the prediction's error in brackets: + means that the "
        "predicted time is too long. The last two runs share their requests, which have more very "
        f"long prompts. {replayed.whose}",
    )


def ttft_over_time(replayed: Replays) -> Plot:
    real, ours = replayed.runs[OVERLOAD].requests, replayed.predictions[OVERLOAD]
    ratio = np.median(ours.ttft_ms / real.ttft_ms)
    figure, axes = new_axes(
        f"A request's predicted TTFT is typically {ratio:.2f} times its real one",
        "When the request arrived (s)",
        "TTFT (ms)",
    )
    axes.plot(real.arrival_s, real.ttft_ms, "o", color=colours.INK, markersize=2.5)
    axes.plot(real.arrival_s, ours.ttft_ms, color=colours.SKY, linewidth=0.9)
    axes.set_ylim(8, 10_000)
    label_point(axes, 0, 5000, "Dots: measured", colours.INK, (1, 0))
    label_point(axes, 0, 2800, "Line: predicted", colours.BLUE, (1, 0))
    format_ticks(axes.yaxis, log=True)
    return Plot(
        figure,
        source="measured and simulated",
        caption=f"All {len(real):,} requests of the run at 28 requests/s, which is more than the "
        f"node can carry. {replayed.whose}",
        alt="TTFT against arrival time, on a log scale. The measured TTFTs start at tens of "
        f"milliseconds and climb to {real.ttft_ms.max() / 1000:.1f} s once the places are full. "
        f"The predicted ones climb to {ours.ttft_ms.max() / 1000:.1f} s.",
    )
