"""natron and each Salt, kept warm in a sandbox of its own."""

import hashlib
import json
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Tool:
    def __init__(self, kind, python, folder=None):
        """Its answers are kept in `folder`, if one is given."""
        self._command = [HERE.parent / "beds" / "sandbox", python, HERE / "worker.py", kind]
        self._folder = folder
        self._process = None

    def observe(self, case):
        question = json.dumps(case)
        if not self._folder:
            return json.loads(self._ask(question))
        if not (kept := self._folder / hashlib.sha256(question.encode()).hexdigest()).exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            kept.write_text(self._ask(question))
        return json.loads(kept.read_text())

    def _ask(self, question):
        if not self._process:
            self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(question, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(f"the worker has ended, on {question}")
        return answer
