"""Two ways to put data into JSON: for any reader, and so that `unpack` gets back exactly what was there."""

from __future__ import annotations

import json
import math

from natron.util.data import Data

MAX_DEPTH = 100
_BYTES, _PAIRS = "__bytes__", "__pairs__"


def to_json(data: Data) -> str:
    try:
        return json.dumps(data, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return json.dumps(jsonable(data))


def jsonable(value: Data, depth: int = 0) -> Data:
    """Put into words what a minion can return and JSON cannot carry."""
    if isinstance(value, (dict, list, tuple)) and depth > MAX_DEPTH:
        return "<nested too deep>"
    if isinstance(value, dict):
        return {str(k) if type(k) is tuple else jsonable(k): jsonable(it, depth + 1) for k, it in value.items()}
    if isinstance(value, (list, tuple)):
        return [jsonable(item, depth + 1) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def pack(value: Data) -> bytes:
    """Return one line. Unlike marshal's, it is safe to read from a stranger."""
    return json.dumps(_tagged(value)).encode() + b"\n"


def unpack(line: bytes) -> Data:
    """Raise ValueError for what `pack` has not written."""
    try:
        return json.loads(line, object_hook=_untagged)
    except (TypeError, RecursionError) as error:
        raise ValueError(error) from None


def _tagged(value: Data) -> Data:
    if isinstance(value, dict):
        if all(isinstance(key, str) and key not in (_BYTES, _PAIRS) for key in value):
            return {key: _tagged(item) for key, item in value.items()}
        return {_PAIRS: _tagged(list(value.items()))}
    if isinstance(value, (list, tuple)):
        return [_tagged(item) for item in value]
    return {_BYTES: value.hex()} if isinstance(value, bytes) else value


def _untagged(fields: dict[str, Data]) -> Data:
    if _PAIRS in fields:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in fields[_PAIRS]}
    return bytes.fromhex(fields[_BYTES]) if _BYTES in fields else fields
