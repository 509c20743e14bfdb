"""Make, copy and move entries, for the states and the functions alike."""

from __future__ import annotations

import errno
import os
import stat
import time

from natron.drivers.files.paths import Path, existing, is_within, refuse_needed
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob

NODE_TYPES = {"c": stat.S_IFCHR, "b": stat.S_IFBLK, "p": stat.S_IFIFO}
DAY_S = 24 * 3600


def make_folder(host: Host, path: str, mode: int | None, uid: int = -1, gid: int = -1) -> None:
    """Make one folder. It appears with its owner and mode, since no later run corrects one that `makedirs` has made."""
    try:
        if os.name == "nt" or (mode, uid, gid) == (None, -1, -1):
            host.files.make_folder(path)
        else:
            host.files.make_folder_with(path, mode, uid, gid)
    except FileExistsError:
        if not host.files.is_dir(path):  # or else a parallel state was quicker
            raise
        _set_access(host, path, mode, uid, gid)


def make_node(host: Host, path: str, ntype: str, numbers: tuple[int, int], mode: int, ids: tuple[int, int]) -> None:
    if ntype not in NODE_TYPES:
        raise Error(f"{ntype} is not a type of node", hint="use c, b or p")
    host.files.make_node(path, NODE_TYPES[ntype] | mode & 0o600, os.makedev(*numbers))
    _set_access(host, path, mode, *ids)


def node_created(path: str, ntype: str) -> str:
    return f"{ {'c': 'Character device', 'b': 'Block device'}.get(ntype, 'Fifo pipe') } {path} created."


def copy_entry(
    host: Host,
    source: str,
    path: str,
    *,
    keep_owner: bool,
    mode: int | None = None,
    uid: int = -1,
    gid: int = -1,
    resumed: bool = False,
) -> None:
    """Copy a file, a link or a whole folder. `mode` is for `path` itself; all else keeps its mode and its ACL.

    resumed: The folders that are there already are those of an earlier try.
    """
    top = existing(host, source, follow=False)
    below = list(host.files.walk(source)) if stat.S_ISDIR(top.st_mode) else []
    folders = []
    for origin, info in [(source, top), *below]:
        place = path + origin[len(source) :]
        owner = (info.st_uid, info.st_gid) if keep_owner and os.name != "nt" and os.geteuid() == 0 else (uid, gid)
        # Setuid on a copy with another owner would lend that owner's rights.
        bits = stat.S_IMODE(info.st_mode) & (0o7777 if keep_owner or stat.S_ISDIR(info.st_mode) else 0o1777)
        bits = bits if mode is None or origin != source else mode
        if stat.S_ISDIR(info.st_mode):
            if resumed or not host.files.is_dir(place):
                make_folder(host, place, 0o700)
                folders.append((origin, place, bits, owner))
        elif stat.S_ISLNK(info.st_mode):
            host.files.symlink(place, host.files.link_target(origin) or "")
            _set_access(host, place, None, *owner)
        elif blob := host.files.blob(origin):
            copy_file(host, origin, place, blob, bits, *owner)
        elif not (resumed and host.files.exists(place)):
            host.files.make_node(place, info.st_mode, info.st_rdev)
            _set_access(host, place, bits, *owner)
    for origin, place, bits, owner in reversed(folders):  # last, since a folder may be read-only
        _add_attributes(host, place, _acls(host, origin))
        _set_access(host, place, bits, *owner)


def copy_file(host: Host, source: str, path: str, contents: Blob, mode: int, uid: int, gid: int) -> None:
    """The ACL goes along: without it, the group would get all that its mask allows."""
    acls = _acls(host, source)
    host.files.replace(path, contents, mode=0o600 if acls else mode, uid=uid, gid=gid)
    if acls:
        _add_attributes(host, path, acls)
        host.files.chmod(path, mode)


def move_entry(host: Host, source: str, path: str, *, may_copy: bool = True) -> None:
    refuse_overlap(host, source, path)
    try:
        host.files.rename(source, path)
        if host.files.exists(source, follow=False) and existing(host, source, follow=False).st_nlink > 1:
            above, name = os.path.split(source)
            if name in host.files.names(above):  # to rename one name of a file to another does nothing
                host.files.remove(source)
    except OSError as error:
        if error.errno != errno.EXDEV or not may_copy:
            raise
        copy_entry(host, source, path, keep_owner=True)
        below = host.files.walk(source) if host.files.link_target(source) is None else ()
        for origin, info in [(source, existing(host, source, follow=False)), *below]:
            place, carried = path + origin[len(source) :], host.files.metadata(origin)
            _add_attributes(host, place, carried.attributes if carried else {})
            host.files.set_own_times(place, info.st_atime_ns, info.st_mtime_ns)
        host.files.remove(source)


def refuse_overlap(host: Host, source: str, path: str) -> None:
    """Refuse a copy or move in which one side holds the other."""
    ends = map(os.path.split, (source, path))
    one, other = (os.path.join(host.files.resolve(above), name) for above, name in ends)
    if is_within(one, other) or is_within(other, one):
        raise Error(f"{source} and {path} are the same, or one holds the other")
    refuse_needed(host, [path], [source])
    refuse_needed(host, [source], [os.path.dirname(path)])


def empty_folders(host: Host, top: str, recurse: bool, older_than: int | None) -> tuple[list[str], list[str]]:
    """Return the folders that can go, from the bottom, and those that are too full to."""
    below = host.files.walk(top) if recurse else ()
    folders = [(top, existing(host, top)), *((path, info) for path, info in below if stat.S_ISDIR(info.st_mode))]
    empty: dict[str, None] = {}
    full = []
    for path, info in reversed(folders):
        if not older_than or time.time() - info.st_mtime > older_than * DAY_S:
            if all(os.path.join(path, name) in empty for name in host.files.names(path)):
                empty[path] = None
            else:
                full.append(path)
    return list(empty), full


def _acls(host: Host, path: str) -> dict[str, str]:
    carried = host.files.metadata(path)
    attributes = carried.attributes if carried else {}
    return {key: value for key, value in attributes.items() if key.startswith("system.posix_acl")}


def _add_attributes(host: Host, path: str, attributes: dict[str, str]) -> None:
    if attributes and (own := host.files.metadata(path)):
        host.files.set_metadata(path, own._replace(attributes={**own.attributes, **attributes}))


def _set_access(host: Host, path: str, mode: int | None, uid: int, gid: int) -> None:
    if os.name != "nt":
        if (uid, gid) != (-1, -1):
            host.files.chown(path, uid, gid)
        if mode is not None:
            host.files.chmod(path, mode)


def get_hash(host: Host, path: Path, form: str = "sha256", chunk_size: int = 65536) -> str:
    """Return a file's checksum.

    chunk_size: Has no bearing on the result.
    Example: /etc/hosts sha512
    """
    try:
        return (host.files.blob(path) or Blob(path=path)).digest(form)
    except (ValueError, TypeError):
        raise Error(f"{form} is not a kind of checksum") from None


def touch(host: Host, name: Path, atime: float | None = None, mtime: float | None = None) -> bool:
    """Create a file, or set its times.

    Example: /var/log/app.log
    """
    path = host.files.follow(name)
    if not host.files.exists(path):
        host.files.replace(path, Blob(b""))
    now = time.time()
    host.files.set_times(path, now if atime is None else atime, now if mtime is None else mtime)
    return True
