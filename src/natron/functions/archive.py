"""Make, list and unpack archives."""

from __future__ import annotations

import glob
import os
import shlex
import zipfile
from fnmatch import fnmatchcase
from typing import NamedTuple

from natron import render
from natron.drivers.archives import FOLDER, LINK, Reading, scratch
from natron.drivers.files.paths import AbsPath
from natron.drivers.unpacking import Destination, kinds, refuse, trimmed
from natron.errors import Error
from natron.host import Host, owners
from natron.render.source import Source
from natron.tree import fetch
from natron.util.data import Data

__all__ = ["cmd_unzip", "cmd_zip", "gunzip", "gzip", "is_encrypted", "list_", "rar", "tar", "unrar", "unzip", "zip_"]


class Call(NamedTuple):
    """How a program is run.

    template: Render each of its arguments with this engine first.
    runas: The account that runs it.
    """

    template: str | None = None
    runas: str | None = None

    def rendered(self, host: Host, word: str) -> str:
        source = Source("<argument>", host.tree, host.current.saltenv, text=word)
        return render.template(host, source, self.template).removesuffix("\n") if self.template else word

    def run(self, host: Host, argv: list[str], cwd: str | None = None) -> list[str]:
        words = [self.rendered(host, word) for word in argv]
        return host.run(words, cwd=cwd, user=self.runas, merge_stderr=True).stdout.splitlines()


def list_(
    host: Host,
    name: str,
    archive_format: str | None = None,
    options: str | None = None,
    strip_components: int | None = None,
    clean: bool = False,
    verbose: bool = False,
    saltenv: str | None = None,
    source_hash: str | None = None,
    use_etag: bool = False,
) -> Data:
    """Return the paths in an archive.

    clean: Remove a download from the cache afterwards.
    verbose: Sort them into dirs, files and links, and name those at the top.
    Example: salt://app.tar.gz
    """
    file = fetch.fetch(host, name, saltenv=saltenv, source_hash=source_hash, use_etag=use_etag)
    members = Reading.of(fetch.file_name(name), archive_format, options).members(host, file)
    if clean and fetch.is_remote(name):
        fetch.forget(host, name)
    found: dict[str, list[str]] = {"dirs": [], "files": [], "links": []}
    for path, kind in kinds(members).items():
        if inner := "/".join(path.split("/")[strip_components or 0 :]):
            found[{FOLDER: "dirs", LINK: "links"}.get(kind, "files")].append(inner + "/" * (kind == FOLDER))
    if not verbose:
        return sorted(path for paths in found.values() for path in paths)
    return {**found, **{f"top_level_{kind}": [path for path in found[kind] if "/" not in path[:-1]] for kind in found}}


def is_encrypted(
    host: Host,
    name: str,
    clean: bool = False,
    saltenv: str | None = None,
    source_hash: str | None = None,
    use_etag: bool = False,
) -> bool:
    """Tell whether a zip archive needs a password.

    Example: salt://app.zip
    """
    file = fetch.fetch(host, name, saltenv=saltenv, source_hash=source_hash, use_etag=use_etag)
    if not zipfile.is_zipfile(file):
        raise Error(f"{fetch.file_name(name)} is not a zip archive")
    with zipfile.ZipFile(file) as archive:
        encrypted = any(info.flag_bits & 1 for info in archive.infolist())
    if clean and fetch.is_remote(name):
        fetch.forget(host, name)
    return encrypted


def tar(
    host: Host,
    options: str,
    tarfile: str,
    sources: list[str] | None = None,
    dest: str | None = None,
    cwd: str | None = None,
    *,
    call: Call,
) -> list[str]:
    """Run the program tar, and return its lines.

    options: Its options, such as czf; the file follows them.
    sources: Paths or globs, as a list or with commas.
    dest: The folder to unpack into.
    Example: czf /tmp/etc.tgz /etc/hosts,/etc/passwd
    """
    operands = _sources(sources, cwd)
    argv = ["tar", *shlex.split(options), tarfile, *(["-C", dest] if dest else []), *["--"] * bool(operands), *operands]
    return call.run(host, argv, cwd)


def gzip(host: Host, sourcefile: str, call: Call, options: str = "") -> list[str]:
    """Compress a file in place.

    Example: /var/log/app.log.1
    """
    return call.run(host, ["gzip", *shlex.split(options), "--", sourcefile])


def gunzip(host: Host, gzipfile: str, call: Call, options: str = "") -> list[str]:
    """Decompress a file in place.

    Example: /var/log/app.log.1.gz
    """
    return call.run(host, ["gunzip", *shlex.split(options), "--", gzipfile])


def zip_(
    host: Host,
    zip_file: AbsPath,
    sources: list[str],
    template: str | None = None,
    cwd: AbsPath | None = None,
    *,
    zip64: bool = True,
) -> list[str]:
    """Make a zip archive, and return the names in it.

    cwd: The folder from which the sources, and the names in the archive, are counted.
    Example: /tmp/conf.zip hosts,passwd cwd=/etc
    """
    call = Call(template)
    tops = [os.path.join(cwd or "", path) for path in _sources([call.rendered(host, each) for each in sources], cwd)]
    target = call.rendered(host, zip_file)
    paths = [path for top in tops for path in (top, *(inner for inner, _ in host.files.walk(top))) if path != target]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, zip64, strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, os.path.relpath(path, cwd or os.sep))
        return archive.namelist()


def cmd_zip(
    host: Host,
    zip_file: AbsPath,
    sources: list[str],
    template: str | None = None,
    cwd: str | None = None,
    runas: str | None = None,
) -> list[str]:
    """Make a zip archive with the program zip.

    Example: /tmp/conf.zip hosts,passwd cwd=/etc
    """
    return Call(template, runas).run(host, ["zip", "-r", zip_file, "--", *_sources(sources, cwd)], cwd)


def unzip(
    host: Host,
    zip_file: str,
    dest: str,
    excludes: list[str] | None = None,
    options: str | None = None,
    template: str | None = None,
    runas: str | None = None,
    trim_output: Data = False,
    password: str | None = None,
    extract_perms: bool = True,
) -> list[str]:
    """Unpack a zip archive, and return the names in it.

    excludes: Globs for what to leave out.
    runas: The account that owns the files.
    Example: /tmp/conf.zip /srv/conf
    """
    reading = Reading.of(zip_file, "zip", options, password, extract_perms)
    return _listed(_unpack(host, reading, zip_file, dest, excludes, Call(template, runas)), trim_output)


def rar(
    host: Host,
    rarfile: AbsPath,
    sources: list[str],
    template: str | None = None,
    cwd: str | None = None,
    runas: str | None = None,
) -> list[str]:
    """Make a rar archive with the program rar.

    Example: /tmp/conf.rar hosts,passwd cwd=/etc
    """
    return Call(template, runas).run(host, ["rar", "a", "-idp", "--", rarfile, *_sources(sources, cwd)], cwd)


def unrar(
    host: Host,
    rarfile: str,
    dest: str,
    excludes: list[str] | None = None,
    template: str | None = None,
    runas: str | None = None,
    trim_output: Data = False,
) -> list[str]:
    """Unpack a rar archive with the program unrar.

    Example: /tmp/conf.rar /srv/conf
    """
    return _listed(_unpack(host, Reading("rar"), rarfile, dest, excludes, Call(template, runas)), trim_output)


cmd_unzip = unzip


def _unpack(host: Host, reading: Reading, file: str, dest: str, excludes: list[str] | None, call: Call) -> list[str]:
    uid, gid = owners.ids(host, call.runas, call.runas and owners.primary_group(host, call.runas))
    folder = os.path.abspath(call.rendered(host, dest))
    destination = Destination(host, folder, uid, gid, False, reading.keeps_old_files())
    globs = [each.strip() for each in ",".join(excludes or ()).split(",")]
    with scratch(host) as stage:
        members = reading.members(host, fetch.fetch(host, call.rendered(host, file)), stage)
        members = [member for member in members if not any(fnmatchcase(member.name, each) for each in globs)]
        refuse(destination.obstacles(members))
        destination.unpack(members, stage)
    return [member.name + "/" * (member.kind == FOLDER) for member in members]


def _sources(sources: list[str] | None, cwd: str | None) -> list[str]:
    """Split at commas, and expand globs from `cwd`."""
    start = os.path.join(cwd, "") if cwd else ""
    found = []
    for pattern in filter(None, map(str.strip, ",".join(sources or ()).split(","))):
        matches = sorted(glob.glob(os.path.join(glob.escape(start), pattern)))
        found += [match if os.path.isabs(pattern) else match[len(start) :] for match in matches] or [pattern]
    return found


def _listed(names: list[str], trim_output: Data) -> list[str]:
    shown = trimmed(names, trim_output)
    return shown if shown == names else [*shown, f"List trimmed after {len(shown)} files."]
