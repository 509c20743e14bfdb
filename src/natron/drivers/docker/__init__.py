"""A Docker engine, through its client."""

from __future__ import annotations

import json
from collections.abc import Mapping

from natron.drivers.prerequisites import Ready, installed
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing
from natron.util.data import Data


def run(host: Host, *words: str) -> str:
    return host.run(["docker", *words]).stdout.strip()


def reached(host: Host) -> Ready:
    if not (yield from installed(host, "docker")):
        return False
    done = host.run(["docker", "version"], check=False)
    if done.retcode:
        yield Missing("a connection to Docker", hint=done.stderr.strip())
    return not done.retcode


def find(host: Host, kind: str, name: str) -> dict[str, Data]:
    """Describe a container, image, network or volume; if there is none, return {}."""
    done = host.run(["docker", kind, "inspect", "--", name], check=False)
    if not done.retcode:
        return dict(json.loads(done.stdout)[0])
    if "no such" in done.stderr.lower().replace("no such file", "") or "not found" in done.stderr:
        return {}
    raise Error(done.stderr.strip())


def tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def pairs(value: Data) -> dict[str, str]:
    """Read a mapping, `key=value` texts, or a list of either."""
    found = {}
    for part in value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value or {}]:
        given = part if isinstance(part, Mapping) else dict([str(part).partition("=")[::2]])
        found.update({str(key): str(each) for key, each in given.items()})
    return found


def repeated(flag: str, value: Data) -> list[str]:
    return [f"--{flag}={key}={each}" for key, each in pairs(value).items()]
