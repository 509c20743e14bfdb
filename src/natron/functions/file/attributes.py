"""Functions for a file's attributes and its SELinux label."""

from __future__ import annotations

from natron.drivers.files.attributes import LABEL_PARTS, get_selinux_context, set_label
from natron.drivers.files.paths import Path
from natron.errors import Error
from natron.host import Host


def chattr(
    host: Host, *files: str, operator: str, attributes: str, flags: str = "", version: int | None = None
) -> bool:
    """Add attributes to files, or remove them.

    operator: add or remove.
    flags: Any of R, V and f.
    Example: /etc/resolv.conf operator=add attributes=i
    """
    if operator not in ("add", "remove"):
        raise Error("operator must be add or remove")
    options = [f"-{flags}"] * bool(flags) + ([] if version is None else ["-v", str(version)])
    host.run(["chattr", *options, ("+" if operator == "add" else "-") + attributes, "--", *map(str, files)])
    return True


def set_selinux_context(
    host: Host,
    path: Path,
    user: str | None = None,
    role: str | None = None,
    type: str | None = None,
    range: str | None = None,
    persist: bool = False,
) -> str | bool:
    """Set parts of a file's SELinux label, and return the label.

    persist: Add it to the policy too, so that it outlasts a relabelling.
    Example: /srv/www type=httpd_sys_content_t
    """
    if not (user or role or type or range):
        return False
    if persist:
        rule = [word for flag, value in (("-s", user), ("-t", type), ("-r", range)) if value for word in (flag, value)]
        if host.run(["semanage", "fcontext", "-a", *rule, "--", path], check=False).retcode:
            host.run(["semanage", "fcontext", "-m", *rule, "--", path])
    set_label(host, path, dict(zip(LABEL_PARTS, (user, role, type, range))))
    return get_selinux_context(host, path)


def restorecon(host: Host, path: Path, recursive: bool = False) -> bool:
    """Give a file the SELinux label that the policy has for it.

    Example: /srv/www recursive=True
    """
    return not host.run(["restorecon", "-FR" if recursive else "-F", "--", path], check=False).retcode
