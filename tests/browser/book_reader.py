"""The built book on a plain static host, and what a reader does in it."""

import re
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

from tools.course.layout import BUILD

SUB_PATH = "/~someone/a%20course/"
PATIENCE_MS = 120_000
# The browser itself then refuses every other host, in pages and in workers.
ONLY_THIS_HOST = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
KNOWN_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


class PlainHost(SimpleHTTPRequestHandler):
    """It serves under a sub-path, and has never heard of .wasm or .mjs."""

    def translate_path(self, path):
        inside = path.removeprefix(SUB_PATH) if path.startswith(SUB_PATH) else "absent"
        return super().translate_path(f"/{inside}")

    def guess_type(self, path):
        return KNOWN_TYPES.get(path.rpartition(".")[2], "application/octet-stream")

    def end_headers(self):
        self.send_header("Content-Security-Policy", ONLY_THIS_HOST)
        super().end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def hosted_book():
    handler = partial(PlainHost, directory=BUILD / "book")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        finally:
            server.shutdown()


class Reader:
    """`faults` has each error in the page, and each request that is not for the book."""

    def __init__(self, page, book_url):
        self.page, self.book_url, self.faults, self.requested = page, book_url, [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("request", self._note)

    def _note(self, request):
        self.requested.append(request.url)
        if not request.url.startswith((self.book_url, "data:", "blob:")):
            self.faults.append(request.url)

    def open(self, name):
        self.page.goto(f"{self.book_url}{name}.html")

    def task(self, task_id):
        return self.page.locator(f"[data-task='{task_id}']")

    def type(self, task_id, source):
        self.task(task_id).get_by_role("textbox").focus()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(source)

    def check(self, task_id, source=None):
        """What the page says in the end, with code between backticks as the notebook has it."""
        if source is not None:
            self.type(task_id, source)
        self.task(task_id).get_by_role("button", name="Check", exact=True).click()
        expect(self.task(task_id)).to_have_attribute("aria-busy", "false", timeout=PATIENCE_MS)
        return (
            self.task(task_id)
            .locator(".feedback")
            .evaluate("said => [...said.childNodes].map(part => part.textContent).join('`')")
        )

    def points(self):
        """The lesson's score, as its last section gives it."""
        return float(re.search(r"([\d.]+) of", self.page.locator(".score p").inner_text())[1])

    def download(self, folder):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name="Download as a notebook").last.click()
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path
