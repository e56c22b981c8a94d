"""CSV and NDJSON that the device formats."""

import datetime as dt
import random
import struct
from decimal import Decimal

import polars as pl
import pytest
from polars import col

from random_nested import random_frame

TEXTS = [
    "",
    "a",
    "NA",
    " x ",
    'say "hi"',
    "it's",
    "a,b",
    "a;b|c\td",
    "two\nlines",
    "\r",
    "\0\x1f",
    "東京 and a longer text",
]
MOMENTS = [dt.datetime(2024, 7, 1), dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(2000, 1, 1, 0, 0, 1, 1)]
FLOATS = [0.0, -0.0, 1.0, 0.1, 1e15, 1e16, 1e-5, 1e-7, 1e13, float("nan"), float("inf"), -float("inf")]
FLOATS += struct.unpack("99d", random.Random(0).randbytes(99 * 8))
VALUES = {
    pl.Int8(): [-128, 0, 127],
    pl.UInt64(): [0, 2**64 - 1],
    pl.Float64(): FLOATS,
    pl.Float32(): FLOATS,
    pl.Boolean(): [True, False],
    pl.Decimal(20, 2): [Decimal("1.50"), Decimal("-0.01"), Decimal(0)],
    pl.String(): TEXTS,
    pl.Categorical(): TEXTS,
    pl.Enum(TEXTS): TEXTS,
    pl.Date(): [dt.date(2024, 2, 29), dt.date.min, dt.date.max],
    pl.Time(): [dt.time(0), dt.time(1, 2, 3, 4000), dt.time.max],
    pl.Datetime("ms"): MOMENTS,
    pl.Datetime("ns"): MOMENTS,
    pl.Datetime("us", "UTC"): MOMENTS,
    pl.Datetime("us", "America/St_Johns"): MOMENTS,
    pl.Null(): [None],
}
ROWS = pl.DataFrame(
    pl.Series(f'{at},"{dtype.base_type()}"', random.Random(at).choices([*values, None], k=700), dtype)
    for at, (dtype, values) in enumerate(VALUES.items())
)


@pytest.fixture
def written(make_engine, tmp_path):
    """Checks the bytes, and gives how many rows Polars wrote for Headrace."""

    def write(query, method, name="rows", **options):
        engine = make_engine(target_partition_size="16KiB")
        getattr(query, method)(tmp_path / name, engine=engine, **options)
        getattr(query, method)(tmp_path / f"expected-{name}", **options)
        assert (tmp_path / name).read_bytes().split(b"\n") == (tmp_path / f"expected-{name}").read_bytes().split(b"\n")
        return engine.last_run.rows_written_by_polars

    return write


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"separator": "\t", "quote_char": "'", "line_terminator": "\r\n", "null_value": "NA", "include_bom": True},
        {"separator": ";", "include_header": False, "quote_style": "necessary", "sync_on_close": "all"},
    ],
)
def test_csv(written, options):
    for query in (ROWS, ROWS.select(pl.selectors.string()), ROWS.head(0)):
        assert written(query.lazy(), "sink_csv", **options) == 0


def test_ndjson(written):
    for query in (ROWS, ROWS.select(all=pl.concat_list(pl.struct(pl.all()))), ROWS.head(0)):
        assert written(query.lazy(), "sink_ndjson") == 0


@pytest.mark.parametrize("seed", range(6))
def test_nested_ndjson(written, seed):
    frame = random_frame(random.Random(seed), 60)
    frame = frame.drop("a", "b") if "Binary" in str(frame.schema) else frame  # Polars writes none
    assert written(frame.lazy(), "sink_ndjson") == 0


@pytest.mark.parametrize(
    "options", [{"float_precision": 2}, {"quote_style": "always"}, {"date_format": "%d, %b"}, {"separator": "-"}]
)
def test_other_options_go_to_polars(written, options):
    assert written(ROWS.lazy(), "sink_csv", **options) == ROWS.height


def test_trimmed_decimals_go_to_polars(written):
    with pl.Config(trim_decimal_zeros=True):
        assert written(ROWS.lazy(), "sink_csv") == written(ROWS.lazy(), "sink_ndjson") == ROWS.height


def test_a_query_that_starts_again_writes_its_rows_once(written, tmp_path):
    (tmp_path / "in.csv").write_text("id,item\n" + "1,disk\n" * 9000 + '2,"' + "long\n" * 40_000 + '"\n')
    assert written(pl.scan_csv(tmp_path / "in.csv").with_columns(col("id") + 1), "sink_csv") == 0


def test_polars_still_checks_the_extension(engine, tmp_path):
    with pytest.raises(pl.exceptions.InvalidOperationError):
        ROWS.lazy().sink_csv(tmp_path / "rows.csv.gz", engine=engine)
    assert not [*tmp_path.iterdir()]
