"""Random values. With a seed they are the ones that Salt gives, so that staggered schedules survive a move."""

from __future__ import annotations

import string
from random import Random, SystemRandom

from natron.errors import Error
from natron.host import Host
from natron.render.filters import chance, digests
from natron.util.data import Data

__all__ = ["get_str", "hash_", "rand_int", "sample", "seed", "shadow_hash", "shuffle", "str_encode"]

_CRYPT_FLAGS = {"md5": "-1", "sha256": "-5", "sha512": "-6"}


def get_str(
    host: Host,
    length: int = 20,
    chars: str | None = None,
    lowercase: bool = True,
    uppercase: bool = True,
    digits: bool = True,
    punctuation: bool = True,
    whitespace: bool = False,
    printable: bool = False,
) -> str:
    """Return a random text that is fit for a password.

    chars: The characters to choose from, in place of the classes.
    Example: 32 punctuation=False
    """
    classes = {
        string.ascii_lowercase: lowercase,
        string.ascii_uppercase: uppercase,
        string.digits: digits,
        string.punctuation: punctuation,
        string.whitespace: whitespace,
    }
    choices = chars or "".join(members for members, wanted in classes.items() if wanted or printable)
    if not choices:
        raise Error("there are no characters to choose from")
    return "".join(SystemRandom().choice(choices) for _ in range(length))


def rand_int(host: Host, start: int = 1, end: int = 10, seed: Data = None) -> int:
    """Return a whole number from `start` to `end`, both included.

    Example: 0 59 seed=web1
    """
    if start > end:
        raise Error(f"there is no number from {start} to {end}")
    return (SystemRandom() if seed is None else Random(seed)).randint(start, end)


def seed(host: Host, range: int = 10, hash: Data = None) -> int:
    """Return a number below `range` that is always the same for one `hash`, by default the host's ID.

    Example: 60
    """
    return rand_int(host, 0, range - 1, host.options.id if hash is None else hash)


def sample(host: Host, value: Data, size: int, seed: Data = None) -> list[Data]:
    """Return some items of a list.

    Example: '[a, b, c]' 2
    """
    if not 0 <= size <= len(value):
        raise Error(f"cannot choose {size} of {len(value)} items")
    return chance.random_sample(value, size, seed)


def shuffle(host: Host, value: Data, seed: Data = None) -> list[Data]:
    """Return a list in another order.

    Example: '[a, b, c]'
    """
    return chance.random_shuffle(value, seed)


def hash_(host: Host, value: Data, algorithm: str = "sha512") -> str:
    """Return the hash of a text.

    Example: hello md5
    """
    return digests.digest(value, algorithm)


def str_encode(host: Host, value: Data, encoder: str = "base64") -> Data:
    """Return a text in base64 or in a character encoding.

    Example: hello
    """
    try:
        return digests.base64_encode(value) if encoder == "base64" else str(value).encode(encoder)
    except (LookupError, UnicodeError) as error:
        raise Error(f"cannot encode the text: {error}") from None


def shadow_hash(
    host: Host, crypt_salt: str | None = None, password: str | None = None, algorithm: str = "sha512"
) -> str:
    """Return a password's hash for /etc/shadow. It needs the openssl program.

    Example: mysalt mypassword
    """
    if algorithm not in _CRYPT_FLAGS:
        raise Error(f"the algorithm {algorithm} is not supported", hint=f"use {', '.join(_CRYPT_FLAGS)}")
    if password and "\n" in password:
        raise Error("a password cannot hold a line break")
    argv = ["openssl", "passwd", _CRYPT_FLAGS[algorithm], *(["-salt", crypt_salt] if crypt_salt else []), "-stdin"]
    return host.run(argv, stdin=f"{get_str(host) if password is None else password}\n").stdout.strip()
