"""The command-line options of every command that estimates a node."""

from gpuplan.commands._option_groups import Command, with_option_group
from gpuplan.readers.node_options import LayoutOptions, NodeOptions

HELP = {
    "model": "A model from the catalogue, such as Qwen3-32B, a config.json, or its folder.",
    "gpu": "A100, L4, L40S, H100, H200, B200, B300, MI300X, or a GPU's TOML file.",
    "tp": "Tensor parallelism: how many GPUs share one copy of the model, within one server.",
    "ep": "Expert parallelism: the groups that those GPUs form, each with its own experts.",
    "precision": "The weights' format. fp4 is NVFP4. For fp16, use bf16.",
    "kv_precision": "The KV cache's format. Default: the checkpoint's, which is usually bf16.",
    "engine": "The serving engine, whose default settings are used. Default: vllm.",
}


def with_node_options(command: Command) -> Command:
    """Give a command --model, --gpu and the layout's options, in its keyword `node_options`."""
    return with_option_group(command, "node_options", NodeOptions, HELP, "Estimating a node")


def with_layout_options(command: Command) -> Command:
    """Only the layout's options, in the keyword `layout`: for a command that takes many GPUs."""
    return with_option_group(command, "layout", LayoutOptions, HELP, "Estimating a node")
