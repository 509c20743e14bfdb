"""macOS's keychains."""

from __future__ import annotations

from functools import partial

from natron.drivers.macos import keychain as driver
from natron.drivers.macos.keychain import SYSTEM
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import assumed, change

__all__ = ["default_keychain", "installed", "uninstalled"]


def installed(
    host: Host,
    name: str,
    *,
    password: str,
    keychain: str = SYSTEM,
    allow_any: bool = False,
    keychain_password: str | None = None,
) -> Plan:
    """Keep the certificate and key of a PKCS #12 file in a keychain. An older certificate of that name then goes.

    allow_any: Let every application use the key without asking.
    keychain_password: Unlock the keychain first.
    Example: {name: /var/root/signing.p12, password: tulip}
    """
    if not host.files.exists(name):
        yield Missing(f"file {name}", hint="require the state that makes it", is_path=True)
        yield assumed(f"import {name}")
        return
    wanted, have = driver.in_archive(host, name, password), driver.certificates(host, keychain)
    if wanted.digest in dict(have):
        return
    act = partial(driver.install, host, name, password, keychain, allow_any, keychain_password)
    yield change(f"import {name}", act, {"installed": wanted.name})
    if older := [each for each in have if wanted.name and each.name == wanted.name]:
        remove = partial(driver.remove, host, older, keychain, None)
        yield change(f"remove the older {wanted.name}", remove, {"uninstalled": wanted.name})


def uninstalled(
    host: Host, name: str, *, password: str = "", keychain: str = SYSTEM, keychain_password: str | None = None
) -> Plan:
    """Keep a certificate out of a keychain.

    name: Its name, or a .p12 file that has it.
    Example: {name: Example signing}
    """
    have = driver.certificates(host, keychain)
    if not name.endswith(".p12"):
        going = [each for each in have if each.name == name]
    elif host.files.exists(name):
        digest = driver.in_archive(host, name, password).digest
        going = [each for each in have if each.digest == digest]
    else:
        yield Missing(f"file {name}", hint="name the certificate itself", is_path=True)
        return
    if going:
        act = partial(driver.remove, host, going, keychain, keychain_password)
        yield change(f"remove {going[0].name} from {keychain}", act, {"uninstalled": going[0].name})


def default_keychain(host: Host, name: str, *, domain: str = "user", user: str | None = None) -> Plan:
    """Keep a keychain the default.

    domain: user, system, common or dynamic.
    Example: {name: /Users/ada/Library/Keychains/build.keychain, user: ada}
    """
    if not (host.files.exists(name) or host.files.exists(f"{name}-db")):  # macOS adds that to the name
        yield Missing(f"the keychain {name}", hint="require the state that makes it")
    old = driver.get_default_keychain(host, user, domain)
    if host.files.resolve(old.removesuffix("-db")) != host.files.resolve(name.removesuffix("-db")):
        back = Undo(old, "default", "keychain.default_keychain", arguments={"domain": domain, "user": user})
        act = partial(driver.set_default_keychain, host, name, domain, user)
        yield change(f"make {name} the default keychain", act, {"default": name}, undo=back if old else None)
