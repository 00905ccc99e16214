"""What a reader of the book waits for, in Chromium, and what a page weighs."""

import shutil
from statistics import median
from time import perf_counter

from playwright.sync_api import Browser, sync_playwright

from tests.browser.book_reader import Reader, hosted_book
from tests.numpy_only.answers import mistake, solution, tasks_in_page
from tools.course.layout import lesson_stems

# Presses Check, and gives the seconds until the mark shows and until the last word of feedback.
TIMED_CHECK = """place => new Promise(resolve => {
    const start = performance.now(), seconds = () => (performance.now() - start) / 1000;
    let marked;
    place.querySelector("button.primary").click();
    new MutationObserver(() => {
        if (place.querySelector(".feedback").textContent) marked ??= seconds();
        if (place.ariaBusy === "false") resolve([marked, seconds()]);
    }).observe(place, { attributes: true, childList: true, subtree: true });
})"""


def time_lesson(browser: Browser, url: str, stem: str) -> list[tuple[float, float, str]]:
    """In a tab with nothing cached. Returns the times of each check after the first."""
    with browser.new_context() as context:
        reader, sizes, later = Reader(context.new_page(), url), [], []
        context.on("response", lambda got: sizes.append(int(got.headers.get("content-length", 0))))
        start_s = perf_counter()
        reader.open(stem)
        page_bytes, tasks = sum(sizes), tasks_in_page(stem)
        for place in reader.page.locator("[data-task]").all():
            task_id = str(place.get_attribute("data-task"))
            right, wrong = (typed(stem, tasks[task_id].name) for typed in (solution, mistake))
            for source in (right, wrong, right):
                reader.type(task_id, source)
                later.append((*place.evaluate(TIMED_CHECK), task_id))
                if len(later) == 1:
                    first_s = perf_counter() - start_s
                    reader.page.wait_for_timeout(2000)  # less than anyone takes to read a task
        python_mb = (sum(sizes) - page_bytes) / 1e6
        print(
            f"{stem:<26}{page_bytes / 1e6:6.2f} MB{python_mb:7.1f} MB{first_s:7.1f} s", flush=True
        )
        return later[1:]


def main() -> None:
    stems = [stem for stem in lesson_stems() if tasks_in_page(stem)]
    for stem in stems:
        solution(stem, next(iter(tasks_in_page(stem).values())).name)  # slow the first time
    print(f"{'':<26}{'Page':>9}{'Python':>10}  From opening to a first passed check")
    with hosted_book() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        later = [times for stem in stems for times in time_lesson(browser, url, stem)]
    for column, name in enumerate(("the mark", "the last word")):
        slowest = max(later, key=lambda times: times[column])
        typical_s = median(times[column] for times in later)
        print(
            f"{len(later)} later checks, to {name}: median {typical_s:.2f} s, "
            f"slowest {slowest[column]:.2f} s ({slowest[2]})"
        )


if __name__ == "__main__":
    main()
