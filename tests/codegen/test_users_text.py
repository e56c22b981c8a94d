"""Names, literals, patterns and paths are data: they never become part of a kernel or of a command."""

import datetime as dt
import re

import polars as pl
import pytest

import headrace as hr

MARK = "zqzq"
TEXTS = [f'{MARK}"; */ #error\n//\\', f"{MARK} $0 ?1 @0 $r $fail %s%n {{}}", f"{MARK}' `exit` $(exit) é", f"{MARK}\0x"]


@pytest.fixture
def watched(make_engine, monkeypatch, tmp_path):
    """An engine with a context of its own. Afterwards, none of its kernels may hold the mark."""
    monkeypatch.setenv("HEADRACE_DUMP_KERNELS", str(tmp_path / "kernels"))
    yield make_engine(kernels="fused")
    sources = [path.read_text() for path in (tmp_path / "kernels").iterdir()]
    assert sources
    assert not any(MARK in source for source in sources)


@pytest.mark.parametrize("text", TEXTS)
def test_literals_and_patterns(check, watched, text):
    word, pattern = pl.col("word"), pl.escape_regex(text)
    expressions = [
        word == text,
        word + text,
        word.fill_null(text),
        word.is_in([text, "a"]),
        word.replace_strict({text: text * 2}, default=text),
        word.cast(pl.Binary) > text.encode(),
        word.str.contains(text, literal=True),
        word.str.contains(pattern + "+"),
        word.str.contains_any([text]),
        word.str.extract(f"({pattern})"),
        word.str.replace_all("a", text, literal=True),
        word.str.strip_chars(text),
        word.str.split(text),
        pl.concat_str(word, word, separator=text),
    ]
    rows = pl.LazyFrame({"word": [text, "a", None, f"a{text}a"]})
    check(rows.select(each.alias(str(i)) for i, each in enumerate(expressions)), engine=watched)


@pytest.mark.parametrize("text", TEXTS[:-1])
def test_formats_and_categories(check, watched, text):
    day_format = "%F " + text.replace("%", "%%")
    rows = pl.LazyFrame({"day": [dt.date(2024, 2, 29)], "kind": pl.Series([text], dtype=pl.Enum(["a", text]))})
    check(rows.select(pl.col("day").dt.to_string(day_format), pl.col("kind").cast(pl.String)), engine=watched)


@pytest.mark.parametrize("text", TEXTS[:-1])
def test_names_and_paths(check, watched, tmp_path, text):
    path = tmp_path / text.replace("/", "")
    pl.DataFrame({text: [1, 2, 1], "n": [1, 2, 300]}).write_parquet(path)
    rows = pl.scan_parquet(path, glob=False, include_file_paths=text * 2)
    totals = rows.group_by(text).agg(pl.col("n").sum().alias(text * 3))
    check(rows.join(totals, on=text, suffix=text).sort("n"), engine=watched)
    with pytest.raises(pl.exceptions.InvalidOperationError):
        rows.select(pl.col("n").alias(text).cast(pl.Int8)).collect(engine=watched)
    path.write_bytes(b"not a Parquet file")
    with pytest.raises(hr.CorruptFileError, match=re.escape(path.name)):
        rows.collect(engine=watched)


def test_a_name_is_not_cut_at_a_zero_byte(make_engine, tmp_path):
    """Arrow's C interface cannot carry such a name, so the query may be left to Polars."""
    engine = make_engine(raise_on_fail=False)
    frame = pl.DataFrame({"a\0b": [1], "a\0c": [2], "a": [3]})
    frame.write_parquet(tmp_path / "a.parquet")
    renamed = frame.select("a").lazy().select(pl.col("a").alias("b\0c"), pl.struct(pl.col("a").alias("d\0")))
    for query in (frame.lazy(), pl.scan_parquet(tmp_path / "a.parquet"), renamed):
        got, want = query.collect(engine=engine), query.collect()
        assert (got.schema, got.rows()) == (want.schema, want.rows())
