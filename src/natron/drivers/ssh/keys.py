"""Public keys, and the files that list them."""

from __future__ import annotations

import base64
import os
import re
from contextlib import suppress
from typing import NamedTuple

from natron.drivers.files.documents import Document
from natron.drivers.files.operations import make_folder
from natron.drivers.files.paths import is_within
from natron.errors import Error
from natron.host import Host
from natron.host.identity import Identity, identity

TYPES = {
    "rsa": "ssh-rsa",
    "r": "ssh-rsa",
    "ecdsa": "ecdsa-sha2-nistp256",
    "e": "ecdsa-sha2-nistp256",
    "dss": "ssh-dss",
    "dsa": "ssh-dss",
    "d": "ssh-dss",
    "ed25519": "ssh-ed25519",
}
TYPE = r"(?:sk-)?(?:ssh|ecdsa)-[\w@.-]+"


class KeyFile(NamedTuple):
    document: Document
    account: Identity | None  # None for a file of the system's

    @classmethod
    def load(cls, host: Host, user: str | None, config: str) -> KeyFile:
        """Read a file that is named from a user's home. %h and %u stand for the home and the user."""
        account = identity(user)
        if account:
            tokens = {"%h": account.home, "%u": account.name, "%%": "%"}
            config = os.path.join(account.home, re.sub("%[hu%]", lambda token: tokens[token[0]], config))
        elif not os.path.isabs(config):
            raise Error(f"without a user, {config} must be an absolute path")
        return cls(Document.load(host, config), account)

    def touched(self, host: Host) -> list[str]:
        return [*host.files.absent_folders(os.path.dirname(self.document.path)), self.document.path]

    def save(self, host: Host, text: str) -> None:
        """Write the file. What is new in a home is the user's and private, as sshd demands."""
        path, account = self.document.path, self.account
        for folder in self.touched(host)[:-1]:
            if account and is_within(folder, account.home):
                make_folder(host, folder, 0o700, account.uid, account.gid)
            else:
                make_folder(host, folder, 0o755)
        if account and not self.document.old:
            host.files.replace(path, self.document.blob(text), mode=0o600, uid=account.uid, gid=account.gid)
        else:
            self.document.save(host, text, mode=None if self.document.old else 0o644)


def key_type(enc: str | None, key: str = "") -> str:
    """Return the type that a key says it has, or else the full name of `enc`."""
    with suppress(ValueError):
        data = base64.b64decode(key)
        own = data[4 : 4 + int.from_bytes(data[:4], "big")].decode()
        if re.fullmatch(TYPE, own):
            return own
    full = TYPES.get(enc or "rsa", enc or "")
    if not re.fullmatch(TYPE, full):
        raise Error(f"{enc} is not a type of SSH key")
    return full


def fingerprint(key: str, algorithm: str | None = None) -> str | None:
    import hashlib

    kind = (algorithm or "sha256").lower()
    if kind not in hashlib.algorithms_available:
        raise Error(f"{algorithm} is not a kind of fingerprint")
    try:
        return hashlib.new(kind, base64.b64decode(key), usedforsecurity=False).digest().hex(":")
    except ValueError:
        return None


def has_fingerprint(key: str, wanted: str, algorithm: str | None = None) -> bool:
    """Compare with a fingerprint in hexadecimal, or as ssh-keygen prints it."""
    if wanted.startswith("SHA256:"):
        digest = bytes.fromhex((fingerprint(key) or "").replace(":", ""))
        return base64.b64encode(digest).decode().rstrip("=") == wanted[len("SHA256:") :].rstrip("=")
    digits = wanted.lower().removeprefix("md5:").replace(":", "")
    return (fingerprint(key, algorithm or ("md5" if len(digits) == 32 else None)) or "").replace(":", "") == digits
