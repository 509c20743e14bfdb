"""Changes that no state's arguments show."""

import pytest

pytestmark = pytest.mark.slow

FILES = {
    "pillar/data.sls": "{read: 0, unread: 0}",
    "salt/_modules/own.py": "def value():\n    return __salt__['pillar.get']('read')\n",
    "salt/_states/own.py": "def present(name):\n    return __pillar__['read']\n",
    "salt/inner.sls": "/etc/inner: {file.managed: [source: 'salt://template', template: jinja]}",
    "salt/template": "{{ pillar.read }}",
    "salt/lacking": "{{ pillar.of_the_master }} {{ pillar.read }}",
}
READERS = {
    "slot": "file.managed: [name: /etc/a, contents: '__slot__:salt:pillar.get(read)']",
    "own-slot": "cmd.run: [name: '__slot__:salt:own.value()']",
    "guard": "file.managed: [name: /etc/a, contents: a, onlyif: [{fun: pillar.get, args: [read]}]]",
    "own-guard": "pkg.installed: [unless: [fun: own.value]]",
    "own-state": "own.present: []",
    "own-module": "module.run: [own.value: []]",
    "rendering": "module.run: [cp.get_template: ['salt://template', /etc/a]]",
    "inner-run": "module.run: [name: state.sls, mods: inner]",
    "inner-command": "cmd.run: [name: salt-call state.apply inner]",
    "failing-here": "file.managed: [name: /etc/a, source: 'salt://lacking', template: jinja]",
}
OTHERS = {
    "guard-of-the-machine": "pkg.installed: [unless: [{fun: file.file_exists, args: [/opt]}]]",
    "built-in-module": "module.run: [service.systemctl_reload: []]",
    "highstate": "cmd.run: [name: salt-call state.apply]",
}


def test_the_pillar_that_a_state_reads_in_its_turn(repository):
    states = {**READERS, **OTHERS}
    repository.hosts({name: {"os": "Debian"} for name in states})
    files = {f"salt/{name}.sls": f"it: {{{state}}}" for name, state in states.items()}
    repository.begin({**FILES, **files, "salt/top.sls": "base: {'*': ['{{ grains.id }}']}"})
    repository.replace("pillar/data.sls", "unread: 0", "unread: 1")
    assert repository.summaries() == {}
    repository.replace("pillar/data.sls", "{read: 0", "{read: 1")
    report = repository.report()
    assert (report["affected"], report["failing"]) == (sorted(READERS), [])


def test_states_of_one_file_that_swap_places(repository):
    one, two = (f"{name}: {{file.managed: [name: /etc/a, contents: {name}]}}\n" for name in ("one", "two"))
    others = "nginx: {pkg.installed: [], service.running: [watch: [file: /etc/a]]}\n", "/etc/b: file.absent\n"
    repository.begin({"salt/main.sls": "".join([others[1], one, two, others[0]])})
    repository.write({"salt/main.sls": "".join([one, two, *others])})
    assert repository.summaries() == {}
    repository.write({"salt/main.sls": "".join([two, one, *others])})
    assert "runs: before two -> after two\n  > nginx restarts, after one" in repository.diff().stdout


def test_a_command_with_another_text_is_not_removed(repository):
    repository.begin({"salt/main.sls": "build: {cmd.run: [name: make]}\nconf: {file.absent: [name: /etc/a]}"})
    repository.replace("salt/main.sls", "make", "make all")
    done = repository.diff("--fail-on", "removed")
    assert (done.returncode, "name: make -> make all" in done.stdout) == (0, True)
    repository.replace("salt/main.sls", "/etc/a", "/etc/b")
    assert repository.diff("--fail-on", "removed").returncode == 2


def test_a_state_whose_source_is_gone_would_fail(repository):
    states = """
        'salt://gone --flag': cmd.script
        /etc/a: {file.append: [sources: ['salt://kept', 'salt://gone']]}
        /opt/b: {archive.extracted: [source: 'salt://gone']}
        /opt/c: {archive.extracted: [source: ['salt://gone', 'salt://kept']]}
        /etc/d: {file.managed: [source: 'salt://template', template: jinja]}
        """
    files = {"salt/gone": "1", "salt/kept": "2", "salt/template": "", "salt/lacking": "{{ pillar.absent }}"}
    lacking = "/etc/e: {file.managed: [source: 'salt://lacking', template: jinja]}"
    repository.begin({**files, "salt/main.sls": states + lacking})
    (repository.folder / "salt/gone").unlink()
    repository.write({"salt/template": files["salt/lacking"]})  # as another state fails already
    (group,) = repository.report()["groups"]
    places = [error.partition(": ")[0] for error in group["errors"]]
    assert places == ["salt/main.sls:2", "salt/main.sls:3", "salt/main.sls:4", "salt/template:1"]


def test_a_state_that_fails_under_both_is_doubted_for_what_its_arguments_name(repository):
    states = """
        /etc/a: {file.managed: [source: 'salt://a', template: jinja, context: {port: 80}]}
        /etc/b: {file.managed: [contents_pillar: 'b:absent']}
        {% if pillar.unrelated == 0 %}/etc/c: {file.managed: [source: 'salt://c']}{% endif %}
        """
    files = {"salt/main.sls": states, "salt/a": "{{ pillar.absent }}{{ pillar.a }}{{ port }}", "salt/c": "1"}
    repository.begin({**files, "pillar/data.sls": "{a: 1, b: {other: 2}, unrelated: 3}"})

    def doubted(path, old, new):
        repository.git("checkout", "-q", ".")
        repository.replace(path, old, new)
        groups = repository.report()["groups"]
        return [state for group in groups for each in group["unknown"] for state in each["states"]]

    assert doubted("salt/c", "1", "2") == doubted("pillar/data.sls", "3", "4") == []
    assert doubted("salt/a", "port", "port + 1") == doubted("pillar/data.sls", "1", "4") == ["/etc/a"]
    assert doubted("salt/main.sls", "80", "81") == ["/etc/a"]
    assert doubted("pillar/data.sls", "2", "4") == ["/etc/b"]


@pytest.mark.parametrize(
    ("top", "condition", "pillar"),
    [
        ("'*'", "salt['pillar.get']('tls:on', false)", ""),
        ("'*'", "'tls' in pillar", "own: 1"),
        ("'*'", "'tls' in pillar.keys()|list", "own: 1"),
        ("'I@tls:on:True'", "true", ""),
    ],
)
def test_a_branch_on_a_key_that_only_the_masters_pillar_has(repository, top, condition, pillar):
    repository.hosts({name: {"os": "Debian"} for name in "abc"}, pillar_keys={"a": [], "b": ["tls"]})
    main = f"{{% if {condition} %}}/etc/a: {{file.managed: [contents: one]}}{{% endif %}}"
    files = {"salt/top.sls": f"base: {{'*': [all], {top}: [main]}}".replace("'*': [all], '*'", "'*'")}
    repository.begin({**files, "salt/all.sls": "", "salt/main.sls": main, "pillar/data.sls": pillar})
    assert repository.summaries() == {}
    repository.replace("salt/main.sls", "one", "two")
    assert repository.summaries() == {"b": "some states are unknown"}
    repository.write({"salt/main.sls": main + "{{ misspelt }}"})
    assert repository.report("--only", "b")["failing"] == ["b"] * (top == "'*'")


def test_a_key_that_the_change_removes_is_not_taken_for_the_masters(repository):
    repository.hosts({"a": {"os": "Debian"}}, pillar_keys={"a": ["port"]})
    repository.begin({"salt/main.sls": "'{{ pillar.port }}': test.nop", "pillar/data.sls": "port: 80"})
    repository.write({"pillar/data.sls": ""})
    assert repository.report()["failing"] == ["a"]


def test_a_branch_on_what_another_source_adds_below_a_key_of_the_repository(repository):
    repository.hosts({name: {"os": "Debian"} for name in "ab"}, {"a": ["app"], "b": ["app"]}, {"b": ["app"]})
    main = "{% if pillar.app.get('tls') %}/etc/a: {file.managed: [contents: one]}{% endif %}"
    repository.begin({"salt/main.sls": main, "pillar/data.sls": "{app: {port: 80}, other: 1}"})
    repository.replace("pillar/data.sls", "1", "2")
    assert repository.summaries() == {}
    repository.replace("salt/main.sls", "one", "two")
    assert repository.summaries() == {"b": "some states are unknown"}


def test_a_pillar_file_that_reads_an_earlier_source(repository):
    repository.hosts({name: {"os": "Debian"} for name in "ab"}, {"b": ["rack"]}, ext_pillar_first=True)
    data = "port: {{ 443 if pillar.get('rack') else 80 }}"
    repository.begin({"salt/main.sls": "'{{ pillar.port }}': test.nop", "pillar/data.sls": data})
    repository.replace("pillar/data.sls", "443", "8443")
    assert repository.summaries() == {"b": "some states are unknown"}


def test_a_branch_on_the_minions_own_configuration(repository):
    reads = {
        "get": "salt['config.get']('app:tls')",
        "merged": "salt['config.get']('app:tls', merge='recurse')",
        "option": "salt.config.option('app')",
        "item": "'app' in opts",
        "attribute": "opts.master == 'eu'",
        "filter": "opts | traverse('app:tls')",
        "whole": "'app' in opts.keys() | list",
        "python": "salt['own.read']()",
        "other": "salt['config.get']('web:tls') or opts.id == 'x' or opts | traverse('__cli') == 'x'",
        "pillar": "salt['pillar.get']('app:tls')",
    }
    usual = dict.fromkeys(["id", "disable_modules", "module_dirs", "pillar_merge_lists", "template_max_seconds"])
    own = {"a": {}, "b": usual, "c": {**usual, "app": None, "master": None}}
    repository.hosts({name: {"configured_options": each} for name, each in own.items()})
    files = {f"salt/{name}.sls": f"\n{{% if {read} %}}{name}: test.nop{{% endif %}}" for name, read in reads.items()}
    files["salt/_modules/own.py"] = "def read():\n    return __opts__.get('app')"
    slot = "slot: {cmd.run: [name: '__slot__:salt:config.get(app:command, ls)']}"
    repository.begin({**files, "salt/main.sls": f"include: {list(reads)}\n{slot}"})
    assert repository.summaries() == {}
    repository.write({path: text.replace("nop", "succeed_with_changes") for path, text in files.items()})
    found = {group["hosts"][0]: group["unknown"] for group in repository.report()["groups"]}
    assert {name: sorted(each["where"] for each in unknown) for name, unknown in found.items()} == {
        "b": ["salt/whole.sls:2"],
        "c": ["salt/_modules/own.py:2", *sorted(f"salt/{name}.sls:2" for name in list(reads)[:7])],
    }
    assert "the minion's option app" in {each["what"] for each in found["c"]}
