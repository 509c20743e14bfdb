"""The roles and features of Windows Server."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from natron.drivers import power
from natron.drivers.windows import restart
from natron.drivers.windows.powershell import Call, change, query
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.plan import Report


class Feature(NamedTuple):
    name: str
    title: str
    state: str  # Available, Installed, InstallPending, UninstallPending, or Removed with its files
    parts: list[str]

    @property
    def is_installed(self) -> bool:
        return self.state in ("Installed", "InstallPending")


def catalogue(host: Host) -> dict[str, Feature]:
    """Return the features by their names in lower case."""
    rows = query(host, "Name DisplayName InstallState SubFeatures", ("Get-WindowsFeature", {}))
    return {
        row["Name"].lower(): Feature(
            row["Name"], row["DisplayName"], row["InstallState"], row["SubFeatures"].replace(",", " ").split()
        )
        for row in rows
    }


def named(host: Host, names: Iterable[str], *, with_parts: bool = False) -> list[Feature]:
    known, found = host.fact(catalogue), []
    for name in names:
        if not (feature := known.get(name.lower())):
            raise Error(f"there is no feature {name}", hint=did_you_mean(name, [each.name for each in known.values()]))
        found += [feature, *named(host, feature.parts if with_parts else (), with_parts=True)]
    return found


def to_install(host: Host, names: Iterable[str], recurse: bool, exclude: Iterable[str]) -> list[str]:
    excluded = named(host, exclude, with_parts=True)
    return [each.name for each in named(host, names, with_parts=recurse) if not (each.is_installed or each in excluded)]


def to_remove(host: Host, names: Iterable[str], payload: bool) -> list[str]:
    return [each.name for each in named(host, names) if each.is_installed or (payload and each.state == "Available")]


def install(host: Host, names: list[str], source: str | None, may_restart: bool) -> Report:
    given = {"Name": names, "IncludeManagementTools": True, "Source": source}
    return _transaction(host, ("Install-WindowsFeature", given), may_restart)


def remove(host: Host, names: list[str], payload: bool, may_restart: bool) -> Report:
    return _transaction(host, ("Uninstall-WindowsFeature", {"Name": names, "Remove": payload or None}), may_restart)


def _transaction(host: Host, call: Call, may_restart: bool) -> Report:
    before = host.fact(catalogue)
    (result,) = change(host, call, fields="Success RestartNeeded ExitCode")
    host.changed()
    report = _moved(before, host.fact(catalogue))
    if result["RestartNeeded"] == "Yes":
        restart.note_required()
        if may_restart:
            power.shutdown(host, "-r", "/r", 1)  # the cmdlet's own restart would not let the run return
    if result["Success"] != "True":
        raise Error(f"{call[0]} failed: {result['ExitCode']}", report=report)
    return report


def _moved(before: Mapping[str, Feature], after: Mapping[str, Feature]) -> Report:
    pairs = ((before.get(key, new), new) for key, new in after.items())
    return {new.name: {"old": old.state, "new": new.state} for old, new in pairs if old.state != new.state}
