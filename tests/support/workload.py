"""Small queries that between them reach every operator, for the checks of faults, threads and leaks."""

import gzip
import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

import headrace as hr
from parquet_samples import every_type, with_nulls

c = pl.col
TIGHT = {"device_limit": "1MiB", "host_limit": "64KiB"}


@dataclass
class Case:
    query: pl.LazyFrame
    options: dict = field(default_factory=dict)
    ordered: bool = True
    sink: Path | None = None  # that the rows pass through; its suffix is its format

    def __post_init__(self):
        self.want = self._comparable(self.query.collect(engine="in-memory"))

    def _comparable(self, frame):
        return frame if self.ordered else frame.sort(pl.all())

    def assert_right(self, got):
        assert got.schema == self.want.schema
        assert self._comparable(got).equals(self.want), f"{got} is not {self.want}"

    def run(self, engine):
        if not self.sink:
            return self.query.collect(engine=engine)
        own, kind = self.sink.with_stem(f"{self.sink.stem} {threading.get_ident()}"), self.sink.suffix[1:]
        getattr(self.query, f"sink_{kind}")(own, engine=engine)
        return getattr(pl, f"read_{kind}")(own)

    def check(self, engine):
        self.assert_right(self.run(engine))


class KeptCase(Case):
    """Its numbers stay on the device, go out as a matrix, come back, and are read by an engine with other options."""

    def run(self, engine):
        result = self.query.execute(engine=engine)
        result.__arrow_c_device_array__()
        matrix = np.from_dlpack(result.to_matrix(), device="cpu")
        again = engine.from_dlpack(dict(zip(result.schema, matrix.T, strict=True)))
        options = engine.__getstate__()
        other = hr.Engine(device=options.device, raise_on_fail=True, kernels="interpreted", device_limit="9MiB")
        return again.lazy().collect(engine=other)


def _scans(folder, frame):
    table = frame.to_arrow()
    deltas = {"int32": "DELTA_BINARY_PACKED", "label": "DELTA_BYTE_ARRAY", "word": "DELTA_LENGTH_BYTE_ARRAY"}
    for part in ("1", "2"):
        (folder / f"part={part}").mkdir()
        path = folder / f"part={part}" / "rows.parquet"
        pq.write_table(table, path, row_group_size=250, write_page_checksum=True)
    pq.write_table(table, folder / "rare.pq", compression="zstd", use_dictionary=False, column_encoding=deltas)
    frame.select("int8", "word").write_csv(folder / "rows.csv")
    (folder / "odd.csv").write_text("int8,word\n1\n")
    (folder / "rows.gz").write_bytes(gzip.compress((folder / "rows.csv").read_bytes()))
    frame.select("int8", "flag", "word").write_ipc(folder / "rows.arrow")
    nested = frame.select(deep=pl.when("flag").then(pl.struct("int8", words=c("word").str.split(" "))))
    nested.write_parquet(folder / "nested.pq", row_group_size=250)
    hive = pl.scan_parquet(folder / "*" / "*.parquet", hive_partitioning=True, row_index_name="row")
    return {
        "scan": Case(hive.filter(c("rising") > 90).select("row", "part", "word", "int8", "wide")),
        "nested scan": Case(pl.scan_parquet(folder / "nested.pq").slice(7, 400).filter(c("deep").struct["int8"] > 0)),
        "streamed scan": Case(pl.scan_csv(folder / "rows.csv", n_rows=500).filter(c("int8") > 0)),
        "text scan": Case(pl.scan_csv([folder / "rows.csv", folder / "odd.csv"]), {"target_partition_size": "8KiB"}),
        "compressed scan": Case(pl.scan_csv(folder / "rows.gz"), {"target_partition_size": "64KiB"}),
        "IPC scan": Case(pl.scan_ipc(folder / "rows.arrow").filter(c("int8") > 0)),
        "Parquet sink": Case(nested.lazy().with_columns(frame["int32"]), sink=folder / "out.parquet"),
        "CSV sink": Case(frame.lazy().select("flag", c("int8").cast(pl.Int64)), sink=folder / "out.csv"),
        "sliced scan": Case(pl.scan_parquet(folder / "rare.pq").select(*deltas).slice(7, 400), {"cache": False}),
    }


def _operators(rows):
    words = rows.group_by("word").agg(c("label").max().alias("last"))
    text = {
        "digits": c("label").str.extract(r"#(\d+)"),
        "upper": c("word").str.to_uppercase() + c("label"),
        "day": c("date").dt.to_string("%Y-%m-%d"),
        "listed": c("int8").is_in(range(40)),
        "cents": pl.when(c("flag")).then(c("small") * 2),
    }
    totals = [c("int32").sum(), c("label").min(), c("int8").n_unique(), c("date").first(), pl.len()]
    many = pl.select(n=(pl.int_range(1 << 17) % 200).cast(pl.UInt8)).lazy()
    return {
        "functions": Case(rows.filter(c("int8") > -90).select(**text)),
        "group_by": Case(rows.group_by("word", "flag", maintain_order=True).agg(totals)),
        "dense group_by": Case(rows.group_by("flag").agg(c("small").sum()), ordered=False),
        "sparse group_by": Case(many.filter(c("n") < 3).group_by("n").len(), ordered=False),
        "join": Case(rows.join(words, on="word").select("last", "int32"), ordered=False),
        "full join": Case(rows.select("int8", "word").join(rows.select("int8"), on="int8", how="full"), ordered=False),
        "sort": Case(rows.select("label", "int8").sort("label", "int8")),
        "kept result": KeptCase(rows.select(c("int8", "int32").fill_null(0).cast(pl.Float64))),
        "top_k": Case(rows.select("int32", "word").sort("int32", "word", nulls_last=True).head(5)),
        "concat": Case(pl.concat([rows.select("word").tail(9), rows.select("word").unique(maintain_order=True)])),
    }


def _sequences(rows):
    days = rows.select("date", "flag", "int8").drop_nulls("date").sort("date", maintain_order=True)
    along = [c("int8").cum_sum(), c("int32").rolling_max(5), c("label").shift(), c("rising").rank("min")]
    lists = rows.group_by("flag", maintain_order=True).agg("word", c("int8").median())
    return {
        "windows": Case(rows.select(expr.over("word") for expr in along)),
        "time bars": Case(days.group_by_dynamic("date", every="1y").agg(c("int8").last())),
        "as-of join": Case(days.join_asof(days, on="date", by="flag", check_sortedness=False)),
        "range join": Case(days.join_where(days.head(9), c("int8") < c("int8_right")).select(pl.len())),
        "items": Case(lists.select(c("word").list.eval(pl.element().sort().str.len_bytes()).list.sum())),
        "lists": Case(lists.with_columns(pair=pl.struct("flag", "int8")).explode("word", empty_as_null=True)),
    }


def _scrambled(count):
    number = pl.int_range(count) * 7919 % 40_009
    return pl.select(key=number * 1_000_003, value=number, other=-number).lazy()


def _past_the_limits():
    """A full sweep's time grows with the square of a query's steps, so these only just spill."""
    rows, fewer = _scrambled(40_000), _scrambled(20_000)
    return {
        "spilled sort": Case(rows.sort("key"), TIGHT),
        "spilled group_by": Case(rows.group_by("key").agg(c("value", "other").sum()).sum(), TIGHT),
        "spilled window": Case(rows.select(c("value").cum_sum().over(c("key") % 99)).tail(9), TIGHT),
        "spilled join": Case(fewer.join(fewer.select("key", twice=2 * c("value")), on="key").sum(), TIGHT),
    }


def cases(folder):
    """By name. Their files are written in `folder`."""
    columns = ["int8", "int32", "rising", "flag", "word", "label", "date", "small", "wide"]
    frame = with_nulls(every_type(600).select(columns), 0.1)
    return _scans(folder, frame) | _operators(frame.lazy()) | _sequences(frame.lazy()) | _past_the_limits()
