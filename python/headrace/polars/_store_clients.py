"""An obstore client that reaches what Polars' own would, from the cloud options in a plan."""

import datetime
import json
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polars.io.cloud.credential_provider import _builder

_PICKLE_START = 3  # after Polars' note of the Python that made it
_CLIENT_DEFAULTS = {"allow_http": True, "timeout": "1day", "read_timeout": "60s"}
_RETRY_DEFAULTS = {"max_retries": 8, "retry_timeout": 30, "retry_init_backoff": 0.25, "retry_max_backoff": 5}
# A provider's names for the parts of a credential, as obstore has them.
_CREDENTIAL_KEYS = {
    "aws_access_key_id": "access_key_id",
    "aws_secret_access_key": "secret_access_key",
    "aws_session_token": "token",
    "account_key": "access_key",
    "bearer_token": "token",
    "sas_token": "sas_token",
}

STORE_CLASSES = {"s3": "S3Store", "s3a": "S3Store", "gs": "GCSStore", "http": "HTTPStore", "https": "HTTPStore"}
STORE_CLASSES |= dict.fromkeys(("az", "azure", "adl", "abfs", "abfss"), "AzureStore")


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def _retry_config(given: dict[str, Any]) -> dict[str, Any]:
    def duration(name: str) -> datetime.timedelta:
        own = given.get(name)
        return datetime.timedelta(seconds=own["secs"] + own["nanos"] / 1e9 if own else _RETRY_DEFAULTS[name])

    backoff = {name: duration(f"retry_{name}") for name in ("init_backoff", "max_backoff")}
    return {
        "max_retries": _RETRY_DEFAULTS["max_retries"] if given.get("max_retries") is None else given["max_retries"],
        "retry_timeout": duration("retry_timeout"),
        "backoff": backoff | {"base": given.get("retry_base_multiplier") or 2},
    }


def _provider(stored: Any) -> Any:
    if stored is None:
        return None
    if isinstance(stored, dict) and "AutoInit" in stored:
        return _builder._build_auto_init_credential_provider(json.dumps(stored["AutoInit"]), False)
    (pickled,) = stored.values() if isinstance(stored, dict) else [stored]
    return pickle.loads(bytes(pickled[_PICKLE_START:])).build_credential_provider()


def _for_obstore(provider: Callable[[], tuple[dict[str, str], int | None]]) -> Callable[[], dict[str, Any]]:
    def provide() -> dict[str, Any]:
        parts, expiry = provider()
        credential: dict[str, Any] = {_CREDENTIAL_KEYS[name]: value for name, value in parts.items()}
        return credential | {"expires_at": expiry and datetime.datetime.fromtimestamp(expiry, datetime.UTC)}

    return provide


def _settings(config: dict[str, Any] | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The store's, and its HTTP client's."""
    own, client = dict[str, Any](), dict(_CLIENT_DEFAULTS)
    for kind, pairs in (config or {}).items():
        if kind == "Http":
            client["default_headers"] = dict(pairs["headers"])
            continue
        for key, value in pairs:
            ((group, name),) = key.items() if isinstance(key, dict) else [("", key)]
            (client if group == "Client" else own)[_snake_case(name)] = value
    return own, client


def open_client(root: str, options: dict[str, Any]) -> Any:
    """Raises if it cannot do as Polars does."""
    import obstore.store

    kind = STORE_CLASSES[root.partition("://")[0]]
    config, client = _settings(options["config"])
    arguments: dict[str, Any] = {
        "client_options": client,
        "retry_config": _retry_config(options.get("retry_config", {})),
    }
    if kind != "HTTPStore":
        provider = _provider(options["credential_provider"])
        if kind == "S3Store":
            implied: dict[str, str] = getattr(provider, "_storage_update_options", dict)()
            config = {name.removeprefix("aws_").removesuffix("_url"): value for name, value in implied.items()} | config
            provider = provider if getattr(provider, "_can_use_as_provider", lambda: True)() else None
            is_settled = (
                provider or config.keys() & {"access_key_id", "skip_signature"} or "AWS_ACCESS_KEY_ID" in os.environ
            )
            if not is_settled and Path("~/.aws/credentials").expanduser().exists():
                raise LookupError("Polars takes its keys from a file")
        arguments |= {"config": config, "credential_provider": provider and _for_obstore(provider)}
    return getattr(obstore.store, kind).from_url(root, **arguments)
