"""The JupyterHub of docs/reference/jupyterhub.md, on loopback, and its users' side of it."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import requests
import websocket

from autograder.grading.course_folder import COURSE_ID
from tools.course.layout import ROOT

BIN = Path(sys.executable).parent
PROXY = ROOT / "build/proxy/node_modules/.bin"  # the Makefile installs it
WAIT_S = 300
# In place of TLS and system accounts. Everyone is the same user, so the hub's name stands in.
ON_LOOPBACK = {
    "jupyterhub_config.py": """
c.JupyterHub.ip, c.JupyterHub.port, c.JupyterHub.hub_port = "127.0.0.1", {ports[0]}, {ports[1]}
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"
c.JupyterHub.ssl_cert = c.JupyterHub.ssl_key = ""
c.JupyterHub.authenticator_class, c.JupyterHub.spawner_class = "dummy", "simple"
c.DummyAuthenticator.password = "{password}"
c.Authenticator.allow_all = True
c.SimpleLocalProcessSpawner.home_dir_template = "{folder}/home/{{username}}"
c.Spawner.args = [*c.Spawner.args, "--allow-root"]
c.Spawner.env_keep = ["PATH", "JUPYTER_CONFIG_PATH"]
""",
    "nbgrader_config.py": """
import os
if os.environ.get("JUPYTERHUB_USER", "teacher") != "teacher":
    c.CourseDirectory.student_id = os.environ["JUPYTERHUB_USER"]
""",
}


@dataclass(frozen=True)
class Hub:
    url: str
    folder: Path
    password: str
    environment: dict[str, str]
    process: psutil.Process

    @property
    def course(self) -> Path:
        return self.folder / "home/teacher/class"

    def teacher_runs(self, *command: str) -> None:
        self.course.mkdir(parents=True, exist_ok=True)
        subprocess.run(command, cwd=self.course, env=self.environment, check=True)


@contextmanager
def running_hub(folder: Path) -> Iterator[Hub]:
    """All of its files are in `folder`."""
    ports, password = _free_ports(3), uuid.uuid4().hex
    guide = (ROOT / "docs/reference/jupyterhub.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```py\n# (\S+)\n(.*?)```", guide, re.DOTALL):
        text = text.replace("/opt/course/bin", str(BIN)).replace("/srv", str(folder))
        ours = ON_LOOPBACK[name].format(ports=ports, password=password, folder=folder)
        (folder / name).write_text(text + ours, encoding="utf-8")
    (folder / "exchange").mkdir()
    search = os.pathsep.join([str(BIN), str(PROXY), os.environ["PATH"]])
    environment = {"PATH": search, "HOME": str(folder), "JUPYTER_CONFIG_PATH": str(folder)}
    url = f"http://127.0.0.1:{ports[0]}"
    with psutil.Popen([BIN / "jupyterhub"], cwd=folder, env=environment) as process:
        try:
            _wait_for(lambda: process.poll() is not None or _get(f"{url}/hub/health").ok)
            yield Hub(url, folder, password, environment, process)
        finally:
            started = process.children(recursive=True) if process.poll() is None else []
            process.terminate()
            for left in psutil.wait_procs(started, timeout=30)[1]:
                left.kill()


class User:
    """Sends the requests that JupyterLab would."""

    def __init__(self, hub: Hub, name: str) -> None:
        self.hub, self.name, self.url = hub, name, f"{hub.url}/user/{name}"
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.get(f"{hub.url}/hub/login")
        form = {"username": name, "password": hub.password, "_xsrf": self._xsrf("/hub/")}
        self.session.post(f"{hub.url}/hub/login", form).raise_for_status()  # starts their server

    def open_lab(self) -> None:
        lab = f"{self.url}/lab"
        _wait_for(lambda: self.session.get(lab).url.startswith(lab))

    def call(self, method: str, path: str, body: Any = None) -> Any:
        headers = {"X-XSRFToken": self._xsrf(f"/user/{self.name}/")}
        reply = self.session.request(method, f"{self.url}/{path}", json=body, headers=headers)
        reply.raise_for_status()
        return reply.json() if reply.content else None

    def exchange(self, action: str, assignment: str) -> None:
        body = {"course_id": COURSE_ID, "assignment_id": assignment}
        reply = self.call("POST", f"assignments/{action}", body)
        if not reply["success"]:
            raise RuntimeError(reply["value"])

    def run_all(self, notebook: dict[str, Any]) -> tuple[str, str]:
        """Run a notebook in a kernel of its own. Returns the kernel's id, and what was shown."""
        kernel = self.call("POST", "api/kernels", {})["id"]
        address = f"{self.url}/api/kernels/{kernel}/channels".replace("http", "ws", 1)
        cookies = self.session.prepare_request(requests.Request("GET", f"{self.url}/")).headers
        line = websocket.create_connection(
            address, WAIT_S, cookie=cookies["Cookie"], http_no_proxy=["127.0.0.1"]
        )
        shown: list[str] = []
        with closing(line):
            for cell in notebook["cells"]:
                if cell["cell_type"] == "code":
                    shown += _execute(line, "".join(cell["source"]))
        return kernel, "\n".join(shown)

    def processes(self) -> list[psutil.Process]:
        """Their server, and then its kernels."""
        for server in self.hub.process.children():
            if server.environ().get("JUPYTERHUB_USER") == self.name:
                return [server, *server.children(recursive=True)]
        return []

    def _xsrf(self, path: str) -> str:
        return self.session.cookies.get("_xsrf", path=path) or ""


def _execute(line: websocket.WebSocket, code: str) -> Iterator[str]:
    header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
    request = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
    line.send(json.dumps(request | {"content": {"code": code, "silent": False}}))
    while True:
        if isinstance(text := line.recv(), bytes):  # a widget's picture
            continue
        message = json.loads(text)
        if message["parent_header"].get("msg_id") == header["msg_id"]:
            content = message["content"]
            if message["msg_type"] == "error":
                raise RuntimeError(f"{content['ename']}: {content['evalue']}")
            if content.get("execution_state") == "idle":
                return
            yield content.get("data", {}).get("text/plain", "")


def _get(url: str) -> requests.Response:
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url)


def _wait_for(is_ready: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + WAIT_S
    while time.monotonic() < deadline_s:
        with suppress(requests.ConnectionError):
            if is_ready():
                return
        time.sleep(0.5)
    raise TimeoutError(f"the hub was not ready in {WAIT_S} s")


def _free_ports(count: int) -> list[int]:
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports
