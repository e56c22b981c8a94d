"""Several nested columns come through every operator that moves rows, however little memory it has."""

import numpy as np
import polars as pl
import pytest

from headrace.dask._crews import LocalCrew

c = pl.col
ROWS = 12_000
NESTED, FLAT = c("items", "fields", "pair"), c("t", "key", "place")
SETTINGS = {
    "roomy": {},
    "spilling": {"device_limit": "1MiB", "host_limit": "64KiB"},
    "on a cluster": {"scheduler": LocalCrew(3), "join_strategy": "shuffle", "target_partition_size": "64KiB"},
}
QUERIES = {
    "as-of join": lambda t: t.join_asof(t.filter(c("key") < 9), on="t", strategy="nearest", tolerance=3),
    "as-of join by key": lambda t: t.select(FLAT).join_asof(
        t, on="t", by="key", allow_exact_matches=False, check_sortedness=False
    ),
    "range join": lambda t: (
        t.head(300).join_where(t, c("place_right") >= c("t"), c("place_right") < c("t") + 3).sort("t", "t_right")
    ),
    "full join": lambda t: t.head(9000).join(t.tail(9000), "place", "full").sort("t", "t_right"),
    "ordered join": lambda t: t.join(t.head(80), "key", maintain_order="right_left"),
    "shift": lambda t: t.select(NESTED.shift(3)),
    "shift in an order": lambda t: t.select(NESTED.shift().over("key", order_by="place")),
    "fill": lambda t: t.select(NESTED.backward_fill()),
    "sort": lambda t: t.sort("place"),
    "sort in groups": lambda t: t.select(NESTED.sort_by("place").over("key")),
    "gather": lambda t: t.select(NESTED.gather("place")),
    "unique": lambda t: t.unique("items", keep="first", maintain_order=True),
    "group_by": lambda t: t.group_by("key", maintain_order=True).agg(NESTED.last().name.suffix("!"), NESTED.head(3)),
    "rolling": lambda t: t.rolling("t", period="4i").agg(NESTED.first()),
    "merge": lambda t: t.filter(c("key") < 20).merge_sorted(t.filter(c("key") >= 20), "t"),
    "choice": lambda t: t.select(pl.when(c("key") < 9).then(NESTED).otherwise(NESTED.shift())),
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("nested") / "rows.parquet"
    items = pl.concat_list("t", c("t") + 1, "key").list.head(c("t") % 4)
    fields = pl.struct(words=items.cast(pl.List(pl.String)), name=pl.format("long enough for the heap, {}", "t"))
    frame = pl.DataFrame({"t": range(ROWS), "key": random.integers(0, 40, ROWS), "place": random.permutation(ROWS)})
    frame.with_columns(
        items=pl.when(c("t") % 7 > 0).then(items),
        fields=pl.when(c("t") % 5 > 0).then(fields),
        pair=pl.concat_arr("key", "place"),
    ).write_parquet(path, row_group_size=1000)
    return pl.scan_parquet(path)


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.parametrize("setting", SETTINGS)
def test_operator(check, make_engine, rows, setting, name):
    check(QUERIES[name](rows), engine=make_engine(kernels="interpreted", **SETTINGS[setting]))
