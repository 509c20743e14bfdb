"""Test this host against a target."""

from __future__ import annotations

from natron.errors import Error
from natron.host import Host
from natron.match import BadTarget, Subject, matches
from natron.util.data import Data
from natron.util.data import merge as merged

__all__ = """
    compound filter_by glob grain grain_pcre ifelse ipcidr list_ pcre pillar pillar_pcre search_by
""".split()


def compound(host: Host, tgt: Data, minion_id: str | None = None) -> bool:
    """Match a compound target.

    Example: 'G@os:Debian and web*'
    """
    return _matches(host, tgt, "compound", minion_id)


def glob(host: Host, tgt: str, minion_id: str | None = None) -> bool:
    """Match the ID against a glob.

    Example: 'web*'
    """
    return _matches(host, tgt, "glob", minion_id)


def pcre(host: Host, tgt: str, minion_id: str | None = None) -> bool:
    """Match the ID against a regular expression.

    Example: 'web[0-9]+'
    """
    return _matches(host, tgt, "pcre", minion_id)


def list_(host: Host, tgt: Data, minion_id: str | None = None) -> bool:
    """Tell whether the ID is in a list.

    Example: web1,web2
    """
    return _matches(host, tgt, "list", minion_id)


def ipcidr(host: Host, tgt: str) -> bool:
    """Tell whether the host has an address in a network.

    Example: 192.0.2.0/24
    """
    return _matches(host, tgt, "ipcidr")


def grain(host: Host, tgt: str, delimiter: str = ":") -> bool:
    """Match a grain against a glob.

    Example: os:Debian
    """
    return _matches(host, tgt, "grain", delimiter=delimiter)


def grain_pcre(host: Host, tgt: str, delimiter: str = ":") -> bool:
    """Match a grain against a regular expression.

    Example: 'os:(Debian|Ubuntu)'
    """
    return _matches(host, tgt, "grain_pcre", delimiter=delimiter)


def pillar(host: Host, tgt: str, delimiter: str = ":") -> bool:
    """Match a pillar value against a glob.

    Example: team:blue
    """
    return _matches(host, tgt, "pillar", delimiter=delimiter)


def pillar_pcre(host: Host, tgt: str, delimiter: str = ":") -> bool:
    """Match a pillar value against a regular expression.

    Example: 'team:b.+'
    """
    return _matches(host, tgt, "pillar_pcre", delimiter=delimiter)


def filter_by(
    host: Host,
    lookup: dict[Data, Data],
    tgt_type: str = "compound",
    minion_id: str | None = None,
    merge: Data = None,
    merge_lists: bool = False,
    default: str = "default",
) -> Data:
    """Return the value of the first key that targets this host, with `merge` merged over it.

    Example: '{web*: front, db*: back}'
    """
    key = next((target for target in lookup if _matches(host, target, tgt_type, minion_id)), default)
    if merge and not isinstance(merge, dict):
        raise Error("merge must be a mapping")
    return merged(lookup.get(key) or {}, merge, merge_lists=merge_lists) if merge else lookup.get(key)


def search_by(
    host: Host, lookup: dict[Data, Data], tgt_type: str = "compound", minion_id: str | None = None
) -> list[Data] | None:
    """Return the keys whose lists of targets include this host.

    Example: '{front: [web*], back: [db*]}'
    """
    found = [key for key, targets in lookup.items() if any(_matches(host, t, tgt_type, minion_id) for t in targets)]
    return found or None


def ifelse(
    host: Host,
    *args: Data,
    tgt_type: str = "compound",
    minion_id: str | None = None,
    merge: Data = None,
    merge_lists: bool = False,
) -> Data:
    """Take pairs of a target and a value, and return the first value whose target matches, or else the last argument.

    Example: 'web*' front 'db*' back other
    """
    if len(args) % 2 == 0:
        raise Error("ifelse takes pairs of a target and a value, and then a default")
    pairs = zip(args[:-1:2], args[1::2])
    chosen = (value for t, value in pairs if (t if isinstance(t, bool) else _matches(host, t, tgt_type, minion_id)))
    value = next(chosen, args[-1])
    return merged(value or {}, merge, merge_lists=merge_lists) if merge else value


def _matches(host: Host, target: Data, kind: str, minion_id: str | None = None, delimiter: str = ":") -> bool:
    subject = Subject(minion_id or host.options.id, host.grains, host.pillar, host.options.nodegroups)
    try:
        return matches(target, kind, subject, delimiter)
    except BadTarget as error:
        host.warn(Error(f"{target} matches no host: {error.message}", hint=error.hint))
        return False
