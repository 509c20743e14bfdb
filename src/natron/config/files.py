"""Read the configuration from Salt's files, which are never written."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeVar

from natron import saltyaml
from natron.arguments import BadArgument
from natron.config.common import Options
from natron.errors import Error, Where
from natron.util.cache import Cache
from natron.util.data import Data, merge
from natron.util.folders import is_root, own_folders, refuse_shared

Kind = TypeVar("Kind", bound=Options)
_SALT = "/etc/salt"
_ENVIRONMENTS = ("saltenv", "pillarenv", "pillarenv_from_saltenv")  # the master learns their values, and no others


def folders(named: str | None = None) -> list[str]:
    """Return the folders to read, each laid over the next. One that is named stands alone, unless it is a usual one."""
    named = named or os.environ.get("NATRON_CONFIG_DIR") or os.environ.get("SALT_CONFIG_DIR")
    if sys.platform == "win32":
        shared = os.environ.get("PROGRAMDATA", r"C:\ProgramData")
        usual = [rf"{shared}\natron\conf", rf"{shared}\Salt Project\Salt\conf"]
    else:
        own = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "natron")
        usual = ["/etc/natron", _SALT] if is_root() else [own, "/etc/natron", _SALT]
    if named and os.path.abspath(named) not in usual:
        return [named]
    usual = usual[usual.index(os.path.abspath(named)) :] if named else usual
    return [folder for folder in usual if os.access(folder, os.R_OK)] or usual[:1]


def places(folders: Sequence[str]) -> dict[str, Data]:
    """Return the entries by which `Options.config_path` finds the files beside a configuration."""
    first, *lower = map(os.path.abspath, folders)
    return {"config_dir": first, **({"__lower_config_dirs__": lower} if lower else {})}


def salt_folder(options: Mapping[str, Data]) -> str | None:
    """Return the folder of Salt's configuration, if `options` were read from it too."""
    is_read = _SALT in (options.get("config_dir"), *options.get("__lower_config_dirs__", ()))
    return options.get("salt_config_dir") or (_SALT if is_read else None)


def own_work(options: Mapping[str, Data]) -> Mapping[str, Data]:
    """Return a master's `schedule` and `engines`, without what only Salt's files say."""
    found: Mapping[str, Data] = options.get("__own_work__", options)
    return found


def read(folders: Sequence[str], name: str, kind: type[Kind], cache: Cache) -> Kind:
    """Return the options that the file `name` of each folder, and the files that it includes, set."""
    options: dict[str, Data] = {}
    files: list[str] = []
    layers: dict[str, dict[str, Data]] = {}
    for folder in map(os.path.abspath, reversed(folders)):
        main = os.path.join(folder, name)
        if folder != os.path.abspath(folders[0]) and os.path.exists(main) and not os.access(main, os.R_OK):
            continue  # the system's configuration is not for this user
        own = _Reader(kind, cache, files).with_includes(main)
        if name == "minion" and not own.get("id") and (found := _cached_id(os.path.join(folder, "minion_id"))):
            own["id"] = found
        layers[folder] = {key: own[key] for key in ("schedule", "engines") if key in own}
        options = merge(options, own) if options else own
    if (salts := options.get("salt_config_dir")) and salts not in folders:
        if not os.path.isabs(salts) or not os.path.isdir(salts):
            where = locate({"__config_files__": files}, "salt_config_dir")
            raise Error(f"salt_config_dir must be the full path of a folder, and {salts} is not", where=where)
        return read([folders[0], *(each for each in folders[1:] if each != _SALT), salts], name, kind, cache)
    main = os.path.abspath(os.path.join(folders[0], name))
    options.update(_below_root(options) if options.get("root_dir") else {})
    if name == "master" and (salts := salt_folder({**options, **places(folders)})):
        layers.pop(os.path.abspath(salts), None)
        options["__own_work__"] = reduce(merge, layers.values(), {})
    options["__configured__"] = {str(key): value if key in _ENVIRONMENTS else None for key, value in options.items()}
    return kind({**options, **places(folders), "conf_file": main, "__config_files__": files})


def _below_root(options: Mapping[str, Data]) -> dict[str, Data]:
    """Return the options that `root_dir` moves. Keys that lie in the usual place are not left behind unasked."""
    root = os.path.abspath(os.path.expanduser(options["root_dir"]))
    if root == os.path.dirname(root):
        return {}
    files = {key: options.get(key) or "" for key in ("log_file", "autosign_file", "autoreject_file")}
    moved = {
        key: os.path.join(root, path.lstrip("/"))
        for key, path in files.items()
        if path.startswith("/") and not path.startswith(root + os.sep)
    }
    if options.get("natron_home") or os.environ.get("NATRON_HOME"):
        return moved
    home, usual = os.path.join(root, "var", "lib", "natron"), own_folders().state
    is_settled = not os.path.isdir(home) and any(map(os.path.isdir, (usual, f"{usual}-master")))
    return {**moved, "__unused_home__" if is_settled else "natron_home": home}


def read_file(path: str, kind: type[Kind], cache: Cache) -> Kind:
    refuse_shared(path)
    text = saltyaml.read_text(path)
    given = saltyaml.load(text, path, cache) or {}
    if not isinstance(given, dict):
        raise Error("a configuration file must be a mapping of options", where=Where(path))
    try:
        options = kind.parse(given)
        for key, value in given.items():
            if isinstance(options[key], str) and not isinstance(value, str):
                _refuse_reworded(key, options[key], text)
    except BadArgument as error:
        error.where = Where.within(path, text, saltyaml.line_of(text, [error.key]))
        raise
    return options


def locate(options: Mapping[str, Data], key: str) -> Where | None:
    """Return the line that has the last word on an option."""
    for path in reversed(options.get("__config_files__", ())):
        if line := saltyaml.line_of(saltyaml.read_text(path), [key]):
            return Where(path, line)
    return None


def matching(pattern: str) -> list[str]:
    from glob import glob

    return sorted(glob(pattern))


class _Reader:
    def __init__(self, kind: type[Options], cache: Cache, files: list[str]) -> None:
        self._kind, self._cache, self._files = kind, cache, files

    def with_includes(self, main: str) -> dict[str, Data]:
        options = self._one(main) if os.path.isfile(main) else self._kind()
        usual = [f"{os.path.basename(main)}.d/*.conf"]
        for patterns in (options.get("default_include", usual) or [], options.include):
            options.update(self._included(patterns, main, (main,)))
        return options

    def _one(self, path: str) -> Options:
        self._files.append(path)
        return read_file(path, self._kind, self._cache)

    def _included(self, patterns: Sequence[str], origin: str, above: tuple[str, ...]) -> dict[str, Data]:
        options: dict[str, Data] = {}
        for path in _files(patterns, os.path.dirname(origin)):
            if path not in above:
                more = self._one(path)
                options = merge(merge(options, more), self._included(more.include, path, (*above, path)))
        return options


def _files(patterns: Sequence[str], folder: str) -> Iterator[str]:
    for pattern in patterns:
        yield from filter(os.path.isfile, matching(os.path.join(folder, os.path.expanduser(pattern))))


def _refuse_reworded(key: str, value: str, text: str) -> None:
    """YAML reads `0123` as 123, `1.10` as 1.1 and `no` as false, which as text would be another name."""
    import re

    line = Where.within("", text, saltyaml.line_of(text, [key])).text
    if not re.search(rf":\s*{re.escape(value)}\s*($|[#,}}])", line):
        raise BadArgument(key, f"the option {key} is text, and YAML reads this as {value}", hint="put it in quotes")


def _cached_id(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    refuse_shared(path)
    found = saltyaml.read_text(path).strip()
    if len(found.split()) > 1 or not found.isprintable():
        raise Error("this file must hold the host's ID and nothing else", where=Where(path))
    return found
