"""A small Salt extension with a module of each kind, as wheels that install with no network."""

import zipfile
from textwrap import dedent

FILES = {
    "__init__.py": "",
    "utils/words.py": "import acme_library\n\ndef loud(text):\n    return acme_library.upper(text)",
    "modules/acme_mod.py": """
        import logging
        import salt.utils.json
        from saltext.acme.utils import words

        __virtualname__ = "acme"

        def __virtual__():
            return __virtualname__

        def shout(text):
            logging.getLogger(__name__).debug("shouting", exc_info_on_loglevel=10)
            return salt.utils.json.dumps([words.loud(text), __opts__["grains"]["id"]])

        def token(claim):
            import salt.crypt, salt.modules.publish
            signature = salt.crypt.sign_message(f"{__opts__['pki_dir']}/minion.pem", claim)
            return salt.modules.publish.runner("acme.token", arg=[claim, signature])
        """,
    "modules/test.py": "def echo(text):\n    return 'replaced'\n\ndef added():\n    return 'added'",
    "modules/broken.py": "\nimport salt.cloud",
    "states/acme.py": """
        from ..utils.words import loud

        def careless(name):
            open(name, "w").write(loud("made"))
            return {"name": name, "result": True, "changes": {"made": name}, "comment": ""}
        """,
    "grains/acme.py": "def facts():\n    return {'rack': 7, 'kernel': 'replaced'}",
    "pillar/acme.py": "def ext_pillar(minion_id, pillar, key):\n    return {key: minion_id}",
    "pillar/cmd_json.py": "def ext_pillar(*given):\n    return {'source': 'replaced'}",
    "renderers/acme.py": "def render(data, *more, **keywords):\n    return {data.read().split()[-1]: 'test.nop'}",
    "sdb/acme.py": "def get(key, profile):\n    return f\"{profile['prefix']}-{key}\".encode()",
    "returners/acme.py": """
        import salt.returners

        def returner(ret):
            options = salt.returners.get_returner_options("acme", ret, {"file": "path"}, defaults={"end": "."})
            open(options["file"], "w").write(ret["fun"] + options["end"])
        """,
    "beacons/acme.py": "def beacon(config):\n    return [{'seen': True}]",
    "runners/acme.py": """
        import salt.crypt

        def token(minion, signature, key=None):
            return salt.crypt.verify_signature(f"{__opts__['pki_dir']}/{key or 'minions/' + minion}", minion, signature)
        """,
    "engines/acme.py": """
        import os, time
        import salt.utils.event

        def start(tag):
            bus = salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"])
            bus.fire_event({"pid": os.getpid(), "echo": __salt__["test.echo"]("hi")}, tag)
            time.sleep(600)
        """,
}


def wheels(folder, *versions):
    folder.mkdir(exist_ok=True)
    _wheel(folder, "acme_library", "1.0", {"acme_library.py": "upper = str.upper"})
    for version in versions:
        files = {f"saltext/acme/{name}": dedent(text) for name, text in FILES.items()}
        files[f"saltext_acme-{version}.dist-info/entry_points.txt"] = "[salt.loader]\nsaltext.acme = saltext.acme\n"
        _wheel(folder, "saltext_acme", version, files, "salt>=3006", "acme_library")
    return str(folder)


def _wheel(folder, name, version, files, *needs):
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    about = {
        "METADATA": "\n".join([*metadata, *(f"Requires-Dist: {each}" for each in needs)]),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in {**files, **{f"{name}-{version}.dist-info/{key}": it for key, it in about.items()}}.items():
            wheel.writestr(path, text)
