"""Docker's images."""

from __future__ import annotations

import os
from functools import partial

from natron.drivers import docker
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Plan, Report
from natron.states.file.steps import change
from natron.tree.fetch import fetch

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    tag: str | None = None,
    build: str | None = None,
    load: str | None = None,
    dockerfile: str | None = None,
    force: bool = False,
    triggered: bool = False,
) -> Plan:
    """Keep an image, which is pulled unless it is built or loaded.

    build: The folder to build it from.
    load: The archive to load it from, which may be a salt:// source.
    force: Get it again in every run, as `watch` does once.
    Example: {name: nginx, tag: "1.27"}
    """
    if build and load:
        raise Error("give either build or load")
    if not (yield from docker.reached(host)):
        return
    image = f"{name}:{tag}" if tag else docker.tagged(name)
    old = docker.find(host, "image", image).get("Id")
    if old and not force and not triggered:
        return
    if build:
        file = [f"--file={os.path.join(build, dockerfile)}"] if dockerfile else []
        words = ["build", f"--tag={image}", *file, "--", build]
    else:
        words = ["load", f"--input={fetch(host, load)}"] if load else ["pull", "--", image]

    def act() -> Report:
        printed = docker.run(host, *words)
        if load and printed:
            docker.run(host, "tag", "--", printed.split()[-1], image)  # It ends with the name or ID of what was loaded.
        new = docker.find(host, "image", image).get("Id")
        return {} if new == old else {image: Diff(old, new)}

    yield Change(f"{words[0]} {image}", act, {})


def absent(host: Host, name: str, *, images: list[str] | None = None, force: bool = False) -> Plan:
    """Remove an image, or several.

    Example: {name: "nginx:1.25"}
    """
    if not (yield from docker.reached(host)):
        return
    for image in map(docker.tagged, images or [name]):
        if docker.find(host, "image", image):
            remove = partial(docker.run, host, "rmi", *["--force"] * force, "--", image)
            yield change(f"remove {image}", remove, {image: "removed"})
