"""Specs drafted from a bank of questions."""

import pytest

import ppa_lang as ppa

BANK = """id,question,options,kind
age,Their age is,under 40|40 or older,split
trust,"Do you trust ""them"", on the whole?",Not at all|A little|A lot,ordinal
voted,Did you vote?,,
"""


def prompts(command, bank):
    done = command("init", "--questions", "b.csv", b_csv=bank)
    assert done.status == 0, done.err
    return ppa.plan(ppa.parse(done.out)).prompts


def test_each_question_is_asked_in_its_own_words_in_each_subgroup(command):
    asked = prompts(command, BANK)
    assert dict(asked["kind"].value_counts().rows()) == {"ordinal": 3, "probability": 3, "shares": 1}
    line = asked.filter(target="trust").row(1, named=True)
    assert line["outcomes"] == ["Not at all", "A little", "A lot"]
    assert all(words in line["prompt"] for words in ('Do you trust "them", on the whole?', "Their age is under 40"))


@pytest.mark.parametrize(
    "bank",
    [
        "id,question,options\nq,Why?,\"['a, b', 'c']\"\n",
        'id,question,options\nq,Why?,"a, b\nc"\n',
        'ID,Question text,Option 1,Option 2,Option 3\nq,Why?,"a, b",c,\n',
        'id,question,option\nq,Why?,"a, b"\nq,Why?,c\n',
        'id,question,option\nq,Why?,"a, b"\n,,c\n',
        'id,question,A,B,answer\nq,Why?,"a, b",c,B\n',
        'id,question,response_options,answer\nq,Why?,"a, b|c",c\n',
        'id,question,option_code,option_label\nq,Why?,1,"a, b"\nq,Why?,2,c\n',
    ],
)
def test_options_are_read_as_people_lay_them_out(command, bank):
    assert prompts(command, bank).equals(prompts(command, 'id,question,options\nq,Why?,"a, b|c"\n'))


@pytest.mark.parametrize(
    ("bank", "message"),
    [
        ("id,options\nq,a|b\n", "needs a column `question`"),
        ('id,question,options\nq,Why?,"a, b"\n', "Put `|` between"),
        ("id,question\nq,Why?\nq,When?\n", "line 2 has the id `q` too"),
        ("question,kind\nWhy?,ordnal\n", "ordinal"),
    ],
)
def test_a_fault_of_a_bank_is_named(command, bank, message):
    assert message in command("init", "--questions", "b.csv", b_csv=bank).err


def test_two_questions_may_have_one_text(command):
    assert prompts(command, "question,options\nWhich?,a|b\nWhich?,c|d\n")["outcomes"].to_list() == [[*"ab"], [*"cd"]]
