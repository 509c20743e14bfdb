"""apt's sources."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import sha256
from typing import NoReturn

from natron.arguments import values
from natron.drivers import packages
from natron.drivers.packages import apt_sources
from natron.drivers.packages.apt_sources import FOLDER, MAIN_FILE, Source
from natron.drivers.packages.manager import Unreachable
from natron.drivers.repositories import is_true, keys, rewriting, wants_disabled
from natron.drivers.words import filled, listed
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob, Files
from natron.plan import Change, Diff, Plan, Report
from natron.util.data import Data, as_list
from natron.util.folders import private

KNOWN = (
    "file dist comps architectures signedby type uri disabled enabled comments clean_file refresh refresh_db"
    " ppa ppa_auth key_url key_text keyid keyserver allow_insecure_key aptkey"
)


class NotForApt(Error):
    """A repository that is written for another kind of system."""

    def throw(self) -> NoReturn:
        raise self


class AptRepositories:
    def __init__(self, host: Host) -> None:
        self._host = host

    def listing(self) -> dict[str, Data]:
        found: dict[str, Data] = {}
        for source in apt_sources.read(self._host):
            found.setdefault(source.uri, []).append(source.describe())
        return found

    def find(self, name: str, settings: Mapping[str, Data]) -> dict[str, Data]:
        matches = filter(self._wanted(name, settings).overlaps, apt_sources.read(self._host))
        return next((source.describe() for source in sorted(matches, key=lambda source: source.disabled)), {})

    def plan_present(self, name: str, settings: Mapping[str, Data]) -> Plan:
        for unknown in sorted(settings.keys() - KNOWN.split()):
            self._host.warn(f"apt's sources have no use for `{unknown}`, so it is ignored")
        try:
            wanted = self._wanted(name, settings)
        except NotForApt as error:
            # As in Salt, a dry run goes on to show what follows, as it would on a system that the state is meant for.
            self._host.warn(Error(f"pkgrepo {name} cannot be added here: {error.message}", hint=error.hint))
            yield Change(f"try to add {name}, which will fail: {error.message}", error.throw, {"repo": name})
            return
        sources = apt_sources.read(self._host, *filter(None, [wanted.file]))
        matches = sorted(filter(wanted.overlaps, sources), key=partial(_distance, wanted))
        # A line that is commented out in another file is left alone.
        old = next((each for each in matches if not each.disabled or wanted.file in ("", each.file)), None)
        new = wanted._replace(file=wanted.file or (old.file if old else MAIN_FILE))
        if old:
            is_exact = settings.get("comps") or is_true(settings.get("clean_file"))
            comps = wanted.comps if is_exact else old.comps + wanted.comps
            new = new._replace(comps=list(dict.fromkeys(comps)), comment=wanted.comment or old.comment)
            if apt_sources.has_stanzas(old.file) and (apt_sources.has_stanzas(new.file) or old.has_inline_key()):
                new = new._replace(options={**old.options, **new.options}, comment="")
        clean = is_true(settings.get("clean_file")) and any(each.file == new.file and each != old for each in sources)
        differs = not old or clean or _essence(old) != _essence(new)
        if new.has_inline_key() and not apt_sources.has_stanzas(new.file):
            raise Error(f"{new.file} cannot hold the key that is inline in this source", hint="use a .sources file")
        if key := keys.Wanted.of(settings, self._ppa(name, settings)):
            if not is_true(settings.get("aptkey", True)) and not key.ppa and "signed-by" not in new.options:
                raise Error("with `aptkey: false` the key needs a file of its own", hint="name one in `signedby`")
            yield from self._plan_key(key, wanted, new, sources, differs=differs)
        if differs:
            twins = [each for each in matches if new.disabled and each != old and _is_twin(each, new)]
            texts = self._replaced([old, *twins] if old else [], new, clean=is_true(settings.get("clean_file")))
            changes = (_differences(old, new) if old else {}) or {"repo": name}
            yield rewriting(self._host, f"{'change' if old else 'add'} the source {new}", texts, changes, changes)
        is_due = differs or os.path.exists(self._failure_mark(new))
        if is_due and is_true(settings.get("refresh_db", settings.get("refresh", True))):
            yield Change("refresh the package lists", partial(self._refresh, new), {})

    def _refresh(self, source: Source) -> None:
        private(self._host.folders.cache, "apt-unrefreshed")
        Files().replace(mark := self._failure_mark(source), Blob(b""))
        try:
            packages.choose(self._host).refresh(True)
        except Unreachable as error:
            if not source.disabled and re.sub(r"^.*?//(.*@)?", "", source.uri.rstrip("/")) in error.message:
                raise
            self._host.warn(error)  # another source's
        os.unlink(mark)

    def _failure_mark(self, source: Source) -> str:
        """Return the file that keeps a source whose refresh failed from looking done in the next run."""
        digest = sha256(f"{source.uri} {source.dist}".encode(errors="surrogateescape")).hexdigest()
        return os.path.join(self._host.folders.cache, "apt-unrefreshed", digest)

    def _plan_key(self, key: keys.Wanted, wanted: Source, new: Source, sources: list[Source], *, differs: bool) -> Plan:
        if new.has_inline_key():
            self._host.warn(f"{new.file} has its own key for {new.uri}, so the state's is not used; give `signedby`")
            return
        named = next((word for word in new.options.get("signed-by", "").split(",") if os.path.isabs(word)), None)
        path, files = named or f"{keys.TRUSTED}/{_slug(new.uri)}.gpg", self._host.files
        if not (differs or (named and not files.exists(path))):
            return
        sharing = (each.uri for each in sources if path in each.options.get("signed-by", "").split(","))
        if "signed-by" not in wanted.options and files.exists(path) and {*map(_slug, sharing)} - {_slug(new.uri)}:
            raise Error(f"other sources rely on the keys in {path}", hint="give this one its own file, in `signedby`")
        report = {} if differs else {"key": path}
        yield Change(f"trust the key of {new.uri}", partial(key.store, self._host, path), report, (path,))

    def plan_absent(self, name: str, settings: Mapping[str, Data]) -> Plan:
        for key in settings.keys() - {"ppa", "ppa_auth", "keyid"}:
            self._host.warn(f"removing a source has no use for `{key}`, so it is ignored")
        wanted, sources = self._wanted(name, settings), apt_sources.read(self._host)
        only = wanted.options.get("arch")
        matches = [each for each in sources if wanted.overlaps(each) and only in (None, each.options.get("arch"))]
        if matches:
            texts = self._replaced(matches, None, dropped=wanted.comps)
            yield rewriting(self._host, f"remove the source {wanted}", texts, {}, {"repo": name})
        if settings.get("keyid"):
            yield from keys.plan_distrust(self._host, str(settings["keyid"]))

    def _replaced(
        self, old: list[Source], new: Source | None, *, clean: bool = False, dropped: Sequence[str] = ()
    ) -> dict[str, str | None]:
        """Return the files' texts with `new` in the place of `old`. Of those, only `dropped` components go."""
        texts: dict[str, str | None] = {}
        for path in dict.fromkeys(source.file for source in (*old, *filter(None, [new]))):
            here = [new] if new and new.file == path else []
            text = ""
            for place, part in enumerate([] if clean and here else apt_sources.parts(self._host, path)):
                if going := [source for source in old if (source.file, source.place) == (path, place)]:
                    rest = [comp for comp in going[0].comps if dropped and comp not in dropped]
                    stays = [going[0]._replace(comps=rest)] if rest else []
                    part, here = apt_sources.edited(path, part, going, [*stays, *here]), []
                text += part
            text = apt_sources.appended(path, text, here[0]) if here else text
            texts[path] = text if text.strip() or path == MAIN_FILE else None
        return texts

    def _wanted(self, name: str, settings: Mapping[str, Data]) -> Source:
        file = str(settings.get("file") or "")
        if ppa := self._ppa(name, settings):
            codename, login = self._host.grains["oscodename"], settings.get("ppa_auth")
            self._host.secrets.add(login)
            site = f"{login}@private-ppa" if login else "ppa"
            name = f"deb https://{site}.launchpadcontent.net/{ppa}/ubuntu {codename} main"
            file = file or f"{FOLDER}/{ppa.replace('/', '-ubuntu-')}-{codename}.list"
        source = apt_sources.parse_line(name)
        if source is None:
            hint = "write one such as: deb https://example.com/apt stable main"
            raise NotForApt(f"{name} is not a line of sources.list", hint=hint)
        if file and not os.path.isabs(file):
            raise Error(f"the file {file} is not an absolute path")
        options = dict(source.options)
        for key, option in (("architectures", "arch"), ("signedby", "signed-by")):
            if words := _words(settings, key):
                options[option] = ",".join(words)
        comment = " ".join(values.texts([each for each in as_list(settings.get("comments")) if each]))
        wanted = source._replace(
            kind=filled("type", settings.get("type") or source.kind),
            uri=filled("uri", settings.get("uri") or source.uri),
            dist=filled("dist", settings.get("dist") or source.dist),
            comps=_words(settings, "comps") or source.comps,
            options=options,
            disabled=source.disabled or wants_disabled(settings),
            comment=f"# {' '.join(comment.split())}" if comment else source.comment,
            file=file,
        )
        if "\n" in "".join([str(wanted), *options.values()]):
            raise Error("a source cannot hold a line break")
        return wanted

    def _ppa(self, name: str, settings: Mapping[str, Data]) -> str:
        ppa = str(settings.get("ppa") or (name if name.startswith("ppa:") else "")).removeprefix("ppa:")
        if ppa and self._host.grains["os"] == "Debian":
            if apt_sources.parse_line(name):
                return ""
            raise NotForApt("a PPA is for Ubuntu, not Debian")
        return ppa if not ppa or "/" in ppa else f"{ppa}/ppa"


def _words(settings: Mapping[str, Data], key: str) -> list[str]:
    return [filled(key, word) for word in listed(values.items(settings.get(key) or []))]


def _distance(wanted: Source, source: Source) -> tuple[bool, ...]:
    """Order the sources that overlap: one that is in use, for the same architectures, in the same file."""
    archs = {source.options.get("arch"), wanted.options.get("arch")}
    is_unaffected = wanted.disabled and len(archs - {None}) > 1
    return is_unaffected, source.disabled, len(archs) > 1, source.file != wanted.file


def _is_twin(source: Source, disabled: Source) -> bool:
    """Tell whether a source would go on giving the packages of one that is being disabled, and no others."""
    same_machines = disabled.options.get("arch") in (None, source.options.get("arch"))
    return not source.disabled and same_machines and {*source.comps} <= {*disabled.comps}


def _slug(uri: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", re.sub(r"^\w+:/*(.*@)?", "", uri)).strip("-")


def _essence(source: Source) -> Source:
    return source._replace(uri=source.uri.rstrip("/"), comps=sorted(source.comps), place=0)


def _differences(old: Source, new: Source) -> Report:
    before, after = old.describe(), new.describe()
    return {key: Diff(before[key], after[key]) for key in after if before[key] != after[key] and key != "enabled"}
