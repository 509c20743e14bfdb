"""macOS's keychains, through `security`. Passwords reach it, and openssl, on standard input."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.drivers.words import operand
from natron.errors import Error
from natron.host import Host

SYSTEM = "/Library/Keychains/System.keychain"
_DOMAINS = ("user", "system", "common", "dynamic")


class Certificate(NamedTuple):
    digest: str  # SHA-1, by which `security` finds it
    name: str


def in_archive(host: Host, path: str, password: str, legacy: bool = False) -> Certificate:
    """Return the certificate of a PKCS #12 file that goes with its key; or else its first."""
    import base64
    import hashlib

    host.secrets.add(password)
    words = ["openssl", "pkcs12", "-in", path, "-passin", "stdin", "-nokeys"]
    done = host.run([*words, *["-legacy"] * legacy], stdin=f"{password}\n", check=False, harmless=True)
    if done.retcode and "unsupported" in done.stderr and not legacy:  # OpenSSL 3, and the ciphers of older files
        return in_archive(host, path, password, legacy=True)
    bags = re.findall(r"(?s)(.*?)-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", done.stdout)
    if done.retcode or not bags:
        raise Error(f"no certificate can be read from {path}: {done.stderr.strip()}")
    head, body = next((bag for bag in bags if "localKeyID" in bag[0]), bags[0])
    name = re.search(r"friendlyName: (.*)", head) or re.search(r"subject=.*\bCN ?= ?([^,/\n]+)", head)
    digest = hashlib.sha1(base64.b64decode(body), usedforsecurity=False).hexdigest().upper()
    return Certificate(digest, name[1].strip() if name else "")


def certificates(host: Host, keychain: str) -> list[Certificate]:
    text = host.run(["security", "find-certificate", "-a", "-Z", operand(keychain)], harmless=True).stdout
    blocks = re.findall(r"(?ms)^SHA-1 hash: (\w+)(.*?)(?=^SHA-1 hash: |\Z)", text)
    return [Certificate(digest, _label(block)) for digest, block in blocks]


def _label(block: str) -> str:
    found = re.search(r'"labl"<blob>=(?:0x(\w+)|"(.*)")', block)
    return "" if not found else bytes.fromhex(found[1]).decode(errors="replace") if found[1] else found[2]


def _privately(host: Host, *words: str) -> None:
    if any("\n" in word for word in words):
        raise Error("a password or a path for `security` cannot hold a line break")
    line = " ".join('"{}"'.format(re.sub(r'(["\\])', r"\\\1", word)) for word in words)
    done = host.run(["security", "-i"], stdin=f"{line}\n", label=f"security {words[0]}")
    if re.search(r"returned -?[1-9]", done.stderr):
        raise Error(f"security {words[0]} failed: {done.stderr.strip()}")


def unlock_keychain(host: Host, keychain: str, password: str) -> bool:
    """Unlock a keychain.

    Example: /Users/ada/Library/Keychains/login.keychain tulip
    """
    host.secrets.add(password)
    _privately(host, "unlock-keychain", "-p", password, operand(keychain))
    return True


def install(
    host: Host,
    cert: str,
    password: str,
    keychain: str = SYSTEM,
    allow_any: bool = False,
    keychain_password: str | None = None,
) -> bool:
    """Import a PKCS #12 file.

    allow_any: Let every application use its key without asking.
    keychain_password: Unlock the keychain first.
    Example: /var/root/signing.p12 tulip
    """
    wanted = in_archive(host, cert, password)
    if keychain_password is not None:
        unlock_keychain(host, keychain, keychain_password)
    _privately(host, "import", operand(cert), "-f", "pkcs12", "-P", password, "-k", keychain, *["-A"] * allow_any)
    if wanted.digest not in dict(certificates(host, keychain)):
        raise Error(f"{cert} is not in {keychain} after its import")
    return True


def remove(host: Host, going: list[Certificate], keychain: str, keychain_password: str | None) -> None:
    if keychain_password is not None:
        unlock_keychain(host, keychain, keychain_password)
    for each in going:
        host.run(["security", "delete-certificate", "-Z", each.digest, operand(keychain)])


def _default(domain: str) -> list[str]:
    if domain not in _DOMAINS:
        raise Error(f"domain must be one of {', '.join(_DOMAINS)}")
    return ["security", "default-keychain", "-d", domain]


def get_default_keychain(host: Host, user: str | None = None, domain: str = "user") -> str:
    """Return the default keychain, or ""."""
    return host.run(_default(domain), user=user, check=False, harmless=True).stdout.strip().strip('"')


def set_default_keychain(host: Host, keychain: str, domain: str = "user", user: str | None = None) -> bool:
    """Set the default keychain.

    Example: /Users/ada/Library/Keychains/build.keychain user=ada
    """
    host.run([*_default(domain), "-s", operand(keychain)], user=user)
    return True
