"""Names and addresses in the hosts file."""

from __future__ import annotations

from natron.arguments import TextOrFalse
from natron.drivers.hosts import Hosts
from natron.errors import Error
from natron.host import Host
from natron.plan import Note, Plan, Report
from natron.states.file.steps import plan_rewrite

__all__ = ["absent", "only", "present"]


def present(host: Host, name: str, *, ip: list[str], comment: TextOrFalse | None = None, clean: bool = False) -> Plan:
    """Keep a name at one address or several.

    clean: Take the name from all other addresses.
    Example: {name: db, ip: 10.0.0.1}
    """
    if not name.strip():
        raise Error("the host name is empty")
    if clean and not ip:
        raise Error(f"ip is empty, so `clean` would take {name} from every address", hint="to do that, use host.absent")
    hosts = Hosts(host)
    report: Report = {}
    for address in ip:
        if not set(name.split()) <= set(hosts.names(address)):
            hosts.add(address, name.split())
            report.setdefault("added", {})[address] = [name]
        if comment and hosts.comment(address) != " ".join(comment.split()):
            hosts.set_comment(address, comment)
            report.setdefault("comment_added", {})[address] = [comment]
    for address in hosts.addresses(name):
        if address not in ip and clean:
            hosts.remove(address, name)
            report.setdefault("removed", {})[address] = [name]
        elif address not in ip:
            yield Note(f"{name} is at {address} too; `clean: True` would remove that")
    if report:
        yield from plan_rewrite(host, hosts.document, hosts.text(), report)


def absent(host: Host, name: str, *, ip: list[str]) -> Plan:
    """Take a name from one address or several.

    Example: {name: old-db, ip: 10.0.0.1}
    """
    hosts = Hosts(host)
    if set(ip) & set(hosts.addresses(name)):
        for address in ip:
            hosts.remove(address, name)
        yield from plan_rewrite(host, hosts.document, hosts.text(), {"host": name}, predicted={})


def only(host: Host, name: str, *, hostnames: list[str]) -> Plan:
    """Give the address `name` these names and no others.

    Example: {name: 127.0.1.1, hostnames: [web1.example.com, web1]}
    """
    hosts = Hosts(host)
    old, new = hosts.names(name), " ".join(hostnames).split()
    if old != new:
        hosts.set(name, new)
        report = {name: {"old": " ".join(old), "new": " ".join(new)}}
        yield from plan_rewrite(host, hosts.document, hosts.text(), report, predicted={})
