"""Locales, and the machine's default."""

from __future__ import annotations

from functools import partial

from natron.drivers import locale
from natron.drivers.words import filled
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import change

__all__ = ["present", "system"]


def present(host: Host, name: str) -> Plan:
    """Keep a locale compiled.

    Example: {name: en_US.UTF-8}
    """
    if locale.avail(host, name):
        return
    if host.files.names(locale.SOURCES):
        locale.resolved(host, name)  # so that a dry run refuses a misspelt locale
    else:
        yield Missing(f"the definitions in {locale.SOURCES}", hint="require the package locales or glibc-locale-source")
    act = partial(locale.gen_locale, host, name)
    yield change(f"compile the locale {name}", act, {"locale": name}, locale.WANTED, predicted={})


def system(host: Host, name: str) -> Plan:
    """Keep the machine's LANG. A new one is compiled first, if it needs to be and its definition is there.

    Example: {name: en_US.UTF-8}
    """
    wanted = locale.Locale.named(filled("the locale", name))
    if locale.get_locale(host) != wanted.name:
        if host.files.is_file(f"{locale.SOURCES}/{wanted.source}"):
            yield from present(host, name)
        act, path = partial(locale.set_locale, host, name), host.files.follow(locale.settings_file(host))
        yield change(f"set LANG to {wanted.name}", act, {"locale": name}, path, predicted={})
