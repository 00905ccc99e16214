"""Questions on the price of a token, the reservation, cold starts and an API."""

import numpy as np
from numpy.random import Generator

from autograder.drill.numbers import DOLLARS, NODES, REQUESTS_PER_S
from autograder.drill.question import Topic, Wording, pick


def _output_price(rng: Generator) -> Wording:
    gpus, usd = pick(rng, 2, 4, 8), pick(rng, 2, 3, 4.5)
    batch, step_ms = pick(rng, 40, 50, 80, 100), pick(rng, 20, 25, 40)
    percent, tokens_per_s = pick(rng, 25, 40, 50), 1000 * batch // step_ms
    millions = tokens_per_s * 3600 * percent / 100 / 1e6
    return Wording(
        f"A node has {gpus} GPUs at ${usd:.2f} an hour each. A decode step for {batch} requests "
        f"takes {step_ms} ms, and the node works for {percent}% of the time that you pay for. What "
        "do a million output tokens cost?",
        {
            "gpus": gpus,
            "usd_per_gpu_hour": usd,
            "prompt_tokens": 1000,  # the price of output does not depend on these two
            "prefill_ms": 100,
            "batch": batch,
            "step_ms": step_ms,
            "used_share": percent / 100,
        },
        {
            "Tokens a second": f"{batch} × 1,000 / {step_ms} = {tokens_per_s:,}",
            "In a paid hour": f"{tokens_per_s:,} × 3,600 × {percent}% = {millions:g} million",
            "The hour's bill over those": f"{gpus} × {usd:g} / {millions:g} =",
        },
    )


def _reservation(rng: Generator) -> Wording:
    levels = np.sort(10 * rng.choice(np.arange(1, 13), 4, replace=False))
    hours = rng.permutation([4, 6, 6, 8])
    reserved_usd, on_demand_usd = pick(rng, (4, 10), (6, 10), (7, 10), (3, 10))
    even_hours = 24 * reserved_usd / on_demand_usd
    hours_at_least = hours[::-1].cumsum()[::-1]
    level = int((hours_at_least > even_hours).sum()) - 1
    *quieter, busiest = (f"{n} for {h}" for n, h in zip(levels, hours, strict=True))
    return Wording(
        f"The nodes that a day needs are {', '.join(quieter)} and {busiest} hours. A node costs "
        f"${reserved_usd} an hour reserved, or ${on_demand_usd} rented. How many do you reserve?",
        {
            "needed": levels.repeat(hours),
            "reserved_usd": reserved_usd,
            "on_demand_usd": on_demand_usd,
        },
        {
            "Break-even": f"24 × {reserved_usd} / {on_demand_usd} = {even_hours:g} hours a day",
            "The last node needed for longer": f"{hours_at_least[level]} hours, so",
        },
    )


def _ramp(rng: Generator) -> Wording:
    load_rps, rise = 20 * int(rng.integers(4, 13)), pick(rng, 1, 2, 3, 4)
    cold_start, interval, capacity_rps = pick(rng, 15, 20, 30), pick(rng, 5, 10), pick(rng, 4, 5)
    later_rps = load_rps + rise * (cold_start + interval)
    return Wording(
        f"The load is {load_rps} requests/s, and rising by {rise} every minute. A node carries "
        f"{capacity_rps}, and takes {cold_start} minutes to start. Your autoscaler decides every "
        f"{interval} minutes. With no margin, how large a fleet must it ask for now?",
        {
            "load_rps": load_rps,
            "rise_rps_per_minute": rise,
            "cold_start_minutes": cold_start,
            "interval_minutes": interval,
            "capacity_rps": capacity_rps,
        },
        {
            "When more can be ready": f"{load_rps} + {rise} × ({interval} + {cold_start}) = "
            f"{later_rps} requests/s",
            "Load / capacity": f"{later_rps} / {capacity_rps} = {later_rps / capacity_rps:g}, so",
        },
    )


def _break_even(rng: Generator) -> Wording:
    fixed_usd, prompt, output = 10_000 * int(rng.integers(2, 9)), pick(rng, 1000, 2000), 500
    own = {"input": pick(rng, 0.2, 0.3), "output": pick(rng, 1, 1.2)}
    api = {"input": pick(rng, 0.5, 0.8, 1), "output": pick(rng, 2, 3)}
    saving_usd = prompt * (api["input"] - own["input"]) + output * (api["output"] - own["output"])
    return Wording(
        f"An API charges ${api['input']:.2f} for a million tokens of input, and "
        f"${api['output']:.2f} for output. Your own nodes cost ${own['input']:.2f} and "
        f"${own['output']:.2f}, plus a fixed ${fixed_usd:,} a month. A request has {prompt:,} "
        f"tokens of input and {output} of output. "
        "At how many requests a second do the two cost the same?",
        {
            "fixed_usd_per_month": fixed_usd,
            "prompt_tokens": prompt,
            "output_tokens": output,
            "own": own,
            "api": api,
        },
        {
            "Saved on a million requests": f"{prompt:,} × ({api['input']} − {own['input']}) + "
            f"{output} × ({api['output']} − {own['output']}) = {saving_usd:,.0f} dollars",
            "Over a month's 2.628 million seconds": f"{fixed_usd:,} / {saving_usd:,.0f} / 2.628 =",
        },
    )


TOPICS = [
    Topic(
        "17",
        "rent_or_reserve.token_prices",
        _output_price,
        DOLLARS,
        ["one token in a step", "left out the idle time", "paid for one GPU"],
        "output",
    ),
    Topic(
        "17",
        "rent_or_reserve.reserve",
        _reservation,
        NODES,
        ["reserved the mean", "reserved the peak", "took the share from the wrong end"],
        "nodes",
        rel_tol=0,
        abs_tol=0.1,
        retold={"reserved the peak": "The last of those nodes would be idle for most of the day."},
    ),
    Topic(
        "17",
        "rent_or_reserve.nodes_to_ask",
        _ramp,
        NODES,
        [
            "sized for now",
            "looked one cold start ahead",
            "left out the cold start",
            "gave only the extra nodes",
        ],
        rel_tol=0,
        abs_tol=0.1,
    ),
    Topic(
        "17",
        "rent_or_reserve.break_even_rps",
        _break_even,
        REQUESTS_PER_S,
        ["took your own tokens as free", "priced only the output", "gave requests a month"],
    ),
]
