"""Copy the tree and the pillar's sources, as they are at one moment, into a folder of their own.

    snapshot.json       the manifest, the briefing, the pillar's roots and the commits of its repositories
    tree/SALTENV/PATH   the files that are served
    pillar/PATH         each of pillar_roots, under its whole path

The pillar is kept as it is written, so what is encrypted stays so, and any host's can be rendered from it.
"""

from __future__ import annotations

import glob
import json
import os
import shutil
import threading
import time
from collections.abc import Iterator, Mapping

from natron import config
from natron.errors import Error
from natron.host.files import Blob
from natron.host.link import Briefing, Link, PillarReply
from natron.remote import portable
from natron.remote.site import Manifest, Site, is_private, render_pillar
from natron.runtime import Session
from natron.tree.digests import Digests
from natron.tree.remote import Remote, entries
from natron.tree.roots import ANY_ENVIRONMENT, Roots
from natron.util.data import Data
from natron.util.folders import Folders

FORMAT = 1
INDEX = "snapshot.json"
REMOTES_FRESH_FOR_S = 60
_ATTEMPTS = 3


class Snapshot:
    def __init__(self, folder: str) -> None:
        self.folder = folder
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

    def options(self) -> dict[str, Data]:
        """Return the options under which a master reads this in place of its tree and its pillar."""
        roots = self._index["pillar_roots"]
        return {
            "file_roots": {saltenv: [_tree(self.folder, saltenv)] for saltenv in self.manifest.environments},
            "gitfs_remotes": [],
            "pillar_roots": {saltenv: [_pillar(self.folder) + root for root in roots[saltenv]] for saltenv in roots},
            "__refs__": self._index["refs"],
            "__fetched_since__": self._index["taken"],
            "__snapshot__": self.folder,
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
            files = {path: self._digests.of(path, os.stat(path)) for path in self.pillar_files()}
            commits = [remote.refs.get(branch) for remote, branch in self._pillar_remotes(fetch=fetch)]
        return files, commits, {saltenv: dict(each["files"]) for saltenv, each in environments.items()}

    def copy_to(self, folder: str) -> Snapshot:
        """Take a snapshot. One during which something has changed, as in a `git pull`, is taken again."""
        for _ in range(_ATTEMPTS):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                before = self._version(fetch=True)
                if self._copy(folder) and self._version() == before:
                    return Snapshot(folder)
            except FileNotFoundError:
                pass
        raise Error("the tree or the pillar keeps changing, so no snapshot of them could be taken")

    def _copy(self, folder: str) -> bool:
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
        for root in self._pillar_folders():
            for path in ["", *Roots({"base": [root]}).folders("base")]:
                os.makedirs(f"{_pillar(folder)}{root}/{path}", exist_ok=True)
        for path in self.pillar_files():
            shutil.copyfile(path, _with_parent(_pillar(folder) + path))
        index = {"format": FORMAT, "taken": time.time(), "briefing": portable(self.site.briefing())}
        index.update(digest=manifest.digest, environments=manifest.environments, pillar_roots=self._pillar_roots())
        index["unlisted"] = manifest.unlisted
        index["refs"] = {str(remote): remote.refs for remote, _ in self._pillar_remotes(fetch=False)}
        with open(_with_parent(os.path.join(folder, INDEX)), "w", encoding="utf-8") as stream:
            json.dump(index, stream)
        return True

    def _pillar_roots(self) -> dict[str, list[str]]:
        return dict(config.with_defaults(self._options)["pillar_roots"])  # anew, since a root may be a glob

    def _pillar_folders(self) -> Iterator[str]:
        for saltenv, roots in self._pillar_roots().items():
            for pattern in map(glob.escape, roots):
                pattern = pattern.replace(ANY_ENVIRONMENT, "*") if saltenv == ANY_ENVIRONMENT else pattern
                yield from filter(os.path.isdir, sorted(glob.glob(pattern)))

    def pillar_files(self) -> Iterator[str]:
        for root in self._pillar_folders():
            paths = (f"{root}/{path}" for path in Roots({"base": [root]}).files("base") if not is_private(path))
            yield from (path for path in paths if os.access(path, os.R_OK))

    def _pillar_remotes(self, *, fetch: bool) -> Iterator[tuple[Remote, str]]:
        """Yield each repository of the pillar, with the branch that it usually gives."""
        since = time.time() - (0 if fetch else REMOTES_FRESH_FOR_S)
        host = Session(config.with_defaults({**self._options, "__fetched_since__": since}), self._folders)
        for name, given in entries(self._options.get("ext_pillar")):
            for line, settings in entries(given) if name == "git" else ():
                *branch, url = line.split(None, 1)
                remote = Remote(host, url, settings, "git_pillar")
                named = branch[0] if branch else self._options.get("git_pillar_branch")
                yield remote, remote.base if named in (None, ANY_ENVIRONMENT) else str(named)


def render_pinned_pillar(
    configured: Mapping[str, Data], folders: Folders, host_id: str, request: Mapping[str, Data], master: Link
) -> PillarReply:
    """Do as `render_pillar` does, under a snapshot's options.

    External sources are asked only if the request's `answers` lack them, and the reply has all their `answers`.
    """
    answers = dict(request["answers"])
    reply = render_pillar({**configured, "__external__": answers}, folders, host_id, request, master)
    for texts in (reply.get("errors", []), reply.get("full", [])):
        texts[:] = [text.replace(_pillar(configured["__snapshot__"]), "") for text in texts]
    return {**reply, "answers": portable(answers)}


def _tree(folder: str, saltenv: str) -> str:
    return os.path.join(folder, "tree", saltenv.replace("/", "%2F"))


def _pillar(folder: str) -> str:
    return os.path.join(folder, "pillar")


def _with_parent(path: str) -> str:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return path
