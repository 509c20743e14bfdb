"""Encrypt and decrypt with NaCl, as for the `nacl` renderer. They need `natron[crypto]`."""

from __future__ import annotations

import base64
import os

from natron.drivers.files.private import write_output
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.render.nacl import Keys, library
from natron.tree import fetch
from natron.util.data import Data

__all__ = [
    "dec",
    "dec_file",
    "enc",
    "enc_file",
    "keygen",
    "sealedbox_decrypt",
    "sealedbox_encrypt",
    "secretbox_decrypt",
    "secretbox_encrypt",
]


def keygen(host: Host, sk_file: str | None = None, pk_file: str | None = None) -> Data:
    """Make a pair of keys, and return or write it. If `sk_file` exists, write its public key. None is overwritten.

    pk_file: By default `sk_file` with `.pub`.
    Example: sk_file=/etc/salt/pki/master/nacl
    """
    if pk_file and not sk_file:
        raise Error("pk_file needs sk_file")
    kind, exists = library().public.PrivateKey, bool(sk_file and host.files.exists(sk_file))
    key = kind(Keys(sk_file=sk_file).secret(host)) if exists else kind.generate()
    secret, public = (base64.b64encode(bytes(each)) for each in (key, key.public_key))
    if not sk_file:
        host.secrets.add(secret)
        return {"sk": secret.decode(), "pk": public.decode()}
    if host.files.exists(pk_file := pk_file or f"{sk_file}.pub"):
        raise Error(f"{pk_file} exists already")
    if not exists:
        host.files.make_folders(os.path.dirname(os.path.abspath(sk_file)))
        write_output(host, sk_file, secret, private=True)
    write_output(host, pk_file, public)
    return f"saved pk_file: {pk_file}" if exists else f"saved sk_file:{sk_file}  pk_file: {pk_file}"


def enc(host: Host, data: Data, *, keys: Keys) -> str:
    """Encrypt text. In a pillar file, write the result as `NACL[...]`.

    Example: tulip
    """
    if not isinstance(data, (str, bytes)):
        raise Error("only text can be encrypted", hint="""quote what YAML would read as another value: '"0123"'""")
    host.secrets.add(data)
    return keys.close(host, data if isinstance(data, bytes) else Blob.of(data).read())


def dec(host: Host, data: str, *, keys: Keys) -> str | bytes:
    """Decrypt what `nacl.enc` has returned.

    Example: data=fqzkvg==
    """
    return keys.open(host, data)


def enc_file(host: Host, name: str, out: str | None = None, *, keys: Keys) -> str:
    """Encrypt a file or URL, and return the result or write it to the new file `out`.

    Example: /root/id_rsa
    """
    text = keys.close(host, _read(host, name).read())
    return _write(host, out, text, private=False) if out else text


def dec_file(host: Host, name: str, out: str | None = None, *, keys: Keys) -> str | bytes:
    """Decrypt a file or URL, and return the result or write it to the new file `out`, which is closed to others.

    Example: salt://keys/id_rsa.nacl out=/root/id_rsa
    """
    opened = keys.open(host, _read(host, name).text())
    return _write(host, out, opened, private=True) if out else opened


def _read(host: Host, name: str) -> Blob:
    return host.files.blob(name) or Blob(path=fetch.fetch(host, name))


def _write(host: Host, path: str, data: str | bytes, *, private: bool) -> str:
    if host.files.exists(path):
        raise Error(f"{path} exists already")
    write_output(host, path, data if isinstance(data, bytes) else data.encode(), private=private)
    return f"Wrote: {path}"


def sealedbox_encrypt(host: Host, data: Data, *, keys: Keys) -> str:
    """Encrypt text with the public key.

    Example: tulip
    """
    return enc(host, data, keys=keys._replace(box_type="sealedbox"))


def sealedbox_decrypt(host: Host, data: str, *, keys: Keys) -> str | bytes:
    """Decrypt what the public key has encrypted.

    Example: data=fqzkvg==
    """
    return keys._replace(box_type="sealedbox").open(host, data)


def secretbox_encrypt(host: Host, data: Data, *, keys: Keys) -> str:
    """Encrypt text with the secret key.

    Example: tulip
    """
    return enc(host, data, keys=keys._replace(box_type="secretbox"))


def secretbox_decrypt(host: Host, data: str, *, keys: Keys) -> str | bytes:
    """Decrypt what the secret key has encrypted.

    Example: data=fqzkvg==
    """
    return keys._replace(box_type="secretbox").open(host, data)
