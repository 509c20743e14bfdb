"""Read and check a certificate."""

from __future__ import annotations

from cryptography import x509

from natron.drivers.pki import bundles, details, extensions, keys, names
from natron.drivers.pki.values import now
from natron.functions.tls.places import Ca
from natron.host import Host
from natron.util.data import Data

_ATTRIBUTES = {"emailAddress" if word == "MAIL" else word: oid for word, oid in names.ATTRIBUTES.items()}
_IN_OPENSSL = {
    "digitalSignature": "Digital Signature",
    "nonRepudiation": "Non Repudiation",
    "keyEncipherment": "Key Encipherment",
    "dataEncipherment": "Data Encipherment",
    "keyAgreement": "Key Agreement",
    "keyCertSign": "Certificate Sign",
    "cRLSign": "CRL Sign",
    "encipherOnly": "Encipher Only",
    "decipherOnly": "Decipher Only",
    "serverAuth": "TLS Web Server Authentication",
    "clientAuth": "TLS Web Client Authentication",
    "codeSigning": "Code Signing",
    "emailProtection": "E-mail Protection",
    "timeStamping": "Time Stamping",
    "OCSPSigning": "OCSP Signing",
}


def cert_info(host: Host, cert: Data, digest: str = "sha256") -> dict[str, Data]:
    """Return a certificate's details, with its times in seconds since 1970.

    digest: For the fingerprint.
    Example: /etc/pki/www.crt
    """
    found = bundles.certificate(host, cert)
    described = details.of_extensions(found.extensions)
    alternatives = extensions.value_of(found, x509.SubjectAlternativeName) or ()
    hosts = [str(each.value) for each in alternatives if isinstance(each, (x509.DNSName, x509.IPAddress))]
    return {
        "fingerprint": details.fingerprint(found, digest),
        "subject": names.as_mapping(found.subject, _ATTRIBUTES),
        "issuer": names.as_mapping(found.issuer, _ATTRIBUTES),
        "serial_number": found.serial_number,
        "not_before": int(found.not_valid_before_utc.timestamp()),
        "not_after": int(found.not_valid_after_utc.timestamp()),
        "extensions": {name: _as_text(name, parts) for name, parts in described.items()},
        **({"subject_alt_names": hosts} if alternatives else {}),
        "signature_algorithm": details.oid_name(found.signature_algorithm_oid),
    }


def _as_text(name: str, parts: dict[str, Data]) -> str:
    if name == "basicConstraints":
        return f"CA:{parts['ca']}".upper() + ("" if parts["pathlen"] is None else f", pathlen:{parts['pathlen']}")
    if name == "keyUsage":
        return ", ".join(text for word, text in _IN_OPENSSL.items() if parts.get(word))
    if isinstance(value := parts.get("value"), list):
        return ", ".join(_IN_OPENSSL.get(str(each), str(each)) for each in value)
    return str(value or "\n".join(f"{key}:{each}" for key, each in parts.items() if each and key != "critical"))


def get_expiration_date(host: Host, cert: Data, date_format: str = "%Y-%m-%d") -> str:
    """Return when a certificate expires, in UTC.

    Example: /etc/pki/www.crt
    """
    return bundles.certificate(host, cert).not_valid_after_utc.strftime(date_format)


def validate(host: Host, cert: Data, ca_name: str, crl_file: str) -> dict[str, Data]:
    """Tell whether a certificate is `valid`: issued by a CA, current, and not in its current revocation list.

    Example: /etc/pki/www.crt site /etc/pki/site/crl.pem
    """
    found, crl = bundles.certificate(host, cert), bundles.crl(host, crl_file)
    ca = bundles.certificate(host, f"{Ca.at(host, ca_name, None).stem}.crt")
    key = keys.supported(ca.public_key())
    faults = {
        "certificate signature failure": found.issuer != ca.subject or not keys.has_signed(key, found),
        "certificate is not yet valid": now() < max(found.not_valid_before_utc, ca.not_valid_before_utc),
        "certificate has expired": now() > min(found.not_valid_after_utc, ca.not_valid_after_utc),
        "CRL signature failure": crl.issuer != ca.subject or not keys.has_signed(key, crl),
        "CRL has expired": now() > (crl.next_update_utc or now()),
        "certificate revoked": any(entry.serial_number == found.serial_number for entry in crl),
    }
    fault = next((text for text, applies in faults.items() if applies), None)
    return {"valid": False, "error": fault} if fault else {"valid": True}
