"""Write YAML as Salt does: keys sorted, no aliases, and the innermost collections in flow style."""

from __future__ import annotations

from collections.abc import Mapping

import yaml

from natron.errors import Error
from natron.util.data import Data

_Base: Data = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Base):  # type: ignore[misc]
    def ignore_aliases(self, data: Data) -> bool:
        return True

    def represent_other(self, data: Data) -> Data:
        """Write a lookalike, such as the grains, as the plain type that it stands for."""
        if isinstance(data, Mapping):
            return self.represent_dict(dict(data))
        if isinstance(data, (list, tuple, range, type({}.keys()), type({}.values()), type({}.items()))):
            return self.represent_list(list(data))
        if isinstance(data, str):
            return self.represent_str(str.__str__(data))
        str(data)  # An undefined template variable explains itself here.
        raise Error(f"a {type(data).__name__} cannot be written as YAML")


_Dumper.add_representer(None, _Dumper.represent_other)


def write(data: Data, style: dict[str, Data]) -> str:
    text: str = yaml.dump(data, Dumper=_Dumper, **{"allow_unicode": True, "default_flow_style": None, **style})
    return text
