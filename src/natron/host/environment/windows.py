"""What a login gets on Windows: the system's and the user's variables in the registry."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from natron.host import registry
from natron.host.environment.variables import Snapshot, Variables

KEYS = {
    "HKLM": registry.Key("HKLM", r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"),
    "HKCU": registry.Key("HKCU", "Environment"),
}
# Each step sees the variables of the earlier ones.
STEPS = [(hive, kind) for hive in KEYS for kind in ("REG_SZ", "REG_EXPAND_SZ")]


class WindowsLogin:
    def snapshot(self) -> Snapshot:
        return {
            f"{hive}/{value.kind}/{name.upper()}": value.data
            for hive, key in KEYS.items()
            for name, value in key.values().items()
            if name and isinstance(value.data, str)
        }

    def evaluate(self, then: Snapshot, now: Snapshot) -> Variables:
        return from_registry(then, os.environ)


def from_registry(snapshot: Snapshot, core: Mapping[str, str]) -> Variables:
    """`core` has what Windows itself defines, such as SystemRoot and USERPROFILE."""
    variables: Variables = {}
    for hive, kind in STEPS:
        prefix = f"{hive}/{kind}/"
        step = {key.removeprefix(prefix): value for key, value in snapshot.items() if key.startswith(prefix)}
        earlier = {**core, **variables}
        for name, value in step.items():
            if kind == "REG_EXPAND_SZ":
                value = expand(value, earlier, {other: step[other] for other in step if other != name})
            appended = name == "PATH" and hive == "HKCU" and name in variables
            variables[name] = f"{variables[name].rstrip(';')};{value}" if appended else value
    variables.pop("USERNAME", None)  # the system's key says SYSTEM, and the logon sets it last
    return variables


def expand(text: str, known: Mapping[str, str], nested: Mapping[str, str] = {}) -> str:
    """Replace each %NAME%. The values in `nested` may refer to others; a cycle or an unknown name stays as written."""

    def replace(match: re.Match[str]) -> str:
        name = match[1].upper()
        if name in nested:
            return expand(nested[name], known, {other: nested[other] for other in nested if other != name})
        return known.get(name, match[0])

    return re.sub(r"%([^%;]+)%", replace, text)


def store(hive: str, name: str, value: str | None) -> None:
    """Set or remove a variable for good, and tell running programs."""
    if value is not None:
        KEYS[hive].write(name, registry.Value(value, "REG_EXPAND_SZ" if "%" in value else "REG_SZ"))
    elif KEYS[hive].read(name):
        KEYS[hive].delete_value(name)
    registry.broadcast_change()
