"""What the rules share in one turn."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Plan
from natron.util.data import Data

NOT_MET = "the condition is not met"


class Memory:
    def __init__(self, host: Host) -> None:
        self.events: list[tuple[str, dict[str, Data]]] = []
        self.registers: dict[str, Data] = {}  # each is a mapping, with its value under `val`

    def matching(self, glob: str) -> Iterator[dict[str, Data]]:
        """Yield the data of the events, with what a minion has sent laid over the rest."""
        for tag, data in self.events:
            if fnmatchcase(tag, glob):
                yield {**data, **data["data"]} if isinstance(data.get("data"), dict) else data

    def value(self, name: str) -> Data:
        require(name in self.registers)
        return self.registers[name]["val"]

    def store(self, name: str, register: dict[str, Data] | None) -> Plan:
        def put() -> None:
            self.registers.pop(name, None)
            self.registers.update({} if register is None else {name: register})

        if register != self.registers.get(name):
            yield Change(f"update the register {name}", put, {name: (register or {}).get("val")})


def memory(host: Host) -> Memory:
    return host.once(Memory)


def require(condition: Data) -> None:
    """A check fails while its condition does not hold, and so keeps back the states that require it."""
    if not condition:
        raise Error(NOT_MET)
