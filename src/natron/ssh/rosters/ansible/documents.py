"""Ansible's YAML, which unlike Salt's lets a key repeat and has tags of its own, and an inventory in that form."""

from __future__ import annotations

import yaml

from natron import saltyaml
from natron.errors import Error, Where
from natron.saltyaml import MAX_ALIASED, MAX_DEPTH
from natron.ssh.rosters.ansible.inventory import Inventory
from natron.util.data import Data, kind_of


class Encrypted:
    """A value in Ansible Vault."""


class Verbatim(str):
    """Text that is not a template."""


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Data:
        sizes: dict[yaml.Node, int] = {}
        if _size(node, sizes) - len(sizes) > MAX_ALIASED:
            raise yaml.MarkedYAMLError(problem=f"its aliases expand to more than {MAX_ALIASED:,} values")
        return super().construct_document(node)


def _size(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    """Count the values as they would be written without aliases."""
    if node not in known:
        inner = [each for pair in node.value for each in pair] if isinstance(node, yaml.MappingNode) else node.value
        known[node] = 1 if isinstance(node, yaml.ScalarNode) else 1 + sum(_size(each, known) for each in inner)
    return known[node]


_Loader.add_constructor("!vault", lambda loader, node: Encrypted())
_Loader.add_constructor("!unsafe", lambda loader, node: Verbatim(node.value))


def load(path: str, text: str) -> Data:
    try:  # JSON may be indented with tabs, and YAML may not
        return _Loader(text.replace("\t", " ") if text.lstrip().startswith("{") else text).get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise _fault(f"not YAML: {error.problem}", path, text, line) from None
    except RecursionError:
        raise Error("the data is nested too deeply", where=Where(path)) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError):  # the last two: a value belies its tag
        problem = "the file has a control character or a bad date or tag, or is not UTF-8"
        raise Error(problem, where=Where(path)) from None


def _fault(message: str, path: str, text: str, line: int, hint: str | None = None) -> Error:
    """The line is not quoted, as it may hold a password."""
    near = "".join(text.split("\n")[max(line - 2, 0) : line + 1])
    if "\xa0" in near or "\t" in near:
        hint = "there is a tab or a no-break space here; type plain spaces"
    return Error(message, hint=hint, where=Where(path, line))


def parse(inventory: Inventory, path: str, text: str, data: Data) -> None:
    def fault(message: str, keys: list[Data], hint: str | None = None) -> Error:
        return _fault(message, path, text, saltyaml.line_of(text, keys), hint)

    def mapping(value: Data, keys: list[Data]) -> dict[Data, Data]:
        if value is not None and not isinstance(value, dict):
            raise fault(f"{keys[-1] if keys else 'an inventory'} must be a mapping, not {kind_of(value)}", keys)
        return value or {}

    def add_group(parent: str | None, keys: list[Data], body: Data) -> None:
        name = str(keys[-1])
        group = inventory.add_group(name, parent)
        if (name, id(body)) in seen:
            return
        seen.add((name, id(body)))
        if len(keys) > 2 * MAX_DEPTH:
            raise fault(f"groups are nested more than {MAX_DEPTH} deep", keys)
        for section, value in mapping(body, keys).items():
            here = [*keys, section]
            if section not in ("vars", "hosts", "children"):
                raise fault(f"{section} is not a part of a group", here, "a group has hosts, vars and children")
            for key, item in mapping({value: None} if isinstance(value, str) else value, here).items():
                if section == "vars":
                    group.written[key] = item
                elif section == "children":
                    add_group(name, [*here, key], item)
                else:
                    add_hosts(name, [*here, key], item)

    def add_hosts(group: str, keys: list[Data], variables: Data) -> None:
        try:
            inventory.add_pattern(str(keys[-1]), group, mapping(variables, keys))
        except Error as error:
            raise fault(error.message, keys, error.hint) from None

    if "plugin" in mapping(data, []):
        hint = "use a script that runs `ansible-inventory -i FILE --list`"
        raise fault("inventory plugins are not supported", ["plugin"], hint)
    seen: set[tuple[str, int]] = set()  # so that aliases cannot multiply the work
    for name, body in mapping(data, []).items():
        add_group(None, [name], body)
