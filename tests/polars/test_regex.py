import random

import polars as pl
import pytest

from scalar_samples import select, texts, x, y

PATTERNS = [
    "a.*b",
    "merchant.*store",
    r"^\s*(\w+)",
    r"(\d+)$",
    r"\b(ab|AB|a)\b",
    r"(?i)(ß|σ|ǆ|tea)",
    r"(?m)^(a|b)+?$",
    r"(?s)a(.)",
    r"(?U)(a+)b*",
    r"(?x) (a) \s b  # spaced",
    r"([^\x00-\x7F]{2,3})",
    r"(\p{Lu}\P{L})|[[:punct:]]",
    r"([\w&&[^a-z]--\d])",
    r"\<(?P<first>.)\B|\x{1F600}\z",
    r"a(\d+)|b\d+",
    r"(a*?|\d)+b",
    "()",
    "^ab",
    "ab$",
    "^ab$",
    r"\.",
]


def uses(pattern):
    exprs = [x.str.contains(pattern), x.str.find(pattern), x.str.count_matches(pattern)]
    exprs += [x.str.extract(pattern, group) for group in (0, 1, 9)]
    return [*exprs, x.str.replace(pattern, "$first-$$"), x.str.replace_all(pattern, "<${1}$0$>")]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns(check, pattern):
    check(select(texts(), uses(pattern)))


def random_pattern(draw, depth=0):
    atoms = ["a", "b", " ", "é", ".", r"\w", r"\d", "[^a]", "^", "$", r"\b"]
    repeats = ["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}"]

    def item():
        nests = depth < 2 and draw.random() < 0.25
        return (f"({random_pattern(draw, depth + 1)})" if nests else draw.choice(atoms)) + draw.choice(repeats)

    branches = ["".join(item() for _ in range(draw.randrange(1, 4))) for _ in range(draw.randrange(1, 3))]
    return "|".join(start + branch for start, branch in zip(("a", "b"), branches, strict=False))


def test_random_patterns(check):
    draw = random.Random(1)
    for _ in range(150):
        check(select(texts(), uses(random_pattern(draw) + "0?")))


def test_a_replacement_from_a_column(check):
    frame = pl.DataFrame({"x": texts()[:40], "y": ["$1", "é", "", None] * 10})
    check(select(frame, [x.str.replace("(a)+", y), x.str.replace_all(r"\s(.)", y)]))


def test_matching_takes_linear_time(check):
    values = pl.Series(["a" * 200_000, "a" * 200_000 + "b"])
    check(select(values, [x.str.contains("^(a|aa)+b"), x.str.extract("(a+)+b").str.len_bytes()]))


@pytest.mark.parametrize("pattern", ["(a", "a{2,1}", "(?=a)", r"(a)\1", r"\p{Greek}", "[ab]*a[ab]{20}c", r"a*b|a*c"])
def test_a_pattern_that_is_malformed_or_not_implemented_is_declined(check_declined, pattern):
    check_declined(select(texts(), [x.str.extract(pattern, 0)]), "regular expression")


def test_a_column_of_patterns_is_declined(check_declined):
    check_declined(select(texts(), [x.str.contains(x)]), "not a literal")


def test_escape_regex(check):
    check(pl.LazyFrame({"x": ["".join(map(chr, range(1, 200))), "", None]}).select(pl.col("x").str.escape_regex()))
