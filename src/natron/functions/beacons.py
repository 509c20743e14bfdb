"""The minion's beacons. A change lasts until the minion next starts, unless `beacons.save` keeps it."""

from __future__ import annotations

from collections.abc import Mapping

from natron import beacons, saltyaml
from natron.beacons.editing import checked, configured, switched
from natron.functions.saltutil.refreshing import list_extmods
from natron.host import Host
from natron.schedule.stored import ALL, Stored, answer
from natron.util.data import Data

__all__ = """
    add delete disable disable_beacon enable enable_beacon list_ list_available modify reset save
""".split()
Answer = dict[str, Data]


def list_(host: Host, return_yaml: bool = True, include_pillar: bool = True, include_opts: bool = True) -> Data:
    """Return the beacons' configuration.

    Example: return_yaml=False
    """
    stored = Stored(host, "beacons")
    found = {**(stored.given() if include_pillar else {}), **(stored.own() if include_opts else {})}
    return _shown(found, return_yaml)


def list_available(host: Host, return_yaml: bool = True) -> Data:
    """Return the names of the built-in beacons and of the tree's own."""
    custom = list_extmods(host).get("beacons", ())
    return _shown(sorted({*beacons.BUILT_IN, *custom}), return_yaml)


def add(host: Host, name: str, beacon_data: Data, test: bool = False) -> Answer:
    """Add a beacon, unless there is one of that name.

    Example: memusage '[{percent: 90%}]'
    """
    if name in configured(host):
        return answer(f"There is a beacon {name} already")
    return _change(host, {name: checked(host, name, beacon_data)}, test)


def modify(host: Host, name: str, beacon_data: Data, test: bool = False) -> Answer:
    """Replace a beacon's configuration.

    Example: memusage '[{percent: 95%}]'
    """
    if (old := configured(host).get(name)) is None:
        return _absent(name)
    new = checked(host, name, beacon_data)
    return {**_change(host, {name: new}, test), "changes": {} if test or old == new else {"old": old, "new": new}}


def delete(host: Host, name: str, test: bool = False) -> Answer:
    """Delete a beacon.

    Example: memusage
    """
    return _change(host, {name: None}, test)


def reset(host: Host, test: bool = False) -> Answer:
    """Delete all beacons but those of the pillar."""
    return _change(host, dict.fromkeys(Stored(host, "beacons").own()), test)


def enable(host: Host, test: bool = False) -> Answer:
    """Let the beacons run again."""
    return _change(host, {ALL: True}, test)


def disable(host: Host, test: bool = False) -> Answer:
    """Keep all beacons from running, those of the pillar too."""
    return _change(host, {ALL: False}, test)


def enable_beacon(host: Host, name: str, test: bool = False) -> Answer:
    """Let a disabled beacon run again.

    Example: memusage
    """
    entry = configured(host).get(name)
    return _absent(name) if entry is None else _change(host, {name: switched(entry, True)}, test)


def disable_beacon(host: Host, name: str, test: bool = False) -> Answer:
    """Keep a beacon from running.

    Example: memusage
    """
    entry = configured(host).get(name)
    return _absent(name) if entry is None else _change(host, {name: switched(entry, False)}, test)


def save(host: Host) -> Answer:
    """Keep the changes to the beacons past a restart."""
    (changes := Stored(host, "beacons").changes).save()
    return answer(f"Saved the beacons to {changes.path}")


def _change(host: Host, entries: Mapping[str, Data], test: bool) -> Answer:
    stored = Stored(host, "beacons")
    for name in entries:
        stored.refuse_given(name)
    if not test:
        stored.change(entries, save=False)
    return answer("Would change the beacons" if test else "Changed the beacons")


def _shown(value: Data, as_yaml: bool) -> Data:
    return saltyaml.dump({"beacons": value}, default_flow_style=False) if as_yaml else value


def _absent(name: str) -> Answer:
    return answer(f"There is no beacon {name}", False)
