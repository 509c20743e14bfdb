"""Python's virtual environments."""

from __future__ import annotations

import os

from natron.drivers.virtualenv import create, interpreter
from natron.errors import Error
from natron.host import Host

__all__ = ["create", "get_distribution_path", "get_resource_content", "get_resource_path", "get_site_packages"]


def _ask(host: Host, venv: str, code: str, *words: str) -> str:
    if not host.files.exists(interpreter(venv)):
        raise Error(f"{venv} is not a virtual environment")
    return host.run([interpreter(venv), "-I", "-c", f"import sys; {code}", *words]).stdout.strip()


def get_site_packages(host: Host, venv: str) -> str:
    """Return the folder in which an environment keeps its packages.

    Example: /srv/app/env
    """
    return _ask(host, venv, "import sysconfig; print(sysconfig.get_path('purelib'))")


def get_distribution_path(host: Host, venv: str, distribution: str) -> str:
    """Return the folder in which a package is installed.

    Example: /srv/app/env django
    """
    code = "import importlib.metadata as m; print(m.distribution(sys.argv[1]).locate_file(''))"
    return _ask(host, venv, code, distribution)


def get_resource_path(host: Host, venv: str, package: str, resource: str) -> str:
    """Return the path of a file in a package.

    Example: /srv/app/env app templates/base.html
    """
    code = "import importlib.util as u; print(u.find_spec(sys.argv[1]).origin)"
    return os.path.join(os.path.dirname(_ask(host, venv, code, package)), resource)


def get_resource_content(host: Host, venv: str, package: str, resource: str) -> str:
    """Return the text of a file in a package.

    Example: /srv/app/env app templates/base.html
    """
    text = host.files.text(get_resource_path(host, venv, package, resource))
    if text is None:
        raise Error(f"{package} has no file {resource}")
    return text
