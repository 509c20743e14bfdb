"""Say for each host whether natron supports all that it uses. No minion is asked, and nothing is changed."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence

from natron import beacons, config
from natron.compile.nodes import Node
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.master import standby
from natron.fleet.master.minions import salt_cache
from natron.fleet.minion.uplink import checked_id
from natron.functions import mine
from natron.host import Host
from natron.host.salt_minion import SERVICES
from natron.lint import lint
from natron.lint.findings import UNSUPPORTED, Finding
from natron.lint.hosts import LintHost
from natron.move.report import Report
from natron.move.salt import Salt
from natron.schedule import definitions, editing
from natron.schedule.stored import ALL, Stored
from natron.util.cache import Cache
from natron.util.data import Data

_BLOCKING = (*UNSUPPORTED, "unknown-argument")  # beside the errors
_STARTING = ("service.running", "service.enabled", "service.unmasked")


def check(master: Host, salt: Salt, hosts: Sequence[str]) -> Report:
    report, cached = Report(hosts, "Ready to move"), salt.cached_grains()
    options = MasterOptions(master.options)
    problems, notes = list(_of_the_master(options, salt)), list(_inherited(options))
    machines = {}
    for name in hosts:
        for problem in (*problems, *(own := list(_of_the_host(name, cached.get(name))))):
            report.fail(name, problem)
        for note in notes:
            report.note(name, note)
        if not own:
            machines[name] = {**cached[name], "id": name}
    with tempfile.TemporaryDirectory() as copy:
        tree = _copy_tree(master, copy) if options.gitfs_remotes else {}
        found = lint({**options, **tree}, master.folders, machines, [], also=_of_the_move) if machines else []
        for finding in found:
            text = _describe(finding).replace(os.path.join(copy, ""), "")
            for name in finding.only_as or machines:
                if finding.severity == "error" or finding.rule in _BLOCKING:
                    report.fail(name, text)
                elif finding.rule == "unchecked":
                    report.note(name, text)
    return report


def _of_the_master(options: MasterOptions, salt: Salt) -> Iterator[str]:
    salts = config.read([salt.folder], "master", MasterOptions, Cache(None))
    if options.publish_port in (salts.publish_port, salts.get("ret_port", 4506)) and not options.broker:
        own = options["config_dir"] if options["config_dir"] != salt.folder else "/etc/natron"
        yield f"natron's master would take Salt's port {options.publish_port}; set `publish_port` in {own}/master"
    if obstacle := salt_cache.obstacle(options):
        yield f"the mine cannot be shared: {obstacle}"


def _inherited(options: MasterOptions) -> Iterator[str]:
    """Salt's options whose effect is another while there are two masters."""
    for key in ("auto_accept", "autosign_file"):
        if options.get(key):
            yield f"with `{key}`, anyone can take this ID at natron's master until it is enrolled; turn that off there"
    for key, names in (("schedule", standby.inherited_jobs(options)), ("engines", standby.inherited_engines(options))):
        if names:
            yield (
                f"until Salt's master stops, only it runs these of its `{key}`, so they miss switched hosts: "
                f"{', '.join(names)}\nhint: name in natron's `{key}` those that act on hosts"
            )


def _of_the_host(name: str, grains: Mapping[str, Data] | None) -> Iterator[str]:
    try:
        checked_id(name)
    except Error as error:
        yield f"natron cannot use its ID; {error.hint}"
    if not grains:
        yield "Salt's master has no grains of it; has it connected since the cache was last cleared?"
    elif "proxy" in (grains.get("kernel"), grains.get("os_family")):
        yield "it is a proxy minion, which is moved by hand to `natron proxy`"


def _copy_tree(master: Host, folder: str) -> dict[str, Data]:
    """Lint starts no program, so it gets the files that git has. Return the options that serve them."""
    roots = {}
    for saltenv in master.tree.environments():
        roots[saltenv] = [root := os.path.join(folder, saltenv.replace("/", "-"))]
        for path in master.tree.files(saltenv):
            if file := master.tree.find(path, saltenv):
                os.makedirs(os.path.dirname(copy := os.path.join(root, path)), exist_ok=True)
                shutil.copyfile(file, copy)
    return {"file_roots": roots, "gitfs_remotes": []}


def _of_the_move(host: LintHost, nodes: Sequence[Node]) -> Iterator[Finding]:
    yield from _unasked_work(host)
    for node in nodes:
        if node.function in _STARTING and node.low["name"] in SERVICES:
            text = f"{node.function} of {node.low['name']} would undo the switch; take it out"
            yield Finding.of(node.declaration.locate(Error(text)), "bad-declaration")


def _unasked_work(host: LintHost) -> Iterator[Finding]:
    """Check the schedule, the beacons and the mine of a host's pillar."""
    jobs, problems = definitions.jobs(Stored(host, "schedule").given(), editing.whens(host), {})
    found = [f"the scheduled job {name}: {error.message}" for name, error in problems]
    for name, job in jobs.items():
        found += [f"the scheduled job {name}: {it} is not available" for it in job.function if it not in host.functions]
    for name, entry in Stored(host, "beacons").given().items():
        try:
            if name != ALL:
                beacons.parse(host, name, entry)
        except Error as error:
            found += [f"the beacon {name}: {error.message}"] * (error.rule != "unchecked")
    if isinstance(given := host.pillar.get("mine_functions"), Mapping):
        found += [f"the mine function {name} is not available" for name in sorted(given.keys() - mine.valid(host))]
    return (Finding.of(Error(f"in the pillar, {text}"), "unknown-function") for text in found)


def _describe(finding: Finding) -> str:
    place = ":".join(str(part) for part in finding.where[:2] if part)
    return f"{place}: {finding.message}" if place else finding.message
