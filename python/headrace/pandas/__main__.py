"""`python -m headrace.pandas script.py`: runs a script as Python would, with pandas accelerated."""

import argparse
import contextlib
import runpy
import sys
import types
from pathlib import Path

import headrace.pandas
from headrace._errors import OptionError


def _parse(words: list[str]) -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="python -m headrace.pandas", description="Runs pandas on the GPU.")
    parser.add_argument("--profile", action="store_true", help="show where each call ran, why, and the bytes it moved")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    kind.add_argument("-c", dest="is_code", action="store_true", help="run code, as `python -c` does")
    parser.add_argument("script", help="a file, a module's name, code, or - for standard input")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the script")
    arguments = parser.parse_args(words)
    # argparse would drop a "--" that is the script's.
    arguments.arguments = words[words.index(arguments.script) + 1 :]
    if not (arguments.is_module or arguments.is_code or arguments.script == "-" or Path(arguments.script).exists()):
        parser.error(f"there is no script at {arguments.script}")
    return parser, arguments


def _run_code(code: str | bytes, name: str) -> None:
    """In a module of its own, where pickle finds what it defines."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    exec(compile(code, name, "exec"), vars(module))


def main() -> None:
    parser, arguments = _parse(sys.argv[1:])
    try:
        headrace.pandas.install()
    except OptionError as error:
        parser.error(str(error))
    sys.argv = ["-c" if arguments.is_code else arguments.script, *arguments.arguments]
    with contextlib.ExitStack() as stack:
        if arguments.profile:
            from headrace.pandas._profile import Profile

            profile = stack.enter_context(Profile(of_every_call=True))
            stack.callback(lambda: print(profile.report(), file=sys.stderr))
        if arguments.is_module:
            runpy.run_module(arguments.script, run_name="__main__", alter_sys=True)
        elif arguments.is_code:
            _run_code(arguments.script, "<string>")
        elif arguments.script == "-":
            _run_code(sys.stdin.buffer.read(), "<stdin>")
        else:
            if not sys.flags.safe_path:
                sys.path[0] = str(Path(arguments.script).resolve().parent)
            runpy.run_path(arguments.script, run_name="__main__")


if __name__ == "__main__":
    main()
