"""Tick files to one-minute bars and their features, and those to a PyTorch model with no copy through the host.

python examples/ticks_to_torch.py [trades]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from polars import col
from tick_bars import simulate

import headrace as hr

LAGS = range(5)


def write_ticks(folder: Path, count: int) -> None:
    simulate(count)[0].sink_parquet(pl.PartitionBy(folder, max_rows_per_file=count // 4 + 1))


def features(folder: Path) -> pl.LazyFrame:
    """For each bar, what was known at its close, and last the next bar's range in basis points."""
    price, qty = col("price"), col("qty")
    bars = (
        pl.scan_parquet(folder / "*.parquet")
        .group_by_dynamic("ts", every="1m", group_by="sym")
        .agg(
            close=price.last(),
            range=(price.max() / price.min() - 1) * 1e4,
            flow=(col("side") * qty).sum() / qty.sum(),
            trades=pl.len(),
        )
        .sort("sym", "ts")
    )
    known = {f"return_{lag}": col("close").log().diff().shift(lag) * 1e4 for lag in LAGS}
    known |= {"range": col("range").rolling_mean(10), "flow": col("flow"), "activity": col("trades").log()}
    columns = known | {"next_range": col("range").shift(-1)}
    return bars.select(**{name: column.over("sym") for name, column in columns.items()}).drop_nulls()


def train(matrix: hr.Array) -> None:
    import torch

    rows = torch.from_dlpack(matrix)
    rows = (rows - rows.mean(0)) / rows.std(0)
    inputs, targets = rows[:, :-1], rows[:, -1:]
    layers = torch.nn.Linear(inputs.shape[1], 32), torch.nn.ReLU(), torch.nn.Linear(32, 1)
    model = torch.nn.Sequential(*layers).to(rows.device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(201):
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f} on {rows.device}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_ticks(Path(name), int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
        result = features(Path(name)).execute(engine=hr.Engine())
    train(result.to_matrix(pl.Float32))
