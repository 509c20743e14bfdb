"""The part of salt.utils.x509 that reads certificates and keys."""

from __future__ import annotations

from functools import partial

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from natron.compat.helpers.exceptions import SaltInvocationError, call_as_salt
from natron.drivers.pki import bundles, keys, names, pem
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def members(host: Host) -> dict[str, Data]:
    return {
        "cx509": x509,
        "InvalidSignature": InvalidSignature,
        "NAME_ATTRS_OID": names.ATTRIBUTES,
        "load_cert": partial(load_cert, host),
        "load_privkey": partial(call_as_salt, keys.private, host),
        "is_pair": lambda pubkey, privkey: keys.same(pubkey, privkey.public_key()),
        "verify_signature": lambda cert, pubkey: keys.has_signed(pubkey, cert),
    }


def load_cert(host: Host, cert: Data, passphrase: str | None = None, get_encoding: bool = False) -> Data:
    try:
        found = bundles.Bundle(cert) if isinstance(cert, x509.Certificate) else bundles.bundle(host, cert, passphrase)
    except (pem.Absent, keys.Locked) as error:
        raise SaltInvocationError(error.message) from None
    except Error as error:  # callers look for these words, to replace a file that holds something else
        raise SaltInvocationError(f"Could not deserialize binary data: {error.message}") from None
    return (found.certificate, found.encoding, found.chain, None) if get_encoding else found.certificate
