"""pandas' readers and writers, on the core's. Importing a module registers its handlers."""

from headrace.pandas._files import read_csv, read_json, read_parquet, to_csv, to_parquet

__all__ = ["read_csv", "read_json", "read_parquet", "to_csv", "to_parquet"]
