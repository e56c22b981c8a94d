"""Makes up the scripts' inputs, and writes them more quickly than pandas would."""

import pathlib
from collections.abc import Sequence
from typing import Any

import numpy as np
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


def pick(rng: np.random.Generator, words: Sequence[str], count: int) -> Any:
    return pd.array(words, "str").take(rng.choice(len(words), count))


def times(rng: np.random.Generator, count: int, days: int) -> Any:
    return np.datetime64("2023-01-01", "s") + rng.integers(0, days * 86400, count)
