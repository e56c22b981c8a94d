"""Prints the requirements of the project and of the extras named as arguments, so that pip need not build it."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def requirements_of(extra: str) -> Iterator[str]:
    for requirement in PROJECT["optional-dependencies"][extra]:
        if own := re.fullmatch(r"headrace\[([\w,]+)\]", requirement):
            for included in own[1].split(","):
                yield from requirements_of(included)
        else:
            yield requirement


print(*PROJECT["dependencies"], *(each for extra in sys.argv[1:] for each in requirements_of(extra)), sep="\n")
