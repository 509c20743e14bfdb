"""From a request for an X.509 certificate, through its signing policy, to the certificate."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from cryptography import x509

from natron.drivers.files.private import write_output
from natron.drivers.pki import bundles, details, extensions, keys, policies
from natron.drivers.pki.extensions import Extension, Extensions, Parties
from natron.drivers.pki.names import OLDER_WORDS, Subject, attribute
from natron.drivers.pki.policies import Arguments, Authority
from natron.drivers.pki.values import moment, now, refusals, serial, shown_time
from natron.errors import Error
from natron.host import Host
from natron.plan import Report
from natron.util.data import Data

_SIGNERS_OWN = ("signing_private_key", "signing_private_key_passphrase", "signing_cert", "copypath", "prepend_cn")
_NOT_OF_POLICIES = (*bundles.Packing._fields, "days_remaining", "serial_bits", "version")  # nor are they in Salt
_HOLDERS_OWN = ("private_key", "private_key_passphrase")


class Request(NamedTuple):
    """What a certificate is made from. A key or certificate is a path, PEM, base64 or hexadecimal digits.

    signing_cert: The CA's certificate. Without it, the certificate is that of `signing_private_key`, and signs itself.
    private_key, public_key, csr: The first that is given has the key to certify. A csr adds its extensions too.
    serial_number: A number, or hexadecimal text. By default it is random.
    not_before, not_after: A time in UTC, such as 2030-01-31 12:00:00.
    days_valid: 365 by default.
    digest, algorithm: The hash, sha256 by default. The second is an older word.
    copypath: A folder on the signer that gets a copy, named by the serial number and, with `prepend_cn`, the CN.
    """

    names: Subject
    extensions: Extensions
    signing_private_key: Data = None
    signing_private_key_passphrase: str | None = None
    signing_cert: Data = None
    private_key: Data = None
    private_key_passphrase: str | None = None
    public_key: Data = None
    csr: Data = None
    serial_number: Data = None
    not_before: str | None = None
    not_after: str | None = None
    days_valid: int | None = None
    digest: str | None = None
    copypath: str | None = None
    prepend_cn: bool = False
    algorithm: str | None = None

    def under(self, host: Host, policy: Arguments) -> Request:
        """Return what a policy makes of this."""
        asked = policies.flattened(self)
        fixed = {key: value for key, value in policy.items() if key not in ("minions", "signing_public_key")}
        for key in fixed.keys() & set(_NOT_OF_POLICIES):
            host.warn(f"a signing policy does not decide {key}, so it is ignored there")
            del fixed[key]
        if "algorithm" in fixed:
            fixed.setdefault("digest", fixed["algorithm"])
        ours, theirs = fixed.get("subject"), asked.get("subject")
        if fixed.keys() & set(Subject._fields):
            asked.pop("subject", None)
        decided = {OLDER_WORDS.get(key, key) for key in fixed}
        asked = {key: value for key, value in asked.items() if OLDER_WORDS.get(key, key) not in decided}
        if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
            taken = set(map(attribute, ours))
            fixed["subject"] = {**{key: it for key, it in theirs.items() if attribute(key) not in taken}, **ours}
        elif isinstance(ours, list) and isinstance(theirs, list):
            fixed["subject"] = [*ours, *theirs]
        merged: Request = policies.grouped(_request, {**asked, **fixed}, "the signing policy")
        is_bounded = "days_valid" in fixed and "not_after" not in fixed
        if is_bounded and self.not_after and moment(self.not_after) > now() + timedelta(merged.days_valid or 0):
            raise Error(f"not_after is beyond the signing policy's {merged.days_valid} days")
        return merged

    def holders_key(self, host: Host) -> keys.Private | None:
        if self.private_key:
            return keys.private(host, self.private_key, self.private_key_passphrase)
        if self.signing_private_key and not self.signing_cert:
            return keys.private(host, self.signing_private_key, self.signing_private_key_passphrase)
        return None

    def key_to_certify(self, host: Host) -> Data:
        if self.private_key:
            return keys.private(host, self.private_key, self.private_key_passphrase).public_key()
        if self.public_key or self.csr:
            return keys.public(host, self.public_key or self.csr)
        raise Error("there is no key to certify", hint="give private_key, public_key or csr")

    def refuse_another_key(self, host: Host, own: Data) -> None:
        """A certificate that signs itself is of the signer's key, whichever other has been asked for."""
        asked = self.private_key or self.public_key or self.csr
        if asked and asked != self.signing_private_key and not keys.same(self.key_to_certify(host), own):
            hint = "give the CA's certificate, or use one key for both to have it sign itself"
            raise Error("there is no signing_cert, and the key to certify is not signing_private_key", hint=hint)


def _request(host: None, request: Request) -> Request:
    return request


class Draft(NamedTuple):
    """All of a certificate but its signature, and what is decided when it is signed."""

    request: Request
    subject: x509.Name
    parties: Parties
    extensions: list[Extension]
    signer: keys.Private | None  # None if a ca_server has it

    def issuer(self) -> x509.Name:
        return self.parties.issuer.subject if self.parties.issuer else self.subject

    def changes(self, old: x509.Certificate) -> Report:
        """Return what makes a certificate other than this."""
        request, key = self.request, self.parties.issuer_key
        found = signed_changes(old, request.digest, key, self.extensions)
        if request.serial_number is not None and serial(request.serial_number) != old.serial_number:
            found["serial_number"] = request.serial_number
        if not keys.same(old.public_key(), self.parties.subject_key):
            found["private_key"] = True
        if not keys.has_signed(key, old) and (self.parties.issuer or "private_key" not in found):
            found["signing_private_key"] = True
        for word, before, after in (("subject", old.subject, self.subject), ("issuer", old.issuer, self.issuer())):
            if before != after:
                found[f"{word}_name"] = after.rfc4514_string()
        for word, time in (("not_before", old.not_valid_before_utc), ("not_after", old.not_valid_after_utc)):
            if (wanted := getattr(request, word)) and moment(wanted) != time:
                found[word] = shown_time(moment(wanted))
        return found

    def period(self) -> tuple[datetime, datetime]:
        request = self.request
        days = 365 if request.days_valid is None else request.days_valid
        start = moment(request.not_before) if request.not_before else now()
        return start, moment(request.not_after) if request.not_after else now() + timedelta(days)

    def unsigned(self) -> x509.CertificateBuilder:
        number = self.request.serial_number
        with refusals("the certificate"):
            start, end = self.period()
            builder = x509.CertificateBuilder(extensions=list(self.extensions))
            builder = builder.subject_name(self.subject).issuer_name(self.issuer()).public_key(self.parties.subject_key)
            builder = builder.serial_number(x509.random_serial_number() if number is None else serial(number))
            return builder.not_valid_before(start).not_valid_after(end)

    def sign(self, host: Host) -> x509.Certificate:
        assert self.signer
        request, builder = self.request, self.unsigned()
        with refusals("the certificate"):
            certificate = builder.sign(self.signer, keys.digest(request.digest or "sha256", self.signer))
        if request.copypath:
            common = self.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME) if request.prepend_cn else []
            parts = [re.sub(r"[^\w.*@ -]", "_", str(each.value)) for each in common[:1]]
            path = os.path.join(request.copypath, "-".join([*parts, f"{certificate.serial_number:x}.crt"]))
            write_output(host, path, bundles.as_text(certificate).encode(), private=True)
        return certificate


def signed_changes(old: Data, digest: str | None, key: keys.Public, wanted: list[Extension]) -> Report:
    """Compare what certificates, signing requests and revocation lists all have."""
    found: Report = {}
    new, present = keys.digest(digest or "sha256", key), old.signature_hash_algorithm
    if new and present and new.name != present.name:
        found["digest"] = digest or "sha256"
    if changed := details.extension_changes(old.extensions, wanted):
        found["extensions"] = changed
    return found


def draft(host: Host, request: Request, authority: Authority = Authority()) -> Draft:  # noqa: B008
    policy = authority.policy(host, "x509")
    if authority.ca_server:
        request = _outgoing(host, request)
    request = request.under(host, policy) if policy else request
    request = request._replace(digest=request.digest or request.algorithm)
    issuer = bundles.certificate(host, request.signing_cert) if request.signing_cert else None
    if authority.ca_server:
        signer, issuer_key = None, keys.public(host, policy["signing_public_key"])
    else:
        signer = signing_key(host, request.signing_private_key, request.signing_private_key_passphrase, issuer)
        issuer_key = signer.public_key()
    if not issuer:
        request.refuse_another_key(host, issuer_key)
    parties = Parties(request.key_to_certify(host) if issuer else issuer_key, issuer_key, issuer)
    wanted = extensions.build(request.extensions.given(), parties)
    if request.csr:
        csr = bundles.csr(host, request.csr)
        if not csr.is_signature_valid:
            raise Error("the signing request's signature is not valid")
        wanted += [each for each in csr.extensions if each.oid not in {ours.oid for ours in wanted}]
    keys.digest(request.digest or "sha256")
    found = Draft(request, request.names.name(), parties, wanted, signer)
    if authority.ca_server:
        _refuse_new_authority(found, policy)
    return found


def signing_key(host: Host, reference: Data, passphrase: str | None, issuer: x509.Certificate | None) -> keys.Private:
    if not reference:
        raise Error("there is no signing_private_key", hint="give one, or a signing_policy that has one")
    key = keys.private(host, reference, passphrase)
    if issuer and not keys.same(key.public_key(), issuer.public_key()):
        raise Error("signing_private_key is not the key of signing_cert")
    return key


def issue(host: Host, request: Request, authority: Authority, drafted: Draft) -> x509.Certificate:
    if not authority.ca_server:
        return drafted.sign(host)
    issued = bundles.certificate(host, authority.ask(host, "x509", policies.flattened(_outgoing(host, request))))
    if not keys.same(issued.public_key(), drafted.parties.subject_key):
        raise Error(f"the ca_server {authority.ca_server} has certified another key")
    return issued


def _outgoing(host: Host, request: Request) -> Request:
    """Return what is sent to a ca_server: no private key, and no path."""
    for key in filter(lambda key: getattr(request, key), _SIGNERS_OWN):
        host.warn(f"{key} is not sent to a ca_server, whose signing policy decides it")
    asked = {key: it for key, it in policies.flattened(request).items() if key not in _SIGNERS_OWN + _HOLDERS_OWN}
    asked["public_key"] = keys.public_pem(request.key_to_certify(host))
    if request.csr:
        asked["csr"] = bundles.as_text(bundles.csr(host, request.csr))
    sent: Request = policies.grouped(_request, asked, "the request")
    return sent


def public_policy(host: Host, policy: Arguments) -> Arguments:
    """Return what a requester needs in order to tell whether its certificate is still right."""
    issuer = _issuer(host, policy)
    shown = {key: value for key, value in policy.items() if key not in (*_SIGNERS_OWN, *_HOLDERS_OWN, "minions")}
    return {
        **shown,
        "signing_cert": bundles.as_text(issuer),
        "signing_public_key": keys.public_pem(issuer.public_key()),
    }


def sign_for_peer(host: Host, policy: Arguments, asked: Data) -> str:
    """Sign what another minion asks for. It names no file of this host."""
    request: Request = policies.grouped(_request, asked, "the request")
    for key in filter(lambda key: getattr(request, key), _SIGNERS_OWN + _HOLDERS_OWN):
        raise Error(f"a request cannot have {key}")
    for key in ("public_key", "csr"):
        if (text := getattr(request, key)) and not str(text).startswith("-----BEGIN "):
            raise Error(f"{key} must be PEM text")
    _issuer(host, policy)
    drafted = draft(host, request.under(host, policy))
    _refuse_new_authority(drafted, policy)
    return bundles.as_text(drafted.sign(host))


def _issuer(host: Host, policy: Arguments) -> x509.Certificate:
    if not policy.get("signing_cert"):
        raise Error("the signing policy has no signing_cert")
    return bundles.certificate(host, policy["signing_cert"])


def _refuse_new_authority(drafted: Draft, policy: Arguments) -> None:
    """A minion that got a CA's certificate could go round every policy."""
    constraints = extensions.value_of(drafted, x509.BasicConstraints)
    if constraints and constraints.ca and not policy.get("basicConstraints"):
        raise Error("a CA certificate is issued only by a signing policy that has those basicConstraints itself")


class CsrDraft(NamedTuple):
    key: keys.Private
    subject: x509.Name
    extensions: list[Extension]
    digest: str

    @classmethod
    def of(cls, key: keys.Private, subject: Subject, given: Mapping[str, Data], digest: str) -> CsrDraft:
        allowed = [name for name in Extensions._fields if name not in extensions.NOT_OF_REQUESTS]
        keys.digest(digest)
        return cls(key, subject.name(), extensions.build(given, Parties(key.public_key()), allowed), digest)

    def changes(self, old: x509.CertificateSigningRequest) -> Report:
        found = signed_changes(old, self.digest, self.key.public_key(), self.extensions)
        if not keys.same(old.public_key(), self.key.public_key()):
            found["private_key"] = True
        if old.subject != self.subject:
            found["subject_name"] = self.subject.rfc4514_string()
        return found

    def sign(self) -> x509.CertificateSigningRequest:
        with refusals("the signing request"):
            builder = x509.CertificateSigningRequestBuilder(self.subject, list(self.extensions))
            return builder.sign(self.key, keys.digest(self.digest, self.key))
