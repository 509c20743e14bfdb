"""Hashes, signatures and base64."""

from __future__ import annotations

import base64

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.render.filters import digests, machine
from natron.util.data import Data

__all__ = """
    base64_b64decode base64_b64encode base64_decodefile base64_decodestring base64_encodefile base64_encodestring digest
    digest_file github_signature hmac_compute hmac_signature md5_digest sha256_digest sha512_digest
""".split()


def digest(host: Host, instr: Data, checksum: str = "md5") -> str:
    """Return the hash of a text.

    Example: hello sha256
    """
    return digests.digest(instr, checksum)


def digest_file(host: Host, infile: str, checksum: str = "md5") -> str:
    """Return the hash of a file.

    Example: /etc/hosts sha256
    """
    return machine.file_hashsum(host, infile, checksum)


def md5_digest(host: Host, instr: Data) -> str:
    """Return the MD5 hash of a text.

    Example: hello
    """
    return digests.digest(instr, "md5")


def sha256_digest(host: Host, instr: Data) -> str:
    """Return the SHA-256 hash of a text.

    Example: hello
    """
    return digests.digest(instr, "sha256")


def sha512_digest(host: Host, instr: Data) -> str:
    """Return the SHA-512 hash of a text.

    Example: hello
    """
    return digests.digest(instr, "sha512")


def base64_b64encode(host: Host, instr: Data) -> str:
    """Return a text in base64, on one line.

    Example: hello
    """
    return digests.base64_encode(instr)


def base64_b64decode(host: Host, instr: Data) -> str | bytes:
    """Return what a base64 text holds.

    Example: aGVsbG8h
    """
    return digests.base64_decode(instr)


base64_decodestring = base64_b64decode


def base64_encodestring(host: Host, instr: Data) -> str:
    """Return a text in base64, in lines of 76 characters.

    Example: hello
    """
    return base64.encodebytes(digests.as_bytes(instr)).decode()


def base64_encodefile(host: Host, fname: str) -> str:
    """Return a file in base64, in lines of 76 characters.

    Example: /etc/hosts
    """
    return base64_encodestring(host, machine.contents(host, fname).read())


def base64_decodefile(host: Host, instr: Data, outfile: str) -> bool:
    """Write what a base64 text holds to a file.

    Example: aGVsbG8h /tmp/greeting
    """
    host.files.replace(host.files.follow(outfile), Blob(digests.as_bytes(digests.base64_decode(instr))))
    return True


def hmac_compute(host: Host, string: Data, shared_secret: Data) -> str:
    """Return the HMAC-SHA256 of a text, in hexadecimal.

    Example: hello key
    """
    return digests.hmac_compute(string, shared_secret)


def hmac_signature(host: Host, string: Data, shared_secret: Data, challenge_hmac: Data) -> bool:
    """Say whether a base64 HMAC-SHA256 is that of a text.

    Example: hello key kwezuRXvtRcf8U2MtV+8x5jGwO8UVtZt7RpqpyOli3s=
    """
    return digests.hmac(string, shared_secret, challenge_hmac)


def github_signature(host: Host, string: Data, shared_secret: Data, challenge_hmac: str) -> bool:
    """Say whether a webhook's signature, written as ALGORITHM=HEX, is that of a text.

    Example: hello key challenge_hmac=sha1=b34ceac4516ff23a143e61d79d0fa7a4fbe5f266
    """
    from hmac import compare_digest

    algorithm, _, claimed = challenge_hmac.partition("=")
    if algorithm not in ("sha1", "sha256", "sha512"):
        raise Error("a signature starts with sha1=, sha256= or sha512=")
    return compare_digest(digests.signature(string, shared_secret, algorithm).hex().encode(), claimed.encode())
