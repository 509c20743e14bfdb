"""`natron ssh --enrol`: install a minion over SSH, and have the master on this machine accept it."""

from __future__ import annotations

import time

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import client
from natron.runtime.job import Return
from natron.ssh import enrolment
from natron.ssh.target import Target
from natron.util.data import Data
from natron.util.folders import Folders

_CONNECT_S = 60


class Enrolment:
    """The minion makes its own keys. SSH carries the public one here and the master's fingerprint there."""

    def __init__(self, configured: MasterOptions, folders: Folders, address: str) -> None:
        self._master = client.connect(configured)
        self._address = address
        finger = self._master.ask("keys")["local"]["master.pub"]["finger"]
        minion = {"master": address, "publish_port": configured.publish_port, "master_finger": finger}
        site, release = enrolment.site(folders.cache)
        reaching = {key: value for key, value in configured.items() if key.startswith("ssh_") or "host_keys" in key}
        self.options = MasterOptions({**reaching, "pki_dir": configured.pki_dir, **site})
        self.calls = [
            ["state.apply", ["minion"], {"pillar": {"release": release, "options": minion}}],
            ["file.read", [enrolment.PUBLIC_KEY], {}],
        ]

    def conclude(self, target: Target, returns: list[Return]) -> Return:
        """Have the key accepted and see the minion connect, which is reported as one more state."""
        states, key = returns
        if states.retcode or not isinstance(states.value, dict):
            return Return(states.value, states.retcode or 1)
        outcome: dict[str, Data] = {"__id__": "enrolment", "name": target.id, "__run_num__": len(states.value)}
        outcome.update(result=True, changes={}, comment="The key is accepted, and the minion is connected")
        try:
            if key.retcode or not isinstance(key.value, str):
                raise Error(f"the minion's public key cannot be read: {key.value}")
            if self._master.ask("keys")["accepted"].get(target.id, {}).get("key") != key.value.strip():
                self._master.ask("preseed", minion_id=target.id, key=key.value)
                outcome["changes"] = {"accepted": target.id}
            self._await(target.id)
        except Error as error:
            outcome.update(result=False, comment=error.describe())
        value = {**states.value, f"master_|-enrolment_|-{target.id}_|-accepted": outcome}
        return Return(value, int(not outcome["result"]))

    def _await(self, minion_id: str) -> None:
        deadline = time.monotonic() + _CONNECT_S
        while not self._master.ask("resolve", target=minion_id, kind="list", subset=1):  # among the connected
            if time.monotonic() > deadline:
                hint = f"it must reach {self._address}; its service's log says more"
                raise Error(f"the key is accepted, but the minion did not connect within {_CONNECT_S} s", hint=hint)
            time.sleep(0.5)
