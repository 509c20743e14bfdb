"""Make a CA, and issue and revoke its certificates. What exists is left alone, unless `replace` is given."""

from __future__ import annotations

import os
import re
import time
from datetime import datetime
from typing import NamedTuple

from cryptography import x509

from natron.drivers.files.private import write_output
from natron.drivers.pki import bundles, certificates, crls, keys, names
from natron.drivers.pki.certificates import CsrDraft, Request
from natron.drivers.pki.extensions import Extensions
from natron.drivers.pki.values import colons, now
from natron.errors import Error
from natron.functions.tls.places import Ca
from natron.host import Host
from natron.util.data import Data

_OF_A_CA = Extensions(
    basicConstraints="critical, CA:true, pathlen:0",
    keyUsage="critical, keyCertSign, cRLSign",
    subjectKeyIdentifier="hash",
    authorityKeyIdentifier="keyid",
)
_USES = {
    "server": {"extendedKeyUsage": "serverAuth", "keyUsage": "digitalSignature, keyEncipherment"},
    "client": {"extendedKeyUsage": "clientAuth", "keyUsage": "nonRepudiation, digitalSignature, keyEncipherment"},
}


class Holder(NamedTuple):
    CN: str = "localhost"
    C: str | None = "US"
    ST: str | None = "Utah"
    L: str | None = "Salt Lake City"
    O: str | None = "SaltStack"  # noqa: E741
    OU: str | None = None
    emailAddress: str | None = None

    def subject(self) -> names.Subject:
        subject = names.Subject(self._asdict())
        subject.name()  # refused before any file is written
        return subject


def create_ca(
    host: Host,
    ca_name: str,
    bits: int = 2048,
    days: int = 365,
    holder: Holder = Holder(),  # noqa: B008
    fixmode: bool = False,
    cacert_path: str | None = None,
    ca_filename: str | None = None,
    digest: str = "sha256",
    replace: bool = False,
) -> str:
    """Make a CA. A key that it has already is used again.

    fixmode: Make a certificate for the key that is there, and fail if there is none.
    replace: Make a new key too. The old one is kept beside it.
    Example: site CN='Site CA' cacert_path=/etc/pki
    """
    ca = Ca.at(host, ca_name, cacert_path, ca_filename)
    if host.files.exists(f"{ca.stem}.crt") and not (replace or fixmode):
        return f'Certificate for CA named "{ca_name}" already exists'
    if fixmode and not host.files.exists(f"{ca.stem}.key"):
        raise Error(f"{ca.stem}.key does not exist")
    subject = holder.subject()
    _key(host, ca.stem, bits, new=replace and not fixmode)
    _issue(host, ca, ca.stem, Request(subject, _OF_A_CA, f"{ca.stem}.key", days_valid=days, digest=digest))
    return f'Created Private Key: "{ca.stem}.key" Created CA "{ca_name}": "{ca.stem}.crt"'


def maybe_fix_ssl_version(
    host: Host, ca_name: str, cacert_path: str | None = None, ca_filename: str | None = None
) -> None:
    """Sign a CA's certificate anew, with the same name and end, if it is not of X.509 version 3.

    Example: site
    """
    ca = Ca.at(host, ca_name, cacert_path, ca_filename)
    if (old := bundles.certificate(host, f"{ca.stem}.crt")).version is not x509.Version.v3:
        subject = names.Subject(old.subject.rfc4514_string())
        _issue(host, ca, ca.stem, Request(subject, _OF_A_CA, f"{ca.stem}.key", not_after=str(old.not_valid_after_utc)))


def get_extensions(host: Host, cert_type: str) -> dict[str, dict[str, Data]]:
    """Return the extensions for a type's requests and certificates. The pillar's `tls.extensions` replaces ours.

    Example: server
    """
    given = host.pillar.get("tls.extensions") or {}
    common = given.get("common") or {
        "csr": {"basicConstraints": "CA:FALSE"},
        "cert": {"authorityKeyIdentifier": "keyid,issuer:always", "subjectKeyIdentifier": "hash"},
    }
    if cert_type not in (*given, *_USES, "common"):
        raise Error(f"there is no cert_type {cert_type}", hint="use server or client, or define it in tls.extensions")
    own = given.get(cert_type) or {"csr": _USES.get(cert_type)}
    return {use: {**(common.get(use) or {}), **(own.get(use) or {})} for use in ("csr", "cert")}


def create_csr(
    host: Host,
    ca_name: str,
    bits: int = 2048,
    holder: Holder = Holder(),  # noqa: B008
    subjectAltName: list[str] | None = None,
    cacert_path: str | None = None,
    ca_filename: str | None = None,
    csr_path: str | None = None,
    csr_filename: str | None = None,
    digest: str = "sha256",
    type_ext: bool = False,
    cert_type: str = "server",
    replace: bool = False,
) -> str:
    """Make a key and a signing request in a CA's folder `certs`.

    type_ext: Add `_server` or `_client` to the names of the files.
    Example: site CN=www.example.com subjectAltName=DNS:www.example.com
    """
    ca = _existing(host, ca_name, cacert_path, ca_filename)
    stem = ca.issued(csr_filename or _stem(holder.CN, cert_type, type_ext), csr_path)
    if host.files.exists(f"{stem}.csr") and not replace:
        return f'Certificate Request "{stem}.csr" already exists'
    wanted = {
        **get_extensions(host, cert_type)["csr"],
        **({"subjectAltName": ",".join(subjectAltName)} if subjectAltName else {}),
    }
    subject = holder.subject()
    request = CsrDraft.of(_key(host, stem, bits, new=replace), subject, wanted, digest).sign()
    write_output(host, f"{stem}.csr", bundles.as_text(request).encode())
    return f'Created Private Key: "{stem}.key" Created CSR for "{os.path.basename(stem)}": "{stem}.csr"'


def create_self_signed_cert(
    host: Host,
    tls_dir: str = "tls",
    bits: int = 2048,
    days: int = 365,
    holder: Holder = Holder(),  # noqa: B008
    cacert_path: str | None = None,
    cert_filename: str | None = None,
    digest: str = "sha256",
    replace: bool = False,
) -> str:
    """Make a key and a certificate that signs itself, in `TLS_DIR/certs`.

    Example: CN=www.example.com cacert_path=/etc/pki
    """
    place = Ca.at(host, tls_dir, cacert_path, "none")
    stem = place.issued(cert_filename or holder.CN)
    if host.files.exists(f"{stem}.crt") and not replace:
        return f'Certificate "{os.path.basename(stem)}" already exists'
    subject = holder.subject()
    _key(host, stem, bits, new=replace)
    _issue(host, place, stem, Request(subject, Extensions(), f"{stem}.key", days_valid=days, digest=digest))
    return f'Created Private Key: "{stem}.key" Created Certificate: "{stem}.crt"'


def create_ca_signed_cert(
    host: Host,
    ca_name: str,
    CN: str,
    days: int = 365,
    cacert_path: str | None = None,
    ca_filename: str | None = None,
    cert_path: str | None = None,
    cert_filename: str | None = None,
    digest: str = "sha256",
    cert_type: str | None = None,
    type_ext: bool = False,
    replace: bool = False,
) -> str:
    """Sign the request that `tls.create_csr` has made.

    Example: site www.example.com
    """
    ca = _existing(host, ca_name, cacert_path, ca_filename)
    if type_ext and not cert_type:
        raise Error("type_ext needs a cert_type")
    stem, usual = (ca.issued(name or _stem(CN, cert_type, type_ext), cert_path) for name in (cert_filename, None))
    if host.files.exists(f"{stem}.crt") and not replace:
        return f'Certificate "{os.path.basename(stem)}" already exists'
    csr = f"{stem}.csr" if host.files.exists(f"{stem}.csr") else f"{usual}.csr"
    subject = names.Subject(bundles.csr(host, csr).subject.rfc4514_string())
    added = get_extensions(host, cert_type or "common")["cert"]
    for key in added.keys() - set(Extensions._fields):
        raise Error(f"tls.extensions has {key}, which is not an extension")
    request = Request(subject, Extensions(**added), f"{ca.stem}.key", None, f"{ca.stem}.crt", csr=csr)
    _issue(host, ca, stem, request._replace(days_valid=days, digest=digest))
    return f'Created Certificate for "{CN}": "{stem}.crt"'


def create_pkcs12(
    host: Host, ca_name: str, CN: str, passphrase: str = "", cacert_path: str | None = None, replace: bool = False
) -> str:
    """Pack a certificate with its key and its CA's certificate, in a file that is closed to others.

    Example: site www.example.com
    """
    ca = _existing(host, ca_name, cacert_path)
    stem = ca.issued(CN)
    if host.files.exists(f"{stem}.p12") and not replace:
        return f'Certificate "{CN}" already exists'
    packing = bundles.Packing("pkcs12", [f"{ca.stem}.crt"], passphrase)
    data = packing.pack(
        bundles.certificate(host, f"{stem}.crt"), packing.chain(host), keys.private(host, f"{stem}.key")
    )
    write_output(host, f"{stem}.p12", data, private=True)
    return f'Created PKCS#12 Certificate for "{CN}": "{stem}.p12"'


def create_empty_crl(
    host: Host,
    ca_name: str,
    cacert_path: str | None = None,
    ca_filename: str | None = None,
    crl_file: str | None = None,
    digest: str = "sha256",
) -> str:
    """Give a CA its first revocation list, by default `crl.pem`.

    Example: site
    """
    ca = _existing(host, ca_name, cacert_path, ca_filename)
    path = crl_file or os.path.join(ca.folder, "crl.pem")
    if host.files.exists(path):
        return f'CRL "{path}" already exists'
    _write_crl(host, ca, path, [], digest)
    return f'Created an empty CRL: "{path}"'


def revoke_cert(
    host: Host,
    ca_name: str,
    CN: str,
    cacert_path: str | None = None,
    ca_filename: str | None = None,
    cert_path: str | None = None,
    cert_filename: str | None = None,
    crl_file: str | None = None,
    digest: str = "sha256",
) -> str:
    """Mark a certificate as revoked in the index, and write the revocation list from that.

    Example: site www.example.com
    """
    ca = _existing(host, ca_name, cacert_path, ca_filename)
    path = f"{ca.issued(cert_filename or CN, cert_path)}.crt"
    certificate = bundles.certificate(host, path)
    if not keys.has_signed(keys.public(host, f"{ca.stem}.crt"), certificate):
        raise Error(f"{path} was not issued by {ca_name}")
    rows, own = _index(host, ca), _row(certificate)
    row = next((each for each in rows if int(each[3], 16) == certificate.serial_number), own)
    rows += [own] if row is own else []
    was_revoked = row[0] == "R"
    row[0], row[2] = "R", row[2] or _stamp(now())
    revoked = [{"serial_number": it[3], "revocation_date": _unstamp(it[2])} for it in rows if it[0] == "R"]
    _write_crl(host, ca, crl_file or os.path.join(ca.folder, "crl.pem"), revoked, digest)
    _write_index(host, ca, rows)
    outcome = f'"{path}" was already revoked' if was_revoked else f'Revoked Certificate: "{path}"'
    return f"{outcome}, serial number: {own[3]}"


def _existing(host: Host, name: str, cacert_path: str | None, filename: str | None = None) -> Ca:
    ca = Ca.at(host, name, cacert_path, filename)
    if not host.files.is_file(f"{ca.stem}.crt"):
        raise Error(f"there is no CA {name} at {ca.stem}.crt", hint="make it with tls.create_ca")
    return ca


def _stem(common_name: str, cert_type: str | None, type_ext: bool) -> str:
    return f"{common_name}_{cert_type}" if type_ext else common_name


def _key(host: Host, stem: str, bits: int, *, new: bool) -> keys.Private:
    path = f"{stem}.key"
    if (old := host.files.blob(path)) and not new:
        return keys.private(host, path)
    key = keys.Kind("rsa", bits).generate()
    host.files.make_folders(os.path.dirname(path))
    if old:
        write_output(host, f"{path}.{time.time_ns()}", old.read(), private=True)
    write_output(host, path, keys.encoded(key, "pem"), private=True)
    return key


def _issue(host: Host, ca: Ca, stem: str, request: Request) -> None:
    certificate = certificates.draft(host, request).sign(host)
    _write_index(host, ca, [*_index(host, ca), _row(certificate)])
    write_output(host, f"{stem}.crt", bundles.as_text(certificate).encode())


def _write_crl(host: Host, ca: Ca, path: str, revoked: list[dict[str, str]], digest: str) -> None:
    request = crls.Request(f"{ca.stem}.key", revoked, f"{ca.stem}.crt", digest=digest)
    write_output(host, path, crls.draft(host, request).sign().public_bytes(bundles.pem_or_der("pem")))


def _index(host: Host, ca: Ca) -> list[list[str]]:
    """Return the rows: status, expiry, revocation, serial number, file and subject."""
    path = os.path.join(ca.folder, "index.txt")
    rows = [line.split("\t") for line in (host.files.text(path) or "").splitlines() if line.strip()]
    if any(len(row) < 6 or not re.fullmatch("[0-9A-Fa-f]+", row[3]) for row in rows):
        raise Error(f"{path} is not an index of certificates")
    return rows


def _write_index(host: Host, ca: Ca, rows: list[list[str]]) -> None:
    text = "".join("\t".join(row) + "\n" for row in rows)
    write_output(host, os.path.join(ca.folder, "index.txt"), text.encode(errors="surrogateescape"))


def _row(certificate: x509.Certificate) -> list[str]:
    subject = "".join(
        f"/{key}={' '.join(value.split())}" for key, value in names.as_mapping(certificate.subject).items()
    )
    number = colons(certificate.serial_number).replace(":", "")
    return ["V", _stamp(certificate.not_valid_after_utc), "", number, "unknown", subject]


def _stamp(when: datetime) -> str:
    return when.strftime("%y%m%d%H%M%SZ" if when.year < 2050 else "%Y%m%d%H%M%SZ")


def _unstamp(field: str) -> str:
    stamp = field.partition(",")[0]  # a reason may follow
    return str(datetime.strptime(stamp, "%y%m%d%H%M%SZ" if len(stamp) == 13 else "%Y%m%d%H%M%SZ"))
