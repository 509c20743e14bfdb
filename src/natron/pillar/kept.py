"""A snapshot has copies of the files that the options name by path, such as those of `file_tree` and `stack`."""

from __future__ import annotations

import os

from natron.host import Host


def copies_of(host: Host, path: str) -> str:
    """Return the folder that has this path's copy under its whole name, or nothing if the file itself is to be read."""
    whole = os.path.abspath(path) + os.sep
    is_kept = any(whole.startswith(os.path.join(each, "")) for each in host.options.get("__kept__", ()))
    return str(host.options["__copies__"]) if is_kept else ""


def kept(host: Host, path: str) -> str:
    copies = copies_of(host, path)
    return copies + os.path.abspath(path) if copies else path
