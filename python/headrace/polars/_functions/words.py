"""Looking for many words at once."""

import polars as pl

from headrace.polars import _nested, _versions
from headrace.polars._functions import Call, Context, Value, decline, encoded_function


def _words(context: Context, call: Call, value: Value) -> list[Value]:
    words, dtype = value.members(f"{call.name} with words"), call.args[0].dtype
    words = words.cast(dtype) if dtype == pl.Binary and words.dtype == pl.String else words
    if dtype != (pl.Binary if call.name.startswith("Binary") else pl.String) or words.dtype != dtype:
        decline(f"{call.name} of {dtype} and {words.dtype}")
    return [context.literal(word, dtype) for word in words]


def _search(
    context: Context, name: str, text: Value, words: list[Value], dtype: pl.DataType, flags: tuple[bool, ...]
) -> Value:
    ignores_case, overlapping, leftmost = flags
    choice = context.literal(2 if overlapping else int(leftmost), pl.Int64)
    return context.call(name, text, choice, context.literal(ignores_case, pl.Boolean), *words, dtype=dtype)


@encoded_function("StringFunction.ReplaceMany")
def _replace(context: Context, call: Call) -> Value:
    (ignores_case, leftmost), (words, texts) = call.options, (_words(context, call, arg) for arg in call.args[1:])
    texts *= len(words) if len(texts) == 1 else 1
    if len(texts) != len(words):
        decline("str.replace_many with another number of replacements")
    return _search(context, "replace_words", call.args[0], words + texts, pl.String(), (ignores_case, False, leftmost))


@encoded_function("StringFunction.ExtractMany")
def _extract(context: Context, call: Call) -> Value:
    words = _words(context, call, call.args[1])
    return _search(context, "extract_words", call.args[0], words, pl.List(pl.String), tuple(call.options))


@encoded_function("StringFunction.FindMany", "BinaryExpr.FindMany")
def _find(context: Context, call: Call) -> Value:
    text, words = call.args[0], _words(context, call, call.args[1])
    flags = tuple(call.options[0].values() if text.dtype == pl.Binary else call.options)

    def position(start: Value) -> Value:
        if text.dtype == pl.Binary or not _versions.FIND_COUNTS_CHARS:
            return context.cast(start, pl.UInt32)
        zero, size = context.literal(0, pl.Int64), context.cast(start, pl.UInt64)
        return context.call("len_chars", context.call("slice_bytes", text, zero, size))

    return _nested.map_items(context, [_search(context, "find_words", text, words, pl.List(pl.Int64), flags)], position)
