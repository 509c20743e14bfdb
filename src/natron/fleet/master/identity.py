"""Keep the secrets that every master of one fleet shares. They are all that a master owns."""

from __future__ import annotations

import datetime
import hashlib
import hmac
import ipaddress
import os
import time
from collections.abc import Sequence
from typing import TypedDict, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from natron.fleet import stored, wire
from natron.fleet.bus import BROKER_NAME
from natron.fleet.keys import Keypair, Seal

FILE = "secrets.json"
_PEM = serialization.Encoding.PEM
_VALID_FOR = datetime.timedelta(days=100 * 365)  # minions pin the CA, so an expiry would only ever be an outage


class SecretsFile(TypedDict):
    created: int
    root: str  # all other secrets of the broker and the store derive from it
    keys: list[str]  # the master's, from the first to the current one
    authority: str
    authority_key: str


class Identity:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, FILE)
        fields = cast("SecretsFile | None", stored.read(self._path))
        if fields is None:
            stored.write(self._path, fields := _new())
        self.fields = fields
        self.created = fields["created"]
        self.authority = fields["authority"]
        self.store_seal = Seal(self.derive("store"))
        self._load_keys()

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(bytes.fromhex(self.fields["root"]), purpose.encode(), hashlib.sha256)

    def adopt(self, lineage: list[str]) -> bool:
        """Take on the keys of a rotation, and tell whether they are news."""
        if len(lineage) <= len(self.fields["keys"]):
            return False
        self.fields["keys"] = lineage
        stored.write(self._path, self.fields)
        self._load_keys()
        return True

    def certify(self, hosts: Sequence[str] = ()) -> tuple[bytes, bytes]:
        """Return a certificate and its key for a broker. Only the nodes of a cluster need their `hosts` in it."""
        key = ec.generate_private_key(ec.SECP256R1())
        authority = serialization.load_pem_private_key(self.fields["authority_key"].encode(), None)
        assert isinstance(authority, ec.EllipticCurvePrivateKey)
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        certificate = (
            _certificate(BROKER_NAME, key, authority)
            .add_extension(x509.SubjectAlternativeName(list(map(_general_name, [BROKER_NAME, *hosts]))), critical=False)
            .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
            .sign(authority, hashes.SHA256())
        )
        return certificate.public_bytes(_PEM), private_pem(key)

    def _load_keys(self) -> None:
        lineage = [Keypair(bytes.fromhex(secret)) for secret in self.fields["keys"]]
        self.keys = lineage[-1]
        endorsed = [wire.Endorsed(str(lineage[0].public))]
        for older, newer in zip(lineage, lineage[1:]):
            endorsed.append(wire.Endorsed(str(newer.public), older.sign("successor", str(newer.public).encode())))
        signature = self.keys.sign("authority", self.authority.encode())
        self.introduction = wire.encode(wire.Introduction(endorsed, self.authority, signature))


def _new() -> SecretsFile:
    key = ec.generate_private_key(ec.SECP256R1())
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    authority = (
        _certificate("natron fleet", key, key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .sign(key, hashes.SHA256())
    )
    return {
        "created": int(time.time()),
        "root": os.urandom(32).hex(),
        "keys": [Keypair().secret.hex()],
        "authority": authority.public_bytes(_PEM).decode(),
        "authority_key": private_pem(key).decode(),
    }


def _certificate(
    name: str, key: ec.EllipticCurvePrivateKey, issuer: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    subject, issued_by = (x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, n)]) for n in (name, "natron fleet"))
    long_ago = datetime.datetime(1970, 1, 2)  # a machine that has just booted may not know the date yet
    until = datetime.datetime.now() + _VALID_FOR
    return (
        x509.CertificateBuilder(issued_by, subject, key.public_key(), x509.random_serial_number(), long_ago, until)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.public_key()), critical=False)
    )


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
