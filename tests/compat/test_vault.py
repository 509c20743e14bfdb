"""What natron adds to saltext-vault, on stand-ins that fail as it does. `scripts/extensions` tries the real one."""

import pytest

from natron.errors import Error

SOURCE = """
    import logging

    log = logging.getLogger(__name__)

    def ext_pillar(minion_id, pillar, fault):
        try:
            raise type(fault, (Exception,), {})("Vault says no")
        except Exception:
            log.warning("Error fetching Vault secret at: %s", "secret/app")
        return {"other": "path"}
    """


def test_a_sealed_vault_or_a_denied_path_fails_the_pillar(box):
    box.tree("_pillar/vault.py", SOURCE)
    box.options["ext_pillar"] = [{"vault": {"fault": "KeyError"}}]
    assert box.call("pillar.items") == {"other": "path"}
    for fault in ("VaultUnavailableError", "VaultPermissionDeniedError"):
        box.options["ext_pillar"] = [{"vault": {"fault": fault}}]
        with pytest.raises(Error, match="secret/app: Vault says no"):
            box.call("pillar.items")


@pytest.mark.parametrize("dotted", ["vault.query", "vault_db.get_creds"])
def test_what_vault_gives_stays_out_of_a_diff(box, dotted):
    module, function = dotted.split(".")
    box.tree(f"_modules/{module}.py", f"def {function}():\n    return dict(word='tulip-7')")
    path = box.write("app.conf", "old\n")
    outcomes = box.apply("app: {file.managed: [name: %s, contents: {{ salt['%s']().word }}]}" % (path, dotted))  # noqa: UP031
    assert (box.read(path), outcomes["app"]["changes"]) == ("tulip-7\n", {"diff": "<hidden: holds a secret>"})
