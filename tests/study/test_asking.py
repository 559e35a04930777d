"""Plans, replies, and asking a mock server."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from ppa_lang.study.asking.endpoint import Endpoint
from ppa_lang.study.asking.replies import UnreadableError, read_reply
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
KEY = "sk-made-up-0123456789"


def question(name):
    return next(each for each in ppa.plan(ppa.parse(EVERY_KIND)).questions if each.name == name)


@pytest.mark.parametrize("shares_by", ["level", "split"])
@pytest.mark.parametrize("structure", ["", "tree main: a > b > c", "lattice margins: a, b depth 1"])
def test_a_filled_plan_leaves_no_check_skipped(structure, shares_by):
    spec = ppa.parse(EVERY_KIND + structure)
    plan = ppa.plan(spec, shares_by=shares_by)
    report = ppa.check(spec, plan.dump([1 / len(each.keys) for each in plan.questions for _ in each.keys]))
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
        ("o", "[[0.3,0.700]]", [0.3, 0.7]),
        ("m", "[[40, 5]]", [40, 5]),
    ],
)
def test_replies_that_are_read(name, text, values):
    assert read_reply(text, "stop", question(name), "Answer like [[0.77]].") == approx(values)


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
        ("o", '{"low": 0.3}'),
        ("o", "[[0.9, 0.9]]"),
        ("m", "[[67,500]]"),
        ("m", "[[140, 5]]"),
        ("m", "[[40, -5]]"),
    ],
)
def test_replies_that_are_no_answer(name, text):
    with pytest.raises(UnreadableError):
        read_reply(text, "stop", question(name), "Answer like [[0.77]].")


@pytest.fixture
def server(monkeypatch):
    """`server.answer(request)` gives a status and a text; for 200, a reason for finishing may follow."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.requests.append(request | {"key": self.headers["Authorization"]})
            status, text, *finish = mock.answer(request)
            choice = {"message": {"content": text}, "finish_reason": finish[0] if finish else "stop"}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [choice]} if status == 200 else {"error": {"message": text}}).encode()
            )

        def log_message(self, *_):
            pass

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.answer = [], evenly
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def evenly(request):
    keys = re.findall(r'"(\w+)"', request["messages"][0]["content"])
    return 200, json.dumps(dict.fromkeys(keys, 0.25 if len(keys) == 1 else 0.5))


@pytest.fixture
def elicit(command, server):
    def run(*words):
        server.requests.clear()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        return command("elicit", "s.ppa", "--model", "m", "--base-url", url, "-o", "d.csv", *words, s_ppa=ONE_SPLIT)

    return run


def test_each_question_is_asked_once_and_only_under_its_own_settings(elicit, command, server):
    assert elicit("--samples", "2", "--dry-run").out.startswith("8 requests")
    assert not server.requests
    assert elicit("--samples", "2").status == 0
    assert [len(each["messages"]) for each in server.requests] == [1] * 8
    assert command("check", "s.ppa", "d.csv").status == 0
    for words, requests in [
        ((), 0),
        (("--samples", "3"), 4),
        (("--temperature", "0"), 4),
        (("--model", "n"), 4),
        (("--style", "persona"), 4),
    ]:
        elicit(*words)
        assert len(server.requests) == requests


def test_a_torn_log_loses_one_reply(elicit, server):
    elicit()
    log = Path("d.csv.replies.jsonl")
    log.write_bytes(log.read_bytes()[:-20])
    for requests in (1, 0):
        assert elicit().status == 0
        assert len(server.requests) == requests


def test_a_run_that_a_fault_stopped_goes_on_where_it_was(elicit, server):
    server.answer = lambda request: evenly(request) if len(server.requests) <= 2 else (503, "down")
    assert elicit("--concurrency", "1").status == 2
    server.answer = evenly
    assert elicit().status == 0
    assert len(server.requests) == 2


@pytest.mark.parametrize("status", [401, 404])
def test_a_bad_key_or_model_stops_at_once_and_the_key_is_written_nowhere(elicit, server, status):
    server.answer = lambda _: (status, f"no: {KEY}")
    done = elicit("--samples", "20")
    assert (done.status, [each["key"] for each in server.requests]) == (2, [f"Bearer {KEY}"])
    assert KEY not in done.out + done.err + "".join(each.read_text() for each in Path().iterdir())


def test_a_key_goes_to_another_party_only_by_name(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert Endpoint("m", "https://other.invalid/v1", None, {}, True)._key == ""
    assert Endpoint("m", "https://other.invalid/v1", "OPENAI_API_KEY", {}, True)._key == KEY


@pytest.mark.parametrize("reply", [("I would rather not.",), ("[[0.3]]", "length")])
def test_an_unreadable_reply_is_asked_again_then_left_unanswered(elicit, server, reply):
    server.answer = lambda request: (200, *reply) if "- a: y" in request["messages"][0]["content"] else evenly(request)
    done = elicit()
    assert (done.status, len(server.requests)) == (1, 6)
    assert "Left unanswered after 3 attempts: 1." in done.out
    assert pl.read_csv("d.csv")["value"].to_list() == [0.25, None, 0.25, 0.5, 0.5]


def test_rate_limits_are_retried_and_structured_output_is_optional(elicit, server):
    def answer(request):
        if len(server.requests) == 1:
            return 429, "slow down"
        return (400, "response_format is not supported") if "response_format" in request else evenly(request)

    server.answer = answer
    assert elicit().status == 0
    assert ["response_format" in each for each in server.requests] == [True] * 2 + [False] * 4


def test_other_files_are_not_taken_for_the_log_or_overwritten(elicit, server):
    assert "not a reply log" in elicit("--log", "s.ppa", "-o", "e.csv").err
    Path("d.csv").write_text("mine")
    assert (elicit().status, Path("d.csv").read_text(), server.requests) == (2, "mine", [])


def test_no_output_replaces_a_reply_log(elicit, command):
    elicit()
    assert "reply log" in command("plan", "s.ppa", "-o", "d.csv.replies.jsonl").err


def test_a_prompt_states_the_bounds_of_a_mean():
    assert "at least 1 and at most 5" in ppa.plan(ppa.parse("target m: numeric 1..5")).prompts["prompt"][0]
