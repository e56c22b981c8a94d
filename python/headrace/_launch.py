"""Runs a user's program as Python would: a file, a module, code or standard input."""

import argparse
import runpy
import sys
import types
from collections.abc import Sequence
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    kind.add_argument("-c", dest="is_code", action="store_true", help="run code, as `python -c` does")
    parser.add_argument("script", help="a file, a module's name, code, or - for standard input")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the script")


def prepare(parser: argparse.ArgumentParser, parsed: argparse.Namespace, words: Sequence[str]) -> None:
    """Shows the program its own arguments, from `words`, since argparse would drop a "--" among them."""
    is_file = not (parsed.is_module or parsed.is_code or parsed.script == "-")
    if is_file and not Path(parsed.script).exists():
        parser.error(f"there is no script at {parsed.script}")
    sys.argv = ["-c" if parsed.is_code else parsed.script, *words[words.index(parsed.script) + 1 :]]
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(parsed.script).resolve().parent if is_file else Path.cwd())


def _run_code(code: str | bytes, name: str) -> None:
    """In a module of its own, where pickle finds what it defines."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    exec(compile(code, name, "exec"), vars(module))


def run(parsed: argparse.Namespace) -> None:
    if parsed.is_module:
        runpy.run_module(parsed.script, run_name="__main__", alter_sys=True)
    elif parsed.is_code:
        _run_code(parsed.script, "<string>")
    elif parsed.script == "-":
        _run_code(sys.stdin.buffer.read(), "<stdin>")
    else:
        runpy.run_path(parsed.script, run_name="__main__")
