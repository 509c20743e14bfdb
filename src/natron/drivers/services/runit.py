"""runit. A link in the supervised folder also starts a service, so a `down` file says that it is not enabled."""

from __future__ import annotations

from natron.drivers.services import Manager
from natron.host.files import Blob

DEFINITIONS = "/etc/sv"
SUPERVISED = ("/etc/service", "/var/service", "/service")


class Runit(Manager):
    """A restart is a stop and a start: `sv restart` can return while the old process is still ending."""

    def names(self) -> list[str]:
        return sorted({*self.host.files.names(DEFINITIONS), *self.host.files.names(self._link(""))})

    def is_running(self, name: str) -> bool:
        return self._status(name).startswith("run:")

    def is_stopped(self, name: str) -> bool:
        own = self._status(name).partition(";")[0]  # the rest is about its logger
        return not own.startswith(("run:", "finish:")) and "want up" not in own

    def is_enabled(self, name: str) -> bool:
        return self.host.files.is_dir(self._link(name)) and not self.host.files.exists(f"{self._link(name)}/down")

    def start(self, name: str) -> None:
        self._supervise(name)
        self._control("start", name)

    def stop(self, name: str) -> None:
        self._control("stop", name)

    def reload(self, name: str) -> None:
        self._control("reload", name)

    def set_enabled(self, name: str, enabled: bool) -> None:
        self._supervise(name)
        down = f"{self._link(name)}/down"
        if not enabled:
            self.host.files.replace(down, Blob.of(""))
        elif self.host.files.exists(down):
            self.host.files.remove(down)

    def _supervise(self, name: str) -> None:
        if not self.host.files.exists(self._link(name)):
            self.host.files.replace(f"{DEFINITIONS}/{name}/down", Blob.of(""))
            self.host.files.symlink(self._link(name), f"{DEFINITIONS}/{name}")
        self._await(lambda: self._status(name).startswith(("run:", "down:")), f"runsvdir did not notice {name}")

    def _status(self, name: str) -> str:
        return self.host.run(["sv", "status", self._link(name)], check=False).stdout

    def _control(self, verb: str, name: str) -> None:
        self.host.run(["sv", "-w", str(int(self.timeouts.timeout)), verb, self._link(name)])

    def _link(self, name: str) -> str:
        return f"{next(filter(self.host.files.is_dir, SUPERVISED), SUPERVISED[0])}/{name}"
