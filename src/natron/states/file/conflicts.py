"""What stands where a folder or link should be."""

from __future__ import annotations

import os
from functools import partial

from natron.drivers.files.operations import move_entry, refuse_overlap
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.states.file.access import Access, plan_parent
from natron.states.file.steps import change, removal


def plan_clearing(
    host: Host,
    path: str,
    wanted: str,
    *,
    force: bool,
    backupname: str | None,
    makedirs: bool = False,
    may_copy: bool = True,
) -> Plan:
    """Plan to move an entry out of the way, or to remove it."""
    if backupname:
        if not os.path.isabs(backupname) and os.path.dirname(backupname):
            raise Error(f"backupname must be an absolute path or a plain name, not {backupname}")
        backup = os.path.join(os.path.dirname(path), backupname)
        refuse_overlap(host, path, backup)
        if host.files.exists(backup, follow=False):
            if not force:
                raise Error(f"{path} is in the way, and {backup} exists too", hint="`force: True` replaces the backup")
            yield removal(host, backup, {})
        yield from plan_parent(host, backup, Access(), create=makedirs)
        move = partial(move_entry, host, path, backup, may_copy=may_copy)
        predicted = {"backup": f"{path} would be renamed to {backupname}"} if wanted == "a folder" else {}
        yield change(f"move {path} to {backup}", move, {}, path, backup, predicted=predicted)
    elif force:
        yield removal(host, path, {"forced": f"{path} was forcibly replaced"})
    else:
        raise Error(f"{path} exists and is not {wanted}", hint="`force: True` removes it, and `backupname` renames it")
