import json
import os
import shutil
import subprocess
import tempfile

import pytest

from natron.errors import Error


def lay_out(box, **files):
    for name, text in files.items():
        path = box.folder / "pillar" / f"{name.replace('__', '/')}.sls"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def faults(box):
    with pytest.raises(Error) as caught:
        _ = box.host().pillar
    return caught.value.each()


def test_all_faults_are_reported_together(box):
    lay_out(box, top="base:\n  '*':\n    - one\n    - usres\n    - two\n", one="a: {{ b }}", two="\n- c", users="")
    found = faults(box)
    places = [(os.path.basename(error.where.file), error.where.line) for error in found]
    assert places == [("one.sls", 1), ("top.sls", 4), ("two.sls", 2)]
    assert found[1].hint == "did you mean users?"


@pytest.mark.parametrize(
    "top", ["- a", "base: [a]", "base: {'*': [[a]]}", "base: {'*': [order: x]}", "base: {'*': [mach: x]}"]
)
def test_a_malformed_top_file_is_refused(box, top):
    lay_out(box, top=top)
    assert [os.path.basename(error.where.file) for error in faults(box)] == ["top.sls"]


def test_targets_follow_their_order(box):
    lay_out(box, top="base: {'web*': [order: 1, late], '*': [early]}", late="who: late", early="who: early")
    assert box.host().pillar == {"who": "late"}


def test_an_unknown_nodegroup_matches_no_host(box, capsys):
    lay_out(box, top="base:\n  mail: [match: nodegroup, a]\n  '*': [b]", a="a: 1", b="b: 1")
    assert box.host().pillar == {"b": 1}
    assert "top.sls:2: warning" in capsys.readouterr().err


def test_one_file_can_be_included_with_several_defaults(box):
    includes = "include: [{.t: {key: 'a:b', defaults: {n: 1}}}, {..app.t: {key: c, defaults: {n: 2}}}]"
    lay_out(box, top="base: {'*': [app]}", app__init=includes, app__t="n: {{ n }}")
    assert box.host().pillar == {"a": {"b": {"n": 1}}, "c": {"n": 2}}


def test_a_file_that_many_include_is_rendered_once(box):
    levels = {f"l{n}": f"include: [l{n + 1}, l{n + 1}]" for n in range(40)}
    lay_out(
        box,
        top="base: {'*': [l0]}",
        l40=f"a: {{{{ salt.cmd.shell('echo x >> {box.path('log')}; echo 1') }}}}",
        **levels,
    )
    assert (box.host().pillar, box.read("log")) == ({"a": 1}, "x\n")


def test_includes_can_be_made_to_win(box):
    box.options["pillar_includes_override_sls"] = True
    lay_out(box, top="base: {'*': [a]}", a="{include: [b], who: a}", b="who: b")
    assert box.host().pillar == {"who": "b"}


def test_files_see_the_override_and_it_wins(box):
    box.pillar("{release: old, path: '/srv/{{ pillar.get(\"release\") }}'}")
    assert box.call("pillar.items", pillar={"release": "new"}) == {"release": "new", "path": "/srv/new"}


@pytest.mark.parametrize("options", [{"pillarenv": "dev"}, {"saltenv": "dev", "pillarenv_from_saltenv": True}])
def test_a_configured_environment_stands_alone(box, options):
    box.pillar("a: base")
    box.write("dev/top.sls", "dev: {'*': [d]}")
    box.write("dev/d.sls", "b: dev")
    box.options["pillar_roots"]["dev"] = [box.path("dev")]
    box.options.update(options)
    assert box.host().pillar == {"b": "dev"}


def test_secrets_are_learnt_and_still_given_to_those_who_ask(box):
    box.pillar("db: {password: hunter2}")
    host = box.host()
    assert host.functions["pillar.get"]("db:password") == "hunter2"
    assert "hunter2" not in host.secrets.hide("it is hunter2")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"cmd_yaml": "exit 3"}, "exited with 3"),
        ({"cmd_json": "echo [1]"}, "not a mapping"),
        ({"cmd_yml": "x"}, "cmd_yaml?"),
    ],
)
def test_a_failing_source_fails_the_pillar(box, source, words):
    box.options["ext_pillar"] = [source]
    assert words in faults(box)[0].describe()


def test_the_id_stays_one_word_of_a_command(box):
    box.options.update(id="a; echo b", ext_pillar=[{"cmd_yaml": "printf 'id: '; echo %s"}])
    assert box.host().pillar == {"id": "a; echo b"}


def test_file_tree(box):
    box.write("tree/nodegroups/web/motd", "group\n")
    box.write("tree/nodegroups/web/shared", "group\n")
    box.write("tree/nodegroups/db/other", "not ours\n")
    box.write("tree/hosts/web1.example.com/motd", "host\n")
    box.write("tree/hosts/web1.example.com/tls/a.pem", "key\n")
    box.options["nodegroups"] = {"web": "web*", "db": "db*"}
    box.options["ext_pillar"] = [{"file_tree": {"root_dir": box.path("tree"), "keep_newline": ["tls/*.pem"]}}]
    assert box.host().pillar == {"motd": "host", "shared": "group", "tls": {"a.pem": "key\n"}}


@pytest.mark.skipif(not shutil.which("gpg"), reason="needs gpg")
def test_decrypted_values_are_secret_and_a_missing_key_is_an_error(box):
    with tempfile.TemporaryDirectory() as keys:  # The path of gpg's socket must be short.

        def gpg(*words, text=None):
            argv = ["gpg", "--homedir", keys, "--batch", *words]
            return subprocess.run(argv, input=text, capture_output=True, text=True, check=True).stdout

        gpg("--passphrase", "", "--quick-gen-key", "a@example.com", "future-default", "default", "never")
        sealed = gpg("-ear", "a@example.com", text="orchid")
        box.pillar(f"#!yaml|gpg\nnote: {json.dumps(sealed)}")
        box.options["gpg_keydir"] = keys
        host = box.host()
        try:
            assert (host.pillar, host.secrets.found_in("orchid")) == ({"note": "orchid"}, True)
        finally:
            subprocess.run(["gpgconf", "--homedir", keys, "--kill", "gpg-agent"], check=True)
    assert "cannot decrypt" in faults(box)[0].message


@pytest.mark.parametrize("target", ["G@os:Debian and", "E@web("])
def test_a_target_that_cannot_be_read_fails_the_pillar(box, target):
    lay_out(box, top=f"base:\n  '*': [defaults]\n  '{target}': [real]", defaults="a: 1", real="a: 2")
    [fault] = faults(box)
    assert ("cannot be read" in fault.message, fault.where.line) == (True, 3)
