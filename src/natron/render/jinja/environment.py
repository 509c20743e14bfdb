"""Run compiled templates in Jinja's sandbox."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping, MutableMapping
from types import CodeType, MethodDescriptorType
from typing import Any

import jinja2
from jinja2.environment import TemplateModule
from jinja2.sandbox import SandboxedEnvironment

from natron import saltyaml
from natron.errors import Error
from natron.host import Host
from natron.render import filters
from natron.render.jinja import internals, tracking
from natron.render.jinja.context import MAX_CHARACTERS, Render
from natron.render.jinja.watchdog import watched
from natron.render.source import Source
from natron.render.text import Mark, Text
from natron.render.variables import Functions, template_variables
from natron.util.data import Data

FORMAT = 5  # raise it when the compiler's output changes
MAX_STEPS = 2_000_000  # passes through loops, macro calls and imports in one render
MAX_POWER_BITS = 1_000_000

_PILLAR_WORDS = ("pillar", "config.get", "config.option", "config.merge")
_DICT_METHODS = frozenset(dir(dict))


class Environment(SandboxedEnvironment):
    mark = Mark.at
    intercepted_binops = frozenset({"*", "**"})
    _render: Render

    def __init__(self, host: Host, settings: dict[str, Data]) -> None:
        undefined = jinja2.Undefined if host.options.allow_undefined else jinja2.StrictUndefined
        super().__init__(undefined=undefined, optimized=False, cache_size=0, **settings)
        self.host = host
        self._flavour = f"jinja {FORMAT} {jinja2.__version__} {sorted(settings.items())}"
        self._compiled: dict[tuple[str, str, str], CodeType] = {}
        self._outermost: dict[int, jinja2.Template] = {}  # Unlike imported ones, they hold nothing of a render.
        self.filters.update(filters.filters(host), load_yaml=self._load_yaml, load_json=self._load_json)
        self.filters.update({name: tracking.tracked(host, each) for name, each in self.filters.items()})
        self.tests.update(filters.TESTS)
        self.globals.update(filters.functions(host), show_full_context=_show_full_context)
        tables: list[dict[str, Any]] = [self.filters, self.globals]
        for table in tables:
            table.update({name: host.sharing.outside(name, table[name]) for name in filters.VARYING & table.keys()})

    def render(self, source: Source, written: str, body: str, variables: dict[str, Data]) -> Text:
        """Render `body`, which is `written` less its #jinja2: line."""
        outer = getattr(self, "_render", None)  # A template can call a function that renders another.
        self._render = render = Render(source, {**self.globals, **variables})
        try:
            render.files[source.file] = written
            code = self._code(source.path, source.file, body, int(body is not written))
            if id(code) not in self._outermost:
                self._outermost[id(code)] = jinja2.Template.from_code(self, code, {})
            template = self._outermost[id(code)]
            output = template.root_render_func(template.new_context(render.variables, shared=True))
            pieces = watched(self.host.options, lambda: list(output))
            if body.endswith("\n"):  # Jinja drops it. Salt adds it even if Jinja was told to keep it.
                pieces.append("\n")
            text = render.join(pieces)
            if not source.is_pillar:
                self._note_reads(render, text.text)
            return text
        except Exception as error:
            from natron.render.jinja.faults import explain

            raise explain(self.host, self, render, error) from None
        finally:
            self._render = outer or render

    def _note_reads(self, render: Render, text: str) -> None:
        secrets = self.host.secrets
        secrets.read_secret |= bool(secrets) and secrets.found_in(text)
        # By its text, since what a map file has merged from the pillar no longer shows where it came from.
        if self.host.pillar and any(word in each for each in render.files.values() for word in _PILLAR_WORDS):
            secrets.note_pillar_read(render.source.sls)

    def get_template(
        self, name: str | jinja2.Template, parent: str | None = None, globals: MutableMapping[str, Data] | None = None
    ) -> jinja2.Template:
        if isinstance(name, jinja2.Template):
            return name
        render, path = self.step, str(name)
        if path.startswith(("./", "../")):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(parent or ""), path))
        if path not in render.imported:
            file = render.source.tree.find(path, render.source.saltenv)
            if not file:
                raise jinja2.TemplateNotFound(path)
            text = render.files[file] = saltyaml.read_text(file)
            variables = {**render.variables, **template_variables(path)}
            render.imported[path] = jinja2.Template.from_code(self, self._code(path, file, text), variables)
        return render.imported[path]

    def select_template(
        self,
        names: Iterable[str | jinja2.Template],
        parent: str | None = None,
        globals: MutableMapping[str, Data] | None = None,
    ) -> jinja2.Template:
        missing = []
        for name in names:
            try:
                return self.get_template(name, parent)
            except jinja2.TemplateNotFound:
                missing.append(str(name))
        raise jinja2.TemplateNotFound(" or ".join(missing))

    @property
    def step(self) -> Render:
        """Count one step. Compiled code reads this, since a call would have to pass the sandbox's checks."""
        render = self._render
        render.steps += 1
        if render.steps > MAX_STEPS:
            raise Error(f"the template took more than {MAX_STEPS:,} steps", hint="look for a loop that never ends")
        return render

    def concat(self, pieces: Iterable[str]) -> str:
        """Join the output of a macro or block, and remember its pieces in case it is printed as it is."""
        joined = self._render.join(pieces)
        if "\n" in joined.text[:-1]:
            self._render.parts[id(joined.text)] = joined
        return joined.text

    def getattr(self, obj: Data, attribute: str) -> Data:
        # `grains.host` is a grain, whatever attributes the lazy mapping has.
        if attribute not in _DICT_METHODS and isinstance(obj, Mapping) and type(obj) is not Functions:
            return (
                self._read(attribute, obj[attribute]) if attribute in obj else self.undefined(obj=obj, name=attribute)
            )
        return super().getattr(obj, attribute)

    def getitem(self, obj: Data, argument: Data) -> Data:
        return self._read(argument, super().getitem(obj, argument))

    def call(self, context: jinja2.runtime.Context, function: Any, /, *values: Data, **keywords: Data) -> Data:
        if isinstance(function, MethodDescriptorType):  # as in `dict.get(grains, "id")`
            self.host.sharing.note_change()
        result = super().call(context, function, *values, **keywords)
        if self.host.secrets or self._render.source.is_pillar:
            given = {key: value for key, value in keywords.items() if key not in internals.CALL_KEYWORDS}
            tracking.called(self.host, function, values, given, result, in_pillar=self._render.source.is_pillar)
        return result

    def part(self, whole: Data, start: Data, stop: Data, step: Data) -> Data:
        """Compiled code takes a slice through this."""
        result = whole[start:stop:step]
        if isinstance(result, (str, bytes)) and self.host.secrets:
            self.host.secrets.derive(result, whole)
        return result

    def _read(self, key: Data, value: Data) -> Data:
        if self.host.secrets or self._render.source.is_pillar:
            tracking.read(self.host, key, value, in_pillar=self._render.source.is_pillar)
        return value

    def call_binop(self, context: jinja2.runtime.Context, operator: str, left: Data, right: Data) -> Data:
        """These two can ask for any amount of memory or time in a single step."""
        if operator == "*" and max(_repeated(left, right), _repeated(right, left)) > MAX_CHARACTERS:
            raise Error(f"the repetition is too large: it has more than {MAX_CHARACTERS:,} items")
        if operator == "**" and _bits_of_power(left, right) > MAX_POWER_BITS:
            raise Error(f"the power is too large: it has more than {MAX_POWER_BITS:,} bits")
        return super().call_binop(context, operator, left, right)

    def _code(self, path: str, file: str, text: str, shift: int = 0) -> CodeType:
        def build() -> CodeType:
            from natron.render.jinja.compiler import compile_template

            return compile_template(self, path, file, text, shift)

        key = f"{self._flavour} {shift} {path}", file, text
        if key not in self._compiled:
            self._compiled[key] = self.host.cache.remember(f"{key[0]} {file}", text, build)
        return self._compiled[key]

    def _text(self, value: Data) -> Text | None:
        if isinstance(value, TemplateModule):
            return self._render.join(internals.pieces_of(value))
        if not isinstance(value, str):
            raise Error(f"only text can be loaded, and this is {value!s:.40}")
        return self._render.parts.get(id(value))

    def _load_yaml(self, value: Data) -> Data:
        return self._load(value, "yaml", lambda text: text.as_yaml(self.host.cache))

    def _load_json(self, value: Data) -> Data:
        return self._load(value, "json", Text.as_json)

    def _load(self, value: Data, form: str, parse: Any) -> Data:
        traced = self._text(value)
        text = traced or Text.generated("", value)
        try:
            return self.host.sharing.load(form, text.text, lambda: parse(text))
        except Error as error:
            error.where = error.where if traced else None  # The template's own line will do.
            raise


def _repeated(value: Data, times: Data) -> int:
    return len(value) * times if isinstance(value, (str, bytes, list, tuple)) and isinstance(times, int) else 0


def _bits_of_power(base: Data, exponent: Data) -> int:
    return max(base.bit_length() - 1, 0) * exponent if isinstance(base, int) and isinstance(exponent, int) else 0


@jinja2.pass_context
def _show_full_context(context: jinja2.runtime.Context) -> dict[str, Data]:
    return {name: value for name, value in context.get_all().items() if not callable(value) and name != "salt"}
