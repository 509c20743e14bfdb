"""NaCl boxes in base64, and the renderer that opens each `NACL[...]` in any data."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_CIPHERTEXT = re.compile(r"NACL\[([^\]]*)\]")
_KEY_BYTES = 32


class Keys(NamedTuple):
    """The keys, over those of the option `nacl.config`.

    box_type: sealedbox, the default, which the public key closes; or secretbox, which needs the secret key for both.
    sk, pk: The secret and the public key, in base64.
    sk_file, pk_file: Their files; by default pki/master/nacl and nacl.pub in the configuration folder.
    """

    box_type: str | None = None
    sk: str | None = None
    sk_file: str | None = None
    pk: str | None = None
    pk_file: str | None = None

    def close(self, host: Host, data: bytes) -> str:
        return base64.b64encode(self._box(host, opens=False).encrypt(data)).decode()

    def open(self, host: Host, text: str) -> str | bytes:
        box = self._box(host, opens=True)
        try:
            data: bytes = box.decrypt(base64.b64decode(text))
        except (ValueError, library().exceptions.CryptoError):
            raise Error("cannot decrypt a NaCl box: it is damaged, of the other box_type, or for another key") from None
        host.secrets.add(data)
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data

    def secret(self, host: Host) -> bytes:
        return self._key(host, "sk", "nacl")

    def _box(self, host: Host, *, opens: bool) -> Data:
        nacl, kind = library(), self.box_type or _configured(host).get("box_type") or "sealedbox"
        if kind == "secretbox":
            return nacl.secret.SecretBox(self.secret(host))
        if kind != "sealedbox":
            raise Error(f"{kind} is not a box_type", hint="use sealedbox or secretbox")
        key = (
            nacl.public.PrivateKey(self.secret(host))
            if opens
            else nacl.public.PublicKey(self._key(host, "pk", "nacl.pub"))
        )
        return nacl.public.SealedBox(key)

    def _key(self, host: Host, word: str, default: str) -> bytes:
        given: Mapping[str, Data] = self._asdict()
        source = given if given[word] or given[f"{word}_file"] else _configured(host)
        path = source.get(f"{word}_file") or host.options.config_path(f"pki/master/{default}")
        own = source.get(word) if source.get(word) != "None" else None
        if not (text := own or host.files.text(path)):
            raise Error(f"there is no NaCl key in {path}", hint=f"give {word} or {word}_file, or see nacl.keygen")
        host.secrets.add(text if word == "sk" else None)
        try:
            key = base64.b64decode(str(text).removeprefix("\ufeff"))
        except ValueError:
            key = b""
        if len(key) != _KEY_BYTES:
            raise Error(f"{word if own else path} is not a key of {_KEY_BYTES} bytes in base64")
        return key


def _configured(host: Host) -> Mapping[str, Data]:
    is_runner = host.options["__cli"] == "salt-run"  # which must work while the pillar does not compile
    found: Data = host.options.get("nacl.config") or ({} if is_runner else host.pillar.get("nacl.config"))
    return found or {}


def library() -> Data:
    try:
        for part in ("exceptions", "public", "secret"):
            import_module(f"nacl.{part}")
    except ImportError:
        hint = "install it for the Python that runs natron here: pip install 'natron[crypto]'"
        raise Error("NaCl boxes need the Python package PyNaCl", hint=hint) from None
    return import_module("nacl")


def decrypt(host: Host, data: Data) -> Data:
    if isinstance(data, dict):
        return type(data)((key, decrypt(host, value)) for key, value in data.items())
    if isinstance(data, list):
        return [decrypt(host, item) for item in data]
    if not isinstance(data, str):
        return data
    if whole := _CIPHERTEXT.fullmatch(data.strip()):
        return _open(host, whole[1])
    return _CIPHERTEXT.sub(lambda found: _as_text(_open(host, found[1])), data)


def _open(host: Host, text: str) -> str | bytes:
    return host.sharing.decrypt(text, None, lambda: Keys().open(host, text))


def _as_text(opened: str | bytes) -> str:
    return opened if isinstance(opened, str) else opened.decode(errors="surrogateescape")
