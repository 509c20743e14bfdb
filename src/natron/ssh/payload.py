"""What a host needs of natron, with its libraries in pure Python, as one archive."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec

from natron.errors import Error
from natron.host.files import Blob, Files
from natron.util.cache import name_for
from natron.util.folders import private

_PACKAGES = ("natron", "jinja2", "markupsafe", "yaml", "packaging", "tomlkit")
_CONTROLLERS_OWN = {"natron/cli", "natron/fleet", "natron/web", "natron/ssh/rosters", "natron/ssh/enrolment"}
_KEPT_FOR_S = 24 * 3600


class Payload:
    """It is built anew only when the size or a time of some file has changed."""

    def __init__(self, cache: str) -> None:
        self._sources = dict(found for name in _PACKAGES for found in package_files(name, _CONTROLLERS_OWN))
        self._sources = {name: entry for name, entry in self._sources.items() if name.endswith(".py")}
        self._folder = private(cache, "payload-1")
        self._path = os.path.join(self._folder, signature(self._sources.values()))
        try:
            with open(self._path, "rb") as stream:
                self.digest = stream.read(32).hex()
        except FileNotFoundError:
            self.digest = self._build()

    def archive(self) -> bytes:
        data = Blob(path=self._path).read()[32:]
        if Blob(data).digest("sha256") != self.digest:
            os.unlink(self._path)
            raise Error("the controller's copy of the payload was damaged, and is now removed", hint="run it again")
        return data

    def _build(self) -> str:
        for other in os.scandir(self._folder):
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_FOR_S:
                    os.unlink(other)
        data = zipped((name, Blob(path=entry.path).read()) for name, entry in self._sources.items())
        digest = Blob(data).digest("sha256")
        Files().replace(self._path, Blob(bytes.fromhex(digest) + data))
        return digest


def package_files(package: str, without: Iterable[str] = ()) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the files of an installed package by their names in an archive. It is not imported."""
    skipped = set(without)

    def below(folder: str, name: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        for entry in os.scandir(folder):
            if not entry.is_dir():
                yield f"{name}/{entry.name}", entry
            elif entry.name != "__pycache__" and f"{name}/{entry.name}" not in skipped:
                yield from below(entry.path, f"{name}/{entry.name}")

    spec = find_spec(package)
    if not spec or not spec.origin:
        raise Error(f"the package {package} is not installed, and hosts need it")
    return below(os.path.dirname(spec.origin), package)


def signature(files: Iterable[os.DirEntry[str]]) -> str:
    return name_for(sorted((file.path, file.stat().st_size, file.stat().st_ctime_ns) for file in files))


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    """The same files always give the same bytes."""
    import io
    import zipfile

    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
