"""Calls of the common modules, that succeed and that fail, for what a script would read from the answer."""

import shlex
from itertools import product
from pathlib import Path

import yaml
from hypothesis import strategies as st

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
SETUP = f"""
cd /w; mkdir -p d/sub empty; printf 'a=1\\nb=2\\n' >f; echo x >d/x; ln -s f link; ln -s nowhere dangling
printf '[s]\\nk = v\\n' >ini; echo 'ssh-ed25519 {KEY} old' >keys; echo 'root: ann' >aliases
tar -C /w --mtime=2001-01-01 -cf /srv/salt/d.tar d
"""
FILES = {
    "/srv/salt/plain": "new\n",
    "/srv/salt/key.pub": f"ssh-ed25519 {KEY} new\n",
    "/srv/salt/script": "#!/bin/sh\necho $1; exit $2\n",
}
FILES |= {
    "/srv/salt/main.sls": "include: [a]\nm: test.nop\n",
    "/srv/salt/a.sls": "include: [b]\na: test.nop\n",
    "/srv/salt/b.sls": "b: test.nop\n",
}


def _calls():
    for group in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()):
        for call, word in product(group["calls"], group["words"]):
            yield (filled := call.replace("%", shlex.quote(word)).replace("KEY", KEY))
            if call.startswith("state.single"):
                yield f"{filled} test=True"


def case(call):
    return {"files": FILES, "setup": SETUP, "steps": [{"call": call, "changes": "values"}]}


ANSWERS = st.sampled_from(list(_calls())).map(case)
