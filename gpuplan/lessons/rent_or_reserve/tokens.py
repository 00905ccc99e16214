"""What input and output tokens cost on our own nodes, and at an API."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuplan import renting
from gpuplan.lengths import CONTEXT_LIMIT_TOKENS
from gpuplan.lessons._llama_node import capacity_rps, chat, slider_prompts
from gpuplan.lessons.rent_or_reserve.fleets import GPUS, RESERVED_USD
from gpuplan.plan.cross_check import work_check
from gpuplan.plan.serving import Serving
from gpuplan.plots import colours
from gpuplan.plots.style import Plot, draw_level, format_ticks, label_point, new_axes
from gpuplan.widgets.marks import Bar, Frame, Scale
from gpuplan.widgets.sliders import Choice, Sliders
from gpuplan.widgets.tables import Table

Prices = Mapping[str, float]  # dollars for a million tokens of "input" and of "output"

TEMPTING_RATIO = (1, "The arithmetic is the same for both, but arithmetic is not all of the cost.")
MONTH_HOURS = 730


class MeanRequest(NamedTuple):
    """The node's time for it, at the largest batch that the SLO's ITL allows."""

    prompt_tokens: float
    prefill_ms: float
    output_tokens: float
    decode_ms: float
    batch: int

    @property
    def input_token_ms(self) -> float:
        return self.prefill_ms / self.prompt_tokens

    @property
    def output_token_ms(self) -> float:
        return self.decode_ms / self.output_tokens

    @property
    def flat_out_rps(self) -> float:
        return 1000 / (self.prefill_ms + self.decode_ms)

    def prices(self, usd_per_hour: float, rate_rps: float) -> dict[str, float]:
        """Share an hour's bill between its input and its output, by the time that they take."""
        input_usd, output_usd = renting.usd_per_million(
            usd=usd_per_hour,
            prefill_share=self.prefill_ms / (self.prefill_ms + self.decode_ms),
            input_tokens=3600 * rate_rps * self.prompt_tokens,
            output_tokens=3600 * rate_rps * self.output_tokens,
        )
        return {"input": input_usd, "output": output_usd}

    def usd(self, prices: Prices) -> float:
        return renting.api_usd(
            input_tokens=self.prompt_tokens,
            output_tokens=self.output_tokens,
            input_price=prices["input"],
            output_price=prices["output"],
        )


def mean_request(serving: Serving) -> MeanRequest:
    work = work_check(serving, 1, GPUS)
    prefill_ms, decode_ms = (
        1000 * gpu_s / GPUS for gpu_s in (work.prefill_gpu_s, work.decode_gpu_s)
    )
    return MeanRequest(
        serving.prompts.mean, prefill_ms, serving.outputs.mean, decode_ms, work.batch
    )


def batches(serving: Serving) -> Plot:
    request, (prompts, outputs) = mean_request(serving), serving.lengths().to_numpy().T
    context_tokens = np.average(prompts + outputs / 2, weights=outputs)
    sizes = np.arange(1, request.batch + 1)
    token_ms = serving.node.step_ms(sizes, sizes * context_tokens) / sizes
    figure, axes = new_axes(
        "An output token gets cheaper as the batch grows, but never as cheap as an input token",
        "Requests in the batch",
        "Time for a token (ms)",
    )
    axes.plot(sizes, token_ms, color=colours.OUTPUT)
    axes.plot(sizes[[0, -1]], token_ms[[0, -1]], "o", color=colours.OUTPUT)
    label_point(
        axes, 1, token_ms[0], f"output, alone: {token_ms[0]:.0f} ms", colours.OUTPUT, (8, 0)
    )
    text = f"in a batch of {request.batch}: {token_ms[-1]:.2f} ms"
    label_point(axes, request.batch, token_ms[-1], text, colours.OUTPUT, (-1, -8))
    input_ms = request.input_token_ms
    draw_level(axes, input_ms, f"input: {input_ms:.2f} ms", colours.PROMPT)
    axes.set_ylim(0.04, 30)
    format_ticks(axes.yaxis, log=True)
    return Plot(
        figure,
        source="estimated",
        caption="Llama 70B in FP8 on two H100s. The line ends at the largest batch that keeps the "
        "mean gap between tokens within 50 ms, once the steps also carry new prompts.",
        alt=f"The time for an output token falls from {token_ms[0]:.0f} ms alone to "
        f"{token_ms[-1]:.2f} ms in a batch of {request.batch}. An input token takes "
        f"{input_ms:.2f} ms.",
    )


def price_ladder(prices: Mapping[str, Prices]) -> Table:
    rows = [(name, each["input"], each["output"]) for name, each in prices.items()]
    return Table(
        pd.DataFrame(rows, columns=["How the nodes are run", "Input", "Output"]),
        source="formula, on estimated step times and assumed prices",
        caption="Dollars for a million tokens.",
        formats={"Input": "{:.2f}", "Output": "{:.2f}"},
    )


def api_or_own(request: MeanRequest, fixed_usd: float, own: Prices, api: Prices) -> Plot:
    own_usd, api_usd = (3600 * MONTH_HOURS * request.usd(prices) for prices in (own, api))
    even_rps = fixed_usd / (api_usd - own_usd)
    rates_rps = np.array([0, 3 * even_rps])
    figure, axes = new_axes(
        f"The API is cheaper up to a mean of {even_rps:.0f} requests/s",
        "Mean rate (requests/s)",
        "Dollars a month",
        3.4,
    )
    for name, usd, colour, style, offset in (
        ("the API", api_usd * rates_rps, colours.ORANGE, "--", (-25, 0)),
        ("our own nodes", fixed_usd + own_usd * rates_rps, colours.FLEET, "-", (-1, -24)),
    ):
        axes.plot(rates_rps, usd, style, color=colour)
        label_point(axes, rates_rps[-1], usd[-1], name, colour, offset)
    axes.plot(even_rps, api_usd * even_rps, "o", color=colours.INK)
    axes.set(xlim=(0, None), ylim=(0, None))
    format_ticks(axes.yaxis)
    return Plot(
        figure,
        source="formula, on assumed prices",
        caption="The fleet is taken to shrink in proportion to the traffic. A small one does a "
        "little worse than this, since nodes come whole.",
        alt=f"Two lines of monthly cost against rate. The API's starts at 0, and ours at "
        f"${fixed_usd:,.0f} with a gentler slope. They cross at {even_rps:.0f} requests/s.",
    )


def prices_at(alpha: float, floor: float, times: float, share: float) -> dict[str, float] | None:
    """On reserved nodes that average `share` of capacity. None if no rate meets the SLO."""
    serving = chat(times, prompts=slider_prompts(alpha, floor))
    rate_rps = share * capacity_rps(serving)
    return mean_request(serving).prices(RESERVED_USD, rate_rps) if rate_rps else None


def sliders(alpha: float, floor: float, api: Prices) -> Sliders:
    def frame(alpha: float, floor: float, times: float, percent: float) -> Frame:
        request = mean_request(chat(times, prompts=slider_prompts(alpha, floor)))
        own = prices_at(alpha, floor, times, percent / 100)
        bars = [
            Bar(1, api["input"], f"${api['input']:.2f}", colours.REFERENCE),
            Bar(3, api["output"], f"${api['output']:.2f}", colours.REFERENCE),
        ]
        note = f"The mean prompt is {request.prompt_tokens:,.0f} tokens."
        if own is None:
            why = "Too many prompts take over a second to read, even on an idle node."
            return Frame("No fleet of these nodes meets the SLO", bars, f"{note} {why}")
        bars += [
            Bar(0, own["input"], f"${own['input']:.2f}", colours.PROMPT),
            Bar(2, own["output"], f"${own['output']:.2f}", colours.OUTPUT),
        ]
        own_usd, api_usd = (1000 * request.usd(prices) for prices in (own, api))
        title = f"1,000 requests cost ${own_usd:,.2f} on our nodes, and ${api_usd:,.2f} at the API"
        ratio = own["output"] / own["input"]
        return Frame(title, bars, f"{note} Our output costs {ratio:.1f} times our input.")

    return Sliders(
        frame,
        x=Scale.of("Our input", "API input", "Our output", "API output"),
        y=Scale("Dollars for a million tokens", 0, 8),
        alpha=alpha,
        floor=floor,
        choices=[
            Choice("times", "Outputs (times chat's)", (1, 3, 10), 1),
            Choice("percent", "Mean load (% of capacity)", (25, 50, 75, 100), 50),
        ],
        source="simulated, on estimated step times and assumed prices",
        caption="Reserved nodes, with no fixed cost. The mean prompt moves with α and the floor, "
        f"and prompts are cut at {CONTEXT_LIMIT_TOKENS:,} tokens.",
    )
