"""Salt's own filters, tests and global functions. Nothing here imports Jinja, so execution functions share it."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from natron.errors import Error
from natron.host import Host
from natron.render.filters import addresses, chance, digests, formats, machine, structures, words
from natron.util import data
from natron.util.data import Data

Table = dict[str, Callable[..., Any]]

# The filters and global functions, Jinja's too, that may ask the machine, the clock or chance.
VARYING = frozenset([*machine.FILTERS, *chance.FILTERS, "date_format", "lipsum", "random", "strftime"])


def filters(host: Host) -> Table:
    pure = {**addresses.FILTERS, **chance.FILTERS, **digests.FILTERS, **formats.FILTERS, **structures.FILTERS}
    return {**pure, **words.FILTERS, **{name: partial(each, host) for name, each in machine.FILTERS.items()}}


def functions(host: Host) -> Table:
    def ifelse(*values: Data, **options: Data) -> Data:
        return host.functions["match.ifelse"](*values, **options)

    return {"raise": _raise, "odict": data.Ordered, "ifelse": ifelse}


def _match(txt: str, rgx: str, ignorecase: bool = False, multiline: bool = False) -> bool:
    return bool(re.match(rgx, txt, words.flags(ignorecase, multiline)))


TESTS: Table = {"match": _match, "equalto": operator.eq, "list": lambda value: isinstance(value, list)}


def _raise(msg: Data) -> NoReturn:
    raise Error(str(msg))
