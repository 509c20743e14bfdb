"""Filters that hash and encode."""

from __future__ import annotations

import binascii
import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from natron.errors import Error
from natron.util.data import Data

_UUID_NAMESPACE = "91633ebf-1c86-5e33-935a-28061f4b480e"  # Salt's, so that a name keeps its UUID


def as_bytes(value: Data) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")


def digest_of(chunks: Iterable[bytes], algorithm: str) -> str:
    if algorithm not in hashlib.algorithms_guaranteed or algorithm.startswith("shake"):
        raise Error(f"{algorithm} is not a hash algorithm", hint="use md5, sha1, sha224, sha256, sha384 or sha512")
    state = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        state.update(chunk)
    return state.hexdigest()


def digest(value: Data, algorithm: str) -> str:
    return digest_of([as_bytes(value)], algorithm)


def signature(string: Data, shared_secret: Data, algorithm: str = "sha256") -> bytes:
    import hmac

    return hmac.digest(as_bytes(shared_secret), as_bytes(string), algorithm)


def hmac_compute(string: Data, shared_secret: Data) -> str:
    return signature(string, shared_secret).hex()


def hmac(string: Data, shared_secret: Data, challenge_hmac: Data) -> bool:
    from hmac import compare_digest

    return compare_digest(as_bytes(base64_encode(signature(string, shared_secret))), as_bytes(challenge_hmac))


def base64_encode(instr: Data) -> str:
    return binascii.b2a_base64(as_bytes(instr), newline=False).decode()


def base64_decode(instr: Data) -> str | bytes:
    """Return text, or bytes if it is not UTF-8."""
    try:
        decoded = binascii.a2b_base64(as_bytes(instr))
    except binascii.Error as error:
        raise Error(f"the text is not base64: {error}") from None
    try:
        return decoded.decode()
    except UnicodeDecodeError:
        return decoded


def uuid(val: Data) -> str:
    from uuid import UUID, uuid5

    return str(uuid5(UUID(_UUID_NAMESPACE), str(val)))


FILTERS: dict[str, Callable[..., Any]] = {
    **{name: partial(digest, algorithm=name) for name in ("md5", "sha1", "sha256", "sha512")},
    **{each.__name__: each for each in (hmac, hmac_compute, base64_encode, base64_decode, uuid)},
}
