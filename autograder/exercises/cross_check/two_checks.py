"""The token check and the GPU-time check, on any plan."""

from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Task
from gpuplan.plan.cross_check import TokenCheck, WorkCheck, token_check, work_check

Figures = dict[str, float]
TWO_DECIMALS = 0.0051  # the examples are rounded so


def _draw_plan(rng: Generator) -> Inputs:
    peak_rps, capacity_rps = int(rng.integers(100, 500)), int(rng.integers(6, 20))
    return {
        "nodes": round(peak_rps / capacity_rps * rng.uniform(2.4, 3.6)),
        "capacity_rps": capacity_rps,
        "peak_rps": peak_rps,
        "output_mean_tokens": int(rng.integers(150, 500)),
        "utilization": int(rng.integers(60, 80)) / 100,
        "redundancy": int(rng.integers(103, 115)) / 100,
        "headroom": int(rng.integers(115, 150)) / 100,
    }


def _margin(nodes: int, redundancy: float, **plan: float) -> Figures:
    tokens = token_check(nodes, scheme="N", **plan)
    return {
        "supply": float(tokens.supply_tokens_per_s),
        "demand": float(tokens.demand_tokens_per_s),
        "ratio": tokens.ratio,
        "left_over": left_over(tokens) / redundancy,
    }


def left_over(tokens: TokenCheck) -> float:
    return tokens.rounding * tokens.unexplained


def _left_over_as(wrong: Callable[[float, float, dict[str, Any]], float]) -> Callable[..., Figures]:
    """`wrong` takes the ratio, the product of the factors, and the plan."""

    def margin(**plan: Any) -> Figures:
        right = _margin(**plan)
        factors = right["ratio"] / right["left_over"]
        return right | {"left_over": wrong(right["ratio"], factors, plan)}

    return margin


TOKEN_MARGIN = Task(
    name="token_margin",
    points=2,
    unit={"supply": "tokens/s", "demand": "tokens/s"},
    draw=_draw_plan,
    answer=_margin,
    library=[token_check],
    abs_tol=TWO_DECIMALS,
    mistakes=[
        Mistake(
            "supply at the target utilization",
            lambda **p: _margin(**p | {"capacity_rps": p["capacity_rps"] * p["utilization"]}),
            "That takes the utilization out of the supply. Here supply is every node at full "
            "capacity, and utilization is one of the factors that explain it.",
        ),
        Mistake(
            "supply of one node",
            lambda **p: _margin(**p | {"nodes": 1}),
            "That is the supply of one node. Multiply by the nodes in the fleet.",
        ),
        Mistake(
            "counted requests",
            lambda **p: _margin(**p | {"output_mean_tokens": 1}),
            "That supply and demand are in requests a second. Turn them into output tokens a "
            "second.",
        ),
        Mistake(
            "demand over supply",
            lambda **p: _margin(**p) | {"ratio": 1 / _margin(**p)["ratio"]},
            "That ratio is demand over supply. Divide the other way round.",
        ),
        Mistake(
            "left out the utilization",
            _left_over_as(lambda ratio, factors, p: ratio / factors / p["utilization"]),
            "That leaves the utilization out of the three factors. Its factor is 1 / utilization.",
        ),
        Mistake(
            "left out the redundancy",
            _left_over_as(lambda ratio, factors, p: ratio / factors * p["redundancy"]),
            "That leaves the redundancy out of the three factors.",
        ),
        Mistake(
            "left out the headroom",
            _left_over_as(lambda ratio, factors, p: ratio / factors * p["headroom"]),
            "That leaves the headroom out of the three factors.",
        ),
        Mistake(
            "divided by all three inputs' product",
            _left_over_as(
                lambda ratio, _, p: ratio * p["utilization"] * p["redundancy"] * p["headroom"]
            ),
            "That turns all three factors upside down. Only the utilization's is 1 over its value. "
            "Work out their product first, and then divide the ratio by it.",
        ),
        Mistake(
            "divided the factors by the ratio",
            _left_over_as(lambda ratio, factors, _: factors / ratio),
            "That divides the factors by the ratio. Divide the other way round.",
        ),
        Mistake(
            "gave the share that is left over",
            _left_over_as(lambda ratio, factors, _: ratio / factors - 1),
            "That is the share that is left over, such as 0.14. Give it as a factor, such as 1.14.",
        ),
        Mistake(
            "demand after growth",
            lambda **p: _margin(**p | {"peak_rps": p["peak_rps"] * p["headroom"]}),
            "That uses the peak after growth. Use today's peak, because the headroom is one of the "
            "three factors.",
        ),
        Mistake(
            "multiplied by the utilization",
            _left_over_as(lambda ratio, factors, p: ratio / factors / p["utilization"] ** 2),
            "A target of 0.7 enlarges the fleet, so its factor is 1 / 0.7.",
        ),
        Mistake(
            "added the factors",
            _left_over_as(
                lambda ratio, _, p: ratio / (1 / p["utilization"] + p["redundancy"] + p["headroom"])
            ),
            "That adds the three factors. Each enlarges the fleet that the last one left, so they "
            "multiply.",
        ),
        Mistake(
            "the peak on every node",
            lambda **p: _margin(**p | {"peak_rps": p["peak_rps"] * p["nodes"]}),
            "That multiplies the demand by the nodes. `peak_rps` is already for the whole service.",
        ),
        Mistake(
            "subtracted the factors",
            _left_over_as(lambda ratio, factors, _: ratio - factors),
            "That is a difference. Factors multiply, so divide to find the one that is missing.",
        ),
        Mistake(
            "gave the factors' product",
            _left_over_as(lambda _ratio, factors, _: factors),
            "That is the product of the three factors. Divide the ratio by it, to see what "
            "is left.",
        ),
    ],
    hints=(
        "Turn each side's requests a second into output tokens a second.",
        "The plan divided by utilization, and multiplied by redundancy and by headroom.",
        "The ratio is supply over demand. Divide it by redundancy × headroom / utilization.",
    ),
)


def _draw_node(rng: Generator) -> Inputs:
    return {
        "capacity_rps": int(rng.integers(6, 20)),
        "gpus_per_node": int(rng.choice([2, 4, 8])),
        "prompt_mean_tokens": int(rng.integers(600, 2500)),
        "output_mean_tokens": int(rng.integers(150, 500)),
        "prefill_tokens_per_s": 100 * int(rng.integers(250, 600)),
        "decode_tokens_per_s": 100 * int(rng.integers(60, 150)),
    }


def _work(
    capacity_rps: float,
    gpus_per_node: int,
    prompt_mean_tokens: float,
    output_mean_tokens: float,
    prefill_tokens_per_s: float,
    decode_tokens_per_s: float,
) -> Figures:
    work = WorkCheck(
        prefill_gpu_s=gpus_per_node * prompt_mean_tokens / prefill_tokens_per_s,
        decode_gpu_s=gpus_per_node * output_mean_tokens / decode_tokens_per_s,
        allowed_gpu_s=gpus_per_node / capacity_rps,
        batch=1,
    )
    return {"gpu_s": work.gpu_s, "busy": work.busy}


def _longer_phase(**node: Any) -> Figures:
    phases = [_work(**node | {side: 0}) for side in ("prompt_mean_tokens", "output_mean_tokens")]
    return max(phases, key=lambda phase: phase["gpu_s"])


def _at_speeds(node: dict[str, Any], prefill: float, decode: float) -> Figures:
    speeds: dict[str, Any] = {"prefill_tokens_per_s": prefill, "decode_tokens_per_s": decode}
    return _work(**node | speeds)


def _both_speeds(node: dict[str, Any]) -> float:
    return node["prefill_tokens_per_s"] + node["decode_tokens_per_s"]


GPU_TIME = Task(
    name="gpu_time",
    points=2,
    unit={"gpu_s": "GPU-seconds"},
    draw=_draw_node,
    answer=_work,
    library=[work_check],
    abs_tol=TWO_DECIMALS,
    mistakes=[
        Mistake(
            "left out prefill",
            lambda **node: _work(**node | {"prompt_mean_tokens": 0}),
            "That counts only the output, as the token check did. The prompt takes time too.",
        ),
        Mistake(
            "left out decode",
            lambda **node: _work(**node | {"output_mean_tokens": 0}),
            "That counts only the time to read the prompt. Writing the output takes time too.",
        ),
        Mistake(
            "swapped the speeds",
            lambda **node: _at_speeds(
                node, node["decode_tokens_per_s"], node["prefill_tokens_per_s"]
            ),
            "The two speeds are swapped. Prefill reads the prompt, and decode writes the output.",
        ),
        Mistake(
            "added the speeds",
            lambda **node: _at_speeds(node, _both_speeds(node), _both_speeds(node)),
            "That adds the two speeds, as if the node could reach both at once. Find the time that "
            "each phase takes, and add the times.",
        ),
        Mistake(
            "averaged the speeds",
            lambda **node: _at_speeds(node, _both_speeds(node) / 2, _both_speeds(node) / 2),
            "That uses the average of the two speeds. Find the time that each phase takes at its "
            "own speed, and add the times.",
        ),
        Mistake(
            "divided by the GPUs",
            lambda **node: _work(**node | {"gpus_per_node": 1 / node["gpus_per_node"]}),
            "That divides the node's time by its GPUs. All of them are occupied for all of that "
            "time, so multiply.",
        ),
        Mistake(
            "GPU-milliseconds",
            lambda **node: _work(**node | {"gpus_per_node": 1000 * node["gpus_per_node"]}),
            "That time is in milliseconds. Give `gpu_s` in seconds.",
        ),
        Mistake(
            "gave the idle share",
            lambda **node: _work(**node) | {"busy": 1 - _work(**node)["busy"]},
            "That is the share of the time that the node is idle. Give the share that it is busy.",
        ),
        Mistake(
            "busy with one request",
            lambda **node: _work(**node | {"capacity_rps": 1}),
            "That is how busy one request a second would keep the node. It gets `capacity_rps` "
            "of them.",
        ),
        Mistake(
            "one speed for both phases",
            lambda **node: _work(**node | {"prefill_tokens_per_s": node["decode_tokens_per_s"]}),
            "That reads the prompt at the speed of decode. Each phase has its own.",
        ),
        Mistake(
            "the phases overlap",
            _longer_phase,
            "That takes the longer phase. Both run on the same GPUs, so their times add.",
        ),
        Mistake(
            "node-seconds",
            lambda **node: _work(**node | {"gpus_per_node": 1}),
            "That is the time that the node takes. Each second of it occupies every one of "
            "its GPUs.",
        ),
        Mistake(
            "busy in percent",
            lambda **node: _work(**node | {"capacity_rps": 100 * node["capacity_rps"]}),
            "That is a percentage. Give `busy` as a share, such as 0.73.",
        ),
        Mistake(
            "one GPU's time",
            lambda **n: _work(**n | {"capacity_rps": n["capacity_rps"] * n["gpus_per_node"]}),
            "That sets a whole node's work against one GPU. How many GPU-seconds does a node have "
            "each second?",
        ),
    ],
    hints=(
        "How long does the node take to read a prompt of that many tokens, at that speed? And "
        "how long to write the output?",
        "A second of the node's time is one GPU-second for each of its GPUs.",
        "Divide each length by its speed, and add the two times. Multiply that by the GPUs to get "
        "`gpu_s`. Multiply the same time by the requests in a second to get `busy`.",
    ),
)
