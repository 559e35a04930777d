"""Replies that come from a batch or another harness."""

import json
from pathlib import Path

import polars as pl
import pytest
from mock_server import evenly, failed

from support import ONE_SPLIT


def jsonl(records):
    return "".join(f"{json.dumps(each)}\n" for each in records)


@pytest.fixture
def plan(command):
    return lambda *words: [*map(json.loads, command("plan", "s.ppa", *words, s_ppa=ONE_SPLIT).out.splitlines())]


@pytest.fixture
def ingest(command):
    def run(records, *words):
        return command("ingest", "s.ppa", "r.jsonl", "--model", "m", "-o", "d.csv", *words, r_jsonl=jsonl(records))

    return run


def output_of(line, response=None):
    status, body = response or evenly(line["body"])
    return {"custom_id": line["custom_id"], "response": {"status_code": status, "body": body}, "error": None}


def test_a_batch_fills_the_log_that_elicit_reads(plan, ingest, command, server):
    lines = plan("--batch", "--model", "m")
    replies = [output_of(lines[0], failed(500, "down")), *map(output_of, lines[1:])][::-1]
    for _ in range(2):
        assert ingest(replies).status == 1
    assert len(Path("d.csv.replies.jsonl").read_text().splitlines()) == 3
    assert plan("--batch", "--model", "m", "--log", "d.csv.replies.jsonl") == lines[:1]
    assert command("elicit", "s.ppa", "--model", "m", "-o", "d.csv").status == 0
    assert [{**each, "key": 0} for each in server.requests] == [{**lines[0]["body"], "key": 0}]
    assert pl.read_csv("d.csv")["value"].to_list() == [0.25, 0.25, 0.25, 0.5, 0.5]


def test_a_batch_of_other_settings_is_refused_whole(plan, ingest):
    replies = [*map(output_of, plan("--batch", "--model", "m")[:2] + plan("--batch", "--model", "n"))]
    assert "r.jsonl:3: this reply is to another model" in ingest(replies).err
    assert not Path("d.csv.replies.jsonl").exists()


def test_a_harness_s_repeats_are_samples(plan, ingest):
    texts = {"t": ["[[0.2]]", {"probability": 0.4}], "share": ["[[0.3, 0.7]]", "No."]}
    done = ingest(line | {"reply": texts[line["target"]][n]} for line in plan() for n in range(2))
    assert done.status == 1
    assert pl.read_csv("d.csv")["value"].to_list() == [0.2, 0.2, 0.2, 0.3, 0.7, 0.4, 0.4, 0.4, None, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "abc"}, "no question has the id"),
        ({"prompt": "Another"}, "another prompt"),
        ({"model": "n"}, "one that --model names"),
        ({"sample": 0}, "a whole number from 1"),
    ],
)
def test_a_reply_that_does_not_fit_is_named(plan, ingest, change, message):
    assert message in ingest([plan()[0] | {"reply": "[[0.2]]"} | change]).err


def test_a_command_that_fails_with_no_new_answer_leaves_the_dump(command, server):
    assert command("elicit", "s.ppa", "--model", "m", "--samples", "3", "-o", "d.csv", s_ppa=ONE_SPLIT).status == 0
    before = Path("d.csv").read_bytes()
    done = command("ingest", "s.ppa", "absent.jsonl", "--model", "m", "-o", "d.csv")
    assert (done.status, done.out, Path("d.csv").read_bytes()) == (2, "", before)
