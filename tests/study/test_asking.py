"""Plans, and the reading of replies."""

import json

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import ONE_SPLIT, TWO_SPLITS

EVERY_KIND = """
attribute age: integer 0..99
split a on age { young: < 30, old: else }
split b { y, n }
split c within b=y { p, q, r }
target t: probability
target o: ordinal { low, high }
target m: numeric 0..100
target e: probability each { x, z } within b=y
"""


def figures(name, text):
    line = next(each for each in ppa.plan(ppa.parse(EVERY_KIND)).prompts.to_dicts() if each["target"] == name)
    return [*ppa.parse_reply(text, line | {"prompt": "Answer like [[0.77]]."}).values()]


@pytest.mark.parametrize("shares_by", ["level", "split"])
@pytest.mark.parametrize("structure", ["", "tree main: a > b > c", "lattice margins: a, b depth 1"])
def test_a_filled_plan_leaves_no_check_skipped(structure, shares_by):
    spec = ppa.parse(EVERY_KIND + structure)
    plan = ppa.plan(spec, shares_by=shares_by)
    evenly = [1 / len(outcomes) for outcomes in plan.prompts["outcomes"] for _ in outcomes]
    report = ppa.check(spec, plan.blank.with_columns(value=pl.Series(evenly)))
    assert "skipped" not in report.checks["status"].to_list()
    assert "split" in report.checks["kind"]


def test_a_lattice_is_asked_in_both_orders():
    prompts = ppa.plan(ppa.parse(TWO_SPLITS)).prompts
    assert prompts["target"].value_counts(sort=True).rows() == [("t", 13), ("share", 3)]
    assert {"a=y & b=n", "b=n & a=y"} <= {*prompts["given"]}
    assert prompts["prompt"].is_unique().all()


def test_styles_differ_and_a_wording_is_not_a_template():
    spec = ppa.parse('split a { y as "{{ 6 * 7 }}", n }\ntarget t: probability')
    prompts = {
        ppa.plan(spec, style=each).prompts["prompt"][1] for each in ("third-person", "persona", "micro-to-macro")
    }
    assert len(prompts) == 3
    assert all("{{ 6 * 7 }}" in each for each in prompts)


def test_a_template_replaces_the_prompts_and_its_faults_are_named(command):
    done = command("plan", "s.ppa", "--template", "p.j2", s_ppa=ONE_SPLIT, p_j2="{{ kind }}: {{ conditions | join }}")
    assert json.loads(done.out.splitlines()[1])["prompt"] == "probability: a: y"
    assert "'kinds' is undefined" in command("plan", "s.ppa", "--template", "p.j2", p_j2="{{ kinds }}").err


def test_a_blank_dump_never_replaces_a_filled_one(command):
    assert command("plan", "s.ppa", "--blank", "-o", "d.csv", s_ppa=ONE_SPLIT).status == 0
    pl.read_csv("d.csv").with_columns(value=0.5).write_csv("d.csv")
    assert command("plan", "s.ppa", "--blank", "-o", "d.csv").status == 2
    assert command("check", "s.ppa", "d.csv").status == 0


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("t", "Of those over 40, about [[0.35]].", [0.35]),
        ("t", "[[1/3]]", [1 / 3]),
        ("t", "[[ 1e-3 ]]", [0.001]),
        ("t", "[[20%]], so [[0.2]]", [0.2]),
        ("t", '```json\n{"reasoning": "say [[0.1]]", "probability": "20 %"}\n```', [0.2]),
        ("t", "<think>[[0.9]]?</think>[[0.1]]", [0.1]),
        ("t", "You wrote [[0.77]]. I say [[0.6]]", [0.6]),
        ("o", '{"high": 0.7, "low": 0.3}', [0.3, 0.7]),
        ("t", "<thought>[[0.9]]</thought>[[0.1]]", [0.1]),
        ("o", '{"high": 0.7, "low": 0.3, "confidence": 0.2}', [0.3, 0.7]),
        ("o", "[[0.3,0.700]]", [0.3, 0.7]),
        ("m", "[[40, 5]]", [40, 5]),
    ],
)
def test_replies_that_are_read(name, text, values):
    assert figures(name, text) == approx(values)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("t", text) for text in ["I cannot say.", "0.4", "[[0.3-0.4]]", "[[0.3]] to [[0.4]]", "[[0,35]]", "[[35]]"]),
        *(("t", text) for text in ["[[0.77]]", "[[1/0]]", "[[nan]]", "[[<0.1]]", "[[0.3", '{"probability": 0.3']),
        *(
            ("t", f'{{"probability": {text}}}')
            for text in ["true", "null", "NaN", "[0.3, 0.4]", '0.3, "probability": 0.4']
        ),
        ("t", "<think>maybe [[0.9]] but"),
        ("t", "[THINK]Maybe [[0.9]]? No.[/THINK]I cannot say."),
        ("t", "<|channel|>analysis<|message|>[[0.9]]<|channel|>final<|message|>I cannot say."),
        ("t", "See [[1]](a link). I cannot say."),
        ("o", '{"low": 0.3, "high": 0.5, "other": 0.2}'),
        ("o", '{"low": 0.3}'),
        ("o", "[[0.9, 0.9]]"),
        ("m", "[[67,500]]"),
        ("m", "[[140, 5]]"),
        ("m", "[[40, -5]]"),
    ],
)
def test_replies_that_are_no_answer(name, text):
    with pytest.raises(ppa.ReplyError):
        figures(name, text)


def test_a_prompt_states_the_bounds_of_a_mean():
    assert "at least 1 and at most 5" in ppa.plan(ppa.parse("target m: numeric 1..5")).prompts["prompt"][0]


def test_an_id_depends_on_the_question_and_its_run_alone():
    def ids(spec, **asking):
        lines = ppa.plan(ppa.parse(spec), **asking).prompts.to_dicts()
        return {(line["run"]["c"], line["target"], line["given"]): line["id"] for line in lines}

    few = ids(ONE_SPLIT, run={"c": "FR"})
    many = ids("target first: probability\n" + ONE_SPLIT, run={"c": ["ES", "FR"]}, style="persona")
    assert few.items() <= many.items()
    assert len({*many.values()}) == len(many) == 14
