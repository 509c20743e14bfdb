"""States that check, touch, copy, move and remove what is on the machine already."""

from __future__ import annotations

import os
import stat
from functools import partial

from natron.drivers.files import operations
from natron.drivers.files import operations as entries
from natron.drivers.files.paths import AbsPath, Path
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import Mode, octal
from natron.plan import Missing, Note, Plan
from natron.states.file.access import Access, Owner, for_parents, plan_access, plan_parent
from natron.states.file.steps import assumed, change, removal
from natron.util.data import Data
from natron.util.folders import private


def exists(host: Host, name: Path) -> Plan:
    """Fail unless a path exists.

    Example: {name: /etc/krb5.keytab}
    """
    if not host.files.exists(name):
        raise Error(f"{name} does not exist")
    yield Note(f"{name} exists")


def missing(host: Host, name: Path) -> Plan:
    """Fail if a path exists.

    Example: {name: /etc/nologin}
    """
    if host.files.exists(name):
        raise Error(f"{name} exists")
    yield Note(f"{name} is missing")


def absent(host: Host, name: AbsPath) -> Plan:
    """Remove a file, a link, or a folder with all that it holds.

    Example: {name: /etc/nginx/sites-enabled/default}
    """
    if host.files.exists(name, follow=False):
        yield removal(host, name, {"removed": name + "/" * str(host.current.low.get("name")).endswith("/")})


def touch(
    host: Host, name: AbsPath, *, atime: float | None = None, mtime: float | None = None, makedirs: bool = False
) -> Plan:
    """Create a file, or set its times.

    atime: Seconds since 1970; now by default. Likewise `mtime`.
    Example: {name: /var/log/app.log}
    """
    info = host.files.stat(name)
    if info and (info.st_atime, info.st_mtime) == (atime, mtime):
        return
    yield from plan_parent(host, name, Access(), create=makedirs)
    action = partial(entries.touch, host, Path(name), atime, mtime)
    yield change(f"touch {name}", action, {"touched" if info else "new": name}, host.files.follow(name))


def copy(
    host: Host,
    name: AbsPath,
    *,
    source: AbsPath,
    force: bool = False,
    makedirs: bool = False,
    preserve: bool = False,
    owner: Owner,
    mode: Mode | None = None,
    dir_mode: Mode | None = None,
    subdir: bool = False,
) -> Plan:
    """Copy a file or folder of this machine, unless the copy exists.

    force: Replace a copy that differs.
    preserve: Give the copy the source's owner and mode, whatever `user`, `group` and `mode` say.
    subdir: If `name` is a folder, put the file inside it.
    Example: {name: /etc/app.conf, source: /usr/share/app/app.conf.example}
    """
    origin = host.files.follow(source)
    original = host.files.stat(origin)
    if original is None:
        yield Missing(f"source {source}", hint="require the state that makes it", is_path=True)
        yield assumed(f"copy {source} to {name}")
        return
    is_folder = stat.S_ISDIR(original.st_mode)
    inside = subdir and not is_folder and host.files.is_dir(name)
    path = os.path.join(name, os.path.basename(source)) if inside else name
    info = host.files.stat(path, follow=False)
    # It exists while a folder is being copied, so that what a kill has left is not taken for the copy.
    mark = os.path.join(host.folders.cache, "copying-" + Blob.of(f"{origin}\0{path}").digest()) if is_folder else ""
    resumed = bool(info and mark and host.files.exists(mark))
    if info and not (force or resumed):
        yield Note(f"{path} exists, and force is not set")
        return
    if preserve:
        owner, mode = Owner(str(original.st_uid), str(original.st_gid)) if os.name != "nt" else Owner(), None
    access = yield from (owner.completed(host) if any(owner) else owner).resolve(host, mode)
    access = access.with_mode(stat.S_IMODE(original.st_mode) if mode is None else mode)
    if info and not resumed and _alike(host, origin, path):
        yield from plan_access(host, path, info, access if preserve or mode is not None else access.with_mode(None))
        return
    operations.refuse_overlap(host, origin, path)
    yield from plan_parent(host, path, for_parents(access, dir_mode), create=makedirs)
    if info and (force or not resumed) and (is_folder or stat.S_ISDIR(info.st_mode)):
        yield removal(host, path, {})
    report = {path: source, **access.of_new_file()}
    if mode is not None and mode != stat.S_IMODE(original.st_mode):
        report["mode"] = octal(mode)

    def action() -> None:
        if mark:
            private(host.folders.cache)
            host.files.replace(mark, Blob(b""))
        operations.copy_entry(
            host, origin, path, keep_owner=preserve, mode=mode, uid=access.uid, gid=access.gid, resumed=resumed
        )
        if mark:
            host.files.remove(mark)

    yield change(f"copy {source} to {path}", action, report, path, predicted={})


def rename(host: Host, name: AbsPath, *, source: AbsPath, force: bool = False, makedirs: bool = False) -> Plan:
    """Move a file or folder, if it is still there.

    force: Replace what has the new name already.
    Example: {name: /etc/app/app.conf, source: /etc/app.conf}
    """
    original, info = host.files.stat(source, follow=False), host.files.stat(name, follow=False)
    if original is None:
        yield Note(f"{source} has been moved already")
    elif info and not force:
        yield Note(f"{name} exists, and force is not set")
    else:
        operations.refuse_overlap(host, source, name)
        yield from plan_parent(host, name, Access(), create=makedirs)
        if info and (stat.S_ISDIR(info.st_mode) or stat.S_ISDIR(original.st_mode)):
            yield removal(host, name, {})
        move = partial(operations.move_entry, host, source, name)
        yield change(f"move {source} to {name}", move, {name: source}, source, name, predicted={})


def mknod(
    host: Host, name: AbsPath, *, ntype: str, major: int = 0, minor: int = 0, owner: Owner, mode: Data = "0600"
) -> Plan:
    """Keep a device or a named pipe.

    ntype: c for a character device, b for a block device, p for a pipe.
    Example: {name: /srv/jail/dev/null, ntype: c, major: 1, minor: 3, mode: "0666"}
    """
    if ntype not in operations.NODE_TYPES:
        raise Error(f"{ntype} is not a type of node", hint="use c, b or p")
    bits = Mode.parse(mode)
    access = yield from owner.resolve(host, bits)
    info = host.files.stat(name, follow=False)
    if info is None:
        yield from plan_parent(host, name, Access(), create=True)
        make = partial(operations.make_node, host, name, ntype, (major, minor), bits, (access.uid, access.gid))
        yield change(f"create {name}", make, {"new": operations.node_created(name, ntype)}, name, predicted={})
    elif stat.S_IFMT(info.st_mode) != operations.NODE_TYPES[ntype]:
        raise Error(f"{name} exists and is of another type")
    elif ntype != "p" and info.st_rdev != os.makedev(major, minor):
        raise Error(f"{name} exists and is the device {os.major(info.st_rdev)}, {os.minor(info.st_rdev)}")
    else:
        yield from plan_access(host, name, info, access)


def _alike(host: Host, source: str, copied: str) -> bool:
    """Tell whether two files, or two whole folders, hold the same."""
    pending = [(source, copied)]
    while pending:
        one, other = pending.pop()
        if (targets := (host.files.link_target(one), host.files.link_target(other))) != (None, None):
            same = targets[0] == targets[1]
        elif host.files.is_dir(one):
            names = host.files.names(one)
            same = host.files.is_dir(other) and names == host.files.names(other)
            pending += [(os.path.join(one, name), os.path.join(other, name)) for name in names]
        else:
            ours, theirs = host.files.blob(one), host.files.blob(other)
            same = ours.same_as(theirs) if ours and theirs else ours is theirs
        if not same:
            return False
    return True
