"""Make and encode keys and certificates."""

from __future__ import annotations

from typing import NamedTuple

from natron.drivers.files.private import write_output
from natron.drivers.pki import bundles, certificates, crls, keys, pem, policies
from natron.drivers.pki.bundles import Packing
from natron.drivers.pki.certificates import CsrDraft, Request
from natron.drivers.pki.crls import Request as CrlRequest
from natron.drivers.pki.extensions import Extensions
from natron.drivers.pki.keys import Kind
from natron.drivers.pki.names import Subject
from natron.drivers.pki.policies import Authority
from natron.drivers.pki.values import one_of
from natron.host import Host
from natron.util.data import Data


class Output(NamedTuple):
    """Where the result goes.

    path: Write it to this file, and do not return it.
    raw: Return bytes, in place of PEM text or base64.
    """

    path: str | None = None
    raw: bool = False

    def deliver(self, host: Host, data: bytes, what: str, *, private: bool = False) -> str | bytes:
        if not self.path:
            return _returned(host, data, raw=self.raw, private=private)
        if data.startswith(b"-----"):
            return write_pem(host, data, self.path)
        write_output(host, self.path, data, private=private)
        return f"{what} written to {self.path}"


def _returned(host: Host, data: bytes, *, raw: bool, private: bool) -> str | bytes:
    value = pem.returned(data, raw=raw)
    if data.startswith(b"-----"):  # only a key in PEM is known by its form
        host.secrets.learn(value)
    elif private:
        host.secrets.add(value)
    return value


def create_private_key(
    host: Host,
    kind: Kind,
    passphrase: str | None = None,
    encoding: str = "pem",
    pkcs12_encryption_compat: bool = False,
    output: Output = Output(),  # noqa: B008
) -> str | bytes:
    """Make a private key. Its file is closed to others.

    encoding: pem, der or pkcs12.
    Example: algo=ec keysize=384 path=/etc/pki/www.key
    """
    encoding = one_of("an encoding of keys", encoding, keys.ENCODINGS)
    data = keys.encoded(kind.generate(), encoding, passphrase, legacy=pkcs12_encryption_compat)
    return output.deliver(host, data, "Private key", private=True)


def create_certificate(
    host: Host, authority: Authority, packing: Packing, *, output: Output, overwrite: bool = True, request: Request
) -> str | bytes:
    """Issue a certificate.

    Example: signing_private_key=/etc/pki/ca.key signing_cert=/etc/pki/ca.crt csr=/etc/pki/www.csr CN=www
    """
    if output.path and not overwrite and host.files.exists(output.path):
        return f"The file at {output.path} exists and overwrite was set to false"
    chain = packing.chain(host)
    key = request.holders_key(host) if packing.encoding == "pkcs12" else None
    issued = certificates.issue(host, request, authority, certificates.draft(host, request, authority))
    return output.deliver(host, packing.pack(issued, chain, key), "Certificate", private=bool(key))


def create_csr(
    host: Host,
    private_key: Data,
    private_key_passphrase: str | None = None,
    digest: str = "sha256",
    encoding: str = "pem",
    *,
    output: Output,
    subject: Subject,
    extensions: Extensions,
) -> str | bytes:
    """Make a certificate signing request.

    Example: /etc/pki/www.key CN=www.example.com
    """
    draft = CsrDraft.of(keys.private(host, private_key, private_key_passphrase), subject, extensions.given(), digest)
    return output.deliver(host, draft.sign().public_bytes(bundles.pem_or_der(encoding)), "CSR")


def create_crl(host: Host, request: CrlRequest, output: Output) -> str | bytes:
    """Make a certificate revocation list.

    Example: /etc/pki/ca.key '[{serial_number: "0A:1B"}]' signing_cert=/etc/pki/ca.crt
    """
    return output.deliver(
        host, crls.draft(host, request).sign().public_bytes(bundles.pem_or_der(request.encoding)), "CRL"
    )


def encode_certificate(
    host: Host,
    certificate: Data,
    packing: Packing,
    *,
    private_key: Data = None,
    private_key_passphrase: str | None = None,
    raw: bool = False,
) -> str | bytes:
    """Return a certificate in another encoding, or with its chain.

    Example: /etc/pki/www.crt pem /etc/pki/ca.crt
    """
    key = keys.private(host, private_key, private_key_passphrase) if private_key else None
    packed = packing.pack(bundles.certificate(host, certificate), packing.chain(host), key)
    return _returned(host, packed, raw=raw, private=bool(key))


def encode_crl(host: Host, crl: Data, encoding: str = "pem", raw: bool = False) -> str | bytes:
    """Return a revocation list as pem or der.

    Example: /etc/pki/ca.crl der
    """
    return pem.returned(bundles.crl(host, crl).public_bytes(bundles.pem_or_der(encoding)), raw=raw)


def encode_csr(host: Host, csr: Data, encoding: str = "pem", raw: bool = False) -> str | bytes:
    """Return a signing request as pem or der.

    Example: /etc/pki/www.csr der
    """
    return pem.returned(bundles.csr(host, csr).public_bytes(bundles.pem_or_der(encoding)), raw=raw)


def encode_private_key(
    host: Host,
    private_key: Data,
    encoding: str = "pem",
    passphrase: str | None = None,
    private_key_passphrase: str | None = None,
    pkcs12_encryption_compat: bool = False,
    raw: bool = False,
) -> str | bytes:
    """Return a private key as pem, der or pkcs12.

    passphrase: For the result.
    private_key_passphrase: Of the given key.
    Example: /etc/pki/www.key der
    """
    key = keys.private(host, private_key, private_key_passphrase)
    encoding = one_of("an encoding of keys", encoding, keys.ENCODINGS)
    data = keys.encoded(key, encoding, passphrase, legacy=pkcs12_encryption_compat)
    return _returned(host, data, raw=raw, private=True)


def write_pem(host: Host, text: Data, path: str, overwrite: bool = True, pem_type: str | None = None) -> str:
    """Write PEM text with its lines put right, to a file that is closed to others.

    overwrite: False keeps the private key and the DH parameters that the file has.
    pem_type: Take the first entry of this type, such as CERTIFICATE.
    Example: /srv/pki/ca.crt path=/etc/pki/ca.crt
    """
    new = pem.entry(host, text, pem_type).encode()
    old = None if overwrite else host.files.blob(path)
    kept = pem.companions(old.read()) if old and not pem.companions(new) else b""
    is_new = not host.files.exists(path)
    write_output(host, path, kept + new, private=is_new or b"PRIVATE KEY" in kept + new)
    return f"PEM written to {path}"


def get_signing_policy(host: Host, signing_policy: str, ca_server: str | None = None) -> dict[str, Data]:
    """Return a signing policy. That of a ca_server comes without its secrets.

    Example: www
    """
    if ca_server:
        return Authority(ca_server, signing_policy).policy(host, "x509")
    return policies.local(host, "x509", signing_policy)


def sign_remote_certificate(
    host: Host, signing_policy: str, kwargs: Data, get_signing_policy_only: bool = False
) -> dict[str, Data]:
    """Answer another minion's request for a certificate, with `data` and `errors`.

    kwargs: Arguments of `x509.create_certificate`, with `public_key` or `csr` as PEM text.
    Example: www '{}' get_signing_policy_only=True
    """
    if get_signing_policy_only:
        return policies.answer(host, "x509", signing_policy, lambda it: certificates.public_policy(host, it))
    return policies.answer(host, "x509", signing_policy, lambda it: certificates.sign_for_peer(host, it, kwargs))
