"""`file.directory`."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator

from natron.drivers.files.paths import AbsPath
from natron.drivers.files.windows_access import WindowsAccess
from natron.errors import Error
from natron.host import Host
from natron.host.owners import Mode
from natron.plan import Note, Plan
from natron.states.file.access import Access, Owner, correction, new_folder, plan_parent
from natron.states.file.steps import removal
from natron.util.data import Data

_RECURSE = ("user", "group", "mode", "ignore_files", "ignore_dirs", "silent")


def directory(
    host: Host,
    name: AbsPath,
    *,
    owner: Owner,
    mode: Mode | None = None,
    dir_mode: Mode | None = None,
    file_mode: Mode | None = None,
    makedirs: bool = False,
    recurse: Data = None,
    max_depth: int | None = None,
    children_only: bool = False,
    follow_symlinks: bool = False,
    clean: bool = False,
    exclude_pat: list[str] | None = None,
    allow_symlink: bool = True,
    force: bool = False,
    backupname: str | None = None,
    windows: WindowsAccess,
) -> Plan:
    """Keep a folder, with its owner and mode.

    mode: The same as `dir_mode`, which is the default for `file_mode`.
    recurse: What to apply below it too: any of user, group and mode, with ignore_files, ignore_dirs or silent.
        A part that is not listed is corrected on an existing folder only along with one that is.
    max_depth: How many levels `recurse` goes down.
    children_only: Leave the folder's own owner and mode alone.
    follow_symlinks: Apply the owner and mode to what a link leads to.
    clean: Remove all that no required file state names and `exclude_pat` does not match.
    allow_symlink: False does not accept a link to a folder.
    force: Remove what is in the way.
    backupname: Rename what is in the way to this.
    Example: {name: /srv/www, user: www-data, mode: "0750", makedirs: true}
    """
    if clean and max_depth is not None:
        raise Error("clean and max_depth cannot be used together")
    if recurse and (not isinstance(recurse, list) or any(word not in _RECURSE for word in recurse)):
        raise Error(f"recurse must be a list of any of {', '.join(_RECURSE)}")
    if recurse and "ignore_files" in recurse and "ignore_dirs" in recurse:
        raise Error("recurse cannot have both ignore_files and ignore_dirs")
    access = yield from owner.resolve(host, mode if dir_mode is None else dir_mode)
    info = host.files.stat(name, follow=False)
    is_link = info is not None and stat.S_ISLNK(info.st_mode) and allow_symlink and host.files.is_dir(name)
    if info is None or not (is_link or stat.S_ISDIR(info.st_mode)):
        if info:
            from natron.states.file.conflicts import plan_clearing

            yield from plan_clearing(host, name, "a folder", force=force, backupname=backupname)
        yield from plan_parent(host, name, access, create=makedirs)
        yield new_folder(host, name, access, {name: {"directory": "new"}})
        yield from windows.plan(name, "directory", is_new=True)
        return
    yield from windows.plan(name, "directory", is_new=False)

    gone: set[str] = set()
    if clean:
        from natron.states.file.clean import strays, with_contents

        host.files.follow(name)  # refuses a planted link
        unwanted = strays(host, name, (), exclude_pat)
        for path in unwanted:
            each = {inner: {"removed": "Removed due to clean"} for inner in with_contents(host, path)}
            gone.update(each)
            yield removal(host, path, {**each, "removed": unwanted} if path is unwanted[-1] else each, each)
    entries = [] if children_only else [(str(name), info, access)]
    if recurse:
        of_files = access.mode if file_mode is None else file_mode
        below = _below(host, name, access, of_files, recurse, max_depth, follow_symlinks)
        entries += [entry for entry in below if entry[0] not in gone]
        named = _named_in(recurse, access)
        pending = any(
            (named if path == name else wanted).differences((follow_symlinks and host.files.stat(path)) or own)
            for path, own, wanted in entries
        )
        if not pending and not gone:
            # As in Salt. Hosts that it has long managed would otherwise change in their first run.
            if left := ", ".join({} if children_only else access.differences(info)):
                yield Note(f"Left the {left} of {name} alone, as `recurse` does not list it")
            return
    for path, info, wanted in entries:
        place = path
        if follow_symlinks and stat.S_ISLNK(info.st_mode) and (target := host.files.stat(path)):
            place, info = host.files.follow(path), target
        if found := wanted.differences(info):
            predicted = {path: found}
            report = {"recursion": "Changes silenced"} if recurse and "silent" in recurse else predicted
            yield correction(host, place, info, wanted, {**report, **found}, predicted)


def _named_in(recurse: list[str], access: Access) -> Access:
    owner = access._replace(uid=access.uid if "user" in recurse else -1, gid=access.gid if "group" in recurse else -1)
    return owner.with_mode(access.mode if "mode" in recurse else None)


def _below(
    host: Host, top: str, access: Access, file_mode: int | None, recurse: list[str], max_depth: int | None, follow: bool
) -> Iterator[tuple[str, os.stat_result, Access]]:
    host.files.follow(top)  # refuses a planted link
    owner = _named_in(recurse, access)
    for_folders, for_files = (owner.with_mode(bits if "mode" in recurse else None) for bits in (access.mode, file_mode))
    depth = top.rstrip(os.sep).count(os.sep)
    if max_depth != 0:
        for path, info in host.files.walk(
            top, lambda path: max_depth is None or path.count(os.sep) - depth < max_depth
        ):
            is_folder = stat.S_ISDIR(info.st_mode) or (follow and host.files.is_dir(path))
            if ("ignore_dirs" if is_folder else "ignore_files") not in recurse:
                yield path, info, for_folders if is_folder else for_files
