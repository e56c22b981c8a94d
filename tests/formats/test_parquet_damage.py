"""A damaged file gives an error that names it, or else some rows. DAMAGE_ROUNDS lengthens the sweeps."""

import os
import random
import re
import resource
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from parquet_samples import every_type, with_nulls
from random_nested import random_value

GIB = 1 << 30
ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "60"))
COLUMNS = ["int32", "rising", "flag", "f64", "word", "label", "moment", "wide"]
RARE_ENCODINGS = {
    "int32": "DELTA_BINARY_PACKED",
    "rising": "DELTA_BINARY_PACKED",
    "flag": "RLE",
    "f64": "BYTE_STREAM_SPLIT",
    "word": "DELTA_LENGTH_BYTE_ARRAY",
    "label": "DELTA_BYTE_ARRAY",
    "wide": "DELTA_BYTE_ARRAY",
}
LAYOUTS = {
    "plain": {"compression": "none", "use_dictionary": False, "use_deprecated_int96_timestamps": True},
    "dictionary": {"compression": "none", "data_page_version": "2.0"},
    "delta": {"compression": "none", "use_dictionary": False, "column_encoding": RARE_ENCODINGS},
    "snappy": {"compression": "snappy"},
    "zstd": {"compression": "zstd", "data_page_version": "2.0"},
    "lz4": {"compression": "lz4"},
    "gzip": {"compression": "gzip"},
}


@pytest.fixture(scope="module")
def table():
    return with_nulls(every_type(200).select(COLUMNS), 0.1).to_arrow()


@pytest.fixture(scope="module")
def uncached(make_engine):
    return make_engine(cache=False)


@pytest.fixture(autouse=True)
def _only_our_reader(monkeypatch):
    """Damage can look like a feature that the core declines, and Polars' reader may abort on it."""
    monkeypatch.setattr("headrace.polars._query.Query.leave_scans_to_polars", lambda *_, **__: False)


class Victim:
    """A file that is scanned after a sound one, so that Polars itself has no need to read it."""

    def __init__(self, folder, table, **options):
        self.path = folder / "victim.parquet"
        pq.write_table(table, folder / "first.parquet", **options)
        self.sound = (folder / "first.parquet").read_bytes()
        self.footer = len(self.sound) - 8 - int.from_bytes(self.sound[-8:-4], "little")
        self.path.write_bytes(self.sound)
        self.query = pl.scan_parquet([folder / "first.parquet", self.path])
        self.query.collect_schema()

    def error(self, content, engine, query=None):
        """The error that reading `content` gives, or None."""
        self.path.write_bytes(content)
        try:
            (self.query if query is None else query).collect(engine=engine)
        except (hr.CorruptFileError, hr.UnsupportedError) as error:
            assert "victim.parquet" in str(error)  # noqa: PT017
            return error
        return None

    def damaged(self, rng, start, end):
        content = bytearray(self.sound)
        for _ in range(rng.choice([1, 1, 2, 8])):
            at = rng.randrange(start, end)
            content[at] = rng.choice([0, 0x7F, 0xFF, content[at] ^ 1 << rng.randrange(8), rng.randrange(256)])
        return content


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_pages(uncached, tmp_path, table, layout):
    victim = Victim(tmp_path, table, data_page_size=100, write_batch_size=40, **LAYOUTS[layout])
    rng = random.Random(layout)
    queries = [victim.query, victim.query.slice(250, 100)]
    errors = [victim.error(victim.damaged(rng, 4, victim.footer), uncached, queries[i % 2]) for i in range(ROUNDS)]
    assert any(errors)
    assert victim.error(victim.sound, uncached) is None


@pytest.mark.parametrize("layout", ["plain", "dictionary", "snappy"])
def test_damaged_nested_pages(uncached, tmp_path, layout):
    rng = random.Random(layout)
    dtype = pl.List(pl.Struct({"flag": pl.Boolean, "lists": pl.List(pl.List(pl.Int8)), "text": pl.String}))
    table = pl.Series("a", [random_value(rng, dtype, 0.2) for _ in range(200)], dtype).to_frame().to_arrow()
    victim = Victim(tmp_path, table, data_page_size=100, write_batch_size=40, **LAYOUTS[layout])
    queries = [victim.query, victim.query.slice(250, 100), victim.query.explode("a", empty_as_null=True).unnest("a")]
    errors = [victim.error(victim.damaged(rng, 4, victim.footer), uncached, queries[i % 3]) for i in range(ROUNDS)]
    assert any(errors)
    assert victim.error(victim.sound, uncached) is None


def test_damaged_footers(uncached, tmp_path, table):
    victim = Victim(tmp_path, table, row_group_size=120)
    rng = random.Random(0)
    queries = [victim.query, victim.query.filter(pl.col("label") > "customer#5", pl.col("wide") > 0)]
    end = len(victim.sound)
    errors = [
        victim.error(victim.damaged(rng, victim.footer, end), uncached, queries[i % 2]) for i in range(4 * ROUNDS)
    ]
    assert any(errors)


def test_truncated_files(uncached, tmp_path, table):
    victim = Victim(tmp_path, table)
    for size in (0, 4, 11, 12, victim.footer, len(victim.sound) - 1):
        assert isinstance(victim.error(victim.sound[:size], uncached), hr.CorruptFileError)
    without_pages = victim.sound[:100] + victim.sound[victim.footer :]
    assert isinstance(victim.error(without_pages, uncached), hr.CorruptFileError)


def _file_of(footer):
    return b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def test_a_footer_that_nests_without_end(uncached, tmp_path, table):
    assert "malformed" in str(Victim(tmp_path, table).error(_file_of(b"\xfc" * 100_000), uncached))


@pytest.fixture
def little_memory(uncached, device, tmp_path):
    """The process cannot take another GiB. CUDA maps far more than it uses, so a GPU goes without the cap."""
    Victim(tmp_path, pa.table({"a": [1]})).query.collect(engine=uncached)  # starts the threads, whose stacks count
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if device == "cpu":
        used = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (used + GIB, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli"])
def test_a_page_that_claims_gigabytes(uncached, tmp_path, codec):
    options = {"use_dictionary": False, "write_statistics": False, "data_page_version": "1.0"}
    victim = Victim(tmp_path, pa.table({"a": [1]}), compression=codec, **options)
    # The page header's fields are its kind, its size and its stored size, each here a tag and one byte.
    claim, stored_size = b"\xfe\xff\xff\xff\x0f", bytes([victim.sound[9] - 2 * 4])
    pages = victim.sound[:7] + claim + b"\x15" + stored_size + victim.sound[10 : victim.footer - 4]
    assert "claims more" in str(victim.error(pages + victim.sound[victim.footer :], uncached))


@pytest.mark.usefixtures("little_memory")
def test_a_footer_that_claims_billions_of_columns(uncached, tmp_path, table):
    footer = b"\x15\x02\x19\xfc\xff\xff\xff\xff\x07" + bytes(100)
    assert "malformed" in str(Victim(tmp_path, table).error(_file_of(footer), uncached))


@pytest.mark.usefixtures("little_memory")
def test_a_footer_of_over_a_gibibyte(uncached, tmp_path, table):
    victim = Victim(tmp_path, table)
    with victim.path.open("r+b") as file:
        file.seek(2 * GIB)
        file.write((GIB + 1).to_bytes(4, "little") + b"PAR1")
    with pytest.raises(hr.UnsupportedError, match="footer of over 1 GiB"):
        victim.query.collect(engine=uncached)


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_checksums_catch_a_changed_value(uncached, tmp_path, codec):
    secret = random.Random(0).randbytes(5000)
    options = {"compression": codec, "write_page_checksum": True, "write_statistics": False}
    victim = Victim(tmp_path, pa.table({"a": [secret]}), **options)
    assert "checksum" in str(victim.error(victim.sound.replace(secret[2000:2008], b"12345678"), uncached))


def test_text_that_is_not_utf8(uncached, tmp_path):
    victim = Victim(tmp_path, pa.table({"a": ["sound text"]}), compression="none", write_statistics=False)
    assert "UTF-8" in str(victim.error(victim.sound.replace(b"sound", b"so\xffnd"), uncached))


@pytest.mark.parametrize("stray", [900, 1100, 1 << 40])
def test_a_join_finds_keys_outside_the_stated_bounds(uncached, tmp_path, stray):
    table = pa.table({"key": [1000, 1005, 1005, 1009], "n": range(4)})
    victim = Victim(tmp_path, table, compression="none", use_dictionary=False)
    pages = victim.sound[: victim.footer].replace((1005).to_bytes(8, "little"), stray.to_bytes(8, "little"))
    victim.path.write_bytes(pages + victim.sound[victim.footer :])
    probes = pl.LazyFrame({"key": [stray, 1005, 1009]})
    query = probes.join(pl.scan_parquet(victim.path), on="key", how="left", maintain_order="left_right")
    assert query.collect(engine=uncached).rows() == [(stray, 1), (stray, 2), (1005, None), (1009, 3)]
