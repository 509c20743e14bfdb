"""macOS's preferences."""

from __future__ import annotations

from natron.drivers.macos.defaults import Preference, cast_value_to_vtype, combined, shown
from natron.host import Host
from natron.util.data import ABSENT, Data

__all__ = ["cast_value_to_vtype", "delete", "read", "write"]


def read(host: Host, domain: str, key: str, user: str | None = None, key_separator: str | None = None) -> Data:
    """Return a preference, or null.

    key_separator: What parts `key` into nested keys and indexes.
    Example: com.apple.dock autohide
    """
    preference = Preference.at(domain, key, key_separator, user)
    return shown(preference.within(preference.whole(host)))


def write(
    host: Host,
    domain: str,
    key: str,
    value: Data,
    vtype: str | None = None,
    user: str | None = None,
    key_separator: str | None = None,
    dict_merge: bool = False,
    array_add: bool = False,
    type: str | None = None,
) -> bool:
    """Set a preference.

    vtype, type: As for the state.
    dict_merge, array_add: Add to the present value.
    Example: com.apple.dock autohide True
    """
    vtype = "dict-add" if dict_merge else "array-add" if array_add else vtype or type
    preference = Preference.at(domain, key, key_separator, user)
    whole = preference.whole(host)
    new = combined(preference.within(whole), cast_value_to_vtype(host, value, vtype), vtype)
    preference.store(host, preference.replaced(whole, new))
    return True


def delete(host: Host, domain: str, key: str, user: str | None = None, key_separator: str | None = None) -> bool:
    """Remove a preference, and return whether it was there.

    Example: com.apple.dock autohide
    """
    preference = Preference.at(domain, key, key_separator, user)
    if found := preference.within(whole := preference.whole(host)) is not ABSENT:
        preference.store(host, preference.replaced(whole, ABSENT))
    return found
