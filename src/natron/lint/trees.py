"""Checks of the top files, for all hosts at once: what nothing reaches, and secrets that a grain hands out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from natron import render
from natron.compile.declarations import Place
from natron.errors import Error, Where
from natron.host import Host, Tree
from natron.host.secrets.recognise import holds_a_secret
from natron.lint.findings import Finding, read_lines
from natron.match import BadTarget, Subject, matches
from natron.tree import expand_sls, find_sls, sls_names
from natron.tree.roots import Roots

_BY_GRAIN = r"(^|\s)[GP].?@"
# An orchestration or a reactor file, which the master runs by name.
_FOR_THE_MASTER = re.compile(r"^\s+(salt\.(state|function|runner|wheel)|(local|runner|wheel|caller)\.\w+\.\w+):")


class Target(NamedTuple):
    expression: str
    kind: str
    saltenv: str
    names: list[str]
    place: Place


def check(host: Host, reached: set[str] | None) -> Iterator[Finding]:
    yield from _grain_secrets(host)
    if reached is not None and any(_targets(host, host.tree)):  # a broken top file says nothing of what it reaches
        yield from _unreached(host, reached)


def top_files(host: Host, tree: Tree | None = None) -> list[render.Source]:
    tree, path = tree or host.tree, host.options.state_top.removeprefix("salt://").lstrip("/")
    return [render.Source(file, tree, name, path) for name in tree.environments() if (file := tree.find(path, name))]


def has_module(host: Host, kind: str, name: str) -> bool:
    return any(host.tree.find(f"_{kind}/{name}.py", saltenv) for saltenv in host.tree.environments())


def unmatched_targets(host: Host) -> Iterator[tuple[str, str]]:
    subject = Subject(host.options.id, host.grains, host.pillar, host.options.nodegroups)
    for target in _targets(host, host.tree):
        with suppress(BadTarget):
            if not matches(target.expression, target.kind, subject):
                yield target.expression, target.kind


def _targets(host: Host, tree: Tree) -> Iterator[Target]:
    """A top file that is misshapen is reported where it is compiled."""
    for source in top_files(host, tree):
        with suppress(Error):
            document = render.document(host, source)
            for saltenv, targets in _items(document.data):
                for expression, items in _items(targets):
                    listed = items if isinstance(items, list) else []
                    kinds = (str(item["match"]) for item in listed if isinstance(item, dict) and "match" in item)
                    globs = (item for item in listed if isinstance(item, str))
                    names = [sls for glob in globs for sls in expand_sls(tree, glob, str(saltenv))]
                    kind = next(kinds, "compound")
                    yield Target(str(expression), kind, str(saltenv), names, Place(document, (saltenv, expression)))


def _items(value: Any) -> Any:
    return value.items() if isinstance(value, dict) else ()


def _grain_secrets(host: Host) -> Iterator[Finding]:
    tree = Roots(host.options.pillar_roots)
    for target in _targets(host, tree):
        expression = target.expression
        if target.kind == "nodegroup":
            expression = str(host.options.nodegroups.get(expression, ""))
        if target.kind.startswith("grain") or re.search(_BY_GRAIN, expression):
            for sls in target.names:
                if (found := find_sls(tree, sls, target.saltenv)) and any(map(holds_a_secret, read_lines(found[1]))):
                    message = f"any minion that claims to be {target.expression} gets the secrets in {sls}"
                    yield Finding.of(Error(message), "grain-secret", target.place.where())


def _unreached(host: Host, reached: set[str]) -> Iterator[Finding]:
    """Includes may be conditional, so a mention in a file that is reached counts as reaching."""
    tree = host.tree
    files = {
        sls: found[1]
        for name in tree.environments()
        for sls in sls_names(tree, name)
        if (found := find_sls(tree, sls, name))
    }
    tops = {source.file for source in top_files(host)}
    named = {*reached, *(sls for target in _targets(host, tree) for sls in target.names)}
    named.update(sls for sls, file in files.items() if any(map(_FOR_THE_MASTER.search, read_lines(file))))
    pending = [sls for sls, file in files.items() if sls in named or file in tops]
    left = {sls: file for sls, file in files.items() if sls not in named and file not in tops}
    for sls in pending:
        for word in set(re.findall(r"[\w./*-]+", "\n".join(read_lines(files[sls])))):
            name = word.removesuffix(".sls").replace("/", ".").strip(".")
            relative = (f"{'.'.join(sls.split('.')[:depth])}.{name}" for depth in range(1, sls.count(".") + 2))
            pending += [each for each in (name, *(relative if word[0] in "./" else ())) if left.pop(each, None)]
    for sls, file in left.items():
        yield Finding.of(Error(f"no top file or include reaches {sls}"), "unreached-sls", Where(file, 1))
