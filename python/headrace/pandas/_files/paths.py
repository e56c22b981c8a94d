"""The paths that the core reads and writes: those of this machine's own files."""

from pathlib import Path
from typing import Any

from pandas.io.common import infer_compression

from headrace.pandas._session import require

_BYTES_IN_A_ROW = 32  # of text; a guess that errs towards the device


def local(path: Any) -> Path | None:
    return Path(path).expanduser().absolute() if isinstance(path, str | Path) and "://" not in str(path) else None


def text_rows(path: Any) -> int:
    try:
        return file.stat().st_size // _BYTES_IN_A_ROW if (file := local(path)) and file.is_file() else -1
    except (OSError, RuntimeError, ValueError):
        return -1


def text_source(path: Any) -> Path:
    file = local(path)
    require(infer_compression(file, "infer") in (None, "gzip"), "the compression is not supported")
    assert file
    return file


def target(path: Any) -> Path:
    file = local(path)
    require(file and (file.is_file() or not file.exists()) and file.parent.is_dir(), "the target is no local file")
    assert file
    return file
