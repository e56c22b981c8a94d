"""Writes the fuzzers' first inputs, in a folder for each under the one that is named."""

import io
import itertools
import sys
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from parquet_samples import WORDS, every_type, with_nulls

FRAME = with_nulls(every_type(40).with_columns(pl.col("word").str.head(20)), 0.1)
ENCODINGS = {
    "PLAIN": ["flag", "int8", "int64", "label", "blob", "moment", "wide"],
    "RLE": ["flag"],
    "DELTA_BINARY_PACKED": ["int32", "rising"],
    "DELTA_LENGTH_BYTE_ARRAY": ["word"],
    "DELTA_BYTE_ARRAY": ["label", "wide"],
    "BYTE_STREAM_SPLIT": ["f32", "int64", "medium"],
    None: ["word", "few_floats", "small"],
}
PATTERNS = [
    r"special.*?requests|a{2,5}b+",
    r"(?i)\b(?P<word>straße)\B$",
    r"(?mx)^[\w&&[:^lower:]--\d]+ \s # note",
    r"\p{Lo}{2}\x{1F600}é[^\n-z]\A\z(?s:.)",
]
FORMATS = ["%Y-%m-%dT%H:%M:%S%.f%:z", "%-d %B %y, %I:%M %p", "%F %T%.3f %%", "%a %_j %U %G-%V %s %c"]

DOCUMENTS = [r' {"a": [1, -2.5e-3, {"\u0061": "x\n\ud83d\ude00é"}], "b": true, "a": {"a": [null, false]}}', "[[], {}]"]
NESTED = FRAME.select(
    lists=pl.when("flag").then(pl.int_ranges(pl.col("int8") % 4)),
    deep=pl.concat_list(pl.struct("flag", words=pl.col("word").str.split(" "))),
)


def parquet(frame, **options):
    file = io.BytesIO()
    pq.write_table(frame.to_arrow(), file, **options)
    return file.getvalue()


def pages():
    small = {"store_schema": False, "data_page_size": 64, "write_batch_size": 25}
    for (encoding, names), version in itertools.product(ENCODINGS.items(), ("1.0", "2.0")):
        options = {"use_dictionary": False, "column_encoding": encoding} if encoding else {}
        for name in names:
            yield parquet(FRAME.select(name), compression="none", data_page_version=version, **options, **small)
    for name, version in itertools.product(NESTED.columns, ("1.0", "2.0")):
        yield parquet(NESTED.select(name), compression="none", data_page_version=version, **small)
    for codec in ("snappy", "zstd", "lz4", "gzip"):
        yield parquet(FRAME.select("word"), compression=codec, row_group_size=30, **small)
    yield parquet(FRAME.select("moment"), use_deprecated_int96_timestamps=True, write_page_checksum=True, **small)


def footers():
    nested = FRAME.select(pl.struct("flag", list=pl.concat_list("int8")), "date")
    for frame, store_schema in itertools.product([*map(FRAME.select, FRAME.columns), nested], (False, True)):
        file = parquet(frame, row_group_size=30, store_schema=store_schema)
        yield file[-8 - int.from_bytes(file[-8:-4], "little") : -8]


def ipc_files():
    for level in (pl.CompatLevel.oldest(), pl.CompatLevel.newest()):
        frame = pl.concat([NESTED, FRAME.select("flag", "int32", "word")], how="horizontal").head(12)
        frame.write_ipc(file := io.BytesIO(), compat_level=level)
        yield file.getvalue()


def compressed(codec):
    for text in ("", "a" * 9000, " ".join(WORDS) * 3, str(FRAME.rows()[:4])):
        yield len(text.encode()), pa.compress(text.encode(), codec, asbytes=True)


SEEDS = {
    "csv": [b'\x03a,"b,""c""",\r', b"\x01plain"],
    "footer": footers(),
    "ipc": ipc_files(),
    "json": map(str.encode, DOCUMENTS),
    "pages": pages(),
    "regex": (f"{pattern}\0{' '.join(WORDS[:5])} STRAẞE 東京😀".encode() for pattern in PATTERNS),
    "snappy": (stream for _, stream in compressed("snappy")),
    "time_format": map(str.encode, FORMATS),
    "zstd": (size.to_bytes(2, "little") + frame for size, frame in compressed("zstd")),
}

for fuzzer, inputs in SEEDS.items():
    folder = Path(sys.argv[1], fuzzer)
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(inputs):
        (folder / f"seed-{index}").write_bytes(content)
