"""Diagnostics for a program, and the catalogue of codes for a person."""

import json
from collections.abc import Sequence
from textwrap import indent

from ppa_lang.language.catalogue import catalogue
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Diagnostic
from ppa_lang.text import printable, wrapped


def lint_json(diagnostics: Sequence[Diagnostic]) -> str:
    rows = [
        {"file": each.source.name, "line": each.line, "column": each.column}
        | dict(zip(("end_line", "end_column"), each.source.position(each.span.end)))
        | {"severity": each.severity, "code": each.code, "message": each.message, "help": each.help}
        for each in diagnostics
    ]
    return json.dumps({"diagnostics": rows}, indent=1)


def lint_github(found: Diagnostic) -> str:
    """A workflow command, which GitHub Actions shows at the line."""
    file = _escaped(found.source.name).replace(":", "%3A").replace(",", "%2C")
    place = f"file={file},line={found.line},col={found.column},title={found.code}"
    return f"::{found.severity} {place}::{_escaped(found.message)}%0A{_escaped(found.help)}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def code_text(code: Code) -> str:
    entry = catalogue()[code]
    why = "\n".join(wrapped(entry.why, hanging=0))
    examples = f"Bad:\n{indent(entry.bad, '  ')}\nGood:\n{indent(entry.good, '  ')}"
    return f"{code.value} ({code.severity}): {entry.title}\n\n{why}\n\n{examples}"
