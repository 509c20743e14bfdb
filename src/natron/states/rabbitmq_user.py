"""RabbitMQ's users."""

from __future__ import annotations

from functools import partial

from natron.arguments import TextOrFalse
from natron.drivers.rabbitmq import RIGHTS, Broker
from natron.drivers.words import listed
from natron.errors import Error
from natron.host import Host
from natron.plan import Diff, Missing, Plan, Undo
from natron.states.file.steps import change
from natron.util.data import Data, as_list

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    password: TextOrFalse | None = None,
    force: bool = False,
    tags: list[str] | None = None,
    perms: Data = (),
    runas: str | None = None,
) -> Plan:
    """Keep a user.

    password: Without one, a new user cannot log in with a password, and an old one keeps its own.
    force: Set the password on every run; without a password, clear it.
    tags: All of its tags.
    perms: Virtual hosts, each with the patterns for what it may configure, write and read. Others are left alone.
    Example: {name: shop, password: tulip, tags: [monitoring], perms: ["/": [".*", ".*", ".*"]]}
    """
    host.secrets.add(password)
    broker, wanted = Broker(host, runas), _permissions(perms)
    is_up = yield from broker.reached()
    had = broker.users().get(name) if is_up else None
    if had is None:
        back = Undo(name, "rabbitmq user", "rabbitmq_user.absent", arguments={"runas": runas})
        yield change(
            f"add the user {name}", partial(broker.add_user, name, password), {"user": Diff("", name)}, undo=back
        )
    elif force or (password and not broker.accepts(name, password)):
        report = {"password": Diff("", "Set password." if password else "Removed password.")}
        yield change(f"set the password of {name}", partial(broker.set_password, name, password), report)

    def undo(aspect: str, **arguments: Data) -> Undo:
        if had is None:
            return back
        return Undo(name, f"rabbitmq {aspect}", "rabbitmq_user.present", arguments={"runas": runas, **arguments})

    if tags is not None and set(new := listed(tags)) != set(had or ()):
        act, report = partial(broker.do, "set_user_tags", name, *new), {"tags": Diff(had or [], new)}
        yield change(f"set the tags of {name}", act, report, undo=undo("tags", tags=had))
    have = broker.permissions(name) if wanted and had is not None else {}
    differing = {vhost: rights for vhost, rights in wanted.items() if have.get(vhost) != rights}
    for vhost in sorted(differing.keys() - broker.vhosts()) if is_up and differing else ():
        yield Missing(f"the virtual host {vhost}", hint="require the state that makes it")
    for vhost, rights in differing.items():
        old = have.get(vhost)
        yield change(
            f"set what {name} may do in {vhost}",
            partial(broker.do, "set_permissions", name, *rights.values(), vhost=vhost),
            {"perms": {"new": {vhost: rights}, **({"old": {vhost: old}} if old else {})}},
            undo=undo(f"rights in {vhost}", perms={vhost: [old[key] for key in RIGHTS]} if old else None)
            if old or had is None
            else None,
        )


def _permissions(perms: Data) -> dict[str, dict[str, str]]:
    found = {}
    for item in as_list(perms or []):
        if not isinstance(item, dict) or not all(isinstance(each, list) and len(each) == 3 for each in item.values()):
            raise Error(
                "perms must give each virtual host three patterns", hint='write items such as "/": [.*, .*, .*]'
            )
        for vhost, patterns in item.items():
            found[str(vhost)] = {key: "" if each is None else str(each) for key, each in zip(RIGHTS, patterns)}
    return found


def absent(host: Host, name: str, *, runas: str | None = None) -> Plan:
    """Delete a user.

    Example: {name: guest}
    """
    broker = Broker(host, runas)
    if (yield from broker.reached()) and name in broker.users():
        yield change(f"delete the user {name}", partial(broker.do, "delete_user", name), {"name": Diff(name, "")})
