"""OpenSSH keys and certificates. They need `natron[crypto]`."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta

from natron.drivers.files.paths import AbsPath
from natron.drivers.pki import keys, openssh, policies
from natron.drivers.pki.keys import Kind
from natron.drivers.pki.openssh import Request
from natron.drivers.pki.policies import Authority
from natron.drivers.pki.values import is_due
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan, Report
from natron.states.x509.placement import Placement, Renewal, Rotation, plan_private_key, refuse_key
from natron.util.data import Data

__all__ = ["certificate_managed", "private_key_managed", "public_key_managed"]


def private_key_managed(
    host: Host, name: AbsPath, *, kind: Kind, passphrase: str | None = None, rotation: Rotation, placement: Placement
) -> Plan:
    """Keep a private key in OpenSSH's format, with the mode 0400 by default. Another algorithm or size means a new key.

    Example: {name: /etc/ssh/ca, algo: ed25519}
    """
    return plan_private_key(
        host, name, kind, openssh.kind_for_openssh(kind), passphrase, "openssh", rotation, placement
    )


def public_key_managed(
    host: Host, name: AbsPath, *, public_key_source: Data, passphrase: str | None = None, placement: Placement
) -> Plan:
    """Keep the public key of a private key or certificate in a file.

    Example: {name: /etc/ssh/ca.pub, public_key_source: /etc/ssh/ca}
    """

    def decide(data: bytes | None) -> Renewal:
        refuse_key(name, data)
        line = openssh.line(keys.public(host, public_key_source, passphrase)).encode()
        return Renewal({} if (data or b"").split()[:2] == line.split() else {"updated": name}, lambda: line + b"\n")

    return placement.plan(host, name, "public key", decide)


def certificate_managed(
    host: Host,
    name: AbsPath,
    *,
    ttl_remaining: Data = None,
    authority: Authority,
    backend: str = "ssh_pki",
    backend_args: Data = None,
    request: Request,
    placement: Placement,
) -> Plan:
    """Keep a certificate as declared, and renew it before it expires.

    ttl_remaining: Renew it this long before its end. By default 7d for a host and 1h for a user, or a third of a life
        that is no longer.
    backend: Another module that has `create_certificate` and `get_signing_policy`. They get `backend_args` too.
    Example: {name: /etc/ssh/host-cert.pub, ca_server: ca, signing_policy: hosts, public_key: /etc/ssh/host.pub}
    """
    margin = None if ttl_remaining is None else openssh.duration(ttl_remaining)

    def of_backend(function: str, **arguments: Data) -> Data:
        return host.functions[f"{backend}.{function}"](**authority._asdict(), **(backend_args or {}), **arguments)

    def decide(data: bytes | None) -> Renewal:
        refuse_key(name, data)
        is_ours = backend == "ssh_pki"
        draft = openssh.draft(
            host, request, authority.policy(host, backend) if is_ours else of_backend("get_signing_policy")
        )
        draft.unsigned()  # so that a dry run finds what would be refused
        changes: Report = {"replaced": name}
        with suppress(Error):
            changes = draft.changes(old := openssh.certificate(host, data or b""))
            default = timedelta(days=7) if draft.kind().name == "HOST" else timedelta(hours=1)
            if not draft.request.not_after and is_due(*openssh.period(old), margin, default):
                changes["expiration"] = True

        def make() -> bytes:
            if is_ours:
                return openssh.issue(host, request, authority, draft).public_bytes() + b"\n"
            return (
                openssh.certificate(
                    host, of_backend("create_certificate", **policies.flattened(request))
                ).public_bytes()
                + b"\n"
            )

        return Renewal(changes, make)

    return placement.plan(host, name, "certificate", decide)
