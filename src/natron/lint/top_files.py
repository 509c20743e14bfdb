"""Checks of the top files, for all hosts at once: what nothing reaches, and secrets that a grain hands out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from natron import render
from natron.compile.declarations import Place
from natron.errors import Error, Where
from natron.host import Host, Tree
from natron.host.secrets import texts_in
from natron.host.secrets.recognise import holds_a_secret
from natron.lint.findings import Finding, read_lines
from natron.match import BadTarget, Subject, matches
from natron.remote.resolved import pillar_checkouts
from natron.tree import expand_sls, find_sls, sls_names
from natron.tree.roots import Roots
from natron.util.data import Data, as_list

_BY_GRAIN = r"(^|\s)[GP].?@"
# An orchestration or a reactor file, which the master runs by name.
_FOR_THE_MASTER = re.compile(r"^\s+(salt\.(state|function|runner|wheel)|(local|runner|wheel|caller)\.\w+\.\w+):")


class Target(NamedTuple):
    expression: str
    kind: str
    names: list[tuple[str, str]]  # each with its environment first
    place: Place
    optional: bool


def check(host: Host, reached: set[str] | None) -> Iterator[Finding]:
    yield from _grain_secrets(host)
    if reached is not None and any(targets(host, host.tree)):  # a broken top file says nothing of what it reaches
        for sls, file in unreached(host, reached).items():
            yield Finding.of(Error(f"no top file or include reaches {sls}"), "unreached-sls", Where(file, 1))


def top_files(host: Host, tree: Tree | None = None) -> list[render.Source]:
    tree, path = tree or host.tree, host.options.state_top.removeprefix("salt://").lstrip("/")
    return [render.Source(file, tree, name, path) for name in tree.environments() if (file := tree.find(path, name))]


def has_module(host: Host, kind: str, name: str) -> bool:
    return any(host.tree.find(f"_{kind}/{name}.py", saltenv) for saltenv in host.tree.environments())


def unmatched_targets(host: Host) -> Iterator[Target]:
    subject = Subject(host.options.id, host.grains, host.pillar, host.options.nodegroups)
    for target in (*targets(host, host.tree), *targets(host, Roots(host.options.pillar_roots))):
        with suppress(BadTarget):
            if not matches(target.expression, target.kind, subject):
                yield target


def other_files(host: Host) -> set[str]:
    """Return the SLS files that hold no states of a host: top files, data, macros, and the master's reactions."""
    tree = host.tree
    found = (find_sls(tree, sls, saltenv) for saltenv in tree.environments() for sls in sls_names(tree, saltenv))
    lines = {place: read_lines(place[1]) for place in found if place}
    paths = {path for each in lines.values() for path in re.findall(r"[\w/.-]*\.sls\b", "\n".join(each))}
    endings = tuple(f"/{path.lstrip('./')}" for path in paths if path != ".sls")
    others = {source.file for source, _ in _top_documents(host, tree)}
    for (path, file), each in lines.items():
        is_named = f"/{path}".endswith(endings) or path.endswith(("/top.sls", "_top.sls"))
        if is_named or any(map(_FOR_THE_MASTER.search, each)):
            others.add(file)
    return others


def _top_documents(host: Host, tree: Tree) -> Iterator[tuple[render.Source, render.Document]]:
    """Yield the top files and those that they include. One that is misshapen is reported where it is compiled."""
    sources = top_files(host, tree)
    for source in sources:
        with suppress(Error):
            yield source, (document := render.document(host, source))
            for pattern in as_list(dict(_items(document.data)).get("include")):
                for sls in expand_sls(tree, str(pattern), source.saltenv):
                    found = find_sls(tree, sls, source.saltenv)
                    if found and all(found[1] != each.file for each in sources):
                        sources.append(source._replace(path=found[0], file=found[1]))


def targets(host: Host, tree: Tree) -> Iterator[Target]:
    for _, document in _top_documents(host, tree):
        for saltenv, section in _items(document.data):
            for expression, items in _items(section):
                settings = {key: value for item in as_list(items) for key, value in _items(item)}
                globs = [(str(saltenv), str(item)) for item in as_list(items) if isinstance(item, (str, int))]
                globs += [(name, str(glob)) for name, glob in settings.items() if name in tree.environments()]
                names = [(name, sls) for name, glob in globs for sls in expand_sls(tree, glob, name) or [glob]]
                kind, place = str(settings.get("match", "compound")), Place(document, (saltenv, expression))
                yield Target(str(expression), kind, names, place, bool(settings.get("ignore_missing")))


def _items(value: Data) -> Data:
    return value.items() if isinstance(value, dict) else ()


def _grain_secrets(host: Host) -> Iterator[Finding]:
    tree = Roots(host.options.pillar_roots)
    for target in targets(host, tree):
        expression = target.expression
        if target.kind == "nodegroup":
            expression = str(host.options.nodegroups.get(expression, ""))
        if target.kind.startswith("grain") or re.search(_BY_GRAIN, expression):
            for saltenv, sls in target.names:
                if (found := find_sls(tree, sls, saltenv)) and any(map(holds_a_secret, read_lines(found[1]))):
                    message = f"any minion that claims to be {target.expression} gets the secrets in {sls}"
                    yield Finding.of(Error(message), "grain-secret", target.place.where())


def _scheduled(host: Host) -> Iterator[str]:
    """Yield the words of the pillar's files that apply states, as a job of `schedule` does."""
    for root in {*texts_in(host.options.pillar_roots), *(each.folder for each in pillar_checkouts(host.options))}:
        tree = Roots({"base": [root]})
        for found in filter(None, (find_sls(tree, sls, "base") for sls in sls_names(tree, "base"))):
            if re.search(r"\bstate\.(apply|sls)", text := "\n".join(read_lines(found[1]))):
                yield from re.findall(r"\w[\w.-]*", text)


def unreached(host: Host, reached: set[str]) -> dict[str, str]:
    """Return files by their SLS names. Includes may be conditional, so a mention in a reached file counts."""
    tree = host.tree
    listed = ((sls, name) for name in tree.environments() for sls in sls_names(tree, name))
    files = {sls: found[1] for sls, name in listed if (found := find_sls(tree, sls, name))}
    tops = {source.file for source, _ in _top_documents(host, tree)}
    named = {*reached, *(sls for target in targets(host, tree) for _, sls in target.names)}
    named.update(sls for sls, file in files.items() if any(map(_FOR_THE_MASTER.search, read_lines(file))))
    named.update(_scheduled(host))
    pending = [sls for sls, file in files.items() if sls in named or file in tops]
    left = {sls: file for sls, file in files.items() if sls not in named and file not in tops}
    for sls in pending:
        for word in set(re.findall(r"[\w./*-]+", "\n".join(read_lines(files[sls])))):
            name = word.removesuffix(".sls").replace("/", ".").strip(".")
            relative = (f"{'.'.join(sls.split('.')[:depth])}.{name}" for depth in range(1, sls.count(".") + 2))
            pending += [each for each in (name, *(relative if word[0] in "./" else ())) if left.pop(each, None)]
    return left
