"""Passwords and their ageing on Linux. `root` names the folder of another system, such as an image."""

from __future__ import annotations

from natron.drivers.accounts.linux import AGEING, shadow_database
from natron.drivers.accounts.passwords import hash_password
from natron.errors import false_on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = """
    default_hash del_password gen_password info list_users lock_password set_date set_expire set_inactdays set_maxdays
    set_mindays set_password set_warndays unlock_password
""".split()


def info(host: Host, name: str, root: str | None = None) -> dict[str, Data]:
    """Return an account's password hash and ageing; all empty if it does not exist.

    Example: ada
    """
    return shadow_database(host, root).shadow().get(name) or dict.fromkeys(["name", "passwd", *AGEING], "")


def list_users(host: Host, root: str | None = None) -> list[str]:
    """Return the accounts in the shadow file.

    Example: root=/srv/image
    """
    return sorted(shadow_database(host, root).shadow())


def default_hash(host: Host) -> str:
    """Return the hash of an account that has no password set."""
    return "!"


def gen_password(host: Host, password: str, crypt_salt: str | None = None, algorithm: str = "sha512") -> str:
    """Return a password's hash, by sha512, sha256, blowfish, md5 or crypt.

    Example: 'correct horse'
    """
    return hash_password(password, crypt_salt, algorithm)


@false_on_failure
def set_password(host: Host, name: str, password: str, *, root: str | None = None, **ignored: Data) -> bool:
    """Set an account's password hash.

    Example: ada '$6$salt$hash'
    """
    host.secrets.add(password)
    shadow_database(host, root).set_password(name, password)
    return True


@false_on_failure
def del_password(host: Host, name: str, root: str | None = None) -> bool:
    """Let an account log in with no password.

    Example: ada
    """
    return set_password(host, name, "", root=root)


@false_on_failure
def lock_password(host: Host, name: str, root: str | None = None) -> bool:
    """Lock an account's password.

    Example: ada
    """
    hashed = info(host, name, root)["passwd"]
    return hashed.startswith("!") or set_password(host, name, f"!{hashed}", root=root)


@false_on_failure
def unlock_password(host: Host, name: str, root: str | None = None) -> bool:
    """Unlock an account's password. One that has none stays locked.

    Example: ada
    """
    hashed = info(host, name, root)["passwd"].lstrip("!")
    return bool(hashed) and set_password(host, name, hashed, root=root)


@false_on_failure
def set_date(host: Host, name: str, date: Data, root: str | None = None) -> bool:
    """Set the day of the last password change, counted from 1970.

    Example: ada 0
    """
    return _set(host, name, root, lstchg=date)


@false_on_failure
def set_expire(host: Host, name: str, expire: Data, root: str | None = None) -> bool:
    """Set the day on which an account ends, counted from 1970; -1 for never.

    Example: ada -1
    """
    return _set(host, name, root, expire=expire)


@false_on_failure
def set_mindays(host: Host, name: str, mindays: int, root: str | None = None) -> bool:
    """Set the fewest days between password changes.

    Example: ada 1
    """
    return _set(host, name, root, min=mindays)


@false_on_failure
def set_maxdays(host: Host, name: str, maxdays: int, root: str | None = None) -> bool:
    """Set the most days between password changes.

    Example: ada 90
    """
    return _set(host, name, root, max=maxdays)


@false_on_failure
def set_warndays(host: Host, name: str, warndays: int, root: str | None = None) -> bool:
    """Set the days of warning before a password expires.

    Example: ada 7
    """
    return _set(host, name, root, warn=warndays)


@false_on_failure
def set_inactdays(host: Host, name: str, inactdays: int, root: str | None = None) -> bool:
    """Set the days for which an expired password still works.

    Example: ada 7
    """
    return _set(host, name, root, inact=inactdays)


def _set(host: Host, name: str, root: str | None, **days: int) -> bool:
    shadow_database(host, root).set_ageing(name, days)
    return True
