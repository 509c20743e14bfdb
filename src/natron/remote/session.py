"""A host that takes its tree and its pillar over a link."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from natron import config
from natron.errors import Described, Errors
from natron.host.link import Briefing, Link
from natron.host.secrets import with_texts
from natron.remote import portable
from natron.remote.tree import RemoteTree
from natron.runtime import Session
from natron.util import data
from natron.util.data import Data
from natron.util.folders import Folders

if TYPE_CHECKING:
    from typing_extensions import Self


class RemoteSession(Session):
    def __init__(self, options: config.Options, folders: Folders, link: Link, briefing: Briefing) -> None:
        super().__init__(options, folders)
        self._link = link
        self._briefing = briefing
        self._tops: dict[str, list[str]] | str = {}
        run = "" if options.get("__automatic__") else options.get("__jid__") or os.urandom(10).hex()
        self.tree = self._remote_tree = RemoteTree(
            link, folders.cache, offline="offline" in briefing, snapshot=briefing.get("snapshot", ""), run=run
        )

    @classmethod
    def open(cls, configured: Mapping[str, Data], folders: Folders, link: Link, briefing: Briefing) -> Self:
        """`briefing` is `Site.briefing()`."""
        options = config.with_defaults({**configured, **briefing["options"], "file_client": "remote"})
        return cls(options, folders, link, briefing)

    def as_reported(self, value: Data) -> Data:
        return with_texts(value, self._remote_tree.with_own_names)

    def log(self, level: str, text: str) -> None:
        super().log(level, self._remote_tree.with_own_names(text))

    def master_tops(self) -> dict[str, list[str]]:
        _ = self.pillar
        if isinstance(self._tops, str):
            raise Described(self._tops)
        return self._tops

    def _like(self, options: config.Options) -> Session:
        other = type(self)(options, self.folders, self._link, self._briefing)
        other.tree = other._remote_tree = self._remote_tree
        return other

    def _in_tree(self, kind: str) -> bool:
        return kind in self._briefing["custom"]

    def _fill_pillar(
        self, into: dict[str, Data], override: Mapping[str, Data], pillarenv: str | None, beneath: Mapping[str, Data]
    ) -> None:
        saltenv = self.options["saltenv"]
        configured = (self.options.get("pillarenv_from_saltenv") and saltenv) or self.options["pillarenv"]
        chosen = {"saltenv": saltenv, "pillarenv": pillarenv or configured, "named": bool(pillarenv)}
        request = portable({"grains": self.grains, "override": override, **chosen})
        reply = self._remote_tree.sync(pillar=request)["pillar"]
        if self._remote_tree.release:
            self.options["__release__"] = self._remote_tree.release
        if "errors" in reply:
            raise Errors(map(Described, reply["errors"]))
        self.secrets.add(reply["secrets"])
        self._tops = reply.get("tops", {})
        into.update(data.ordered(data.merge(data.plain(beneath), reply["pillar"])))
