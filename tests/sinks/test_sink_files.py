"""What a sink leaves in the file system, whether it succeeds, fails or is killed."""

import errno
import os
import resource
import struct
import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

c = pl.col
DATA = pl.select(id=pl.int_range(20_000), key=pl.int_range(20_000) % 3)
QUERY = DATA.lazy().filter(c("id") % 10 > 0)
ACCESS_LIST, DEFAULT_ACCESS_LIST = "system.posix_acl_access", "system.posix_acl_default"


@pytest.fixture(scope="module")
def engine(make_engine):
    return make_engine(target_partition_size=32 << 10)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


STALLS = """
import itertools, sys, threading, headrace, polars as pl
from polars.io.plugins import register_io_source

def batches(*_):
    for number in range(300):
        yield pl.select(id=pl.int_range(5000) + number, key=pl.int_range(5000) % 2)
    print("stalled", flush=True)
    threading.Event().wait()

engine = headrace.Engine(device=sys.argv[1], raise_on_fail=True, target_partition_size=32 << 10)
query = register_io_source(batches, schema={"id": pl.Int64, "key": pl.Int64}).with_columns(pl.col("id") + 1)
query.sink_csv(pl.PartitionBy(".", key="key") if sys.argv[2] == "partitions" else "old.csv", engine=engine)
"""


@pytest.mark.parametrize("target", ["file", "partitions"])
def test_a_killed_sink_leaves_the_folder_as_it_was(device, engine, tmp_path, monkeypatch, target):
    (table := tmp_path / "table").mkdir()
    (temporary := tmp_path / "temporary").mkdir()
    (table / "old.csv").write_text("good")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(temporary)}
    command = [sys.executable, "-c", STALLS, device, target]
    with subprocess.Popen(command, env=environment, cwd=table, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"stalled\n"
        process.kill()
    assert {path.name: path.read_text() for path in table.iterdir()} == {"old.csv": "good"}

    assert list(temporary.glob(".headrace-sink-*"))
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    QUERY.sink_csv(table / "old.csv", engine=engine)
    assert not list(temporary.glob(".headrace-sink-*"))


def test_every_name_of_a_file_shows_the_new_rows(engine, tmp_path):
    DATA.write_parquet(path := tmp_path / "data.parquet")
    (tmp_path / "other.parquet").hardlink_to(path)
    pl.scan_parquet(path).filter(c("id") % 10 > 0).sink_parquet(path, engine=engine)
    assert_frame_equal(pl.read_parquet(tmp_path / "other.parquet"), QUERY.collect())
    assert path.stat().st_nlink == 2


def _let_one_user_read(path, attribute, user):
    """The owner may do anything, and the group and the others nothing."""
    entries = (1, 7, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    try:
        os.setxattr(path, attribute, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries))
    except OSError:
        pytest.skip("the file system has no access lists")


def _access(path):
    facts = path.stat()
    return facts.st_mode, facts.st_uid, facts.st_gid, {name: os.getxattr(path, name) for name in os.listxattr(path)}


@pytest.fixture(params=["unnamed files", "named files"])
def _either_draft(request, monkeypatch):
    if request.param == "named files":
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)  # opening a folder to write it fails


@pytest.mark.usefixtures("_either_draft")
def test_who_may_read_a_file_is_as_with_polars(engine, tmp_path):
    (plain := tmp_path / "plain").touch(0o600)
    (listed := tmp_path / "listed").touch()
    _let_one_user_read(listed, ACCESS_LIST, 1234)
    _let_one_user_read(tmp_path, DEFAULT_ACCESS_LIST, 4321)
    for path in (plain, listed):
        before = _access(path)
        QUERY.sink_parquet(path, engine=engine)
        assert _access(path) == before
    QUERY.sink_parquet(tmp_path / "ours", engine=engine)
    QUERY.sink_parquet(tmp_path / "theirs")
    assert _access(tmp_path / "ours") == _access(tmp_path / "theirs")


@pytest.mark.usefixtures("_either_draft")
def test_a_mount_that_cannot_rename_or_link(engine, tmp_path, monkeypatch):
    def refusing(original):
        def move(source, target, **options):
            if Path(target).is_relative_to(tmp_path):
                raise OSError(errno.ENOSYS, "not implemented")
            return original(source, target, **options)

        return move

    for name in ("rename", "replace", "link"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    for query in (DATA.lazy().sort("key", "id"), QUERY):
        query.sink_parquet(tmp_path / "out", engine=engine)
        assert_frame_equal(pl.read_parquet(tmp_path / "out"), query.collect())
    assert files_in(tmp_path) == ["out"]


@pytest.mark.parametrize("option", [None, "data", "all"])
def test_syncing_covers_the_file_s_name(engine, tmp_path, monkeypatch, option):
    path, synced = tmp_path / "new" / "out", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, path.exists())))
    QUERY.sink_parquet(path, mkdir=True, sync_on_close=option, engine=engine)
    assert synced == [(each.stat().st_ino, True) for each in (path, path.parent, tmp_path) if option]


def test_failures_leave_no_descriptor_or_thread(engine, tmp_path):
    def fail(times):
        for target in (tmp_path / "out", pl.PartitionBy(tmp_path, key="key")) * times:
            with pytest.raises(pl.exceptions.InvalidOperationError):
                DATA.lazy().with_columns((c("id") * 2).cast(pl.Int16)).sink_parquet(target, engine=engine)
        return len(list(Path("/proc/self/fd").iterdir())), threading.active_count()

    (descriptors, threads), (descriptors_later, threads_later) = fail(2), fail(15)
    assert descriptors_later < descriptors + 10  # Polars closes its own a moment later
    assert threads_later < threads + 5
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series(["a/b", "x=1", "100%", "é ü", "", None, "a:b?#[]{}", ".."]),
        pl.Series([1.5, -0.25, None, 1e20]),
        pl.Series([True, False]),
        pl.Series([0, 1_700_000_000_123_456]).cast(pl.Datetime("us", "Asia/Kolkata")),
        pl.Series([0, 19_000]).cast(pl.Date),
    ],
    ids=lambda keys: str(keys.dtype.base_type()),
)
def test_partitions_have_polars_names(engine, tmp_path, keys):
    query = pl.LazyFrame({"key": keys}).with_columns(one=1)
    for name, runner in {"ours": engine, "theirs": "streaming"}.items():
        query.sink_ndjson(pl.PartitionBy(tmp_path / name, key="key"), engine=runner)
    assert files_in(tmp_path / "ours") == files_in(tmp_path / "theirs")


def test_more_partitions_than_descriptors_for_them(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (80, 80))
    query = QUERY.with_columns(key=c("id") % 60)
    query.sink_parquet(pl.PartitionBy(tmp_path, key="key"), engine=engine)
    assert_frame_equal(pl.read_parquet(tmp_path), query.collect(), check_row_order=False)
    assert len(files_in(tmp_path)) == 54
