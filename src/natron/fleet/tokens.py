"""NATS's own credentials: nkeys, and the JWTs that say what a connection may do."""

from __future__ import annotations

import base64
import binascii
import hashlib
import json
import time
from collections.abc import Mapping
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

ACCOUNT, OPERATOR, USER = 0, 14 << 3, 20 << 3  # the first byte of an nkey


def nkey(kind: int, public: bytes) -> str:
    data = bytes([kind]) + public
    return base64.b32encode(data + binascii.crc_hqx(data, 0).to_bytes(2, "little")).decode()


class Signer:
    def __init__(self, kind: int, seed: bytes) -> None:
        self.key = Ed25519PrivateKey.from_private_bytes(seed)
        self.nkey = nkey(kind, self.key.public_key().public_bytes_raw())

    def mint(self, subject: str, claims: Mapping[str, object], **more: object) -> str:
        body = {"iat": int(time.time()), "iss": self.nkey, "sub": subject, "nats": {**claims, "version": 2}, **more}
        body["jti"] = hashlib.sha256(json.dumps(body).encode()).hexdigest()
        signed = b".".join(_encode(json.dumps(part).encode()) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
        return (signed + b"." + _encode(self.key.sign(signed))).decode()


def claims_of(token: str) -> dict[str, Any]:
    """Read a token without checking it."""
    claims: dict[str, Any] = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    return claims


def _encode(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


# Operator mode has no anonymous user, so a new minion mints its own token to enrol. This key is no secret: the `lobby`
# account confines whatever it signs to the holder's own two subjects. The account's ID has no private key at all.
LOBBY = nkey(ACCOUNT, hashlib.sha256(b"natron lobby account").digest())
LOBBY_SIGNER = Signer(ACCOUNT, hashlib.sha256(b"natron lobby signing key").digest())


def lobby_token(user: str) -> str:
    return LOBBY_SIGNER.mint(user, {"type": "user", "issuer_account": LOBBY})
