"""Copying with rsync."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from natron.drivers.files.paths import refuse_root
from natron.drivers.words import long_options
from natron.errors import Error
from natron.host import Host
from natron.host.process import Completed
from natron.tree import split_url


class Options(NamedTuple):
    """What rsync is told, beside --archive and --compress.

    delete: Remove from the target what the source lacks.
    force: Let a file replace a folder that is not empty.
    update: Pass over files that are newer in the target.
    passwordfile: A file with the password for an rsync daemon.
    exclude: Patterns to leave out.
    excludefrom: A file of such patterns.
    rsh: The remote shell.
    additional_opts: More words for the command line.
    """

    delete: bool = False
    force: bool = False
    update: bool = False
    passwordfile: str | None = None
    exclude: list[str] | None = None
    excludefrom: str | None = None
    rsh: str | None = None
    additional_opts: list[str] | None = None

    def words(self) -> list[str]:
        named = self._asdict()
        more = named.pop("additional_opts") or []
        named.update({"password-file": named.pop("passwordfile"), "exclude-from": named.pop("excludefrom")})
        return [*long_options(named), *more]


def is_remote(place: str) -> bool:
    return ":" in place.partition("/")[0]


def run(host: Host, source: str, target: str, words: list[str], *, dry_run: bool) -> Completed:
    if not source or not target:
        raise Error("the source or the target is empty")
    if any(word.startswith("--del") for word in words) and source.endswith("/") and not is_remote(target):
        refuse_root(host, target)
    with _local(host, source) as (origin, more):
        argv = ["rsync", "--archive", "--compress", *["--dry-run"] * dry_run, *more, *words, "--", origin, target]
        return host.run(argv, harmless=dry_run, label="rsync")


def changes(host: Host, source: str, target: str, options: Options, *, dry_run: bool) -> dict[str, str]:
    """Copy, or only try to, and return what differed."""
    # Silence would be taken for agreement.
    loud = (word.replace("q", "") if re.fullmatch("-[a-zA-Z]+", word) else word for word in options.words())
    words = [*(word for word in loud if word not in ("-", "--quiet")), "--out-format=%i|%n"]
    rows = re.findall(r"(?m)^([<>ch.*][^|\n]{8,11})\|(.*)", run(host, source, target, words, dry_run=dry_run).stdout)
    copied, deleted = ([path for what, path in rows if what.startswith("*") == gone] for gone in (False, True))
    return {"copied": "\n".join(copied) or "N/A", "deleted": "\n".join(deleted) or "N/A"} if rows else {}


@contextmanager
def _local(host: Host, source: str) -> Iterator[tuple[str, list[str]]]:
    """Lay out a source from the tree, whose files may lie in several roots, and say how to compare it."""
    import shutil
    import tempfile

    if not source.startswith("salt://"):
        yield source, []
        return
    path, saltenv = split_url(source, host.current.saltenv)
    by_contents = ["--checksum", "--no-times", "--no-owner", "--no-group", "--no-perms", "--executability"]
    if file := host.tree.find(path, saltenv):
        names, folder = {path: file}, os.path.dirname(path)
    else:
        folder = path.rstrip("/")
        names = {name: found for name in host.tree.files(saltenv, folder) if (found := host.tree.find(name, saltenv))}
    if not names:
        raise Error(f"{source} is not in the tree")
    with tempfile.TemporaryDirectory() as private:
        for name, found in names.items():
            os.makedirs(os.path.dirname(copy := f"{private}/all/{os.path.relpath(name, folder or '.')}"), exist_ok=True)
            shutil.copy(found, copy)
        yield f"{private}/all/{os.path.basename(path) if file else ''}", by_contents
