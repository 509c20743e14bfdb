"""The zones and services of firewalld."""

from __future__ import annotations

from functools import partial

from natron.drivers import prerequisites
from natron.drivers.firewall import firewalld
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Missing, Plan, Report
from natron.states.file.steps import change

__all__ = ["present", "service"]


def present(
    host: Host,
    name: str,
    *,
    default: bool = False,
    masquerade: bool | None = None,
    block_icmp: list[str] | None = None,
    prune_block_icmp: bool = False,
    ports: list[str] | None = None,
    prune_ports: bool = False,
    port_fwd: list[str] | None = None,
    prune_port_fwd: bool = False,
    services: list[str] | None = None,
    prune_services: bool = False,
    interfaces: list[str] | None = None,
    prune_interfaces: bool = False,
    sources: list[str] | None = None,
    prune_sources: bool = False,
    rich_rules: list[str] | None = None,
    prune_rich_rules: bool = False,
) -> Plan:
    """Keep a zone. Each `prune_` argument removes what its list does not name.

    port_fwd: Each is port:to-port:protocol, and perhaps :to-address.
    Example: {name: public, services: [ssh, https], ports: [8080/tcp]}
    """
    if not (yield from _running(host)):
        return
    lists = {
        "icmp-block": (block_icmp, prune_block_icmp),
        "port": (ports, prune_ports),
        "forward-port": ([_forwarding(each) for each in port_fwd or ()], prune_port_fwd),
        "service": (services, prune_services),
        "interface": (interfaces, prune_interfaces),
        "source": (sources, prune_sources),
        "rich-rule": (rich_rules, prune_rich_rules),
    }
    zone, exists = f"--zone={name}", name in firewalld.get_zones(host)
    steps = [] if exists else [_permanent(host, {name: "created"}, f"--new-zone={name}")]
    for kind, (wanted, prune) in lists.items():
        if wanted or prune:
            text = firewalld.command(host, zone, f"--list-{kind}s", permanent=True) if exists else ""
            have = text.splitlines() if kind == "rich-rule" else text.split()
            steps += _edits(host, zone, kind, have, wanted or [], prune=prune)
    if masquerade is not None and masquerade != (exists and _has(host, zone, "masquerade")):
        edit = "--add-masquerade" if masquerade else "--remove-masquerade"
        steps.append(_permanent(host, {"masquerade": Diff(not masquerade, masquerade)}, zone, edit))
    yield from _reloading(host, steps)
    if default and (old := firewalld.default_zone(host)) != name:
        switch = partial(firewalld.set_default_zone, host, name)
        yield change(f"make {name} the default zone", switch, {"default": Diff(old, name)})


def service(host: Host, name: str, *, ports: list[str] | None = None, protocols: list[str] | None = None) -> Plan:
    """Keep a service with exactly these ports and protocols.

    Example: {name: shop, ports: [8080/tcp]}
    """
    if not (yield from _running(host)):
        return
    which, exists = f"--service={name}", name in firewalld.get_services(host)
    steps = [] if exists else [_permanent(host, {name: "created"}, f"--new-service={name}")]
    for kind, wanted in (("port", ports), ("protocol", protocols)):
        have = firewalld.command(host, which, f"--get-{kind}s", permanent=True).split() if exists else []
        steps += _edits(host, which, kind, have, wanted or [], prune=True)
    yield from _reloading(host, steps)


def _running(host: Host) -> prerequisites.Ready:
    if not (yield from prerequisites.installed(host, "firewall-cmd")):
        return False
    if is_stopped := bool(host.run(["firewall-cmd", "--state"], check=False).retcode):
        yield Missing("a running firewalld", hint="require its service")
    return not is_stopped


def _has(host: Host, owner: str, what: str) -> bool:
    return not host.run(["firewall-cmd", "--permanent", owner, f"--query-{what}"], check=False).retcode


def _edits(host: Host, owner: str, kind: str, have: list[str], wanted: list[str], *, prune: bool) -> list[Change]:
    # A rich rule is listed in firewalld's own spelling, so only firewalld can say whether it has one.
    added = [
        each
        for each in wanted
        if each not in have and not (have and kind == "rich-rule" and _has(host, owner, f"{kind}={each}"))
    ]
    removed = [each for each in have if prune and each not in wanted]
    if removed:
        added = [each for each in wanted if each not in have]
    report = {f"{kind.replace('-', '_')}s": Diff(have, [each for each in have if each not in removed] + added)}
    edits = [f"--remove-{kind}={each}" for each in removed] + [f"--add-{kind}={each}" for each in added]
    return [_permanent(host, report, owner, edit) for edit in edits]


def _permanent(host: Host, report: Report, *words: str) -> Change:
    return change(
        f"run firewall-cmd {' '.join(words)}", partial(firewalld.command, host, *words, permanent=True), report
    )


def _reloading(host: Host, steps: list[Change]) -> Plan:
    yield from steps
    if steps:
        yield change("reload firewalld", partial(firewalld.reload_rules, host), {})


def _forwarding(text: str) -> str:
    if text.count(":") < 2:
        raise Error(f"port_fwd: {text} is not port:to-port:protocol")
    port, target, protocol, *address = text.split(":", 3)
    return f"port={port}:proto={protocol}:toport={target}:toaddr={''.join(address)}"
