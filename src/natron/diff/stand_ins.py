"""What stands in for a secret that a comparison does not get: a text that differs when the secret does."""

from __future__ import annotations

import hashlib
import os
import re
from base64 import b64encode

from natron.host.secrets import Secrets
from natron.host.secrets.recognise import STAND_IN
from natron.util.data import Data

_SALT = os.urandom(16)


def for_ciphertext(message: str) -> str:
    """It is base64 of plain text, since templates often decode what they have decrypted."""
    digest = hashlib.sha256(re.sub(r"\s|\\n", "", message).encode(errors="surrogateescape")).hexdigest()
    return STAND_IN + b64encode(digest[:9].encode()).decode()


def masked(data: Data, secrets: Secrets) -> Data:
    """Return a copy without the secret values. Their stand-ins are salted, so that no guess can be tested."""
    if isinstance(data, dict):
        return {key: masked(value, secrets) for key, value in data.items()}
    if isinstance(data, list):
        return [masked(item, secrets) for item in data]
    if isinstance(data, (str, bytes, int)) and secrets.within(data):
        return for_ciphertext(f"{_SALT.hex()}{data!r}")
    return data


def shown(text: str) -> str:
    return re.sub(rf"{STAND_IN}[\w+/]{{12}}", "<secret>", text)
