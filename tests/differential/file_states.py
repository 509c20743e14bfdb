"""Generated `file` states: each argument alone or with another, on awkward files."""

import hashlib
import shlex

from hypothesis import strategies as st
from language import calls, one_of, rarely, some

F, D = "/w/f", "/w/d"
TEXTS = (
    *("a=1\nb=2\nc=3\n", "a=1\nb=2\nc=3", "a=1\r\nb=2\r\nc=3\r\n", "a=1\r\nb=2\nc=3\n", "", "\n", "a=1\n\n\nb=2\n\n"),
    *(
        "  a = 1\n\tb = 2\n  c = 3\n",
        "#a=1\n# b=2\nc=3\n",
        "a=1\nb=2\na=3\n",
        "A=1\nb=é\n",
        "\ufeffa=1\nb=2\n",
        "new\n",
    ),
)
BLOCKS = (
    *(
        "a=1\n# start\nold\n# end\nb=2\n",
        "# start\n# end\n",
        "a=1\r\n# start\r\nold\r\n# end\r\n",
        "# start\nold\n# end",
    ),
    *(
        "  # start\n  old\n  # end\n",
        "# start\nold\n",
        "# start\nnew\n# end\n",
        "# start\nx\n# end\n# start\ny\n# end\n",
    ),
)
DOCUMENTS = ('{"a": 1, "z": {"y": [1]}}', '{"a": {"b": 1}}\n', "", "[1]\n")
TREE = f"mkdir -p {D}/sub/deep {D}/empty; echo old >{D}/one; echo x >{D}/sub/extra.log; echo y >{D}/sub/deep/three"
FOLDERS = (
    *(TREE, TREE, "", f"mkdir {D}", f"echo x >{D}", f"{TREE}; chown -R ann:ann {D}; chmod -R 700 {D}"),
    *(
        f"{TREE}; echo o >/w/outside; ln -s /w/outside {D}/link; ln -s nowhere {D}/dangling",
        f"mkdir -p {D}/one; echo x >{D}/sub",
    ),
    *(f"{TREE}; mv {D} /w/real; ln -s real {D}", f"ln -s nowhere {D}"),
)
AGED = f"{TREE}; ln -s one {D}/link; touch -h -d 2001-01-01 {D}/one {D}/empty {D}/sub/deep/three {D}/link"
SOURCES = {
    "/srv/salt/plain": "new\n",
    "/srv/salt/unended": "b=2\nd=4",
    "/srv/salt/dos": "d=4\r\ne=5\r\n",
    "/srv/salt/empty": "",
    "/srv/salt/a?b": "odd\n",
    "/srv/salt/template": "v={{ v | default('none') }}\n",
    "/srv/salt/change.patch": "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a=1\n-b=2\n+b=9\n c=3\n",
    "/srv/salt/site/one": "{{ v | default(1) }}\n",
    "/srv/salt/site/sub/two.log": "two\n",
    "/srv/salt/site/sub/deep/three": "y\n",
    "/srv/salt/other/one": "other\n",
    "/srv/salt/other/four": "four\n",
}
SITE = "mkdir /srv/salt/site/bare; ln -s one /srv/salt/site/link; chmod 750 /srv/salt/plain /srv/salt/site/one"
PILLAR = {"text": "x\ny", "ended": "x\n", "list": ["x\n", "y", 3], "deep": {"n": 0, "e": ""}, "coded": "aGk="}
NEW_HASH = hashlib.sha256(b"new\n").hexdigest()

YES, NO = (True,), (False,)
URLS = (
    *(f"salt://{name}" for name in ("plain", "unended", "dos", "empty", "template", "absent", "|a?b")),
    ["salt://absent", "salt://plain"],
)
CONTENTS = (
    "new",
    "new\n",
    "",
    "x\r\ny",
    ["x", "y"],
    ["x\n", "y\n"],
    ["x", "", 1],
    [],
    0,
    1.5,
    False,
    "é",
    "{{ '{{' }} 1 + 1 }}",
)
OWNER = {"user": ("ann", "root", "absent", 0), "group": ("ann", "absent")}
MODES = ("0640", 600, "4755", "0644")
TEMPLATE = {"template": ("jinja",), "context": ({"v": 1},), "defaults": ({"v": 2},)}
BACKUP = {"backup": (False, ".orig"), "show_changes": NO}
NOT_FOUND = {"append_if_not_found": YES, "prepend_if_not_found": YES}
PATTERNS = ("*.log", "sub/*", "E@^o", "sub", ["one", "*three"])
PASSAGES = [
    {"text": ("new", "b=2", "b = 2", "b", ["new", "a=1"], "x\ny\n", "a=1\nb=2", "", 5, ["x\n", "y"])},
    {"source": URLS},
    {"sources": (["salt://unended", "salt://plain"], ["salt://template", "salt://dos"])},
]
FORCE = {"force": YES, "makedirs": YES}
CHECKED = {"check_cmd": ("true", "false", "grep -q new"), "tmp_dir": ("/tmp",), "tmp_ext": (".x",)}

# For each function: the ways to give what it needs, and the values to try for each of its other arguments.
ARGUMENTS = {
    "managed": (
        [
            {},
            {"source": URLS},
            {"source": URLS},
            {"contents": CONTENTS},
            {"contents": CONTENTS},
            {"contents_grains": ("kernel", ["id", "kernel"], "absent")},
            {"contents_pillar": ("text", "list", "deep:n", "deep:e", ["text", "ended", "text"], "absent")},
        ],
        {
            **OWNER,
            **TEMPLATE,
            **CHECKED,
            "mode": (*MODES, "keep"),
            "dir_mode": ("0711",),
            "makedirs": YES,
            "replace": NO,
            "create": NO,
            "backup": ("minion",),
            "show_changes": NO,
            "contents_newline": NO,
            "contents_delimiter": ("/",),
            "allow_empty": NO,
            "follow_symlinks": NO,
            "encoding": ("utf-16", "latin-1", "ascii"),
            "encoding_errors": ("replace",),
            "keep_source": NO,
            "skip_verify": YES,
            "source_hash": (NEW_HASH,),
            "source_hash_name": ("plain",),
            "verify_ssl": NO,
            "use_etag": YES,
            "new_file_diff": YES,
            "ignore_ordering": YES,
            "ignore_whitespace": YES,
            "ignore_comment_characters": ("#",),
        },
    ),
    "serialize": (
        [{"dataset": ({"a": {"c": "é"}, "b": [1, None]}, {"a": 1}, [], "x")}, {"dataset_pillar": ("deep", "absent")}],
        {
            **OWNER,
            **CHECKED,
            "serializer": ("json", "yaml", "python"),
            "formatter": ("json",),
            "merge_if_exists": YES,
            "mode": MODES,
            "makedirs": YES,
            "create": NO,
            "show_changes": NO,
            "backup": ("minion",),
            "encoding": ("utf-16",),
            "encoding_errors": ("replace",),
            "serializer_opts": ([{"indent": 4}],),
            "deserializer_opts": ([],),
        },
    ),
    "decode": (
        [{"encoded_data": ("aGk=", "bmV3Cg==", "aG\nk=")}, {"contents_pillar": ("coded", "absent")}],
        {"encoding_type": ("base64",), "checksum": ("sha256",)},
    ),
    "replace": (
        [
            {
                "pattern": ("b=2", "^b=.*", "^a=(\\d)$", "^z", "\\s+$", "^$", "a=", "1\\nb"),
                "repl": ("b=9", "", "x\\n", "\\g<0>!", "new", 5),
            }
        ],
        {
            **BACKUP,
            **NOT_FOUND,
            "count": (1, 2),
            "flags": (0, ["IGNORECASE", "MULTILINE"], ["DOTALL"]),
            "bufsize": ("file",),
            "ignore_if_missing": YES,
            "not_found_content": ("z=0", "z=0\n", "c=3"),
            "backslash_literal": YES,
            "encoding": ("utf-8",),
        },
    ),
    "line": (
        [
            {"mode": ("ensure", "insert"), "content": ("new", "b=2", " x\n"), anchor: ("a.*1", "b", "c", "z")}
            for anchor in ("after", "before")
        ]
        + [
            {"mode": ("ensure", "insert"), "content": ("new", "b=2"), "after": ("a",), "before": ("b", "c")},
            {"mode": ("insert",), "content": ("new", "a=1", "c=3"), "location": ("start", "end")},
            {"mode": ("replace", "delete"), "content": ("b=9", "b=2", ""), "match": ("b", "^a", "c=3", "z")},
            {"mode": ("replace", "delete"), "content": ("b=2", "b")},
        ],
        {**OWNER, "show_changes": NO, "quiet": YES, "indent": NO, "create": YES, "file_mode": MODES},
    ),
    "keyvalue": (
        [{"key": ("a", "b", "z"), "value": (9, "2", "É")}, {"key_values": ({"a": 1, "z": 0}, {"b": 9, "c": "x y"})}],
        {
            **NOT_FOUND,
            "separator": (" = ", " "),
            "search_only": YES,
            "show_changes": NO,
            "ignore_if_missing": YES,
            "count": (-1, 0, 2),
            "uncomment": ("#", "# "),
            "key_ignore_case": YES,
            "value_ignore_case": YES,
            "create_if_missing": YES,
            "prune": YES,
        },
    ),
    "blockreplace": (
        [
            {"marker_start": ("# start",), "marker_end": ("# end",), **way}
            for way in (
                {"content": ("new", "new\n", "x\ny", "", "x\r\ny\r\n", 5)},
                *PASSAGES[1:],
                {"content": ("new", "new\n"), "source": URLS[:3]},
            )
        ],
        {
            **BACKUP,
            **NOT_FOUND,
            **TEMPLATE,
            "append_newline": (True, False),
            "insert_before_match": ("^b", "z"),
            "insert_after_match": ("^b", "c"),
        },
    ),
    "comment": (
        [{"regex": ("^a", "^b=2$", "b", "^z", "^\\s*b", "=")}],
        {"char": (";", "# "), "backup": (False, ".orig"), "ignore_missing": YES},
    ),
    "uncomment": (
        [{"regex": ("^a", "^b=2$", "b", "^z", "^\\s*b", "c")}],
        {"char": (";", "# "), "backup": (False, ".orig")},
    ),
    "append": (PASSAGES, {**TEMPLATE, "makedirs": YES, "ignore_whitespace": NO, "show_changes": NO}),
    "prepend": (PASSAGES, {**TEMPLATE, "makedirs": YES, "header": YES, "show_changes": NO}),
    "patch": (
        [{"source": ("salt://change.patch", "salt://plain")}],
        {
            **TEMPLATE,
            "options": ("-l", "--binary"),
            "strip": (1,),
            "reject_file": ("/w/rejects",),
            "skip_verify": YES,
            "saltenv": ("base",),
        },
    ),
    "touch": ([{}], {"atime": (1000,), "mtime": (2000, "2000"), "makedirs": YES}),
    "symlink": (
        [{"target": ("/w/real", "real", "/w/nowhere", "/w/real/")}],
        {
            **OWNER,
            **FORCE,
            "backupname": ("old", "/w/kept/old"),
            "mode": ("0750",),
            "atomic": YES,
            "inherit_user_and_group": YES,
            "disallow_copy_and_unlink": YES,
            "follow_symlinks": NO,
        },
    ),
    "hardlink": ([{"target": ("/w/real", "/w/nowhere", "/w")}], {**OWNER, **FORCE, "dir_mode": ("0750",)}),
    "copy": (
        [{"source": ("/srv/salt/plain", "/srv/salt/other", "/w/nowhere")}],
        {**OWNER, **FORCE, "preserve": YES, "mode": MODES, "dir_mode": ("0711",), "subdir": YES},
    ),
    "rename": ([{"source": ("/srv/salt/plain", "/srv/salt/other", "/w/nowhere")}], FORCE),
    "mknod": ([{"ntype": ("p", "x")}], {**OWNER, "mode": ("0640",), "major": (1,), "minor": (3,)}),
    "absent": ([{}], {}),
    "exists": ([{}], {}),
    "missing": ([{}], {}),
    "directory": (
        [
            {},
            {
                "recurse": (
                    ["mode"],
                    ["user", "group"],
                    ["user", "group", "mode"],
                    ["mode", "ignore_files"],
                    ["mode", "ignore_dirs"],
                    ["mode", "silent"],
                ),
                "dir_mode": ("0750", "2775"),
            },
            {"recurse": (["user"],), "user": ("ann",)},
        ],
        {
            **OWNER,
            **FORCE,
            "mode": ("0750",),
            "dir_mode": ("0711",),
            "file_mode": ("0600",),
            "max_depth": (0, 1),
            "clean": YES,
            "exclude_pat": PATTERNS,
            "follow_symlinks": YES,
            "backupname": ("/w/old", "old"),
            "allow_symlink": NO,
            "children_only": YES,
        },
    ),
    "recurse": (
        [
            {
                "source": (
                    "salt://site",
                    "salt://site/",
                    ["salt://absent", "salt://other"],
                    ["salt://other", "salt://site"],
                    "salt://absent",
                )
            }
        ],
        {
            **OWNER,
            **TEMPLATE,
            "clean": YES,
            "dir_mode": ("0750",),
            "file_mode": ("0600", "keep"),
            "sym_mode": ("0700",),
            "replace": NO,
            "include_empty": YES,
            "backup": ("minion",),
            "include_pat": PATTERNS,
            "exclude_pat": PATTERNS,
            "maxdepth": (0, 1),
            "keep_symlinks": YES,
            "force_symlinks": YES,
            "merge": YES,
            "keep_source": NO,
        },
    ),
    "tidied": (
        [
            {},
            {"age": (30,), "age_size_only": ("age",)},
            {"size": (3, "1k"), "age_size_only": ("size",)},
            {"age": (30,), "size": (3,)},
        ],
        {
            "matches": ([".*\\.log"], ["o"]),
            "exclude": (["one"],),
            "rmdirs": YES,
            "full_path_match": YES,
            "followlinks": YES,
            "time_comparison": ("mtime", "ctime"),
            "age_size_logical_operator": ("AND",),
            "rmlinks": NO,
        },
    ),
    "pruned": ([{}], {"recurse": YES, "ignore_errors": YES, "older_than": (30,)}),
    "retention_schedule": (
        [{"retain": ({"most_recent": 1}, {"first_of_year": "all"}, {})}],
        {"strptime_format": ("one",), "timezone": (None,)},
    ),
    "cached": (
        [{"name": ("salt://plain", "salt://absent", F)}],
        {"source_hash": (NEW_HASH,), "skip_verify": YES, "saltenv": ("base",)},
    ),
    "not_cached": ([{"name": ("salt://plain", F)}], {"saltenv": ("base",)}),
}
OF_FOLDERS = ("directory", "recurse", "tidied", "pruned", "retention_schedule")
EDITS = ("replace", "line", "keyvalue", "blockreplace", "comment", "uncomment", "append", "prepend", "patch")
OFTEN = ("managed", "managed", "managed", "directory", "directory", "recurse", "recurse", "line", *EDITS[:4])


def file_setup(draw, function):
    texts = {"blockreplace": BLOCKS + TEXTS[:3], "serialize": DOCUMENTS}.get(function, TEXTS)
    write = f"printf %s {shlex.quote(draw(one_of(texts)))}"
    others = (
        "",
        f"{write} >{F}; chown ann:ann {F}; chmod 600 {F}",
        f"{write} >/w/real; ln -s real {F}",
        f"ln -s /w/nowhere {F}",
        f"mkdir {F}; echo x >{F}/x",
    )
    setup = draw(one_of((f"{write} >{F}",) * (12 if function in EDITS else 3) + others))
    return f"echo real >/w/real\n{setup}" if function.endswith("link") else setup


@st.composite
def file_states(draw, functions=(*ARGUMENTS, *OFTEN)):
    """Every argument of the `file` states, alone and in pairs."""
    function = draw(one_of(functions))
    ways, optional = ARGUMENTS[function]
    chosen = draw(some(list(optional), 2)) if optional else []
    arguments = {
        key: draw(one_of(values))
        for key, values in {**draw(one_of(ways)), **{key: optional[key] for key in chosen}}.items()
    }
    if function in OF_FOLDERS or (function in ("absent", "copy") and rarely(draw, 3)):
        name, setup = D + "/" * rarely(draw), draw(one_of(FOLDERS + (AGED,) * 10 * (function in OF_FOLDERS[2:])))
    else:
        name, setup = F, file_setup(draw, function)
    if function == "retention_schedule":  # or which entry is the newest depends on when the clock ticks
        setup += f'\nfor each in {D}/*; do touch -ch -d @$((1000000000 + ++n)) "$each" || true; done'
    if rarely(draw, 2 if "makedirs" in arguments else 20):
        name = "/w/new/er/f"
    main = {"it": {f"file.{function}": [{key: value} for key, value in {"name": name, **arguments}.items()]}}
    return {
        "pillar": PILLAR,
        "files": {**SOURCES, "/srv/salt/main.sls": main},
        "setup": f"{SITE}\n{setup}",
        "steps": calls(draw, "state.apply main"),
    }
