"""Replace the PGP messages in any data by what they hold."""

from __future__ import annotations

import re

from natron.errors import Error
from natron.host import Host
from natron.host.secrets.recognise import STAND_IN
from natron.util.data import Data

_START, _END = "-----BEGIN PGP MESSAGE-----", "-----END PGP MESSAGE-----"
_MESSAGE = re.compile(f"{_START}(?:(?!-----).)*{_END}", re.DOTALL)


def decrypt(host: Host, data: Data) -> Data:
    if isinstance(data, dict):
        return type(data)((key, decrypt(host, value)) for key, value in data.items())
    if isinstance(data, list):
        return [decrypt(host, item) for item in data]
    if not isinstance(data, str) or _START not in data:
        return data
    return _MESSAGE.sub(lambda found: _open(host, found[0]), data).rstrip("\n")


def _open(host: Host, message: str) -> str:
    opened = host.once(_opened)
    keys = host.options.gpg_keydir or host.options.config_path("gpgkeys")
    try:
        text = host.sharing.decrypt(message, keys, lambda: opened.get(message) or _run_gpg(host, keys, message))
    except Error as error:
        if host.options.gpg_decrypt_must_succeed:
            raise
        host.warn(error)
        return message
    if not text.startswith(STAND_IN):
        host.secrets.add(text)
    opened[message] = text
    return text


def _run_gpg(host: Host, keys: str, message: str) -> str:
    # On a command line, people write the message on one line with \n.
    armour = "".join(f"{line.strip()}\n" for line in message.replace("\\n", "\n").splitlines())
    done = host.run(["gpg", "--homedir", keys, "--batch", "--quiet", "--decrypt"], stdin=armour, check=False)
    if done.retcode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise Error(f"cannot decrypt a PGP message: {reason}", hint=f"check that its secret key is in {keys}")
    return done.stdout


def _opened(host: Host) -> dict[str, str]:
    return {}
