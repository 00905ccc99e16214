"""`gpuplan lab` in a real browser, as a student meets it."""

import json
import re
import secrets
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from gpuplan.resources import curriculum_notebooks
from tools.course import generate

pytestmark = pytest.mark.browser

PATIENCE_MS = 120_000
SAMPLE, SECOND = "90_start_here", "91_start_here"
SIGNATURE = "def nodes_for_peak(peak_rps, capacity_rps):"
RIGHT = f"{SIGNATURE}\n    return -int(-peak_rps // capacity_rps)"
PRICES = "Buy at $4 and do not add a box at $5."  # in command mode, x and dd remove cells


class Lab:
    """A browser tab, and what a student does in it."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.shown = page.locator(".jp-MainAreaWidget:visible:not([style*='visibility: hidden'])")

    def open(self, name):
        """In a workspace of its own, so that no tab is left from another test."""
        place = f"lab/workspaces/{secrets.token_hex(4)}/tree/{name}"
        self.page.goto(f"{self.server.url}/{place}?token={self.server.token}")
        self.wait_for_kernel(name)

    def wait_for_kernel(self, name):
        """This notebook's own: until it has one, the status bar still shows another tab's."""
        url, token = f"{self.server.url}/api/sessions", {"token": self.server.token}
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not any(
            session["path"] == name and session["kernel"]["connections"]
            for session in self.page.request.get(url, params=token).json()
        ):
            assert time.monotonic() < deadline, f"{name} never had a kernel"
            self.page.wait_for_timeout(200)
        # The toolbar's circle shows idle before there is a kernel, when Run All does nothing.
        expect(self.page.get_by_role("button", name="Python 3 (ipykernel) | Idle")).to_be_visible()

    def menu(self, name, command):
        self.page.get_by_role("menuitem", name=name, exact=True).click()
        self.page.locator(f".lm-Menu [data-command='{command}']").click()

    def run_all(self):
        self.menu("Run", "runmenu:run-all")
        expect(self.output("show_lesson_score(")).to_contain_text("Checked tasks")

    def cell(self, text):
        editor = self.page.locator(".cm-content", has_text=text)
        return self.shown.locator(".jp-CodeCell", has=editor)

    def output(self, text):
        return self.cell(text).locator(".jp-OutputArea")

    def run(self, text, new_source=None):
        self.cell(text).locator(".cm-content").click()
        if new_source:
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(new_source)
        self.page.keyboard.press("ControlOrMeta+Enter")

    def wait_for_file(self, name, text):
        path, deadline = self.server.folder / name, time.monotonic() + PATIENCE_MS / 1000
        while text not in path.read_text(encoding="utf-8"):
            assert time.monotonic() < deadline, f"{name} never held {text}"
            self.page.wait_for_timeout(200)

    def follow(self, link):
        self.shown.get_by_role("link", name=link).first.click()

    def tab(self, name):
        self.page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=name).click()

    def bring_back_the_files(self):
        self.page.locator(".jp-SideBar [data-id='filebrowser']").click()
        self.page.wait_for_function("document.querySelector('.jp-Notebook').clientWidth < 450")

    def drag(self, label, shares, steps):
        """Hold a slider's handle, take it to each share of the track in turn, and let go."""
        slider = self.shown.locator(".widget-slider", has_text=label)
        slider.locator(".noUi-handle").hover()
        track = slider.locator(".noUi-base").bounding_box()
        self.page.mouse.down()
        for share in shares:
            self.page.mouse.move(track["x"] + share * track["width"], track["y"], steps=steps)
        self.page.mouse.up()


@pytest.fixture(scope="module")
def sample_text():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generate, "SOLUTIONS", Path(__file__).parent / "sample")
        return generate.curriculum_text(SAMPLE)


@pytest.fixture
def lab(chromium, server, sample_text):
    """Two fresh samples. No test may raise a script error or reach for the network."""
    for stem in (SAMPLE, SECOND):
        text = sample_text.replace(SAMPLE, stem).replace("# 90", f"# {stem[:2]}")
        (server.folder / f"{stem}.ipynb").write_text(text, encoding="utf-8")
    faults = []
    # Tall, because JupyterLab draws only the cells that are in sight.
    with chromium.new_context(viewport={"width": 1280, "height": 2600}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(f"script: {error}"))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on(
            "request",
            lambda r: urlsplit(r.url).hostname in ("127.0.0.1", None) or faults.append(r.url),
        )
        yield Lab(page, server)
        seen = faults.copy()  # closing the page breaks its connections
        page.close()
        sessions, token = f"{server.url}/api/sessions", {"token": server.token}
        for session in context.request.get(sessions, params=token).json():
            context.request.delete(f"{sessions}/{session['id']}", params=token)
    assert seen == []


def test_a_lesson_downloaded_from_the_book_opens_with_its_answers(lab, reader):
    reader.open("00_start_here")
    reader.type("start_here.nodes_for_peak", RIGHT)
    reader.download(lab.server.folder.parent).rename(lab.server.folder / "from the book.ipynb")
    lab.open("from the book.ipynb")
    lab.page.set_viewport_size({"width": 1280, "height": 6000})
    lab.run_all()
    expect(lab.output("show_lesson_score(")).to_contain_text("1 of 3 points")


def test_a_new_student_is_taken_to_the_first_lesson_and_its_sheets_open_rendered(lab):
    lab.page.goto(f"{lab.server.url}/?token={lab.server.token}")
    expect(lab.page).to_have_title(re.compile(curriculum_notebooks()[0].stem[:10]))
    lab.wait_for_kernel(curriculum_notebooks()[0].name)
    lab.follow("Glossary")
    expect(lab.shown.locator(".jp-MarkdownViewer table").first).to_contain_text("Capacity")
    lab.tab(".ipynb")
    lab.follow("Formula sheet")
    expect(lab.shown.locator(".jp-MarkdownViewer table").first).to_contain_text("$")

    lab.page.locator(".lm-DockPanel-tabBar .lm-TabBar-addButton").click()
    with lab.page.expect_websocket(lambda socket: "terminals" in socket.url) as opened:
        lab.shown.locator(".jp-LauncherCard", has_text="Terminal").click()
    lab.shown.locator(".xterm-screen").click()
    with opened.value.expect_event("framereceived", lambda text: "Usage:" in text):
        lab.page.keyboard.type("gpuplan --help\n")


def test_checks_the_score_and_progress_and_a_restart_of_the_server(lab):
    lab.open(f"{SAMPLE}.ipynb")
    lab.run_all()
    score = lab.output("show_lesson_score(")
    expect(score).to_contain_text("0 of 1 point")
    expect(score).to_contain_text("Task 1 · Nodes: not answered yet")
    expect(score).to_contain_text("a price: still blank")

    lab.shown.get_by_role("button", name="Validate").click()
    dialog = lab.page.locator(".jp-Dialog")
    expect(dialog).to_contain_text("`nodes_for_peak` is not answered yet")
    expect(dialog).to_contain_text("still blank")
    expect(dialog).not_to_contain_text("Partial credit")
    dialog.get_by_role("button", name="OK").click()

    for answer, message in [
        (f"{SIGNATURE}\n    return peak_rps / capacity_rps", "is not right yet"),
        (RIGHT, "is right: 1 of 1 point"),
    ]:
        lab.run("def nodes_for_peak", answer)
        lab.run("check(")
        expect(lab.output("check(")).to_contain_text(message)
    lab.run("with with_answers")
    expect(lab.output("with with_answers")).to_contain_text("needs plot_nodes")

    lab.follow("Your progress")
    row = lab.shown.locator("tr", has_text="90 · A sample")
    expect(row).to_contain_text("1 of 1 point")
    lab.tab(SAMPLE)
    lab.shown.locator("em", has_text="replace this line").dblclick()
    lab.page.keyboard.type("Four.")
    lab.page.keyboard.press("ControlOrMeta+Enter")
    lab.wait_for_file(f"{SAMPLE}.ipynb", "Four.")
    lab.run("show_lesson_score(")
    expect(score).to_contain_text("1 of 1 point")
    expect(score).not_to_contain_text("a price")
    lab.tab("progress.md")
    expect(row).to_contain_text("1 of 2")

    lab.page.goto("about:blank")
    lab.server.stop()
    lab.server.start()
    lab.page.goto(f"{lab.server.url}/?token={lab.server.token}")
    expect(lab.shown).to_contain_text("You stopped in 90 · A sample")
    lab.follow("Plot · a plot")
    lab.wait_for_kernel(f"{SAMPLE}.ipynb")
    expect(lab.shown.locator(".jp-Cell.jp-mod-active")).to_contain_text("def plot_nodes")
    expect(lab.output("= Sliders(").locator("svg").first).to_be_visible()
    expect(lab.output("= Sliders(")).to_contain_text("Run the cell")
    expect(lab.shown).not_to_contain_text("Error displaying widget")
    lab.run("show_lesson_score(")  # in a kernel that has run no check
    expect(lab.cell("show_lesson_score(").locator(".jp-InputPrompt")).to_have_text("[1]:")
    expect(score).to_contain_text("1 of 1 point")


@pytest.mark.parametrize("clicks", [1, 2])
def test_what_is_typed_into_a_written_answer_is_kept_and_prices_stay_prices(lab, clicks):
    lab.open(f"{SAMPLE}.ipynb")
    expect(lab.shown.locator("mjx-container")).to_have_count(1)  # the appendix's formula
    lab.shown.locator("em", has_text="replace this line").click(click_count=clicks)
    lab.page.keyboard.type(PRICES)
    lab.page.keyboard.press("ControlOrMeta+Enter")
    lab.wait_for_file(f"{SAMPLE}.ipynb", PRICES)
    expect(lab.shown.locator(".jp-RenderedMarkdown", has_text="Your answer")).to_contain_text(
        PRICES
    )
    expect(lab.shown.locator("mjx-container")).to_have_count(1)
    saved, fresh = (
        ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
        for path in sorted(lab.server.folder.glob("9*.ipynb"))
    )
    assert len(saved) == len(fresh)
    assert f"**Your answer: a price**\n\n{PRICES}" in saved


def test_an_id_is_typed_once_and_a_page_that_is_written_again_opens_fresh(lab):
    lab.open(f"{SAMPLE}.ipynb")
    lab.run_all()
    expect(lab.output("recall_student_id")).to_contain_text("is blank")
    lab.follow("The plan")
    plan = lab.shown.frame_locator("iframe").locator("p")
    expect(plan).to_have_text("Planned for nobody")

    lab.tab(SAMPLE)
    lab.run("recall_student_id", 'STUDENT_ID = "ada7"')
    lab.run("write_text")
    lab.wait_for_file("my_plan.html", "ada7")
    lab.follow("The plan")
    expect(plan).to_have_text("Planned for ada7")

    lab.wait_for_file(f"{SAMPLE}.ipynb", "ada7")
    (lab.server.folder / "my_plan.html").unlink()
    lab.open(f"{SECOND}.ipynb")
    lab.run_all()
    expect(lab.output("recall_student_id")).to_contain_text("has been copied")
    lab.wait_for_file(f"{SECOND}.ipynb", r"STUDENT_ID = \"ada7\"")  # it is handed in alone
    assert "ada7" in (lab.server.folder / "my_plan.html").read_text()


def test_sliders_follow_the_mouse_and_the_keyboard_even_in_a_narrow_window(lab):
    lab.open(f"{SAMPLE}.ipynb")
    lab.run_all()
    figure = lab.shown.locator(".widget-html", has=lab.page.locator(".frame-note"))
    note = figure.locator(".frame-note")
    axes, marks = (figure.locator(part).inner_html() for part in ("#figure_1", ".frame-marks"))
    lab.drag("α", [-0.05], steps=5)
    lab.drag("Floor", [1.05], steps=5)
    expect(note).to_have_text("α 0.8, floor 1024")
    assert figure.locator(".frame-marks").inner_html() != marks

    lab.page.keyboard.press("ArrowLeft")  # the handle last dragged has the focus
    expect(note).to_have_text("α 0.8, floor 1016")
    for key in ("Shift+Tab", "Shift+Tab", "ArrowRight"):  # past α's readout, to its handle
        lab.page.keyboard.press(key)
    expect(note).to_have_text("α 0.81, floor 1016")
    assert figure.locator("#figure_1").inner_html() == axes

    lab.page.set_viewport_size({"width": 700, "height": 2600})
    expect(lab.page.locator("#filebrowser")).to_be_hidden()
    lab.bring_back_the_files()
    for track in lab.shown.locator(".noUi-base").all():
        assert track.bounding_box()["width"] > 150
    lab.drag("α", [1.05], steps=5)
    expect(note).to_have_text("α 3, floor 1016")
    lab.drag("α", [-0.05], steps=5)
    slider = lab.shown.locator(".widget-slider").first
    assert slider.locator(".noUi-handle").bounding_box()["x"] >= slider.bounding_box()["x"]


def test_a_narrow_window_gives_a_lesson_its_width_and_breaks_no_printed_number(lab):
    files = lab.page.locator("#filebrowser")
    lab.page.set_viewport_size({"width": 700, "height": 2600})
    lab.open(f"{SAMPLE}.ipynb")
    expect(files).to_be_hidden()
    lab.run("write_text", 'print("1,234,567 " * 40)')
    printed = lab.output("1,234,567").locator("pre")
    expect(printed).to_contain_text("1,234,567")
    lines_of_each = printed.evaluate(
        """pre => [...pre.textContent.matchAll(/\\S+/g)].map(({0: word, index}) => {
            const range = new Range(), text = document.createTreeWalker(pre, 4).nextNode();
            range.setStart(text, index);
            range.setEnd(text, index + word.length);
            return range.getClientRects().length;
        })"""
    )
    assert lines_of_each == [1] * 40

    lab.bring_back_the_files()
    files.get_by_text(f"{SECOND}.ipynb").dblclick()
    expect(lab.page).to_have_title(re.compile(SECOND[:10]))
    expect(files).to_be_hidden()


def test_the_animated_node_plays_and_still_does_when_the_lesson_is_reopened(lab, work_the_node):
    lab.open(f"{SAMPLE}.ipynb")
    lab.run("write_text", "from gpuplan.lessons import start_here\nstart_here.one_node()")
    work_the_node(lab.shown.locator(".node-view"))
    lab.wait_for_file(f"{SAMPLE}.ipynb", "node-player")
    lab.page.set_viewport_size({"width": 700, "height": 2600})
    lab.open(f"{SAMPLE}.ipynb")
    work_the_node(lab.shown.locator(".node-view"))


def test_a_fast_drag_builds_no_backlog(lab):
    """Each redraw is made far slower than the hand, so a queue of them would be plain to see."""
    lab.open(f"{SAMPLE}.ipynb")
    lab.run_all()
    slowed = """import time
sliders.controls["alpha"].value = 3
sliders.controls["alpha"].observe(lambda _: time.sleep(0.3), names="value")"""
    lab.run("write_text", slowed)
    figure = lab.shown.locator(".widget-html", has=lab.page.locator(".frame-note"))
    expect(figure.locator(".frame-note")).to_have_text("α 3, floor 304")
    figure.evaluate(
        """figure => addEventListener("mouseup", () => {
            window.lateRedraws = 0;
            new MutationObserver(changes => window.lateRedraws += changes.length)
                .observe(figure, {childList: true, subtree: true});
        }, {once: true, capture: true})"""
    )
    lab.drag("α", [0.1, 0.9, -0.05], steps=25)
    expect(figure.locator(".frame-note")).to_have_text("α 0.8, floor 304")
    assert lab.page.evaluate("window.lateRedraws") <= 2  # the one under way, and the last
