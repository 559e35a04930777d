"""Asking a mock server that misbehaves as providers do."""

import json
import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from mock_server import evenly, failed, lettered, prompt_of, said
from pytest import approx

import ppa_lang as ppa
from ppa_lang.study.asking.caller import Pace
from ppa_lang.study.asking.endpoint import Endpoint
from ppa_lang.study.asking.log import locked_log
from support import ONE_SPLIT

LOG = Path("d.csv.replies.jsonl")
ALL, ALL_BUT_ONE = [0.25, 0.25, 0.25, 0.5, 0.5], [0.25, None, 0.25, 0.5, 0.5]


@pytest.fixture
def elicit(command, server):
    def run(*words, model="m", spec=ONE_SPLIT, **files):
        server.requests.clear()
        return command("elicit", "s.ppa", "--model", model, "-o", "d.csv", *words, s_ppa=spec, **files)

    return run


def values():
    return pl.read_csv("d.csv")["value"].to_list()


def one_question_gets(response):
    return lambda request: response if "- a: y" in prompt_of(request) else evenly(request)


def first_gets(server, *responses):
    server.answer = lambda request: [*responses, evenly(request)][min(len(server.requests) - 1, len(responses))]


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
        (("--system", "Be brief."), 4),
        (("--rpm", "6000", "--timeout", "9", "--price", "1,1"), 0),
    ]:
        elicit(*words)
        assert len(server.requests) == requests


def test_settings_reach_the_server(elicit, server):
    elicit("--system", "@p.txt", "--reasoning-effort", "low", "--extra-body", '{"seed": 7}', p_txt="Be brief.\n")
    request = server.requests[0]
    assert request["messages"][0] == {"role": "system", "content": "Be brief."}
    assert (request["reasoning_effort"], request["seed"]) == ("low", 7)


def test_a_torn_log_loses_one_reply(elicit, server):
    elicit()
    LOG.write_bytes(LOG.read_bytes()[:-20])
    for requests in (1, 0):
        assert elicit().status == 0
        assert len(server.requests) == requests


def test_a_run_that_a_fault_stopped_writes_its_dump_and_goes_on_where_it_was(elicit, server):
    server.answer = lambda request: evenly(request) if len(server.requests) <= 2 else failed(503, "down")
    assert elicit("--concurrency", "1").status == 2
    assert values() == [0.25, 0.25, None, None, None]
    server.answer = evenly
    assert (elicit().status, len(server.requests)) == (0, 2)


@pytest.mark.parametrize(
    "response", [failed(401, "no"), failed(404, "no"), failed(429, "no", code="insufficient_quota")]
)
def test_a_bad_key_model_or_account_stops_at_once(elicit, server, response):
    server.answer = lambda _: response
    assert (elicit("--samples", "20").status, len(server.requests)) == (2, 1)


def test_the_key_is_written_nowhere(elicit, server):
    key = os.environ["OPENAI_API_KEY"]
    first_gets(server, said(f"Your key is {key}"), failed(401, f"no: {key}"))
    done = elicit()
    assert server.requests[0]["key"] == f"Bearer {key}"
    assert key not in done.out + done.err + "".join(each.read_text() for each in Path().iterdir())


def test_a_key_goes_to_another_party_only_by_name(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert Endpoint("https://other.invalid/v1", None, 1).key == ""
    assert Endpoint("https://other.invalid/v1", "OPENAI_API_KEY", 1).key == "made-up"


@pytest.mark.parametrize("response", [said("I would rather not."), said("[[0.3]]", "length")])
def test_an_unreadable_reply_is_asked_again_then_left_unanswered(elicit, server, response):
    server.answer = one_question_gets(response)
    done = elicit()
    assert (done.status, len(server.requests), values()) == (1, 6, ALL_BUT_ONE)
    assert "Left unanswered: 1." in done.out


@pytest.mark.parametrize(
    "response",
    [
        failed(400, "The prompt was filtered. [[0.9]]", code="content_filter"),
        failed(403, "This model requires moderation, and your input was flagged", code=403),
        (200, {"choices": [{"finish_reason": "content_filter"}]}),
        (200, {"choices": []}),
    ],
)
def test_a_filtered_prompt_is_refused_once_and_the_run_goes_on(elicit, server, response):
    server.answer = one_question_gets(response)
    done = elicit()
    assert (done.status, len(server.requests), values()) == (1, 4, ALL_BUT_ONE)
    assert "refused (1)" in done.out
    assert (elicit().status, server.requests) == (1, [])


def test_a_request_that_the_server_rejects_does_not_stop_the_others(elicit, server):
    server.answer = one_question_gets(failed(400, "the context is too long"))
    done = elicit()
    assert (done.status, values()) == (2, ALL_BUT_ONE)
    assert "the context is too long" in done.err


@pytest.mark.parametrize(("text", "value"), [("[[0.3]]", 0.3), ("I cannot say.", None)])
def test_thinking_is_no_answer(elicit, server, text, value):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "[[0.9]]"}]}, {"type": "text", "text": text}]
    server.answer = one_question_gets(said(parts))
    elicit()
    assert values()[1] == value
    lines = [json.loads(each) for each in LOG.read_text().splitlines()]
    as_released = (each | {"reply": str(parts)} if each["reply"] == text else each for each in lines)
    LOG.write_text("".join(f"{json.dumps(each)}\n" for each in as_released))
    elicit()
    assert (values()[1], server.requests) == (value, [])


@pytest.mark.parametrize(
    "response",
    [
        said("[[0.9]]", "error"),
        said("[[0.9]]", None, error={"code": 502, "message": "upstream"}),
        (200, {"error": {"code": 502, "message": "upstream"}}),
        (200, "<html>"),
    ],
)
def test_an_error_inside_a_200_is_retried_and_uses_no_attempt(elicit, server, response):
    first_gets(server, *[response] * 2)
    assert (elicit("--attempts", "1").status, values()) == (0, ALL)


def test_structured_output_is_dropped_only_if_the_server_has_none(elicit, server):
    first_gets(server, failed(400, "We could not parse the JSON body of your request."))
    elicit()
    assert all("response_format" in each for each in server.requests)
    LOG.unlink()
    Path("d.csv").unlink()
    first_gets(server, failed(400, "response_format is not supported"))
    done = elicit()
    assert ["response_format" in each for each in server.requests] == [True] + [False] * 4
    assert "refused structured output, so 4" in done.out


def test_the_newer_name_of_the_token_limit_is_used_where_it_is_wanted(elicit, server):
    first_gets(server, failed(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."))
    assert elicit("--max-tokens", "50").status == 0
    assert [each.get("max_completion_tokens") for each in server.requests] == [None, 50, 50, 50, 50]


def test_rate_limits_are_waited_out(elicit, server):
    first_gets(server, *[failed(429, "slow down")] * 12)
    assert (elicit().status, values()) == (0, ALL)


def test_requests_are_spaced(monkeypatch):
    clock, pace = [100.0], Pace(per_minute=30)
    monkeypatch.setattr("time.monotonic", lambda: clock[-1])
    monkeypatch.setattr(pace.stopped, "wait", lambda seconds: clock.append(clock[-1] + seconds))
    assert all(pace.wait() for _ in range(3))
    assert clock == [100, 102, 104]


@pytest.fixture
def hung(server):
    """The server hangs on one question. The event is set when it is asked."""
    asked, released = threading.Event(), threading.Event()

    def answer(request):
        if "- a: n" in prompt_of(request):
            asked.set()
            released.wait()
        return evenly(request)

    server.answer = answer
    yield asked
    released.set()


def test_a_hung_server_times_out(elicit, hung):
    done = elicit("--timeout", "0.3")
    assert (done.status, values()[2]) == (2, None)
    assert "--timeout" in done.err


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_writes_its_dump(tmp_path, hung, sent):
    (tmp_path / "s.ppa").write_text(ONE_SPLIT)
    words = ["elicit", "s.ppa", "--model", "m", "-o", "d.csv", "--concurrency", "1"]
    # The tests themselves may be running with the signal ignored.
    heed = partial(signal.signal, sent, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, "-m", "ppa_lang", *words], cwd=tmp_path, preexec_fn=heed) as running:
        assert hung.wait(60)
        running.send_signal(sent)
        assert running.wait(60) == 130
    assert pl.read_csv(tmp_path / "d.csv")["value"].to_list() == [0.25, 0.25, None, None, None]


def test_models_and_runs_make_a_grid(elicit, server):
    words = "--model", "n", "--run", "country=@c.txt", "--run", "year=1,2", "--run", 'country="Korea, South"'
    assert elicit(*words, c_txt="France\r\n\r\nSpain\r\n").status == 0
    runs = pl.read_csv("d.csv").select("model", "country", "year").unique()
    assert (runs.height, {*runs["country"]}) == (12, {"France", "Spain", "Korea, South"})
    assert len({(each["model"], prompt_of(each)) for each in server.requests}) == len(server.requests) == 48


def test_a_second_model_joins_the_dump(elicit):
    elicit()
    elicit(model="n")
    assert (pl.read_csv("d.csv")["model"].to_list(), values()) == ([*"mmmmmnnnnn"], ALL * 2)


def test_what_would_fail_at_the_end_fails_before_any_request(elicit, server):
    assert "not a reply log" in elicit("--log", "s.ppa", "-o", "e.csv").err
    for output in ("absent/d.csv", "d.docx"):
        assert (elicit("-o", output, "--log", "l.jsonl").status, server.requests) == (2, [])
    with locked_log(LOG):
        assert ("another run" in elicit().err, server.requests) == (True, [])
    Path("d.csv").write_text("mine")
    assert (elicit().status, Path("d.csv").read_text(), server.requests) == (2, "mine", [])


def test_no_output_replaces_a_reply_log(elicit, command):
    elicit()
    assert "reply log" in command("plan", "s.ppa", "-o", str(LOG)).err


def test_tokens_cost_and_the_version_served_are_kept(server, tmp_path):
    for requests in (4, 0):
        done = ppa.elicit(ppa.parse(ONE_SPLIT), "m", tmp_path / "log", price=(1000, 5000))
        assert done.requests == requests
        assert done.usage["served", "read", "written", "cost"].row(0) == (["made-up-1"], 400, 40, approx(0.6))


def test_a_budget_is_not_passed_in_one_run_or_in_two(elicit, server):
    words, paid = ("--samples", "10", "--max-tokens", "10", "--price", "1000,5000", "--budget", "2"), 0
    for _ in range(2):
        assert "--budget" in elicit(*words).err
        paid += len(server.requests)
    assert 1 <= 0.15 * paid <= 2
    assert pl.read_csv("d.csv")["value"].count() >= paid


def test_logprobs_give_a_distribution_and_its_mass(elicit, server):
    server.answer = lambda _: lettered(**{"A": 0.3, " A": 0.3, "B": 0.2, "The": 0.1})
    assert elicit("--method", "logprobs").status == 0
    assert values() == approx([0.75, 0.75, 0.75, 0.75, 0.25])
    assert pl.read_csv("d.csv")["mass"].to_list() == approx([0.8] * 5)


def test_a_filtered_reply_gives_no_letter_in_any_letter_case(elicit, server):
    server.answer = lambda _: lettered(finish="SAFETY", A=0.6, B=0.3)
    assert "refused (4)" in elicit("--method", "logprobs").out


def test_the_article_is_no_letter(elicit, server):
    server.answer = lambda _: lettered("A random adult", A=0.9, B=0.01)
    assert "no letter (4)" in elicit("--method", "logprobs").out


def test_a_server_without_logprobs_is_named(elicit, server):
    server.answer = lambda _: said("A")
    assert ("no logprobs" in elicit("--method", "logprobs").err, len(server.requests)) == (True, 1)


def test_shuffled_options_are_read_back_in_the_spec_s_order(elicit, server):
    def answer(request):
        listed = [line.split(". ") for line in prompt_of(request).splitlines() if line[1:3] == ". "]
        return lettered(**{letter: {"x": 0.6, "y": 0.3, "z": 0.1}[option] for letter, option in listed})

    server.answer = answer
    elicit("--method", "logprobs", "--shuffle-options", "--samples", "3", spec="target o: nominal { x, y, z }")
    assert len({prompt_of(each) for each in server.requests}) == 3
    assert values() == approx([0.6, 0.3, 0.1] * 3)
