"""Copy the tree and the pillar's sources, as they are at one moment, into a folder of their own.

    snapshot.json       the manifest, the briefing, the pillar's roots and the commits of its repositories
    tree/SALTENV/PATH   the files that are served
    pillar/PATH         pillar_roots, the folders of file_tree and stack, and reactor files, under their whole paths
    pillar/.git/NAME    the checkouts of the pillar's repositories

The pillar is kept as it is written, so what is encrypted stays so, and any host's can be rendered from it. It may
lie in another folder than the rest, such as one in memory.
"""

from __future__ import annotations

import glob
import hashlib
import json
import os
import shutil
import threading
import time
from collections.abc import Iterator, Mapping

from natron import config
from natron.config.roots import require_pillar
from natron.errors import Error
from natron.host.files import Blob
from natron.host.link import Briefing, Link, PillarReply
from natron.remote import portable
from natron.remote.site import Manifest, Site, is_private, render_pillar
from natron.runtime import Session
from natron.tree.digests import Digests
from natron.tree.remote import Remote, entries
from natron.tree.roots import ANY_ENVIRONMENT, Roots
from natron.util.data import Data, as_list
from natron.util.folders import Folders

FORMAT = 1
INDEX = "snapshot.json"
REMOTES_FRESH_FOR_S = 60
_ATTEMPTS = 3


class Snapshot:
    def __init__(self, folder: str, pillar: str = "") -> None:
        self.folder, self.pillar = folder, pillar or os.path.join(folder, "pillar")
        with open(os.path.join(folder, INDEX), encoding="utf-8") as stream:
            self._index = index = json.load(stream)
        if index["format"] != FORMAT:
            raise Error("this snapshot is from a later release", hint="upgrade this master")
        paths = {
            digest: os.path.join(_tree(folder, saltenv), path)
            for saltenv, listing in {**index["environments"], **index["unlisted"]}.items()
            for path, (digest, _, _) in listing["files"].items()
        }
        self.manifest = Manifest(index["digest"], index["environments"], paths, index["unlisted"])
        self.briefing: Briefing = index["briefing"]
        self.contents: str = index.get("contents", "")  # a digest of all that it holds
        self.commits: dict[str, str] = index.get("commits", {})

    def options(self) -> dict[str, Data]:
        """Return the options under which a master reads this in place of its tree and its pillar."""
        roots = self._index["pillar_roots"]
        saltenvs = [*self.manifest.environments, *[ANY_ENVIRONMENT] * bool(self.manifest.unlisted)]
        own_names = {
            os.path.join(_tree(self.folder, saltenv), ""): "salt://" if it.get("roots") else it.get("root", "salt://")
            for saltenv, it in self.manifest.every().items()
        }
        return {
            "file_roots": {saltenv: [_tree(self.folder, saltenv)] for saltenv in saltenvs},
            "gitfs_remotes": [],
            "pillar_roots": {saltenv: [self.pillar + root for root in roots[saltenv]] for saltenv in roots},
            "__refs__": self._index["refs"],
            "__fetched_since__": self._index["taken"],
            "__copies__": self.pillar,
            "__roots_checked__": True,
            "__own_names__": {**own_names, self.pillar: ""},
            "__kept__": self._index.get("kept", []),
            "__checkouts__": _checkouts(self.pillar),
        }


class Sources:
    """The tree and the pillar as they are now. It may be used from several threads."""

    def __init__(self, site: Site, configured: Mapping[str, Data], folders: Folders) -> None:
        self.site, self._folders = site, folders
        self._options = {"id": "master", **configured}
        self._lock = threading.Lock()
        self._digests = Digests()

    def _version(self, *, fetch: bool = False) -> object:
        """Return what differs once the tree or the pillar has changed."""
        environments = self.site.manifest(fetch=fetch).every()
        with self._lock:
            self._digests.begin_round()
            files = {path: self._digests.of(path, os.stat(path)) for path in self._kept_files()}
            checkouts = list(map(os.path.basename, self._pillar_checkouts(fetch=fetch)))
        tree = {
            saltenv: [each[part] for part in ("files", "folders", "links")] for saltenv, each in environments.items()
        }
        return files, checkouts, tree, self._pillar_roots(), self._kept(), self._commits()

    def copy_to(self, folder: str, pillar: str = "") -> Snapshot:
        """Take a snapshot. One during which something has changed, as in a `git pull`, is taken again."""
        pillar = pillar or os.path.join(folder, "pillar")
        require_pillar(config.with_defaults(self._options), self._folders.state)
        for _ in range(_ATTEMPTS):
            shutil.rmtree(folder, ignore_errors=True)
            shutil.rmtree(pillar, ignore_errors=True)
            try:
                before = self._version(fetch=True)
                if self._copy(folder, pillar, before) and self._version() == before:
                    return Snapshot(folder, pillar)
            except FileNotFoundError:
                pass
        raise Error("the tree or the pillar keeps changing, so no snapshot of them could be taken")

    def _copy(self, folder: str, pillar: str, version: object) -> bool:
        manifest, copies = self.site.manifest(), dict[str, str]()
        for saltenv, listing in manifest.every().items():
            for path, (digest, _, _) in listing["files"].items():
                copy = _with_parent(os.path.join(_tree(folder, saltenv), path))
                if digest in copies:  # branches share most of their files
                    os.link(copies[digest], copy)
                    continue
                copies[digest] = shutil.copyfile(manifest.paths[digest], copy)
                if Blob(path=copy).digest("sha256") != digest:
                    return False
        os.makedirs(_checkouts(pillar))
        for root in self._kept():
            _copy_all(root, pillar + root, pillar)
        for path in self._reactor_files():
            shutil.copyfile(path, _with_parent(pillar + path))
        for checkout in self._pillar_checkouts(fetch=False):
            _copy_all(checkout, os.path.join(_checkouts(pillar), os.path.basename(checkout)), pillar)
        index = {"format": FORMAT, "taken": time.time(), "briefing": portable(self.site.briefing())}
        index.update(digest=manifest.digest, environments=manifest.environments, pillar_roots=self._pillar_roots())
        index.update(unlisted=manifest.unlisted, kept=[*self._kept(), *self._reactor_globs()], commits=self._commits())
        index["contents"] = hashlib.sha256(ascii(version).encode()).hexdigest()
        index["refs"] = {str(remote): remote.refs for remote, _ in self._pillar_remotes(fetch=False)}
        with open(_with_parent(os.path.join(folder, INDEX)), "w", encoding="utf-8") as stream:
            json.dump(index, stream)
        return True

    def _pillar_roots(self) -> dict[str, list[str]]:
        roots = config.with_defaults(self._options)["pillar_roots"]  # anew, since a root may be a glob
        return {saltenv: list(map(os.path.abspath, roots[saltenv])) for saltenv in roots}

    def _pillar_folders(self) -> Iterator[str]:
        for saltenv, roots in self._pillar_roots().items():
            for pattern in map(glob.escape, roots):
                pattern = pattern.replace(ANY_ENVIRONMENT, "*") if saltenv == ANY_ENVIRONMENT else pattern
                yield from filter(os.path.isdir, sorted(glob.glob(pattern)))

    def pillar_files(self) -> Iterator[str]:
        return (f"{root}/{path}" for root in self._pillar_folders() for path in _files(root))

    def _kept(self) -> list[str]:
        """Return the folders that are copied beside the tree."""
        folders = list(self._pillar_folders())
        for name, given in entries(self._options.get("ext_pillar")):
            if name == "file_tree":
                roots = as_list(given.get("root_dir") if isinstance(given, Mapping) else given)[:1]
                folders += [root for root in map(str, roots) if os.path.isabs(root)]
            elif name == "stack":
                choices = given.values() if isinstance(given, Mapping) else [{"": given}]
                files = (
                    file
                    for each in choices
                    if isinstance(each, Mapping)
                    for it in each.values()
                    for file in as_list(it)
                )
                globs = (glob.escape(os.path.abspath(str(file))).replace(ANY_ENVIRONMENT, "*") for file in files)
                folders += [os.path.dirname(file) for pattern in globs for file in glob.glob(pattern)]
        return sorted({os.path.abspath(folder) for folder in folders if os.path.isdir(folder)})

    def _reactor_globs(self) -> list[str]:
        listed = self._options.get("reactor")
        files = (
            str(file) for _, given in entries(listed if isinstance(listed, list) else []) for file in as_list(given)
        )
        return [os.path.normpath(file) for file in files if os.path.isabs(file)]

    def _reactor_files(self) -> list[str]:
        return sorted(filter(os.path.isfile, (path for each in self._reactor_globs() for path in glob.glob(each))))

    def _kept_files(self) -> list[str]:
        return [*(f"{root}/{path}" for root in self._kept() for path in _files(root)), *self._reactor_files()]

    def _commits(self) -> dict[str, str]:
        """Say, for people, where in its history each repository stands."""
        host = self._host(fetch=False)
        remotes = [Remote(host, *entry, "gitfs") for entry in entries(self._options.get("gitfs_remotes"))]
        branches = [*((remote, remote.base) for remote in remotes), *self._pillar_remotes(fetch=False)]
        commits = {f"{remote} {branch}": remote.refs.get(branch, branch) for remote, branch in branches}
        roots = [*(root for roots in host.options["file_roots"].values() for root in roots), *self._pillar_folders()]
        return {**{root: commit for root in roots if (commit := _checked_out(host, root))}, **commits}

    def _pillar_checkouts(self, *, fetch: bool) -> Iterator[str]:
        """Yield all that a host can be given, since the repository may later lose the commits."""
        for remote, named in self._named_remotes(fetch=fetch):
            own = remote.settings
            refs = [own.get("all_saltenvs"), *remote.refs] if named == ANY_ENVIRONMENT else []
            refs += [remote.base if named in (None, ANY_ENVIRONMENT) else named, own.get("fallback")]
            for ref in filter(None, refs):
                if checkout := remote.checkout(str(ref), own.get("root"), own.get("mountpoint")):
                    yield checkout

    def _host(self, *, fetch: bool) -> Session:
        since = time.time() - (0 if fetch else REMOTES_FRESH_FOR_S)
        return Session(config.with_defaults({**self._options, "__fetched_since__": since}), self._folders)

    def _pillar_remotes(self, *, fetch: bool) -> Iterator[tuple[Remote, str]]:
        """Yield each repository of the pillar, with the branch that it usually gives."""
        for remote, named in self._named_remotes(fetch=fetch):
            yield remote, remote.base if named in (None, ANY_ENVIRONMENT) else str(named)

    def _named_remotes(self, *, fetch: bool) -> Iterator[tuple[Remote, Data]]:
        host = self._host(fetch=fetch)
        for name, given in entries(self._options.get("ext_pillar")):
            for line, settings in entries(given) if name == "git" else ():
                *branch, url = line.split(None, 1)
                named = branch[0] if branch else self._options.get("git_pillar_branch")
                yield Remote(host, url, settings, "git_pillar"), named


def render_pinned_pillar(
    configured: Mapping[str, Data], folders: Folders, host_id: str, request: Mapping[str, Data], master: Link
) -> PillarReply:
    """Do as `render_pillar` does, under a snapshot's options.

    If the request has `answers`, external sources are asked only for what they lack, and the reply has them all.
    """
    answers = {"__external__": dict(request["answers"])} if "answers" in request else {}
    reply = render_pillar({**configured, **answers}, folders, host_id, request, master)
    for texts in (reply.get("errors", []), reply.get("full", [])):
        texts[:] = [text.replace(configured["__copies__"], "") for text in texts]
    return {**reply, "answers": portable(answers["__external__"])} if answers else reply


def _files(root: str) -> list[str]:
    paths = Roots({"base": [root]}).files("base")
    return [path for path in paths if not is_private(path) and os.access(f"{root}/{path}", os.R_OK)]


def _copy_all(root: str, copy: str, pillar: str) -> None:
    """Links are followed. One to a folder stays a link, to its copy, since `file_tree` tells the two apart."""
    tree = Roots({"base": [root]})
    folders = [path for path in tree.folders("base") if not is_private(path)]
    os.makedirs(copy, exist_ok=True)
    for path in folders:
        place = os.path.join(copy, path)
        if os.path.islink(f"{root}/{path}") and not os.path.lexists(place):
            os.makedirs(linked := os.path.join(pillar, ".linked", hashlib.sha256(os.fsencode(place)).hexdigest()))
            os.symlink(os.path.relpath(os.path.realpath(linked), os.path.realpath(os.path.dirname(place))), place)
        os.makedirs(place, exist_ok=True)
    for path in _files(root):
        shutil.copyfile(f"{root}/{path}", os.path.join(copy, path))


def _checked_out(host: Session, folder: str) -> str:
    """Return the commit of a working copy, with `+` if its files differ from that."""

    def git(*words: str) -> str:
        return host.run(["git", "--no-optional-locks", "-C", folder, *words], check=True).stdout.strip()

    try:
        return git("rev-parse", "HEAD") + "+" * bool(git("status", "--porcelain", "."))
    except (Error, OSError):  # it is none, or there is no git
        return ""


def _tree(folder: str, saltenv: str) -> str:
    return os.path.join(folder, "tree", saltenv.replace("/", "%2F"))


def _checkouts(pillar: str) -> str:
    return os.path.join(pillar, ".git")


def _with_parent(path: str) -> str:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return path
