"""`python -m headrace.pandas script.py`: runs a script as Python would, with pandas accelerated."""

import argparse
import contextlib
import runpy
import sys
from pathlib import Path

import headrace.pandas
from headrace._errors import OptionError


def _parse(words: list[str]) -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="python -m headrace.pandas", description="Runs pandas on the GPU.")
    parser.add_argument("--profile", action="store_true", help="show where each call ran, why, and the bytes it moved")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("script", help="a file, or with -m the name of a module")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the script")
    arguments = parser.parse_args(words)
    # argparse would drop a "--" that is the script's.
    arguments.arguments = words[words.index(arguments.script) + 1 :]
    if not arguments.is_module and not Path(arguments.script).exists():
        parser.error(f"there is no script at {arguments.script}")
    return parser, arguments


def main() -> None:
    parser, arguments = _parse(sys.argv[1:])
    try:
        headrace.pandas.install()
    except OptionError as error:
        parser.error(str(error))
    sys.argv = [arguments.script, *arguments.arguments]
    with contextlib.ExitStack() as stack:
        if arguments.profile:
            from headrace.pandas._profile import Profile

            profile = stack.enter_context(Profile())
            stack.callback(lambda: print(profile.report(), file=sys.stderr))
        if arguments.is_module:
            runpy.run_module(arguments.script, run_name="__main__", alter_sys=True)
            return
        if not sys.flags.safe_path:
            sys.path[0] = str(Path(arguments.script).resolve().parent)
        runpy.run_path(arguments.script, run_name="__main__")


if __name__ == "__main__":
    main()
