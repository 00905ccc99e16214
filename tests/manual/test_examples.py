"""Every example in the README and docs/ runs. docs/maintaining.md says how they are found."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import autograder.commands
import gpuplan.commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
APPS = {"gpuplan": gpuplan.commands.app, "autograder": autograder.commands.app}
COMMANDS = [
    (program, name)
    for program, app in APPS.items()
    for name in typer.main.get_command(app).commands
]
CANNOT_RUN = re.compile(r"# needs \w", re.IGNORECASE)
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
SHELLS = ("sh", "bash", "shell", "console")


@dataclass(frozen=True)
class Example:
    kind: str  # "python", "command", or the name of a file to save
    text: str


def examples_in(markdown):
    """In the page's order: fenced blocks, and the code in any table column headed Run."""
    examples, headings, column = [], [], 0
    tokens = MarkdownIt().enable("table").parse(markdown)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "fence":
            examples += examples_in_block(token.info.strip(), token.content)
        elif token.type == "table_open":
            headings = []
        elif token.type == "th_open":
            headings.append(following.content)
        elif token.type == "tr_open":
            column = 0
        elif token.type == "td_open":
            if headings[column] == "Run":
                spans = [each.content for each in following.children if each.type == "code_inline"]
                examples += examples_in_block("sh", "\n".join(spans))
            column += 1
    return examples


def examples_in_block(language, text):
    if language in SHELLS:
        lines = text.replace("\\\n", " ").splitlines()
        runnable = [line.removeprefix("$ ") for line in lines if not CANNOT_RUN.search(line)]
        return [Example("command", each) for line in runnable for each in our_commands(line)]
    if language == "python":
        return [] if CANNOT_RUN.match(text) else [Example("python", text)]
    if named := FILE_NAME.match(text):
        return [Example(named[1], text)]
    return []


def our_commands(line):
    """The line's calls of our two programs, less any pipe or redirection of their output."""
    if not any(program in line for program in APPS):
        return []
    words = shlex.split(line, comments=True)
    parts = groupby(words, key=lambda word: word in ("&&", ";", "|", ">", ">>"))
    commands = [list(part) for _, part in parts]
    return [shlex.join(command) for command in commands if command[0] in APPS]


def run_examples(examples, folder):
    """A page's examples share their files and their variables, as they do for a reader."""
    variables = {"__name__": "__main__"}
    for example in examples:
        try:
            if example.kind == "python":
                exec(example.text, variables)
            elif example.kind == "command":
                run_command(example.text, home=folder)
            else:
                (folder / example.kind).write_text(example.text, encoding="utf-8")
        except Exception as error:
            error.add_note(f"In this example:\n{example.text}")
            raise


def run_command(command, home):
    program, *arguments = (re.sub("^~", home.as_posix(), word) for word in shlex.split(command))
    result = CliRunner().invoke(APPS[program], arguments, input="", catch_exceptions=False)
    fired = arguments[:1] == ["review"] and result.exit_code == 1
    assert result.exit_code == 0 or fired, result.output


EXAMPLES = {page: examples_in(page.read_text(encoding="utf-8")) for page in PAGES}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLES[page]], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, readers_folder):
    run_examples(EXAMPLES[page], readers_folder)


def test_every_command_has_an_example_that_runs():
    every = [example for examples in EXAMPLES.values() for example in examples]
    shown = {tuple(each.text.split()[:2]) for each in every if each.kind == "command"}
    assert set(COMMANDS) - shown == {("gpuplan", "lab")}  # it never ends; tests/browser starts it


@pytest.mark.parametrize(("program", "name"), COMMANDS)
def test_every_command_has_help(program, name):
    result = CliRunner().invoke(APPS[program], [name, "--help"], catch_exceptions=False)
    assert result.exit_code == 0 and "Usage:" in result.output


@pytest.mark.parametrize("program", APPS)
def test_the_installed_program_starts(program):
    script = Path(sys.executable).with_name(program)
    assert "Commands:" in subprocess.check_output([script, "--help"], text=True)


def test_the_installed_program_reads_a_log_and_exits_in_silence(readers_folder):
    command = [Path(sys.executable).with_name("gpuplan"), "traffic", "requests.csv", "--json"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_examples_are_found_and_marked_ones_are_not():
    page = """
| To | Run |
|---|---|
| Judge with `gpuplan capacity` | `gpuplan plan`, then `make book` |

```sh
gpuplan download azure-chat  # needs the network
cd logs && gpuplan traffic 'a b.csv' \\
  --json | jq .requests  # the count
```

```python
# Needs a GPU
import torch
```

```toml
# node.toml
```
"""
    assert examples_in(page) == [
        Example("command", "gpuplan plan"),
        Example("command", "gpuplan traffic 'a b.csv' --json"),
        Example("node.toml", "# node.toml\n"),
    ]


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ("sh\ngpuplan plan --no-such-option", "No such option"),
        ("sh\ngpuplan traffic absent.csv", "absent.csv"),
        ("python\nfrom gpuplan.slo import absent", "cannot import"),
        ("python\nimport socket; socket.getaddrinfo('localhost', None)", "must be marked"),
    ],
)
def test_a_broken_example_fails(block, cause, readers_folder):
    with pytest.raises(Exception, match=cause):
        run_examples(examples_in(f"```{block}\n```"), readers_folder)
