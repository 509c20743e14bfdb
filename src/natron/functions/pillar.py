"""Read the pillar. Values are always the real ones, so `unmask` is accepted and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util import data as structures
from natron.util.data import ABSENT, Data, traverse

__all__ = """
    data ext fetch file_exists filter_by get item items keys ls obfuscate raw
""".split()


class Which(NamedTuple):
    """The arguments that ask for another pillar than the run's own.

    pillar: A mapping to lay over the pillar.
    pillar_enc: The renderer that decrypts that mapping.
    pillarenv: The one environment to compile.
    """

    pillar: Data = None
    pillar_enc: str | None = None
    pillarenv: str | None = None
    saltenv: str | None = None
    unmask: bool | None = None


def get(
    host: Host,
    key: Data,
    default: Data = ABSENT,
    merge: bool = False,
    merge_nested_lists: bool | None = None,
    delimiter: str = ":",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    unmask: bool | None = None,
) -> Data:
    """Return the value at a path, or the default, which is empty text unless pillar_raise_on_missing is set.

    merge: Lay the value over the default, if both are mappings or both are lists.
    merge_nested_lists: Join the lists in merged mappings. The default is pillar_merge_lists.
    pillarenv: Compile that environment's pillar and read from it.
    Example: app:port 8080
    """
    value = traverse(_pillar(host, pillarenv, saltenv), key, ABSENT, delimiter)
    if value is ABSENT:
        if default is ABSENT and host.options.pillar_raise_on_missing:
            raise _missing(host, key)
        return "" if default is ABSENT else structures.plain(default) if merge else default
    if merge and isinstance(default, Mapping) and isinstance(value, Mapping):
        lists = host.options.pillar_merge_lists if merge_nested_lists is None else merge_nested_lists
        return structures.merge(default, value, merge_lists=bool(lists))
    if merge and isinstance(default, list) and isinstance(value, list):
        return structures.plain(structures.joined(default, value))
    return value


fetch = get


def item(
    host: Host,
    *keys: Data,
    default: Data = "",
    delimiter: str = ":",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    unmask: bool | None = None,
) -> dict[Data, Data]:
    """Return the values at some paths, by path.

    Example: app:port app:user
    """
    pillar = _pillar(host, pillarenv, saltenv)
    return {key: traverse(pillar, key, default, delimiter) for key in keys}


def items(host: Host, *keys: Data, which: Which) -> dict[Data, Data]:
    """Return the whole pillar, or the values at some paths.

    Example: pillarenv=staging
    """
    pillar, pillar_enc, pillarenv, saltenv, _ = which
    if pillar and pillar_enc:
        from natron.pillar import decrypted

        pillar = decrypted(host, pillar_enc, pillar)
    whole = _pillar(host, pillarenv, saltenv, pillar)
    return {key: traverse(whole, key, "") for key in keys} if keys else whole


data = items


def ls(host: Host, *keys: Data, which: Which) -> list[Data]:
    """Return the top-level keys.

    Example: pillarenv=staging
    """
    return list(items(host, *keys, which=which))


def obfuscate(host: Host, *keys: Data, which: Which) -> Data:
    """Return the pillar with each value replaced by its type.

    Example: db
    """
    return _types(items(host, *keys, which=which))


def keys(host: Host, key: Data, delimiter: str = ":", unmask: bool | None = None) -> list[Data]:
    """Return the keys of the mapping at a path.

    Example: app:limits
    """
    value = traverse(host.pillar, key, ABSENT, delimiter)
    if value is ABSENT:
        raise _missing(host, key)
    if not isinstance(value, Mapping):
        raise Error(f"the pillar key {key} holds {structures.kind_of(value)}, not a mapping")
    return list(value)


def raw(host: Host, key: Data = None, unmask: bool | None = None) -> Data:
    """Return the pillar, or one of its top-level values.

    Example: app
    """
    return host.pillar.get(key, {}) if key else host.pillar


def filter_by(
    host: Host, lookup_dict: Data, pillar: Data, merge: Data = None, default: Data = "default", base: Data = None
) -> Data:
    """Choose from a mapping by the value of a pillar key, as grains.filter_by does by a grain.

    Example: '{web: nginx, db: postgresql}' role
    """
    return structures.filter_by(lookup_dict, traverse(host.pillar, pillar, []), merge, default, base)


def ext(host: Host, external: Data, pillar: Data = None, unmask: bool | None = None) -> dict[str, Data]:
    """Return the pillar with one more external source, which on_demand_ext_pillar must allow.

    Example: '{git: ["main https://example.com/pillar.git"]}'
    """
    from natron import saltyaml
    from natron.pillar import compile_pillar

    source = saltyaml.load(external) if isinstance(external, str) else external
    allowed = host.options.on_demand_ext_pillar
    for name in source if isinstance(source, Mapping) else ():
        if name not in allowed:
            raise Error(f"the source {name} may not be used on demand", hint="add it to on_demand_ext_pillar")
    return compile_pillar(host, pillar, external=[source])


def file_exists(host: Host, path: str, saltenv: str | None = None) -> bool:
    """Say whether a file is in pillar_roots, in one environment or in any.

    Example: hosts/web1.sls
    """
    from natron.tree.roots import Roots

    roots = Roots(host.options.pillar_roots)
    return any(roots.find(path, each) for each in ([saltenv] if saltenv else roots.environments()))


def _pillar(host: Host, pillarenv: str | None, saltenv: str | None, override: Data = None) -> dict[str, Data]:
    pillarenv = pillarenv or (saltenv if host.options.pillarenv_from_saltenv else None)
    if override is None and pillarenv in (None, host.options.pillarenv):
        return host.pillar
    if not isinstance(override or {}, Mapping):
        raise Error(f"pillar must be a mapping, not {structures.kind_of(override)}", hint="pillar='{key: value}'")
    return host.compile_pillar(override or {}, pillarenv)


def _missing(host: Host, key: Data) -> Error:
    parent, _, last = str(key).rpartition(":")
    siblings = traverse(host.pillar, parent) if parent else host.pillar
    hint = did_you_mean(last, siblings) if isinstance(siblings, Mapping) else None
    return Error(f"the pillar has no key {key}", hint=hint)


def _types(value: Data) -> Data:
    if isinstance(value, Mapping):
        return {key: _types(each) for key, each in value.items()}
    return [_types(each) for each in value] if isinstance(value, list) else f"<{type(value).__name__}>"
