"""RabbitMQ's clusters."""

from __future__ import annotations

from functools import partial

from natron.drivers.rabbitmq import Broker
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change

__all__ = ["join", "joined"]


def joined(
    host: Host,
    name: str,
    *,
    host_: str,
    user: str = "rabbit",
    ram_node: bool = False,
    force: bool = False,
    runas: str | None = None,
) -> Plan:
    """Keep this node in the cluster of the node USER@HOST. To join replaces this node's data with the cluster's.

    ram_node: Join as a node that keeps the cluster's definitions only in memory.
    force: Join even if this node has queues, which are lost.
    Example: {name: cluster, host: mq1}
    """
    broker, node = Broker(host, runas), f"{user}@{host_}"
    if (yield from broker.reached()):
        if node in broker.nodes():
            return
        if not force:
            broker.refuse_to_lose_queues()
    act = partial(broker.join, node, ram=ram_node, force=force)
    yield change(f"join the cluster of {node}", act, {"old": "", "new": node})


join = joined
