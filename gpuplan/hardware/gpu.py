"""A GPU's specification sheet."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from gpuplan.sections import Section
from gpuplan.simulator.choices import Precision
from gpuplan.simulator.node import Whole

Family = Literal["ampere", "ada", "hopper", "blackwell", "cdna3", "other"]
# The bounds catch a figure in the wrong unit, such as 3.35 for 3,350 GB/s.
Tflops = Annotated[float, Field(ge=10, le=200_000, strict=True)]


class Gpu(Section):
    """See docs/reference/node-files.md. FLOPS are dense: half the figure "with sparsity"."""

    format: Literal[1] = 1
    name: str
    family: Family = "other"
    memory_gib: Annotated[float, Field(ge=4, le=2000, strict=True)]
    bandwidth_gb_per_s: Annotated[float, Field(ge=50, le=100_000, strict=True)]
    bf16_tflops: Tflops
    fp8_tflops: Tflops | None = None
    fp4_tflops: Tflops | None = None
    link_gb_per_s: Annotated[float, Field(ge=4, le=20_000, strict=True)]  # to its peers, one way
    gpus_per_server: Annotated[Whole, Field(ge=1, le=128)] = 8
    usd_per_gpu_hour: Annotated[float, Field(gt=0, le=1000, strict=True)]  # assumed
    price_date: date

    def tflops(self, precision: Precision) -> float | None:
        """The peak rate of multiplying by weights of this precision, or None if it cannot.

        int4 weights are widened to 16 bits first. So is mxfp4, unless the GPU has FP4 units,
        which multiply it by 8-bit activations.
        """
        return {
            "bf16": self.bf16_tflops,
            "fp8": self.fp8_tflops,
            "fp4": self.fp4_tflops,
            "mxfp4": (self.fp4_tflops and self.fp8_tflops) or self.bf16_tflops,
            "int4": self.bf16_tflops,
        }[precision]
