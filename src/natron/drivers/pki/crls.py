"""Certificate revocation lists."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from cryptography import x509

from natron.drivers.pki import bundles, certificates, details, extensions, keys, policies
from natron.drivers.pki.extensions import Extension, Parties
from natron.drivers.pki.values import colons, differences, moment, now, refusals, serial
from natron.errors import Error
from natron.host import Host
from natron.plan import Report
from natron.util.data import Data, as_list

Crl = x509.CertificateRevocationList


class Request(NamedTuple):
    """What a revocation list is made from.

    revoked: Mappings with `certificate` or `serial_number`, and perhaps `revocation_date`, `not_after`, `extensions`.
    include_expired: List certificates that have expired, too.
    days_valid: The days until the next update.
    extensions: A mapping. In a state, `cRLNumber: auto` counts the lists.
    """

    signing_private_key: Data
    revoked: Data
    signing_cert: Data = None
    signing_private_key_passphrase: str | None = None
    include_expired: bool = False
    days_valid: int = 100
    digest: str = "sha256"
    encoding: str = "pem"
    extensions: Data = None


class Draft(NamedTuple):
    request: Request
    signer: keys.Private
    issuer: x509.Name
    entries: list[x509.RevokedCertificate]
    extensions: list[Extension]
    counts: bool  # cRLNumber is `auto`

    def changes(self, old: Crl) -> Report:
        found = certificates.signed_changes(old, self.request.digest, self.signer.public_key(), self.extensions)
        if not keys.has_signed(self.signer.public_key(), old):
            found["public_key"] = True
        if old.issuer != self.issuer:
            found["issuer_name"] = self.issuer.rfc4514_string()
        if changed := differences(_by_serial(old), _by_serial(self.entries)):
            found["revocations"] = changed
        return found

    def sign(self, old: Crl | None = None) -> Crl:
        wanted = list(self.extensions)
        if self.counts and (number := extensions.value_of(old, x509.CRLNumber)):
            following = x509.CRLNumber(number.crl_number + 1)
            wanted = [x509.Extension(it.oid, it.critical, following) if it.oid == number.oid else it for it in wanted]
        with refusals("the CRL"):
            builder = x509.CertificateRevocationListBuilder(self.issuer, None, None, wanted, list(self.entries))
            builder = builder.last_update(now()).next_update(now() + timedelta(self.request.days_valid))
            return builder.sign(self.signer, keys.digest(self.request.digest, self.signer))


def draft(host: Host, request: Request, old: Crl | None = None) -> Draft:
    """An entry without a date keeps the one that it has in the `old` list."""
    issuer = bundles.certificate(host, request.signing_cert) if request.signing_cert else None
    signer = certificates.signing_key(host, request.signing_private_key, request.signing_private_key_passphrase, issuer)
    if not issuer:
        raise Error("a CRL needs the signing_cert, to name its issuer")
    parties = Parties(None, signer.public_key(), issuer)
    given = request.extensions
    if counts := isinstance(given, Mapping) and given.get("cRLNumber") == "auto":
        number = extensions.value_of(old, x509.CRLNumber)
        given = {**given, "cRLNumber": number.crl_number if number else 1}
    dates = {entry.serial_number: entry.revocation_date_utc for entry in old or ()}
    entries = {}
    for item in as_list(request.revoked or []):
        entry: _Entry = policies.grouped(_entry, item, "an entry of revoked")
        number, expiry = entry.identify(host)
        if request.include_expired or not expiry or expiry > now():
            date = moment(entry.revocation_date) if entry.revocation_date else dates.get(number, now())
            own = extensions.build(entry.extensions, parties, extensions.OF_CRL_ENTRIES)
            with refusals(f"the revocation of {colons(number)}"):
                builder = x509.RevokedCertificateBuilder(extensions=own)
                entries[number] = builder.serial_number(number).revocation_date(date).build()
    wanted = extensions.build(given, parties, extensions.OF_CRLS)
    return Draft(request, signer, issuer.subject, list(entries.values()), wanted, counts)


class _Entry(NamedTuple):
    certificate: Data = None
    serial_number: Data = None
    revocation_date: str | None = None
    not_after: str | None = None
    extensions: Data = None

    def identify(self, host: Host) -> tuple[int, datetime | None]:
        """Return the serial number, and when the certificate expires."""
        if self.certificate:
            found = bundles.certificate(host, self.certificate)
            return found.serial_number, found.not_valid_after_utc
        if self.serial_number is None:
            raise Error("an entry of revoked needs a certificate or a serial_number")
        return serial(self.serial_number), moment(self.not_after) if self.not_after else None


def _entry(host: None, entry: _Entry, reason: str | None = None) -> _Entry:
    """`reason` is the older way to write CRLReason."""
    return entry._replace(extensions={"CRLReason": reason, **(entry.extensions or {})}) if reason else entry


def _by_serial(entries: Iterable[x509.RevokedCertificate]) -> dict[str, object]:
    return {colons(it.serial_number): (it.revocation_date_utc, details.of_extensions(it.extensions)) for it in entries}
