"""`# ppa: ignore CODE` silences a warning in the statement that it stands in, beside or above."""

import bisect
import re

from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Diagnostic, Findings
from ppa_lang.language.parser import lex, lex_comments
from ppa_lang.language.tokens import span_of, statements
from ppa_lang.text import shown

_DIRECTIVE = re.compile(r"#\s*ppa:\s*ignore\b((?:[\s,]+[A-Za-z]\d+\b)*)")
_WARNINGS = {code.value for code in Code if code.severity == "warning"}


def unsilenced(findings: Findings) -> tuple[Diagnostic, ...]:
    source = findings.source
    if "ppa:" not in source.text:
        return findings.sorted()
    ends = [each[-1].line or 0 for each in statements(lex(source.text))]
    ignored = set()
    for comment in lex_comments(source.text):
        for directive in _DIRECTIVE.finditer(comment):
            codes, line = re.findall(r"\w+", directive[1].upper()), comment.line or 0
            ignored |= {(bisect.bisect_left(ends, line), code) for code in codes}
            if (wrong := [code for code in codes if code not in _WARNINGS]) or not codes:
                message = f"{shown(wrong[0])} is not the code of a warning" if wrong else "this names no code"
                advice = "Write a warning's code, as in `# ppa: ignore W103`. An error cannot be silenced."
                findings.add(Code.BAD_IGNORE, span_of(comment), message, advice)
    return tuple(
        each
        for each in findings.sorted()
        if each.severity == "error" or (bisect.bisect_left(ends, each.line), each.code) not in ignored
    )
