"""What an SLS file can name. `file.managed` is `managed` in the module `file`, if that lists it in `__all__`.

A module that is split into files lists their names in `PARTS`; see `util/exports.py`.
"""
