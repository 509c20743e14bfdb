"""Init scripts in /etc/init.d."""

from __future__ import annotations

import re

from natron.drivers.services import Manager

NOT_SERVICES = ("README", "skeleton", "functions", "rc", "rcS")


class SysV(Manager):
    def names(self) -> list[str]:
        return [name for name in self.host.files.names("/etc/init.d") if self.exists(name)]

    def exists(self, name: str) -> bool:
        return name not in NOT_SERVICES and not name.startswith(".") and self.host.files.is_file(f"/etc/init.d/{name}")

    def is_running(self, name: str) -> bool:
        return self._succeeds(*self._command(name, "status"))

    def is_enabled(self, name: str) -> bool:
        links = (link for level in "S2345" for link in self.host.files.names(f"/etc/rc{level}.d"))
        return any(re.fullmatch(r"S\d\d", link[:3]) and link[3:] == name for link in links)

    def start(self, name: str) -> None:
        self._control(name, "start")

    def stop(self, name: str) -> None:
        self._control(name, "stop")

    def restart(self, name: str) -> None:
        self._control(name, "restart")

    def reload(self, name: str) -> None:
        self._control(name, "reload")

    def force_reload(self, name: str) -> None:
        self._control(name, "force-reload")

    def set_enabled(self, name: str, enabled: bool) -> None:
        if self.host.which("update-rc.d"):
            self.host.run(["update-rc.d", name, "defaults"])  # makes the links that the next line renames
            self.host.run(["update-rc.d", name, "enable" if enabled else "disable"])
        else:
            self.host.run(["chkconfig", "--add", name])
            self.host.run(["chkconfig", name, "on" if enabled else "off"])

    def _control(self, name: str, verb: str) -> None:
        self.host.run(self._command(name, verb), cwd="/")

    def _command(self, name: str, verb: str) -> list[str]:
        return ["service", name, verb] if self.host.which("service") else [f"/etc/init.d/{name}", verb]
