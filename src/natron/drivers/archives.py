"""Read tar, zip and rar archives without trusting them.

Files are unpacked into a private folder under their digests, where no name or link of the archive has any effect.
"""

from __future__ import annotations

import hashlib
import io
import lzma
import os
import posixpath
import re
import shlex
import stat
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import IO, NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.host.files import CHUNK, Blob, Files
from natron.util.folders import private

FILE, FOLDER, LINK, HARDLINK = "file", "folder", "link", "hardlink"
ABANDONED_AFTER_S = 24 * 3600
MOST_MEMBERS = 1_000_000
LONGEST_NAME = 4096
LARGEST_HEADER = 1 << 20
ALWAYS_ALLOWED, LARGEST_RATIO = 1 << 30, 200  # an archive may expand to the larger of a size and a multiple
_NAME_IS_UTF8 = 0x800
_FORMATS = {"zip": r"\.(zip|jar|war|whl|nupkg)$", "rar": r"\.rar$", "tar": r"\.(tar(\.\w+)?|t[gx]z|tbz2?|tlz|tzst)$"}
_NO_BEARING = r"-?[xvfzjJapok]+|--(gzip|bzip2|xz|verbose|overwrite|no-same-owner|same-owner|(keep|skip)-old-files)"
_LEAVING = r"-[a-zA-Z]*[CP].*|--(dir|abs|to-).*"
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


class Member(NamedTuple):
    name: str
    kind: str
    mode: int | None = None
    mtime: float | None = None
    target: str = ""  # of a link
    owner: tuple[str, int, str, int] | None = None  # the user and the group, each by name and number
    digest: str = ""


Entry = tuple[Member, int, Callable[[], "IO[bytes] | None"]]  # with its size, and a way to its contents


class Reading(NamedTuple):
    """How to read an archive."""

    format: str
    options: tuple[str, ...] = ()  # for the program tar, unzip or unrar
    password: str | None = None
    permissions: bool = True  # take the modes in a zip archive

    @classmethod
    def of(
        cls, name: str, format: str | None, options: str | None, password: str | None = None, permissions: bool = True
    ) -> Reading:
        format = format or next((kind for kind, ending in _FORMATS.items() if re.search(ending, name.lower())), None)
        if format is None or format.lower() not in _FORMATS:
            raise Error(f"cannot tell what kind of archive {name} is", hint="set archive_format to tar, zip or rar")
        words = shlex.split(options or "")
        if words and not words[0].startswith("-"):
            words[0] = f"-{words[0]}"
        return cls(format.lower(), tuple(words), password, permissions)

    def keeps_old_files(self) -> bool:
        pattern = r"-[a-zA-Z]*k[a-zA-Z]*|--(keep|skip)-old-files" if self.format == "tar" else r"-[a-z]*n[a-z]*"
        return any(re.fullmatch(pattern, word) for word in self.options)

    def keeps_owners(self) -> bool:
        return not any(re.fullmatch(r"-[a-zA-Z]*o[a-zA-Z]*|--no-same-owner", word) for word in self.options)

    def members(self, host: Host, file: str, stage: str | None = None) -> list[Member]:
        """Check and list an archive. With a `stage`, each file's contents are left there under its digest."""
        limit = int(host.options.archive_max_size or max(ALWAYS_ALLOWED, LARGEST_RATIO * os.path.getsize(file)))
        found: dict[str, Member] = {}
        total = 0
        try:
            for count, (member, size, opened) in enumerate(self._entries(host, file, limit)):
                total += size
                if total > limit or count >= MOST_MEMBERS:
                    raise _too_large(limit)
                if member.name:
                    found[member.name] = (
                        member._replace(digest=_copy(opened(), stage)) if member.kind == FILE else member
                    )
        except _DAMAGE as error:
            raise Error(f"cannot read the {self.format} archive: {error}") from None
        for name, member in found.items():
            if member.kind == HARDLINK and found.get(member.target, member).kind != FILE:
                raise Error(f"the archive's {name} is a hard link to {member.target}, which is not one of its files")
            for above in parents(name):
                if above in found and found[above].kind != FOLDER:
                    raise Error(f"the archive's {name} lies below {above}, which is not a folder")
        return list(found.values())

    def _entries(self, host: Host, file: str, limit: int) -> Iterator[Entry]:
        text = " ".join(self.options)
        strip = re.search(r"--strip(?:-comp\w*)?[= ](\d+)", text)
        others = (text.replace(strip[0], "") if strip else text).split()
        if self.format == "zip" and all(re.fullmatch(r"-[oqn]+", word) for word in self.options):
            return self._zip_entries(file)
        if self.format == "tar" and all(re.fullmatch(_NO_BEARING, word) for word in others) and _python_reads(file):
            return _tar_entries(host, file, int(strip[1]) if strip else 0)
        return self._program_entries(host, file, limit)

    def _zip_entries(self, file: str) -> Iterator[Entry]:
        password = self.password.encode() if self.password else None
        with zipfile.ZipFile(file) as archive:
            for info in archive.infolist():
                if info.flag_bits & 1 and not password:
                    raise Error("the archive is encrypted", hint="give its `password`")
                bits, name = info.external_attr >> 16, _zip_name(info).replace("\\", "/")
                mode = (stat.S_IMODE(bits) & 0o777 or None) if self.permissions else None
                member = Member(_checked(name), FILE, mode, time.mktime((*info.date_time, 0, 0, -1)))
                opened = partial(archive.open, info, pwd=password)
                if stat.S_ISLNK(bits):
                    member = member._replace(kind=LINK, target=os.fsdecode(opened().read(4096)))
                yield member._replace(kind=FOLDER) if name.endswith("/") else member, info.file_size, opened

    def _program_entries(self, host: Host, file: str, limit: int) -> Iterator[Entry]:
        pattern = _LEAVING if self.format == "tar" else "-d.*|-:"
        if leaving := [word for word in self.options if re.fullmatch(pattern, word)]:
            raise Error(f"the option {leaving[0]} would unpack somewhere else")
        if self.password:
            raise Error("a password cannot be used with these options, as it would show on a command line")
        if self.format == "zip" or (self.format == "tar" and _python_reads(file)):
            Reading(self.format).members(host, file)  # refuses what escapes or is too large
        elif os.name != "nt":
            tar, unrar = ["tar", "-O", "-x", "-f", file], ["unrar", "p", "-idq", "-p-", "--", file]
            _measure(host, tar if self.format == "tar" else unrar, limit)
        options = [re.sub("[xf]", "", word) if re.fullmatch(r"-[a-zA-Z]+", word) else word for word in self.options]
        argv = {
            "tar": ["tar", "-x", "-f", file, *(word for word in options if word != "-")],
            "zip": ["unzip", "-q", *self.options[:1], file, *self.options[1:]],
            "rar": ["unrar", "x", "-idq", "-p-", *self.options, "--", file],
        }[self.format]
        with scratch(host) as folder:
            capped = ["sh", "-c", 'ulimit -f "$0"; exec "$@"', str(limit // 512 + 1)] if os.name != "nt" else []
            host.run([*capped, *argv], cwd=folder, label=argv[0])
            for path, info in Files().walk(folder):
                kind = {stat.S_IFDIR: FOLDER, stat.S_IFLNK: LINK, stat.S_IFREG: FILE}.get(stat.S_IFMT(info.st_mode))
                name, owner = os.path.relpath(path, folder).replace(os.sep, "/"), ("", info.st_uid, "", info.st_gid)
                if kind:
                    target = Files().link_target(path) or ""
                    member = Member(name, kind, stat.S_IMODE(info.st_mode), info.st_mtime, target, owner)
                    yield member, info.st_size, partial(io.FileIO, path)


@contextmanager
def scratch(host: Host) -> Iterator[str]:
    """Yield a private folder on the cache's disk, which is likelier than /tmp to have room."""
    above = private(host.folders.cache, "unpacking")
    for entry in os.scandir(above):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - ABANDONED_AFTER_S:  # by a run that was killed
                Files().remove(entry.path)
    with tempfile.TemporaryDirectory(dir=above) as folder:
        yield folder


def parents(name: str) -> list[str]:
    return [name[:index] for index, letter in enumerate(name) if letter == "/"]


def staged(stage: str, member: Member) -> Blob:
    return Blob(path=os.path.join(stage, member.digest))


def _too_large(limit: int) -> Error:
    message = f"the archive expands to more than {limit} bytes or {MOST_MEMBERS} entries"
    return Error(message, hint="the option archive_max_size sets another size")


def _measure(host: Host, printing: list[str], limit: int) -> None:
    """Refuse an archive whose files, as this program prints them, would take too much of the disk together."""
    counted = host.run(["sh", "-c", '"$@" | head -c "$0" | wc -c', str(limit + 1), *printing], harmless=True)
    if int(counted.stdout) > limit:
        raise _too_large(limit)


class _Header(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """Python reads a long name or extended attributes into memory, whatever their size."""
        if self.type in b"LKxgX" and self.size > LARGEST_HEADER:
            raise Error(f"the archive has a header of more than {LARGEST_HEADER >> 20} MiB")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def _zip_name(info: zipfile.ZipInfo) -> str:
    """On Unix, zip writes UTF-8 without saying so, and Python then reads code page 437."""
    with suppress(UnicodeError):
        return info.filename if info.flag_bits & _NAME_IS_UTF8 else info.filename.encode("cp437").decode()
    return info.filename


def _python_reads(file: str) -> bool:
    with suppress(tarfile.TarError), tarfile.open(file, tarinfo=_Header):
        return True
    return False


def _tar_entries(host: Host, file: str, strip: int) -> Iterator[Entry]:
    with tarfile.open(file, tarinfo=_Header) as archive:
        for info in archive:
            kind = FOLDER if info.isdir() else LINK if info.issym() else HARDLINK if info.islnk() else FILE
            name = _checked(info.name, strip)
            if kind == FILE and not info.isfile():
                host.warn(f"the archive's {info.name} is a device or a pipe, and is left out")
            elif name:
                target = _checked(info.linkname, strip) if kind == HARDLINK else info.linkname
                member = Member(name, kind, info.mode, info.mtime, target, (info.uname, info.uid, info.gname, info.gid))
                yield member, info.size, partial(archive.extractfile, info)


def _checked(name: str, strip: int = 0) -> str:
    if len(name) > LONGEST_NAME:
        raise Error(f"the archive has a name longer than {LONGEST_NAME} characters")
    parts = [part for part in name.split("/") if part]
    if name.startswith("/") or ".." in parts or (os.name == "nt" and set(name) & set(":\\")):
        raise Error(f"the archive's {name} would lie outside the folder")
    return posixpath.normpath("/".join(["", *parts[strip:]]) or "/")[1:]


def _copy(stream: IO[bytes] | None, stage: str | None) -> str:
    assert stream, "a regular file has contents"
    state = hashlib.sha256()
    with stream, open(os.path.join(stage, "next"), "wb") if stage else nullcontext() as out:
        while chunk := stream.read(CHUNK):
            state.update(chunk)
            if out:
                out.write(chunk)
    if stage:
        os.replace(os.path.join(stage, "next"), os.path.join(stage, state.hexdigest()))
    return state.hexdigest()
