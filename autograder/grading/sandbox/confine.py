"""Confinement with what Linux itself offers: Landlock, seccomp and resource limits. No root."""

import ctypes
import os
import platform
import site
import struct
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import autograder
import gpuplan
from autograder.checking.worked import worked_folder
from autograder.grading.sandbox.syscalls import MACHINES, SPECIAL, numbers, seccomp_program
from gpuplan.resources import data_path

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 14
REMOVE_DIR, REMOVE_FILE, MAKE_DIR, MAKE_FILE, MOVE = 1 << 4, 1 << 5, 1 << 7, 1 << 8, 1 << 13
READ = READ_FILE | READ_DIR
EDIT = READ | WRITE_FILE | TRUNCATE | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_FILE | MOVE
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38

# What Python's extension modules load, and where libraries look up the machine's size.
SHARED_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")
SYSTEM = (
    *("/etc/ld.so.cache", "/usr/share/zoneinfo"),
    *("/etc/localtime", "/dev/urandom", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    "/proc/self/cgroup",
)


def why_unavailable() -> str:
    """What stops this machine from confining a process, or nothing."""
    if sys.platform != "linux":
        return "it needs Linux"
    if platform.machine() not in MACHINES or sys.maxsize < 2**32:
        return f"it needs a 64-bit {' or '.join(MACHINES)} processor"
    if _landlock_version() < 1:
        return "Landlock is missing or switched off (it came with Linux 5.13)"
    return ""


def readable_folders() -> list[Path]:
    """Python, its libraries, the two packages and their data. Not the checkout around them."""
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    python += [*site.getsitepackages(), site.getusersitepackages(), f"{sys.base_prefix}/lib"]
    course = [*gpuplan.__path__, *autograder.__path__, str(data_path(""))]
    return [Path(folder).resolve() for folder in python + course]


@cache
def reading_rights() -> dict[Path, int]:
    """For the readable folders, less the worked solutions that an installed wheel has in them."""
    hidden = worked_folder().resolve()
    folders = {*readable_folders(), *(Path(path).resolve() for path in SHARED_LIBRARIES)}
    return dict(right for folder in folders for right in _all_but(hidden, folder))


def _all_but(hidden: Path, path: Path) -> Iterator[tuple[Path, int]]:
    """Landlock can only allow. So each folder above `hidden` is allowed one entry at a time."""
    if not (hidden.is_relative_to(path) and hidden.exists()):
        yield path, READ
    elif path != hidden:
        yield path, READ_DIR
        for entry in path.iterdir():
            if not entry.is_symlink():  # a rule for a link would allow whatever it leads to
                yield from _all_but(hidden, entry)


def confine(scratch: Path) -> None:
    """From here on this process can write only in `scratch`, and reach no other process."""
    _prctl(PR_SET_PDEATHSIG, 9)
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    rights = reading_rights() | dict.fromkeys(map(Path, SYSTEM), READ)
    _restrict_files(rights | {scratch: EDIT, Path(os.devnull): EDIT})
    _drop_capabilities()
    program = seccomp_program(platform.machine(), os.getpid())
    steps = ctypes.create_string_buffer(program)
    _prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(steps)))


def _restrict_files(rights: dict[Path, int]) -> None:
    governed = (1 << {1: 13, 2: 14}.get(_landlock_version(), 15)) - 1
    ruleset = _call("syscall", CREATE_RULESET, struct.pack("Q", governed), 8, 0)
    for path, allowed in rights.items():
        if os.access(path, os.R_OK):
            allowed &= governed if path.is_dir() else governed & (READ_FILE | WRITE_FILE | TRUNCATE)
            handle = os.open(path, os.O_PATH)
            _call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, handle), 0)
            os.close(handle)
    _call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _drop_capabilities() -> None:
    """So that under root, too, a limit cannot be raised again."""
    version_3 = struct.pack("Ii", 0x20080522, 0)
    _call("syscall", numbers(SPECIAL, platform.machine())["capset"], version_3, bytes(24))


def _landlock_version() -> int:
    try:
        return _call("syscall", CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def _prctl(option: int, value: int, pointer: bytes | int = 0) -> None:
    _call("prctl", option, value, pointer, 0, 0)


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
