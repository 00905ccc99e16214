"""How long a step takes: its work over the rates that a GPU really reaches, plus fixed costs.

The arithmetic works on arrays too, which is how it is fitted to many deployments at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuplan.hardware import fitted
from gpuplan.hardware.deployment import Deployment
from gpuplan.hardware.work import Work, work_of

TYPICAL_BATCH = 32


@dataclass(frozen=True)
class Peaks:
    """The specification sheet's rates, in bytes or FLOPs a second."""

    bandwidth: float
    dense_flops: float
    expert_flops: float
    attention_flops: float
    link: float
    experts_widened: bool  # they are stored in 4 bits, and widened to 16 as they are read


@dataclass(frozen=True)
class Tuning:
    """The constants that are fitted to measurements. docs/reference/accuracy.md has the method."""

    # The shares of the peak rates that real kernels reach
    bandwidth_share: float
    widened_bandwidth_share: float
    dense_flops_share: float
    expert_flops_share: float
    attention_flops_share: float
    link_share: float
    # How many times a token's vector crosses memory, in a layer and in one of its experts
    activation_passes: float
    routed_passes: float
    # Tokens favour the same experts: n of them choose as n ** this would at random
    routing_exponent: float
    # Fixed costs: small kernels take time however little they do
    layer_us: float
    expert_layer_us: float
    latent_or_linear_layer_us: float
    quantized_layer_us: float
    all_reduce_round_us: float
    request_us: float  # sampling and bookkeeping, for each request that decodes
    # A step with prefill is launched kernel by kernel, so the CPU sets a floor under it
    launch_ratio: float  # to the fixed costs, since both grow with the number of kernels
    # A request's way through the server, outside its own steps
    entry_ms: float
    entry_steps: float
    entry_token_us: float
    # What a family of GPUs reaches, against the Hopper and Blackwell GPUs behind the shares above
    family_bandwidth: float = 1.0
    family_flops: float = 1.0


@dataclass(frozen=True)
class Speed:
    """A deployment's step times, in seconds."""

    work: Work
    peaks: Peaks
    tuning: Tuning

    def read_s(self, size_bytes: Any, widened: Any = False) -> Any:
        tuning = self.tuning
        share = np.where(widened, tuning.widened_bandwidth_share, tuning.bandwidth_share)
        return size_bytes / (self.peaks.bandwidth * share * tuning.family_bandwidth)

    def compute_s(self, flops: Any, peak_flops: Any, share: Any) -> Any:
        return flops / (peak_flops * share * self.tuning.family_flops)

    # The parts of a step that depend only on how many tokens it has

    def fixed_s(self) -> Any:
        work, tuning = self.work, self.tuning
        return 1e-6 * (
            work.layers * tuning.layer_us
            + work.expert_layers * tuning.expert_layer_us
            + work.latent_or_linear_layers * tuning.latent_or_linear_layer_us
            + work.quantized_layers * tuning.quantized_layer_us
        )

    def dense_read_s(self) -> Any:
        return self.read_s(self.work.dense_bytes)

    def dense_compute_s(self, tokens: Any) -> Any:
        flops = tokens * self.work.dense_flops
        return self.compute_s(flops, self.peaks.dense_flops, self.tuning.dense_flops_share)

    def dense_s(self, tokens: Any) -> Any:
        return overlapped(self.dense_read_s(), self.dense_compute_s(tokens))

    def experts_read(self, tokens: Any) -> Any:
        """The share of the experts that at least one of so many tokens chooses."""
        independent_tokens = tokens**self.tuning.routing_exponent
        return 1 - (1 - self.work.chosen_share) ** independent_tokens

    def experts_read_s(self, tokens: Any) -> Any:
        chosen_bytes = self.work.expert_bytes * self.experts_read(tokens)
        return self.read_s(chosen_bytes, self.peaks.experts_widened)

    def experts_compute_s(self, tokens: Any) -> Any:
        flops = tokens * self.work.expert_flops
        return self.compute_s(flops, self.peaks.expert_flops, self.tuning.expert_flops_share)

    def experts_s(self, tokens: Any) -> Any:
        return overlapped(self.experts_read_s(tokens), self.experts_compute_s(tokens))

    def activation_bytes(self, tokens: Any) -> Any:
        in_layers = self.work.activation_bytes * self.tuning.activation_passes
        return tokens * (in_layers + self.work.routed_bytes * self.tuning.routed_passes)

    def activations_s(self, tokens: Any) -> Any:
        return self.read_s(self.activation_bytes(tokens))

    def link_rate(self) -> Any:
        return self.peaks.link * self.tuning.link_share

    def link_latency_s(self) -> Any:
        return 1e-6 * self.work.all_reduce_rounds * self.tuning.all_reduce_round_us

    def communication_s(self, tokens: Any) -> Any:
        """Latency rules small messages and the link's rate large ones. Between, it is worse."""
        sending_s = tokens * self.work.sent_bytes / self.link_rate()
        return (np.sqrt(self.link_latency_s()) + np.sqrt(sending_s)) ** 2

    def tokens_s(self, tokens: Any) -> Any:
        """A step of so many tokens, before what attention and each request add."""
        weights_s = self.dense_s(tokens) + self.experts_s(tokens)
        moving_s = self.activations_s(tokens) + self.communication_s(tokens)
        return self.fixed_s() + weights_s + moving_s

    # What attention and each request add

    def attention_s(self, flops: Any) -> Any:
        return self.compute_s(flops, self.peaks.attention_flops, self.tuning.attention_flops_share)

    def context_token_s(self) -> Any:
        work = self.work
        return overlapped(self.read_s(work.context_bytes), self.attention_s(work.context_flops))

    def window_token_s(self) -> Any:
        work = self.work
        return overlapped(self.read_s(work.window_bytes), self.attention_s(work.window_flops))

    def request_s(self) -> Any:
        return 1e-6 * self.tuning.request_us + self.read_s(self.work.state_bytes)

    # The engine's share

    def prefill_floor_s(self) -> Any:
        return self.tuning.launch_ratio * self.fixed_s()

    def entry_s(self) -> Any:
        """An engine prepares steps ahead and streams tokens behind, so slow steps add delay."""
        return 1e-3 * self.tuning.entry_ms + self.tuning.entry_steps * self.tokens_s(TYPICAL_BATCH)


def overlapped(read_s: Any, compute_s: Any) -> Any:
    """Reading and computing go on together, so the slower sets the time: a roofline.

    They never overlap perfectly, so its corner is rounded.

    >>> float(overlapped(10, 0)), float(overlapped(3, 4))
    (10.0, 5.0)
    """
    return np.hypot(read_s, compute_s)


def peaks_of(deployment: Deployment) -> Peaks:
    gpu = deployment.gpu
    widened = ("int4",) if gpu.fp4_tflops else ("int4", "mxfp4")
    return Peaks(
        bandwidth=1e9 * gpu.bandwidth_gb_per_s,
        dense_flops=1e12 * (gpu.tflops(deployment.dense_precision) or 0),
        expert_flops=1e12 * (gpu.tflops(deployment.precision) or 0),
        attention_flops=1e12 * gpu.bf16_tflops,
        link=1e9 * gpu.link_gb_per_s,
        experts_widened=deployment.precision in widened,
    )


def speed_of(deployment: Deployment) -> Speed:
    family = fitted.FAMILIES.get(deployment.gpu.family, {})
    tuning = Tuning(**fitted.SHARED, **fitted.ENGINES[deployment.engine], **family)
    return Speed(work_of(deployment), peaks_of(deployment), tuning)
