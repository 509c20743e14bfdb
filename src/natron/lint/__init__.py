"""Checks of a tree that need no root, no master and no target machine, and change nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from natron import config
from natron.compile import graph
from natron.compile.highstate import Highstate
from natron.compile.master_tops import assignments
from natron.compile.nodes import Node
from natron.compile.top import NoTop
from natron.config import Options, review
from natron.config.files import locate
from natron.config.master import MasterOptions
from natron.config.minion import MinionOptions
from natron.errors import Error
from natron.facts.grains import Grains
from natron.lint import states, top_files, unrendered
from natron.lint.findings import Finding, Findings
from natron.lint.hosts import READ_ONLY, LintHost, Rendered
from natron.lint.samples import Sample, samples
from natron.pillar.external import SOURCES
from natron.remote.resolved import Answers, known_environments
from natron.runtime import Session
from natron.tree import sls_names
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import Folders

Check = Callable[[LintHost, Sequence[Node]], Iterable[Finding]]
_OF_THE_MASTER = (
    *("default_top", "env_order", "ext_pillar", "file_roots", "gitfs_remotes", "jinja_env", "jinja_sls_env"),
    *("nodegroups", "pillar_roots", "renderer", "state_top", "state_top_saltenv", "top_file_merging_strategy"),
)


def lint(
    options: Mapping[str, Data],
    folders: Folders,
    machines: Mapping[str, Data],
    names: Sequence[str],
    *,
    chosen_id: bool = False,
    also: Check = lambda host, nodes: (),
    fleet: Mapping[str, Answers] = {},
) -> list[Finding]:
    """`machines` maps a label to the facts that it has in place of this machine's; to None for this machine.

    `also` is one more check of each host and its states. If the machines are minions that stand for a whole `fleet`,
    that has what the master's sources say of each.
    """
    own = Session(config.with_defaults({**_of_the_master(options), **options}), folders)
    findings, rendered = Findings(), Rendered()
    reached: set[str] = set()
    core, is_for_all = dict(Grains(own, None)), bool(fleet) and not (names or chosen_id)

    def imagined(facts: Data, sample: Sample) -> LintHost:
        chosen = Options({**own.options, **known_environments(own.options, facts or {})})
        host = LintHost(chosen, folders, core, facts, sample, fleet.get(sample.id))
        host.progress = rendered
        return host

    def note(label: str, host: LintHost, found: Iterable[Finding]) -> None:
        findings.add(label, (each.without(host.secrets) for each in found))

    with READ_ONLY.enforced():
        for label, facts in machines.items():
            saved_id = None if chosen_id else (facts or {}).get("id")
            first = imagined(facts, Sample(str(saved_id or own.options.id)))
            others = [] if names or chosen_id or saved_id else samples(first)
            is_for_all |= not (names or chosen_id or saved_id)
            for host in (first, *(imagined(facts, each) for each in others)):
                note(label, host, _check(host, names, reached, also))
        note("", first, top_files.check(first, reached if not names else None))
        note("", first, [*unrendered.modules(first), *_pillar_modules(first)])
        if is_for_all:
            host = imagined(facts, Sample(first.options.id, purpose="get this file"))
            unreached = top_files.unreached(host, reached).values()
            known = findings.places()
            found = unrendered.check(host, rendered.files, unreached)
            note("", host, (each for each in found if each.where[:2] not in known or each.rule == "unchecked"))
    findings.add("", _unsupported_options(first))
    return findings.settled(list(machines))


def _of_the_master(options: Mapping[str, Data]) -> dict[str, Data]:
    """Return what a master's configuration decides about the tree, for its minions too."""
    master = config.read(config.folders(options.get("config_dir")), "master", MasterOptions, Cache(None))
    return {key: master[key] for key in _OF_THE_MASTER if key in master}


def _pillar_modules(host: LintHost) -> Iterator[Finding]:
    """One may lack only a library that the master has."""
    for name in host.pillar_sources:
        try:
            host.extension("pillar", f"{name}.ext_pillar")
        except Error as error:
            yield Finding.of(error, "module-error")._replace(severity="warning")


def _check(host: LintHost, names: Sequence[str], reached: set[str], also: Check) -> Iterator[Finding]:
    _ = host.pillar
    yield from (host.judge(Finding.of(error, "pillar-error")) for error in host.pillar_errors)
    for high in _highstates(host, names):
        nodes = graph.arrange(high, host.options.disabled_requisites)
        reached.update(sls for _, sls in high.includes)
        found = [*(Finding.of(error, "render-error") for error in high.errors), *states.check(host, nodes)]
        yield from map(host.judge, found)
        yield from also(host, nodes)
    yield from host.unchecked()


def _highstates(host: LintHost, names: Sequence[str]) -> Iterator[Highstate]:
    high, saltenv = Highstate(host), host.current.saltenv
    for name in names:
        high.add_sls(name, saltenv)
    if names:
        yield high
    elif top_files.top_files(host):
        try:
            for assignment in assignments(host):
                high.add_sls(assignment.sls, assignment.saltenv, assignment.place)
        except Error as error:
            high.errors += error.each()
        yield high
    else:  # a formula, whose SLS files are meant to be applied one at a time
        if not (tops := [name for name in sls_names(host.tree, saltenv) if "." not in name]):
            raise NoTop(f"there is no SLS file in {', '.join(host.options['file_roots'].get(saltenv, ()))}")
        for name in tops:
            (high := Highstate(host)).add_sls(name, saltenv)
            yield high


def _unsupported_options(host: LintHost) -> Iterator[Finding]:
    folders = config.folders(host.options["config_dir"])
    for role, kind in (("minion", MinionOptions), ("master", MasterOptions)):
        configured = config.read(folders, role, kind, Cache(None))
        for error in review.problems(configured, role):
            yield Finding.of(error, error.rule or "", error.where)
        for name in (name for each in configured.ext_pillar if isinstance(each, dict) for name in each):
            if name not in SOURCES and not top_files.has_module(host, "pillar", name):
                error = Error(f"the option ext_pillar: {name} is not supported", hint="remove it, or keep Salt for it")
                yield Finding.of(error, "unsupported-option", locate(configured, "ext_pillar"))
