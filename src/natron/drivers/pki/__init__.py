"""Keys and certificates, X.509 and OpenSSH. Without `cryptography`, all that imports this is unavailable."""

from __future__ import annotations

from importlib import invalidate_caches

from natron.errors import Unavailable

OLDEST = 42
INSTALL = "install it for the Python that runs natron here: pip install 'natron[crypto]'"

invalidate_caches()  # an earlier state may have installed it
try:
    from cryptography import __version__ as _version
except ImportError:
    _version = "0"
if int(_version.partition(".")[0]) < OLDEST:
    raise Unavailable(f"keys and certificates need the Python package cryptography, {OLDEST} or later", lambda: INSTALL)
