"""Open the master as a host of its own, on which orchestrations, reactions and rules run."""

from __future__ import annotations

from natron import config
from natron.errors import Error
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.client import master_id
from natron.host.secrets import with_texts
from natron.runtime import Session
from natron.util.data import Data
from natron.util.folders import Folders, own_folders, private

_WARNED: set[str] = set()  # in this worker process


class MasterHost(Session):
    def as_reported(self, value: Data) -> Data:
        """Name a release's files as their authors know them, and not by their copies."""
        names: dict[str, str] = self.options.get("__own_names__", {})

        def with_own_names(text: str) -> str:
            for copy, own in names.items():
                text = text.replace(copy, own)
            return text

        return with_texts(value, with_own_names) if names else value


class Pillarless(MasterHost):
    """As in Salt, reactions and rules begin with no pillar."""

    @property
    def pillar(self) -> dict[str, Data]:
        return {}

    def warn(self, problem: str | Error) -> None:
        """A host lasts for one event, and the log is to have each warning once."""
        self._warned = _WARNED
        super().warn(problem)


def open_host(link: MasterLink, kind: type[Session] = MasterHost, **more: Data) -> Session:
    """Its journal and its lock are apart from those of a minion on the same machine."""
    options = link.options
    usual = own_folders(options.natron_home)
    folders = Folders(private(usual.cache, "master"), private(usual.state, "master", "host"))
    own = {"id": master_id(options), "file_client": "local", "__role": "master", "__cli": "salt-run"}
    host = kind(config.with_defaults({**options, **own, "__jid__": link.jid, **more}), folders)
    host.master, host.secrets = link, link.secrets
    return host
