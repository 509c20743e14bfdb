"""A host that takes its tree and its pillar over a link."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from natron import config, data
from natron.errors import Described, Errors
from natron.folders import Folders
from natron.host import Link
from natron.remote import portable
from natron.remote.tree import RemoteTree
from natron.runtime import Session

if TYPE_CHECKING:
    from typing_extensions import Self


class RemoteSession(Session):
    def __init__(self, options: config.Options, folders: Folders, link: Link, briefing: Mapping[str, Any]) -> None:
        super().__init__(options, folders)
        self._link = link
        self._briefing = briefing
        self.tree = self._remote_tree = RemoteTree(link, folders.cache, offline="offline" in briefing)

    @classmethod
    def open(cls, configured: Mapping[str, Any], folders: Folders, link: Link, briefing: Mapping[str, Any]) -> Self:
        """`briefing` is `Site.briefing()`."""
        options = config.with_defaults({**configured, **briefing["options"], "file_client": "remote"})
        return cls(options, folders, link, briefing)

    def _like(self, options: config.Options) -> Session:
        other = type(self)(options, self.folders, self._link, self._briefing)
        other.tree = other._remote_tree = self._remote_tree
        return other

    def _in_tree(self, kind: str) -> bool:
        return kind in self._briefing["custom"]

    def _fill_pillar(
        self, into: dict[str, Any], override: Mapping[str, Any], pillarenv: str | None, beneath: Mapping[str, Any]
    ) -> None:
        chosen = {"saltenv": self.options["saltenv"], "pillarenv": pillarenv or self.options["pillarenv"]}
        reply = self._remote_tree.sync(pillar=portable({"grains": self.grains, "override": override, **chosen}))[
            "pillar"
        ]
        if "errors" in reply:
            raise Errors(map(Described, reply["errors"]))
        self.secrets.add(reply["secrets"])
        into.update(data.ordered(data.merge(data.plain(beneath), reply["pillar"])))
