"""Apache's configuration, written as data."""

from __future__ import annotations

import os

from natron.drivers import apache_config
from natron.drivers.files.documents import Document
from natron.drivers.files.paths import AbsPath
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import plan_rewrite
from natron.util.data import Data

__all__ = ["configfile"]


def configfile(host: Host, name: AbsPath, *, config: Data) -> Plan:
    """Keep a file of directives and sections.

    config: A list. A mapping is a section, whose `this` follows its name; a list of values repeats its directive.
    Example: {name: /etc/apache2/sites-available/a.conf, config: [VirtualHost: {this: "*:80", ServerName: a.example}]}
    """
    text, document = apache_config.render(config), Document.load(host, name)
    if not host.files.is_dir(folder := os.path.dirname(name)):
        yield Missing(f"the folder {folder}", hint="require the package or the state that makes it", is_path=True)
    yield from plan_rewrite(host, document, f"{text}\n", {"old": document.text, "new": text})
