"""The declarations of a spec, by name."""

from collections.abc import Sequence

from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.domains import check_name
from ppa_lang.language.names import suggestion
from ppa_lang.text import shown

_SUGGESTIONS = 50


class Scope[Typed: (syntax.Attribute, syntax.Split, syntax.Outcomes, syntax.Target, syntax.Structure)]:
    """The statements of one kind. Each kind has its own names, so a split may be called after its attribute."""

    def __init__(
        self, kind: type[Typed], what: str, statements: Sequence[syntax.Statement], findings: Findings
    ) -> None:
        self.what, self.findings = what, findings
        self.declared: dict[str, Typed] = {}
        self._broken = {
            each.name for each in statements if isinstance(each, syntax.Broken) and each.keyword in (what, "")
        }
        for statement in statements:
            if isinstance(statement, kind):
                check_name(statement.name, findings)
                first = self.declared.setdefault(statement.name.text, statement)
                if first is not statement:
                    line, _ = findings.source.position(first.name.span.start)
                    message = f"the {what} {shown(first.name.text)} is already declared on line {line}"
                    findings.add(Code.DUPLICATE, statement.name.span, message, "Remove one, or rename it.")

    def __contains__(self, name: str) -> bool:
        return name in self.declared or name in self._broken

    def find(self, name: syntax.Name, others: Sequence[str] = ()) -> Typed | None:
        """The declaration that a name refers to. An unknown name is reported, unless its statement already was."""
        if name.text not in self:
            advice = f"Declare it in a statement that starts with `{self.what}`."
            if self.findings.errors < _SUGGESTIONS:
                advice = suggestion(name.text, [*self.declared, *others], advice)
            self.findings.add(Code.UNKNOWN_NAME, name.span, f"there is no {self.what} {shown(name.text)}", advice)
        return self.declared.get(name.text)
