"""OpenSSH keys and certificates, each given as a path or as text. They need `natron[crypto]`."""

from __future__ import annotations

from natron.arguments import FlagOr
from natron.drivers.files.private import write_output
from natron.drivers.pki import keys, openssh, policies
from natron.drivers.pki.keys import Kind
from natron.drivers.pki.openssh import Request
from natron.drivers.pki.policies import Authority
from natron.drivers.pki.values import now
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = [
    "create_certificate",
    "create_private_key",
    "encode_private_key",
    "expires",
    "get_public_key",
    "get_signing_policy",
    "read_certificate",
    "sign_remote_certificate",
    "verify_signature",
]
PARTS = {"natron.functions.x509.reading": "get_private_key_size verify_private_key"}


def create_private_key(
    host: Host,
    kind: Kind,
    passphrase: str | None = None,
    path: str | None = None,
    pubkey_suffix: FlagOr = ".pub",
    overwrite: bool = False,
    raw: bool = False,
) -> Data:
    """Make a private key, and return it with its public key, or write both. Its file is closed to others.

    pubkey_suffix: What the public key's name adds to `path`; false for no such file.
    Example: algo=ed25519 path=/etc/ssh/ca
    """
    _refuse_existing(host, path, overwrite)
    key = openssh.kind_for_openssh(kind).generate()
    private, public = keys.encoded(key, "openssh", passphrase), openssh.line(key.public_key()).encode()
    if not path:
        host.secrets.learn(private)
        return {"private_key": private if raw else private.decode(), "public_key": public if raw else public.decode()}
    write_output(host, path, private, private=True)
    if pubkey_suffix:
        write_output(host, path + (".pub" if pubkey_suffix is True else pubkey_suffix), public + b"\n")
    return f"Private key written to {path}"


def create_certificate(
    host: Host,
    authority: Authority,
    path: str | None = None,
    overwrite: bool = False,
    raw: bool = False,
    *,
    request: Request,
) -> str | bytes:
    """Issue a certificate, and return it or write it to `path`.

    Example: signing_private_key=/etc/ssh/ca public_key=/home/ann/key.pub cert_type=user valid_principals=ann
    """
    _refuse_existing(host, path, overwrite)
    draft = openssh.draft(host, request, authority.policy(host, "ssh_pki"))
    data = openssh.issue(host, request, authority, draft).public_bytes()
    if not path:
        return data if raw else data.decode()
    write_output(host, path, data + b"\n")
    return f"Certificate written to {path}"


def _refuse_existing(host: Host, path: str | None, overwrite: bool) -> None:
    if path and not overwrite and host.files.exists(path):
        raise Error(f"{path} exists", hint="overwrite=True replaces it")


def encode_private_key(
    host: Host,
    private_key: Data,
    private_key_passphrase: str | None = None,
    passphrase: str | None = None,
    raw: bool = False,
) -> str | bytes:
    """Return a private key in OpenSSH's format.

    private_key_passphrase: Of the given key.
    passphrase: For the result.
    Example: /etc/ssh/ca
    """
    key = keys.private(host, private_key, private_key_passphrase)
    openssh.kind_for_openssh(keys.kind_of(key))
    data = keys.encoded(key, "openssh", passphrase)
    return data if raw else data.decode()


def expires(host: Host, certificate: Data, ttl: Data = 0) -> bool:
    """Tell whether a certificate has expired, or will within so many seconds or a time such as 12h.

    Example: /etc/ssh/host-cert.pub 7d
    """
    return openssh.period(openssh.certificate(host, certificate))[1] <= now() + openssh.duration(ttl)


def get_public_key(host: Host, key: Data, passphrase: str | None = None) -> str:
    """Return the public key of a key or certificate.

    Example: /etc/ssh/ca
    """
    return openssh.line(keys.public(host, key, passphrase))


def read_certificate(host: Host, certificate: Data) -> dict[str, Data]:
    """Return a certificate's details.

    Example: /etc/ssh/host-cert.pub
    """
    return openssh.details(openssh.certificate(host, certificate))


def verify_signature(
    host: Host, certificate: Data, signing_pub_key: Data, signing_pub_key_passphrase: str | None = None
) -> bool:
    """Tell whether a key has signed a certificate. Its dates are not checked.

    Example: /etc/ssh/host-cert.pub /etc/ssh/ca.pub
    """
    key = keys.public(host, signing_pub_key, signing_pub_key_passphrase)
    return openssh.has_signed(key, openssh.certificate(host, certificate))


def get_signing_policy(host: Host, signing_policy: str, ca_server: str | None = None) -> dict[str, Data]:
    """Return a signing policy. That of a ca_server comes without its secrets.

    Example: hosts
    """
    if ca_server:
        return Authority(ca_server, signing_policy).policy(host, "ssh_pki")
    return policies.local(host, "ssh_pki", signing_policy)


def sign_remote_certificate(
    host: Host, signing_policy: str, kwargs: Data, get_signing_policy_only: bool = False
) -> dict[str, Data]:
    """Answer another minion's request for a certificate, with `data` and `errors`.

    kwargs: Arguments of `ssh_pki.create_certificate`, with `public_key` as text.
    Example: hosts '{}' get_signing_policy_only=True
    """
    if get_signing_policy_only:
        return policies.answer(host, "ssh_pki", signing_policy, lambda it: openssh.public_policy(host, it))
    return policies.answer(host, "ssh_pki", signing_policy, lambda it: openssh.sign_for_peer(host, it, kwargs))
