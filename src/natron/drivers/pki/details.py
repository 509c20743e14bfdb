"""Describe certificates, signing requests and revocation lists as Salt's `read_*` functions do."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from natron.drivers.pki import keys, names
from natron.drivers.pki.extensions import ACCESS_METHODS, PURPOSES, USAGES, Extension
from natron.drivers.pki.values import colons, differences, shown_time
from natron.util.data import Data

Details = dict[str, Data]


def of_certificate(certificate: x509.Certificate) -> Details:
    return {
        "version": certificate.version.value + 1,
        **_of_key(certificate.public_key()),
        "serial_number": colons(certificate.serial_number),
        "fingerprints": {name: fingerprint(certificate, name) for name in ("sha1", "sha256", "md5")},
        **_of_name("subject", certificate.subject),
        **_of_name("issuer", certificate.issuer),
        "not_before": shown_time(certificate.not_valid_before_utc),
        "not_after": shown_time(certificate.not_valid_after_utc),
        "public_key": keys.public_pem(certificate.public_key()),
        "extensions": of_extensions(certificate.extensions),
        "signature_algorithm": oid_name(certificate.signature_algorithm_oid),
    }


def of_csr(request: x509.CertificateSigningRequest) -> Details:
    return {
        **_of_key(request.public_key()),
        **_of_name("subject", request.subject),
        "public_key_hash": colons(x509.SubjectKeyIdentifier.from_public_key(request.public_key()).digest),
        "extensions": of_extensions(request.extensions),
    }


def of_crl(crl: x509.CertificateRevocationList) -> Details:
    return {
        "issuer": names.as_mapping(crl.issuer),
        "last_update": shown_time(crl.last_update_utc),
        "next_update": crl.next_update_utc and shown_time(crl.next_update_utc),
        "revoked_certificates": {
            colons(entry.serial_number).replace(":", ""): {
                "revocation_date": shown_time(entry.revocation_date_utc),
                "extensions": of_extensions(entry.extensions),
            }
            for entry in crl
        },
        "extensions": of_extensions(crl.extensions),
        "signature_algorithm": oid_name(crl.signature_algorithm_oid),
    }


def of_extensions(extensions: Iterable[Extension]) -> dict[str, Details]:
    found = {}
    for each in extensions:
        name, describe = _KINDS.get(type(each.value), (each.oid.dotted_string, lambda it: colons(it.public_bytes())))
        value = describe(each.value)
        found[name] = {"critical": each.critical, **(value if isinstance(value, dict) else {"value": value})}
    return found


def extension_changes(old: Iterable[Extension], new: Iterable[Extension]) -> dict[str, list[str]]:
    before, after = ({oid_name(it.oid): (it.critical, it.value.public_bytes()) for it in side} for side in (old, new))
    return differences(before, after)


def fingerprint(certificate: x509.Certificate, digest: str) -> str:
    return colons(hashlib.new(digest, certificate.public_bytes(Encoding.DER), usedforsecurity=False).digest())


def oid_name(oid: x509.ObjectIdentifier) -> str:
    return oid.dotted_string if oid._name == "Unknown OID" else oid._name


def _of_key(key: object) -> Details:
    return {"key_size": keys.kind_of(key).keysize, "key_type": keys.kind_of(key).algo}


def _of_name(role: str, name: x509.Name) -> Details:
    return {
        role: names.as_mapping(name),
        f"{role}_hash": names.openssl_hash(name),
        f"{role}_str": name.rfc4514_string(),
    }


def _names(found: Iterable[x509.GeneralName] | None) -> list[str]:
    return list(map(names.shown, found or ()))


def _usages(usage: x509.KeyUsage) -> Details:
    readable = [word for word in USAGES if usage.key_agreement or not word.endswith("Only")]
    return {word: word in readable and getattr(usage, USAGES[word]) for word in sorted(USAGES)}


def _purposes(usage: x509.ExtendedKeyUsage) -> list[str]:
    words = {oid: word for word, oid in PURPOSES.items()}
    return [words.get(oid.dotted_string, oid.dotted_string) for oid in usage]


def _authority_key(it: x509.AuthorityKeyIdentifier) -> Details:
    serial = it.authority_cert_serial_number
    return {
        "keyid": it.key_identifier and colons(it.key_identifier),
        "issuer": _names(it.authority_cert_issuer) or None,
        "issuer_sn": None if serial is None else colons(serial),
    }


def _access(access: x509.AuthorityInformationAccess) -> list[Details]:
    words = {oid: word for word, oid in ACCESS_METHODS.items()}
    return [
        {words.get(it.access_method, it.access_method.dotted_string): names.shown(it.access_location).partition(":")[2]}
        for it in access
    ]


def _point(point: x509.DistributionPoint | x509.IssuingDistributionPoint) -> Details:
    relative = point.relative_name
    return {"fullname": _names(point.full_name), "relativename": relative.rfc4514_string() if relative else None}


def _reasons(reasons: Iterable[x509.ReasonFlags] | None) -> list[str]:
    return sorted(reason.value for reason in reasons or ())


def _points(points: Iterable[x509.DistributionPoint]) -> list[Details]:
    return [{"crlissuer": _names(it.crl_issuer), **_point(it), "reasons": _reasons(it.reasons)} for it in points]


def _issuing_point(point: x509.IssuingDistributionPoint) -> Details:
    return {
        **_point(point),
        "onlysomereasons": _reasons(point.only_some_reasons),
        "onlyuser": point.only_contains_user_certs,
        "onlyCA": point.only_contains_ca_certs,
        "onlyAA": point.only_contains_attribute_certs,
        "indirectCRL": point.indirect_crl,
    }


def _policies(policies: x509.CertificatePolicies) -> list[Details]:
    def qualifier(it: str | x509.UserNotice) -> Details:
        if isinstance(it, str):
            return {"practice_statement": it}
        notice = it.notice_reference
        cited = {"organization": notice.organization, "notice_numbers": notice.notice_numbers} if notice else {}
        return {**cited, "explicit_text": it.explicit_text}

    return [{it.policy_identifier.dotted_string: list(map(qualifier, it.policy_qualifiers or ()))} for it in policies]


_KINDS: dict[type, tuple[str, Callable[[Data], Data]]] = {
    x509.BasicConstraints: ("basicConstraints", lambda it: {"ca": it.ca, "pathlen": it.path_length}),
    x509.KeyUsage: ("keyUsage", _usages),
    x509.ExtendedKeyUsage: ("extendedKeyUsage", _purposes),
    x509.SubjectKeyIdentifier: ("subjectKeyIdentifier", lambda it: colons(it.digest)),
    x509.AuthorityKeyIdentifier: ("authorityKeyIdentifier", _authority_key),
    x509.IssuerAlternativeName: ("issuerAltName", _names),
    x509.AuthorityInformationAccess: ("authorityInfoAccess", _access),
    x509.SubjectAlternativeName: ("subjectAltName", _names),
    x509.CRLDistributionPoints: ("crlDistributionPoints", _points),
    x509.CertificatePolicies: ("certificatePolicies", _policies),
    x509.PolicyConstraints: (
        "policyConstraints",
        lambda it: {
            "inhibitPolicyMapping": it.inhibit_policy_mapping,
            "requireExplicitPolicy": it.require_explicit_policy,
        },
    ),
    x509.InhibitAnyPolicy: ("inhibitAnyPolicy", lambda it: it.skip_certs),
    x509.NameConstraints: (
        "nameConstraints",
        lambda it: {"excluded": _names(it.excluded_subtrees), "permitted": _names(it.permitted_subtrees)},
    ),
    x509.OCSPNoCheck: ("noCheck", lambda it: True),
    x509.TLSFeature: ("tlsfeature", lambda it: [feature.name for feature in it]),
    x509.IssuingDistributionPoint: ("issuingDistributionPoint", _issuing_point),
    x509.CRLNumber: ("cRLNumber", lambda it: it.crl_number),
    x509.DeltaCRLIndicator: ("deltaCRLIndicator", lambda it: it.crl_number),
    x509.FreshestCRL: ("freshestCRL", _points),
    x509.CertificateIssuer: ("certificateIssuer", _names),
    x509.CRLReason: ("CRLReason", lambda it: it.reason.value),
    x509.InvalidityDate: ("invalidityDate", lambda it: shown_time(it.invalidity_date)),
}
