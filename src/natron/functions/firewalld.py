"""The zones and services of firewalld."""

from __future__ import annotations

from natron.drivers.firewall.firewalld import command, default_zone
from natron.host import Host

__all__ = ["add_port", "add_service", "list_ports", "list_services", "remove_port", "remove_service", "version"]
PARTS = {"natron.drivers.firewall.firewalld": "default_zone get_services get_zones reload_rules set_default_zone"}


def version(host: Host) -> str:
    """Return firewalld's version."""
    return command(host, "--version")


def list_ports(host: Host, zone: str, permanent: bool = True) -> list[str]:
    """Return a zone's open ports.

    Example: public
    """
    return command(host, f"--zone={zone}", "--list-ports", permanent=permanent).split()


def list_services(host: Host, zone: str | None = None, permanent: bool = True) -> list[str]:
    """Return a zone's services."""
    return command(host, f"--zone={zone or default_zone(host)}", "--list-services", permanent=permanent).split()


def add_port(host: Host, zone: str, port: str, permanent: bool = True) -> str:
    """Open a port of a zone.

    Example: public 443/tcp
    """
    return command(host, f"--zone={zone}", f"--add-port={port}", permanent=permanent)


def add_service(host: Host, service: str, zone: str | None = None, permanent: bool = True) -> str:
    """Open a service's ports in a zone.

    Example: https public
    """
    return command(host, f"--zone={zone or default_zone(host)}", f"--add-service={service}", permanent=permanent)


def remove_port(host: Host, zone: str, port: str, permanent: bool = True) -> str:
    """Close a port of a zone.

    Example: public 443/tcp
    """
    return command(host, f"--zone={zone}", f"--remove-port={port}", permanent=permanent)


def remove_service(host: Host, service: str, zone: str | None = None, permanent: bool = True) -> str:
    """Close a service's ports in a zone.

    Example: https public
    """
    return command(host, f"--zone={zone or default_zone(host)}", f"--remove-service={service}", permanent=permanent)
