"""A device, as a run sees it: with its own grains, and without what would change the proxy's machine in its name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping
from functools import cached_property

from natron.compat import Extensions
from natron.config import Options
from natron.facts.grains import Grains
from natron.plan.result import State
from natron.remote.session import RemoteSession
from natron.runtime import Session
from natron.runtime.lookup import Functions, States
from natron.util.data import Data

CONTROL = "deltaproxy"  # the type of a proxy that has no device, and names others
# The built-in modules that make sense for a device. As in Salt, `cmd`, `file` and the like act on the proxy's machine.
_MODULES = {
    *("archive", "beacon", "beacons", "cmd", "config", "cp", "defaults", "dig", "dnsutil", "event", "file", "git"),
    *("grains", "hashutil", "history", "http", "ini", "jinja", "log", "loop", "match", "mine", "module", "network"),
    *("pillar", "random", "salt_version", "saltutil", "schedule", "slsutil", "state", "sys", "test"),
}
_FROM_THE_MACHINE = (
    *("configured_options", "id", "master", "natronversion", "pythonversion", "saltversion", "saltversioninfo"),
    "server_id",
)
_PLATFORM = ("kernel", "kernelrelease", "os", "os_family", "osfullname", "osrelease")


class Shared:
    """What all runs on one device have in common."""

    def __init__(self, functions: Mapping[str, Callable[..., Data]], ping: Callable[[], Data]) -> None:
        self.dunders = {"__proxy__": functions, "__context__": {}}
        self.ping = ping
        self.facts: Mapping[str, Data] = {}


class DeviceSession(RemoteSession):
    shared: Shared

    @cached_property
    def grains(self) -> MutableMapping[str, Data]:
        return _Grains(self)

    @cached_property
    def extensions(self) -> Extensions:
        return Extensions(self, self.shared.dunders)

    @cached_property
    def functions(self) -> Functions:
        return _Functions(self)

    @cached_property
    def states(self) -> States:
        return _States(self)

    def take_pillar(self, other: DeviceSession) -> None:
        self._pillar, self.secrets = other.pillar, other.secrets

    def _like(self, options: Options) -> Session:
        other = super()._like(options)
        assert isinstance(other, DeviceSession)
        other.shared = self.shared
        return other


class _Grains(Grains):
    def __init__(self, host: DeviceSession) -> None:
        super().__init__(host, lambda core: host.shared.facts)
        self._core = {**{name: self._core[name] for name in _FROM_THE_MACHINE}, **dict.fromkeys(_PLATFORM, "proxy")}


class _Functions(Functions):
    _host: DeviceSession

    def _native(self, dotted: str) -> Callable[..., Data] | None:
        if dotted == "test.ping":
            return self._host.shared.ping
        return None if _withheld(dotted) else super()._native(dotted)

    def _names_in(self, module_name: str) -> list[str]:
        return [] if _withheld(module_name) else super()._names_in(module_name)

    def _why_not(self, dotted: str) -> str | None:
        return (super()._native(dotted) and _withheld(dotted)) or super()._why_not(dotted)


class _States(States):
    def _native(self, dotted: str) -> State | None:
        return None if _withheld(dotted) else super()._native(dotted)

    def _names_in(self, module_name: str) -> list[str]:
        return [] if _withheld(module_name) else super()._names_in(module_name)

    def _why_not(self, dotted: str) -> str | None:
        return (super()._native(dotted) and _withheld(dotted)) or super()._why_not(dotted)


def _withheld(dotted: str) -> str | None:
    module = dotted.partition(".")[0]
    return None if module in _MODULES else f"the built-in {module} would act on the proxy's machine, not on the device"
