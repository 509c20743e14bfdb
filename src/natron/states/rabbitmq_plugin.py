"""RabbitMQ's plugins."""

from __future__ import annotations

from functools import partial

from natron.drivers.prerequisites import installed
from natron.drivers.rabbitmq import Broker
from natron.host import Host
from natron.plan import Plan, Undo
from natron.states.file.steps import change

__all__ = ["disabled", "enabled"]


def enabled(host: Host, name: str, *, runas: str | None = None) -> Plan:
    """Keep a plugin enabled. The broker need not be running.

    Example: {name: rabbitmq_management}
    """
    broker = Broker(host, runas)
    if not (yield from installed(host, "rabbitmq-plugins")) or name not in broker.plugins(enabled=True):
        back = Undo(name, "plugin", "rabbitmq_plugin.disabled", arguments={"runas": runas})
        yield change(f"enable {name}", partial(broker.switch_plugin, name, True), {"old": "", "new": name}, undo=back)


def disabled(host: Host, name: str, *, runas: str | None = None) -> Plan:
    """Keep a plugin disabled, and with it those that need it.

    Example: {name: rabbitmq_management}
    """
    broker = Broker(host, runas)
    if host.which("rabbitmq-plugins") and name in broker.plugins(enabled=True):
        yield change(f"disable {name}", partial(broker.switch_plugin, name, False), {"old": name, "new": ""})
