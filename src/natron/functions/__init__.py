"""Execution functions. `pkg.version` is `version` in the module `pkg`, if that lists it in `__all__`.

A module that is split into files lists their names in `PARTS`; see `util/exports.py`.
"""
