"""What extensions ask of Salt's master: who a minion is, its grains and pillar, runners and events."""

from __future__ import annotations

import hmac
import os
from collections.abc import Iterator, Mapping
from functools import partial
from types import SimpleNamespace

from natron import match
from natron.compat.dunders import pki_dir
from natron.compat.helpers.clients import Client
from natron.compat.helpers.exceptions import SaltInvocationError, call_as_salt
from natron.drivers import events
from natron.functions.saltutil import master
from natron.host import Host
from natron.util.data import Data

_OWN = os.urandom(32)  # shows that a runner's caller is code in this very process


def modules(host: Host) -> dict[str, dict[str, Data]]:
    return {
        "salt.crypt": {each.__name__: partial(each, host) for each in (sign_message, verify_signature)},
        "salt.modules.saltutil": {"runner": partial(runner, host)},
        "salt.pillar": {"get_pillar": partial(get_pillar, host)},
        "salt.utils.minions": {"get_minion_data": partial(get_minion_data, host), "CkMinions": partial(Minions, host)},
        "salt.key": {"get_key": partial(Keys, host)},
        "salt.utils.event": dict.fromkeys(("get_event", "get_master_event", "MinionEvent"), partial(Bus, host)),
    }


def sign_message(host: Host, privkey_path: Data, message: Data, **ignored: Data) -> bytes:
    """Extensions sign a minion's ID to prove who calls a runner. The master knows that, so no key is needed."""
    if str(privkey_path) != f"{pki_dir(host)}/{host.options['__role']}.pem":
        raise SaltInvocationError(f"natron does not sign with {privkey_path}")
    return _OWN if host.options["__role"] == "master" else b"minion"


def verify_signature(host: Host, pubkey_path: Data, message: Data, signature: bytes, **ignored: Data) -> bool:
    if str(pubkey_path) == os.path.join(pki_dir(host), "master.pub"):
        return isinstance(signature, bytes) and hmac.compare_digest(signature, _OWN)
    return message == host.peer and str(pubkey_path) == os.path.join(pki_dir(host), "minions", str(host.peer))


def runner(host: Host, /, name: str, arg: Data = None, kwarg: Data = None, **keywords: Data) -> Data:
    """A custom runner is called in place: so a token for a pillar enters no history, and SSH needs no master."""
    from natron.compat.runners import Runners

    if host.options["__role"] == "master" and (custom := host.once(Runners).find(name)):
        return custom(*(arg or ()), **(kwarg or {}), **keywords)
    return call_as_salt(master.runner, host, name, arg, kwarg, **keywords)


def get_minion_data(host: Host, minion: str, opts: Data = None) -> tuple[str, Data, None]:
    """No pillar is stored, so the caller has to compile it."""
    if _renders_for(host, minion):
        return minion, dict(host.grains), None
    return minion, call_as_salt(master.runner, host, "cache.grains", [minion, "list"]).get(minion), None


def get_pillar(
    host: Host, opts: Data, grains: Mapping[str, Data], minion_id: str, saltenv: str | None = None, **more: Data
) -> Data:
    chosen = {
        "saltenv": saltenv,
        "pillarenv": more.get("pillarenv"),
        "__extra_minion_data__": more.get("extra_minion_data"),
    }
    chosen.update(more.get("extra_minion_data") or {})  # by which a runner notices that it has come round again
    other = host.as_minion(minion_id, grains, {key: value for key, value in chosen.items() if value})
    return SimpleNamespace(compile_pillar=partial(call_as_salt, lambda: other.pillar))


def _renders_for(host: Host, minion: str) -> bool:
    return bool(host.options["__cli"] != "salt-run" and host.options.id == minion)


class Minions(Client):
    def connected_ids(self) -> set[str]:
        return set(call_as_salt(master.runner, self._host, "manage.up"))

    def check_minions(self, expr: Data, tgt_type: str = "glob", **ignored: Data) -> dict[str, list[str]]:
        """While a pillar is rendered, only its own host is looked at: others' pillars would call this again."""
        host = self._host
        if _renders_for(host, host.options["id"]):
            subject = match.Subject(host.options["id"], host.grains, {}, host.options.nodegroups)
            return {"minions": [subject.id] * match.matches(expr, tgt_type, subject), "missing": []}
        return {"minions": list(call_as_salt(master.runner, host, "cache.grains", [expr, tgt_type])), "missing": []}


class Keys(Client):
    def list_keys(self) -> Data:
        return call_as_salt(master.wheel, self._host, "key.list_all")["return"]

    all_keys = list_keys


class Bus(Client):
    def fire_master(self, data: Data, tag: str, **ignored: Data) -> bool:
        return bool(call_as_salt(events.fire_master, self._host, data, tag))

    def fire_event(self, data: Data, tag: str, **ignored: Data) -> bool:
        """A minion has no bus of its own, so its events go to the master's."""
        if self._host.options["__role"] != "master":
            return self.fire_master(data, tag)
        call_as_salt(events.own_master(self._host).ask, "fire", tag=tag, data=data)
        return True

    def get_event(self, wait: float = 5, tag: str = "", full: bool = False, **ignored: Data) -> Data:
        """Return the next event whose tag begins so. A `wait` of 0 has no end."""
        for found, data in events.own_master(self._host).ask("await_events", tagmatch="*", seconds=wait or 1e9):
            if found.startswith(tag):
                return {"tag": found, "data": data} if full else data
        return None

    def iter_events(self, tag: str = "", full: bool = False, **ignored: Data) -> Iterator[Data]:
        while True:
            yield self.get_event(0, tag, full)
