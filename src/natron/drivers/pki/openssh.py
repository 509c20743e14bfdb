"""From a request for an OpenSSH certificate, through its signing policy, to the certificate."""

from __future__ import annotations

import base64
import hashlib
import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import SSHCertificate, SSHCertificateType

from natron.arguments.values import texts
from natron.drivers.files.private import write_output
from natron.drivers.pki import keys, pem, policies
from natron.drivers.pki.policies import Arguments, Authority
from natron.drivers.pki.values import colons, differences, moment, now, one_of, refusals, serial, shown_time
from natron.errors import Error
from natron.host import Host
from natron.plan import Diff, Report
from natron.util.data import Data

RSA_BITS = 3072
_TYPES = {"user": SSHCertificateType.USER, "host": SSHCertificateType.HOST}
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
_LAST_SECOND = 253402300799  # of the year 9999; "forever" is beyond it
_SIGNERS_OWN = ("signing_private_key", "signing_private_key_passphrase", "copypath")
_HOLDERS_OWN = ("private_key", "private_key_passphrase")


class Request(NamedTuple):
    """What a certificate is made from. A key is a path or text.

    cert_type: user or host.
    ttl: Seconds, or a time such as 12h. By default 30d for a host and 24h for a user.
    not_before, not_after: A time in UTC, such as 2030-01-31 12:00:00.
    critical_options, extensions: Mappings, with true for a name that takes no value.
    all_principals: Make it valid for every user or host, in place of valid_principals.
    copypath: A folder on the signer that gets a copy, named by the serial number.
    """

    cert_type: str | None = None
    private_key: Data = None
    private_key_passphrase: str | None = None
    public_key: Data = None
    signing_private_key: Data = None
    signing_private_key_passphrase: str | None = None
    serial_number: Data = None
    not_before: str | None = None
    not_after: str | None = None
    ttl: Data = None
    critical_options: Data = None
    extensions: Data = None
    valid_principals: list[str] | None = None
    all_principals: bool = False
    key_id: str | None = None
    copypath: str | None = None

    def under(self, host: Host, policy: Arguments) -> Request:
        """Return what a policy makes of this."""
        rest = {key: value for key, value in policy.items() if key not in ("minions", "signing_public_key")}
        asked = policies.flattened(self)
        for word in ("critical_options", "extensions"):
            wanted, allowed = _mapping(word, asked.get(word)), texts(rest.pop(f"allowed_{word}", "*") or [])
            for name in wanted.keys() - (wanted.keys() if "*" in allowed else set(allowed)):
                host.warn(f"the signing policy does not allow {name} in {word}")
                del wanted[name]
            asked[word] = {
                **_mapping(word, rest.pop(f"default_{word}", None)),
                **wanted,
                **_mapping(word, rest.pop(word, None)),
            }
        asked["valid_principals"], asked["all_principals"] = self._principals(host, rest)
        default, longest = rest.pop("ttl", None), rest.pop("max_ttl", None)
        if longest := longest or default:
            asked["ttl"] = min(duration(self.ttl or default or longest), duration(longest)).total_seconds()
            if self.not_after and "not_after" not in rest and moment(self.not_after) > now() + duration(longest):
                raise Error(f"not_after is beyond the signing policy's {longest}")
        merged: Request = policies.grouped(_request, {**asked, **rest}, "the signing policy")
        return merged

    def _principals(self, host: Host, rest: Arguments) -> tuple[list[str], bool]:
        """Take the policy's words on principals out of `rest`. To ask for fewer is always allowed."""
        words = ("allowed_valid_principals", "valid_principals", "default_valid_principals")
        first, second, default = (texts(rest.pop(word, None) or []) for word in words)
        allowed, everyone = first or second, rest.pop("all_principals", None)
        if self.valid_principals:
            chosen = [name for name in self.valid_principals if name in allowed or not allowed]
            if not chosen:
                raise Error(f"the signing policy allows none of the principals {', '.join(self.valid_principals)}")
            for name in set(self.valid_principals) - set(chosen):
                host.warn(f"the signing policy does not allow the principal {name}")
            return chosen, False
        if named := allowed if self.all_principals else default or allowed:
            return named, False
        return [], self.all_principals if everyone is None else bool(everyone)

    def key_to_certify(self, host: Host) -> Data:
        if self.private_key:
            return keys.private(host, self.private_key, self.private_key_passphrase).public_key()
        if not self.public_key:
            raise Error("there is no key to certify", hint="give private_key or public_key")
        return keys.public(host, self.public_key)


def _request(host: None, request: Request) -> Request:
    return request


def _mapping(word: str, value: Data) -> dict[str, Data]:
    if not isinstance(value or {}, Mapping):
        raise Error(f"{word} must be a mapping", hint="write it like {permit-pty: true}")
    return dict(value or {})


def duration(value: Data) -> timedelta:
    if not (found := re.fullmatch(r"(\d{1,10}(?:\.\d+)?)([smhdwy]?)", str(value).lower())):
        raise Error(f"{value} is not a duration", hint="write seconds, or a time such as 12h or 30d")
    with refusals(str(value)):
        return timedelta(seconds=float(found[1]) * _UNITS[found[2]])


class Draft(NamedTuple):
    request: Request
    key: Data
    issuer_key: Data
    signer: Data  # None if another has it

    def kind(self) -> SSHCertificateType:
        if not self.request.cert_type:
            raise Error("there is no cert_type", hint="give user or host")
        return one_of("a type of certificate", self.request.cert_type, _TYPES)

    def options(self, word: str) -> dict[str, Data]:
        given = _mapping(word, getattr(self.request, word))
        return {str(name): it in (True, "") or str(it) for name, it in given.items() if it not in (False, None)}

    def changes(self, old: SSHCertificate) -> Report:
        request, present = self.request, details(old)
        found: Report = {}
        if request.serial_number is not None and serial(request.serial_number) != old.serial:
            found["serial_number"] = request.serial_number
        if (request.key_id or None) != present["key_id"] and (request.key_id or self.signer):
            found["key_id"] = Diff(present["key_id"], request.key_id)
        if self.kind() != old.type:
            found["cert_type"] = request.cert_type
        if not keys.same(old.public_key(), self.key):
            found["private_key"] = True
        if not has_signed(self.issuer_key, old):
            found["signing_private_key"] = True
        for word in ("extensions", "critical_options"):
            if changed := differences(present[word], self.options(word)):
                found[word] = changed
        before = dict.fromkeys(name.decode(errors="replace") for name in old.valid_principals)
        if changed := differences(before, dict.fromkeys(request.valid_principals or ())):
            found["principals"] = {"added": changed["added"], "removed": changed["removed"]}
        for word in ("not_before", "not_after"):
            if (wanted := getattr(request, word)) and shown_time(moment(wanted)) != present[word]:
                found[word] = shown_time(moment(wanted))
        return found

    def unsigned(self) -> serialization.SSHCertificateBuilder:
        request = self.request
        if not request.valid_principals and not request.all_principals:
            raise Error("there are no valid_principals", hint="name them, or set `all_principals: True`")
        ttl = duration(request.ttl or ("30d" if self.kind() is SSHCertificateType.HOST else "24h"))
        with refusals("the certificate"):
            start = moment(request.not_before) if request.not_before else now()
            end = moment(request.not_after) if request.not_after else now() + ttl
            if end <= start:
                raise Error("it would end before it begins")
            number = secrets.randbits(63) if request.serial_number is None else serial(request.serial_number)
            builder = serialization.SSHCertificateBuilder().public_key(self.key).type(self.kind()).serial(number)
            builder = builder.valid_after(int(start.timestamp())).valid_before(int(end.timestamp()))
            builder = builder.key_id((request.key_id or "").encode())
            for name, value in self.options("critical_options").items():
                builder = builder.add_critical_option(name.encode(), b"" if value is True else value.encode())
            for name, value in self.options("extensions").items():
                builder = builder.add_extension(name.encode(), b"" if value is True else value.encode())
            if request.valid_principals:
                return builder.valid_principals([name.encode() for name in request.valid_principals])
            return builder.valid_for_all_principals()

    def sign(self, host: Host) -> SSHCertificate:
        builder = self.unsigned()
        with refusals("the certificate"):
            signed = builder.sign(self.signer)
        if self.request.copypath:
            path = os.path.join(self.request.copypath, f"{signed.serial:x}.crt")
            write_output(host, path, signed.public_bytes() + b"\n")
        return signed


def draft(host: Host, request: Request, policy: Arguments) -> Draft:
    """A policy with a `signing_public_key` is that of another signer."""
    request = request.under(host, policy) if policy else request
    if "signing_public_key" in policy:
        return Draft(request, request.key_to_certify(host), keys.public(host, policy["signing_public_key"]), None)
    signer = _signer(host, policies.flattened(request))
    return Draft(request, request.key_to_certify(host), signer.public_key(), signer)


def _signer(host: Host, arguments: Arguments) -> keys.Private:
    if not arguments.get("signing_private_key"):
        raise Error("there is no signing_private_key", hint="give one, or a signing_policy that has one")
    return keys.private(host, arguments["signing_private_key"], arguments.get("signing_private_key_passphrase"))


def issue(host: Host, request: Request, authority: Authority, drafted: Draft) -> SSHCertificate:
    if not authority.ca_server:
        return drafted.sign(host)
    for key in filter(lambda key: getattr(request, key), _SIGNERS_OWN):
        host.warn(f"{key} is not sent to a ca_server, whose signing policy decides it")
    asked = {key: it for key, it in policies.flattened(request).items() if key not in _SIGNERS_OWN + _HOLDERS_OWN}
    issued = certificate(host, authority.ask(host, "ssh_pki", {**asked, "public_key": line(drafted.key)}))
    if not keys.same(issued.public_key(), drafted.key):
        raise Error(f"the ca_server {authority.ca_server} has certified another key")
    return issued


def public_policy(host: Host, policy: Arguments) -> Arguments:
    shown = {key: value for key, value in policy.items() if key not in (*_SIGNERS_OWN, *_HOLDERS_OWN, "minions")}
    return {**shown, "signing_public_key": line(_signer(host, policy).public_key())}


def sign_for_peer(host: Host, policy: Arguments, asked: Data) -> str:
    """Sign what another minion asks for. It names no file of this host."""
    request: Request = policies.grouped(_request, asked, "the request")
    for key in filter(lambda key: getattr(request, key), _SIGNERS_OWN + _HOLDERS_OWN):
        raise Error(f"a request cannot have {key}")
    if not re.fullmatch(r"[\w@.-]+ AAAA[\w+/=]+( .*)?\s*", str(request.public_key)):
        raise Error("public_key must be the text of an OpenSSH key")
    return (
        draft(host, request._replace(public_key=request.public_key.encode()), policy).sign(host).public_bytes().decode()
    )


def certificate(host: Host, reference: Data) -> SSHCertificate:
    data = pem.contents(host, reference).removeprefix(b"\xef\xbb\xbf").strip()
    with suppress(ValueError, UnsupportedAlgorithm):
        if isinstance(found := serialization.load_ssh_public_identity(data), SSHCertificate):
            return found
    raise Error(f"{pem.named(host, reference)} holds no OpenSSH certificate")


def line(key: Data) -> str:
    with refusals("the key"):
        return str(key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode())


def kind_for_openssh(kind: keys.Kind) -> keys.Kind:
    if kind.complete().algo == "ed448":
        raise Error("OpenSSH has no ed448 keys", hint="use rsa, ec or ed25519")
    return kind.complete(RSA_BITS)


def has_signed(key: keys.Public, signed: SSHCertificate) -> bool:
    with suppress(InvalidSignature):
        signed.verify_cert_signature()
        return keys.same(key, signed.signature_key())
    return False


def period(signed: SSHCertificate) -> tuple[datetime, datetime]:
    start, end = (min(each, _LAST_SECOND) for each in (signed.valid_after, signed.valid_before))
    epoch = datetime.fromtimestamp(0, timezone.utc)
    return epoch + timedelta(seconds=start), epoch + timedelta(seconds=end)


def details(signed: SSHCertificate) -> dict[str, Data]:
    def text(raw: bytes) -> str:
        return raw.decode(errors="replace")

    kind, (start, end) = keys.kind_of(signed.public_key()), period(signed)
    return {
        "cert_type": signed.type.name.lower(),
        "valid_principals": list(map(text, signed.valid_principals)) or "all",
        "key_id": text(signed.key_id) or None,
        "key_size": kind.keysize,
        "key_type": kind.algo,
        "serial_number": colons(signed.serial),
        "issuer_public_key": line(signed.signature_key()),
        "not_before": shown_time(start),
        "not_after": shown_time(end),
        "public_key": line(signed.public_key()),
        "critical_options": {text(name): text(value) or True for name, value in signed.critical_options.items()},
        "extensions": {text(name): text(value) or True for name, value in signed.extensions.items()},
        "issuer_public_key_fingerprints": _fingerprints(signed.signature_key()),
        "public_key_fingerprints": _fingerprints(signed.public_key()),
    }


def _fingerprints(key: Data) -> dict[str, str]:
    blob = base64.b64decode(line(key).split()[1])
    md5 = hashlib.md5(blob, usedforsecurity=False).digest().hex(":")
    return {"sha256": base64.b64encode(hashlib.sha256(blob).digest()).decode(), "md5": md5}
