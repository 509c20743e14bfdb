"""Salt's simple databases. In `sdb://PROFILE/KEY`, the profile is a setting that names a driver."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from natron import render, saltyaml
from natron.config import SDB
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util import data
from natron.util.data import Data


def is_address(value: Data) -> bool:
    return isinstance(value, str) and value.startswith(SDB)


def get(host: Host, uri: Data, strict: bool = False) -> Data:
    if not is_address(uri) and not strict:
        return uri
    host.secrets.add(value := call(host, "get", uri))
    host.secrets.read_secret |= value is not None
    return value


def call(host: Host, verb: str, uri: Data, *values: Data) -> Data:
    """Have the address's driver get, set or delete its key."""
    profile, key = split(host, uri)
    name = str(profile["driver"])
    if custom := host.extension("sdb", f"{name}.{verb}"):
        answer = custom(key, *values, profile=profile)
        with suppress(UnicodeDecodeError):
            return answer.decode() if isinstance(answer, bytes) else answer  # or a template would write b'...'
        return answer
    if own := BUILT_IN.get(name, {}).get(verb):
        return own(host, profile, key, *values)
    if name in BUILT_IN or host.extension("sdb", f"{name}.get"):
        raise Error(f"the sdb driver {name} cannot {verb}")
    hint = did_you_mean(name, BUILT_IN) or f"put it into the tree's _sdb, or run `natron extension add {name}`"
    raise Error(f"there is no sdb driver {name}", hint=hint)


def split(host: Host, uri: Data) -> tuple[Mapping[str, Data], str]:
    """Return the profile and the key. A master takes no profile from a pillar, which its minion can override."""
    name, _, key = str(uri).removeprefix(SDB).partition("/")
    if not (is_address(uri) and name and key):
        raise Error(f"{uri} is not an sdb address", hint="write sdb://PROFILE/KEY")
    profile = host.options.get(name) or (host.options["__role"] != "master" and host.pillar.get(name))
    if not isinstance(profile, Mapping) or "driver" not in profile:
        raise Error(f"there is no sdb profile {name}", hint=f"configure one, such as `{name}: {{driver: env}}`")
    return profile, key


def _set_variable(host: Host, profile: Mapping[str, Data], key: str, value: Data) -> str:
    os.environ[key] = str(value)
    return str(value)


def _from_yaml(host: Host, profile: Mapping[str, Data], key: str) -> Data:
    manner = profile.get("merge") or {}
    merged: dict[str, Data] = {}
    for path in map(str, data.as_list(profile.get("files") or [])):
        try:
            found = saltyaml.load(saltyaml.read_text(path), path) or {}
        except Error as error:
            error.where = error.where and error.where._replace(text="")  # the line may hold a secret
            raise
        if not isinstance(found, Mapping):
            raise Error(f"{path} must be a mapping")
        merged = data.merge(merged, found, manner.get("strategy", "smart"), manner.get("merge_list", False))
    value = data.traverse(merged, key, None)
    return render.transform(host, "gpg", value) if value and profile.get("gpg") else value


_ENV: dict[str, Callable[..., Data]] = {"get": lambda host, profile, key: os.environ.get(key), "set": _set_variable}
BUILT_IN: dict[str, dict[str, Callable[..., Data]]] = {"env": _ENV, "yaml": {"get": _from_yaml}}
