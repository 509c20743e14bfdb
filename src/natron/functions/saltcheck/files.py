"""Where the tests of a state are, and reading them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from natron import render
from natron.errors import Error, Errors, Where
from natron.functions.saltcheck.checks import Written
from natron.host import Host
from natron.render.source import Source
from natron.util.data import kind_of


def by_state(host: Host, saltenv: str) -> dict[str, list[str]]:
    """Return the tree's test files by the SLS that each is named after: its path, less the folder of tests."""
    location = f"/{posixpath.normpath(host.options.saltcheck_test_location).strip('/')}/"
    found: dict[str, list[str]] = {}
    for path in host.tree.files(saltenv):
        if path.endswith(".tst") and location in f"/{path}":
            stem = f"/{path}".replace(location, "/", 1).removesuffix(".tst").removesuffix("/init")
            found.setdefault(stem[1:].replace("/", "."), []).append(path)
    return found


def plain_name(sls: str) -> str:
    """`a/b` and `a.b.init` are both `a.b`."""
    return sls.replace("/", ".").removesuffix(".init")


def is_within(sls: str, state: str) -> bool:
    return f"{sls}.".startswith(f"{plain_name(state)}.")


def read(host: Host, files: Iterable[tuple[str, str, str]]) -> dict[str, Written]:
    """Return the tests by ID, of files that are each an environment, an SLS name and a path."""
    tests: dict[str, Written] = {}
    errors = []
    for saltenv, sls, path in files:
        try:
            for key, test in _tests_in(host, saltenv, sls, path).items():
                name = host.secrets.hide(key)
                while name in tests:  # no test replaces another
                    name += f" ({path})"
                tests[name] = test
        except Error as error:
            errors.append(error)
    if errors:
        raise Errors(errors)
    return tests


def _tests_in(host: Host, saltenv: str, sls: str, path: str) -> dict[str, Written]:
    if not (file := host.tree.find(path, saltenv)):
        raise Error("the file cannot be read", where=Where(path))
    document = render.document(host, Source(file, host.tree, saltenv, path, sls))
    if not isinstance(document.data, dict):
        where = document.locate((0,))
        raise Error(f"a test file must map IDs to tests, and this is {kind_of(document.data)}", where=where)
    return {str(key): Written(data, document.locate, (key,)) for key, data in document.data.items()}
