"""A configuration whose git remotes are checked out and whose pillar sources are asked beforehand.

Under it, a tree can be read by something that may start no program and reach no network.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from natron.tree.roots import ANY_ENVIRONMENT
from natron.util.data import Data, as_list


class Answers(NamedTuple):
    by_source: dict[str, Data]  # as the option `__external__` has them
    secrets: Secrets
    failure: str | None


class Keys(NamedTuple):
    """The names at the top of a pillar."""

    every: list[str]
    merged: list[str]  # those to which several repositories or sources add


def configured(grains: Mapping[str, Data]) -> Mapping[str, Data]:
    """Return what a minion's own configuration sets. All values are withheld but those that choose an environment."""
    found = grains.get("configured_options")
    return found if isinstance(found, Mapping) else {}


def environments(options: Mapping[str, Data], grains: Mapping[str, Data]) -> dict[str, str]:
    """Return a minion's `saltenv` and `pillarenv`, where it has them."""
    own = configured(grains)
    saltenv = own.get("saltenv") or options.get("saltenv")
    follows = own.get("pillarenv_from_saltenv") or options.get("pillarenv_from_saltenv")
    chosen = {"saltenv": saltenv, "pillarenv": (follows and saltenv) or own.get("pillarenv")}
    return {key: value for key, value in chosen.items() if value and isinstance(value, str)}


def known_environments(options: Mapping[str, Data], grains: Mapping[str, Data]) -> dict[str, str]:
    """Return those that these checked-out options have. A lone copy of the tree stands for whichever it is."""
    known = {
        "saltenv": {*options["file_roots"]},
        "pillarenv": {*options["pillar_roots"], *(each.saltenv for each in pillar_checkouts(options))},
    }
    return {key: name for key, name in environments(options, grains).items() if known[key] & {name, ANY_ENVIRONMENT}}


def checked_out(host: Host, minions: Iterable[Mapping[str, Data]] = ()) -> dict[str, Data]:
    """Return the options that name folders in the place of the host's git remotes. `minions` are their grains."""
    options = host.options
    pillarenvs = sorted({name for each in minions if (name := environments(options, each).get("pillarenv"))})
    roots = options["file_roots"]
    if options.gitfs_remotes:
        layers = layered_roots(host, roots)
        roots = {saltenv: list(layers[saltenv]) for saltenv in [*layers, *filter(None, [options.saltenv])]}
    sources = [
        {"git": _checkouts(host, as_list(each["git"]), pillarenvs)} if source_name(each) == "git" else each
        for each in options.ext_pillar
    ]
    return {"file_roots": roots, "gitfs_remotes": [], "ext_pillar": sources}


def _checkouts(host: Host, remotes: Sequence[Data], pillarenvs: Iterable[str]) -> list[Checkout]:
    checkouts = git_checkouts(host, remotes, host.options.pillarenv)
    for pillarenv in pillarenvs:
        with suppress(Error):  # one minion's wrong branch must not keep the others from being checked
            more = [each._replace(is_default=False) for each in git_checkouts(host, remotes, pillarenv)]
            checkouts += [each for each in more if each._replace(is_default=True) not in checkouts]
    return checkouts


def pillar_checkouts(options: Mapping[str, Data]) -> list[Checkout]:
    sources = (each for each in options["ext_pillar"] if source_name(each) == "git" and needs_only_files(each))
    return [checkout for each in sources for checkout in as_list(each["git"])]


def remote_names(host: Host) -> dict[str, str]:
    """Return `URL BRANCH:ROOT/` by the start of the paths in each checkout."""
    return {
        os.path.join(folder, each.mountpoint, ""): f"{each.remote} {each.ref}:{os.path.join(each.root, '')}"
        for folder, each in origins(host).items()
    }


def with_clone(
    host: Host, options: Mapping[str, Data], commits: Sequence[str], place_of: Callable[[str, Origin], str]
) -> dict[str, Data]:
    """Return the host's checked-out options with other folders for those that a clone with these commits stands for.

    That is in one environment of the tree and one of the pillar: branches that are at one commit share their folder.
    """
    own = {folder: each for folder, each in origins(host).items() if any(map(each.remote.has, commits))}
    names = [each.saltenv for each in pillar_checkouts(options) if each.folder in own]
    saltenv = host.options.saltenv or "base"
    pillarenv = next((name for name in (host.options.pillarenv, saltenv, "base", *names) if name in names), None)

    def place(folder: str) -> str:
        return place_of(folder, own[folder]) if folder in own else folder

    def placed(checkout: Checkout) -> Checkout:
        return checkout._replace(folder=place(checkout.folder)) if checkout.saltenv == pillarenv else checkout

    roots = {
        name: list(dict.fromkeys(map(place, folders))) if name == saltenv else folders
        for name, folders in options["file_roots"].items()
    }
    sources = [
        {"git": list(map(placed, each["git"]))} if source_name(each) == "git" else each
        for each in options["ext_pillar"]
    ]
    return {**options, "file_roots": roots, "ext_pillar": sources}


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
        own = {**known_environments(complete, grains), "id": host_id, "__external__": answers}
        minion = SharingHost({**complete, **own}, host.folders, memo, grains)
        minion.master = master
        yield minion, answers
