"""Sections and options of INI files."""

from __future__ import annotations

from collections.abc import Mapping

from natron.drivers.files.documents import Document
from natron.drivers.files.ini import Ini
from natron.drivers.files.paths import AbsPath
from natron.host import Host
from natron.plan import Plan, Report
from natron.states.file.access import Access, plan_parent
from natron.states.file.steps import plan_rewrite
from natron.util.data import Data, as_list

__all__ = ["options_absent", "options_present", "sections_absent", "sections_present"]


def options_present(
    host: Host,
    name: AbsPath,
    *,
    sections: Data = None,
    separator: str = "=",
    strict: bool = False,
    encoding: str | None = None,
    no_spaces: bool = False,
) -> Plan:
    """Keep the values of options.

    sections: A mapping of sections to their options. A plain value is an option above the first section.
    strict: Remove all other options and sections.
    no_spaces: Write `key=value`.
    Example: {name: /etc/app.ini, sections: {server: {port: 8080}}}
    """
    document = Document.load(host, name, encoding)
    ini = Ini(document.text, separator)
    changes = ini.update(sections or {})
    if strict:
        wanted = {str(key): value for key, value in (sections or {}).items()}
        changes.update(_remove_others(ini, None, wanted))
        for section in ini.sections():
            if not isinstance(wanted.get(section), Mapping):
                changes[section] = {"before": ini.remove_section(section), "after": None}
            elif removed := _remove_others(ini, section, wanted[section]):
                changes.setdefault(section, {}).update(removed)
    yield from _plan(host, document, ini.text(no_spaces=no_spaces), changes)


def options_absent(
    host: Host, name: AbsPath, *, sections: Data = None, separator: str = "=", encoding: str | None = None
) -> Plan:
    """Remove options.

    sections: A mapping of sections to lists of options. A name without a list is an option above the first section.
    Example: {name: /etc/app.ini, sections: {server: [debug]}}
    """
    document = Document.load(host, name, encoding)
    ini = Ini(document.text, separator)
    changes: Report = {}
    for section, keys in _by_name(sections).items():
        if section not in ini.sections():
            if not isinstance(keys, (list, Mapping)) and (old := ini.remove_option(None, section)) is not None:
                changes[section] = old
            continue
        for key in _by_name(keys):
            if (old := ini.remove_option(section, key)) is not None:
                changes.setdefault(section, {})[key] = old
    yield from _plan(host, document, ini.text(), changes)


def sections_present(
    host: Host, name: AbsPath, *, sections: Data = None, separator: str = "=", encoding: str | None = None
) -> Plan:
    """Keep sections, even if they are empty.

    Example: {name: /etc/app.ini, sections: [server, cache]}
    """
    document = Document.load(host, name, encoding)
    ini = Ini(document.text, separator)
    changes = ini.update({section: {} for section in _by_name(sections)})
    yield from _plan(host, document, ini.text(), changes)


def sections_absent(
    host: Host, name: AbsPath, *, sections: Data = None, separator: str = "=", encoding: str | None = None
) -> Plan:
    """Remove sections with their options.

    Example: {name: /etc/app.ini, sections: [legacy]}
    """
    document = Document.load(host, name, encoding)
    ini = Ini(document.text, separator)
    changes = {section: old for section in _by_name(sections) if (old := ini.remove_section(section)) is not None}
    yield from _plan(host, document, ini.text(), changes)


def _by_name(given: Data) -> dict[str, Data]:
    if isinstance(given, Mapping):
        return {str(key): value for key, value in given.items()}
    return dict.fromkeys(map(str, as_list(given)))


def _remove_others(ini: Ini, section: str | None, wanted: Mapping[Data, Data]) -> Report:
    others = [key for key in ini.options(section) if key not in _by_name(wanted)]
    return {key: {"before": ini.remove_option(section, key), "after": None} for key in others}


def _plan(host: Host, document: Document, text: str, changes: Report) -> Plan:
    if changes:
        yield from plan_parent(host, document.path, Access(), create=False)
        yield from plan_rewrite(host, document, text, changes, predicted={})
