"""What changes a host though no state's arguments change. Each host has one SLS file, which is named after it."""

import json

STATES = {
    "folder": "/d: {file.recurse: [source: 'salt://folders', include_empty: true, exclude_pat: '*.gitkeep']}",
    "link": "/d: {file.recurse: [source: 'salt://links', keep_symlinks: true]}",
    "mode": "/d: {file.recurse: [source: 'salt://modes', file_mode: keep]}",
    "rsync": "/d: {rsync.synchronized: [source: 'salt://modes']}",
    "binary": "/d: {archive.extracted: [source: 'salt://a.tar']}",
    "sources": "/d: {file.managed: [source: ['salt://new', 'salt://same']]}",
    "command": "a: {cmd.run: [name: 'salt-call cp.get_file salt://text /d']}",
    "arguments": "a: {cmd.script: [source: 'salt://same', args: '--from salt://text']}",
    "pip": "a: {pip.installed: [requirements: 'salt://pip/a.txt']}",
    "loop": "a: {loop.until_no_eval: [name: own.f, expected: 1]}",
    "delimiter": "/a: {file.managed: [user: __slot__:salt:a.b(), contents_pillar: n|v, contents_delimiter: '|']}",
    "http": "a: {http.query: [data_file: 'salt://template', data_render: true, status: 200]}",
    "cron": "salt-call state.apply other: cron.present",
    "scheduled": "a: {schedule.present: [function: state.apply, job_args: [other], seconds: 5]}",
    "check": "a: {test.check_pillar: [present: ['n:key1']]}",
    "windows": "putty: pkg.latest",
}
UNCHANGED = {
    "linux": "putty: pkg.latest",
    "windows-other": "firefox: pkg.latest",
    "copied": "/d: {archive.extracted: [source: 'salt://modes/f']}",
    "comment": "/d: {file.append: [text: '# from salt://text']}",
    "checked": "a: {test.check_pillar: [present: ['n:v']]}",
}
FILES = {
    "salt/top.sls": "base: {'*': ['{{ grains.id }}']}",
    "salt/template": "{{ pillar.n.v }}",
    "salt/pip/a.txt": "-r b.txt",
    **dict.fromkeys(["salt/same", "salt/folders/f", "salt/links/a", "salt/links/b", "salt/modes/f"], ""),
}
EDITED = {
    "pillar/data.sls": "n: {v: 1, key1: x}",
    "salt/a.tar": "\0 1",
    "salt/text": "1",
    "salt/pip/b.txt": "x==1",
    "salt/other.sls": "other1: test.nop",
    "salt/_modules/own.py": "def f(): return 1",
    "salt/win/repo-ng/tools.sls": "putty: {'1': {}}",
}


def test_what_a_state_reads_beside_its_arguments(repository):
    states, tree = {**STATES, **UNCHANGED}, repository.folder / "salt"
    repository.hosts({name: {"os": "Windows" if name.startswith("windows") else "Debian"} for name in states})
    repository.write(FILES)
    (tree / "links/link").symlink_to("a")
    repository.begin({**FILES, **EDITED, **{f"salt/{name}.sls": text for name, text in states.items()}})
    assert repository.summaries() == {}
    repository.write({path: text.replace("1", "2") for path, text in EDITED.items()})
    repository.write({"salt/new": "new", "salt/folders/empty/.gitkeep": ""})
    (tree / "links/link").unlink()
    (tree / "links/link").symlink_to("b")
    (tree / "modes/f").chmod(0o755)
    report = repository.report()
    assert (report["affected"], report["failing"], report["not_compared"]) == (sorted(STATES), ["check"], [])


def test_the_settings_that_a_minion_takes_from_its_pillar(repository):
    settings = {
        "schedule": "{backup: {function: db.dump, hours: 1, kwargs: {password: tulip-word-1}}, same: {hours: 5}}",
        "beacons": "{load: [interval: 1]}",
        "mine_functions": "{test.echo: [1]}",
        "cmd_blacklist_glob": "['rm 1']",
        "x509_signing_policies": "{web: [days_valid: 1]}",
        "mysql.pass": "tulip-word-1",
        "unused": "1",
    }
    repository.hosts({name: {"os": "Debian"} for name in settings})
    data = "".join(f"{{% if grains.id == '{key}' %}}{key}: {value}{{% endif %}}\n" for key, value in settings.items())
    repository.begin({"salt/main.sls": "a: test.nop", "pillar/data.sls": data})
    repository.replace("pillar/data.sls", "1", "2")
    assert repository.report()["affected"] == sorted(settings.keys() - {"unused"})
    shown = repository.diff().stdout
    assert "~ mine_functions: setting  (the pillar)\n      test.echo: [1] -> [2]" in shown
    assert ("tulip" in shown, "same" in shown) == (False, False)


def test_an_sls_that_only_the_pillars_schedule_applies(repository):
    jobs = {
        "call": "function: state.apply, args: [nightly]",
        "command": "function: cmd.run, args: [salt-call state.sls nightly]",
        "other": "function: state.apply, args: [main]",
        "word": "function: test.echo, args: [nightly]",
    }
    repository.hosts({name: {"os": "Debian"} for name in jobs})
    data = "".join(
        f"{{% if grains.id == '{key}' %}}schedule: {{a: {{ {job} }} }}{{% endif %}}\n" for key, job in jobs.items()
    )
    nightly = "/a: {file.managed: [source: 'salt://text']}"
    repository.begin(
        {"salt/main.sls": "a: test.nop", "salt/nightly.sls": nightly, "salt/text": "1", "pillar/data.sls": data}
    )
    repository.write({"salt/main.sls": "a: test.nop # the same"})
    assert repository.summaries() == {}
    repository.write({"salt/text": "2"})
    assert repository.report()["affected"] == ["call", "command"]


def test_what_one_host_sends_to_the_mine_may_change_those_that_read_it(repository):
    files = {"salt/top.sls": "base: {web1: [main]}", "pillar/top.sls": "base: {db1: [data]}"}
    files["salt/main.sls"] = "/a: {file.managed: [contents: \"{{ salt['mine.get']('db*', 'ip') }}\"]}"
    repository.begin({**files, "pillar/data.sls": "mine_functions: {ip: [mine_function: network.ip_addrs, eth0]}"})
    assert repository.summaries() == {}
    repository.replace("pillar/data.sls", "eth0", "eth1")
    assert repository.summaries() == {"db1": "1 state changed", "web1": "some states are unknown"}


def test_a_state_is_unknown_though_another_host_has_it_from_another_file(repository):
    state = "a: test.nop\n{%% if %s %%}b: test.nop{%% endif %%}"
    files = {"salt/top.sls": "base: {web1: [main], web2: [other]}", "salt/other.sls": state % "false"}
    repository.begin({**files, "salt/main.sls": state % "salt.cmd.run('ls') == 1"})
    repository.replace("salt/main.sls", "1", "2")
    assert [each["states"] for group in repository.report()["groups"] for each in group["unknown"]] == [["a"]]


def test_the_files_and_python_that_a_setting_names(repository):
    settings = {
        "script": "schedule: {a: {function: cmd.script, args: ['salt://job.sh']}}",
        "module": "schedule: {a: {function: backup.run}}",
        "mine": "mine_functions: {backup.size: []}",
        "beacon": "beacons: {queue: []}",
        "other": "schedule: {a: {function: test.ping}}",
    }
    repository.hosts({name: {"os": "Debian"} for name in settings})
    data = "".join(f"{{% if grains.id == '{key}' %}}{text}{{% endif %}}\n" for key, text in settings.items())
    files = {
        "salt/job.sh": "1",
        "salt/_modules/own.py": "__virtualname__ = 'backup' # 1",
        "salt/_beacons/queue.py": "1",
    }
    repository.begin({**files, "salt/main.sls": "a: test.nop", "pillar/data.sls": data})
    repository.write({path: text.replace("1", "2") for path, text in files.items()})
    assert repository.report()["affected"] == sorted(settings.keys() - {"other"})


def test_the_trees_python_counts_in_each_environment_that_has_it(repository):
    roots = {name: [str(repository.folder / folder)] for name, folder in {"base": "salt", "dev": "dev"}.items()}
    (repository.outside / "etc/master").write_text(json.dumps({"file_roots": roots}))
    files = {f"{folder}/_modules/own.py": "def f(): return 1" for folder in ("salt", "dev")}
    repository.begin({**files, "salt/main.sls": "a: {module.run: [name: own.f]}"})
    repository.replace("salt/_modules/own.py", "1", "2")
    assert repository.summaries() == {"db1 web1 web2": "1 state changed"}
