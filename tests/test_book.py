"""What goes into the book's chapters. tests/browser/ looks at the finished pages."""

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_output

from gpuplan.errors import InputError
from gpuplan.widgets.predict import reveal
from tools.book.contents import chapters_of
from tools.book.lesson import lesson_html
from tools.book.markup import markdown_html
from tools.book.source import write_source
from tools.course import generate

LESSON = """\
# %% [markdown]
# # 99 · A lesson
# See [the guide](../docs/guide.md#Two-Words).

# %% tags=["parameters"]
alpha = 1.2

# %%
import math

# %%
predicted_nodes = ...
reveal(predicted_nodes, 21, "nodes")

# %%
nodes = 130 / 14  # arithmetic
show.stages(nodes)

# %%
def nodes_for_peak(peak_rps, capacity_rps):
    ### BEGIN SOLUTION
    return "secret"
    ### END SOLUTION

# %%
check("start_here.nodes_for_peak")

# %%
with with_answers():
    print(nodes_for_peak(1, 2))

# %% manual="plot" points=1
def draw():
    ### BEGIN SOLUTION
    return "secret"
    ### END SOLUTION

# %%
with with_answers():
    draw()

# %% tags=["held"]
says("secret")

# %% [markdown] manual="essay" points=3
# **Your answer: why**
# ### BEGIN SOLUTION
# A secret.
# ### END SOLUTION
"""


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    """A solved lesson, in which everything that the book must leave out says "secret"."""
    (tmp_path / "99_a.py").write_text(LESSON, encoding="utf-8")
    monkeypatch.setattr(generate, "SOLUTIONS", tmp_path)
    notebook = generate.solved_notebook("99_a")
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            continue
        if "reveal(" in cell.source:
            data = reveal(..., 21, "nodes")._repr_mimebundle_()
            cell.outputs = [new_output("display_data", data)]
        elif "show." in cell.source:
            cell.outputs = [new_output("display_data", {"text/html": "<figure>Bars</figure>"})]
        elif "print(nodes_for_peak" in cell.source:
            cell.outputs = [new_output("stream", text="1 node")]
        elif not cell.source.startswith(("alpha", "import")):
            cell.outputs = [new_output("stream", text="secret")]
    return notebook


@pytest.fixture
def write(tmp_path):
    """Writes the book's source for a checkout with these files, and returns its folder."""

    def written(files, notebooks=None, whole=True):
        for name, text in ({"README.md": "# Front"} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        write_source(
            chapters_of(notebooks or {}, tmp_path), tmp_path, tmp_path / "out", whole=whole
        )
        return tmp_path / "out"

    return written


def test_no_answer_reaches_a_chapter_and_nor_does_a_model_plot(lesson):
    html = lesson_html("99_a", lesson)
    assert "def nodes_for_peak" in html
    assert "secret" not in html


def test_a_chapter_folds_set_up_and_results_and_hides_stagecraft(lesson):
    page = BeautifulSoup(lesson_html("99_a", lesson), "html.parser")
    folds = [fold.extract().get_text() for fold in page.select("details.code, details.result")]
    assert "alpha = 1.2\n\nimport math" in folds[0]
    assert "The result is 21 nodes." in folds[1]
    assert "when the answers above are right" in folds[2] and "1 node" in folds[2]
    text = page.get_text()
    assert all(part in text for part in ("99_a.ipynb", "130 / 14  # arithmetic", "Bars"))
    assert not any(part in text for part in ("show.", "reveal", "predicted", "21"))


def test_mathematics_becomes_mathml_and_prices_stay_prices():
    assert "<mfrac>" in markdown_html(r"$$\frac{\rho}{1 - \rho}$$")
    assert "<msup>" in markdown_html("The square $c^2$ matters.")
    assert markdown_html(r"From $4 to $5, or \$6.") == "<p>From $4 to $5, or $6.</p>\n"


def test_links_lead_to_chapters_and_images_come_along(write, lesson):
    front = "# Front\n[a](curriculum/99_a.ipynb) [b](Makefile) ![Bars](<docs/images/a b.svg>)"
    files = {"README.md": front, "Makefile": "", "docs/images/a b.svg": "<svg/>"}
    out = write(files | {"docs/guide.md": "# Guide\n[home](../README.md)"}, {"99_a": lesson})
    assert '<a href="99_a.html">a</a> b ' in (out / "about.md").read_text()
    assert 'href="guide.html#two-words"' in (out / "99_a.md").read_text(encoding="utf-8")
    assert 'href="about.html"' in (out / "guide.md").read_text()
    assert [image.read_text() for image in (out / "images").iterdir()] == ["<svg/>"]


def test_every_page_of_docs_is_in_the_summary(write):
    pages = {"docs/new/one.md": "# A [new] page", "docs/reference/plans.md": "# P"}
    pages["docs/reference/logs.md"] = "# L"
    summary = (write(pages) / "SUMMARY.md").read_text()
    assert "\n- [L](reference-logs.md)\n- [P](reference-plans.md)\n" in summary
    assert summary.endswith(
        "# More\n- [About the project](about.md)\n- [A &#91;new&#93; page](new-one.md)\n"
    )


def test_a_dead_link_stops_the_whole_book_but_not_a_part(write, tmp_path):
    files = {"docs/guide.md": "# Guide\n[gone](gone.md)"}
    with pytest.raises(InputError, match=r"guide\.md links to gone\.md"):
        write(files)
    assert not (tmp_path / "out").exists()
    assert "<p>gone</p>" in (write(files, whole=False) / "guide.md").read_text()
