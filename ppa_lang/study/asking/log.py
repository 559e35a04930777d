"""The reply log: a line of JSON for each raw reply, written as it arrives."""

import ast
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ppa_lang.audience import option
from ppa_lang.errors import FileError
from ppa_lang.files.writing import REPLY_LOG
from ppa_lang.study.asking.completions import ERROR, Reply, Tokens, text_of
from ppa_lang.text import StrPath, file_label, printable, read_bytes, unwritable

_START = REPLY_LOG + b"1, "


class LogInUseError(FileError):
    """Another run holds the log."""


class ReplyLog:
    def __init__(self, path: StrPath | None) -> None:
        """With no path, it is empty."""
        self.path, self._lock = path or "", threading.Lock()
        self.replies: dict[str, Reply] = {}
        self.failures: dict[str, list[Reply]] = {}
        """Replies that broke off. They settle nothing, but may have been charged for."""
        self.added = 0
        content = read_bytes(path) if path and os.path.exists(path) else b""
        # A kill can leave half a line. It is passed over, and the next reply starts a new one.
        self._torn = not content.endswith(b"\n") and bool(content)
        for number, line in enumerate(content.splitlines(), 1):
            if not _START.startswith(line[: len(_START)]):
                place = f"{printable(file_label(self.path))}:{number}"
                raise FileError(f"{place}: this is not a reply log. Name another with {option('log')}.")
            with suppress(ValueError):
                record = json.loads(line)
                self._keep(record["key"], _reply(record))

    def add(self, key: str, reply: Reply, about: dict[str, Any]) -> None:
        usage = reply.tokens and dict(zip(("prompt_tokens", "completion_tokens"), reply.tokens))
        more = {"usage": usage, "served": reply.served, "logprobs": reply.logprobs}
        record = {"ppa_replies": 1, "key": key, **about, "reply": reply.text, "finish": reply.finish}
        with self._lock:
            self._append(json.dumps(record | {name: each for name, each in more.items() if each}) + "\n")
            self._keep(key, reply)
            self.added += 1

    def prepare(self) -> None:
        """Fails before anything is paid for, if the log cannot be written."""
        self._append("\n" if self._torn else "")
        self._torn = False

    def _keep(self, key: str, reply: Reply) -> None:
        if reply.finish == ERROR:
            self.failures.setdefault(key, []).append(reply)
        else:
            self.replies.setdefault(key, reply)

    def _append(self, text: str) -> None:
        try:
            with open(self.path, "ab") as file:
                file.write(text.encode())
        except OSError as error:
            raise unwritable(self.path, error) from None


@contextmanager
def locked_log(path: StrPath) -> Iterator[ReplyLog]:
    """Two runs on one log would each pay for the same replies."""
    from filelock import FileLock, Timeout

    real = os.path.realpath(path)
    lock = FileLock(os.path.join(os.path.dirname(real), f".{os.path.basename(real)}.lock"), blocking=False)
    try:
        os.stat(os.path.dirname(real))
        lock.acquire()
    except Timeout:
        name = printable(file_label(path))
        raise LogInUseError(f"{name}: another run is using this log. Wait until it ends.") from None
    except OSError as error:
        raise unwritable(path, error) from None
    try:
        yield ReplyLog(path)
    finally:
        lock.release()


def _reply(record: dict[str, Any]) -> Reply:
    text, usage, logprobs = record["reply"], record.get("usage"), record.get("logprobs")
    if text.startswith("[{'"):
        # Version 0.1.0 logged a list of thinking and text parts as Python prints it.
        with suppress(ValueError, SyntaxError):
            text = text_of(ast.literal_eval(text))
    tokens = Tokens(usage["prompt_tokens"], usage["completion_tokens"]) if usage else None
    return Reply(text, record["finish"], tokens, record.get("served"), logprobs and tuple(map(tuple, logprobs)))
