"""The book's sliders, on pages opened from their folder."""

import json
import math

import nbformat
import pytest
from playwright.sync_api import expect

from gpuplan.widgets.sliders import setting_text
from tools.course.execute import Execution, outputs_of
from tools.course.layout import BUILD, lesson_stems
from tools.course.witness import RECORD_MIME

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"
LESSONS = [stem for stem in lesson_stems() if (BOOK / f"{stem}.html").exists()]
AS_SVG = """(marks, svg) => {
    const parsed = marks.cloneNode();
    parsed.innerHTML = svg;
    return parsed.innerHTML;
}"""
# Every slider to every stop, and the settings at which the page then has no figure to show.
EVERY_COMBINATION = """async (sliders) => {
    const controls = [...sliders.querySelectorAll("input")];
    const found = { visited: 0, blank: [] };
    const visit = async ([control, ...rest]) => {
        for (let stop = 0; stop <= control.max; stop++) {
            control.value = stop;
            if (rest.length) { await visit(rest); continue; }
            control.dispatchEvent(new Event("input", { bubbles: true }));
            await Promise.resolve().then().then();
            while (sliders.ariaBusy === "true") await new Promise((go) => setTimeout(go));
            found.visited++;
            if (sliders.querySelector(".frame-marks:empty")) {
                found.blank.push(controls.map((each) => each.ariaValueText).join());
            }
        }
    };
    await visit(controls);
    return found;
}"""


def sliders_on(page, name):
    page.goto((BOOK / f"{name}.html").as_uri())
    return page.locator(".sliders")


def record_of(name):
    """What the lesson's own kernel saw. The book's frames are drawn apart from it."""
    return next(outputs_of(nbformat.read(Execution(name).path, as_version=4), RECORD_MIME))


def move_by_keyboard(sliders, name, value):
    control = sliders.locator(f"input[name={name}]")
    steps = json.loads(control.get_attribute("data-stops")).index(setting_text(value))
    steps -= int(control.input_value())
    control.focus()
    for _ in range(abs(steps)):
        sliders.page.keyboard.press("ArrowRight" if steps > 0 else "ArrowLeft")


@pytest.mark.parametrize("name", LESSONS)
def test_each_experiment_and_each_corner_shows_the_notebooks_frame(page, name):
    record = record_of(name)
    (sweep,) = record["sliders"]
    assert 0 < len(record["tried"]) == len(sweep["experiments"])
    sliders = sliders_on(page, name)
    expect(sliders.get_by_role("slider")).to_have_count(len(sweep["controls"]))
    marks = sliders.locator("svg[role=img]:visible .frame-marks")
    for frame in [*sweep["experiments"], sweep["corners"][0], sweep["corners"][-1]]:
        settings = {c["name"]: frame["settings"][c["name"]] for c in sweep["controls"]}
        for control, value in settings.items():
            move_by_keyboard(sliders, control, value)
        expect(sliders.locator("output")).to_have_text(list(map(setting_text, settings.values())))
        expect(sliders).not_to_have_attribute("aria-busy", "true")
        expect(sliders.locator(".frame-title")).to_have_text(frame["title"])
        expect(sliders.locator(".frame-note")).to_have_text(frame["note"])
        expect(sliders.locator("svg[role=img]:visible")).to_have_accessible_name(
            f"{frame['title']}. {frame['note']}"
        )
        assert marks.inner_html() == marks.evaluate(AS_SVG, frame["marks"]), settings
    assert page.url.endswith(f"{name}.html"), "an arrow key turned the page"


@pytest.mark.parametrize("name", LESSONS)
def test_every_combination_of_stops_has_a_frame(page, name):
    (sweep,) = record_of(name)["sliders"]
    combinations = math.prod(len(control["stops"]) for control in sweep["controls"])
    found = sliders_on(page, name).evaluate(EVERY_COMBINATION)
    assert found == {"visited": combinations, "blank": []}


def test_a_phone_gets_the_same_frame_on_narrower_axes(page):
    from gpuplan.lessons import heavy_tails
    from gpuplan.widgets.canvas import Canvas

    made = heavy_tails.sliders(1.2, 256)
    frame = made.view(alpha=0.8, floor=256, limit_tokens=2**20)
    page.set_viewport_size({"width": 360, "height": 740})
    sliders = sliders_on(page, "01_heavy_tails")
    alpha, _, limit = sliders.get_by_role("slider").all()
    alpha.click(position={"x": 2, "y": 12})
    limit.press("End")
    expect(sliders.locator(".frame-title")).to_have_text(frame.title)
    expect(sliders).not_to_have_attribute("aria-busy", "true")
    marks = sliders.locator("svg[role=img]:visible .frame-marks")
    narrow = Canvas(made.canvas.x, made.canvas.y, narrow=True).marks_svg(frame)
    assert marks.inner_html() == marks.evaluate(AS_SVG, narrow)


def test_frames_load_when_the_reader_reaches_for_a_slider_and_a_failure_is_told(page):
    asked = []
    page.on("request", lambda request: "/frames/" in request.url and asked.append(request.url))
    sliders = sliders_on(page, "00_start_here")
    assert asked == []
    with page.expect_request("**/frames/**"):
        sliders.hover()
    assert [url.rpartition("/")[2] for url in asked] == ["1.52.js"]
    sliders.evaluate("sliders => sliders.dataset.frames += '-gone'")
    alpha, floor = sliders.get_by_role("slider").all()
    alpha.press("End")
    expect(sliders.locator(".frame-title")).to_contain_text("could not be loaded")
    expect(sliders.locator(".frame-marks *")).to_have_count(0)
    sliders.evaluate("sliders => sliders.dataset.frames = sliders.dataset.frames.slice(0, -5)")
    floor.press("End")
    expect(sliders.locator(".frame-title")).to_contain_text("nodes")
