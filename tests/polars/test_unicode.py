"""Reversing and normalising text, on every character and on strings of the kinds that have rules."""

import random

import polars as pl
import pytest

from headrace.polars import _versions

pytestmark = [
    pytest.mark.many_rows,
    pytest.mark.skipif(_versions.RELEASE < (2, 2), reason="earlier releases follow another Unicode"),
]
c = pl.col
CHARS = pl.Series("text", [chr(code) for code in [*range(0xD800), *range(0xE000, 0x20000), *range(0x2F800, 0x2FA20)]])
FORMS = ["NFC", "NFD", "NFKC", "NFKD"]


def strings_of(alphabet, count=60_000):
    rng = random.Random(0)
    texts = ["".join(rng.choices(alphabet, k=rng.randrange(9))) for _ in range(count)]
    return pl.LazyFrame({"text": [None, *texts]})


def test_reversing_every_character(check):
    around = [
        ("a", "b"),
        ("\u0915", "\u0915"),
        ("\u0915\u094d", "\u0915"),
        ("\U0001f600\u200d", "\u0301"),
        ("\u1161", "\u11a8"),
    ]
    check(
        CHARS.to_frame()
        .lazy()
        .select((before + c("text") + after).str.reverse().alias(before) for before, after in around)
    )


def test_reversing_clusters(check):
    joining = "\u0301\u200d\u200c\u0903\u0600\u0915\u094d\u093c\u1cf5\U00011a3a"
    alphabet = f"ab\r\n\0{joining}\U0001f1e6\U0001f1e7\U0001f600\U0001f3fb\u1100\u1161\u11a8\uac00\uac01"
    check(strings_of(alphabet).select(c("text").str.reverse()))


@pytest.mark.parametrize("form", FORMS)
def test_normalising_every_character(check, form):
    forms = CHARS.to_frame().with_columns(
        apart=c("text").str.normalize("NFKD"), marked="\u0323" + c("text") + "\u0334\u0301"
    )
    check(forms.lazy().select(pl.all().str.normalize(form)))


@pytest.mark.parametrize("form", FORMS)
def test_normalising_sequences(check, form):
    apart = CHARS.str.normalize("NFD")
    parts = "".join(apart.filter(apart != CHARS).str.join().item())
    check(strings_of(sorted(set(parts) - set(map(chr, range(0x3400, 0xA000))))).select(c("text").str.normalize(form)))
    alphabet = "aesé\u0301\u0323\u0307\u0328\u0344\u1e69\ufb01\u1100\u1161\u11a8\uac00\u0b47\u0b3e\U00016d67\U00016d63"
    check(strings_of(alphabet).select(c("text").str.normalize(form)))
    check(pl.LazyFrame({"text": ["a" + "\u0301\u0323" * 50_000]}).select(c("text").str.normalize(form)))
