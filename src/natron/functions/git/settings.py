"""Functions for git's configuration."""

from __future__ import annotations

from natron.drivers.files.edits import regex
from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Login
from natron.drivers.git.settings import Settings, values_of
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def config_get(
    host: Host, key: str, cwd: AbsPath | None = None, *, all: bool = False, global_: bool = False, login: Login
) -> Data:
    """Return a setting, or None.

    all: Return all its values.
    Example: user.email cwd=/srv/app
    """
    values = Settings.of(host, cwd, login, global_).get(key)
    return (values if all else values[-1]) if values else None


def config_get_regexp(
    host: Host,
    key: str,
    value_regex: str | None = None,
    cwd: AbsPath | None = None,
    *,
    global_: bool = False,
    login: Login,
) -> dict[str, list[str]]:
    """Return the settings whose keys, and values, match.

    Example: '^user' cwd=/srv/app
    """
    settings = Settings.of(host, cwd, login, global_).all()
    found = {name: list(filter(regex(value_regex or "").search, settings[name])) for name in settings}
    return {name: values for name, values in found.items() if values and regex(key).search(name)}


def config_set(
    host: Host,
    key: str,
    value: Data = None,
    multivar: Data = None,
    cwd: AbsPath | None = None,
    *,
    add: bool = False,
    global_: bool = False,
    login: Login,
) -> list[str]:
    """Set a value, or several, and return all that the key then has.

    add: Keep the key's other values.
    Example: user.email ops@example.com global=True
    """
    settings = Settings.of(host, cwd, login, global_)
    settings.set(key, [*(settings.get(key) if add else ()), *values_of(value, multivar)])
    return settings.get(key)


def config_unset(
    host: Host,
    key: str,
    value_regex: str | None = None,
    cwd: AbsPath | None = None,
    *,
    all: bool = False,
    global_: bool = False,
    login: Login,
) -> bool:
    """Remove a setting.

    all: Needed where several values match.
    Example: user.email cwd=/srv/app
    """
    settings = Settings.of(host, cwd, login, global_)
    values = list(filter(regex(value_regex or "").search, settings.get(key)))
    if not values or (len(values) > 1 and not all):
        raise Error(f"{key} has {len(values)} values that match", hint="add all=True" if values else None)
    settings.unset(key, values)
    return True


config_get_regex = config_get_regexp
