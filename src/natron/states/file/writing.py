"""Plan one file with given contents, owner and mode."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob, Files
from natron.host.owners import octal
from natron.plan import Change, Diff, Plan, Report
from natron.states.file.access import Access, plan_access
from natron.states.file.steps import change
from natron.util.data import Data

HIDDEN = "<show_changes=False>"
_BORN_AS = 0o600  # Salt reports the mode of a new file only where it is not this


class Writing(NamedTuple):
    """How a file is put in place.

    backup: `minion` keeps each earlier version for `file.restore_backup`.
    check_cmd: A command that must accept the new contents; it gets the path of a copy.
    tmp_dir, tmp_ext: The folder and the suffix of that copy.
    ignore_ordering, ignore_whitespace: Such a difference is corrected, and triggers no other state.
    ignore_comment_characters: Likewise for what follows these signs in a line.
    """

    backup: Data = None
    show_changes: bool = True
    show_diff: bool = True  # an older word for show_changes
    new_file_diff: bool = False
    check_cmd: list[str] | None = None
    tmp_dir: str | None = None
    tmp_ext: str = ""
    ignore_ordering: bool = False
    ignore_whitespace: bool = False
    ignore_comment_characters: list[str] | None = None

    def overlooks(self, old: Blob, new: Blob) -> bool:
        """Tell whether the difference is one that should trigger nothing."""
        if not (self.ignore_ordering or self.ignore_whitespace or self.ignore_comment_characters):
            return False
        return self._essence(old) == self._essence(new)

    def _essence(self, blob: Blob) -> list[str]:
        lines = blob.text().splitlines()
        for sign in filter(None, self.ignore_comment_characters or ()):
            lines = [line.partition(sign)[0].rstrip() if sign in line else line for line in lines]
        return sorted(filter(None, (" ".join(line.split()) if self.ignore_whitespace else line for line in lines)))

    def diff(self, old: Blob, new: Blob) -> Data:
        return Diff(old, new) if self.show_changes and self.show_diff else HIDDEN

    def write(self, host: Host, path: str, new: Blob, access: Access) -> None:
        if any(self.check_cmd or ()):
            self._check(host, new, access)
        if (self.backup or host.options.backup_mode) in ("minion", "both", "master"):
            from natron.drivers.files import backups

            backups.keep(host, path)
        host.files.replace(path, new, mode=access.mode, uid=access.uid, gid=access.gid, permit=access.permit)

    def _check(self, host: Host, new: Blob, access: Access) -> None:
        import shlex
        import tempfile

        from natron.host.shell import run_shell

        # A folder that only a plan has made cannot hold the copy.
        elsewhere = self.tmp_dir and host.files.is_dir(self.tmp_dir) and not os.path.isdir(self.tmp_dir)
        handle, trial = tempfile.mkstemp(self.tmp_ext, ".natron-check-", None if elsewhere else self.tmp_dir)
        os.close(handle)
        try:
            # Checkers such as visudo look at the owner and mode too. A shared folder must not reveal a secret.
            mode = None if access.mode is None else access.mode & 0o770
            Files().replace(trial, new, mode=mode, uid=access.uid, gid=access.gid, permit=access.permit)
            operand = f'"{trial}"' if os.name == "nt" else shlex.quote(trial)
            for command in self.check_cmd or ():
                done = run_shell(host, f"{command.rstrip()} {operand}", merge_stderr=True, harmless=True)
                if done.retcode and elsewhere:  # it may have missed what will lie beside the copy
                    host.executor.leaving_files()
                if done.retcode:
                    raise Error(f"check_cmd refused the new contents with status {done.retcode}: {done.stdout.strip()}")
        finally:
            os.unlink(trial)


def locate(host: Host, name: str, *, follow: bool = True) -> tuple[str, os.stat_result | None]:
    """Return where the regular file `name` is to be written, and what is there now."""
    path, info = name, host.files.stat(name, follow=False)
    if info and stat.S_ISLNK(info.st_mode) and follow:
        path = host.files.follow(name)
        info = host.files.stat(path, follow=False)
    if info and not stat.S_ISREG(info.st_mode) and not stat.S_ISLNK(info.st_mode):
        raise Error(f"{name} is {'a folder' if stat.S_ISDIR(info.st_mode) else 'not a regular file'}")
    return path, info


def plan_file(
    host: Host,
    path: str,
    info: os.stat_result | None,
    new: Blob | None,
    access: Access,
    writing: Writing,
    *,
    from_source: bool = False,
) -> Plan:
    """Plan what `locate` has found. With no new contents, an existing file keeps its own."""
    if info is None:
        yield _creation(host, path, new, access, writing, from_source)
    elif new is None:
        yield from plan_access(host, path, info, access)
    else:
        old = host.files.blob(path, info) or Blob(b"")
        if stat.S_ISLNK(info.st_mode) or not new.same_as(old):
            # One step, so that neither contents ever lies under the other's owner and mode.
            report = {"diff": writing.diff(old, new), **access.differences(info)}
            quiet = len(report) == 1 and writing.overlooks(old, new)
            write = partial(writing.write, host, path, new, access)
            yield Change(f"rewrite {path}", write, report, (path,), quiet=quiet)
        else:
            yield from plan_access(host, path, info, access)


def plan_marks(host: Host, path: str, steps: Plan, attrs: str | None, label: Mapping[str, Data] | None) -> Plan:
    """Plan attributes and an SELinux label around the other steps for a file."""
    from natron.drivers.files import attributes

    planned = list(steps)
    exists = host.files.exists(path)
    old = attributes.attributes(host, path) if exists and attrs is not None else ""
    if label:
        if unknown := set(label) - set(attributes.LABEL_PARTS):
            raise Error(f"selinux takes {', '.join(attributes.LABEL_PARTS)}, and not {min(unknown)}")
        now = attributes.get_selinux_context(host, path).split(":", 3) if exists else []  # type: ignore[arg-type]
        have = dict(zip(attributes.LABEL_PARTS, now if len(now) == 4 else ()))
        if todo := {part: value for part, value in label.items() if value and have.get(part) != value}:
            report = {"selinux": {"Old": {part: have.get(part) for part in todo}, "New": todo}}
            planned.append(change(f"label {path}", partial(attributes.set_label, host, path, todo), report, path))
    if attrs is None:
        yield from planned
        return

    def lifted(step: Change) -> Report | None:
        """An immutable file takes no change, and a new file is born without attributes."""
        attributes.set_attributes(host, path, "")
        try:
            return step.action()
        finally:
            attributes.set_attributes(host, path, old)

    for step in planned:
        yield step._replace(action=partial(lifted, step)) if old and isinstance(step, Change) else step
    if old != (new := attributes.ordered(attrs)):
        action = partial(attributes.set_attributes, host, path, new)
        yield change(f"give {path} the attributes {new or 'none'}", action, {"attrs": Diff(old, new)}, path)


def _creation(host: Host, path: str, new: Blob | None, access: Access, writing: Writing, from_source: bool) -> Change:
    shown = {"diff": writing.diff(Blob(b""), new)} if new and writing.new_file_diff else None

    def create() -> Report:
        writing.write(host, path, new or Blob(b""), access)
        news = shown or ({"diff": "New file"} if new else {"new": f"file {path} created"})
        report = {**news, **access.of_new_file()}
        info = host.files.stat(path)
        if info and os.name != "nt" and (from_source or access.mode is not None):
            report.update({} if stat.S_IMODE(info.st_mode) == _BORN_AS else {"mode": octal(info.st_mode)})
        return report

    return Change(f"create {path}", create, shown or {"newfile": path}, (path,))
