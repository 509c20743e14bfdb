"""The upstreams of RabbitMQ's federation."""

from __future__ import annotations

from functools import partial

from natron.drivers.rabbitmq import UPSTREAM, Broker, Upstream
from natron.host import Host
from natron.plan import Plan, Undo
from natron.states.file.steps import change

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, upstream: Upstream, runas: str | None = None) -> Plan:
    """Keep an upstream. The plugin rabbitmq_federation must be enabled.

    Example: {name: east, uri: "amqp://east.example.com", max_hops: 1}
    """
    broker, new = Broker(host, runas), upstream.value()
    host.secrets.learn(new)
    old = broker.upstreams().get(name) if (yield from broker.reached()) else None
    if new != old:
        back = None if old else Undo(name, "upstream", "rabbitmq_upstream.absent", arguments={"runas": runas})
        act = partial(broker.set_upstream, name, new)
        yield change(f"set the upstream {name}", act, {"old": old, "new": new}, predicted={}, undo=back)


def absent(host: Host, name: str, *, runas: str | None = None) -> Plan:
    """Delete an upstream.

    Example: {name: east}
    """
    broker = Broker(host, runas)
    if (yield from broker.reached()) and name in broker.upstreams():
        act = partial(broker.do, "clear_parameter", UPSTREAM, name)
        yield change(f"delete the upstream {name}", act, {"old": name, "new": None}, predicted={})
