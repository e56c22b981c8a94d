"""Two network namespaces that stand for two hosts. A cable joins them, and neither has a way out."""

import contextlib
import ctypes
import os
import subprocess
import uuid
from pathlib import Path

import pytest

CLONE_NEWNET = 0x40000000
UCX_PORTS = "21000-21999"


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(code := ctypes.get_errno(), os.strerror(code))


class Host:
    def __init__(self, address):
        self.name, self.address = f"headrace-{uuid.uuid4().hex[:8]}", address
        # UCX takes processes that share no IPC namespace to be on different hosts.
        self.launcher = ["ip", "netns", "exec", self.name, "unshare", "--ipc", "env", f"UCX_TCP_PORT_RANGE={UCX_PORTS}"]

    def ip(self, command):
        _ip("-n", self.name, *command.split())

    @contextlib.contextmanager
    def entered(self):
        """For this thread, and those that it starts."""
        with Path("/proc/thread-self/ns/net").open() as own, Path("/run/netns", self.name).open() as other:
            _enter(other)
            try:
                yield
            finally:
                _enter(own)

    def drop_ucx_packets(self):
        for end in ("sport", "dport"):
            self.ip(f"rule add ipproto tcp {end} {UCX_PORTS} table 7")


@contextlib.contextmanager
def two_hosts():
    first, second = hosts = Host("10.0.0.1"), Host("10.0.0.2")
    with contextlib.ExitStack() as cleanup:
        try:
            for host in hosts:
                _ip("netns", "add", host.name)
                cleanup.callback(_ip, "netns", "delete", host.name)
            first.ip(f"link add cable type veth peer name cable netns {second.name}")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("making network namespaces takes root and iproute2")
        for host in hosts:
            host.ip(f"address add {host.address}/24 dev cable")
            host.ip("link set cable up")
            host.ip("link set lo up")
            # This table's gateway is nobody, so what is routed there vanishes as at a firewall.
            host.ip("neighbour add 10.0.0.9 lladdr 02:00:00:00:00:09 dev cable")
            host.ip("route add default via 10.0.0.9 table 7")
        yield hosts
