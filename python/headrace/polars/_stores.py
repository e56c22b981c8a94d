"""Object stores and HTTP servers, as the core's byte source.

The core knows an object by its URL and its store's tag. Neither holds a secret, since paths reach errors and traces.
"""

import ctypes
import datetime
import functools
import hashlib
import importlib.util
import itertools
import json
import os
import re
import threading
import urllib.parse
import weakref
from typing import Any

from headrace._native import ByteSource, Fetch, library
from headrace.polars._inputs import is_url, local_path
from headrace.polars._recent import Recent
from headrace.polars._store_clients import STORE_CLASSES, open_client

_TAG_KEY = os.urandom(16)
_STATUS = re.compile(r"status(?: code)?: (\d{3})\b|\b(timed out|TimedOut)\b")
_SETTLING_TIME = datetime.timedelta(minutes=1)  # a web server's ETag is often just a time, in whole seconds

_by_tag: "weakref.WeakValueDictionary[str, Store]" = weakref.WeakValueDictionary()
_recent: "Recent[Store]" = Recent()  # so that their connections stay open
_replies: dict[int, object] = {}  # that the core holds
_reply_numbers = itertools.count(1)


class Store:
    """One bucket or server, with a scan's options. The core can reach it while this lives."""

    def __init__(self, tag: str, root: str, options: str) -> None:
        self.tag, self._root, self._options = tag, root, options
        self._lock = threading.Lock()
        self._client: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _store_with, (self.tag, self._root, self._options)

    @property
    def client(self) -> Any:
        with self._lock:
            self._client = self._client or open_client(self._root, json.loads(self._options))
            return self._client

    def key_of(self, url: str) -> str:
        key = url.split("/", 3)[3]
        return urllib.parse.unquote(key.partition("?")[0]) if _is_web(url) else key

    def get(self, url: str, offset: int, size: int) -> Any:
        """A negative offset gives the last bytes."""
        try:
            client, key = self.client, self.key_of(url)
            if offset < 0 and type(client).__name__ == "AzureStore":  # it takes no range from the end
                offset = max(client.head(key)["size"] - size, 0)
            return client.get(key, options={"range": {"suffix": size} if offset < 0 else (offset, offset + size)})
        except Exception:
            self._client = None  # its credentials may have been withdrawn
            raise


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _store_with(tag: str, root: str, options: str) -> Store:
    library.hr_set_byte_source(_source())
    _recent.put(tag, store := _by_tag.setdefault(tag, Store(tag, root, options)))
    return store


def _parts(url: str) -> tuple[str, str]:
    """Its store's root, with any password and query; and the URL without those."""
    scheme, _, host, path = url.split("/", 3)
    path, mark, query = path.partition("?") if _is_web(url) else (path, "", "")
    return f"{scheme}//{host}/{mark}{query}", f"{scheme}//{host.rpartition('@')[2] if _is_web(url) else host}/{path}"


def store_of(url: str, options: str) -> Store:
    """`options` is Polars' cloud options, as JSON."""
    root = _parts(url)[0]
    return _store_with(
        hashlib.blake2b(f"{root} {options}".encode(), key=_TAG_KEY, digest_size=8).hexdigest(), root, options
    )


@functools.cache
def _has_obstore() -> bool:
    return importlib.util.find_spec("obstore") is not None


def _can_fetch(url: str, options: str) -> bool:
    is_plain = url.count("/") > 2 and not (_is_web(url) and re.search("#|%2f", _parts(url)[1], re.IGNORECASE))
    return options != "null" and url.partition("://")[0] in STORE_CLASSES and is_plain and _has_obstore()


def can_reach(paths: list[str], options: str) -> bool:
    return all(_can_fetch(url, options) for url in filter(is_url, paths))


def core_paths(paths: list[str], options: str, kept: list[Store]) -> list[str]:
    """What the core calls paths that it `can_reach`. Their stores are added to `kept`."""
    stores: dict[str, Store] = {}

    def named(url: str) -> str:
        root, public = _parts(url)
        if root not in stores:
            stores[root] = store_of(url, options)
        return f"{public}#{stores[root].tag}"

    named_paths = [named(path) if is_url(path) else local_path(path) for path in paths]
    kept += (store for store in stores.values() if store not in kept)
    return named_paths


def described(error: BaseException) -> str:
    """Its own text may quote a signed URL, a key or a header."""
    found = _STATUS.search(str(error))
    return type(error).__name__ + ("" if not found else f", with status {found[1]}" if found[1] else ", on a timeout")


def _address_of(reply: object) -> int | None:
    view = (ctypes.c_void_p * 16)()  # room for a Py_buffer, which starts with the address
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(reply), view, 0)
    address: int | None = view[0]
    ctypes.pythonapi.PyBuffer_Release(view)
    return address


def _fetch(address: int) -> bool:
    request = Fetch.from_address(address)
    try:
        url, _, tag = os.fsdecode(request.path).rpartition("#")
        result = _by_tag[tag].get(url, request.offset, request.size)
        facts, reply = result.meta, result.bytes()
        version = repr([facts["e_tag"], facts["version"], facts["e_tag"] or facts["last_modified"]]).encode()
        request.version = int.from_bytes(hashlib.blake2b(version, digest_size=8).digest())
        is_settled = not _is_web(url) or datetime.datetime.now(datetime.UTC) - facts["last_modified"] > _SETTLING_TIME
        request.may_be_cached = is_settled and bool(facts["e_tag"])
        request.file_size, request.size, request.bytes = facts["size"], len(reply), _address_of(reply)
        request.holder = next(_reply_numbers)
        _replies[request.holder] = reply
    except BaseException as error:
        request.why.contents.text = described(error).encode()
        return False
    return True


@functools.cache
def _source() -> ByteSource:
    """Releasing runs no Python code, so a signal cannot strike there."""
    (_, fetcher), (_, releaser) = ByteSource._fields_
    source = ByteSource(fetcher(_fetch), releaser(_replies.pop))
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(source))  # the core keeps its address, even if two threads made one
    return source
