"""Read and encode certificates with their chains, signing requests and revocation lists."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7, pkcs12

from natron.drivers.pki import keys, pem
from natron.drivers.pki.values import one_of, refusals
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

T = TypeVar("T")
_ENCODINGS = ("pem", "der", "pkcs7_pem", "pkcs7_der", "pkcs12")


class Bundle(NamedTuple):
    certificate: x509.Certificate
    chain: Sequence[x509.Certificate] = ()
    encoding: str = "pem"
    key: Data = None  # only PKCS #12 has these three
    friendly_name: str | None = None
    encrypted: bool = False


class Packing(NamedTuple):
    """How a certificate is encoded.

    encoding: pem, der, pkcs7_pem, pkcs7_der or pkcs12, which holds `private_key` too.
    append_certs: The certificates of its chain.
    pkcs12_encryption_compat: Use the weak encryption that systems older than OpenSSL 3 need.
    """

    encoding: str = "pem"
    append_certs: list[str] | None = None
    pkcs12_passphrase: str | None = None
    pkcs12_encryption_compat: bool = False
    pkcs12_friendlyname: str | None = None

    def chain(self, host: Host) -> list[x509.Certificate]:
        """Check the arguments, and return what is to be appended."""
        if self.encoding not in _ENCODINGS:
            raise Error(f"{self.encoding} is not an encoding of certificates", hint=f"use {', '.join(_ENCODINGS)}")
        if self.encoding == "der" and self.append_certs:
            raise Error("the encoding der holds one certificate, so none can be appended")
        bundles = [bundle(host, each) for each in self.append_certs or ()]
        return [each for found in bundles for each in (found.certificate, *found.chain)]

    def pack(self, certificate: x509.Certificate, chain: list[x509.Certificate], key: keys.Private | None) -> bytes:
        if self.encoding == "pkcs12":
            name = self.pkcs12_friendlyname.encode() if self.pkcs12_friendlyname else None
            lock = keys.encryption(self.pkcs12_passphrase, legacy=self.pkcs12_encryption_compat)
            with refusals("pkcs12"):
                return pkcs12.serialize_key_and_certificates(name, key, certificate, chain, lock)
        form = Encoding.DER if self.encoding.endswith("der") else Encoding.PEM
        if self.encoding.startswith("pkcs7"):
            return pkcs7.serialize_certificates([certificate, *chain], form)
        return b"".join(each.public_bytes(form) for each in (certificate, *chain))


def certificate(host: Host, reference: Data) -> x509.Certificate:
    return reference if isinstance(reference, x509.Certificate) else bundle(host, reference).certificate


def bundle(host: Host, reference: Data, passphrase: str | None = None) -> Bundle:
    data = pem.contents(host, reference)
    with suppress(ValueError):
        if texts := pem.of_kind(data, "CERTIFICATE"):
            first, *chain = map(x509.load_pem_x509_certificate, texts)
            return Bundle(first, chain)
        return Bundle(x509.load_der_x509_certificate(data), encoding="der")
    if keys.is_pkcs12(data):
        return _pkcs12(data, passphrase, pem.named(host, reference))
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of files in BER
        if texts := pem.of_kind(data, "PKCS7"):
            return _unordered(pkcs7.load_pem_pkcs7_certificates(texts[0]), "pkcs7_pem")
        return _unordered(pkcs7.load_der_pkcs7_certificates(data), "pkcs7_der")
    raise Error(f"{pem.named(host, reference)} holds no certificate")


def _pkcs12(data: bytes, passphrase: str | None, what: str) -> Bundle:
    for password in (None, passphrase.encode() if passphrase else None):
        with suppress(ValueError):
            found = pkcs12.load_pkcs12(data, password)
            if not (held := [*filter(None, [found.cert]), *found.additional_certs]):
                raise Error(f"{what} holds no certificate")
            first, *chain = (each.certificate for each in held)
            name = held[0].friendly_name
            return Bundle(first, chain, "pkcs12", found.key, name.decode() if name else None, bool(password))
    raise keys.Locked(f"{what} is encrypted, and the passphrase does not open it")


def _unordered(held: list[x509.Certificate], encoding: str) -> Bundle:
    """PKCS #7 keeps a set. The certificate itself is the one that has issued none of the others."""
    first, *chain = sorted(held, key=lambda one: any(each.issuer == one.subject for each in held if each != one))
    return Bundle(first, chain, encoding)


def csr(host: Host, reference: Data) -> x509.CertificateSigningRequest:
    return _single(host, reference, "CERTIFICATE REQUEST", x509.load_pem_x509_csr, x509.load_der_x509_csr)


def crl(host: Host, reference: Data) -> x509.CertificateRevocationList:
    return _single(host, reference, "X509 CRL", x509.load_pem_x509_crl, x509.load_der_x509_crl)


def _single(host: Host, reference: Data, kind: str, text: Callable[[bytes], T], binary: Callable[[bytes], T]) -> T:
    data = pem.contents(host, reference)
    with suppress(ValueError):
        return text(texts[0]) if (texts := pem.of_kind(data, kind)) else binary(data)
    raise Error(f"{pem.named(host, reference)} holds no {'CRL' if 'CRL' in kind else 'signing request'}")


def pem_or_der(encoding: str) -> Encoding:
    return one_of("an encoding for this", encoding, {"pem": Encoding.PEM, "der": Encoding.DER})


def as_text(item: x509.Certificate | x509.CertificateSigningRequest) -> str:
    return item.public_bytes(Encoding.PEM).decode()
