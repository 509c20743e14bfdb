"""What follows on a host from the change of another state."""

import pytest

SERVICE = "\nweb: {service.running: [watch: [file: watched]]}"


@pytest.mark.parametrize("folder", ["file.directory: [", "file.recurse: [source: 'salt://d', "])
def test_a_clean_folder_deletes_the_file_of_a_removed_state(repository, folder):
    site = "/sites/a: {file.managed: [contents: x, require_in: [watched]]}\n/sites-old: file.managed\n"
    rest = f"watched: {{{folder}name: /sites, clean: true]}}{SERVICE}"
    repository.begin({"salt/main.sls": site + rest, "salt/d/b": ""})
    repository.write({"salt/main.sls": rest})
    assert repository.summaries() == {"db1 web1 web2": "a is deleted, 2 states removed, web restarts"}


@pytest.mark.parametrize(
    ("copy", "summary"),
    [
        ("file.managed: [", "a changes 1 line, b changes 1 line, web restarts"),
        ("file.copy: [force: true, ", "a changes 1 line, b changes 1 line, web restarts"),
        ("file.copy: [", "a changes 1 line"),
    ],
)
def test_a_copy_of_a_file_that_changes(repository, copy, summary):
    text = f"/a: {{file.managed: [contents: x1]}}\nwatched: {{{copy}name: /b, source: /a]}}{SERVICE}"
    repository.begin({"salt/main.sls": text})
    repository.replace("salt/main.sls", "x1", "x2")
    assert repository.summaries() == {"db1 web1 web2": summary}


@pytest.mark.parametrize(
    ("new", "summary"),
    [
        ("x2", "a changes 1 line, web restarts"),
        ("x2, onlyif: test -e /b", "a changes 1 line, web may restart"),
        ("x1, makedirs: true, backup: minion", "1 state changed"),
    ],
)
def test_a_restart_is_certain_only_if_its_cause_is(repository, new, summary):
    repository.begin({"salt/main.sls": f"watched: {{file.managed: [name: /a, contents: x1]}}{SERVICE}"})
    repository.replace("salt/main.sls", "x1", new)
    assert repository.summaries() == {"db1 web1 web2": summary}
