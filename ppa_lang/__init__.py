"""Compiler, checker and repair tool for probability estimates of a population and its subgroups.

>>> import ppa_lang as ppa
>>> spec, estimates = ppa.example("tennis")
>>> ppa.check(spec, estimates).verdict
'inconsistent'
>>> ppa.check(spec, ppa.repair(spec, estimates).estimates).verdict
'consistent'

`help(ppa.check)` says what estimates may look like, and how they are read.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ppa_lang.errors import DumpError, EndpointError, FileError, LimitError, OptionError, PpaError, ReplyError

# A name is imported when it is first used, so that linting a spec does not wait for Polars and numpy.
_PUBLIC = {
    "api.asking": ["Plan", "batch", "elicit", "ingest", "parse_reply", "plan"],
    "api.bounding": ["Bounds", "bounds"],
    "api.checking": ["Report", "assert_consistent", "check"],
    "api.diagnosing": ["Diagnosis", "diagnose"],
    "api.drafting": ["draft"],
    "api.examples": ["Example", "example"],
    "api.repairing": ["Repair", "repair"],
    "api.scoring": ["Scores", "score"],
    "api.showing": ["report"],
    "api.specs": ["format_spec", "lint", "load", "parse"],
    "api.studies": ["Alignment", "align", "reference", "suggest"],
    "language.diagnostics": ["Diagnostic", "SpecError"],
    "language.spec": ["Spec"],
    "output.html.page": ["Page"],
    "study.asking.elicitation": ["Elicitation"],
}

if TYPE_CHECKING:
    from ppa_lang.api.asking import Plan, batch, elicit, ingest, parse_reply, plan
    from ppa_lang.api.bounding import Bounds, bounds
    from ppa_lang.api.checking import Report, assert_consistent, check
    from ppa_lang.api.diagnosing import Diagnosis, diagnose
    from ppa_lang.api.drafting import draft
    from ppa_lang.api.examples import Example, example
    from ppa_lang.api.repairing import Repair, repair
    from ppa_lang.api.scoring import Scores, score
    from ppa_lang.api.showing import report
    from ppa_lang.api.specs import format_spec, lint, load, parse
    from ppa_lang.api.studies import Alignment, align, reference, suggest
    from ppa_lang.language.diagnostics import Diagnostic, SpecError
    from ppa_lang.language.spec import Spec
    from ppa_lang.output.html.page import Page
    from ppa_lang.study.asking.elicitation import Elicitation

__all__ = [
    "Alignment",
    "Bounds",
    "Diagnosis",
    "Diagnostic",
    "DumpError",
    "Elicitation",
    "EndpointError",
    "Example",
    "FileError",
    "LimitError",
    "OptionError",
    "Page",
    "Plan",
    "PpaError",
    "Repair",
    "ReplyError",
    "Report",
    "Scores",
    "Spec",
    "SpecError",
    "align",
    "assert_consistent",
    "batch",
    "bounds",
    "check",
    "diagnose",
    "draft",
    "elicit",
    "example",
    "format_spec",
    "ingest",
    "lint",
    "load",
    "parse",
    "parse_reply",
    "plan",
    "reference",
    "repair",
    "report",
    "score",
    "suggest",
]

# Python started in a clone imports this package from there, where the grammar and the examples lie beside it.
if os.path.exists(os.path.join(_clone := os.path.dirname(__path__[0]), "grammars", "ppa.lark")):
    __path__.append(_clone)


def __getattr__(name: str) -> Any:
    for module, names in _PUBLIC.items():
        if name in names:
            globals()[name] = getattr(import_module(f"ppa_lang.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
