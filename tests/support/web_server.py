"""A server of byte ranges on loopback, which also passes for an S3 endpoint, and which can misbehave."""

import contextlib
import hashlib
import http.server
import re
import threading
import urllib.parse


class WebServer(contextlib.ExitStack):
    """`trouble` sees each request for bytes that Polars did not make, and may name what to do in place of answering."""

    def __init__(self):
        super().__init__()
        self.files, self.requests, self.trouble = {}, [], lambda first, size: None
        self.modified = "Mon, 01 Jan 2024 00:00:00 GMT"
        self.is_closing = threading.Event()
        server = self.enter_context(
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        )
        server.request_queue_size, server.owner, server.handle_error = 256, self, lambda *_: None
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.callback(server.shutdown)
        self.callback(self.is_closing.set)
        self.url = f"http://127.0.0.1:{server.server_port}"

    def as_s3(self, **others):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "hush-hush", "aws_region": "us-east-1"}
        return {"aws_endpoint_url": self.url, "aws_allow_http": "true", "retry_init_backoff_ms": 1, **keys, **others}


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _start(self, status, size, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": size, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        owner = self.server.owner
        name = urllib.parse.unquote(self.path.partition("?")[0])
        if name not in owner.files:
            return self._start(404, 0)
        size, asked = len(owner.files[name]), re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        first = 0 if not asked else int(asked[1]) if asked[1] else max(size - int(asked[2]), 0)
        end = min(int(asked[2]) + 1, size) if asked and asked[1] and asked[2] else size
        is_ours = self.command == "GET" and "polars" not in self.headers.get("User-Agent", "")
        owner.requests += [(name, first, end - first, self.headers)] * is_ours
        trouble = is_ours and owner.trouble(first, end - first)
        if trouble == "stall":
            owner.is_closing.wait()
        if isinstance(trouble, int) and trouble:
            return self._start(trouble, 0)
        whole = owner.files[name]
        facts = {"ETag": f'"{hashlib.md5(whole).hexdigest()}"', "Last_Modified": owner.modified}
        facts |= {"Content_Range": f"bytes {first}-{end - 1}/{len(whole)}"} if asked else {}
        self._start(206 if asked else 200, end - first, **facts)
        if self.command == "GET":
            self.close_connection = trouble == "cut"
            self.wfile.write(whole[first : (first + end) // 2 if trouble == "cut" else end])
        return None

    do_HEAD = do_GET
