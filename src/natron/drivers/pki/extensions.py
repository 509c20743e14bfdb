"""Read X.509 extensions, written in OpenSSL's syntax or as lists and mappings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from cryptography import x509
from cryptography.x509.oid import AuthorityInformationAccessOID

from natron.arguments.values import flag, whole
from natron.drivers.pki import names
from natron.drivers.pki.values import moment, one_of, refusals
from natron.errors import Error
from natron.util.data import Data, as_list

Extension = x509.Extension[x509.ExtensionType]
Items = list[Data]  # each is text such as `CA:true`, or a mapping

USAGES = {
    "digitalSignature": "digital_signature",
    "nonRepudiation": "content_commitment",
    "keyEncipherment": "key_encipherment",
    "dataEncipherment": "data_encipherment",
    "keyAgreement": "key_agreement",
    "keyCertSign": "key_cert_sign",
    "cRLSign": "crl_sign",
    "encipherOnly": "encipher_only",
    "decipherOnly": "decipher_only",
}
PURPOSES = {
    "serverAuth": "1.3.6.1.5.5.7.3.1",
    "clientAuth": "1.3.6.1.5.5.7.3.2",
    "codeSigning": "1.3.6.1.5.5.7.3.3",
    "emailProtection": "1.3.6.1.5.5.7.3.4",
    "timeStamping": "1.3.6.1.5.5.7.3.8",
    "OCSPSigning": "1.3.6.1.5.5.7.3.9",
    "ipsecIKE": "1.3.6.1.5.5.7.3.17",
    "pkInitKDC": "1.3.6.1.5.2.3.5",
    "msSmartcardLogin": "1.3.6.1.4.1.311.20.2.2",
    "msCodeInd": "1.3.6.1.4.1.311.2.1.21",
    "msCodeCom": "1.3.6.1.4.1.311.2.1.22",
    "msCTLSign": "1.3.6.1.4.1.311.10.3.1",
    "msEFS": "1.3.6.1.4.1.311.10.3.4",
}
ACCESS_METHODS = {"OCSP": AuthorityInformationAccessOID.OCSP, "caIssuers": AuthorityInformationAccessOID.CA_ISSUERS}
_REASONS = {reason.value: reason for reason in x509.ReasonFlags}
OF_CRLS = (
    *("authorityKeyIdentifier", "authorityInfoAccess", "issuerAltName", "issuingDistributionPoint"),
    *("cRLNumber", "deltaCRLIndicator", "freshestCRL"),
)
OF_CRL_ENTRIES = ("certificateIssuer", "CRLReason", "invalidityDate")
NOT_OF_REQUESTS = ("authorityInfoAccess", "authorityKeyIdentifier", "issuerAltName", "crlDistributionPoints")


class Extensions(NamedTuple):
    """A certificate's extensions.

    basicConstraints: As in OpenSSL, such as `critical, CA:true, pathlen:1`, or a mapping. So are those below.
    subjectKeyIdentifier: `hash`, or hexadecimal digits.
    authorityKeyIdentifier: `keyid` and `issuer`, each with an optional `:always`.
    subjectAltName: Names such as `DNS:example.com`, of the kinds DNS, IP, email, URI, RID and dirName.
    issuerAltName: The same, or `issuer:copy`.
    """

    basicConstraints: Data = None
    keyUsage: Data = None
    extendedKeyUsage: Data = None
    subjectKeyIdentifier: Data = None
    authorityKeyIdentifier: Data = None
    issuerAltName: Data = None
    authorityInfoAccess: Data = None
    subjectAltName: Data = None
    crlDistributionPoints: Data = None
    certificatePolicies: Data = None
    policyConstraints: Data = None
    inhibitAnyPolicy: Data = None
    nameConstraints: Data = None
    noCheck: Data | None = False
    tlsfeature: Data = None

    def given(self) -> dict[str, Data]:
        return {key: value for key, value in zip(self._fields, self) if value is not self._field_defaults[key]}


class Parties(NamedTuple):
    """What some extensions are computed from."""

    subject_key: Data = None
    issuer_key: Data = None
    issuer: x509.Certificate | None = None  # None where it signs itself


def build(given: Data, parties: Parties, allowed: Iterable[str] = Extensions._fields) -> list[Extension]:
    if not isinstance(given or {}, Mapping):
        raise Error("extensions must be a mapping")
    found = []
    for word, value in (given or {}).items():
        name = one_of("an extension that can be given here", word, {each: each for each in allowed})
        with refusals(name):
            critical, items = _items(value)
            if not items and name != "noCheck":
                raise Error("it is empty")
            built = _DERIVED[name](items, parties) if name in _DERIVED else _PLAIN[name](items)
        found.append(x509.Extension(built.oid, critical, built))
    return found


def value_of(holder: Data, kind: type[x509.ExtensionType]) -> Data:
    held = () if holder is None else holder.extensions  # an empty CRL is false
    return next((each.value for each in held if isinstance(each.value, kind)), None)


def _items(value: Data) -> tuple[bool, Items]:
    """Return whether an extension is critical, and the rest of it."""
    if isinstance(value, Mapping):
        return flag(value.get("critical")), [{key: each} for key, each in value.items() if key != "critical"]
    if isinstance(value, str):
        value = [part.strip() for part in re.sub(r"^\s*critical\s", "critical,", value).split(",") if part.strip()]
    marks = "critical", {"critical": True}
    rest = [item for item in as_list(value) if item not in (*marks, {"critical": False})]
    return any(item in marks for item in as_list(value)), rest


def _pairs(items: Items, separator: str = ":") -> list[tuple[str, Data]]:
    pairs: list[tuple[str, Data]] = []
    for item in items:
        key, _, value = str(item).partition(separator)
        pairs += item.items() if isinstance(item, Mapping) else [(key.strip(), value.strip())]
    return pairs


def _settings(items: Items, known: str) -> dict[str, Data]:
    words = {word: word for word in known.split()}
    return {one_of("one of its parts", key, words): value for key, value in _pairs(items)}


def _only(items: Items) -> Data:
    if len(items) != 1:
        raise Error("it takes one value")
    return items[0].get("value") if isinstance(items[0], Mapping) else items[0]


def _optional_number(value: Data) -> int | None:
    return None if value is None else whole(value)


def _names(value: Data) -> list[x509.GeneralName]:
    return [names.general(item) for item in _items(value)[1]] if value else []


def _basic_constraints(items: Items) -> x509.ExtensionType:
    given = _settings(items, "ca pathlen")
    return x509.BasicConstraints(flag(given.get("ca")), _optional_number(given.get("pathlen")))


def _key_usage(items: Items) -> x509.ExtensionType:
    chosen = {one_of("a usage", word, USAGES) for word, value in _pairs(items) if value == "" or flag(value)}
    return x509.KeyUsage(**{usage: usage in chosen for usage in USAGES.values()})


def _oid(word: object, known: Mapping[str, str], what: str) -> x509.ObjectIdentifier:
    return x509.ObjectIdentifier(str(word) if str(word)[:1].isdigit() else one_of(what, word, known))


def _subject_key(items: Items, parties: Parties) -> x509.ExtensionType:
    if (value := _only(items)) == "hash":
        return x509.SubjectKeyIdentifier.from_public_key(parties.subject_key)
    return x509.SubjectKeyIdentifier(bytes.fromhex(str(value).replace(":", "")))


def _authority_key(items: Items, parties: Parties) -> x509.ExtensionType:
    given, issuer = _settings(items, "keyid issuer"), parties.issuer
    key = None
    if "keyid" in given:
        own = value_of(issuer, x509.SubjectKeyIdentifier) or x509.SubjectKeyIdentifier.from_public_key(
            parties.issuer_key
        )
        key = own.digest
    if given.get("issuer") != "always" and key:
        return x509.AuthorityKeyIdentifier(key, None, None)
    if issuer:
        return x509.AuthorityKeyIdentifier(key, [x509.DirectoryName(issuer.issuer)], issuer.serial_number)
    raise Error("there is no signing_cert to take the issuer from", hint="write keyid, or keyid:always,issuer")


def _issuer_names(items: Items, parties: Parties) -> x509.ExtensionType:
    found = []
    for item in items:
        if item not in ("issuer:copy", {"issuer": "copy"}):
            found.append(names.general(item))
        elif copied := value_of(parties.issuer, x509.SubjectAlternativeName):
            found += copied
        else:
            raise Error("the signing certificate has no subjectAltName to copy")
    return x509.IssuerAlternativeName(found)


def _access(items: Items) -> x509.ExtensionType:
    methods = {word: oid.dotted_string for word, oid in ACCESS_METHODS.items()}
    return x509.AuthorityInformationAccess(
        x509.AccessDescription(_oid(method, methods, "an access method"), names.general(place))
        for method, place in _pairs(items, ";")
    )


def _point_name(given: Mapping[str, Data]) -> tuple[Data, Data]:
    relative = given.get("relativename")
    return _names(given.get("fullname")) or None, names.distinguished(relative).rdns[0] if relative else None


def _reasons(value: Data) -> frozenset[x509.ReasonFlags] | None:
    return frozenset(one_of("a reason", word, _REASONS) for word in _items(value)[1]) if value else None


def _points(items: Items) -> list[x509.DistributionPoint]:
    known = "fullname relativename crlissuer reasons"
    points = []
    for item in items:
        is_full = isinstance(item, Mapping) and any(str(key).lower() in known.split() for key in item)
        given = _settings([item], known) if is_full else {"fullname": [item]}
        issuers = _names(given.get("crlissuer")) or None
        points.append(x509.DistributionPoint(*_point_name(given), _reasons(given.get("reasons")), issuers))
    return points


def _issuing_point(items: Items) -> x509.ExtensionType:
    given = _settings(items, "fullname relativename onlysomereasons onlyuser onlyCA onlyAA indirectCRL")
    user, ca, indirect, attribute = (flag(given.get(key)) for key in ("onlyuser", "onlyCA", "indirectCRL", "onlyAA"))
    reasons = _reasons(given.get("onlysomereasons"))
    return x509.IssuingDistributionPoint(*_point_name(given), user, ca, reasons, indirect, attribute)


def _policies(items: Items) -> x509.ExtensionType:
    def qualifier(value: Data) -> str | x509.UserNotice:
        if not isinstance(value, Mapping):
            return str(value)
        given = _settings([value], "organization noticeNumbers text")
        numbers = list(map(whole, as_list(given.get("noticeNumbers") or [])))
        reference = x509.NoticeReference(given.get("organization"), numbers) if given.keys() - {"text"} else None
        return x509.UserNotice(reference, given.get("text"))

    return x509.CertificatePolicies(
        x509.PolicyInformation(x509.ObjectIdentifier(str(oid)), list(map(qualifier, as_list(value))) if value else None)
        for oid, value in _pairs(items)
    )


def _policy_constraints(items: Items) -> x509.ExtensionType:
    words = "requireExplicitPolicy inhibitPolicyMapping"
    return x509.PolicyConstraints(*map(_optional_number, map(_settings(items, words).get, words.split())))


def _name_constraints(items: Items) -> x509.ExtensionType:
    permitted: list[x509.GeneralName] = []
    excluded: list[x509.GeneralName] = []
    for word, value in _pairs(items, ";"):
        subtrees = one_of("a kind of constraint", word, {"permitted": permitted, "excluded": excluded})
        subtrees += [names.general(each, constraint=True) for each in as_list(value)]
    return x509.NameConstraints(permitted or None, excluded or None)


def _features(items: Items) -> x509.ExtensionType:
    known = {word: each for each in x509.TLSFeatureType for word in (each.name, str(each.value))}
    return x509.TLSFeature(one_of("a TLS feature", item, known) for item in items)


_DERIVED: dict[str, Callable[[Items, Parties], x509.ExtensionType]] = {
    "subjectKeyIdentifier": _subject_key,
    "authorityKeyIdentifier": _authority_key,
    "issuerAltName": _issuer_names,
}
_PLAIN: dict[str, Callable[[Items], x509.ExtensionType]] = {
    "basicConstraints": _basic_constraints,
    "keyUsage": _key_usage,
    "extendedKeyUsage": lambda items: x509.ExtendedKeyUsage(_oid(item, PURPOSES, "a purpose") for item in items),
    "authorityInfoAccess": _access,
    "subjectAltName": lambda items: x509.SubjectAlternativeName(_names(items)),
    "crlDistributionPoints": lambda items: x509.CRLDistributionPoints(_points(items)),
    "certificatePolicies": _policies,
    "policyConstraints": _policy_constraints,
    "inhibitAnyPolicy": lambda items: x509.InhibitAnyPolicy(whole(_only(items))),
    "nameConstraints": _name_constraints,
    "noCheck": lambda items: x509.OCSPNoCheck(),
    "tlsfeature": _features,
    "issuingDistributionPoint": _issuing_point,
    "cRLNumber": lambda items: x509.CRLNumber(whole(_only(items))),
    "deltaCRLIndicator": lambda items: x509.DeltaCRLIndicator(whole(_only(items))),
    "freshestCRL": lambda items: x509.FreshestCRL(_points(items)),
    "certificateIssuer": lambda items: x509.CertificateIssuer(_names(items)),
    "CRLReason": lambda items: x509.CRLReason(one_of("a reason", _only(items), _REASONS)),
    "invalidityDate": lambda items: x509.InvalidityDate(moment(_only(items)).replace(tzinfo=None)),
}
