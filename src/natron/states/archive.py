"""Archives that are unpacked into a folder."""

from __future__ import annotations

import os
import stat
from functools import cached_property, partial

from natron.drivers.archives import FILE, FOLDER, LINK, Member, Reading, scratch
from natron.drivers.files.operations import make_folder
from natron.drivers.files.paths import AbsPath, Path, is_within, refuse_needed
from natron.drivers.files.sources import candidates, first_found
from natron.drivers.unpacking import Destination, kinds, refuse, trimmed
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.urls import shown
from natron.plan import Change, Note, Plan, Report
from natron.states.file.access import Access, Owner
from natron.states.file.contents import Download
from natron.states.file.steps import change, removal
from natron.tree import fetch
from natron.tree.signatures import Signing
from natron.util.data import Data
from natron.util.folders import private

__all__ = ["extracted"]

_OVERWRITTEN = "overwritten"  # in a record, in place of the checksum: another archive has replaced its files


class Origin:
    """An archive, which is fetched only if its checksum and the cache do not tell enough."""

    def __init__(
        self, host: Host, source: Data, download: Download, signing: Signing, destination: str, *, fresh: bool
    ) -> None:
        choices = list(candidates(source))
        self.url: str
        self.url, given = choices[0] if len(choices) == 1 else _first(host, source, download)
        self._host, self._signing, self._fresh = host, signing, fresh or download.use_etag
        self._checksum = None
        if given := fetch.hash_in_force(host, self.url, given or download.source_hash, download.skip_verify):
            self._checksum = fetch.expected_checksum(
                host,
                self.url,
                given,
                download.source_hash_name,
                saltenv=download.saltenv,
                verify_ssl=download.verify_ssl,
                signing=signing,
            )
        self._download = download._replace(source_hash=self._checksum and str(self._checksum))
        key = Blob.of(f"{destination}\0{shown(self.url)}").digest()
        self._record = os.path.join(host.folders.state, "archives-1", key)
        self._neighbours = os.path.join("archive-members-1", Blob.of(destination).digest())
        host.once(_in_this_run).add(key)

    @cached_property
    def file(self) -> str:
        host, url = self._host, self.url
        may_be_stale = self._download.skip_verify and not (self._fresh or self._signing.signature)
        if may_be_stale and fetch.is_remote(url) and os.path.isfile(cached := fetch.cache_path(host, url)):
            return cached
        return self._download.first(host, url, signing=self._signing._replace(source_hash_sig=None)).file

    @cached_property
    def checksum(self) -> str:
        return str(self._checksum or f"sha256={Blob(path=self.file).digest()}")

    def members(self, reading: Reading) -> list[Member]:
        def listing() -> list[tuple[Data, ...]]:
            return [tuple(member) for member in reading.members(self._host, self.file)]

        key = f"{self.checksum} {reading._replace(password=None)}"
        return [Member(*fields) for fields in self._host.cache.remember("archive 2", key, listing)]

    def last_unpacked(self) -> str | None:
        """Return the checksum of what was last unpacked from this URL to this folder."""
        return self._host.files.text(self._record)

    def note(self, members: list[Member], *, overwrites: bool) -> None:
        """Record the unpacking. The archives whose files it has replaced are no longer unpacked.

        One that an earlier state of this run names is meant to lie below this one, and keeps its record.
        """
        files, (records, key) = self._host.files, os.path.split(self._record)
        folder = os.path.join(private(self._host.folders.state), self._neighbours)
        names = {member.name for member in members if member.kind != FOLDER}
        for other in set(files.names(folder)) - self._host.once(_in_this_run) if overwrites else ():
            if names.intersection((files.text(os.path.join(folder, other)) or "").split("\0")):
                files.replace(os.path.join(records, other), Blob.of(_OVERWRITTEN))
        files.make_folders(folder)
        files.replace(os.path.join(folder, key), Blob.of("\0".join(sorted(names))))
        files.replace(self._record, Blob.of(self.checksum))


def extracted(
    host: Host,
    name: AbsPath,
    *,
    source: Data,
    download: Download,
    signing: Signing,
    archive_format: str | None = None,
    options: str | None = None,
    list_options: str | None = None,
    password: str | None = None,
    use_cmd_unzip: bool | None = None,
    extract_perms: bool = True,
    if_missing: Path | None = None,
    overwrite: bool = False,
    source_hash_update: bool = False,
    skip_files_list_verify: bool = False,
    enforce_toplevel: bool = True,
    force: bool = False,
    clean: bool = False,
    clean_parent: bool = False,
    owner: Owner,
    enforce_ownership_on: AbsPath | None = None,
    trim_output: Data = False,
    keep_source: bool | None = None,
    keep: bool = True,
) -> Plan:
    """Unpack an archive into the folder `name`, if any of its files is missing there.

    archive_format: tar, zip or rar; by default, what the source's name says.
    options: Options of the program tar or unzip, such as --strip-components=1.
    list_options, use_cmd_unzip: Have no bearing, since an archive is listed and unpacked the same way.
    if_missing: Do nothing if this path exists.
    overwrite: Unpack on every run.
    source_hash_update: Unpack again when the archive has changed.
    skip_files_list_verify: Go by the archive's checksum, and not by missing files, unless `name` is empty or gone.
    enforce_toplevel: False accepts an archive that is not one folder.
    force: Remove what is of the wrong type for a member.
    clean: Remove the archive's top folders and files before unpacking; `clean_parent` removes `name` itself.
    enforce_ownership_on: Give `user` and `group` this folder, instead of the archive's own top folders.
    trim_output: Report only this many files; True for 100.
    keep_source, keep: False removes a download from the cache afterwards.
    Example: {name: /opt, source: "salt://app-2.1.tar.gz", user: app}
    """
    if clean and clean_parent:
        raise Error("give only one of clean and clean_parent")
    if enforce_ownership_on and not is_within(enforce_ownership_on, name):
        raise Error(f"enforce_ownership_on must lie within {name}")
    if host.files.exists(name) and not host.files.is_dir(name):
        raise Error(f"{name} exists and is not a folder")
    host.secrets.add(password)
    by_checksum = source_hash_update or skip_files_list_verify
    is_there = bool(if_missing and host.files.exists(if_missing))
    unfinished = host.files.exists(mark := _unfinished_mark(host, name, source))
    if is_there and not (source_hash_update or unfinished):
        yield Note(f"{if_missing} exists")
        return
    access = yield from owner.resolve(host)
    origin = Origin(host, source, download, signing, name, fresh=overwrite or by_checksum)
    if not (keep if keep_source is None else keep_source):
        fetch.forget_later(host, origin.url)
    last = origin.last_unpacked()
    trusted = is_there or (skip_files_list_verify and bool(host.files.names(name)))
    if trusted and last == origin.checksum and not (overwrite or unfinished):
        return
    reading = Reading.of(fetch.file_name(origin.url), archive_format, options, password, extract_perms)
    members = origin.members(reading)
    tops = {top: kind for top, kind in kinds(members).items() if "/" not in top}
    if enforce_toplevel and list(tops.values()) != [FOLDER]:
        hint = "`enforce_toplevel: False` allows that"
        raise Error("the archive is not one folder, so it would scatter its files", hint=hint)
    destination = Destination(host, name, access.uid, access.gid, reading.keeps_owners(), reading.keeps_old_files())
    has_changed = by_checksum and (last != origin.checksum if last else not _is_same(destination, members))
    outdated = last == _OVERWRITTEN or has_changed
    lacking = not is_there and not all(_is_present(destination, member) for member in members)
    owned = [str(enforce_ownership_on)] if enforce_ownership_on else [destination.path(top) for top in tops]
    if not (overwrite or outdated or unfinished or lacking):
        if _wrongly_owned(host, owned, access):
            own = partial(_own, host, owned, access)
            yield change(f"set the owner of {', '.join(owned)}", own, {"updated ownership": True}, *owned)
        return

    if clean or clean_parent:
        old = [name] if clean_parent else [destination.path(top) for top in tops]
        gone = [path for path in old if host.files.exists(path, follow=False)]
    else:
        gone = destination.obstacles(members)
        refuse([] if force else gone, "`force: True` removes it")
    if not fetch.is_remote(origin.url):
        refuse_needed(host, gone, [origin.file])
    removals = [removal(host, path, {}) for path in gone]
    absent = host.files.absent_folders(name)
    report: Report = {"directories_created": [os.path.join(name, "")]} if absent else {}
    if gone:
        report["removed"] = [os.path.join(path, "") if host.files.is_dir(path) else path for path in gone]
    if access.of_new_file():
        report["updated ownership"] = True
    report["extracted_files"] = trimmed([member.name for member in members], trim_output)

    def unpack() -> Report:
        with scratch(host) as stage:
            checked = reading.members(host, origin.file, stage)  # all is read before anything is removed
            private(host.folders.state, "archives-1")
            host.files.replace(mark, Blob(b""))
            for step in removals:
                step.action()
            if not host.files.exists(name):
                host.files.make_folders(os.path.dirname(name))
                make_folder(host, name, None, access.uid, access.gid)
            refuse(destination.obstacles(checked))
            (destination._replace(uid=-1, gid=-1) if enforce_ownership_on else destination).unpack(checked, stage)
        _own(host, owned, access)
        origin.note(checked, overwrites=not reading.keeps_old_files())
        host.files.remove(mark)
        return report

    paths = dict.fromkeys([*absent, *gone, *map(destination.path, tops)])
    yield Change(f"unpack {shown(origin.url)} into {name}", unpack, {}, tuple(paths))


def _first(host: Host, source: Data, download: Download) -> tuple[str, str | None]:
    def found(url: str, checksum: str | None) -> tuple[str, str | None]:
        fetch.require(host, url, download.saltenv, verify_ssl=download.verify_ssl)
        return url, checksum

    return first_found(source, download.source_hash, found, checked=not download.skip_verify)


def _in_this_run(host: Host) -> set[str]:
    return set()


def _unfinished_mark(host: Host, folder: str, source: Data) -> str:
    """Return a file that exists while an archive is being unpacked, so that a killed run is not taken for done."""
    return os.path.join(host.folders.state, "archives-1", Blob.of(f"{folder}\0{source}").digest() + ".unfinished")


def _is_present(destination: Destination, member: Member) -> bool:
    info = destination.host.files.stat(destination.path(member.name), follow=False)
    return info is not None and (stat.S_ISLNK(info.st_mode) or stat.S_ISDIR(info.st_mode) == (member.kind == FOLDER))


def _is_same(destination: Destination, members: list[Member]) -> bool:
    files = destination.host.files
    for member in members:
        path = destination.path(member.name)
        if member.kind == FILE and not ((blob := files.blob(path)) and blob.digest() == member.digest):
            return False
        if member.kind == LINK and files.link_target(path) != member.target:
            return False
    return True


def _wrongly_owned(host: Host, tops: list[str], access: Access) -> list[tuple[str, os.stat_result]]:
    found = []
    for top in tops if (access.uid, access.gid) != (-1, -1) else ():
        if info := host.files.stat(top, follow=False):
            found += [(top, info), *(host.files.walk(top) if stat.S_ISDIR(info.st_mode) else ())]
    return [(path, info) for path, info in found if access.differences(info)]


def _own(host: Host, tops: list[str], access: Access) -> None:
    for path, info in _wrongly_owned(host, tops, access):
        access.apply(host, path, info)
