"""macOS's preferences."""

from __future__ import annotations

from functools import partial

from natron.drivers.macos.defaults import Preference, as_xml, cast_value_to_vtype, combined, shown
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Plan, Undo
from natron.states.file.steps import assumed, change, missing_user
from natron.util.data import ABSENT, Data

__all__ = ["absent", "write"]


def write(
    host: Host,
    name: str,
    *,
    domain: str,
    value: Data,
    vtype: str | None = None,
    name_separator: str | None = None,
    user: str | None = None,
) -> Plan:
    """Keep a preference.

    vtype: string, data, int, float, bool, date, array or dict; by default the value's own. `array-add` and
        `dict-add` add to what is there.
    name_separator: What parts the name into nested keys and indexes.
    user: Whose preference it is.
    Example: {name: autohide, domain: com.apple.dock, value: true, user: ada}
    """
    preference, value = Preference.at(domain, name, name_separator, user), cast_value_to_vtype(host, value, vtype)
    if user and user_id(host, user) is None:
        yield missing_user(user)
        yield assumed(f"set {name} in {domain}")
        return
    old = preference.within(whole := preference.whole(host))
    wanted = as_xml(new := combined(old, value, vtype))
    if old is ABSENT or as_xml(old) != wanted:
        act = partial(preference.store, host, preference.replaced(whole, new))
        report = {"written": f"{domain} {name} is set to {shown(new)}"}
        yield change(f"set {name} in {domain}", act, report, undo=_undo(preference, whole))


def absent(host: Host, name: str, *, domain: str, user: str | None = None, name_separator: str | None = None) -> Plan:
    """Remove a preference.

    Example: {name: autohide, domain: com.apple.dock}
    """
    preference = Preference.at(domain, name, name_separator, user)
    if not (user and user_id(host, user) is None) and preference.within(whole := preference.whole(host)) is not ABSENT:
        act = partial(preference.store, host, preference.replaced(whole, ABSENT))
        report = {"absent": f"{domain} {name} is now absent"}
        yield change(f"remove {name} from {domain}", act, report, undo=_undo(preference, whole))


def _undo(preference: Preference, old: Data) -> Undo | None:
    aspect, place = f"{preference.domain} of {preference.user}", {"domain": preference.domain, "user": preference.user}
    if old is ABSENT:
        return Undo(preference.key, aspect, "macdefaults.absent", arguments=place)
    if shown(old) != old:  # the journal has no dates and no bytes
        return None
    return Undo(preference.key, aspect, "macdefaults.write", arguments={**place, "value": old})
