"""What a formula's folder says about how to test it: its file roots, its states and its pillars."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from natron import saltyaml
from natron.errors import Error, Where
from natron.tree import layout
from natron.util.data import Data

_PILLARS = ("test/salt/pillar/*.sls", "test/salt/*/pillar/*.sls")
_TEST_STATES = ("test/salt/states", "test/salt/*/states")


class Formula(NamedTuple):
    roots: list[str]
    folders: list[str]  # all that the disposable machine must have of it
    states: list[str]  # with none, the top file decides
    pillars: list[str]  # each a file, or a folder with a top file


def read(folder: str, states: Sequence[str], others: Sequence[str], pillars: Sequence[str]) -> Formula:
    """`others` are the folders of formulas that it needs. Given states and pillars replace its own."""
    for path in (folder, *others):
        if not os.path.isdir(path):
            raise Error(f"there is no folder {path}")
    for path in pillars:
        if not os.path.isfile(os.path.join(path, "top.sls") if os.path.isdir(path) else path):
            raise Error(f"there is no pillar {path}", hint="name a file, or a folder that has a top.sls")
    place = Path(folder).resolve()
    home = _home(place)
    needed = _with_dependencies([home, *(_home(Path(each).resolve()) for each in others)])
    roots = [*map(_root, needed), *(each for pattern in _TEST_STATES for each in sorted(home.glob(pattern)))]
    chosen = list(dict.fromkeys(map(os.path.realpath, pillars))) or _pillars(home)
    folders = [*map(str, needed), *chosen]
    return Formula(list(dict.fromkeys(map(str, roots))), folders, list(states) or _states(place), chosen)


def _is_state(folder: Path) -> bool:
    return (folder / "init.sls").is_file()


def _home(folder: Path) -> Path:
    """Return the checkout or tree, if `folder` is the state's own folder within one."""
    is_inside = any((folder.parent / name).is_file() for name in ("FORMULA", "pillar.example", "top.sls"))
    return folder.parent if is_inside and _is_state(folder) else folder


def _root(home: Path) -> Path:
    return home.parent if _is_state(home) else Path(layout.roots_of(str(home))["file_roots"]["base"][0])


def _states(folder: Path) -> list[str]:
    if _is_state(folder):
        return [folder.name]
    if layout.has_top_file(str(folder)):
        return []
    root, about = _root(folder), _description(folder)
    found = sorted(
        {*(each.parent.name for each in root.glob("*/init.sls")), *(each.stem for each in root.glob("*.sls"))}
    )
    for name in (about.get("top_level_dir"), about.get("name"), folder.name.removesuffix("-formula")):
        if name in found:
            return [name]
    if len(found) != 1:
        hint = f"name one after the folder: {', '.join(found)}" if found else "name its folder, and then its SLS files"
        raise Error(f"{folder} has {'several formulas' if found else 'no top.sls and no NAME/init.sls'}", hint=hint)
    return found


def _pillars(home: Path) -> list[str]:
    """A folder of test pillars with a top file is one pillar."""
    files = [each for pattern in _PILLARS for each in sorted(home.glob(pattern))]
    found = [each.parent if (each.parent / "top.sls").is_file() else each for each in files]
    own: list[str] = layout.roots_of(str(home))["pillar_roots"]["base"]
    return list(dict.fromkeys(map(str, found))) or own or list(map(str, home.glob("pillar.example")))


def _description(home: Path) -> dict[str, Data]:
    file = home / "FORMULA"
    about = (saltyaml.load_file(str(file)) if file.is_file() else None) or {}
    if not isinstance(about, dict):
        raise Error("this must be a mapping with keys such as name", where=Where(str(file), 1))
    return about


def _with_dependencies(homes: list[Path]) -> list[Path]:
    """Add the formulas that each FORMULA file names. They are looked for beside it."""
    for home in homes:  # which grows
        listed = _description(home).get("dependencies") or []
        for name in map(str, listed) if isinstance(listed, list) else str(listed).replace(",", " ").split():
            stem = name.removesuffix("-formula")
            spellings = (f"{stem}-formula", stem)
            if name == "None" or any(each.name in spellings or _is_state(each / stem) for each in homes):
                continue
            beside = [each for each in home.parent.iterdir() if each.name in spellings and each.is_dir()]
            if not beside:
                text = saltyaml.read_text(file := str(home / "FORMULA"))
                where = Where.within(file, text, saltyaml.line_of(text, ["dependencies"]))
                hint = f"clone it as {home.parent / stem}-formula, or give its folder with --with"
                raise Error(f"the formula {name} is needed, and is not here", hint=hint, where=where)
            homes.append(max(beside))
    return homes
