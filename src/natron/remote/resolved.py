"""A configuration whose git remotes are checked out and whose pillar sources are asked beforehand.

Under it, a tree can be read by something that may start no program and reach no network.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from natron import config
from natron.errors import Error
from natron.host import Host
from natron.host.link import Link
from natron.host.secrets import Secrets
from natron.pillar.external import Checkout, git_checkouts
from natron.pillar.files import Layer, layers
from natron.sharing import Memo, SharingHost
from natron.tree.git import layered_roots
from natron.tree.remote import Origin, entries, origins
from natron.util.data import Data, as_list


class Answers(NamedTuple):
    by_source: dict[str, Data]  # as the option `__external__` has them
    secrets: Secrets
    failure: str | None


class Keys(NamedTuple):
    """The names at the top of a pillar."""

    every: list[str]
    merged: list[str]  # those to which several repositories or sources add


def checked_out(host: Host) -> dict[str, Data]:
    """Return the options that name folders in the place of the host's git remotes."""
    options = host.options
    roots = options["file_roots"]
    if options.gitfs_remotes:
        layers = layered_roots(host, roots)
        roots = {saltenv: list(layers[saltenv]) for saltenv in [*layers, *filter(None, [options.saltenv])]}
    sources = [
        {"git": git_checkouts(host, as_list(each["git"]), options.pillarenv)} if source_name(each) == "git" else each
        for each in options.ext_pillar
    ]
    return {"file_roots": roots, "gitfs_remotes": [], "ext_pillar": sources}


def cloned(host: Host, options: Mapping[str, Data], commits: Sequence[str]) -> dict[str, Origin]:
    """Return the checkouts that a clone with these commits stands for. `options` are the host's, checked out."""
    folders = [*options["file_roots"].get(host.options.saltenv or "base", ())]
    for source in (each for each in options["ext_pillar"] if source_name(each) == "git"):
        folders += [each.folder for each in source["git"] if each.saltenv == (host.options.pillarenv or "base")]
    known = origins(host)
    return {each: known[each] for each in folders if each in known and any(map(known[each].remote.has, commits))}


def needs_only_files(source: Data) -> bool:
    if source_name(source) == "git":
        return all(isinstance(each, Checkout) for each in as_list(source["git"]))
    return source_name(source) in ("file_tree", "nodegroups", "stack")


def source_name(source: Data) -> str:
    return next((name for name, _ in entries([source])), "")


def ask_sources(
    host: Host,
    options: Mapping[str, Data],
    sources: Sequence[Data],
    hosts: Sequence[tuple[str, Data]],
    master: Link | None,
) -> Iterator[Answers]:
    """Yield what these of the pillar's sources, and `master_tops`, say of each host. Each is an ID with its grains."""
    for minion, answers in _minions(host, options, hosts, master):
        failure = None
        try:
            if options.get("master_tops"):
                answers["master_tops"] = minion.master_tops()
            with suppress(Error):  # a fault of a pillar file is found again by whoever reads the tree
                _ = sources and minion.pillar
        except Error as error:
            failure = minion.secrets.hide(error.message)
        if failed := [source_name(each) for each in sources if repr(each) not in answers]:
            failure = f"ext_pillar {failed[0]} has failed; `natron run pillar.show_pillar` says why"
        minion.secrets.learn(list(answers.values()))  # a key is a source's settings, which may name its password
        yield Answers(answers, minion.secrets, failure)


def pillar_keys(
    host: Host, options: Mapping[str, Data], hosts: Sequence[tuple[str, Data]], master: Link | None
) -> Iterator[tuple[str, Keys]]:
    repository_of = cache(_repository_of)
    for minion, answers in _minions(host, options, hosts, master):
        hide = minion.secrets.hide
        try:
            every = list(minion.pillar)
        except Error as error:
            host.warn(f"the pillar of {minion.options.id} does not compile: {hide(error.message)}")
            continue
        given = {(source, key) for source, answer in answers.items() for key in answer}
        given |= {(repository_of(_root_of(each)), key) for each in layers(minion) for key in each.keys[:1] or each.own}
        merged = (key for key, count in Counter(key for _, key in given).items() if count > 1)
        yield minion.options.id, Keys(*(sorted(hide(str(key)) for key in keys) for keys in (every, merged)))


def _root_of(layer: Layer) -> str:
    return layer.source.file.removesuffix(layer.source.path)


def _repository_of(root: str) -> str:
    """Roots in one working copy are one source, as a review has them all."""
    path = Path(root).resolve()
    return str(next((each for each in (path, *path.parents) if (each / ".git").exists()), path))


def _minions(
    host: Host, options: Mapping[str, Data], hosts: Sequence[tuple[str, Data]], master: Link | None
) -> Iterator[tuple[SharingHost, dict[str, Data]]]:
    """Yield each as the master sees it, with the place where its sources' answers are kept."""
    memo, complete = Memo(2000), config.with_defaults({**options, "__role": "master"})
    for host_id, grains in hosts:
        answers: dict[str, Data] = {}
        minion = SharingHost({**complete, "id": host_id, "__external__": answers}, host.folders, memo, grains)
        minion.master = master
        yield minion, answers
