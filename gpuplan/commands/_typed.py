"""A command as the student must type it."""

import os
import shlex
import shutil
import subprocess
import sys


def typed_command(*arguments: str) -> str:
    """`make lab` and the README's pip route do not put `gpuplan` on the path."""
    words = ["gpuplan" if shutil.which("gpuplan") else sys.argv[0], *arguments]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
