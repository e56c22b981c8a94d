"""The `.str` accessor."""

import functools
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.core.strings.accessor import StringMethods

from headrace._errors import UnsupportedError
from headrace.pandas import _dtypes, _withheld
from headrace.pandas._callers import disguise, passing_blame
from headrace.pandas._columns import as_text
from headrace.pandas._dispatch import accelerates, require_accepts, rewrites, rows_of
from headrace.pandas._dtypes import INT64, UINT32, UINT64
from headrace.pandas._methods import patterns
from headrace.pandas._methods.distinct import by_distinct_values
from headrace.pandas._methods.operators import as_condition
from headrace.pandas._methods.splitting import find_all, of_parts, split, split_of
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import Value, fold, literal
from headrace.pandas._view import View, as_list, assemble, is_flag, is_whole, require_flags

_ONLY_IN_PANDAS: tuple[str, ...] = (
    "casefold",
    "swapcase",
    "normalize",
    "center",
    "pad",
    "wrap",
    "translate",
    "repeat",
    "slice_replace",
)
_ONLY_IN_PANDAS += ("rfind", "index", "rindex", "partition", "rpartition", "get_dummies", "istitle")
_CLASSES = {"alpha": "[A-Za-z]+", "alnum": "[A-Za-z0-9]+", "space": "[ \t]+"}
_CLASSES |= {"lower": "[^A-Za-z]*[a-z][^A-Z]*", "upper": "[^A-Za-z]*[A-Z][^a-z]*"}
_CLASSES |= dict.fromkeys(("digit", "decimal", "numeric"), "[0-9]+")
_NO_DEFAULT = pd.api.extensions.no_default
# Arrow maps case one character to one, and by its own release of Unicode. Outside these it may differ from the core.
_UNUSUAL_CASE = (
    r"[^\x{0}-\x{DE}\x{E0}-\x{12F}\x{131}-\x{148}\x{14A}-\x{17F}\x{400}-\x{45F}\x{2000}-\x{20BF}"
    r"\x{3000}-\x{9FFF}\x{AC00}-\x{D7A3}\x{1F300}-\x{1FAFF}]"
)


_without_data = _withheld.defers(StringMethods, "_index")


@rewrites(StringMethods, "__init__")
def _init(original: Any) -> Any:
    """pandas would read the values to learn what the dtype already says, and the index to keep it."""

    def wrapper(self: Any, data: Any) -> None:
        dtype = View(data).dtype() if type(data) is pd.Series and data._headrace and len(data) else None
        if not (_dtypes.is_text(dtype) or split_of(dtype) or dtype is _dtypes.TEXT_OBJECTS):
            original(self, data)
            return
        original(self, View(data).sample)
        vars(self).update(_data=data, _parent=data, _orig=data)
        _without_data(self, lambda: SimpleNamespace(_index=data.index))

    return disguise(wrapper, original)


TEXT_METHODS: dict[str, Callable[..., Any]] = {}


def text_rows(methods: Any) -> int:
    return rows_of(methods._orig) if isinstance(methods._orig, pd.Series) else -1


def _text_method(*names: str) -> Callable[[Any], Any]:
    """For a function of the text's Value and the method's arguments. Given several names, it gets the name first."""

    def register(compute: Any) -> Any:
        for name in names:
            bound = functools.partial(compute, name) if len(names) > 1 else compute
            TEXT_METHODS[name] = bound
            accelerates(StringMethods, name, size=text_rows)(functools.partial(_apply, name, bound))
        return compute

    return register


@passing_blame
def _apply(name: str, compute: Any, methods: Any, /, *args: Any, **kwargs: Any) -> Any:
    view, scan = View(methods._orig), Scan()
    if split_of(view.dtype()):
        return of_parts(view, name, *args, **kwargs)
    try:
        require(_dtypes.is_text(view.dtype()), f"the dtype {view.dtype()} is not Arrow's text")
        require_accepts(compute, None, *args, **kwargs)
        results = compute(scan.read(view.source()), *args, **kwargs)
        like = getattr(view.sample.str, name)(*args, **kwargs)
        if isinstance(results, list):
            return assemble(like, scan.run(results), view.same_rows())
        result = as_condition(results, like.dtype) if like.dtype.kind == "b" else results.cast(like.dtype)
        return assemble(like, run_with_gaps(scan, [result], [like.dtype.kind == "i"]), view.same_rows())
    except UnsupportedError:
        return _of_distinct_texts(name, methods, *args, **kwargs)


@accelerates(StringMethods, *_ONLY_IN_PANDAS, size=text_rows)
@passing_blame
def _of_distinct_texts(name: str, methods: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_plain = all(
        isinstance(each, str | int | float | slice | tuple | dict | re.Pattern | None)
        for each in (*args, *kwargs.values())
    )
    view = View(methods._orig)
    require(is_plain, "an argument is a function, or has a value for each row")
    require(_dtypes.is_text(as_text(view.source()).dtype), "the values are Python objects, or categories")
    return by_distinct_values(view, lambda texts: getattr(texts.str, name)(*args, **kwargs))


@accelerates(StringMethods, "split", size=text_rows)
def _split(methods: Any, pat: Any = None, *, n: int = -1, expand: bool = False, regex: Any = None) -> Any:
    require_flags(expand)
    return split(View(methods._orig), pat, n, regex, expand=expand)


@accelerates(StringMethods, "rsplit", size=text_rows)
def _split_from_end(methods: Any, pat: Any = None, *, n: int = -1, expand: bool = False) -> Any:
    require_flags(expand)
    require(type(pat) is str and len(pat) == 1 and is_whole(n) and n <= 1, "the separator or the limit is unusual")
    return split(View(methods._orig), pat, n, False, expand=expand, from_end=n == 1)


@accelerates(StringMethods, "findall", size=text_rows)
def _find_all(methods: Any, pat: Any) -> Any:
    return find_all(View(methods._orig), pat)


@accelerates(StringMethods, "cat", size=text_rows)
def _cat(methods: Any, others: Any, sep: str = "", na_rep: Any = None) -> Any:
    view, scan = View(methods._orig), Scan()
    listed = as_list(others)
    _words(sep, "" if na_rep is None else na_rep)
    paired = [view.aligned(each) for each in listed]
    texts = [scan.read(source) for each in (view, *paired) for source in each.sources]
    require(all(_dtypes.is_text(text.dtype) for text in texts), "a column is not of text")
    like = view.sample.str.cat([each.sample for each in paired] if listed is others else paired[0].sample, sep, na_rep)
    first, *rest = (text if na_rep is None else text.otherwise(na_rep) for text in texts)
    joined = first.call("concat", *(part for text in rest for part in (sep, text)))
    return assemble(like, scan.run([joined.named(like.dtype)]), view.same_rows())


def _words(*words: Any) -> None:
    require(all(type(word) is str for word in words), "an argument is not text")


def _or_fill(found: Value, na: Any) -> Value:
    require(na is _NO_DEFAULT or is_flag(na), "na is not True or False")
    return found if na is _NO_DEFAULT else found.otherwise(na)


@_text_method("len")
def _length(text: Value) -> Value:
    return text.call("len_chars", dtype=UINT32)


@_text_method("lower", "upper", "capitalize")
def _change_case(name: str, text: Value) -> Value:
    text = text.only_if(~text.test("regex_contains", _UNUSUAL_CASE), "a letter's case has special rules")
    if name != "capitalize":
        return text.call(f"to_{name}case")
    return _part(text, 0, 1).call("to_uppercase").call("concat", _part(text, 1, None).call("to_lowercase"))


@_text_method("title")
def _title(text: Value) -> Value:
    """Letters are all that tells words apart in Python."""
    text = text.only_if(~text.test("regex_contains", "[^ -~]|[^A-Za-z ][A-Za-z]"), "a word starts in an unusual way")
    return text.call("to_titlecase")


@_text_method(*(f"is{name}" for name in _CLASSES))
def _is_of_class(name: str, text: Value) -> Value:
    return patterns.in_plain_ascii(text).test("regex_contains", f"^{_CLASSES[name[2:]]}$")


@functools.cache
def _whitespace() -> str:
    characters = pa.array([chr(code) for code in range(0x3001)])
    return "".join(characters.filter(pc.equal(pc.utf8_trim_whitespace(characters), "")).to_pylist())


@_text_method("strip", "lstrip", "rstrip")
def _strip(name: str, text: Value, to_strip: str | None = None) -> Value:
    characters = _whitespace() if to_strip is None else to_strip
    _words(characters)
    return text.call(
        {"strip": "strip_chars", "lstrip": "strip_chars_start", "rstrip": "strip_chars_end"}[name], characters
    )


@_text_method("removeprefix", "removesuffix")
def _remove_end(name: str, text: Value, word: str, /) -> Value:
    _words(word)
    return text.call(name.replace("remove", "strip_"), word)


@_text_method("startswith", "endswith")
def _has_end(name: str, text: Value, pat: Any, na: Any = _NO_DEFAULT) -> Value:
    words = pat if type(pat) is tuple and pat else (pat,)
    _words(*words)
    return _or_fill(fold("or", (text.test(name.replace("with", "_with"), word) for word in words)), na)


@_text_method("contains")
def _contains(text: Value, pat: str, case: bool = True, *, na: Any = _NO_DEFAULT, regex: bool = True) -> Value:
    _words(pat)
    require_flags(case, regex)
    if case and not regex:
        return _or_fill(text.test("contains", pat), na)
    escaped = pat if regex else re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", pat)
    text, pattern = patterns.checked(text, escaped, ignore_case=not case)
    return _or_fill(text.test("regex_contains", pattern), na)


@_text_method("match", "fullmatch")
def _match(name: str, text: Value, pat: str, case: bool = True, *, na: Any = _NO_DEFAULT) -> Value:
    _words(pat)
    require_flags(case)
    require("|" not in pat or not (pat.startswith("^") or pat.endswith("$")), "pandas moves the anchors")
    text, pattern = patterns.checked(text, f"^(?:{pat}){'$' if name == 'fullmatch' else ''}", ignore_case=not case)
    return _or_fill(text.test("regex_contains", pattern), na)


@_text_method("count")
def _count(text: Value, pat: str) -> Value:
    text, pattern = patterns.checked(text, pat)
    patterns.require_consuming(pat)
    require("^" not in pat.replace("[^", "") and r"\b" not in pat, "Arrow starts afresh after each match")
    return text.call("regex_count_matches", pattern, dtype=UINT32)


@_text_method("replace")
def _replace(text: Value, pat: str, repl: str, n: int = -1, *, regex: bool = False) -> Value:
    _words(pat, repl)
    require_flags(regex)
    require(pat and is_whole(n) and (n == -1 or (n > 0 and not regex)), "the pattern is empty, or n is not supported")
    if not regex:
        return text.call("replace_text", pat, repl, literal(n, INT64))
    text, pattern = patterns.checked(text, pat)
    patterns.require_consuming(pat)
    re.compile(pat).sub(repl, "")  # raises if it names a group that there is not
    return text.call("regex_replace", pattern, patterns.replacement(repl), literal(-1, INT64))


@_text_method("extract")
def _extract(text: Value, pat: str, *, expand: bool = True) -> list[Value]:
    text, pattern = patterns.checked(text, pat)
    groups = range(1, re.compile(pat).groups + 1)
    return [text.call("regex_extract", pattern, literal(group, UINT32)) for group in groups]


def _part(text: Value, start: int | None, stop: int | None) -> Value:
    """As Python slices."""
    require(all(end is None or (is_whole(end) and abs(end) < 2**31) for end in (start, stop)), "an end is no integer")
    length = text.call("len_chars", dtype=UINT32).cast(INT64)
    first, last = (
        literal(end, INT64) if end >= 0 else length.call("add", end).call("greatest", 0)
        for end in (start or 0, 2**31 if stop is None else stop)
    )
    return text.call("slice", first, last.call("subtract", first).call("greatest", 0).cast(UINT64))


@_text_method("slice")
def _slice(text: Value, start: int | None = None, stop: int | None = None, step: int | None = None) -> Value:
    require(step in (None, 1), "there is a step")
    return _part(text, start, stop)


@_text_method("get")
def _get(text: Value, i: int) -> Value:
    require(is_whole(i), "the position is no integer")
    return _part(text, i, i + 1 or None).where(_length(text).cast(INT64).test("gt", i if i >= 0 else -i - 1))


@_text_method("__getitem__")
def _item(text: Value, key: Any) -> Value:
    return _slice(text, key.start, key.stop, key.step) if isinstance(key, slice) else _get(text, key)  # type: ignore[no-any-return]


@_text_method("find")
def _find(text: Value, sub: str) -> Value:
    _words(sub)
    text = text.only_if(
        _length(text).test("eq", text.call("len_bytes", dtype=UINT32)), "releases count other text differently"
    )
    return text.call("find", sub, dtype=UINT32).cast(INT64).otherwise(-1).where(text.is_present())


@_text_method("ljust", "rjust")
def _justify(name: str, text: Value, width: int, fillchar: str = " ") -> Value:
    require(is_whole(width) and 0 <= width < 2**16, "the width is not a small number")
    _words(fillchar)
    return text.call("pad_end" if name == "ljust" else "pad_start", literal(width, UINT64), fillchar)


@_text_method("zfill")
def _zero_fill(text: Value, width: int) -> Value:
    require(is_whole(width) and 0 <= width < 2**16, "the width is not a small number")
    is_signed = text.test("starts_with", "-") | text.test("starts_with", "+")
    digits = _justify("rjust", _part(text, 1, None), max(width - 1, 0), "0")
    return _part(text, 0, 1).call("concat", digits).where(is_signed, _justify("rjust", text, width, "0"))
