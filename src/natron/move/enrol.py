"""Install natron's minion beside Salt's. Salt carries the master's fingerprint there, and the host's key here."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence

from natron.errors import Error
from natron.move import packages
from natron.move.fleet import Fleet, message
from natron.move.packages import Package
from natron.move.report import Report
from natron.move.salt import Salt, batches

_CONNECT_S = 90
_PROGRAM = "{% set natron = salt['cmd.which_bin'](['natron', '/opt/natron/current/bin/natron']) %}"
_SURVEY = """
{{ {'has_natron': not not natron, 'grains': salt['grains.item']('kernel', 'cpuarch', 'os_family')} | tojson }}
"""
_JOIN = """
{% set settings = dict(link, id=opts.id, salt_config_dir=opts.config_dir, master=link.master or opts.master) %}
{{ salt['cmd.run_all']([natron or 'natron', 'move', 'join'], stdin=settings | tojson, python_shell=False) | tojson }}
"""


def enrol(
    salt: Salt, fleet: Fleet, hosts: Sequence[str], *, offered: Sequence[Package], address: str | None, batch: int
) -> Report:
    """A host whose minion is connected already is left as it is."""
    report, connected = Report(hosts, "Enrolled"), set(fleet.connected(hosts))
    finger = fleet.master.ask("keys")["local"]["master.pub"]["finger"]
    link = {"master": address, "publish_port": fleet.options.publish_port, "master_finger": finger}
    joined = []
    for some in batches([name for name in hosts if name not in connected], batch):
        values, problems = salt.render(_install(salt, some, offered, report), _PROGRAM + _JOIN, link=link)
        report.fail_each(problems)
        for name, done in values.items():
            try:
                if done["retcode"]:
                    raise Error(f"natron's minion was not set up: {message(done['stderr'] or done['stdout'])}")
                _accept(fleet, name, done["stdout"], report)
                joined.append(name)
            except Error as error:
                report.fail(name, message(error.describe()))
    deadline = time.monotonic() + _CONNECT_S
    while (joined := sorted(set(joined).difference(fleet.connected(joined)))) and time.monotonic() < deadline:
        time.sleep(0.5)
    for name in joined:
        report.fail(name, f"its key is accepted, but it has not reached port {link['publish_port']}; its log says why")
    return report


def _install(salt: Salt, hosts: Sequence[str], offered: Sequence[Package], report: Report) -> list[str]:
    """Return the hosts that have natron afterwards."""
    surveys, problems = salt.render(hosts, _PROGRAM + _SURVEY)
    takers: dict[Package, list[str]] = {}
    for name, survey in surveys.items():
        if survey["grains"]["kernel"] == "Windows":
            problems[name] = "on Windows, install natron's minion and accept its key by hand"
        elif survey["has_natron"]:
            continue
        elif package := packages.choose(offered, grains := survey["grains"]):
            takers.setdefault(package, []).append(name)
        else:
            kind = f"{grains['os_family']} ({grains['kernel']}, {grains['cpuarch']})"
            problems[name] = f"it has no natron, and no --package is for {kind}"
    for package, names in takers.items():
        problems.update(packages.install(salt, package, names))
    report.fail_each(problems)
    return [name for name in hosts if name not in problems]


def _accept(fleet: Fleet, name: str, output: str, report: Report) -> None:
    try:
        joined = json.loads(output)
        key, is_service = str(joined["key"]), joined["is_service"]
    except (ValueError, TypeError, KeyError):
        raise Error("`natron move join` did not print a key there") from None
    fleet.master.ask("preseed", minion_id=name, key=key, standby=True)
    if not is_service:
        report.note(name, "Salt's minion is no service, so natron's is none either, and does not start at boot")
