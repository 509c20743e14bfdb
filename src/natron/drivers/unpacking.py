"""Put the members of an archive in place, below one folder and nowhere else."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from natron.drivers.archives import FILE, FOLDER, HARDLINK, LINK, Member, parents, staged
from natron.errors import Error
from natron.host import Host, owners
from natron.util.folders import is_root


class Destination(NamedTuple):
    host: Host
    folder: str
    uid: int = -1  # for all members; -1 leaves the choice to the archive
    gid: int = -1
    keeps_owners: bool = True
    keeps_old_files: bool = False

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name.replace("/", os.sep))

    def obstacles(self, members: list[Member]) -> list[str]:
        """Return what is of the wrong type for a member, or is a link that would lead one out of the folder."""
        files, inside = self.host.files, os.path.join(self.host.files.resolve(self.folder), "")
        found: dict[str, None] = {}
        holding = {above for member in members for above in parents(member.name)}
        for name, kind in kinds(members).items():
            path = self.path(name)
            if any(above in found for above in parents(name)) or not files.exists(path, follow=False):
                continue
            is_link = files.link_target(path) is not None
            if kind == FOLDER:
                leaves = is_link and name in holding and not os.path.join(files.resolve(path), "").startswith(inside)
                wrong = leaves or not files.is_dir(path)
            else:
                wrong = not is_link and files.is_dir(path)
            if wrong:
                found[name] = None
        return [self.path(name) for name in found]

    def unpack(self, members: list[Member], stage: str) -> None:
        """Links come last, so that nothing is written through one that the archive has brought."""
        files = self.host.files
        files.make_folders(self.folder)
        for name, kind in kinds(members).items():
            if kind == FOLDER and not files.exists(self.path(name)):
                files.make_folder(self.path(name))
                self._own(Member(name, FOLDER))
        for member in sorted(members, key=lambda member: (FILE, HARDLINK, LINK, FOLDER).index(member.kind)):
            path = self.path(member.name)
            if member.kind == FOLDER or (self.keeps_old_files and files.exists(path, follow=False)):
                continue
            if member.kind == FILE:
                uid, gid = self._owner(member)
                # Setuid was meant for the archive's own choice of owner.
                mode = member.mode and member.mode & (0o1777 if self.uid != -1 or not self.keeps_owners else 0o7777)
                files.replace(path, staged(stage, member), mode=mode, uid=uid, gid=gid)
                self._date(member)
            elif member.kind == HARDLINK:
                refuse([self.path(member.target)] * (files.link_target(self.path(member.target)) is not None))
                files.hardlink(path, self.path(member.target))
            else:
                files.symlink(path, member.target)
                self._own(member)
        for member in sorted((member for member in members if member.kind == FOLDER), reverse=True):
            if files.link_target(self.path(member.name)) is None:  # last, since a folder may be read-only
                self._own(member)
                self._date(member)
                if member.mode is not None and os.name != "nt":
                    files.chmod(self.path(member.name), member.mode)

    def _owner(self, member: Member) -> tuple[int, int]:
        uid = gid = -1
        if member.owner and self.keeps_owners and is_root():
            user, uid, group, gid = member.owner
            known = owners.user_id(self.host, user), owners.group_id(self.host, group)
            uid, gid = (number if found is None else found for found, number in zip(known, (uid, gid)))
        return uid if self.uid == -1 else self.uid, gid if self.gid == -1 else self.gid

    def _own(self, member: Member) -> None:
        if (owner := self._owner(member)) != (-1, -1):
            self.host.files.chown(self.path(member.name), *owner)

    def _date(self, member: Member) -> None:
        if member.mtime is not None and 0 <= member.mtime < 1 << 33:
            self.host.files.set_times(self.path(member.name), member.mtime, member.mtime)


def kinds(members: Iterable[Member]) -> dict[str, str]:
    """Return the kind of each member, and of each folder that the archive only implies, from the top."""
    found = {}
    for member in members:
        found.update(dict.fromkeys(parents(member.name), FOLDER))
        found[member.name] = member.kind
    return dict(sorted(found.items()))


def refuse(obstacles: list[str], hint: str | None = None) -> None:
    if obstacles:
        message = f"{obstacles[0]} is of another type than the archive needs, or a link that leads outside"
        raise Error(message, hint=hint)


def trimmed(names: list[str], trim_output: bool | int) -> list[str]:
    return names[: 100 if trim_output is True else int(trim_output or len(names))]
