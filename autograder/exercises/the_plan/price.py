"""What a fleet costs: by the month, and for a million tokens."""

from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from gpuplan.growth import DAYS_PER_MONTH, HOURS_PER_MONTH
from gpuplan.traffic.model import HOUR_S

BILL, PER_TOKEN = "usd_per_month", "usd_per_million_tokens"
Costs = Callable[..., dict[str, float]]


def _draw_bill(rng: Generator) -> Inputs:
    mean_rps = int(rng.integers(20, 150))
    return {
        "gpus": 8 * int(rng.integers(10, 60)),
        "usd_per_gpu_hour": int(rng.integers(20, 60)) / 10,
        "peak_rps": round(mean_rps * rng.uniform(2, 5)),
        "mean_rps": mean_rps,
        "prompt_mean_tokens": int(rng.integers(600, 2500)),
        "output_mean_tokens": int(rng.integers(150, 500)),
    }


def _costs(
    gpus: int,
    usd_per_gpu_hour: float,
    peak_rps: float,
    mean_rps: float,
    prompt_mean_tokens: float,
    output_mean_tokens: float,
) -> dict[str, float]:
    usd_per_month = gpus * usd_per_gpu_hour * HOURS_PER_MONTH
    tokens = mean_rps * (prompt_mean_tokens + output_mean_tokens) * HOUR_S * HOURS_PER_MONTH
    return {"usd_per_month": usd_per_month, "usd_per_million_tokens": usd_per_month / tokens * 1e6}


def _times(factor: float, *keys: str) -> Costs:
    """The right costs, with those in `keys` out by a factor."""

    def costs(**bill: Any) -> dict[str, float]:
        right = _costs(**bill)
        return right | {key: right[key] * factor for key in keys}

    return costs


def _counting(rate: str, tokens: Callable[[float, float], float]) -> Costs:
    """The costs at the rate of that name, if a request held `tokens(prompt, output)`."""

    def costs(
        prompt_mean_tokens: float, output_mean_tokens: float, **bill: Any
    ) -> dict[str, float]:
        counted = tokens(prompt_mean_tokens, output_mean_tokens)
        bill["mean_rps"] = bill[rate]
        return _costs(**bill, prompt_mean_tokens=counted, output_mean_tokens=0)

    return costs


def _upside_down(**bill: Any) -> dict[str, float]:
    right = _costs(**bill)
    return right | {PER_TOKEN: 1 / right[PER_TOKEN]}


COSTS = Task(
    name="costs",
    points=2,
    unit="dollars",
    draw=_draw_bill,
    answer=_costs,
    library=["gpuplan.plan.fleet:Plan.usd_per_month_for"],
    abs_tol={"usd_per_million_tokens": 0.0051},  # to the cent, as the example is
    mistakes=[
        Mistake(
            "tokens counted at the peak",
            _counting("peak_rps", lambda prompt, output: prompt + output),
            "That counts tokens as if the peak lasted all month. Which rate gives the number of "
            "requests in a whole month?",
        ),
        Mistake(
            "output tokens only",
            _counting("mean_rps", lambda _, output: output),
            "That is the cost of a million output tokens. It is often quoted, but this task counts "
            "prompt tokens too.",
        ),
        Mistake(
            "prompt tokens only",
            _counting("mean_rps", lambda prompt, _: prompt),
            "That counts only the prompts. A request's tokens are its prompt and its output "
            "together.",
        ),
        Mistake(
            "output tokens at the peak",
            _counting("peak_rps", lambda _, output: output),
            "That counts only output tokens, and as if the peak lasted all month. Count the "
            "prompts too, at the rate that holds on average.",
        ),
        Mistake(
            "averaged the two lengths",
            _counting("mean_rps", lambda prompt, output: (prompt + output) / 2),
            "That averages the two lengths. Every request has both a prompt and an output, so add "
            "them.",
        ),
        Mistake(
            "requests counted as tokens",
            _counting("mean_rps", lambda _prompt, _output: 1),
            "That is the cost of a million requests. Each request holds many tokens.",
        ),
        Mistake(
            "hours taken as seconds",
            _times(HOUR_S, PER_TOKEN),
            "The rate is in requests a second, and the month is in hours. Convert the month to "
            "seconds before you multiply them.",
        ),
        Mistake(
            "an hour of 60 seconds",
            _times(60, PER_TOKEN),
            "That turns the month's hours into minutes, and the rate is in requests a second. An "
            "hour has 3,600 seconds.",
        ),
        Mistake(
            "a day's tokens",
            _times(DAYS_PER_MONTH, PER_TOKEN),
            "That divides a month's bill by one day's tokens. Count both over the same time.",
        ),
        Mistake(
            "a second's tokens",
            _times(HOUR_S * HOURS_PER_MONTH, PER_TOKEN),
            "That divides a month's bill by one second's tokens. Count both over the same time.",
        ),
        Mistake(
            "an hour's tokens",
            _times(HOURS_PER_MONTH, PER_TOKEN),
            "That divides a month's bill by one hour's tokens. Count both over the same time.",
        ),
        Mistake(
            "a month's tokens over 30 days",
            _times(DAYS_PER_MONTH / 30, PER_TOKEN),
            "That counts the tokens of 30 days, and the bill is for a slightly longer month. Use "
            "`HOURS_PER_MONTH` for both.",
        ),
        Mistake(
            "cost of one token",
            _times(1e-6, PER_TOKEN),
            "That is close to nothing, like the cost of a single token. The task asks what a "
            "million tokens cost.",
        ),
        Mistake(
            "cost of a thousand tokens",
            _times(1e-3, PER_TOKEN),
            "That is the cost of a thousand tokens. A million is `1e6`.",
        ),
        Mistake(
            "cost of ten million tokens",
            _times(10, PER_TOKEN),
            "That is the cost of ten million tokens. A million is `1e6`, and `10e6` is ten times "
            "that.",
        ),
        Mistake(
            "an hour's tokens for each day",
            _times(24, PER_TOKEN),
            "That counts only one hour's tokens for each day of the month. Requests arrive at the "
            "mean rate in all 24.",
        ),
        Mistake(
            "a day's tokens for each hour",
            _times(1 / 24, PER_TOKEN),
            "That counts a whole day's tokens for each hour of the month. An hour has 3,600 "
            "seconds.",
        ),
        Mistake(
            "tokens for a dollar",
            _upside_down,
            "That is how many millions of tokens a dollar buys. Divide the other way round.",
        ),
        Mistake(
            "a month of 30 days",
            _times(720 / HOURS_PER_MONTH, BILL),
            "Twelve months of 720 hours leave five days a year unpaid. Use `HOURS_PER_MONTH`.",
        ),
        Mistake(
            "a bill for 30 days",
            _times(720 / HOURS_PER_MONTH, BILL, PER_TOKEN),
            "That bill is for 30 days, and an average month is slightly longer. Use "
            "`HOURS_PER_MONTH`.",
        ),
        Mistake(
            "an hour's bill",
            _times(1 / HOURS_PER_MONTH, BILL),
            "That bill is for one hour. The GPUs are paid for in every hour of the month.",
        ),
        Mistake(
            "a day's bill",
            _times(1 / DAYS_PER_MONTH, BILL),
            "That bill is for one day. Multiply the hourly price by `HOURS_PER_MONTH`.",
        ),
        Mistake(
            "paid for one hour a day",
            _times(1 / 24, BILL),
            "That pays for one hour on each day of the month. The price is for an hour, so use "
            "`HOURS_PER_MONTH`.",
        ),
        Mistake(
            "GPUs taken as nodes",
            _times(8, BILL, PER_TOKEN),
            "That multiplies by the eight GPUs of a node, but `gpus` already counts every GPU.",
        ),
        Mistake(
            "paid only for busy time",
            lambda **bill: _times(bill["mean_rps"] / bill["peak_rps"], BILL, PER_TOKEN)(**bill),
            "That pays for the GPUs only while they are busy. They cost the same when idle.",
        ),
    ],
    hints=(
        "The GPUs are paid for in every hour of the month, whether or not they are busy.",
        "How many requests arrive in a month, and how many tokens does an average one hold? "
        "One of the arguments is not needed.",
        "The bill is GPUs × price × hours. The month's tokens are its seconds × the mean rate × "
        "the tokens in a request. Divide the bill by the tokens, and multiply by a million.",
    ),
)
