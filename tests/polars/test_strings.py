import polars as pl
import pytest
from polars.exceptions import ComputeError, InvalidOperationError

from scalar_samples import RELEASE, assert_both_raise, pairs, select, texts, x, y

NEEDLES = ["", "a", "ab", "é", "a b", "ab ab ab", "a much longer mer", "descriptor, store 0042"]
AFFIXES = ["starts_with", "ends_with", "strip_prefix", "strip_suffix"]
STRIPS = ["strip_chars", "strip_chars_start", "strip_chars_end"]
SEARCHES = ["contains", "find", "count_matches"]
CASES = [x.str.to_uppercase(), x.str.to_lowercase(), x.str.to_titlecase()]


def finding(needle):
    exprs = [getattr(x.str, name)(needle) for name in AFFIXES + STRIPS]
    return exprs + [getattr(x.str, name)(needle, literal=True) for name in SEARCHES]


def test_lengths_case_and_whitespace(check):
    check(select(texts(), [x.str.len_bytes(), x.str.len_chars(), *CASES, *(getattr(x.str, n)() for n in STRIPS)]))


@pytest.mark.skipif(RELEASE < (2, 2), reason="earlier releases follow an earlier Unicode")
def test_the_case_of_every_character(check):
    characters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    check(select(pl.Series([f"{c}a{c}Σ" for c in characters]), CASES))


@pytest.mark.parametrize("needle", NEEDLES)
def test_finding_a_literal(check, needle):
    word = texts()[10]
    values = pl.concat(
        [texts(), pl.Series([word[at:] + needle + word[:at] for at in range(20)] + [needle, needle[:-1]])]
    )
    check(select(values, [*finding(needle), x == needle, x != needle, x.eq_missing(needle), x.is_in([needle, "ab"])]))


def test_finding_a_column(check):
    check(select(pairs(texts(), pl.Series([*NEEDLES, None])), finding(y)))


def test_members_that_differ_only_late_or_in_length(check):
    members = ["", "\0", "12345678", "12345678\0", "123456789", "1234567890123456x"]
    values = pl.Series([*members, "1234567", "12345679", "123456780", "1234567890123456y", "\0\0", None])
    check(select(values, [x.is_in(members[start::2]) for start in (0, 1)] + [x == member for member in members]))


def test_contains_any(check):
    lists = [["a b", "東", "store"], [""], pl.lit([], pl.List(pl.String))]
    exprs = [x.str.contains_any(words) for words in lists]
    check(select(texts(), [*exprs, x.str.contains_any(["AB", "É"], ascii_case_insensitive=True)]))


def test_slices(check):
    counts = pl.Series([0, 1, 3, 9, 100, -1, -3, -100, None])
    exprs = [x.str.slice(y), x.str.slice(y, 4), x.str.slice(1, y.abs()), x.str.head(y), x.str.tail(y)]
    check(select(pairs(texts(), counts), [*exprs, x.str.slice(0, 2), x.str.slice(-(2**63), 2**63 - 1)]))


def test_a_negative_length_raises(engine):
    assert_both_raise(engine, pl.DataFrame({"x": ["tea"], "y": [-1]}), x.str.slice(0, y), InvalidOperationError)


def test_padding(check):
    exprs = [x.str.pad_start(y), x.str.pad_end(y, "é"), x.str.zfill(y), x.str.pad_start(5, "東")]
    check(select(pairs(texts(), pl.Series([0, 4, 20, None])), exprs))


@pytest.mark.parametrize(("needle", "value"), [("a", ""), ("ab", "<$0>"), ("", "東"), (" ", "a longer replacement")])
def test_replacing(check, needle, value):
    exprs = [x.str.replace(needle, value, literal=True, n=n) for n in (1, 2)]
    exprs += [x.str.replace_all(needle, new, literal=True) for new in (value, y)]
    check(select(pairs(texts(), pl.Series(["é", None])), exprs))


def test_concatenating(check):
    size = x.str.len_bytes()
    exprs = [
        pl.concat_str(x, y, size, separator=gap, ignore_nulls=skip) for gap in ("", "é|") for skip in (False, True)
    ]
    check(select(pairs(texts(), texts()[8:16]), [*exprs, pl.format("é{}: {}", x, size / 4), pl.concat_str(y, None)]))


def test_text_that_outgrows_its_first_scratch_space(check):
    longer = x.str.pad_end(3000, "é").str.replace_all("é", "tea", literal=True)
    check(select(texts(), [longer.str.to_uppercase(), longer.str.len_chars()]))


def test_binary(engine, check):
    check(select(texts(), [x.cast(pl.Binary), (x + "é").cast(pl.Binary).cast(pl.String)]))
    assert_both_raise(engine, pl.Series([b"tea", b"\xed\xa0\x80"]), x.cast(pl.String), ComputeError)


def test_changing_a_literal_compiles_nothing(check_shared_kernels):
    def using(word, size):
        exprs = [*finding(word), x == word, x.is_in([word] * size), x.str.slice(size, size), x.str.zfill(size)]
        return [*exprs, x.str.contains(f"{word}.*e"), x.str.replace_all(f"[{word}]+", word), x + word]

    check_shared_kernels(select(texts(), using(*each)) for each in (("tea", 2), ("a much longer merchant", 9)))


def test_plain_patterns_share_the_kernels_of_others(check_shared_kernels):
    def using(pattern):
        searches = x.str.contains, x.str.find, x.str.count_matches
        return [*(search(pattern) for search in searches), x.str.replace_all(pattern, "é")]

    check_shared_kernels(select(texts(), using(pattern)) for pattern in ("t.a", "tea", "^te", "ea$", "^tea$"))
