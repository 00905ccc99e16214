"""The hand arithmetic of lesson 14, against the estimate's own count and against measurements."""

import numpy as np
import pytest

from gpuplan import roofline
from gpuplan.hardware import Deployment
from gpuplan.hardware.memory import memory_of
from gpuplan.lessons.spec_sheet import gpu_sheet, model_sheet
from gpuplan.lessons.spec_sheet.picker import MODELS, NODES, picked
from gpuplan.readers.gpus import load_gpu
from gpuplan.readers.h100 import h100_steps
from gpuplan.readers.models import load_model
from gpuplan.readers.public import public_table


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize("model", MODELS)
def test_the_users_that_fit_are_the_estimates_but_for_its_embeddings(model, node):
    (name, precision), (gpus, gpu_name) = MODELS[model], NODES[node]
    shape, pick = load_model(name), picked(1.52, 304, model, node)
    memory = memory_of(Deployment(shape, load_gpu(gpu_name), gpus, precision=precision))
    wider_gb = shape.embedding_params * (2 - pick.model["bytes_per_parameter"]) / 1e9
    free_gb = roofline.free_gb(pick.model, pick.gpu, gpus)
    assert free_gb - wider_gb == pytest.approx(gpus * memory.cache_bytes / 1e9, abs=0.5)
    assert pick.model["kv_bytes_per_token"] == gpus * memory.token_bytes


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
def test_no_step_that_we_timed_beats_its_bound(precision):
    model, gpu = model_sheet("Llama-3.1-8B", precision), gpu_sheet("H100", precision)
    steps = h100_steps(precision)
    reading_ms = roofline.decode_step_ms(model, gpu, 1, 1, steps.decode_context_tokens)
    arithmetic_ms = roofline.prefill_ms(model, gpu, 1, steps.decode_requests + steps.prefill_tokens)
    slowdown = steps.step_ms / np.maximum(reading_ms, arithmetic_ms)
    assert slowdown.min() > 1 and slowdown.median() < 2.2


def test_no_published_run_beats_its_bounds():
    model, gpu = model_sheet("Llama-3.3-70B", "fp8", "fp8"), gpu_sheet("H100", "fp8")
    runs = public_table("served_runs").loc["meta-llama/Llama-3.3-70B-Instruct"]
    tokens_each = runs.prompt_tokens + runs.output_tokens / 2
    itl_ms = roofline.decode_step_ms(model, gpu, runs.gpus, runs.users, tokens_each)
    assert (runs.itl_ms > itl_ms).all()
    assert (runs.ttft_ms > roofline.prefill_ms(model, gpu, runs.gpus, runs.prompt_tokens)).all()


@pytest.mark.parametrize("tokens", [1, 5, 32])
def test_the_experts_read_are_those_that_random_tokens_choose(tokens):
    choices = np.random.default_rng(0).random((400, tokens, 128)).argsort()[..., :8]
    read = np.mean([len(np.unique(step)) for step in choices])
    assert roofline.weights_read_gb(0, 128, 128, 8, tokens) == pytest.approx(read, rel=0.01)
