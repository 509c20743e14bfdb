"""Send the controller's extensions to a host when it first uses them. Compiled libraries stay behind."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from natron.remote.session import RemoteSession
from natron.util.folders import private

if TYPE_CHECKING:
    from natron.host.extensions import Extension

_COMPILED = (".so", ".pyd", ".dylib", ".pyc")


def archive(extension: Extension) -> bytes:
    from natron.ssh.payload import zipped

    return zipped(_portable_files(extension.folder))


def _portable_files(top: str) -> Iterator[tuple[str, bytes]]:
    for folder, _, names in os.walk(top):
        for path in (
            os.path.join(folder, name) for name in names if not name.endswith(_COMPILED) and ".so." not in name
        ):
            with open(path, "rb") as stream:
                yield os.path.relpath(path, top), stream.read()


class SshSession(RemoteSession):
    """An extension that is installed on the host itself wins over the controller's."""

    @cached_property
    def installed(self) -> list[Extension]:
        found = super().installed
        for manifest in self._briefing.get("extensions", ()):
            from natron.host.extensions import Extension

            if all(each.name != manifest["name"] for each in found):
                found = [*found, Extension.of(manifest)]
        return found

    def folder_of(self, extension: Extension) -> str:
        if extension.folder:
            return extension.folder
        import io
        import shutil
        import zipfile

        home = private(self.folders.cache, "extensions-1", extension.name)
        if not os.path.isdir(place := os.path.join(home, extension.stamp)):
            for earlier in (name for name in os.listdir(home) if not name.startswith(extension.stamp)):
                shutil.rmtree(os.path.join(home, earlier), ignore_errors=True)
            sent = self._link.ask("extension", name=extension.name)
            zipfile.ZipFile(io.BytesIO(sent)).extractall(draft := f"{place}.{os.getpid()}")
            try:
                os.rename(draft, place)
            except OSError:  # another session was first
                shutil.rmtree(draft)
        return place
