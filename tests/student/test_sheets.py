"""A lesson's links to the glossary and the formula sheet also work in the book."""

from tools.book.contents import Chapter
from tools.book.source import write_source


def test_the_book_takes_a_lessons_link_to_the_glossarys_chapter(tmp_path):
    lesson = '<h1>A</h1><p><a href="glossary.md">glossary</a></p>'
    chapters = [
        Chapter("00_a", tmp_path / "curriculum/00_a.ipynb", lesson),
        Chapter("glossary", tmp_path / "docs/glossary.md", "<h1>Glossary</h1>"),
    ]
    write_source(chapters, tmp_path, tmp_path / "book", whole=True)
    assert 'href="glossary.html"' in (tmp_path / "book/00_a.md").read_text()
