"""A query that has nowhere to put its data fails clearly, and leaves nothing behind."""

import contextlib
import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import headrace as hr

pytestmark = pytest.mark.many_rows

LIMITS = {"device_limit": "1MiB", "host_limit": "64KiB"}
ROWS = pl.select(key=pl.int_range(200_000) * 7919 % 200_003 * 1_000_003).lazy()
LARGE, SMALL = ROWS.unique().sum(), ROWS.head(1000).unique().sum()


def _open_files(folder, process="self"):
    """A spill file has no name, so only its descriptor shows it."""
    files = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if link.readlink().parent == folder:
                files.append(link.stat())
    return files


def test_the_file_is_private_nameless_and_empty_afterwards(check, make_engine, tmp_path):
    check(LARGE, engine=(engine := make_engine(spill_dir=tmp_path, **LIMITS)))
    (file,) = _open_files(tmp_path)
    assert engine.last_run.bytes_spilled > 1 << 20
    assert (stat.S_IMODE(file.st_mode), file.st_nlink, file.st_size) == (0o600, 0, 0)


def test_a_folder_that_cannot_be_written(check, make_engine, tmp_path):
    (tmp_path / "in the way").touch()
    engine = make_engine(spill_dir=tmp_path / "in the way" / "spill", **LIMITS)
    with pytest.raises(hr.FileError, match=r"in the way/spill: Not a directory.*set spill_dir"):
        LARGE.collect(engine=engine)
    check(SMALL, engine=engine)
    (tmp_path / "in the way").unlink()
    check(LARGE, engine=engine)


def test_a_disk_that_fills_up(check, make_engine, tmp_path):
    engine = make_engine(spill_dir=tmp_path, **LIMITS)
    check(LARGE, engine=engine)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, usual[1]))
    try:
        with pytest.raises(hr.FileError, match=r"File too large.*set spill_dir to a writable folder with room"):
            LARGE.collect(engine=engine)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [file.st_size for file in _open_files(tmp_path)] == [0]
    check(LARGE, engine=engine)


@pytest.mark.parametrize("limit", [1, 1000, 5000])
@pytest.mark.parametrize(
    "query",
    [ROWS.unique(), ROWS.sort("key"), ROWS.join(ROWS.select("key", other="key"), on="key")],
    ids=["unique", "sort", "join"],
)
def test_a_limit_too_small_to_work(make_engine, limit, query):
    with pytest.raises(hr.OutOfMemoryError, match=f"of the {limit} that device_limit allows; raise device_limit"):
        query.collect(engine=make_engine(device_limit=limit))


def test_a_value_larger_than_the_limit(check, make_engine):
    engine = make_engine(**LIMITS)
    with pytest.raises(hr.OutOfMemoryError, match="raise device_limit"):
        pl.LazyFrame({"text": ["a", "b" * (2 << 20)]}).sort("text").collect(engine=engine)
    check(LARGE, engine=engine)


def test_a_killed_process_leaves_no_file(device, tmp_path):
    script = f"""
import polars as pl, headrace as hr
engine = hr.Engine(device={device!r}, spill_dir={str(tmp_path)!r}, **{LIMITS})
query = pl.select(key=pl.int_range(2_000_000) * 1_000_003).lazy().unique()
while True:
    query.collect(engine=engine)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as child:
        try:
            while not any(file.st_size for file in _open_files(tmp_path, child.pid)):
                with pytest.raises(subprocess.TimeoutExpired):
                    child.wait(0.01)
        finally:
            child.kill()
    assert child.returncode == -signal.SIGKILL
    assert not [*tmp_path.iterdir()]
