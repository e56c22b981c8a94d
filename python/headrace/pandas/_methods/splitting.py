"""`str.split`, `str.findall`, and what is done with their lists.

Those are Python objects, so the device keeps the text instead.
"""

import re
from typing import Any, NamedTuple

import pandas as pd

from headrace._native import AggregateKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._columns import Column, as_text
from headrace.pandas._dispatch import BOTH, accelerates, withheld_rows
from headrace.pandas._dtypes import BOOL, INT64, TEXT, UINT64, Dtype
from headrace.pandas._methods import patterns
from headrace.pandas._relations import Scan, run_with_gaps, scan_of
from headrace.pandas._selection import by_take, carry_labels
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import View, assemble, is_whole, require_flags

_MOST_PARTS = 1000


class Split(NamedTuple):
    separator: str | None
    most_cuts: int
    from_end: bool = False  # then there is one cut, at one character

    def on_host(self, texts: Any) -> Any:
        methods = pd.Series(texts, copy=False).str
        if self.from_end:
            return methods.rsplit(self.separator, n=1)._values
        return methods.split(self.separator, n=self.most_cuts, regex=False)._values

    def parts(self, text: Value) -> Value:
        """A list, which has no dtype."""
        no = literal(False, BOOL)
        if self.separator is None:
            text = patterns.in_plain_ascii(text).call("strip_chars", " \t")
            return text.only_if(text.test("ne", ""), "a text has no word").call("regex_split", "[ \t]+", no)
        separator = self.separator
        if self.from_end:  # the last separator becomes one that the text lacks
            character = f"\\x{{{ord(separator):X}}}"
            text, separator = text.only_if(~text.test("contains", "\x1f"), "a text has a control character"), "\x1f"
            text = text.call("regex_replace", f"{character}([^{character}]*)$", "\x1f${1}", literal(1, INT64))
        return text.call("split", separator, literal(self.most_cuts + 1 or 2**62, UINT64), no)


class Matches(NamedTuple):
    pattern: str

    def on_host(self, texts: Any) -> Any:
        return pd.Series(texts, copy=False).str.findall(self.pattern)._values

    def parts(self, text: Value) -> Value:
        text, pattern = patterns.checked(text, self.pattern)
        return text.call("regex_extract_all", pattern)


def split_of(dtype: Dtype) -> Split | Matches | None:
    held = _dtypes.held_as(dtype)
    return held.detail if held and isinstance(held.detail, Split | Matches) else None


def _as_lists(view: View, source: Any, how: Split | Matches) -> Any:
    lists = Column(_dtypes.objects(_dtypes.Held(TEXT, how.on_host, how)), source.buffers())
    return assemble(view.sample.str.split(), [lists], view.same_rows())


def _count(parts: Value) -> Value:
    return parts.call("list_len", dtype=INT64)


def part_at(parts: Value, index: int) -> Value:
    return parts.call("list_get", literal(index, INT64))


def split(view: View, pat: Any, n: Any, regex: Any, *, expand: bool, from_end: bool = False) -> Any:
    source = view.source() if expand else as_text(view.source())
    require(source.dtype == TEXT and is_whole(n) and (pat is not None or n <= 0), "the text or the limit is unusual")
    is_literal = (
        type(pat) is str
        and pat
        and (regex is False or (regex is None and len(pat) == 1) or not re.search(r"[\\.^$*+?()\[\]{}|]", pat))
    )
    require(is_literal or (pat is None and not regex), "the separator is a pattern")
    how, scan = Split(pat, int(n) if n > 0 else -1, from_end), Scan()
    parts = how.parts(scan.read(source))
    (most,) = scan.totals([aggregate(AggregateKind.MAX, _count(parts)).otherwise(0)])
    require(0 < most <= _MOST_PARTS or (most and not expand), "there is no text, or there are too many parts")
    if not expand:
        return _as_lists(view, source, how)
    like = view.sample.replace("1", " ".join("1" * most)).str.split(expand=True)
    return assemble(like, scan.run([part_at(parts, at) for at in range(most)]), view.same_rows())


def find_all(view: View, pattern: Any) -> Any:
    source, how, scan = as_text(view.source()), Matches(pattern), Scan()
    require(source.dtype == TEXT, f"the dtype {source.dtype} is not pandas' usual text")
    parts = how.parts(scan.read(source))
    patterns.require_consuming(pattern)
    require(not re.compile(pattern).groups, "the pattern has groups")
    require(scan.totals([aggregate(AggregateKind.MAX, _count(parts)).otherwise(0)])[0], "nothing matches")
    return _as_lists(view, source, how)


def _read_parts(scan: Scan, source: Any) -> Value:
    how = split_of(source.dtype)
    require(how, "the values are not parts of text")
    assert how
    return how.parts(scan.read(Column(TEXT, source.buffers())))


def of_parts(view: View, name: str, /, *args: Any) -> Any:
    scan = Scan()
    parts, like = _read_parts(scan, view.source()), view.sample.str.len()
    if name == "len":
        return assemble(like, run_with_gaps(scan, [_count(parts)], [True]), view.same_rows())
    require(name in ("get", "__getitem__") and len(args) == 1 and is_whole(args[0]), "the lists are needed")
    dtype = view.sample.str.get(0).dtype
    item = part_at(parts, args[0]).named(dtype if _dtypes.is_text(dtype) else _dtypes.TEXT_OBJECTS)
    require(scan.counts([item.is_present()])[0], "every part is missing")
    return assemble(like, scan.run([item]), view.same_rows())


@accelerates(BOTH, "explode", size=withheld_rows)
def _explode(obj: Any, column: Any = None, *, ignore_index: bool = False) -> Any:
    view, scan = View(obj), Scan()
    require_flags(ignore_index)
    require(view.is_frame == (column is not None), "no column is named")
    position = view.locate(column) if view.is_frame else 0
    parts = _read_parts(scan, view.source(position))
    View(view.sample).source(position).block().values[0] = ["1"]  # the sample's text may have no match
    like = view.sample.explode(*[column] * view.is_frame)
    rows, item = scan.explode(parts, _count(parts).otherwise(1).call("greatest", 1))
    dtype = View(like).dtype(position)
    item = item.named(dtype if _dtypes.is_text(dtype) else _dtypes.TEXT_OBJECTS)
    values = [item if at == position else scan.read(view.source(at)) for at in view.positions]
    carried, finish = ([], None) if ignore_index else carry_labels(view, scan, by_take, as_level=not view.is_frame)
    columns = rows.run([*values, *carried])
    exploded, (text,) = scan_of([as_text(columns[position])])
    require(exploded.counts([text.is_present()])[0], "there is no part")
    return assemble(like, columns[: view.width], finish(columns[view.width :]) if finish else None)
