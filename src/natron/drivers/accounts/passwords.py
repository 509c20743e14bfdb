"""Password hashes, by the system's own crypt(3)."""

from __future__ import annotations

import os

from natron.errors import Error

PREFIXES = {"sha512": "$6$", "sha256": "$5$", "blowfish": "$2b$12$", "md5": "$1$", "crypt": ""}
SALT_CHARACTERS = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def hash_password(password: str, salt: str | None = None, algorithm: str = "sha512") -> str:
    if algorithm not in PREFIXES:
        raise Error(f"{algorithm} is not a password algorithm", hint=f"use one of {', '.join(PREFIXES)}")
    salt = salt or "".join(SALT_CHARACTERS[byte % 64] for byte in os.urandom(22 if algorithm == "blowfish" else 16))
    hashed = _crypt(password, PREFIXES[algorithm] + salt)
    if not hashed or not hashed.startswith(PREFIXES[algorithm]):
        raise Error(f"this system cannot hash a password with {algorithm} and that salt")
    return hashed


def matches(password: str, hashed: str) -> bool:
    return bool(hashed) and _crypt(password, hashed) == hashed


def _crypt(password: str, setting: str) -> str | None:
    import ctypes
    import ctypes.util

    crypt = ctypes.CDLL(ctypes.util.find_library("crypt")).crypt  # with no such library, it is in libc
    crypt.restype = ctypes.c_char_p
    hashed: bytes | None = crypt(password.encode(), setting.encode())
    return hashed.decode() if hashed and not hashed.startswith(b"*") else None
