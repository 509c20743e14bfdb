"""Certificates, signing requests and revocation lists. Each is signed anew only when it differs or is due."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import timedelta

from natron.arguments import BadArgument
from natron.drivers.files.paths import AbsPath
from natron.drivers.pki import bundles, certificates, crls, keys, pem
from natron.drivers.pki.bundles import Bundle, Packing
from natron.drivers.pki.certificates import CsrDraft, Request
from natron.drivers.pki.crls import Request as CrlRequest
from natron.drivers.pki.extensions import Extensions
from natron.drivers.pki.names import Subject
from natron.drivers.pki.policies import Authority
from natron.drivers.pki.values import is_due
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan, Report
from natron.states.x509.placement import Placement, Renewal, refuse_key
from natron.util.data import Data


def certificate_managed(
    host: Host,
    name: AbsPath,
    *,
    days_remaining: int | None = None,
    authority: Authority,
    request: Request,
    packing: Packing,
    placement: Placement,
) -> Plan:
    """Keep a certificate as declared, and renew it before it expires. A private key in a PEM file stays there.

    days_remaining: Renew it this long before its end. By default 90, or a third of a life that is no longer.
    Example: {name: /etc/pki/www.crt, ca_server: ca, signing_policy: www, private_key: /etc/pki/www.key, CN: www}
    """
    host.secrets.add(
        [packing.pkcs12_passphrase, request.private_key_passphrase, request.signing_private_key_passphrase]
    )

    _refuse_other_spellings(host)

    def decide(data: bytes | None) -> Renewal:
        chain, draft = packing.chain(host), certificates.draft(host, request, authority)
        key = request.holders_key(host) if packing.encoding == "pkcs12" else None
        kept = pem.companions(data or b"")
        if kept and packing.encoding != "pem":
            raise Error(f"{name} holds a private key or parameters, which would be lost")
        old, changes = _read(host, name, data, packing)
        if old:
            changes = draft.changes(present := old.certificate)
            period = present.not_valid_before_utc, present.not_valid_after_utc
            # With a fixed end, a new one would last no longer.
            if not draft.request.not_after and is_due(*period, _days(days_remaining), timedelta(90)):
                changes["expiration"] = True
        reused = None if changes or not old else old.certificate
        if not reused:
            draft.unsigned()  # so that a dry run finds what would be refused

        def make() -> bytes:
            return kept + packing.pack(reused or certificates.issue(host, request, authority, draft), chain, key)

        return Renewal({**changes, **(_repacking(old, packing, chain, key) if old else {})}, make, bool(key or kept))

    return placement.plan(host, name, "certificate", decide)


def _refuse_other_spellings(host: Host) -> None:
    """To ignore one, as other unknown arguments are, would replace a good certificate with one that lacks it."""
    known = {word.lower(): word for word in (*Subject._fields, *Extensions._fields)}
    for key in host.current.low.keys() - {*Subject._fields, *Extensions._fields, *Request._fields}:
        if meant := known.get(re.sub(r"^(x509v3|ocsp)|[ _]|(?<=alt)ernative|rmation", "", str(key).lower())):
            raise BadArgument(key, f"there is no argument {key}", hint=f"write {meant}")


def _read(host: Host, name: str, data: bytes | None, packing: Packing) -> tuple[Bundle | None, Report]:
    try:
        return bundles.bundle(host, data or b"", packing.pkcs12_passphrase), {}
    except keys.Locked:
        return None, {"pkcs12_passphrase": True}
    except Error:
        if not pem.blocks(data or b""):
            refuse_key(name, data)
        return None, {"replaced": name}


def _repacking(old: Bundle, packing: Packing, chain: list[Data], key: keys.Private | None) -> Report:
    changes: Report = {}
    unordered = old.encoding.startswith("pkcs7")
    if set(old.chain) != set(chain) if unordered else list(old.chain) != chain:
        changes["additional_certs"] = True
    if old.encoding != packing.encoding:
        changes["encoding"] = packing.encoding
    elif old.encoding == "pkcs12":
        if old.encrypted != bool(packing.pkcs12_passphrase):
            changes["pkcs12_passphrase"] = True
        if old.friendly_name != packing.pkcs12_friendlyname:
            changes["pkcs12_friendlyname"] = packing.pkcs12_friendlyname
        if bool(old.key) != bool(key):
            changes["private_key"] = True
    return changes


def csr_managed(
    host: Host,
    name: AbsPath,
    *,
    private_key: Data,
    private_key_passphrase: str | None = None,
    digest: str = "sha256",
    encoding: str = "pem",
    subject: Subject,
    extensions: Extensions,
    placement: Placement,
) -> Plan:
    """Keep a certificate signing request as declared.

    encoding: pem or der.
    Example: {name: /etc/pki/www.csr, private_key: /etc/pki/www.key, CN: www.example.com}
    """
    form = bundles.pem_or_der(encoding)
    _refuse_other_spellings(host)

    def decide(data: bytes | None) -> Renewal:
        draft = CsrDraft.of(
            keys.private(host, private_key, private_key_passphrase), subject, extensions.given(), digest
        )
        refuse_key(name, data)
        changes: Report = {"replaced": name}
        with suppress(Error):
            changes = {**draft.changes(bundles.csr(host, data or b"")), **_reencoding(data, encoding)}
        return Renewal(changes, lambda: draft.sign().public_bytes(form))

    return placement.plan(host, name, "signing request", decide)


def crl_managed(
    host: Host, name: AbsPath, *, request: CrlRequest, days_remaining: int | None = None, placement: Placement
) -> Plan:
    """Keep a certificate revocation list as declared, and renew it before its next update is due.

    days_remaining: By default 30, or a third of a life that is no longer. With 0, time alone never renews it.
    Example: {name: /etc/pki/ca.crl, signing_private_key: /etc/pki/ca.key, signing_cert: /etc/pki/ca.crt, revoked: []}
    """
    form = bundles.pem_or_der(request.encoding)

    def decide(data: bytes | None) -> Renewal:
        refuse_key(name, data)
        old = None
        with suppress(Error):
            old = bundles.crl(host, data or b"")
        draft = crls.draft(host, request, old)
        changes: Report = {"replaced": name}
        if old is not None:
            changes = {**draft.changes(old), **_reencoding(data, request.encoding)}
            end = old.next_update_utc
            if days_remaining != 0 and end and is_due(old.last_update_utc, end, _days(days_remaining), timedelta(30)):
                changes["expiration"] = True
        return Renewal(changes, lambda: draft.sign(old).public_bytes(form))

    return placement.plan(host, name, "CRL", decide)


def _reencoding(data: bytes | None, encoding: str) -> Report:
    return {} if bool(pem.blocks(data or b"")) == (encoding.lower() == "pem") else {"encoding": encoding}


def _days(count: int | None) -> timedelta | None:
    return None if count is None else timedelta(count)
