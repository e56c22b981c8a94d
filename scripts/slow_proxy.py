"""Passes HTTP from one port on loopback to another, and delays each request.

slow_proxy.py PORT SERVER_PORT MILLISECONDS
"""

import contextlib
import os
import socket
import sys
import threading
import time
from fcntl import F_SETPIPE_SZ, fcntl

PIPE_BYTES = 1 << 20


def pass_requests(client: socket.socket, server: socket.socket, delay: float) -> None:
    with contextlib.suppress(OSError):
        while data := client.recv(PIPE_BYTES):
            time.sleep(delay * data.startswith((b"GET ", b"HEAD ")))
            server.sendall(data)
        server.shutdown(socket.SHUT_RDWR)


def serve(client: socket.socket, port: int, delay: float) -> None:
    """Replies never enter Python."""
    out, into = os.pipe()
    with client, socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(OSError):
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=pass_requests, args=(client, server, delay), daemon=True).start()
        fcntl(into, F_SETPIPE_SZ, PIPE_BYTES)
        while left := os.splice(server.fileno(), into, PIPE_BYTES):
            while left:
                left -= os.splice(out, client.fileno(), left)
    os.close(out)
    os.close(into)


if __name__ == "__main__":
    own, theirs, milliseconds = map(int, sys.argv[1:])
    with socket.create_server(("127.0.0.1", own), backlog=1024) as listener:
        while True:
            threading.Thread(
                target=serve, args=(listener.accept()[0], theirs, milliseconds / 1000), daemon=True
            ).start()
