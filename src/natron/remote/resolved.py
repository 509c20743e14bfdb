"""A configuration whose git remotes are checked out and whose pillar sources are asked beforehand.

Under it, a tree can be read by something that may start no program and reach no network.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from natron import config
from natron.errors import Error
from natron.host import Host
from natron.host.link import Link
from natron.host.secrets import Secrets
from natron.pillar.external import Checkout, git_checkouts
from natron.sharing import Memo, SharingHost
from natron.tree.git import layered_roots
from natron.tree.remote import entries
from natron.util.data import Data, as_list


class Answers(NamedTuple):
    by_source: dict[str, Data]  # as the option `__external__` has them
    secrets: Secrets
    failure: str | None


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
) -> Iterator[tuple[str, list[str]]]:
    """Yield each host with the names at the top of its pillar."""
    for minion, _ in _minions(host, options, hosts, master):
        try:
            yield minion.options.id, sorted(minion.secrets.hide(str(key)) for key in minion.pillar)
        except Error as error:
            host.warn(f"the pillar of {minion.options.id} does not compile: {minion.secrets.hide(error.message)}")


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
