"""A git repository, mirrored and checked out in the cache through the git program."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from natron.arguments.values import flag
from natron.config.review import REMOTE_SETTINGS as SETTINGS
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.host.files import Blob
from natron.host.urls import hide_credentials, shown
from natron.util.data import Data
from natron.util.folders import private

FETCH_TIMEOUT_S = 300
KEPT_FOR_S = 7 * 24 * 3600  # a checkout that no run has used for so long is removed


def entries(given: Data) -> Iterator[tuple[str, Data]]:
    """Read Salt's form for a list of things with settings: names, or mappings of a name to its settings."""
    for entry in given if isinstance(given, list) else [given] if given else []:
        if isinstance(entry, Mapping):
            yield from ((str(name), settings) for name, settings in entry.items())
        else:
            yield str(entry), None


class Origin(NamedTuple):
    """What a checkout holds."""

    remote: Remote
    ref: str
    root: str
    mountpoint: str


def origins(host: Host) -> dict[str, Origin]:
    """Return those of the checkouts that this host has used, by their folders."""
    return host.once(_no_origins)


def _no_origins(host: Host) -> dict[str, Origin]:
    return {}


class Remote:
    def __init__(self, host: Host, url: str, settings: Data, option_prefix: str) -> None:
        self._host, self._url = host, url
        hide_credentials(host, url)
        shared = {
            key: host.options[f"{option_prefix}_{key}"] for key in SETTINGS if f"{option_prefix}_{key}" in host.options
        }
        self.own = dict(entries(settings))
        self.settings = {**shared, **self.own}
        self.shared = shared
        for key in self.own.keys() - SETTINGS:
            problem = Error(f"{key} is not honoured for the remote {shown(url)}", hint=did_you_mean(key, SETTINGS))
            if problem.hint:  # without a mistyped `base` or `root`, another tree would be applied
                raise problem
            host.warn(problem)
        self._folder = private(host.folders.cache, "git-1", Blob.of(url).digest()[:32])

    def __str__(self) -> str:
        return shown(self._url)

    @cached_property
    def refs(self) -> dict[str, str]:
        """Fetch, and return the commits by the name of their branch or tag."""
        if not os.path.isfile(f"{self._folder}/repository/HEAD"):
            self._git("init", "--quiet", "--bare")
        failure = self._fetch()
        if (pinned := self._host.options.get("__refs__", {}).get(str(self))) is not None:  # by a snapshot
            return dict(pinned)
        types = self.settings.get("ref_types") or ("branch", "tag")
        listing = self._git("for-each-ref", "--format=%(objectname) %(refname)")
        if failure and not listing:
            raise Error(f"cannot fetch {self}: {failure}")
        if failure and self._host.options.git_fetch_must_succeed:
            hint = "`git_fetch_must_succeed: false` uses its last good copy, which may be out of date"
            raise Error(f"cannot fetch {self}: {failure}", hint=hint)
        if failure:
            self._host.warn(f"cannot fetch {self}, so its last good copy is used: {failure}")
        refs: dict[str, str] = {}
        for commit, ref in map(str.split, listing.splitlines()):  # Branches sort before tags, and so win.
            _, kind, name = ref.split("/", 2)
            if {"heads": "branch", "tags": "tag"}.get(kind) in types:
                refs.setdefault(name, commit)
        return refs

    def _fetch(self) -> str | None:
        """Return why it failed. With `__fetched_since__`, an attempt that began after that time will do."""
        note, now = f"{self._folder}/fetched", time.time()  # it holds that reason, and its time is that beginning
        info = self._host.files.stat(note)
        if info and self._host.options.get("__fetched_since__", now) < info.st_mtime <= now:
            return self._host.files.text(note) or None
        failure = self._try_fetch()
        if failure and "lock" in failure:  # another run has moved the same ref meanwhile
            failure = self._try_fetch()
        with open(note, "w", encoding="utf-8") as stream:
            stream.write(failure or "")
        os.utime(note, (now, now))
        return failure

    def _try_fetch(self) -> str | None:
        wanted = [f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags")]
        try:
            self._git("fetch", "--quiet", "--prune", "origin", *wanted, env=self._access())
        except Error as error:
            return self._host.secrets.hide(error.message)
        return None

    @property
    def base(self) -> str:
        return str(self.settings.get("base") or ("master" if "master" in self.refs else "main"))

    def has(self, commit: str) -> bool:
        return self._git("cat-file", "-t", commit, check=False) == "commit"

    def checkout(self, ref: str, root: Data, mountpoint: Data) -> str | None:
        """Return a folder that holds `root` of a branch, tag or commit at `mountpoint`, if the remote has it."""
        by_hash = re.fullmatch("[0-9a-f]{7,64}", ref) and "sha" in (self.settings.get("ref_types") or ["sha"])
        commit = self.refs.get(ref) or (ref if by_hash else None)
        inner = str(root or "").strip("/")
        tree = f"{commit}:{inner}"
        prefix = str(mountpoint or "").removeprefix("salt://").strip("/")
        if ".." in prefix.split("/"):
            raise Error(f"the mountpoint {mountpoint} lies outside the tree")
        name = f"tree-{Blob.of(f'{tree} {prefix}').digest()[:32]}"
        if (copies := self._host.options.get("__checkouts__")) and os.path.isdir(f"{copies}/{name}"):  # a snapshot's
            return f"{copies}/{name}"
        folder = f"{self._folder}/{name}"
        if not os.path.isdir(folder):
            if not commit or self._git("cat-file", "-t", tree, check=False) != "tree":
                return None
            self._unpack(tree, prefix, folder)
        os.utime(folder)
        origins(self._host).setdefault(folder, Origin(self, ref, inner, prefix))
        return folder

    def _unpack(self, tree: str, prefix: str, folder: str) -> None:
        import shutil
        import tempfile

        for old in os.scandir(self._folder):
            if old.name != "repository" and old.stat().st_mtime < time.time() - KEPT_FOR_S:
                shutil.rmtree(old, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as draft:
            os.makedirs(inside := os.path.join(draft, "files", prefix))
            self._git(
                f"--work-tree={inside}", "read-tree", "--reset", "-u", tree, env={"GIT_INDEX_FILE": f"{draft}/index"}
            )
            try:
                os.rename(f"{draft}/files", folder)  # whole or not at all
            except OSError:
                if not os.path.isdir(folder):  # Otherwise another run was quicker.
                    raise

    def _access(self) -> dict[str, str]:
        """Return the URL and credentials as git's variables, since anyone can read a command line."""
        settings, env = self.settings, {"GIT_TERMINAL_PROMPT": "0"}
        config = {"remote.origin.url": self._url}
        if settings.get("ssl_verify") is not None and not flag(settings["ssl_verify"]):
            config["http.sslVerify"] = "false"
        if settings.get("password") and self._url.startswith(("http://", "https://")):
            from base64 import b64encode

            if self._url.startswith("http://") and not flag(settings.get("insecure_auth")):
                raise Error("its password would travel unencrypted; use https, or set insecure_auth")
            token = b64encode(f"{settings.get('user', '')}:{settings['password']}".encode()).decode()
            self._host.secrets.add([token, settings["password"]])
            config[f"http.{self._url}.extraHeader"] = f"Authorization: Basic {token}"
        if key := settings.get("privkey"):
            env["GIT_SSH_COMMAND"] = shlex.join(["ssh", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-i", key])
        for number, (name, value) in enumerate(config.items()):
            env.update({f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value})
        return {**env, "GIT_CONFIG_COUNT": str(len(config))}

    def _git(self, *words: str, env: Mapping[str, str] = {}, check: bool = True) -> str:
        argv = ["git", f"--git-dir={self._folder}/repository", "-c", "core.autocrlf=false", *words]
        done = self._host.run(argv, env=env, check=check, umask=0o022, timeout=FETCH_TIMEOUT_S, label="git")
        return done.stdout.strip()
