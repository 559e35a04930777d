"""What a spec says of a file's columns. All figures are made up."""

import io
import itertools
import random
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import distances, values

SEX = "split sex { m, f }\ntarget t: probability\n"
STRIKE = """runs row
split strike { yes, no }
target t: probability
column "P(delay)": P(t) percent
column if_strike: P(t | strike=yes)
column otherwise: P(t | strike=no)
column p_strike: P(strike=yes)
"""


@pytest.fixture
def read(tmp_path):
    """The figures that were read, by target, subgroup and outcome."""

    def read(spec, content, **options):
        (path := tmp_path / "d.csv").write_text(content, encoding="utf-8")
        rows = ppa.repair(ppa.parse(spec), path, **options).estimates.drop_nulls("elicited")
        return values(rows.with_columns(value="elicited"))

    return read


def test_a_rows_conditions_combine_with_its_columns(read):
    spec = SEX + "split job { y, n }\ncolumn a: P(t | job=y)\ncolumn b: share(job=y) percent\ncolumn Gender: split sex"
    assert read(spec, "Gender,a,b\nm,0.3,40\n") == {("t", "sex=m & job=y", ""): 0.3, ("share", "sex=m", "job=y"): 0.4}


@pytest.mark.parametrize("seed", range(12))
def test_any_way_to_lay_a_table_out_gives_the_long_dumps_figures(seed, read):
    chance, splits = random.Random(seed), {"a": "xy", "b": "uvw", "c": "pq"}
    down = chance.sample(list(splits), chance.randint(0, 3))
    unit, everyone = chance.choice([1, 100]), chance.choice(["", "All", "Both kinds"])
    rows, columns = (
        [*itertools.product(*([(s, b) for b in ("", *splits[s])] for s in own))] for own in (down, splits.keys() - down)
    )
    spec = [*(f"split {name} {{ {', '.join(own)} }}" for name, own in splits.items()), "target t: probability"]
    spec += ['everyone "Both kinds"', *(f'column "the {name}": split {name}' for name in down)]
    for index, column in enumerate(columns):
        given = " & ".join(f"{split}={branch}" for split, branch in column if branch)
        spec.append(f"column c{index}: P(t{' | ' * bool(given)}{given}){' percent' * (unit > 1)}")
    lines, expected = [[*(f"the {name}" for name in down), *(f"c{n}" for n in range(len(columns)))]], {}
    for row in rows:
        figures = [chance.randint(1, 99) / 100 for _ in columns]
        lines.append([*(branch or everyone for _, branch in row), *(f"{each * unit:g}" for each in figures)])
        expected |= {frozenset(f"{s}={b}" for s, b in (*row, *own) if b): v for own, v in zip(columns, figures)}
    shares = pl.DataFrame([dict(zip(splits, cell), share=1 / 12) for cell in itertools.product(*splits.values())])
    found = read("\n".join(spec), "\n".join(map(",".join, lines)), shares=shares)
    of_target = {frozenset(filter(None, key[1].split(" & "))): v for key, v in found.items() if key[0] == "t"}
    assert of_target == approx(expected)


def test_a_tidy_table_in_its_own_words(read):
    spec = """split sex { m, f }
target vote: nominal { left as "The Left", right }
target pay: numeric
column Item: target
column Who: split sex
column Option: outcome
column Figure: value percent"""
    found = read(spec, "Item,Who,Option,Figure\nvote,m,The Left,40\nvote,m,right,60\npay,f,,2500\nshare,m,,50\n")
    assert found == {
        ("vote", "sex=m", "left"): 0.4,
        ("vote", "sex=m", "right"): 0.6,
        ("pay", "sex=f", "mean"): 2500,
        ("share", "", "sex=m"): 0.5,
    }


def test_a_column_may_hold_an_event_that_no_target_names(command):
    spec = "target a: probability\ntarget b: probability\ncolumn both: P(a and b)"
    assert command("check", "s.ppa", "d.csv", s_ppa=spec, d_csv="a,b,both\n0.1,0.5,0.4\n").status == 1
    assert command("check", "s.ppa", "d.csv", d_csv="a,b,both\n0.5,0.5,0.4\n").status == 0


BANDS = {
    "on one attribute": """attribute age: integer 16..
split two on age { "16-24": 16..24, "25+": else }
split three on age { "16-24": 16..24, "25-54": 25..54, "55+": else }""",
    "on none": 'split two { "16-24", "25+" }\nsplit three { "16-24", "25-54", "55+" }',
}


@pytest.mark.parametrize("splits", BANDS.values(), ids=BANDS)
@pytest.mark.parametrize(("oldest", "status"), [(300, 0), (400, 1)])
def test_one_column_holds_overlapping_bands(splits, oldest, status, command):
    spec = splits + '\ncolumn Age: split two, three\ncolumn n: count\neveryone "16+"'
    table = f"Age,n\n16+,1000\n16-24,200\n25+,800\n25-54,500\n55+,{oldest}\n"
    assert command("check", "s.ppa", "d.csv", s_ppa=spec, d_csv=table).status == status
    assert command("repair", "s.ppa", "d.csv", "-o", "r.csv").status == 0
    assert command("check", "s.ppa", "r.csv", "--tolerance", "1e-6").status == 0


def test_each_row_is_a_run_and_comes_back_in_its_own_units(command):
    table = "P(delay),if_strike,otherwise,p_strike\n70,30%,0.5,0.5\n70,30%,0.5,0.5\n40,30%,0.5,0.5\n"
    done = command("check", "s.ppa", "d.csv", "--format", "csv", s_ppa=STRIKE, d_csv=table)
    assert pl.read_csv(io.StringIO(done.out)).filter(status="violated")["row"].to_list() == [2, 3]
    assert command("repair", "s.ppa", "d.csv", "-o", "r.csv", "--decimals", "4").status == 0
    assert Path("r.csv").read_text().splitlines()[1::2] == ["50,40%,0.6,0.5", "40,30%,0.5,0.5"]
    assert command("repair", "s.ppa", "d.csv", "-o", "r.xlsx").status == 0
    assert command("check", "s.ppa", "r.xlsx", "--tolerance", "1e-6").status == 0
    assert command("repair", "s.ppa", "d.csv", "-o", "panel.csv", "--ignore", "row").status == 0
    assert pl.read_csv("panel.csv").height == 1


def test_a_sheet_in_percent_comes_back_in_percent(command):
    table = "sex,share,t\nAll,100,70\nm,50,30\nf,50,50\n"
    command("repair", "s.ppa", "d.csv", "--percent", "-o", "r.csv", s_ppa=SEX, d_csv=table)
    assert pl.read_csv("r.csv").rows() == [("All", 100, approx(50)), ("m", 50, approx(40)), ("f", 50, approx(60))]


def test_a_repaired_long_dump_is_not_divided_by_100_again(command):
    dump = "target,given,outcome,value\nt,,,70\nt,sex=m,,30\nt,sex=f,,50\nshare,,sex=m,50\n"
    command("repair", "s.ppa", "d.csv", "-o", "r.csv", s_ppa=SEX + "column value: value percent", d_csv=dump)
    for options in ({}, {"percent": True}):
        assert values(ppa.repair("s.ppa", "r.csv", **options).estimates)["t", "", ""] == approx(0.5)
    done = command("check", "s.ppa", "e.csv", e_csv="target,given,value\nt,,0.7\n")
    assert done.status == 2 and "no figure is above 1" in done.err


PIVOT = pd.DataFrame(
    [[5.0, 1.0, 0.7], [4.0, 1.0, 0.3], [6.0, 1.0, 0.5]],
    pd.Index(["All", "m", "f"], name="sex"),
    pd.MultiIndex.from_tuples([("pay", "mean"), ("pay", "std"), ("t", "mean")]),
)
PIVOT["share", ""] = [1, 0.5, 0.5]


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx", None])
def test_a_header_of_several_rows_as_pandas_writes_it(name, tmp_path):
    source = tmp_path / name if name else PIVOT
    if name:
        (PIVOT.to_csv if name.endswith("csv") else PIVOT.to_excel)(source)
    for spec in (SEX + "target pay: numeric", ppa.draft(source)):
        report = ppa.check(ppa.parse(spec), source)
        assert report.checks.filter(kind="split", status="violated")["target"].to_list() == ["t"]
        assert distances(report, "variance", "pay")["", "sex"] == approx(1 - 2**-0.5)


def test_a_joined_name_takes_any_separator_and_comes_back_in_its_rows(command):
    spec = SEX + 'column "Men rate": P(t | sex=m)\ncolumn Men_share: share(sex=m)\ncolumn "Women / rate": P(t | sex=f)'
    table = "A title\n\n,Men,,Women\nt,rate,share,rate\n0.7,0.3,0.5,0.5\n"
    assert command("repair", "s.ppa", "d.csv", "-o", "r.csv", "--decimals", "3", s_ppa=spec, d_csv=table).status == 0
    assert Path("r.csv").read_text() == ",Men,,Women\nt,rate,share,rate\n0.5,0.4,0.5,0.6\n"


@pytest.mark.parametrize(
    ("spec", "table", "says"),
    [
        (SEX + "column Gendre: split sex", "Gender,t\nm,0.3\n", "`Gendre`, which is not there. Did you mean `Gender`"),
        (SEX, "sex,t\nBoth,0.3\n", 'If it stands for everyone, add `everyone "Both"` to the spec'),
        (SEX, "sex,p\nm,0.3\n", '`column "p": P(t)`'),
        (SEX, "t\n0.3\n0.4\n", "add `runs row`"),
        (SEX, "sex,share,t\nAll,0.5,0.3\n", "it is everyone's share"),
        (SEX + "target d: nominal { p, q }", "sex,d\nm,0.3\n", "a column for each, such as `d.p`"),
        (SEX + "target d: nominal { low, high }", "sex,d.lwo\nm,0.3\n", "names no figure of `d`. Did you mean `low`"),
        (
            SEX + "split job { y, n }",
            "sex,job,t\nAll,All,0.4\nm,All,0.3\n,y,0.2\n,n,0.4\n",
            "d.csv:4: the blank in `sex` could mean everyone, or `m`",
        ),
    ],
)
def test_a_message_speaks_of_the_sheet(spec, table, says, command):
    done = command("check", "s.ppa", "d.csv", s_ppa=spec, d_csv=table)
    assert done.status == 2 and says in done.err and "`given`" not in done.err and "`outcome`" not in done.err


def test_invalid_rows_are_grouped_by_cause(command):
    rows = [f"{n},t,,{2 + n % 90}" for n in range(700)] + ["0,u,,0.5"]
    done = command("check", "s.ppa", "d.csv", s_ppa=SEX, d_csv="\n".join(["model,target,given,value", *rows]))
    assert done.err.splitlines() == [
        "error: 701 invalid rows. Mend them, or go on without them with --skip-invalid.",
        "d.csv:2: `2` is outside [0, 1]. If it is a percentage, add a % sign or use --percent.",
        "  d.csv:3: `3` is outside [0, 1].",
        "  d.csv:4: `4` is outside [0, 1].",
        "  ... and 697 more rows like these",
        "d.csv:702: `u` is not a target of the spec. Use `share`, `count` or `t`.",
    ]


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        ("column a: t", "does not say what a column holds"),
        ("column a: split sexx", "Did you mean `sex`"),
        ("column a: P(t)\ncolumn b: P(t)", "the column `a` already holds this"),
        ("column a: P(t)\ncolumn A: count", "already described"),
        ("column a: count percent", "only probabilities and shares"),
        ("column a: sd(t)", "this is not a figure of `t`"),
    ],
)
def test_mistakes_in_the_statements(lines, says):
    with pytest.raises(ppa.SpecError, match=says):
        ppa.parse(SEX + lines)


def test_the_new_words_are_still_names():
    spec = ppa.parse('split column {\n  everyone\n  percent as "x"\n  column\n}\ntarget everyone: probability')
    assert [each.name for each in spec.splits["column"].branches] == ["everyone", "percent", "column"]
    assert ppa.format_spec("column a:P( t|s = x )percent\n") == "column a: P(t | s=x) percent\n"
