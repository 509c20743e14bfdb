"""A tree's git remotes as `lint` and `why` read and name them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from natron.host import Host
from natron.remote.resolved import checked_out, remote_names, with_clone
from natron.tree.remote import Origin
from natron.util.cache import name_for
from natron.util.data import Data
from natron.util.folders import private


class Checkouts:
    """`options` name folders in place of the remotes. If `folder` is in a clone of one, the clone takes its place."""

    def __init__(self, host: Host, folder: str | None, minions: Iterable[Data]) -> None:
        self._host, self.options = host, checked_out(host, minions)
        self._names = remote_names(host)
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

        if clone := Repository.around(self._host, folder):
            commits = clone.first_commits()
            self.options = with_clone(self._host, self.options, commits, lambda _, each: self._part(clone.top, each))

    def _part(self, top: str, origin: Origin) -> str:
        """Return a folder that has the clone's files where the remote's checkout has its own."""
        part = os.path.normpath(os.path.join(top, origin.root))
        if not origin.mountpoint:
            return part
        folder = private(self._host.folders.cache, "clones", name_for((part, origin.mountpoint)))
        os.makedirs(os.path.dirname(link := os.path.join(folder, origin.mountpoint)), exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(part, link)
        self._names[f"{link}/"] = f"{part}/"
        return folder
