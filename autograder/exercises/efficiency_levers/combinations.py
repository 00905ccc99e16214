"""What each combination of levers saves, in GPUs and in dollars."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numpy.random import Generator

from autograder.checking.task import Inputs, Mistake, Probe, Task
from gpuplan.growth import HOURS_PER_MONTH
from gpuplan.rounding import round_up

SWITCHES = list(product([False, True], repeat=3))


def _draw_levers(rng: Generator) -> Inputs:
    gains = rng.uniform([1.3, 1.15, 0.8], [1.7, 1.5, 0.95])
    nodes, gpus_per_node = rng.uniform(20, 60), int(rng.choice([4, 8]))

    def gpus_with(fp8: bool, prefix_caching: bool, chunked_prefill: bool) -> int:
        gain = np.where([fp8, prefix_caching, chunked_prefill], gains, 1).prod()
        return gpus_per_node * round_up(nodes / gain)

    return {
        "gpus_with": Probe(gpus_with, max_calls=64),
        "usd_per_gpu_hour": round(rng.uniform(1.5, 6), 2),
    }


def _saved(gpus_with: Callable, before: Sequence[bool] = SWITCHES[0]) -> np.ndarray:
    return gpus_with(*before) - _fleets(gpus_with)


def _fleets(gpus_with: Callable) -> np.ndarray:
    return np.array([gpus_with(*on) for on in SWITCHES])


def _added_up(gpus_with: Callable) -> np.ndarray:
    alone = [gpus_with(*SWITCHES[0]) - gpus_with(*on) for on in np.eye(3, dtype=bool)]
    return np.array(SWITCHES) @ alone


def _pricing(
    saved: Callable[[Callable], np.ndarray] = _saved, hours: float = 12 * HOURS_PER_MONTH
) -> Callable[..., dict[str, np.ndarray]]:
    def savings(gpus_with: Callable, usd_per_gpu_hour: float) -> dict[str, np.ndarray]:
        gpus = saved(gpus_with)
        return {"gpus": gpus, "usd_per_year": gpus * usd_per_gpu_hour * hours}

    return savings


SAVINGS = Task(
    name="savings",
    points=2,
    draw=_draw_levers,
    answer=_pricing(),
    library=["gpuplan.plan.levers:lever_table"],
    mistakes=[
        Mistake(
            "added the single savings",
            _pricing(_added_up),
            "That adds up what the levers save alone. A GPU can be saved only once, so ask for "
            "each combination.",
        ),
        Mistake(
            "gave the fleets",
            _pricing(_fleets),
            "Those are the GPUs needed. A saving is how many fewer that is than with no levers.",
        ),
        Mistake(
            "hid the losses",
            _pricing(lambda gpus_with: _saved(gpus_with).clip(min=0)),
            "One combination needs more GPUs than no levers do. Report that as a negative saving.",
        ),
        Mistake(
            "subtracted the wrong way",
            _pricing(lambda gpus_with: -_saved(gpus_with)),
            "The signs are reversed. Needing fewer GPUs is a positive saving.",
        ),
        Mistake(
            "compared with chunked prefill on",
            _pricing(lambda gpus_with: _saved(gpus_with, before=(False, False, True))),
            "That compares with chunked prefill on. This task compares with all three levers off.",
        ),
        Mistake(
            "made the losses positive",
            _pricing(lambda gpus_with: abs(_saved(gpus_with))),
            "That reports a loss as if it were a saving. Keep the minus sign.",
        ),
        Mistake(
            "compared with every lever on",
            _pricing(lambda gpus_with: _saved(gpus_with, before=SWITCHES[-1])),
            "That compares with all three levers on. This task compares with all three off.",
        ),
        Mistake(
            "compared with the row before",
            _pricing(lambda gpus_with: np.diff(_saved(gpus_with), prepend=0)),
            "That compares each combination with the one before it. Compare each with no levers.",
        ),
        Mistake(
            "left out the first combination",
            _pricing(lambda gpus_with: _saved(gpus_with)[1:]),
            "That leaves out the combination with no levers. Keep it, with its saving of 0.",
        ),
        Mistake(
            "priced the whole fleet",
            lambda gpus_with, usd_per_gpu_hour: (
                _pricing(_fleets)(gpus_with, usd_per_gpu_hour) | {"gpus": _saved(gpus_with)}
            ),
            "Those dollars are each fleet's whole bill. Price the GPUs that are saved.",
        ),
        Mistake(
            "priced an hour",
            _pricing(hours=1),
            "Those are dollars an hour. Multiply by `HOURS_PER_YEAR`.",
        ),
        Mistake(
            "priced a month",
            _pricing(hours=HOURS_PER_MONTH),
            "Those are dollars a month. Finance asked for a year.",
        ),
        Mistake(
            "priced a day as an hour",
            _pricing(hours=12 * HOURS_PER_MONTH / 24),
            "That pays for one hour a day. The GPUs are paid for round the clock.",
        ),
    ],
    hints=(
        "What is the saving of the first combination, in which every lever is off?",
        "`gpus_with(*switches)` passes a combination's three values as three arguments.",
        "Call it once with all three off. Subtract each combination's GPUs from that, then "
        "multiply each saving by the price and by `HOURS_PER_YEAR`.",
    ),
)
