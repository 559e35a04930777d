"""Compiler, checker and repair tool for probability estimates of a population and its subgroups."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ppa_lang.api.asking import batch, elicit, ingest, parse_reply, plan
from ppa_lang.api.showing import assert_consistent, report
from ppa_lang.api.specs import bounds, check, diagnose, draft, format_spec, lint, load, parse, repair, score
from ppa_lang.api.studies import align, reference, suggest
from ppa_lang.errors import DumpError, EndpointError, FileError, LimitError, OptionError, PpaError, ReplyError
from ppa_lang.language.diagnostics import Diagnostic, SpecError
from ppa_lang.language.spec import Spec

if TYPE_CHECKING:
    from ppa_lang.checks.check_tables import Report
    from ppa_lang.diagnosis.bounds import Bounds
    from ppa_lang.diagnosis.diagnosis import Diagnosis
    from ppa_lang.output.html.page import Page
    from ppa_lang.repairs.repair_tables import Repair
    from ppa_lang.scores.score_tables import Scores
    from ppa_lang.study.asking.elicitation import Elicitation
    from ppa_lang.study.asking.plans import Plan
    from ppa_lang.study.truth.alignment import Alignment

__all__ = [
    "Alignment",
    "Bounds",
    "Diagnosis",
    "Diagnostic",
    "DumpError",
    "Elicitation",
    "EndpointError",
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

# These need Polars and numpy, which linting a spec should not wait for.
_LATE = {
    "Page": "ppa_lang.output.html.page",
    "Alignment": "ppa_lang.study.truth.alignment",
    "Elicitation": "ppa_lang.study.asking.elicitation",
    "Plan": "ppa_lang.study.asking.plans",
    "Bounds": "ppa_lang.diagnosis.bounds",
    "Diagnosis": "ppa_lang.diagnosis.diagnosis",
    "Report": "ppa_lang.checks.check_tables",
    "Scores": "ppa_lang.scores.score_tables",
    "Repair": "ppa_lang.repairs.repair_tables",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LATE[name]), name)
