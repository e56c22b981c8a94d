"""Random nested columns, files that hold them, and queries that move and read them."""

import datetime as dt
import decimal

import polars as pl
import pyarrow.parquet as pq

c = pl.col

LEAVES = {
    pl.Int64(): lambda rng: rng.randrange(-3, 4),
    pl.Int8(): lambda rng: rng.randrange(-128, 128),
    pl.UInt32(): lambda rng: rng.choice([0, 1, 2**32 - 1]),
    pl.Float64(): lambda rng: rng.choice([0.0, 0.5, -2.25, 8.0]),
    pl.Boolean(): lambda rng: rng.random() < 0.5,
    pl.String(): lambda rng: rng.choice(["", "a", "b\0", "é", f"a text that is too long to inline {rng.randrange(9)}"]),
    pl.Binary(): lambda rng: rng.randbytes(rng.choice([0, 1, 20])),
    pl.Date(): lambda rng: dt.date(2020, 1, rng.randrange(1, 4)),
    pl.Datetime("us", "Asia/Tokyo"): lambda rng: dt.datetime(2020, 1, 1, rng.randrange(3), tzinfo=dt.UTC),
    pl.Decimal(9, 2): lambda rng: decimal.Decimal(rng.randrange(-300, 300)).scaleb(-2),
    pl.Decimal(30, 1): lambda rng: decimal.Decimal(rng.randrange(-3, 3) * 10**25),
}


def random_dtype(rng, depth):
    if depth == 0:
        return rng.choice(list(LEAVES))
    if rng.random() < 0.6:
        return pl.List(random_dtype(rng, depth - 1))
    return pl.Struct({name: random_dtype(rng, rng.randrange(depth)) for name in "xyz"[: rng.randrange(1, 4)]})


def random_value(rng, dtype, nulls, long=0):
    if rng.random() < nulls and not long:
        return None
    if isinstance(dtype, pl.Struct):
        return {field.name: random_value(rng, field.dtype, nulls, long) for field in dtype.fields}
    if isinstance(dtype, pl.List):
        return [random_value(rng, dtype.inner, nulls) for _ in range(long or rng.choice([0, 1, 2, 3, 5]))]
    return LEAVES[dtype](rng)


def random_frame(rng, rows):
    """`a` and `b` have one nested dtype. One row's lists hold about as many items as all the others'."""
    dtype, nulls, longest = random_dtype(rng, rng.randrange(1, 4)), rng.choice([0, 0.2, 0.2, 0.9]), rng.randrange(rows)
    columns = {
        "id": range(rows),
        "key": [rng.randrange(rows // 4 + 1) for _ in range(rows)],
        "a": [random_value(rng, dtype, nulls, 2 * rows * (row == longest)) for row in range(rows)],
        "b": [random_value(rng, dtype, nulls) for _ in range(rows)],
    }
    return pl.DataFrame(columns, schema={"id": pl.Int64, "key": pl.Int64, "a": dtype, "b": dtype})


def write_randomly(rng, frame, path):
    options = {"compression": rng.choice(["snappy", "zstd", "gzip"]), "row_group_size": rng.choice([37, 10**6])}
    if rng.random() < 0.3:
        frame.write_parquet(path, data_page_size=rng.choice([200, 10**6]), **options)
    else:
        pages = {"data_page_size": rng.choice([50, 10**6]), "data_page_version": rng.choice(["1.0", "2.0"])}
        kinds = {"use_dictionary": rng.random() < 0.5, "store_schema": rng.random() < 0.7, "write_batch_size": 7}
        pq.write_table(frame.to_arrow(), path, **options, **pages, **kinds)


def random_part(rng, expr, dtype):
    """Something inside the value."""
    while dtype.is_nested() and rng.random() < 0.85:
        if isinstance(dtype, pl.Struct):
            field = rng.choice(dtype.fields)
            expr, dtype = expr.struct.field(field.name), field.dtype
        else:
            expr, dtype = expr.list.get(rng.randrange(-2, 3), null_on_oob=True), dtype.inner
    return expr


def _of_lists(frame, inner):
    a, b, place = c("a").list, c("b"), c("key") % 5 - 2
    yield frame.explode("a", empty_as_null=True).drop("b")
    yield frame.with_columns(whole=b).explode("b", empty_as_null=False, keep_nulls=False)
    yield frame.select(a.len(), slice=a.slice(place, 2), shift=a.shift(place), both=a.concat(b), some=a.drop_nulls())
    yield frame.select(a.reverse(), every=a.gather_every(2, 1), picked=a.gather([1, -1], null_on_oob=True))
    yield frame.select(a.n_unique(), distinct=a.unique(maintain_order=True), has=a.eval(pl.element().is_null()))
    if not inner.is_nested():
        yield frame.select(a.sort(descending=True), has=a.contains(b.list.first()), most=a.max())
    if not inner.is_nested() and inner != pl.Boolean:
        sets = a.set_union, a.set_intersection, a.set_difference, a.set_symmetric_difference
        yield frame.select(operation(b).alias(str(at)) for at, operation in enumerate(sets))
    if inner.is_integer() or inner.is_float():
        yield frame.select(a.sum(), mean=a.mean(), median=a.median(), spread=a.var(), place=a.arg_min())


def queries(rng, frame, rows):
    """Each gives its rows in one order."""
    dtype, odd = frame.collect_schema()["a"], c("id") % 2 == 1
    yield frame
    yield frame.slice(rng.randrange(rows), rng.randrange(rows))
    yield frame.select(
        one=random_part(rng, c("a"), dtype), other=random_part(rng, c("a"), dtype), null=c("b").is_null()
    )
    yield frame.filter(odd).select("id", part=random_part(rng, c("b"), dtype)).sort("id", descending=True)
    yield frame.sort("key", "id")
    yield frame.sort("b", "id", nulls_last=False)
    yield frame.join(frame.select("key", c=c("b"), other=c("id")), on="key").sort("id", "other")
    yield frame.join(frame.filter(odd).select("id", c=c("a")), on="id", how="left", maintain_order="left")
    yield frame.group_by("key", maintain_order=True).agg("a", c("b").last(), distinct=c("b").n_unique())
    yield frame.group_by("b", maintain_order=True).agg(pl.len())
    yield frame.unique("b", keep="first", maintain_order=True)
    yield frame.select(pl.when(odd).then("a").otherwise("b"), pl.coalesce("b", "a"), same=c("a").eq_missing(c("b")))
    yield frame.select(c("a").shift(1).over("key"), pair=pl.struct("id", "b"), listed=pl.concat_list(pl.struct("b")))
    yield pl.concat([frame.select("a"), frame.select(a="b")])
    if isinstance(dtype, pl.List):
        yield from _of_lists(frame, dtype.inner)
    else:
        yield frame.select("id", "a").unnest("a")
