"""Tell a secret by the name that it goes under, or by its form."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

STAND_IN = "c3RhbmQtaW4t"  # begins what `natron diff` has in the place of a secret; base64 of `stand-in-`

# These count anywhere in a name, unless it ends in a word that only describes the secret.
_ANYWHERE = r"pass(word|wd|phrase)|secret|credential|(private|api|access)_?key"
_DESCRIBES = r"""_(files?|paths?|dirs?|url|uri|names?|ids?|user(name)?|len(gth)?|policy|enabled?|required|type|mode
    |auth(entication)?|encryption|method|format|command|cmd|script|days|age|ttl|timeout|expir\w+|lifetime|history
    |maps?)$"""
# These count only as its last word.
_AT_THE_END = r"""(token|(^|_)(pass|pw|pwd|psk)|(root|bind|admin|db)(pw|pass)
    |(ssl|tls|auth|encrypt(ion)?|signing|master|licen[cs]e|shared|client|server|account|app|session|hmac|jwt|priv)_?key
    )s?(_(hash|base|value|data|contents?|b64|base64|pem|\d+))?$"""
_INNOCENT = r"(proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass$|server_?tokens$"
_PATH = r"(salt:/|/(data|etc|home|mnt|opt|root|run|srv|usr|var))/[\w./@-]+|/[\w./@-]+\.(der|key|p12|pem)"
_ASSIGNMENT = r"""(?<![\w.-])([\w.-]{2,80})["']?[ \t]*(?:=>?|:(?!/))[ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';&,]+))"""
_FLAG = r"""(?<!\S)--([\w-]{2,80})[ =](?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';&-][^\s"';&]*))"""
_OTHER_FORMS = (
    r"://[^\s/:@]*:([^\s/@]+)@",
    r"https?://((?=[\w-]*\d)[\w-]{16,})@",  # a token in the user's place
    r"(\$(?:[156y]|2[aby]|argon2id?)\$[\w./$=,+]{20,})",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.+?)(?:-----END|\Z)",
)
_QUERY = r"""[?&]([\w.-]{2,80})=([^\s&#"']{8,})"""
_IN_COMMANDS = (r"\b(?:mysql\w*|mariadb[\w-]*) (?:[^\n;|&]{0,500} )?-p['\"]?([^\s'\"]+)", r"\bBearer ([\w.~+/=-]{8,})")


@lru_cache(maxsize=4096)
def names_a_secret(key: str) -> bool:
    if not any(hint in key.lower() for hint in ("pass", "secret", "cred", "key", "token", "pw", "psk")):
        return False  # most keys, with no regular expression to compile
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.:-]", "_", key).lower()
    if re.search(_INNOCENT, name):
        return False
    anywhere = re.search(_ANYWHERE, name) and not re.search(_DESCRIBES, name, re.VERBOSE)
    return bool(anywhere or re.search(_AT_THE_END, name, re.VERBOSE))


def is_innocent(value: object) -> bool:
    """`ssl_key` as often names a file as holds a key, and `use_password` is a flag."""
    text = str(value)
    if text.startswith(STAND_IN):
        return True
    if text.startswith(("/", "salt:")):
        return re.fullmatch(_PATH, text) is not None
    return text.lower() in ("yes", "no", "on", "off", "true", "false", "none", "null")


def by_form(text: str) -> Iterator[str]:
    """Yield the password or token of a URL, a password's hash, and the body of a private key."""
    if "@" in text or "$" in text or "PRIVATE KEY" in text:
        for form in _OTHER_FORMS:
            yield from re.findall(form, text)
    if "?" in text and "://" in text:
        for name, value in re.findall(_QUERY, text):
            if names_a_secret(name) or name.lower().endswith(("sig", "signature")):
                yield value


def assigned(text: str) -> Iterator[str]:
    """Yield what a command line or a configuration file gives to a secret's name."""
    for form in (_ASSIGNMENT, _FLAG):
        for name, *values in re.findall(form, text):
            if names_a_secret(name) and not is_innocent(value := "".join(values)):
                yield value
    for form in _IN_COMMANDS:
        yield from re.findall(form, text)


def holds_a_secret(line: str) -> bool:
    """Judge a line of YAML."""
    keys = re.findall(r"(?<![\w.-])([\w.-]+)['\"]?:", line.partition("#")[0])
    return "BEGIN PGP MESSAGE" in line or "PRIVATE KEY" in line or any(map(names_a_secret, keys))
