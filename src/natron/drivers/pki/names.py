"""Distinguished names, and general names such as DNS:example.com."""

from __future__ import annotations

import hashlib
import ipaddress
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.x509.oid import NameOID

from natron.drivers.pki.values import colons, one_of, refusals
from natron.errors import Error
from natron.util.data import Data, as_list

ATTRIBUTES = {  # in the order that a name has them
    "C": NameOID.COUNTRY_NAME,
    "ST": NameOID.STATE_OR_PROVINCE_NAME,
    "L": NameOID.LOCALITY_NAME,
    "STREET": NameOID.STREET_ADDRESS,
    "O": NameOID.ORGANIZATION_NAME,
    "OU": NameOID.ORGANIZATIONAL_UNIT_NAME,
    "CN": NameOID.COMMON_NAME,
    "MAIL": NameOID.EMAIL_ADDRESS,
    "SN": NameOID.SURNAME,
    "GN": NameOID.GIVEN_NAME,
    "UID": NameOID.USER_ID,
    "SERIALNUMBER": NameOID.SERIAL_NUMBER,
}
OLDER_WORDS = {
    "countryName": "C",
    "stateOrProvinceName": "ST",
    "localityName": "L",
    "streetAddress": "STREET",
    "organizationName": "O",
    "organizationalUnitName": "OU",
    "commonName": "CN",
    "Email": "MAIL",
    "emailAddress": "MAIL",
    "surname": "SN",
    "givenName": "GN",
    "serialNumber": "SERIALNUMBER",
}
_SPELLINGS = {**ATTRIBUTES, **{word: ATTRIBUTES[short] for word, short in OLDER_WORDS.items()}}


class Subject(NamedTuple):
    """Whom a certificate names.

    subject: The whole name: RFC 4514 text, a list of its parts, or a mapping. It takes the place of C, CN and so on.
    Email, emailAddress: Older words for MAIL. The other long names stand for short ones too.
    """

    subject: Data = None
    C: list[str] | None = None
    ST: list[str] | None = None
    L: list[str] | None = None
    STREET: list[str] | None = None
    O: list[str] | None = None  # noqa: E741
    OU: list[str] | None = None
    CN: list[str] | None = None
    MAIL: list[str] | None = None
    SN: list[str] | None = None
    GN: list[str] | None = None
    UID: list[str] | None = None
    SERIALNUMBER: list[str] | None = None
    countryName: list[str] | None = None
    stateOrProvinceName: list[str] | None = None
    localityName: list[str] | None = None
    streetAddress: list[str] | None = None
    organizationName: list[str] | None = None
    organizationalUnitName: list[str] | None = None
    commonName: list[str] | None = None
    Email: list[str] | None = None
    emailAddress: list[str] | None = None
    surname: list[str] | None = None
    givenName: list[str] | None = None
    serialNumber: list[str] | None = None

    def name(self) -> x509.Name:
        with refusals("the subject"):
            return distinguished(self.subject or {key: getattr(self, key) for key in _SPELLINGS})


def attribute(word: object) -> x509.ObjectIdentifier:
    return one_of("a part of a name", word, _SPELLINGS)


def distinguished(value: Data) -> x509.Name:
    if isinstance(value, Mapping):
        order = list(ATTRIBUTES.values())
        pairs = [(attribute(key), texts) for key, texts in value.items() if texts]
        pairs.sort(key=lambda pair: order.index(pair[0]))
        return x509.Name([x509.NameAttribute(oid, str(text)) for oid, texts in pairs for text in as_list(texts)])
    parts = [x509.Name.from_rfc4514_string(str(part), _SPELLINGS) for part in as_list(value)]
    return x509.Name([rdn for part in parts for rdn in part.rdns])


def as_mapping(name: x509.Name, words: Mapping[str, x509.ObjectIdentifier] = ATTRIBUTES) -> dict[str, Data]:
    return {word: found[0].value for word, oid in words.items() if (found := name.get_attributes_for_oid(oid))}


def openssl_hash(name: x509.Name) -> str:
    """Return the hash that OpenSSL's folders of certificates go by. It is taken of the name in canonical form."""

    def canonical(part: x509.NameAttribute[Data]) -> bytes:
        plain = x509.Name([x509.NameAttribute(part.oid, "aa")]).public_bytes()
        oid = plain[6 : 8 + plain[7]]  # past the three headers around it
        return _der(0x30, oid + _der(0x0C, b" ".join(str(part.value).encode().lower().split())))

    body = b"".join(_der(0x31, b"".join(sorted(map(canonical, rdn)))) for rdn in name.rdns)
    return colons(hashlib.sha1(body, usedforsecurity=False).digest()[3::-1])


def _der(tag: int, body: bytes) -> bytes:
    size = len(body).to_bytes((len(body).bit_length() + 7) // 8 or 1, "big")
    return bytes([tag, *[0x80 + len(size)] * (len(body) > 127)]) + size + body


def general(item: Data, *, constraint: bool = False) -> x509.GeneralName:
    """Read `KIND:value`, or a mapping with one key."""
    if isinstance(item, Mapping) and len(item) == 1:
        ((kind, value),) = item.items()
    elif isinstance(item, str) and ":" in item:
        kind, _, value = item.partition(":")
    else:
        raise Error(f"{item} does not say what kind of name it is", hint="write it like DNS:example.com")
    text = str(value).strip()
    kinds = {word: word for word in ("DNS", "IP", "email", "URI", "RID", "dirName")}
    kind = one_of("a kind of name", str(kind).partition(".")[0], {**kinds, "IP Address": "IP", "mail": "email"})
    if not text:
        raise Error(f"a name of the kind {kind} is empty")
    if kind == "DNS":
        return x509.DNSName(_in_ascii(text))
    if kind == "IP":
        return x509.IPAddress(ipaddress.ip_network(text) if constraint else ipaddress.ip_address(text))
    if kind == "email":
        user, at, domain = text.rpartition("@")
        return x509.RFC822Name(user + at + _in_ascii(domain))
    if kind == "URI":
        place = urlsplit(text).netloc
        return x509.UniformResourceIdentifier(text.replace(place, _in_ascii(place), 1))
    if kind == "RID":
        return x509.RegisteredID(x509.ObjectIdentifier(text))
    return x509.DirectoryName(distinguished(text if isinstance(value, str) else value))


def _in_ascii(domain: str) -> str:
    """IDNA 2008, which keeps ß; Python's own codec would name another domain."""
    from unicodedata import normalize

    labels = domain.split(".")
    return ".".join(
        label if label.isascii() else "xn--" + normalize("NFC", label.lower()).encode("punycode").decode()
        for label in labels
    )


def shown(name: x509.GeneralName) -> str:
    if isinstance(name, x509.IPAddress):
        return f"IP:{name.value.exploded}"
    if isinstance(name, x509.DirectoryName):
        return f"dirName:{name.value.rfc4514_string()}"
    if isinstance(name, x509.RegisteredID):
        return f"RID:{name.value.dotted_string}"
    if isinstance(name, x509.OtherName):
        return f"otherName:{name.type_id.dotted_string};{name.value.hex()}"
    kind = "DNS" if isinstance(name, x509.DNSName) else "mail" if isinstance(name, x509.RFC822Name) else "URI"
    return f"{kind}:{name.value}"
