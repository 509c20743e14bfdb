"""The keys that apt trusts. Each is a file of its own, which needs neither apt-key nor, mostly, gpg."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from natron.drivers.repositories import is_true, write
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Plan
from natron.tree.fetch import fetch
from natron.util.data import Data

TRUSTED = "/etc/apt/trusted.gpg.d"
LAUNCHPAD = "https://api.launchpad.net/1.0/~{}/+archive/ubuntu/{}"
UBUNTU_KEYSERVER = "hkps://keyserver.ubuntu.com"
SHORTEST_ID = 8
PUBLIC_KEY_PACKETS = (0x98, 0x99, 0x9A, 0xC6)  # the first byte of one, by RFC 4880


class Wanted(NamedTuple):
    url: str = ""
    text: str = ""
    ids: tuple[str, ...] = ()
    server: str = ""
    ppa: str = ""

    @classmethod
    def of(cls, settings: Mapping[str, Data], ppa: str = "") -> Wanted | None:
        url, text, server = (str(settings.get(key) or "") for key in ("key_url", "key_text", "keyserver"))
        keyid = settings.get("keyid") or []
        ids = tuple(map(str, keyid if isinstance(keyid, list) else [keyid]))
        if sum(map(bool, (url, text, ids))) > 1:
            raise Error("only one of key_url, key_text and keyid may be given")
        if ids and not (server or ppa):
            raise Error("keyid needs a keyserver")
        allowed = settings.get("allow_insecure_key")
        is_local = bool(re.match(r"\w+://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/", url))
        if re.match("(?i)(http|ftp):", url) and not (is_local if allowed is None else is_true(allowed)):
            hint = "use https, or set `allow_insecure_key: true`"
            raise Error(f"anyone on the way could replace the key at {url}", hint=hint)
        return cls(url, text, ids, server, ppa) if url or text or ids or ppa else None

    def store(self, host: Host, path: str) -> None:
        data = Blob(path=fetch(host, self.url)).read() if self.url else self.text.encode() or self._received(host)
        binary = dearmor(data)
        if not binary or binary[0] not in PUBLIC_KEY_PACKETS:
            raise Error(f"{self.url or 'the key'} is not an OpenPGP public key")
        # apt tells the two forms apart by the file's name.
        write(host, path, Blob(binary if not path.endswith(".asc") else armor(binary) if data == binary else data))

    def _received(self, host: Host) -> bytes:
        import json
        import tempfile

        ids = self.ids
        if not ids:
            archive = Blob(path=fetch(host, LAUNCHPAD.format(*self.ppa.split("/", 1)))).text()
            ids = (json.loads(archive)["signing_key_fingerprint"],)
        with tempfile.TemporaryDirectory() as home:
            gpg = ["gpg", "--batch", "--homedir", home]
            host.run([*gpg, "--keyserver", self.server or UBUNTU_KEYSERVER, "--recv-keys", "--", *ids], timeout=120)
            return host.run([*gpg, "--armor", "--export", "--", *ids]).stdout.encode()


def dearmor(data: bytes) -> bytes:
    import base64

    blocks = re.findall(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", data, re.DOTALL)
    if not blocks:
        return data
    bodies = ([line.strip() for line in block.splitlines() if b":" not in line] for block in blocks)
    try:
        encoded = (b"".join(line for line in body if line[:1] != b"=") for body in bodies)
        return b"".join(base64.b64decode(each + b"==") for each in encoded)
    except ValueError:
        return b""


def armor(binary: bytes) -> bytes:
    import base64

    body = base64.encodebytes(binary)
    return b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n%s-----END PGP PUBLIC KEY BLOCK-----\n" % body


def plan_distrust(host: Host, keyid: str) -> Plan:
    """Remove the trusted files that hold this key and no other."""
    import tempfile

    wanted = keyid.upper().removeprefix("0X").replace(" ", "")
    if len(wanted) < SHORTEST_ID:
        raise Error(f"{keyid} is not the ID of a key", hint=f"give at least {SHORTEST_ID} hexadecimal digits")
    for path in (f"{TRUSTED}/{name}" for name in host.files.names(TRUSTED)):
        with tempfile.TemporaryDirectory() as home:
            shown = host.run(["gpg", "--homedir", home, "--with-colons", "--show-keys", path], check=False).stdout
        fingerprints = re.findall(r"(?m)^pub:.*\nfpr:+(\w+)", shown)
        if fingerprints and all(each.endswith(wanted) for each in fingerprints):
            yield Change(f"remove the key {path}", partial(host.files.remove, path), {"keyid": keyid}, (path,))
