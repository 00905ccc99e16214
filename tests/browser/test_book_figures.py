"""The book's figures on a phone: their labels are large enough, apart, and inside the picture."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from tools.course.layout import BUILD, lesson_stems

pytestmark = pytest.mark.browser

BOOK = BUILD / "book"
LESSONS = [stem for stem in lesson_stems() if (BOOK / f"{stem}.html").exists()]
LEAST_PX = 10.95
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
IMAGES = """async (images) => {
    await Promise.all(images.map((image) => image.decode()));
    return images.map((image) => ({
        source: image.currentSrc,
        width: image.clientWidth - 2 * parseFloat(getComputedStyle(image).paddingLeft),
        room: image.closest(".figure-box").clientWidth,
        hint: getComputedStyle(image.closest(".figure-box"), "::after").content,
    }));
}"""
# A line's box is taller than its letters, so only the middle of it counts.
LABELS = """(svg) => {
    const whole = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")]
        .filter((text) => text.textContent.trim() && text.getBoundingClientRect().width)
        .map((text) => {
            const { a, b } = text.getScreenCTM();
            const px = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
            const box = text.getBoundingClientRect();
            const [dx, dy] = Math.abs(b) > Math.abs(a) ? [px / 4, 1] : [1, px / 4];
            const [x0, x1, y0, y1] = [box.left + dx, box.right - dx, box.top + dy, box.bottom - dy];
            return { words: text.textContent, px, x0, x1, y0, y1 };
        });
    const faults = labels.flatMap((one, n) => [
        ...labels.slice(0, n)
            .filter((two) => one.x0 < two.x1 && two.x0 < one.x1)
            .filter((two) => one.y0 < two.y1 && two.y0 < one.y1)
            .map((two) => `"${one.words}" is on "${two.words}"`),
        ...(one.x0 < whole.left || one.x1 > whole.right || one.y0 < whole.top ||
            one.y1 > whole.bottom ? [`"${one.words}" is cut off`] : []),
    ]);
    return { count: labels.length, least_px: Math.min(...labels.map(({ px }) => px)), faults };
}"""


def visit(page, name, width_px):
    page.set_viewport_size({"width": width_px, "height": 740})
    page.goto((BOOK / f"{name}.html").as_uri())
    page.evaluate(UNFOLD)


def faults_of(svg):
    found = svg.evaluate(LABELS)
    assert found["count"] > 2
    small = [f"a label is {found['least_px']:.1f} px"] if found["least_px"] < LEAST_PX else []
    return small + found["faults"]


@pytest.mark.parametrize("name", LESSONS)
def test_every_label_can_be_read_on_a_phone(page, name):
    visit(page, name, 360)
    drawn = page.locator(".sliders svg[role=img]:visible, node-player svg:visible").all()
    assert len(drawn) == 1 + page.locator("node-player").count()
    faults = [fault for svg in drawn for fault in faults_of(svg)]
    sliders = page.locator(".sliders")
    for key in ("Home", "End"):
        for control in sliders.get_by_role("slider").all():
            control.press(key)
            page.wait_for_selector(".sliders:not([aria-busy=true])")
            faults += faults_of(sliders.locator("svg.narrow"))

    images = page.locator("main img:visible").evaluate_all(IMAGES)
    assert images
    for image in images:  # a page cannot look into an image, so each is drawn again at its size
        path = Path(url2pathname(urlsplit(image["source"]).path))
        assert path.suffix == ".svg", "a figure has no narrow twin"
        page.set_content(f"<style>svg {{ width: {image['width']}px; height: auto }}</style>")
        page.evaluate("svg => document.body.innerHTML = svg", path.read_text(encoding="utf-8"))
        faults += faults_of(page.locator("svg"))
        if image["width"] > image["room"] and "Scroll" not in image["hint"]:
            faults.append(f"{path.name} is cut off at {image['room']} px, and nothing says so")
    assert faults == []


@pytest.mark.parametrize(("width_px", "media"), [(1280, "screen"), (360, "print")])
def test_a_desktop_and_a_printer_get_the_wide_figures(page, width_px, media):
    page.emulate_media(media=media)
    visit(page, "00_start_here", width_px)
    images = page.locator("main picture img").evaluate_all(IMAGES)
    assert images and all(image["source"].endswith(".png") for image in images)
    assert page.locator(".sliders svg[role=img]:visible").get_attribute("class") is None


def test_lesson_09_shows_the_plan_that_it_asks_the_reader_to_judge(page):
    visit(page, "09_the_plan", 360)
    plan = page.locator(".folded-plan")
    assert "About 70% is standard in the industry" in plan.inner_text()
    assert "We will keep a close eye on traffic" in plan.inner_text()
    assert plan.locator("img:visible").count() == 4
