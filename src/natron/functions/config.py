"""Look a setting up in the configuration, then the grains, then the pillar, then the master's configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from natron.config import SDB
from natron.errors import Error
from natron.host import Host
from natron.util import data
from natron.util.data import ABSENT, Data, traverse

__all__ = ["backup_mode", "dot_vals", "get", "items", "manage_mode", "merge", "option", "valid_fileproto"]

# Trees build paths on these. Left empty, `CACHEDIR/app` would be `/app`.
_SALTS_FOLDERS = {"cachedir": "/var/cache/salt/minion", "root_dir": "/"}


def get(
    host: Host,
    key: Data,
    default: Data = "",
    delimiter: str = ":",
    merge: str | None = None,
    omit_opts: bool = False,
    omit_pillar: bool = False,
    omit_master: bool = False,
    omit_grains: bool = False,
) -> Data:
    """Return the value at a path from the first source that has it. An `sdb://` address is looked up.

    merge: recurse or overwrite, to merge the sources first.
    Example: app:port 8080
    """
    sources = _sources(host, omit_opts, omit_grains, omit_pillar, omit_master)
    if not merge:
        for source in sources:
            if (value := traverse(source, key, ABSENT, delimiter)) is not ABSENT:
                return _looked_up(host, value)
        return default
    top = str(key).partition(delimiter)[0]
    merged: dict[str, Data] = {}
    for source in reversed(list(sources)):
        if top in source:
            data.merge_into(merged, {top: source[top]}, merge, host.options.pillar_merge_lists)
    return _looked_up(host, traverse(merged, key, default, delimiter))


def option(
    host: Host,
    value: str,
    default: Data = None,
    omit_opts: bool = False,
    omit_grains: bool = False,
    omit_pillar: bool = False,
    omit_master: bool = False,
    omit_all: bool = False,
    wildcard: bool = False,
) -> Data:
    """Return a top-level setting from the first source that has it.

    wildcard: Take the name for a glob, and return all that match, by name.
    Example: mysql.host
    """
    sources = iter(()) if omit_all else _sources(host, omit_opts, omit_grains, omit_pillar, omit_master)
    if not wildcard:
        given = (_looked_up(host, source[value]) for source in sources if value in source)
        return next(given, "" if default is None else default)
    weakest_first = reversed(list(sources))
    found = {key: source[key] for source in weakest_first for key in source if fnmatchcase(str(key), value)}
    return found or ({} if default is None else default)


def merge(
    host: Host,
    value: str,
    default: Data = "",
    omit_opts: bool = False,
    omit_master: bool = False,
    omit_pillar: bool = False,
) -> Data:
    """Return a top-level setting with its mappings or lists from the configuration and the pillar joined.

    Example: mine_functions
    """
    found = [source[value] for source in _sources(host, omit_opts, True, omit_pillar, omit_master) if value in source]
    if not found:
        return default
    if isinstance(found[0], Mapping):
        return {key: item for each in reversed(found) if isinstance(each, Mapping) for key, item in each.items()}
    if isinstance(found[0], list):
        return [item for each in found if isinstance(each, list) for item in each]
    return found[0]


def items(host: Host) -> dict[str, Data]:
    """Return the whole configuration."""
    return {key: value for key, value in host.options.items() if key != "__secrets__"}


def dot_vals(host: Host, value: str) -> dict[str, Data]:
    """Return the settings whose names start with a word and a dot.

    Example: mysql
    """
    return dict(option(host, f"{value}.*", omit_grains=True, omit_pillar=True, wildcard=True))


def backup_mode(host: Host, backup: str = "") -> Data:
    """Return the given backup mode, or else the configured one.

    Example: minion
    """
    return backup or option(host, "backup_mode")


def manage_mode(host: Host, mode: str | None) -> str | None:
    """Return a file mode as four digits.

    Example: 644
    """
    if mode is None:
        return None
    digits = mode.strip("\"'").removeprefix("0o").lstrip("0")
    if digits.strip("01234567") or len(digits) > 4:
        raise Error(f"{mode} is not a file mode")
    return digits.zfill(4)


def valid_fileproto(host: Host, uri: str) -> bool:
    """Say whether a URL is one that can be fetched from elsewhere.

    Example: salt://app/app.conf
    """
    return uri.startswith(("salt://", "http://", "https://", "ftp://"))


def _looked_up(host: Host, value: Data) -> Data:
    """A master has looked up its own addresses. One in a grain or an override would let a minion read its sdb."""
    if not (isinstance(value, str) and value.startswith(SDB)) or host.options["__role"] == "master":
        return value
    from natron.drivers import sdb

    return host.sharing.outside("sdb.get", sdb.get)(host, value)


def _sources(
    host: Host, omit_opts: bool, omit_grains: bool, omit_pillar: bool, omit_master: bool
) -> Iterator[Mapping[str, Data]]:
    """Yield the strongest first, so that the pillar is not compiled for a setting that the configuration has."""
    if not omit_opts:
        yield host.options
    if not omit_grains:
        yield host.grains
    if not omit_pillar:
        yield host.pillar
    if not omit_master and isinstance(master := host.pillar.get("master"), Mapping):
        yield master
    if not omit_opts:
        yield _SALTS_FOLDERS
