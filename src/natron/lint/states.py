"""Checks of compiled states: their names, arguments, sources and accounts, and whether two fight over a file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from natron.arguments import BadArgument
from natron.compile.nodes import Node
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.lint import templates
from natron.lint.findings import Finding
from natron.lint.platforms import LACKING
from natron.lint.top_files import has_module
from natron.tree import split_url
from natron.util.data import Data, kind_of

_OWNING = ("managed", "serialize", "symlink", "absent", "directory")
_EDITING = ("append", "prepend", "replace", "line", "blockreplace", "comment", "uncomment", "keyvalue")
_CONDITIONS = ("onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail", "prereq")
_TEXT = ("name", "contents", "content", "text", "value", "repl", "version", "password")


def check(host: Host, nodes: list[Node]) -> Iterator[Finding]:
    declared = {(node.low["state"], node.low["name"]) for node in nodes if node.low["fun"] == "present"}
    accumulators = [node for node in nodes if node.function == "file.accumulated"]
    for node in nodes:
        if not node.low["fun"]:
            continue
        problems = list(_arguments(host, node))
        errors = [*problems, *_traps(node), *_accounts(host, node, declared), *_sources(host, node)]
        if all(e.rule == "unknown-argument" for e in problems):
            errors += templates.check(host, node, accumulators)
        yield from (Finding.of(node.declaration.locate(error), "render-error") for error in errors)
    yield from (Finding.of(error, "file-conflict") for error in _conflicts(nodes))


def _arguments(host: Host, node: Node) -> Iterator[Error]:
    try:
        problems = host.states[node.function].problems(node.low)
    except Error as error:
        error.describe()  # which works out its hint
        is_own = has_module(host, "states", node.low["state"]) and "did you mean" not in (error.hint or "")
        error.rule = "unchecked" if is_own else "unknown-state"  # the tree's module may not load on this machine
        yield error
        return
    for problem in problems:
        problem.rule = problem.rule or "bad-argument"
        # Whether a path is absolute is for the machine itself to say.
        if not (host.grains.get("kernel") == "Windows" and "absolute" in problem.message):
            yield problem


def _traps(node: Node) -> Iterator[Error]:
    for key, value in node.declaration.arguments.items():
        is_mode = str(key).endswith("mode") and type(value) is int
        if is_mode or (key in _TEXT and type(value) in (bool, float, int)):
            typed = re.search(rf"\b{re.escape(str(key))}:\s*([^\s,\]}}#]+)", node.declaration.where(key).text)
            word = typed[1] if typed else str(value)
            if word[0] not in "{\"'*" and word.lower() != str(value).lower():
                if key == "password":
                    word, value = "...", kind_of(value)
                message = f"YAML reads {word} as {'the decimal number ' * is_mode}{value}"
                yield BadArgument(key, message, hint=f"write `{key}: '{word}'`", rule="yaml-trap")


def _accounts(host: Host, node: Node, declared: set[tuple[str, Data]]) -> Iterator[Error]:
    lacking = LACKING.get(str(host.grains.get("os_family")), {})
    for key, kind in (("user", "user"), ("runas", "user"), ("group", "group"), ("groups", "group")):
        given = node.low.get(key)
        for name in map(str, given if isinstance(given, list) else [given]):
            if name in lacking.get(kind, ()) and (kind, name) not in declared and ("user", name) not in declared:
                hint = f"there it is {lacking[kind][name]}; choose it by `grains.os_family`"
                yield BadArgument(key, f"{host.grains['os']} has no {kind} {name}", hint=hint, rule="unknown-account")


def _sources(host: Host, node: Node) -> Iterator[Error]:
    key = "name" if node.function == "cmd.script" and "source" not in node.low else "source"
    urls = templates.urls(node.low.get(key))
    if urls and all(url.startswith("salt://") for url in urls) and node.low.get("replace", True):
        places = [split_url(url.split()[0] if key == "name" else url, templates.saltenv_of(node)) for url in urls]
        if not any(host.tree.find(path, saltenv) or host.tree.files(saltenv, path) for path, saltenv in places):
            path, saltenv = places[-1]
            hint = did_you_mean(path, host.tree.files(saltenv, path.partition("/")[0] if "/" in path else ""))
            yield BadArgument(key, f"{urls[-1]} is not in the tree", hint=hint, rule="missing-source")


def _conflicts(nodes: list[Node]) -> Iterator[Error]:
    first: dict[str, Node] = {}
    files = (node for node in nodes if node.low["state"] == "file")
    candidates = [node for node in files if not any(key in node.low for key in _CONDITIONS)]
    for node in candidates:
        if _claim(node):
            earlier = first.setdefault(_path(node), node)
            if _claim(earlier) != _claim(node):
                yield _conflict(node, earlier)
    for node in candidates:
        owner = first.get(_path(node))
        if node.low["fun"] in _EDITING and owner and owner.low["fun"] in ("managed", "serialize"):
            yield _conflict(node, owner)


def _claim(node: Node) -> Data:
    """Return what a state says that its path must hold, if it says so."""
    low = node.low
    if low["fun"] in ("managed", "serialize"):
        contents = [low.get(key) for key in ("source", "contents", "contents_pillar", "dataset", "dataset_pillar")]
        replaces = any(contents) and low.get("replace", True) and not low.get("merge_if_exists")
        return (contents, low.get("context")) if replaces else None
    return (low["fun"], low.get("target")) if low["fun"] in _OWNING else None


def _conflict(node: Node, other: Node) -> Error:
    rival = f"{other.low['__id__']} ({other.declaration.where()})"
    message = f"{node.low['name']} is also managed by {rival}, so each run changes it"
    return node.declaration.locate(Error(message))


def _path(node: Node) -> str:
    return posixpath.normpath(str(node.low["name"]))
