"""Merge the variables of a login with those that were inherited."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from natron.host.identity import Identity

Variables = dict[str, str]
Snapshot = dict[str, str]

SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def login_seed(account: Identity | None) -> Variables:
    """Return what a login has before any source is read."""
    path = {"PATH": ":".join(SYSTEM_FOLDERS)}
    if account is None:
        return path
    return {**path, "HOME": account.home, "USER": account.name, "LOGNAME": account.name, "SHELL": account.shell}


def merge(inherited: Mapping[str, str], before: Mapping[str, str], now: Mapping[str, str]) -> Variables:
    """An inherited value stays, unless the sources had the same one `before`: then it follows them."""
    chosen = {name: value for name, value in inherited.items() if before.get(name) != value}
    merged = {**now, **chosen}
    have, old, new = (folders(variables.get("PATH", "")) for variables in (inherited, before, now))
    dropped = {*map(folder_key, old)} - {*map(folder_key, new)} - {*SYSTEM_FOLDERS}
    if path := merge_folders([folder for folder in have if folder_key(folder) not in dropped], new):
        merged["PATH"] = os.pathsep.join(path)
    return merged


def merge_folders(have: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Add what is new in `wanted`. What it has before all system folders is searched first; the rest comes last."""
    known = {*map(folder_key, have)}
    system = (place for place, folder in enumerate(wanted) if folder in SYSTEM_FOLDERS or _is_system32(folder))
    lead = next(system, 0)
    front: list[str] = []
    back: list[str] = []
    for place, folder in enumerate(wanted):
        if folder_key(folder) not in known:
            known.add(folder_key(folder))
            (front if place < lead else back).append(folder)
    return [*front, *have, *back]


def folders(path: str) -> list[str]:
    return [folder for folder in path.split(os.pathsep) if folder]


def folder_key(folder: str) -> str:
    return os.path.normcase(os.path.normpath(folder))


def _is_system32(folder: str) -> bool:
    return folder_key(folder).endswith("\\system32")
