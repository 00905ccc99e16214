"""The estimate's constants. `python -m tools.estimate` writes this file.

They are fitted to other people's measurements, which docs/reference/accuracy.md credits.
They trade off against each other, so no one of them is a measurement of a GPU.
"""

SHARED = {
    "bandwidth_share": 0.777,
    "widened_bandwidth_share": 0.387,
    "dense_flops_share": 0.662,
    "expert_flops_share": 0.338,
    "attention_flops_share": 0.426,
    "link_share": 0.695,
    "activation_passes": 12.0,
    "routed_passes": 6.28,
    "routing_exponent": 0.814,
    "layer_us": 33.4,
    "expert_layer_us": 24.3,
    "latent_or_linear_layer_us": 33.4,
    "quantized_layer_us": 16.8,
    "all_reduce_round_us": 2.83,
    "request_us": 6.92,
    "entry_ms": 13.4,
    "entry_token_us": 3.17,
}
ENGINES = {
    "vllm": {
        "launch_ratio": 11.7,
        "entry_steps": 1.57,
    },
    "sglang": {
        "launch_ratio": 16.3,
        "entry_steps": 7.94,
    },
    "trtllm": {
        "launch_ratio": 11.5,
        "entry_steps": 2.51,
    },
}
FAMILIES = {
    "ampere": {
        "family_bandwidth": 1.0,
        "family_flops": 1.0,
    },
    "ada": {
        "family_bandwidth": 1.0,
        "family_flops": 0.997,
    },
    "cdna3": {
        "family_bandwidth": 0.798,
        "family_flops": 0.972,
    },
}
STEP_ERROR = {
    "served": 0.343,
    "one run": 0.303,
    "several runs": 0.186,
    "other": 0.575,
}
SERVED_GPUS = [
    "B200",
    "B300",
    "H100",
    "H200",
]
