"""A user's own statements."""

from __future__ import annotations

import re
import time

from natron.drivers.mysql import Connection, Server
from natron.host import Host
from natron.util.data import Data


def query(host: Host, database: str, query: str, *, via: Connection) -> dict[str, Data]:
    """Run SQL, and return its columns and rows as text, or how many rows it changed.

    Example: shop 'select * from orders'
    """
    start = time.monotonic()
    ending = "" if re.search(r"(?im)^\s*delimiter\s", query) else "\n;"  # The text may have chosen another.
    text = f"{query}{ending}\nDELIMITER ;\nSELECT ROW_COUNT();"
    *table, _, (affected,) = Server(host, via).script(text, database)
    spent = time.monotonic() - start
    timing = {"query time": {"human": f"{spent * 1000:.1f}ms", "raw": f"{spent:.5f}"}}
    if not table and int(affected) >= 0:
        return {**timing, "rows affected": int(affected)}
    return {**timing, "columns": table[0] if table else [], "results": table[1:], "rows returned": len(table[1:])}
