"""Install Salt's extensions with pip. An empty wheel stands in for Salt, which they all depend on."""

from __future__ import annotations

import ast
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from importlib.metadata import Distribution, distributions
from json import dumps
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.host.extensions import MANIFEST, Extension

KINDS = "beacons engines grains modules pillar renderers returners runners sdb states utils".split()
_SALT = "salt-3008.4"
# Salt depends on these, so extensions import them without saying so.
_WITH_SALT = {
    name: name for name in "cryptography distro jmespath looseversion msgpack psutil requests tornado".split()
}
_WITH_SALT["dateutil"] = "python-dateutil"


class Sources(NamedTuple):
    libraries: Sequence[str] = ()  # optional ones, such as a database's client
    constraints: str | None = None  # pip's file of pinned versions
    wheels: str | None = None  # a folder to install from, and from nowhere else

    def options(self) -> list[str]:
        pinned = ["--constraint", self.constraints] if self.constraints else []
        return [*pinned, *(["--no-index", "--find-links", self.wheels] if self.wheels else [])]


def add(host: Host, wanted: str, sources: Sources) -> Extension:
    """Install an extension, or replace it. A failure leaves what was there."""
    home = host.options.extension_folder()
    _make_readable(home)
    with tempfile.TemporaryDirectory(prefix=".", dir=home) as scratch:
        extension, _ = _build(host, wanted, sources, Path(scratch))
        Path(extension.folder, MANIFEST).write_text(dumps(extension.manifest()), "utf-8")
        for path in (extension.folder, os.path.join(extension.folder, MANIFEST)):
            os.chmod(path, 0o755 if os.path.isdir(path) else 0o644)
        if os.path.exists(place := os.path.join(home, extension.name)):
            os.rename(place, os.path.join(scratch, "replaced"))
        os.rename(extension.folder, place)
    return extension._replace(folder=place)


def download(host: Host, wanted: str, sources: Sources, folder: str) -> Extension:
    """Save the wheels from which `add` can install it with no network."""
    with tempfile.TemporaryDirectory() as scratch:
        extension, requirements = _build(host, wanted, sources, Path(scratch))
        _pip(host, ["wheel", "--wheel-dir", wheels := os.path.join(scratch, "wheels")], sources, requirements)
        shutil.copytree(wheels, folder, ignore=shutil.ignore_patterns(f"{_SALT}-*"), dirs_exist_ok=True)
    return extension


def remove(host: Host, name: str) -> str:
    home = host.options.extension_folder()
    names = [each for each in os.listdir(home) if not each.startswith(".")] if os.path.isdir(home) else []
    if not (found := next((each for each in (canonicalize_name(name), full_name(name)) if each in names), None)):
        raise Error(f"the extension {name} is not installed", hint=did_you_mean(full_name(name), names))
    with tempfile.TemporaryDirectory(prefix=".", dir=home) as scratch:
        os.rename(os.path.join(home, found), os.path.join(scratch, found))  # so that no run sees half of it
    return found


def full_name(wanted: str) -> str:
    """`vault==1.8` means saltext-vault, and never some other package that happens to be named vault."""
    is_short = re.match(r"(?i)(?!salt)[a-z][\w.-]*\s*($|[\[<>=!~])", wanted) and not wanted.endswith((".whl", ".gz"))
    return f"saltext-{wanted}" if is_short else wanted


def _build(host: Host, wanted: str, sources: Sources, scratch: Path) -> tuple[Extension, list[str]]:
    """Install it below `scratch`, and return all that pip was asked for too."""
    site, requirements = scratch / "site", [_stand_in(scratch), full_name(wanted), *sources.libraries]
    install = ["install", "--target", str(site), "--no-compile", "--no-warn-conflicts", "--no-warn-script-location"]
    _pip(host, install, sources, requirements)
    found = _the_extension(site, wanted)
    packages = sorted({_package(site, point.value) for point in found.entry_points if point.group == "salt.loader"})
    folders = [site.joinpath(*package.split(".")) for package in packages]
    if assumed := sorted({name for folder in folders for name in _assumed(folder) if not (site / name).exists()}):
        shutil.rmtree(site)
        _pip(host, install, sources, requirements := [*requirements, *map(_WITH_SALT.__getitem__, assumed)])
    shutil.rmtree(site / f"{_SALT}.dist-info")
    offers = {kind: sorted({name for folder in folders for name in _names(folder / kind)}) for kind in KINDS}
    if not (offers := {kind: names for kind, names in offers.items() if names}):
        raise Error(f"{wanted} has nothing that natron can use", hint=f"natron loads {', '.join(KINDS)}")
    name, python = canonicalize_name(found.metadata["Name"]), "{}.{}".format(*sys.version_info)
    return Extension(name, found.version, os.urandom(16).hex(), python, packages, offers, str(site)), requirements


def _pip(host: Host, command: Sequence[str], sources: Sources, requirements: Sequence[str]) -> None:
    argv = [sys.executable, "-m", "pip", "--no-input", "--disable-pip-version-check", *command, *sources.options()]
    done = host.run([*argv, "--", *requirements], env={"PIP_USER": "0"}, umask=0o022, check=False)
    if "No module named pip" in done.stderr:
        raise Error(f"{sys.executable} has no pip", hint=f"run `{sys.executable} -m ensurepip`, or install its package")
    if done.retcode:
        said = [line for line in done.stderr.splitlines() if line.strip() and not line.startswith("WARNING")]
        raise Error("\n".join([f"pip could not get {requirements[1]}:", *said[-20:]]))


def _stand_in(folder: Path) -> str:
    name, _, version = _SALT.partition("-")
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(path := folder / f"{_SALT}-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(f"{_SALT}.dist-info/{file}", text)
    return str(path)


def _the_extension(site: Path, wanted: str) -> Distribution:
    """pip marks the packages that it was asked for."""
    for each in distributions(path=[str(site)]):
        if each.read_text("REQUESTED") is not None and any(it.group == "salt.loader" for it in each.entry_points):
            return each
    raise Error(f"{wanted} is not a Salt extension", hint="it has no entry point in the group salt.loader")


def _package(site: Path, entry_point: str) -> str:
    """The older form names a function in a module of the package."""
    module = entry_point.partition(":")[0].strip()
    return module if site.joinpath(*module.split(".")).is_dir() else module.rpartition(".")[0] or module


def _assumed(folder: Path) -> Iterator[str]:
    for file in folder.rglob("*.py"):
        imported = re.findall(r"(?m)^\s*(?:from|import) (\w+)", text := file.read_text("utf-8", "replace"))
        yield from _WITH_SALT.keys() & imported
        yield from ["msgpack"] * bool(re.search(r"\bsalt\.(payload|utils\.msgpack)\b", text))


def _names(folder: Path) -> Iterator[str]:
    """Yield every name that a module might take, without running it: its file's, and those that it spells out."""
    for file in [*folder.glob("[!_.]*.py"), *folder.glob("[!_.]*/__init__.py")]:
        yield file.parent.name if file.stem == "__init__" else file.stem
        try:
            statements = ast.parse(file.read_bytes()).body
        except (SyntaxError, ValueError):
            continue  # which is reported when it is used
        for statement in statements:
            if isinstance(statement, ast.Assign) and "__virtual" in ast.unparse(statement.targets[0]):
                yield from _words(statement.value)
            elif isinstance(statement, ast.FunctionDef) and statement.name == "__virtual__":
                returns = (node.value for node in ast.walk(statement) if isinstance(node, ast.Return))
                yield from (word for value in returns if isinstance(value, ast.Constant) for word in _words(value))


def _words(node: ast.AST) -> list[str]:
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def _make_readable(folder: str) -> None:
    """A master that runs as another user reads it too."""
    if not os.path.isdir(folder):
        os.makedirs(folder)
        os.chmod(folder, 0o755)
