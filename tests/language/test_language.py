import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ppa_lang as ppa
from ppa_lang.language.parser import build_parser

TARGET = "\ntarget t: probability"
AGE = "attribute age: integer 0..99\n"
RULED = "split a { y, n }\ntarget t: probability\n"
X = "attribute x: real\n"


def errors(text):
    with pytest.raises(ppa.SpecError) as raised:
        ppa.parse(text)
    return raised.value.diagnostics


def test_the_grammar_has_no_conflicts():
    assert build_parser(strict=True).options.strict


@pytest.mark.parametrize(
    ("one", "other"),
    [
        # Layout
        ("split a { y, n }", "split a {\n  y # yes\n\n  n,\n}"),
        ("split a { y, n }", '\ufeffsplit\t"a"\r\n{ "y"\r\n, n }\r\n'),
        ('split a { y as "x", n }', 'split a {\ny\n  as "x"\nn }'),
        ("split a { y, n }\nsplit b { y, n }", "lattice all: a,\n b\nsplit b { y, n }\nsplit a { y, n }"),
        ("tolerance 0.02", "tolerance 2%"),
        # Sets of values
        (AGE + "split g on age { a: 0..30, b: 31..99 }", AGE + "split g on age { a: < 31, b: else }"),
        (AGE + "split g on age { a: ..30, b: 31.. }", AGE + "split g on age { a: [0, 31), b: (30, 200] }"),
        (AGE + "split g on age { a: 0 | 1 | 2, b: else }", AGE + "split g on age { a: <= 2.5, b: > 2.5 }"),
        (X + "split g on x { a: < 25_000, b: else }", X + "split g on x { a: else, b: >= 2.5e4 }"),
        (
            "attribute c: { 1, 2, 3 }\nsplit g on c { a: 1..2, b: 3 }",
            "attribute c: { 1, 2, 3 }\nsplit g on c { a: 1 | 2, b: else }",
        ),
        ("attribute c: { r, g }\nsplit s on c", "attribute c: { r, g }\nsplit s on c { r: r, g: g }"),
        ("target o: ordinal 1..3", "target o: ordinal { 1, 2, 3 }"),
        ("attribute n: integer >= 0", "attribute n: integer 0.."),
    ],
)
def test_spellings_that_mean_the_same(one, other):
    assert ppa.parse(one + TARGET) == ppa.parse(other + TARGET)


def test_every_clause_is_kept():
    spec = ppa.parse(
        """
        population "adults"
        runs model, "the country"
        weight from W
        attribute pay: real 0..1e6 or missing from PAY default 0
        attribute status: { married, widowed, "missing" }
        split work { employed, idle }
        split shift within work=employed { day, night }
        split late within shift=night { "before 2", 3 }
        target wed: probability of status in married | widowed
        target mean_pay: numeric of pay scale 10 within shift=day as "pay" with tolerance 5%
        lattice l: work, shift depth 1
        """
    )
    assert (spec.population, spec.runs, spec.weight) == ("adults", ("model", "the country"), "W")
    assert (spec.attributes["pay"].column, spec.attributes["pay"].default) == ("PAY", "0")
    assert spec.splits["late"].within == (("work", "employed"), ("shift", "night"))
    assert [branch.name for branch in spec.splits["late"].branches] == ["before 2", "3"]
    pay = spec.targets["mean_pay"]
    assert (pay.bounds, pay.scale, pay.wording, pay.tolerance) == ((0, 1e6), 10, "pay", 0.05)
    assert spec.structures[0].depth == 1
    assert [each.message for each in spec.warnings] == ["nothing uses the split `late`"]


@pytest.mark.parametrize(
    "word", ["weight", "scale", "tree", "split", "target", "as", "on", "of", "depth", "within", "or", "real"]
)
def test_words_of_the_language_are_usable_as_names(word):
    spec = ppa.parse(
        f"attribute {word}: {{ {word}, z }}\nsplit {word} on {word} {{\n{word}: {word}\nz: else\n}}\n"
        f"target {word}: nominal {{\nz\n{word}\n}} within {word}={word}\nlattice {word}: {word} depth 1"
    )
    assert spec.targets[word].entries == ("z", word)


def test_an_integer_range_bounds_a_mean():
    assert ppa.parse(AGE + "target m: numeric of age").targets["m"].bounds == (0, 99)
    assert ppa.parse("target m: numeric >= 0").targets["m"].bounds == (0, math.inf)


MISTAKES = [
    ("target t = probability", "E101", "=", "Write `:`"),
    ("spilt a { y, n }", "E101", "spilt", "`split`"),
    ("target t: probablity", "E101", "probablity", "`probability`"),
    (AGE + "split g on age { a: 18-29, b: else }", "E101", "18-29", "`18..29`"),
    ("population “adults”", "E101", "“", "curly"),
    ("split a { y, n" + TARGET, "E102", "{", "`}`"),
    ('target t: probability as "x', "E102", '"', "closing quote"),
    ("target t: ordinal { strongly agree, neutral }", "E103", "strongly agree", '"strongly agree"'),
    ("split a { 18-34, 35-64 }", "E103", "18-34", '"18-34"'),
    ("split a { 65+, b }", "E103", "65+", '"65+"'),
    ("split a { 1.5, b }", "E103", "1.5", '"1.5"'),
    (X + "split g on x { a: < 25,000, b: else }", "E104", "25,000", "25_000"),
    ("target t: nominal { 1,500, 2,500 }", "E104", "1,500", "1_500"),
    ("split work { y, n }\ntree t: wrok", "E201", "wrok", "`work`"),
    ("split a { yes, no }\nsplit b within a=yess { y, n }", "E201", "yess", "`yes`"),
    ("split a { y, y }", "E202", "y", "twice"),
    ("split a { y, n }\nsplit a { u, v }", "E202", "a", "line 1"),
    ("target share: probability", "E203", "share", "another name"),
    ("runs value" + TARGET, "E203", "value", "another column"),
    ("split a within b=y { y, n }\nsplit b within a=y { y, n }", "E204", "a", "itself"),
    (AGE + "split g on age { a: 0..68, b: 70.. }", "E301", "g", "no branch takes age 69"),
    (X + "split g on x { a: < 1, b: > 1 }", "E301", "g", "takes x 1"),
    (X + "split g on x { a: <= 1, b: >= 2 }", "E301", "g", "takes x 1.5"),
    ("attribute x: real or missing\ntarget t: ordinal of x { a: < 1, b: >= 1 }", "E301", "t", "takes x missing"),
    ("attribute c: { r, g, b }\nsplit s on c { a: r, z: b }", "E301", "s", "takes c g"),
    (X + "split g on x { a: <= 42.5, b: >= 42.5 }", "E302", ">= 42.5", "both take x 42.5"),
    (AGE + "split g on age { a: 0..99, b: else }", "E303", "b", "no value is left"),
    (AGE + "split g on age { a: 30..10, b: else }", "E303", "30..10", "lower end first"),
    (AGE + "split g on age { a: missing, b: else }", "E304", "missing", "`or missing`"),
    (AGE + "split g on age { a: 100.., b: else }", "E304", "100..", "no value"),
    ("attribute n: integer 1..9 default 0" + TARGET, "E304", "0", "no value"),
    ("split a { y }", "E305", "a", "more than one"),
    ("split a { y: 1, n: 2 }", "E306", "1", "`on ATTRIBUTE`"),
    (X + "split g on x", "E306", "g", "Add a list"),
    ("tolerance 2" + TARGET, "E307", "2", "`2%`"),
    ("split a { y, n }\nlattice l: a depth 0", "E307", "0", "at least 1"),
    (X + "target t: probability of x > 1e999999", "E307", "1e999999", "too long"),
    ("split a { y, n }\ntarget t: probability within a=y & a=n", "E308", "a=y & a=n", "nobody"),
    (RULED + "require P(t) * P(t | a=y) >= 0.1", "E309", "P(t) * P(t | a=y)", "not linear"),
    (RULED + "require P(t) / P(t | a=y) >= 2", "E309", "P(t) / P(t | a=y)", "both sides"),
    (RULED + "require mean(t) >= 2", "E306", "mean(t)", "P(t | split=branch)"),
    (RULED + "require P(t) >= 1.5", "E310", "P(t) >= 1.5", "no population"),
    ("# nothing\n", "E401", "", "Start with"),
    ("target t: ordinal 1..1_000_000_000", "E402", "t", "at most"),
    ("".join(f"split s{n} {{ y, n }}\n" for n in range(30)), "E402", "s29", "depth"),
]


@pytest.mark.parametrize(("text", "code", "marked", "says"), MISTAKES, ids=lambda each: each[:40])
def test_a_mistake_is_marked_and_explained(text, code, marked, says):
    (found,) = errors(text)
    assert (found.code, text[found.span.start : found.span.end]) == (code, marked)
    assert says in str(found)


def test_one_run_reports_every_error_and_no_echo_of_one():
    found = errors(AGE + "split a { y n }\nsplit g on age { a: 0..5, b: 7.. }\ntarget t: prob\ntree m: a > g > h")
    assert [(each.line, each.code) for each in found] == [(2, "E103"), (3, "E301"), (4, "E101"), (5, "E201")]


def test_the_caret_stands_under_the_mistake():
    assert str(errors("split 東京 {\ty, y }")[0]).splitlines()[1:3] == [
        "  1 | split 東京 {  y, y }",
        "    |                  ^",
    ]


def test_within_cannot_nest_without_end():
    chain = "".join(f"split s{n + 1} within s{n}=y {{ y, n }}\n" for n in reversed(range(2000)))
    assert "E402" in {found.code for found in errors(chain + "split s0 { y, n }")}


PIECES = (
    """
    split target attribute tree lattice runs tolerance population weight a b on of in within as with else missing or
    integer real probability ordinal numeric scale depth from default { } [ ] ( ) , : = & | > <= .. % 0 1 -2.5 "x" " # é
""".split()
    + ["\n", "\n", "\x1b"]
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map(" ".join) | st.text(max_size=30))
def test_any_text_gives_a_spec_or_diagnostics_in_plain_words(text):
    try:
        shown = "\n".join(map(str, ppa.parse(text).warnings))
    except ppa.SpecError as error:
        shown = str(error)
    assert not any(word in shown and word not in text for word in ("WORD", "_NL", "$END", "LBRACE", "STRAY", "Token"))
    assert "\x1b" not in shown
