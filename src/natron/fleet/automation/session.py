"""The master as a host of its own."""

from __future__ import annotations

from typing import Any

from natron import config
from natron.errors import Error
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.client import master_id
from natron.runtime import Session
from natron.util.folders import Folders, own_folders, private

_WARNED: set[str] = set()  # in this worker process


class Pillarless(Session):
    """As in Salt, reactions and rules begin with no pillar."""

    @property
    def pillar(self) -> dict[str, Any]:
        return {}

    def warn(self, problem: str | Error) -> None:
        """A host lasts for one event, and the log is to have each warning once."""
        self._warned = _WARNED
        super().warn(problem)


def open_host(controls: MasterLink, kind: type[Session] = Session, **more: Any) -> Session:
    """Its journal and its lock are apart from those of a minion on the same machine."""
    options = controls.options
    usual = own_folders(options.get("natron_home"))
    folders = Folders(private(usual.cache, "master"), private(usual.state, "master", "host"))
    own = {"id": master_id(options), "file_client": "local", "__role": "master", "__cli": "salt-run"}
    host = kind(config.with_defaults({**options, **own, "__jid__": controls.jid, **more}), folders)
    host.master, host.secrets = controls, controls.secrets
    return host
