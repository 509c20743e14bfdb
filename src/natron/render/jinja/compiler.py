"""Compile a template, with Salt's tags, to code that marks where each piece of its output was written."""

from __future__ import annotations

import time
from types import CodeType
from typing import Any, ClassVar

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.ext import Extension, do, loopcontrols
from jinja2.parser import Parser

from natron.errors import Error
from natron.util.data import Data

_FORMATS = ("yaml", "json", "text")


def compile_template(environment: jinja2.Environment, path: str, file: str, text: str, shift: int) -> CodeType:
    """`shift` is the number of lines of the file that come before `text`."""
    if not environment.extensions:
        for extension in (do, loopcontrols, SaltTags):
            environment.add_extension(extension)
        environment.code_generator_class = Generator
    try:
        tree = environment.parse(text, path, file)
    except jinja2.TemplateSyntaxError as error:
        error.lineno += shift
        raise
    for node in tree.find_all(nodes.Node) if shift else ():
        if node.lineno:
            node.lineno += shift
    try:
        return environment.compile(tree, path, file)
    except SyntaxError as error:  # Python's own, for a `break` outside a loop or blocks nested too deeply
        raise Error(f"the template cannot be compiled: {error.msg}") from None


class Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        self._marks: dict[tuple[int, str], str] = {}
        super().visit_Template(node, frame)
        if self._marks:  # in one statement, since Python's compiler takes more of the time than Jinja does
            lines, texts = zip(*self._marks)
            made = f"map(environment.mark, [__file__] * {len(lines)}, {lines!r}, {texts!r})"
            self.writeline(f"{', '.join(self._marks.values())}, = {made}")

    def visit_For(self, node: nodes.For, frame: Frame) -> None:
        _count_steps(node)
        super().visit_For(node, frame)

    def visit_Macro(self, node: nodes.Macro, frame: Frame) -> None:
        _count_steps(node)
        super().visit_Macro(node, frame)

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        if not isinstance(span := node.arg, nodes.Slice):
            super().visit_Getitem(node, frame)
            return
        self.write("environment.part(")
        for each in (node.node, span.start, span.stop, span.step):
            self.visit(each or nodes.Const(None), frame)
            self.write(", ")
        self.write(")")

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        reached = 0
        for child in node.nodes:
            if isinstance(child, nodes.TemplateData):
                self._write_mark(child, child.data, frame)
                reached = child.lineno + child.data.count("\n")
            else:
                if child.lineno != reached:
                    self._write_mark(child, "", frame)
                super().visit_Output(nodes.Output([child], lineno=child.lineno), frame)
                reached = 0  # its value may have marks of its own

    def _write_mark(self, node: nodes.Node, text: str, frame: Frame) -> None:
        name = self._marks.setdefault((node.lineno, text), f"mark_{len(self._marks)}")
        if frame.require_output_check:  # outside the blocks of a template that may extend another
            name += ' if parent_template is None else ""'
        self.simple_write(name, frame, node)

    def _output_child_to_const(self, node: nodes.Expr, frame: Frame, finalize: Any) -> str:
        # The code is cached, so `{{ "sh" | which }}` must not be worked out while compiling.
        raise nodes.Impossible


class SaltTags(Extension):
    """import_yaml, load_yaml, their json and text forms, and profile."""

    tags: ClassVar[set[str]] = {"profile", *(f"{verb}_{form}" for verb in ("import", "load") for form in _FORMATS)}  # type: ignore[misc]

    def parse(self, parser: Parser) -> nodes.Node | list[nodes.Node]:
        verb, _, form = parser.stream.current.value.partition("_")
        line = parser.stream.current.lineno
        if verb == "import":
            imported = parser.parse_import()
            value = _loaded(nodes.Name(imported.target, "load"), form)
            return [imported, nodes.Assign(nodes.Name(imported.target, "store"), value).set_lineno(line)]
        next(parser.stream)
        parser.stream.expect("name:as")
        if verb == "load":
            target = parser.parse_assign_target()
            body = parser.parse_statements(("name:endload",), drop_needle=True)
            return nodes.AssignBlock(target, _loaded(None, form), body).set_lineno(line)
        label, started = parser.parse_expression(), parser.free_identifier()
        body = parser.parse_statements(("name:endprofile",), drop_needle=True)
        start = nodes.Assign(started, nodes.Call(nodes.ImportedName("time.perf_counter"), [], [], None, None))
        report = nodes.Call(
            nodes.ImportedName(f"{__name__}.report"), [nodes.ContextReference(), label, started], [], None, None
        )
        return [start.set_lineno(line), *body, nodes.ExprStmt(report).set_lineno(line)]


def _count_steps(node: nodes.For | nodes.Macro) -> None:
    node.body.insert(0, nodes.ExprStmt(nodes.EnvironmentAttribute("step"), lineno=node.lineno))


def report(context: Data, label: str, started: float) -> None:
    context.environment.host.log("profile", f"{label} took {time.perf_counter() - started:.6f} s to render")


def _loaded(value: nodes.Expr | None, form: str) -> nodes.Filter:
    return nodes.Filter(value, f"load_{form}", [], [], None, None)
