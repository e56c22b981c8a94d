"""A web server's log in JSON lines: errors, latencies and the busiest clients."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(14)
    hosts = pd.array([f"10.{a}.{b}.{c}" for a in range(4) for b in range(50) for c in range(100)], "str")
    urls = pd.array(
        [f"/{area}/{item}?ref={item % 7}" for area in ("api", "shop", "img", "blog") for item in range(900)], "str"
    )
    agents = pd.array(["Mozilla/5.0 (iPhone)", "Mozilla/5.0 (Windows NT 10.0)", "Googlebot/2.1", "curl/8.1"], "str")
    lines = {
        "timestamp": np.datetime64("2024-05-01", "s") + np.sort(rng.integers(0, 7 * 86400, n)),
        "ip": hosts.take(rng.integers(0, len(hosts), n)),
        "method": pd.array(["GET", "POST"], "str").take((rng.random(n) < 0.2).astype(int)),
        "url": urls.take(rng.integers(0, len(urls), n)),
        "status": rng.choice([200, 301, 404, 500], n, p=[0.9, 0.04, 0.05, 0.01]),
        "bytes": rng.integers(200, 90_000, n),
        "latency": rng.lognormal(4, 0.7, n).round(1),
        "agent": agents.take(rng.integers(0, 4, n)),
    }
    pd.DataFrame(lines).to_json(root / "access.json", orient="records", lines=True, date_format="iso", date_unit="s")


def device_of(agent: str) -> str:
    agent = agent.lower()
    if "bot" in agent:
        return "bot"
    return "mobile" if any(word in agent for word in ("iphone", "android")) else "desktop"


def run(root: pathlib.Path) -> list[object]:
    logs = pd.read_json(root / "access.json", lines=True)
    logs["path"] = logs["url"].str.split("?").str[0]
    logs["area"] = logs["path"].str.split("/").str[1]
    logs["subnet"] = logs["ip"].str.rsplit(".", n=1).str[0]
    logs["device"] = logs["agent"].apply(device_of)
    logs["class"] = (logs["status"] // 100).astype(str) + "xx"
    logs["error"] = logs["status"].ge(400)
    humans = logs.query("device != 'bot' and method == 'GET'")
    per_minute = logs.resample("1min", on="timestamp").agg({"ip": "count", "error": "mean", "bytes": "sum"})
    latency = humans.groupby("area")["latency"].quantile([0.5, 0.95, 0.99]).unstack()
    clients = logs.groupby("ip").agg(hits=("url", "size"), pages=("path", "nunique"), errors=("error", "sum"))
    bursts = logs.groupby(["subnet", pd.Grouper(key="timestamp", freq="1h")]).size().sort_values(kind="stable").tail(20)
    classes = pd.crosstab(logs["timestamp"].dt.date, logs["class"])
    return [
        per_minute,
        latency,
        clients,
        bursts,
        classes,
        logs.loc[logs["status"] == 404, "path"].value_counts().head(10),
    ]
