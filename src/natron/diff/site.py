"""What the isolated processes are given: the folders, the options without their secrets, and each host's data."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from natron import config
from natron.config import Options
from natron.diff.revisions import Repository, Revision, add_ignored, is_within
from natron.diff.stand_ins import masked
from natron.host import Host
from natron.host.link import Link
from natron.host.secrets import Secrets, texts_in
from natron.remote import resolved
from natron.remote.resolved import ask_sources, needs_only_files, source_name
from natron.tree.remote import Origin, origins
from natron.tree.roots import ANY_ENVIRONMENT
from natron.util.data import Data

SITE = "/site"  # where a tree lies that the configuration does not know
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/etc/ld.so.cache")
_MODULE_KINDS = ("modules", "states", "utils", "renderers", "pillar")
_NOT_FOR_TEMPLATES = ("proxy_password", "log_file", "master_tops", "natron_home", "gitfs_remotes", "include")


class Mount(NamedTuple):
    source: str
    target: str


class Subject(NamedTuple):
    """One host."""

    id: str
    grains: Mapping[str, Data]
    answers: Mapping[str, Data] = {}
    failure: str | None = None  # why its pillar's sources gave none
    lacking: frozenset[str] = frozenset()  # top keys of its pillar to which the master gives more than is here

    def unknown_keys(self) -> frozenset[tuple[str, str]]:
        """Return those whose values are not known here, each with the name of its mapping."""
        own = resolved.configured(self.grains).keys() - {"id"}
        return frozenset([*(("opts", name) for name in own), *(("pillar", key) for key in self.lacking)])


class View(NamedTuple):
    """One revision, as its process sees it."""

    mounts: list[Mount]
    hidden: list[str]
    options: dict[str, Data]
    withheld: frozenset[str]  # the names of options that it is not given
    folder: str | None  # the tree's own layout and configuration decide, if this is its place
    config_dir: str | None  # likewise its own
    names: dict[str, str]  # how the user knows the start of a path: in the revision, or in a remote


class Task(NamedTuple):
    view: View
    subjects: Mapping[str, Subject]
    names: Sequence[str]  # SLS names, in place of the top file
    pillar_file: str | None  # from the tree's folder; laid over every host's pillar
    # Samples are made-up hosts that the top files' targets match. Keys are those at the top of each pillar.
    wants: Literal["states", "samples", "keys"] = "states"


class Site:
    """`host` has the configuration that is to be trusted, which lies in neither revision."""

    def __init__(
        self, host: Host, revisions: tuple[Revision, Revision], minions: Iterable[Data], *, is_master: bool
    ) -> None:
        self._host, self._revisions, self._is_master = host, revisions, is_master
        self._options = {**host.options, **resolved.checked_out(host, minions)}
        self._seen = self._options  # in isolation, where the revision takes the place of its remotes
        self._clones: dict[str, Origin] = {}  # by that place
        self._homes = list(dict.fromkeys(each.home for each in revisions))
        places: list[tuple[str, str]] = []
        for home in self._homes:
            repository = Repository.around(host, home)
            first = repository.first_commits() if repository and repository.top == home else []
            places += self._places_of(home, first)
            self._seen = resolved.with_clone(host, self._seen, first, self._place_for)
        for place, origin in self._clones.items():
            places.append((origin.root or ".", os.path.normpath(f"{place}/{origin.mountpoint}")))
        self._places = list(dict.fromkeys(places))
        self._asked = [each for each in self._options["ext_pillar"] if self._is_asked_here(each)]

    def view(self, revision: Revision, config_dir: str | None) -> View:
        """`config_dir` is a configuration within the revisions, from their top."""
        roots = [root for key in ("file_roots", "pillar_roots") for root in _folders(self._seen[key])]
        extensions = self._host.options.extension_folder()
        shared = [*_python_folders(), extensions, *self._module_folders()]
        is_known = self._places and config_dir is None
        if is_known:
            add_ignored(self._host, revision, roots)
            shared += [*roots, *self._source_folders()]
            own = [Mount(_inside(revision.folder, inner), place) for inner, place in self._places]
        else:
            own = [Mount(revision.folder, SITE)]
        shared = [path for path in shared if os.path.exists(path) and not any(is_within(path, m.target) for m in own)]
        mounts = [Mount(os.path.realpath(path), path) for path in _outermost(shared)] + own
        keys = [*self._host.options.config_paths("pki"), *self._host.options.config_paths("gpgkeys")]
        keys += [self._host.options.gpg_keydir or keys[-1], self._host.folders.state, *self._master_folders()]
        hidden = [*keys, *(os.path.join(each.target, ".git") for each in mounts)]
        options, withheld = self._given_options()
        options["extension_dir"] = extensions
        folder = None if is_known else os.path.normpath(os.path.join(SITE, revision.inner))
        places = self._places if is_known else [(".", SITE)]
        names = resolved.remote_names(self._host)
        names.update((f"{place}/", f"{inner}/".removeprefix("./")) for inner, place in places)
        return View(mounts, hidden, options, withheld, folder, config_dir and os.path.join(SITE, config_dir), names)

    def subjects(self, hosts: Mapping[str, Subject], master: Link | None) -> dict[str, Subject]:
        """Ask the sources that need this machine. They run nothing of either revision, and their secrets stay here."""
        if not (self._asked or self._host.options.master_tops):
            return dict(hosts)
        options = {key: self._apart(self._options[key]) for key in ("file_roots", "pillar_roots")}
        known = [each[:2] for each in hosts.values()]
        trusted = [each for each in self._options["ext_pillar"] if not self._reads_revisions(each)]
        asked = ask_sources(self._host, {**self._options, **options, "ext_pillar": trusted}, self._asked, known, master)
        subjects = {}
        for (name, subject), (given, secrets, failure) in zip(hosts.items(), asked):
            answers = {repr(self._unnamed(each)): given.get(repr(each)) or {} for each in self._asked}
            answers["master_tops"] = given.get("master_tops", {})
            subjects[name] = subject._replace(answers=masked(answers, secrets), failure=subject.failure or failure)
        return subjects

    def other_branches(self, subject: Subject) -> Iterator[tuple[str, str]]:
        """Yield each option by which a host reads a branch of the repository that the revisions do not stand for."""
        known, cloned = origins(self._host), {str(each.remote) for each in self._clones.values()}
        for option, name in resolved.known_environments(self._seen, subject.grains).items():
            if option == "saltenv":
                folders = self._seen["file_roots"].get(name, ())
            else:
                folders = [each.folder for each in resolved.pillar_checkouts(self._seen) if each.is_for(name)]
            if any(str(known[each].remote) in cloned for each in folders if each in known):
                yield option, name

    def _place_for(self, checkout: str, origin: Origin) -> str:
        self._clones[place := f"{checkout}-revision"] = origin
        return place

    def _given_options(self) -> tuple[dict[str, Data], frozenset[str]]:
        """A master's other options are its keys, tokens and logins, and the site's own data, which may be secret."""
        options = {key: value for key, value in self._seen.items() if not key.startswith("__")}
        given = {key: value for key, value in options.items() if key in Options.declared or not self._is_master}
        given = {key: value for key, value in given.items() if key not in _NOT_FOR_TEMPLATES}
        sources = given.pop("ext_pillar")
        (secrets := Secrets(self._host.options.get("__secrets__", ()))).learn(given)
        given = masked(given, secrets)
        given["ext_pillar"] = [self._unnamed(each) if each in self._asked else each for each in sources]
        return given, frozenset(options.keys() - given.keys() - {*_NOT_FOR_TEMPLATES, "config_dir", "conf_file"})

    def _unnamed(self, source: Data) -> Data:
        """A source's settings may hold a password."""
        return {source_name(source): f"asked as number {self._asked.index(source) + 1}"}

    def _is_asked_here(self, source: Data) -> bool:
        return not needs_only_files(source) and not self._reads_revisions(source)

    def _reads_revisions(self, source: Data) -> bool:
        if source_name(source) == "git":
            return False  # it is the remote's branch that is checked out here
        modules = (f"{root}/_pillar/{source_name(source)}.py" for root in _folders(self._options["file_roots"]))
        paths = [*texts_in(source), *filter(os.path.exists, modules)]
        return any(os.path.join(home, "") in os.path.join(path, "") for path in paths for home in self._homes)

    def _apart(self, roots: Mapping[str, list[str]]) -> dict[str, list[str]]:
        def is_apart(root: str) -> bool:
            return not any(is_within(root, home) or is_within(home, root) for home in self._homes)

        return {saltenv: list(filter(is_apart, folders)) for saltenv, folders in roots.items()}

    def _places_of(self, home: str, first: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield each part of `home`, whose first commits these are, with the root that it is, or is a clone of."""
        host = self._host
        for root in (root for key in ("file_roots", "pillar_roots") for root in _folders(host.options[key])):
            if is_within(root, home):
                yield ".", home
                if not root.startswith(os.path.join(home, "")) and root != home:  # the root is a link to it
                    yield os.path.relpath(os.path.realpath(root), home), root
            elif is_within(home, root):
                yield ".", os.path.join(root, os.path.relpath(home, os.path.realpath(root)))
            elif (other := first and Repository.around(host, root)) and any(map(other.commit, first)):
                yield ".", other.top
                if not root.startswith(os.path.join(other.top, "")) and root != other.top:
                    yield os.path.relpath(os.path.realpath(root), other.top), root

    def _source_folders(self) -> Iterator[str]:
        yield from (each.folder for each in resolved.pillar_checkouts(self._seen))
        for source in self._seen["ext_pillar"]:
            if source_name(source) != "git" and needs_only_files(source):
                for path in (text.partition(ANY_ENVIRONMENT)[0] for text in texts_in(source) if os.path.isabs(text)):
                    yield path if source_name(source) == "file_tree" else os.path.dirname(path)

    def _module_folders(self) -> Iterator[str]:
        return (folder for kind in _MODULE_KINDS for folder in self._host.options.module_folders(kind))

    def _master_folders(self) -> list[str]:
        return [f"{self._host.folders.state}-master", *(f"{each}/pki" for each in config.folders())]


def _folders(roots: Mapping[str, list[str]]) -> Iterator[str]:
    for saltenv, folders in roots.items():
        yield from (
            os.path.dirname(each.partition(saltenv)[0]) if ANY_ENVIRONMENT in each else each for each in folders
        )


def _inside(folder: str, inner: str) -> str:
    """A revision may lack the part, or have a link in its place that leads out of it."""
    path = os.path.join(folder, inner)
    return path if os.path.isdir(path) and is_within(path, folder) else os.path.join(folder, "..", "empty")


def python_path() -> list[str]:
    """The current folder may be a revision, whose `yaml.py` must not be imported."""
    return [path for path in sys.path if os.path.isabs(path) and path != os.getcwd()]


def _python_folders() -> list[str]:
    own = os.path.dirname(os.path.dirname(__file__))
    return [*_SYSTEM, os.path.join(sys.base_prefix, "lib"), own, *python_path()]


def _outermost(paths: list[str]) -> list[str]:
    unique = sorted(set(map(os.path.normpath, paths)))
    return [path for path in unique if not any(path.startswith(f"{other}/") for other in unique)]
