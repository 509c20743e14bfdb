"""macOS's installer, receipts and disk images."""

from __future__ import annotations

import os
import plistlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape, glob

from natron.errors import Error
from natron.host import Host


def receipts(host: Host) -> list[str]:
    return host.run(["pkgutil", "--pkgs"]).stdout.split()


def identifiers(host: Host, package: str) -> list[str]:
    """Return the receipts that installing a .pkg would leave."""
    with tempfile.TemporaryDirectory() as folder:
        host.run(["pkgutil", "--expand", package, f"{folder}/parts"])
        infos = sorted(glob(f"{escape(folder)}/parts/**/PackageInfo", recursive=True))
        found = (re.search(r'<pkg-info\b[^>]*?\sidentifier="([^"]+)"', host.files.text(info) or "") for info in infos)
        return [match[1] for match in found if match]


def install(host: Host, package: str, target: str, *, store: bool, allow_untrusted: bool) -> None:
    flags = [*(["-store"] if store else []), *(["-allowUntrusted"] if allow_untrusted else [])]
    try:
        host.run(["installer", "-pkg", package, "-target", target, *flags])
    except Error as error:
        error.hint = "the details are in /var/log/install.log"
        raise


def app_path(app: str, target: str) -> str:
    return target if target.rstrip("/").endswith(".app") else os.path.join(target, os.path.basename(app.rstrip("/")))


def install_app(host: Host, app: str, target: str) -> None:
    """Copy it beside its place first, so that a failure leaves the old one whole."""
    place = app_path(app, target).rstrip("/")
    with tempfile.TemporaryDirectory(prefix=".natron-", dir=os.path.dirname(place)) as folder:
        host.run(["ditto", app, f"{folder}/new"])
        if host.files.exists(place):
            host.files.rename(place, f"{folder}/old")
        host.files.rename(f"{folder}/new", place)


@contextmanager
def mounted(host: Host, image: str) -> Iterator[str]:
    # The answer accepts a licence, if the image shows one before its property list.
    argv = ["hdiutil", "attach", "-plist", "-nobrowse", "-readonly", image]
    answer = host.run(argv, stdin="Y\n", env={"PAGER": "cat"})
    entities = plistlib.loads(answer.stdout[answer.stdout.find("<?xml") :].encode())["system-entities"]
    volume = next((entity["mount-point"] for entity in entities if "mount-point" in entity), None)
    try:
        if volume is None:
            raise Error(f"{image} holds no volume")
        yield volume
    finally:
        host.run(["hdiutil", "detach", volume or entities[0]["dev-entry"]])


def only(folder: str, *suffixes: str) -> str:
    found = [path for suffix in suffixes for path in sorted(glob(f"{escape(folder)}/*{suffix}"))]
    if len(found) != 1:
        raise Error(f"the disk image holds {len(found)} {suffixes[0]} files, not one")
    return found[0]
