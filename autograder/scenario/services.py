"""The kinds of service. All are invented, and all run on the fitted node `lesson`."""

from dataclasses import dataclass

from gpuplan.slo import SLO

NODE = "lesson"
GPUS_PER_NODE = 8


@dataclass(frozen=True)
class Service:
    """`capacity_rps` is simulated at these lengths.

    It is stored, so that no change of machine or simulator alters a brief in the middle of a
    term. A test holds it to the simulator.
    """

    name: str
    alpha: float
    prompt_mean_tokens: int
    output_median_tokens: int
    output_mean_tokens: int
    slo: SLO
    capacity_rps: float


SERVICES = (
    Service("travel assistant", 1.52, 810, 190, 320, SLO(1000, 50, 0.97), 16.1),
    Service("coding assistant", 1.7, 1580, 110, 180, SLO(1500, 40, 0.97), 7.8),
    Service("support assistant", 1.35, 1270, 150, 290, SLO(2000, 50, 0.95), 12.7),
    Service("research assistant", 1.9, 2200, 200, 300, SLO(2500, 62.5, 0.97), 7.9),
    Service("writing assistant", 1.45, 640, 300, 460, SLO(1500, 40, 0.95), 17.3),
    Service("homework tutor", 2.1, 980, 260, 400, SLO(1200, 50, 0.98), 14.6),
)
