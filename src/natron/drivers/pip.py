"""pip, in one environment."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from natron.drivers import requirements as specs
from natron.drivers.requirements import normalize
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import ids
from natron.host.shell import Variables
from natron.host.urls import hide_credentials
from natron.tree.fetch import fetch
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host.process import Completed

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_INCLUDE = r"(?m)^\s*(?:-r|-c|--requirement|--constraint)[\s=]*([^\s:/][^\s:]*)(?!\S)"
_MOST_FILES = 100


class Sources(NamedTuple):
    """
    index_url, extra_index_url, find_links, no_index, trusted_host, cert, proxy, timeout: As for pip.
    pre_releases: Allow versions that are not final.
    no_binary: Packages to build from source, or `:all:`.
    """

    index_url: str | None = None
    extra_index_url: list[str] | None = None
    find_links: list[str] | None = None
    no_index: bool = False
    trusted_host: list[str] | None = None
    cert: str | None = None
    proxy: str | None = None
    timeout: int | None = None
    pre_releases: bool = False
    no_binary: list[str] | None = None
    no_cache_dir: bool = False
    cache_dir: str | None = None

    def variables(self, host: Host) -> dict[str, str]:
        """Return these as pip's variables, since a URL may hold a password and a command line is public."""
        variables = {}
        for key, value in self._asdict().items():
            words = [word.strip() for each in value for word in each.split(",")] if isinstance(value, list) else [value]
            for word in words:
                hide_credentials(host, str(word) if "://" in str(word) else f"http://{word}")
            if value:
                separator = "," if key == "no_binary" else " "
                name = "PIP_PRE" if key == "pre_releases" else f"PIP_{key.upper()}"
                variables[name] = separator.join(map(str, words))
        return variables


class Manner(NamedTuple):
    """
    upgrade, force_reinstall, ignore_installed, no_deps, exists_action, target, log: As for pip.
    source: Where editable packages are checked out.
    extra_args: More of pip's options, each a word or a mapping of an option to its value.
    """

    upgrade: bool = False
    force_reinstall: bool = False
    ignore_installed: bool = False
    no_deps: bool = False
    exists_action: str | None = None
    target: str | None = None
    source: str | None = None
    log: str | None = None
    extra_args: Data = None

    def words(self) -> list[str]:
        words: list[str] = []
        for key, value in self._replace(extra_args=None)._asdict().items():
            option = "--src" if key == "source" else f"--{key.replace('_', '-')}"
            words += [option] if value is True else [option, value] if value else []
        for extra in self.extra_args if isinstance(self.extra_args, list) else filter(None, [self.extra_args]):
            given = [word for pair in extra.items() for word in pair] if isinstance(extra, Mapping) else [extra]
            words += map(str, given)
        return words


class Pip(NamedTuple):
    """
    bin_env: A virtual environment, a pip or a Python; by default, the pip on the PATH.
    env_vars: Variables for pip and the builds that it starts.
    """

    bin_env: str | None = None
    user: str | None = None
    cwd: str | None = None
    env_vars: Variables | None = None

    def command(self, host: Host) -> list[str] | None:
        if self.bin_env and host.files.is_dir(self.bin_env):
            names = [os.path.join(self.bin_env, folder, name) for folder in (SCRIPTS, "") for name in ("pip", "pip3")]
        else:
            names = [self.bin_env] if self.bin_env else ["pip3", "pip"]
        program = next(filter(None, map(host.which, names)), None)
        if program and os.path.basename(program).lower().startswith(("python", "pypy")):
            return [program, "-m", "pip"]
        return [program] if program else None

    def described(self) -> str:
        return f"pip in {self.bin_env}" if self.bin_env else "the program pip"

    def run(self, host: Host, *words: str, sources: Sources | None = None) -> Completed:
        command = self.command(host)
        if command is None:
            raise Error(f"{self.described()} was not found")
        env = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", **(self.env_vars or {})}
        env |= sources.variables(host) if sources else {}
        for word in words:
            hide_credentials(host, word)
        return host.run([*command, *words], user=self.user, cwd=self.cwd or (os.sep if self.user else None), env=env)

    def listed(self, host: Host, *words: str, sources: Sources | None = None) -> list[dict[str, str]]:
        printed = self.run(host, "list", "--format=json", *words, sources=sources).stdout
        return list(json.loads(next((line for line in printed.splitlines() if line.startswith("[")), "[]")))

    def versions(self, host: Host, target: str | None = None) -> dict[str, str]:
        """Return the installed versions, by normalized name."""
        listed = self.listed(host, *(["--path", target] if target else []))
        return {normalize(each["name"]): each["version"] for each in listed}

    def lacks_nothing(self, host: Host, requirement: str) -> bool:
        """Ask whether all that a requirement needs is there. A pip before 22.2 cannot tell."""
        try:
            return "Would install" not in self.run(host, "install", "--dry-run", "--no-index", "--", requirement).stdout
        except Error:
            return False

    def install(
        self,
        host: Host,
        packages: Sequence[str],
        files: Sequence[str],
        editable: Sequence[str],
        sources: Sources,
        manner: Manner,
    ) -> Completed:
        with self._readable(host, files) as words:
            words += [word for each in editable for word in ("--editable", each)]
            return self.run(host, "install", *manner.words(), *words, "--", *packages, sources=sources)

    def uninstall(self, host: Host, packages: Sequence[str], files: Sequence[str], manner: Manner) -> Completed:
        with self._readable(host, files) as words:
            return self.run(host, "uninstall", "--yes", *manner.words(), *words, "--", *packages)

    @contextmanager
    def _readable(self, host: Host, files: Sequence[str]) -> Iterator[list[str]]:
        """Yield the options for files of requirements. Those in the tree are copied to where the user can read them."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="natron-pip-") as folder:
            paths = [_copy(host, file, folder) if file.startswith("salt://") else file for file in files]
            if self.user and os.name != "nt":
                owner = ids(host, self.user, None)
                for path in [*(path for path, _ in host.files.walk(folder)), folder]:
                    host.files.chown(path, *owner)
            yield [word for path in paths for word in ("--requirement", path)]


def _copy(host: Host, url: str, folder: str) -> str:
    """Copy a file of requirements from the tree with those that it includes, and return the copy."""
    copies = {os.path.join(folder, path.lstrip("/")): blob for path, blob in with_includes(host, url)}
    for copy, blob in copies.items():
        host.files.make_folders(os.path.dirname(copy))
        host.files.replace(copy, blob)
    return next(iter(copies))


def with_includes(host: Host, url: str) -> Iterator[tuple[str, Blob]]:
    """Yield a file of requirements from the tree, and then those that it includes, each with its path."""
    first, mark, query = url.removeprefix("salt://").partition("?")
    paths = [posixpath.normpath(first)]
    for path in paths:
        if len(paths) > _MOST_FILES:
            raise Error(f"{url} includes more than {_MOST_FILES} files")
        yield path, (blob := Blob(path=fetch(host, f"salt://{path}{mark}{query}")))
        for included in re.findall(_INCLUDE, blob.text().removeprefix("\ufeff")):
            if (other := posixpath.normpath(posixpath.join(posixpath.dirname(path), included))) not in paths:
                paths.append(other)


class Several(tuple[str, ...]):
    """Requirements or files: a list, or text with commas."""

    @classmethod
    def parse(cls, value: Data) -> Several:
        if not isinstance(value, (list, tuple)):
            return cls(specs.split(str(value or "")))
        if any(isinstance(each, dict) for each in value):
            raise Error("expected a list of text, not of mappings", hint="write `- django == 4.2`")
        return cls(map(str, value))


NONE = Several()
