"""Makes the data of pandas scripts, or times them, in a process of its own.

It is run by its path, since a peer's Python has its own pandas, and need not have Headrace.
"""

import gc
import importlib.util
import json
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_KEPT_ROWS = 5000


def load(script: Path) -> Any:
    spec = importlib.util.spec_from_file_location(script.stem, script)
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def _start(engine: str, options: dict[str, Any]) -> Callable[[Any], Any]:
    """Opens the device, and gives what brings a result to the host."""
    if engine == "cudf":
        importlib.import_module("cudf.pandas").install()
    elif engine == "headrace":
        import headrace.pandas

        headrace.pandas.install(headrace.Engine(**options))
    import pandas as pd

    keys = pd.Series(range(1_000_000))
    keys.groupby(keys).sum().iloc[0]

    def fetch(result: Any) -> Any:
        plain = getattr(result, "_fsproxy_slow", result)
        getattr(plain, "_mgr", None)
        return plain

    return fetch


def _digest(result: Any) -> list[Any]:
    """Its shape, some of its rows, and the totals of its numbers."""
    import numpy as np
    import pandas as pd

    frame = pd.DataFrame(np.atleast_1d(result)) if not isinstance(result, pd.DataFrame | pd.Series) else result
    numbers = pd.DataFrame(frame).select_dtypes("number")
    totals = [abs(column.astype("float64")).sum() for _, column in numbers.items()]
    return [pd.Series(frame.shape), frame.iloc[:: len(frame) // _KEPT_ROWS + 1].copy(), pd.Series(totals)]


def _time(engine: str, options: dict[str, Any], out: Path, jobs: list[tuple[Path, Path]]) -> None:
    fetch = _start(engine, options)
    for script, root in jobs:
        module, outcome = load(script), dict[str, Any]()
        gc.collect()
        try:
            started = time.perf_counter()
            results = list(map(fetch, module.run(root)))
            outcome["seconds"] = time.perf_counter() - started
            outcome["digests"] = [] if engine == "cudf" else list(map(_digest, results))
            del results
        except Exception as error:
            outcome["error"] = f"{type(error).__name__}: {error}"
        (out / script.stem).write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    task, setting, target, *paths = sys.argv[1:]
    if task == "make":
        load(Path(paths[0])).make(Path(target), int(setting))
    else:
        _time(
            task,
            json.loads(setting),
            Path(target),
            [(Path(a), Path(b)) for a, b in zip(paths[::2], paths[1::2], strict=True)],
        )
