"""Select hosts from rosters. Each kind of roster is a module here with `read(request, paths) -> Roster`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import NamedTuple

from natron.config.master import MasterOptions
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.match import Subject, matches
from natron.ssh.target import SETTINGS, Target, checked, mistyped
from natron.util.data import Data, merge

WITH_FILES = ("flat", "ansible", "sshconfig")
KINDS = (*WITH_FILES, "scan", "cache")
# The master's options that stand for a setting of every host.
_CONFIGURED = {f"ssh_{key}": key for key in ("user", "port", "passwd", "priv", "priv_passwd", "sudo", "sudo_user")}
_CONFIGURED.update({f"ssh_{key}": key for key in ("timeout", "identities_only", "remote_port_forwards")})
_CONFIGURED.update({key: key for key in ("ssh_options", "thin_dir", "ssh_pre_flight")})


class Request(NamedTuple):
    host: Host  # the controller, with the master's configuration
    target: str
    known_minions: Callable[[], Mapping[str, Mapping[str, Data]]]  # their grains by ID


class Roster(NamedTuple):
    hosts: Mapping[str, Mapping[str, Data]]  # the checked settings of each
    groups: Mapping[str, Sequence[str]] = {}
    grains: Mapping[str, Mapping[str, Data]] = {}  # only for matching
    matched: bool = False  # it holds what the target asked for, and no more


def sources(kinds: Sequence[str], files: Sequence[str]) -> dict[str, list[str]]:
    """Return the files of each kind. A kind may name its own, as in `ansible:hosts.ini`; `files` go to the others."""
    named = [kind.strip().partition(":")[::2] for each in kinds for kind in each.split(",")]
    for kind, path in named:
        if kind not in (WITH_FILES if path else KINDS):
            hint = did_you_mean(kind, KINDS) or f"the kinds are {', '.join(KINDS)}; the last two take no file"
            raise Error(f"{kind}{':' * bool(path)}{path} is not a roster", hint=hint)
    takers = [kind for kind, path in named if kind in WITH_FILES and not path]
    if files and len(takers) not in (1, len(files)):
        raise Error("it is unclear which roster each file is for", hint="write --roster KIND:FILE for each")
    found: dict[str, list[str]] = {kind: [] for kind, _ in named}
    for kind, path in [*named, *zip(takers * len(files), files)]:
        found[kind] += [path] * bool(path)
    return found


def select(request: Request, kind: str, chosen: Mapping[str, Sequence[str]], delimiter: str = ":") -> dict[str, Data]:
    """Return the settings of the hosts that match. A host that several rosters have is taken from the first."""
    rosters: list[Roster] = [import_module(f"{__name__}.{name}").read(request, paths) for name, paths in chosen.items()]
    groups: dict[str, list[str]] = {}
    for name, members in (group for roster in rosters for group in roster.groups.items()):
        groups.setdefault(name, []).extend(members)
    options, target = MasterOptions(request.host.options), request.target
    nodegroups = {name: [f"L@{','.join(members)},"] for name, members in groups.items()} | options.nodegroups
    for name, members in options.ssh_list_nodegroups.items():
        groups[name] = [*map(str, members)] if isinstance(members, list) else _names(str(members))
        nodegroups[name] = [f"L@{','.join(groups[name])},"]
    if kind == "nodegroup" and target in groups and target not in options.nodegroups:
        kind, names = "list", set(groups[target])
    else:
        names = set(_names(target)) if kind == "list" else set()
        for group in (group for roster in rosters for group in roster.groups if kind in ("glob", "pcre", "list")):
            if group in names if kind == "list" else matches(target, kind, Subject(group, {}, {})):
                names.update(groups[group])
    found: dict[str, Data] = {}
    seen: set[str] = set()
    for roster in rosters:
        for name, settings in roster.hosts.items():
            subject = Subject(name, {**roster.grains.get(name, {}), **settings.get("grains", {})}, {}, nodegroups)
            wanted = roster.matched or name in names or (kind != "list" and matches(target, kind, subject, delimiter))
            if wanted and name not in seen:
                found[name] = settings
            seen.add(name)
    if kind == "list" and (unknown := sorted(names - seen - groups.keys())) and not any(r.matched for r in rosters):
        found.update({name: {"problem": "It is in no roster"} for name in unknown})
    return found


def targets(host: Host, found: Mapping[str, Mapping[str, Data]], given: Mapping[str, Data]) -> list[Target]:
    """From weak to strong: the `ssh_*` options, the command line's `given`, `roster_defaults`, and a host's own."""
    options = MasterOptions(host.options)
    defaults = options.roster_defaults
    for key in defaults.keys() - SETTINGS.keys():
        if meant := mistyped(key):
            raise Error(f"{key} in roster_defaults is not a setting of a host", hint=meant)
        host.warn(f"{key} in roster_defaults is not supported, so it is ignored")
    layers = [{key: options.get(option) for option, key in _CONFIGURED.items()}, given, defaults]
    common: dict[str, Data] = {}
    for layer in layers:
        usable = {key: checked(key, value) for key, value in layer.items() if key in SETTINGS and value is not None}
        common = _laid_over(common, usable)
    return [Target.of(name, _laid_over(common, settings)) for name, settings in found.items()]


def _laid_over(lower: dict[str, Data], upper: Mapping[str, Data]) -> dict[str, Data]:
    ssh_options = [*upper.get("ssh_options", ()), *lower.get("ssh_options", ())]  # to OpenSSH, the first is strongest
    return {**merge(lower, dict(upper)), "ssh_options": ssh_options}


def _names(text: str) -> list[str]:
    return re.findall(r"[^,\s]+", text)
