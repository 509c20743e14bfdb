"""File roots, and the names that are resolved against them."""

from __future__ import annotations

from fnmatch import fnmatchcase

from natron.host import Tree


def find_sls(tree: Tree, sls: str, saltenv: str) -> tuple[str, str] | None:
    """Return the path in the tree and the local file of an SLS name."""
    stem = sls.replace(".", "/")
    for path in (f"{stem}.sls", f"{stem}/init.sls"):
        if file := tree.find(path, saltenv):
            return path, file
    return None


def sls_names(tree: Tree, saltenv: str) -> list[str]:
    stems = (path[: -len(".sls")].removesuffix("/init") for path in tree.files(saltenv) if path.endswith(".sls"))
    return sorted({stem.replace("/", ".") for stem in stems if "." not in stem})


def expand_sls(tree: Tree, pattern: str, saltenv: str) -> list[str]:
    """Return the SLS names that a glob matches. A plain name stands for itself, whether it exists or not."""
    if not any(mark in pattern for mark in "*?["):
        return [pattern]
    return [name for name in sls_names(tree, saltenv) if fnmatchcase(name, pattern)]


def included_sls(name: str, path: str) -> str | None:
    """Return the name that an include of the file at `path` stands for, or None if that lies above the tree.

    One leading dot is the file's folder, and each further one goes up.
    """
    dots, folders = len(name) - len(name.lstrip(".")), path.split("/")[:-1]
    if dots > len(folders) + 1:
        return None
    return ".".join(filter(None, [*folders[: len(folders) + 1 - dots], name.strip("./")])) if dots else name


def nearest_included_sls(name: str, path: str) -> str:
    """Like `included_sls`, with dots for slashes; but as in Salt's pillar, going up stops at the top."""
    return (included_sls(name, path) or name.lstrip("./")).replace("/", ".")


def split_url(url: str, saltenv: str) -> tuple[str, str]:
    """Return the path and environment of `salt://path?saltenv=name`. Salt's `|` before the path escapes a `?` in it."""
    path, _, named = url.removeprefix("salt://").partition("?saltenv=")
    return path.removeprefix("|").lstrip("/"), named or saltenv
