"""Encrypt, decrypt, sign and verify."""

from __future__ import annotations

import os
from urllib.parse import unquote

from natron.arguments import FlagOr
from natron.arguments.command_line import parted
from natron.drivers.files.private import write_output
from natron.drivers.gpg import Keyring, Reply
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data

_TRUST_MODELS = ("pgp", "classic", "tofu", "tofu+pgp", "direct", "always", "auto")
_FAULTS = {
    "BADSIG": "signature bad",
    "ERRSIG": "signature error",
    "EXPSIG": "signature expired",
    "EXPKEYSIG": "signing key has expired",
    "REVKEYSIG": "signing key was revoked",
}


def encrypt(
    host: Host,
    user: str | None = None,
    recipients: list[str] | None = None,
    text: Data = None,
    filename: str | None = None,
    output: str | None = None,
    sign: FlagOr = None,
    use_passphrase: bool = False,
    always_trust: bool = False,
    gnupghome: str | None = None,
    bare: bool = False,
    keyring: str | None = None,
) -> Data:
    """Encrypt text or a file.

    sign: True to sign with the default key, or the key to sign with.
    use_passphrase: Unlock that key with the pillar's `gpg_passphrase`.
    bare: Return only the message, or False.
    Example: text=tulip recipients=ann@example.com
    """
    if not recipients:
        raise Error("there are no recipients")
    words = ["--armor", "--auto-key-locate=local", *(f"--recipient={each}" for each in parted(recipients))]
    words += ["--trust-model=always"] if always_trust else []
    words += [] if not sign else ["--sign"] if sign is True else ["--sign", f"--local-user={sign}"]
    host.secrets.add(text)
    ring, data = Keyring(user, gnupghome, keyring), given(host, text, filename)
    reply = ring.run(host, [*words, "--encrypt"], data, passphrase=passphrase(host, use_passphrase))
    return delivered(host, reply, "Encrypted data", output, bare=bare)


def decrypt(
    host: Host,
    user: str | None = None,
    text: Data = None,
    filename: str | None = None,
    output: str | None = None,
    use_passphrase: bool = False,
    gnupghome: str | None = None,
    bare: bool = False,
    keyring: str | None = None,
) -> Data:
    """Decrypt text or a file. An `output` is closed to others.

    use_passphrase: Unlock the key with the pillar's `gpg_passphrase`.
    bare: Return only the contents, or False.
    Example: filename=/root/note.asc
    """
    ring, data = Keyring(user, gnupghome, keyring), given(host, text, filename)
    reply = ring.run(host, ["--decrypt"], data, passphrase=passphrase(host, use_passphrase))
    # The status is not 0 if the message is also signed, by a key that is unknown here.
    ok = bool(reply.of("DECRYPTION_OKAY")) and not reply.of("BADSIG") and (reply.ok or bool(reply.of("NO_PUBKEY")))
    return delivered(host, reply._replace(ok=ok), "Decrypted data", output, bare=bare, private=True)


def sign(
    host: Host,
    user: str | None = None,
    keyid: str | None = None,
    text: Data = None,
    filename: str | None = None,
    output: str | None = None,
    use_passphrase: bool = False,
    gnupghome: str | None = None,
    keyring: str | None = None,
) -> str | bytes:
    """Return text or a file with its signature inline, and write that to `output`.

    use_passphrase: Unlock the key with the pillar's `gpg_passphrase`.
    Example: text=tulip
    """
    words = [*([f"--local-user={keyid}"] if keyid else []), "--clearsign"]
    ring, data = Keyring(user, gnupghome, keyring), given(host, text, filename)
    signed = ring.run(host, words, data, passphrase=passphrase(host, use_passphrase)).checked("sign").output
    if output:
        write_output(host, output, signed)
    return _text_if_it_is(signed)


def verify(
    host: Host,
    text: Data = None,
    user: str | None = None,
    filename: str | None = None,
    gnupghome: str | None = None,
    signature: str | None = None,
    trustmodel: str | None = None,
    signed_by_any: list[str] | None = None,
    signed_by_all: list[str] | None = None,
    keyring: str | None = None,
) -> dict[str, Data]:
    """Check the signatures of text or a file. Unless signers are named, all must be good.

    signature: The path of a detached signature.
    trustmodel: pgp, classic, tofu, tofu+pgp, direct, always or auto.
    signed_by_any, signed_by_all: Fingerprints of the keys that must have signed, however they are trusted.
    Example: filename=/root/release.tar signature=/root/release.tar.asc
    """
    if trustmodel not in (None, *_TRUST_MODELS):
        raise Error(f"{trustmodel} is not a trust model", hint=f"use {', '.join(_TRUST_MODELS)}")
    words = [*([f"--trust-model={trustmodel}"] if trustmodel else []), "--no-auto-key-retrieve", "--verify"]
    words += ["--", os.path.abspath(signature), "-"] if signature else []
    reply = Keyring(user, gnupghome, keyring).run(host, words, given(host, text, filename), harmless=True)
    signatures, signers = _signatures(reply)
    if not (signed_by_any or signed_by_all):
        if not reply.ok or not signers or any(each["status"] != "signature valid" for each in signatures):
            return failure(host, message="The signature could not be verified.")
        about = {key: signatures[-1][key] for key in ("username", "key_id", "trust_level")}
        return {"res": True, **about, "message": "The signature is verified."}
    any_of, all_of = ({key.replace(" ", "").upper() for key in keys or ()} for keys in (signed_by_any, signed_by_all))
    if any_of and not any_of & signers:
        return failure(host, message="None of the keys in signed_by_any has signed", signatures=signatures)
    if unsigned := all_of - signers:
        return failure(
            host, message=f"There is no valid signature of {', '.join(sorted(unsigned))}", signatures=signatures
        )
    return {"res": True, "message": "All required keys have provided a signature", "signatures": signatures}


def _signatures(reply: Reply) -> tuple[list[dict[str, Data]], set[str]]:
    """Return each signature, and the keys and subkeys that have made a good one."""
    found: list[dict[str, Data]] = []
    signers: set[str] = set()
    for keyword, *words in reply.status:
        if keyword == "GOODSIG" or keyword in _FAULTS:
            name = None if keyword == "ERRSIG" else unquote(" ".join(words[1:]))
            status = _FAULTS.get(keyword, "signature valid")
            found.append(
                {"username": name, "key_id": words[0], "fingerprint": None, "trust_level": None, "status": status}
            )
        elif keyword == "VALIDSIG" and found:  # said of expired and revoked keys too
            found[-1]["fingerprint"] = words[-1]
            signers |= {words[0], words[-1]} if found[-1]["status"] == "signature valid" else set()
        elif keyword.startswith("TRUST_") and found:
            found[-1]["trust_level"] = keyword.removeprefix("TRUST_").title()
    return found, signers


def given(host: Host, text: Data, filename: str | None) -> bytes:
    if (text is None) == (filename is None):
        raise Error("give either text or a file")
    if filename is None:
        return text if isinstance(text, bytes) else Blob.of(str(text)).read()
    if not (blob := host.files.blob(filename)):
        raise Error(f"{filename} does not exist")
    return blob.read()


def passphrase(host: Host, wanted: bool) -> str:
    """An empty one keeps gpg from asking a person."""
    if not wanted:
        return ""
    if not (found := str(host.pillar.get("gpg_passphrase") or "").removesuffix("\n")) or "\n" in found:
        raise Error("the pillar's gpg_passphrase is missing, or has several lines")
    return found


def delivered(host: Host, reply: Reply, what: str, output: str | None, *, bare: bool, private: bool = False) -> Data:
    if not reply.ok:
        failed = failure(host, comment=reply.said)
        return False if bare else failed
    if output:
        write_output(host, output, reply.output, private=private)
    if output and not bare:
        return {"res": True, "comment": f"{what} has been written to {output}"}
    host.secrets.add(reply.output if private else None)
    return _text_if_it_is(reply.output) if bare else {"res": True, "comment": _text_if_it_is(reply.output)}


def failure(host: Host, **fields: Data) -> dict[str, Data]:
    host.retcode = 1
    return {"res": False, **fields}


def _text_if_it_is(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
