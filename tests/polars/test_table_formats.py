"""Delta and Iceberg tables, whose files Polars finds on its own threads while it plans."""

import functools
import io
import json
import struct
import zlib
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from headrace.polars import _versions

c = pl.col
SALES = pl.select(id=pl.int_range(300), shop=pl.format("shop {}", pl.int_range(300) % 3))


pytestmark = pytest.mark.filterwarnings("ignore:Iceberg scan planning")


@pytest.fixture
def check_table(check, engine, make_engine):
    def check_query(query, ordered=True):
        if _versions.RELEASE < (2, 2):  # it shows engines less of these scans
            got = query.collect(engine=make_engine(raise_on_fail=False))
            return assert_frame_equal(got, query.collect(), check_row_order=ordered) or got
        got = check(query, ordered=ordered)
        assert engine.last_run.rows_read_by_polars == 0
        return got

    def check_scan(scan, rows):
        assert check_query(scan).height == rows
        check_query(scan.filter(c("id") > 150, shop="shop 1").select("id"))
        check_query(scan.filter(c("id").cast(pl.String).str.len_bytes() == 2))
        check_query(scan.group_by("shop").agg(c("id").sum()), ordered=False)
        check_query(scan.select(pl.len()))
        check_query(scan.slice(95, 10))
        check_query(scan.with_row_index().filter(c("id") > 150).tail(120))

    return check_scan


def test_delta(check_table, tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for part in SALES.iter_slices(200):
        part.write_delta(tmp_path, mode="append", delta_write_options={"partition_by": ["shop"]})
    check_table(pl.scan_delta(tmp_path), 300)
    deltalake.DeltaTable(tmp_path).delete("id < 10")
    check_table(pl.scan_delta(tmp_path), 290)
    check_table(pl.scan_delta(tmp_path, version=0), 200)
    SALES.with_columns(note=pl.lit("x")).tail(5).write_delta(
        tmp_path, mode="append", delta_write_options={"schema_mode": "merge"}
    )
    check_table(pl.scan_delta(tmp_path), 295)


def _vector(positions):
    """A 64-bit Roaring bitmap after its magic number, as both formats store deleted rows."""
    bitmap = pytest.importorskip("pyroaring").BitMap(positions).serialize()
    body = bytes.fromhex("d1d33964") + struct.pack("<qi", 1, 0) + bitmap
    return len(body).to_bytes(4, "big") + body + zlib.crc32(body).to_bytes(4, "big")


@pytest.mark.skipif(_versions.RELEASE < (2, 2), reason="this Polars does not apply them")
def test_deltas_deletion_vectors(check_table, tmp_path):
    pytest.importorskip("deltalake")
    SALES.write_delta(
        tmp_path,
        delta_write_options={"partition_by": ["shop"], "configuration": {"delta.enableDeletionVectors": "true"}},
    )
    actions = map(json.loads, (tmp_path / f"_delta_log/{0:020}.json").read_text().splitlines())
    lines = []
    for added in (action["add"] for action in actions if "add" in action):
        shop = int(added["partitionValues"]["shop"][-1])
        positions = [*range(4 if shop == 0 else 3), *[99] * (shop == 1)]
        (file := tmp_path / f"deleted-{shop}.bin").write_bytes(b"\x01" + (stored := _vector(positions)))
        vector = {
            "storageType": "p",
            "pathOrInlineDv": file.as_uri(),
            "offset": 1,
            "sizeInBytes": len(stored) - 8,
            "cardinality": len(positions),
        }
        lines += {"remove": {"path": added["path"], "dataChange": True}}, {"add": added | {"deletionVector": vector}}
    (tmp_path / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, lines)))
    check_table(pl.scan_delta(tmp_path), 289)
    check_table(pl.scan_delta(tmp_path, version=0), 300)


@pytest.fixture
def catalog(tmp_path):
    made = pytest.importorskip("pyiceberg.catalog.sql").SqlCatalog(
        "test", uri=f"sqlite:///{tmp_path}/catalog", warehouse=tmp_path.as_uri()
    )
    made.create_namespace("all")
    return made


def test_iceberg(check_table, catalog):
    from pyiceberg.types import LongType, StringType

    first = SALES.head(200).select(
        c("id").cast(pl.Int32), store="shop", shop=pl.lit("to be dropped"), at=pl.struct(ids=pl.concat_list("id"))
    )
    table = catalog.create_table("all.sales", first.to_arrow().schema)
    table.append(first.to_arrow())
    with table.update_schema() as update:
        update.rename_column("shop", "note").update_column("id", LongType())
    with table.update_schema() as update:
        update.rename_column("store", "shop").delete_column("note")
    with table.update_schema() as update:
        update.add_column("note", StringType())
    table.append(SALES.tail(100).with_columns(note=pl.lit("new")).to_arrow())
    check_table(pl.scan_iceberg(table), 300)
    table.delete("id < 10")
    check_table(pl.scan_iceberg(table), 290)
    check_table(pl.scan_iceberg(table, snapshot_id=table.history()[1].snapshot_id), 300)


def test_icebergs_partition_values_stand_in_for_a_column(check_table, catalog):
    table = catalog.create_table("all.sales", SALES.to_arrow().schema)
    with table.update_spec() as update:
        update.add_identity("shop")
    table.append(SALES.to_arrow())
    for task in list(table.scan().plan_files())[1:]:
        path = task.file.file_path.removeprefix("file://")
        size, rows = Path(path).stat().st_size, pq.ParquetFile(path).read(["id"])
        pq.write_table(rows, lesser := io.BytesIO())
        footer_size = int.from_bytes(lesser.getvalue()[-8:-4], "little") + 8
        pages, footer = lesser.getvalue()[:-footer_size], lesser.getvalue()[-footer_size:]
        Path(path).write_bytes(pages.ljust(size - footer_size, b"\0") + footer)  # the table has recorded its size
    check_table(pl.scan_iceberg(table), 300)


@pytest.mark.skipif(_versions.RELEASE < (2, 2), reason="earlier releases take these arguments in other forms")
def test_icebergs_deleted_rows_and_defaults(check_table, catalog, tmp_path):
    """PyIceberg writes none of these, so the scan gets what a table with them would give it."""
    table = catalog.create_table("all.sales", SALES.with_columns(extra=1).to_arrow().schema)
    for part in SALES.iter_slices(100):
        table.append(part.to_arrow())
    paths = [task.file.file_path for task in table.scan().plan_files()][::-1]
    for name, rows in {
        "a": [(paths[0], at) for at in range(10)],
        "b": [(paths[0], 5), (paths[0], 50)],
        "d": [(paths[1], 0)],
    }.items():
        pl.DataFrame(rows, ["file_path", "pos"], orient="row").write_parquet(tmp_path / name)
    blob = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1, "offset": 4}
    blob |= {
        "length": len(vector := _vector([1, 99])),
        "properties": {"referenced-data-file": paths[2], "cardinality": "2"},
    }
    footer = json.dumps({"blobs": [blob]}).encode()
    (tmp_path / "c").write_bytes(b"PFA1" + vector + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1")
    a, b, puffin, d = (str(tmp_path / name) for name in "abcd")
    scan = pl.scan_parquet(
        paths,
        missing_columns="insert",
        extra_columns="ignore",
        _column_mapping=("iceberg-column-mapping", table.schema().as_arrow(), None),
        _default_values=("iceberg", ({}, {3: pl.Series([7], dtype=pl.Int32)})),
        _deletion_files=("iceberg", ({0: [a, b], 1: [d]}, {2: puffin})),
    )
    check_table(scan, 286)


@pytest.mark.skipif(not _versions.POLARS_2, reason="Polars 1 gives these sinks to no engine")
def test_sinks_run_their_query_on_the_device(engine, catalog, tmp_path):
    pytest.importorskip("deltalake")
    query = SALES.lazy().group_by("shop").agg(c("id").sum())
    table = catalog.create_table("all.sums", query.collect().to_arrow().schema)
    for sink, scan in (
        (functools.partial(query.sink_delta, tmp_path / "delta"), functools.partial(pl.scan_delta, tmp_path / "delta")),
        (
            functools.partial(query.sink_iceberg, table, mode="append"),
            lambda: pl.scan_iceberg(catalog.load_table("all.sums")),
        ),
    ):
        pl.LazyFrame({"a": [1]}).collect(engine=engine)
        before = engine.last_run
        sink(engine=engine)
        assert engine.last_run is not before
        assert engine.last_run.kernels_launched > before.kernels_launched
        assert_frame_equal(scan().collect(), query.collect(), check_row_order=False)
