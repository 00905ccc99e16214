"""Capacity planning for LLM serving: from a request log to a GPU count and an order date.

docs/reference/library.md explains these names. Each is imported on first use, so that
`--help` is instant.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "InputError": "errors",
    "SLO": "slo",
    "read_traffic": "readers.logs",
    "read_log": "readers.logs",
    "load_node": "readers.nodes",
    "load_model": "readers.models",
    "load_gpu": "readers.gpus",
    "choose_deployment": "hardware",
    "estimate_node": "hardware",
    "simulate": "simulator.serving",
    "read_plan": "readers.plans",
    "decide": "plan.decision",
    "compare": "plan.comparison",
    "write_up": "report.document",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gpuplan' has no attribute {name!r}")
    return getattr(import_module(f"gpuplan.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
