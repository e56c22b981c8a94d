"""Reads the README and the pages under docs/."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def samples(page, language):
    return [code for found, code in _BLOCK.findall(page.read_text()) if found == language]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def section(name, heading):
    return prose(ROOT / "docs" / name).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def rows(text):
    """The cells of each row of the tables, without their headings."""
    tables = re.findall(r"^\|---.*\n((?:\|.*\n)+)", text + "\n", re.M)
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for t in tables for line in t.splitlines()]


def code_in(text):
    return re.findall(r"`([^`]+)`", text)
