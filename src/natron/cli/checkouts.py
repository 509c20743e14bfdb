"""A tree's git remotes as `lint` and `why` read and name them."""

from __future__ import annotations

import os
from contextlib import suppress

from natron.host import Host
from natron.host.files import Blob
from natron.remote.resolved import checked_out, cloned, source_name
from natron.tree.remote import Origin, origins
from natron.util.data import Data
from natron.util.folders import private


class Checkouts:
    """`options` name folders in place of the remotes. If `folder` is in a clone of one, the clone takes its place."""

    def __init__(self, host: Host, folder: str | None) -> None:
        self._host, self.options = host, checked_out(host)
        self._names = {
            os.path.join(place, each.mountpoint, ""): f"{each.remote} {each.ref}:{os.path.join(each.root, '')}"
            for place, each in origins(host).items()
        }
        if folder and self._names:
            self._use_clone(folder)

    def named(self, value: Data) -> Data:
        """Return the value with a remote, a branch and a path for each file of the cache."""
        if isinstance(value, dict):
            return {key: self.named(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.named, value))
        for place, name in self._names.items() if isinstance(value, str) else ():
            value = value.replace(place, name)
        return value

    def _use_clone(self, folder: str) -> None:
        from natron.diff.revisions import Repository

        host, roots = self._host, self.options["file_roots"]
        if not (clone := Repository.around(host, folder)):
            return
        found = cloned(host, self.options, clone.first_commits())
        parts = {place: self._part(clone.top, origin) for place, origin in found.items()}
        saltenv, pillarenv = host.options.saltenv or "base", host.options.pillarenv or "base"
        own = list(dict.fromkeys(parts.get(each, each) for each in roots.get(saltenv, ())))
        self.options["file_roots"] = {**roots, saltenv: own}
        for source in (each for each in self.options["ext_pillar"] if source_name(each) == "git"):
            source["git"] = [
                each._replace(folder=parts.get(each.folder, each.folder)) if each.saltenv == pillarenv else each
                for each in source["git"]
            ]

    def _part(self, top: str, origin: Origin) -> str:
        """Return a folder that has the clone's files where the remote's checkout has its own."""
        part = os.path.normpath(os.path.join(top, origin.root))
        if not origin.mountpoint:
            return part
        folder = private(self._host.folders.cache, "clones", Blob.of(f"{part} {origin.mountpoint}").digest()[:32])
        os.makedirs(os.path.dirname(link := os.path.join(folder, origin.mountpoint)), exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(part, link)
        self._names[f"{link}/"] = f"{part}/"
        return folder
