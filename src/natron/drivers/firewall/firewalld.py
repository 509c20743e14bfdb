"""firewall-cmd."""

from __future__ import annotations

from natron.host import Host


def reload_rules(host: Host) -> str:
    """Make the permanent configuration the running one."""
    return command(host, "--reload")


def default_zone(host: Host) -> str:
    """Return the default zone."""
    return command(host, "--get-default-zone")


def set_default_zone(host: Host, zone: str) -> str:
    """Set the default zone.

    Example: public
    """
    return command(host, f"--set-default-zone={zone}")


def get_zones(host: Host, permanent: bool = True) -> list[str]:
    """Return the zones' names."""
    return command(host, "--get-zones", permanent=permanent).split()


def get_services(host: Host, permanent: bool = True) -> list[str]:
    """Return the names of the services that firewalld knows."""
    return command(host, "--get-services", permanent=permanent).split()


def command(host: Host, *words: str, permanent: bool = False) -> str:
    return host.run(["firewall-cmd", *["--permanent"] * permanent, *words]).stdout.strip()
