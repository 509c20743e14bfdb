"""POSIX access control lists."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial

from natron.drivers import acl
from natron.drivers.acl import Listing
from natron.drivers.files.paths import AbsPath
from natron.host import Host, owners
from natron.plan import Missing, Plan, Report, Step
from natron.states.file.steps import change

__all__ = ["absent", "list_absent", "list_present", "present"]


def present(
    host: Host,
    name: AbsPath,
    *,
    acl_type: str,
    acl_name: str = "",
    perms: str = "",
    recurse: bool = False,
    force: bool = False,
) -> Plan:
    """Keep an entry in a file's ACL.

    acl_type: user, group, mask or other; with `default:` before it, for what is made in a folder.
    perms: The letters r, w and x, or X for search permission in folders and on programs.
    force: Remove all other entries whenever this one has to be set.
    Example: {name: /srv/share, acl_type: user, acl_name: kim, perms: rwx}
    """
    yield from _plan_present(host, name, acl_type, [acl_name], perms, recurse, force)


def list_present(
    host: Host,
    name: AbsPath,
    *,
    acl_type: str,
    acl_names: list[str] | None = None,
    perms: str = "",
    recurse: bool = False,
    force: bool = False,
) -> Plan:
    """Keep an entry for each of several users or groups.

    Example: {name: /srv/share, acl_type: user, acl_names: [kim, ada], perms: rx}
    """
    yield from _plan_present(host, name, acl_type, acl_names or [], perms, recurse, force)


def absent(
    host: Host, name: AbsPath, *, acl_type: str, acl_name: str = "", perms: str = "", recurse: bool = False
) -> Plan:
    """Remove an entry from a file's ACL.

    perms: Has no bearing: the entry goes whatever it allows.
    Example: {name: /srv/share, acl_type: user, acl_name: kim}
    """
    yield from list_absent(host, name, acl_type=acl_type, acl_names=[acl_name], recurse=recurse)


def list_absent(
    host: Host, name: AbsPath, *, acl_type: str, acl_names: list[str] | None = None, recurse: bool = False
) -> Plan:
    """Remove the entries of several users or groups.

    Example: {name: /srv/share, acl_type: user, acl_names: [kim, ada]}
    """
    kind, path = acl.kind_of(acl_type), host.files.follow(name)
    found = (yield from _listings(host, path, kind, recurse)) if host.files.exists(path) else []
    for who in acl_names or ():
        number = _number(host, kind, who)
        if any((kind, number) in listing.entries for listing in found):
            remove = partial(acl.delfacl, host, kind, who, path, recursive=recurse)
            report = {"old": {"acl_name": who, "acl_type": acl_type}}
            yield change(f"remove {kind}:{who} from the ACL of {name}", remove, report, path)


def _plan_present(
    host: Host, name: str, acl_type: str, names: list[str], perms: str, recurse: bool, force: bool
) -> Plan:
    kind, path, bits = acl.kind_of(acl_type), host.files.follow(name), acl.bits_of(perms)
    found = yield from _listings(host, path, kind, recurse)

    def is_right(listing: Listing, who: str) -> bool:
        have = listing.entries.get((kind, _number(host, kind, who) or ""))
        if "X" in perms and not host.files.is_dir(listing.path):
            return have in (bits, bits | 1)
        return have == bits | ("X" in perms)

    unknown = [who for who in names if _number(host, kind, who) is None]
    yield from (Missing(f"{kind.removeprefix('default:')} {who}") for who in unknown)
    wrong = [who for who in names if who in unknown or not found or not all(is_right(each, who) for each in found)]
    if wrong and force:
        yield change(f"clear the ACL of {name}", partial(acl.wipefacls, host, path, recursive=recurse), {}, path)
    for who in names if wrong and force else wrong:
        entry = {"acl_name": ", ".join(wrong), "acl_type": acl_type}
        report: Report = {"new": {**entry, "perms": perms}}
        have = found[0].entries if found and who not in unknown else {}
        if have and (old := have.get((kind, _number(host, kind, who) or ""))) is not None:
            letters = "".join(letter if old & bit else "-" for letter, bit in acl.BITS.items())
            report["old"] = {**entry, "perms": letters}
        grant = partial(acl.modfacl, host, kind, who, perms, path, recursive=recurse)
        yield change(f"set {kind}:{who}:{perms} in the ACL of {name}", grant, report, path)


def _listings(host: Host, path: str, kind: str, recurse: bool) -> Generator[Step, None, list[Listing]]:
    if not host.which("getfacl"):
        yield Missing("the program getfacl", hint="require the package acl")
    elif not host.files.exists(path):
        yield Missing(f"file {path}", hint="require the state that makes it", is_path=True)
    else:
        top, *below = acl.listings(host, [path], recurse, numeric=True)
        return [top, *(each for each in below if not kind.startswith("default:") or host.files.is_dir(each.path))]
    return []


def _number(host: Host, kind: str, who: str) -> str | None:
    """Return an account as `getfacl --numeric` shows it."""
    number = (owners.user_id if kind.endswith("user") else owners.group_id)(host, who) if who else ""
    return None if number is None else str(number)
