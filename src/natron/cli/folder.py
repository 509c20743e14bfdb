"""`[FOLDER] [SLS...]`, as the commands that need no configuration take it."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable

from natron import config
from natron.cli.common import read_config
from natron.config import Options
from natron.errors import Error
from natron.tree import layout
from natron.util.data import Data

HELP = (
    "FOLDER holds the tree, itself or as salt/ or states/, with the pillar in pillar/ beside it. Without FOLDER it is "
    "the current folder if that has a top file, or else the configured tree. Without SLS the top file decides."
)


def tree_options(
    args: argparse.Namespace, names: list[str], read_config: Callable[[argparse.Namespace], Options] = read_config
) -> tuple[dict[str, Data], list[str]]:
    """Return the configuration, with the roots of the folder if one is meant, and the SLS names."""
    folder, names = split(names)
    names = [name.removesuffix(".sls") if os.path.isfile(os.path.join(folder or ".", name)) else name for name in names]
    if folder is None:
        return read_config(args), names
    if os.path.isfile(os.path.join(folder, "minion")):
        args.config_dir = args.config_dir or folder
    roots = layout.roots_of(folder)
    (states,) = roots["file_roots"]["base"]
    options = read_config(args)
    backends = options.fileserver_backend
    first = {"fileserver_backend": list(dict.fromkeys(["roots", *backends]))}  # or a remote would take its place
    if any(states in each for each in config.with_defaults(options)["file_roots"].values()):
        # It is part of the configured tree, which may have more parts.
        return (options if "roots" in backends else {**options, **first}), names
    if args.config_dir == folder:
        return {**roots, **options}, names
    return {**options, **roots, **(first if backends[:1] != ["roots"] else {})}, names


def split(words: list[str]) -> tuple[str | None, list[str]]:
    """Return the folder that is meant, if one is, and the other words."""
    if not (words and means_folder(words[0])):
        return "." if layout.has_top_file(".") else None, words
    if not os.path.isdir(words[0]):
        raise Error(f"there is no folder {words[0]}")
    return words[0], words[1:]


def means_folder(word: str) -> bool:
    """`nginx` is an SLS even where ./nginx/init.sls exists; `./nginx` is a folder."""
    if os.sep in word or "/" in word or word in (".", ".."):
        return True
    return os.path.isdir(word) and not os.path.isfile(f"{word}.sls") and not os.path.isfile(f"{word}/init.sls")
