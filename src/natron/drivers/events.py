"""The way to the master, and the events that a host sends it."""

from __future__ import annotations

import os
from collections.abc import Mapping

from natron.arguments.values import flag
from natron.drivers import local_events
from natron.errors import Error
from natron.host import Host
from natron.host.link import Link
from natron.util.data import Data, plain


def own_master(host: Host) -> Link:
    if host.options["__role"] != "master" or not host.master:
        hint = "that is, in an orchestration, a reactor, a runner or a pillar"
        raise Error("this works only on the master", hint=hint)
    return host.master


def send(
    host: Host,
    tag: str,
    data: Data = None,
    preload: Data = None,
    with_env: Data = False,
    with_grains: Data = False,
    with_pillar: Data = False,
    with_env_opts: bool = False,
    **more: Data,
) -> bool:
    """Send an event to the master. Other keywords become part of its data.

    preload: Keys that stand beside `data` in the event.
    with_env, with_grains, with_pillar: Add all of these, or the keys in a list.
    with_env_opts: Add saltenv and pillarenv.
    Example: myco/deployed version=1.2
    """
    if not isinstance(data or {}, Mapping):
        raise Error("an event's data must be a mapping")
    added: dict[str, Data] = {}
    if with_env:
        added["environ"] = _chosen(os.environ, with_env)
    if with_grains:
        added["grains"] = _chosen(host.grains, with_grains)
    if with_pillar:
        added["pillar"] = _chosen(host.pillar, with_pillar)
    if with_env_opts:
        added |= {"saltenv": host.current.saltenv, "pillarenv": host.options.pillarenv}
    if host.options.get("__cli_function__") == "event.send" and "__jid__" in host.options:
        added |= {"__pub_jid": host.options["__jid__"], "__pub_fun": "event.send"}
    return fire_master(host, {**added, **more, **(data or {})}, tag, preload)


def _chosen(values: Mapping[str, Data], keys: Data) -> dict[str, Data]:
    wanted = keys if isinstance(keys, list) else values if flag(keys) else ()
    return {key: values[key] for key in wanted if key in values}


def fire_master(host: Host, data: Data, tag: str, preload: Data = None) -> bool:
    """Send an event to the master.

    Example: '{version: 1.2}' myco/deployed
    """
    if not isinstance(preload or {}, Mapping):
        raise Error("preload must be a mapping")
    local_events.tell(host, tag, plain(data))
    if host.master:
        # By the job's ID the master tells that a reaction has come round again.
        beside = {**(preload or {}), **({"jid": jid} if (jid := host.options.get("__jid__")) else {})}
        fields: dict[str, Data] = {"tag": tag, "data": plain(data), **({"beside": plain(beside)} if beside else {})}
        fields.update({"secrets": found} if (found := host.secrets.within(fields)) else {})
        host.master.ask("event", **fields)
    else:
        host.log("info", f"the event {tag} goes nowhere, as there is no master")
    return True
