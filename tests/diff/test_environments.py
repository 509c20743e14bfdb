"""Minions whose own configuration chooses the environment of their states or their pillar."""

import json

import pytest

TOP = "{{ saltenv }}: {'*': [%s]}"
ECHO = "a: {cmd.run: [name: 'echo {{ pillar.port }}']}"


def configure(repository, own, **options):
    repository.hosts({name: {"configured_options": each} for name, each in own.items()})
    (repository.outside / "etc/master").write_text(json.dumps(options))


def roots(repository):
    return {name: [str(repository.folder / name)] for name in ("dev", "prod")}


def test_a_minion_gets_the_pillar_of_its_own_environment(repository):
    own = {"a": {"pillarenv": "dev"}, "b": {"saltenv": "dev", "pillarenv_from_saltenv": True}, "c": {}}
    repository.hosts({name: {"configured_options": each} for name, each in own.items()})
    roots = {name: [str(repository.folder / name)] for name in ("dev", "prod")}
    options = {"file_roots": {"base": [str(repository.folder / "salt")]}, "pillar_roots": roots}
    (repository.outside / "etc/master").write_text(json.dumps(options))
    files = {f"{name}/top.sls": f"{name}: {{'*': [data]}}" for name in roots}
    files.update({"dev/data.sls": "port: 1", "prod/data.sls": "port: 2"})
    repository.begin({**files, "salt/main.sls": "a: {cmd.run: [name: 'echo {{ pillar.port }}']}"})
    repository.replace("dev/data.sls", "1", "3")
    assert repository.report()["affected"] == ["a", "b"]


def test_a_minion_gets_the_states_of_its_own_environment(repository):
    configure(repository, {name: {"saltenv": name} for name in ("dev", "prod")}, file_roots=roots(repository))
    files = {f"{name}/top.sls": TOP % "main, asks" for name in ("dev", "prod")}
    for name in ("dev", "prod"):
        files[f"{name}/main.sls"] = "a: {cmd.run: [name: 'echo 1 {{ opts.saltenv }} {{ salt.own.f() }}']}"
        files[f"{name}/_modules/own.py"] = "def f(): return 'x'"
        files[f"{name}/asks.sls"] = "{% if salt.cmd.run('ls') == 1 %}b: test.nop{% endif %}"
    repository.begin(files)
    repository.replace("dev/main.sls", "1", "2")
    assert repository.summaries() == {"dev": "1 state changed"}
    assert "echo 1 dev x -> echo 2 dev x" in repository.diff().stdout
    repository.replace("dev/asks.sls", "1", "2")
    assert repository.report()["affected"] == ["dev"]


@pytest.mark.parametrize("way", ["b: {file.managed: [source: 'salt://more.sls?saltenv=dev']}", "include: [dev: more]"])
def test_an_unknown_template_may_read_another_environment(repository, way):
    configure(repository, {"prod": {"saltenv": "prod"}}, file_roots=roots(repository))
    asks = f"{{% if salt.cmd.run('ls') == 1 %}}\n{way}\n{{% endif %}}"
    repository.begin({"prod/top.sls": TOP % "main", "prod/main.sls": asks, "dev/more.sls": "c: test.nop"})
    repository.write({"dev/more.sls": ""})
    assert repository.summaries() == {"prod": "some states are unknown"}


@pytest.mark.parametrize("branches", [["main", "staging"], ["__env__"]])
def test_the_revisions_stand_for_one_branch_of_a_remote(repository, branches):
    url = f"file://{repository.folder}"
    own = {"a": {"saltenv": "base", "pillarenv": "base"}, "b": {"saltenv": "staging", "pillarenv": "staging"}}
    own["c"] = {"saltenv": "base", "pillarenv": "staging"}
    pillar = [{"git": [{f"{branch} {url}": [{"root": "pillar"}]} for branch in branches]}]
    remotes = [{url: [{"root": "salt"}]}]
    configure(repository, own, fileserver_backend=["gitfs"], gitfs_remotes=remotes, ext_pillar=pillar)
    files = {"salt/top.sls": TOP % "main", "pillar/top.sls": TOP % "data"}
    repository.begin({**files, "salt/main.sls": ECHO, "pillar/data.sls": "port: 1"})
    repository.git("branch", "staging")  # at the same commit, so that the two share a checkout

    def targets(*words):
        return repository.diff("--targets", *words).stdout.strip()

    repository.replace("pillar/data.sls", "1", "2")
    assert [targets(), targets("--saltenv", "staging"), targets("--pillarenv", "staging")] == ["a", "b,c", "b,c"]
    repository.git("checkout", "pillar")
    repository.replace("salt/main.sls", "echo", "printf")
    assert [targets(), targets("--saltenv", "staging")] == ["a,c", "b"]
    said = repository.diff().stderr
    assert ("the saltenv staging of b\n" in said, "the pillarenv staging of c\n" in said) == (True, True)


def test_a_clone_stands_for_the_only_branch_of_its_pillar(repository):
    pillar = [{"git": [{f"main file://{repository.folder}": [{"root": "pillar"}, {"env": "prod"}]}]}]
    folders = {"base": [str(repository.folder / "salt")]}
    configure(repository, {"a": {"pillarenv": "prod"}}, file_roots=folders, ext_pillar=pillar)
    repository.begin({"pillar/top.sls": TOP % "data", "salt/main.sls": ECHO, "pillar/data.sls": "port: 1"})
    repository.replace("pillar/data.sls", "1", "2")
    assert repository.report()["affected"] == ["a"]


def test_an_environment_that_gives_no_host_a_state_is_pointed_out(repository):
    configure(repository, {"a": {}}, file_roots=roots(repository))
    repository.begin({"dev/top.sls": "prod: {'*': [main]}", "prod/main.sls": "a: test.nop"})
    assert "no host gets any state" in repository.diff("--saltenv", "dev").stderr
