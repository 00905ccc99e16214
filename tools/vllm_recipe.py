"""Run the manual's load-test recipe, with the real `vllm bench serve`, against a mock server.

    PATH=VLLM_ENVIRONMENT/bin:$PATH .venv/bin/python -m tools.vllm_recipe

The client needs no GPU. It downloads GPT-2's tokenizer, and takes about three minutes.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Semaphore, Thread
from typing import Any

import numpy as np
import pandas as pd

from gpuplan.capacity.setups import capacity_from_load_test
from gpuplan.readers.load_tests import read_load_tests
from gpuplan.slo import SLO

MANUAL = Path(__file__).parents[1] / "docs/reference/load-tests.md"
MODEL = "openai-community/gpt2"
SLOTS, FIRST_TOKEN_S, GAP_S = 8, 0.1, 0.02  # at 21 tokens a reply, 16 requests a second
OWN_STOP_TOKENS = 5  # where a reply ends unless it is told to ignore its end token
CACHE_BLOCK_WORDS = 16


class MockServer(ThreadingHTTPServer):
    """A completions endpoint on loopback, which keeps every request that it was sent."""

    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Completions)
        self.slots = Semaphore(SLOTS)
        self.bodies: list[dict[str, Any]] = []


class Completions(BaseHTTPRequestHandler):
    server: MockServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        tokens = body["max_tokens"] if body.get("ignore_eos") else OWN_STOP_TOKENS
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with self.server.slots:
            first_s = time.monotonic() + FIRST_TOKEN_S
            for token in range(tokens):
                time.sleep(max(0, first_s + token * GAP_S - time.monotonic()))
                self._send(json.dumps({"choices": [{"text": " the"}]}))
        self._send(json.dumps({"choices": [], "usage": {"completion_tokens": tokens}}))
        self._send("[DONE]")

    def _send(self, data: str) -> None:
        self.wfile.write(f"data: {data}\n\n".encode())

    def log_message(self, *_arguments: Any) -> None:
        pass


@contextmanager
def mock_server() -> Iterator[MockServer]:
    with MockServer() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def run_recipe(folder: Path, url: str, rates: str, seconds: int) -> None:
    """The manual's own text, with only its first line, the settings, replaced."""
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    (recipe,) = (block for block in blocks if "vllm bench serve" in block)
    settings = f'model={MODEL} url={url} rates="{rates}" seconds={seconds}\n'
    path = os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent)])
    command = ["bash", "-ec", settings + recipe.partition("\n")[2]]
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True)


def write_log(folder: Path) -> pd.DataFrame:
    rng, count = np.random.default_rng(0), 2000
    log = pd.DataFrame(
        {
            "arrival_s": np.sort(rng.uniform(0, 600, count)),
            "prompt_tokens": rng.lognormal(4.5, 0.6, count).astype(int).clip(20, 900),
            "output_tokens": rng.integers(11, 32, count),
        }
    )
    log.to_csv(folder / "log.csv", index=False)
    return log


def main() -> None:
    with TemporaryDirectory() as name, mock_server() as server:
        folder = Path(name)
        log = write_log(folder)
        run_recipe(folder, f"http://127.0.0.1:{server.server_port}", "5 10 24", seconds=20)
        result = capacity_from_load_test(read_load_tests(folder / "results"), SLO(1000, 50))
    words = [body["prompt"].split() for body in server.bodies]
    asked = sorted(
        zip(map(len, words), (body["max_tokens"] for body in server.bodies), strict=True)
    )
    timed = []
    if result.lengths and result.lengths.pairs is not None:
        timed = sorted(map(tuple, result.lengths.pairs.to_numpy()))
    checks = {
        "each request has the lengths of one in the log": set(asked)
        <= set(zip(log.prompt_tokens, log.output_tokens, strict=True)),
        "the client counted and timed exactly those lengths": timed == asked,
        "no two prompts start alike": len({tuple(each[:CACHE_BLOCK_WORDS]) for each in words})
        == len(words),
        "10 req/s passes and 24 fails": result.headline == "10 req/s",
    }
    print(f"\n{len(words):,} requests; capacity {result.headline}")
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
