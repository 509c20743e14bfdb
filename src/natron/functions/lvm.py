"""LVM's physical volumes, volume groups and logical volumes."""

from __future__ import annotations

from natron.drivers.storage.lvm import (
    fullversion,
    lvcreate,
    lvdisplay,
    lvextend,
    lvremove,
    lvresize,
    pvcreate,
    pvdisplay,
    pvremove,
    pvresize,
    version,
    vgcreate,
    vgdisplay,
    vgextend,
    vgremove,
)

__all__ = ["fullversion", "lvcreate", "lvdisplay", "lvextend", "lvremove", "lvresize", "pvcreate", "pvdisplay"]
__all__ += ["pvremove", "pvresize", "version", "vgcreate", "vgdisplay", "vgextend", "vgremove"]
