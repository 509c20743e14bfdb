"""What the ways of configuring a network have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence

from natron.drivers.files.documents import Document
from natron.drivers.network.interface import Interface, Route
from natron.host import Host

Texts = dict[str, "str | None"]  # by path; None for a file that is absent
_UP = 0x1  # IFF_UP


class Backend(ABC):
    title: str
    program: str  # that brings an interface up
    kinds: tuple[str, ...] = ("eth", "bond", "slave", "vlan", "bridge")
    mode = 0o644  # of a new file
    restarts = False  # an interface must go down before it takes new settings

    def __init__(self, host: Host) -> None:
        self.host = host

    @abstractmethod
    def interface_texts(self, interface: Interface) -> Texts:
        """Return the files that must change. It takes from `interface.rest` what it honours."""

    @abstractmethod
    def route_texts(self, name: str, routes: Sequence[Route]) -> Texts: ...

    @abstractmethod
    def interface_text(self, name: str) -> str: ...

    @abstractmethod
    def route_text(self, name: str) -> str: ...

    @abstractmethod
    def check(self, name: str, texts: Texts) -> None:
        """Raise unless the program that reads these files takes them. Nothing has been written yet."""

    @abstractmethod
    def up(self, name: str) -> None: ...

    @abstractmethod
    def down(self, name: str, was: str = "") -> None:
        """`was` is the interface's text when it was brought up, if that has changed since."""

    @abstractmethod
    def reload(self) -> None:
        """Put all of the configuration into force."""

    def apply_routes(self, name: str, was: str) -> None:
        """Put the routes in the files into force. `was` is their text before."""
        self.up(name)

    def is_up(self, name: str) -> bool:
        if ":" in name:  # an alias is only an address with a label
            return bool(self.host.run(["ip", "-oneline", "address", "show", "label", name], harmless=True).stdout)
        return bool(int(self.host.files.text(f"/sys/class/net/{name}/flags") or "0", 16) & _UP)

    def text(self, path: str) -> str | None:
        document = Document.load(self.host, path)
        return None if document.old is None else document.text

    def differing(self, texts: Texts) -> Texts:
        return {path: text for path, text in texts.items() if text != self.text(path)}

    def save(self, texts: Texts) -> None:
        files = self.host.files
        for path, text in texts.items():
            if text is not None:
                files.make_folders(os.path.dirname(path))
                document = Document.load(self.host, path)
                document.save(self.host, text, mode=self._mode(text, is_new=document.old is None))
            elif files.exists(path, follow=False):
                files.remove(path)

    def _mode(self, text: str, *, is_new: bool) -> int | None:
        if text.startswith("#!"):
            return 0o755
        return 0o600 if self.mode == 0o600 or self.host.secrets.found_in(text) else self.mode if is_new else None

    def replace_routes(self, old: Sequence[str], new: Sequence[str]) -> None:
        """Change the kernel's table. Each route is written as `ip route` takes it."""
        for route in old:
            if route not in new:
                self.host.run(["ip", "route", "del", *route.split()], check=False)  # it may not be in force
        for route in new:
            self.host.run(["ip", "route", "replace", *route.split()])
