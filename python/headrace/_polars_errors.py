"""The exceptions that need Polars, which headrace.pandas must be able to do without."""

import re

from polars.exceptions import ComputeError, InvalidOperationError

from headrace._errors import Error

__all__ = ["ComputeError", "CorruptFileError", "InvalidOperationError", "in_polars_words"]


class CorruptFileError(Error, ComputeError):
    """A file is truncated or malformed."""


_SHORT_NAMES = {"Int": "i", "UInt": "u", "Float": "f", "String": "str", "Boolean": "bool"}
_CONVERSION = re.compile(r"conversion from (\w+(?:\(.*?\))?) to (\w+(?:\(.*?\))?) failed")


def _short_name(type_name: str) -> str:
    name = re.sub(r"^[A-Za-z]+", lambda word: _SHORT_NAMES.get(word[0], word[0].lower()), type_name)
    return name.replace("(us", "(μs").replace(", ", ",").translate(str.maketrans("()", "[]"))


def in_polars_words(message: str) -> str:
    """Programs look for Polars' wording of a failed cast."""
    return _CONVERSION.sub(
        lambda m: f"conversion from `{_short_name(m[1])}` to `{_short_name(m[2])}` failed", message, count=1
    )
