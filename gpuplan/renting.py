"""Reserve, rent or call an API: the arithmetic, on arrays with one entry for each step of time.

A reserved node is paid for in every step. A rented one is paid for, at a higher price, only in
the steps for which it is held. `weights` say how much each step counts; by default all count alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuplan.errors import InputError, require_positive

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def break_even_share(*, reserved_usd: float, on_demand_usd: float) -> float:
    """A node that is needed for more than this share of the hours is cheaper reserved.

    >>> break_even_share(reserved_usd=2.5, on_demand_usd=4)
    0.625
    """
    require_positive(reserved_usd=reserved_usd, on_demand_usd=on_demand_usd)
    return reserved_usd / on_demand_usd


def best_reservation(nodes: ArrayLike, break_even: float, weights: ArrayLike | None = None) -> int:
    """Reserve each node that is needed for more than the break-even share of the time.

    The fourth node here is needed half the time, and the fifth only a quarter of it:

    >>> best_reservation([2, 2, 4, 9], break_even=0.4)
    4
    """
    time_at = np.bincount(np.asarray(nodes), weights)
    share_above = 1 - time_at.cumsum() / time_at.sum()  # of the time, for 0, 1, 2... nodes
    return int((share_above > break_even + 1e-9).sum())


def mean_rented(nodes: ArrayLike, reserved: int, weights: ArrayLike | None = None) -> float:
    """The nodes held above the reservation, on average.

    >>> mean_rented([2, 2, 4, 9], reserved=4)
    1.25
    """
    above = np.maximum(np.asarray(nodes) - reserved, 0)
    return float(np.average(above, weights=None if weights is None else np.asarray(weights)))


class Scaled(NamedTuple):
    paid: Ints
    ready: Ints  # those that have finished starting


def autoscale(wanted: ArrayLike, *, cold_start_steps: int, scale_down_steps: int) -> Scaled:
    """The nodes of an autoscaler that learns what a step `wanted` only once that step is over.

    It gives a node up when it has not been wanted for `scale_down_steps`. It pays for a node from
    the moment that it asks, and can use it `cold_start_steps` later. It starts at the right size.

    >>> paid, ready = autoscale([1, 3, 3, 3, 1, 1, 1], cold_start_steps=2, scale_down_steps=1)
    >>> paid.tolist(), ready.tolist()
    ([1, 1, 3, 3, 3, 3, 1], [1, 1, 1, 1, 3, 3, 1])
    """
    if cold_start_steps < 0 or scale_down_steps < 0:
        raise InputError(
            "cold_start_steps and scale_down_steps must be 0 or more, "
            f"got {cold_start_steps} and {scale_down_steps}"
        )
    seen = _earlier(np.asarray(wanted), 1)[:, 0]
    paid = _earlier(seen, scale_down_steps).max(axis=1)
    return Scaled(paid, ready_nodes(paid, cold_start_steps))


def ready_nodes(paid: Ints, cold_start_steps: int) -> Ints:
    """The nodes that have been paid for, with no break, since a cold start ago."""
    return _earlier(paid, cold_start_steps).min(axis=1)


def _earlier(values: Ints, steps: int) -> Ints:
    """A row for each step: the values of the `steps` before it, and then its own."""
    padded = np.pad(values, (steps, 0), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, steps + 1)


def missed_shares(load: ArrayLike, holds: ArrayLike) -> Floats:
    """The share of each step's requests that miss the SLO: those that arrive behind a backlog.

    Whatever load is above what the ready nodes hold piles up, and only spare capacity clears it.
    That errs high, since a real router sends some requests past the backlog to fresh nodes.
    Here 4 piles up in the second step. The third clears 2, and half of the fourth the rest:

    >>> missed_shares(load=[5, 14, 8, 6, 6], holds=[10, 10, 10, 10, 10]).tolist()
    [0.0, 1.0, 1.0, 0.5, 0.0]
    """
    excess = np.asarray(load, float) - np.asarray(holds, float)
    total = np.r_[0, excess.cumsum()]
    backlog = (total - np.minimum.accumulate(total))[:-1]  # as each step begins
    clearing = np.divide(backlog, -excess, out=np.sign(backlog), where=excess < 0)
    return np.where(excess > 0, 1, np.minimum(clearing, 1))


def usd_per_million(
    *, usd: float, prefill_share: float, input_tokens: float, output_tokens: float
) -> tuple[float, float]:
    """A million input tokens and a million output tokens, each billed for its share of node time.

    >>> usd_per_million(usd=1000, prefill_share=0.25, input_tokens=1e9, output_tokens=0.25e9)
    (0.25, 3.0)
    """
    require_positive(input_tokens=input_tokens, output_tokens=output_tokens)
    input_usd = usd * prefill_share
    return 1e6 * input_usd / input_tokens, 1e6 * (usd - input_usd) / output_tokens


def api_usd(
    *, input_tokens: float, output_tokens: float, input_price: float, output_price: float
) -> float:
    """What an API charges for these tokens, at its prices for a million.

    >>> api_usd(input_tokens=1e9, output_tokens=0.25e9, input_price=0.5, output_price=2)
    1000.0
    """
    return (input_tokens * input_price + output_tokens * output_price) / 1e6
