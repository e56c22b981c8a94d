"""A cluster of plain `dask scheduler` and `dask worker` processes, with no dashboard, on loopback or on `hosts`."""

import contextlib
import importlib
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client, Security

NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)


def after(method, calls, action):
    """For a worker to run: `action` then follows that many calls of one of Headrace's methods, once."""

    def arm():
        module, owner, name = method.split(".")
        owner = getattr(importlib.import_module(f"headrace.dask.{module}"), owner)
        original, results = getattr(owner, name), []

        def counted(*arguments):
            results.append(result := original(*arguments))
            if len(results) == calls:
                setattr(owner, name, original)
                action()
            return result

        setattr(owner, name, counted)

    return arm


def stall(folder):
    """Makes the file `stalled` there, and waits for the file `go`."""
    (folder / "stalled").touch()
    wait_until((folder / "go").exists)


def _tls_settings(security, folder):
    (certificate := folder / "host.pem").write_text(security.tls_ca_file)
    (key := folder / "host.key").write_text(security.tls_worker_key)
    files = {"CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        files |= {f"{role}__CERT": certificate, f"{role}__KEY": key}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(file) for name, file in files.items()}


class Cluster:
    def __init__(self, folder, tls=False, hosts=()):
        self._hosts, self._security = hosts, Security.temporary() if tls else None
        self._settings = _tls_settings(self._security, folder) if tls else {}
        self._options = [*NO_DASHBOARD, "--protocol", "tls" if tls else "tcp"]
        self.folder, self.file = folder, str(folder / "scheduler.json")
        self._processes, self._numbers, self._workers = [], itertools.count(), {}
        self._spy = folder / "spy.so"
        subprocess.run(
            ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", self._spy, Path(__file__).with_name("spy.c")], check=True
        )
        self._start(0, "scheduler", "scheduler", "--port", "0")

    def environment(self, name):
        """For a process whose log is to have that name."""
        preloaded = f"{os.environ.get('LD_PRELOAD', '')} {self._spy}"
        spying = {"LD_PRELOAD": preloaded, "SPY_LOG": str(self.folder / f"{name}.spy")}
        return os.environ | spying | self._settings | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}

    def _start(self, number, name, program, *options):
        host = self._hosts[number % len(self._hosts)] if self._hosts else None
        command = [*(host.launcher if host else ()), sys.executable, "-m", "dask", program, *self._options, *options]
        command += ["--scheduler-file", self.file, "--host", host.address if host else "127.0.0.1"]
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, env=self.environment(name), cwd=self.folder, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def connect(self):
        return Client(scheduler_file=self.file, timeout=120, set_as_default=False, security=self._security)

    @contextlib.contextmanager
    def running(self, workers):
        with contextlib.closing(self), self.connect() as client:
            self.keep_workers(client, workers)
            yield client

    def keep_workers(self, client, count):
        """Replaces those that were killed."""
        self._workers = {name: process for name, process in self._workers.items() if process.poll() is None}
        while len(self._workers) < count:
            name = f"worker-{(number := next(self._numbers))}"
            options = "--no-nanny", "--nthreads", "1", "--memory-limit", "8GiB", "--local-directory", self.folder
            self._workers[name] = self._start(number, name, "worker", "--name", name, *options)
        wait_until(lambda: {w["name"] for w in client.scheduler_info()["workers"].values()} == set(self._workers))
        wait_until(lambda: len(client.sync(client.scheduler.ncores_running)) == count)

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
