"""A chat-completions server on loopback, whose replies a test chooses."""

import json
import math
import re
import threading
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        status, body = self.server.answer(request)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """`answer(request)` gives a status and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer, server.url = [], evenly, f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def prompt_of(request):
    return request["messages"][-1]["content"]


def keys_of(request):
    return re.findall(r'"([^"]+)"', prompt_of(request).rpartition("one JSON object")[2])


def said(content, finish="stop", **choice):
    choices = [{"message": {"content": content}, "finish_reason": finish, **choice}]
    return 200, {"model": "made-up-1", "choices": choices, "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def failed(status, message, **more):
    return status, {"error": {"message": message, **more}}


def lettered(text="A", finish="stop", **masses):
    tokens = [{"token": token, "logprob": math.log(mass)} for token, mass in masses.items()]
    return said(text, finish, logprobs={"content": [{"token": "A", "top_logprobs": tokens}]})


def evenly(request):
    keys = keys_of(request)
    return said(json.dumps(dict.fromkeys(keys, 0.25 if len(keys) == 1 else 1 / len(keys))))


def with_noise(request):
    """The manual's made-up models. The prompt fixes the noise, and `small` has more of it."""
    keys, spread = keys_of(request), 1.6 if request["model"] == "small" else 0.2
    weights = [1 + spread * zlib.crc32(f"{key}{prompt_of(request)}".encode()) / 2**32 for key in [*keys, "else"]]
    whole = sum(weights if len(keys) == 1 else weights[:-1])
    return said(json.dumps({key: round(weight / whole, 3) for key, weight in zip(keys, weights)}))
