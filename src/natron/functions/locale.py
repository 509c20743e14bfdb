"""The locales of the GNU C library, and the machine's default."""

from __future__ import annotations

from natron.drivers.locale import avail, gen_locale, get_locale, list_avail, set_locale

__all__ = ["avail", "gen_locale", "get_locale", "list_avail", "set_locale"]
