"""known_hosts, and ssh-keyscan."""

from __future__ import annotations

import base64
import hmac
import os
from typing import NamedTuple

from natron.drivers.files.edits import ended, lines_of
from natron.drivers.ssh import keys
from natron.drivers.ssh.keys import KeyFile, has_fingerprint, key_type
from natron.drivers.words import filled
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


class Known(NamedTuple):
    hostname: str  # as the file has it: several names, or one that is hashed
    enc: str
    key: str

    @classmethod
    def parse(cls, line: str) -> Known | None:
        words = line.split()
        return cls(*words[:3]) if len(words) >= 3 and words[0][0] not in "#@" else None

    def is_for(self, address: str) -> bool:
        if not self.hostname.startswith("|1|"):
            return address in self.hostname.lower().split(",")
        try:
            return self.hostname == hashed_name(address, base64.b64decode(self.hostname.split("|")[2]))
        except ValueError:
            return False

    def described(self, algorithm: str | None) -> dict[str, Data]:
        return {**self._asdict(), "fingerprint": keys.fingerprint(self.key, algorithm)}


class Wanted(NamedTuple):
    """What a host's entry should be."""

    hostname: str
    fingerprint: str | None = None
    key: str | None = None
    port: int | None = None
    enc: str | None = None
    hash_known_hosts: bool = True
    timeout: int = 5
    fingerprint_hash_type: str | None = None

    def accepts(self, entry: Known) -> bool:
        if self.key:
            return entry.key == self.key
        if self.enc and entry.enc != key_type(self.enc):
            return False
        return not self.fingerprint or has_fingerprint(entry.key, self.fingerprint, self.fingerprint_hash_type)

    def present_in(self, file: KeyFile) -> list[Known]:
        return entries(file, address(self.hostname, self.port))

    def write(self, host: Host, file: KeyFile) -> dict[str, Data]:
        """Put the given key, or the host's own, in place of others of its type. Return the old and the new."""
        name = address(self.hostname, self.port)
        if self.key:
            new = [Known(name, key_type(self.enc, self.key), filled("a key", self.key))]
        else:
            offered = scan(host, self.hostname, self.enc, self.port, self.timeout)
            if not offered:
                raise Error(f"{name} sent no host key")
            if not (new := list(filter(self.accepts, offered))):
                raise Error(f"no key of {name} has the fingerprint {self.fingerprint}")
        old = [entry.described(self.fingerprint_hash_type) for entry in self.present_in(file)]
        lines = [f"{hashed_name(name) if self.hash_known_hosts else name} {entry.enc} {entry.key}\n" for entry in new]
        file.save(host, without(file, name, {entry.enc for entry in new}) + "".join(lines))
        described = [entry.described(self.fingerprint_hash_type) for entry in new]
        if self.key:
            port = {"port": self.port} if self.port else {}
            described = [{"hostname": self.hostname, "enc": new[0].enc, "key": self.key, **port}]
        return {"old": old or None, "new": described}


def load(host: Host, user: str | None, config: str | None) -> KeyFile:
    return KeyFile.load(host, user, config or (".ssh/known_hosts" if user else "/etc/ssh/ssh_known_hosts"))


def address(hostname: str, port: int | None) -> str:
    if hostname.split() != [hostname]:
        raise Error(f"{hostname!r} is not a host name")
    return hostname.lower() if port in (None, 22) else f"[{hostname.lower()}]:{port}"


def entries(file: KeyFile, name: str) -> list[Known]:
    return [entry for entry in map(Known.parse, file.document.text.split("\n")) if entry and entry.is_for(name)]


def without(file: KeyFile, name: str, types: set[str] | None = None) -> str:
    """Return the text without a host's keys. A line that names other hosts too stays for them."""
    lines = []
    for line in lines_of(ended(file.document.text)):
        entry = Known.parse(line)
        if not (entry and entry.is_for(name) and (types is None or entry.enc in types)):
            lines.append(line)
        elif "," in entry.hostname:
            others = ",".join(other for other in entry.hostname.split(",") if other.lower() != name)
            lines.append(line.replace(entry.hostname, others, 1))
    return "".join(lines)


def hashed_name(name: str, salt: bytes | None = None) -> str:
    salt = os.urandom(20) if salt is None else salt
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(hmac.digest(salt, name.encode(), 'sha1')).decode()}"


def scan(host: Host, hostname: str, enc: str | None, port: int | None, timeout: int) -> list[Known]:
    options = ["-T", str(timeout), "-p", str(port or 22), *(["-t", key_type(enc)] if enc else [])]
    lines = host.run(["ssh-keyscan", *options, "--", hostname], check=False).stdout.split("\n")
    return sorted(filter(None, map(Known.parse, lines)))
