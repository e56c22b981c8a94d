"""Very wide frames and very long chains take time in proportion, because no kernel grows with them."""

import polars as pl
import pytest

c = pl.col


def _wide(columns):
    return pl.LazyFrame({"key": [1, None, 1, None], **{f"c{i}": [i, 1, 2, 3] for i in range(columns)}})


def _chain(links):
    query = _wide(2).filter(c("c1") > 1)
    for link in range(links):
        query = query.with_columns(c("c0") ^ (c("c1") + link))
    return query


@pytest.mark.parametrize(
    ("build", "size"),
    [
        (lambda columns: _wide(columns).filter(c("c0") > 0).select(pl.all() + 1), 2500),
        (lambda columns: _wide(columns).sum(), 288),
        (lambda columns: _wide(columns).group_by("key", maintain_order=True).sum(), 288),
        (_chain, 500),
    ],
    ids=["columns", "sums", "groups", "chain"],
)
def test_twice_the_size_needs_no_longer_kernels(make_engine, monkeypatch, tmp_path, build, size):
    longest = []
    for query in (build(size), build(2 * size)):
        (folder := tmp_path / str(len(longest))).mkdir()
        monkeypatch.setenv("HEADRACE_DUMP_KERNELS", str(folder))
        assert query.collect(engine=make_engine(kernels="fused")).equals(query.collect())
        longest.append(max(file.stat().st_size for file in folder.iterdir()))
    assert longest[1] < 1.1 * longest[0]


@pytest.mark.parametrize(
    "build",
    [
        lambda frame: frame.select(pl.all().rank()),
        lambda frame: frame.median(),
        lambda frame: frame.group_by("key", maintain_order=True).median(),
        lambda frame: frame.select(pl.all().cum_sum().over("key"), pl.all().mean().over("key").name.suffix("_mean")),
        lambda frame: frame.unpivot(index="key"),
    ],
    ids=["ranks", "medians", "medians of groups", "windows", "unpivot"],
)
def test_a_thousand_columns_read_other_rows(engine, build):
    query = build(_wide(1100))
    assert query.collect(engine=engine).equals(query.collect(engine="in-memory"))
