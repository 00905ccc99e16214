"""progress.md: the whole course on one page, and where the student stopped."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from gpuplan.files import write_whole
from gpuplan.resources import curriculum_notebooks
from gpuplan.student.editions import current_edition
from gpuplan.student.notebooks import is_assignment, lesson_files
from gpuplan.student.progress import Progress, course_progress, score_text, written_text

PAGE = "progress.md"
FOOTER = (
    "This page is made from your saved notebooks. In `gpuplan lab` it is written again whenever "
    "you save one, so keep your own notes elsewhere."
)


def write_progress_page(folder: Path) -> None:
    """A file of the same name that the student made themselves is left alone."""
    page, text = folder / PAGE, progress_markdown(folder).encode()
    earlier = page.read_bytes() if page.exists() else None
    if earlier is None or (earlier != text and b"made from your saved notebooks" in earlier):
        write_whole(page, text)


def outdated(lessons: Sequence[Progress]) -> list[Progress]:
    """Those of which the installed course has another edition."""
    current = {path.name: path for path in curriculum_notebooks()}
    return [
        lesson
        for lesson in lessons
        if lesson.path.name in current
        and lesson.edition != current_edition(current[lesson.path.name])
    ]


def progress_markdown(folder: Path) -> str:
    lessons = course_progress(folder)
    items = [item for lesson in lessons for item in lesson.items]
    blocks = ["# Your progress", _where_you_stopped(lessons, folder)]
    if (due := outdated(lessons)) and not is_assignment(
        folder
    ):  # that is the instructor's to issue
        blocks.append(
            f"**An update is due** for {len(due)} of your lessons. Close them, open File > New > "
            "Terminal, and run `gpuplan init . --update`. It carries your work over."
        )
    if damaged := set(lesson_files(folder)) - {lesson.path for lesson in lessons}:
        names = ", ".join(f"`{path.name}`" for path in sorted(damaged))
        blocks.append(f"**Damaged, and so not counted:** {names}.")
    rows = [
        "| Lesson | Checked tasks | Written answers and plots | Next |",
        "|:--|--:|--:|:--|",
        *(_row(lesson, folder) for lesson in lessons),
        f"| **In all** | **{score_text(items)}** | **{written_text(items) or 'none'}** | |",
    ]
    blocks += ["\n".join(rows), "[Glossary](glossary.md) · [Formula sheet](formulas.md)", FOOTER]
    return "\n\n".join(blocks) + "\n"


def _where_you_stopped(lessons: Sequence[Progress], folder: Path) -> str:
    if not lessons:
        return "There is no lesson in this folder."
    begun = [lesson for lesson in lessons if lesson.is_begun]
    if not begun:
        return f"Start with {_link(lessons[0].title, lessons[0], folder)}."
    last = max(begun, key=lambda lesson: lesson.saved)
    stopped = (
        f"You stopped in {_link(last.title, last, folder)}, "
        f"saved on {last.saved.day} {last.saved:%B at %H:%M}."
    )
    if not _is_finished(last):
        return f"{stopped} Go on with {_next_item(last, folder)}."
    later = lessons.index(last) + 1
    for lesson in [*lessons[later:], *lessons[:later]]:
        if not _is_finished(lesson):
            return f"{stopped} It is finished. Go on with {_link(lesson.title, lesson, folder)}."
    return f"{stopped} Every lesson here is finished."


def _is_finished(lesson: Progress) -> bool:
    return all(item.is_done for item in lesson.items)


def _row(lesson: Progress, folder: Path) -> str:
    if not lesson.items:
        score, step = "", "Nothing to answer"
    elif _is_finished(lesson):
        score, step = score_text(lesson.items), "Finished"
    else:
        score = score_text(lesson.items)
        step = _next_item(lesson, folder) if lesson.is_begun else "Not begun"
    title = _link(lesson.title, lesson, folder)
    return f"| {title} | {score} | {written_text(lesson.items)} | {step} |"


def _next_item(lesson: Progress, folder: Path) -> str:
    item = next(item for item in lesson.items if not item.is_done)
    return _link(item.title, lesson, folder, f"#cell-id={quote(item.cell_id)}")


def _link(text: str, lesson: Progress, folder: Path, place: str = "") -> str:
    """A heading may be the student's own, so nothing in it is left for Markdown to act on."""
    plain = text.translate({ord(mark): f"&#{ord(mark)};" for mark in "\\`*_[]<>|$&"})
    return f"[{plain}]({Path(os.path.relpath(lesson.path, folder)).as_posix()}{place})"
