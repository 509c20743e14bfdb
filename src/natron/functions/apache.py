"""Apache's web server, and Debian's switches for its modules, sites and fragments of configuration."""

from __future__ import annotations

import re

from natron.drivers import apache_config
from natron.drivers.apache import CONF, MODULE, SITE
from natron.drivers.files.documents import Document
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["a2disconf", "a2dismod", "a2dissite", "a2enconf", "a2enmod", "a2ensite", "check_conf_enabled"]
__all__ += ["check_mod_enabled", "check_site_enabled", "config", "fullversion", "modules", "signal", "version"]

_SIGNALS = ("start", "stop", "restart", "graceful", "graceful-stop")


def _control(host: Host, *words: str) -> str:
    program = "apache2ctl" if host.which("apache2ctl") else "apachectl"
    done = host.run([program, *words])
    return done.stdout.strip() or done.stderr.strip()


def config(host: Host, name: str, config: Data, edit: bool = True) -> str:
    """Return directives and sections as text, as `apache.configfile` writes them.

    edit: Write it to the file `name` too.
    Example: /etc/apache2/ports.conf config="[{Listen: 80}]"
    """
    text = apache_config.render(config)
    if edit:
        Document.load(host, name).save(host, f"{text}\n")
    return text


def version(host: Host) -> str:
    """Return the server's name and version."""
    return _control(host, "-v").partition("\n")[0].partition(": ")[2]


def fullversion(host: Host) -> dict[str, Data]:
    """Return the server's version and how it was built."""
    printed = _control(host, "-V")
    facts = {key.lower().replace(" ", "_"): value for key, value in re.findall(r"(?m)^(\w[^:\n]*): +(.*)", printed)}
    return {**facts, "compiled_with": re.findall(r"(?m)^ -D (.*)", printed)}


def modules(host: Host) -> dict[str, list[str]]:
    """Return the static and the shared modules that are loaded."""
    printed = _control(host, "-M")
    return {kind: re.findall(rf"(\S+) \({kind}\)", printed) for kind in ("static", "shared")}


def signal(host: Host, signal: str) -> str:
    """Start, stop or restart the server, or check its configuration with `configtest`.

    Example: graceful
    """
    if signal not in (*_SIGNALS, "configtest"):
        raise Error(f"the signal must be configtest or one of {', '.join(_SIGNALS)}")
    return _control(host, *(["-t"] if signal == "configtest" else ["-k", signal]))


def check_mod_enabled(host: Host, mod: str) -> bool:
    """Tell whether a module is enabled.

    Example: rewrite
    """
    return MODULE.is_enabled(host, mod)


def check_site_enabled(host: Host, site: str) -> bool:
    """Tell whether a site is enabled.

    Example: example.com
    """
    return SITE.is_enabled(host, site)


def check_conf_enabled(host: Host, conf: str) -> bool:
    """Tell whether a fragment of configuration is enabled.

    Example: security
    """
    return CONF.is_enabled(host, conf)


def a2enmod(host: Host, mod: str) -> dict[str, str]:
    """Enable a module.

    Example: rewrite
    """
    return MODULE.switch(host, mod, True)


def a2dismod(host: Host, mod: str) -> dict[str, str]:
    """Disable a module.

    Example: status
    """
    return MODULE.switch(host, mod, False)


def a2ensite(host: Host, site: str) -> dict[str, str]:
    """Enable a site.

    Example: example.com
    """
    return SITE.switch(host, site, True)


def a2dissite(host: Host, site: str) -> dict[str, str]:
    """Disable a site.

    Example: 000-default
    """
    return SITE.switch(host, site, False)


def a2enconf(host: Host, conf: str) -> dict[str, str]:
    """Enable a fragment of configuration.

    Example: security
    """
    return CONF.switch(host, conf, True)


def a2disconf(host: Host, conf: str) -> dict[str, str]:
    """Disable a fragment of configuration.

    Example: serve-cgi-bin
    """
    return CONF.switch(host, conf, False)
