"""OpenRC."""

from __future__ import annotations

from natron.drivers.services.sysv import SysV


class OpenRC(SysV):
    def is_enabled(self, name: str) -> bool:
        return bool(self._runlevels(name))

    def start(self, name: str) -> None:
        if "crashed" in self.host.run(self._command(name, "status"), check=False, merge_stderr=True).stdout:
            self._control(name, "zap")  # it is on record as started, and `start` would do nothing
        super().start(name)

    def force_reload(self, name: str) -> None:
        if not self._succeeds(*self._command(name, "reload")):
            self.restart(name)

    def set_enabled(self, name: str, enabled: bool) -> None:
        if enabled and not self.is_enabled(name):
            self.host.run(["rc-update", "add", name, "default"])
        elif not enabled and (levels := self._runlevels(name)):
            self.host.run(["rc-update", "del", name, *levels])

    def _runlevels(self, name: str) -> list[str]:
        files = self.host.files
        return [level for level in files.names("/etc/runlevels") if name in files.names(f"/etc/runlevels/{level}")]

    def _command(self, name: str, verb: str) -> list[str]:
        return ["rc-service", name, verb]
