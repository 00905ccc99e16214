"""A real Chromium for every test in this folder. `make browser-check` runs them."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.book_reader import Reader, hosted_book

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_S = 120  # a kernel's first imports on a busy machine
collect_ignore = ["sample"]


@pytest.fixture(scope="session")
def chromium():
    """The Chromium on PATH, or else the one that `playwright install chromium` fetches."""
    path = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A tab of a desktop's size, with nothing remembered from another test."""
    with chromium.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def book_url():
    with hosted_book() as url:
        yield url


@pytest.fixture
def reader(page, book_url):
    """No test may raise a script error or ask for anything outside the book."""
    reader = Reader(page, book_url)
    yield reader
    assert reader.faults == []


@pytest.fixture
def work_the_node():
    """Steps, plays and pauses an animated node, wherever it is shown."""

    def work(figure):
        def press(name):
            figure.get_by_role("button", name=name).click()

        def drawn():
            return figure.locator("[data-first]:visible").evaluate_all(
                "layers => layers.map(layer => layer.innerHTML).join()"
            )

        sentence, place = figure.locator("node-player p"), figure.get_by_role("slider")
        expect(sentence).to_contain_text("Step 1 of")
        expect(figure.locator(".node-still")).to_be_hidden()
        first = drawn()
        press("Step")
        expect(sentence).to_contain_text("Step 2 of")
        assert drawn() != first
        press("Back")
        assert drawn() == first
        place.press("ArrowRight")
        expect(sentence).to_contain_text("Step 2 of")
        press("Play")
        expect(sentence).not_to_contain_text(re.compile("Step [123] of"))
        press("Pause")
        paused = place.input_value()
        figure.page.wait_for_timeout(1500)  # longer than an ordinary step is shown for
        assert place.input_value() == paused

    return work


class Server:
    """`gpuplan lab` on loopback, clear of the user's own settings, and not on the path."""

    def __init__(self, home):
        self.home, self.folder, self.token = home, home / "my course", secrets.token_hex()
        self.folder.mkdir()

    def start(self):
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        ours = {"JUPYTER_TOKEN": self.token, "PATH": os.defpath, "HOME": str(self.home)}
        options = [
            "--no-browser",
            "--ip=127.0.0.1",
            "--port=0",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        self.process = subprocess.Popen(
            [Path(sys.executable).with_name("gpuplan"), "lab", self.folder, "--", *options],
            env=os.environ | {name: str(self.home / name) for name in folders} | ours,
        )
        # The server writes this page once it has written its address and is listening.
        about = self.home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{self.process.pid}"
        deadline = time.monotonic() + 2 * PATIENCE_S
        while not Path(f"{about}-open.html").exists():
            assert self.process.poll() is None and time.monotonic() < deadline, "it did not start"
            time.sleep(0.1)
        self.url = f"http://127.0.0.1:{json.loads(Path(f'{about}.json').read_text())['port']}"

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE_S)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("lab"))
    expect.set_options(timeout=PATIENCE_S * 1000)
    try:
        server.start()
        yield server
    finally:
        server.stop()
        expect.set_options(timeout=None)
