"""Private keys, and PEM text that comes from elsewhere."""

from __future__ import annotations

from natron.drivers.files.paths import AbsPath
from natron.drivers.files.private import closed_mode
from natron.drivers.pki import keys, pem
from natron.drivers.pki.keys import Kind
from natron.drivers.pki.values import one_of
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Missing, Note, Plan
from natron.states.file.access import for_parents, plan_parent
from natron.states.file.steps import assumed
from natron.states.file.writing import locate, plan_file
from natron.states.x509.placement import Placement, Rotation, plan_private_key
from natron.util.data import Data


def private_key_managed(
    host: Host,
    name: AbsPath,
    *,
    kind: Kind,
    passphrase: str | None = None,
    encoding: str = "pem",
    rotation: Rotation,
    pkcs12_encryption_compat: bool = False,
    placement: Placement,
    bits: int | None = None,
) -> Plan:
    """Keep a private key, with the mode 0400 by default. Another algorithm or size means a new key.

    encoding: pem, der or pkcs12.
    pkcs12_encryption_compat: Use the weak encryption that systems older than OpenSSL 3 need.
    bits: An older word for keysize.
    Example: {name: /etc/pki/www.key, algo: ec}
    """
    kind = kind._replace(keysize=kind.keysize or bits)
    encoding = one_of("an encoding of keys", encoding, keys.ENCODINGS)
    return plan_private_key(
        host, name, kind, kind.complete(), passphrase, encoding, rotation, placement, legacy=pkcs12_encryption_compat
    )


def pem_managed(host: Host, name: AbsPath, *, text: Data, placement: Placement, show_changes: bool = True) -> Plan:
    """Keep PEM text in a file, with its lines put right. A private key is never shown.

    text: The text, or the path of a file with it.
    Example: {name: /usr/local/share/ca-certificates/site.crt, text: /srv/pki/ca.crt}
    """
    path, info = locate(host, name, follow=placement.follow_symlinks)
    if info is None and not placement.create:
        yield Note(f"{name} is absent, and create is False")
        return
    try:
        new = Blob.of(pem.entry(host, text))
    except pem.Absent as absent:
        yield from (Missing(absent.path, is_path=True), assumed(f"write {path}"))
        return
    private = b"PRIVATE KEY" in new.read()
    access = yield from placement.owner.resolve(host, placement.mode)
    if info is None:
        yield from plan_parent(host, path, for_parents(access, placement.dir_mode), create=placement.makedirs)
    if private and placement.mode is None:
        access = access.with_mode(closed_mode(info))
    shown = show_changes and not private and "PRIVATE KEY" not in (host.files.text(path) or "")
    writing = placement.writing()._replace(show_changes=shown)
    steps = plan_file(host, path, info, new if placement.replace or info is None else None, access, writing)
    yield from placement.marked(host, path, steps)
