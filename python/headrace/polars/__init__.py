"""Translates Polars' optimised plans into the core's. Nothing here is public."""
