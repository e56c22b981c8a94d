"""IPC files whose buffers the core sends to the device as they are."""

import io
import random
import time

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from random_tables import MAKERS, Tables

c = pl.col
FLAT = [dtype for dtype in MAKERS if not (dtype.is_nested() or dtype in (pl.Categorical, pl.Enum, pl.Null))]
TEXT = pl.Series("text", ["", None, "short", "a text that is too long to lie in its view", "東京"] * 200)


def write_arrow(table, path, rows=None):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=rows)


@pytest.mark.parametrize("seed", range(12))
def test_random_tables(check, make_engine, tmp_path, seed):
    tables = Tables(seed, 0, None)
    level = tables.vary(pl.CompatLevel.oldest(), pl.CompatLevel.newest())
    for name in "abc":
        height = tables.vary(0, 1, 33, 1025, 3000)
        rows = pl.DataFrame({f"c{at}": tables.series(dtype, height) for at, dtype in enumerate(FLAT)})
        write_arrow(rows.to_arrow(compat_level=level), tmp_path / f"{name}.arrow", tables.vary(None, 7, 500))
    engine = make_engine(target_partition_size=tables.vary("8KiB", "8MiB"))
    files = pl.scan_ipc(tables.vary(tmp_path, tmp_path / "*.arrow"))
    for query in (files, files.select(reversed(rows.columns[seed % 3 :: 3]))):
        check(query, exact=True, engine=engine)
        assert engine.last_run.rows_read_by_polars == 0


def test_columns_that_it_cannot_read_are_passed_over(check, engine, tmp_path):
    rows = TEXT.to_frame().select(
        pl.concat_list("text").alias("list"),
        pl.struct("text", n=pl.int_range(1000)).alias("struct"),
        c("text").cast(pl.Categorical).alias("category"),
        pl.lit(None).alias("null"),
        "text",
        pl.int_range(1000).alias("n"),
    )
    rows.write_ipc(path := tmp_path / "rows.arrow")
    check(pl.scan_ipc(path).filter(c("n") > 5).select("n", "text"))
    assert engine.last_run.rows_read_by_polars == 0
    check(pl.scan_ipc(path))
    assert engine.last_run.rows_read_by_polars == 1000


@pytest.mark.parametrize("kind", [pa.string(), pa.binary(), pa.large_binary()])
def test_offsets_in_a_batch_that_is_cut(check, make_engine, tmp_path, kind):
    write_arrow(
        pa.table({"text": TEXT.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(kind)}), tmp_path / "a.arrow"
    )
    check(pl.scan_ipc(tmp_path / "a.arrow"), engine=(engine := make_engine(target_partition_size=2048)))
    assert engine.last_run.rows_read_by_polars == 0
    assert engine.last_run.chunks > 5


@pytest.mark.parametrize("kind", [pa.timestamp("s"), pa.date64(), pa.time32("ms"), pa.duration("s"), pa.float16()])
def test_polars_converts_other_types(check, engine, tmp_path, kind):
    numbers = pa.array([0, 86_400_000 * (kind == pa.date64()) + (kind != pa.date64())], f"int{kind.bit_width}")
    write_arrow(pa.table({"a": numbers.view(kind)}), tmp_path / "a.arrow")
    check(pl.scan_ipc(tmp_path / "a.arrow"))
    assert engine.last_run.rows_read_by_polars == 2


def test_polars_reads_other_scans(check, tmp_path):
    rows = pl.DataFrame({"day": [0, 0, 0], "n": [1, 2, 3]})
    (tmp_path / "day=5").mkdir()
    rows.write_ipc(path := tmp_path / "day=5/a.arrow")
    rows.write_ipc(packed := tmp_path / "day=5/b.arrow", compression="lz4")
    check(pl.scan_ipc(packed))
    packed.unlink()
    check(pl.scan_ipc(tmp_path).select("day", "n"))
    check(pl.scan_ipc(path, n_rows=2))
    check(pl.scan_ipc(path, row_index_name="row", include_file_paths="path"))
    check(pl.scan_ipc(path).tail(1))
    check(pl.scan_ipc(io.BytesIO(path.read_bytes())))


def test_files_that_differ_are_polars_error(engine, tmp_path):
    for name, zone in (("a", "UTC"), ("b", "Asia/Tokyo")):
        pl.select(at=pl.datetime(2024, 1, 1, time_zone=zone)).write_ipc(tmp_path / f"{name}.arrow")
    with pytest.raises(pl.exceptions.SchemaError):
        pl.scan_ipc(tmp_path / "*.arrow").collect(engine=engine)


def test_it_is_read_beside_text(check, engine, tmp_path):
    (rows := pl.DataFrame({"n": [1, 2, 3]})).write_ipc(tmp_path / "a.arrow")
    rows.write_csv(tmp_path / "a.csv")
    check(pl.scan_ipc(tmp_path / "a.arrow").join(pl.scan_csv(tmp_path / "a.csv"), on="n"), ordered=False)
    assert engine.last_run.rows_read_by_polars == 0


def test_the_cache(check, make_engine, tmp_path):
    engine = make_engine(cache=True, target_partition_size="8KiB")
    for rows in (TEXT.to_frame(), TEXT.reverse().to_frame()):
        rows.write_ipc(tmp_path / "a.arrow")
        time.sleep(0.03)
        for is_cached in (False, True):
            check(pl.scan_ipc(tmp_path / "a.arrow"), engine=engine)
            assert (engine.last_run.bytes_read == 0) == is_cached


@pytest.mark.parametrize("level", [pl.CompatLevel.oldest(), pl.CompatLevel.newest()])
def test_damaged_text_is_never_read(engine, tmp_path, level):
    rng, path = random.Random(0), tmp_path / "a.arrow"
    TEXT.head(10).to_frame().write_ipc(whole := io.BytesIO(), compat_level=level)
    sound = whole.getvalue()
    body = range(sound.index(b"short") - 100, sound.rindex(b"\xe4\xba\xac"))
    declined = 0
    for place in rng.sample(body, 80):
        path.write_bytes(sound[:place] + b"\xfe" + sound[place + 1 :])
        try:
            got = pl.scan_ipc(path).collect(engine=engine)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            declined += 1
            continue
        assert_frame_equal(got.cast(pl.Binary).cast(pl.String), got)
    assert declined > 10
