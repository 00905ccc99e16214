"""What a token costs, how many nodes to reserve, and when an API is cheaper."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from autograder.checking.task import EdgeCase, Inputs, Mistake, Task
from gpuplan import renting
from gpuplan.renting import Ints

MONTH_S = 730 * 3600


def _draw_node(rng: Generator) -> Inputs:
    return {
        "gpus": int(rng.choice([2, 4, 8])),
        "usd_per_gpu_hour": int(rng.integers(6, 27)) / 4,
        "prompt_tokens": 10 * int(rng.integers(50, 200)),
        "prefill_ms": int(rng.integers(70, 200)),
        "batch": int(rng.integers(20, 130)),
        "step_ms": int(rng.integers(18, 45)),
        "used_share": int(rng.integers(25, 80)) / 100,
    }


def _prices(
    gpus: float,
    usd_per_gpu_hour: float,
    prompt_tokens: float,
    prefill_ms: float,
    batch: float,
    step_ms: float,
    used_share: float,
) -> dict[str, float]:
    usd_per_ms = gpus * usd_per_gpu_hour / 3_600_000 / used_share
    return {
        "input": 1e6 * usd_per_ms * prefill_ms / prompt_tokens,
        "output": 1e6 * usd_per_ms * step_ms / batch,
    }


def _as_if(**changes: Callable[[Inputs], float]) -> Callable[..., dict[str, float]]:
    """The right method, on inputs of which some have been misread."""
    return lambda **node: _prices(**node | {name: new(node) for name, new in changes.items()})


def _times(factor: float) -> Callable[..., dict[str, float]]:
    return _as_if(gpus=lambda node: node["gpus"] * factor)


TOKEN_PRICES = Task(
    name="token_prices",
    points=2,
    draw=_draw_node,
    answer=_prices,
    unit="dollars",
    library=[renting.usd_per_million],
    mistakes=[
        Mistake(
            "one token in a step",
            _as_if(batch=lambda _: 1),
            "That charges one output token for the whole step. The step gives a token to every "
            "request in the batch, and they share its cost.",
        ),
        Mistake(
            "multiplied by the batch",
            _as_if(batch=lambda node: 1 / node["batch"]),
            "That makes an output token dearer when more requests share the step.",
        ),
        Mistake(
            "batched the prefill",
            _as_if(prompt_tokens=lambda node: node["prompt_tokens"] * node["batch"]),
            "That shares the prefill among the batch. Its time is for one prompt.",
        ),
        Mistake(
            "priced a million prompts",
            _as_if(prompt_tokens=lambda _: 1),
            "That is the price of a million prompts. Each of them has many tokens.",
        ),
        Mistake(
            "left out the idle time",
            _as_if(used_share=lambda _: 1),
            "That would be the cost on a node that never stood idle. You pay for the idle time "
            "too, and the tokens must cover it.",
        ),
        Mistake(
            "multiplied by the share",
            _as_if(used_share=lambda node: 1 / node["used_share"]),
            "That makes tokens cheaper on a node that is used less. It earns from fewer tokens, "
            "and its bill is the same.",
        ),
        Mistake(
            "divided by the idle share",
            _as_if(used_share=lambda node: 1 - node["used_share"]),
            "That takes the share as the time that is idle. It is the time that is used.",
        ),
        Mistake(
            "paid for one GPU",
            _as_if(gpus=lambda _: 1),
            "That pays for one GPU. The times are for a whole node, with all of its GPUs.",
        ),
        Mistake(
            "one GPU, and no idle time",
            _as_if(gpus=lambda _: 1, used_share=lambda _: 1),
            "That pays for one GPU, and only while it works. You pay for the whole node, all day.",
        ),
        Mistake(
            "took milliseconds for seconds",
            _times(1000),
            "That is a thousand times too much. The times are in milliseconds.",
        ),
        Mistake(
            "60 seconds in an hour",
            _times(60),
            "That is 60 times too much. The price is for an hour, which has 3,600 seconds.",
        ),
        Mistake(
            "took the price for a second's",
            _times(3600),
            "That pays the hourly price every second.",
        ),
        Mistake("priced one token", _times(1e-6), "That is the price of one token, not a million."),
        Mistake(
            "priced a thousand tokens",
            _times(1e-3),
            "That is a thousand times too little. Check the million, and the milliseconds.",
        ),
    ],
    hints=(
        "A token costs the node's time that it takes. How many milliseconds is that for one "
        "input token, and for one output token?",
        "Find what a millisecond of the node costs. If only half of the milliseconds are used, "
        "each of those must also pay for an idle one.",
        "Divide the node's hourly price by the milliseconds of an hour that are used. Multiply by "
        "the milliseconds for one token, and by a million.",
    ),
)


def _draw_hours(rng: Generator) -> Inputs:
    while True:
        reserved_usd = int(rng.integers(8, 40)) / 2
        on_demand_usd = round(reserved_usd * rng.choice([1.3, 1.6, 2.6, 3.4]), 1)
        share = reserved_usd / on_demand_usd
        if 0.1 < 24 * share % 1 < 0.9:  # no two reservations cost the same
            break
    levels = rng.choice(np.arange(4, 70), 24, replace=False)
    day = np.sort(levels)[np.r_[0:24:2, 23:0:-2]]  # it rises to a peak, and falls again
    return {"needed": day, "reserved_usd": reserved_usd, "on_demand_usd": on_demand_usd}


def _bill(needed: Ints, nodes: float, reserved_usd: float, on_demand_usd: float) -> float:
    return float(nodes * reserved_usd + np.maximum(needed - nodes, 0).mean() * on_demand_usd)


def _reserving(
    choose: Callable[[Ints, float], Any] = renting.best_reservation,
    bill: Callable[..., float] = _bill,
) -> Callable[..., dict[str, float]]:
    def reserve(needed: Ints, reserved_usd: float, on_demand_usd: float) -> dict[str, float]:
        nodes = choose(needed, reserved_usd / on_demand_usd)
        return {"nodes": nodes, "usd_per_hour": bill(needed, nodes, reserved_usd, on_demand_usd)}

    return reserve


def _cheapest_by(bill: Callable[..., float]) -> Callable[..., dict[str, float]]:
    """Tries every reservation, as a student may, but on a wrong bill."""

    def choose(needed: Ints, share: float) -> int:
        return min(range(needed.max() + 1), key=lambda nodes: bill(needed, nodes, share, 1))

    return _reserving(choose, bill)


def _dearest(needed: Ints, share: float) -> int:
    return max(range(needed.max() + 1), key=lambda nodes: _bill(needed, nodes, share, 1))


def _last_bill(needed: Ints, _nodes: float, reserved_usd: float, on_demand_usd: float) -> float:
    return _bill(needed, needed.max(), reserved_usd, on_demand_usd)


RESERVE = Task(
    name="reserve",
    points=2,
    draw=_draw_hours,
    answer=_reserving(),
    unit={"nodes": "nodes", "usd_per_hour": "dollars an hour"},
    library=[renting.best_reservation, renting.mean_rented],
    edge_cases=[
        EdgeCase(
            {"needed": np.array([0, 0, 0, 6]), "reserved_usd": 5, "on_demand_usd": 8},
            "It may be cheapest to reserve no node at all.",
        ),
        EdgeCase(
            {"needed": np.array([2, 6, 6, 6]), "reserved_usd": 5, "on_demand_usd": 8},
            "It may be cheapest to reserve for the very peak.",
        ),
    ],
    mistakes=[
        Mistake(
            "reserved the mean",
            _reserving(lambda needed, _: round(needed.mean())),
            "That reserves the mean need, whatever the two prices are. Ask of each further node "
            "whether it is cheaper reserved or rented.",
        ),
        Mistake(
            "reserved the peak",
            _reserving(lambda needed, _: needed.max()),
            "That reserves for the peak, where the last nodes are nearly always idle. If you "
            "compared bills, check that the reservation and the rent cover the same hours.",
        ),
        Mistake(
            "reserved the least",
            _reserving(lambda needed, _: needed.min()),
            "That reserves only the nodes that are always needed. A node can stand idle for a "
            "while and still be cheaper reserved.",
        ),
        Mistake(
            "took the share from the wrong end",
            _reserving(lambda needed, share: renting.best_reservation(needed, 1 - share)),
            "That counts the break-even share from the wrong end. The dearer renting is, the more "
            "you should reserve.",
        ),
        Mistake(
            "interpolated a quantile",
            _reserving(lambda needed, share: np.quantile(needed, 1 - share)),
            "That is the right idea, but `np.quantile` lands between two entries. Compare the "
            "bills for whole numbers of nodes.",
        ),
        Mistake(
            "refunded the idle nodes",
            _cheapest_by(lambda need, n, fixed, rent: n * fixed + (need - n).mean() * rent),
            "In a quiet hour that rents a negative number of nodes. Nobody refunds an idle one.",
        ),
        Mistake(
            "paid for reserved nodes only in use",
            _cheapest_by(
                lambda need, n, fixed, rent: (
                    _bill(need, n, 0, rent) + np.minimum(need, n).mean() * fixed
                )
            ),
            "That pays for a reserved node only while it works. It is paid for in every hour.",
        ),
        Mistake(
            "rented the reserved nodes again",
            _cheapest_by(
                lambda need, n, fixed, rent: n * fixed + np.mean(need * (need > n)) * rent
            ),
            "In a busy hour that rents every node. Rent only those above the reservation.",
        ),
        Mistake(
            "rented for the mean hour",
            _cheapest_by(lambda need, n, fixed, rent: n * fixed + max(need.mean() - n, 0) * rent),
            "That takes the reservation off the mean need. An idle node cannot be saved for a "
            "busier hour, so find the nodes rented in each hour, and then their mean.",
        ),
        Mistake(
            "left out the reserved nodes",
            _cheapest_by(lambda need, n, _fixed, rent: _bill(need, n, 0, rent)),
            "That bill has only the rent. The reserved nodes are paid for too, in every hour.",
        ),
        Mistake(
            "kept the dearest",
            _reserving(_dearest),
            "That is the dearest reservation. Check the direction of your comparison.",
        ),
        Mistake(
            "started the best bill at 0",
            lambda **_: {"nodes": 0, "usd_per_hour": 0.0},
            "No bill is below 0, so a cheapest-so-far that starts at 0 is never replaced. Start "
            "it at `math.inf`.",
        ),
        Mistake(
            "gave the last bill",
            _reserving(bill=_last_bill),
            "That is the bill for the last reservation tried. Return the cheapest one's bill.",
        ),
        Mistake(
            "gave the whole bill",
            _reserving(bill=lambda needed, *rest: len(needed) * _bill(needed, *rest)),
            "That is the bill for all the hours together. Give the mean for one hour.",
        ),
        Mistake(
            "left out the rent",
            _reserving(bill=lambda _needed, nodes, reserved_usd, _rent: nodes * reserved_usd),
            "That bill has only the reserved nodes. The busy hours need rented ones too.",
        ),
    ],
    hints=(
        "Suppose that you have chosen how many to reserve. What do you pay in an hour that needs "
        "fewer, and in an hour that needs more?",
        "`np.maximum(needed - nodes, 0)` is the number rented in each hour. The reserved nodes "
        "cost the same in every hour.",
        "Work out the mean bill for every reservation from 0 to the peak, both included, and keep "
        "the cheapest.",
    ),
)


def _draw_offer(rng: Generator) -> Inputs:
    own_input, own_output = int(rng.integers(10, 50)) / 100, int(rng.integers(80, 200)) / 100
    return {
        "fixed_usd_per_month": 1000 * int(rng.integers(10, 80)),
        "prompt_tokens": 10 * int(rng.integers(60, 300)),
        "output_tokens": 10 * int(rng.integers(15, 55)),
        "own": {"input": own_input, "output": own_output},
        "api": {
            "input": round(own_input * rng.uniform(1.4, 2.5), 2),
            "output": round(own_output * rng.uniform(1.4, 2.5), 2),
        },
    }


Prices = dict[str, float]


def _request_usd(prompt_tokens: float, output_tokens: float, prices: Prices) -> float:
    return renting.api_usd(
        input_tokens=prompt_tokens,
        output_tokens=output_tokens,
        input_price=prices["input"],
        output_price=prices["output"],
    )


def _breaking_even(
    usd: Callable[[float, float, Prices], float] = _request_usd,
    saving: Callable[[float, float], float] = lambda api_usd, own_usd: api_usd - own_usd,
    month_s: float = MONTH_S,
) -> Callable[..., float]:
    def break_even_rps(
        fixed_usd_per_month: float,
        prompt_tokens: float,
        output_tokens: float,
        own: Prices,
        api: Prices,
    ) -> float:
        saved_usd = saving(*(usd(prompt_tokens, output_tokens, prices) for prices in (api, own)))
        return fixed_usd_per_month / saved_usd / month_s if saved_usd > 0 else math.inf

    return break_even_rps


BREAK_EVEN = Task(
    name="break_even_rps",
    points=2,
    draw=_draw_offer,
    answer=_breaking_even(),
    unit="requests/s",
    library=[renting.api_usd],
    edge_cases=[
        EdgeCase(
            {
                "fixed_usd_per_month": 20_000,
                "prompt_tokens": 1_000,
                "output_tokens": 200,
                "own": {"input": 0.5, "output": 1.0},
                "api": api,
            },
            message,
        )
        for api, message in (
            (
                {"input": 0.25, "output": 1.5},
                "If a request costs less at the API, no rate breaks even.",
            ),
            ({"input": 0.5, "output": 1.0}, "If the prices are the same, no rate breaks even."),
            (
                {"input": 0.45, "output": 3.0},
                "One of the API's prices may be lower, and a whole request still cost more there.",
            ),
        )
    ],
    mistakes=[
        Mistake(
            "took your own tokens as free",
            _breaking_even(saving=lambda api_usd, _own_usd: api_usd),
            "That counts the API's whole charge as saved. Your own nodes cost something for each "
            "request too.",
        ),
        Mistake(
            "left out the API",
            _breaking_even(saving=lambda _api_usd, own_usd: own_usd),
            "That uses only your own prices. What does each request save against the API?",
        ),
        Mistake(
            "added the two costs",
            _breaking_even(saving=lambda api_usd, own_usd: api_usd + own_usd),
            "That adds the two costs of a request. You pay one or the other.",
        ),
        Mistake(
            "subtracted the wrong way",
            lambda **_: math.inf,
            "That never breaks even, though a request costs more at the API here. Check the "
            "direction of your subtraction or comparison.",
        ),
        Mistake(
            "swapped the two prices",
            _breaking_even(lambda prompt, output, prices: _request_usd(output, prompt, prices)),
            "That charges the prompt at the output price, and the output at the input price.",
        ),
        Mistake(
            "priced only the output",
            _breaking_even(lambda _prompt, output, prices: _request_usd(0, output, prices)),
            "That leaves out the prompt. Its tokens are the input, and are charged for too.",
        ),
        Mistake(
            "priced only the prompt",
            _breaking_even(lambda prompt, _output, prices: _request_usd(prompt, 0, prices)),
            "That leaves out the output, whose tokens are the dearer ones.",
        ),
        Mistake(
            "averaged the two prices",
            _breaking_even(lambda a, b, prices: _request_usd((a + b) / 2, (a + b) / 2, prices)),
            "That charges every token the mean of the two prices. Price each kind separately.",
        ),
        Mistake(
            "left out the million",
            _breaking_even(month_s=1e6 * MONTH_S),
            "That takes each price as the price of one token. They are for a million.",
        ),
        *(
            Mistake(
                f"gave requests {span}",
                _breaking_even(month_s=spans),
                f"That is the number of requests {span}. Give requests a second.",
            )
            for span, spans in (
                ("a month", 1),
                ("a day", 730 / 24),
                ("an hour", 730),
                ("a minute", 730 * 60),
            )
        ),
        Mistake(
            "a month of 30 days",
            _breaking_even(month_s=720 * 3600),
            "That takes a month as 720 hours. Use 730.",
        ),
    ],
    hints=(
        "What does one request cost at the API, and on your own nodes?",
        "Each request that you serve yourself saves the difference. How many requests a month "
        "does it take for the savings to pay the fixed cost?",
        "If the saving is not above zero, return `math.inf`. Otherwise divide the fixed cost by "
        "the saving, and then by the seconds in a month.",
    ),
)
