"""Serve hosts the payload, the tree, and each one its own pillar."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.host.link import Briefing, PillarReply, SyncReply
from natron.ssh import extensions
from natron.ssh.payload import Payload
from natron.util.data import Data
from natron.util.folders import Folders

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from natron.remote.site import Site

T = TypeVar("T")
_SMALL_ENOUGH = 1000  # files in one request


class Server:
    """The threads of all hosts share it. Each part is made when the first host needs it."""

    def __init__(self, options: MasterOptions, folders: Folders, *, many: bool) -> None:
        self._options = MasterOptions(options)
        self._folders = folders
        self._many = many
        self._lock = threading.RLock()
        self._made: dict[str, Any] = {}

    @property
    def payload(self) -> Payload:
        return self._once("payload", lambda: Payload(self._folders.cache))

    @property
    def _site(self) -> Site:
        from natron.remote.site import Site

        return self._once("site", lambda: Site(self._options, self._folders))

    def prepare(self) -> None:
        """Make what every host needs. There is time for it while the first one logs in."""
        _ = self.payload, self.briefing()

    def briefing(self) -> Briefing:
        manifests = [each.manifest() for each in self._site.installed]
        return {**self._once("briefing", self._site.briefing), "extensions": manifests}

    def extension(self, name: str) -> bytes:
        for each in self._site.installed:
            if each.name == name:
                return self._once(f"extension {name}", partial(extensions.archive, each))
        raise Error("the host asked for an extension that is not installed")

    def sync(self, host_id: str, fields: Mapping[str, object], log: Callable[[str], None]) -> SyncReply:
        """`host_id` is the roster's name for the session. Nothing that the host says can change it."""
        manifest = self._once("manifest", self._site.manifest)  # so all hosts of a job get the same tree
        reply: SyncReply = {"tree": manifest.changes_since(str(fields.get("tree")))}
        if asked := field(fields, "pillar", dict, optional=True):
            request = {key: field(asked, key, str, optional=True) for key in ("saltenv", "pillarenv")}
            if any(".." in name for name in request.values() if name):  # it may become part of a root's path
                raise Error("an environment's name cannot hold '..'")
            request.update(grains=field(asked, "grains", dict), override=field(asked, "override", dict, optional=True))
            request["named"] = field(asked, "named", bool, optional=True)
            reply["pillar"] = self._pillar(host_id, {**request, "tops": True})
            for message in reply["pillar"].pop("full", ()):
                log(message)
        return reply

    def files(self, fields: Mapping[str, object]) -> list[bytes]:
        digests, offset = field(fields, "digests", list), field(fields, "offset", int, optional=True) or 0
        if len(digests) > _SMALL_ENOUGH or offset < 0 or not all(isinstance(each, str) for each in digests):
            raise Error("the host sent a malformed request for files")
        return self._site.contents(digests, offset)

    def close(self) -> None:
        if "workers" in self._made:
            self._made["workers"].shutdown(wait=False, cancel_futures=True)

    def _pillar(self, host_id: str, request: dict[str, Data]) -> PillarReply:
        from natron.remote.site import render_pillar

        if not self._many:
            return render_pillar(self._options, self._folders, host_id, request)
        # A tree's own modules do not expect threads, so with several hosts the work goes to other processes.
        from concurrent.futures import BrokenExecutor

        from natron.remote import workers

        pool: Executor = self._once("workers", lambda: workers.start(self._options.worker_threads))
        try:
            return pool.submit(workers.limited, render_pillar, self._options, self._folders, host_id, request).result()
        except BrokenExecutor:
            with self._lock:
                if self._made.get("workers") is pool:
                    del self._made["workers"]
            raise Error("the process that rendered the pillar died") from None

    def _once(self, name: str, make: Callable[[], T]) -> T:
        with self._lock:
            if name not in self._made:
                self._made[name] = make()
            return cast(T, self._made[name])


def field(fields: Mapping[str, object], name: str, kind: type, *, optional: bool = False) -> Any:
    """Return a part of what a host sent, if it is of the right kind."""
    value = fields.get(name)
    if not isinstance(value, kind) and not (optional and value is None):
        raise Error(f"the host sent a malformed {name}")
    return value
