"""Debian's a2enmod and its kin."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Plan


class Kind(NamedTuple):
    word: str  # as in the programs' names
    folder: str
    suffix: str

    def file(self, name: str, state: str) -> str:
        if not re.fullmatch(r"[^\s/*?-][^\s/*?]*", name):
            raise Error(f"{name!r} is not a name that a2en{self.word} takes")
        return f"/etc/apache2/{self.folder}-{state}/{name.removesuffix(self.suffix)}{self.suffix}"

    def is_enabled(self, host: Host, name: str) -> bool:
        names = [name, f"000-{name}"] if self == SITE and name == "default" else [name]
        return any(host.files.exists(self.file(each, "enabled"), follow=False) for each in names)

    def switch(self, host: Host, name: str, on: bool) -> dict[str, str]:
        verb, noun = "enable" if on else "disable", self.word.title()
        self.file(name, "available")  # refuses patterns, which these programs would expand
        host.run([f"a2{'en' if on else 'dis'}{self.word}", "-q", name])
        return {"Name": f"Apache2 {verb.title()} {noun}", noun: name, "Status": f"{noun} {name} {verb}d"}

    def plan(self, host: Host, name: str, on: bool) -> Plan:
        if self.is_enabled(host, name) == on:
            return
        if on and not host.files.exists(available := self.file(name, "available")):
            yield Missing(available, hint="require the package or the state that provides it")

        def act() -> None:
            self.switch(host, name, on)

        report = {"old": None, "new": name} if on else {"old": name, "new": None}
        yield Change(f"{'enable' if on else 'disable'} {name}", act, report, (self.file(name, "enabled"),))


MODULE, SITE, CONF = Kind("mod", "mods", ".load"), Kind("site", "sites", ".conf"), Kind("conf", "conf", ".conf")
