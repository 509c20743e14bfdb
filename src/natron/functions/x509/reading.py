"""Read and check keys and certificates."""

from __future__ import annotations

import glob
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from natron.drivers.pki import bundles, details, keys, names, pem
from natron.drivers.pki.values import now
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def read_certificate(host: Host, certificate: Data) -> dict[str, Data]:
    """Return a certificate's details.

    Example: /etc/pki/www.crt
    """
    return details.of_certificate(bundles.certificate(host, certificate))


def read_certificates(host: Host, glob_path: str) -> dict[str, Data]:
    """Return the details of each certificate that a glob matches, by path.

    Example: '/etc/pki/*.crt'
    """
    return _each(host, glob_path, read_certificate)


def read_crl(host: Host, crl: Data) -> dict[str, Data]:
    """Return a revocation list's details.

    Example: /etc/pki/ca.crl
    """
    return details.of_crl(bundles.crl(host, crl))


def read_csr(host: Host, csr: Data) -> dict[str, Data]:
    """Return a signing request's details.

    Example: /etc/pki/www.csr
    """
    return details.of_csr(bundles.csr(host, csr))


def expires(host: Host, certificate: Data, days: float = 0) -> bool:
    """Tell whether a certificate has expired, or will within so many days.

    Example: /etc/pki/www.crt days=7
    """
    return bundles.certificate(host, certificate).not_valid_after_utc <= now() + timedelta(days)


def expired(host: Host, certificate: Data) -> dict[str, Data]:
    """Return a certificate's `path` and `cn`, and whether it has `expired`.

    Example: /etc/pki/www.crt
    """
    return {**_identity(host, certificate), "expired": expires(host, certificate)}


def will_expire(host: Host, certificate: Data, days: int) -> dict[str, Data]:
    """Return a certificate's `path` and `cn`, and whether it `will_expire` within so many days.

    Example: /etc/pki/www.crt 30
    """
    return {"check_days": days, **_identity(host, certificate), "will_expire": expires(host, certificate, days)}


def _identity(host: Host, certificate: Data) -> dict[str, Data]:
    common = names.as_mapping(bundles.certificate(host, certificate).subject).get("CN")
    return {
        key: value
        for key, value in {"path": pem.is_path(host, certificate) and certificate, "cn": common}.items()
        if value
    }


def get_pem_entry(host: Host, text: Data, pem_type: str | None = None) -> str:
    """Return PEM text with its lines put right.

    pem_type: Take the first entry of this type, such as CERTIFICATE.
    Example: /etc/pki/www.pem CERTIFICATE
    """
    return pem.entry(host, text, pem_type)


def get_pem_entries(host: Host, glob_path: str) -> dict[str, Data]:
    """Return the PEM text of each file that a glob matches, by path. Private keys are left out.

    Example: '/etc/pki/*.crt'
    """

    def public(host: Host, path: str) -> str:
        return "".join(it.text for it in pem.blocks(pem.contents(host, path)) if "PRIVATE" not in it.kind)

    return {path: text for path, text in _each(host, glob_path, public).items() if text}


def _each(host: Host, pattern: str, read: Callable[[Host, str], Data]) -> dict[str, Data]:
    found = {}
    for path in filter(host.files.is_file, sorted(glob.glob(pattern))):
        with suppress(Error):  # a file of another kind
            found[path] = read(host, path)
    return found


def get_private_key_size(host: Host, private_key: Data, passphrase: str | None = None) -> int | None:
    """Return the bits of an RSA or EC key.

    Example: /etc/pki/www.key
    """
    return keys.kind_of(keys.private(host, private_key, passphrase)).keysize


def get_public_key(host: Host, key: Data, passphrase: str | None = None) -> str:
    """Return the public key of a key, certificate or signing request, as PEM.

    Example: /etc/pki/www.key
    """
    return keys.public_pem(keys.public(host, key, passphrase))


def verify_private_key(host: Host, private_key: Data, public_key: Data, passphrase: str | None = None) -> bool:
    """Tell whether a private key belongs to a public key or certificate.

    Example: /etc/pki/www.key /etc/pki/www.crt
    """
    return keys.same(keys.private(host, private_key, passphrase).public_key(), keys.public(host, public_key))


def verify_signature(
    host: Host, certificate: Data, signing_pub_key: Data = None, signing_pub_key_passphrase: str | None = None
) -> bool:
    """Tell whether a key, or by default its own, has signed a certificate. Dates and chains are not checked.

    Example: /etc/pki/www.crt /etc/pki/ca.crt
    """
    signed = bundles.certificate(host, certificate)
    key = keys.public(host, signing_pub_key, signing_pub_key_passphrase) if signing_pub_key else signed.public_key()
    return keys.has_signed(keys.supported(key), signed)


def verify_crl(host: Host, crl: Data, cert: Data) -> bool:
    """Tell whether a certificate's key has signed a revocation list.

    Example: /etc/pki/ca.crl /etc/pki/ca.crt
    """
    return keys.has_signed(keys.public(host, cert), bundles.crl(host, crl))
