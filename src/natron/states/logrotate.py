"""logrotate's configuration."""

from __future__ import annotations

from functools import partial

from natron.drivers import logrotate
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import assumed, change
from natron.util.data import Data

__all__ = ["set_"]


def set_(
    host: Host, name: str, *, key: str, value: Data, setting: Data = None, conf_file: str = logrotate.MAIN
) -> Plan:
    """Keep a directive, in whichever included file has it. True sets a bare one, and false removes it.

    key: The directive, or the path of a log as its block names it.
    value: The directive's value; for a log, the directive.
    setting: For a log, the directive's value.
    Example: {name: keep-logins, key: /var/log/wtmp, value: rotate, setting: 12}
    """
    summary = f"set {key} {value}" + ("" if setting is None else f" {setting}")
    if not host.files.exists(conf_file):
        yield Missing(conf_file, hint="require the package logrotate", is_path=True)
        yield assumed(summary)
    elif (edit := logrotate.edit(host, key, value, setting, conf_file)).text != edit.document.text:
        yield change(summary, partial(edit.save, host), {"old": edit.old, "new": edit.new}, edit.document.path)
