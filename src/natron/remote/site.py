"""Serve a tree by content hash, and render each host's own pillar."""

from __future__ import annotations

import glob
import os
import stat
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from natron import config
from natron.errors import Error, Where
from natron.host import Tree
from natron.host.link import Briefing, Link, Listing, PillarReply, TreeListing
from natron.remote import portable
from natron.remote.tree import digest_of
from natron.runtime import Session, has_custom
from natron.sharing import Memo, SharingHost
from natron.tree.digests import Digests
from natron.tree.roots import ANY_ENVIRONMENT
from natron.util.data import Data
from natron.util.folders import Folders

CHUNK = 192 << 10  # of file contents in one answer
KEPT_RENDERS = 2000  # of pillar files, in each worker
CUSTOM_KINDS = ("beacons", "engines", "grains", "modules", "proxy", "renderers", "returners", "sdb", "states", "utils")
# The options of a state run that a master, as in Salt, sets for its minions.
_HANDED_ON = (
    *("default_top", "env_order", "failhard", "nodegroups", "renderer", "state_aggregate", "state_auto_order"),
    *("state_top", "state_top_saltenv", "top_file_merging_strategy", "jinja_env", "jinja_sls_env"),
    "master_tops_first",
)


class Manifest(NamedTuple):
    digest: str
    environments: dict[str, Listing]
    paths: dict[str, str]  # by digest; all that may be served
    # What only a run that names it gets, by `__env__` in file_roots or a fallback in git. `__env__` is any other name.
    unlisted: dict[str, Listing]

    def every(self) -> dict[str, Listing]:
        return {**self.environments, **self.unlisted}

    def changes_since(self, digest: str | None) -> TreeListing | None:
        whole: TreeListing = {"digest": self.digest, "environments": self.environments, "unlisted": self.unlisted}
        return None if self.digest == digest else whole

    def contents(self, digests: Sequence[str], offset: int = 0) -> list[bytes]:
        """Return the files with these digests from `offset` on, as many as fit into one answer."""
        parts, room = [], CHUNK
        for digest in digests:
            if digest not in self.paths:
                raise Error("a file of the tree has changed since this run began", hint="run it again")
            with open(os.open(self.paths[digest], os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as stream:
                stream.seek(offset)
                parts.append(stream.read(room))
            room -= len(parts[-1])
            if not room:
                break
        return parts


class Site:
    """It may be used from several threads."""

    def __init__(self, configured: Mapping[str, Data], folders: Folders) -> None:
        self._configured = configured
        self._folders = folders
        self._lock = threading.Lock()
        self._digests = Digests()
        self._manifest = Manifest("", {}, {}, {})
        self._begun = 0.0
        self._session = self._open()
        self._opened = time.monotonic()
        self.installed = self._session.installed

    def briefing(self) -> Briefing:
        """Return what a host should know before it asks for anything: so a ping needs no tree."""
        custom = [kind for kind in CUSTOM_KINDS if has_custom(self._session.tree, kind)]
        return {"custom": custom, "options": self.handed_on()}

    def handed_on(self) -> dict[str, Data]:
        """Return the master's options that hold on its hosts. This does not read the tree."""
        options = {key: self._configured[key] for key in _HANDED_ON if key in self._configured}
        if self._configured.get("state_events"):  # either side may turn them on, and neither off
            options["state_events"] = True
        return options

    def manifest(self, *, fetch: bool = False, asked: float | None = None) -> Manifest:
        """Return the tree from a reading that began after it was `asked` for, so that all who wait share one."""
        asked = asked or time.monotonic()
        with self._lock:
            age = 0 if fetch else self._session.options.gitfs_update_interval
            if is_stale := asked - self._opened >= age:
                self._session, self._opened = self._open(), time.monotonic()
            if is_stale or self._begun <= asked:
                self._begun = time.monotonic()
                self._manifest = self._read(self._session.tree)
            return self._manifest

    def update(self) -> None:
        """Fetch the git remotes, and fail if one cannot be, even where runs may use its last good copy."""
        self.manifest(fetch=True)
        if not self._session.options.git_fetch_must_succeed:
            self._open(git_fetch_must_succeed=True).tree.environments()

    def contents(self, digests: Sequence[str], offset: int = 0) -> list[bytes]:
        manifest = self._manifest
        return (manifest if manifest.paths.keys() >= set(digests) else self.manifest()).contents(digests, offset)

    def _open(self, **more: Data) -> Session:
        return Session(config.with_defaults({"id": "master", **self._configured, **more}), self._folders)

    def _read(self, tree: Tree) -> Manifest:
        self._digests.begin_round()
        paths: dict[str, str] = {}
        environments = {}
        listed = tree.environments()
        for saltenv in dict.fromkeys([*listed, *self._folders_as_environments(), ANY_ENVIRONMENT]):
            files = {}
            by_root: dict[str, list[str]] = {}
            for path, root, real, info in self._servable(tree, saltenv):
                digest = self._digests.of(real, info)
                paths[digest] = real
                files[path] = [digest, info.st_size, stat.S_IMODE(info.st_mode)]
                is_checkout = root.startswith(os.path.join(self._folders.cache, ""))
                by_root.setdefault("salt://" if is_checkout else root, []).append(path)
            usual = max(by_root, key=lambda root: len(by_root[root]), default="")
            listing = {"files": files, "folders": [path for path in tree.folders(saltenv) if not is_private(path)]}
            others = {root: paths for root, paths in by_root.items() if root != usual}
            environments[saltenv] = portable({**listing, "links": tree.links(saltenv), "root": usual, "roots": others})
        unlisted = {name: each for name, each in environments.items() if name not in listed and each["files"]}
        environments = {name: environments[name] for name in listed}
        return Manifest(digest_of(environments, unlisted), environments, paths, unlisted)

    def _folders_as_environments(self) -> Iterator[str]:
        for root in self._session.options["file_roots"].get(ANY_ENVIRONMENT, ()):
            before, found, after = root.partition(ANY_ENVIRONMENT)
            after = after.partition(os.sep)[0]
            for path in sorted(glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")) if found else ():
                yield path.removeprefix(before).removesuffix(after)

    def _servable(self, tree: Tree, saltenv: str) -> Iterator[tuple[str, str, str, os.stat_result]]:
        roots = [root for folders in self._session.options["file_roots"].values() for root in folders]
        inside = tuple(os.path.realpath(root) + os.sep for root in roots)
        for path in tree.files(saltenv):
            if is_private(path) or not (file := tree.find(path, saltenv)):
                continue
            real = os.path.realpath(file)
            own_root = os.path.realpath(file[: -len(path)]) + os.sep
            if real.startswith((own_root, *inside)) or self._configured.get("fileserver_followsymlinks"):
                if os.access(real, os.R_OK):
                    yield path, file[: -len(path)], real, os.stat(real)
            else:
                hint = "add its folder to file_roots, or set `fileserver_followsymlinks: true`"
                problem = Error("this link leads out of the tree, so it is not served", hint=hint, where=Where(file))
                self._session.warn(problem)


class _Shared(threading.local):
    def __init__(self) -> None:
        self.memo = Memo(KEPT_RENDERS)


_shared = _Shared()


def render_pillar(
    configured: Mapping[str, Data],
    folders: Folders,
    host_id: str,
    request: Mapping[str, Data],
    master: Link | None = None,
) -> PillarReply:
    """Return one host's pillar and its secret values, or the errors: for the host, and in full for the operator.

    The request has the host's `grains`, and its `saltenv`, `pillarenv` and `override`. `named` says that the run itself
    has named its pillarenv, which then does not follow saltenv.
    """
    chosen = {key: request[key] for key in ("saltenv", "pillarenv") if request.get(key)}
    chosen.update({"pillarenv_from_saltenv": False} if request.get("named") else {})
    options = config.with_defaults({**configured, **chosen, "id": host_id, "__role": "master"})
    session = SharingHost(options, folders, _shared.memo, request["grains"], request.get("override") or {})
    session.master = master
    try:
        compiled = portable(session.pillar)
        # The host must not learn the master's own secrets, or those that a template has only looked at.
        guessed = set(configured.get("__secrets__", ())).intersection(session.secrets.within(dict(request)))
        secrets = [each for each in session.secrets.within(compiled) if each not in guessed]
        reply: PillarReply = {"pillar": compiled, "secrets": secrets}
        if request.get("tops") and session.options.master_tops:
            reply.update(_tops(session))
        return reply
    except Error as error:
        full = [session.secrets.hide(each.describe()) for each in error.each()]
        # A pillar file's text may hold the secrets of other hosts.
        hint = f"`natron run pillar.show_pillar {host_id}` on the master says why"
        places = (each.where and each.where._replace(text="") for each in error.each())
        safe = [Error("the pillar does not compile", hint=hint, where=place).describe() for place in places]
        return {"errors": safe if configured.get("pillar_safe_render_error", True) else full, "full": full}


def _tops(host: Session) -> PillarReply:
    """They travel with the pillar, which a state run asks for anyway. A snapshot keeps to the first answer."""
    answers = host.options.get("__external__", {})
    try:
        if "master_tops" not in answers:
            answers["master_tops"] = host.master_tops()
    except Error as error:
        brief = Error("master_tops has failed", hint="the master's log says why")
        return {"tops": brief.describe(), "full": [host.secrets.hide(error.describe())]}
    return {"tops": answers["master_tops"]}


def is_private(path: str) -> bool:
    return ".git" in path and ".git" in path.split("/")
