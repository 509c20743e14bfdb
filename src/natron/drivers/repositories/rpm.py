"""The .repo files of dnf and zypper. An edit keeps all other lines as they are."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from natron.arguments.values import items
from natron.drivers import packages
from natron.drivers.repositories import is_true, rewriting, wants_disabled
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Plan
from natron.util.data import Data, as_list

ADDRESSES = ("baseurl", "mirrorlist", "metalink")
FOR_APT = "file dist comps architectures clean_file ppa ppa_auth key_url key_text keyid keyserver aptkey consolidate"
NOT_KEYS = "humanname human_name disabled comments copr gpgautoimport refresh refresh_db"
_SECTION = r"(?m)^(\[([^\]\n]+)\].*\n(?:(?:[ \t]*(?:[#;].*)?\n)*(?!\[)[ \t]*[^\s#;].*\n)*)"
COPR = "https://download.copr.fedorainfracloud.org/results/{}/"


class Section(NamedTuple):
    file: str
    text: str  # from its header to its last key; the comments below that are about the next

    def values(self) -> dict[str, str]:
        pairs = re.findall(r"(?m)^([\w.-]+)[ \t]*=(.*(?:\n[ \t]+\S.*)*)", self.text)
        return {key: " ".join(value.split()) for key, value in pairs}


class RpmRepositories:
    def __init__(self, host: Host, folder: str) -> None:
        self._host = host
        self._folder = folder

    def listing(self) -> dict[str, Data]:
        return {name: {**section.values(), "file": section.file} for name, section in self._sections().items()}

    def find(self, name: str, settings: Mapping[str, Data]) -> dict[str, Data]:
        return dict(self.listing().get(_identifier(name, settings), {}))

    def plan_present(self, name: str, settings: Mapping[str, Data]) -> Plan:
        name, wanted = _identifier(name, settings), self._values(settings)
        old = self._sections().get(name)
        have = old.values() if old else {}
        if old is None:
            wanted = {"name": name, **wanted}
            if not any(map(wanted.get, ADDRESSES)):
                raise Error(f"the repository {name} needs a baseurl, mirrorlist or metalink")
        elif any(map(wanted.get, ADDRESSES)):  # a new address replaces one of another kind
            wanted = {**dict.fromkeys(ADDRESSES, ""), **wanted}
        current = {"enabled": "1", **have} if old else {}
        todo = {key: value for key, value in wanted.items() if not _same(value, current.get(key, ""))}
        listed = settings.get("comments") or []
        comments = [f"# {line}\n" for each in as_list(listed) for line in str(each).splitlines()]
        path = old.file if old else f"{self._folder}/{name}.repo"
        whole = self._text(path)
        comments = [line for line in comments if line not in whole]
        if not todo and not comments:
            return
        text = "".join(comments) + _edited(old.text if old else f"[{name}]\n", todo)
        report = {key: Diff(have.get(key), value) for key, value in todo.items()} if old and todo else {"repo": name}
        texts = {path: self._as_saved(path, _replaced(whole, old, text) if old else whole + text)}
        yield rewriting(self._host, f"{'change' if old else 'add'} the repository {name}", texts, report, report)
        manager = packages.choose(self._host)
        if is_true(settings.get("gpgautoimport")) and manager.name == "zypper":

            def import_key() -> None:
                manager.run(["zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", name])

            yield Change(f"trust the key of {name}", import_key, {})

    def plan_absent(self, name: str, settings: Mapping[str, Data]) -> Plan:
        name = _identifier(name, settings)
        if old := self._sections().get(name):
            rest = _replaced(self._text(old.file), old, "")
            texts = {old.file: self._as_saved(old.file, rest) if re.search(r"(?m)^\[", rest) else None}
            yield rewriting(self._host, f"remove the repository {name}", texts, {}, {"repo": name})

    def _values(self, settings: Mapping[str, Data]) -> dict[str, str]:
        for key in settings.keys() & FOR_APT.split():
            self._host.warn(f"`{key}` is for apt's sources, so it is ignored")
        values = {key: value for key, value in settings.items() if key not in f"{FOR_APT} {NOT_KEYS}".split()}
        if title := settings.get("humanname") or settings.get("human_name"):
            values = {"name": title, **values}
        if "refresh" in settings and packages.choose(self._host).name == "zypper":
            values["autorefresh"] = is_true(settings["refresh"])
        if copr := settings.get("copr"):
            system = "fedora" if self._host.grains["os"] == "Fedora" else "epel"
            base = COPR.format(copr)
            baseurl = f"{base}{system}-$releasever-$basearch/"
            values = {"baseurl": baseurl, "gpgcheck": 1, "gpgkey": f"{base}pubkey.gpg", **values}
        values["enabled"] = not wants_disabled(settings)
        return {key: _as_text(value) for key, value in values.items()}

    def _sections(self) -> dict[str, Section]:
        paths = [f"{self._folder}/{name}" for name in self._host.files.names(self._folder) if name.endswith(".repo")]
        found = ((path, re.findall(_SECTION, self._text(path))) for path in paths)
        return {name: Section(path, text) for path, sections in found for text, name in sections}

    def _text(self, path: str) -> str:
        text = (self._host.files.text(path) or "").removeprefix("\ufeff").replace("\r\n", "\n")
        return text if text.endswith("\n") or not text else f"{text}\n"

    def _as_saved(self, path: str, text: str) -> str:
        """Give back the byte order mark and the line breaks that `_text` took away."""
        old = self._host.files.text(path) or ""
        return "\ufeff" * old.startswith("\ufeff") + (text.replace("\n", "\r\n") if "\r\n" in old else text)


def _replaced(whole: str, section: Section, text: str) -> str:
    return f"\n{whole}".replace(f"\n{section.text}", f"\n{text}", 1)[1:]


def _identifier(name: str, settings: Mapping[str, Data]) -> str:
    if copr := settings.get("copr"):
        return f"copr:copr.fedorainfracloud.org:{str(copr).replace('@', 'group_').replace('/', ':')}"
    if re.search(r"[/\[\]\n]|^-", name):
        raise Error(f"{name} is not the ID of a repository")
    return name


def _as_text(value: Data) -> str:
    words = [int(value)] if isinstance(value, bool) else as_list(value)
    return " ".join(" ".join(items(words)).split())


def _same(wanted: str, have: str) -> bool:
    flags = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}
    return flags.get(wanted.lower(), wanted) == flags.get(have.lower(), have)


def _edited(text: str, values: Mapping[str, str]) -> str:
    """Set keys in a section; the empty value removes one."""
    for key, value in values.items():
        line = f"{key}={value}\n" if value else ""
        found = re.search(rf"(?m)^{re.escape(key)}[ \t]*=.*\n(?:[ \t]+\S.*\n)*", text)
        end = len(text.rstrip("\n")) + 1
        start, stop = found.span() if found else (end, end)
        text = text[:start] + line + text[stop:]
    return text
