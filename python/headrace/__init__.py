"""Headrace runs Polars queries on NVIDIA GPUs."""

from headrace._errors import Error, UnsupportedError

__all__ = ["Error", "UnsupportedError"]
