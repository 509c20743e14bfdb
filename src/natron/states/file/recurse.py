"""`file.recurse`."""

from __future__ import annotations

import os
import posixpath
import stat
from functools import partial
from typing import NamedTuple

from natron.drivers.files.paths import AbsPath, refuse_needed
from natron.drivers.files.sources import candidates, none_found
from natron.drivers.files.windows_access import WindowsAccess
from natron.errors import Error
from natron.host import Host
from natron.host.owners import Mode
from natron.plan import Failure, Plan, nested
from natron.states.file.access import Access, ModeOrKeep, Owner, correction, new_folder, plan_parent
from natron.states.file.clean import matcher, strays
from natron.states.file.conflicts import plan_clearing
from natron.states.file.contents import Fetched, Template
from natron.states.file.links import plan_symlink
from natron.states.file.managed import variables
from natron.states.file.steps import removal
from natron.states.file.writing import Writing, locate, plan_file
from natron.tree import split_url
from natron.util.data import Data


class Selection(NamedTuple):
    """The arguments that choose what to copy."""

    include_pat: list[str] | None = None
    exclude_pat: list[str] | None = None
    maxdepth: int | None = None
    include_empty: bool = False
    keep_symlinks: bool = False
    merge: bool = False


class Entry(NamedTuple):
    kind: int  # stat.S_IFREG, S_IFDIR or S_IFLNK
    origin: str = ""  # a file's path in the tree, or a link's target
    saltenv: str = ""


def recurse(
    host: Host,
    name: AbsPath,
    *,
    source: Data,
    selection: Selection,
    template: Template,
    owner: Owner,
    dir_mode: Mode | None = None,
    file_mode: ModeOrKeep | None = None,
    sym_mode: Mode | None = None,
    clean: bool = False,
    replace: bool = True,
    force_symlinks: bool = False,
    makedirs: bool = True,
    keep_source: bool = True,
    backup: Data = None,
    show_changes: bool = True,
    saltenv: str | None = None,
    windows: WindowsAccess,
) -> Plan:
    """Keep a copy of a folder of the tree.

    source: A salt:// folder; of a list, the first that exists.
    merge: Take all folders of the list; where they overlap, the first wins.
    include_pat: Globs, or regular expressions after `E@`, for the paths to copy.
    exclude_pat: The same for paths that are neither copied nor cleaned.
    maxdepth: 0 copies only the files at the top.
    include_empty: Copy empty folders too.
    keep_symlinks: Copy links as links.
    force_symlinks: Remove what is in a link's way.
    sym_mode: The mode of folders that are made only to hold links.
    file_mode: Octal digits, or `keep` for each source's mode.
    clean: Remove all that the source lacks and no required file state names.
    keep_source: Has no bearing, since the tree's files are read where they are.
    Example: {name: /srv/www, source: "salt://site", clean: true}
    """
    if "mode" in host.current.low:
        raise Error("file.recurse takes no `mode`", hint="use file_mode and dir_mode")
    entries = chosen_entries(host, source, saltenv or host.current.saltenv, selection)
    for_folders = yield from owner.resolve(host, dir_mode)
    keeps_mode = file_mode == ModeOrKeep.KEEP  # type: ignore[comparison-overlap]
    for_files = for_folders.with_mode(file_mode)  # type: ignore[arg-type]
    writing = Writing(backup, show_changes)
    places = {inner: os.path.join(name, inner.replace("/", os.sep)) for inner in entries}
    if not host.files.exists(name, follow=False):
        yield from plan_parent(host, name, for_folders, create=makedirs)
    fresh: set[str] = set()  # folders that this plan makes, so that nothing is below them yet
    with_files = {posixpath.dirname(inner) for inner, entry in entries.items() if entry.kind != stat.S_IFLNK}
    if entries and not host.files.exists(name, follow=False):
        # Salt predicts this folder, and then reports only what it puts there.
        fresh.add(name)
        yield new_folder(host, name, for_folders, {}, predicted={name: {name: {"directory": "new"}}})
    else:
        yield from nested(name, _plan_folder(host, name, for_folders, fresh, may_clear=False))
    yield from windows.plan(name, "directory", is_new=not host.files.exists(name))  # all below it inherits them

    def plan_entry(inner: str, entry: Entry, path: str) -> Plan:
        is_fresh = os.path.dirname(path) in fresh
        if entry.kind == stat.S_IFDIR:
            access = for_folders if sym_mode is None or inner in with_files else for_folders.with_mode(sym_mode)
            yield from _plan_folder(host, path, access, fresh, may_clear=clean)
        elif entry.kind == stat.S_IFLNK:
            info = None if is_fresh else host.files.stat(path, follow=False)
            if info and not stat.S_ISLNK(info.st_mode):
                yield from plan_clearing(host, path, "a link", force=force_symlinks, backupname=None)
                info = None
            yield from plan_symlink(host, path, info, entry.origin, for_folders)
        else:
            if clean and not is_fresh and host.files.link_target(path) is None and host.files.is_dir(path):
                yield removal(host, path, {})
                is_fresh = True
            place, info = (path, None) if is_fresh else locate(host, path)
            url = f"salt://{entry.origin}?saltenv={entry.saltenv}"
            fetched = Fetched(url, host.tree.find(entry.origin, entry.saltenv) or entry.origin, entry.saltenv)
            access = for_files.with_mode(fetched.mode()) if keeps_mode else for_files
            new = None
            if replace or info is None:
                new = template.blob(host, fetched, partial(variables, host, path, url, access))
                if template.engine():
                    fetched.refuse_as_target(host, place, new)
            yield from plan_file(host, place, info, new, access, writing, from_source=True)

    blocked: set[str] = set()
    for inner, entry in sorted(entries.items()):
        try:
            if not blocked or blocked.isdisjoint(_above(inner)):
                yield from list(nested(places[inner], plan_entry(inner, entry, places[inner])))
        except Error as error:
            blocked.add(inner)
            yield Failure(error)
    if clean and name not in fresh and not blocked:
        replaced = {path for inner, path in places.items() if entries[inner].kind != stat.S_IFDIR}
        unwanted = strays(host, name, places.values(), selection.exclude_pat)
        unwanted = [path for path in unwanted if os.path.dirname(path) not in replaced]
        origins = [host.tree.find(e.origin, e.saltenv) or "" for e in entries.values() if unwanted and e.saltenv]
        refuse_needed(host, unwanted, origins)
        for path in unwanted:
            yield removal(host, path, {"removed": unwanted} if path is unwanted[-1] else {}, {})


def _plan_folder(host: Host, path: str, access: Access, fresh: set[str], *, may_clear: bool) -> Plan:
    if os.path.dirname(path) not in fresh and host.files.exists(path, follow=False):
        info = host.files.stat(path)
        if info and stat.S_ISDIR(info.st_mode):
            place = host.files.follow(path)
            if found := access.differences(info):
                yield correction(host, place, info, access, {path: found, **found}, {path: found})
            return
        if not may_clear:
            raise Error(f"{path} exists and is not a folder")
        yield removal(host, path, {})
    fresh.add(path)
    yield new_folder(host, path, access, {path: {"directory": "new"}})


def copied_files(host: Host, source: Data, saltenv: str, selection: Selection) -> list[tuple[str, str]]:
    """Return the path and the environment of each file of the tree that `recurse` would copy."""
    entries = chosen_entries(host, source, saltenv, selection).values()
    return [(entry.origin, entry.saltenv) for entry in entries if entry.kind == stat.S_IFREG]


def chosen_entries(host: Host, source: Data, saltenv: str, selection: Selection) -> dict[str, Entry]:
    """Return what to copy, by its path below the source, with every folder above it."""
    included, excluded = matcher([*filter(None, selection.include_pat or ())] or ["*"]), matcher(selection.exclude_pat)
    chosen: dict[str, Entry] = {}
    any_found = False
    for url, _ in candidates(source):
        if not url.startswith("salt://"):
            raise Error(f"the source of file.recurse must be a salt:// folder, not {url}")
        listed = _listing(host, *split_url(url, saltenv), selection)
        if listed is None:
            continue
        any_found = True
        for inner, entry in listed.items():
            too_deep = selection.maxdepth is not None and inner.count("/") > selection.maxdepth
            if inner in chosen or too_deep or not included(inner) or excluded(inner):
                continue
            above = _above(inner)
            if all(folder not in chosen or chosen[folder].kind == stat.S_IFDIR for folder in above):
                chosen.update(dict.fromkeys(above, Entry(stat.S_IFDIR)), **{inner: entry})
        if not selection.merge:
            break
    if not any_found:
        raise none_found(source)
    return chosen


def _listing(host: Host, top: str, saltenv: str, selection: Selection) -> dict[str, Entry] | None:
    """Return a source's entries, links first, so that nothing below a link is taken. None: it is absent."""
    top = posixpath.normpath(f"/{top}").lstrip("/")
    start = len(top) + 1 if top else 0
    files = host.tree.files(saltenv, top)
    if not files and top and top not in host.tree.folders(saltenv, posixpath.dirname(top)):
        return None
    listed = {}
    if selection.keep_symlinks:
        listed = {path[start:]: Entry(stat.S_IFLNK, target) for path, target in host.tree.links(saltenv, top).items()}
    for path in files:
        listed.setdefault(path[start:], Entry(stat.S_IFREG, path, saltenv))
    for path in host.tree.folders(saltenv, top) if selection.include_empty else ():
        listed.setdefault(path[start:], Entry(stat.S_IFDIR))
    return listed


def _above(inner: str) -> list[str]:
    parts = inner.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]
