"""Regular expressions that mean the same to the core as to pandas, which uses both Arrow's engine and Python's."""

import re
from typing import Any

from headrace.pandas._session import require
from headrace.pandas._values import Value

# Syntax that the engines read differently, or that only some have. Escapes are matched first, so that they are skipped.
_TOKENS = re.compile(
    r"(?P<sensitive>\\[dDwWsSb]|\$)|\\[tn]|\\[!-/:-;=?@\[-`{-~]|\(\?(?::|P<)"
    r"|(?P<foreign>\\|\(\?|\[\^?\]|\[[^\]]*\[|&&|--|~~|\{(?!\d+(?:,\d*)?\})|[*+?}]\+|\)[*+{])"
)
_NOT_PLAIN_ASCII = r"[^\t -~]"


def in_plain_ascii(text: Value) -> Value:
    return text.only_if(~text.test("regex_contains", _NOT_PLAIN_ASCII), "the pattern needs plain ASCII text")


def checked(text: Value, pattern: Any, *, ignore_case: bool = False) -> tuple[Value, str]:
    """The text and pattern to search with. Classes, word boundaries, `$` and case agree only on plain ASCII."""
    require(type(pattern) is str and pattern, "the pattern is not text")
    tokens = list(_TOKENS.finditer(pattern))
    require(not any(token["foreign"] for token in tokens), "the pattern's syntax differs between engines")
    require(pattern.isascii() or not ignore_case, "case is ignored outside ASCII")
    if ignore_case or any(token["sensitive"] for token in tokens):
        text = in_plain_ascii(text)
    return text, f"(?i){pattern}" if ignore_case else pattern


def require_consuming(pattern: str) -> None:
    """Engines differ in how they go on after an empty match, and in what `^` then means."""
    parsed = re._parser.parse(pattern)  # type: ignore[attr-defined]
    require(parsed.getwidth()[0] > 0, "the pattern can match nothing")


def replacement(text: str) -> str:
    """From Python's syntax to the core's."""
    require("\\" not in re.sub(r"\\[1-9](?!\d)", "", text), "the replacement has an escape")
    return re.sub(r"\\([1-9])", r"${\1}", text.replace("$", "$$"))
