"""RabbitMQ's virtual hosts."""

from __future__ import annotations

from functools import partial

from natron.drivers.rabbitmq import Broker
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, runas: str | None = None) -> Plan:
    """Keep a virtual host. Undo leaves it, as it may have queues by then.

    Example: {name: shop}
    """
    broker = Broker(host, runas)
    if not (yield from broker.reached()) or name not in broker.vhosts():
        yield change(f"add the virtual host {name}", partial(broker.do, "add_vhost", name), {"old": "", "new": name})


def absent(host: Host, name: str, *, runas: str | None = None) -> Plan:
    """Delete a virtual host, with its queues.

    Example: {name: shop}
    """
    broker = Broker(host, runas)
    if (yield from broker.reached()) and name in broker.vhosts():
        yield change(
            f"delete the virtual host {name}", partial(broker.do, "delete_vhost", name), {"old": name, "new": ""}
        )
