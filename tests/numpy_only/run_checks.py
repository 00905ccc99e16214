"""Run the page's checks where only NumPy is installed, as in a browser.

Reads a list of `check_in_page`'s arguments on stdin, and writes the last thing that each said.
"""

import json
import sys
from importlib.machinery import PathFinder

INSTALLED = {"autograder", "gpuplan", "numpy", *sys.stdlib_module_names}


class NothingElse(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        is_there = name.partition(".")[0] in INSTALLED or name.startswith("_sysconfigdata")
        return super().find_spec(name, path, target) if is_there else None


def last_said(arguments):
    from autograder.in_page import check_in_page

    try:
        return json.loads(list(check_in_page(*arguments))[-1])
    except ModuleNotFoundError as error:
        return {"points": None, "text": f"The check needs {error.name}"}


def main():
    sys.meta_path[sys.meta_path.index(PathFinder)] = NothingElse
    json.dump([last_said(arguments) for arguments in json.load(sys.stdin)], sys.stdout)


if __name__ == "__main__":
    main()
