"""The API of specs. It loads no heavy library, so that linting is quick."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from ppa_lang import limits
from ppa_lang.errors import LimitError, OptionError
from ppa_lang.graph.size import check_size
from ppa_lang.language import parser
from ppa_lang.language.diagnostics import Diagnostic, Findings, Source, SpecError
from ppa_lang.language.idle_splits import check_splits
from ppa_lang.language.pedantic import check_pedantic
from ppa_lang.language.resolve import resolve
from ppa_lang.language.silencing import unsilenced
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes

if TYPE_CHECKING:
    from ppa_lang.graph.constraint_graph import ConstraintGraph


def load(path: StrPath) -> Spec:
    """Reads a spec from a file. Raises `SpecError`, with every error that it has.

    >>> spec = ppa.load(ppa.example("tennis").spec)
    >>> list(spec.splits)
    ['surface', 'first_set']
    """
    return parse(spec_text(path), file_label(path))


def parse(text: str, name: str = "<spec>") -> Spec:
    """Reads a spec from its text, which messages call `name`. Raises `SpecError`, with every error that it has.

    >>> ppa.parse("target rain: probability")
    <Spec <spec>: splits [], targets ['rain']>
    """
    spec, diagnostics = analyse(text, name)
    if any(found.severity == "error" for found in diagnostics):
        raise SpecError(diagnostics)
    return replace(spec, warnings=diagnostics)


def lint(path: StrPath) -> tuple[Diagnostic, ...]:
    """Gives every error and warning of a spec's file, in the order of its lines.

    >>> ppa.lint(ppa.example("tennis").spec)
    ()
    """
    return analyse(spec_text(path), file_label(path))[1]


def format_spec(text: str, name: str = "<spec>") -> str:
    """Gives a spec's text in the layout of `ppa fmt`. Raises `SpecError` if it does not parse.

    >>> print(ppa.format_spec("split age {young,old}"), end="")
    split age { young, old }
    """
    from ppa_lang.language.formatter import formatted

    _check_text(text, name)
    return formatted(Findings(Source.of(name, text)))


def spec_text(path: StrPath) -> str:
    if isinstance(path, str) and "\n" in path and not os.path.exists(path):
        raise OptionError("this is a spec's text, where its path belongs. Read it with `ppa.parse` first.")
    content = read_bytes(path, limits.SPEC_BYTES + 1)
    _check_length(len(content), file_label(path))
    return decode(content, file_label(path))


def _check_text(text: object, name: str) -> None:
    if not isinstance(text, str):
        raise OptionError(f"a spec's text belongs here, not {type(text).__name__}. `ppa.load` reads a file.")
    _check_length(len(text), name)


def _check_length(length: int, name: str) -> None:
    if length > limits.SPEC_BYTES:
        raise LimitError(f"{printable(name)}: a spec may have at most {limits.SPEC_BYTES:,} bytes. Is this a dump?")


def analyse(text: str, name: str) -> tuple[Spec, tuple[Diagnostic, ...]]:
    _check_text(text, name)
    findings = Findings(Source.of(name, text))
    spec = resolve(statements := parser.parse(findings), findings)
    try:
        if not findings.errors:
            check_size(spec)
        if not findings.errors and spec.has_logic:
            from ppa_lang.graph.laws import check_logic

            spec = check_logic(statements, spec, findings)
        if not findings.errors and spec.requirements:
            from ppa_lang.model.clashes import check_requirements

            check_requirements(compiled(spec))
    except SpecError as error:
        return spec, (*unsilenced(findings), *error.diagnostics)
    if not findings.errors:
        check_pedantic(statements, spec, findings)
        check_splits(statements, spec, findings)
    return spec, unsilenced(findings)


def compiled(spec: Spec | StrPath) -> ConstraintGraph:
    spec = spec if isinstance(spec, Spec) else load(spec)
    from ppa_lang.graph.compiler import compile_graph

    return compile_graph(spec)
