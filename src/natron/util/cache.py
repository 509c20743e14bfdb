"""Results of pure, slow computations, kept on disk by the hash of their input.

An input may hold secrets, as rendered YAML does, so each entry is encrypted with a key that only its input gives.
"""

from __future__ import annotations

import marshal
import os
import sys
import time
from binascii import crc32
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar, cast

from natron.errors import Error
from natron.util.folders import private

try:  # hashlib has the same functions, and loads OpenSSL first, which takes a tenth of a ping's time
    from _blake2 import blake2b
    from _sha3 import shake_128  # type: ignore[import-not-found]
except ImportError:
    from hashlib import blake2b, shake_128

T = TypeVar("T")

FORMAT = 2
KEPT_FOR_S = 30 * 24 * 3600
SEAL_SIZE = 4


class Cache:
    """A damaged, full, read-only or absent cache costs time and never changes a result."""

    def __init__(self, folder: str | None) -> None:
        self._root = folder
        self._pruned = False

    def remember(self, kind: str, source: str, compute: Callable[[], T]) -> T:
        """Return a fresh copy of `compute()`, which may depend on `kind` and `source` alone."""
        if not self._folder:
            return compute()
        digest = blake2b(f"{kind}\0{source}".encode(errors="surrogatepass")).digest()
        key, secret = digest[:32].hex(), digest[32:]
        path = f"{self._folder}/{key}"
        with suppress(OSError), open(path, "rb", buffering=0) as stream:
            entry = stream.read()
            if entry[:SEAL_SIZE] == _seal(key, entry[SEAL_SIZE:]):
                return cast(T, marshal.loads(_masked(secret, entry[SEAL_SIZE:])))
        value = compute()
        # ValueError: a value that marshal cannot hold. A torn write fails its seal, so no rename is needed.
        with suppress(OSError, ValueError):
            payload = _masked(secret, marshal.dumps(value))  # type: ignore[arg-type]
            self._prune(self._folder)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as out:
                out.write(_seal(key, payload) + payload)
        return value

    @cached_property
    def _folder(self) -> str | None:
        try:
            return self._root and private(self._root, f"computed-{FORMAT}-{sys.implementation.cache_tag}")
        except (OSError, Error):
            return None

    def _prune(self, folder: str) -> None:
        if self._pruned:
            return
        self._pruned = True
        for name in os.listdir(root := os.path.dirname(folder)):
            if name.startswith("computed-") and not name.startswith(f"computed-{FORMAT}-"):
                from shutil import rmtree

                rmtree(os.path.join(root, name), ignore_errors=True)
        for entry in os.scandir(folder):
            if entry.stat().st_mtime < time.time() - KEPT_FOR_S:
                os.unlink(entry.path)


def name_for(value: object) -> str:
    """Return a file name that depends on all that `repr` shows of a value."""
    return blake2b(repr(value).encode(), digest_size=20).hexdigest()


def _masked(secret: bytes, data: bytes) -> bytes:
    """Encrypt or decrypt. Hosts have only the standard library, so the key stream is SHAKE's; a key has one use."""
    stream = shake_128(secret).digest(len(data))
    return (int.from_bytes(data, "little") ^ int.from_bytes(stream, "little")).to_bytes(len(data), "little")


def _seal(key: str, payload: bytes) -> bytes:
    """This is against damage. Against forgery there is the folder, which only its owner can write."""
    return crc32(payload, crc32(key.encode())).to_bytes(SEAL_SIZE, "big")
