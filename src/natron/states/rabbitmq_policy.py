"""RabbitMQ's policies."""

from __future__ import annotations

from functools import partial

from natron.drivers.rabbitmq import Broker, policy
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    pattern: str,
    definition: Data,
    priority: int = 0,
    vhost: str = "/",
    apply_to: str | None = None,
    runas: str | None = None,
) -> Plan:
    """Keep a policy.

    pattern: A regular expression for the names that it applies to.
    definition: A mapping, or JSON.
    apply_to: queues, exchanges or all. By default a new policy applies to all, and an old one stays as it is.
    Example: {name: short, pattern: ".*", definition: {max-length: 1000}}
    """
    broker, old = Broker(host, runas), None
    if (yield from broker.reached()):
        if vhost in broker.vhosts():
            old = broker.policies(vhost).get(name)
        else:
            yield Missing(f"the virtual host {vhost}", hint="require the state that makes it")
    new = policy(pattern, definition, priority, apply_to or (old or {}).get("apply_to"))
    if new != old:
        act, report = partial(broker.set_policy, vhost, name, new), {"old": old or {}, "new": new if old else name}
        yield change(f"set the policy {name}", act, report, undo=_undo(name, vhost, old, runas))


def absent(host: Host, name: str, *, vhost: str = "/", runas: str | None = None) -> Plan:
    """Delete a policy.

    Example: {name: short}
    """
    broker = Broker(host, runas)
    if (yield from broker.reached()) and vhost in broker.vhosts() and (old := broker.policies(vhost).get(name)):
        act = partial(broker.do, "clear_policy", name, vhost=vhost)
        yield change(f"delete the policy {name}", act, {"old": name, "new": ""}, undo=_undo(name, vhost, old, runas))


def _undo(name: str, vhost: str, old: dict[str, Data] | None, runas: str | None) -> Undo:
    state = "rabbitmq_policy.present" if old else "rabbitmq_policy.absent"
    return Undo(name, f"policy in {vhost}", state, arguments={**(old or {}), "vhost": vhost, "runas": runas})
