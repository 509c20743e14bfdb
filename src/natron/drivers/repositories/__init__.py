"""Package repositories: apt's sources and keys, and the .repo files of dnf and zypper."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Protocol

from natron.drivers import packages
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Plan, Report
from natron.util.data import Data


class Repositories(Protocol):
    def listing(self) -> dict[str, Data]: ...

    def find(self, name: str, settings: Mapping[str, Data]) -> dict[str, Data]: ...

    def plan_present(self, name: str, settings: Mapping[str, Data]) -> Plan: ...

    def plan_absent(self, name: str, settings: Mapping[str, Data]) -> Plan: ...


def repositories(host: Host) -> Repositories:
    manager = packages.choose(host)
    if manager.name == "apt":
        from natron.drivers.repositories.apt import AptRepositories

        return AptRepositories(host)
    if manager.name in ("dnf", "zypper"):
        from natron.drivers.repositories.rpm import RpmRepositories

        return RpmRepositories(host, "/etc/yum.repos.d" if manager.name == "dnf" else "/etc/zypp/repos.d")
    raise manager.lacks("have its repositories managed with pkgrepo")


def rewriting(host: Host, summary: str, texts: Mapping[str, str | None], expected: Report, report: Report) -> Change:
    """Return the change that gives files new texts; None removes one. The next install refreshes the indexes."""

    def action() -> Report:
        for path, text in texts.items():
            if text is None:
                host.files.remove(path)
            else:
                write(host, path, Blob.of(text), private=host.secrets.found_in(text))
        packages.choose(host).sources_changed()
        return report

    return Change(summary, action, expected, tuple(texts))


def write(host: Host, path: str, contents: Blob, *, private: bool = False) -> None:
    mode = None if host.files.exists(path) else 0o600 if private else 0o644
    host.files.make_folders(os.path.dirname(path))
    host.files.replace(host.files.follow(path), contents, mode=mode)


def is_true(value: Data) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def wants_disabled(settings: Mapping[str, Data]) -> bool:
    enabled = settings.get("enabled")
    return is_true(settings.get("disabled")) or (enabled is not None and not is_true(enabled))
