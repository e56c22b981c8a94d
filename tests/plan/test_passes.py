"""The optimiser's passes show in `explain`, can be switched off, and change no answer."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

c = pl.col
ON_DICTIONARY = "dictionary"


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("star"), np.random.default_rng(1)
    tables = {
        "sales": pl.DataFrame({"shop": random.integers(0, 50, 5000), "item": random.integers(0, 1000, 5000)}),
        "visits": pl.DataFrame({"shop": random.integers(0, 50, 5000), "minutes": random.integers(0, 9, 5000)}),
        "items": pl.DataFrame({"item": range(1000), "kind": np.arange(1000) % 200, "maker": np.arange(1000) % 50}),
    }
    for name, table in tables.items():
        table.with_columns(c(table.columns[0]).replace(7, None)).write_parquet(folder / f"{name}.parquet")
    return [pl.scan_parquet(folder / f"{name}.parquet") for name in tables]


def is_reordered(engine, query):
    """Also checks the answer. Newer Polars releases reorder joins themselves, unless they are told not to."""
    flags = pl.QueryOptFlags()
    if hasattr(flags, "join_order"):
        flags.join_order = False
    got = query.collect(engine=engine, optimizations=flags)
    assert got.height > 0
    assert_frame_equal(got, query.collect(), check_row_order=False)
    return "cheaper order" in engine.explain(query, optimizations=flags)


def test_a_multiplying_join_is_put_last(engine, star, monkeypatch):
    sales, visits, items = star
    query = sales.join(visits, on="shop").join(items.filter(c("kind") == 3), on="item")
    assert is_reordered(engine, query)
    assert is_reordered(engine, pl.concat([query.select("minutes"), query.select(minutes="kind")]))
    monkeypatch.setenv("HEADRACE_PASSES", "build_side")
    assert not is_reordered(engine, query)


def test_reordering_keeps_every_equality(engine, star):
    sales, visits, items = star
    both, few = sales.join(visits, on="shop", coalesce=False), items.filter(c("kind") < 20)
    assert is_reordered(engine, both.join(few, left_on=["item", "shop_right"], right_on=["item", "maker"]))
    twice = both.join(
        items.filter(c("item").is_in([3, 60])), left_on=["shop", "shop_right"], right_on=["kind", "maker"]
    )
    assert not is_reordered(engine, twice)


def test_a_good_or_promised_order_stands(engine, star):
    sales, visits, items = star
    few = items.filter(c("kind") == 3)
    assert not is_reordered(engine, sales.join(few, on="item").join(visits, on="shop"))
    kept = sales.join(visits, on="shop", maintain_order="left").join(few, on="item", maintain_order="left")
    assert not is_reordered(engine, kept)


@pytest.mark.parametrize("cache", [False, True])
def test_conditions_on_dictionaries(check, make_engine, tmp_path, cache, monkeypatch):
    words = ["air", "rail", None, "a rather long way by ship", ""]
    repeated = pl.DataFrame({"mode": words * 4000, "n": range(20_000)})
    repeated.write_parquet(tmp_path / "a.parquet", row_group_size=3000)
    repeated.head(50).write_parquet(tmp_path / "b.parquet", use_pyarrow=True, pyarrow_options={"use_dictionary": False})
    scan, engine = pl.scan_parquet(tmp_path / "*.parquet"), make_engine(cache=cache, target_partition_size=65536)
    for condition in (
        c("mode").str.to_uppercase().str.contains("AI|SHIP") & (c("n") % 3 == 0) & (c("mode") != "rail"),
        c("mode").is_null() | (c("mode").fill_null("x") == ""),
    ):
        query = scan.filter(condition)
        assert ON_DICTIONARY in engine.explain(query)
        assert check(query, engine=engine).height > 0
    monkeypatch.setenv("HEADRACE_PASSES", "none")
    assert ON_DICTIONARY not in engine.explain(query)


@pytest.mark.parametrize("cache", [False, True])
def test_long_functions_on_dictionaries(check, make_engine, tmp_path, cache):
    words = ["air", "rail", None, "a rather long way by ship", ""]
    repeated = pl.DataFrame({"mode": words * 4000, "n": range(20_000)}).with_columns(
        kind=c("mode").cast(pl.Categorical)
    )
    repeated.write_parquet(tmp_path / "a.parquet", row_group_size=3000)
    repeated.head(50).write_parquet(tmp_path / "b.parquet", use_pyarrow=True, pyarrow_options={"use_dictionary": False})
    scan, engine = pl.scan_parquet(tmp_path / "*.parquet"), make_engine(cache=cache, target_partition_size=65536)
    text = c("kind").cast(pl.String)
    for query in (
        scan.select(text.str.to_uppercase(), c("mode").fill_null("none").str.pad_end(20).str.to_titlecase()),
        scan.filter(c("n") % 7 == 0).select(c("n") + text.str.count_matches("[ai]+"), first=text.str.extract("(.)i")),
        scan.group_by(c("mode").str.replace_all("a.", "_")).agg(c("n").sum()).sort("n"),
    ):
        assert "function on a column's dictionary" in engine.explain(query)
        check(query, engine=engine)


@pytest.mark.parametrize("is_enum", [False, True])
def test_long_functions_on_the_categories_of_a_frame(check, make_engine, is_enum):
    words = ["air", "rail", "a rather long way by ship", ""]
    kinds = pl.Series(
        [*words, None] * 2000, dtype=pl.Enum(words) if is_enum else pl.Categorical(pl.Categories.random())
    )
    frame = pl.concat([kinds[3:], kinds], rechunk=False).to_frame("kind").lazy().with_row_index()
    text, engine = c("kind").cast(pl.String), make_engine(target_partition_size=65536)
    query = frame.select(text.str.to_uppercase(), vowels=text.str.count_matches("[ai]+") + c("index"))
    assert "function on a column's dictionary" in engine.explain(query)
    check(query, engine=engine)
    check(frame.filter(text.str.contains("a.*l")), engine=engine)
    check(frame.sort("kind", "index").with_columns(c("kind").shift(), n=pl.len().over("kind")), engine=engine)
    check(frame.group_by("kind").len().join(frame.head(7), on="kind"), engine=engine, ordered=False)
