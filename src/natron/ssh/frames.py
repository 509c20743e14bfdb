"""Encode the messages of a session: a length, and JSON that keeps bytes and keys that are not text.

The host is not trusted, so a frame can hold nothing but plain data, and its size and depth have limits.
"""

from __future__ import annotations

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from typing import Any

from natron.errors import Error

MAX_BYTES = 64 << 20
MAX_DEPTH = 150
_HEAD = 4
_TAG = "\0"  # the only key of an object that stands for bytes (Base64) or for a mapping (pairs)


def sized(data: bytes) -> bytes:
    return len(data).to_bytes(_HEAD, "big") + data


def pack(value: object) -> bytes:
    data = json.dumps(_tagged(value, 0), separators=(",", ":")).encode()
    _check_size(len(data))
    return sized(data)


def unpack(read: Callable[[int], bytes]) -> Any:
    """`read` returns exactly so many bytes."""
    size = int.from_bytes(read(_HEAD), "big")
    _check_size(size)
    data = read(size)
    try:
        return _untagged(json.loads(data), 0)
    except (ValueError, TypeError, RecursionError):
        raise Error("a message is garbled") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Error(f"a message is past the limit of {MAX_BYTES >> 20} MiB")


def _deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise Error(f"a message is nested more than {MAX_DEPTH} levels deep")
    return depth + 1


def _tagged(value: object, depth: int) -> object:
    if isinstance(value, bytes):
        return {_TAG: b2a_base64(value, newline=False).decode()}
    if not isinstance(value, (dict, list, tuple)):
        return value
    depth = _deeper(depth)
    if not isinstance(value, dict):
        return [_tagged(item, depth) for item in value]
    if _TAG not in value and all(isinstance(key, str) for key in value):
        return {key: _tagged(item, depth) for key, item in value.items()}
    return {_TAG: [[_tagged(key, depth), _tagged(item, depth)] for key, item in value.items()]}


def _untagged(value: object, depth: int) -> object:
    if not isinstance(value, (dict, list)):
        return value
    if isinstance(value, dict) and isinstance(value.get(_TAG), str):
        return a2b_base64(value[_TAG])
    depth = _deeper(depth)
    if isinstance(value, list):
        return [_untagged(item, depth) for item in value]
    if _TAG not in value:
        return {key: _untagged(item, depth) for key, item in value.items()}
    return {_untagged(key, depth): _untagged(item, depth) for key, item in value[_TAG]}
