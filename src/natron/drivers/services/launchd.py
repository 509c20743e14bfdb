"""launchd. A service is named by its label."""

from __future__ import annotations

import os
import plistlib
import re
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from natron.drivers.services import Manager
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

FOLDERS = ("/Library/LaunchDaemons", "/Library/LaunchAgents", "/System/Library/LaunchDaemons")


class Job(NamedTuple):
    path: str
    definition: dict[str, Data]

    @property
    def domain(self) -> str:
        """An agent belongs to whoever is at the console."""
        return f"gui/{os.stat('/dev/console').st_uid}" if "/LaunchAgents/" in self.path else "system"

    @property
    def target(self) -> str:
        return f"{self.domain}/{self.definition['Label']}"


def jobs(host: Host) -> dict[str, Job]:
    found: dict[str, Job] = {}
    for path in (f"{folder}/{name}" for folder in FOLDERS for name in host.files.names(folder)):
        blob = host.files.blob(path) if path.endswith(".plist") else None
        try:
            definition = plistlib.loads(blob.read()) if blob else None
        except (OSError, ValueError, ExpatError):
            continue
        if isinstance(definition, dict) and "Label" in definition:
            found.setdefault(definition["Label"], Job(path, definition))
    return found


class Launchd(Manager):
    def names(self) -> list[str]:
        return sorted(self.host.fact(jobs))

    def is_running(self, name: str) -> bool:
        """A job that launchd starts on demand or by the clock counts as running once it is loaded."""
        state = self._print(name)
        return state is not None and ("state = running" in state or not self._job(name).definition.get("KeepAlive"))

    def is_enabled(self, name: str) -> bool:
        job = self._job(name)
        overrides = self.host.run(["launchctl", "print-disabled", job.domain]).stdout
        stated = re.search(rf'"{re.escape(name)}" => (\w+)', overrides)
        return stated[1] not in ("true", "disabled") if stated else not job.definition.get("Disabled")

    def start(self, name: str) -> None:
        job = self._job(name)
        if self._print(name) is not None:
            self.host.run(["launchctl", "kickstart", job.target])
        elif self.is_enabled(name):
            self.host.run(["launchctl", "bootstrap", job.domain, job.path])
        else:  # A disabled job cannot load, but a loaded one can be disabled.
            self.set_enabled(name, True)
            try:
                self.host.run(["launchctl", "bootstrap", job.domain, job.path])
            finally:
                self.set_enabled(name, False)
        self._await(lambda: self.is_running(name), f"{name} did not start")

    def stop(self, name: str) -> None:
        if self._print(name) is not None:
            self.host.run(["launchctl", "bootout", self._job(name).target])
            self._await(lambda: self._print(name) is None, f"{name} did not stop")

    def set_enabled(self, name: str, enabled: bool) -> None:
        self.host.run(["launchctl", "enable" if enabled else "disable", self._job(name).target])

    def _print(self, name: str) -> str | None:
        done = self.host.run(["launchctl", "print", self._job(name).target], check=False)
        return None if done.retcode else done.stdout

    def _job(self, name: str) -> Job:
        if name not in self.host.fact(jobs):
            raise Error(f"no launchd job has the label {name}")
        return self.host.fact(jobs)[name]
