"""Generated trees for the state language, top files and pillar. A file is data here, and YAML when it is laid out."""

from hypothesis import strategies as st

SLS = ("main", "a", "b", "c")
IDS = ("p", "q", "r", "s", "t")
ORDERING = ("require", "watch", "onchanges", "onfail", "prereq")
REQUISITES = (
    *ORDERING,
    *(f"{kind}_in" for kind in (*ORDERING, "listen", "use")),
    *("require_any", "watch_any", "onchanges_any", "onfail_any", "onfail_all", "listen", "use"),
)
TEST_FUNCTIONS = ("succeed_with_changes", "succeed_without_changes", "fail_without_changes", "fail_with_changes", "nop")
CHECKS = (
    *("true", "false", "test -e /w/p", "test -e /w/q", "exit 2", "", True, False),
    {"fun": "file.file_exists", "path": "/w/p"},
    {"fun": "test.echo", "args": ["x"]},
    {"fun": "test.arg", "args": [""], "get_return": "args:0"},
    {"fun": "cmd.retcode", "cmd": "false"},
    {},
)
SLOTS = (
    "__slot__:salt:test.echo(slot)",
    "__slot__:salt:cmd.shell('echo s >>/w/slots; echo made')",
    "__slot__:salt:grains.get(id) ~ .txt",
    "__slot__:salt:test.arg(k=v).kwargs.k",
    "__slot__:salt:file.file_exists(/w/p)",
)

one_of = st.sampled_from


def some(items, most, least=0):
    return st.lists(one_of(items), min_size=least, max_size=most, unique_by=repr)


def rarely(draw, times=6):
    return draw(st.integers(0, times - 1)) == times - 1


def calls(draw, call):
    """Return steps that compare values, with a dry run first or a second run at times."""
    dry, again = [f"{call} test=True"] * rarely(draw, 4), [call] * rarely(draw, 4)
    return [{"call": each, "changes": "values"} for each in (*dry, call, *again)]


def action(draw, state_id):
    """Return a function, and the arguments that it needs."""
    text = draw(one_of(SLOTS)) if rarely(draw) else state_id
    choices = [
        (f"test.{function}", [{"name": f"{state_id}-name"}] * rarely(draw, 3)) for function in TEST_FUNCTIONS[:2]
    ]
    choices += [(f"test.{function}", []) for function in TEST_FUNCTIONS[2:]]
    choices += [
        ("file.managed", [{"name": f"/w/{state_id}"}, {"contents": text}]),
        ("cmd.run", [{"name": f"echo {state_id}$X >>/w/log"}, {"env": [{"X": text}]}]),
        ("cmd.wait", [{"name": f"echo waited {state_id} >>/w/log"}]),
        ("cmd.run", [{"name": f"echo failed {state_id} >>/w/log; false"}]),
    ]
    return draw(one_of(choices))


def target(draw, states, others, kind):
    """Return a requisite's entry for one of `others`, in any of the ways that Salt lets this kind name it."""
    other = draw(one_of(others))
    sls, function, arguments = states[other]
    module = function.partition(".")[0]
    name = next((item["name"] for item in arguments if "name" in item), other)
    ways = [{module: other}] * 3 + [{module: name}]
    if not kind.startswith(("listen", "use", "prereq_in")):
        ways += [other, *[{"id": other}, {module: f"{other}*"}] * (not kind.endswith("_in"))]
        ways += [{"sls": sls}] * all(each in others for each in states if states[each][0] == sls)
    return {module: "absent"} if rarely(draw, 60) else draw(one_of(ways))


def option(draw, states, state_id):
    """Return a list item that any state may have."""
    kind = draw(one_of([*["requisite"] * 8, "guard", "guard", "order", "names", "other"]))
    module = states[state_id][1].partition(".")[0]
    if kind == "requisite":
        key = draw(one_of(REQUISITES))
        leads_on = key.endswith("_in") != key.startswith("prereq")  # most lead one way, or most trees would be cycles
        others = [each for each in states if each != state_id and ((each > state_id) == leads_on or rarely(draw, 40))]
        return {key: [target(draw, states, others, key) for _ in range(draw(one_of((1, 1, 2))))]} if others else None
    if kind == "guard":
        checks = one_of(CHECKS[:8]) | some(CHECKS, 2)
        paths = one_of(("/w/p", "/w", ["/w/p", "/w/q"], [], "", None))
        return draw(one_key("onlyif", checks) | one_key("unless", checks) | one_key("creates", paths))
    if kind == "order":
        return {"order": draw(one_of((1, 2, "last", "first", -1, 0, 10001, 1.5, "5", None)))}
    if kind == "names" and module == "test":
        return {"names": draw(some((f"{state_id}2", f"{state_id}1", {f"{state_id}3": [{"order": 1}]}), 3))}
    checked = [{"check_cmd": ["false"]}, {"check_cmd": ["true"]}] * (module != "file")
    return draw(
        one_of(({"failhard": True}, {"retry": {"attempts": 2, "interval": 0}}, {"reload_modules": True}, *checked))
    )


def one_key(key, values):
    return values.map(lambda value: {key: value})


def options(draw, states, state_id):
    return list(filter(None, (option(draw, states, state_id) for _ in range(draw(one_of((0, 1, 1, 2, 2, 3)))))))


@st.composite
def states(draw):
    """Includes, `extend`, `exclude`, `names`, `order`, requisites, guards and slots."""
    names, ids = SLS[: draw(one_of((1, 1, 2, 3, 4)))], IDS[: draw(st.integers(2, 5))]
    declared = {state_id: (draw(one_of(names)), *action(draw, state_id)) for state_id in ids}
    files = {sls: {} for sls in names}
    for index, sls in enumerate(names[1:], 1):
        for includer in dict.fromkeys([draw(one_of(names[:index])), *draw(some(names, 1))]):
            files[includer].setdefault("include", []).append(sls)
    for state_id in draw(st.permutations(ids)):
        sls, function, arguments = declared[state_id]
        items = [*arguments, *options(draw, declared, state_id)]
        module, _, short = function.partition(".")
        files[sls][state_id] = {module: [short, *items]} if rarely(draw) else {function: items}
        if rarely(draw, 30) and (stray := option(draw, declared, state_id)):
            files[sls][state_id] |= stray  # indented as if it were a module
    for sls in names:
        if rarely(draw, 4):
            state_id = draw(one_of(ids))
            module = declared[state_id][1].partition(".")[0]
            changed = draw(some(({"name": "extended"}, "fail_with_changes"), 1)) if module == "test" else []
            files[sls]["extend"] = {state_id: {module: [*changed, *options(draw, declared, state_id)]}}
        if rarely(draw, 12):
            files[sls]["exclude"] = [
                draw(one_key("id", one_of(ids)) | one_key("sls", one_of(SLS[1:])) | one_of(SLS[1:]))
            ]
    others = [f"state.apply {names[-1]},main", "state.sls_id q main", "state.apply main exclude=b"]
    steps = calls(draw, draw(one_of(["state.apply main"] * 12 + others)))
    return {"files": {f"/srv/salt/{sls}.sls": body for sls, body in files.items()}, "steps": steps}


TARGETS = (
    *(("*", None), ("web*", None), ("db*", None), ("web1.example.com", None), ("web* and not db*", "compound")),
    *(("kernel:Linux", "grain"), ("G@kernel:Linux", None), ("kernel:Lin.*", "grain_pcre"), ("^web\\d", "pcre")),
    *(("db1,web1.example.com", "list"), ("L@db1,db2", None), ("front", "nodegroup"), ("not web*", None)),
    *(("127.0.0.0/8", "ipcidr"), ("kernel:Windows", "grain")),
)
ENVIRONMENTS = ("base", "dev", "prod")
STRATEGIES = (
    *("", "top_file_merging_strategy: merge_all", "top_file_merging_strategy: same\ndefault_top: base"),
    *("top_file_merging_strategy: same\ndefault_top: dev", "state_top_saltenv: dev", "saltenv: dev"),
    "top_file_merging_strategy: merge_all\nenv_order: [prod, dev, base]",
    "env_order: [prod, base]",
)
NODEGROUPS = "nodegroups: {front: web*}\n"


def top(draw, environments, names, extras=()):
    sections = {}
    for environment in draw(some(environments, 3, least=1)):
        sections[environment] = {
            expression: [{"match": kind}] * bool(kind)
            + draw(some(extras, 1) if extras else st.just([]))
            + draw(some(names, 2, least=1))
            for expression, kind in draw(some(TARGETS[:2] * 3 + TARGETS, 3, least=1))
        }
    return sections


@st.composite
def tops(draw):
    """Top files over several environments, by each merging strategy."""
    files = {}
    for environment in ENVIRONMENTS:
        for sls in SLS[1:]:
            files[f"/srv/{environment}/{sls}.sls"] = {f"{environment}-{sls}": "test.nop"}
        if not rarely(draw, 4):
            files[f"/srv/{environment}/top.sls"] = top(draw, ENVIRONMENTS, (*SLS[1:], "[ab]"))
            if rarely(draw):
                files[f"/srv/{environment}/top.sls"]["include"] = ["more"]
                files[f"/srv/{environment}/more.sls"] = top(draw, ENVIRONMENTS, SLS[1:])
    roots = "file_roots: {base: [/srv/base], dev: [/srv/dev], prod: [/srv/prod]}\n"
    call = draw(one_of(("state.apply", "state.apply", "state.apply saltenv=prod", "state.show_top")))
    return {"config": roots + NODEGROUPS + draw(one_of(STRATEGIES)), "files": files, "steps": [{"call": call}]}


MERGING = (
    *("", "pillar_merge_lists: true", "pillar_includes_override_sls: true", "pillarenv: dev"),
    *(f"pillar_source_merging_strategy: {each}" for each in ("overwrite", "none", "recurse", "aggregate")),
    "pillar_source_merging_strategy: overwrite\npillar_merge_lists: true",
)
KEYS = one_of(("k", "l", "m"))
VALUES = st.recursive(
    one_of((1, "x", None, True, "")),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def pillars(draw):
    """Pillar files that include each other and overlap, in two environments, by each merging strategy."""
    files = {}
    for environment in ENVIRONMENTS[: draw(one_of((1, 1, 2)))]:
        extras = ({"order": 1}, {"order": 5}, {"ignore_missing": True})
        names = SLS[1:] + ("absent",) * rarely(draw, 10)
        files[f"/srv/pillar/{environment}/top.sls"] = top(
            draw, ENVIRONMENTS[:2] if rarely(draw) else [environment], names, extras
        )
        for sls in SLS[1:]:
            body = draw(st.dictionaries(KEYS, VALUES, max_size=3))
            if rarely(draw, 3):
                others = [each for each in SLS[1:] if each != sls]
                placed = [{other: {"key": key}} for other in others for key in ("k", "k:l")]
                body["include"] = draw(some([*others, *others, *placed], 2, least=1))
            files[f"/srv/pillar/{environment}/{sls}.sls"] = body
    files["/srv/salt/main.sls"] = "/w/pillar: {file.managed: [contents: {{ pillar | json | yaml_dquote }}]}"
    roots = "pillar_roots: {base: [/srv/pillar/base], dev: [/srv/pillar/dev]}\n"
    given = draw(one_of(("", "", "", """ pillar='{"k": {"l": [2]}}'""", """ pillar='{"k": [2], "l": null}'""")))
    return {
        "config": roots + NODEGROUPS + draw(one_of(MERGING)),
        "files": files,
        "steps": [{"call": f"state.apply main{given}"}],
    }
