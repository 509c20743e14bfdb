"""Check the files that no linted host got. Some real host may get each, whatever the condition on it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from natron.compile import graph
from natron.compile.highstate import Highstate
from natron.errors import Error, Where
from natron.host import Host, Tree
from natron.lint import states, top_files
from natron.lint.findings import UNRENDERED, UNSUPPORTED, Finding, read_lines
from natron.lint.hosts import LintHost, is_same_for_all, syntax_error
from natron.pillar.files import PillarFiles
from natron.pillar.top import Wanted
from natron.tree import find_sls, sls_names
from natron.tree.roots import Roots

_TEMPLATES = (".sls", ".jinja", ".jinja2", ".j2")
_ABSOLUTE_ON_WINDOWS = r"\w+: ([A-Za-z]:[\\/]|\\\\).* is not an absolute path"
_PYTHON = r"_(beacons|engines|grains|modules|pillar|proxy|renderers|returners|runners|sdb|states|utils)/.*\.py"
_IMPORTED = r"""\{%[-+]?\s*(?:import\w*|from|include|extends)\s+['"]([^'"]+)['"]"""


def check(host: LintHost, rendered: Collection[str], unreached: Collection[str]) -> Iterator[Finding]:
    """`rendered` grows as files are rendered."""
    pillar = Roots(host.options.pillar_roots)
    yield from _pillar_files(host, pillar, rendered)
    yield from _state_files(host, rendered, unreached)
    for tree, rule in ((pillar, "pillar-error"), (host.tree, "render-error")):
        yield from _syntax(host, tree, rendered, rule)
    yield from host.unchecked()


def modules(host: Host) -> Iterator[Finding]:
    """A module is loaded only when it is called for, so a broken one would show on some hosts alone."""
    for path, file in _files(host.tree):
        if re.fullmatch(_PYTHON, path):
            text = "\n".join(read_lines(file))
            try:
                compile(text, file, "exec", dont_inherit=True)
            except (SyntaxError, ValueError) as error:
                where = Where.within(file, text, getattr(error, "lineno", 0) or 0)
                yield Finding.of(Error(f"SyntaxError: {error.args[0]}"), "module-error", where)


def _pillar_files(host: LintHost, tree: Tree, rendered: Collection[str]) -> Iterator[Finding]:
    errors: list[Error] = []
    files = PillarFiles(host, tree, host.pillar, errors)
    for target in top_files.targets(host, tree):
        for saltenv, sls in target.names:
            if not (found := find_sls(tree, sls, saltenv)) or found[1] not in rendered:
                files.read(Wanted(sls, saltenv, target.place.where, target.optional))
    for finding in (Finding.of(each, "pillar-error") for error in errors for each in error.each()):
        is_missing = "is not in the environment" in finding.message
        yield finding if is_missing else host.judge(finding)


def _state_files(host: LintHost, rendered: Collection[str], unreached: Collection[str]) -> Iterator[Finding]:
    tree, named = host.tree, {}
    for target in top_files.targets(host, tree):
        named.update(dict.fromkeys(target.names, target.place))
    others = {file for _, file in _files(tree) if host.is_pillar_file(file)} | top_files.other_files(host)
    every = [(saltenv, sls) for saltenv in tree.environments() for sls in sls_names(tree, saltenv)]
    for saltenv, sls in dict.fromkeys([*named, *every]):
        file = (find_sls(tree, sls, saltenv) or ("", ""))[1]
        if file in rendered or (file in others and (saltenv, sls) not in named):
            continue
        (high := Highstate(host)).add_sls(sls, saltenv, named.get((saltenv, sls)))
        nodes = graph.arrange(high, host.options.disabled_requisites)
        found = [*(Finding.of(error, "render-error") for error in high.errors), *states.check(host, nodes)]
        is_data = file in unreached and any(each.rule == "bad-declaration" for each in found)
        if is_data and not any(node.function in host.states for node in nodes):  # such as a pillar for tests
            found = [each for each in found if each.rule in UNRENDERED]
        for finding in found:
            if re.fullmatch(_ABSOLUTE_ON_WINDOWS, finding.message):  # the host that gets this file may run that
                continue
            if finding.rule != "dangling-requisite":  # its target may be in any file that comes with this one
                yield _weighed(host, finding, is_named=not file, is_reached=file not in unreached)


def _weighed(host: LintHost, finding: Finding, *, is_named: bool, is_reached: bool) -> Finding:
    """This host stands in for one with other facts, so only what cannot depend on them is an error."""
    if is_named or finding.severity != "error":
        return finding
    if finding.rule in UNRENDERED:
        return host.judge(finding)
    is_of_platform = finding.rule == "unknown-account" or "absolute" in finding.message
    is_sure = finding.rule in UNSUPPORTED or (is_same_for_all(finding.where.file) and not is_of_platform)
    return finding if is_reached and is_sure else finding._replace(severity="warning")


def _syntax(host: LintHost, tree: Tree, rendered: Collection[str], rule: str) -> Iterator[Finding]:
    """Parse the templates that only a branch not taken uses, and those that the master renders with its own data."""
    files = dict.fromkeys(_files(tree))
    pending = [file for path, file in files if path.endswith(_TEMPLATES)]
    for file in pending:
        for name in re.findall(_IMPORTED, "\n".join(read_lines(file))):
            imported = (other for path, other in files if f"/{path}".endswith(f"/{name.lstrip('./')}"))
            pending += [other for other in imported if other not in pending]
        if file not in rendered and (error := syntax_error(host, file)):
            yield Finding.of(error, "pillar-error" if host.is_pillar_file(file) else rule)


def _files(tree: Tree) -> Iterator[tuple[str, str]]:
    for saltenv in tree.environments():
        yield from ((path, file) for path in tree.files(saltenv) if (file := tree.find(path, saltenv)))
