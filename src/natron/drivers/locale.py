"""The system's locale, and the locales that it has."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.drivers.files.documents import Document
from natron.drivers.settings import with_line
from natron.errors import Error, false_on_failure
from natron.host import Host

SOURCES, SUPPORTED, WANTED = "/usr/share/i18n/locales", "/usr/share/i18n/SUPPORTED", "/etc/locale.gen"
_LANG = r"[ \t]*(?:export +)?LANG=[\"']?([^\s\"'#]*)"


class Locale(NamedTuple):
    """A name such as `de_DE.UTF-8@euro`, perhaps followed by a character map as in /etc/locale.gen."""

    name: str
    source: str
    charmap: str

    @classmethod
    def named(cls, text: str) -> Locale:
        parts = re.fullmatch(r"((\w+)(?:\.([\w-]+))?(@\w+)?)(?:\s+(\w[\w-]*))?", text.strip())
        if not parts:
            raise Error(f"{text!r} is not a locale", hint="write it as in en_US.UTF-8")
        return cls(parts[1], parts[2] + (parts[4] or ""), parts[5] or parts[3] or "")

    def key(self) -> tuple[str, str]:
        """Return what is the same for `en_US.UTF-8` and `en_US.utf8`."""
        return self.source, re.sub(r"[\W_]", "", self.name.partition("@")[0].partition(".")[2].lower())


def list_avail(host: Host) -> list[str]:
    """Return the locales that can be used."""
    return host.run(["locale", "-a"]).stdout.split() if host.which("locale") else ["C", "C.UTF-8", "POSIX"]


def avail(host: Host, locale: str) -> bool:
    """Tell whether a locale can be used.

    Example: en_US.UTF-8
    """
    wanted = Locale.named(locale)
    return any(_is(each, wanted) for each in list_avail(host))


def _is(text: str, wanted: Locale) -> bool:
    try:
        return Locale.named(text).key() == wanted.key()
    except Error:
        return False


@false_on_failure
def gen_locale(host: Host, locale: str, *, verbose: bool = False) -> bool | dict[str, object]:
    """Compile a locale, and list it in /etc/locale.gen where there is one, so that it outlasts upgrades.

    verbose: Return what localedef said.
    Example: en_US.UTF-8
    """
    wanted = resolved(host, locale)
    charmap = ["-f", wanted.charmap] if wanted.charmap else []
    done = host.run(["localedef", "-c", "-i", wanted.source, *charmap, wanted.name], check=False)
    if done.retcode > 1 or not avail(host, wanted.name):  # 1 stands for warnings
        raise Error(f"localedef could not compile {wanted.name}: {done.stderr.strip()}")
    document, line = Document.load(host, WANTED), f"{wanted.name} {wanted.charmap}"
    if document.old is not None and wanted.charmap:
        document.save(host, with_line(document.text, lambda old: old.lstrip("# ").split() == line.split(), line))
    return done._asdict() if verbose else True


def resolved(host: Host, locale: str) -> Locale:
    """Return a locale that can be compiled, as the library's own list spells it."""
    wanted = Locale.named(locale)
    if not host.files.is_file(f"{SOURCES}/{wanted.source}"):
        hint = "they come with the package locales, or glibc-locale-source"
        raise Error(f"there is no definition of {wanted.source} in {SOURCES}", hint=hint)
    listed = [line for line in (host.files.text(SUPPORTED) or "").splitlines() if _is(line, wanted)]
    if listed and len(locale.split()) == 1:
        return Locale.named(listed[0])
    return wanted._replace(charmap="UTF-8") if wanted.charmap.lower() in ("utf8", "utf-8") else wanted


def settings_file(host: Host) -> str:
    if host.grains["kernel"] != "Linux":
        raise Error("the system's locale can be managed only on Linux")
    return "/etc/default/locale" if host.grains["os_family"] == "Debian" else "/etc/locale.conf"


def get_locale(host: Host) -> str:
    """Return the machine's LANG, or ""."""
    return str(["", *re.findall(f"(?m)^{_LANG}", Document.load(host, settings_file(host)).text)][-1])


def set_locale(host: Host, locale: str) -> bool:
    """Set the machine's LANG.

    Example: en_US.UTF-8
    """
    document = Document.load(host, settings_file(host))
    document.save(host, with_line(document.text, re.compile(_LANG).match, f"LANG={Locale.named(locale).name}"))
    return True
