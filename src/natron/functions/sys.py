"""What states and functions there are, and what they take."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase

from natron.arguments import reference
from natron.host import Host
from natron.util.data import Data

__all__ = """
    argspec doc list_functions list_modules list_state_functions list_state_modules reload_modules state_argspec
    state_doc
""".split()


def list_functions(host: Host, *names: str) -> list[str]:
    """Return the execution functions of these modules or globs, or all.

    Example: pkg 'file.get_*'
    """
    return _matching(host.functions, names)


def list_state_functions(host: Host, *names: str) -> list[str]:
    """Return the states of these modules or globs, or all.

    Example: file
    """
    return _matching(host.states, names)


def list_modules(host: Host, *names: str) -> list[str]:
    """Return the modules of execution functions."""
    return sorted({name.partition(".")[0] for name in _matching(host.functions, names)})


def list_state_modules(host: Host, *names: str) -> list[str]:
    """Return the modules of states."""
    return sorted({name.partition(".")[0] for name in _matching(host.states, names)})


def doc(host: Host, *names: str) -> dict[str, str]:
    """Return the arguments and an example of these execution functions or modules.

    Example: pkg.install
    """
    found = _matching(host.functions, names)
    return {name: reference.as_text(name, reference.describe(host.functions[name]), state=False) for name in found}


def state_doc(host: Host, *names: str) -> dict[str, str]:
    """Return the arguments and an example of these states or modules.

    Example: file.managed
    """
    found = _matching(host.states, names)
    return {name: reference.as_text(name, reference.describe(host.states[name]), state=True) for name in found}


def argspec(host: Host, module: str = "") -> dict[str, Data]:
    """Return the parameters of execution functions, as data.

    Example: pkg.install
    """
    return {name: _argspec(host.functions[name]) for name in _matching(host.functions, (module,) if module else ())}


def state_argspec(host: Host, module: str = "") -> dict[str, Data]:
    """Return the parameters of states, as data.

    Example: file.managed
    """
    return {name: _argspec(host.states[name]) for name in _matching(host.states, (module,) if module else ())}


def reload_modules(host: Host) -> bool:
    """Load the tree's own modules anew."""
    host.reload(modules=True)
    return True


def _matching(vocabulary: Mapping[str, Data], names: tuple[str, ...]) -> list[str]:
    if names and all(name in vocabulary for name in names):
        return sorted(names)
    patterns = [f"{name.rstrip('.')}.*" if "." not in name.rstrip(".") else name for name in names] or ["*"]
    return [dotted for dotted in vocabulary if any(fnmatchcase(dotted, pattern) for pattern in patterns)]


def _argspec(bound: Data) -> dict[str, Data]:
    taken = reference.parameters(bound)
    return {
        "args": [*taken.required, *taken.defaults] or None,
        "defaults": list(taken.defaults.values()) or None,
        "varargs": bool(taken.more_positionals) or None,
        "kwargs": bool(taken.more_keywords) or None,
    }
