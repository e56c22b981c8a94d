"""`python -m headrace.pandas script.py`: runs a script as Python would, with pandas accelerated."""

import argparse
import contextlib
import sys

import headrace.pandas
from headrace import _launch
from headrace._errors import OptionError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m headrace.pandas", description="Runs pandas on the GPU.")
    parser.add_argument("--profile", action="store_true", help="show where each call ran, why, and the bytes it moved")
    _launch.add_arguments(parser)
    arguments = parser.parse_args()
    try:
        headrace.pandas.install()
    except OptionError as error:
        parser.error(str(error))
    _launch.prepare(parser, arguments, sys.argv[1:])
    with contextlib.ExitStack() as stack:
        if arguments.profile:
            from headrace.pandas._profile import Profile

            profile = stack.enter_context(Profile(of_every_call=True))
            stack.callback(lambda: print(profile.report(), file=sys.stderr))
        _launch.run(arguments)


if __name__ == "__main__":
    main()
