"""The server's certificate: the configured one, or else its own, which the fleet's CA has signed."""

from __future__ import annotations

import datetime
import ipaddress
import os
import socket
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from natron.errors import Error
from natron.fleet import stored
from natron.fleet.daemon import log
from natron.fleet.master import identity
from natron.fleet.transports import API_NAME, fingerprint
from natron.web.settings import Http

_PEM = serialization.Encoding.PEM
_VALID_FOR = datetime.timedelta(days=825)  # the longest that Apple's systems take
_RENEWED_BEFORE = datetime.timedelta(days=30)


def context(http: Http, folder: str, master_folder: str) -> tuple[ssl.SSLContext, bytes]:
    """Return also the last certificate of the chain, which is the one to pin."""
    if not http.ssl_crt and (http.ssl_key or http.ssl_chain):
        raise Error("rest_cherrypy has no ssl_crt to go with its ssl_key or ssl_chain")
    certificate, key = (http.ssl_crt, http.ssl_key or http.ssl_crt) if http.ssl_crt else _own(folder, master_folder)
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with tempfile.NamedTemporaryFile(dir=folder) as chain:  # OpenSSL wants them in one file
        chain.write(b"\n".join(Path(path).read_bytes() for path in (certificate, http.ssl_chain) if path))
        chain.flush()
        try:
            server.load_cert_chain(chain.name, key, password="")
        except OSError as error:
            hint = "both must be PEM files, and the key must have no passphrase"
            raise Error(f"cannot use {certificate} with the key {key}: {error.strerror}", hint=hint) from None
        authority = x509.load_pem_x509_certificates(Path(chain.name).read_bytes())[-1].public_bytes(_PEM)
    if not http.ssl_crt:
        log.info(
            "rest_cherrypy has no ssl_crt, so clients must trust %s, or pin %s",
            certificate,
            fingerprint(authority.decode()),
        )
    return server, authority


def _own(folder: str, master_folder: str) -> tuple[str, str]:
    path, key_path = (os.path.join(folder, name) for name in ("api.crt", "api.key"))
    now = datetime.datetime.now(datetime.timezone.utc)
    try:
        certificate = x509.load_pem_x509_certificate(Path(path).read_bytes())
    except (FileNotFoundError, ValueError):
        certificate = None
    if not certificate or certificate.not_valid_after_utc < now + _RENEWED_BEFORE:
        key = ec.generate_private_key(ec.SECP256R1())
        secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        stored.write_bytes(key_path, secret)
        stored.write_bytes(path, _certified(key, now, stored.read(os.path.join(master_folder, identity.FILE))))
    return path, key_path


def _certified(key: ec.EllipticCurvePrivateKey, now: datetime.datetime, secrets: Mapping[str, str] | None) -> bytes:
    """Before the master's first start there is no CA, and the certificate is self-signed."""
    name = issuer = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "natron api")])
    signer, authority = key, b""
    if secrets:
        issuer = x509.load_pem_x509_certificate(authority := secrets["authority"].encode()).subject
        signer = cast(
            "ec.EllipticCurvePrivateKey", serialization.load_pem_private_key(secrets["authority_key"].encode(), None)
        )
    hosts = sorted({API_NAME, "localhost", socket.gethostname(), socket.getfqdn()})
    names: list[x509.GeneralName] = [x509.DNSName(host) for host in hosts if host.isascii()]
    names += [x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", "::1")]
    since = now - datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number(), since, since + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .sign(signer, hashes.SHA256())
    )
    return certificate.public_bytes(_PEM) + authority
