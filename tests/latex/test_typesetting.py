"""`ppa explain --format latex`, compiled by pdfLaTeX."""

import re
import subprocess
from pathlib import Path

import pytest

import ppa_lang as ppa
from ppa_lang.language.names import quote

PRINTABLE = "".join(chr(code) for code in (*range(0x21, 0x7F), *range(0xA1, 0x180), *range(0x391, 0x3CA)))
ODD = f"""
split age {{ "≥ 65", "≤ 64 – or “unknown”", "東京 😀", {quote(PRINTABLE)} }}
target "{"How far do you trust the people who live in your neighbourhood? " * 4}": numeric
target {"W" * 90}: probability
target both: probability of {"W" * 90} and age="≥ 65"
"""


def typeset(command, spec: str, options: str) -> str:
    """TeX's log."""
    assert command("explain", spec, "--format", "latex", "-o", "identities.tex").status == 0
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{amsmath}}"
    Path("paper.tex").write_text(preamble + r"\begin{document}Identities: \input{identities}\end{document}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True, timeout=120)
    log = Path("paper.log").read_text(errors="replace")
    assert done.returncode == 0, re.findall("^!.*", log, re.MULTILINE)
    return log


@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
@pytest.mark.parametrize("study", ["duel", "forecasts", "opinion", "tennis", "us_income"])
def test_the_examples_fit_the_page(study, options, command):
    assert "Overfull" not in typeset(command, str(ppa.example(study).spec), options)


@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
def test_any_name_compiles_and_fits(options, command):
    Path("s.ppa").write_text(ODD, encoding="utf-8")
    log = typeset(command, "s.ppa", options)
    assert "Overfull" not in log and "Missing character" not in log
