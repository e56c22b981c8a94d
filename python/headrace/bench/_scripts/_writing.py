"""Writes the scripts' inputs more quickly than pandas would."""

import pathlib

import pandas as pd
import pyarrow as pa
import pyarrow.csv


def write_csv(frame: pd.DataFrame, path: pathlib.Path, *, quoted: bool = False) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    schema = [
        field.with_type(pa.timestamp("s")) if pa.types.is_timestamp(field.type) else field for field in table.schema
    ]
    pa.csv.write_csv(
        table.cast(pa.schema(schema)), path, pa.csv.WriteOptions(quoting_style="needed" if quoted else "none")
    )
