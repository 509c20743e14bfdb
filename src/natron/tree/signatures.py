"""OpenPGP signatures on sources and checksum files, checked by gpg."""

from __future__ import annotations

from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


class Signing(NamedTuple):
    """What must be signed, and by whom. A signature is True where it is inline, or else its URL."""

    signature: Data = None
    source_hash_sig: Data = None
    signed_by_any: list[str] | None = None
    signed_by_all: list[str] | None = None
    keyring: str | None = None
    gnupghome: str | None = None
    sig_backend: str = "gpg"

    def verify(self, host: Host, what: str, file: str, detached: str | None) -> str:
        """Fail unless the right keys have signed. For an inline signature, return the text that it covers."""
        if self.sig_backend != "gpg":
            raise Error(f"signatures are checked by gpg, not by {self.sig_backend}")
        argv = ["gpg", "--batch", "--status-fd=2", "--logger-fd=2"]
        argv += ["--homedir", self.gnupghome] if self.gnupghome else []
        argv += ["--no-default-keyring", "--keyring", self.keyring] if self.keyring else []
        argv += ["--verify", "--", detached, file] if detached else ["--output=-", "--verify", "--", file]
        done = host.run(argv, check=False)
        signers: set[str] = set()
        good = False  # VALIDSIG alone is also said of expired and revoked keys
        for words in (line.split()[1:] for line in done.stderr.splitlines() if line.startswith("[GNUPG:] ")):
            if words[0] == "VALIDSIG" and good:
                signers |= {words[1], words[-1]}  # the subkey and its primary key
            good = words[0] == "GOODSIG" or (good and words[0] not in ("NEWSIG", "VALIDSIG"))
        any_of, all_of = (
            {key.replace(" ", "").upper() for key in keys or ()} for keys in (self.signed_by_any, self.signed_by_all)
        )
        if not signers or (done.retcode and not any_of and not all_of):
            said = "; ".join(line for line in done.stderr.splitlines() if line.startswith("gpg: "))
            raise Error(f"{what} has no valid signature: {said}")
        if unsigned := all_of - signers or (set() if any_of & signers else any_of):
            raise Error(f"{what} is not signed by {', '.join(sorted(unsigned))}")
        return done.stdout
