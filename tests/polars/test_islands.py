"""Columns that Polars computes in the middle of a query that runs on the device."""

import datetime

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import headrace as hr
from headrace.polars import _versions

ROWS = 3000
DATA = pl.select(id=pl.int_range(ROWS)).with_columns(
    key=col("id") % 7,
    text=pl.when(col("id") % 5 > 0).then(pl.format("né {} of a longer text", col("id") % 13)),
    items=pl.int_ranges(col("id") % 4),
    when=(col("id") * 1000).cast(pl.Datetime("us", "Asia/Tokyo")),
    kind=pl.when(col("id") % 2 == 0).then(pl.lit("a")).otherwise(pl.lit("b")).cast(pl.Enum(["b", "a"])),
)
NAMES = pl.LazyFrame({"key": range(7), "name": list("abcdefg")})
needs_descriptions = pytest.mark.skipif(not _versions.DESCRIBES_EXPRESSIONS, reason="only users' functions are islands")


@pytest.fixture(scope="module", params=[{}, {"target_partition_size": 4096, "device_limit": "4MiB"}], ids=range(2))
def lenient(make_engine, request):
    return make_engine(raise_on_fail=False, **request.param)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    DATA.write_parquet(path := tmp_path_factory.mktemp("islands") / "rows.parquet", row_group_size=700)
    return pl.scan_parquet(path)


def check_islands(query, engine):
    expected = query.collect()
    assert_frame_equal(query.collect(engine=engine), expected)
    run, text = engine.last_run, engine.explain(query)
    assert run.device
    assert text.startswith(f"Polars would compute some columns: {run.fallback_reason}\n")


def doubled(column):
    return column.map_batches(lambda values: values * 2, pl.Int64, is_elementwise=True)


USERS = {
    "elements": col("text").map_elements(str.title, pl.String),
    "nulls": col("text").map_elements(repr, pl.String, skip_nulls=False),
    "inferred": col("id").map_batches(lambda values: values / 3),
    "whole": col("id").map_batches(lambda values: values.cum_sum().reverse(), pl.Int64),
    "one value": col("id").map_batches(lambda values: values.tail(1), pl.Int64) + col("key"),
    "named": (col("id") + 1).map_batches(lambda values: values + len(values.name), pl.Int64),
    "several": pl.map_batches([col("id"), pl.lit(3), col("key")], lambda all: all[0] * len(all[1]) + all[2], pl.Int64),
    "struct": pl.struct("items", "kind").map_elements(
        lambda row: [row["kind"]] * len(row["items"]), pl.List(pl.String)
    ),
    "zoned": col("when").map_elements(lambda when: when + datetime.timedelta(hours=when.hour), DATA["when"].dtype),
    "enum": col("kind").map_batches(lambda kinds: kinds.shift(), DATA["kind"].dtype),
    "chained": doubled(doubled(col("id")).cum_sum().over("key")).median().over("kind"),
    "in lists": col("items").list.eval(doubled(pl.element())),
    "in groups": col("id").map_batches(lambda values: values - values[0], pl.Int64).over("key"),
    "cumulative": col("key").cumulative_eval(pl.element().n_unique()),
}
POLARS_OWN = {
    "hash": col("text").hash(7),
    "shuffle": col("id").shuffle(1),
    "rolling_map": col("key").cast(pl.Float64).rolling_map(lambda window: window.max() + 1, 2),
    "pattern": col("text").str.contains(col("key").cast(pl.String)),
    "path": col("id").cast(pl.String).str.json_path_match("$..a"),
    "several": col("text").hash(1).hash() // col("id").hash(),
}


@pytest.mark.parametrize("name", USERS)
def test_users_functions(lenient, rows, name):
    check_islands(rows.with_columns(made=USERS[name]).join(NAMES, on="key", maintain_order="left"), lenient)


@needs_descriptions
@pytest.mark.parametrize("name", POLARS_OWN)
def test_declined_functions(lenient, rows, name):
    check_islands(rows.with_columns(made=POLARS_OWN[name]).filter(col("key") > 2).sort("kind", "id"), lenient)


@needs_descriptions
def test_equal_random_parts_are_drawn_apart(lenient, rows):
    shuffled = rows.select(col("id").shuffle())
    both = pl.concat([shuffled, shuffled]).collect(engine=lenient)["id"]
    assert lenient.last_run.device
    assert not both.head(ROWS).equals(both.tail(ROWS))


def test_a_scalar_argument_stays_one(lenient, rows):
    query = rows.select(col("id").shift(col("key").max()))
    assert_frame_equal(query.collect(engine=lenient), query.collect())


def test_only_the_arguments_go_to_the_host(lenient, rows):
    query = rows.with_columns(doubled(col("id"))).group_by("text", "when").agg(col("id").sum()).select(col("id").max())
    check_islands(query, lenient)
    assert 8 * ROWS <= lenient.last_run.bytes_to_host < 12 * ROWS


PLACES = {
    "filter": lambda rows, f: rows.filter(col("key") == 1).filter(f(col("id")) > 9),
    "below a filter": lambda rows, f: rows.with_columns(made=f(col("id"))).filter(col("key") == 1),
    "head": lambda rows, f: rows.with_columns(made=f(col("id"))).head(5),
    "branch": lambda rows, f: rows.select(pl.when(col("text") > "né 3").then(f(col("id"))).otherwise(f(col("key")))),
    "inner branch": lambda rows, f: rows.select(
        pl.when(col("key") > 1).then(pl.when(col("key") > 9).then(f(col("id"))))
    ),
    "failing argument": lambda rows, f: rows.select(pl.when(col("id") < 9).then(f(col("id").cast(pl.Int8).cast(int)))),
    "aggregate": lambda rows, f: rows.group_by("key").agg(f(col("id").filter(col("id") < 50)).std()).sort("key"),
    "quantile": lambda rows, f: rows.select(f(col("id")).quantile(0.3)),
    "key": lambda rows, f: rows.group_by(f(col("key"))).len().sort("key"),
    "join key": lambda rows, f: rows.join(NAMES, left_on=f(col("key")), right_on="key", maintain_order="left"),
    "sort key": lambda rows, f: rows.sort(-f(col("id"))),
    "no rows": lambda rows, f: rows.filter(col("id") % 2 > 5).with_columns(f(col("id"))),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_function_is_called_no_more_than_by_polars(lenient, rows, place):
    calls = []
    query = PLACES[place](rows, lambda column: column.map_elements(lambda x: calls.append(x) or x + 1, pl.Int64))
    expected, wanted = query.collect(), calls.copy()
    calls.clear()
    assert_frame_equal(query.collect(engine=lenient), expected)
    assert lenient.last_run.device
    assert len(calls) <= len(wanted)
    assert set(calls) <= set(wanted)


def test_a_function_of_the_column_gets_all_of_it_once(lenient, rows):
    lengths = []
    made = col("id").map_batches(lambda values: lengths.append(len(values)) or values, pl.Int64)
    shared = rows.with_columns(made=made)
    for query in (shared.filter(col("key") == 1).head(3), shared.with_columns(col("made") - col("made").median())):
        lengths.clear()
        query.collect(engine=lenient)
        assert (lengths, lenient.last_run.device is not None) == ([ROWS], True)


@pytest.mark.parametrize("use", [lambda made: made, lambda made: made.sum() + col("id")])
def test_a_function_that_may_change_the_length_is_left_to_polars(lenient, rows, use):
    calls = []
    query = rows.select(use(col("id").map_batches(lambda values: calls.append(1) or values.head(3), pl.Int64)))
    assert_frame_equal(query.collect(engine=lenient), query.collect())
    assert len(calls) == 2


def test_a_row_wise_island_streams(make_engine, tmp_path):
    lengths, engine = [], make_engine(raise_on_fail=False, target_partition_size="1MiB")
    pl.select(id=pl.int_range(1_000_000)).write_parquet(tmp_path / "in.parquet", row_group_size=50_000)
    made = col("id").map_batches(lambda ids: lengths.append(len(ids)) or -ids, pl.Int64, is_elementwise=True)
    pl.scan_parquet(tmp_path / "in.parquet").with_columns(made=made).sink_parquet(tmp_path / "out", engine=engine)
    assert engine.last_run.device
    assert (sum(lengths), max(lengths) < 300_000) == (1_000_000, True)
    assert pl.read_parquet(tmp_path / "out").select((col("id") == -col("made")).all()).item()


def test_errors_are_the_functions_own(lenient, rows):
    def collect(function):
        return rows.with_columns(col("id").map_batches(function, pl.Int64)).collect(engine=lenient)

    with pytest.raises((ZeroDivisionError, pl.exceptions.ComputeError), match="by zero"):
        collect(lambda _: 1 / 0)
    with pytest.raises(pl.exceptions.ShapeError):
        collect(lambda ids: ids.head(2))
    with pytest.raises(pl.exceptions.SchemaError):
        collect(lambda ids: ids / 2)


def test_a_function_may_run_a_query(lenient, rows):
    made = col("id").map_batches(lambda ids: ids.to_frame().lazy().sort("id").collect(engine=lenient)["id"], pl.Int64)
    check_islands(rows.with_columns(made), lenient)


def test_a_strict_engine_has_no_islands(engine, rows):
    with pytest.raises(hr.UnsupportedError, match="Python function"):
        rows.with_columns(doubled(col("id"))).collect(engine=engine)


def test_an_island_sees_rows_in_an_order_that_nothing_else_observes(lenient):
    running = col("id").map_batches(lambda ids: ids.cum_sum(), pl.Int64)
    backwards = DATA.lazy().sort("id", descending=True)
    check_islands(backwards.select((running + col("key")).sum()), lenient)
    rolled = backwards.select(col("id").rolling_map(max, 2).sum())
    if _versions.DESCRIBES_EXPRESSIONS:
        check_islands(rolled, lenient)
    else:
        assert_frame_equal(rolled.collect(engine=lenient), rolled.collect())
