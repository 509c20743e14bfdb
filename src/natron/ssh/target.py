"""How to reach one host: a roster's entry, checked."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from natron.errors import Error, did_you_mean
from natron.util.data import Data, kind_of


class Target(NamedTuple):
    """What is left unset is up to the user's OpenSSH configuration."""

    id: str
    host: str
    user: str | None = None
    port: int | None = None
    passwd: str | None = None
    priv: str | None = None
    priv_passwd: str | None = None
    identities_only: bool = False
    sudo: bool = False
    sudo_user: str | None = None
    sudo_passwd: str | None = None
    tty: bool = False
    timeout: int = 60
    ssh_options: Sequence[str] = ()
    ssh_args: Sequence[str] = ()
    remote_port_forwards: Sequence[str] = ()
    python: str | None = None
    set_path: str | None = None
    thin_dir: str | None = None
    cmd_umask: str | None = None
    ssh_pre_flight: str | None = None
    ssh_pre_flight_args: Sequence[str] = ()
    minion_opts: Mapping[str, Data] = {}
    grains: Mapping[str, Data] = {}
    mine_functions: Mapping[str, Data] = {}
    problem: str | None = None  # why it cannot be reached at all

    @classmethod
    def of(cls, name: str, settings: Mapping[str, Data]) -> Target:
        target = cls(name, **{"host": name, **settings})
        # OpenSSH pastes both into a ProxyCommand, which a shell runs.
        if not re.fullmatch(r"[\w:][\w.:%@+-]*", target.host):
            return target._replace(problem=target.problem or f"{target.host!r} is not a host name or an address")
        if target.user and not re.fullmatch(r"\w[\w.:@+\\-]*\$?", target.user):
            return target._replace(problem=target.problem or f"{target.user!r} is not a user name")
        return target


def checked(key: str, value: Data) -> Data:
    """Return a setting as `Target` holds it. No message shows the value, which may be a password."""
    try:
        return SETTINGS[key](value)
    except ValueError as error:
        raise Error(f"{key} must be {error}") from None


def mistyped(key: Data) -> str | None:
    """Return a hint if an unknown key is close to a setting."""
    lower = str(key).lower()
    return did_you_mean(lower, SETTINGS) or ("write it in lower case" if lower in SETTINGS else None)


def _text(value: Data) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise ValueError(f"text, not {kind_of(value)}; quote it")
    if "\0" in str(value):
        raise ValueError("text without a NUL")
    return str(value)


def _number(value: Data) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", str(value).strip()) or not 0 < int(value) < 65536:
        raise ValueError("a whole number from 1 to 65535")
    return int(value)


def _flag(value: Data) -> bool:
    if str(value).lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return str(value).lower() in ("true", "yes", "on", "1")


def _umask(value: Data) -> str:
    if not re.fullmatch(r"0?[0-7]{1,3}", str(value)):
        raise ValueError("three octal digits")
    return str(value)


def _mapping(value: Data) -> Mapping[str, Data]:
    if not isinstance(value, Mapping):
        raise ValueError(f"a mapping, not {kind_of(value)}")
    return value


def _list(split: Callable[[str], list[str]]) -> Callable[[Data], list[str]]:
    return lambda value: [*map(_text, value)] if isinstance(value, list) else split(_text(value))


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise ValueError("words with their quotes closed") from None


SETTINGS: dict[str, Callable[[Data], Data]] = {
    **dict.fromkeys(("host", "user", "passwd", "priv", "priv_passwd", "sudo_user", "sudo_passwd"), _text),
    **dict.fromkeys(("python", "set_path", "thin_dir", "ssh_pre_flight"), _text),
    **dict.fromkeys(("port", "timeout"), _number),
    **dict.fromkeys(("identities_only", "sudo", "tty"), _flag),
    **dict.fromkeys(("minion_opts", "grains", "mine_functions"), _mapping),
    **dict.fromkeys(("ssh_args", "ssh_pre_flight_args"), _list(_words)),
    "ssh_options": _list(lambda text: [text]),
    "remote_port_forwards": _list(lambda text: text.split(",")),
    "cmd_umask": _umask,
}
