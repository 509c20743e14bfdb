"""Read and write values at addresses of the form `sdb://PROFILE/KEY`. What is read counts as a secret."""

from __future__ import annotations

from natron.drivers import sdb
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["delete", "get", "get_or_set_hash", "set_"]


def get(host: Host, uri: Data, strict: bool = False) -> Data:
    """Return the value at an address, or null if there is none. What is no address is returned as it is.

    strict: Fail on what is no address.
    Example: sdb://osenv/HOME
    """
    return sdb.get(host, uri, strict)


def set_(host: Host, uri: str, value: Data) -> Data:
    """Store a value.

    Example: sdb://vault/secret/app/password tulip
    """
    host.secrets.add(value)
    return sdb.call(host, "set", uri, value)


def delete(host: Host, uri: str) -> Data:
    """Delete a value.

    Example: sdb://cache/stale
    """
    return sdb.call(host, "delete", uri)


def get_or_set_hash(
    host: Host, uri: str, length: int = 8, chars: str = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)"
) -> Data:
    """Return the value at an address, after storing random text there if there is none.

    Example: sdb://vault/secret/app/password 32
    """
    from random import SystemRandom

    if (found := sdb.get(host, uri, strict=True)) is not None:
        return found
    if length < 1 or not chars:
        raise Error("the length must be at least 1, and chars must not be empty")
    if set_(host, uri, value := "".join(SystemRandom().choices(chars, k=length))) is False:
        raise Error(f"the driver did not store {uri}")
    return value
