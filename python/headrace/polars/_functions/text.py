"""The str namespace, concat_str and format."""

import string
from itertools import pairwise

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function

# Polars' functions that the core has with the same arguments, all of them String.
_SAME = {
    "StringFunction.LenBytes": "len_bytes",
    "StringFunction.LenChars": "len_chars",
    "StringFunction.StartsWith": "starts_with",
    "StringFunction.EndsWith": "ends_with",
    "StringFunction.StripChars": "strip_chars",
    "StringFunction.StripCharsStart": "strip_chars_start",
    "StringFunction.StripCharsEnd": "strip_chars_end",
    "StringFunction.StripPrefix": "strip_prefix",
    "StringFunction.StripSuffix": "strip_suffix",
    "StringFunction.Reverse": "reverse_text",
    "StringFunction.Uppercase": "to_uppercase",
    "StringFunction.Lowercase": "to_lowercase" if _versions.SIGMA_SEES_WHOLE_TEXT else "to_lowercase_blockwise",
}


def as_string(context: Context, call: Call, value: Value) -> Value:
    """An argument that Polars requires to be a String already."""
    if not (value.dtype == pl.String or value.is_untyped_null):
        decline(f"{call.name} of {value.dtype}")
    return context.cast(value, pl.String)


def _strings(context: Context, call: Call) -> list[Value]:
    needs_typed = call.args if call.name.endswith(("Prefix", "Suffix", "CountMatches")) else call.args[:1]
    if any(arg.is_untyped_null for arg in needs_typed):
        decline(f"{call.name} of Null")
    return [as_string(context, call, arg) for arg in call.args]


def as_count(context: Context, call: Call, value: Value, dtype: type[pl.DataType]) -> Value:
    """A count or a position. As in Polars, one that does not fit `dtype` fails the query."""
    if not (value.dtype.is_integer() or value.is_untyped_null):
        decline(f"{call.name} with a count of type {value.dtype}")
    if value.dtype == pl.UInt64 and dtype == pl.Int64:
        decline(f"{call.name} with a UInt64 count")  # releases differ on those past Int64
    return context.cast(value, dtype)


@function(*_SAME)
def _same(context: Context, call: Call) -> Value:
    return context.call(_SAME[call.name], *_strings(context, call))


@function("StringFunction.Normalize")
def _normalize(context: Context, call: Call) -> Value:
    return context.call(f"to_{call.options[0]}", as_string(context, call, call.args[0]))


@function("StringFunction.Titlecase")
def _titlecase(context: Context, call: Call) -> Value:
    (text,) = _strings(context, call)
    if _versions.TITLECASE_HAS_OWN_MAPPING:
        return context.call("to_titlecase", text)
    return context.call("capitalize_words", context.call(_SAME["StringFunction.Lowercase"], text))


def _search(context: Context, call: Call, name: str) -> Value:
    text, pattern = _strings(context, call)
    is_fixed = call.options[0] or (pattern.is_literal and pattern.literal("a pattern") is None)
    return context.call(name if is_fixed else f"regex_{name}", text, pattern)


@function("StringFunction.Contains")
def _contains(context: Context, call: Call) -> Value:
    return _search(context, call, "contains")


@function("StringFunction.Find")
def _find(context: Context, call: Call) -> Value:
    return _search(context, call, "find" if _versions.FIND_COUNTS_CHARS else "find_bytes")


@function("StringFunction.CountMatches")
def _count_matches(context: Context, call: Call) -> Value:
    return _search(context, call, "count_matches")


@function("StringFunction.ContainsAny")
def _contains_any(context: Context, call: Call) -> Value:
    words = call.args[1].members("str.contains_any with patterns")
    if words.dtype != pl.String:
        decline(f"str.contains_any with patterns of type {words.dtype}")
    return context.call(
        "contains_any_ascii_case" if call.options[0] else "contains_any",
        as_string(context, call, call.args[0]),
        *(context.literal(word, pl.String) for word in words.drop_nulls()),
    )


@function("StringFunction.Extract")
def _extract(context: Context, call: Call) -> Value:
    group = min(call.options[0], 2**32 - 1)
    return context.call("regex_extract", *_strings(context, call), context.literal(group, pl.UInt32))


@function("StringFunction.Replace")
def _replace(context: Context, call: Call) -> Value:
    count, is_fixed = call.options
    text, pattern, value = _strings(context, call)
    spelling = pattern.literal("str.replace with a pattern")
    if spelling is None or (value.is_literal and value.literal("a value") is None):
        decline("str.replace with a null pattern or value")
    if text.is_literal and not value.is_literal:
        decline("str.replace of a literal by a column")
    has_no_syntax = not set(spelling) & set(string.punctuation)
    if count == 0 or (count > 1 and not (value.is_literal and (is_fixed or has_no_syntax))):
        decline(f"this str.replace with n={count}")
    names_groups = value.is_literal and "$" in value.literal("a value")
    if has_no_syntax and names_groups and not _versions.REPLACE_ALWAYS_EXPANDS_GROUPS:
        is_fixed = True
    name = "replace_text" if is_fixed else "regex_replace"
    replaced = context.call(name, text, pattern, value, context.literal(count, pl.Int64))
    return replaced if value.is_literal else context.if_else(context.call("is_null", value), text, replaced)


@function("StringFunction.EscapeRegex")
def _escape_regex(context: Context, call: Call) -> Value:
    special, escaped = (context.literal(text, pl.String) for text in (r"[\\.+*?()|\[\]{}^$#&\-~]", r"\$0"))
    return context.call("regex_replace", *_strings(context, call), special, escaped, context.literal(-1, pl.Int64))


@function("StringFunction.Slice")
def _slice(context: Context, call: Call) -> Value:
    text, offset, length = call.args
    return context.call(
        "slice",
        as_string(context, call, text),
        as_count(context, call, offset, pl.Int64),
        as_count(context, call, length, pl.UInt64),
    )


@function("StringFunction.Head", "StringFunction.Tail")
def _head_or_tail(context: Context, call: Call) -> Value:
    text, count = call.args
    name = "head" if call.name.endswith("Head") else "tail"
    return context.call(name, as_string(context, call, text), as_count(context, call, count, pl.Int64))


@function("StringFunction.PadStart", "StringFunction.PadEnd", "StringFunction.ZFill")
def _pad(context: Context, call: Call) -> Value:
    name = {
        "StringFunction.PadStart": "pad_start",
        "StringFunction.PadEnd": "pad_end",
        "StringFunction.ZFill": "zfill" if _versions.ZFILL_COUNTS_CHARS else "zfill_bytes",
    }[call.name]
    text, length = call.args
    fill = [context.literal(char, pl.String) for char in call.options]
    return context.call(name, as_string(context, call, text), as_count(context, call, length, pl.UInt64), *fill)


@function("StringFunction.ToInteger")
def _to_integer(context: Context, call: Call) -> Value:
    text, base = call.args
    return context.call(
        "to_integer" if call.options[0] else "to_integer_or_null",
        as_string(context, call, text),
        as_count(context, call, base, pl.UInt32),
        context.literal(None, call.dtype),
    )


def _interleave(context: Context, fixed: list[str], values: list[Value]) -> Value:
    """Concatenates fixed[0], values[0], fixed[1] and so on; `fixed` is the longer by one."""
    parts = [context.literal(fixed[0], pl.String)] if fixed[0] else []
    for value, following in zip(values, fixed[1:], strict=True):
        parts.append(context.translate_cast(value, pl.String(), CastMode.STRICT))
        if following:
            parts.append(context.literal(following, pl.String))
    return parts[0] if len(parts) == 1 else context.call("concat", *parts)


@function("StringFunction.ConcatHorizontal")
def _concat(context: Context, call: Call) -> Value:
    separator, ignore_nulls = call.options
    if not ignore_nulls:
        return _interleave(context, ["", *[separator] * (len(call.args) - 1), ""], list(call.args))
    parts = [context.translate_cast(arg, pl.String(), CastMode.STRICT) for arg in call.args]
    return context.call("concat_separated", context.literal(separator, pl.String), *parts)


@function("StringFunction.Format", time_zones=True)
def _format(context: Context, call: Call) -> Value:
    template, byte_offsets = call.options
    encoded = template.encode()
    fixed = [encoded[start:end].decode() for start, end in pairwise([0, *byte_offsets, len(encoded)])]
    return _interleave(context, fixed, list(call.args))


@function("StringFunction.ToDecimal")
def _to_decimal(context: Context, call: Call) -> Value:
    (text,) = _strings(context, call)
    return context.cast(text, pl.Decimal(38, call.options[0]), CastMode.OR_NULL)
