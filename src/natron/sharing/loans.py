"""Large data that templates import, such as an inventory. A copy for each host would grow with the fleet's square.

So one copy is lent to one template at a time, and what a template changes is put back before the next gets it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.util.data import Data

LARGE = 4096  # characters; less is as quick to copy
_MOST = 32
_DICT_CHANGES = "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update".split()
_LIST_CHANGES = "__setitem__ __delitem__ __iadd__ __imul__ append clear extend insert pop remove reverse sort".split()


class Loan:
    def __init__(self, source: tuple[str, str], data: Data) -> None:
        self.source, self.is_out = source, False
        self._originals: dict[int, tuple[Data, Data]] = {}
        self._types = {dict: self._noting(dict, _DICT_CHANGES), list: self._noting(list, _LIST_CHANGES)}
        self._data = self._adopted(data, {})

    def take(self) -> Data:
        for changed, original in self._originals.values():
            if isinstance(changed, dict):
                dict.clear(changed)
                dict.update(changed, original)
            else:
                list.__setitem__(changed, slice(None), original)
        self._originals.clear()
        self.is_out = True
        return self._data

    def _adopted(self, data: Data, known: dict[int, Data]) -> Data:
        """`known` keeps YAML's aliases, through which a change in one place shows in another."""
        if id(data) in known:
            return known[id(data)]
        if isinstance(data, dict):
            known[id(data)] = self._types[dict]({key: self._adopted(value, known) for key, value in data.items()})
        elif isinstance(data, list):
            known[id(data)] = self._types[list](self._adopted(item, known) for item in data)
        return known.get(id(data), data)

    def _noting(self, kind: type, changes: list[str]) -> type:
        """Return a kind of dict or list that keeps its contents before it is first changed."""

        def noted(method: Callable[..., Data]) -> Callable[..., Data]:
            def change(container: Data, /, *values: Data, **keywords: Data) -> Data:
                if id(container) not in self._originals:
                    self._originals[id(container)] = container, kind(container)
                return method(container, *values, **keywords)

            change.__name__ = method.__name__
            return change

        members: dict[str, Any] = {name: noted(getattr(kind, name)) for name in changes}
        members.update(__slots__=(), __module__="builtins", __reduce_ex__=lambda self, _: (kind, (kind(self),)))
        return type(kind.__name__, (kind,), members)


class Loans:
    def __init__(self) -> None:
        self._loans: list[Loan] = []

    def lend(self, form: str, text: str, parse: Callable[[], Data]) -> tuple[Loan | None, Data]:
        loan = next((each for each in self._loans if each.source == (form, text)), None)  # quicker than hashing
        if loan.is_out if loan else "!!" in text:  # a tag may give a set, whose changes are not put back
            return None, parse()
        if not loan:
            loan = Loan((form, text), parse())
            self._loans[:] = [loan, *self._loans[:_MOST]]
        return loan, loan.take()

    def give_up(self, loan: Loan) -> None:
        self._loans[:] = [each for each in self._loans if each is not loan]
