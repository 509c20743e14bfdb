"""Reading winrepo definitions, which needs no Windows."""

import pytest


@pytest.fixture(autouse=True)
def provider(box):
    box.options["providers"] = {"pkg": "win_pkg"}


def test_a_version_is_read_as_it_is_written(box):
    box.tree("win/repo-ng/app.sls", "app:\n{% for v in ['1.10', '1.9', '07'] %}\n  {{ v }}: {}\n{% endfor %}")
    assert box.call("pkg.list_available", "app") == ["1.9", "1.10", "07"]


def test_an_unknown_setting_is_warned_of_and_a_misspelt_checksum_refused(box, capsys):
    box.tree("win/repo-ng/app.sls", "app:\n  '1':\n    locale: en_US\n    instal_flags: /S")
    box.tree("win/repo-ng/tool.sls", "tool:\n  '1':\n    source_hsah: sha256=00")
    assert box.call("pkg.list_available", "app") == ["1"]
    warnings = capsys.readouterr().err
    assert "app.sls:4" in warnings
    assert "locale" not in warnings
    assert "did you mean source_hash" in box.state("pkg.installed", name="tool")["comment"]
