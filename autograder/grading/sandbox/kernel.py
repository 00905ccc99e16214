"""The student's process. It runs what it is sent, and nothing that it replies is trusted."""

import ast
import builtins
import io
import json
import os
import pickle
import random
import resource
import sys
import tempfile
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import psutil
from IPython.core.interactiveshell import InteractiveShell
from matplotlib.figure import Figure
from traitlets.config import Config

import autograder
from autograder.checking.call import Refused, call_answer
from autograder.checking.plain import to_plain
from autograder.checking.variants import variant_of
from autograder.checking.worked import seal
from autograder.exercises import find_task
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.confine import confine, reading_rights
from autograder.grading.sandbox.pictures import png_of
from gpuplan.readers.nodes import load_node
from gpuplan.simulator import serving

MAX_FIGURES = 8
CHANNEL = 3
_prepared: dict[tuple[str, int], dict[str, Any]] = {}


def warmed_shell(imports: Sequence[str], data: Mapping[str, Sequence[str]]) -> InteractiveShell:
    """Do once what every kernel would repeat, or could not do when confined.

    `data` has some of the course's own assignments, by the edition of the lesson that they are in.
    """
    imported: dict[str, Any] = {}
    for statement in (*imports, "import scipy.special"):  # the library imports it on first use
        exec(statement, imported)
    for edition, statements in data.items():
        names = dict(imported)
        with suppress(Exception):  # then each kernel runs the rest, and reports the error
            for number, statement in enumerate(statements):
                before = dict(names)
                exec(statement, names)
                made = {n: v for n, v in names.items() if n not in before or v is not before[n]}
                _prepared[edition, number] = made
    serving.serve([0], [1], [1], load_node("lesson"))  # loads or writes Numba's cache
    reading_rights()
    figure, axes = plt.subplots()
    axes.loglog([1, 100], label="fonts")
    png_of(figure)
    plt.close(figure)
    with tempfile.TemporaryDirectory() as profile:
        config = Config({"HistoryManager": {"enabled": False}})
        shell = InteractiveShell.instance(config=config, ipython_dir=profile)
    # `!pip install`, `%matplotlib` and `check` have no bearing on what an answer returns.
    shell.system = shell.enable_gui = lambda *_, **__: None  # type: ignore[method-assign]
    shell.register_magic_function(lambda _line: None, magic_name="matplotlib")
    autograder.check = lambda task_id: 0.0
    return shell


def serve(channel: int, shell: Any, scratch: Path, *, confined: bool) -> None:
    """Shut this process in, then answer the grader's requests until it is killed."""
    _isolate(channel, scratch)
    seal()
    kernel = Kernel(shell)
    try:
        if confined:
            confine(scratch)
    except OSError as error:
        kernel.send({"problem": str(error)})
        return
    kernel.send({})
    while True:
        action, arguments = kernel.receive()
        kernel.send(getattr(kernel, action)(*arguments))


class Kernel:
    """One notebook's namespace. Each public method answers the request of the same name."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.requests = os.fdopen(CHANNEL, "rb")
        self.replies = os.fdopen(CHANNEL, "wb")
        self.figures: list[Figure] = []
        make = Figure.__init__

        def remember(figure: Figure, *args: Any, **kwargs: Any) -> None:
            make(figure, *args, **kwargs)
            self.figures.append(figure)

        Figure.__init__ = remember  # type: ignore[assignment,method-assign]

    def receive(self) -> Any:
        return pickle.load(self.requests)  # from the grader; nothing goes back this way

    def send(self, reply: dict[str, Any]) -> None:
        self.replies.write(json.dumps(reply).encode() + b"\n")
        self.replies.flush()

    def run(self, source: str) -> dict[str, Any]:
        try:
            name = self.shell.compile.cache(source)
            with self.shell.builtin_trap:
                exec(self.shell.compile(ast.parse(source), name, "exec"), self.shell.user_ns)
        except BaseException as error:
            return {"error": f"{type(error).__name__}: {error}"}
        return {}

    def recall(self, edition: str, number: int) -> dict[str, Any]:
        """In place of running an assignment, take what it made in the nursery."""
        self.shell.user_ns.update(_prepared.get((edition, number), {}))
        return {"found": (edition, number) in _prepared}

    def text_of(self, name: str) -> dict[str, Any]:
        return {"text": str(self.shell.user_ns.get(name, ""))}

    def texts_of(self, name: str) -> dict[str, Any]:
        value = self.shell.user_ns.get(name)
        items = value.items() if isinstance(value, dict) else ()
        return {"texts": {str(key): str(text) for key, text in items}}

    def new_figures(self, wanted: bool) -> dict[str, Any]:
        """Forget the figures made since the last such request, and return them if `wanted`."""
        images = []
        for figure in self.figures[:MAX_FIGURES] if wanted else ():
            with suppress(Exception):
                if figure.axes:
                    images.append(b64encode(png_of(figure)).decode())
        self.figures.clear()
        plt.close("all")
        return {"images": images}

    def call(
        self, task_id: str, inputs: dict[str, Any], probes: list[str], rewritten: str
    ) -> dict[str, Any]:
        task = find_task(task_id)
        function = self.shell.user_ns.get(task.name)
        if not callable(function):
            return {"kind": "undefined"}
        if rewritten:
            try:
                function = variant_of(function, rewritten)
            except Exception:  # the answer is not the plain function that its source suggests
                return {"kind": "failed"}
        arguments = inputs | {name: self._probe(name) for name in probes}
        with self.shell.builtin_trap:
            outcome = call_answer(function, arguments, task.library)
        return {"kind": outcome.kind, "value": outcome.value}

    def _probe(self, name: str) -> Callable[..., Any]:
        def ask_the_grader(*args: Any, **kwargs: Any) -> Any:
            self.send({"probe": name, "args": to_plain(args), "kwargs": to_plain(kwargs)})
            error, value = self.receive()
            if error:
                raise getattr(builtins, error, Refused)(value)
            return value

        return ask_the_grader


def _isolate(channel: int, scratch: Path) -> None:
    """Leave no inherited file, variable or random state, and set the limits that Linux keeps."""
    os.setpgid(0, 0)
    os.dup2(channel, CHANNEL)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(CHANNEL):
        os.dup2(nothing, stream)
    os.closerange(CHANNEL + 1, 4096)
    sys.stdout = sys.stderr = _Discard()
    os.chdir(scratch)
    os.environ.clear()
    os.environ.update(HOME=str(scratch), TMPDIR=str(scratch))
    tempfile.tempdir = None
    sys.path.append(str(scratch))  # for a module written with %%writefile

    # Unseeded randomness repeats too, so that a regrade gives the same marks.
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    np.random.bit_generator.randbits = random.getrandbits  # type: ignore[attr-defined]

    most = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: limits.WRITTEN_BYTES,
        resource.RLIMIT_NOFILE: limits.OPEN_FILES,
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + limits.MEMORY_BYTES,
    }
    for kind, limit in most.items():
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (limit, limit))


class _Discard(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)
