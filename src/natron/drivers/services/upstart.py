"""Upstart. A restart is a stop and a start, since `initctl restart` keeps the job's old definition."""

from __future__ import annotations

from natron.drivers.services import Manager
from natron.host.files import Blob

JOBS = "/etc/init"


class Upstart(Manager):
    def names(self) -> list[str]:
        return [name.removesuffix(".conf") for name in self.host.files.names(JOBS) if name.endswith(".conf")]

    def is_running(self, name: str) -> bool:
        return "start/running" in self.host.run(["initctl", "status", name], check=False).stdout

    def is_stopped(self, name: str) -> bool:
        return " start/" not in self.host.run(["initctl", "status", name], check=False).stdout

    def is_enabled(self, name: str) -> bool:
        return not any(line.strip() == "manual" for kind in ("conf", "override") for line in self._lines(name, kind))

    def start(self, name: str) -> None:
        if not self.is_running(name):
            self.host.run(["initctl", "start", name])

    def stop(self, name: str) -> None:
        if not self.is_stopped(name):
            self.host.run(["initctl", "stop", name])

    def reload(self, name: str) -> None:
        self.host.run(["initctl", "reload", name])

    def set_enabled(self, name: str, enabled: bool) -> None:
        path = f"{JOBS}/{name}.override"
        lines = [line for line in self._lines(name, "override") if line.strip() != "manual"]
        if lines or not enabled:
            self.host.files.replace(path, Blob.of("\n".join([*lines, "" if enabled else "manual\n"])))
        elif self.host.files.exists(path):
            self.host.files.remove(path)

    def _lines(self, name: str, kind: str) -> list[str]:
        return (self.host.files.text(f"{JOBS}/{name}.{kind}") or "").splitlines()
