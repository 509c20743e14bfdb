"""macOS's packages and applications."""

from __future__ import annotations

import re
from contextlib import AbstractContextManager, nullcontext

from natron.drivers import macpackage
from natron.errors import Error
from natron.host import Host
from natron.host.shell import run_shell
from natron.plan import Change, Missing, Plan, Report

__all__ = ["installed"]


def installed(
    host: Host,
    name: str,
    *,
    target: str = "LocalSystem",
    dmg: bool = False,
    store: bool = False,
    app: bool = False,
    mpkg: bool = False,
    force: bool = False,
    allow_untrusted: bool = False,
    version_check: str | None = None,
) -> Plan:
    """Keep a .pkg installed, as its receipts show, or an .app in its place.

    target: The volume for a package, or the folder for an application.
    dmg: The name is a disk image that holds it.
    store: Install it as the App Store would.
    app: It is an application.
    mpkg: It is a package of packages.
    force: Install it even if it is there.
    allow_untrusted: Accept a package whose certificate is bad.
    version_check: `COMMAND=PATTERN`: install it again unless the command's output matches.
    Example: {name: /var/cache/tool.pkg}
    """
    if version_check:
        command, equals, pattern = version_check.rpartition("=")
        if not equals:
            raise Error("version_check must be COMMAND=PATTERN", hint="write one such as: tool --version=2\\.[0-9]")
        if re.match(pattern, run_shell(host, command, merge_stderr=True).stdout) and not force:
            return
    dmg, app = dmg or name.endswith(".dmg"), app or name.rstrip("/").endswith(".app")
    target = "/Applications" if app and target == "LocalSystem" else target
    suffixes = (".app",) if app else (".mpkg", ".pkg") if mpkg else (".pkg",)

    def opened() -> AbstractContextManager[str]:
        return macpackage.mounted(host, name) if dmg else nullcontext(name)

    def lacking(item: str) -> list[str]:
        if app:
            wanted, have = [place := macpackage.app_path(item, target)], [place] * host.files.exists(place)
        else:
            wanted, have = macpackage.identifiers(host, item), macpackage.receipts(host)
            if not wanted:
                raise Error(f"{name} names no receipt", hint="say when it is installed with `version_check`")
        return [each for each in wanted if each not in have]

    def install() -> Report:
        with opened() as place:
            item = macpackage.only(place, *suffixes) if dmg else place
            if app:
                macpackage.install_app(host, item, target)
            else:
                macpackage.install(host, item, target, store=store, allow_untrusted=allow_untrusted)
        return {"installed": todo}

    todo = [name]
    if not host.files.exists(name):
        yield Missing(f"file {name}", hint="require the state that downloads it", is_path=True)
    elif not force and not version_check:
        with opened() as place:
            todo = lacking(macpackage.only(place, *suffixes) if dmg else place)
    if todo:
        yield Change(f"install {name}", install, {"installed": todo})
