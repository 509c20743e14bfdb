"""Salt's roster file: hosts and their settings, rendered like an SLS file."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from natron import render, saltyaml
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.ssh.rosters import Request, Roster
from natron.ssh.target import SETTINGS, checked, mistyped
from natron.util.data import Data, kind_of

_SECRETS = ("passwd", "priv_passwd", "sudo_passwd")


def read(request: Request, paths: Sequence[str]) -> Roster:
    hosts: dict[str, Data] = {}
    for path in paths or [default_file(request.host)]:
        try:
            hosts = _read_file(request.host, path) | hosts
        except Error as error:
            if error.where and "pass" in f"{error.where.text} {error.hint}".lower():
                error.where, error.hint = error.where._replace(text=""), "quote a password, in single quotes"
            raise
    return Roster(hosts)


def default_file(host: Host) -> str:
    return host.options.config_path("roster")


def add(host: Host, path: str, name: str, settings: Mapping[str, Data]) -> None:
    text = host.files.text(path) or ""
    entry = saltyaml.dump({name: dict(settings)}, default_flow_style=False)
    text += "\n" * (not text.endswith("\n") and bool(text)) + entry
    host.files.make_folders(os.path.dirname(os.path.abspath(path)))
    host.files.replace(host.files.follow(path), Blob.of(text), mode=None if host.files.exists(path) else 0o600)


def _read_file(host: Host, path: str) -> dict[str, Data]:
    if not os.path.exists(path):
        raise Error(f"there is no roster {path}", hint="name one with --roster-file, or reach a host as USER@HOST")
    document = render.document(host, render.Source(path, host.tree, "base"))
    if not isinstance(document.data, Mapping):
        hint = "write `NAME: {host: ADDRESS}`; for an inventory, pass --roster ansible"
        raise Error(f"a roster is a mapping of hosts, not {kind_of(document.data)}", hint=hint, where=Where(path))
    hosts = {}
    for name, entry in document.data.items():
        if isinstance(name, bool) or not isinstance(name, (str, int)):
            raise Error(f"a host's name reads as {kind_of(name)}", hint="quote it", where=document.locate([name]))
        if isinstance(entry, (list, bool)):
            hint = "write its settings as `key: value` lines, without dashes"
            raise Error(f"the entry of {name} is {kind_of(entry)}", hint=hint, where=document.locate([name]))
        given = entry if isinstance(entry, Mapping) else {"host": entry}
        hosts[str(name)] = _settings(host, document, name, given)
    return hosts


def _settings(host: Host, document: render.Document, name: Data, given: Mapping[Data, Data]) -> dict[str, Data]:
    settings = {}
    for key, value in given.items():
        if key not in SETTINGS:
            hint = "for an inventory, pass --roster ansible" if key in ("hosts", "children") else None
            where = document.locate([name, key])._replace(text="")
            if not hint and (meant := mistyped(key)):
                # Without it, the job would run on another host or as another user.
                raise Error(f"{key} is not a setting of a host", hint=meant, where=where)
            host.warn(Error(f"{key} is not a setting of a host, so it is ignored", hint=hint, where=where))
        elif value is not None:
            try:
                settings[key] = checked(key, value)
                if key in _SECRETS and not isinstance(value, str):
                    _check_spelling(key, settings[key], document.locate([name, key]))
            except Error as error:
                error.where = document.locate([name, key])
                raise
    return settings


def _check_spelling(key: str, value: str, where: Where) -> None:
    if not re.search(rf"{key}\s*:\s*{re.escape(value)}(?![\w.])", where.text):
        raise Error(f"{key} reads as a number, which changes it")
