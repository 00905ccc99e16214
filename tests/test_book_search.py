"""What goes into the search index. tests/browser/ searches the finished book."""

import json

import pytest

from tools.book.search import INDEX, write_index

PAGES = {
    "glossary": """<h1 id="g">Glossary</h1><table><tr id="entry-n">
        <td><strong>N+1, 2N</strong></td><td>Spares.</td><td><a href="07_a.html">07</a></td>
        </tr></table>""",
    "07_a": """<h1 id="a">07 · A</h1><p>A <strong>node</strong>, written ρ, is x<sup>α</sup>.</p>
        <details><summary>Why</summary><p>The secret is 21.</p>
        <details>A deeper secret.</details></details>
        <h2 id="two">Two</h2><p><strong>Predict.</strong> Is N+1 enough?</p>
        <div><details>Hinted secret.</details><p hidden>unseen</p><button>unseen</button></div>
        <div class="sliders">unseen</div><script>"unseen"</script><template>unseen</template>
        <pre><code>def with_spares(nodes):</code></pre>""",
}


@pytest.fixture
def entries(tmp_path):
    for name, html in PAGES.items():
        page = f"<nav>unseen</nav><main>{html}</main>"
        (tmp_path / f"{name}.html").write_text(page, encoding="utf-8")
    (tmp_path / "toc.html").write_text("<ol><li>unseen</li></ol>")
    write_index(tmp_path)
    script = (tmp_path / INDEX).read_text(encoding="utf-8")
    return {entry["url"]: entry for entry in json.loads(script.partition("=")[2].rstrip(";\n"))}


def test_only_open_prose_can_be_previewed(entries):
    assert {url: entry["text"] for url, entry in entries.items()} == {
        "glossary.html#entry-n": "Spares.",
        "glossary.html": "",
        "07_a.html": "A node, written ρ, is x^(α).",
        "07_a.html#two": "Predict. Is N+1 enough? def with_spares(nodes):",
    }
    assert "unseen" not in str(entries)


def test_a_fold_leaves_its_words_but_not_its_sentences(entries):
    assert entries["07_a.html"]["folded"] == "21. a deeper is secret secret. the why"
    assert entries["07_a.html#two"]["folded"] == "hinted secret."


def test_an_entry_knows_what_it_teaches(entries):
    assert entries["glossary.html#entry-n"]["taught"] == ["N+1", "2N"]
    assert entries["07_a.html"]["taught"] == ["node", "ρ"]
    assert entries["07_a.html#two"]["taught"] == ["with_spares", "N+1"]
