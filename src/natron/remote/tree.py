"""Keep a copy of a remote tree. It is filled on demand, and checked against its hashes before each use."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from natron.errors import Error
from natron.host import read_only
from natron.host.files import Blob, Files
from natron.host.link import Link, Listing, SyncReply, TreeListing
from natron.tree.roots import ANY_ENVIRONMENT
from natron.util.data import Data
from natron.util.folders import private

_Entry = tuple[str, int, int]  # digest, size and mode
_MANIFEST = "manifest-1.json"
_NOT_ON_WINDOWS = set('\\:*?"<>|')
_SMALL = 32 << 10  # such files come along with a neighbour
_BATCH_BYTES, _BATCH_FILES = 160 << 10, 500


class RemoteTree:
    def __init__(self, link: Link, cache: str, *, offline: bool = False, snapshot: str = "", run: str = "") -> None:
        """`offline`: make do with the copy until the link has been heard from.

        `snapshot` stands in for the tree as it is now. `run` names one that someone has started by hand.
        """
        self._snapshot, self._run = snapshot, run
        self._offline = offline
        self.release = ""  # which the manifest is of, if the host is pinned
        self._link = link
        self._local = lru_cache(maxsize=None)(self._copy_of)
        self._cache = cache
        self._manifest: TreeListing | None = None
        self._checked: dict[str, tuple[int, int] | None] = {}  # the copies that were right, and which file each was

    def sync(self, **more: Data) -> SyncReply:
        """Bring the manifest up to date, once a run. `more` rides along in the same round trip."""
        held = self._manifest or self._stored()
        reply = self._link.ask("sync", tree=held.get("digest"), snapshot=self._snapshot, run=self._run, **more)
        if self._manifest is None or self._offline:  # a run keeps to the tree that it began with
            self._manifest, self._offline, self._checked = reply["tree"] or held, False, {}
            self.release = reply.get("release", "")
            if reply["tree"] and not self._snapshot:  # a rollout's tree is not yet the host's own
                Files().replace(os.path.join(self._folder(), _MANIFEST), Blob.of(json.dumps(reply["tree"])))
        return reply

    def environments(self) -> list[str]:
        if self._manifest is None and self._offline:
            self._manifest = self._stored() or None
        if self._manifest is None:
            self.sync()
        return list(self._manifest["environments"] if self._manifest else ())

    def find(self, path: str, saltenv: str) -> str | None:
        path = os.path.normpath(path.lstrip("/")).replace(os.sep, "/")
        files = self._listing(saltenv).get("files", {})
        if path not in files:
            return None
        local = self._local(saltenv, path)
        found = _identity(local)  # a run beside this one may have another version of the tree
        if not found or found != self._checked.get(local):
            if not self._holds(local, *files[path]):
                with read_only.trusted():
                    self._fetch(saltenv, path, files)
            self._checked[local] = _identity(local)
        return local

    def with_own_names(self, text: str) -> str:
        """Name each place in a message by the tree's own file, and not by the copy."""

        def own_name(found: re.Match[str]) -> str:
            listing = self._environment(found[1].replace("%2F", "/"))
            path = found[2].replace(os.sep, "/")
            others = (root for root, paths in listing.get("roots", {}).items() if path in paths)
            return f"{next(others, listing.get('root', 'salt://'))}{path}"

        copies = os.path.join(self._cache, "tree", "files", "")
        place = r"([^/\\\n]+)[/\\]([^:\n]+)(?=:[0-9]|: (?:error|warning):)"
        return re.sub(re.escape(copies) + place, own_name, text) if copies in text else text

    def files(self, saltenv: str, below: str = "") -> list[str]:
        return _below(self._listing(saltenv).get("files", {}), below)

    def folders(self, saltenv: str, below: str = "") -> list[str]:
        return _below(self._listing(saltenv).get("folders", []), below)

    def links(self, saltenv: str, below: str = "") -> dict[str, str]:
        links = self._listing(saltenv).get("links", {})
        return {path: links[path] for path in _below(links, below)}

    def _listing(self, saltenv: str) -> Listing:
        self.environments()
        return self._environment(saltenv)

    def _environment(self, saltenv: str) -> Listing:
        tree = self._manifest or TreeListing()
        listed, unlisted = tree.get("environments", {}), tree.get("unlisted", {})
        return listed.get(saltenv) or unlisted.get(saltenv) or unlisted.get(ANY_ENVIRONMENT) or {}

    def _folder(self) -> str:
        return private(self._cache, "tree")

    def _stored(self) -> TreeListing:
        with (
            suppress(OSError, ValueError),
            open(os.path.join(self._cache, "tree", _MANIFEST), encoding="utf-8") as stream,
        ):
            stored: TreeListing = json.load(stream)
            if digest_of(stored.get("environments"), stored.get("unlisted")) == stored.get("digest"):
                return stored
        return {}

    def _copy_of(self, saltenv: str, path: str) -> str:
        parts = [saltenv.replace("/", "%2F"), *path.split("/")]
        if {"", ".", ".."} & set(parts) or (os.name == "nt" and _NOT_ON_WINDOWS & set(f"{saltenv}{path}")):
            raise Error(f"{saltenv}:{path} is not a path within a tree")
        return os.path.join(self._cache, "tree", "files", *parts)

    def _holds(self, local: str, digest: str, size: int, mode: int) -> bool:
        if not os.path.isfile(local) or os.path.getsize(local) != size or Blob(path=local).digest("sha256") != digest:
            return False
        if os.name != "nt" and os.stat(local).st_mode & 0o7777 != mode:  # Windows cannot replace what is read-only
            os.chmod(local, mode)
        return True

    def _fetch(self, saltenv: str, path: str, files: Mapping[str, _Entry]) -> None:
        digest, size, _ = files[path]
        if size > _SMALL:
            self._store(saltenv, path, files[path], self._chunks(digest, size))
            return
        batch = [path, *self._neighbours(saltenv, path, files)]
        for each, data in zip(batch, self._contents([files[each][0] for each in batch])):
            self._store(saltenv, each, files[each], [data])

    def _neighbours(self, saltenv: str, path: str, files: Mapping[str, _Entry]) -> Iterator[str]:
        """Yield small files of the same formula that are not here yet, as the run is likely to want them next."""
        top, room, count = path.partition("/")[0] if "/" in path else "", _BATCH_BYTES - _SMALL, 0
        for other, (_, size, _) in files.items():
            near = other.startswith(f"{top}/") if top else "/" not in other
            near = near and not (os.name == "nt" and _NOT_ON_WINDOWS & set(other))
            if near and other != path and size <= _SMALL and not os.path.lexists(self._local(saltenv, other)):
                room, count = room - size, count + 1
                if room < 0 or count > _BATCH_FILES:
                    return
                yield other

    def _chunks(self, digest: str, size: int) -> Iterator[bytes]:
        offset = 0
        while offset < size and (data := self._contents([digest], offset)[0]):
            offset += len(data)
            yield data

    def _contents(self, digests: list[str], offset: int = 0) -> list[bytes]:
        return self._link.ask("files", digests=digests, offset=offset, snapshot=self._snapshot)

    def _store(self, saltenv: str, path: str, entry: _Entry, chunks: Iterable[bytes]) -> None:
        local, folder = self._local(saltenv, path), self._folder()
        for part in os.path.relpath(os.path.dirname(local), folder).split(os.sep):
            folder = os.path.join(folder, part)
            if os.path.isfile(folder):  # what was a file in an earlier tree is now a folder
                os.unlink(folder)
        os.makedirs(folder, exist_ok=True)
        if os.path.isdir(local):
            Files().remove(local)
        draft = f"{local}.{os.urandom(6).hex()}.part"
        try:
            with open(draft, "wb") as out:
                out.writelines(chunks)
            if not self._holds(draft, *entry):
                raise Error(f"salt://{path} changed while it was being fetched", hint="run it again")
            os.replace(draft, local)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)


def digest_of(environments: object, unlisted: object) -> str:
    import hashlib

    return hashlib.sha256(repr((environments, unlisted) if unlisted else environments).encode()).hexdigest()


def _identity(path: str) -> tuple[int, int] | None:
    try:
        return (info := os.stat(path)).st_ino, info.st_mtime_ns
    except OSError:
        return None


def _below(paths: Iterable[str], folder: str) -> list[str]:
    prefix = os.path.normpath(folder.strip("/")).replace(os.sep, "/") + "/"
    return sorted(paths if prefix == "./" else (path for path in paths if path.startswith(prefix)))
