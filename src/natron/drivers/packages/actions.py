"""Transactions, the same on every manager, that states and functions share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import filter as matching

from natron.drivers.packages.manager import Inventory, Manager, Options, differences
from natron.drivers.packages.versions import Spec
from natron.errors import Error
from natron.plan import Report


def install(
    manager: Manager,
    wanted: Mapping[str, Spec],
    options: Options,
    *,
    files: Sequence[str] = (),
    update_holds: bool = False,
) -> Report:
    """Install from the repositories, or from `files`. A hold is lifted for the moment for a version that is named."""
    manager.warn_of_unknown(options)
    present = [name for name in wanted if manager.versions(name)]
    if options.only_upgrade and not files and not (wanted := {name: wanted[name] for name in present}):
        return {}
    holds = manager.held() if present else set()
    held = sorted(name for name in wanted if manager.package_of(name) in holds)
    if blocked := [name for name in held if not (update_holds or wanted[name].text)]:
        raise Error(f"{', '.join(blocked)} is held", hint="set `update_holds: true` to change it all the same")
    exact = {} if files else manager.resolve(wanted, options)

    def action() -> None:
        if held:
            manager.set_held(held, False)
        try:
            manager.install_files(files, options) if files else manager.install(exact, options)
        finally:
            if held:
                manager.set_held(held, True)

    return manager.transaction(action)


def remove(manager: Manager, names: Sequence[str], options: Options, *, purge: bool) -> Report:
    left = manager.leftovers()
    report = manager.transaction(lambda: manager.remove(names, options, purge=purge)) if names else {}
    if stayed := [name for name in names if name in _traces(manager, purge=purge)]:
        raise Error(f"{manager.name} did not remove {', '.join(stayed)}", report=report)
    if purge and names and manager.name == "apt":  # Salt's shape, which tells packages from their leftovers
        return {"installed": report, "removed": differences(left, manager.leftovers())}
    return report


def removable(manager: Manager, wanted: Mapping[str, Spec], *, purge: bool) -> list[str]:
    """Return the packages that are there to remove. A name may be a glob."""
    have = _traces(manager, purge=purge)
    patterns = {manager.package_of(name): spec for name, spec in wanted.items()}
    found = ((name, spec) for pattern, spec in patterns.items() for name in expand(pattern, have) if name in have)
    return [name for name, spec in found if any(spec.allows(version, manager.compare) for version in have[name])]


def _traces(manager: Manager, *, purge: bool) -> Inventory:
    return {**(manager.leftovers() if purge else {}), **manager.unfinished(), **manager.inventory()}


def expand(pattern: str, names: Iterable[str]) -> list[str]:
    return matching(names, pattern) if "*" in pattern else [pattern]


def set_held(manager: Manager, names: Sequence[str], held: bool) -> Report:
    """Hold or release packages, and report on each as Salt does."""
    already = manager.held()
    todo = [name for name in names if (manager.package_of(name) in already) != held]
    if todo:
        manager.set_held(todo, held)
        manager.host.changed()
    change = {"old": "install", "new": "hold"} if held else {"old": "hold", "new": "install"}
    return {
        name: {
            "name": name,
            "result": True,
            "changes": change if name in todo else {},
            "comment": f"Package {name} is {'now' if held else 'no longer'} being held.",
        }
        for name in names
    }
