"""RabbitMQ 3.8 and later. `runas` is the account that runs rabbitmqctl."""

from __future__ import annotations

import json

from natron.drivers.rabbitmq import UPSTREAM, Broker, Upstream, policy
from natron.drivers.words import listed
from natron.host import Host
from natron.util.data import Data

__all__ = """
    add_user add_vhost change_password check_password clear_password cluster_status delete_policy delete_upstream
    delete_user delete_vhost disable_plugin enable_plugin force_reset join_cluster list_available_plugins
    list_enabled_plugins list_permissions list_policies list_queues list_queues_vhost list_upstreams
    list_user_permissions list_users list_vhosts plugin_is_enabled policy_exists reset set_permissions set_policy
    set_upstream set_user_tags start_app status stop_app upstream_exists user_exists vhost_exists
""".split()


def list_users(host: Host, runas: str | None = None) -> dict[str, list[str]]:
    """Return each user's tags."""
    return Broker(host, runas).users()


def user_exists(host: Host, name: str, runas: str | None = None) -> bool:
    """Tell whether a user exists.

    Example: shop
    """
    return name in list_users(host, runas)


def add_user(host: Host, name: str, password: str | None = None, runas: str | None = None) -> dict[str, str]:
    """Add a user. Without a password, it cannot log in with one.

    Example: shop tulip
    """
    Broker(host, runas).add_user(name, password)
    return {"Added": name}


def delete_user(host: Host, name: str, runas: str | None = None) -> dict[str, str]:
    """Delete a user.

    Example: shop
    """
    Broker(host, runas).do("delete_user", name)
    return {"Deleted": name}


def change_password(host: Host, name: str, password: str, runas: str | None = None) -> dict[str, str]:
    """Change a user's password.

    Example: shop orchid
    """
    Broker(host, runas).set_password(name, password)
    return {"Password Changed": name}


def clear_password(host: Host, name: str, runas: str | None = None) -> dict[str, str]:
    """Keep a user from logging in with a password.

    Example: shop
    """
    Broker(host, runas).set_password(name, None)
    return {"Password Cleared": name}


def check_password(host: Host, name: str, password: str, runas: str | None = None) -> bool:
    """Tell whether a user has this password.

    Example: shop tulip
    """
    return Broker(host, runas).accepts(name, password)


def set_user_tags(host: Host, name: str, tags: list[str], runas: str | None = None) -> dict[str, str]:
    """Replace a user's tags.

    Example: shop monitoring
    """
    Broker(host, runas).do("set_user_tags", name, *listed(tags))
    return {"Tag(s) set": name}


def set_permissions(
    host: Host, vhost: str, user: str, conf: str = ".*", write: str = ".*", read: str = ".*", runas: str | None = None
) -> dict[str, str]:
    """Set what a user may do in a virtual host.

    Example: / shop
    """
    Broker(host, runas).do("set_permissions", user, conf, write, read, vhost=vhost)
    return {"Permissions Set": user}


def list_permissions(host: Host, vhost: str, runas: str | None = None) -> dict[str, dict[str, str]]:
    """Return what each user may do in a virtual host.

    Example: /
    """
    return {row.pop("user"): row for row in Broker(host, runas).ask("list_permissions", vhost=vhost)}


def list_user_permissions(host: Host, name: str, runas: str | None = None) -> dict[str, dict[str, str]]:
    """Return what a user may do in each virtual host.

    Example: shop
    """
    return Broker(host, runas).permissions(name)


def list_vhosts(host: Host, runas: str | None = None) -> list[str]:
    """Return the virtual hosts."""
    return Broker(host, runas).vhosts()


def vhost_exists(host: Host, name: str, runas: str | None = None) -> bool:
    """Tell whether a virtual host exists.

    Example: shop
    """
    return name in list_vhosts(host, runas)


def add_vhost(host: Host, vhost: str, runas: str | None = None) -> dict[str, str]:
    """Add a virtual host.

    Example: shop
    """
    Broker(host, runas).do("add_vhost", vhost)
    return {"Added": vhost}


def delete_vhost(host: Host, vhost: str, runas: str | None = None) -> dict[str, str]:
    """Delete a virtual host, with its queues.

    Example: shop
    """
    Broker(host, runas).do("delete_vhost", vhost)
    return {"Deleted": vhost}


def list_policies(host: Host, vhost: str = "/", runas: str | None = None) -> dict[str, Data]:
    """Return the policies of a virtual host."""
    found = {
        name: {**each, "definition": _compact(each["definition"]), "priority": str(each["priority"])}
        for name, each in Broker(host, runas).policies(vhost).items()
    }
    return {vhost: found} if found else {}


def policy_exists(host: Host, vhost: str, name: str, runas: str | None = None) -> bool:
    """Tell whether a policy exists.

    Example: / short
    """
    return name in Broker(host, runas).policies(vhost)


def set_policy(
    host: Host,
    vhost: str,
    name: str,
    pattern: str,
    definition: Data,
    priority: int | None = None,
    runas: str | None = None,
    apply_to: str | None = None,
) -> dict[str, str]:
    """Add or replace a policy.

    Example: / short '.*' '{"max-length": 1000}'
    """
    Broker(host, runas).set_policy(vhost, name, policy(pattern, definition, priority, apply_to))
    return {"Set": name}


def delete_policy(host: Host, vhost: str, name: str, runas: str | None = None) -> dict[str, str]:
    """Delete a policy.

    Example: / short
    """
    Broker(host, runas).do("clear_policy", name, vhost=vhost)
    return {"Deleted": name}


def list_upstreams(host: Host, runas: str | None = None) -> dict[str, str]:
    """Return each upstream of the federation, as JSON."""
    return {name: _compact(value) for name, value in Broker(host, runas).upstreams().items()}


def upstream_exists(host: Host, name: str, runas: str | None = None) -> bool:
    """Tell whether an upstream exists.

    Example: east
    """
    return name in Broker(host, runas).upstreams()


def set_upstream(host: Host, name: str, upstream: Upstream, runas: str | None = None) -> bool:
    """Add or replace an upstream.

    Example: east amqp://east.example.com
    """
    Broker(host, runas).set_upstream(name, upstream.value())
    return True


def delete_upstream(host: Host, name: str, runas: str | None = None) -> bool:
    """Delete an upstream.

    Example: east
    """
    Broker(host, runas).do("clear_parameter", UPSTREAM, name)
    return True


def list_available_plugins(host: Host, runas: str | None = None) -> list[str]:
    """Return all plugins."""
    return Broker(host, runas).plugins(enabled=False)


def list_enabled_plugins(host: Host, runas: str | None = None) -> list[str]:
    """Return the plugins that are enabled, or that an enabled one needs."""
    return Broker(host, runas).plugins(enabled=True)


def plugin_is_enabled(host: Host, name: str, runas: str | None = None) -> bool:
    """Tell whether a plugin is enabled.

    Example: rabbitmq_management
    """
    return name in list_enabled_plugins(host, runas)


def enable_plugin(host: Host, name: str, runas: str | None = None) -> dict[str, str]:
    """Enable a plugin.

    Example: rabbitmq_management
    """
    return {"Enabled": Broker(host, runas).switch_plugin(name, True)}


def disable_plugin(host: Host, name: str, runas: str | None = None) -> dict[str, str]:
    """Disable a plugin, and those that need it.

    Example: rabbitmq_management
    """
    return {"Disabled": Broker(host, runas).switch_plugin(name, False)}


def list_queues(host: Host, runas: str | None = None, *args: str) -> dict[str, list[str]]:
    """Return each queue's number of messages, or the columns that are named."""
    return list_queues_vhost(host, "/", runas, *args)


def list_queues_vhost(host: Host, vhost: str, runas: str | None = None, *args: str) -> dict[str, list[str]]:
    """Do as `rabbitmq.list_queues` does, for a virtual host.

    Example: shop
    """
    columns = [column for column in args if column != "name"] or ["messages"]
    rows = Broker(host, runas).ask("list_queues", "name", *columns, vhost=vhost)
    return {row["name"]: [str(row[column]) for column in columns] for row in rows}


def status(host: Host, runas: str | None = None) -> str:
    """Return the node's status, as text."""
    return Broker(host, runas).do("status")


def cluster_status(host: Host, runas: str | None = None) -> str:
    """Return the cluster's status, as text."""
    return Broker(host, runas).do("cluster_status")


def join_cluster(
    host_: Host, host: str, user: str = "rabbit", ram_node: bool = False, runas: str | None = None, force: bool = False
) -> dict[str, str]:
    """Join the cluster of the node USER@HOST, which replaces this node's data.

    force: Even if this node has queues.
    Example: mq1
    """
    Broker(host_, runas).join(f"{user}@{host}", ram=ram_node, force=force)
    return {"Join": f"{user}@{host}"}


def stop_app(host: Host, runas: str | None = None) -> str:
    """Stop the broker, and leave its Erlang node running."""
    return Broker(host, runas).do("stop_app")


def start_app(host: Host, runas: str | None = None) -> str:
    """Start the broker on its Erlang node."""
    return Broker(host, runas).do("start_app")


def reset(host: Host, runas: str | None = None) -> str:
    """Take a stopped broker out of its cluster, and erase its data."""
    return Broker(host, runas).do("reset")


def force_reset(host: Host, runas: str | None = None) -> str:
    """Erase a stopped broker's data, without asking its cluster."""
    return Broker(host, runas).do("force_reset")


def _compact(value: Data) -> str:
    return json.dumps(value, separators=(",", ":"))
