"""Hold a master's or minion's keys, and seal and open messages. Nothing else does."""

from __future__ import annotations

import base64
import hashlib
import os
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from natron.errors import Error
from natron.fleet import stored

_PREFIX = "natron1:"
_ENVELOPE = b"\x01"  # the version of the envelope
_NONCE = 12


class Forged(Error):
    """A message that was altered, or was not meant for this reader or this subject."""


class PublicKey(NamedTuple):
    signing: bytes  # Ed25519. A minion only logs in with it, and a master never does.
    sealing: bytes  # X25519

    @classmethod
    def read(cls, text: str) -> PublicKey:
        try:
            data = base64.b64decode(text.strip().removeprefix(_PREFIX), validate=True)
        except ValueError:
            data = b""
        if len(data) != 64:
            raise Error("this is not a natron public key", hint="Salt's RSA keys do not carry over")
        return cls(data[:32], data[32:])

    def __str__(self) -> str:
        return _PREFIX + base64.b64encode(self.signing + self.sealing).decode()

    def fingerprint(self) -> str:
        return hashlib.sha256(self.signing + self.sealing).digest().hex(":")

    def verify(self, purpose: str, data: bytes, signature: bytes) -> None:
        try:
            Ed25519PublicKey.from_public_bytes(self.signing).verify(signature, f"{purpose}\0".encode() + data)
        except InvalidSignature:
            raise Forged(f"the signature of this {purpose} is wrong") from None


class Seal:
    """Binds a message to its subject, so that the broker can neither read it nor move it."""

    def __init__(self, key: bytes) -> None:
        self._cipher = ChaCha20Poly1305(key)
        self._key = key

    def disguise(self, name: str) -> str:
        """Return what may stand for a name in a subject, and tells the broker nothing of it."""
        return hashlib.blake2b(name.encode(), digest_size=16, key=self._key, person=b"natron subject").hexdigest()

    def close(self, subject: str, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return _ENVELOPE + nonce + self._cipher.encrypt(nonce, data, _ENVELOPE + subject.encode())

    def open(self, subject: str, message: bytes) -> bytes:
        try:
            return self._cipher.decrypt(message[1 : 1 + _NONCE], message[1 + _NONCE :], message[:1] + subject.encode())
        except (InvalidTag, ValueError):
            raise Forged(f"a message on {subject} does not open") from None


class Channel(NamedTuple):
    """The keys that one minion shares with the masters."""

    up: Seal
    down: Seal


class Keypair:
    def __init__(self, secret: bytes | None = None) -> None:
        self.secret = secret or os.urandom(64)
        self.signer = Ed25519PrivateKey.from_private_bytes(self.secret[:32])
        self._sealer = X25519PrivateKey.from_private_bytes(self.secret[32:])
        self.public = PublicKey(*(key.public_key().public_bytes_raw() for key in (self.signer, self._sealer)))

    @classmethod
    def at(cls, stem: str) -> Keypair:
        """Return the keys in `stem`.key, which is made if need be, along with `stem`.pub."""
        if found := stored.read(f"{stem}.key"):
            return cls(bytes.fromhex(found["secret"]))
        keys = cls()
        stored.write(f"{stem}.key", {"secret": keys.secret.hex()})
        stored.write_bytes(f"{stem}.pub", f"{keys.public}\n".encode())
        return keys

    def sign(self, purpose: str, data: bytes) -> bytes:
        return self.signer.sign(f"{purpose}\0".encode() + data)

    def channel(self, other: PublicKey) -> Channel:
        try:
            shared = self._sealer.exchange(X25519PublicKey.from_public_bytes(other.sealing))
        except ValueError:
            raise Forged("this key cannot be used") from None
        both = b"".join(sorted(key.signing + key.sealing for key in (self.public, other)))
        material = HKDF(SHA256(), 64, None, b"natron channel\0" + both).derive(shared)
        return Channel(Seal(material[:32]), Seal(material[32:]))
