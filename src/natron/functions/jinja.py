"""See what a map file or a data file gives to the templates that import it."""

from __future__ import annotations

from natron import render
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["import_json", "import_yaml", "load_map"]


def load_map(host: Host, path: str, value: str) -> Data:
    """Return a variable that a template of the tree defines.

    Example: nginx/map.jinja nginx
    """
    if not value.isidentifier():
        raise Error(f"{value} is not the name of a variable")
    return _imported(host, f"{{% from path import {value} as found with context %}}", path)


def import_yaml(host: Host, path: str) -> Data:
    """Return a YAML file of the tree, rendered as `import_yaml` does.

    Example: nginx/defaults.yaml
    """
    return _imported(host, "{% import_yaml path as found %}", path)


def import_json(host: Host, path: str) -> Data:
    """Return a JSON file of the tree, rendered as `import_json` does.

    Example: nginx/defaults.json
    """
    return _imported(host, "{% import_json path as found %}", path)


def _imported(host: Host, statement: str, path: str) -> Data:
    text = statement + "{{ {'found': found} | json }}"
    source = render.Source("<argument>", host.tree, host.current.saltenv, text=text)
    return render.document(host, source, {"path": path}, default="jinja|json").data["found"]
