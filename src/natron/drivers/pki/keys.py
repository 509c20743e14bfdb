"""Make, read and encode private and public keys, and check signatures."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple, Union

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat, pkcs12

from natron.drivers.pki import INSTALL, pem
from natron.drivers.pki.values import one_of, refusals
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

Private = Union[rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey, ed25519.Ed25519PrivateKey, ed448.Ed448PrivateKey]
Public = Union[rsa.RSAPublicKey, ec.EllipticCurvePublicKey, ed25519.Ed25519PublicKey, ed448.Ed448PublicKey]

_ALGORITHMS = {
    "rsa": (rsa.RSAPrivateKey, rsa.RSAPublicKey),
    "ec": (ec.EllipticCurvePrivateKey, ec.EllipticCurvePublicKey),
    "ed25519": (ed25519.Ed25519PrivateKey, ed25519.Ed25519PublicKey),
    "ed448": (ed448.Ed448PrivateKey, ed448.Ed448PublicKey),
}
_CURVES = {"256": ec.SECP256R1(), "384": ec.SECP384R1(), "521": ec.SECP521R1()}
_DIGESTS = "sha1 sha224 sha256 sha384 sha512 sha512_224 sha512_256 sha3_224 sha3_256 sha3_384 sha3_512".split()
ENCODINGS = {"pem": "pem", "der": "der", "pkcs12": "pkcs12"}
_SMALLEST_RSA = 2048


class Locked(Error):
    """The passphrase is wrong, or there is none."""


class Stored(NamedTuple):
    key: Private
    encoding: str  # pem, der, pkcs12 or openssh
    encrypted: bool


class Kind(NamedTuple):
    """What key to make.

    algo: rsa, ec, ed25519 or, except for OpenSSH, ed448.
    keysize: The bits of an RSA key, or 256, 384 or 521 for ec. A new key has 2048 (for OpenSSH 3072) or 256.
    """

    algo: str = "rsa"
    keysize: int | None = None

    def complete(self, rsa_bits: int = _SMALLEST_RSA) -> Kind:
        algo = one_of("a key algorithm", self.algo, {name: name for name in _ALGORITHMS})
        size = {"rsa": self.keysize or rsa_bits, "ec": self.keysize or 256}.get(algo)
        if algo == "ec":
            one_of("the size of a curve", size, _CURVES)
        return Kind(algo, size)

    def refuse_weak(self) -> None:
        if self.algo == "rsa" and (self.keysize or 0) < _SMALLEST_RSA:
            raise Error(f"an RSA key of {self.keysize} bits is too weak", hint=f"use {_SMALLEST_RSA} or more")

    def generate(self) -> Private:
        kind = self.complete()
        kind.refuse_weak()
        if kind.algo == "rsa":
            return rsa.generate_private_key(65537, kind.keysize or _SMALLEST_RSA)
        if kind.algo == "ec":
            return ec.generate_private_key(_CURVES[str(kind.keysize)])
        return ed25519.Ed25519PrivateKey.generate() if kind.algo == "ed25519" else ed448.Ed448PrivateKey.generate()


def kind_of(key: object) -> Kind:
    algo = next((name for name, classes in _ALGORITHMS.items() if isinstance(key, classes)), "unknown")
    return Kind(algo, getattr(key, "key_size", None))


def supported(key: Data) -> Data:
    if kind_of(key).algo == "unknown":
        raise Error("only RSA, EC, Ed25519 and Ed448 keys are supported")
    return key


def private(host: Host, reference: Data, passphrase: str | None = None) -> Private:
    return stored(pem.contents(host, reference), passphrase, pem.named(host, reference)).key


def stored(data: bytes, passphrase: str | None, what: str) -> Stored:
    """Read a private key in any encoding. A passphrase that it does not need does no harm."""
    texts = pem.of_kind(data, "PRIVATE KEY")
    text = texts[0] if texts else b""
    encodings = ["openssh"] if b"BEGIN OPENSSH" in text else ["pem"] if text else ["der", "pkcs12"]
    locked = is_pkcs12(data)
    for password in dict.fromkeys([None, passphrase.encode() if passphrase else None]):
        for encoding in encodings:
            try:
                if key := _load(encoding, text or data, password):
                    return Stored(supported(key), encoding, password is not None)
            except UnsupportedAlgorithm as error:
                raise Error(f"{what} cannot be read: {error}", hint=INSTALL) from None
            except (TypeError, ValueError) as error:
                locked |= not password and (isinstance(error, TypeError) or "password-protected" in str(error))
    if locked:
        raise Locked(
            f"{what} is encrypted, and {'the passphrase is wrong' if passphrase else 'there is no passphrase'}"
        )
    raise Error(f"{what} holds no private key")


def _load(encoding: str, data: bytes, password: bytes | None) -> object:
    if encoding == "pkcs12":
        return pkcs12.load_key_and_certificates(data, password)[0] if is_pkcs12(data) else None
    if encoding == "openssh":
        return serialization.load_ssh_private_key(data, password)
    return (serialization.load_pem_private_key if encoding == "pem" else serialization.load_der_private_key)(
        data, password
    )


def is_pkcs12(data: bytes) -> bool:
    """It is a sequence that begins with the version, 3."""
    return data[:1] == b"\x30" and b"\x02\x01\x03\x30" in data[2:9]


def encoded(key: Private, encoding: str, passphrase: str | None = None, *, legacy: bool = False) -> bytes:
    if encoding == "pkcs12":
        return pkcs12.serialize_key_and_certificates(None, key, None, None, encryption(passphrase, legacy=legacy))
    form = PrivateFormat.OpenSSH if encoding == "openssh" else PrivateFormat.PKCS8
    try:
        return key.private_bytes(Encoding.DER if encoding == "der" else Encoding.PEM, form, encryption(passphrase))
    except UnsupportedAlgorithm as error:
        raise Error(f"the key cannot be encrypted: {error}", hint=INSTALL) from None


def encryption(passphrase: str | None, *, legacy: bool = False) -> serialization.KeySerializationEncryption:
    if not passphrase:
        return serialization.NoEncryption()
    if not legacy:
        return serialization.BestAvailableEncryption(passphrase.encode())
    builder = PrivateFormat.PKCS12.encryption_builder().kdf_rounds(50000).hmac_hash(hashes.SHA1())
    return builder.key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC).build(passphrase.encode())


def public(host: Host, reference: Data, passphrase: str | None = None) -> Public:
    """Return the public key of a public key, certificate, private key or signing request."""
    data, what = pem.contents(host, reference), pem.named(host, reference)
    texts = [block.text.encode() for block in pem.blocks(data)]
    loaders = (serialization.load_pem_public_key, x509.load_pem_x509_certificate, x509.load_pem_x509_csr)
    binary = (serialization.load_der_public_key, x509.load_der_x509_certificate, x509.load_der_x509_csr)
    attempts: list[tuple[Data, bytes]] = [(load, text) for text in texts for load in loaders]
    attempts += [
        (load, data.removeprefix(b"\xef\xbb\xbf").strip()) for load in [serialization.load_ssh_public_identity]
    ]
    for load, text in [*attempts, *((load, data) for load in binary)]:
        with suppress(ValueError, UnsupportedAlgorithm):
            found = load(text)
            key: Public = supported(found.public_key() if hasattr(found, "public_key") else found)
            return key
    try:
        return stored(data, passphrase, what).key.public_key()
    except Locked:
        raise
    except Error:
        raise Error(f"{what} holds no key, certificate or signing request") from None


def public_pem(key: Data) -> str:
    return str(key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode())


def same(one: Data, other: Data) -> bool:
    return public_pem(one) == public_pem(other)


def digest(name: str, key: object = None) -> Data:
    """Return the hash to sign with. Edwards curves have their own."""
    found = getattr(hashes, one_of("a digest", name, {each: each.upper() for each in _DIGESTS}))()
    return None if kind_of(key).algo.startswith("ed") else found


def has_signed(key: Public, signed: x509.Certificate | x509.CertificateRevocationList) -> bool:
    body = signed.tbs_certificate_bytes if isinstance(signed, x509.Certificate) else signed.tbs_certlist_bytes
    algorithm: Data = signed.signature_hash_algorithm
    scheme: Data = getattr(signed, "signature_algorithm_parameters", None)
    with refusals("the signature"), suppress(InvalidSignature, TypeError):  # the second: of another kind of key
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(signed.signature, body, scheme or padding.PKCS1v15(), algorithm)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            if not algorithm:
                return False
            key.verify(signed.signature, body, ec.ECDSA(algorithm))
        else:
            key.verify(signed.signature, body)
        return True
    return False
