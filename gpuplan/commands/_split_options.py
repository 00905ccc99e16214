"""The command-line options of a split fleet."""

from gpuplan.commands._option_groups import Command, with_option_group
from gpuplan.readers.split_options import SplitOptions

HELP = {
    "prefill_nodes": "This many of the nodes only prefill, and the others only decode.",
    "link_gbit_per_s": "How fast each GPU sends a cache to the decode pool. Default: 400, assumed.",
    "kv_token_kib": "The size of one token's cache. Default: the model's, or else 128, assumed.",
}


def with_split_options(command: Command) -> Command:
    """Give a command --prefill-nodes and its link's options, in its keyword `split_options`."""
    return with_option_group(command, "split_options", SplitOptions, HELP, "Split pools")
