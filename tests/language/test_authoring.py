"""The catalogue of codes, the formatter and `explain`."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ppa_lang as ppa
from ppa_lang.api.specs import analyse
from ppa_lang.language.catalogue import catalogue
from ppa_lang.language.codes import Code
from ppa_lang.language.parser import keywords, lex
from support import ONE_SPLIT, TWO_SPLITS

ROOT = Path(__file__).parents[2]
AGE = "attribute age: integer 0..99\n"
UNUSED = "attribute x: real"


def codes(text):
    return [each.code for each in analyse(text, "s.ppa")[1]]


@pytest.mark.parametrize("code", Code, ids=lambda code: code.value)
def test_the_examples_of_a_code(code, command):
    entry = catalogue()[code]
    assert (codes(entry.bad), codes(entry.good)) == ([code.value], [])
    assert entry.why in command("rule", code.value.lower()).out


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("target t = probability", "Write `:`"),
        ("split a { y, n", "Put `}`"),
        (AGE + "split g on age { a: 18-29, b: else }", "`18..29`"),
        (AGE + "split g on age { a: 65+, b: else }", "`65..`"),
        (AGE + "split g on age { a: 18 to 29, b: else }", "`18..29`"),
        (AGE + "split g on age { a = 0..29, b = else }", "Write `:`"),
        (AGE + "split g on age { a: 1 or 2, b: else }", "Write `|`"),
        (AGE + "split g by age { a: < 2, b: else }", "Write `on`"),
        (AGE + "split g on age { a: ≥ 18, b: else }", "Write `>=`"),
        (AGE + "split g on age { a: < 25,000, b: else }", "`25_000`"),
        ("target u: probability within a=y and b=n", "Write `&`"),
        ("target u: probability within a==y", "Write `=`"),
        ("target u: probability where a=y", "Write `within`"),
        ("atribute age: integer", "`attribute`"),
        ("attribute age: int", "Write `integer`"),
        ("target u: categorical { a, b }", "Write `nominal`"),
        ("split a (y, n)", "Write `{`"),
        ("split a { y; n }", "Write `,`"),
        ("split age group { y, n }", '"age group"'),
        ("population 'adults'", 'Write `"`'),
        ("population adults in Canada", '"adults in Canada"'),
        ("tree main: a, b", "Write `>`"),
        ("// a comment", "`#`"),
        (AGE + "split g on age { a: 0...30, b: else }", "`..30`"),
        (AGE + "split g on age { a: age < 30, b: else }", "Leave out `age`"),
        (AGE + "split g on age { a: >= 18 & < 30, b: else }", "`[18, 30)`"),
        (AGE + "split g on age { a: < 25k, b: else }", "`25_000`"),
        ('target u: probability as "x" within a=y', "in this order"),
        ("target u: probability within a!=y", "no `!=`"),
        ("split s: a, b", "in braces"),
        ("tolerance 0,05", "`0.05`"),
        ("tree m: a -> b", "Write `>`"),
        ("split a { y, n }\ntarget t: probability\nrequire t >= 0.2", "`P(t)`"),
    ],
)
def test_the_first_message_says_what_to_type(text, advice):
    assert advice in analyse(text, "s.ppa")[1][0].help


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"{UNUSED}  # ppa: ignore W103", []),
        (f"# ppa: ignore W108, w103 as `suggest` needs it\n{UNUSED}\nattribute z: real", ["W103"]),
        (f"{UNUSED}  # ppa: ignore W104", ["W103"]),
        ("split c {  # ppa: ignore W107\n  y\n  Y\n}", []),
        ("split c { y,\n  Y }  # ppa: ignore W107", []),
        ("split c { y }  # ppa: ignore E305", ["E305", "W111"]),
        (f'{UNUSED} from "# ppa: ignore W103"', ["W103"]),
        (
            AGE + "split g on age { a: < 9, b: 9..19, c: else }\nsplit h on age { y: < 9, n: else }\ntree m: a > g > h",
            ["W105"],
        ),
        ("split b within a=y { y, n }\nlattice l: a, b depth 1", ["W105"]),
        ("split b within a=y { y, n }\ntarget u: probability within a=y\nlattice l: b", []),
        (AGE + "target u: ordinal of age { high: > 60, mid: else, low: < 30 }", []),
        (AGE + "target u: ordinal of age { ends: < 30 | > 60, mid: else }", ["W106"]),
    ],
)
def test_warnings_and_their_silencing(text, wanted):
    assert codes(f"{ONE_SPLIT}\n{text}") == wanted


def test_lint_for_ci(command):
    assert command("lint", "s.ppa", s_ppa=f"{UNUSED}\n{ONE_SPLIT}").status == 0
    done = command("lint", "s.ppa", "--strict", "--format", "json")
    (found,) = json.loads(done.out)["diagnostics"]
    assert (done.status, found["code"], found["line"], found["column"], found["end_column"]) == (1, "W103", 1, 11, 12)
    assert command("lint", "s.ppa", "--format", "github").out.startswith(
        "::warning file=s.ppa,line=1,col=11,title=W103::"
    )


MESSY = (
    "# top\n\n\nsplit  a{y,n,}#one\nsplit b {\n # two\n y # three\n n }\n\n\ntarget t:probability within a = "
    "y\nrequire -P( t|b = y ) -0.1<=5 %"
)
TIDY = (
    "# top\n\nsplit a { y, n }  #one\nsplit b {\n  # two\n  y  # three\n  n\n}\n\ntarget t: probability within "
    "a=y\nrequire -P(t | b=y) - 0.1 <= 5%\n"
)


def test_fmt(command):
    assert command("fmt", "--check", "s.ppa", s_ppa=MESSY).status == 1
    assert "+split a { y, n }  #one" in command("fmt", "--diff", "s.ppa").out
    assert Path("s.ppa").read_text() == MESSY
    assert [command("fmt", *words, "s.ppa").status for words in ((), ("--check",))] == [0, 0]
    assert Path("s.ppa").read_text() == command("fmt", "-", stdin=MESSY).out == TIDY
    assert (command("fmt", "s.ppa", s_ppa="split  a {").status, Path("s.ppa").read_text()) == (2, "split  a {")


EVERYTHING = """attribute x: real [0, 9] or missing from X default 1
attribute c: { r, "g # h", 1, 500 }
split a on x { y: 0 .. .5 | (0.5, 3) | missing as "low", n: else }
split tree on c within a=y
outcomes o { as, split as "s", 3 }
target t: probability of c = r with tolerance 5%
target u: ordinal o excluding { z } within a=n as "u"
target v: ordinal of x { l: < 2, h: 2.. | missing }
lattice l: a, tree depth 2"""
GAPS = [" ", "   ", "\t", "\n", "\n\n\n", " # note\n", "\n# own line\n", "\n\n  #apart \n\n"]


@st.composite
def layouts(draw):
    """The same tokens, with other gaps wherever a line may break."""
    text = ""
    for token in lex(EVERYTHING):
        free = token in ("{", ",", "|", ":", "\n")
        text += (
            draw(st.sampled_from(GAPS if token == "}" else [""]))
            + token
            + draw(st.sampled_from(GAPS if free else GAPS[:3]))
        )
    return text


@settings(max_examples=100)
@given(layouts())
def test_formatting_keeps_the_meaning_and_the_comments_and_settles(text):
    tidy = ppa.format_spec(text)
    assert ppa.parse(tidy) == ppa.parse(EVERYTHING)
    assert re.findall("note|own line|apart", tidy) == re.findall("note|own line|apart", text)
    assert ppa.format_spec(tidy) == tidy


def test_explain_counts_what_check_makes(command):
    text = TWO_SPLITS + "\ntarget m: numeric\ntarget e: probability each { p, q } within a=y"
    plan = ppa.plan(spec := ppa.parse(text))
    made = Counter(ppa.check(spec, plan.blank.with_columns(value=0.5)).checks["kind"])
    shown = command("explain", "s.ppa", s_ppa=text).out
    kinds = ("split", "order", "variance", "contraction")
    assert {kind: int(count) for kind, count in re.findall(r"(\w+) checks +(\d+)", shown)} == {
        kind: made[kind] for kind in kinds
    }
    assert "P(t) = share(a=y) × P(t | a=y) + share(a=n) × P(t | a=n)" in shown


def test_exports_keep_names_as_text(command):
    def explained(kind):
        return command(
            "explain", "s.ppa", "--format", kind, s_ppa='split a { "\\"]<b>_%", n }\ntarget t: probability'
        ).out

    assert json.loads(explained("json"))["identities"] == [{"parent": 0, "split": "a", "children": [1, 2]}]
    assert "<b>" not in explained("mermaid")
    assert '\\"]<b>' in explained("dot")
    assert r"\_\%" in explained("latex")


def test_the_editor_grammar_knows_every_keyword():
    patterns = json.loads((ROOT / "editors/vscode/ppa.tmLanguage.json").read_text())["patterns"]
    assert [word for word in keywords() if not any(re.fullmatch(each["match"], word) for each in patterns)] == []
