"""The columns that scans leave on the device."""

import mmap
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars import col

ROWS = 40_000


def write(path, frame, **options):
    pq.write_table(frame.to_arrow(), path, **{"row_group_size": 5000, **options})
    return pl.scan_parquet(path)


@pytest.fixture
def fresh(make_engine, tmp_path):
    """Its options are its own, since engines with equal ones share their cached columns."""
    return make_engine(spill_dir=tmp_path)


@pytest.fixture
def run(check, fresh):
    """Checks a query, and gives the bytes that it read from files."""

    def bytes_read(query, engine=fresh):
        check(query, exact=True, engine=engine)
        return engine.last_run.bytes_read

    return bytes_read


@pytest.fixture
def scan(tmp_path):
    n = pl.int_range(ROWS)
    frame = pl.select(
        a=n, b=n * 7 % 1000 - 500, c="the same few words " + (n % 5).cast(pl.String), d=pl.when(n > 9000).then(n)
    )
    for i, part in enumerate(frame.iter_slices(ROWS // 2)):
        write(tmp_path / f"{i}.parquet", part)
    return pl.scan_parquet(tmp_path / "*.parquet")


def test_a_second_scan_reads_nothing(run, fresh, scan):
    assert run(scan) > 0
    assert run(scan) == 0
    assert fresh.last_run.bytes_to_device < 1000


def test_the_cache_can_be_off(run, make_engine, scan):
    engine = make_engine(cache=False)
    run(scan, engine)
    assert run(scan, engine) > ROWS


def test_queries_share_columns_and_row_groups(run, scan):
    run(scan.select("a", "b").filter(col("a").is_between(12_000, 23_000)))
    assert run(scan.select("a").filter(col("a").is_between(16_000, 22_000))) == 0
    assert run(scan.select("b", "c")) > 0
    assert run(scan.select("c", "b").slice(4999, 30_000)) == 0
    assert run(scan) > 0
    assert run(scan.filter((col("a") < 100) | (col("a") > 39_000))) == 0
    assert run(scan.filter(col("a") > 20_000)) == 0


def test_codes_that_start_inside_a_word(run, scan):
    run(scan)
    for offset in (1, 2, 3):
        assert run(scan.slice(offset, 101)) == 0


def test_one_file_of_a_cached_scan(run, scan, tmp_path):
    run(scan)
    assert run(pl.scan_parquet([tmp_path / "1.parquet", tmp_path / "0.parquet", tmp_path / "1.parquet"])) == 0


def test_cached_columns_are_narrow(run, fresh, tmp_path):
    n = pl.int_range(200_000)
    frame = pl.select(
        key=n % 200 + 10**12, share=n % 11 / 100, text="more than twelve bytes " + (n % 3).cast(pl.String)
    )
    query = write(tmp_path / "a.parquet", frame, use_dictionary=False, write_statistics=False)
    query = query.select(col("key").max(), col("share").max(), col("text").str.len_bytes().max())
    run(query)
    assert run(query) == 0
    assert fresh.last_run.peak_device_bytes < 4 * frame.height


def test_narrowing_keeps_extremes(run, tmp_path):
    columns = {
        f"{dtype}_{least}_{width}": pl.Series([least, least + width, None] * 10, dtype=dtype)
        for dtype, low, high in [
            (pl.Int64, -(2**63), 2**63 - 1),
            (pl.UInt64, 0, 2**64 - 1),
            (pl.Int32, -(2**31), 2**31 - 1),
        ]
        for width in (0, 255, 256, 65_535, 65_536, 2**32 - 1)
        for least in (low, high - width)
    }
    query = write(tmp_path / "a.parquet", pl.DataFrame(columns))
    run(query)
    assert run(query) == 0


@pytest.mark.parametrize("how", ["in place", "replaced", "with its old time"])
def test_a_rewritten_file_is_read_again(fresh, tmp_path, how):
    path, other = tmp_path / "a.parquet", tmp_path / "other"
    sizes = set()
    for value in range(10):
        write(other, pl.DataFrame({"n": [value] * 100}), compression="none")
        if how == "replaced":
            other.rename(path)
        else:
            path.write_bytes(other.read_bytes())
        if how == "with its old time":
            os.utime(path, ns=(10**18, 10**18))
        sizes.add(path.stat().st_size)
        assert pl.scan_parquet(path).sum().collect(engine=fresh).item() == value * 100
    assert len(sizes) == 1


def test_rewriting_one_file_of_many(run, scan, tmp_path):
    run(scan)
    write(tmp_path / "1.parquet", pl.read_parquet(tmp_path / "1.parquet").reverse())
    assert run(pl.scan_parquet(tmp_path / "*.parquet")) > 0


def test_the_cache_gives_way(run, make_engine, tmp_path):
    limit = 4 << 20
    engine = make_engine(device_limit=limit)
    rng = np.random.default_rng(0)
    frames = [pl.DataFrame({"n": rng.integers(-(2**62), 2**62, 150_000)}) for _ in range(6)]
    queries = [write(tmp_path / f"{i}.parquet", frame).max() for i, frame in enumerate(frames)]
    for query in queries * 2:
        assert run(query, engine) > 0
        assert engine.last_run.peak_device_bytes <= limit
        assert engine.last_run.bytes_spilled == 0
    assert run(queries[-1], engine) == 0


def test_threads_share_the_cache(fresh, scan):
    queries = [scan.filter(col("a") >= 5000 * i).select(col("b").sum(), col("c").max()) for i in range(8)] * 3
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda query: query.collect(engine=fresh), queries))
    assert [result.rows() for result in results] == [query.collect().rows() for query in queries]


def test_a_file_that_is_open_for_writing_is_read_each_time(run, tmp_path):
    """Only the first write to a mapped page changes the file's times."""
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    scan = write(path := tmp_path / "a.parquet", pl.DataFrame({"word": ["first"]}), **options)
    assert (run(scan) > 0, run(scan)) == (True, 0)
    with path.open("r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    with mapped:
        at = mapped.find(b"first")
        for word in (b"later", b"final"):
            mapped[at : at + 5] = word
            assert run(scan) > 0
    assert (run(scan) > 0, run(scan)) == (True, 0)
