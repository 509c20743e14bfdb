"""Containers, images, networks and volumes."""

from __future__ import annotations

import json
from collections.abc import Callable

from natron.drivers import docker
from natron.drivers.docker import containers
from natron.drivers.docker.containers import Settings
from natron.host import Host
from natron.util.data import Data

__all__ = """
    create exists info inspect_container inspect_image inspect_network inspect_volume kill list_containers list_tags
    logs pause ps pull restart rm rmi run start state stop unpause version
""".split()


def version(host: Host) -> dict[str, Data]:
    """Describe the engine's version."""
    return dict(json.loads(docker.run(host, "version", "--format={{json .Server}}")))


def info(host: Host) -> dict[str, Data]:
    """Describe the engine."""
    return dict(json.loads(docker.run(host, "info", "--format={{json .}}")))


def exists(host: Host, name: str) -> bool:
    """Return whether a container exists.

    Example: web
    """
    return bool(docker.find(host, "container", name))


def state(host: Host, name: str) -> str:
    """Return running, paused or stopped.

    Example: web
    """
    found = inspect_container(host, name)["State"]
    return "paused" if found["Paused"] else "running" if found["Running"] else "stopped"


def list_containers(host: Host, all: bool = False) -> list[str]:
    """Return the running containers' names, or all."""
    return sorted(docker.run(host, "ps", *["--all"] * all, "--format={{.Names}}").split())


def list_tags(host: Host) -> list[str]:
    """Return the images' tags."""
    tags = docker.run(host, "images", "--format={{.Repository}}:{{.Tag}}").split()
    return sorted(tag for tag in tags if "<none>" not in tag)


def ps(host: Host, all: bool = False) -> dict[str, Data]:
    """Describe the running containers, or all, by ID."""
    lines = docker.run(host, "ps", *["--all"] * all, "--no-trunc", "--format={{json .}}").splitlines()
    return {each["ID"]: each for each in map(json.loads, lines)}


def create(host: Host, image: str, name: str | None = None, start: bool = False, **settings: Data) -> dict[str, Data]:
    """Create a container, with the settings that docker_container.running takes.

    Example: nginx name=web port_bindings=80:80
    """
    made = Settings(settings).create(host, name, image)
    if start:
        docker.run(host, "start", made)
    return {"Id": made, "Name": name}


def stop(host: Host, name: str, timeout: int | None = None) -> dict[str, Data]:
    """Stop a container.

    Example: web
    """
    return _transition(host, name, lambda: containers.stop(host, name, timeout))


def rm(host: Host, name: str, force: bool = False, volumes: bool = False) -> list[str]:
    """Remove a container.

    Example: web force=True
    """
    return docker.run(host, "rm", *["--force"] * force, *["--volumes"] * volumes, "--", name).split()


def rmi(host: Host, *names: str, force: bool = False) -> list[str]:
    """Remove images.

    Example: nginx:1.27
    """
    return docker.run(host, "rmi", *["--force"] * force, "--", *map(str, names)).splitlines()


def pull(host: Host, image: str) -> str:
    """Pull an image.

    Example: nginx:1.27
    """
    return docker.run(host, "pull", "--", image)


def logs(host: Host, name: str, tail: str = "all") -> str:
    """Return what a container has printed.

    Example: web tail=20
    """
    return host.run(["docker", "logs", f"--tail={tail}", "--", name], merge_stderr=True).stdout


def run(host: Host, name: str, cmd: str) -> str:
    """Run a shell command in a container, and return its output.

    Example: web 'nginx -t'
    """
    done = host.run(["docker", "exec", "--", name, "sh", "-c", cmd], merge_stderr=True, check=False)
    host.retcode = done.retcode
    return done.stdout.rstrip()


def start(host: Host, name: str) -> dict[str, Data]:
    """Start a container.

    Example: web
    """
    return _transition(host, name, lambda: docker.run(host, "start", "--", name))


def restart(host: Host, name: str) -> dict[str, Data]:
    """Restart a container.

    Example: web
    """
    return _transition(host, name, lambda: docker.run(host, "restart", "--", name))


def kill(host: Host, name: str) -> dict[str, Data]:
    """Kill a container.

    Example: web
    """
    return _transition(host, name, lambda: docker.run(host, "kill", "--", name))


def pause(host: Host, name: str) -> dict[str, Data]:
    """Pause a container.

    Example: web
    """
    return _transition(host, name, lambda: docker.run(host, "pause", "--", name))


def unpause(host: Host, name: str) -> dict[str, Data]:
    """Unpause a container.

    Example: web
    """
    return _transition(host, name, lambda: docker.run(host, "unpause", "--", name))


def inspect_container(host: Host, name: str) -> dict[str, Data]:
    """Describe a container.

    Example: web
    """
    return dict(json.loads(docker.run(host, "container", "inspect", "--", name))[0])


def inspect_image(host: Host, name: str) -> dict[str, Data]:
    """Describe an image.

    Example: web
    """
    return dict(json.loads(docker.run(host, "image", "inspect", "--", name))[0])


def inspect_network(host: Host, name: str) -> dict[str, Data]:
    """Describe a network.

    Example: web
    """
    return dict(json.loads(docker.run(host, "network", "inspect", "--", name))[0])


def inspect_volume(host: Host, name: str) -> dict[str, Data]:
    """Describe a volume.

    Example: web
    """
    return dict(json.loads(docker.run(host, "volume", "inspect", "--", name))[0])


def _transition(host: Host, name: str, action: Callable[[], object]) -> dict[str, Data]:
    old = state(host, name)
    action()
    return {"result": True, "state": {"old": old, "new": state(host, name)}}
