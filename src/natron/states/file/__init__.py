"""Files, folders and links, whole or in part."""

PARTS = {
    "managed": "managed",
    "accumulators": "accumulated",
    "directory": "directory",
    "recurse": "recurse",
    "links": "hardlink symlink",
    "entries": "absent copy exists missing mknod rename touch",
    "edits": "append blockreplace comment keyvalue line prepend replace uncomment",
    "serialize": "decode serialize",
    "patch": "patch",
    "retention": "pruned retention_schedule tidied",
    "cached": "cached not_cached",
}
