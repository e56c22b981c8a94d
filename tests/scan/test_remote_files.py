"""The core's readers on a server that is slow, fails, or changes its files."""

import email.utils
import io
import itertools
import threading
import traceback

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from web_server import WebServer

pytest.importorskip("obstore")
c = pl.col
ROWS = pl.select(id=pl.int_range(60_000)).with_columns(hash=c("id").hash() // 8, text=pl.format("row {}", "id"))
FORMATS = ["parquet", "csv", "ndjson", "ipc"]


def stored(rows, kind="parquet", **options):
    getattr(rows, f"write_{kind}")(body := io.BytesIO(), **options)
    return body.getvalue()


@pytest.fixture
def server(monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with WebServer() as own:
        own.files["/bucket/rows"] = stored(ROWS, row_group_size=10_000, compression="uncompressed")
        yield own


def scan(server, kind="parquet", **options):
    return getattr(pl, f"scan_{kind}")(["s3://bucket/rows"], storage_options=server.as_s3(**options))


def past_the_footer(server, trouble, times=None):
    """Makes that trouble for so many of the requests that start in the file's first half."""
    count = itertools.count()
    half = len(server.files["/bucket/rows"]) // 2
    server.trouble = lambda first, _: trouble() if first < half and (times is None or next(count) < times) else None


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("chunk", ["64KiB", "64MiB"])
def test_a_web_server(server, make_engine, kind, chunk):
    server.files["/a folder/é.data"] = stored(ROWS, kind)
    engine = make_engine(target_partition_size=chunk)
    query = getattr(pl, f"scan_{kind}")(
        f"{server.url}/a%20folder/%C3%A9.data?signature=x", storage_options={"X-Key": "k"}
    )
    assert_frame_equal(query.collect(engine=engine), ROWS, check_dtypes=False)
    assert engine.last_run.rows_read_by_polars == 0
    assert server.requests


def test_only_what_is_needed_is_fetched_and_neighbours_together(server, make_engine):
    engine = make_engine(cache=False)
    assert scan(server).filter(c("id") < 10_000).select(c("id", "hash").max()).collect(engine=engine).height == 1
    _footer, pages = server.requests
    assert 160_000 <= pages[2] < 170_000


def test_requests_are_in_flight_together(server, make_engine):
    server.files |= {f"/bucket/{index}": stored(ROWS.head(9)) for index in range(8)}
    together = threading.Barrier(8)
    server.trouble = lambda *_: together.wait(20) and None
    files = pl.scan_parquet([f"s3://bucket/{index}" for index in range(8)], storage_options=server.as_s3(max_retries=0))
    assert files.select(c("id").sum()).collect(engine=(engine := make_engine(cache=False))).item() == 8 * 36
    assert engine.last_run.rows_read_by_polars == 0


@pytest.mark.parametrize("kind", FORMATS)
def test_the_cache_checks_the_version(server, make_engine, kind):
    engine = make_engine(cache=True)
    for rows in (ROWS, ROWS.reverse()):
        server.files["/bucket/rows"] = stored(rows, kind)
        for is_cached in (False, True):
            assert scan(server, kind).select("id").collect(engine=engine)["id"].equals(rows["id"])
            assert (engine.last_run.bytes_read == 0) == is_cached


def test_a_web_servers_new_file_is_not_cached(server, make_engine):
    server.modified, engine = email.utils.formatdate(usegmt=True), make_engine(cache=True)
    for _ in range(2):
        pl.scan_parquet(f"{server.url}/bucket/rows").select("id").collect(engine=engine)
        assert engine.last_run.bytes_read > 0


@pytest.mark.parametrize("trouble", [503, 429, "cut", "stall"])
def test_passing_trouble_is_retried(server, make_engine, trouble):
    past_the_footer(server, lambda: trouble, times=2)
    engine = make_engine(cache=False)
    assert_frame_equal(scan(server, timeout="1s" if trouble == "stall" else "1m").collect(engine=engine), ROWS)
    assert engine.last_run.rows_read_by_polars == 0


@pytest.mark.parametrize("trouble", [503, 403, 404, "cut", "stall"])
def test_lasting_trouble_is_an_error_and_leaves_no_file(server, make_engine, tmp_path, trouble):
    past_the_footer(server, lambda: trouble)
    query = scan(server, max_retries=1, timeout="200ms" if trouble == "stall" else "1m")
    with pytest.raises(hr.FileError, match="cannot read s3://bucket/rows"):
        query.sink_parquet(tmp_path / "out.parquet", engine=make_engine(cache=False))
    assert not list(tmp_path.iterdir())


def test_an_object_that_is_replaced(server, make_engine):
    other = stored(ROWS.with_columns(c("hash").reverse()), row_group_size=10_000, compression="uncompressed")
    past_the_footer(server, lambda: server.files.update({"/bucket/rows": other}))
    with pytest.raises(hr.FileError, match="changed while it was being read"):
        scan(server).collect(engine=make_engine(cache=False))


def test_polars_reads_what_the_core_cannot_reach(server, engine):
    server.trouble = lambda *_: 403
    assert_frame_equal(scan(server).collect(engine=engine), ROWS)
    assert engine.last_run.rows_read_by_polars == ROWS.height


def test_secrets_reach_no_error_or_explanation(server, make_engine):
    past_the_footer(server, lambda: 500)
    engine, url = make_engine(cache=False), server.url.replace("//", "//user:hush-hush@") + "/bucket/rows?key=hush-hush"
    for query in (scan(server, max_retries=0), pl.scan_parquet(url, storage_options={"max_retries": 0})):
        with pytest.raises(hr.FileError, match="500") as caught:
            query.collect(engine=engine)
        assert "hush" not in "".join(traceback.format_exception(caught.value)) + engine.explain(query)
