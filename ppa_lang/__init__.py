"""Compiler, checker and repair tool for probability estimates of a population and its subgroups."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ppa_lang.api import bounds, check, diagnose, draft, lint, load, parse, repair
from ppa_lang.errors import DumpError, FileError, LimitError, OptionError, PpaError
from ppa_lang.language.diagnostics import Diagnostic, SpecError
from ppa_lang.language.spec import Spec

if TYPE_CHECKING:
    from ppa_lang.checks.report import Report
    from ppa_lang.diagnosis.bounds import Bounds
    from ppa_lang.diagnosis.diagnosis import Diagnosis
    from ppa_lang.repairs.result import Repair

__all__ = [
    "Bounds",
    "Diagnosis",
    "Diagnostic",
    "DumpError",
    "FileError",
    "LimitError",
    "OptionError",
    "PpaError",
    "Repair",
    "Report",
    "Spec",
    "SpecError",
    "bounds",
    "check",
    "diagnose",
    "draft",
    "lint",
    "load",
    "parse",
    "repair",
]

# Python started in a clone imports this package from there, where the grammar and the examples lie beside it.
if os.path.exists(os.path.join(_clone := os.path.dirname(__path__[0]), "grammars", "ppa.lark")):
    __path__.append(_clone)

# These need Polars and numpy, which linting a spec should not wait for.
_LATE = {
    "Bounds": "ppa_lang.diagnosis.bounds",
    "Diagnosis": "ppa_lang.diagnosis.diagnosis",
    "Report": "ppa_lang.checks.report",
    "Repair": "ppa_lang.repairs.result",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LATE[name]), name)
