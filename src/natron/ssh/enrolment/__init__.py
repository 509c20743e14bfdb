"""Turn a host into a minion: the state tree in `tree`, and natron itself with its libraries as wheels.

The wheels are made from what is installed here, so a host like the controller needs no package index.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from importlib import metadata

from natron.errors import Error
from natron.host.files import Blob, Files
from natron.ssh.payload import package_files, signature, zipped
from natron.util.folders import private

PUBLIC_KEY = "/var/lib/natron/minion/minion.pub"
_TREE = os.path.join(os.path.dirname(__file__), "tree")
_WHEEL = "Wheel-Version: 1.0\nGenerator: natron\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def site(cache: str) -> tuple[dict[str, object], str]:
    """Return the options that serve the tree and the wheels, and the name of this release."""
    if "fleet" not in (_installed("natron").metadata.get_all("Provides-Extra") or ()):
        raise Error("the record of natron's installation is older than its code", hint="install natron[fleet] again")
    own = dict(package_files("natron"))
    libraries = dict(_libraries("natron", "fleet", set()))
    versions = sorted((name, each.version) for name, each in libraries.items())
    stamp = hashlib.sha256(f"{signature(own.values())} {versions}".encode()).hexdigest()
    above, files = private(cache, "wheels-1"), Files()
    wheels = os.path.join(above, stamp, "wheels")
    if (release := files.text(os.path.join(above, stamp, "release"))) is None:
        for older in files.names(above):
            files.remove(os.path.join(above, older))
        files.make_folders(wheels)
        digest = hashlib.sha256()
        contents = {name: Blob(path=entry.path).read() for name, entry in own.items()}
        for name, data in [_own_wheel(contents), *(_wheel_of(libraries[name]) for name, _ in versions)]:
            files.replace(os.path.join(wheels, name), Blob(data))
            digest.update(data)
        files.replace(os.path.join(above, stamp, "release"), Blob.of(release := digest.hexdigest()[:16]))
    return {"file_roots": {"base": [_TREE, os.path.dirname(wheels)]}, "pillar_roots": {"base": []}}, release


def _libraries(name: str, extra: str, seen: set[str]) -> Iterator[tuple[str, metadata.Distribution]]:
    """What is not installed here is not needed here. If a host needs it, its pip asks the index."""
    for requirement in _installed(name).requires or ():
        only_for = re.search(r"""extra\s*==\s*['"]([^'"]+)""", requirement)
        needed = re.split(r"[^\w.-]", requirement)[0].lower()
        if needed not in seen and (not only_for or only_for[1] == extra):
            seen.add(needed)
            for found in list(metadata.distributions(name=needed))[:1]:
                if found.files and found.read_text("WHEEL"):
                    yield needed, found
                yield from _libraries(needed, "", seen)


def _installed(name: str) -> metadata.Distribution:
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        raise Error(f"{name} is not installed as a package here, so it cannot be passed on") from None


def _own_wheel(contents: dict[str, bytes]) -> tuple[str, bytes]:
    natron = _installed("natron")
    about = {name: natron.read_text(name) or "" for name in ("METADATA", "entry_points.txt")} | {"WHEEL": _WHEEL}
    contents.update({f"natron-{natron.version}.dist-info/{name}": text.encode() for name, text in about.items()})
    return _wheel(contents, _WHEEL)


def _wheel_of(library: metadata.Distribution) -> tuple[str, bytes]:
    installers = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json")
    kept = (file for file in library.files or () if file.parts[0] != ".." and file.suffix != ".pyc")
    contents = {str(file): file.read_binary() for file in kept if file.name not in installers}
    return _wheel(contents, library.read_text("WHEEL") or "")


def _wheel(contents: dict[str, bytes], description: str) -> tuple[str, bytes]:
    about = next(name for name in contents if re.fullmatch(r"[^/]+\.dist-info/WHEEL", name)).partition("/")[0]
    record = [f"{about}/RECORD,,"]
    for name, data in sorted(contents.items()):
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record.append(f"{name},sha256={digest},{len(data)}")
    parts = zip(*(tag.split("-") for tag in re.findall(r"(?m)^Tag: (\S+)", description)))
    tags = "-".join(".".join(dict.fromkeys(part)) for part in parts)
    archive = zipped([*contents.items(), (f"{about}/RECORD", "\n".join(record).encode())])
    return f"{about.removesuffix('.dist-info')}-{tags}.whl", archive
