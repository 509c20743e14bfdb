"""List, import, trust and delete OpenPGP keys."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from natron.drivers.gpg import Keyring, Reply, unescaped
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

KEYSERVER = "keys.openpgp.org"
TRUST = {  # each with its number in gpg's list of ownertrust, its letter in a listing, and Salt's words
    "expired": ("1", "e", "Expired"),
    "unknown": ("2", "q", "Unknown"),
    "not_trusted": ("3", "n", "Not Trusted"),
    "marginally": ("4", "m", "Marginally Trusted"),
    "fully": ("5", "f", "Fully Trusted"),
    "ultimately": ("6", "u", "Ultimately Trusted"),
}
_WORDS = {"r": "Revoked", **{letter: words for _, letter, words in TRUST.values()}}


class Key(NamedTuple):
    fields: list[str]  # of its line in a listing with colons
    fingerprints: list[str]
    uids: list[str]
    subkeys: list[Key]

    def fingerprint(self) -> str:
        return self.fingerprints[0]

    def expiry(self) -> int | None:
        return int(self.fields[6]) if self.fields[6] else None

    def has_expired(self) -> bool:
        return (self.expiry() or float("inf")) <= time.time()

    def is_named(self, identifier: str) -> bool:
        return identifier in (self.fingerprint(), self.fields[4], self.fields[4][-8:])

    def is_trusted(self, level: str) -> bool:
        return self.fields[8] == TRUST[level][1] or (self.fields[8] in "-qe" and level in ("unknown", "expired"))

    def described(self) -> dict[str, Data]:
        expiry = self.expiry()
        found = {
            "keyid": self.fields[4],
            "uids": self.uids,
            "fingerprint": self.fingerprint(),
            **({"expires": day(expiry), "expired": self.has_expired()} if expiry else {}),
            "created": day(int(self.fields[5])),
            "keyLength": self.fields[2],
            "ownerTrust": _WORDS.get(self.fields[8], "Unknown"),
            "trust": _WORDS.get(self.fields[1], "Unknown"),
        }
        return {**found, "subkeys": [each.described() for each in self.subkeys]} if self.subkeys else found


def day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))


def identifier(text: str) -> str:
    if not re.fullmatch(
        r"[\dA-F]{8}|[\dA-F]{16}|[\dA-F]{40}|[\dA-F]{64}", plain := text.replace(" ", "").upper().removeprefix("0X")
    ):
        raise Error(f"{text} is not a key's ID or fingerprint", hint="give 16 or 40 hexadecimal digits, in quotes")
    return plain


def named(keys: Sequence[Key], text: str) -> Key | None:
    """A short ID is easy to forge, so one that two keys have names neither."""
    found = {key.fingerprint(): key for key in keys if key.is_named(identifier(text))}
    if len(found) > 1:
        raise Error(f"{text} is the ID of {len(found)} keys", hint=f"give one fingerprint: {', '.join(found)}")
    return next(iter(found.values()), None)


def trust_level(level: str | None) -> str:
    if level not in TRUST:
        raise Error(f"{level} is not a level of trust", hint=f"use {', '.join(TRUST)}")
    return str(level)


def listed(host: Host, ring: Keyring, *, secret: bool = False, validity: bool = False) -> list[Key]:
    """gpg makes the files that it lacks, so it is not asked where there are none. For `validity` it may write."""
    home, file = ring.home(host), ring.file(host)
    if not os.path.exists(file or os.path.join(home, "public-keys.d")):
        return []
    if not os.path.isdir(home):
        with _empty(host, ring) as other:
            return listed(host, other._replace(keyring=file), secret=secret)
    words = ["--with-colons", "--fixed-list-mode", "--with-fingerprint", "--with-fingerprint"]
    words += [] if validity else ["--no-auto-check-trustdb"]
    words += [] if os.path.exists(os.path.join(home, "trustdb.gpg")) else ["--trust-model=always"]
    reply = ring.run(host, [*words, "--list-secret-keys" if secret else "--list-keys"], harmless=True)
    return _parsed(reply.checked("list the keys"))


def held_in(host: Host, data: bytes) -> list[Key]:
    with _empty(host, Keyring()) as ring:
        words = ["--no-autostart", "--with-colons", "--with-fingerprint", "--import-options=show-only", "--import"]
        return _parsed(ring.run(host, words, data, harmless=True))


def selection(host: Host, data: bytes, names: Sequence[str]) -> bytes:
    """Return only the named public keys of a file."""
    with _empty(host, Keyring()) as ring:
        ring.run(host, ["--no-autostart", "--import"], data, harmless=True)
        return ring.run(host, ["--no-autostart", "--export", "--", *names], harmless=True).output


@contextmanager
def _empty(host: Host, ring: Keyring) -> Iterator[Keyring]:
    with ring.scratch(host) as folder:
        yield Keyring(ring.account(), folder)


def _parsed(reply: Reply) -> list[Key]:
    keys: list[Key] = []
    for fields in (line.split(":") for line in reply.output.decode(errors="replace").split("\n")):
        if fields[0] in ("pub", "sec"):
            keys.append(last := Key(fields, [], [], []))
        elif fields[0] in ("sub", "ssb") and keys:
            keys[-1].subkeys.append(last := Key(fields, [], [], []))
        elif fields[0] == "fpr" and keys:
            last.fingerprints.append(fields[9])
        elif fields[0] == "uid" and keys:
            keys[-1].uids.append(unescaped(fields[9]))
    return keys


def imported(reply: Reply) -> dict[str, bool]:
    """Return the fingerprints that gpg has taken, and whether each brought anything new."""
    found: dict[str, bool] = {}
    for reason, fingerprint, *_ in (words for words in reply.of("IMPORT_OK") if words[1:]):
        found[fingerprint] = found.get(fingerprint, False) or bool(int(reason) & 0b1111)
    return found


def receive(host: Host, ring: Keyring, server: str | None, names: Sequence[str], *, harmless: bool = False) -> Reply:
    words = ["--keyserver", server or KEYSERVER, "--recv-keys", "--", *map(identifier, names)]
    return ring.run(host, words, harmless=harmless)


def set_trust(host: Host, ring: Keyring, key: Key, level: str, *, harmless: bool = False) -> None:
    line = f"{key.fingerprint()}:{TRUST[level][0]}:\n".encode()
    ring.run(host, ["--import-ownertrust"], line, harmless=harmless).checked("set the trust")
    ring.run(host, ["--check-trustdb"], harmless=harmless)
