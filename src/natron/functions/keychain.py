"""macOS's keychains."""

from __future__ import annotations

from natron.drivers.macos import keychain as driver
from natron.drivers.macos.keychain import SYSTEM, get_default_keychain, install, set_default_keychain, unlock_keychain
from natron.errors import Error
from natron.host import Host

__all__ = ["get_default_keychain", "get_friendly_name", "get_hash", "install", "list_certs", "set_default_keychain"]
__all__ += ["uninstall", "unlock_keychain"]


def list_certs(host: Host, keychain: str = SYSTEM) -> list[str]:
    """Return the names of a keychain's certificates."""
    return [each.name for each in driver.certificates(host, keychain)]


def uninstall(host: Host, cert_name: str, keychain: str = SYSTEM, keychain_password: str | None = None) -> bool:
    """Remove the certificates that have exactly this name.

    Example: "Example signing"
    """
    if not (going := [each for each in driver.certificates(host, keychain) if each.name == cert_name]):
        raise Error(f"{keychain} has no certificate {cert_name}")
    driver.remove(host, going, keychain, keychain_password)
    return True


def get_friendly_name(host: Host, cert: str, password: str, legacy: bool = False) -> str:
    """Return the name of the certificate in a PKCS #12 file.

    legacy: Allow old ciphers at once, and not only when they turn out to be needed.
    Example: /var/root/signing.p12 tulip
    """
    return driver.in_archive(host, cert, password, legacy).name


def get_hash(host: Host, name: str, password: str | None = None) -> str | bool:
    """Return the SHA-1 digest of the certificate in a .p12 file, or of one in the system's keychain; or false.

    Example: /var/root/signing.p12 tulip
    """
    if name.endswith(".p12"):
        return driver.in_archive(host, name, password or "").digest
    return next((each.digest for each in driver.certificates(host, SYSTEM) if each.name == name), False)
