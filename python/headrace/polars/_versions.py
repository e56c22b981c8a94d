"""Everything that differs between the supported releases of Polars."""

import polars as pl

RELEASE = tuple(int(part) for part in pl.__version__.split(".")[:2])
POLARS_2 = RELEASE >= (2, 0)
