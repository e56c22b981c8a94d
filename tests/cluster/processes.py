"""A cluster of plain `dask scheduler` and `dask worker` processes, on loopback and with no dashboard."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)


class Cluster:
    def __init__(self, folder):
        self.folder, self.file = folder, str(folder / "scheduler.json")
        self._processes, self._numbers, self._workers = [], itertools.count(), {}
        self._spy = folder / "spy.so"
        subprocess.run(
            ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", self._spy, Path(__file__).with_name("spy.c")], check=True
        )
        self._start("scheduler", "scheduler", "--port", "0")

    def environment(self, name):
        """For a process whose log is to have that name."""
        preloaded = f"{os.environ.get('LD_PRELOAD', '')} {self._spy}"
        spying = {"LD_PRELOAD": preloaded, "SPY_LOG": str(self.folder / f"{name}.spy")}
        return os.environ | spying | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}

    def _start(self, name, program, *options):
        command = [sys.executable, "-m", "dask", program, "--scheduler-file", self.file, *LOCAL, *options]
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, env=self.environment(name), cwd=self.folder, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def connect(self):
        return Client(scheduler_file=self.file, timeout=120, set_as_default=False)

    def keep_workers(self, client, count):
        """Replaces those that were killed."""
        self._workers = {name: process for name, process in self._workers.items() if process.poll() is None}
        while len(self._workers) < count:
            name = f"worker-{next(self._numbers)}"
            options = "--no-nanny", "--nthreads", "1", "--memory-limit", "8GiB", "--local-directory", self.folder
            self._workers[name] = self._start(name, "worker", "--name", name, *options)
        wait_until(lambda: {w["name"] for w in client.scheduler_info()["workers"].values()} == set(self._workers))

    @property
    def worker_names(self):
        return list(self._workers)

    def seen(self, name, what, folder):
        """The files in `folder` that a process did that to, once for each time."""
        log = self.folder / f"{name}.spy"
        lines = log.read_text().splitlines() if log.exists() else []
        return [Path(line).name for line in lines if line.startswith(f"{what} {folder}/")]

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
